"""An atlas on disk: ``atlas.json`` and ``atlas.npz``. Nothing in them is pickled."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from pydantic import BaseModel

from marrowmap.core.atlas.atlas import Atlas
from marrowmap.core.atlas.projection import Projection
from marrowmap.core.atlas.quantization import Quantization, Quantizer
from marrowmap.core.atlas.scaling import Scaling
from marrowmap.core.atlas.settings import AtlasSettings
from marrowmap.core.atlas.tree import Tree
from marrowmap.core.atomic import atomic_write
from marrowmap.core.cytometry.panel import Panel
from marrowmap.core.errors import InputError
from marrowmap.core.provenance import VERSION, file_sha256

FORMAT = 1


@dataclass(frozen=True)
class Source:
    """One of the samples that an atlas was built from."""

    name: str
    sha256: str


@dataclass(frozen=True)
class SavedAtlas:
    atlas: Atlas
    panel: Panel
    """How its samples were prepared, and so how a new one must be."""
    sources: Sequence[Source]
    """In the order of the atlas's rows."""


class _Description(BaseModel):
    format: int
    software: str
    settings: AtlasSettings
    panel: Panel
    sources: Sequence[Source]
    arrays_sha256: str


def save_atlas(saved: SavedAtlas, folder: Path) -> None:
    atlas, quantizer = saved.atlas, saved.atlas.quantization.quantizer
    with atomic_write(folder / "atlas.npz") as stream:
        np.savez(
            stream,
            centres=quantizer.centres,
            counts=atlas.quantization.counts,
            errors=atlas.quantization.errors,
            reference=atlas.reference,
            vectors=atlas.vectors,
            **(vars(quantizer.scaling) if quantizer.scaling else {}),
            **vars(atlas.projection),
            **vars(atlas.tree),
        )
    description = _Description(
        format=FORMAT,
        software=VERSION,
        settings=atlas.settings,
        panel=saved.panel,
        sources=saved.sources,
        arrays_sha256=file_sha256(folder / "atlas.npz"),
    )
    with atomic_write(folder / "atlas.json") as stream:
        stream.write(description.model_dump_json(indent=2).encode())


def load_atlas(folder: Path) -> SavedAtlas:
    try:
        text = (folder / "atlas.json").read_bytes()
        if json.loads(text)["format"] > FORMAT:
            raise InputError(f"{folder} was saved by a newer MarrowMap. Upgrade to open it.")
        description = _Description.model_validate_json(text)
        if file_sha256(folder / "atlas.npz") != description.arrays_sha256:
            raise ValueError("The two files were not saved together.")
        with np.load(folder / "atlas.npz") as archive:
            a = dict(archive)
    except InputError:
        raise
    except FileNotFoundError as error:
        raise InputError(f"{folder} holds no atlas. Build one with marrowmap map.") from error
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"The atlas in {folder} is damaged. Build it again.") from error
    scaling = Scaling(a["offset"], a["spread"]) if "offset" in a else None
    atlas = Atlas(
        description.settings,
        Quantization(Quantizer(a["centres"], scaling), a["counts"], a["errors"]),
        a["reference"],
        a["vectors"],
        Projection(a["mean"], a["axes"], a["explained"]),
        Tree(a["edges"], a["positions"]),
    )
    return SavedAtlas(atlas, description.panel, description.sources)

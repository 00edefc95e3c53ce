"""An embedding on disk, as one ``.npz`` file."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from marrowmap.core.atlas.methods.embedding import Embedding, NodeFeatures
from marrowmap.core.atlas.methods.kme import FourierFeatures
from marrowmap.core.atlas.projection import Projection
from marrowmap.core.atlas.quantization import Quantization, Quantizer
from marrowmap.core.atlas.scaling import Scaling
from marrowmap.core.atlas.tree import Tree, spanning_tree
from marrowmap.core.atomic import atomic_write


@dataclass(frozen=True)
class SavedEmbedding:
    embedding: Embedding
    tree: Tree | None
    """That of its nodes, if it has any."""


def save_embedding(embedding: Embedding, path: Path) -> None:
    features = embedding.features
    arrays: dict[str, Any] = {"vectors": embedding.vectors, **vars(embedding.projection)}
    if isinstance(features, FourierFeatures):
        scaling = features.scaling
        arrays |= {"frequencies": features.frequencies}
    else:
        nodes = features.quantization
        scaling, centres = nodes.quantizer.scaling, nodes.quantizer.centres
        arrays |= {"centres": centres, "counts": nodes.counts, "errors": nodes.errors}
        arrays |= vars(spanning_tree(centres, masses=nodes.weights))
        arrays |= {} if features.references is None else {"references": features.references}
    with atomic_write(path) as stream:
        np.savez(stream, **arrays, **(vars(scaling) if scaling else {}))


def load_embedding(path: Path) -> SavedEmbedding:
    with np.load(path) as archive:
        a = dict(archive)
    scaling = Scaling(a["offset"], a["spread"]) if "offset" in a else None
    fitted = a["vectors"], Projection(a["mean"], a["axes"], a["explained"])
    if "frequencies" in a:
        return SavedEmbedding(Embedding(FourierFeatures(a["frequencies"], scaling), *fitted), None)
    nodes = Quantization(Quantizer(a["centres"], scaling), a["counts"], a["errors"])
    embedding = Embedding(NodeFeatures(nodes, a.get("references")), *fitted)
    return SavedEmbedding(embedding, Tree(a["edges"], a["positions"]))

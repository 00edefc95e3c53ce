"""An atlas as one of the four methods draws it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from sqlalchemy import ColumnElement, select
from sqlalchemy.orm import Session

from marrowmap.core.arrays import Floats, Integers
from marrowmap.core.atlas.methods.embedding import NodeFeatures
from marrowmap.core.atlas.methods.recipes import OWN, Method
from marrowmap.core.atlas.quantization import Quantization
from marrowmap.core.atlas.tree import Tree
from marrowmap.core.store.atlases import AtlasVersion, Place, places
from marrowmap.core.store.files import Files
from marrowmap.core.store.trials import TrialPlace, main_trials


@dataclass(frozen=True)
class Chart:
    version: AtlasVersion
    method: Method
    explained: Floats
    coordinates: Mapping[Place, Sequence[float]]
    """Of the samples that are on it."""
    nodes_key: str
    """Names the nodes, which are the atlas's own except under FlowSOM."""
    quantization: Quantization
    tree: Tree
    _later_counts: Mapping[int, list[int]]

    def counts(self, place: Place) -> Integers:
        if place.row is not None:
            return self.quantization.counts[place.row]
        return np.array(self._later_counts.get(place.id) or place.counts)


def open_chart(
    db: Session,
    files: Files,
    version: AtlasVersion,
    method: Method = OWN,
    *only: ColumnElement[bool],
) -> Chart:
    """``method`` is the atlas's own or one of its ``main_trials``; ``only`` narrows the samples."""
    atlas, everyone = version.load(files), places(db, version, *only)
    nodes = version.key, atlas.quantization, atlas.tree
    if method == OWN:
        own = {place: place.coordinates for place in everyone}
        return Chart(version, method, atlas.projection.explained, own, *nodes, {})
    trial = main_trials(db, version)[method]
    saved = trial.load(files)
    embedding, features = saved.embedding, saved.embedding.features
    later = {p.place_id: p for p in db.scalars(select(TrialPlace).filter_by(trial_id=trial.id))}
    coordinates = {
        p: later[p.id].coordinates if p.row is None else embedding.coordinates[p.row].tolist()
        for p in everyone
        if p.row is not None or p.id in later
    }
    counts = {}
    if method == "flowsom-lot":
        assert isinstance(features, NodeFeatures)
        assert saved.tree is not None
        nodes = trial.key, features.quantization, saved.tree
        counts = {number: place.counts for number, place in later.items()}
    return Chart(version, method, embedding.projection.explained, coordinates, *nodes, counts)

"""A follow-up among other samples: its place on the map, and the three trees drawn two ways."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import orjson
from dash import Input, Output, dcc, html
from dash.development.base_component import Component

from marrowmap.app.components import ui
from marrowmap.app.components.atlas_map import atlas_points
from marrowmap.app.components.cluster_review import SHOWN
from marrowmap.app.components.cohort_frame import cohort_address
from marrowmap.app.components.graph import graph
from marrowmap.app.components.result import sample_address
from marrowmap.app.figures.map import MapView, map_figure
from marrowmap.app.figures.style import Figure, caption
from marrowmap.app.figures.trees import TreePanel, difference_scale, trees_figure
from marrowmap.app.results import headline
from marrowmap.app.site import Site, Visit
from marrowmap.core import mrd
from marrowmap.core.arrays import Integers
from marrowmap.core.atlas.nodes import log_ratios
from marrowmap.core.atlas.points import attribute_titles
from marrowmap.core.atlas.tree import Tree
from marrowmap.core.mrd.trees import three_trees
from marrowmap.core.store.accounts import Role
from marrowmap.core.store.atlases import newest_atlas
from marrowmap.core.store.base import fetch
from marrowmap.core.store.caseload import Case
from marrowmap.core.store.revisions import Revision
from marrowmap.core.store.samples import Sample

_NORMAL_CELLS = 100_000
_HOLDS = 0.05
"""A node is ringed when it holds this share of the diagnosis' leukaemic cells, or of the count."""


def place_card(case: Case) -> Component:
    sample = case.sample
    address = cohort_address(sample.cohort_id, "map", tube=sample.tube_id, sample=sample.id)
    link = ui.link_button("Open the map", address)
    if not case.nearest:
        text = "This sample is not on a map yet. The count does not need one."
        return ui.card("Place on the map", ui.hint(text), actions=[link])

    def row(other: Sample) -> list[Any]:
        result = case.caseload.case(other).result
        name = dcc.Link(other.title, sample_address(other.id, other.info.kind))
        return [html.Div([name, ui.hint(headline(result)) if result else None])]

    plot = graph(id="place", label="The sample and its patient's path on the map", height=380)
    return ui.card(
        "Place on the map",
        ui.notice(
            "caution", "This sample is unlike anything in the atlas, so its place means little."
        )
        if case.unlike
        else None,
        html.Div([plot, ui.table(["Nearest samples"], map(row, case.nearest))], className="beside"),
        ui.hint(
            "The heavy ring is this sample, and arrows follow the patient in time. The map is too "
            "coarse to show low MRD: a follow-up near the normal marrows is not thereby negative."
        ),
        dcc.Store("place-sample", data=sample.id),
        actions=[link],
    )


def trees_card() -> Component:
    return ui.card(
        "Three trees",
        ui.hint("A node is a group of similar cells, and its area is its share of the sample."),
        html.H3("On the atlas"),
        html.Div(ui.hint("Drawing…"), id="own-trees", className="stack"),
        html.H3("By FlowSOM, as in the paper"),
        html.Div(ui.hint("Clustering…"), id="flowsom-trees", className="stack"),
    )


def _trees(
    id: str, tree: Tree, counts: Mapping[str, Integers], marked: list[int], revision: Revision
) -> Component:
    """``counts`` start with normal marrow's, against which the others are coloured."""
    normal = next(iter(counts.values()))[None]
    panels = [
        TreePanel(name, name, "", own, log_ratios(own, normal)) for name, own in counts.items()
    ]
    note = caption(revision.examination.preparation.sample.cohort.simulated)
    figure = trees_figure(tree, panels, difference_scale("normal"), marked=marked, caption=note)
    plot = graph(figure, id=id, label=", ".join(counts), config={"displayModeBar": False})
    return html.Div(plot, className="table", tabIndex=0)


def _own_trees(visit: Visit, revision: Revision) -> list[Component]:
    files, examination = visit.store.files, revision.examination
    version = newest_atlas(visit.db, examination.pool.tube_id)
    if version is None or version.panel_id != examination.preparation.panel_id:
        return [ui.hint("These need an atlas that is built on the same panel as this count.")]
    atlas = version.load(files)
    quantizer, k = atlas.quantization.quantizer, len(atlas.reference)
    normal = examination.pool.load(files).normals.draw(_NORMAL_CELLS)
    labels = mrd.label_events(*examination.under_review(files, revision.decisions))
    samples = {"Normal marrow": (normal, np.zeros(0, int))}
    if patient := examination.patient:
        samples["Diagnosis"] = patient.preparation.events(files), patient.load(files).rows
    samples["This follow-up"] = examination.preparation.events(files), np.flatnonzero(labels)
    counts, marked = {}, np.zeros(k, bool)
    for name, (events, leukaemic) in samples.items():
        nodes = quantizer.assign(events).nodes
        counts[name] = np.bincount(nodes, minlength=k)
        marked |= np.bincount(nodes[leukaemic], minlength=k) > max(_HOLDS * len(leukaemic), 4)
    return [
        _trees("own-trees-figure", atlas.tree, counts, np.flatnonzero(marked).tolist(), revision),
        ui.hint(
            "Rings mark the nodes that hold the leukaemic cells of the diagnosis or the count."
        ),
    ]


def _flowsom_trees(visit: Visit, revision: Revision) -> list[Component]:
    files, examination = visit.store.files, revision.examination
    if (patient := examination.patient) is None:
        return [ui.hint("This method needs the patient's diagnosis.")]

    def cluster() -> bytes:
        samples = (
            examination.pool.load(files).normals.draw(_NORMAL_CELLS),
            patient.preparation.events(files),
            examination.preparation.events(files),
        )
        trees = three_trees(*samples)
        counts = np.rint(trees.weights * [[len(sample)] for sample in samples]).astype(int)
        parts = trees.edges, trees.positions, counts, np.flatnonzero(trees.of_interest)
        return orjson.dumps([*(part.tolist() for part in parts), trees.percent])

    kept = visit.store.cache.remember(f"flowsom trees {examination.key}", cluster)
    edges, positions, counts, marked, percent = orjson.loads(kept)
    named = dict(
        zip(("Normal marrow", "Diagnosis", "This follow-up"), np.array(counts), strict=True)
    )
    tree = Tree(np.array(edges), np.array(positions))
    reading = (
        "Rings mark the nodes that are full at diagnosis and nearly empty in normal marrow. They "
        f"hold {mrd.format_percent(percent)} of this follow-up. That is a picture and not the "
        "result: such nodes take in normal cells too, and miss a shifted phenotype."
    )
    none = "No node is full at diagnosis and nearly empty in normal marrow."
    return [
        _trees("flowsom-figure", tree, named, marked, revision),
        ui.hint(reading if marked else none),
    ]


def register(site: Site) -> None:
    @site.callback(Role.VIEWER, Output("place", "figure"), Input("place-sample", "data"))
    def draw_place(visit: Visit, sample_id: int) -> Figure:
        sample = fetch(visit.db, Sample, sample_id)
        version = newest_atlas(visit.db, sample.tube_id or 0)
        assert version is not None
        points = atlas_points(visit, version)
        colour = "count-class" if "count-class" in attribute_titles(points) else "kind"
        explained = version.load(visit.store.files).projection.explained.tolist()
        view = MapView(
            y=min(1, len(explained) - 1), colour=colour, size="count", chosen=str(sample.id)
        )
        return map_figure(points, explained, view, caption=caption(sample.cohort.simulated))

    @site.callback(Role.VIEWER, Output("own-trees", "children"), Input(SHOWN, "data"))
    def draw_own(visit: Visit, shown: dict[str, Any]) -> list[Component]:
        return _own_trees(visit, fetch(visit.db, Revision, shown["revision"]))

    @site.callback(Role.VIEWER, Output("flowsom-trees", "children"), Input(SHOWN, "data"))
    def draw_flowsom(visit: Visit, shown: dict[str, Any]) -> list[Component]:
        return _flowsom_trees(visit, fetch(visit.db, Revision, shown["revision"]))

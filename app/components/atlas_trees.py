"""A patient's samples and a normal marrow, side by side on the atlas's tree."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
from dash import ClientsideFunction, Input, Output, State, dcc, html, no_update
from dash.development.base_component import Component

from marrowmap.app.components import atlas_map, ui
from marrowmap.app.components.cohort_frame import cohort_address
from marrowmap.app.components.graph import figure_downloads, graph
from marrowmap.app.components.view import View
from marrowmap.app.figures import style
from marrowmap.app.figures.style import Figure
from marrowmap.app.figures.trees import (
    ColourScale,
    TreePanel,
    difference_scale,
    group_scale,
    trees_figure,
)
from marrowmap.app.site import Site, Visit
from marrowmap.core.atlas.methods.recipes import OWN
from marrowmap.core.atlas.nodes import log_ratios, most_typical
from marrowmap.core.atlas.points import in_time
from marrowmap.core.atlas.som import metaclusters
from marrowmap.core.cytometry.sample import Kind, SampleInfo
from marrowmap.core.errors import InputError
from marrowmap.core.store.accounts import Role
from marrowmap.core.store.atlases import AtlasVersion, Place, places
from marrowmap.core.store.base import fetch
from marrowmap.core.store.charts import Chart
from marrowmap.core.store.samples import Sample, of_kind, of_patient

VIEW = View("trees", ("paint", "normal", "node", "of"))
DIFFERENCE = "difference"
_MOST_TREES = 24
_METACLUSTERS = (4, 6, 8, 10, 15, 20)


def atlas_trees(visit: Visit, version: AtlasVersion) -> Component:
    everyone = places(visit.db, version)
    titles = {str(place.sample_id): place.sample.title for place in everyone}
    normals = {str(place.sample_id): place.sample.title for place in _normals(everyone)}
    paints = {DIFFERENCE: f"Difference from {'normal' if normals else 'the mean'}"}
    paints |= {f"marker:{name}": name for name in version.version.panel.names}
    counts = (count for count in _METACLUSTERS if 2 * count <= version.settings.k)
    paints |= {f"metaclusters:{count}": f"{count} metaclusters" for count in counts}
    nodes = {str(n): f"Node {n}" for n in range(1, version.settings.k + 1)}
    controls = ui.row(
        VIEW.dropdown(visit, "paint", "Colour by", paints, wide=True),
        VIEW.dropdown(
            visit,
            "normal",
            "Normal marrow",
            normals,
            placeholder="The most typical" if normals else "None in this cohort",
            wide=True,
        ),
        VIEW.dropdown(visit, "node", "Node", nodes, placeholder="Click a node"),
        VIEW.dropdown(
            visit, "of", "Its cells in", titles, placeholder="The chosen sample", wide=True
        ),
    )
    plot = graph(id="trees", label="The samples' trees", config={"displayModeBar": False})
    card = ui.card(
        "Trees",
        controls,
        html.Div(plot, className="table", tabIndex=0),
        ui.hint(
            "A node is a group of similar cells, and its area is its share of the sample. "
            "FlowSOM has nodes of its own; under the other methods they are those of K-means."
        ),
        actions=[
            dcc.Link("Where cells move", "/", id="trees-movement", className="button quiet"),
            ui.hint("Download"),
            *figure_downloads("trees", "trees"),
        ],
    )
    return html.Div(card, id="trees-card", hidden=True)


def patient_trees(
    visit: Visit,
    version: AtlasVersion,
    sample_id: int,
    *,
    method: str = OWN,
    paint: str = DIFFERENCE,
    normal_id: int | None = None,
    marked: Collection[int] = (),
) -> Figure:
    """The trees of a sample's patient in time, then a normal marrow's. ``marked`` count from 0."""
    wanted = of_patient(fetch(visit.db, Sample, sample_id)) | of_kind(Kind.NORMAL)
    chart = atlas_map.chosen_chart(visit, version.id, method, wanted)
    everyone = list(chart.coordinates)
    normals = _normals(everyone)
    baseline = np.array(list(map(chart.counts, normals)) or chart.quantization.counts)
    shown = _same_patient(everyone, sample_id)
    if normals:
        typical = normals[most_typical(baseline / baseline.sum(axis=1, keepdims=True))]
        normal = next((place for place in normals if place.sample_id == normal_id), typical)
        shown += [] if normal in shown else [normal]
    scale, values = difference_scale("normal" if normals else "the mean"), None
    kind, _, choice = paint.partition(":")
    if kind == "marker":
        scale, values = _marker_scale(chart, choice)
    elif kind == "metaclusters":
        count = min(int(choice), max(_METACLUSTERS))
        values = metaclusters(chart.quantization.quantizer.centres, count) + 1
        scale = group_scale("Metacluster", int(values.max()))
    panels = [
        TreePanel(
            str(place.sample_id),
            place.sample.title,
            _subtitle(place.sample.info),
            counts := chart.counts(place),
            log_ratios(counts, baseline) if values is None else values,
        )
        for place in shown
    ]
    return trees_figure(
        chart.tree,
        panels,
        scale,
        marked=marked,
        caption=style.caption(version.tube.cohort.simulated),
    )


def _normals(everyone: Sequence[Place]) -> list[Place]:
    return [place for place in everyone if place.sample.info.kind is Kind.NORMAL]


def _same_patient(everyone: Sequence[Place], sample_id: int) -> list[Place]:
    chosen = next((place for place in everyone if place.sample_id == sample_id), None)
    if chosen is None:
        raise InputError("That sample is no longer on the map. Reload the page.")
    patient = chosen.sample.info.patient
    own = [p for p in everyone if p is chosen or (patient and p.sample.info.patient == patient)]
    own.sort(key=lambda place: in_time(place.sample.info))
    kept = {own[0], chosen, *own[2 - _MOST_TREES :]}
    return [place for place in own if place in kept]


def _subtitle(info: SampleInfo) -> str:
    values = {"molecular": info.mrd_molecular, "flow": info.mrd_flow}
    parts = [f"{name} {value}" for name, value in values.items() if value]
    parts = parts or list(info.labels.values())[:2]
    return ", ".join(parts)


def _marker_scale(chart: Chart, name: str) -> tuple[ColourScale, Any]:
    panel = chart.version.version.panel
    quantizer, column = chart.quantization.quantizer, panel.names.index(name)
    if quantizer.scaling is None:
        values = quantizer.centres[:, column]
        return ColourScale(f"{name} (z-score)", "Viridis", values.min(), values.max()), values
    values = quantizer.scaling.invert(quantizer.centres)[:, column]
    ticks = panel.markers[column].transform.ticks(values.min(), values.max())
    return ColourScale(name, "Viridis", values.min(), values.max(), ticks), values


def register(site: Site) -> None:
    VIEW.register(site)
    site.dash.clientside_callback(
        ClientsideFunction("figures", "pickNode"),
        Output(VIEW.id("node"), "value"),
        Output(VIEW.id("of"), "value"),
        Input("trees", "clickData"),
        atlas_map.VIEW.input("sample"),
        prevent_initial_call=True,
    )

    @site.callback(
        Role.VIEWER,
        Output("trees", "figure"),
        Output("trees-card", "hidden"),
        *map(atlas_map.VIEW.input, ("method", "sample")),
        *map(VIEW.input, ("paint", "normal", "node")),
        State(atlas_map.ATLAS_ID, "data"),
    )
    def draw(
        visit: Visit,
        method: str,
        sample: str | None,
        paint: str,
        normal: str | None,
        node: str | None,
        atlas_id: int,
    ) -> tuple[Any, bool]:
        if sample is None:
            return no_update, True
        version = fetch(visit.db, AtlasVersion, atlas_id)
        marked = [int(node) - 1] if node else []
        normal_id = int(normal) if normal else None
        return patient_trees(
            visit,
            version,
            int(sample),
            method=method,
            paint=paint,
            normal_id=normal_id,
            marked=marked,
        ), False

    @site.callback(
        Role.VIEWER,
        Output("trees-movement", "href"),
        atlas_map.VIEW.input("sample"),
        State(atlas_map.ATLAS_ID, "data"),
    )
    def link(visit: Visit, sample: str | None, atlas_id: int) -> str:
        tube = fetch(visit.db, AtlasVersion, atlas_id).tube
        return cohort_address(tube.cohort_id, "methods", tube=tube.id, section="explain", to=sample)

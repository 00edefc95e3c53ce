"""One node of the tree in one sample: its marker profile, and its cells on dot plots."""

from typing import Any

import numpy as np
from dash import Output, State, html, no_update
from dash.development.base_component import Component

from marrowmap.app.components import atlas_map, atlas_trees, ui
from marrowmap.app.components.graph import graph
from marrowmap.app.components.view import View
from marrowmap.app.figures import style
from marrowmap.app.figures.dot_plot import Cells, dot_plot
from marrowmap.app.figures.profile import profile_figure
from marrowmap.app.site import Site, Visit
from marrowmap.core import wording
from marrowmap.core.arrays import Events, Integers
from marrowmap.core.atlas.nodes import telling_markers
from marrowmap.core.cytometry.density import marker_axis, marker_pair, usual_pairs
from marrowmap.core.errors import InputError
from marrowmap.core.store.accounts import Role
from marrowmap.core.store.atlases import AtlasVersion, Place
from marrowmap.core.store.charts import Chart
from marrowmap.core.store.samples import Sample

VIEW = View("node", ("across", "up"))
_PLOTS = 3


def atlas_node(visit: Visit, version: AtlasVersion) -> Component:
    markers = {name: name for name in version.version.panel.names}
    plots = [graph(id="node-profile", label="The node's marker profile", height=310)]
    plots += [
        graph(id=f"node-plot-{i}", label=f"Dot plot {i + 1}", height=310) for i in range(_PLOTS)
    ]
    card = ui.card(
        html.Span("Node", id="node-title"),
        html.Div(plots, className="plots"),
        ui.row(
            VIEW.dropdown(visit, "across", "Last plot: across", markers, placeholder="Automatic"),
            VIEW.dropdown(visit, "up", "Last plot: up", markers, placeholder="Automatic"),
            ui.hint("The node's cells are in colour, over the rest of the sample in grey."),
        ),
    )
    return html.Div(card, id="node-card", hidden=True)


def _nodes(visit: Visit, chart: Chart, place: Place, events: Events) -> Integers:
    def assign() -> bytes:
        return chart.quantization.quantizer.assign(events).nodes.astype(np.uint16).tobytes()

    key = f"nodes {chart.nodes_key} {place.preparation.key}"
    return np.frombuffer(visit.store.cache.remember(key, assign), np.uint16)


def register(site: Site) -> None:
    VIEW.register(site)

    @site.callback(
        Role.VIEWER,
        Output("node-card", "hidden"),
        Output("node-title", "children"),
        Output("node-profile", "figure"),
        *(Output(f"node-plot-{i}", "figure") for i in range(_PLOTS)),
        *map(atlas_map.VIEW.input, ("method", "sample")),
        *map(atlas_trees.VIEW.input, ("node", "of")),
        *map(VIEW.input, VIEW.names),
        State(atlas_map.ATLAS_ID, "data"),
    )
    def draw(
        visit: Visit,
        method: str,
        sample: str | None,
        node: str | None,
        of: str | None,
        across: str | None,
        up: str | None,
        atlas_id: int,
    ) -> list[Any]:
        if sample is None or node is None:
            return [True, *[no_update] * (2 + _PLOTS)]
        chart = atlas_map.chosen_chart(visit, atlas_id, method, Sample.id == int(of or sample))
        if not chart.coordinates:
            raise InputError("That sample is no longer on the map. Reload the page.")
        [place], panel = chart.coordinates, chart.version.version.panel
        events = place.preparation.events(visit.store.files)
        cells = events[np.flatnonzero(_nodes(visit, chart, place, events) == int(node) - 1)]

        telling = telling_markers(chart.quantization, int(node) - 1)
        pairs = usual_pairs([panel.names[column] for column in telling], _PLOTS)
        pairs[-1] = across or pairs[-1][0], up or pairs[-1][1]
        plots = [
            dot_plot(
                marker_axis(panel, x),
                marker_axis(panel, y),
                *marker_pair(panel, events, x, y),
                cells=[Cells(f"Node {node}", style.VERMILION, *marker_pair(panel, cells, x, y))],
            )
            for x, y in pairs
        ]
        share = wording.percent(100 * len(cells) / len(events))
        title = f"Node {node} in {place.sample.title}: {wording.count(len(cells), 'cell')}, {share}"
        return [False, title, profile_figure(panel, events, cells, style.VERMILION), *plots]

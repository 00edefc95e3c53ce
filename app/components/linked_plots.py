"""A sample's density plots. Cells that are lassoed on one are coloured on all."""

from typing import Any

import numpy as np
from dash import Input, Output, ctx, dcc, html
from dash.development.base_component import Component
from dash.exceptions import PreventUpdate

from marrowmap.app.components import ui
from marrowmap.app.components.graph import graph
from marrowmap.app.components.view import View
from marrowmap.app.figures import style
from marrowmap.app.figures.dot_plot import Cells, dot_plot, drawn_polygon
from marrowmap.app.site import Site, Visit
from marrowmap.core import wording
from marrowmap.core.cytometry.density import marker_axis, marker_pair, usual_pairs
from marrowmap.core.cytometry.gates import Gate
from marrowmap.core.store.accounts import Role
from marrowmap.core.store.base import fetch
from marrowmap.core.store.samples import Preparation

_PLOTS = range(4)
VIEW = View("cells", tuple(f"{side}{plot + 1}" for plot in _PLOTS for side in "xy"))


def linked_plots(visit: Visit, preparation: Preparation) -> Component:
    names = preparation.version.panel.names
    markers = dict(zip(names, names, strict=True))
    pairs = usual_pairs(sorted(names, key=lambda name: name == "FSC"), len(_PLOTS))
    plots = [
        ui.stack(
            graph(id=f"cells-{plot}", label=f"Density plot {plot + 1}", height=290),
            html.Div(
                [
                    VIEW.dropdown(visit, f"x{plot + 1}", "Across", markers, default=x),
                    VIEW.dropdown(visit, f"y{plot + 1}", "Up", markers, default=y),
                ],
                className="pair",
            ),
        )
        for plot, (x, y) in enumerate(pairs)
    ]
    return ui.card(
        "Cells",
        html.Div(plots, className="plots"),
        dcc.Store("cells-preparation", data=preparation.id),
        dcc.Store("cells-lasso"),
        actions=[html.Span(id="cells-chosen", role="status"), ui.button("Clear", "cells-clear")],
    )


def register(site: Site) -> None:
    VIEW.register(site)

    @site.action(
        Role.VIEWER,
        Output("cells-lasso", "data"),
        Input("cells-clear", "n_clicks"),
        *(Input(f"cells-{plot}", "selectedData") for plot in _PLOTS),
        *map(VIEW.state, VIEW.names),
    )
    def lasso(visit: Visit, _clicks: int, *values: Any) -> dict[str, Any] | None:
        if ctx.triggered_id == "cells-clear":
            return None
        plot = int(ctx.triggered_id.removeprefix("cells-"))
        if (polygon := drawn_polygon(values[plot])) is None:
            raise PreventUpdate  # Redrawing a plot empties its selection, too.
        return {"polygon": polygon, "pair": values[len(_PLOTS) + 2 * plot :][:2]}

    @site.callback(
        Role.VIEWER,
        Output("cells-chosen", "children"),
        *(Output(f"cells-{plot}", "figure") for plot in _PLOTS),
        Input("cells-lasso", "data"),
        Input("cells-preparation", "data"),
        *map(VIEW.input, VIEW.names),
    )
    def draw(visit: Visit, drawn: dict[str, Any] | None, number: int, *names: str) -> list[Any]:
        preparation = fetch(visit.db, Preparation, number)
        panel, events = preparation.version.panel, preparation.events(visit.store.files)
        summary, chosen = "Draw round cells on one plot to see them on all", None
        if drawn:
            x_axis, y_axis = (marker_axis(panel, name) for name in drawn["pair"])
            gate = Gate(x=x_axis, y=y_axis, polygons=(drawn["polygon"],))
            chosen = events[
                np.flatnonzero(gate.contains(*marker_pair(panel, events, *drawn["pair"])))
            ]
            share = wording.percent(100 * len(chosen) / len(events), 3)
            summary = f"{wording.count(len(chosen), 'cell')} chosen: {share} of those kept"
        return [
            summary,
            *(
                dot_plot(
                    marker_axis(panel, x),
                    marker_axis(panel, y),
                    *marker_pair(panel, events, x, y),
                    cells=[]
                    if chosen is None
                    else [Cells("Chosen", style.PINK, *marker_pair(panel, chosen, x, y))],
                    gates=[drawn["polygon"]] if drawn and drawn["pair"] == [x, y] else [],
                    drawable=True,
                )
                for x, y in zip(names[::2], names[1::2], strict=True)
            ),
        ]

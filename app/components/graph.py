"""The one way to put a figure on a page."""

from typing import Any

from dash import dcc, html
from dash.development.base_component import Component

from marrowmap.app.components import ui
from marrowmap.app.figures.style import PLOTLY_CONFIG, Figure, blank


def graph(
    figure: Figure | None = None,
    *,
    label: str,
    height: int | str | None = None,
    config: dict[str, Any] | None = None,
    **props: Any,
) -> Component:
    """A figure that fills its width at ``height``, or without one takes its own layout's size.

    ``label`` says what it shows, for screen readers.
    """
    settings: Any = PLOTLY_CONFIG | (config or {})
    plot = dcc.Graph(
        figure=figure or blank(),
        config=settings,
        responsive=height is not None,
        style={"height": height},
        **props,
    )
    return html.Figure(plot, className="graph", **ui.attributes(aria_label=label))


def figure_downloads(graph_id: str, name: str) -> list[Component]:
    """Buttons that save a graph as it is now shown (see assets/figures.js)."""
    return [
        html.Button(
            form.upper(),
            className="button",
            title=f"Download the figure as {form.upper()}",
            **ui.attributes(data_graph=graph_id, data_format=form, data_name=name),
        )
        for form in ("png", "svg")
    ]

"""A spillover matrix as a table."""

from dash import html
from dash.development.base_component import Component

from marrowmap.app.components import ui
from marrowmap.core.cytometry.compensation import Matrix


def matrix_table(matrix: Matrix) -> Component:
    def cell(value: float) -> Component:
        text = f"{100 * value:.1f}"
        return html.Strong(text) if 0.1 <= value < 1 else html.Span(text, className="hint")

    rows = [[name, *map(cell, row)] for name, row in zip(matrix.channels, matrix.rows, strict=True)]
    return ui.stack(
        ui.table(["From", *matrix.channels], rows),
        ui.hint("The percent of each row's signal that shows in each column's detector."),
    )

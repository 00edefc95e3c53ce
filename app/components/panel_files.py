"""The two small files that a panel can take in: a spillover matrix, and the lab's own gates."""

import base64
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from dash import Input, Output, State, ctx, dcc, html
from dash.development.base_component import Component

from marrowmap.app.components import ui
from marrowmap.app.components.matrix_table import matrix_table
from marrowmap.app.site import Site, Visit
from marrowmap.core.cytometry.compensation import Matrix
from marrowmap.core.cytometry.gates import ImportedGate, Step
from marrowmap.core.cytometry.matrix_files import read_matrix
from marrowmap.core.cytometry.panel import Panel
from marrowmap.core.errors import InputError
from marrowmap.core.store.accounts import Role

COMPENSATIONS = {"file": "Each file's own matrix", "upload": "An uploaded matrix", "none": "None"}
KEEP = "keep"
"""The choice of the gate that the panel has imported already."""


def compensation_form(panel: Panel) -> list[Component]:
    matrix = panel.compensation if isinstance(panel.compensation, Matrix) else None
    choice = "upload" if matrix else str(panel.compensation)
    return [
        dcc.RadioItems(COMPENSATIONS, choice, id="panel-compensation", inline=True),
        ui.hint("A file that is compensated already is never compensated again."),
        ui.row(
            _chooser("panel-matrix-file", "Upload a matrix (CSV or xlsx)"),
            ui.button("Swap its rows and columns", "panel-matrix-swap", "quiet"),
        ),
        html.Div(matrix_table(matrix) if matrix else None, id="panel-matrix-table"),
        dcc.Store("panel-matrix", data=matrix.model_dump() if matrix else None),
    ]


def gate_form(panel: Panel) -> list[Component]:
    options = {KEEP: " › ".join(panel.imported.path)} if panel.imported else {}
    chosen = dcc.Dropdown(options, next(iter(options), None), id="panel-gate", placeholder="None")
    return [
        ui.field("The lab's own gate", chosen),
        _chooser("panel-gates-file", "Import Gating-ML or a FlowJo workspace (up to 10 MB)"),
    ]


def uploaded_gates(contents: str, name: str) -> list[tuple[str, ImportedGate]]:
    from marrowmap.core.cytometry.imported_gates import list_gates  # FlowKit is slow to load.

    with _on_disk(contents) as path:
        found = list_gates(path, name=name)
    return [
        (f"{sample}: " * (len(found) > 1) + " › ".join(gate.path), gate)
        for sample, gates in found.items()
        for gate in gates
    ]


def _chooser(id: str, text: str) -> Component:
    return ui.row(dcc.Upload(html.Button(text, className="button"), id=id))


@contextmanager
def _on_disk(contents: str) -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "upload")
        path.write_bytes(base64.b64decode(contents.partition(",")[2]))
        yield path


def register(site: Site) -> None:
    @site.action(
        Role.ANALYST,
        Output("panel-matrix", "data"),
        Output("panel-matrix-table", "children"),
        Output("panel-compensation", "value"),
        Input("panel-matrix-file", "contents"),
        Input("panel-matrix-swap", "n_clicks"),
        State("panel-matrix-file", "filename"),
        State("panel-matrix", "data"),
    )
    def take_matrix(
        visit: Visit, contents: str, _swaps: int, name: str, shown: dict[str, Any] | None
    ) -> tuple[dict[str, Any], Component, str]:
        if ctx.triggered_id == "panel-matrix-file":
            with _on_disk(contents) as path:
                matrix = read_matrix(path, name=name)
        elif shown:
            matrix = Matrix(**shown | {"rows": list(zip(*shown["rows"], strict=True))})
        else:
            raise InputError("Upload a matrix first.")
        return matrix.model_dump(), matrix_table(matrix), "upload"

    @site.action(
        Role.ANALYST,
        Output("panel-gate", "options"),
        Output("panel-gate", "value"),
        Output("panel-steps", "value"),
        Input("panel-gates-file", "contents"),
        State("panel-gates-file", "filename"),
        State("panel-steps", "value"),
    )
    def take_gates(
        visit: Visit, contents: str, name: str, steps: list[str]
    ) -> tuple[list[dict[str, str]], str, list[str]]:
        gates = uploaded_gates(contents, name)
        options = [{"value": str(i), "label": title} for i, (title, _) in enumerate(gates)]
        # Their gate stands in for ours on debris, doublets and CD45, unless they tick those again.
        return options, "0", [step for step in steps if step in (Step.SATURATION, Step.FLOW)]

"""A panel's markers with their transforms, and how a sample looks under them."""

from typing import Any

from dash import Input, Output, State, html
from dash.development.base_component import Component

from marrowmap.app.components import ui
from marrowmap.app.components.graph import graph
from marrowmap.app.components.grid import grid
from marrowmap.app.figures.quality import histogram_figure
from marrowmap.app.site import Site, Visit
from marrowmap.core.cytometry.density import marker_axis
from marrowmap.core.cytometry.panel import Panel
from marrowmap.core.cytometry.revision import with_typed_transforms
from marrowmap.core.cytometry.sample import Kind
from marrowmap.core.cytometry.scales import draw
from marrowmap.core.errors import InputError
from marrowmap.core.store.accounts import Role
from marrowmap.core.store.base import fetch
from marrowmap.core.store.cohorts import PanelVersion
from marrowmap.core.store.samples import tube_samples

# Each parameter, and the kinds of transform that have it.
_PARAMETERS = {
    "top": ("Top (T)", ["linear", "logicle", "arcsinh"]),
    "width": ("Width (W)", ["logicle"]),
    "decades": ("Decades (M)", ["logicle"]),
    "cofactor": ("Cofactor", ["arcsinh"]),
}


def scales_form(panel: Panel, *, editable: bool) -> list[Component]:
    kinds = {"values": ["logicle", "arcsinh", "linear", "none"]}
    columns: list[dict[str, Any]] = [
        {"field": "id", "headerName": "Marker"},
        {"field": "spelling", "headerName": "In the files", "flex": 2},
        {"field": "detector", "headerName": "Detector"},
        {"field": "kind", "headerName": "Transform", "editable": editable}
        | {"cellEditor": "agSelectCellEditor", "cellEditorParams": kinds},
    ]
    for name, (title, users) in _PARAMETERS.items():
        applies = f"{users}.includes(params.data.kind)"
        columns.append(
            {"field": name, "headerName": title, "type": "rightAligned"}
            | {"editable": editable and {"function": applies}}
            | {"valueFormatter": {"function": f"{applies} ? '' + params.value : ''"}}
        )
    rows = [
        {"id": marker.name, "spelling": marker.spelling, "detector": marker.detector}
        | marker.transform.model_dump()
        for marker in panel.markers
    ]
    return [grid("panel-markers", columns, rows), html.Div(id="panel-histograms")]


def typed_panel(panel: Panel, rows: list[dict[str, Any]]) -> Panel:
    return with_typed_transforms(panel, {row["id"]: row for row in rows})


def register(site: Site) -> None:
    @site.callback(
        Role.VIEWER,
        Output("panel-histograms", "children"),
        Input("panel-markers", "cellValueChanged"),
        State("panel-markers", "rowData"),
        State("panel-version", "data"),
    )
    def preview(
        visit: Visit, _changes: Any, rows: list[dict[str, Any]], number: int
    ) -> Component | None:
        version = fetch(visit.db, PanelVersion, number)
        try:
            panel = typed_panel(version.panel, rows)
        except InputError as error:
            return ui.notice("problem", str(error))
        samples = tube_samples(visit.db, version.tube)
        samples.sort(key=lambda sample: sample.info.kind is not Kind.NORMAL)
        shown = next(
            (s.preparation for s in samples if s.preparation and s.preparation.version is version),
            None,
        )
        if shown is None:
            return None
        plots = []
        for marker, values in zip(
            version.panel.markers, draw(shown.events(visit.store.files)).T, strict=True
        ):
            axis = marker_axis(panel, marker.name)
            figure = histogram_figure(axis, axis.transform.apply(marker.transform.invert(values)))
            plots.append(graph(figure, label=marker.name, height=130, config={"staticPlot": True}))
        caption = ui.hint(f"{shown.sample.title}, on these scales:")
        return ui.stack(caption, html.Div(plots, className="plots small"))

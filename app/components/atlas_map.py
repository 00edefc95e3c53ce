"""The map with its controls."""

import json
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from dash import ClientsideFunction, Input, Output, State, dcc, html
from dash.development.base_component import Component
from sqlalchemy import ColumnElement, false

from marrowmap.app.components import ui
from marrowmap.app.components.graph import figure_downloads, graph
from marrowmap.app.components.result import sample_links
from marrowmap.app.components.view import View
from marrowmap.app.figures.map import MapView, map_figure, patient_traces
from marrowmap.app.figures.style import Figure, caption
from marrowmap.app.results import as_lab_value
from marrowmap.app.site import Site, Visit
from marrowmap.core import wording
from marrowmap.core.arrays import Floats
from marrowmap.core.atlas.methods.recipes import METHODS, OWN
from marrowmap.core.atlas.points import MEASURES, Point, attribute_titles, describe, matching
from marrowmap.core.store.accounts import Role
from marrowmap.core.store.atlases import AtlasVersion, Place
from marrowmap.core.store.base import fetch
from marrowmap.core.store.caseload import Caseload
from marrowmap.core.store.charts import Chart, open_chart
from marrowmap.core.store.samples import Sample, of_patient
from marrowmap.core.store.trials import main_trials

VIEW = View("map", ("method", "sample", "colour", "symbol", "size", "only", "x", "y"))
ATLAS_ID = "map-atlas"
_TABLES = {"coordinates": "Coordinates", "weights": "Node weights", "nodes": "Nodes"}


def chosen_chart(
    visit: Visit, atlas_id: int, method: str | None, *only: ColumnElement[bool]
) -> Chart:
    version = fetch(visit.db, AtlasVersion, atlas_id)
    known = (name for name in main_trials(visit.db, version) if name == method)
    return open_chart(visit.db, visit.store.files, version, next(known, OWN), *only)


def atlas_points(visit: Visit, version: AtlasVersion) -> list[Point]:
    return _points(visit, open_chart(visit.db, visit.store.files, version))


def _points(visit: Visit, chart: Chart, *only: ColumnElement[bool]) -> list[Point]:
    caseload = Caseload(visit.db, chart.version.tube.cohort_id, *only)

    def point(place: Place) -> Point:
        sample, coordinates = place.sample, chart.coordinates[place]
        case = caseload.case(sample)
        count = as_lab_value(case.result) if case.result and not case.misattributed else None
        described = describe(
            str(sample.id), sample.title, sample.info, coordinates, caseload.cutoffs, count=count
        )
        if place.unlike:
            return replace(described, note="Unlike anything in the atlas: its place means little")
        return (
            replace(described, note="Placed on the finished atlas")
            if place.row is None
            else described
        )

    return [point(place) for place in chart.coordinates]


def atlas_map(visit: Visit, version: AtlasVersion) -> Component:
    points = atlas_points(visit, version)
    titles = attribute_titles(points)
    ordered = sorted(points, key=lambda point: wording.natural_order(point.title))
    sizes = {
        name: title for name, title in MEASURES.items() if any(p.measures[name] for p in points)
    }
    axes = _axes(version.load(visit.store.files).projection.explained)
    methods = {str(name): METHODS[name] for name in [OWN, *main_trials(visit.db, version)]}
    controls = ui.stack(
        html.Div(VIEW.dropdown(visit, "method", "Method", methods), hidden=len(methods) == 1),
        VIEW.dropdown(
            visit,
            "sample",
            "Sample",
            {p.key: p.title for p in ordered},
            placeholder="Search, or click a point",
        ),
        ui.row(id="map-links"),
        VIEW.dropdown(visit, "colour", "Colour by", titles or {"none": "Nothing: no details yet"}),
        VIEW.dropdown(visit, "symbol", "Symbol by", titles, placeholder="As the colour"),
        VIEW.dropdown(visit, "size", "Size of follow-ups", sizes | {"none": "All the same"}),
        VIEW.dropdown(
            visit,
            "only",
            "Show only",
            _filters(points, titles),
            placeholder="All samples",
            multi=True,
        ),
        html.Div(
            [
                VIEW.dropdown(visit, "x", "Across", axes),
                VIEW.dropdown(visit, "y", "Up", axes, default="2"),
            ],
            className="pair",
        ),
    )
    tables = [
        ui.download_button(title, f"/atlases/{version.id}/{name}.csv", id=f"map-{name}")
        for name, title in _TABLES.items()
    ]
    plot = graph(id="map", label="Map of the samples", height="max(430px, 100vh - 330px)")
    return ui.card(
        f"{wording.count(len(points), 'sample')} on atlas version {version.number}",
        html.Div([controls, plot], className="with-controls"),
        ui.hint(
            "Samples with similar cells lie close together. The map is too coarse to show low "
            "MRD: a follow-up near the normal marrows is not thereby negative."
        ),
        dcc.Store(ATLAS_ID, data=version.id),
        dcc.Store("map-cohort"),
        dcc.Store("map-patient"),
        actions=[ui.hint("Download"), *figure_downloads("map", "map"), *tables],
    )


def _axes(explained: Floats) -> dict[str, str]:
    return {str(n): f"{n} ({wording.percent(100 * share)})" for n, share in enumerate(explained, 1)}


def _view(chart: Chart, size: str, x: str | None, y: str | None) -> MapView:
    # Choosing a method with fewer components empties the control.
    across, up = (min(int(n), len(chart.explained)) - 1 for n in (x or 1, y or 2))
    return MapView(across, up, size=None if size == "none" else size)


def _filters(points: Sequence[Point], titles: dict[str, str]) -> dict[str, str]:
    return {
        json.dumps([name, value]): f"{title}: {value}"
        for name, title in titles.items()
        for value in sorted(
            {p.attributes.get(name, "") for p in points} - {""}, key=wording.natural_order
        )
    }


def register(site: Site) -> None:
    VIEW.register(site)
    site.dash.clientside_callback(
        ClientsideFunction("figures", "pick"),
        Output(VIEW.id("sample"), "value"),
        Input("map", "clickData"),
        prevent_initial_call=True,
    )

    @site.callback(
        Role.VIEWER,
        *(Output(VIEW.id(axis), "options") for axis in "xy"),
        *(Output(f"map-{name}", "href") for name in _TABLES),
        VIEW.input("method"),
        State(ATLAS_ID, "data"),
    )
    def switch(visit: Visit, method: str, atlas_id: int) -> list[Any]:
        chart = chosen_chart(visit, atlas_id, method, false())
        axes = [{"value": n, "label": text} for n, text in _axes(chart.explained).items()]
        links = (f"/atlases/{atlas_id}/{name}.csv?method={chart.method}" for name in _TABLES)
        return [axes, axes, *links]

    # The chosen patient is drawn apart and laid over the rest in the browser, so that a click
    # reads a few samples and not the whole cohort.
    site.dash.clientside_callback(
        ClientsideFunction("figures", "overlay"),
        Output("map", "figure"),
        Input("map-cohort", "data"),
        Input("map-patient", "data"),
    )

    @site.callback(
        Role.VIEWER,
        Output("map-patient", "data"),
        Output("map-links", "children"),
        *map(VIEW.input, ("method", "sample", "size", "x", "y")),
        State(ATLAS_ID, "data"),
    )
    def draw_patient(
        visit: Visit, method: str, number: str | None, size: str, x: str, y: str, atlas_id: int
    ) -> tuple[list[dict[str, Any]], list[Component]]:
        if number is None:
            return [], []
        sample = fetch(visit.db, Sample, number)
        chart = chosen_chart(visit, atlas_id, method, of_patient(sample))
        view = replace(_view(chart, size, x, y), chosen=number)
        return patient_traces(_points(visit, chart, of_patient(sample)), view), sample_links(sample)

    @site.callback(
        Role.VIEWER,
        Output("map-cohort", "data"),
        *map(VIEW.input, ("method", "colour", "symbol", "size", "only", "x", "y")),
        State(ATLAS_ID, "data"),
    )
    def draw_cohort(
        visit: Visit,
        method: str,
        colour: str,
        symbol: str | None,
        size: str,
        only: list[str] | None,
        x: str,
        y: str,
        atlas_id: int,
    ) -> Figure:
        chart = chosen_chart(visit, atlas_id, method)
        points = _points(visit, chart)
        figure = map_figure(
            points,
            chart.explained.tolist(),
            replace(
                _view(chart, size, x, y), colour=None if colour == "none" else colour, symbol=symbol
            ),
            shown=matching(points, {tuple(json.loads(pair)) for pair in only or ()}),
            caption=caption(chart.version.tube.cohort.simulated),
        )
        figure["layout"]["uirevision"] += chart.method  # A zoom means nothing on another's map.
        return figure

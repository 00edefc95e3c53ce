"""The map with its controls."""

import json
from collections.abc import Sequence
from dataclasses import replace

from dash import ClientsideFunction, Input, Output, State, dcc, html
from dash.development.base_component import Component

from marrowmap.app.components import ui
from marrowmap.app.components.graph import figure_downloads, graph
from marrowmap.app.components.view import View
from marrowmap.app.figures.map import MapView, map_figure
from marrowmap.app.figures.style import Figure, caption
from marrowmap.app.site import Site, Visit
from marrowmap.core import wording
from marrowmap.core.atlas.points import MEASURES, Point, attribute_titles, describe, matching
from marrowmap.core.store.accounts import Role
from marrowmap.core.store.atlases import AtlasVersion, Place, places
from marrowmap.core.store.base import fetch
from marrowmap.core.store.settings import CUTOFFS

VIEW = View("map", ("sample", "colour", "symbol", "size", "only", "x", "y"))
ATLAS_ID = "map-atlas"


def atlas_points(visit: Visit, version: AtlasVersion) -> list[Point]:
    cutoffs = CUTOFFS.get(visit.db)

    def point(place: Place) -> Point:
        sample = place.sample
        described = describe(str(sample.id), sample.title, sample.info, place.coordinates, cutoffs)
        if place.unlike:
            return replace(described, note="Unlike anything in the atlas: its place means little")
        return (
            replace(described, note="Placed on the finished atlas")
            if place.row is None
            else described
        )

    return [point(place) for place in places(visit.db, version)]


def atlas_map(visit: Visit, version: AtlasVersion) -> Component:
    points = atlas_points(visit, version)
    titles = attribute_titles(points)
    ordered = sorted(points, key=lambda point: wording.natural_order(point.title))
    sizes = {
        name: title for name, title in MEASURES.items() if any(p.measures[name] for p in points)
    }
    explained = version.load(visit.store.files).projection.explained
    axes = {str(n): f"{n} ({wording.percent(100 * share)})" for n, share in enumerate(explained, 1)}
    controls = ui.stack(
        VIEW.dropdown(
            visit,
            "sample",
            "Sample",
            {p.key: p.title for p in ordered},
            placeholder="Search, or click a point",
        ),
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
        ui.download_button(title, f"/atlases/{version.id}/{name}.csv")
        for name, title in {
            "coordinates": "Coordinates",
            "weights": "Node weights",
            "nodes": "Nodes",
        }.items()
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
        actions=[ui.hint("Download"), *figure_downloads("map", "map"), *tables],
    )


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
        Role.VIEWER, Output("map", "figure"), *map(VIEW.input, VIEW.names), State(ATLAS_ID, "data")
    )
    def draw(
        visit: Visit,
        sample: str | None,
        colour: str,
        symbol: str | None,
        size: str,
        only: list[str] | None,
        x: str,
        y: str,
        atlas_id: int,
    ) -> Figure:
        version = fetch(visit.db, AtlasVersion, atlas_id)
        points = atlas_points(visit, version)
        view = MapView(
            int(x) - 1,
            int(y) - 1,
            colour=None if colour == "none" else colour,
            symbol=symbol,
            size=None if size == "none" else size,
            chosen=sample,
        )
        return map_figure(
            points,
            version.load(visit.store.files).projection.explained.tolist(),
            view,
            shown=matching(points, {tuple(json.loads(pair)) for pair in only or ()}),
            caption=caption(version.tube.cohort.simulated),
        )

"""A cohort's map, with the trees of the chosen patient and the cells of the chosen node."""

from collections.abc import Sequence
from typing import Any

import flask
import numpy as np
from dash import dcc, html
from dash.development.base_component import Component

from marrowmap.app.components import ui
from marrowmap.app.components.atlas_builder import SCALINGS, atlas_builder
from marrowmap.app.components.atlas_map import atlas_map, chosen_chart
from marrowmap.app.components.atlas_node import atlas_node
from marrowmap.app.components.atlas_trees import atlas_trees
from marrowmap.app.components.cohort_frame import (
    choose_tube,
    cohort_address,
    cohort_page,
    no_samples,
)
from marrowmap.app.components.job import job_status
from marrowmap.app.site import MenuItem, Site, Visit
from marrowmap.core import wording
from marrowmap.core.atlas import tables
from marrowmap.core.atlas.methods.recipes import OWN
from marrowmap.core.atlas.settings import AtlasSettings
from marrowmap.core.cytometry.sample_table import table_fields
from marrowmap.core.store import jobs
from marrowmap.core.store.accounts import Role
from marrowmap.core.store.atlases import AtlasVersion, places, staleness, tube_atlases
from marrowmap.core.store.base import fetch
from marrowmap.core.store.cohorts import Cohort, CohortTube
from marrowmap.core.store.samples import cohort_samples
from marrowmap.workers.tasks import ATLAS


def layout(visit: Visit, cohort_id: int) -> Component:
    cohort = fetch(visit.db, Cohort, cohort_id)
    tube, tubes = choose_tube(visit, cohort, "map")
    busy = jobs.active(visit.db, ATLAS.lock.format(cohort_id=cohort.id))
    status = job_status(visit, busy or jobs.latest(visit.db, ATLAS.kind, cohort.id))
    versions = tube_atlases(visit.db, tube.id) if tube else []
    if tube is None or not versions:
        start = _first_atlas(visit, tube) if tube else no_samples(cohort)
        return cohort_page(visit, cohort, "map", tubes, status, None if busy else start)

    version = next((v for v in versions if str(v.id) == visit.query.get("atlas")), versions[0])
    visit.record("viewed", version)
    return cohort_page(
        visit,
        cohort,
        "map",
        tubes,
        status,
        *_caveats(visit, version, versions[0]),
        atlas_map(visit, version),
        atlas_trees(visit, version),
        atlas_node(visit, version),
        _versions(visit, version, versions),
    )


def _first_atlas(visit: Visit, tube: CohortTube) -> Component:
    text = (
        "The atlas groups all the cells into nodes, and places each sample by how far its cells "
        "would have to move to match the others. New samples can then be placed on it."
    )
    allowed = visit.may(Role.ANALYST)
    builder = atlas_builder(tube, AtlasSettings(), "Build the atlas") if allowed else None
    return ui.card("There is no atlas yet", html.P(text), builder)


def _caveats(visit: Visit, version: AtlasVersion, newest: AtlasVersion) -> list[Component]:
    tube = version.tube
    if version is not newest:
        link = dcc.Link("Open the newest", cohort_address(tube.cohort_id, "map", tube=tube.id))
        return [ui.notice("info", "This is an earlier version of the atlas. ", link)]
    caveats = []
    if reasons := staleness(visit.db, version):
        text = f"This atlas is out of date: {', and '.join(reasons)}. Build it again below."
        caveats.append(ui.notice("caution", text))
    placed = {place.sample_id: place for place in places(visit.db, version)}
    own = [s for s in cohort_samples(visit.db, tube.cohort_id) if s.tube_id in (tube.id, None)]
    if absent := [sample.title for sample in own if sample.id not in placed]:
        link = dcc.Link("See their state", cohort_address(tube.cohort_id))
        caveats.append(ui.notice("caution", f"Not on the map: {wording.listing(absent)}. ", link))
    if unlike := [place.sample.title for place in placed.values() if place.unlike]:
        text = f"Unlike anything in the atlas, so placed only roughly: {wording.listing(unlike)}."
        caveats.append(ui.notice("caution", text))
    return caveats


def _versions(visit: Visit, shown: AtlasVersion, versions: Sequence[AtlasVersion]) -> Component:
    def row(version: AtlasVersion) -> list[Any]:
        name, tube = f"Version {version.number}", version.tube
        address = cohort_address(tube.cohort_id, "map", tube=tube.id, atlas=version.id)
        return [
            f"{name} (shown)" if version is shown else dcc.Link(name, address),
            wording.moment(version.created),
            version.user,
            version.settings.k,
            SCALINGS[version.settings.scaling],
            version.settings.seed,
            f"Version {version.version.number}",
        ]

    header = ["Atlas", "Built", "By", "Nodes", "Scaling", "Seed", "Panel"]
    builder = atlas_builder(shown.tube, shown.settings, "Build a new version")
    return ui.card(
        "Versions",
        ui.hint("An atlas is frozen: new samples are placed on it, and move no other point."),
        ui.table(header, map(row, versions)),
        builder if visit.may(Role.ANALYST) else None,
    )


def register(site: Site) -> None:
    site.cohort_tabs.append(MenuItem(40, "Map", "map", Role.VIEWER))
    site.page("/cohorts/<int:cohort_id>/map")(layout)

    @site.route("/atlases/<int:atlas_id>/<any(coordinates, weights, nodes):table>.csv", Role.VIEWER)
    def download(visit: Visit, atlas_id: int, table: str) -> flask.Response:
        chart = chosen_chart(visit, atlas_id, visit.query.get("method"))
        version, placed = chart.version, list(chart.coordinates)
        infos = [place.sample.info for place in placed]
        files = [info.file for info in infos]
        if table == "coordinates":
            fields = table_fields(infos)[1:]
            cells = [[field.text(info) for field in fields] for info in infos]
            coordinates = np.array(list(chart.coordinates.values()))
            content = tables.coordinates_csv(files, coordinates, [f.header for f in fields], cells)
        elif table == "weights":
            content = tables.weights_csv(files, np.array(list(map(chart.counts, placed))))
        else:
            content = tables.nodes_csv(chart.quantization, version.version.panel)
        method = "" if chart.method == OWN else f"-{chart.method}"
        name = version.tube.cohort.file_name(f"atlas-{version.number}{method}-{table}.csv")
        return visit.download(version, name, content)

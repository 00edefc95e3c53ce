"""A tube's acquisitions side by side: drift by date and instrument, and what clean-up removed."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from dash import ClientsideFunction, Input, Output, State, dcc, html
from dash.development.base_component import Component
from sqlalchemy import select
from sqlalchemy.orm import contains_eager, undefer

from marrowmap.app.components import ui
from marrowmap.app.components.cohort_frame import choose_tube, cohort_page, no_samples
from marrowmap.app.components.graph import graph
from marrowmap.app.components.grid import grid, link_column
from marrowmap.app.components.view import View
from marrowmap.app.figures.quality import level_axis, runs_figure
from marrowmap.app.figures.style import Figure
from marrowmap.app.site import MenuItem, Site, Visit
from marrowmap.core import wording
from marrowmap.core.cytometry.density import marker_axis
from marrowmap.core.cytometry.drift import Drift, Run, has_lymphocytes, measure_drift
from marrowmap.core.store.accounts import Role
from marrowmap.core.store.base import fetch
from marrowmap.core.store.cohorts import Cohort, PanelVersion
from marrowmap.core.store.samples import Preparation, Sample

VIEW = View("quality", ("marker",))


@dataclass(frozen=True)
class _Runs:
    titles: dict[int, str]
    runs: list[Run]


def _runs(visit: Visit, version: PanelVersion) -> _Runs:
    query = select(Preparation).join(Preparation.sample).order_by(Sample.id)
    query = query.where(
        Preparation.panel_id == version.id, Preparation.current, Sample.removed.is_(None)
    )
    rows = visit.db.scalars(
        query.options(contains_eager(Preparation.sample), undefer(Preparation.report))
    ).all()

    def run(row: Preparation) -> Run:
        info, report = row.sample.info, row.report
        listed = next((v for k, v in info.labels.items() if k.casefold() == "instrument"), None)
        return Run(
            report.acquired or info.date, listed or report.instrument or "Not stated", report
        )

    return _Runs({row.sample_id: row.sample.title for row in rows}, list(map(run, rows)))


def layout(visit: Visit, cohort_id: int) -> Component:
    cohort = fetch(visit.db, Cohort, cohort_id)
    tube, tubes = choose_tube(visit, cohort, "quality")
    if tube is None:
        return cohort_page(visit, cohort, "quality", no_samples(cohort))
    found, panel = _runs(visit, tube.current), tube.current.panel
    if not found.runs:
        waiting = ui.empty("No sample is prepared yet", "The Samples page shows their state.")
        return cohort_page(visit, cohort, "quality", tubes, waiting)
    visit.record("viewed", tube, "quality")
    drifts = {name: measure_drift(found.runs, panel, name) for name in panel.names}
    cells = "its lymphocytes" if has_lymphocytes(found.runs) else "all its cells"
    kept = np.array([100 * run.report.kept / run.report.events for run in found.runs])
    kept_axis = {"title": {"text": "Events kept (%)"}, "range": [0, 104]}
    widest = max(drifts, key=lambda name: (drifts[name].instrument_gap, drifts[name].unusual.sum()))
    markers = {name: name for name in panel.names}
    drift_card = ui.card(
        "Drift",
        ui.row(VIEW.dropdown(visit, "marker", "Marker", markers, default=widest)),
        graph(id="quality-drift", label="The marker's level in each sample", height=330),
        ui.hint(
            f"A sample's level is the median of {cells}. The band is the cohort's usual range."
        ),
        dcc.Store("quality-panel", data=tube.current.id),
    )
    kept_figure = runs_figure(found.runs, found.titles, kept, kept_axis)
    kept_card = ui.card(
        "Clean-up",
        graph(kept_figure, id="quality-kept", label="The share of events kept", height=397),
        ui.hint("Click a point to open its sample."),
    )
    columns = html.Div([drift_card, kept_card], className="columns")
    return cohort_page(visit, cohort, "quality", tubes, _findings(found, drifts, widest), columns)


def _findings(found: _Runs, drifts: dict[str, Drift], widest: str) -> Component:
    lead = "As a share of the axis, the largest gap between instruments is"
    gap = drifts[widest].instrument_gap
    rows: list[dict[str, Any]] = []
    unusual = {name: drift.unusual for name, drift in drifts.items()}
    for row, ((number, title), run) in enumerate(
        zip(found.titles.items(), found.runs, strict=True)
    ):
        reasons = [flag.text for flag in run.report.warnings]
        if names := [name for name in drifts if unusual[name][row]]:
            reasons.append(f"Outside the cohort's usual range: {', '.join(names)}.")
        if reasons:
            link = {"id": number, "address": f"/samples/{number}"}
            rows.append(link | {"sample": title, "why": " ".join(reasons)})
    why = {"field": "why", "headerName": "Why", "flex": 3, "tooltipField": "why"}
    total = wording.count(len(found.runs), "sample")
    return ui.card(
        f"{len(rows):,} of {total} to check" if rows else f"Nothing stands out in {total}",
        html.P(
            (f"{lead} {wording.percent(100 * gap)}, in {widest}. " if gap else "")
            + "Nothing is batch-corrected, so drift shows on the map."
        ),
        grid("quality-rows", [link_column("sample", "Sample"), why], rows, most_rows=6)
        if rows
        else None,
    )


def register(site: Site) -> None:
    site.cohort_tabs.append(MenuItem(30, "Quality", "quality", Role.VIEWER))
    site.page("/cohorts/<int:cohort_id>/quality")(layout)
    VIEW.register(site)
    for plot in "quality-drift", "quality-kept":
        site.dash.clientside_callback(
            ClientsideFunction("figures", "openSample"), Input(plot, "clickData")
        )

    @site.callback(
        Role.VIEWER,
        Output("quality-drift", "figure"),
        VIEW.input("marker"),
        State("quality-panel", "data"),
    )
    def draw(visit: Visit, marker: str, panel_id: int) -> Figure:
        version = fetch(visit.db, PanelVersion, panel_id)
        found = _runs(visit, version)
        drift = measure_drift(found.runs, version.panel, marker)
        axis = level_axis(marker_axis(version.panel, marker), drift.levels, drift.usual)
        return runs_figure(found.runs, found.titles, drift.levels, axis, band=drift.usual)

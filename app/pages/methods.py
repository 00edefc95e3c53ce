"""How far a cohort's map can be trusted: the answer first, and the evidence a click away."""

from collections.abc import Callable
from typing import Any

from dash import Input, Output, State, dcc, html, no_update
from dash.development.base_component import Component

from marrowmap.app.components import ui
from marrowmap.app.components.cohort_frame import (
    choose_tube,
    cohort_address,
    cohort_page,
    no_samples,
)
from marrowmap.app.components.job import job_status
from marrowmap.app.components.methods_batches import batch_finding, batch_section
from marrowmap.app.components.methods_explain import explain_section
from marrowmap.app.components.methods_maps import four_maps, methods_finding, separation_finding
from marrowmap.app.components.methods_prediction import prediction_finding, prediction_section
from marrowmap.app.components.methods_study import ATLAS_ID, Study
from marrowmap.app.components.methods_sweep import k_finding, seed_finding, sweep_section
from marrowmap.app.components.view import View
from marrowmap.app.site import MenuItem, Site, Visit
from marrowmap.core import wording
from marrowmap.core.store.accounts import Role
from marrowmap.core.store.atlases import newest_atlas, staleness
from marrowmap.core.store.base import fetch
from marrowmap.core.store.cohorts import Cohort

VIEW = View("methods", ("label",))


def _address(study: Study, section: str) -> str:
    tube = study.version.tube
    return cohort_address(
        tube.cohort_id, "methods", tube=tube.id, section=section, label=study.wanted_label
    )


def _summary(study: Study) -> Component:
    findings = [
        (separation_finding(study), None),
        (methods_finding(study), None),
        (prediction_finding(study), "prediction"),
        (batch_finding(study), "batches"),
        (k_finding(study), "k"),
        (seed_finding(study), "k"),
    ]
    cells: list[Component] = []
    for finding, section in findings:
        if finding:
            link = dcc.Link("Details", _address(study, section)) if section else html.Span()
            cells += [ui.badge(finding.verdict, finding.tone), html.P(finding.text), link]
    samples = wording.count(len(study.members), "sample")
    answer = ui.card(
        "How far can this map be trusted?",
        html.Div(cells, className="findings"),
        actions=[ui.hint(f"The {samples} that atlas version {study.version.number} was built on")],
    )
    return ui.stack(answer, four_maps(study))


_SECTIONS: dict[str, tuple[str, Callable[[Study], Component]]] = {
    "summary": ("Summary", _summary),
    "explain": ("Explain the map", explain_section),
    "prediction": ("Predict MRD status", prediction_section),
    "k": ("K and stability", sweep_section),
    "batches": ("Site, instrument, date", batch_section),
}


def layout(visit: Visit, cohort_id: int) -> Component:
    cohort = fetch(visit.db, Cohort, cohort_id)
    tube, tubes = choose_tube(visit, cohort, "methods")
    if tube is None:
        return cohort_page(visit, cohort, "methods", no_samples(cohort))
    version = newest_atlas(visit.db, tube.id)
    to_map = cohort_address(cohort.id, "map", tube=tube.id)
    if version is None:
        build = ui.link_button("Go to the map", to_map, "primary")
        empty = ui.empty("There is no atlas yet", "Build the atlas first, to test it here.", build)
        return cohort_page(visit, cohort, "methods", tubes, empty)

    visit.record("viewed", version, "methods")
    study = Study(visit, version, visit.query.get("label"))
    section = visit.query.get("section", "")
    section = section if section in _SECTIONS else "summary"
    label = html.Div(
        VIEW.dropdown(visit, "label", "Group samples by", study.labels),
        hidden=not study.labels or section in ("explain", "prediction"),
    )
    reasons = staleness(visit.db, version)
    stale = ui.notice(
        "caution",
        f"This atlas is out of date: {', and '.join(reasons)}. ",
        dcc.Link("Build it again", to_map),
    )
    return cohort_page(
        visit,
        cohort,
        "methods",
        tubes,
        html.Div(
            [ui.nav("Methods", _links(study, section), id="methods-nav"), label],
            className="methods-bar",
        ),
        stale if reasons else None,
        job_status(visit, study.job),
        html.Div(_SECTIONS[section][1](study), id="methods-section"),
        dcc.Store(ATLAS_ID, data=version.id),
        dcc.Store("methods-shown", data=section),
        dcc.Store("methods-ready", data=len(study.tried)),
        dcc.Interval("methods-clock", 1000, disabled=not study.busy or section == "explain"),
    )


def _links(study: Study, shown: str) -> list[Component]:
    return [
        ui.nav_link(title, _address(study, section), current=section == shown)
        for section, (title, _) in _SECTIONS.items()
    ]


def register(site: Site) -> None:
    site.cohort_tabs.append(MenuItem(50, "Methods", "methods", Role.VIEWER))
    site.page("/cohorts/<int:cohort_id>/methods")(layout)
    VIEW.register(site)

    @site.action(
        Role.VIEWER,
        Output("methods-ready", "data"),
        Input("methods-clock", "n_intervals"),
        State("methods-ready", "data"),
        State(ATLAS_ID, "data"),
    )
    def watch(visit: Visit, _ticks: int, shown: int, atlas_id: int) -> Any:
        ready = len(Study.open(visit, atlas_id).tried)
        return no_update if ready == shown else ready

    @site.action(
        Role.VIEWER,
        Output("methods-nav", "children"),
        Output("methods-section", "children"),
        VIEW.input("label"),
        Input("methods-ready", "data"),
        State("methods-shown", "data"),
        State(ATLAS_ID, "data"),
    )
    def redraw(
        visit: Visit, label: str | None, _ready: int, section: str, atlas_id: int
    ) -> tuple[list[Component], Component]:
        study = Study.open(visit, atlas_id, label)
        return _links(study, section), _SECTIONS[section][1](study)

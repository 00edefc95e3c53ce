"""A tube's panel: its markers, transforms, compensation and clean-up, and their versions."""

from typing import Any

from dash import Input, State, dcc, html
from dash.development.base_component import Component

from marrowmap.app.components import panel_files, ui
from marrowmap.app.components.cohort_frame import (
    choose_tube,
    cohort_address,
    cohort_page,
    no_samples,
)
from marrowmap.app.components.job import job_status
from marrowmap.app.components.panel_scales import scales_form, typed_panel
from marrowmap.app.site import MenuItem, Site, Visit, go_to
from marrowmap.core import wording
from marrowmap.core.cytometry.compensation import Matrix
from marrowmap.core.cytometry.gates import Step
from marrowmap.core.cytometry.panel import AUTOMATIC_STEPS, Panel
from marrowmap.core.cytometry.revision import format_aliases, parse_aliases
from marrowmap.core.cytometry.tubes import match_panel
from marrowmap.core.errors import InputError
from marrowmap.core.store import jobs
from marrowmap.core.store.accounts import Role
from marrowmap.core.store.base import fetch
from marrowmap.core.store.cohorts import Cohort, CohortTube, PanelVersion
from marrowmap.core.store.samples import cohort_samples
from marrowmap.workers.tasks import PANEL

_FORM = {
    "rows": State("panel-markers", "rowData"),
    "matrix": State("panel-matrix", "data"),
    "gates_file": State("panel-gates-file", "contents"),
    **{
        name: State(f"panel-{name}", "value")
        for name in ("aliases", "ignored", "compensation", "steps", "fixed", "gate", "reason")
    },
}


def layout(visit: Visit, cohort_id: int) -> Component:
    cohort = fetch(visit.db, Cohort, cohort_id)
    tube, tubes = choose_tube(visit, cohort, "panel")
    if tube is None:
        return cohort_page(visit, cohort, "panel", no_samples(cohort))
    version = next(
        (v for v in tube.versions if str(v.id) == visit.query.get("version")), tube.current
    )
    busy = jobs.active(visit.db, PANEL.lock.format(cohort_id=cohort.id))
    editable = visit.may(Role.ANALYST) and version is tube.current and not busy
    panel = version.panel
    state = "already transformed, and are left alone" if panel.scale.transformed else "linear"
    markers = wording.count(len(panel.names), "marker")
    settings = [
        _names(visit, tube, panel),
        ui.card("Clean-up", *_clean_up(panel), *panel_files.gate_form(panel)),
    ]
    return cohort_page(
        visit,
        cohort,
        "panel",
        tubes,
        job_status(visit, busy or jobs.latest(visit.db, PANEL.kind, cohort.id)),
        ui.card(
            f"{tube.name}, panel version {version.number}: {markers}",
            html.P(f"The files' values are {state}." + " Double-click a cell to edit." * editable),
            *scales_form(panel, editable=editable),
        ),
        html.Fieldset(
            [
                html.Div(settings, className="columns"),
                ui.card("Compensation", *panel_files.compensation_form(panel)),
            ],
            disabled=not editable,
            className="stack",
        ),
        _versions(tube, version, editable=editable),
        dcc.Store("panel-version", data=version.id),
    )


def _names(visit: Visit, tube: CohortTube, panel: Panel) -> Component:
    examples = {
        s.tube: s for s in cohort_samples(visit.db, tube.cohort_id) if s.tube and s.tube is not tube
    }
    differences = {
        other: match_panel(s.channels, panel).differences for other, s in examples.items()
    }
    extra = [d.marker for found in differences.values() for d in found if d.kind == "extra"]
    markers = list(dict.fromkeys([*panel.names, *panel.ignored, *extra]))
    aliases = dcc.Textarea(
        format_aliases(panel.aliases), id="panel-aliases", rows=3, placeholder="c-kit = CD117"
    )
    ignored = dcc.Dropdown(
        markers, list(panel.ignored), id="panel-ignored", multi=True, placeholder="None"
    )
    return ui.card(
        "Marker names",
        *(
            ui.notice("caution", f"{other.name} is kept apart: {'; '.join(d.text for d in found)}.")
            for other, found in differences.items()
        ),
        ui.field("Aliases, one a line. The lab keeps them for later cohorts.", aliases),
        ui.field("Markers to leave out, so that files which lack them can join", ignored),
    )


def _clean_up(panel: Panel) -> list[Component]:
    steps = {str(step): f"Remove {step.removes}" for step in AUTOMATIC_STEPS}
    fixed = {
        str(step): f"Use one drawn gate on {step.removes} for all files" for step in panel.gates
    }
    return [
        dcc.Checklist(steps, [step for step in panel.steps if step in steps], id="panel-steps"),
        dcc.Checklist(fixed, list(fixed), id="panel-fixed"),
        ui.hint("Gates are proposed for each file, and can be redrawn on a sample's page."),
    ]


def _versions(tube: CohortTube, shown: PanelVersion, *, editable: bool) -> Component:
    def row(version: PanelVersion) -> list[Any]:
        name = f"Version {version.number}"
        address = cohort_address(tube.cohort_id, "panel", tube=tube.id, version=version.id)
        link = f"{name} (shown)" if version is shown else dcc.Link(name, address)
        return [link, wording.moment(version.created), version.user, version.reason]

    form = ui.row(
        ui.field("Reason for your changes", dcc.Input(id="panel-reason", maxLength=200), wide=True),
        ui.button(f"Save as version {tube.current.number + 1}", "panel-save", "primary"),
        ui.hint("Every file is prepared again. Earlier results stay as they are."),
    )
    history = ui.table(["Panel", "Made", "By", "Reason"], map(row, reversed(tube.versions)))
    return ui.card("Versions", form if editable else None, history)


def _edited(panel: Panel, form: dict[str, Any]) -> Panel:
    compensation = form["compensation"]
    if compensation == "upload":
        if form["matrix"] is None:
            raise InputError("Upload a matrix, or choose another kind of compensation.")
        compensation = Matrix(**form["matrix"])
    imported = panel.imported if form["gate"] == panel_files.KEEP else None
    if form["gate"] not in (None, panel_files.KEEP):
        imported = panel_files.uploaded_gates(form["gates_file"], "The gates")[int(form["gate"])][1]
    return typed_panel(panel, form["rows"]).edited(
        aliases=parse_aliases(form["aliases"] or ""),
        ignored=form["ignored"] or (),
        compensation=compensation,
        steps=[s for s in AUTOMATIC_STEPS if s in form["steps"]] + [Step.IMPORTED] * bool(imported),
        gates={step: gate for step, gate in panel.gates.items() if step in form["fixed"]},
        imported=imported,
    )


def register(site: Site) -> None:
    site.cohort_tabs.append(MenuItem(20, "Panel", "panel", Role.VIEWER))
    site.page("/cohorts/<int:cohort_id>/panel")(layout)

    @site.action(
        Role.ANALYST,
        Input("panel-save", "n_clicks"),
        State("panel-version", "data"),
        *_FORM.values(),
    )
    def save(visit: Visit, _clicks: int, number: int, *values: Any) -> None:
        version, form = fetch(visit.db, PanelVersion, number), dict(zip(_FORM, values, strict=True))
        tube, edited = version.tube, _edited(version.panel, form)
        if version is not tube.current:
            raise InputError(f"{tube.current.user} has saved another version meanwhile. Reload.")
        if edited == version.panel:
            raise InputError("Nothing has been changed.")
        if not (reason := (form["reason"] or "").strip()):
            raise InputError("Give a reason for your changes.")
        PANEL.enqueue(
            visit.db,
            user=visit.user.name,
            cohort_id=tube.cohort_id,
            based_on=version.id,
            panel=edited.model_dump(mode="json"),
            reason=reason,
        )
        visit.record("changed", version, "asked for the next version, which keeps the reason")
        go_to(cohort_address(tube.cohort_id, "panel", tube=tube.id))

"""Where the day's follow-ups come in: the choice of patient, and the drop zone."""

import json
from collections.abc import Sequence
from pathlib import Path

import flask
from dash import ClientsideFunction, Input, Output, dcc, html
from dash.development.base_component import Component

from marrowmap.app.components import ui
from marrowmap.app.components.drop_zone import drop_zone
from marrowmap.app.site import Site, Visit
from marrowmap.core import wording
from marrowmap.core.cytometry.sample import Kind
from marrowmap.core.store.accounts import Role
from marrowmap.core.store.base import NotFoundError
from marrowmap.core.store.caseload import Caseload
from marrowmap.core.store.cohorts import Cohort
from marrowmap.workers.follow_ups import TO_UPLOAD

_TYPED = {
    "name": ("The new patient's identifier", ""),
    "date": ("Date of the sample", "As in the file"),
    "flow": ("Lab's flow MRD", "Optional"),
    "molecular": ("Molecular MRD", "Optional"),
}


def follow_up_drop(visit: Visit, cohorts: Sequence[tuple[Cohort, Caseload]]) -> Component:
    options = [
        {"value": json.dumps([cohort.id, patient]), "label": label + suffix}
        for cohort, caseload in cohorts
        for suffix in [f" · {cohort.name}" if len(cohorts) > 1 else ""]
        for patient, label in _patients(caseload).items()
    ]
    patient = dcc.Dropdown(options, None, id="new-patient", placeholder="Search", maxHeight=340)
    name, *others = (
        ui.field(label, dcc.Input(id=f"new-{key}", value="", placeholder=hint, autoComplete="off"))
        for key, (label, hint) in _TYPED.items()
    )
    form = ui.stack(
        html.Div(
            [ui.field("Patient", patient), html.Div(name, id="new-name-field", hidden=True)],
            className="fields",
        ),
        html.Div(others, className="fields"),
    )
    zone = drop_zone(
        cohorts[0][0],
        "Choose the patient, then drop the follow-up here",
        ui.hint("One file, or the tubes of one specimen"),
        details={"patient": ""},
        id="new-files",
    )
    spares = [
        html.A(path.name, href=f"/demo-files/{path.name}", download="") for path in _spares(visit)
    ]
    return ui.card(
        "New follow-up",
        html.Div([form, zone], className="columns"),
        ui.row(ui.hint("Simulated files to download and try:"), *spares) if spares else None,
    )


def _patients(caseload: Caseload) -> dict[str | None, str]:
    infos = [sample.info for sample in caseload.samples]
    names = {info.patient for info in infos if info.patient and info.kind is not Kind.NORMAL}
    diagnosed = {info.patient for info in infos if info.kind is Kind.DIAGNOSIS}
    return {
        **{
            n: n if n in diagnosed else f"{n} (no diagnosis file)"
            for n in sorted(names, key=wording.natural_order)
        },
        None: "A new patient",
    }


def _spares(visit: Visit) -> list[Path]:
    return sorted((visit.store.home / TO_UPLOAD).glob("*.fcs"))


def register(site: Site) -> None:
    site.dash.clientside_callback(
        ClientsideFunction("followUps", "describe"),
        Output("new-files", "data-upload"),
        Output("new-files", "data-details"),
        Output("new-name-field", "hidden"),
        *(Input(f"new-{key}", "value") for key in ("patient", *_TYPED)),
    )

    @site.route("/demo-files/<name>", Role.VIEWER)
    def spare(visit: Visit, name: str) -> flask.Response:
        for path in _spares(visit):
            if path.name == name:
                return visit.download("a simulated file", name, path.read_bytes())
        raise NotFoundError("There is no such file.")

"""Deleting a patient for good. Their identifier is never put in the address or the audit trail."""

from typing import Any

from dash import Input, Output, State, dcc, html
from dash.development.base_component import Component
from sqlalchemy import select

from marrowmap.app.components import ui
from marrowmap.app.components.admin_frame import admin_page
from marrowmap.app.site import Site, Visit, refresh
from marrowmap.core import wording
from marrowmap.core.cytometry.sheet_cells import Meaning
from marrowmap.core.cytometry.sheet_preview import parse_cell
from marrowmap.core.errors import InputError
from marrowmap.core.store import audit, erasure, redaction
from marrowmap.core.store.accounts import Role
from marrowmap.core.store.erasure import Holding
from marrowmap.core.store.jobs import Job
from marrowmap.core.store.jobs import State as JobState
from marrowmap.workers.tasks import ERASE

# A choice and not free text, which could carry the patient's name into the audit trail.
_REASONS = ["Consent withdrawn", "Erasure requested", "Retention period ended", "Entered in error"]


def layout(visit: Visit) -> Component:
    box = dcc.Input(id="delete-patient", autoComplete="off")
    search = ui.card(
        "Delete a patient",
        ui.row(ui.field("Identifier", box, wide=True), ui.button("Find", "delete-find")),
        ui.hint("You see what would go before anything is deleted."),
    )
    stopped = ui.row(
        "The files of an earlier deletion are still on the disk.",
        ui.button("Remove them", "delete-finish"),
    )
    return admin_page(
        "/admin/delete",
        ui.notice("problem", stopped) if _unfinished(visit) else None,
        search,
        html.Div(id="delete-found"),
    )


def _unfinished(visit: Visit) -> list[Job]:
    stopped = Job.state.in_([JobState.FAILED, JobState.CANCELLED])
    found = visit.db.scalars(select(Job).where(Job.kind == ERASE.kind, stopped))
    return [job for job in found if job.arguments]


def _contents(holding: Holding) -> str:
    counts = {
        "sample": len(holding.samples),
        "signed report": holding.reports,
        "sheet row": holding.sheet_rows,
        "upload": len(holding.uploads),
    }
    return ", ".join(wording.count(number, noun) for noun, number in counts.items())


def _shown(patient: str, found: list[Holding]) -> dict[str, Any]:
    return {"patient": patient, "contents": [[h.cohort.id, _contents(h)] for h in found]}


def _models(found: list[Holding]) -> Component:
    models = [f"{h.cohort.name}: {model}" for h in found for model in h.models]
    if not models:
        return html.P("No shared model was built with this patient's samples.")
    return ui.notice(
        "caution",
        "These models were built with this patient's samples. They stay, without the identifier, "
        "since other results rest on them. Build new versions to leave the patient out.",
        ui.bullets(models),
    )


def _preview(patient: str, found: list[Holding]) -> Component:
    choices = [{"value": h.cohort.id, "label": f"{h.cohort.name}: {_contents(h)}"} for h in found]
    # The same identifier may be another person in another cohort.
    ticked = [] if found[1:] else [found[0].cohort.id]
    samples = [f"{h.cohort.name}: {s.title} ({s.info.file})" for h in found for s in h.samples]
    return ui.card(
        f"What is held of {patient}",
        html.P("Tick each cohort in which this is the same person.") if found[1:] else None,
        dcc.Checklist(choices, ticked, id="delete-cohorts"),
        ui.bullets(samples),
        _models(found),
        ui.row(
            ui.field("Reason", dcc.Dropdown(_REASONS, id="delete-reason"), wide=True),
            ui.field("Type the identifier again", dcc.Input(id="delete-again", autoComplete="off")),
            ui.button("Delete for good", "delete-confirm", "danger"),
        ),
        ui.hint("This cannot be undone. Earlier backups and exports still hold the patient."),
        dcc.Store("delete-shown", data=_shown(patient, found)),
    )


def _identifier(text: str | None) -> str:
    return str(parse_cell(Meaning.PATIENT, text or "") or "")


def register(site: Site) -> None:
    site.page("/admin/delete", Role.ADMIN)(layout)

    @site.action(
        Role.ADMIN,
        Output("delete-found", "children"),
        Input("delete-find", "n_clicks"),
        Input("delete-patient", "n_submit"),
        State("delete-patient", "value"),
    )
    def find(visit: Visit, _clicks: int, _submits: int, text: str | None) -> Component:
        patient = _identifier(text)
        found = erasure.holdings(visit.db, visit.store.files, patient) if patient else []
        if not found:
            return ui.notice("info", "No patient has exactly this identifier.")
        return _preview(patient, found)

    @site.action(
        Role.ADMIN,
        Output("delete-found", "children", allow_duplicate=True),
        Output("delete-patient", "value"),
        Input("delete-confirm", "n_clicks"),
        State("delete-shown", "data"),
        *(State(f"delete-{name}", "value") for name in ("cohorts", "reason", "again")),
    )
    def delete(
        visit: Visit,
        _clicks: int,
        shown: dict[str, Any],
        cohorts: list[int],
        reason: str | None,
        again: str | None,
    ) -> tuple[Component, str]:
        db, files, patient = visit.db, visit.store.files, shown["patient"]
        found = erasure.holdings(db, files, patient)
        chosen = [holding for holding in found if holding.cohort.id in cohorts]
        if _shown(patient, found) != shown:
            raise InputError("This patient's data have changed since you looked. Find them again.")
        if not chosen or reason not in _REASONS or _identifier(again) != patient:
            raise InputError("Tick a cohort, choose a reason, and type the same identifier again.")
        models = _models(chosen)
        for holding in chosen:
            numbers = [sample.id for sample in holding.samples]
            subject = audit.name_samples(numbers) if numbers else holding.cohort
            built = "; ".join(holding.models) or "none"
            detail = f"{reason}. In cohort {holding.cohort.id}. Models built with them: {built}."
            visit.record("deleted", subject, detail)
        names = erasure.erase(db, files, patient, chosen)
        ERASE.enqueue(db, user=visit.user.name, cohort_id=None, names=names)
        db.commit()
        left = redaction.remaining(db, patient)
        still = ui.notice("caution", "The identifier still appears in:", ui.bullets(left))
        done = ui.notice("good", "The patient has been deleted, and their files are being removed.")
        return ui.card(None, done, models, still if left else None), ""

    @site.action(Role.ADMIN, Input("delete-finish", "n_clicks"))
    def finish(visit: Visit, _clicks: int) -> None:
        for job in _unfinished(visit):
            ERASE.enqueue(visit.db, user=visit.user.name, cohort_id=None, **job.arguments)
            job.arguments = {}
        refresh()

"""What became of the files that were dropped on a cohort."""

from collections.abc import Sequence
from typing import Any

from dash import ALL, Input, ctx, dcc, html
from dash.development.base_component import Component

from marrowmap.app.components import ui
from marrowmap.app.components.job import job_status
from marrowmap.app.site import Site, Visit, refresh
from marrowmap.core import wording
from marrowmap.core.store import jobs, uploads
from marrowmap.core.store.accounts import Role
from marrowmap.core.store.base import fetch
from marrowmap.core.store.cohorts import Cohort
from marrowmap.core.store.samples import Sample
from marrowmap.core.store.sheets import SheetState, cohort_sheets
from marrowmap.core.store.uploads import Upload, UploadState
from marrowmap.workers.tasks import IMPORT


def import_status(visit: Visit, cohort: Cohort, samples: Sequence[Sample]) -> list[Any]:
    job = jobs.active(visit.db, IMPORT.lock.format(cohort_id=cohort.id))
    unfinished = uploads.in_state(visit.db, cohort.id, UploadState.RECEIVED) or any(
        not sample.preparation and not sample.problem for sample in samples
    )
    resume = None
    if unfinished and not job:
        job = jobs.latest(visit.db, IMPORT.kind, cohort.id)
        button = _button(visit, "Carry on", cohort, "")
        resume = ui.notice("caution", ui.row("The import stopped before its end.", button))
    waiting = [
        ui.notice(
            "caution",
            f"The sheet {sheet.name} has not been applied. ",
            dcc.Link("Check how it was read", f"/sheets/{sheet.id}"),
        )
        for sheet in cohort_sheets(visit.db, cohort.id)
        if sheet.state is SheetState.WAITING
    ]
    return [job_status(visit, job), resume, *waiting, *_leftovers(visit, cohort)]


def _leftovers(visit: Visit, cohort: Cohort) -> list[Component]:
    def reached(upload: Upload) -> str:
        return f"{upload.name}: {upload.offset(visit.store.files) / upload.size:.0%} has arrived"

    def twin(upload: Upload) -> str:
        assert upload.sample is not None
        return f"{upload.name} is the same as {upload.sample.info.file} ({upload.sample.title})"

    kinds: list[tuple[UploadState, ui.Tone, str, Any, str]] = [
        (UploadState.FAILED, "problem", "could not be imported.", lambda u: u.message, "Dismiss"),
        (UploadState.DUPLICATE, "info", "skipped as already in the cohort.", twin, "Dismiss"),
        (
            UploadState.ARRIVING,
            "caution",
            "not fully uploaded. Drop the same files again to carry on from where they stopped.",
            reached,
            "Discard",
        ),
    ]
    notices = []
    for state, tone, outcome, describe, action in kinds:
        if found := uploads.in_state(visit.db, cohort.id, state):
            title = html.Strong(f"{wording.count(len(found), 'file')} {outcome}")
            top = html.Div([title, _button(visit, action, cohort, state)], className="heading")
            notices.append(ui.notice(tone, top, ui.bullets(list(map(describe, found)))))
    return notices


def _button(visit: Visit, text: str, cohort: Cohort, dismisses: str) -> Component | None:
    allowed = visit.may(Role.ANALYST)
    return ui.button(text, {"import": cohort.id, "dismisses": dismisses}) if allowed else None


def register(site: Site) -> None:
    @site.action(Role.ANALYST, Input({"import": ALL, "dismisses": ALL}, "n_clicks"))
    def carry_on(visit: Visit, _clicks: list[int | None]) -> None:
        button = ctx.triggered_id
        cohort = fetch(visit.db, Cohort, button["import"])
        if button["dismisses"]:
            for upload in uploads.in_state(visit.db, cohort.id, UploadState(button["dismisses"])):
                uploads.dismiss(visit.store.files, upload)
        if button["dismisses"] in ("", UploadState.ARRIVING):
            IMPORT.enqueue(visit.db, user=visit.user.name, cohort_id=cohort.id)
        refresh()

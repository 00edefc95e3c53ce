"""Home: the follow-ups that need somebody, and the place to drop the next."""

from collections.abc import Callable, Sequence
from typing import Any

from dash import ALL, Input, Output, State, ctx, dcc, html
from dash.development.base_component import Component
from sqlalchemy import select

from marrowmap.app import results
from marrowmap.app.components import ui
from marrowmap.app.components.follow_up_drop import follow_up_drop
from marrowmap.app.components.grid import grid, link_column
from marrowmap.app.components.result import STATUS_TONES
from marrowmap.app.site import MenuItem, Site, Visit, refresh
from marrowmap.core import wording
from marrowmap.core.store import jobs, uploads
from marrowmap.core.store.accounts import Role
from marrowmap.core.store.base import fetch
from marrowmap.core.store.caseload import Case, Caseload, CaseState
from marrowmap.core.store.cohorts import Cohort
from marrowmap.core.store.jobs import Job
from marrowmap.core.store.uploads import Upload, UploadState
from marrowmap.workers.follow_ups import submit_follow_up, upload_job
from marrowmap.workers.tasks import COUNT_COHORT, IMPORT

Cohorts = Sequence[tuple[Cohort, Caseload]]
_LISTS: dict[str, tuple[str, Callable[[Case], bool]]] = {
    "to-do": ("To do", lambda case: case.state is not CaseState.SIGNED or bool(case.misattributed)),
    "new": ("New", lambda case: case.state is CaseState.NEW),
    "review": (
        "Awaiting review",
        lambda case: case.state in (CaseState.AWAITING_REVIEW, CaseState.AMENDING),
    ),
    "discordant": ("Discordant", lambda case: bool(case.discordant)),
    "stale": ("Out of date", lambda case: bool(case.stale)),
    "failed": ("Failed", lambda case: case.state is CaseState.FAILED),
    "signed": ("Signed", lambda case: case.state is CaseState.SIGNED),
    "all": ("All", lambda case: True),
}


def layout(visit: Visit) -> Component:
    busy, cohorts = _busy(visit), _cohorts(visit)
    if not cohorts:
        text = (
            "Follow-ups are counted against normal marrows and each patient's diagnosis. Put those "
            "in a cohort first, and the day's follow-ups can then be dropped here."
        )
        start = ui.link_button("Create a cohort", "/cohorts", "primary")
        return ui.empty("No follow-ups yet", text, start, heading=html.H1)
    shown = visit.query.get("show", "")
    return ui.stack(
        html.H1("Worklist"),
        follow_up_drop(visit, cohorts) if visit.may(Role.ANALYST) else None,
        html.Div(_work(visit, cohorts, shown), id="worklist-work", className="stack"),
        dcc.Store("worklist-shown", data={"list": shown, "bare": _bare(cohorts)}),
        dcc.Interval(id="worklist-clock", interval=2000, disabled=not busy),
    )


def _cohorts(visit: Visit) -> Cohorts:
    found = visit.db.scalars(select(Cohort).order_by(Cohort.name)).all()
    return [(cohort, Caseload(visit.db, cohort.id)) for cohort in found]


def _bare(cohorts: Cohorts) -> bool:
    """Whether the form has no patient to offer yet."""
    return not any(sample.info.patient for _, caseload in cohorts for sample in caseload.samples)


def _busy(visit: Visit) -> bool:
    active = select(Job.id).where(Job.state.in_(jobs.ACTIVE))
    return visit.db.scalar(active.limit(1)) is not None


def _work(visit: Visit, cohorts: Cohorts, shown: str) -> list[Any]:
    cases = [case for _, caseload in cohorts for case in caseload.cases()]
    cases.sort(key=lambda case: -case.sample.id)
    lists = {name: list(filter(belongs, cases)) for name, (_, belongs) in _LISTS.items()}
    shown = shown if shown in lists else "to-do"
    links = [
        ui.nav_link(f"{title} ({len(lists[name])})", f"/?show={name}", current=name == shown)
        for name, (title, _) in _LISTS.items()
    ]
    waiting, step = sum(case.wants_count for case in cases), None
    locks = (COUNT_COHORT.lock.format(cohort_id=cohort.id) for cohort, _ in cohorts)
    if waiting and any(jobs.active(visit.db, lock) for lock in locks):
        step = ui.hint(f"Counting: {waiting:,} to go…")
    elif waiting and visit.may(Role.ANALYST):
        step = ui.button(
            f"Count the {waiting:,} waiting", {"worklist": "count", "upload": 0}, "primary"
        )
    listing = ui.hint("There is nothing on this list.")
    if lists[shown]:
        rows = [_row(case) for case in lists[shown]]
        listing = grid("worklist", _columns(several=len(cohorts) > 1), rows, tooltipShowDelay=200)
    top = html.Div([ui.nav("Lists", links), step], className="heading")
    return [*_unread(visit), ui.card(None, top, listing)]


def _columns(*, several: bool) -> list[dict[str, Any]]:
    return [
        link_column("patient", "Patient", filter=True),
        {"field": "date", "headerName": "Date", "maxWidth": 120, "filter": True},
        {"field": "result", "headerName": "Result", "flex": 2, "minWidth": 330}
        | {
            "cellClassRules": {
                f"{t} toned": f"params.data.tone == '{t}'" for t in STATUS_TONES.values()
            }
        },
        {"field": "state", "headerName": "Review"},
        {"field": "note", "headerName": "Needs a look", "flex": 3, "tooltipField": "note"},
        {"field": "cohort", "headerName": "Cohort", "filter": True, "flex": 2 if several else 1.5},
    ]


def _row(case: Case) -> dict[str, Any]:
    sample, result, cohort = case.sample, case.result, case.sample.cohort
    notes = [
        f"Discordant: {wording.listing(case.discordant)}." if case.discordant else "",
        f"{', and '.join(case.stale).capitalize()}." if case.stale else "",
        case.anachronism,
        "Unlike anything in the atlas." if case.unlike else "",
        case.obstacle if case.state is CaseState.FAILED else "",
        *(result.problems if result else ()),
    ]
    tube = f", {sample.tube.name}" if sample.tube and len(case.tubes) > 1 else ""
    return {
        "id": sample.id,
        "address": f"/follow-ups/{sample.id}",
        "patient": (sample.info.patient or "No patient") + tube,
        "date": str(sample.info.date or ""),
        "result": results.headline(result) if result else "",
        "tone": STATUS_TONES[result.status] if result else "",
        "state": case.state.capitalize(),
        "note": " ".join(filter(None, notes)),
        "cohort": cohort.name + (" (simulated)" if cohort.simulated else ""),
    }


def _unread(visit: Visit) -> list[Component]:
    """Files that were dropped as follow-ups, and never became samples."""
    notices = []
    stuck = select(Upload).where(Upload.state.in_((UploadState.FAILED, UploadState.RECEIVED)))
    for upload in visit.db.scalars(stuck.order_by(Upload.id)).all():
        job = upload_job(visit.db, upload) if upload.details else None
        if not upload.details or (job and job.state in jobs.ACTIVE):
            continue
        actions = {"retry": "Try again"} if upload.state is UploadState.RECEIVED else {}
        buttons = [
            ui.button(text, {"worklist": action, "upload": upload.id})
            for action, text in (actions | {"dismiss": "Dismiss"}).items()
            if visit.may(Role.ANALYST)
        ]
        why = upload.message or f"{upload.name}: {(job and job.message) or 'it was cancelled.'}"
        text = html.Span(
            [html.Strong(f"Failed, for {upload.details['patient'] or 'no patient'}. "), why]
        )
        notices.append(
            ui.notice("problem", html.Div([text, ui.row(*buttons)], className="heading"))
        )
    return notices


def register(site: Site) -> None:
    site.menu.append(MenuItem(10, "Worklist", "/", Role.VIEWER))
    site.page("/")(layout)

    @site.action(
        Role.VIEWER,
        Output("worklist-work", "children"),
        Output("worklist-clock", "disabled"),
        Input("worklist-clock", "n_intervals"),
        State("worklist-shown", "data"),
    )
    def follow(visit: Visit, _ticks: int, shown: dict[str, Any]) -> tuple[list[Any], bool]:
        """Redraw the list alone, since somebody may be filling in the form above it."""
        busy, cohorts = _busy(visit), _cohorts(visit)
        if shown["bare"] and not _bare(cohorts):
            refresh()
        return _work(visit, cohorts, shown["list"]), not busy

    @site.action(Role.ANALYST, Input({"worklist": ALL, "upload": ALL}, "n_clicks"))
    def act(visit: Visit, _clicks: list[int | None]) -> None:
        action = ctx.triggered_id["worklist"]
        if action == "count":
            for cohort, caseload in _cohorts(visit):
                if any(case.wants_count for case in caseload.cases()):
                    IMPORT.enqueue(visit.db, user=visit.user.name, cohort_id=cohort.id)
                    visit.record("changed", cohort, "asked for its follow-ups to be counted")
        else:
            upload = fetch(visit.db, Upload, ctx.triggered_id["upload"])
            if action == "retry":
                submit_follow_up(visit.db, upload, upload.details)
            elif upload.sample is None:
                uploads.dismiss(visit.store.files, upload)
                visit.record("changed", upload, "dismissed")
        refresh()

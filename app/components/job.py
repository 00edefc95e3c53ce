"""A background job's progress, which redraws the page when the job ends."""

from collections.abc import Sequence
from typing import Any

from dash import MATCH, Input, Output, ctx, dcc, html, no_update
from dash.development.base_component import Component

from marrowmap.app.components import ui
from marrowmap.app.site import Site, Visit, refresh
from marrowmap.core.store import jobs
from marrowmap.core.store.accounts import Role
from marrowmap.core.store.base import fetch
from marrowmap.core.store.jobs import Job, State
from marrowmap.workers.tasks import TASKS


def job_status(visit: Visit, job: Job | None, *, interval: int = 500) -> Component | None:
    """Progress while the job is active, the reason if it failed, and otherwise nothing."""
    if job is None or job.state in (State.DONE, State.CANCELLED):
        return None
    title = TASKS[job.kind].title
    if job.state is State.FAILED:
        return ui.notice("problem", html.Strong(f"{title} failed. "), job.message)
    cancel = (
        ui.button("Cancel", {"job": job.id, "part": "cancel"}) if visit.may(Role.ANALYST) else None
    )
    return ui.card(
        title,
        html.Div(_progress(job), id={"job": job.id, "part": "progress"}, role="status"),
        ui.hint("This carries on if you close the page."),
        dcc.Interval(id={"job": job.id, "part": "clock"}, interval=interval),
        actions=[cancel],
    )


def _progress(job: Job) -> Sequence[Component]:
    stage = job.stage if job.state is State.RUNNING and job.stage else "Waiting for a worker"
    share = str(job.share) if job.state is State.RUNNING and job.share else None
    return [
        html.P(f"{stage}…"),
        html.Progress(value=share, max=1, **ui.attributes(aria_label=stage)),
    ]


def register(site: Site) -> None:
    @site.action(
        Role.VIEWER,
        Output({"job": MATCH, "part": "progress"}, "children"),
        Output({"job": MATCH, "part": "clock"}, "disabled"),
        Input({"job": MATCH, "part": "clock"}, "n_intervals"),
    )
    def follow(visit: Visit, _ticks: int) -> tuple[Any, bool]:
        job = fetch(visit.db, Job, ctx.inputs_list[0]["id"]["job"])
        if job.state in jobs.ACTIVE:
            return _progress(job), False
        refresh()
        return no_update, True

    @site.action(
        Role.ANALYST,
        Output({"job": MATCH, "part": "cancel"}, "disabled"),
        Input({"job": MATCH, "part": "cancel"}, "n_clicks"),
    )
    def cancel(visit: Visit, _clicks: int) -> bool:
        job = fetch(visit.db, Job, ctx.triggered_id["job"])
        jobs.cancel(visit.db, job.id)
        visit.record("changed", job, "cancelled")
        return True

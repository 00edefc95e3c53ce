"""The state of the installation: its workers, jobs and disk."""

import shutil
from typing import Any

from dash import ALL, Input, Output, ctx, dcc, html
from dash.development.base_component import Component
from sqlalchemy import select

from marrowmap.app.components import ui
from marrowmap.app.components.admin_frame import admin_page
from marrowmap.app.site import Site, Visit, refresh
from marrowmap.core import wording
from marrowmap.core.store import jobs, roster
from marrowmap.core.store.accounts import Role
from marrowmap.core.store.base import fetch
from marrowmap.core.store.cache import redis_problem
from marrowmap.core.store.jobs import Job, Lane, State
from marrowmap.workers.tasks import TASKS

_LOW_DISK = 5 * 10**9
_JOBS_SHOWN = 40
_LANES = {Lane.QUICK: "Follow-ups", Lane.LONG: "Cohorts"}
_TONES: dict[State, ui.Tone] = {State.DONE: "good", State.FAILED: "problem"}


def layout(visit: Visit) -> Component:
    return admin_page(
        "/admin",
        html.Div(
            [ui.card("Workers", html.Div(_workers(visit), id="admin-workers")), _storage(visit)],
            className="columns",
        ),
        ui.card("Jobs", html.Div(_jobs(visit), id="admin-jobs")),
        dcc.Interval(id="admin-clock", interval=3000),
    )


def _workers(visit: Visit) -> Component:
    running = visit.db.scalars(select(Job).filter_by(state=State.RUNNING))
    doing = {job.worker: f"Job {job.id}" for job in running}
    redis = visit.store.redis_url
    problems, rows = [], []
    if redis and redis_problem(redis):
        problems.append("Redis is not answering. Jobs wait, and will start when it is back.")
    for lane, title in _LANES.items():
        workers = roster.present(visit.db, lane)
        rows += [[w.name, f"{title} ({lane})", doing.get(w.name, "Idle")] for w in workers]
        if not workers:
            remedy = " Start one with “marrowmap worker”." if redis else ""
            problems.append(f"There is no worker for {title.lower()}.{remedy}")
    return ui.stack(
        *(ui.notice("problem", problem) for problem in problems),
        ui.table(["Host and process", "Lane", "Doing"], rows) if rows else None,
    )


def _storage(visit: Visit) -> Component:
    store, environment = visit.store, visit.site.environment
    disk = shutil.disk_usage(store.home)
    roots = ", ".join(map(str, environment.import_roots))
    return ui.card(
        "Store",
        ui.notice("problem", "The disk is nearly full.") if disk.free < _LOW_DISK else None,
        html.P(f"{_size(disk.free)} of {_size(disk.total)} are free on the disk."),
        html.Progress(
            value=str(disk.total - disk.free), max=disk.total, **ui.attributes(aria_label="Used")
        ),
        ui.facts(
            [
                ("Folder", str(store.home)),
                ("Original files", _size(store.files.size("originals"))),
                ("Prepared events", _size(store.files.size("arrays"))),
                ("Models", _size(store.files.size("models"))),
                ("Records", "PostgreSQL" if store.database_url else "SQLite"),
                ("Jobs and cache", "Celery and Redis" if store.redis_url else "On this machine"),
                ("Idle timeout", f"{environment.idle_minutes:g} minutes"),
                ("Folders open to import", roots or "None (MARROWMAP_IMPORT_ROOTS)"),
            ]
        ),
    )


def _size(count: int) -> str:
    return f"{count / 1e9:,.1f} GB" if count >= 1e9 else f"{count / 1e6:,.0f} MB"


def _jobs(visit: Visit) -> Component:
    whole = select(Job).filter_by(parent_id=None)
    newest = whole.order_by(Job.state.in_(jobs.ACTIVE).desc(), Job.id.desc()).limit(_JOBS_SHOWN)
    rows = [_job_row(job) for job in visit.db.scalars(newest)]
    header = ["Job", "Task", "Cohort", "Asked by", "Asked at", "Tries", "State", "Details"]
    return ui.table(header, rows) if rows else ui.hint("There have been no jobs yet.")


def _job_row(job: Job) -> list[Any]:
    details: Any = job.message
    if job.state in jobs.ACTIVE:
        stage = f"{job.stage} ({job.share:.0%})" if job.state is State.RUNNING and job.stage else ""
        details = ui.row(stage, ui.button("Cancel", {"admin-cancel": job.id}))
    return [
        job.id,
        TASKS[job.kind].title if job.kind in TASKS else job.kind,
        job.cohort_id and dcc.Link(str(job.cohort_id), f"/cohorts/{job.cohort_id}"),
        job.user,
        wording.moment(job.created),
        job.attempt,
        ui.badge(job.state.capitalize(), _TONES.get(job.state, "info")),
        details,
    ]


def register(site: Site) -> None:
    site.page("/admin", Role.ADMIN)(layout)

    @site.action(
        Role.ADMIN,
        Output("admin-workers", "children"),
        Output("admin-jobs", "children"),
        Input("admin-clock", "n_intervals"),
    )
    def follow(visit: Visit, _ticks: int) -> tuple[Component, Component]:
        return _workers(visit), _jobs(visit)

    @site.action(Role.ADMIN, Input({"admin-cancel": ALL}, "n_clicks"))
    def cancel(visit: Visit, _clicks: list[int | None]) -> None:
        job = fetch(visit.db, Job, ctx.triggered_id["admin-cancel"])
        jobs.cancel(visit.db, job.id)
        visit.record("changed", job, "cancelled")
        refresh()

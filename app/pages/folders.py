"""Taking files from the server's own folders: once, or as a cytometer exports them."""

from contextlib import suppress
from itertools import islice
from pathlib import Path

from dash import ALL, Input, State, ctx, dcc, html
from dash.development.base_component import Component
from sqlalchemy import select

from marrowmap.app.components import ui
from marrowmap.app.components.cohort_frame import cohort_address
from marrowmap.app.components.job import job_status
from marrowmap.app.site import MenuItem, Site, Visit, go_to, refresh
from marrowmap.core import wording
from marrowmap.core.cytometry.archives import is_clutter
from marrowmap.core.errors import InputError
from marrowmap.core.store import folders, jobs
from marrowmap.core.store.accounts import Role
from marrowmap.core.store.base import fetch
from marrowmap.core.store.cohorts import Cohort
from marrowmap.core.store.folders import Watch
from marrowmap.workers.tasks import IMPORT_FOLDER

_SUGGESTIONS = 200
_CHOICE = State("folder-path", "value"), State("folder-cohort", "value")


def layout(visit: Visit) -> Component:
    environment = visit.site.environment
    if not environment.import_roots:
        closed = "An administrator opens them with the setting MARROWMAP_IMPORT_ROOTS."
        return ui.empty("No folders are open to import", closed, heading=html.H1)
    cohorts = visit.db.scalars(select(Cohort).order_by(Cohort.name)).all()
    path = dcc.Input(
        id="folder-path", value=str(environment.import_roots[0]), list="folder-suggestions"
    )
    choices = [{"value": cohort.id, "label": cohort.name} for cohort in cohorts]
    form = ui.card(
        "Take files from a folder",
        ui.row(
            ui.field("Folder on the server", path, wide=True),
            ui.field("Cohort", dcc.Dropdown(choices, id="folder-cohort"), wide=True),
            ui.button("Import it now", "folder-import", "primary"),
            ui.button("Watch it", "folder-watch"),
        ),
        html.Datalist(
            [html.Option(value=p) for r in environment.import_roots for p in _suggestions(r)],
            id="folder-suggestions",
        ),
        ui.hint(
            "Importing takes all that is in the folder and below it, sample sheets included. "
            "Watching puts each new FCS or LMD file on the worklist, once it has not changed for "
            f"{environment.settle_seconds:g} seconds. The folder itself is only ever read."
        ),
    )
    imports = (jobs.latest(visit.db, IMPORT_FOLDER.kind, cohort.id) for cohort in cohorts)
    return ui.stack(
        ui.heading("Server folders"),
        form,
        *(job_status(visit, job) for job in imports),
        _watched(visit),
    )


def _suggestions(root: Path) -> list[str]:
    found = [root]
    with suppress(OSError):
        inside = (p for p in root.iterdir() if not is_clutter(p.name) and p.is_dir())
        found += sorted(islice(inside, _SUGGESTIONS))
    return [str(path) for path in found if str(path).isprintable()]


def _watched(visit: Visit) -> Component | None:
    rows = [
        [
            watch.path,
            watch.cohort.name,
            f"{wording.day(watch.created)}, by {watch.user}",
            ui.notice("problem", watch.problem) if watch.problem else ui.badge("Watching", "good"),
            ui.button("Stop", {"stop-watch": watch.id}),
        ]
        for watch in folders.watches(visit.db)
    ]
    table = ui.table(["Folder", "Cohort", "Since", "State", "Change"], rows)
    return ui.card("Watched folders", table) if rows else None


def _chosen(visit: Visit, path: str | None, cohort_id: int | None) -> tuple[Path, Cohort]:
    folder = folders.allowed_folder(path or "", visit.site.environment.import_roots)
    if cohort_id is None:
        raise InputError("Choose the cohort that the files belong to.")
    return folder, fetch(visit.db, Cohort, cohort_id)


def register(site: Site) -> None:
    if site.environment.import_roots:
        site.menu.append(MenuItem(30, "Server folders", "/folders", Role.ANALYST))
    site.page("/folders", Role.ANALYST)(layout)

    @site.action(Role.ANALYST, Input("folder-import", "n_clicks"), *_CHOICE)
    def import_now(visit: Visit, _clicks: int, path: str | None, cohort_id: int | None) -> None:
        folder, cohort = _chosen(visit, path, cohort_id)
        if next(folders.entries(folder), None) is None:
            raise InputError("This folder holds no files.")
        job = IMPORT_FOLDER.enqueue(
            visit.db, user=visit.user.name, cohort_id=cohort.id, path=str(folder)
        )
        visit.record("changed", cohort, f"asked for a server folder, as job {job.id}")
        go_to(cohort_address(cohort.id))

    @site.action(Role.ANALYST, Input("folder-watch", "n_clicks"), *_CHOICE)
    def watch(visit: Visit, _clicks: int, path: str | None, cohort_id: int | None) -> None:
        folder, cohort = _chosen(visit, path, cohort_id)
        started = folders.start_watching(visit.db, cohort, folder, user=visit.user.name)
        visit.record("changed", started, f"began, for cohort {cohort.id}")
        refresh()

    @site.action(Role.ANALYST, Input({"stop-watch": ALL}, "n_clicks"))
    def stop(visit: Visit, _clicks: list[int | None]) -> None:
        stopped = fetch(visit.db, Watch, ctx.triggered_id["stop-watch"])
        visit.record("changed", stopped, "stopped")
        folders.stop_watching(visit.db, stopped)
        refresh()

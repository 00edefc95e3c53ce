"""One sample: its cells, and how they were compensated and cleaned."""

from dash import html
from dash.development.base_component import Component

from marrowmap.app.components import ui
from marrowmap.app.components.clean_up import clean_up
from marrowmap.app.components.cohort_frame import cohort_address, cohort_page
from marrowmap.app.components.job import job_status
from marrowmap.app.components.linked_plots import linked_plots
from marrowmap.app.components.matrix_table import matrix_table
from marrowmap.app.components.result import sample_links
from marrowmap.app.site import Site, Visit
from marrowmap.core import wording
from marrowmap.core.cytometry.compensation import Compensation
from marrowmap.core.errors import InputError
from marrowmap.core.store import jobs
from marrowmap.core.store.base import fetch
from marrowmap.core.store.samples import Preparation, Sample
from marrowmap.workers.tasks import IMPORT

_COMPENSATION = {
    "applied": "Compensated here",
    "already": "Compensated before export",
    "off": "Not compensated",
    "missing": "No matrix to apply",
}


def layout(visit: Visit, sample_id: int) -> Component:
    sample = fetch(visit.db, Sample, sample_id)
    if sample.erased:
        raise InputError("This sample's patient has been deleted.")
    visit.record("viewed", sample)
    tube, preparation = sample.tube, sample.preparation
    behind = not (tube and preparation and preparation.recipe == sample.recipe(tube.current))
    job = jobs.active(visit.db, IMPORT.lock.format(cohort_id=sample.cohort_id)) if behind else None
    on_map = cohort_address(sample.cohort_id, "map", tube=sample.tube_id, sample=sample.id)
    return cohort_page(
        visit,
        sample.cohort,
        "samples",
        ui.notice("caution", "This sample was removed from its cohort.")
        if sample.removed
        else None,
        job_status(visit, job),
        ui.card(
            sample.title,
            ui.notice("problem", sample.problem) if sample.problem else None,
            *(_summary(preparation) if preparation else [html.P("It has not been prepared.")]),
            actions=[*sample_links(sample), ui.link_button("Show on the map", on_map)],
        ),
        linked_plots(visit, preparation) if preparation else None,
        clean_up(visit, sample) if tube and not job else None,
        _compensation(preparation.report.compensation) if preparation else None,
    )


def _summary(preparation: Preparation) -> list[Component]:
    report, version = preparation.report, preparation.version
    facts = [
        ("Events", f"{report.events:,}"),
        (
            "Cells kept",
            f"{report.kept:,} ({wording.percent(100 * report.kept / report.events, 3)})",
        ),
        ("Instrument", report.instrument or "Not stated"),
        ("Acquired", str(report.acquired or "Not stated")),
        ("Panel", f"{version.tube.name}, version {version.number}"),
        ("Compensation", _COMPENSATION[report.compensation.state]),
    ]
    flags = [
        ui.notice("caution", flag.text) if flag.level == "warning" else ui.hint(flag.text)
        for flag in report.flags
    ]
    return [ui.facts(facts), *flags]


def _compensation(compensation: Compensation) -> Component:
    which = "The matrix" if compensation.applied else "The matrix that was not applied"
    matrix = compensation.matrix
    return ui.card(
        "Compensation",
        html.P([html.Strong(f"{_COMPENSATION[compensation.state]}. "), compensation.reason]),
        ui.fold(which, matrix_table(matrix), open=compensation.applied) if matrix else None,
    )


def register(site: Site) -> None:
    site.page("/samples/<int:sample_id>")(layout)

"""A patient's residual disease over time. The address names a sample, and so no patient."""

from dash import html
from dash.development.base_component import Component

from marrowmap.app import results
from marrowmap.app.components import ui
from marrowmap.app.components.cohort_frame import cohort_address, simulated_badge
from marrowmap.app.components.graph import figure_downloads
from marrowmap.app.components.result import course_graph, course_table, state_badge, verdict
from marrowmap.app.site import Site, Visit
from marrowmap.core.mrd import Status
from marrowmap.core.store.base import fetch
from marrowmap.core.store.caseload import Case, open_case
from marrowmap.core.store.samples import Sample
from marrowmap.core.store.summaries import summarise, timepoint


def layout(visit: Visit, sample_id: int) -> Component:
    sample = fetch(visit.db, Sample, sample_id)
    visit.record("viewed", sample, "its patient")
    caseload = open_case(visit.db, sample).caseload
    own = [caseload.case(other) for other in caseload.same_patient(sample) if not other.removed]
    points = [timepoint(caseload, case.sample) for case in own]
    counted = [case for case, point in zip(own, points, strict=True) if point.result]
    latest = next(reversed([case for case in counted if case.sample.info.date] or counted), None)
    on_map = cohort_address(sample.cohort_id, "map", tube=sample.tube_id, sample=sample.id)
    title = ui.row(html.H1(sample.info.patient or "No patient"), simulated_badge(sample.cohort))
    course = course_graph(caseload, points, simulated=sample.cohort.simulated)
    return ui.stack(
        html.Div([title, ui.row(ui.link_button("Show on the map", on_map))], className="heading"),
        _latest(visit, latest)
        if latest
        else ui.card(
            None,
            ui.row("No follow-up has been counted yet.", ui.link_button("Go to the worklist", "/")),
        ),
        ui.card(
            "MRD over time",
            course,
            actions=figure_downloads("course", "mrd-over-time")
            if isinstance(course, html.Figure)
            else [],
        ),
        ui.card("Samples", course_table(points)),
    )


def _latest(visit: Visit, case: Case) -> Component:
    """Of the last specimen's tubes, the one that decides its status."""
    order = list(Status)
    case = min(
        (tube for tube in case.tubes if tube.result and not tube.misattributed),
        key=lambda tube: order.index(tube.result.status) if tube.result else 0,
    )
    summary = summarise(visit.db, visit.store.files, case)
    assert summary.result is not None
    about = ui.stack(
        ui.row(
            html.Strong(f"Latest follow-up, {summary.date or 'undated'}"),
            state_badge(summary.state),
            ui.link_button("Open it", f"/follow-ups/{summary.sample}", "primary"),
        ),
        html.P(results.specimen_status(summary)) if len(summary.tubes) > 1 else None,
        ui.hint(summary.diagnosis or "There is no diagnosis file in this tube."),
    )
    return html.Section([verdict(summary.result), about], className="card result")


def register(site: Site) -> None:
    site.page("/patients/<int:sample_id>")(layout)

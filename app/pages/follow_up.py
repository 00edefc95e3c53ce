"""One follow-up, from its result to its signed report."""

import io
from typing import Any

import flask
from dash import ClientsideFunction, Input, Output, State, dcc, html
from dash.development.base_component import Component

from marrowmap.app import results
from marrowmap.app.components import ui
from marrowmap.app.components.cluster_review import SHOWN, cluster_review
from marrowmap.app.components.cohort_frame import cohort_address, simulated_badge
from marrowmap.app.components.follow_up_context import place_card, trees_card
from marrowmap.app.components.follow_up_details import details_fold
from marrowmap.app.components.job import job_status
from marrowmap.app.components.result import (
    course_graph,
    course_table,
    section_card,
    state_badge,
    verdict,
)
from marrowmap.app.components.signing import report_card
from marrowmap.app.site import Site, Visit, refresh
from marrowmap.core import mrd, wording
from marrowmap.core.cytometry.fcs_export import write_fcs
from marrowmap.core.errors import InputError
from marrowmap.core.mrd.export import with_labels
from marrowmap.core.mrd.opinions import Opinion
from marrowmap.core.store import jobs, review
from marrowmap.core.store.accounts import Role
from marrowmap.core.store.base import fetch
from marrowmap.core.store.caseload import Case, CaseState, open_case
from marrowmap.core.store.revisions import history
from marrowmap.core.store.samples import Sample
from marrowmap.core.store.summaries import Summary, summarise
from marrowmap.core.store.uploads import Upload
from marrowmap.workers.follow_ups import counting_job, refusal, upload_job
from marrowmap.workers.tasks import COUNT, COUNT_COHORT, IMPORT

_POLL = 150
_AGREEMENT_TONES: dict[bool | None, ui.Tone] = {True: "good", False: "problem", None: "info"}


def layout(visit: Visit, sample_id: int) -> Component:
    sample = fetch(visit.db, Sample, sample_id)
    visit.record("viewed", sample, "its result")
    # The job first: one that ends between the two readings then still redraws the page.
    job = counting_job(visit.db, sample)
    case = open_case(visit.db, sample)
    summary, revision = summarise(visit.db, visit.store.files, case), case.revision
    busy = job is not None and job.state in jobs.ACTIVE
    top = [
        _heading(visit, sample, summary),
        job_status(visit, job, interval=_POLL) if revision is None or summary.stale else None,
        None if busy and (summary.stale or not revision) else _next_step(visit, case, summary),
    ]
    if not busy and _in_line(visit, case):
        top += [
            dcc.Interval(id="count-clock", interval=1000),
            dcc.Store("count-awaited", data=sample.id),
        ]
    if revision is None:
        return ui.stack(*top, details_fold(visit, case))
    shown = {"sample": sample.id, "revision": revision.id, "edition": review.edition(case)}
    return ui.stack(
        *top,
        _result(revision.result, summary),
        _specimen(summary) if len(summary.tubes) > 1 else None,
        html.Div(
            [_adequacy(revision.result, summary), _agreement(summary)], className="columns level"
        ),
        cluster_review(visit, revision, summary),
        html.Div(list(map(section_card, summary.sections)), className="columns level"),
        ui.card(
            "The patient's course",
            course_graph(case.caseload, summary.timeline, simulated=summary.simulated),
        )
        if sum(point.state is not None for point in summary.timeline) > 1
        else None,
        place_card(case),
        trees_card(),
        report_card(visit, summary),
        details_fold(visit, case),
        _record(visit, summary),
        dcc.Store(SHOWN, data=shown),
    )


def uploaded(visit: Visit) -> Component:
    """Where an upload leads: its progress, then its result or why it has none."""
    numbers = visit.query.get("uploads", "").split("-")[:20]
    uploads = [fetch(visit.db, Upload, number) for number in numbers]
    for upload in uploads:
        job = upload_job(visit.db, upload)
        if job and job.state in jobs.ACTIVE:
            return ui.stack(ui.heading("New follow-up"), job_status(visit, job, interval=_POLL))
        visit.db.refresh(upload)
    unread = "{} has not been read. The worklist says why."
    reasons = {u: refusal(u) or ("" if u.sample else unread.format(u.name)) for u in uploads}
    refused = [
        ui.notice(
            "problem", reason, " ", u.sample and dcc.Link("Open it", f"/samples/{u.sample_id}")
        )
        for u, reason in reasons.items()
        if reason
    ]
    taken = next((u.sample_id for u, reason in reasons.items() if not reason), None)
    if taken is None:
        back = ui.link_button("Back to the worklist", "/", "primary")
        return ui.stack(ui.heading("Nothing was counted", back), *refused)
    address = None if refused else dcc.Store("follow-up-address", data=f"/follow-ups/{taken}")
    return ui.stack(*refused, layout(visit, taken), address)


def _in_line(visit: Visit, case: Case) -> bool:
    lock = COUNT_COHORT.lock.format(cohort_id=case.sample.cohort_id)
    return case.wants_count and jobs.active(visit.db, lock) is not None


def _heading(visit: Visit, sample: Sample, summary: Summary) -> Component:
    when = f"of {summary.date}" if summary.date else f"{sample.id}, undated"
    title = [
        html.H1(f"{summary.patient or 'No patient'} · follow-up {when}"),
        state_badge(summary.state),
        simulated_badge(sample.cohort),
    ]
    actions = [
        summary.patient and ui.link_button("Patient", f"/patients/{sample.id}"),
        ui.link_button("Clean-up gates", f"/samples/{sample.id}"),
        summary.result and ui.download_button("Export FCS", f"/follow-ups/{sample.id}/cells.fcs"),
    ]
    if summary.state is CaseState.SIGNED:
        address = f"/reports/{summary.reports[-1].id}.pdf"
        actions.append(
            html.A("Signed report", href=address, download="", className="button primary")
        )
    elif summary.result and not summary.stale and visit.may(Role.ANALYST):
        actions.append(
            _jump("Review the cells", "review", "" if visit.may(Role.SIGNER) else "primary")
        )
        actions.append(
            _jump("Go to signing", "report", "primary") if visit.may(Role.SIGNER) else None
        )
    return html.Div([ui.row(*title), ui.row(*actions)], className="heading")


def _jump(text: str, target: str, style: str = "") -> Component:
    return html.Button(text, className=f"button {style}", **ui.attributes(data_scroll=target))


def _next_step(visit: Visit, case: Case, summary: Summary) -> Component | None:
    """What stands between this follow-up and a signature that holds, and the way past it."""
    changes, sample = ", and ".join(summary.stale), case.sample
    if summary.state is CaseState.SIGNED:
        text = f"Since this report was signed, {changes}. It stays as signed, unless it is amended."
        return ui.notice("caution", text) if changes else None
    if summary.problem:
        add = dcc.Link("Open the cohort's samples", cohort_address(sample.cohort_id))
        stale = f"The result below is out of date: {changes}. " if changes else ""
        return ui.notice(
            "problem", stale, html.Strong("It cannot be counted. "), summary.problem, " ", add
        )
    if summary.result and not changes:
        text = f"An amendment is open: {summary.amendment}"
        return ui.notice("info", text) if summary.state is CaseState.AMENDING else None
    text = f"This result is out of date: {changes}." if changes else "It has not been counted yet."
    text += " It is waiting its turn." if _in_line(visit, case) else ""
    button = ui.button("Count again" if changes else "Count it now", "count-now", "primary")
    store = dcc.Store("count-sample", data=sample.id)
    return ui.notice("caution", ui.row(text, button if visit.may(Role.ANALYST) else None), store)


def _result(result: mrd.Result, summary: Summary) -> Component:
    counted = [c for c in summary.clusters if c.counted and results.found_disease(result)]
    main = max(counted, key=lambda cluster: cluster.counted or 0, default=None)
    figures = ui.stack(ui.facts(results.result_facts(result)), ui.hint(results.arithmetic(result)))
    phenotype = main and html.P(html.Strong(main.phenotype))
    return html.Section([verdict(result, phenotype), figures], className="card result")


def _specimen(summary: Summary) -> Component:
    return ui.card(
        "Tubes of this specimen",
        html.P([html.Strong(results.specimen_status(summary)), " ", results.NEVER_SUMMED]),
        course_table(summary.tubes, shown=summary.sample),
    )


def _adequacy(result: mrd.Result, summary: Summary) -> Component:
    problems = [ui.notice("caution", problem) for problem in result.problems]
    return ui.card(
        "Adequacy",
        *(problems or [html.P(results.ADEQUATE)]),
        *(ui.notice("caution", warning) for warning in summary.warnings),
        *map(ui.hint, result.notes),
    )


def _agreement(summary: Summary) -> Component:
    def row(opinion: Opinion) -> list[Any]:
        said = opinion.agrees is not None
        badge = ui.badge(opinion.verdict, _AGREEMENT_TONES[opinion.agrees]) if said else None
        return [opinion.source, opinion.finding, badge]

    return ui.card(
        "Agreement",
        ui.table(["Source", "Finding", "With the count"], map(row, summary.agreement)),
        *(ui.notice("caution", opinion.advice) for opinion in summary.agreement if opinion.advice),
    )


def _record(visit: Visit, summary: Summary) -> Component:
    steps = [
        [
            wording.moment(step.created),
            step.user,
            step.title,
            step.reason,
            results.headline(step.result),
        ]
        for step in reversed(history(visit.db, summary.sample))
    ]
    table = ui.table(["When", "Who", "What", "Why", "Result"], steps)
    return ui.fold("History and versions", ui.card(None, table, ui.facts(summary.versions.items())))


def register(site: Site) -> None:
    site.page("/follow-ups/<int:sample_id>")(layout)
    site.page("/follow-ups/new")(uploaded)
    site.dash.clientside_callback(
        ClientsideFunction("followUps", "settle"),
        Output("follow-up-address", "clear_data"),  # With no output, Dash would not call it.
        Input("follow-up-address", "data"),
    )

    @site.action(Role.VIEWER, Input("count-clock", "n_intervals"), State("count-awaited", "data"))
    def await_count(visit: Visit, ticks: int | None, sample_id: int) -> None:
        """Redraw once the cohort's job has reached this follow-up, or has ended."""
        sample = fetch(visit.db, Sample, sample_id)
        if ticks and not _in_line(visit, open_case(visit.db, sample)):
            refresh()

    @site.action(Role.ANALYST, Input("count-now", "n_clicks"), State("count-sample", "data"))
    def count_now(visit: Visit, _clicks: int, sample_id: int) -> None:
        sample = fetch(visit.db, Sample, sample_id)
        who: dict[str, Any] = {"user": visit.user.name, "cohort_id": sample.cohort_id}
        if sample.preparation:
            COUNT.enqueue(visit.db, sample_id=sample.id, **who)
        else:
            IMPORT.enqueue(visit.db, **who)
        visit.record("changed", sample, "asked for a count")
        refresh()

    @site.route("/follow-ups/<int:sample_id>/cells.fcs", Role.VIEWER)
    def export(visit: Visit, sample_id: int) -> flask.Response:
        files, sample = visit.store.files, fetch(visit.db, Sample, sample_id)
        if not (past := history(visit.db, sample.id)):
            raise InputError("This follow-up has not been counted yet.")
        examination, file = past[-1].examination, io.BytesIO()
        labels = mrd.label_events(*examination.under_review(files, past[-1].decisions))
        kept = examination.preparation.kept(files)
        write_fcs(with_labels(sample.recording(files), kept, labels), file)
        name = sample.cohort.file_name(f"sample-{sample.id}-revision-{past[-1].number}.fcs")
        return visit.download(sample, name, file.getvalue())

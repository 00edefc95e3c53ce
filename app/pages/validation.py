"""A lab's evidence for the count: its own values beside ours, and blanks and dilutions."""

import statistics
from collections.abc import Sequence
from itertools import groupby
from typing import Any

import flask
from dash import Input, State, dcc, html
from dash.development.base_component import Component

from marrowmap.app import results
from marrowmap.app.components import ui
from marrowmap.app.components.cohort_frame import (
    choose_tube,
    cohort_address,
    cohort_page,
    no_samples,
)
from marrowmap.app.components.graph import graph
from marrowmap.app.components.job import job_status
from marrowmap.app.figures.style import Figure, caption
from marrowmap.app.figures.validation import Comparison, bland_altman_figure, scatter_figure
from marrowmap.app.site import MenuItem, Site, Visit, go_to
from marrowmap.core import wording
from marrowmap.core.cytometry.sample import Kind, LabValue
from marrowmap.core.export import csv_bytes
from marrowmap.core.mrd import Result, Status, format_percent
from marrowmap.core.mrd.agreement import Proportion, bland_altman, concordance
from marrowmap.core.mrd.pool import NO_NORMALS
from marrowmap.core.mrd.validation import Trial
from marrowmap.core.store import jobs
from marrowmap.core.store.accounts import Role
from marrowmap.core.store.base import fetch
from marrowmap.core.store.caseload import Case, Caseload
from marrowmap.core.store.cohorts import Cohort, CohortTube
from marrowmap.core.store.mrd_models import choose_normals
from marrowmap.core.store.samples import Sample
from marrowmap.core.store.validations import Validation, tube_validations
from marrowmap.workers.tasks import VALIDATE

_RESULT_COLUMNS = ("status", "percent", "events", "denominator", "limit_of_detection")


def layout(visit: Visit, cohort_id: int) -> Component:
    cohort = fetch(visit.db, Cohort, cohort_id)
    tube, tubes = choose_tube(visit, cohort, "validation")
    if tube is None:
        return cohort_page(visit, cohort, "validation", no_samples(cohort))
    job = jobs.latest(visit.db, VALIDATE.kind, cohort.id)
    caseload = Caseload(visit.db, cohort.id)
    return cohort_page(
        visit,
        cohort,
        "validation",
        tubes,
        job_status(visit, job),
        _against_the_lab(caseload, tube),
        _experiments(visit, caseload, tube),
    )


def _counted(caseload: Caseload, tube: CohortTube) -> list[tuple[Case, Result]]:
    own = [case for case in caseload.cases() if case.sample.tube_id == tube.id]
    return [(case, case.result) for case in own if case.result and not case.misattributed]


def _against_the_lab(caseload: Caseload, tube: CohortTube) -> Component:
    counted, cutoffs, note = (
        _counted(caseload, tube),
        caseload.cutoffs,
        caption(tube.cohort.simulated),
    )
    flow, molecular = (
        [
            Comparison(c.sample.title, r, value)
            for c, r in counted
            if (value := getattr(c.sample.info, name))
        ]
        for name in ("mrd_flow", "mrd_molecular")
    )
    title = "Our count against the lab's own values"
    if not flow and not molecular:
        samples = dcc.Link("the cohort's samples", cohort_address(tube.cohort_id))
        return ui.card(
            title,
            ui.hint("No counted follow-up has a flow or molecular MRD. Add them to ", samples, "."),
        )

    def row(name: str, pairs: list[Comparison], cutoff: float) -> list[Any]:
        found = concordance([pair[1:] for pair in pairs], cutoff=cutoff)
        shares = map(_share, (found.sensitivity, found.specificity))
        return [f"{name}, cut-off {wording.percent(cutoff, 6)}", *shares, found.left_out]

    rows = [
        row("Molecular MRD", molecular, cutoffs.molecular),
        row("Lab's flow MRD", flow, cutoffs.flow),
    ]
    ratios = bland_altman([pair[1:] for pair in flow])
    figures = {
        "Against molecular MRD": scatter_figure(
            molecular, "Molecular MRD", cutoff=cutoffs.molecular, same_scale=False, caption=note
        ),
        "Against the lab's flow MRD": scatter_figure(
            flow, "Lab's flow MRD", cutoff=cutoffs.flow, same_scale=True, caption=note
        ),
        "Bland-Altman, against flow": ratios
        and bland_altman_figure(ratios, [pair.title for pair in flow], caption=note),
    }
    stale = sum(bool(case.stale) for case, _ in counted)
    return ui.card(
        title,
        ui.table(["Taken as the truth", "Our sensitivity", "Our specificity", "Left out"], rows),
        html.Div([_titled(name, f) for name, f in figures.items() if f], className="plots"),
        ui.hint(
            "Dashed lines are the cut-offs. A pair is left out where our result is inadequate or "
            "the lab's does not say. A value with no number is not plotted. Results are as they "
            "were reviewed",
            f"; {stale:,} rest on inputs that have since changed." if stale else ".",
        ),
        actions=[
            ui.link_button("See the discordant ones", "/?show=discordant"),
            ui.download_button("Download the table", f"/tubes/{tube.id}/counts.csv"),
        ],
    )


def _share(proportion: Proportion) -> str:
    if proportion.share is None:
        return "No samples"
    low, high = proportion.interval
    tally = f"{proportion.hits} of {proportion.total}"
    return f"{proportion.share:.0%} ({tally}; 95% interval {low:.0%} to {high:.0%})"


def _titled(title: str, figure: Figure) -> Component:
    return html.Div([html.H3(title), graph(figure, label=title, height=320)])


def _experiments(visit: Visit, caseload: Caseload, tube: CohortTube) -> Component:
    samples = [sample for sample in caseload.samples if sample.tube_id == tube.id]
    title = "Blanks and a dilution series"
    runs = tube_validations(visit.db, tube.id)
    run = next((r for r in runs if str(r.id) == visit.query.get("run")), next(iter(runs), None))
    if not choose_normals(samples) and run is None:
        return ui.card(title, ui.notice("caution", NO_NORMALS))
    diagnoses = [
        {"value": sample.id, "label": sample.title}
        for sample in samples
        if sample.info.kind is Kind.DIAGNOSIS and sample.preparation
    ]
    choice = dcc.Dropdown(
        diagnoses, None, id="validation-diagnosis", placeholder="None: blanks only"
    )
    form = ui.row(
        ui.field("Leukaemia to dilute", choice, wide=True),
        ui.button("Run the validation", "validation-run", "primary"),
        dcc.Store("validation-tube", data=tube.id),
    )
    others = [
        dcc.Link(
            _name(other), cohort_address(tube.cohort_id, "validation", tube=tube.id, run=other.id)
        )
        for other in runs
        if other is not run
    ]
    return ui.card(
        title,
        *(_outcome(run, caseload, samples) if run else []),
        ui.hint(
            "Each normal marrow is left out of the pool in turn and counted as a follow-up: as it "
            "is, and with leukaemic cells added from a half of the diagnosis that the model has "
            "not seen. Which cells are leukaemic is the model's own estimate."
        ),
        form if visit.may(Role.ANALYST) else None,
        ui.fold("Other runs", ui.bullets(others)) if others else None,
        actions=[run and ui.download_button("Download the trials", f"/validations/{run.id}.csv")],
    )


def _name(run: Validation) -> str:
    source = run.diagnosis.sample.title if run.diagnosis else "No diagnosis"
    when = wording.moment(run.created)
    return f"{source}; pool version {run.pool.number}; run by {run.user}, {when}"


def _outcome(run: Validation, caseload: Caseload, samples: Sequence[Sample]) -> list[Any]:
    blanks = [trial.result for trial in run.trials if not trial.level]
    clean = sum(not results.found_disease(result) for result in blanks)
    tally = f"{clean} of {wording.count(len(blanks), 'blank')}"
    doubtful = sum(result.status is Status.INADEQUATE for result in blanks)
    caveat = f" {doubtful} of those would be reported as inadequate, and not as negative."
    patient = run.diagnosis.sample.info.patient if run.diagnosis else None
    current = (
        run.pool.is_of(choose_normals(samples, patient=patient))
        and run.settings == caseload.settings
    )
    spiked = [
        Comparison(
            f"Sample {run.hosts[t.normal]}",
            t.result,
            LabValue("measured", float(f"{t.expected:.3g}")),
        )
        for t in run.trials
        if t.level
    ]
    note = caption(samples[0].cohort.simulated)
    figure = scatter_figure(
        spiked, "Leukaemic cells added", cutoff=run.settings.cutoff, same_scale=True, caption=note
    )
    levels = groupby(sorted(run.trials, key=lambda trial: trial.level), lambda trial: trial.level)
    header = [
        "Added",
        "Median found",
        "Range",
        "Found ÷ added",
        "Detected",
        "Positive",
        "Inadequate",
    ]
    table = ui.table(header, [_level(level, list(trials)) for level, trials in levels])
    return [
        None
        if current
        else ui.notice("caution", "The normals or the settings have changed since this run."),
        html.P([html.Strong(f"Nothing was detected in {tally}."), caveat if doubtful else ""]),
        ui.hint(_name(run)),
        html.Div([table, graph(figure, label="Dilution series", height=320)], className="columns")
        if figure
        else table,
    ]


def _level(level: float, trials: list[Trial]) -> list[str]:
    found, statuses = [t.result.percent for t in trials], [t.result.status for t in trials]
    tallies = (
        sum(results.found_disease(trial.result) for trial in trials),
        statuses.count(Status.POSITIVE),
        statuses.count(Status.INADEQUATE),
    )
    return [
        wording.percent(level) if level else "Blank",
        format_percent(statistics.median(found)),
        f"{format_percent(min(found))} to {format_percent(max(found))}",
        f"{statistics.median(t.result.percent / t.expected for t in trials):.2f}" if level else "",
        *(f"{tally} of {len(trials)}" for tally in tallies),
    ]


def _cells(result: Result) -> list[object]:
    return [
        result.status,
        result.percent,
        result.events,
        result.denominator,
        result.limit_of_detection.percent,
    ]


def register(site: Site) -> None:
    site.cohort_tabs.append(MenuItem(70, "Validation", "validation", Role.VIEWER))
    site.page("/cohorts/<int:cohort_id>/validation")(layout)

    @site.action(
        Role.ANALYST,
        Input("validation-run", "n_clicks"),
        State("validation-tube", "data"),
        State("validation-diagnosis", "value"),
    )
    def run(visit: Visit, _clicks: int, tube_id: int, diagnosis_id: int | None) -> None:
        tube = fetch(visit.db, CohortTube, tube_id)
        what = {
            "tube_id": tube.id,
            "diagnosis_id": diagnosis_id and fetch(visit.db, Sample, diagnosis_id).id,
        }
        VALIDATE.enqueue(visit.db, user=visit.user.name, cohort_id=tube.cohort_id, delay=0, **what)
        visit.record("changed", tube, "asked for a validation")
        go_to(cohort_address(tube.cohort_id, "validation", tube=tube.id))

    @site.route("/tubes/<int:tube_id>/counts.csv", Role.VIEWER)
    def counts(visit: Visit, tube_id: int) -> flask.Response:
        tube = fetch(visit.db, CohortTube, tube_id)
        lab = ("patient", "date", "mrd_flow", "mrd_molecular")
        rows = [
            [
                case.sample.id,
                *(getattr(case.sample.info, name) for name in lab),
                *_cells(result),
                case.state,
            ]
            for case, result in _counted(Caseload(visit.db, tube.cohort_id), tube)
        ]
        content = csv_bytes(["sample", *lab, *_RESULT_COLUMNS, "review"], rows)
        return visit.download(tube, tube.cohort.file_name("counts.csv"), content)

    @site.route("/validations/<int:run_id>.csv", Role.VIEWER)
    def trials(visit: Visit, run_id: int) -> flask.Response:
        run = fetch(visit.db, Validation, run_id)
        rows = [[run.hosts[t.normal], t.expected, *_cells(t.result)] for t in run.trials]
        content = csv_bytes(["normal_sample", "percent_added", *_RESULT_COLUMNS], rows)
        cohort = fetch(visit.db, CohortTube, run.pool.tube_id).cohort
        return visit.download(run, cohort.file_name(f"validation-{run.id}.csv"), content)

"""A follow-up from its upload to its signed report, through the store and the jobs."""

import datetime
import hashlib
import io
import json
import shutil
from contextlib import contextmanager
from dataclasses import replace
from datetime import date
from functools import partial

import numpy as np
import pytest
from pypdf import PdfReader
from sqlalchemy import func, select

from labs import Lab
from marrowmap.app.pdf.follow_up import follow_up_pdf
from marrowmap.app.results import amount
from marrowmap.core import mrd
from marrowmap.core.cytometry.classes import Cutoffs
from marrowmap.core.cytometry.density import frame, marker_axis
from marrowmap.core.cytometry.fcs_export import write_fcs
from marrowmap.core.cytometry.files import read_events
from marrowmap.core.cytometry.gates import Step
from marrowmap.core.cytometry.sample import Kind, LabValue
from marrowmap.core.errors import InputError
from marrowmap.core.mrd.opinions import map_opinion
from marrowmap.core.simulation import write_cohort
from marrowmap.core.store import jobs, review
from marrowmap.core.store.base import now
from marrowmap.core.store.caseload import Caseload, CaseState, open_case
from marrowmap.core.store.home import Store
from marrowmap.core.store.jobs import Lane, State
from marrowmap.core.store.mrd_models import PatientFit, PoolVersion
from marrowmap.core.store.revisions import history, signed_reports
from marrowmap.core.store.samples import Sample, cohort_samples
from marrowmap.core.store.settings import CUTOFFS
from marrowmap.core.store.summaries import summarise
from marrowmap.core.store.uploads import Upload, UploadState
from marrowmap.core.store.validations import tube_validations
from marrowmap.workers.follow_ups import follow_up_result, refusal, submit_follow_up
from marrowmap.workers.intake import receive
from marrowmap.workers.runner import run_job
from marrowmap.workers.tasks import ATLAS, COUNT, COUNT_COHORT, IMPORT, VALIDATE

RELAPSE, CLEAR = "SIM-001_follow-up-3.fcs", "SIM-002_follow-up-2.fcs"
DIAGNOSIS, NORMAL = "SIM-001_diagnosis.fcs", "SIM-N01_normal.fcs"


@pytest.fixture(scope="module")
def cohort(tmp_path_factory):
    folder = tmp_path_factory.mktemp("follow-ups")
    return write_cohort(folder, patients=2, normals=4, events=30_000, seed=3, extra_follow_ups=2)


@pytest.fixture(scope="module")
def counted(cohort, tmp_path_factory):
    lab = Lab.start(tmp_path_factory.mktemp("counted") / "home")
    lab.drop(cohort.sheet, *(sample.path for sample in cohort.samples))
    lab.build(k=16)
    lab.store.close()
    return lab


@pytest.fixture
def lab(counted, tmp_path):
    store = Store(shutil.copytree(counted.store.home, tmp_path / "copy"))
    yield Lab(store, counted.cohort_id)
    store.close()


@contextmanager
def opened(lab, file):
    with lab.store.session() as db:
        sample = next(s for s in db.scalars(select(Sample)) if s.info.file == file)
        yield db, open_case(db, sample)


def summary(lab, file):
    with opened(lab, file) as (db, case):
        return summarise(db, lab.store.files, case)


def correct(lab, name, **info):
    with opened(lab, name) as (_, case):
        case.sample.info = replace(case.sample.info, **info)


def submit(lab, path, **details):
    """Runs the quick job alone, and gives the upload."""
    copy = shutil.copy(path, lab.store.home / "incoming")
    with lab.store.session() as db:
        upload = receive(lab.store.files, copy, cohort_id=lab.cohort_id, name=path.name, user="Ann")
        job = submit_follow_up(db, upload, details)
    run_job(lab.store, job.id)
    assert (job.lane, lab.job(job.id).state) == (Lane.QUICK, State.DONE)
    with lab.store.session() as db:
        upload = db.get(Upload, upload.id)
        return upload, refusal(upload)


def decide(lab, file, number=1, *, seen=None, reason="Looked at it", **decision):
    with opened(lab, file) as (db, case):
        made, seen = mrd.Decision(reason=reason, **decision), seen or review.edition(case)
        return review.decide(db, lab.store.files, case, number, made, seen=seen, user="Ann").result


def sign(lab, file, *, seen=None, real=False, **options):
    with opened(lab, file) as (db, case):
        files, seen = lab.store.files, seen or review.edition(case)
        render = (
            partial(follow_up_pdf, files, case.revision) if real else lambda s, _: repr(s).encode()
        )
        return review.sign(db, files, case, render, seen=seen, user="Sam", **options)


def reopen(lab, file):
    with opened(lab, file) as (db, case):
        review.reopen(db, case, seen=review.edition(case), user="Sam", reason="Wrong patient")


def recount(lab, file):
    return lab.do(COUNT, sample_id=summary(lab, file).sample)


def rows(lab, table):
    with lab.store.session() as db:
        return db.scalar(select(func.count(table.id)))


def test_an_import_counts_its_follow_ups_against_one_pool(lab, cohort):
    truth = {sample.info.file: sample.percent for sample in cohort.samples}
    assert summary(lab, RELAPSE).result.percent == pytest.approx(truth[RELAPSE], rel=0.2)
    assert summary(lab, CLEAR).result.status is mrd.Status.NOT_DETECTED
    with lab.store.session() as db:
        assert [c.state for c in Caseload(db, lab.cohort_id).cases()] == 5 * ["awaiting review"]
    assert (rows(lab, PoolVersion), rows(lab, PatientFit)) == (1, 2)


def test_one_quick_job_counts_and_places_an_upload_and_fits_nothing(lab, cohort, monkeypatch):
    monkeypatch.delattr(mrd, "fit_pool")
    monkeypatch.delattr(mrd, "fit_patient")
    new = cohort.extra[0]
    upload, refused = submit(lab, new.path, patient=" SIM-001 ", mrd_molecular="<0,02 %")
    with opened(lab, new.path.name) as (db, case):
        told = json.loads(json.dumps(follow_up_result(db, lab.store.files, case.sample)))
        assert case.nearest
        assert case.discordant == ["Molecular MRD"]
        assert not [job for lane in Lane for job in jobs.runnable(db, lane)]
    assert (refused, told["sample"], told["date"]) == ("", upload.sample_id, str(new.info.date))
    assert told["result"]["percent"] == pytest.approx(new.percent, rel=0.2)
    assert told["state"] == "awaiting review"


def test_a_bad_file_or_another_patients_gets_a_reason_and_no_result(lab, cohort, tmp_path):
    (broken := tmp_path / "cut.fcs").write_bytes(cohort.extra[0].path.read_bytes()[:5000])
    upload, refused = submit(lab, broken, patient="SIM-001")
    assert (upload.state, "cut.fcs" in refused) == (UploadState.FAILED, True)

    known = cohort.sheet.with_name(RELAPSE)
    assert "already in the cohort, as SIM-001" in submit(lab, known, patient="SIM-002")[1]
    assert submit(lab, known, patient="SIM-001")[1] == ""
    assert "normal" in submit(lab, cohort.sheet.with_name(NORMAL), patient="SIM-N01")[1]
    assert summary(lab, RELAPSE).patient == "SIM-001"
    with pytest.raises(InputError, match="Date"):
        submit(lab, known, patient="SIM-001", date="03/04/2026")


def test_a_follow_up_says_what_it_needs_and_is_counted_when_that_comes(offline_lab, cohort):
    new = cohort.extra[0].path
    submit(offline_lab, new, patient="SIM-001")
    offline_lab.work()
    waiting = summary(offline_lab, new.name)
    assert (waiting.state, waiting.result) == (CaseState.FAILED, None)
    assert "Add at least 3 normal" in waiting.problem

    offline_lab.drop(
        cohort.sheet, cohort.sheet.with_name(NORMAL), cohort.sheet.with_name(DIAGNOSIS)
    )
    assert any("too few" in problem for problem in summary(offline_lab, new.name).result.problems)


@pytest.mark.parametrize("events", [1, 40, 400])
def test_a_scanty_sample_is_never_negative(lab, cohort, tmp_path, events):
    patient = next(s.patient for s in cohort.samples if s.info.file == CLEAR)
    path = patient.follow_up(events, percent=0).write(tmp_path / "scanty.fcs")
    submit(lab, path, patient="SIM-002")
    assert summary(lab, path.name).result.status is mrd.Status.INADEQUATE


def test_a_negative_among_the_diagnoses_asks_for_a_second_look(lab):
    negative, positive = summary(lab, CLEAR).result, summary(lab, RELAPSE).result
    among, apart = [Kind.FOLLOW_UP, Kind.DIAGNOSIS, Kind.DIAGNOSIS], [Kind.NORMAL] * 3
    assert "second look" in map_opinion(negative, among, unlike=False).advice
    assert map_opinion(positive, among, unlike=False).agrees
    assert [map_opinion(r, apart, unlike=False).agrees for r in (negative, positive)] == [
        None,
        None,
    ]


def test_a_figure_is_never_rounded_across_the_cut_off(lab):
    near = {"status": mrd.Status.BELOW_CUTOFF, "percent": 0.09996}
    assert amount(summary(lab, RELAPSE).result.model_copy(update=near)) == "0.09996%"


def test_a_patients_own_marrow_is_never_among_their_normals(lab):
    correct(lab, NORMAL, patient="SIM-001")
    assert (summary(lab, RELAPSE).stale, summary(lab, CLEAR).stale) == (
        ["the normals have changed"],
        [],
    )
    recount(lab, RELAPSE)
    assert summary(lab, RELAPSE).versions["Normal pool"] == "Version 2, 3 marrows"


def test_decisions_change_the_number_and_need_a_reason(lab):
    before = summary(lab, RELAPSE).result
    with pytest.raises(InputError, match="Give a reason"):
        decide(lab, RELAPSE, accept=False, reason="  ")
    assert decide(lab, RELAPSE, accept=False).events == before.events - before.cluster_events[1]
    assert decide(lab, RELAPSE, accept=True).percent == before.percent
    with opened(lab, RELAPSE) as (db, case):
        assert history(db, case.sample.id)[0].result == before


def test_a_gate_takes_cells_as_the_plot_shows_them(lab):
    with opened(lab, RELAPSE) as (_, case):
        examination = case.revision.examination
        panel = examination.preparation.version.panel
        own = examination.findings(lab.store.files).clusters[0].rows
        events = np.array(examination.preparation.events(lab.store.files))
        events[own[:5], panel.names.index("CD56")] = -9  # Off the scale, and drawn at its end.
        lab.store.files.save_array(examination.preparation.key, "events", events)
    (left, _), (bottom, top) = (frame(marker_axis(panel, name)) for name in ("CD56", "SSC"))
    right = panel.markers[panel.names.index("CD56")].transform.limits[0] + 1e-4
    corners = [(left, bottom), (right, bottom), (right, top), (left, top)]
    result = decide(lab, RELAPSE, polygon=mrd.Polygon(x="CD56", y="SSC", vertices=corners))
    assert 5 <= result.cluster_events[1] < len(own) / 2


def test_the_second_of_two_editors_is_refused(lab):
    with opened(lab, RELAPSE) as (db, case):
        seen = review.edition(case)
        first = decide(lab, RELAPSE, accept=False)
        with pytest.raises(InputError, match="has changed since"):  # Both had passed every check.
            review.decide(
                db, lab.store.files, case, 1, mrd.Decision(reason="Yes"), seen=seen, user="Bo"
            )
    for write in partial(decide, accept=True), sign:
        with pytest.raises(InputError, match="has changed since"):
            write(lab, RELAPSE, seen=seen)
    assert summary(lab, RELAPSE).result == first


def test_a_signed_report_is_locked_and_an_amendment_is_a_new_one(lab):
    first = sign(lab, RELAPSE)
    for write in partial(decide, accept=False), sign:
        with pytest.raises(InputError, match="signed and locked"):
            write(lab, RELAPSE)
    correct(lab, RELAPSE, patient="SIM-002")
    lab.do(COUNT_COHORT)
    assert "signed and locked" in recount(lab, RELAPSE).message
    now_ = summary(lab, RELAPSE)
    assert (now_.state, now_.stale) == (CaseState.SIGNED, ["the patient has changed"])
    assert [point.result for point in now_.timeline if point.sample == now_.sample] == [None]

    reopen(lab, RELAPSE)
    with pytest.raises(InputError, match="out of date"):
        sign(lab, RELAPSE)
    recount(lab, RELAPSE)
    assert summary(lab, RELAPSE).state is CaseState.AMENDING
    sign(lab, RELAPSE)
    with lab.store.session() as db:
        old, new = signed_reports(db, now_.sample)
        assert (old.pdf, old.revision.patient) == (first.pdf, "SIM-001")
        assert (new.number, new.revision.patient) == (2, "SIM-002")
        assert new.sha256 == hashlib.sha256(new.pdf).hexdigest()


def remove(lab, file):
    with opened(lab, file) as (_, case):
        case.sample.removed = now()


def regate(lab, file):
    with opened(lab, file) as (_, case):
        gate = next(s.gate for s in case.sample.preparation.report.steps if s.step is Step.DEBRIS)
        case.sample.gates = {Step.DEBRIS: gate}
    with pytest.raises(InputError, match="yet to be prepared"):
        sign(lab, RELAPSE)
    run_job(lab.store, lab.ask(IMPORT))


def revise_panel(lab):
    with opened(lab, RELAPSE) as (_, case):
        case.sample.tube.add_version(case.sample.tube.current.panel, user="Ann", reason="Again")


def lower_cutoff(lab):
    with lab.store.session() as db:
        CUTOFFS.set(db, Cutoffs(flow=0.05))


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (partial(correct, name=RELAPSE, kind=Kind.NORMAL), "the sample is no longer a follow-up"),
        (partial(correct, name=DIAGNOSIS, patient="Other"), "the diagnosis has changed"),
        (partial(remove, file=RELAPSE), "the sample has been removed"),
        (partial(remove, file=NORMAL), "the normals have changed"),
        (partial(regate, file=RELAPSE), "its clean-up gates have changed"),
        (partial(regate, file=DIAGNOSIS), "the diagnosis has changed"),
        (partial(regate, file=NORMAL), "the normals have changed"),
        (revise_panel, "the panel has a newer version"),
        (lower_cutoff, "the lab's settings have changed"),
    ],
)
def test_a_change_under_a_result_makes_it_stale_and_unsignable(lab, change, reason):
    change(lab)
    assert summary(lab, RELAPSE).stale == [reason]
    with pytest.raises(InputError, match=reason):
        sign(lab, RELAPSE)


def test_a_follow_up_dated_before_its_diagnosis_is_pointed_out(lab):
    assert not any("dated before" in warning for warning in summary(lab, RELAPSE).warnings)
    correct(lab, RELAPSE, date=datetime.date(2005, 1, 1))
    assert "dated before its diagnosis" in summary(lab, RELAPSE).warnings[0]


def test_late_lab_values_leave_a_report_standing(lab):
    sign(lab, CLEAR)
    correct(lab, CLEAR, mrd_molecular=LabValue("measured", 3))
    with opened(lab, CLEAR) as (_, case):
        assert (case.stale, case.discordant) == ([], ["Molecular MRD"])


def test_counting_again_unasked_never_undoes_a_review(lab):
    reviewed = decide(lab, RELAPSE, accept=False)
    lower_cutoff(lab)
    lab.do(COUNT_COHORT)
    assert (summary(lab, CLEAR).result.cutoff, summary(lab, RELAPSE).result) == (0.05, reviewed)
    recount(lab, RELAPSE)
    again = summary(lab, RELAPSE).result
    assert (again.cutoff, again.events) == (0.05, reviewed.events)


def test_counting_gives_way_to_an_atlas(lab):
    lower_cutoff(lab)
    counting, atlas = lab.ask(COUNT_COHORT), lab.ask(ATLAS, tube_id=None, settings={"k": 8})
    run_job(lab.store, counting)
    with lab.store.session() as db:
        first, second = jobs.runnable(db, Lane.LONG)
    assert (first, lab.job(second).kind) == (atlas, COUNT_COHORT.kind)


def test_tubes_of_a_specimen_are_reported_together_and_never_summed(lab):
    alone = summary(lab, RELAPSE)
    correct(lab, "SIM-001_follow-up-2.fcs", date=alone.date)
    both = summary(lab, "SIM-001_follow-up-2.fcs")
    assert both.result.status is not mrd.Status.POSITIVE
    assert both.joint_status is mrd.Status.POSITIVE
    assert [tube.result for tube in both.tubes] == [both.result, alone.result]


def test_a_tube_that_cannot_be_counted_keeps_its_specimen_from_being_negative(
    lab, cohort, tmp_path
):
    recording = read_events(cohort.extra[1].path)
    channels = [replace(c, label=c.label.replace("CD56", "CD19")) for c in recording.channels]
    with (path := tmp_path / "second-tube.fcs").open("wb") as file:
        write_fcs(replace(recording, channels=tuple(channels)), file)
    submit(lab, path, patient="SIM-002", date=str(summary(lab, CLEAR).date))
    lab.work()
    first = summary(lab, CLEAR)
    assert [(t.tube, t.state) for t in first.tubes] == [
        ("Tube 1", "awaiting review"),
        ("Tube 2", "failed"),
    ]
    assert (first.result.status, first.joint_status) == (mrd.Status.NOT_DETECTED, None)

    correct(lab, path.name, patient="SIM-001", date=summary(lab, RELAPSE).date)
    assert summary(lab, path.name).joint_status is mrd.Status.POSITIVE


def test_the_pdf_has_the_result_and_keeps_text_as_text(lab):
    patient = "<b>A&B</b> $x_1$ κ 张"
    for file in RELAPSE, DIAGNOSIS:
        correct(lab, file, patient=patient)
    correct(lab, RELAPSE, date=date(2026, 3, 1))
    recount(lab, RELAPSE)
    result = decide(lab, RELAPSE, reason="<img src='x'/> as at diagnosis")
    report = sign(lab, RELAPSE, real=True, comment="=1+1 & <i>relapse")
    text = " ".join(
        " ".join(page.extract_text() for page in PdfReader(io.BytesIO(report.pdf)).pages).split()
    )
    expected = [
        "<b>A&B</b> $x_1$ κ [U+5F20]",
        "<img src='x'/>",
        "=1+1 & <i>relapse",
        f"Positive: {mrd.format_percent(result.percent)}",
        f"{result.denominator:,}",
        "Limit of quantification",
        "2026-03-01",
        "Version 1, 4 marrows",
        "Report 1, signed by Sam",
        "For research use only",
        "Simulated data",
    ]
    assert [part for part in expected if part not in text] == []
    assert "Draft" not in text
    assert "SIM-" not in text


def test_validation_finds_what_was_added_and_nothing_in_blanks(lab):
    remove(lab, NORMAL)
    job = lab.do(VALIDATE, tube_id=1, diagnosis_id=summary(lab, DIAGNOSIS).sample)
    assert job.state is State.DONE
    with lab.store.session() as db:
        (run,) = tube_validations(db, 1)
        normals = {s.id for s in cohort_samples(db, lab.cohort_id) if s.info.kind is Kind.NORMAL}
        blanks = [trial.result.status for trial in run.trials if not trial.level]
        ratios = [trial.result.percent / trial.expected for trial in run.trials if trial.level >= 1]
    assert (set(run.hosts), len(blanks)) == (normals, 3)
    assert mrd.Status.POSITIVE not in blanks
    assert np.median(ratios) == pytest.approx(1, abs=0.25)

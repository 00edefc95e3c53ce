"""A very small simulated lab, taken all the way to signed reports."""

from functools import partial

from sqlalchemy import select

from labs import Lab
from marrowmap.app.pdf.follow_up import follow_up_pdf
from marrowmap.core.cytometry.sample import Kind
from marrowmap.core.export import csv_bytes
from marrowmap.core.simulation import simulate_donor, simulate_patient
from marrowmap.core.store import review
from marrowmap.core.store.caseload import open_case
from marrowmap.core.store.jobs import Job, State
from marrowmap.core.store.revisions import signed_reports
from marrowmap.core.store.samples import Sample
from marrowmap.workers.follow_ups import follow_up_result

PATIENTS = ("UPN4711", "UPN0815")
DONORS = ("DONOR1", "DONOR2", "DONOR3")


def write_files(folder, *, patients=PATIENTS, donors=DONORS, events=2000):
    """FCS files and, last, their sheet. Files are named for their patients, as in many labs."""
    folder.mkdir(exist_ok=True)
    rows, paths = [], []

    def add(sample, patient, kind, day):
        paths.append(sample.write(folder / f"{patient.replace('/', '')}_{kind}.fcs"))
        rows.append([paths[-1].name, patient, kind, day])

    for seed, donor in enumerate(donors):
        add(simulate_donor(seed).marrow(events), donor, "normal", "2026-01-05")
    for seed, name in enumerate(patients):
        patient = simulate_patient(seed, difficulty="distinct")
        add(patient.diagnosis(events), name, "diagnosis", "2026-01-20")
        add(patient.follow_up(events, percent=8), name, "follow-up", "2026-03-02")
    (folder / "sheet.csv").write_bytes(csv_bytes(["file", "patient", "kind", "date"], rows))
    return [*paths, folder / "sheet.csv"]


def write_follow_up(path, seed=1, events=2000):
    """A later one of the first patient."""
    patient = simulate_patient(0, difficulty="distinct")
    return patient.follow_up(events, percent=5, seed=seed).write(path)


def fill(home, files):
    """A lab with `files`, an atlas, and a signed report for each follow-up."""
    lab = Lab.start(home)
    lab.drop(*files)
    lab.build(k=8)
    with lab.store.session() as db:
        assert [job.message for job in db.scalars(select(Job).filter_by(state=State.FAILED))] == []
        for sample in follow_ups(db):
            sign(db, lab.store.files, sample)
    return lab


def sign(db, files, sample, comment=""):
    case = open_case(db, sample)
    render = partial(follow_up_pdf, files, case.revision)
    review.sign(db, files, case, render, seen=review.edition(case), user="Signer", comment=comment)


def follow_ups(db):
    samples = db.scalars(select(Sample).order_by(Sample.id))
    return [sample for sample in samples if sample.info.kind is Kind.FOLLOW_UP]


def results(store):
    """By sample: each follow-up's result as the API gives it, and the bytes of its reports."""
    with store.session() as db:
        return {
            sample.id: (
                follow_up_result(db, store.files, sample),
                [report.pdf for report in signed_reports(db, sample.id)],
            )
            for sample in follow_ups(db)
        }

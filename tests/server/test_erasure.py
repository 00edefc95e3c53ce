import io
import os
import zipfile
from dataclasses import replace

import openpyxl
import small_lab
from pypdf import PdfReader
from sqlalchemy import select, text
from visitors import find_props, person, program

from labs import Lab
from marrowmap.core.provenance import file_sha256
from marrowmap.core.store import jobs, sheets
from marrowmap.core.store.accounts import Role
from marrowmap.core.store.backup import back_up
from marrowmap.core.store.base import Table
from marrowmap.core.store.cohorts import Cohort, name_cohort
from marrowmap.core.store.jobs import State
from marrowmap.core.store.revisions import SignedReport
from marrowmap.core.store.samples import Preparation, Sample
from marrowmap.workers.tasks import IMPORT

GONE, OTHER = small_lab.PATIENTS
PAGES = ["/", "/cohorts", "/follow-ups/7", "/patients/7", "/samples/7", "/sheets/1", "/admin"]


def delete(admin, lab, patient, cohorts=(1,)):
    answer = admin.act("delete-find", states={"delete-patient": f" {patient} "})
    form = {
        "delete-shown": find_props(answer, "delete-shown")["data"],
        "delete-cohorts": list(cohorts),
        "delete-reason": "Consent withdrawn",
        "delete-again": patient,
    }
    outcome = admin.act("delete-confirm", states=form)
    lab.work()
    return outcome


def assert_pages_open(site, admin):
    for page in [*PAGES, *(f"/cohorts/1/{tab.address}" for tab in site.cohort_tabs)]:
        assert "cannot be shown" not in admin.open(page), page


def traces(store, identifier):
    """Every file and row in which the identifier can be found, packed or not."""
    places = {path: path.read_bytes() for path in store.home.rglob("*") if path.is_file()}
    for path in list(places):
        if zipfile.is_zipfile(io.BytesIO(places[path])):
            with zipfile.ZipFile(io.BytesIO(places[path])) as archive:
                places[path] += b"".join(map(archive.read, archive.namelist()))
    with store.session() as db:
        for table in Table.metadata.tables:
            places[table] = str(db.execute(text(f'SELECT * FROM "{table}"')).all()).encode()
        for report in db.scalars(select(SignedReport)):
            pages = PdfReader(io.BytesIO(report.pdf)).pages
            places[f"report {report.id}"] = "".join(p.extract_text() for p in pages).encode()
    return [place for place, content in places.items() if identifier.encode() in content]


def workbook():
    book, stream = openpyxl.Workbook(), io.BytesIO()
    book.active.append([f"Samples of {GONE} and others"])
    book.active.append(["file", "patient", "date", "note"])
    book.active.append(["not here yet.fcs", GONE, "25/03/2026", ""])
    book.active.append([f"{OTHER}_follow-up.fcs", OTHER, "02/03/2026", f"sibling of {GONE}"])
    book.save(stream)
    return stream.getvalue()


def test_nothing_of_a_deleted_patient_is_left(lab, site, database_url, lab_files, tmp_path):
    admin, api, store = person(site, "Admin", Role.ADMIN), program(lab.store, site.at), lab.store
    late = small_lab.write_follow_up(tmp_path / "late.fcs")
    for name, content in ("late.fcs", late.read_bytes()), ("broken.fcs", b"FCS3.1 and no more"):
        form = {"files": {"file": (name, content)}, "data": {"patient": GONE}}
        api.post("/api/v1/cohorts/1/follow-ups", **form).raise_for_status()
    lab.drop(("more.xlsx", workbook()), (f"{GONE} cut short.fcs", late.read_bytes()[:5000]))
    (abandoned := store.files.original("killed.partial")).write_text(GONE)
    os.utime(abandoned, (0, 0))
    store.cache.remember("drawn from their cells", GONE.encode)
    with store.session() as db:
        theirs = select(Preparation.key).where(Preparation.sample_id.in_([4, 5, 8]))
        names = [*db.scalars(theirs), *map(file_sha256, [late, *lab_files[3:5]])]
    others_before = small_lab.results(store)[7]
    assert {"sample", "upload", "revision", "report 1"} <= set(traces(store, GONE))

    outcome = delete(admin, lab, GONE)

    assert "atlas version 1 of Tube 1" in outcome
    assert "normal pool" not in outcome
    assert "still appears" not in outcome
    assert traces(store, GONE) == []
    assert [path for name in names for path in store.home.rglob(f"{name}*")] == []
    result, reports = small_lab.results(store).pop(7)
    assert (result["result"], reports) == (others_before[0]["result"], others_before[1])
    with store.session() as db:
        kept = sheets.read(db, store.files, sheets.cohort_sheets(db, 1)[1]).preview.rows
    assert [(row.sample.patient, str(row.sample.date)) for row in kept] == [(OTHER, "2026-03-02")]
    assert '"samples 4–5, 8",Consent withdrawn' in admin.get("/admin/audit.csv").text
    assert api.get("/api/v1/follow-ups/5/report").status_code == 404
    assert_pages_open(site, admin)
    for page in "samples", "follow-ups", "patients":
        assert "fault of its own" not in admin.open(f"/{page}/5")
    admin.act({"restore-sample": 4})
    with store.session() as db:
        assert db.get(Sample, 4).removed
    assert lab.build(k=8).state is State.DONE
    back_up(store, tmp_path / "copy")


def test_deleting_a_donor_names_the_pool_and_keeps_the_reports_that_rest_on_it(lab, site):
    admin, before = person(site, "Admin", Role.ADMIN), small_lab.results(lab.store)
    assert "normal pool version 1 of Tube 1" in delete(admin, lab, "DONOR2")
    assert traces(lab.store, "DONOR2") == []
    result, reports = small_lab.results(lab.store)[7]
    assert reports == before[7][1]
    assert result["stale"] == ["the normals have changed"]
    assert_pages_open(site, admin)


def test_the_same_identifier_and_file_in_another_cohort_stay(lab, site, lab_files):
    with lab.store.session() as db:
        second = Lab(lab.store, name_cohort(db, Cohort(), "Second").id)
    second.drop(lab_files[3], lab_files[-1])
    outcome = delete(person(site, "Admin", Role.ADMIN), lab, GONE)
    assert "still appears" in outcome
    assert "sample 8" in outcome
    with lab.store.session() as db:
        kept = db.get(Sample, 8)
        assert kept.info.patient == GONE
        assert len(kept.recording(lab.store.files).values) == 2000
        assert len(kept.preparation.events(lab.store.files))


def test_a_report_in_their_name_goes_even_if_the_sample_is_now_anothers(lab, site):
    with lab.store.session() as db:
        sample = db.get(Sample, 5)
        sample.info = replace(sample.info, patient=OTHER, file="corrected.fcs")
    admin = person(site, "Admin", Role.ADMIN)
    delete(admin, lab, GONE)
    assert traces(lab.store, GONE) == []
    assert "cannot be shown" not in admin.open("/follow-ups/5")


def test_a_short_identifier_takes_nothing_else_with_it(lab, site):
    with lab.store.session() as db:
        for number in 4, 5:
            db.get(Sample, number).info = replace(db.get(Sample, number).info, patient="7")
        db.get(Sample, 7).info = replace(db.get(Sample, 7).info, labels={"cycle": "7"})
    delete(person(site, "Admin", Role.ADMIN), lab, "7")
    with lab.store.session() as db:
        assert db.get(Sample, 7).info.labels == {"cycle": "7"}
        assert db.get(Sample, 5).info.patient is None


def test_it_waits_for_a_running_job_and_can_be_finished_if_interrupted(lab, site, monkeypatch):
    admin, number = person(site, "Admin", Role.ADMIN), lab.ask(IMPORT)
    with lab.store.session() as db:
        jobs.claim(db, number, "elsewhere")
    assert "A job is working" in delete(admin, lab, GONE)
    assert ",deleted," not in admin.get("/admin/audit.csv").text
    with lab.store.session() as db:
        jobs.cancel(db, number)
    with monkeypatch.context() as patch:
        patch.setattr(type(lab.store.files), "remove", lambda *_: 1 / 0)
        delete(admin, lab, GONE)
    assert "still on the disk" in admin.open("/admin/delete")
    admin.act("delete-finish")
    lab.work()
    assert "still on the disk" not in admin.open("/admin/delete")
    assert traces(lab.store, GONE) == []

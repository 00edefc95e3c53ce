import hashlib
import re

import pytest
import small_lab
from visitors import Visitor, person, program

from marrowmap.app import http_api
from marrowmap.core.store import jobs
from marrowmap.core.store.accounts import Role
from marrowmap.core.store.jobs import Lane
from marrowmap.core.store.samples import Sample
from support import ROOT

PATIENT = small_lab.PATIENTS[0]


@pytest.fixture
def api(lab, site):
    return program(lab.store, site.at)


@pytest.fixture
def content(tmp_path):
    return small_lab.write_follow_up(tmp_path / "later.fcs").read_bytes()


def submit(api, content, **fields):
    return api.post("/api/v1/cohorts/1/follow-ups", files={"file": ("a.fcs", content)}, data=fields)


def outcome(lab, api, submitted):
    assert submitted.status_code == 202
    lab.work()
    return api.get(submitted.headers["Location"]).json()


def test_from_a_submission_to_a_signed_report(lab, api, content, database_url):
    assert api.get("/api/v1/cohorts").json() == [{"id": 1, "name": "Cohort", "simulated": True}]
    submitted = submit(api, content, patient=PATIENT, date="2026-05-04", mrd_molecular="<0,02%")
    assert submitted.json()["state"] == "working"
    found = outcome(lab, api, submitted)["follow_up"]
    assert (found["patient"], found["date"]) == (PATIENT, "2026-05-04")
    assert found["state"] == "awaiting review"
    assert found["result"]["percent"] == pytest.approx(5, rel=0.4)
    address = f"/api/v1/follow-ups/{found['sample']}"
    assert "signed yet" in api.get(f"{address}/report").json()["error"]

    with lab.store.session() as db:
        small_lab.sign(db, lab.store.files, db.get(Sample, found["sample"]))
    [report] = api.get(address).json()["reports"]
    assert hashlib.sha256(api.get(f"{address}/report").content).hexdigest() == report["sha256"]

    described = (ROOT / "docs" / "http-api.md").read_text()
    assert [name for name in found if f"`{name}`" not in described] == []


def test_a_file_sent_twice_has_one_result_and_never_another_patients(lab, api, content):
    first, again, wrong = (
        outcome(lab, api, submit(api, content, patient=patient))
        for patient in (PATIENT, PATIENT, "somebody else")
    )
    assert again["follow_up"] == first["follow_up"]
    assert (wrong["state"], wrong["follow_up"]) == ("failed", None)
    assert "already in the cohort" in wrong["message"]


def test_a_bad_submission_is_explained(lab, api, content, monkeypatch):
    for fields, message in [
        ({}, "identifier"),
        ({"patient": PATIENT, "date": "03/04/2026"}, "Date"),
        ({"patient": PATIENT, "dat": "2026-04-03"}, "“dat” is not one of"),
        ({"patient": [PATIENT, "another"]}, "twice"),
    ]:
        answer = submit(api, content, **fields)
        assert answer.status_code == 400
        assert message in answer.json()["error"]
    assert "multipart" in api.post("/api/v1/cohorts/1/follow-ups", json={}).json()["error"]
    assert list(lab.store.files.folder("uploads").iterdir()) == []
    for bad in b"", content[:9000]:
        found = outcome(lab, api, submit(api, bad, patient=PATIENT))
        assert (found["state"], found["message"][:6]) == ("failed", "a.fcs:")
    for address in "follow-ups/1", "follow-ups/99999999999999999999", "submissions/1", "nothing":
        assert api.get(f"/api/v1/{address}").status_code == 404
    monkeypatch.setattr(http_api, "LARGEST_BODY", 1000)
    assert submit(api, content[:2000], patient=PATIENT).status_code == 413


def test_a_cancelled_submission_does_not_stay_working(lab, api, content):
    submitted = submit(api, content, patient=PATIENT)
    with lab.store.session() as db:
        jobs.cancel(db, jobs.runnable(db, Lane.QUICK)[0])
    assert outcome(lab, api, submitted)["state"] == "failed"


def test_a_token_is_shown_once_and_can_be_replaced_or_disabled(site):
    admin = person(site, "Admin", Role.ADMIN)
    form = {"account-name": "LIS", "account-role": "SIGNER", "account-method": "token"}
    assert "listed roles" in admin.act("account-add", states=form)

    def client(answer):
        return Visitor(site.at, token=re.search(r"marrowmap_[\w-]+", answer)[0])

    first = client(admin.act("account-add", states=form | {"account-role": "VIEWER"}))
    assert first.get("/api/v1/cohorts").ok
    assert "marrowmap_" not in admin.open("/admin/tokens")
    second = client(admin.act({"account": 2, "does": "reset"}))
    assert [each.get("/api/v1/cohorts").status_code for each in (first, second)] == [401, 200]
    admin.act({"account": 2, "does": "disable"})
    assert second.get("/api/v1/cohorts").status_code == 401

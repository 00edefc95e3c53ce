"""Real servers and workers, which are killed, cut off and starved."""

import os
import re
import signal
import subprocess
import sys
import zlib
from contextlib import ExitStack, closing, contextmanager, suppress
from types import SimpleNamespace

import numpy as np
import pytest
import small_lab
from services import Redis, eventually
from sqlalchemy import func, select, update
from visitors import Visitor, add_user, program

from labs import Lab
from marrowmap.core.store import jobs
from marrowmap.core.store.accounts import Role
from marrowmap.core.store.backup import restore
from marrowmap.core.store.base import now
from marrowmap.core.store.cohorts import Cohort, name_cohort
from marrowmap.core.store.home import Store
from marrowmap.core.store.jobs import Job, State
from marrowmap.core.store.samples import cohort_samples
from marrowmap.core.store.uploads import Upload, UploadState
from marrowmap.workers.tasks import IMPORT
from servers import COMMAND, start, start_server
from support import require

PATIENT = small_lab.PATIENTS[0]


@contextmanager
def running(home, backup, *, database_url=None, redis=None):
    """The small lab, served with local workers or, given `redis`, with two Celery workers."""
    settings = {"MARROWMAP_DATABASE_URL": database_url or ""}
    settings["MARROWMAP_REDIS_URL"] = redis.url if redis else ""
    with ExitStack() as stack:
        store = stack.enter_context(closing(Store(home, database_url=database_url)))
        restore(backup, store)
        add_user(store, "Admin", Role.ADMIN)
        up = SimpleNamespace(store=store, redis=redis, workers=[])
        up.server = start_server(home, environment=settings)
        stack.callback(lambda: up.server.stop())
        for _ in range(2 if redis else 0):
            worker = start([COMMAND, "worker", "--home", home], home, settings)
            up.workers.append(stack.enter_context(worker))
        up.api, up.admin = program(store, up.server.address), Visitor(up.server.address)
        up.admin.sign_in("Admin")
        yield up
    assert PATIENT not in up.server.log


@pytest.fixture(scope="module")
def local(tmp_path_factory, backup):
    with running(tmp_path_factory.mktemp("local") / "home", backup) as up:
        yield up


@pytest.fixture(scope="module")
def celery(tmp_path_factory, backup, postgres):
    folder, url = tmp_path_factory.mktemp("celery"), postgres.new_database()
    with (
        Redis(folder) as redis,
        running(folder / "home", backup, database_url=url, redis=redis) as up,
    ):
        yield up


@pytest.fixture(params=["local", "celery"])
def either(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def content(tmp_path, request):
    """A follow-up that no other test sends."""
    seed = zlib.crc32(request.node.name.encode())
    return small_lab.write_follow_up(tmp_path / "later.fcs", seed).read_bytes()


def new_cohort(store):
    with store.session() as db:
        name = f"Cohort {db.scalar(select(func.max(Cohort.id))) + 1}"
        return Lab(store, name_cohort(db, Cohort(), name).id)


class StuckImport:
    """A long job that stays in the middle of its work, since its upload is an empty pipe."""

    def __init__(self, store, content):
        self.lab, self.content = new_cohort(store), content
        with store.session() as db:
            upload = Upload(cohort_id=self.lab.cohort_id, name=f"{PATIENT}.fcs", size=len(content))
            upload.user, upload.state = "Tester", UploadState.RECEIVED
            db.add(upload)
        self.path = store.files.upload(upload.token)
        os.mkfifo(self.path)
        self.number = self.lab.ask(IMPORT)

    @property
    def job(self):
        return self.lab.job(self.number)

    def under_way(self, attempt=1):
        def pid():
            job = self.job
            reading = job.state is State.RUNNING and job.stage and job.attempt == attempt
            return reading and int(job.worker.rpartition(":")[2])

        return eventually(pid)

    def mend(self):
        self.path.unlink()
        self.path.write_bytes(self.content)

    def kill_and_see_it_resume(self):
        pid = self.under_way()
        self.mend()
        os.kill(pid, signal.SIGKILL)
        self.see_it_done()

    def see_it_done(self):
        assert ended(self.lab, self.number).state is State.DONE
        assert originals(self.lab) == [self.content]


def ended(lab, number):
    eventually(lambda: lab.job(number).state not in jobs.ACTIVE)
    return lab.job(number)


def originals(lab):
    with lab.store.session() as db:
        prepared = [sample for sample in cohort_samples(db, lab.cohort_id) if sample.preparation]
        return [lab.store.files.original(sample.sha256).read_bytes() for sample in prepared]


def submit(up, content):
    form = {"files": {"file": (f"{PATIENT}.fcs", content)}, "data": {"patient": PATIENT}}
    return up.api.post("/api/v1/cohorts/1/follow-ups", **form)


def outcome(up, submitted):
    address = submitted.headers["Location"]
    eventually(lambda: up.api.get(address).json()["state"] != "working")
    return up.api.get(address).json()


def test_work_is_spread_over_celery_workers_with_equal_results(celery, tmp_path):
    files = small_lab.write_files(tmp_path / "files", patients=[], donors=map(str, range(24)))
    eventually(lambda: warm_workers(celery) == 2)
    shared, alone = new_cohort(celery.store), Lab.start(tmp_path / "alone")
    shared.work = lambda: None  # That is for the workers.
    number = shared.drop(*files).id
    assert ended(shared, number).state is State.DONE
    with closing(alone.store), shared.store.session() as db, alone.store.session() as own_db:
        alone.drop(*files)
        parts = db.scalars(select(Job).filter_by(parent_id=number)).all()
        assert [part.state for part in parts] == [State.DONE] * 6
        assert len({part.worker for part in parts}) == 2
        pairs = zip(cohort_samples(db, shared.cohort_id), cohort_samples(own_db, 1), strict=True)
        for one, other in pairs:
            np.testing.assert_array_equal(
                one.preparation.events(shared.store.files),
                other.preparation.events(alone.store.files),
            )


def warm_workers(up):
    """How many are listening on the long lane."""
    with up.redis.client() as client:
        return sum(connection["cmd"] == "brpop" for connection in client.client_list()) // 2


def test_a_follow_up_passes_long_jobs_and_killed_workers_resume_them(either, content):
    stuck = [StuckImport(either.store, content) for _ in range(len(either.workers) or 1)]
    for job in stuck:
        job.under_way()
    assert outcome(either, submit(either, content))["state"] == "done"

    waiting = new_cohort(either.store)
    number = waiting.ask(IMPORT)
    if either.redis:
        with either.redis.client() as client:
            eventually(lambda: client.keys("*:queue:long"))
            client.flushall()
    for job in stuck:
        job.kill_and_see_it_resume()
    assert ended(waiting, number).attempt == 1


def test_work_waits_for_redis_and_goes_on_when_it_is_back(celery, content):
    celery.redis.stop()
    submitted = submit(celery, content)
    assert submitted.json()["state"] == "working"
    assert "Redis is not answering" in celery.admin.open("/admin")
    assert celery.admin.get("/reports/1.pdf").ok
    celery.redis.start()
    assert outcome(celery, submitted)["state"] == "done"


def test_the_job_of_a_host_that_vanishes_goes_to_another(celery, content):
    lab = new_cohort(celery.store)
    with celery.store.session() as db:
        job = IMPORT.enqueue(db, user="Tester", cohort_id=lab.cohort_id)
        first = jobs.claim(db, job.id, "vanished:1")
        db.execute(update(Job).filter_by(id=job.id).values(heartbeat=now() - jobs.SILENCE))
        db.expunge(first)
    assert (ended(lab, job.id).state, lab.job(job.id).attempt) == (State.DONE, 2)
    with celery.store.session() as db:
        assert not jobs.report(db, first, state=State.FAILED)


def test_a_job_that_always_crashes_stops_after_three_tries(local, content):
    stuck = StuckImport(local.store, content)
    for attempt in 1, 2, 3:
        os.kill(stuck.under_way(attempt), signal.SIGKILL)
    job = ended(stuck.lab, stuck.number)
    assert (job.state, job.attempt) == (State.FAILED, 3)
    assert "stopped 3 times" in local.admin.open(f"/cohorts/{stuck.lab.cohort_id}/samples")
    stuck.mend()
    stuck.number = stuck.lab.ask(IMPORT)
    stuck.see_it_done()


def test_a_second_server_on_the_store_is_refused(local):
    command = [COMMAND, "serve", "--home", local.store.home, "--port", "0"]
    second = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert second.returncode == 1
    assert "already running" in second.stderr


def test_an_upload_and_a_job_carry_on_after_the_server_is_killed(local, content):
    lab, stuck, half = new_cohort(local.store), StuckImport(local.store, content), len(content) // 2

    def announce():
        files = [{"name": "a.fcs", "size": len(content), "modified": 1}]
        answer = local.admin.post(f"/cohorts/{lab.cohort_id}/uploads", json={"files": files})
        return answer.json()["uploads"][0]

    local.admin.patch(announce()["address"], content[:half], headers={"Upload-Offset": "0"})
    stuck.under_way()
    local.server.stop(crash=True)
    stuck.mend()
    local.server = start_server(local.store.home, port=local.server.port)
    upload = announce()
    assert upload["offset"] == half
    local.admin.patch(upload["address"], content[half:], headers={"Upload-Offset": str(half)})
    stuck.see_it_done()
    assert eventually(lambda: originals(lab)) == [content]


@pytest.fixture
def small_disk(tmp_path):
    (home := tmp_path / "home").mkdir()
    command = ["mount", "-t", "tmpfs", "-o", "size=24m", "tmpfs", home]
    mounted = (
        sys.platform == "linux" and not subprocess.run(command, capture_output=True).returncode
    )
    require(mounted, "the right to mount a small tmpfs")
    yield home
    subprocess.run(["umount", "--lazy", home], check=True)


def test_a_full_disk_is_explained_and_loses_nothing(small_disk, backup, content):
    def fill(leaving):
        with suppress(OSError), (small_disk / "filler").open("wb", 0) as filler:
            while True:
                filler.write(bytes(4096))
        os.truncate(small_disk / "filler", (small_disk / "filler").stat().st_size - leaving)

    with running(small_disk, backup) as up:
        report, before = up.admin.get("/reports/1.pdf").content, small_lab.results(up.store)
        fill(leaving=0)
        assert "disk is full" in submit(up, content).json()["error"]
        assert up.admin.signed_in

        fill(leaving=len(content) * 3 // 2)  # Room to accept the file, but not to take it in.
        submitted = submit(up, content)
        assert submitted.status_code == 202
        eventually(lambda: re.search("Error in (job|the quick worker)", up.server.log))

        (small_disk / "filler").unlink()
        with up.store.session() as db:  # If even the failure could not be saved, it falls silent.
            db.execute(update(Job).values(heartbeat=now() - jobs.SILENCE))
        if (found := outcome(up, submitted))["state"] == "failed":
            assert "disk is full" in found["message"]
            up.admin.act({"worklist": "retry", "upload": found["submission"]})
        assert outcome(up, submitted)["state"] == "done"
        assert up.admin.get("/reports/1.pdf").content == report
        after = small_lab.results(up.store)
        assert list(after) == [*before, 8]
        assert all(after[number][1] == reports for number, (_, reports) in before.items())
        assert list(small_disk.rglob("*.partial")) == []

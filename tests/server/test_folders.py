import os
import shutil

import pytest
import small_lab
from sqlalchemy import select
from visitors import dashboard, person

from labs import Lab
from marrowmap.core.store.accounts import Role
from marrowmap.core.store.cohorts import Cohort, name_cohort
from marrowmap.core.store.samples import cohort_samples
from marrowmap.core.store.uploads import Upload
from marrowmap.workers import watching


@pytest.fixture
def root(tmp_path, monkeypatch):
    (tmp_path / "exports").mkdir()
    monkeypatch.setenv("MARROWMAP_IMPORT_ROOTS", str(tmp_path / "exports"))
    return tmp_path / "exports"


@pytest.fixture
def site(store, root):
    with dashboard(store) as site:
        yield site


@pytest.fixture
def analyst(site):
    return person(site, "Analyst", Role.ANALYST)


def press(analyst, button, path):
    return analyst.act(button, states={"folder-path": str(path), "folder-cohort": 1})


def test_a_folder_is_imported_with_its_sheet_and_without_its_links(store, analyst, root, lab_files):
    with store.session() as db:
        lab = Lab(store, name_cohort(db, Cohort(), "Cohort").id)
    folder = root / "study"
    folder.mkdir()
    for path in *lab_files[3:5], lab_files[-1]:
        shutil.copy(path, folder)
    (folder / "link.fcs").symlink_to(lab_files[0])
    (folder / "elsewhere").symlink_to(lab_files[0].parent)
    os.mkfifo(folder / "pipe.fcs")
    before = sorted(folder.iterdir())
    for _ in range(2):
        press(analyst, "folder-import", folder)
        lab.work()
    with store.session() as db:
        found = [(sample.info.patient, sample.info.kind) for sample in cohort_samples(db, 1)]
    assert found == [(small_lab.PATIENTS[0], kind) for kind in ("diagnosis", "follow-up")]
    assert sorted(folder.iterdir()) == before


def test_nothing_outside_the_roots_can_be_named(lab, analyst, root, lab_files):
    (root / "way out").symlink_to(lab_files[0].parent)
    root.with_name("exports too").mkdir()
    for path in root / "..", root / "way out", root.with_name("exports too"), "", "a\0b":
        for button in "folder-import", "folder-watch":
            assert "no such folder within" in press(analyst, button, path)


def test_a_watched_file_is_taken_once_and_only_when_finished(lab, site, analyst, root, monkeypatch):
    content = small_lab.write_follow_up(root / "old.fcs").read_bytes()
    press(analyst, "folder-watch", root)
    assert "watched already" in press(analyst, "folder-watch", root)
    watcher, clock = watching.Watcher(lab.store, site.environment), [0]
    monkeypatch.setattr(watching, "monotonic", lambda: clock[0])

    def taken_after(seconds):
        clock[0] += seconds
        watcher.look()
        lab.work()
        with lab.store.session() as db:
            found = db.scalars(select(Upload).where(Upload.id > 8).order_by(Upload.id))
            return [(upload.name, upload.state) for upload in found]

    (root / "day 2").mkdir()
    (root / "day 2" / "half a table.csv").write_text("CD45,CD34\n1,2\n")
    (root / "day 2" / "new.FCS").write_bytes(content[:9000])
    assert taken_after(0) == taken_after(20) == []
    (root / "day 2" / "new.FCS").write_bytes(content)
    assert taken_after(20) == taken_after(20) == []
    assert taken_after(20) == [("day 2/new.FCS", "imported")]
    watcher = watching.Watcher(lab.store, site.environment)  # As after a restart.
    assert len(taken_after(60)) == len(taken_after(60)) == 1
    assert "No patient" in analyst.open("/")

    root.rename(root.with_name("unmounted"))
    taken_after(60)
    assert "no such folder" in analyst.open("/folders")

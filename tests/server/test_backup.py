import json
import shutil
import tarfile
from contextlib import closing
from pathlib import Path

import pytest
import small_lab
from click.testing import CliRunner
from visitors import Visitor, dashboard, person, program

from labs import Lab
from marrowmap.cli import main
from marrowmap.core.errors import InputError
from marrowmap.core.provenance import VERSION
from marrowmap.core.store import uploads
from marrowmap.core.store.accounts import Role
from marrowmap.core.store.backup import back_up, restore
from marrowmap.core.store.cohorts import Cohort, name_cohort
from marrowmap.core.store.files import Files
from marrowmap.core.store.home import Store
from marrowmap.core.store.jobs import State
from marrowmap.core.store.samples import Sample
from marrowmap.core.store.uploads import Upload
from marrowmap.workers.tasks import IMPORT

RELEASES = Path(__file__).with_name("releases")


def test_a_restored_backup_has_the_same_results_and_reports(lab, site, database_url, tmp_path):
    before = person(site, "Admin", Role.ADMIN)
    report = before.get("/reports/1.pdf").content
    copy, home = str(tmp_path / "copy"), str(tmp_path / "restored")
    settings = {"MARROWMAP_DATABASE_URL": database_url, "MARROWMAP_HOME": str(lab.store.home)}
    assert CliRunner().invoke(main, ["backup", copy], env=settings).exit_code == 0
    assert CliRunner().invoke(main, ["restore", copy, "--home", home]).exit_code == 0

    with closing(Store(Path(home))) as store, dashboard(store) as restored:
        store.check()
        assert small_lab.results(store) == small_lab.results(lab.store)
        before.address = restored.at
        assert not before.signed_in
        assert before.sign_in("Admin").ok
        assert before.get("/reports/1.pdf").content == report
        assert report.startswith(b"%PDF")
        assert "exported,sample 5" in before.get("/admin/audit.csv").text
        assert Lab(store, 1).build(k=8).state is State.DONE
    assert Path(copy).stat().st_mode & 0o077 == 0


def test_numbers_of_deleted_rows_are_not_given_again(store, database_url, postgres, tmp_path):
    with store.session() as db:
        db.delete(name_cohort(db, Cohort(), "Gone"))
    back_up(store, tmp_path / "copy")
    other_kind = None if database_url else postgres.new_database()
    with closing(Store(tmp_path / "restored", database_url=other_kind)) as restored:
        restore(tmp_path / "copy", restored)
        with restored.session() as db:
            assert name_cohort(db, Cohort(), "Next").id == 2


def test_a_file_that_is_imported_during_the_backup_is_in_it(lab, tmp_path, monkeypatch):
    content = small_lab.write_follow_up(tmp_path / "late.fcs").read_bytes()
    with lab.store.session() as db:
        upload = Upload(cohort_id=1, name="late.fcs", size=len(content), user="Tester")
        uploads.append(lab.store.files, uploads.begin(db, upload), 0, content)
    lasting = Files.lasting

    def import_first(files):  # The records have been copied, and say that the upload is waiting.
        lab.do(IMPORT)
        return lasting(files)

    monkeypatch.setattr(Files, "lasting", import_first)
    back_up(lab.store, tmp_path / "copy")
    with closing(Store(tmp_path / "restored")) as store:
        restore(tmp_path / "copy", store)
        with store.session() as db:
            assert store.files.original(db.get(Sample, 8).sha256).read_bytes() == content


def test_a_damaged_backup_is_refused_and_leaves_the_home_usable(backup, tmp_path):
    damaged = shutil.copytree(backup, tmp_path / "damaged")
    original = next((damaged / "originals").iterdir())
    original.write_bytes(original.read_bytes()[:-1])
    with closing(Store(tmp_path / "restored")) as store:
        with pytest.raises(InputError, match=f"{original.name} is missing or damaged"):
            restore(damaged, store)
        with pytest.raises(InputError, match="not a whole backup"):
            restore(tmp_path, store)
        restore(backup, store)
        with pytest.raises(InputError, match="nothing is ever overwritten"):
            restore(backup, store)


def test_no_backup_is_made_of_a_store_that_lacks_a_file(lab, tmp_path):
    with pytest.raises(InputError, match="exists already"):
        back_up(lab.store, tmp_path)
    next(lab.store.files.folder("originals").iterdir()).unlink()
    with pytest.raises(InputError, match="is missing"):
        back_up(lab.store, tmp_path / "copy")
    assert list(tmp_path.glob("copy*")) == []


@pytest.mark.parametrize(
    "version", sorted({VERSION, *(p.name[:-7] for p in RELEASES.glob("*.xz"))})
)
def test_the_store_of_each_release_still_opens(version, tmp_path):
    """tests/keep_release_store.py makes the store of a new release."""
    with tarfile.open(RELEASES / f"{version}.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    expected = json.loads((tmp_path / "expected.json").read_text())
    with closing(Store(tmp_path / "home")) as store:
        store.upgrade()
        with dashboard(store) as site:
            signer, api = Visitor(site.at), program(store, site.at)
            assert signer.sign_in("Signer").ok
            assert signer.get("/reports/1.pdf").content == (tmp_path / "report.pdf").read_bytes()
            found = api.get(f"/api/v1/follow-ups/{expected['sample']}").json()
            assert found["state"] == "signed"
            assert found["result"].items() >= expected["result"].items()
            for page in "/", "/cohorts/1/map", "/samples/1", f"/follow-ups/{expected['sample']}":
                assert "cannot be shown" not in signer.open(page)

            with small_lab.write_follow_up(tmp_path / "next.fcs").open("rb") as file:
                form = {"files": {"file": file}, "data": {"patient": expected["patient"]}}
                address = api.post("/api/v1/cohorts/1/follow-ups", **form).headers["Location"]
            Lab(store, 1).work()
            assert api.get(address).json()["state"] == "done"

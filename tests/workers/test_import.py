import io
import zipfile

import numpy as np
import pytest

from marrowmap.core.cytometry.sample import Kind, LabValue
from marrowmap.core.store import sheets, uploads
from marrowmap.core.store.base import now
from marrowmap.core.store.jobs import State
from marrowmap.core.store.samples import cohort_samples, tubes_in_use
from marrowmap.core.store.sheets import SheetState
from marrowmap.core.store.uploads import Upload, UploadState
from marrowmap.workers.tasks import IMPORT


def table(seed, markers="CD3,CD4,CD8"):
    values = np.random.default_rng(seed).normal(2, 0.5, (300, markers.count(",") + 1))
    stream = io.BytesIO()
    np.savetxt(stream, values, delimiter=",", header=markers, comments="")
    return stream.getvalue()


def archive(files):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as packed:
        for name, content in files.items():
            packed.writestr(name, content)
    return stream.getvalue()


def infos(lab):
    with lab.store.session() as db:
        return {sample.info.file: sample.info for sample in cohort_samples(db, lab.cohort_id)}


def left_over(lab, state):
    with lab.store.session() as db:
        return {u.name: u.message for u in uploads.in_state(db, lab.cohort_id, state)}


def sheet_states(lab):
    with lab.store.session() as db:
        return [sheet.state for sheet in sheets.cohort_sheets(db, lab.cohort_id)]


def test_a_bad_file_and_a_duplicate_are_named_and_stop_nothing(offline_lab, small_cohort):
    good = small_cohort.samples[0].path
    job = offline_lab.drop(
        ("cut.fcs", good.read_bytes()[:5000]),
        ("empty.fcs", b""),
        (".DS_Store", b"\0\0\0\1Bud1"),
        good,
        ("copy.fcs", good.read_bytes()),
    )
    assert job.state is State.DONE
    assert list(infos(offline_lab)) == [good.name]
    assert list(left_over(offline_lab, UploadState.DUPLICATE)) == ["copy.fcs"]
    failed = left_over(offline_lab, UploadState.FAILED)
    assert sorted(failed) == ["cut.fcs", "empty.fcs"]
    assert all(message.startswith(name) for name, message in failed.items())
    assert list((offline_lab.store.home / "uploads").iterdir()) == []


def test_a_zip_brings_its_files_and_their_sheet(offline_lab):
    sheet = b"File;Patient;Kind;MRD molecular\na.csv;007;Dx;\nb.csv;007;suivi;<0,02%\n"
    inner = archive({"c.csv": table(3)})
    files = {"run/a.csv": table(1), "run/b.csv": table(2), "run/list.csv": sheet, "more.zip": inner}
    offline_lab.drop(("all.zip", archive(files)))
    found = infos(offline_lab)["all.zip/run/b.csv"]
    assert (found.patient, found.kind) == ("007", Kind.FOLLOW_UP)
    assert found.mrd_molecular == LabValue("below", 0.02)
    assert "zip inside a zip" in left_over(offline_lab, UploadState.FAILED)["all.zip/more.zip"]


def test_a_zip_with_an_escaping_path_imports_nothing(offline_lab):
    offline_lab.drop(("all.zip", archive({"a.csv": table(1), "../b.csv": table(2)})))
    assert infos(offline_lab) == {}
    assert list(left_over(offline_lab, UploadState.FAILED)) == ["all.zip"]
    assert list((offline_lab.store.home / "uploads").iterdir()) == []


def test_a_sheet_may_come_before_its_files(offline_lab):
    offline_lab.drop(("list.csv", b"file,patient\na.csv,P1\n"))
    offline_lab.drop(("a.csv", table(1)))
    assert infos(offline_lab)["a.csv"].patient == "P1"


@pytest.mark.parametrize(
    "second",
    [b"file,patient\na.csv,P2\n", b"file,kind\na.csv,maybe\n", b"file,date\na.csv,03/04/2024\n"],
    ids=["overwrites", "unreadable", "ambiguous"],
)
def test_a_doubtful_sheet_waits_for_a_person(offline_lab, second):
    offline_lab.drop(("a.csv", table(1)), ("first.csv", b"file,patient\na.csv,P1\n"))
    before = infos(offline_lab)
    offline_lab.drop(("second.csv", second))
    assert sheet_states(offline_lab) == [SheetState.APPLIED, SheetState.WAITING]
    assert infos(offline_lab) == before


def test_a_row_that_fits_two_files_labels_neither(offline_lab):
    sheet = ("list.csv", b"file,patient\nx.csv,P1\n")
    offline_lab.drop(sheet, ("a/x.csv", table(1)), ("b/x.csv", table(2)))
    assert [info.patient for info in infos(offline_lab).values()] == [None, None]


def test_tubes_stay_apart_until_their_markers_are_matched(offline_lab):
    lab = offline_lab
    lab.drop(
        ("a.csv", table(1)), ("b.csv", table(2, "CD8,CD3,CD4")), ("c.csv", table(3, "CD3,CD4"))
    )
    with lab.store.session() as db:
        sizes = tubes_in_use(db, lab.cohort_id)
        assert list(sizes.values()) == [2, 1]
        tube = next(iter(sizes))
        kept = [marker for marker in tube.current.panel.markers if marker.name != "CD8"]
        tube.add_version(
            tube.current.panel.edited(markers=kept, ignored=("CD8",)), user="", reason=""
        )
    lab.do(IMPORT)
    with lab.store.session() as db:
        assert list(tubes_in_use(db, lab.cohort_id).values()) == [3]
        shapes = {
            s.preparation.events(lab.store.files).shape for s in cohort_samples(db, lab.cohort_id)
        }
        assert shapes == {(300, 2)}


def test_a_removed_file_can_be_uploaded_again(offline_lab):
    offline_lab.drop(("wrong name.csv", table(1)))
    with offline_lab.store.session() as db:
        cohort_samples(db, offline_lab.cohort_id)[0].removed = now()
    offline_lab.drop(("right name.csv", table(1)))
    assert list(infos(offline_lab)) == ["right name.csv"]


def test_chunks_may_repeat_or_stray_and_the_file_is_still_whole(offline_lab):
    files, content = offline_lab.store.files, table(1)
    with offline_lab.store.session() as db:

        def begin():
            same = {"name": "a.csv", "size": len(content), "modified": 5, "user": "", "details": {}}
            return uploads.begin(db, Upload(cohort_id=offline_lab.cohort_id, **same))

        upload = begin()
        for offset in 0, 0, 3000, 1000:
            uploads.append(files, upload, offset, content[offset : offset + 1000])
        assert (begin(), upload.offset(files)) == (upload, 2000)
        uploads.append(files, upload, 2000, content[2000:])
        assert upload.state is UploadState.RECEIVED
        assert files.upload(upload.token).read_bytes() == content

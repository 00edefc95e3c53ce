"""A rule set from its job to a follow-up's result, with no server."""

import io
import shutil
from dataclasses import replace

import pytest
from pypdf import PdfReader

from labs import Lab
from marrowmap.app.pdf.follow_up import follow_up_pdf
from marrowmap.core.alpods import review
from marrowmap.core.errors import InputError
from marrowmap.core.simulation import simulate_donor
from marrowmap.core.store import erasure, rule_sets
from marrowmap.core.store.caseload import open_case
from marrowmap.core.store.cohorts import Cohort, name_cohort
from marrowmap.core.store.home import Store
from marrowmap.core.store.jobs import State
from marrowmap.core.store.review import edition, sign
from marrowmap.core.store.rule_sets import Learning
from marrowmap.core.store.samples import cohort_samples
from marrowmap.core.store.summaries import summarise
from marrowmap.workers.tasks import COUNT, RULES


@pytest.fixture(scope="module")
def learnt(tissue_sheet, tmp_path_factory):
    """Rules in one cohort; and in another, normal marrows and a follow-up that is mostly blood."""
    folder = tmp_path_factory.mktemp("rules")
    lab = Lab.start(folder / "home")
    lab.drop(tissue_sheet, *sorted(tissue_sheet.parent.glob("*.fcs")))
    assert lab.do(RULES, tube_id=1, label="Tissue", classes=[]).state is State.DONE
    with lab.store.session() as db:
        clinic = Lab(lab.store, name_cohort(db, Cohort(), "Clinic").id)
    diluted = simulate_donor(60).marrow(40_000, blood_percent=80).write(folder / "diluted.fcs")
    normals = sorted(tissue_sheet.parent.glob("marrow*.fcs"))
    rows = [
        "file,patient,kind",
        "diluted.fcs,P1,follow-up",
        *(f"{p.name},{p.stem},normal" for p in normals),
    ]
    clinic.drop(("sheet.csv", "\n".join(rows).encode()), diluted, *normals)
    lab.store.close()
    return clinic


@pytest.fixture
def clinic(learnt, tmp_path):
    store = Store(shutil.copytree(learnt.store.home, tmp_path / "copy"))
    yield Lab(store, learnt.cohort_id)
    store.close()


def follow_up(db, clinic):
    return next(s for s in cohort_samples(db, clinic.cohort_id) if s.info.patient == "P1")


def edit(clinic, change):
    with clinic.store.session() as db:
        learning = db.get(Learning, 1)
        cases = rule_sets.learning_cases(
            clinic.store.files, learning, rule_sets.members(db, learning)
        )
        rule_sets.save_draft(db, learning, learning.edits, change(learning.draft, cases))


def accept_all(rules, _cases):
    for place in range(len(rules.populations)):
        rules = review.judge(rules, place, "accepted")
    return rules


def approve(clinic, *, everywhere=True):
    with clinic.store.session() as db:
        learning = db.get(Learning, 1)
        others = rule_sets.like_tubes(db, learning) if everywhere else []
        rule_sets.approve(db, learning, learning.edits, user="Sam", others=others)


def summary(clinic):
    with clinic.store.session() as db:
        return summarise(db, clinic.store.files, open_case(db, follow_up(db, clinic)))


def test_the_job_learns_what_the_command_does(clinic, tissue_rules):
    with clinic.store.session() as db:
        own = db.get(Learning, 1).draft
    assert [p.conditions for p in own.populations] == [
        p.conditions for p in tissue_rules.populations
    ]


def test_approved_rules_reach_the_follow_up_its_adequacy_and_its_report(clinic):
    with pytest.raises(InputError, match="Accept or reject populations 1"):
        approve(clinic)
    edit(clinic, accept_all)
    approve(clinic, everywhere=False)
    assert summary(clinic).sections == []

    approve(clinic)
    assert summary(clinic).stale == ["the estimate of haemodilution has changed"]
    clinic.do(COUNT, sample_id=summary(clinic).sample)
    found = summary(clinic)
    assert found.result.status == "inadequate"
    assert any("% blood" in problem for problem in found.result.problems)
    assert len(found.sections) == 1
    with clinic.store.session() as db:
        case, files = open_case(db, follow_up(db, clinic)), clinic.store.files
        blood = case.revision.quality.blood_percent
        report = sign(
            db,
            files,
            case,
            lambda *own: follow_up_pdf(files, case.revision, *own),
            seen=edition(case),
            user="Sam",
        )
        text = " ".join(
            " ".join(p.extract_text() for p in PdfReader(io.BytesIO(report.pdf)).pages).split()
        )
    assert "version 2, approved by Sam" in text
    assert f"About {blood:.0f}% of the cells come from blood" in text


def test_an_approved_version_stays_as_it_was_while_the_draft_moves_on(clinic):
    edit(clinic, accept_all)
    approve(clinic)
    before = summary(clinic).sections

    def widen(rules, cases):
        return review.move_limits(
            rules, 0, cases, rules.populations[0].conditions[0].marker, -1, None
        )

    edit(clinic, widen)
    assert summary(clinic).sections == before
    with clinic.store.session() as db:
        learning = db.get(Learning, 1)
        draft, frozen = learning.draft, rule_sets.approvals(db, learning)[0].rules
        assert sum(draft.class_means(0)) > sum(frozen.class_means(0))
        assert (draft.populations[0].status, bool(draft.edited_score)) == ("proposed", True)
        with pytest.raises(InputError, match="Somebody else"):
            rule_sets.save_draft(db, learning, learning.edits - 1, frozen)
    edit(clinic, lambda rules, cases: accept_all(review.restore_limits(rules, 0, cases), cases))
    with clinic.store.session() as db:
        assert db.get(Learning, 1).draft == frozen


def test_changed_and_deleted_samples_are_owned_up_to(clinic):
    edit(clinic, lambda rules, _: review.annotate(rules, 0, name="", comment="High in Donor3"))
    with clinic.store.session() as db:
        files, learning = clinic.store.files, db.get(Learning, 1)
        erasure.erase(db, files, "Donor3", erasure.holdings(db, files, "Donor3"))
        own = rule_sets.members(db, learning)
        own[0].sample.info = replace(own[0].sample.info, labels={})
        assert rule_sets.staleness(db, learning, own) == [
            "it was learnt from 2 samples since removed",
            "the class of 1 sample has changed",
        ]
        assert "Donor3" not in learning.draft.model_dump_json()
    with pytest.raises(InputError, match="has been deleted"):
        edit(clinic, lambda rules, cases: review.restore_limits(rules, 0, cases))

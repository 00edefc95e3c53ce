"""A follow-up as plain data: what its page, its report and a lab's other systems are all told."""

import datetime

from pydantic import BaseModel
from sqlalchemy.orm import Session

from marrowmap.core import mrd, wording
from marrowmap.core.cytometry.sample import Kind, LabValue
from marrowmap.core.mrd.opinions import Opinion
from marrowmap.core.provenance import RESEARCH_USE
from marrowmap.core.section import Section
from marrowmap.core.store.atlases import newest_atlas
from marrowmap.core.store.caseload import Case, Caseload, CaseState
from marrowmap.core.store.files import Files
from marrowmap.core.store.revisions import Change, Revision, history, signed_reports
from marrowmap.core.store.samples import Sample
from marrowmap.core.store.second_opinions import haemodilution, second_opinions


class Timepoint(BaseModel, frozen=True):
    """One of a patient's samples."""

    sample: int
    kind: Kind | None
    date: datetime.date | None
    tube: str
    state: CaseState | None
    """None unless it is a follow-up."""
    result: mrd.Result | None
    """None if there is none, or it was counted as another patient's."""
    mrd_flow: LabValue | None
    mrd_molecular: LabValue | None


class ClusterSummary(BaseModel, frozen=True):
    number: int
    origin: mrd.Origin
    phenotype: str
    found: int
    counted: int | None
    """Its events in the result, or None if it is left out."""
    why: str
    """Why it is suspect."""
    review: str
    """What a person decided, who and why; empty if nobody has."""


class Signature(BaseModel, frozen=True):
    number: int
    signer: str
    signed: datetime.datetime
    comment: str


class ReportSummary(Signature, frozen=True):
    id: int
    sha256: str
    patient: str | None
    result: mrd.Result


class Summary(BaseModel, frozen=True):
    sample: int
    cohort: str
    simulated: bool
    patient: str | None
    date: datetime.date | None
    tube: str
    state: CaseState
    problem: str
    """Why it cannot be counted now."""
    stale: list[str]
    result: mrd.Result | None
    """The present result, which is final only where ``state`` is signed."""
    diagnosis: str
    clusters: list[ClusterSummary]
    warnings: list[str]
    """From the preparation of the file."""
    agreement: list[Opinion]
    sections: list[Section]
    tubes: list[Timepoint]
    """Those of the specimen, this one included."""
    joint_status: mrd.Status | None
    """None until a tube is positive, or every tube has a result that is up to date."""
    timeline: list[Timepoint]
    molecular_cutoff: float
    amendment: str
    """The reason for the last one."""
    reports: list[ReportSummary]
    """The last is in force."""
    versions: dict[str, str]
    notice: str = RESEARCH_USE


def summarise(db: Session, files: Files, case: Case) -> Summary:
    sample, revision = case.sample, case.revision
    past, stale = history(db, sample.id), out_of_date(db, files, case)
    patient = revision and revision.examination.patient
    tubes = [timepoint(case.caseload, tube.sample) for tube in case.tubes]
    cleaning = revision.examination.preparation.warnings if revision else ()
    statuses = [t.result.status for t in tubes if t.result and t.state != CaseState.OUT_OF_DATE]
    settled = len(statuses) == len(tubes) or mrd.Status.POSITIVE in statuses
    return Summary(
        sample=sample.id,
        cohort=sample.cohort.name,
        simulated=sample.cohort.simulated,
        patient=sample.info.patient,
        date=sample.info.date,
        tube=sample.tube.name if sample.tube else "",
        state=CaseState.OUT_OF_DATE if stale and case.state != CaseState.SIGNED else case.state,
        problem=case.obstacle,
        stale=stale,
        result=case.result,
        diagnosis=patient.summary if patient else "",
        clusters=_clusters(files, revision, [*past]) if revision else [],
        warnings=list(filter(None, [case.anachronism, *cleaning])),
        agreement=case.opinions,
        sections=second_opinions(db, files, sample) if sample.preparation else [],
        tubes=tubes,
        joint_status=mrd.joint_status(statuses) if settled else None,
        timeline=timeline(case.caseload, sample),
        molecular_cutoff=case.caseload.cutoffs.molecular,
        amendment=next((r.reason for r in reversed(past) if r.change is Change.REOPENED), ""),
        reports=[
            ReportSummary(
                id=report.id,
                number=report.number,
                signer=report.revision.user,
                signed=report.revision.created,
                comment=report.revision.reason,
                sha256=report.sha256,
                patient=report.revision.patient,
                result=report.revision.result,
            )
            for report in signed_reports(db, sample.id)
        ],
        versions=_versions(db, revision) if revision else {},
    )


def out_of_date(db: Session, files: Files, case: Case) -> list[str]:
    """``case.stale``, and what is too slow to check for a whole worklist."""
    if case.revision is None or case.stale:
        return case.stale
    same = haemodilution(db, files, case.sample) == case.revision.quality.blood_percent
    return [] if same else ["the estimate of haemodilution has changed"]


def timeline(caseload: Caseload, sample: Sample) -> list[Timepoint]:
    return [timepoint(caseload, other) for other in caseload.same_patient(sample)]


def timepoint(caseload: Caseload, sample: Sample) -> Timepoint:
    case, info = caseload.case(sample), sample.info
    return Timepoint(
        sample=sample.id,
        kind=info.kind,
        date=info.date,
        tube=sample.tube.name if sample.tube else "",
        state=case.state if info.kind is Kind.FOLLOW_UP else None,
        result=None if case.misattributed else case.result,
        mrd_flow=info.mrd_flow,
        mrd_molecular=info.mrd_molecular,
    )


def _clusters(files: Files, revision: Revision, past: list[Revision]) -> list[ClusterSummary]:
    reviews = {
        step.cluster: f"{step.title} ({step.user}): {step.reason}"
        for step in past
        if step.cluster in revision.decisions
    }
    return [
        ClusterSummary(
            number=cluster.number,
            origin=cluster.origin,
            phenotype=cluster.phenotype,
            found=len(cluster.rows),
            counted=revision.result.cluster_events.get(cluster.number),
            why=cluster.reason,
            review=reviews.get(cluster.number, ""),
        )
        for cluster in revision.examination.findings(files).clusters
    ]


def _versions(db: Session, revision: Revision) -> dict[str, str]:
    examination = revision.examination
    preparation, pool = examination.preparation, examination.pool
    diagnosis = examination.patient and examination.patient.preparation.sample
    atlas = newest_atlas(db, pool.tube_id)
    return {
        "Software": f"MarrowMap {examination.software}",
        "Panel": f"{preparation.version.tube.name}, version {preparation.version.number}",
        "Normal pool": f"Version {pool.number}, {wording.count(pool.size, 'marrow')}",
        "Diagnosis": f"Sample {diagnosis.id}, {diagnosis.info.date or 'undated'}"
        if diagnosis
        else "None",
        "Atlas": f"Version {atlas.number}" if atlas else "None",
        "Instrument": preparation.report.instrument or "Not recorded",
        "Result": f"Sample {revision.sample_id}, examination {examination.id}",
        "File (SHA-256)": preparation.sample.sha256,
    }

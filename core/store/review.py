"""What people do to a count: decide on its clusters, sign it, and open it again."""

import hashlib
from collections.abc import Callable

from sqlalchemy.orm import Session

from marrowmap.core import mrd
from marrowmap.core.errors import InputError
from marrowmap.core.provenance import fingerprint
from marrowmap.core.store.base import now
from marrowmap.core.store.caseload import Case
from marrowmap.core.store.files import Files
from marrowmap.core.store.revisions import (
    LOCKED,
    OVERTAKEN,
    Change,
    Revision,
    SignedReport,
    append,
    signed_reports,
)
from marrowmap.core.store.summaries import Signature, Summary, out_of_date, summarise

LONGEST_REASON = 1000


def edition(case: Case) -> str:
    """Names what a page showed. A write quotes it, and is refused if things have moved on."""
    return fingerprint(case.revision and case.revision.id, case.sample.info)


def decide(
    db: Session,
    files: Files,
    case: Case,
    cluster: int,
    decision: mrd.Decision,
    *,
    seen: str,
    user: str,
) -> Revision:
    last = _open_revision(db, files, case, seen)
    reason = _words(decision.reason, needed="Give a reason. It goes in the report.")
    decisions = {**last.decisions, cluster: decision.model_copy(update={"reason": reason})}
    change = Change.REDRAWN if decision.polygon else Change.ACCEPTED
    revision = last.followed_by(
        change if decision.accept else Change.REJECTED,
        user=user,
        reason=reason,
        cluster=cluster,
        decisions=decisions,
        result=last.result_with(files, decisions),
    )
    return append(db, revision)


def sign(
    db: Session,
    files: Files,
    case: Case,
    render: Callable[[Summary, Signature], bytes],
    *,
    seen: str,
    user: str,
    comment: str = "",
) -> SignedReport:
    """Lock the result, and keep the PDF that ``render`` makes of it."""
    last = _open_revision(db, files, case, seen)
    if last.patient is None:
        raise InputError("A report needs a patient. Give one under “Correct the details”.")
    number = len(signed_reports(db, last.sample_id)) + 1
    signature = Signature(number=number, signer=user, signed=now(), comment=_words(comment))
    pdf = render(summarise(db, files, case), signature)
    revision = last.followed_by(
        Change.SIGNED,
        user=user,
        reason=signature.comment,
        created=signature.signed,
        date=case.sample.info.date,
    )
    sha256 = hashlib.sha256(pdf).hexdigest()
    report = SignedReport(revision=append(db, revision), number=number, sha256=sha256, pdf=pdf)
    db.add(report)
    return report


def reopen(db: Session, case: Case, *, seen: str, user: str, reason: str) -> Revision:
    """Open an amendment. The signed report stays in force until the next is signed."""
    last = _seen_revision(case, seen)
    if not last.locked:
        raise InputError("Only a signed report can be amended.")
    reason = _words(reason, needed="Give the reason for the amendment. It goes in the new report.")
    return append(db, last.followed_by(Change.REOPENED, user=user, reason=reason))


def _seen_revision(case: Case, seen: str) -> Revision:
    if case.revision is None or seen != edition(case):
        raise InputError(OVERTAKEN)
    return case.revision


def _open_revision(db: Session, files: Files, case: Case, seen: str) -> Revision:
    last = _seen_revision(case, seen)
    if last.locked:
        raise InputError(LOCKED)
    if changes := out_of_date(db, files, case):
        raise InputError(f"This result is out of date: {', and '.join(changes)}. Count it again.")
    case.inputs.check_settled()
    return last


def _words(text: str, *, needed: str = "") -> str:
    text = " ".join(text.split())
    if needed and not text:
        raise InputError(needed)
    if len(text) > LONGEST_REASON:
        raise InputError(f"That is past the limit of {LONGEST_REASON:,} characters. Shorten it.")
    return text

"""Signing a follow-up, its reports, and their amendment."""

from functools import partial
from typing import Any

import flask
from dash import Input, Output, State, dcc, html
from dash.development.base_component import Component

from marrowmap.app import results
from marrowmap.app.components import ui
from marrowmap.app.components.cluster_review import SHOWN, shown_case
from marrowmap.app.site import Site, Visit, refresh, tell
from marrowmap.core import wording
from marrowmap.core.errors import InputError
from marrowmap.core.store import review
from marrowmap.core.store.accounts import Role
from marrowmap.core.store.base import fetch
from marrowmap.core.store.caseload import Case, CaseState, open_case
from marrowmap.core.store.revisions import SignedReport
from marrowmap.core.store.samples import Sample
from marrowmap.core.store.summaries import ReportSummary, Signature, Summary, summarise


def report_card(visit: Visit, summary: Summary) -> Component:
    def row(report: ReportSummary) -> list[Any]:
        link = html.A(f"Report {report.number}", href=f"/reports/{report.id}.pdf", download="")
        force = (
            ui.badge("In force", "good") if report is summary.reports[-1] else ui.badge("Replaced")
        )
        signed = f"{report.signer}, {wording.moment(report.signed)}"
        return [
            link,
            force,
            report.patient,
            results.headline(report.result),
            signed,
            report.comment,
        ]

    header = ["Report", "State", "Patient", "Result", "Signed by", "Comment"]
    reports = ui.table(header, map(row, reversed(summary.reports))) if summary.reports else None
    locked = summary.state is CaseState.SIGNED
    step = _amending(visit, open=bool(summary.stale)) if locked else _signing(visit, summary)
    return ui.card("Report", reports, step, id="report")


def _signing(visit: Visit, summary: Summary) -> Component:
    assert summary.result is not None
    if summary.stale:
        return ui.hint("It can be signed once it has been counted again.")
    draft = ui.download_button("Preview the PDF", f"/follow-ups/{summary.sample}/draft.pdf")
    if not visit.may(Role.SIGNER):
        return ui.row(html.P("This result awaits a signer."), draft)
    return ui.stack(
        html.P(
            [
                f"You are signing for {summary.patient or 'a sample with no patient'}: ",
                html.Strong(f"{results.headline(summary.result)}. "),
                "The result is then locked, and only an amendment can change it.",
            ]
        ),
        ui.row(
            ui.field("Comment for the report (optional)", _text("sign-comment"), wide=True),
            ui.button("Sign the report", "sign", "primary"),
            draft,
        ),
    )


def _amending(visit: Visit, *, open: bool) -> Component:
    if not visit.may(Role.SIGNER):
        return ui.hint("The result is locked. A signer can open an amendment.")
    return ui.fold(
        "Amend the report",
        ui.hint("The signed report is kept, and stays in force until the amendment is signed."),
        ui.row(
            ui.field("Reason for the amendment", _text("amend-reason"), wide=True),
            ui.button("Open an amendment", "amend"),
        ),
        open=open,
    )


def _text(id: str) -> Component:
    return dcc.Input(id=id, value="", maxLength=review.LONGEST_REASON, autoComplete="off")


def _render(visit: Visit, case: Case, summary: Summary, signature: Signature | None) -> bytes:
    from marrowmap.app.pdf.follow_up import follow_up_pdf  # Slow to import, and seldom needed.

    assert case.revision is not None
    return follow_up_pdf(visit.store.files, case.revision, summary, signature)


def register(site: Site) -> None:
    @site.action(
        Role.SIGNER,
        Input("sign", "n_clicks"),
        State("sign-comment", "value"),
        State("review-lasso", "data"),
        State(SHOWN, "data"),
        running=[(Output("sign", "disabled"), True, False)],
    )
    def sign(
        visit: Visit, _clicks: int, comment: str | None, lasso: Any, shown: dict[str, Any]
    ) -> None:
        if lasso:
            raise InputError("Save or discard the gate that you have drawn first.")
        case = shown_case(visit, shown)
        report = review.sign(
            visit.db,
            visit.store.files,
            case,
            partial(_render, visit, case),
            seen=shown["edition"],
            user=visit.user.name,
            comment=comment or "",
        )
        visit.record("signed", case.sample, f"report {report.number}, SHA-256 {report.sha256}")
        tell(f"Report {report.number} is signed.")
        refresh()

    @site.action(
        Role.SIGNER,
        Input("amend", "n_clicks"),
        State("amend-reason", "value"),
        State(SHOWN, "data"),
    )
    def amend(visit: Visit, _clicks: int, reason: str | None, shown: dict[str, Any]) -> None:
        case, who = shown_case(visit, shown), {"seen": shown["edition"], "user": visit.user.name}
        revision = review.reopen(visit.db, case, reason=reason or "", **who)
        visit.record("changed", case.sample, f"opened an amendment, in revision {revision.number}")
        tell("The result can be changed again. Sign it when you have finished.")
        refresh()

    @site.route("/reports/<int:report_id>.pdf", Role.VIEWER)
    def signed(visit: Visit, report_id: int) -> flask.Response:
        report = fetch(visit.db, SignedReport, report_id)
        sample = fetch(visit.db, Sample, report.revision.sample_id)
        name = sample.cohort.file_name(f"sample-{sample.id}-report-{report.number}.pdf")
        return visit.download(sample, name, report.pdf)

    @site.route("/follow-ups/<int:sample_id>/draft.pdf", Role.VIEWER)
    def draft(visit: Visit, sample_id: int) -> flask.Response:
        case = open_case(visit.db, sample := fetch(visit.db, Sample, sample_id))
        summary = summarise(visit.db, visit.store.files, case)
        if summary.state not in (CaseState.AWAITING_REVIEW, CaseState.AMENDING):
            raise InputError(f"This follow-up has no draft, since it is {summary.state}.")
        name = sample.cohort.file_name(f"sample-{sample.id}-draft.pdf")
        return visit.download(sample, name, _render(visit, case, summary, None))

"""Approving a rule set, and its versions."""

from collections.abc import Sequence
from typing import Any

from dash import ALL, Input, State, ctx, dcc, html
from dash.development.base_component import Component

from marrowmap.app.components import ui
from marrowmap.app.components.rules_shown import SHOWN, Shown
from marrowmap.app.site import Site, Visit, tell
from marrowmap.core import wording
from marrowmap.core.alpods.review import approval_obstacle
from marrowmap.core.store import rule_sets
from marrowmap.core.store.accounts import Role
from marrowmap.core.store.base import fetch, now
from marrowmap.core.store.cohorts import CohortTube
from marrowmap.core.store.rule_sets import Approval


def approval_card(shown: Shown, versions: Sequence[Approval]) -> Component:
    def row(version: Approval) -> list[Any]:
        name = f"Version {version.number}"
        cohorts = wording.listing([use.tube.cohort.name for use in version.uses])
        withdraw = ui.button("Withdraw", {"rules-withdraw": version.id}, "danger")
        return [
            name
            if version is shown.approval
            else dcc.Link(name, shown.address(version=version.id)),
            version.user,
            wording.day(version.created),
            f"Retired on {wording.day(version.retired)}" if version.retired else cohorts,
            withdraw if shown.visit.may(Role.SIGNER) and not version.retired else None,
        ]

    header = ["Version", "Approved by", "On", "Runs in", ""]
    return ui.card(
        "Approval",
        ui.hint("An approved version is frozen, and shows on each follow-up's page and report."),
        ui.table(header, map(row, versions)) if versions else None,
        None if shown.approval else _form(shown, versions),
    )


def _form(shown: Shown, versions: Sequence[Approval]) -> Component | None:
    if obstacle := approval_obstacle(shown.rules):
        return html.P(obstacle)
    if not shown.visit.may(Role.SIGNER):
        return html.P("The review is complete. Approval needs the signer role.")
    current = next((version for version in versions if not version.retired), None)
    like = rule_sets.like_tubes(shown.visit.db, shown.learning)
    if current and current.rules == shown.rules and not like:
        return None
    ticked = [use.tube_id for use in current.uses if use.tube in like] if current else []
    options: Any = [
        {"value": tube.id, "label": f"{tube.cohort.name} ({tube.name})"} for tube in like
    ]
    others = [
        html.Legend("Also run on the follow-ups of", className="hint"),
        dcc.Checklist(options, ticked, id="rules-others"),
    ]
    number = versions[0].number + 1 if versions else 1
    return ui.stack(
        html.Fieldset(others, hidden=not like),
        ui.row(ui.button(f"Approve as version {number}", "rules-approve", "primary")),
    )


def register(site: Site) -> None:
    @site.action(
        Role.SIGNER, Input("rules-approve", "n_clicks"), State("rules-others", "value"), SHOWN
    )
    def approve(visit: Visit, _clicks: int, others: list[int], state: dict[str, Any]) -> None:
        shown = Shown.open(visit, state)
        tubes = [fetch(visit.db, CohortTube, number) for number in others or ()]
        version = rule_sets.approve(
            visit.db, shown.learning, state["edits"], user=visit.user.name, others=tubes
        )
        visit.record("signed", version, f"approved as version {version.number}")
        tell(f"Version {version.number} is approved.")
        shown.redraw()

    @site.action(Role.SIGNER, Input({"rules-withdraw": ALL}, "n_clicks"), SHOWN)
    def withdraw(visit: Visit, _clicks: list[int], state: dict[str, Any]) -> None:
        version = fetch(visit.db, Approval, ctx.triggered_id["rules-withdraw"])
        version.retired = version.retired or now()
        visit.record("changed", version, "withdrawn")
        tell(f"Version {version.number} no longer runs on follow-ups.")
        Shown.open(visit, state).redraw()

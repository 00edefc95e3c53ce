"""Correcting a follow-up's patient and date, and adding the lab's values as they come in."""

from typing import Any

from dash import Input, State, dcc
from dash.development.base_component import Component

from marrowmap.app.components import ui
from marrowmap.app.components.cohort_frame import cohort_address
from marrowmap.app.site import Site, Visit, refresh, tell
from marrowmap.core.errors import InputError
from marrowmap.core.store.accounts import Role
from marrowmap.core.store.base import fetch
from marrowmap.core.store.caseload import Case, open_case
from marrowmap.core.store.revisions import OVERTAKEN
from marrowmap.core.store.samples import Sample
from marrowmap.workers.follow_ups import DETAILS, with_details
from marrowmap.workers.tasks import COUNT


def details_fold(visit: Visit, case: Case) -> Component | None:
    if case.sample.removed or not visit.may(Role.ANALYST):
        return None
    sample, seen = case.sample, _details(case.sample)
    fields = [
        ui.field(field.title, dcc.Input(id=f"details-{key}", value=seen[key], autoComplete="off"))
        for key, field in DETAILS.items()
    ]
    table = dcc.Link("the cohort's samples", cohort_address(sample.cohort_id))
    return ui.fold(
        "Correct the details",
        ui.card(
            None,
            ui.row(*fields, ui.button("Save the details", "details-save")),
            ui.hint(
                f"The file is {sample.info.file}. If it is the wrong one, remove it from ",
                table,
                ".",
            ),
            dcc.Store("details-seen", data={"sample": sample.id, "details": seen}),
        ),
        open=sample.info.patient is None,
    )


def _details(sample: Sample) -> dict[str, str]:
    return {key: field.text(sample.info) for key, field in DETAILS.items()}


def register(site: Site) -> None:
    @site.action(
        Role.ANALYST,
        Input("details-save", "n_clicks"),
        State("details-seen", "data"),
        *(State(f"details-{key}", "value") for key in DETAILS),
    )
    def save(visit: Visit, _clicks: int, seen: dict[str, Any], *typed: str | None) -> None:
        sample = fetch(visit.db, Sample, seen["sample"])
        visit.db.refresh(sample, with_for_update=True)
        if sample.removed or _details(sample) != seen["details"]:
            raise InputError(OVERTAKEN)
        sample.info = with_details(sample.info, dict(zip(DETAILS, typed, strict=True)))
        changed = [
            DETAILS[k].title for k, text in _details(sample).items() if text != seen["details"][k]
        ]
        if not changed:
            return tell("Nothing was changed.")
        visit.record("changed", sample, f"edited {', '.join(changed)}")
        if sample.preparation and open_case(visit.db, sample).wants_count:
            COUNT.enqueue(
                visit.db, user=visit.user.name, cohort_id=sample.cohort_id, sample_id=sample.id
            )
        tell("The details are saved.")
        return refresh()

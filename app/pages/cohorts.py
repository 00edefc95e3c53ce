"""The list of cohorts, where a new one is made."""

from dash import Input, State, dcc
from dash.development.base_component import Component
from sqlalchemy import select

from marrowmap.app.components import ui
from marrowmap.app.components.cohort_frame import cohort_address, simulated_badge
from marrowmap.app.site import MenuItem, Site, Visit, go_to
from marrowmap.core import wording
from marrowmap.core.store.accounts import Role
from marrowmap.core.store.atlases import newest_atlas
from marrowmap.core.store.cohorts import Cohort, name_cohort
from marrowmap.core.store.samples import tubes_in_use


def layout(visit: Visit) -> Component:
    cohorts = visit.db.scalars(select(Cohort).order_by(Cohort.name)).all()
    listing = ui.empty(
        "No cohorts yet",
        "A cohort holds the diagnoses, follow-ups and normal marrows that share a map.",
    )
    if cohorts:
        rows = [_row(visit, cohort) for cohort in cohorts]
        listing = ui.card(None, ui.table(["Cohort", "Samples", "Atlas", "Created"], rows))
    name = dcc.Input(id="cohort-name", maxLength=100, autoComplete="off")
    form = ui.row(
        ui.field("Name", name, wide=True),
        ui.button("Create the cohort", "cohort-create", "primary"),
    )
    new = ui.card("New cohort", form) if visit.may(Role.ANALYST) else None
    return ui.stack(ui.heading("Cohorts"), listing, new)


def _row(visit: Visit, cohort: Cohort) -> list[object]:
    sizes = tubes_in_use(visit.db, cohort.id)
    atlas = newest_atlas(visit.db, next(iter(sizes)).id) if sizes else None
    link = dcc.Link(cohort.name, cohort_address(cohort.id, "map" if atlas else "samples"))
    return [
        ui.row(link, simulated_badge(cohort)),
        f"{sum(sizes.values()):,}",
        f"Version {atlas.number}" if atlas else "Not built",
        wording.day(cohort.created),
    ]


def register(site: Site) -> None:
    site.menu.append(MenuItem(20, "Cohorts", "/cohorts", Role.VIEWER))
    site.page("/cohorts")(layout)

    @site.action(
        Role.ANALYST,
        Input("cohort-create", "n_clicks"),
        Input("cohort-name", "n_submit"),
        State("cohort-name", "value"),
    )
    def create(visit: Visit, _clicks: int, _submits: int, name: str | None) -> None:
        cohort = name_cohort(visit.db, Cohort(), name)
        visit.record("changed", cohort, "created")
        go_to(cohort_address(cohort.id))

"""What a cohort's pages share: its name, its tabs, and the choice of tube."""

from typing import Any
from urllib.parse import urlencode

from dash import html
from dash.development.base_component import Component

from marrowmap.app.components import ui
from marrowmap.app.site import Visit
from marrowmap.core import wording
from marrowmap.core.store.cohorts import Cohort, CohortTube
from marrowmap.core.store.samples import tubes_in_use


def cohort_address(cohort_id: int, tab: str = "samples", **query: object) -> str:
    given = urlencode({name: value for name, value in query.items() if value is not None})
    return f"/cohorts/{cohort_id}/{tab}" + (f"?{given}" if given else "")


def cohort_page(visit: Visit, cohort: Cohort, tab: str, *children: Any) -> Component:
    """``children`` under the cohort's bar, on which ``tab`` is current."""
    tube = visit.query.get("tube")
    links = [
        ui.nav_link(
            item.title,
            cohort_address(cohort.id, item.address, tube=tube),
            current=item.address == tab,
        )
        for item in sorted(visit.site.cohort_tabs)
        if visit.may(item.role)
    ]
    bar = [html.H1(cohort.name), simulated_badge(cohort), ui.nav("Cohort", links)]
    return ui.stack(html.Div(bar, className="cohort-bar"), *children)


def simulated_badge(cohort: Cohort) -> Component | None:
    return ui.badge("Simulated data", "caution") if cohort.simulated else None


def choose_tube(
    visit: Visit, cohort: Cohort, tab: str
) -> tuple[CohortTube | None, Component | None]:
    """The tube in the address, or else the largest; and links to the others, if there are any."""
    sizes = tubes_in_use(visit.db, cohort.id)
    wanted = (tube for tube in sizes if str(tube.id) == visit.query.get("tube"))
    chosen = next(wanted, next(iter(sizes), None))
    links = [
        ui.nav_link(
            f"{tube.name} ({wording.count(size, 'sample')})",
            cohort_address(cohort.id, tab, tube=tube.id),
            current=tube is chosen,
        )
        for tube, size in sizes.items()
    ]
    return chosen, ui.nav("Tube", links) if len(links) > 1 else None


def no_samples(cohort: Cohort) -> Component:
    add = ui.link_button("Add samples", cohort_address(cohort.id), "primary")
    return ui.empty("No samples yet", "Drop the cohort's files on its Samples page.", add)

"""What the worklist, a follow-up and a patient all show of a result."""

from collections.abc import Sequence
from typing import Any

from dash import dcc, html
from dash.development.base_component import Component

from marrowmap.app import results
from marrowmap.app.components import ui
from marrowmap.app.components.graph import graph
from marrowmap.app.figures.style import caption
from marrowmap.app.figures.timeline import scales, timeline_figure
from marrowmap.core.cytometry.sample import Kind
from marrowmap.core.mrd import Result, Status
from marrowmap.core.section import Section
from marrowmap.core.store.caseload import Caseload, CaseState
from marrowmap.core.store.samples import Sample
from marrowmap.core.store.summaries import Timepoint

STATUS_TONES: dict[Status, ui.Tone] = {
    Status.POSITIVE: "problem",
    Status.BELOW_CUTOFF: "caution",
    Status.DETECTED: "caution",
    Status.INADEQUATE: "info",
    Status.NOT_DETECTED: "good",
}
_STATE_TONES: dict[CaseState, ui.Tone] = {
    CaseState.FAILED: "problem",
    CaseState.OUT_OF_DATE: "caution",
    CaseState.SIGNED: "good",
}


def state_badge(state: CaseState) -> Component:
    return ui.badge(state.capitalize(), _STATE_TONES.get(state, "info"))


def verdict(result: Result, *more: Any) -> Component:
    """The status and its one figure, large."""
    return html.Div(
        [html.H2(results.headline(result)), html.P(result.status.meaning), *more],
        className=f"verdict {STATUS_TONES[result.status]}",
    )


def sample_address(sample_id: int, kind: Kind | None) -> str:
    return f"/{'follow-ups' if kind is Kind.FOLLOW_UP else 'samples'}/{sample_id}"


def sample_links(sample: Sample) -> list[Component]:
    """To the pages of its result and of its patient, where it has them."""
    links = {
        "MRD result": sample.info.kind is Kind.FOLLOW_UP and f"/follow-ups/{sample.id}",
        "Patient": sample.info.patient and f"/patients/{sample.id}",
    }
    return [ui.link_button(text, address) for text, address in links.items() if address]


def course_graph(caseload: Caseload, points: Sequence[Timepoint], *, simulated: bool) -> Component:
    panels = scales(points, flow=caseload.cutoffs.flow, molecular=caseload.cutoffs.molecular)
    if not panels:
        return ui.hint("There is nothing to plot until a dated sample has an MRD value.")
    figure = timeline_figure(panels, caption=caption(simulated))
    return graph(figure, id="course", label="MRD over time", height=130 + 130 * len(panels))


def course_table(points: Sequence[Timepoint], *, shown: int | None = None) -> Component:
    several = len({point.tube for point in points}) > 1

    def row(point: Timepoint) -> list[Any]:
        name = [(point.kind or "sample").capitalize(), point.tube if several else ""]
        text = ", ".join(filter(None, name))
        link = dcc.Link(text, sample_address(point.sample, point.kind))
        here = f"{text} (this page)" if point.sample == shown else None
        state = point.state and state_badge(point.state)
        return [here or link, str(point.date or "Undated"), *results.timeline_row(point), state]

    return ui.table(["Sample", "Date", *results.TIMELINE_HEADER, "Review"], map(row, points))


def section_card(section: Section) -> Component:
    rows = ui.table(section.table[0], section.table[1:]) if section.table else None
    more = [dcc.Link("More", section.address)] if section.address else []
    return ui.card(section.title, *map(html.P, section.lines), rows, actions=more)

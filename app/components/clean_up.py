"""A sample's clean-up, step by step, with gates that can be redrawn."""

from typing import Any

from dash import ALL, Input, Output, State, ctx, dcc, html, set_props
from dash.development.base_component import Component
from dash.exceptions import PreventUpdate

from marrowmap.app.components import ui
from marrowmap.app.components.graph import graph
from marrowmap.app.figures import style
from marrowmap.app.figures.dot_plot import Cells, dot_plot, drawn_polygon
from marrowmap.app.site import Site, Visit, refresh
from marrowmap.core import wording
from marrowmap.core.cytometry.gates import Gate, Step
from marrowmap.core.cytometry.panel import DRAWN_STEPS
from marrowmap.core.cytometry.preparation import StepPlot, plot_steps
from marrowmap.core.errors import InputError
from marrowmap.core.store.accounts import Role
from marrowmap.core.store.base import fetch
from marrowmap.core.store.samples import Sample
from marrowmap.workers.tasks import IMPORT

_ORIGINS = {
    "automatic": "Automatic",
    "panel": "The panel's gate",
    "redrawn": "Redrawn for this sample",
    "skipped": "Skipped",
}
# Callbacks on patterns also fire as the page is left, so their states are patterns too.
_SAMPLE, _DRAFT = {"clean-up-state": "sample"}, {"clean-up-state": "draft"}


def clean_up(visit: Visit, sample: Sample) -> Component:
    assert sample.tube is not None
    if not sample.tube.current.panel.steps:
        return ui.card("Clean-up", html.P("The panel has no clean-up, so every event is kept."))
    how = "Removed events are orange."
    if visit.may(Role.ANALYST):
        how += " To redraw a gate, draw round the events to keep."
    return ui.card(
        "Clean-up",
        ui.hint(how),
        html.Div(ui.hint("Reading the file…"), id="clean-up"),
        dcc.Store(_SAMPLE, data={"id": sample.id, "seen": _state(sample)}),
        dcc.Store(_DRAFT, data=None),
    )


def _state(sample: Sample) -> str:
    assert sample.tube is not None
    return sample.recipe(sample.tube.current)


def _steps(visit: Visit, sample: Sample, draft: dict[str, Any] | None) -> list[StepPlot]:
    """The steps as they are, or as they would be with the ``draft`` gate."""
    assert sample.tube is not None
    gates = sample.gates | ({Step(draft["step"]): Gate(**draft["gate"])} if draft else {})
    return plot_steps(sample.recording(visit.store.files), sample.tube.current.panel, gates=gates)


def _plot(plot: StepPlot, *, editable: bool, drafted: bool) -> Component:
    report, step = plot.report, plot.report.step
    drawable = editable and step in DRAWN_STEPS
    figure = dot_plot(
        plot.x,
        plot.y,
        *plot.points.T,
        cells=[Cells("Removed", style.ORANGE, *plot.points[~plot.passed].T)],
        gates=report.gate.polygons if report.gate else (),
        drawable=drawable,
    )
    rescues = report.gate.rescues if report.gate else ()
    frame = {"x": plot.x.model_dump(), "y": plot.y.model_dump()}
    frame_with_rescues = {**frame, "rescues": [rescue.model_dump() for rescue in rescues]}
    kept_too = f"Cells bright for {', '.join(rescue.axis.name for rescue in rescues)} are kept too."
    undo = _button("Undo the redrawing", "reset", step)
    return html.Div(
        [
            html.H3(step.removes[0].upper() + step.removes[1:]),
            html.P(f"{report.kept:,} kept, {wording.percent(100 * report.lost)} removed"),
            graph(figure, id={"clean-up-plot": step}, label=f"Removing {step.removes}", height=240),
            dcc.Store({"clean-up-frame": step}, data=frame_with_rescues),
            ui.hint("Not saved yet" if drafted else _ORIGINS[report.origin], ". ", report.note),
            ui.hint(kept_too) if rescues else None,
            undo if editable and report.origin == "redrawn" and not drafted else None,
        ]
    )


def _button(text: str, action: str, step: Step, *style: Any) -> Component:
    return ui.button(text, {"clean-up": action, "step": step}, *style)


def _offer(step: Step, plots: list[StepPlot]) -> Component:
    kept = plots[-1].report.kept
    buttons = [_button("Use it for this sample", "sample", step, "primary")]
    if step is not Step.FLOW:  # Every run has its own clock.
        buttons.append(_button("Use it for the whole tube", "tube", step))
    text = html.Strong(f"With this gate, {wording.count(kept, 'cell')} would be left.")
    discard = _button("Discard", "discard", step)
    return ui.notice("info", ui.row(text, *(buttons if kept else []), discard))


def register(site: Site) -> None:
    @site.callback(
        Role.VIEWER,
        Output("clean-up", "children"),
        Input(_SAMPLE, "data"),
        Input(_DRAFT, "data"),
    )
    def draw(visit: Visit, shown: dict[str, Any], draft: dict[str, Any] | None) -> Component:
        try:
            plots = _steps(visit, fetch(visit.db, Sample, shown["id"]), draft)
        except InputError as error:
            return ui.notice("problem", str(error))
        drafted, editable = draft and Step(draft["step"]), visit.may(Role.ANALYST)
        cells = [_plot(p, editable=editable, drafted=p.report.step is drafted) for p in plots]
        offer = _offer(drafted, plots) if drafted else None
        return ui.stack(offer, html.Div(cells, className="plots small"))

    @site.action(
        Role.VIEWER,
        Input({"clean-up-plot": ALL}, "selectedData"),
        State({"clean-up-frame": ALL}, "data"),
    )
    def lasso(visit: Visit, _selected: list[Any], frames: list[dict[str, Any]]) -> None:
        steps = [plot["id"]["clean-up-plot"] for plot in ctx.inputs_list[0]]
        polygon = drawn_polygon(ctx.triggered[0]["value"]) if len(ctx.triggered) == 1 else None
        if polygon is None:
            raise PreventUpdate
        step = ctx.triggered_id["clean-up-plot"]
        gate = frames[steps.index(step)] | {"polygons": [polygon]}
        set_props(_DRAFT, {"data": {"step": step, "gate": gate}})

    @site.action(
        Role.ANALYST,
        Input({"clean-up": ALL, "step": ALL}, "n_clicks"),
        State({"clean-up-state": ALL}, "data"),
    )
    def decide(visit: Visit, _clicks: list[int], states: list[Any]) -> None:
        shown, draft = states
        action, step = ctx.triggered_id["clean-up"], Step(ctx.triggered_id["step"])
        set_props(_DRAFT, {"data": None})
        if action == "discard":
            return
        sample = fetch(visit.db, Sample, shown["id"])
        if sample.tube is None or _state(sample) != shown["seen"]:
            raise InputError("Somebody else has changed this sample's gates or panel. Reload.")
        sample.gates = {own: gate for own, gate in sample.gates.items() if own is not step}
        if action == "sample":
            sample.gates = sample.gates | {step: Gate(**draft["gate"])}
        elif action == "tube":
            panel = sample.tube.current.panel
            fixed = panel.edited(gates=panel.gates | {step: Gate(**draft["gate"])})
            reason = f"Fixed the gate on {step.removes}"
            sample.tube.add_version(fixed, user=visit.user.name, reason=reason)
        visit.record("changed", sample, f"gate on {step.removes}: {action}")
        IMPORT.enqueue(visit.db, user=visit.user.name, cohort_id=sample.cohort_id)
        refresh()

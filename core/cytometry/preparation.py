"""From a recording to clean events on a panel's scales."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from marrowmap.core.arrays import Events, Integers, Mask
from marrowmap.core.cytometry.acquisition import Acquisition, acquire
from marrowmap.core.cytometry.cleanup import clean_up
from marrowmap.core.cytometry.gates import Axis, Gate, Step
from marrowmap.core.cytometry.panel import Panel
from marrowmap.core.cytometry.quality import make_report
from marrowmap.core.cytometry.recording import Recording
from marrowmap.core.cytometry.report import Report, StepReport
from marrowmap.core.errors import InputError

_USUAL_AXES = {
    Step.FLOW: ("Time", "FSC"),
    Step.DOUBLETS: ("FSC", "FSC-H", "FSC-W"),
    Step.CD45: ("CD45", "SSC"),
    Step.IMPORTED: ("CD45", "SSC"),
}


@dataclass(frozen=True)
class Prepared:
    events: Events
    """Shape (kept cells, panel markers), column-major: compensated, transformed and cleaned."""
    kept: Integers
    """Their rows in the recording."""
    report: Report


@dataclass(frozen=True)
class StepPlot:
    """The dot plot of one step of clean-up."""

    report: StepReport
    x: Axis
    y: Axis
    points: Events
    """Shape (entering events, 2), in plot units. Those off scale lie at the axis' limit."""
    passed: Mask


def prepare(
    recording: Recording, panel: Panel, *, gates: Mapping[Step, Gate] | None = None
) -> Prepared:
    """Compensate, transform and clean one file. ``gates`` are those redrawn for this file alone.

    Raises ``InputError`` for a file of another tube or scale, or if no event is left.
    """
    acquisition = acquire(recording, panel)
    cleanup = clean_up(acquisition, gates or {})
    if emptied := [step.step for step in cleanup.steps if not step.kept]:
        raise InputError(
            f"{recording.name}: no event is left after removing {emptied[0].removes}. Redraw "
            "that gate, or switch its step off."
        )
    kept = np.flatnonzero(cleanup.survivors[-1])
    events = acquisition.events
    if len(kept) < len(events):
        events = events.T.take(kept, axis=1).T
    return Prepared(events, kept, make_report(acquisition, cleanup, events))


def plot_steps(
    recording: Recording, panel: Panel, *, gates: Mapping[Step, Gate] | None = None
) -> list[StepPlot]:
    """What each step of ``prepare`` saw and kept, on the axes of its gate."""
    acquisition = acquire(recording, panel)
    cleanup = clean_up(acquisition, gates or {})
    plots = []
    for index, step in enumerate(cleanup.steps):
        entering, passed = cleanup.survivors[index : index + 2]
        x, y = (step.gate.x, step.gate.y) if step.gate else _usual_axes(step.step, acquisition)
        points = [np.clip(acquisition.shown(a)[entering], *a.transform.limits) for a in (x, y)]
        plots.append(StepPlot(step, x, y, np.array(points).T, passed[entering]))
    return plots


def _usual_axes(step: Step, acquisition: Acquisition) -> tuple[Axis, Axis]:
    """The axes for a step with no polygon, as far as the file has them."""
    wanted = dict.fromkeys((*_USUAL_AXES.get(step, ()), "FSC", "SSC", *acquisition.panel.names))
    names = [name for name in wanted if name in acquisition.signals]
    return acquisition.axis(names[0]), acquisition.axis(names[:2][-1])

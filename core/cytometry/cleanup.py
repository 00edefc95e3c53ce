"""Running the steps of clean-up on one file."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np

from marrowmap.core.arrays import Integers, Mask
from marrowmap.core.cytometry import gate_proposal
from marrowmap.core.cytometry.acquisition import Acquisition
from marrowmap.core.cytometry.gate_proposal import Plotted
from marrowmap.core.cytometry.gates import Gate, Step
from marrowmap.core.cytometry.panel import DRAWN_STEPS
from marrowmap.core.cytometry.report import StepReport
from marrowmap.core.cytometry.scales import draw
from marrowmap.core.cytometry.stability import Stability, assess_stability
from marrowmap.core.errors import InputError

_FEWEST_EVENTS = 100


@dataclass(frozen=True)
class Cleanup:
    steps: tuple[StepReport, ...]
    survivors: tuple[Mask, ...]
    """The events that enter each step, and last those that pass them all."""
    lymphocytes: Integers
    """The rows of a draw of them; none if they were not found."""
    stability: Stability | None


class _CannotProposeError(Exception):
    """A file lacks what an automatic gate needs. The message tells the user what."""


def clean_up(acquisition: Acquisition, redrawn: Mapping[Step, Gate]) -> Cleanup:
    """Run the panel's steps, each with the redrawn gate, else the panel's, else a proposed one."""
    if fixed := set(redrawn) - set(DRAWN_STEPS):
        raise InputError(f"The step “{min(fixed)}” has no gate to redraw.")
    panel = acquisition.panel
    stability = None
    if Step.FLOW in panel.steps and "Time" in acquisition.signals:
        time = acquisition.recording.values[:, acquisition.signals["Time"].column]
        stability = assess_stability(np.ascontiguousarray(time), acquisition.events)

    survivors = [np.ones(len(acquisition.events), dtype=np.bool_)]
    reports = []
    for step in (step for step in Step if step in panel.steps):
        entering, gate, note = survivors[-1], None, ""
        origin: Literal["automatic", "panel", "redrawn", "skipped"] = "automatic"
        if step is Step.SATURATION:
            passing = _unsaturated(acquisition)
        elif step is Step.IMPORTED:
            passing, origin = _in_imported_gate(acquisition), "panel"
        elif gate := redrawn.get(step) or panel.gates.get(step):
            passing, origin = _inside(gate, acquisition), "redrawn" if step in redrawn else "panel"
        else:
            try:
                gate = _propose(step, acquisition, draw(np.flatnonzero(entering)), stability)
                passing = _inside(gate, acquisition)
            except _CannotProposeError as reason:
                passing, origin, note = entering, "skipped", str(reason)
        survivors.append(entering & passing)
        before, after = map(np.count_nonzero, survivors[-2:])
        reports.append(
            StepReport(step=step, entering=before, kept=after, origin=origin, gate=gate, note=note)
        )
    rows = draw(np.flatnonzero(survivors[-1]))
    found = _lymphocytes(acquisition, rows)
    return Cleanup(
        tuple(reports), tuple(survivors), rows[:0] if found is None else rows[found], stability
    )


def _unsaturated(acquisition: Acquisition) -> Mask:
    """Remove what is off scale in two fluorescence detectors at once, as aggregates are.

    Off scale in scatter is a granulocyte, and in one marker a bright cell, perhaps a leukaemic one.
    """
    detectors = np.zeros(len(acquisition.events), dtype=np.int16)
    signals = acquisition.tube.signals
    for column, rows in acquisition.saturated.items():
        detectors[rows] += signals[column].role == "fluorescence"
    return detectors < 2


def _in_imported_gate(acquisition: Acquisition) -> Mask:
    from marrowmap.core.cytometry.imported_gates import select  # FlowKit is slow to load.

    assert acquisition.panel.imported is not None
    return select(acquisition.panel.imported, acquisition.recording, acquisition.weights)


def _inside(gate: Gate, acquisition: Acquisition) -> Mask:
    inside = gate.contains(acquisition.shown(gate.x), acquisition.shown(gate.y))
    for rescue in gate.rescues:
        inside |= acquisition.shown(rescue.axis) > rescue.level
    return inside


def _lymphocytes(acquisition: Acquisition, rows: Integers) -> Mask | None:
    usable = {"CD45", "SSC"} <= acquisition.signals.keys() and len(rows) >= _FEWEST_EVENTS
    if not usable or acquisition.panel.scale.transformed:
        return None
    cd45, side = acquisition.linear("CD45", rows), acquisition.linear("SSC", rows)
    return gate_proposal.find_lymphocytes(cd45, side)


def _propose(
    step: Step, acquisition: Acquisition, rows: Integers, stability: Stability | None
) -> Gate:
    """The automatic gate of a step, from the draw ``rows`` of the events that enter it."""

    def plotted(*names: str) -> Plotted:
        for name in names:
            if name in acquisition.signals:
                return Plotted(acquisition.axis(name), acquisition.linear(name, rows))
        raise _CannotProposeError(f"The file has no {' or '.join(names)} channel.")

    too_few = _CannotProposeError("There are too few events to place a gate.")
    if len(rows) < _FEWEST_EVENTS:
        raise too_few
    if step is Step.FLOW:
        time, signal = plotted("Time").axis, acquisition.axis(acquisition.panel.names[0])
        if stability is None:
            raise _CannotProposeError("The run is too short, or its clock too coarse, to judge.")
        return gate_proposal.band(time, signal, time.transform.apply(stability.spans).tolist())
    if step is Step.DEBRIS:
        forward, side = plotted("FSC"), plotted("SSC")
        return gate_proposal.propose_debris_gate(forward, side, _lymphocytes(acquisition, rows))
    if step is Step.DOUBLETS:
        gate = gate_proposal.propose_doublet_gate(plotted("FSC"), plotted("FSC-H", "FSC-W"))
        if gate is None:
            raise too_few
        return gate
    cd45, side = plotted("CD45"), plotted("SSC")
    if (lymphocytes := _lymphocytes(acquisition, rows)) is None:
        raise _CannotProposeError("No CD45-bright cells were found to set the gate by.")
    others = [acquisition.axis(name) for name in acquisition.panel.names]
    return gate_proposal.propose_cd45_gate(cd45, side.axis, lymphocytes, others)

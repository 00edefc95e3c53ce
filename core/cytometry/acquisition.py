"""A file's events as a panel sees them, before any is removed."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from marrowmap.core.arrays import Events, Floats, Integers
from marrowmap.core.cytometry.compensation import Compensation, plan_compensation
from marrowmap.core.cytometry.conversion import convert
from marrowmap.core.cytometry.gates import Axis
from marrowmap.core.cytometry.markers import SCATTER, Signal, measured
from marrowmap.core.cytometry.panel import Panel
from marrowmap.core.cytometry.recording import Recording
from marrowmap.core.cytometry.scales import draw
from marrowmap.core.cytometry.transforms import Transform
from marrowmap.core.cytometry.tubes import Match, Tube, describe_tube, match_panel
from marrowmap.core.errors import InputError


@dataclass(frozen=True)
class Acquisition:
    recording: Recording
    panel: Panel
    tube: Tube
    match: Match
    compensation: Compensation
    weights: Floats
    """Shape (channels, channels): ``recording.values @ weights`` is compensated."""
    events: Events
    """Shape (all events, panel markers), in plot units."""

    @cached_property
    def signals(self) -> dict[str, Signal]:
        """All that a gate can be drawn on: the markers, and the channels that only gates use."""
        scatter = {s.marker: s for s in measured(self.tube.signals, {}) if s.marker in SCATTER}
        signals = scatter | self.match.signals
        has_area = "FSC" in scatter and scatter["FSC"].pulse in ("A", "")
        for signal in self.tube.signals:
            if signal.role == "time":
                signals.setdefault("Time", signal)
            elif has_area and signal.detector == "FSC" and signal.pulse in ("H", "W"):
                signals.setdefault(f"FSC-{signal.pulse}", signal)
        return signals

    def axis(self, name: str) -> Axis:
        """The scale on which one of ``signals`` is plotted."""
        if name in self.panel.names:
            marker = self.panel.markers[self.panel.names.index(name)]
            return Axis(name=name, transform=marker.transform)
        column = self.signals[name].column
        values = self.recording.values[:, column]
        if name == "Time":
            bottom, top = float(values.min()), float(values.max())
        else:
            high = float(np.quantile(draw(values), 0.999))
            stated = self.recording.channels[column].top or 0
            bottom, top = 0.0, stated if high <= stated <= 4 * high else 2 * high
        if top <= bottom:
            top = bottom + max(1, abs(bottom))
        return Axis(name=name, transform=Transform(kind="linear", bottom=bottom, top=top))

    def shown(self, axis: Axis) -> Events:
        """Every event along ``axis``, in its plot units."""
        if axis.name not in self.signals:
            raise InputError(
                f"{self.recording.name}: a gate is drawn on {axis.name}, which this file lacks. "
                "Redraw the gate, or switch its step off."
            )
        if axis.name in self.panel.names and axis == self.axis(axis.name):
            return self.events[:, self.panel.names.index(axis.name)]
        weights = self.weights[:, self.signals[axis.name].column]
        used = np.flatnonzero(weights)
        return convert(self.recording.values[:, used], weights[used, None], [axis.transform])[:, 0]

    def linear(self, name: str, rows: Integers) -> Floats:
        """Some events along one of ``signals``, compensated but not transformed."""
        weights = self.weights[:, self.signals[name].column]
        values = self.recording.values
        terms = [weights[column] * values[:, column][rows] for column in np.flatnonzero(weights)]
        return np.sum(terms, axis=0)

    @cached_property
    def saturated(self) -> dict[int, Integers]:
        """For each measured column, the events at the top of its detector's range."""
        values, channels = self.recording.values, self.recording.channels
        tops = np.full(len(channels), np.inf, dtype=np.float32)
        markers = {signal.column: name for name, signal in self.match.signals.items()}
        columns = [signal.column for signal in measured(self.tube.signals, {})]
        if not self.panel.scale.transformed:
            for column in columns:
                assumed = self.axis(markers[column]).transform.top if column in markers else np.inf
                tops[column] = channels[column].top or assumed
        # The last step of a 10-bit log amplifier is 0.9% below its top.
        rows, hit = np.divmod(np.flatnonzero(values >= 0.99 * tops), len(channels))
        # Values past the stated range show that the range was no ceiling.
        unbounded = set(hit[values[rows, hit] > 1.001 * tops[hit]].tolist())
        return {column: rows[(hit == column) & (column not in unbounded)] for column in columns}


def acquire(recording: Recording, panel: Panel) -> Acquisition:
    """Match, compensate and transform. Raises ``InputError`` for a file of another tube."""
    tube = describe_tube(recording)
    match = match_panel(tube, panel)
    match.require(recording.name)
    compensation, weights = plan_compensation(
        recording, tube.signals, panel.compensation, transformed=panel.scale.transformed
    )
    columns = [match.signals[name].column for name in panel.names]
    transforms = [marker.transform for marker in panel.markers]
    events = convert(recording.values, weights[:, columns], transforms)
    return Acquisition(recording, panel, tube, match, compensation, weights, events)

"""What to tell the user about a prepared file."""

from collections.abc import Iterator

import numpy as np

from marrowmap.core.arrays import Events
from marrowmap.core.cytometry.acquisition import Acquisition
from marrowmap.core.cytometry.cleanup import Cleanup
from marrowmap.core.cytometry.gates import Step
from marrowmap.core.cytometry.markers import SCATTER, measured
from marrowmap.core.cytometry.report import Flag, MarkerSummary, Report
from marrowmap.core.cytometry.scales import SMALL, draw

_USUAL_LOSS = {
    Step.SATURATION: 0.01,
    Step.FLOW: 0.05,
    Step.DEBRIS: 0.3,
    Step.DOUBLETS: 0.15,
    Step.CD45: 0.4,
    Step.IMPORTED: 0.9,
}
"""The share of its events that a step may remove without a warning."""
_USUAL_SATURATION = {"scatter": 0.2, "fluorescence": 0.005}


def make_report(acquisition: Acquisition, cleanup: Cleanup, kept: Events) -> Report:
    recording = acquisition.recording
    markers = _summaries(acquisition, cleanup, kept)
    flags = [
        *_file_flags(acquisition),
        *_compensation_flags(acquisition),
        *_cleanup_flags(cleanup),
        *_marker_flags(acquisition, markers),
    ]
    return Report(
        events=len(recording.values),
        non_finite=recording.non_finite,
        kept=len(kept),
        compensation=acquisition.compensation,
        steps=cleanup.steps,
        flags=tuple(sorted(flags, key=lambda flag: flag.level != "warning")),
        markers=markers,
        instrument=recording.instrument,
        acquired=recording.acquired,
    )


def _summaries(
    acquisition: Acquisition, cleanup: Cleanup, kept: Events
) -> tuple[MarkerSummary, ...]:
    ordered = np.sort(draw(kept).T)
    ranks = np.round(np.array([0.05, 0.25, 0.5, 0.75, 0.95]) * (ordered.shape[1] - 1)).astype(int)
    lymphocytes = acquisition.events[cleanup.lymphocytes]
    summaries = []
    for index, name in enumerate(acquisition.panel.names):
        column = acquisition.signals[name].column
        summary = MarkerSummary(
            name=name,
            percentiles=ordered[index, ranks].tolist(),
            lymphocytes=float(np.median(lymphocytes[:, index])) if len(lymphocytes) else None,
            saturated=len(acquisition.saturated[column]) / len(acquisition.events),
            voltage=acquisition.recording.channels[column].voltage,
        )
        summaries.append(summary)
    return tuple(summaries)


def _file_flags(acquisition: Acquisition) -> Iterator[Flag]:
    recording, panel = acquisition.recording, acquisition.panel
    for note in recording.notes:
        yield _note("reading", note)
    if recording.non_finite:
        yield _note(
            "non-finite", f"{recording.non_finite:,} events held no number, and were dropped."
        )
    for difference in acquisition.match.differences:
        yield _warning(difference.kind, f"{difference.text}.")
    used = {signal.column for signal in acquisition.match.signals.values()}
    signals = measured(acquisition.tube.signals, panel.aliases)
    if empty := [s.detector for s in signals if not s.marker and s.column not in used]:
        yield _note("unnamed", f"Left out, with no marker named: {', '.join(empty)}.")


def _compensation_flags(acquisition: Acquisition) -> Iterator[Flag]:
    compensation = acquisition.compensation
    if compensation.state == "missing":
        yield _warning(
            "no-matrix",
            f"{compensation.reason} The values were taken as compensated. If they are not, "
            "upload a matrix.",
        )
    elif compensation.state == "already" and compensation.matrix:
        doubt = not acquisition.panel.scale.transformed
        yield (_warning if doubt else _note)(
            "matrix-not-applied", f"The matrix was not applied. {compensation.reason}"
        )
    elif compensation.applied:
        if compensation.misfit:
            yield _warning(
                "matrix-misfit",
                "The matrix subtracts far more spillover than some detectors show. Check that it "
                "is this tube's, and that its rows and columns are not swapped.",
            )
        untouched = [
            name
            for name, signal in acquisition.match.signals.items()
            if name not in SCATTER and np.count_nonzero(acquisition.weights[:, signal.column]) == 1
        ]
        if untouched:
            yield _note("matrix-partial", f"The matrix corrects nothing in {', '.join(untouched)}.")


def _cleanup_flags(cleanup: Cleanup) -> Iterator[Flag]:
    for step in cleanup.steps:
        code = "unstable-flow" if step.step is Step.FLOW else f"{step.step}-loss"
        if step.origin == "skipped":
            yield _note(f"{step.step}-skipped", f"Not checked for {step.step.removes}. {step.note}")
        elif step.lost > _USUAL_LOSS[step.step]:
            share = f"{step.lost:.1%} of events were removed as {step.step.removes}"
            yield _warning(code, f"{share}, which is more than usual. Check the plot.")
        elif step.lost and step.step is Step.FLOW:
            yield _note(code, f"{step.lost:.1%} of events were removed as unstable flow.")
    if cleanup.stability and cleanup.stability.unsettled:
        yield _warning(
            "unstable-flow",
            "The signals or the event rate changed through the run, in a way that no cut can "
            "mend. Check the plot against time.",
        )


def _marker_flags(acquisition: Acquisition, markers: tuple[MarkerSummary, ...]) -> Iterator[Flag]:
    for marker in markers:
        if marker.saturated > _USUAL_SATURATION[acquisition.signals[marker.name].role]:
            effect = "" if marker.name in SCATTER else " Their compensation is inexact."
            yield _warning(
                "saturation",
                f"{marker.saturated:.1%} of events are at the top of the {marker.name} "
                f"detector's range.{effect}",
            )
    scale = acquisition.tube.scale
    if scale.transformed and (scale.brightness or np.inf) <= SMALL:
        linear = [m.name for m in markers if m.percentiles[-1] > 10 * SMALL]
        if linear := [name for name in linear if name not in SCATTER]:
            yield _warning(
                "partly-transformed",
                f"The file is transformed and was left alone, but these look linear: "
                f"{', '.join(linear)}. Ignore them, or export the file again.",
            )


def _note(code: str, text: str) -> Flag:
    return Flag(code=code, level="note", text=text)


def _warning(code: str, text: str) -> Flag:
    return Flag(code=code, level="warning", text=text)

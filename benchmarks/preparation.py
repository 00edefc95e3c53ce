"""Reading, compensating and transforming 500,000 × 12 simulated events, against FlowKit."""

import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import flowkit
import flowutils
import numpy as np

from marrowmap.core.arrays import Floats
from marrowmap.core.cytometry.acquisition import acquire
from marrowmap.core.cytometry.files import read_events
from marrowmap.core.cytometry.panel import Panel
from marrowmap.core.cytometry.preparation import prepare
from marrowmap.core.cytometry.proposal import propose_panel
from marrowmap.core.simulation import simulate_donor

EVENTS, ROUNDS = 500_000, 5
LEAST_RATIO, MOST_ERROR = 5, 1e-4


def with_flowkit(path: Path, panel: Panel, channels: list[str]) -> Floats:
    """The panel's markers, which lie on ``channels``, through ``flowkit.Sample``."""
    sample = flowkit.Sample(str(path))
    spillover, detectors = flowutils.compensate.get_spill(sample.metadata["spillover"])
    sample.apply_compensation(flowkit.Matrix(spillover, detectors))
    transforms = {}
    for channel, marker in zip(channels, panel.markers, strict=True):
        own = marker.transform
        transforms[channel] = (
            flowkit.transforms.LogicleTransform(own.top, own.width, own.decades, 0)
            if own.kind == "logicle"
            else flowkit.transforms.LinearTransform(own.top, 0)
        )
    sample.apply_transform(transforms)
    return sample.get_events(source="xform")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        path = simulate_donor(0).marrow(EVENTS).write(Path(folder) / "simulated.fcs")
        recording = read_events(path)
        panel = propose_panel([recording])
        ours = acquire(recording, panel)
        columns = [ours.signals[name].column for name in panel.names]
        channels = [recording.channels[column].name for column in columns]
        error = np.abs(with_flowkit(path, panel, channels)[:, columns] - ours.events).max()
        prepare(recording, panel)

        runs: dict[str, Callable[[], object]] = {
            "flowkit.Sample": lambda: with_flowkit(path, panel, channels),
            "read, compensate, transform": lambda: acquire(read_events(path), panel),
            "the same, with clean-up and report": lambda: prepare(read_events(path), panel),
        }
        times: dict[str, list[float]] = {name: [] for name in runs}
        for _ in range(ROUNDS):  # In turns, so that a busy spell falls on all alike.
            for name, run in runs.items():
                start = time.perf_counter()
                run()
                times[name].append(time.perf_counter() - start)

    print(f"{EVENTS:,} simulated events of 12 channels and time; median of {ROUNDS} rounds")
    peer, fast, _ = medians = [statistics.median(own) for own in times.values()]
    for name, seconds in zip(times, medians, strict=True):
        print(f"{name:36} {seconds:6.3f} s {peer / seconds:6.1f}×")
    print(f"largest difference: {error:.1e} of the scale")
    if peer / fast < LEAST_RATIO or error > MOST_ERROR:
        raise SystemExit(f"Missed the target: {LEAST_RATIO}× as fast, within {MOST_ERROR:g}.")


if __name__ == "__main__":
    main()

"""Preparation on simulated files: its speed against FlowKit, and its gates against the truth."""

import statistics
import tempfile
import time
from collections import defaultdict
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
from marrowmap.core.simulation import simulate_donor, simulate_patient

EVENTS, ROUNDS = 500_000, 5
SEEDS = range(9000, 9040)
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


def measure_gates() -> None:
    """Print the share of each kind of event that clean-up keeps."""
    panel = propose_panel(simulate_donor(seed).marrow(20_000).recording for seed in SEEDS[:4])
    shares: dict[str, list[float]] = defaultdict(list)
    for seed in SEEDS:
        donor, patient = simulate_donor(seed), simulate_patient(seed)
        for sample in (
            donor.marrow(50_000, regenerating=seed % 2 == 0),
            patient.diagnosis(50_000, percent=90),
            patient.follow_up(50_000, percent=2, clog=seed % 2 == 0),
        ):
            prepared, truth = prepare(sample.recording, panel), sample.truth
            kinds = {
                "leukaemic cells": truth.leukaemic & ~truth.clogged,
                "CD45+ single cells": truth.denominator & ~truth.clogged,
                "debris": truth.mask("debris"),
                "doublets": truth.mask("doublet"),
                "events in a clog": truth.clogged,
            }
            for kind, mask in kinds.items():
                if mask.any():
                    shares[kind].append(mask[prepared.kept].sum() / mask.sum())
            if not truth.clogged.any():
                shares["a stable run, by the flow step"].append(1 - prepared.report.steps[1].lost)
    print(f"Share kept, in {3 * len(SEEDS)} simulated files of 50,000 events: median (range)")
    for kind, own in sorted(shares.items()):
        print(f"{kind:36} {np.median(own):7.2%} ({min(own):.1%} to {max(own):.1%})")


def measure_speed() -> None:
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
    measure_gates()
    measure_speed()

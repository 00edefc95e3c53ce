"""The self-organising map against the flowsom package, and KME against scikit-learn.

flowsom is under the GPL and is no dependency: install it in a virtual environment of its own, and
pass that environment's interpreter as ``--flowsom-python``.
"""

import subprocess
import tempfile
import time
import tracemalloc
from functools import partial
from pathlib import Path

import click
import numpy as np
from sklearn.kernel_approximation import RBFSampler

from marrowmap.core.arrays import Events, Floats
from marrowmap.core.atlas.assignment import assign
from marrowmap.core.atlas.methods.embedding import Embedder
from marrowmap.core.atlas.methods.kme import median_bandwidth
from marrowmap.core.atlas.methods.recipes import Recipe
from marrowmap.core.atlas.quantization import quantize
from marrowmap.core.atlas.scaling import Scaling
from marrowmap.core.atlas.som import fit_som
from marrowmap.core.cytometry.files import read_events
from marrowmap.core.cytometry.sheets import read_sheet, sample_paths
from marrowmap.core.parallel import map_threads

HIPC = Path(__file__).resolve().parents[2] / "shared" / "data" / "hipc" / "samples.csv"
SIDE, SAMPLES, CELLS, SEEDS = 8, 63, 100_000, (0, 1, 2)
MOST_ERROR, LEAST_SOM_RATIO, LEAST_KME_RATIO = 1.03, 10, 2

_PEER = """
import sys, time, numpy as np
from flowsom.models import SOMEstimator
folder, side, *seeds = sys.argv[1], *map(int, sys.argv[2:])
cells = np.load(f"{folder}/cells.npy")
SOMEstimator(side, side).fit_predict(cells[:1000])  # Compiles it.
for seed in seeds:
    start = time.perf_counter()
    som = SOMEstimator(side, side, seed=seed).fit(cells)  # This assigns every cell too.
    np.savez(f"{folder}/{seed}.npz", codes=som.codes, seconds=time.perf_counter() - start)
"""


def load_samples(sheet: Path) -> list[Events]:
    """The sheet's files as they are, under one z-score."""
    paths = sample_paths(read_sheet(sheet), sheet)
    samples = [np.asarray(read_events(path).values, np.float32) for path in paths]
    return list(map(Scaling.z_score(np.concatenate(samples)).apply, samples))


def measure_som(samples: list[Events], python: Path) -> bool:
    cells = np.concatenate(samples)

    def errors(codes: Floats) -> tuple[float, float]:
        squares = assign(cells, codes.astype(np.float64)).errors.astype(np.float64)
        return np.sqrt(squares).mean(), squares.mean()

    with tempfile.TemporaryDirectory() as folder:
        np.save(Path(folder, "cells.npy"), cells)
        subprocess.run([python, "-c", _PEER, folder, *map(str, (SIDE, *SEEDS))], check=True)
        runs = [dict(np.load(Path(folder, f"{seed}.npz"))) for seed in SEEDS]
    theirs, ours = [(*errors(run["codes"]), float(run["seconds"])) for run in runs], []
    for seed in SEEDS:
        start = time.perf_counter()
        made = quantize([lambda: cells], k=SIDE**2, scaling="none", seed=seed, fit=fit_som)
        seconds = time.perf_counter() - start
        ours.append((*errors(made.quantizer.centres), seconds))
    print(f"A {SIDE} × {SIDE} map of {len(cells):,} cells; median of {len(SEEDS)} seeds")
    peer, own = np.median(theirs, axis=0), np.median(ours, axis=0)
    for name, (distance, square, seconds) in ("flowsom", peer), ("MarrowMap", own):
        print(f"{name:12} mean distance {distance:.4f}, mean square {square:.4f}, {seconds:.2f} s")
    distance, square, seconds = own / peer
    print(f"error {distance - 1:+.1%}, squared {square - 1:+.1%}; {1 / seconds:.0f}× as fast")
    return max(distance, square) <= MOST_ERROR and 1 / seconds >= LEAST_SOM_RATIO


def measure_kme(samples: list[Events]) -> bool:
    rng = np.random.default_rng(0)
    cohort = [rng.choice(samples[i % len(samples)], CELLS) for i in range(SAMPLES)]
    recipe = Recipe(method="kme", k=SIDE**2, scaling="none")
    tracemalloc.start()
    embedding, ours = Embedder([partial(np.asarray, events) for events in cohort]).fit(recipe)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()

    features, bandwidth = embedding.vectors.shape[1], median_bandwidth(np.concatenate(samples))
    sampler = RBFSampler(gamma=0.5 / bandwidth**2, n_components=features, random_state=0)
    sampler.fit(cohort[0])

    def peer(events: Events) -> Floats:  # At its best: float32, in parts, on every core.
        return sum(sampler.transform(part).sum(axis=0) for part in np.array_split(events, 50))

    start = time.perf_counter()
    list(map_threads(peer, cohort))
    theirs = time.perf_counter() - start
    print(f"KME of {SAMPLES} resamples of {CELLS:,} cells, with {features} features")
    print(f"RBFSampler   {theirs:.2f} s")
    print(f"MarrowMap    {ours:.2f} s, {theirs / ours:.1f}× as fast; peak {peak / 2**20:.0f} MB")
    return theirs / ours >= LEAST_KME_RATIO


@click.command(help=__doc__)
@click.option("--sheet", type=click.Path(exists=True, path_type=Path), default=HIPC)
@click.option("--flowsom-python", type=click.Path(exists=True, path_type=Path))
def main(sheet: Path, flowsom_python: Path | None) -> None:
    samples = load_samples(sheet)
    met = measure_kme(samples)
    if flowsom_python:
        met &= measure_som(samples, flowsom_python)
    else:
        print("The map was not measured against flowsom: --flowsom-python was not given.")
    if not met:
        raise SystemExit("Missed a target.")


if __name__ == "__main__":
    main()

"""The atlas at the size of the paper's HIPC cohort, beside the textbook pipeline."""

import tempfile
import time
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

import click
import numpy as np
import ot
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from threadpoolctl import threadpool_limits

from benchmarks.timing import command, medians, seconds, seed_option, show, verdict
from marrowmap.core.arrays import Events, Floats
from marrowmap.core.atlas.assignment import assign
from marrowmap.core.atlas.atlas import build_atlas
from marrowmap.core.atlas.barycenter import barycenter
from marrowmap.core.atlas.settings import AtlasSettings
from marrowmap.core.atlas.transport import transport
from marrowmap.core.cytometry.fcs_export import write_fcs
from marrowmap.core.cytometry.preparation import prepare
from marrowmap.core.cytometry.proposal import propose_panel
from marrowmap.core.cytometry.recording import Channel, Recording
from marrowmap.core.parallel import map_threads
from marrowmap.core.simulation import simulate_donor

SAMPLES, CELLS, K = 63, 100_000, 64
MARKERS = ("CD34", "CD13", "CD38", "CD7", "CD33", "HLA-DR", "CD45")


def prepared_marrows(seed: int) -> list[Events]:
    """Simulated marrows, cleaned and transformed as the paper's files were."""
    panel = propose_panel([simulate_donor(seed).marrow(20_000).recording])
    columns = [panel.names.index(name) for name in MARKERS]

    def marrow(donor: int) -> Events:
        raw = simulate_donor(donor).marrow(2 * CELLS, regenerating=donor % 3 == 0).recording
        return np.asfortranarray(prepare(raw, panel).events[:CELLS, columns])

    return list(map_threads(marrow, range(seed, seed + SAMPLES)))


@dataclass(frozen=True)
class Textbook:
    seconds: float
    barycenter_seconds: float
    kmeans: KMeans
    cells: Events
    weights: Floats
    costs: Floats
    reference: Floats


def textbook(samples: list[Events], seed: int) -> Textbook:
    """scikit-learn's KMeans on all cells, POT's exact barycenter, exact transport, then PCA."""
    start = time.perf_counter()
    cells = np.ascontiguousarray(np.concatenate(samples))
    cells = (cells - cells.mean(axis=0, dtype=float)) / cells.std(axis=0, dtype=float)
    cells = cells.astype(np.float32)
    kmeans = KMeans(K, random_state=seed).fit(cells)
    weights = np.array([np.bincount(row, minlength=K) for row in kmeans.labels_.reshape(-1, CELLS)])
    weights, centres = weights / CELLS, kmeans.cluster_centers_.astype(float)
    costs = ot.dist(centres)
    solving = time.perf_counter()
    reference = ot.lp.barycenter(weights.T, costs).clip(0)
    solved = time.perf_counter()
    reference /= reference.sum()
    root = np.sqrt(np.maximum(reference, 1e-300))[:, None]
    moves = [ot.emd(reference, row, costs) @ centres / root - root * centres for row in weights]
    PCA(3).fit_transform(np.reshape(moves, (len(samples), -1)))
    total = time.perf_counter() - start
    return Textbook(total, solved - solving, kmeans, cells, weights, costs, reference)


def measure_process(samples: list[Events], peer: Textbook, seed: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        names = [f"{number}.fcs" for number in range(SAMPLES)]
        for name, events in zip(names, samples, strict=True):
            with Path(folder, name).open("wb") as stream:
                write_fcs(Recording(name, events, tuple(map(Channel, MARKERS))), stream)
        sheet = Path(folder, "samples.csv")
        sheet.write_text("\n".join(["file", *names]))
        [ours] = medians(
            lambda: command("map", sheet, "--out", Path(folder, "out"), "--seed", seed)
        )
    show("The same as a whole marrowmap map process, from FCS files", ours, peer.seconds, least=20)


def measure_assignment(peer: Textbook) -> None:
    rows, centres = peer.cells[:2_000_000], peer.kmeans.cluster_centers_
    columns = np.asfortranarray(rows)  # Each side gets the cells in the order that it keeps them.
    ours, theirs = medians(lambda: assign(columns, centres), lambda: peer.kmeans.predict(rows))
    show("Assigning 2,000,000 cells, beside scikit-learn's predict", ours, theirs, least=2)
    if find_spec("faiss") is None:
        print("  Install faiss-cpu to time it too.")
        return
    import faiss

    ours, theirs = medians(lambda: assign(columns, centres), lambda: faiss.knn(rows, centres, 1))
    show("The same, beside faiss-cpu", ours, theirs)


def measure_barycenter(peer: Textbook) -> None:
    with threadpool_limits(1):
        [ours] = medians(lambda: barycenter(peer.weights, peer.costs))
    show("Barycenter, beside ot.lp.barycenter", ours, peer.barycenter_seconds, least=100)
    cost, least = (
        sum(transport(reference, row, peer.costs).cost for row in peer.weights)
        for reference in (barycenter(peer.weights, peer.costs), peer.reference)
    )
    print(f"  cost {cost / least - 1:+.3%}: {verdict(cost <= 1.003 * least)} 0.3%")


@click.command()
@seed_option
def main(seed: int) -> None:
    print(f"{SAMPLES} simulated marrows of {CELLS:,} cells on {len(MARKERS)} markers; seed {seed}")
    samples = prepared_marrows(seed)
    peer = textbook(samples, seed)
    opened, settings = [lambda s=s: s for s in samples], AtlasSettings(k=K, seed=seed)
    with threadpool_limits(1):  # As in a worker.
        atlas = build_atlas(opened, settings)
        [ours] = medians(lambda: build_atlas(opened, settings))
    show(f"Atlas at K = {K}, warm, beside the textbook pipeline", ours, peer.seconds, least=60)
    # Our nodes are judged in the peer's own space, on all of its cells.
    quantizer, raw = atlas.quantization.quantizer, np.concatenate(samples)
    nodes = quantizer.scaling.invert(quantizer.centres)
    nodes = (nodes - raw.mean(axis=0, dtype=float)) / raw.std(axis=0, dtype=float)
    error, theirs = (
        assign(peer.cells, centres).errors.mean(dtype=float)
        for centres in (nodes, peer.kmeans.cluster_centers_)
    )
    print(
        f"  quantization error {error / theirs - 1:+.2%}: {verdict(error <= 1.015 * theirs)} 1.5%"
    )
    measure_process(samples, peer, seed)
    measure_assignment(peer)
    measure_barycenter(peer)
    show("marrowmap --help", seconds(lambda: command("--help")))


if __name__ == "__main__":
    main()

"""Gachon et al.'s own results on the 63 HIPC samples are the truth here."""

import csv

import numpy as np
import pytest

from marrowmap.core.atlas.barycenter import barycenter
from marrowmap.core.atlas.methods.embedding import centred_log_ratios
from marrowmap.core.atlas.methods.references import exact_barycenter
from marrowmap.core.atlas.projection import fit_projection
from marrowmap.core.atlas.scores import silhouette_pca, silhouette_raw
from marrowmap.core.atlas.transport import log_map, lot_vectors, squared_distances, transport

# Table 1, the LinW2 columns: raw, and after PCA.
KS = (16, 32, 64, 128, 256)
TABLE_1 = {
    "kmeans": [(0.46, 0.57), (0.38, 0.62), (0.28, 0.65), (0.24, 0.64), (0.2, 0.65)],
    "flowsom": [(0.46, 0.55), (0.34, 0.62), (0.29, 0.64), (0.24, 0.66), (0.21, 0.65)],
}


def published(real_data, name):
    with np.load(real_data / "hipc-published" / f"{name}.npz") as saved:
        weights, exact = saved["weights"].astype(float), saved["barycenter"].clip(0)
        weights /= weights.sum(axis=1, keepdims=True)
        return saved["centres"].astype(float), weights, exact / exact.sum(), saved["pca"]


def patients(real_data):
    with (real_data / "hipc-published" / "samples.csv").open() as sheet:
        return [row["patient"] for row in csv.DictReader(sheet)]


def coordinates(reference, weights, centres):
    vectors = lot_vectors(reference, weights, centres)
    return fit_projection(vectors).apply(vectors)


@pytest.mark.parametrize("k", KS)
@pytest.mark.parametrize("method", TABLE_1)
def test_table_1_with_the_exact_barycenter(real_data, method, k):
    centres, weights, exact, _ = published(real_data, f"{method}-{k}")
    costs = squared_distances(centres)
    unweighted = np.array([log_map(exact, row, centres, costs).ravel() for row in weights])
    raw = silhouette_raw(unweighted, patients(real_data))
    pca = silhouette_pca(coordinates(exact, weights, centres), patients(real_data))
    assert (raw, pca) == pytest.approx(TABLE_1[method][KS.index(k)], abs=0.01)


@pytest.mark.parametrize("k", KS)
@pytest.mark.parametrize("method", ["kmeans", "flowsom"])
def test_our_barycenter_gives_their_cost_and_components(real_data, method, k):
    centres, weights, exact, components = published(real_data, f"{method}-{k}")
    costs = squared_distances(centres)
    ours = barycenter(weights, costs)
    cost, least = (sum(transport(b, row, costs).cost for row in weights) for b in (ours, exact))
    assert cost <= 1.003 * least
    found = coordinates(ours, weights, centres)
    for axis in range(3):
        assert abs(np.corrcoef(found[:, axis], components[:, axis])[0, 1]) >= 0.99


def test_our_exact_barycenter_is_theirs(real_data):
    centres, weights, exact, _ = published(real_data, "flowsom-16")
    assert exact_barycenter(weights, squared_distances(centres)) == pytest.approx(exact, abs=1e-5)


@pytest.mark.parametrize(
    ("k", "printed"), list(zip(KS, [0.48, 0.51, 0.04, 0.04, 0.1], strict=True))
)
def test_the_published_log_ratios_come_of_machine_epsilon(real_data, k, printed):
    _, weights, _, _ = published(real_data, f"kmeans-{k}")
    logs = np.log(weights.clip(np.finfo(float).eps))
    unsound, sound = (
        silhouette_pca(fit_projection(vectors).apply(vectors), patients(real_data))
        for vectors in (logs - logs.mean(axis=1)[:, None], centred_log_ratios(100_000 * weights))
    )
    assert unsound == pytest.approx(printed, abs=0.01)
    assert sound > unsound - 0.001

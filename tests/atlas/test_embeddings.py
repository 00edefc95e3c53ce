import tracemalloc

import numpy as np
import pytest
from scipy.spatial.distance import cdist, pdist
from sklearn.metrics import adjusted_rand_score, silhouette_score

from marrowmap.core import parallel
from marrowmap.core.atlas.atlas import build_atlas
from marrowmap.core.atlas.methods.embedding import Embedder, centred_log_ratios
from marrowmap.core.atlas.methods.kme import FourierFeatures, draw_frequencies, median_bandwidth
from marrowmap.core.atlas.methods.movement import axis_ends, movement
from marrowmap.core.atlas.methods.recipes import METHODS, REFERENCES, Recipe, k_sweep
from marrowmap.core.atlas.methods.references import exact_barycenter, reference_measures
from marrowmap.core.atlas.methods.saved import load_embedding, save_embedding
from marrowmap.core.atlas.methods.wording import movement_text
from marrowmap.core.atlas.scaling import Scaling
from marrowmap.core.atlas.scores import agreement, elbow, nearest_alike, silhouette_pca, silhouettes
from marrowmap.core.atlas.settings import AtlasSettings
from marrowmap.core.atlas.som import fit_som, grid, metaclusters
from marrowmap.core.atlas.transport import squared_distances, transport
from marrowmap.core.errors import InputError

MARKERS = ["CD45", "CD34", "CD3"]
# Lymphocytes, granulocytes and blasts.
POPULATIONS = np.array([[8, 0, 8], [8, 0, 0], [8, 12, 0]])
BLASTS = [0, 0, 0, 0, 0.5, 0.6, 0.7, 0.8]


def sample(seed, blasts, cells=1500):
    rng = np.random.default_rng(seed)
    kinds = rng.choice(3, cells, p=[0.2, 0.8 - blasts, blasts])
    return (POPULATIONS[kinds] + 0.5 * rng.normal(size=(cells, 3))).astype(np.float32)


SAMPLES = [sample(seed, blasts) for seed, blasts in enumerate(BLASTS)]
OPENED = [lambda events=events: events for events in SAMPLES]


@pytest.fixture(scope="module")
def embedder():
    return Embedder(OPENED, normals=[0, 1])


@pytest.fixture(scope="module")
def atlas():
    return build_atlas(OPENED, AtlasSettings(k=9, scaling="none"))


def test_random_features_converge_to_the_exact_kernel_mean():
    clouds, bandwidth = [events[:120] for events in SAMPLES[3:6]], 4
    exact = [
        [np.exp(-cdist(x, y, "sqeuclidean") / (2 * bandwidth**2)).mean() for y in clouds]
        for x in clouds
    ]

    def error(size, seed):
        frequencies = draw_frequencies(size, 3, bandwidth=bandwidth, seed=seed)
        means = np.array(list(map(FourierFeatures(frequencies, Scaling.identity(3)).mean, clouds)))
        return np.abs(means @ means.T - exact).max()

    for size in 32, 512, 32_768:
        assert np.mean([error(size, seed) for seed in range(5)]) < 1 / np.sqrt(size)


@pytest.mark.parametrize(("cells", "bandwidth"), [(1, 1), (257, 0.05), (70_000, 2)])
def test_the_kernel_gives_equation_15(cells, bandwidth, monkeypatch):
    events = np.asfortranarray(sample(0, 0.3, cells) + 100)
    scaling = Scaling(np.full(3, 100.0), np.array([1.0, 2.0, 4.0]))
    features = FourierFeatures(draw_frequencies(21, 3, bandwidth=bandwidth), scaling)
    phases = (events - scaling.offset) / scaling.spread @ features.frequencies.T
    expected = np.hstack([np.sin(phases), np.cos(phases)]).mean(axis=0) / np.sqrt(11)
    found = features.mean(events)
    assert found == pytest.approx(expected, abs=1e-5)
    monkeypatch.setattr(parallel, "CORES", 1)
    assert np.array_equal(features.mean(events), found)


def test_kme_never_holds_the_cells_features():
    events = sample(0, 0.3, 200_000)
    features = FourierFeatures(draw_frequencies(448, 3, bandwidth=2), Scaling.identity(3))
    tracemalloc.start()
    features.mean(events)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < events.nbytes


def test_the_bandwidth_follows_the_units():
    assert median_bandwidth(1000 * SAMPLES[5]) == pytest.approx(1000 * median_bandwidth(SAMPLES[5]))


def test_an_empty_node_counts_as_half_a_cell():
    ratios = centred_log_ratios(np.array([[0, 1, 40]]))[0]
    assert ratios.sum() == pytest.approx(0)
    assert np.exp(ratios - ratios[0]) == pytest.approx([1, 3, 81])


def test_the_som_keeps_its_grid_in_order():
    codes = fit_som(np.random.default_rng(0).random((20_000, 2), np.float32), 25)
    assert np.corrcoef(pdist(codes), pdist(grid(25)))[0, 1] > 0.9


def test_metaclusters_are_the_populations():
    kinds = np.arange(36) % 3
    codes = POPULATIONS[kinds] + np.random.default_rng(0).normal(size=(36, 3))
    assert adjusted_rand_score(kinds, metaclusters(codes, 3)) == 1


@pytest.mark.parametrize("scaling", ["cohort", "per-sample"])
@pytest.mark.parametrize("method", METHODS)
def test_a_saved_embedding_places_its_own_sample_where_it_was(embedder, tmp_path, method, scaling):
    fitted, _ = embedder.fit(Recipe(k=9, method=method, scaling=scaling))
    save_embedding(fitted, tmp_path / "embedding.npz")
    loaded = load_embedding(tmp_path / "embedding.npz").embedding
    vector, _ = loaded.embed(SAMPLES[5])
    assert loaded.projection.apply(vector) == pytest.approx(fitted.coordinates[5])
    assert silhouette_score(fitted.vectors, np.array(BLASTS) > 0) > 0.5


def test_the_first_method_is_the_atlas(embedder, atlas):
    fitted, _ = embedder.fit(Recipe(k=9, scaling="none"))
    assert np.array_equal(fitted.coordinates, atlas.coordinates)


@pytest.mark.parametrize("reference", REFERENCES)
def test_every_reference_gives_much_the_same_distances(embedder, atlas, reference):
    fitted, _ = embedder.fit(Recipe(k=9, scaling="none", reference=reference))
    assert agreement(fitted.coordinates, atlas.coordinates) > 0.95
    assert pdist(fitted.vectors).max() == pytest.approx(pdist(atlas.vectors).max(), rel=0.2)


def test_no_reference_costs_less_than_the_exact_barycenter(atlas):
    weights = atlas.quantization.weights
    costs = squared_distances(atlas.quantization.quantizer.centres)
    found = {name: reference_measures(name, weights, costs, normals=[0, 1]) for name in REFERENCES}
    totals = {
        name: sum(transport(rows[0], row, costs).cost for row in weights)
        for name, rows in found.items()
    }
    assert totals["exact-barycenter"] <= min(totals.values()) + 1e-6
    assert found["normals"][0] == pytest.approx(weights[:2].mean(axis=0))
    first, second = found["two-samples"].tolist()
    assert first != second
    assert first in weights.tolist()


def test_the_exact_barycenter_is_only_tried_where_affordable():
    with pytest.raises(InputError, match="up to K = 69"):
        exact_barycenter(np.full((63, 128), 1 / 128), np.ones((128, 128)))
    recipes = k_sweep(AtlasSettings(), [16, 128], ["exact-barycenter"], samples=63)
    assert [r.k for r in recipes if r.reference == "exact-barycenter"] == [16, 64]


def test_silhouettes_leave_out_samples_with_no_group(atlas):
    groups = ["a", "a", None, "a", "b", "b", None, "b"]
    rows = [0, 1, 3, 4, 5, 7]
    found = silhouettes(pdist(atlas.vectors), atlas.coordinates, groups)
    assert found.raw == pytest.approx(silhouette_score(atlas.vectors[rows], list("aaabbb")))
    assert found.pca == pytest.approx(np.mean(list(found.by_group.values())))


def test_a_component_of_rounding_error_is_not_scored():
    coordinates = np.column_stack([[-1, -1, 1, 1], np.random.default_rng(0).random((4, 2)) / 1e16])
    assert silhouette_pca(coordinates, list("aabb")) == pytest.approx(1)


def test_a_patients_own_samples_are_not_neighbours():
    places = np.outer([0, 0.1, 1, 1.1, 9], [1, 0, 0])
    groups = ["a", "a", "b", "b", None]
    assert nearest_alike(places, groups, [None] * 5) == {"a": (2, 2), "b": (2, 2)}
    assert nearest_alike(places, groups, list("PPQRS")) == {"a": (0, 2), "b": (2, 2)}
    assert nearest_alike(places, groups, list("PPPPP")) == {}


def test_the_elbow():
    assert elbow([0.4, 0.3, 0.2, 0.03, 0.02, 0.02, 0.01]) == 3
    assert elbow([0.9, 0.03, 0.02, 0.02, 0.01]) == 1


def test_blasts_are_seen_as_granulocytes_moving_up_cd34(atlas):
    quantization = atlas.quantization
    found = movement(quantization, quantization.weights[0], quantization.weights[6])
    cd34 = quantization.quantizer.centres[:, 1]
    crossing = [move for move in found.moves if cd34[move.target] - cd34[move.source] > 6]
    assert sum(move.mass for move in crossing) == pytest.approx(0.7, abs=0.04)
    assert found.efforts.sum() == pytest.approx(1)
    assert movement_text(found, MARKERS).startswith(
        "Cells move mostly along CD34. Overall they end higher in CD34"
    )
    still = movement(quantization, quantization.weights[0], quantization.weights[0])
    assert movement_text(still, MARKERS) == "No cells have to move."


@pytest.mark.parametrize("axis", range(3))
def test_an_axis_gains_what_the_nodes_regress_on_it(atlas, axis):
    low, high = axis_ends(atlas, axis)
    slopes = np.polyfit(atlas.coordinates[:, axis], atlas.quantization.weights, 1)[0]
    assert (high - low) / np.linalg.norm(high - low) == pytest.approx(
        slopes / np.linalg.norm(slopes)
    )

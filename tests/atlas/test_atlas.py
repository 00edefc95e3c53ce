import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist, pdist

from marrowmap.core import parallel
from marrowmap.core.atlas.assignment import assign
from marrowmap.core.atlas.atlas import build_atlas
from marrowmap.core.atlas.nodes import log_ratios
from marrowmap.core.atlas.quantization import quantize
from marrowmap.core.atlas.scaling import Scaling
from marrowmap.core.atlas.settings import AtlasSettings
from marrowmap.core.atlas.tree import spanning_tree
from marrowmap.core.errors import InputError

POPULATIONS = np.random.default_rng(0).normal(scale=4, size=(5, 4))
SETTINGS = AtlasSettings(k=16)


def sample(seed, blasts=0.0, cells=3000):
    rng = np.random.default_rng(seed)
    kinds = rng.choice(5, cells, p=[*[(1 - blasts) / 4] * 4, blasts])
    return (POPULATIONS[kinds] + rng.normal(size=(cells, 4))).astype(np.float32)


def opened(samples):
    return [lambda events=events: events for events in samples]


@pytest.fixture(scope="module")
def samples():
    return [sample(seed, blasts) for seed, blasts in enumerate([0, 0, 0, 0, 0.05, 0.2, 0.5, 0.8])]


@pytest.fixture(scope="module")
def atlas(samples):
    return build_atlas(opened(samples), SETTINGS)


@given(
    st.integers(1, 700),
    st.integers(1, 13),
    st.integers(1, 9),
    st.sampled_from([0, 1e4]),
    st.booleans(),
)
def test_assignment_finds_the_nearest_node(cells, markers, k, origin, by_column):
    rng = np.random.default_rng([cells, markers, k])
    events = (origin + rng.normal(size=(cells, markers))).astype(
        np.float32, "F" if by_column else "C"
    )
    centres = origin + rng.normal(size=(k, markers))
    found, distances = assign(events, centres), cdist(events, centres, "sqeuclidean")
    assert distances[np.arange(cells), found.nodes] == pytest.approx(
        distances.min(axis=1), abs=0.02
    )
    assert found.errors == pytest.approx(distances.min(axis=1), abs=0.02)


def test_assignment_scales_on_the_fly():
    events = 100 + 50 * sample(1)
    scaling = Scaling.z_score(events)
    scaled = scaling.apply(events)
    expected = cdist(scaled, scaled[:7]).argmin(axis=1)
    assert (assign(events, scaled[:7], scaling=scaling).nodes == expected).all()


def test_every_cell_is_counted(atlas, samples):
    assert atlas.quantization.counts.sum(axis=1).tolist() == [len(events) for events in samples]


def test_a_small_sample_weighs_as_much_as_a_large_one():
    rng = np.random.default_rng(0)
    large, small = rng.normal(size=(300_000, 2)), 50 + rng.normal(size=(300, 2))
    found = quantize(opened([large.astype("f4"), small.astype("f4")]), k=16, scaling="none")
    assert 7 <= (found.counts[1] > 0).sum() <= 9


def test_the_first_axis_follows_the_blasts(atlas):
    assert (np.diff(atlas.coordinates[3:, 0]) > 0).all()


def test_the_map_depends_on_neither_order_nor_threads(atlas, samples, monkeypatch):
    monkeypatch.setattr(parallel, "CORES", 1)
    again = build_atlas(opened(samples[::-1]), SETTINGS)
    assert again.coordinates[::-1] == pytest.approx(atlas.coordinates, abs=1e-8)


def test_another_seed_keeps_the_orientation(atlas, samples):
    other = build_atlas(opened(samples), AtlasSettings(k=16, seed=5))
    assert np.corrcoef(other.coordinates[:, 0], atlas.coordinates[:, 0])[0, 1] > 0.99


@pytest.mark.parametrize("scaling", ["cohort", "per-sample", "none"])
def test_a_member_is_placed_where_it_already_lies(samples, scaling):
    atlas = build_atlas(opened(samples), AtlasSettings(k=16, scaling=scaling))
    placed = atlas.place(samples[5])
    assert placed.coordinates == pytest.approx(atlas.coordinates[5])
    assert (placed.distances.argmin(), placed.unlike) == (5, False)


def test_only_a_foreign_sample_is_unlike_the_atlas(atlas):
    assert not atlas.place(sample(99, 0.3)).unlike
    assert atlas.place(sample(99) + np.float32([0, 0, 6, 0])).unlike


def test_two_samples_still_give_three_coordinates(samples):
    pair = build_atlas(opened(samples[-2:]), SETTINGS)
    assert pair.projection.explained == pytest.approx([1, 0, 0])
    assert pair.coordinates[0] == pytest.approx(-pair.coordinates[1])


@pytest.mark.parametrize(
    ("cohort", "message"),
    [
        ([sample(0)], "at least two"),
        ([sample(0), sample(0)], "all the same"),
        ([sample(0, cells=3), sample(1, cells=4)], "smaller K"),
    ],
)
def test_cohorts_with_no_map_are_refused(cohort, message):
    with pytest.raises(InputError, match=message):
        build_atlas(opened(cohort), SETTINGS)


def test_memory_does_not_grow_with_the_cohort():
    def peak(count):
        tracemalloc.start()
        build_atlas([lambda s=s: sample(s, cells=40_000) for s in range(count)], SETTINGS)
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    assert peak(60) < 1.5 * peak(6)


def test_the_tree_of_points_on_a_line_is_the_line():
    order = np.random.default_rng(0).permutation(12)
    edges = spanning_tree(order[:, None].astype(float)).edges
    assert sorted(map(sorted, order[edges].tolist())) == [[i, i + 1] for i in range(11)]


@pytest.mark.parametrize("k", [2, 3, 64])
def test_nodes_never_overlap_and_area_is_mass(k):
    rng = np.random.default_rng(k)
    masses = rng.dirichlet(np.full(k, 0.2), 10)
    tree = spanning_tree(rng.normal(size=(k, 6)), masses=masses[:6])
    radii = tree.radii(masses[4:])
    first, second = np.triu_indices(k, 1)
    assert (radii[:, first] + radii[:, second] <= pdist(tree.positions) + 1e-12).all()
    assert radii**2 / (radii[0] ** 2).sum() == pytest.approx(masses[4:])
    assert radii.max() > 0.02


def test_difference_from_normal_is_zero_where_both_are_empty():
    ratios = log_ratios(np.array([0, 500, 500]), np.array([[0, 25_000, 75_000]]))
    assert ratios == pytest.approx([0, 1, np.log2(2 / 3)], abs=0.01)

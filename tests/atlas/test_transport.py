import numpy as np
import ot
import pytest

from marrowmap.core.atlas.barycenter import barycenter
from marrowmap.core.atlas.transport import log_map, lot_vectors, squared_distances, transport


def cohort(seed, *, nodes=24, samples=8, evenness=1.0, outlier=0.0):
    rng = np.random.default_rng(seed)
    centres = rng.normal(size=(nodes, 5))
    centres[0] += outlier
    counts = rng.multinomial(2000, rng.dirichlet(np.full(nodes, evenness), samples))
    return centres, counts / 2000


def mean_cost(reference, weights, costs):
    return np.mean([transport(reference, row, costs).cost for row in weights])


def test_a_plan_has_both_marginals():
    centres, weights = cohort(0)
    plan = transport(weights[0], weights[1], squared_distances(centres)).plan
    assert plan.sum(axis=1) == pytest.approx(weights[0])
    assert plan.sum(axis=0) == pytest.approx(weights[1])


def test_the_reference_embeds_at_the_origin_even_with_empty_nodes():
    centres, weights = cohort(1, evenness=0.1)
    assert (weights[0] == 0).any()
    assert lot_vectors(weights[0], weights[:1], centres) == pytest.approx(0, abs=1e-12)


def test_a_translation_embeds_as_its_vector_and_keeps_its_distance():
    points, shift = np.random.default_rng(2).normal(size=(6, 3)), np.array([3.0, 0, -4])
    centres = np.vstack([points, points + shift])
    before, after = np.repeat([[1 / 6, 0], [0, 1 / 6]], 6, axis=1)
    moves = log_map(before, after, centres, squared_distances(centres))
    assert moves[:6] == pytest.approx(np.tile(shift, (6, 1)))
    assert np.linalg.norm(lot_vectors(before, after[None], centres)) == pytest.approx(5)


def test_the_barycenter_of_two_points_is_the_point_between():
    centres = np.arange(9.0)[:, None]
    assert barycenter(np.eye(9)[[0, 8]], squared_distances(centres))[4] == pytest.approx(1)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    "shape", [{}, {"evenness": 0.05}, {"outlier": 30}, {"outlier": 3000}, {"samples": 2}], ids=str
)
def test_the_barycenter_costs_little_more_than_the_linear_programme(seed, shape):
    centres, weights = cohort(seed, **shape)
    costs = squared_distances(centres)
    exact = ot.lp.barycenter(weights.T, costs, solver="highs").clip(0)
    least = mean_cost(exact / exact.sum(), weights, costs)
    assert mean_cost(barycenter(weights, costs), weights, costs) <= 1.003 * least


@pytest.mark.parametrize("unit", [1e-6, 1e6])
def test_the_barycenter_ignores_units(unit):
    centres, weights = cohort(3)
    costs = squared_distances(centres)
    assert barycenter(weights, unit * costs) == pytest.approx(barycenter(weights, costs), abs=1e-6)

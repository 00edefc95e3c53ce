import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from marrowmap.core.cytometry.conversion import convert
from marrowmap.core.cytometry.transforms import Transform

transforms = st.builds(
    Transform,
    kind=st.sampled_from(["linear", "logicle", "arcsinh"]),
    top=st.sampled_from([1e3, 1e4, 2.0**18, 2.0**24]),
    decades=st.floats(4, 6),
    width=st.floats(0, 2),
    cofactor=st.floats(0.5, 500),
)
SIZES = np.geomspace(1e-6, 1e12, 1001)
VALUES = np.concatenate([-SIZES[::-1], [0], SIZES]).astype(np.float32)


def test_logicle_has_its_defining_properties():
    logicle = Transform(kind="logicle", top=1e5, width=1, decades=5)
    assert logicle.apply(0) == pytest.approx(1 / 5)
    assert logicle.apply(1e8) - logicle.apply(1e7) == pytest.approx(1 / 5, rel=1e-4)


@given(transforms)
def test_a_transform_increases_inverts_and_puts_the_top_at_one(transform):
    shown = transform.apply(VALUES)
    assert np.all(np.diff(shown) >= 0)
    assert transform.invert(shown) == pytest.approx(VALUES, rel=1e-6, abs=1e-6)
    assert transform.apply(transform.top) == pytest.approx(1)


@given(transforms)
def test_the_fast_path_is_accurate_and_never_clips(transform):
    values = np.append(VALUES, np.float32([-1e30, 1e30]))
    fast = convert(values[:, None], np.eye(1), [transform])[:, 0]
    np.testing.assert_allclose(fast, transform.apply(values), rtol=1e-6, atol=3e-5)


def test_the_fast_path_mixes_channels_before_it_transforms():
    rng = np.random.default_rng(0)
    values = rng.lognormal(7, 2, (70_001, 5)).astype(np.float32)
    weights, logicle = rng.normal(size=(5, 3)), Transform(kind="logicle")
    shown = convert(values, weights, [logicle] * 3)
    assert shown.flags.f_contiguous
    np.testing.assert_allclose(shown, logicle.apply(values @ weights), atol=3e-5)


def test_ticks_are_labelled_as_cytometrists_expect():
    logicle = Transform(kind="logicle")
    positions, labels = logicle.ticks(0, 1)
    assert labels == ["−10²", "0", "10²", "10³", "10⁴", "10⁵"]
    assert logicle.invert(positions) == pytest.approx([-100, 0, 100, 1e3, 1e4, 1e5], abs=1e-6)
    assert Transform(kind="linear").ticks(0, 1)[1] == ["0", "100K", "200K"]
    assert Transform(kind="none").ticks(-0.3, 1.3)[1] == ["0", "0.5", "1"]


@pytest.mark.parametrize("bad", [{"width": 3}, {"top": 0}, {"top": float("nan")}, {"cofactor": 0}])
def test_impossible_parameters_are_refused(bad):
    with pytest.raises(ValidationError):
        Transform(kind="logicle", **bad)

"""Compensating and transforming events in one pass."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from numba import njit

from marrowmap.core.arrays import Events, Floats
from marrowmap.core.cytometry.transforms import Transform
from marrowmap.core.parallel import map_rows

_FINE_BITS = 17
"""The low bits of a float32, which interpolate between table entries: 64 entries an octave."""
_BLOCK = 256


def convert(values: Events, weights: Floats, transforms: Sequence[Transform]) -> Events:
    """Column *j* of the result is ``transforms[j].apply(values @ weights[:, j])``.

    Logicle has no closed form, so curved transforms are interpolated in a table. A float's leading
    bits index it, which spaces the entries logarithmically over all that a float32 can hold:
    nothing is clipped, and the error stays under about 1e-5 of the scale.

    ``values`` is (events, channels) and ``weights`` (channels, markers). Returns (events, markers)
    in column-major order.
    """
    curved = np.array([transform.kind in ("logicle", "arcsinh") for transform in transforms])
    tables = np.zeros((len(transforms), 2 ** (32 - _FINE_BITS) + 1), dtype=np.float32)
    slopes, offsets = np.ones(len(transforms)), np.zeros(len(transforms))
    for j, transform in enumerate(transforms):
        if curved[j]:
            tables[j] = _table(transform)
        else:
            offsets[j], slopes[j] = transform.apply(0), transform.apply(1) - transform.apply(0)
    weights = np.ascontiguousarray((weights * slopes).T, dtype=np.float64)
    # One layout of the events, so that the kernel is compiled once.
    values = np.ascontiguousarray(values, dtype=np.float32).view()
    values.flags.writeable = False
    shown = np.empty((len(transforms), len(values)), dtype=np.float32)
    map_rows(
        lambda rows: _convert(
            values, rows.start, rows.stop, weights, offsets, curved, tables, shown
        ),
        len(values),
    )
    return shown.T


@lru_cache(maxsize=256)
def _table(transform: Transform) -> Floats:
    bits = np.arange(2 ** (31 - _FINE_BITS), dtype=np.uint32) << _FINE_BITS
    sizes = np.minimum(bits, np.finfo(np.float32).max.view(np.uint32)).view(np.float32)
    zero = transform.apply(0)
    above = transform.apply(sizes)
    # Both curves are symmetric about the image of zero.
    return np.concatenate([above, 2 * zero - above, [0]]).astype(np.float32)


@njit(cache=True, nogil=True)
def _convert(
    values: Events,
    start: int,
    stop: int,
    weights: Floats,
    offsets: Floats,
    curved: Floats,
    tables: Floats,
    shown: Events,
) -> None:
    markers, channels = weights.shape
    block = np.zeros((channels, _BLOCK))
    total = np.empty(_BLOCK)
    single = np.empty(_BLOCK, dtype=np.float32)
    bits = single.view(np.uint32)
    for first in range(start, stop, _BLOCK):
        size = min(_BLOCK, stop - first)
        for i in range(size):
            for channel in range(channels):
                block[channel, i] = values[first + i, channel]
        for marker in range(markers):
            for i in range(size):
                total[i] = offsets[marker]
            for channel in range(channels):
                weight = weights[marker, channel]
                if weight != 0:
                    for i in range(size):
                        total[i] += weight * block[channel, i]
            for i in range(size):
                single[i] = total[i]
            table, out = tables[marker], shown[marker, first : first + size]
            if curved[marker]:
                for i in range(size):
                    entry = bits[i] >> _FINE_BITS
                    share = np.float32(bits[i] & (2**_FINE_BITS - 1)) * np.float32(2.0**-_FINE_BITS)
                    out[i] = table[entry] + share * (table[entry + 1] - table[entry])
            else:
                for i in range(size):
                    out[i] = single[i]

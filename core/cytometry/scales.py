"""Telling what units a file's values are in, so that files in different units are never mixed."""

import math
from collections.abc import Sequence
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from marrowmap.core.arrays import Floats
from marrowmap.core.cytometry.frozen import Frozen
from marrowmap.core.cytometry.markers import Signal
from marrowmap.core.cytometry.recording import Recording

T = TypeVar("T", bound=np.generic)

SMALL = 15.0
"""No logarithm, arcsinh or logicle of a signal is larger."""
_CHANNEL_NUMBERS = 4600.0
"""FlowJo and Kaluza export transformed values as channel numbers, of up to 4,096."""
_PLAINLY_SKEWED, _CENTRED, _PLAINLY_CENTRED = 0.13, 0.2, 0.27
"""Where the typical marker's mean lies between its 1st and 99.9th percentiles."""
_ENOUGH_EVENTS = 100


class Scale(Frozen):
    """The evidence of a file's units."""

    transformed: bool
    doubtful: bool = False
    """Whether the opposite of ``transformed`` could be true too."""
    range: float | None = None
    """The instrument's range for linear fluorescence, if the file states one that is credible."""
    brightness: float | None = None
    """The typical marker's 99.9th percentile, in a file of enough events to tell."""
    size: float | None = None
    """The 99th percentile of forward scatter, likewise."""


def draw(values: NDArray[T], most: int = 20_000) -> NDArray[T]:
    """At most ``most`` evenly spaced rows."""
    return values[:: max(1, math.ceil(len(values) / most))]


def measure_scale(recording: Recording, signals: Sequence[Signal]) -> Scale:
    """Judge the units of the measured ``signals``.

    Linear fluorescence is skewed: the mean lies near the foot of each marker's span. Transformed
    values are either tiny, or channel numbers with the mean well inside the span.
    """
    stains = [signal for signal in signals if signal.role == "fluorescence"] or list(signals)
    channels = [recording.channels[signal.column] for signal in stains]
    values = draw(recording.values, 5000)
    low, high, highest = _quantiles(values, stains, [0.01, 0.99, 0.999])
    means = np.clip(values[:, [signal.column for signal in stains]], low, highest).mean(axis=0)
    centring = float(np.median((means - low) / np.maximum(highest - low, 1e-30)))
    top = float(np.median([channel.top or 0 for channel in channels]))
    credible = _is_instrument_range(top) and high.max() <= 1.01 * top

    if any(channel.logarithmic for channel in channels):
        transformed, doubtful = False, False
    elif np.median(highest) <= SMALL:
        # A MACSQuant's linear range is 1,000, and its unstained cells lie under 1.
        doubtful = credible and top == 1000
        transformed = not doubtful
    elif highest.max() > _CHANNEL_NUMBERS or (credible and top > _CHANNEL_NUMBERS):
        transformed, doubtful = False, False
    else:
        transformed, doubtful = centring > _CENTRED, _PLAINLY_SKEWED < centring < _PLAINLY_CENTRED

    enough = len(values) >= _ENOUGH_EVENTS
    forward = [signal for signal in signals if signal.detector == "FSC"]
    return Scale(
        transformed=transformed,
        doubtful=doubtful or (not enough and SMALL < highest.max() <= _CHANNEL_NUMBERS),
        range=top if credible and not transformed else None,
        brightness=float(np.median(np.maximum(highest, -low))) if enough else None,
        size=float(_quantiles(values, forward, [0.99])[0, 0]) if enough and forward else None,
    )


def pool_scales(scales: Sequence[Scale]) -> Scale:
    """The scale of the typical file."""
    sure = [scale for scale in scales if not scale.doubtful] or scales
    transformed = 2 * sum(scale.transformed for scale in sure) > len(sure)

    def typical(values: list[float | None]) -> float | None:
        known = sorted(value for value in values if value is not None)
        return known[len(known) // 2] if known else None

    return Scale(
        transformed=transformed,
        range=None if transformed else typical([scale.range for scale in scales]),
        brightness=typical([scale.brightness for scale in scales]),
        size=typical([scale.size for scale in scales]),
    )


def scale_conflict(own: Scale, other: Scale) -> str:
    """Why a file on scale ``own`` cannot be analysed with files on ``other``. Empty if it can."""
    if own.transformed != other.transformed and not (own.doubtful or other.doubtful):
        states = ("linear", "already transformed")
        return f"its values are {states[own.transformed]}, not {states[other.transformed]}"
    if _apart(own.range, other.range, 1.5):
        return f"its range is {own.range:,.0f}, not {other.range:,.0f}"
    # Staining moves linear values far more than transformed ones, and both more than scatter.
    if _apart(own.brightness, other.brightness, 3 if other.transformed else 25):
        return f"its markers reach about {own.brightness:.3g}, not {other.brightness:.3g}"
    if _apart(own.size, other.size, 10 if own.range and other.range else 3):
        return f"its forward scatter reaches about {own.size:.3g}, not {other.size:.3g}"
    return ""


def _quantiles(values: Floats, signals: Sequence[Signal], levels: list[float]) -> Floats:
    columns = np.sort(values[:, [signal.column for signal in signals]].T).astype(np.float64)
    return columns[:, np.round(np.array(levels) * (len(values) - 1)).astype(int)].T


def _is_instrument_range(top: float) -> bool:
    """Exports often state their own largest value as the range. Instruments state round numbers."""
    return top >= 255 and any(
        abs(top / base ** round(math.log(top, base)) - 1) < 0.03 for base in (2, 10)
    )


def _apart(one: float | None, other: float | None, factor: float) -> bool:
    if one is None or other is None or max(one, other) <= 0:
        return False
    return max(one, other) > factor * min(one, other)

"""The scales on which values are shown and analysed.

Logicle is that of Parks, Roederer and Moore (2006), as Gating-ML 2.0 defines it and FlowUtils
computes it.
"""

import math
from typing import Literal, Self

import numpy as np
from flowutils import transforms as flowutils
from numpy.typing import ArrayLike
from pydantic import Field, model_validator

from marrowmap.core.arrays import Floats
from marrowmap.core.cytometry.frozen import Frozen

_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
_TICK_GAP = 0.085
"""The least share of an axis between two labels."""


class Transform(Frozen):
    """An increasing map from instrument units to plot units, in which ``top`` is 1.

    The kind ``none`` keeps the units, and its ``bottom`` and ``top`` only frame plots.
    """

    kind: Literal["none", "linear", "logicle", "arcsinh"]
    top: float = 262_144.0
    bottom: float = 0.0
    """Linear: the value shown at 0."""
    decades: float = Field(default=4.5, ge=1, le=10)
    """Logicle's M."""
    width: float = Field(default=0.5, ge=0)
    """Logicle's W: the decades of the nearly linear part on each side of zero."""
    cofactor: float = Field(default=150.0, gt=0)
    """Arcsinh's divisor."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.top <= (self.bottom if self.kind in ("none", "linear") else 0):
            raise ValueError("The top of a scale must be above its bottom.")
        if self.kind == "logicle" and 2 * self.width > self.decades:
            raise ValueError("A logicle's width can be at most half its decades.")
        return self

    def __str__(self) -> str:
        return {
            "none": "left alone",
            "linear": f"linear to {self.top:,.0f}",
            "logicle": f"logicle, T = {self.top:,.0f}, W = {self.width:g}, M = {self.decades:g}",
            "arcsinh": f"arcsinh, cofactor {self.cofactor:,g}",
        }[self.kind]

    @property
    def limits(self) -> tuple[float, float]:
        """The ends of a plot's axis, in plot units. Values are never clipped to them."""
        if self.kind == "none":
            return self.bottom, self.top
        return float(self.apply(-5 * self.cofactor)) if self.kind == "arcsinh" else 0.0, 1.0

    def apply(self, raw: ArrayLike) -> Floats:
        """Plot units, of the same shape."""
        values = np.asarray(raw, dtype=np.float64)
        match self.kind:
            case "none":
                return values
            case "linear":
                return (values - self.bottom) / (self.top - self.bottom)
            case "arcsinh":
                return np.arcsinh(values / self.cofactor) / math.asinh(self.top / self.cofactor)
            case "logicle":
                shown = flowutils.logicle(values.ravel(), None, self.top, self.decades, self.width)
                return shown.reshape(values.shape)

    def invert(self, shown: ArrayLike) -> Floats:
        """Instrument units, of the same shape."""
        values = np.asarray(shown, dtype=np.float64)
        match self.kind:
            case "none":
                return values
            case "linear":
                return self.bottom + values * (self.top - self.bottom)
            case "arcsinh":
                return np.sinh(values * math.asinh(self.top / self.cofactor)) * self.cofactor
            case "logicle":
                parameters = self.top, self.decades, self.width
                raw = flowutils.logicle_inverse(values.ravel(), None, *parameters)
                return raw.reshape(values.shape)

    def ticks(self, low: float, high: float) -> tuple[list[float], list[str]]:
        """The positions and labels of the ticks between two points in plot units."""
        if not low < high:
            return [], []
        first, last = self.invert([low, high]).tolist()
        if self.kind in ("logicle", "arcsinh"):
            positions, labels = self._decade_ticks(low, high)
            if len(positions) > 1:
                return positions, labels
        values = _round_numbers(first, last)
        return self.apply(values).tolist(), [_short(value, values) for value in values]

    def _decade_ticks(self, low: float, high: float) -> tuple[list[float], list[str]]:
        highest = math.ceil(math.log10(self.top)) + 2
        candidates = {0.0: "0"}
        for power in range(highest, highest - 14, -1):
            label = f"10{str(power).translate(_SUPERSCRIPTS)}"
            candidates |= {10.0**power: label, -(10.0**power): f"−{label}"}
        ticks: dict[float, str] = {}
        positions = self.apply(list(candidates)).tolist()
        for position, label in zip(positions, candidates.values(), strict=True):
            crowded = any(abs(position - other) < _TICK_GAP * (high - low) for other in ticks)
            if low - 1e-9 <= position <= high + 1e-9 and not crowded:
                ticks[position] = label
        return sorted(ticks), [ticks[position] for position in sorted(ticks)]


def _round_numbers(first: float, last: float) -> list[float]:
    """Two to six multiples of 1, 2 or 5 times a power of ten."""
    rough = (last - first) / 5
    power = 10.0 ** math.floor(math.log10(rough))
    step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= rough)
    return [step * i for i in range(math.ceil(first / step), math.floor(last / step + 1e-9) + 1)]


def _short(value: float, among: list[float]) -> str:
    largest = max(map(abs, among))
    unit, letter = (1e6, "M") if largest >= 2e6 else (1e3, "K") if largest >= 1e4 else (1, "")
    return f"{value / unit:g}{letter}".replace("-", "−") if value else "0"

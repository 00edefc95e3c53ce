"""The cytometer: from the light of each cell to the numbers in a file."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from marrowmap.core.arrays import Events, Floats, Integers, Mask
from marrowmap.core.cytometry.recording import Channel, Spillover
from marrowmap.core.simulation.populations import MARKERS, SCATTER, STAINS

TOP = 2**18
TIME_STEP = 0.01
"""Seconds per unit of the Time channel."""

_DYES = ("PerCP-Cy5.5", "PE", "FITC", "APC-H7", "APC", "APC-R700", "PE-Cy7", "V450", "V500")
CHANNELS = (
    *(Channel(name, top=TOP) for name in ("FSC-A", "FSC-H", "SSC-A")),
    *(Channel(f"{d}-A", f"{m} {d}", TOP) for m, d in zip(MARKERS[STAINS], _DYES, strict=True)),
    Channel("Time", top=TOP),
)
_DETECTORS = slice(3, -1)

# fmt: off
_SPILLOVER = np.array([
    # PerCP  PE   FITC  H7    APC   R700  Cy7   V450  V500
    [100,    0,   0,    10,   1,    10,   25,   0,    0],
    [25,     100, 1.5,  0,    0,    0,    2,    0,    0],
    [3,      15,  100,  0,    0,    0,    0.5,  0,    5],
    [0,      0,   0,    100,  2,    2,    2,    0,    0],
    [2,      0,   0,    15,   100,  20,   0.5,  0,    0],
    [6,      0,   0,    50,   7,    100,  3,    0,    0],
    [1.5,    2,   0,    7,    0,    0,    100,  0,    0],
    [0,      0,   0,    0,    0,    0,    0,    100,  20],
    [0.5,    1,   4,    0,    0,    0,    0,    8,    100],
]) / 100
# fmt: on
# Units of signal per photoelectron: red detectors count the fewest photons, and so spread most.
_PHOTOELECTRON = np.array([7, 3, 3, 6, 4, 5, 6, 4, 4], np.float32)
_SPECK_SHARE = 0.004
_COMPENSATION_ERROR = 0.02
"""Relative error of each coefficient in a file's matrix."""


@dataclass(frozen=True)
class Instrument:
    """A simulated cytometer. Change its gains with ``dataclasses.replace`` to make it drift."""

    name: str
    gains: Mapping[str, float] = field(default_factory=dict)
    """Factors by marker; 1 for a marker left out."""
    noise: float = 30
    """Standard deviation of the electronic noise."""
    spill: float = 1
    """A factor on every spillover coefficient."""

    @property
    def log_gains(self) -> Floats:
        gains = np.zeros(len(MARKERS))
        for marker, gain in self.gains.items():
            gains[MARKERS.index(marker)] = np.log(gain)
        return gains

    @property
    def spillover(self) -> Floats:
        """The true matrix, which a file's only estimates."""
        return np.where(_SPILLOVER == 1, 1, _SPILLOVER * self.spill)

    def estimate_spillover(self, rng: np.random.Generator) -> Spillover:
        """The matrix as the day's single-stain controls would give it."""
        error = np.where(_SPILLOVER == 1, 1, rng.normal(1, _COMPENSATION_ERROR, _SPILLOVER.shape))
        names = tuple(channel.name for channel in CHANNELS[_DETECTORS])
        return Spillover(names, np.round(self.spillover * error, 4), "$SPILLOVER")

    def detect(self, fluorescence: Events, rng: np.random.Generator) -> Events:
        """Spill the light over the detectors, and add photon-counting and electronic noise."""
        signal = fluorescence @ self.spillover.astype(np.float32)
        noise = np.sqrt(signal * _PHOTOELECTRON + np.float32(self.noise**2))
        noise *= rng.standard_normal(signal.shape, np.float32)
        signal += noise
        return signal

    def record(
        self, light: Events, heights: Floats, times: Floats, rng: np.random.Generator
    ) -> Events:
        """The rows of a file, with the columns of ``CHANNELS``."""
        values = np.empty((len(light), len(CHANNELS)), np.float32)
        values[:, 0], values[:, 2] = light[:, SCATTER].T
        values[:, 1] = heights
        values[:, _DETECTORS] = self.detect(light[:, STAINS], rng)
        np.minimum(values, TOP - 1, out=values)
        values[:, -1] = times
        return values


INSTRUMENTS = (
    Instrument("Simulated A"),
    Instrument(
        "Simulated B",
        dict(
            zip(MARKERS, (0.95, 1.08, 0.85, 1.15, 0.9, 1.1, 1.2, 0.9, 1.1, 0.85, 1.1), strict=True)
        ),
        noise=38,
        spill=1.12,
    ),
)


def pulse_heights(areas: Floats, rng: np.random.Generator) -> Floats:
    """FSC-H of single particles. A larger one takes longer to pass, so height lags behind area."""
    jitter = 1 + 0.05 * rng.standard_normal(len(areas), np.float32)
    return 0.72 * areas * (areas / 50_000) ** -0.15 * jitter


def add_partners(
    light: Events, heights: Floats, rows: Integers, partners: Events, rng: np.random.Generator
) -> None:
    """Make doublets of ``rows``, in place.

    Areas add up. Heights do so only as far as the cells pass side by side, so a few doublets look
    like one large cell and slip through any singlet gate.
    """
    first, second = heights[rows], pulse_heights(partners[:, 0], rng)
    side_by_side = rng.beta(0.6, 2.5, len(rows))
    heights[rows] = np.maximum(first, second) + side_by_side * np.minimum(first, second)
    light[rows] += partners


def add_specks(light: Events, rng: np.random.Generator) -> None:
    """Stick an aggregate of one antibody to a few events, in place: the dust on every real plot."""
    rows = np.flatnonzero(rng.random(len(light), np.float32) < _SPECK_SHARE)
    stains = rng.integers(STAINS.start, len(MARKERS), len(rows))
    light[rows, stains] += rng.lognormal(np.log(1_000), 1.5, len(rows))


def acquisition(events: int, rng: np.random.Generator, *, clog: bool) -> tuple[Floats, Mask]:
    """Each event's time, and whether it passed during a clog, when the flow slows to a fifth."""
    gaps = rng.exponential(1 / (rng.uniform(2_500, 5_000) * TIME_STEP), events)
    start, length = rng.uniform(0.2, 0.75), rng.uniform(0.04, 0.08)
    clogged = np.zeros(events, bool)
    clogged[round(start * events) : round((start + length) * events)] = clog
    gaps[clogged] *= 5
    return np.cumsum(gaps), clogged


def disturb(light: Events, heights: Floats, clogged: Mask, rng: np.random.Generator) -> None:
    """Dim the events of a clog, in place: a slow stream misses the lasers' timing."""
    loss = rng.uniform(0.35, 0.85, np.count_nonzero(clogged))
    light[clogged] *= loss[:, None] ** np.array([0.4, 0.4] + [1] * 9)
    heights[clogged] *= loss**0.4

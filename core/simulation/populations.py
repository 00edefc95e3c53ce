"""The normal populations of a typical adult: where they lie, how many, and what each comes from.

Intensities are medians of the specific staining on an 18-bit scale, before autofluorescence. They
are round numbers, chosen so that plots resemble those of a real AML MRD tube.
"""

from typing import NamedTuple

import numpy as np

MARKERS = ("FSC", "SSC", "CD34", "CD13", "CD38", "CD7", "CD33", "CD56", "CD117", "HLA-DR", "CD45")
SCATTER, STAINS = slice(0, 2), slice(2, None)
UNSTAINED = 20
"""The intensity of a marker that a cell does not express: non-specific binding."""


class Population(NamedTuple):
    name: str
    lineage: str
    """Populations of one lineage vary together, in number and in brightness."""
    parent: str | None
    """The population from which a continuum of cells leads to this one."""
    marrow: float
    """Percent of the single cells of typical marrow."""
    blood: float
    """Percent of the single cells of typical blood."""
    regeneration: float
    """The factor by which it grows in a typical regenerating marrow."""


# fmt: off
POPULATIONS = tuple(Population(*row) for row in (
    # name                    lineage      parent                   marrow blood  regeneration
    ("stem cells",            "precursor", None,                    0.08,  0.005, 1.2),
    ("myeloid progenitors",   "precursor", "stem cells",            0.6,   0.03,  2.5),
    ("CD7+ precursors",       "precursor", None,                    0.015, 0,     4),
    ("CD56+ precursors",      "precursor", None,                    0.004, 0,     5),
    ("myeloblasts",           "precursor", "myeloid progenitors",   0.5,   0,     2.5),
    ("promyelocytes",         "myeloid",   "myeloblasts",           2,     0,     2.5),
    ("myelocytes",            "myeloid",   "promyelocytes",         14,    0.05,  1.5),
    ("metamyelocytes",        "myeloid",   "myelocytes",            21,    0.8,   1),
    ("neutrophils",           "myeloid",   "metamyelocytes",        24,    57,    0.6),
    ("eosinophils",           "eosinophil", None,                   2,     2.5,   0.6),
    ("basophils",             "basophil",  None,                    0.35,  0.6,   1),
    ("mast cells",            "mast",      None,                    0.02,  0,     2),
    ("monoblasts",            "monocyte",  "myeloid progenitors",   0.3,   0,     2.5),
    ("promonocytes",          "monocyte",  "monoblasts",            1.2,   0.03,  2.2),
    ("monocytes",             "monocyte",  "promonocytes",          3,     6,     1.5),
    ("CD56+ monocytes",       "monocyte",  None,                    0.12,  0.2,   7),
    ("non-classical monocytes", "monocyte", "monocytes",            0.3,   0.7,   1),
    ("myeloid dendritic cells", "dendritic", None,                  0.15,  0.25,  1.3),
    ("pDC precursors",        "dendritic", "myeloid progenitors",   0.03,  0,     2.5),
    ("pDC",                   "dendritic", "pDC precursors",        0.25,  0.15,  1.5),
    ("erythroid progenitors", "erythroid", "myeloid progenitors",   0.2,   0,     2.5),
    ("proerythroblasts",      "erythroid", "erythroid progenitors", 0.8,   0,     2.2),
    ("erythroblasts",         "erythroid", "proerythroblasts",      9,     0,     1.5),
    ("early B precursors",    "haematogone", "stem cells",          0.2,   0,     4),
    ("late B precursors",     "haematogone", "early B precursors",  1.2,   0.03,  3),
    ("B cells",               "B",         "late B precursors",     1.8,   3.2,   0.2),
    ("plasma cells",          "plasma",    None,                    0.3,   0.02,  0.5),
    ("T cells",               "T",         None,                    8,     19,    0.7),
    ("activated T cells",     "T",         "T cells",               1,     1.2,   1),
    ("CD7- T cells",          "T",         "T cells",               0.7,   1.5,   0.7),
    ("CD56+ T cells",         "T",         None,                    0.6,   1.2,   0.7),
    ("NK cells",              "NK",        None,                    1.5,   4,     0.7),
    ("CD56-bright NK cells",  "NK",        "NK cells",              0.15,  0.25,  2),
))

# Scatter is in thousands.
_MEDIANS = {
    #                          FSC  SSC  CD34   CD13   CD38   CD7   CD33  CD56  CD117  DR     CD45
    "stem cells":              (62, 20,  20000, 3000,  600,   0,    900,  0,    2500,  5000,  1800),
    "myeloid progenitors":     (73, 29,  15000, 4500,  5000,  0,    2500, 0,    4500,  16000, 1500),
    "CD7+ precursors":         (66, 23,  13000, 3000,  4000,  900,  1500, 0,    3000,  12000, 1600),
    "CD56+ precursors":        (72, 28,  10000, 3500,  5000,  0,    2500, 700,  4000,  12000, 1500),
    "myeloblasts":             (85, 48,  2500,  8000,  6000,  0,    3500, 0,    4500,  5000,  1300),
    "promyelocytes":           (98, 82,  150,   12000, 5000,  0,    4000, 0,    1800,  300,   1200),
    "myelocytes":              (125, 85, 0,     400,   1000,  0,    2800, 0,    0,     100,   1100),
    "metamyelocytes":          (112, 74, 0,     1000,  400,   0,    1600, 0,    0,     50,    1600),
    "neutrophils":             (102, 90, 0,     11000, 200,   0,    1000, 0,    0,     0,     3000),
    "eosinophils":             (150, 195, 300,  5000,  400,   0,    800,  0,    0,     900,   5500),
    "basophils":               (66, 18,  100,   5000,  7000,  0,    2200, 0,    150,   80,    2400),
    "mast cells":              (80, 50,  0,     1200,  1000,  0,    5000, 0,    60000, 500,   3500),
    "monoblasts":              (86, 36,  1500,  2000,  5500,  0,    5500, 0,    1200,  20000, 2000),
    "promonocytes":            (90, 42,  50,    900,   5000,  0,    8000, 0,    50,    13000, 3000),
    "monocytes":               (80, 38,  0,     9000,  2700,  0,    7500, 0,    0,     5000,  5200),
    "CD56+ monocytes":         (82, 39,  0,     6000,  3000,  0,    7500, 900,  0,     4500,  4700),
    "non-classical monocytes": (72, 30,  0,     11000, 400,   0,    2500, 0,    0,     9000,  7500),
    "myeloid dendritic cells": (76, 27,  0,     4000,  5000,  0,    7000, 0,    100,   30000, 4000),
    "pDC precursors":          (70, 23,  4000,  500,   5000,  150,  900,  0,    600,   14000, 2000),
    "pDC":                     (70, 21,  300,   80,    4500,  120,  400,  0,    0,     9000,  2700),
    "erythroid progenitors":   (80, 27,  7000,  600,   5000,  0,    300,  0,    6000,  7000,  1200),
    "proerythroblasts":        (86, 31,  200,   100,   2500,  0,    0,    0,    3000,  500,   700),
    "erythroblasts":           (42, 8,   50,    0,     120,   0,    0,    0,    0,     30,    90),
    "early B precursors":      (48, 11,  8000,  0,     10000, 0,    0,    0,    0,     13000, 1000),
    "late B precursors":       (38, 8,   50,    0,     10000, 0,    0,    0,    0,     9000,  2600),
    "B cells":                 (45, 11,  50,    0,     800,   0,    0,    0,    0,     10000, 5500),
    "plasma cells":            (100, 33, 150,   50,    90000, 0,    0,    0,    50,    350,   3800),
    "T cells":                 (58, 13,  0,     0,     450,   4000, 0,    0,    0,     70,    7500),
    "activated T cells":       (63, 15,  0,     0,     2500,  2500, 0,    0,    0,     2000,  7500),
    "CD7- T cells":            (58, 13,  0,     0,     150,   80,   0,    0,    0,     150,   8000),
    "CD56+ T cells":           (60, 15,  0,     0,     300,   2500, 0,    900,  0,     200,   8000),
    "NK cells":                (61, 15,  0,     0,     4000,  6500, 0,    1500, 0,     100,   6000),
    "CD56-bright NK cells":    (63, 16,  0,     0,     4500,  8000, 50,   9000, 400,   600,   5000),
}
_SPREAD = (0.18, 0.24, 0.45, 0.55, 0.48, 0.55, 0.42, 0.6, 0.55, 0.65, 0.3)
# fmt: on
_PRECURSOR = {"FSC": 0.23, "SSC": 0.35, "CD13": 0.7, "CD33": 0.75, "CD117": 0.65, "HLA-DR": 0.75}
_WIDER = {
    "stem cells": {**_PRECURSOR, "CD38": 0.7},
    "myeloid progenitors": _PRECURSOR,
    "myeloblasts": _PRECURSOR,
    "promyelocytes": {"FSC": 0.25, "SSC": 0.32, "CD13": 0.7, "HLA-DR": 1.0},
    "CD7+ precursors": {**_PRECURSOR, "CD7": 0.7},
    "CD56+ precursors": {**_PRECURSOR, "CD56": 0.7},
    "myelocytes": {"CD13": 0.85},
    "metamyelocytes": {"CD13": 0.85},
    "eosinophils": {"CD33": 0.6},
    "basophils": {"CD13": 0.7, "CD38": 0.6, "CD117": 1.0},
    "mast cells": {"FSC": 0.25, "SSC": 0.5, "CD13": 0.9, "CD117": 0.7, "HLA-DR": 1.0},
    "promonocytes": {"CD13": 1.1, "HLA-DR": 0.9},
    "monocytes": {"CD13": 0.8, "HLA-DR": 0.85},
    "CD56+ monocytes": {"CD13": 0.8, "HLA-DR": 0.75, "CD56": 0.9},
    "pDC": {"CD34": 1.2, "CD13": 1.1, "CD7": 1.2, "CD33": 1.1, "CD56": 1.2, "CD117": 1.2},
    "proerythroblasts": {"HLA-DR": 1.0, "CD38": 0.65},
    "erythroblasts": {"FSC": 0.28, "SSC": 0.3, "CD45": 0.5},
    "late B precursors": {"FSC": 0.22, "SSC": 0.3, "CD45": 0.35},
    "B cells": {"FSC": 0.23, "SSC": 0.3, "CD38": 0.85},
    "plasma cells": {"FSC": 0.25, "SSC": 0.3, "HLA-DR": 1.3, "CD45": 0.55, "CD56": 1.2},
    "T cells": {"CD38": 1.1, "HLA-DR": 0.9},
    "activated T cells": {"CD38": 0.9, "HLA-DR": 0.8},
    "CD7- T cells": {"CD38": 0.9, "CD7": 0.9, "HLA-DR": 1.0},
    "CD56+ T cells": {"CD38": 0.9, "CD7": 0.7, "CD56": 0.7, "HLA-DR": 1.0},
    "NK cells": {"CD38": 0.6, "HLA-DR": 1.0},
    "CD56-bright NK cells": {"CD117": 0.9, "HLA-DR": 0.9},
}

NAMES = tuple(population.name for population in POPULATIONS)
LOG_MEDIANS = np.log(
    np.maximum(np.array([_MEDIANS[name] for name in NAMES]) * ([1000] * 2 + [1] * 9), UNSTAINED)
)
"""Shape (populations, markers)."""
SPREADS = np.array(
    [[_WIDER.get(name, {}).get(m, _SPREAD[i]) for i, m in enumerate(MARKERS)] for name in NAMES]
)
"""Standard deviations of the log intensities, in the same shape."""

LEUKAEMIC = ("leukaemic clone 1", "leukaemic clone 2", "leukaemic clone 3")
LABELS = (*NAMES, *LEUKAEMIC, "debris", "doublet")
"""Everything that an event can be."""
DEBRIS, DOUBLET = LABELS.index("debris"), LABELS.index("doublet")
IN_DENOMINATOR = np.array([name not in ("erythroblasts", "debris", "doublet") for name in LABELS])
"""By label: whether it is a CD45-expressing single cell."""

MARROW_POPULATIONS = tuple(p.name for p in POPULATIONS if p.marrow >= 5 * p.blood)
"""At least five times as frequent in typical marrow as in typical blood."""
BLOOD_POPULATIONS = tuple(p.name for p in POPULATIONS if p.blood >= 2 * p.marrow)
"""At least twice as frequent in typical blood as in typical marrow."""

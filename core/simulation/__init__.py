"""Simulated marrow and blood, with the truth known for every cell."""

from marrowmap.core.simulation.cohort import CohortSample, SimulatedCohort, write_cohort
from marrowmap.core.simulation.instrument import INSTRUMENTS, Instrument
from marrowmap.core.simulation.leukaemia import SEPARATIONS, Clone, Difficulty
from marrowmap.core.simulation.people import Donor, Patient, simulate_donor, simulate_patient
from marrowmap.core.simulation.populations import (
    BLOOD_POPULATIONS,
    LABELS,
    MARKERS,
    MARROW_POPULATIONS,
)
from marrowmap.core.simulation.sample import SimulatedSample, Truth

__all__ = [
    "BLOOD_POPULATIONS",
    "INSTRUMENTS",
    "LABELS",
    "MARKERS",
    "MARROW_POPULATIONS",
    "SEPARATIONS",
    "Clone",
    "CohortSample",
    "Difficulty",
    "Donor",
    "Instrument",
    "Patient",
    "SimulatedCohort",
    "SimulatedSample",
    "Truth",
    "simulate_donor",
    "simulate_patient",
    "write_cohort",
]

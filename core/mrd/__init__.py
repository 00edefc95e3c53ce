"""Counting residual leukaemic cells, with limits and a verdict.

``fit_pool`` learns the normals and ``fit_patient`` a diagnosis; ``examine`` scores a follow-up, and
``conclude`` turns its findings and the reviewer's decisions into a result.
"""

from marrowmap.core.mrd.cluster import Cluster, Origin
from marrowmap.core.mrd.findings import Findings, examine
from marrowmap.core.mrd.patient import PatientModel, fit_patient
from marrowmap.core.mrd.pool import Pool, fit_pool
from marrowmap.core.mrd.result import Quality, Result, conclude
from marrowmap.core.mrd.review import Decision, Polygon, counted_rows, label_events
from marrowmap.core.mrd.saving import load, save
from marrowmap.core.mrd.status import Settings, Status, format_percent, joint_status

__all__ = [
    "Cluster",
    "Decision",
    "Findings",
    "Origin",
    "PatientModel",
    "Polygon",
    "Pool",
    "Quality",
    "Result",
    "Settings",
    "Status",
    "conclude",
    "counted_rows",
    "examine",
    "fit_patient",
    "fit_pool",
    "format_percent",
    "joint_status",
    "label_events",
    "load",
    "save",
]

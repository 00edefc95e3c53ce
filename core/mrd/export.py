"""The counted cells, marked in the sample's own file for checking in other software."""

from dataclasses import replace

import numpy as np

from marrowmap.core.arrays import Integers
from marrowmap.core.cytometry.recording import Channel, Recording


def with_labels(recording: Recording, kept: Integers, labels: Integers) -> Recording:
    """Every event of ``recording``, with two more channels.

    ``MRD`` is the number of the cluster in which an event is counted, or 0. ``Denominator`` is 1
    for the ``kept`` rows, to which ``labels`` belong, and 0 for those that cleaning removed.
    """
    extra = np.zeros((len(recording.values), 2), np.float32)
    extra[kept] = np.column_stack([labels, np.ones(len(kept))])
    channels = (
        Channel("MRD", "MRD cluster", top=float(labels.max(initial=0)) + 2),
        Channel("Denominator", "Denominator", top=2),
    )
    return replace(
        recording,
        values=np.hstack([recording.values, extra]),
        channels=(*recording.channels, *channels),
    )

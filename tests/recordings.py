"""Making and altering recordings, for the tests of preparation."""

from dataclasses import replace

import numpy as np

from marrowmap.core.cytometry.recording import Channel, Recording


def table(name, channels, values):
    """A recording with no matrix. Each channel is a name, or a name and a label."""
    channels = [Channel(own) if isinstance(own, str) else Channel(*own) for own in channels]
    return Recording(name, np.asarray(values, dtype=np.float32), tuple(channels))


def column(recording, name):
    return [channel.name for channel in recording.channels].index(name)


def relabelled(recording, labels):
    """The recording with new labels on the detectors named."""
    channels = [replace(own, label=labels.get(own.name, own.label)) for own in recording.channels]
    return replace(recording, name="relabelled.fcs", channels=tuple(channels))


def unlabelled(recording):
    return relabelled(recording, {channel.name: "" for channel in recording.channels})


def compensated(recording):
    """The recording as software exports it after compensating: with its matrix still in it."""
    columns = [column(recording, name) for name in recording.spillover.channels]
    values = recording.values.copy()
    values[:, columns] = np.linalg.solve(recording.spillover.matrix.T, values[:, columns].T).T
    return replace(recording, name="export.fcs", values=values)

"""Our populations beside those that FlowKit finds from our Gating-ML and the raw file."""

import io

import flowkit
import numpy as np

from marrowmap import read_events
from marrowmap.core.alpods.conditions import select
from marrowmap.core.alpods.gatingml import gating_ml
from marrowmap.core.cytometry.preparation import prepare


def differences(rules, path, **options):
    """For each population, the share of the file's events on which FlowKit disagrees."""
    recording = read_events(path)
    prepared = prepare(recording, rules.panel)
    strategy = flowkit.parse_gating_xml(io.BytesIO(gating_ml(rules, recording, **options).xml))
    theirs = strategy.gate_sample(flowkit.Sample(str(path)))
    shares, selected = [], 0
    for place, population in enumerate(rules.populations):
        ours = np.zeros(len(recording.values), bool)
        ours[prepared.kept] = select(population.conditions, rules.markers, prepared.events)
        shares.append(np.mean(ours != theirs.get_gate_membership(f"Population_{place + 1}")))
        selected += ours.sum()
    assert selected > len(ours) / 10
    return shares

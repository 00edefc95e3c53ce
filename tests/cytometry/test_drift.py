from dataclasses import replace

import pytest

from marrowmap.core.cytometry.drift import Run, measure_drift
from marrowmap.core.cytometry.preparation import prepare
from marrowmap.core.cytometry.proposal import propose_panel
from marrowmap.core.cytometry.revision import parse_aliases
from marrowmap.core.errors import InputError
from marrowmap.core.simulation import INSTRUMENTS, simulate_donor, simulate_patient


def test_a_failing_detector_stands_out_and_a_leukaemia_does_not():
    failing = replace(INSTRUMENTS[0], gains={"CD45": 0.3})
    samples = [simulate_donor(seed).marrow(8000) for seed in range(8)]
    samples += [
        simulate_patient(1).diagnosis(8000),
        simulate_donor(0).marrow(8000, instrument=failing),
    ]
    panel = propose_panel(sample.recording for sample in samples)
    reports = [prepare(sample.recording, panel).report for sample in samples]
    runs = [Run(None, "AB"[report is reports[-1]], report) for report in reports]
    drift = measure_drift(runs, panel, "CD45")
    assert drift.unusual.tolist() == [False] * 9 + [True]
    # In the same donor, a factor of 0.3 is half a decade, on an axis of four and a half.
    assert drift.levels[0] - drift.levels[-1] == pytest.approx(0.52 / 4.5, abs=0.02)
    assert drift.instrument_gap > 0.05


@pytest.mark.parametrize("text", ["c-kit CD117", "= CD117", "a = b = c", "a = b\na = c"])
def test_a_doubtful_alias_is_refused(text):
    with pytest.raises(InputError):
        parse_aliases(text)

"""The reader against files from real cytometers."""

import datetime
import json

import numpy as np
import pytest

from marrowmap.core.cytometry.fcs import ALLOWED_KEYWORDS
from marrowmap.core.cytometry.fcs_data import read_values
from marrowmap.core.cytometry.fcs_text import read_dataset
from marrowmap.core.cytometry.files import read_events
from marrowmap.core.errors import InputError


@pytest.fixture(scope="module")
def instruments(real_data):
    folder = real_data / "instruments"
    expected = json.loads((folder / "expected.json").read_text(encoding="utf-8"))
    assert len(expected) == 16
    return {name: (read_events(folder / name), facts) for name, facts in expected.items()}


def compensated(recording):
    names = [channel.name for channel in recording.channels]
    columns = [names.index(name) for name in recording.spillover.channels]
    return recording.values[:, columns] @ np.linalg.inv(recording.spillover.matrix)


def test_channels_and_medians(instruments):
    for name, (recording, facts) in instruments.items():
        from_first = facts.get("labels_from_dataset_1", {})
        assert [(channel.name, channel.label) for channel in recording.channels] == [
            (channel["name"].strip(), from_first.get(channel["name"], channel["label"]).strip())
            for channel in facts["channels"]
        ], name
        assert len(recording.values) == facts["events"], name
        medians = [channel["median"] for channel in facts["channels"]]
        assert np.median(recording.values, axis=0) == pytest.approx(medians, rel=1e-6), name


def test_matrices_and_compensated_medians(instruments):
    for name, (recording, facts) in instruments.items():
        expected = facts["spillover"]
        if expected is None:
            assert recording.spillover is None, name
        elif expected["invertible"]:
            assert list(recording.spillover.channels) == expected["channels"], name
            np.testing.assert_allclose(recording.spillover.matrix, expected["matrix"], err_msg=name)
            if medians := expected.get("median_compensated"):
                found = np.median(compensated(recording), axis=0)
                assert found == pytest.approx(medians, rel=1e-6), name


def test_a_singular_matrix_is_cut_to_its_areas(instruments):
    spillover = instruments["beckman_gallios_height_area.lmd"][0].spillover
    assert (spillover.channels, spillover.matrix.tolist()) == (("FL3-A",), [[1]])


def test_a_matrix_that_is_not_offered_is_explained(instruments, real_data):
    assert "no numbers" in instruments["miltenyi_macsquant_31.fcs"][0].no_spillover_reason
    exported = read_events(real_data / "flowcap-aml-small" / "sample1.fcs")
    assert exported.spillover is None
    assert "already compensated" in exported.no_spillover_reason
    assert exported.channels[2].top == 10_000


def test_dfc_gives_the_instruments_own_compensation(real_data):
    for path in sorted((real_data / "flowcap-aml").glob("*.lmd")):
        with path.open("rb") as file:
            own = read_values(file, read_dataset(file, 0))[0][:, 2:]
        recording = read_events(path)
        assert recording.channels[4].label == "CD45-ECD"
        # The first dataset has 256 steps a decade, and its top is the second's 2**20.
        ours = 1024 + 256 * np.log10(np.maximum(compensated(recording), 1) / 2**20)
        for column in range(5):
            bright = (own[:, column] > 512) & (own[:, column] < 1023)
            assert np.median(np.abs(ours - own)[bright, column]) < 1.5, (path.name, column)


def test_instrument_and_date(instruments):
    recording = instruments["beckman_fc500.lmd"][0]
    assert recording.instrument.startswith("Cytomics FC 500 ")
    assert recording.acquired == datetime.date(2009, 11, 11)
    assert instruments["miltenyi_macsquant_31.fcs"][0].acquired == datetime.date(2013, 7, 19)
    undated = [name for name, (recording, _) in instruments.items() if not recording.acquired]
    assert undated == ["partec_cyflow.fcs"]  # 03-07-2024


def test_only_allowed_keywords_leave_the_reader(instruments):
    for recording, _ in instruments.values():
        assert set(recording.keywords) <= set(ALLOWED_KEYWORDS)
    assert "Patient" not in repr(instruments["bd_calibur_empty_values.fcs"][0])


@pytest.mark.parametrize("share", [0.001, 0.2, 0.33, 0.5, 0.9995])
def test_part_of_an_lmd_is_refused(real_data, tmp_path, share):
    whole = (real_data / "flowcap-aml" / "subject01.lmd").read_bytes()
    (tmp_path / "part.lmd").write_bytes(whole[: int(len(whole) * share)])
    with pytest.raises(InputError, match=r"part\.lmd: the file is truncated"):
        read_events(tmp_path / "part.lmd")

import io

import flowio
import numpy as np
from flowutils.compensate import get_spill

from marrowmap.core.cytometry.fcs_export import write_fcs
from marrowmap.core.cytometry.recording import Channel, Recording, Spillover
from marrowmap.core.simulation import simulate_donor


def read_back(recording):
    file = io.BytesIO()
    write_fcs(recording, file)
    file.seek(0)
    return flowio.FlowData(file)


def test_flowio_reads_a_simulated_file_back_exactly(tmp_path):
    sample = simulate_donor(0).marrow(3_000)
    data = flowio.FlowData(str(sample.write(tmp_path / "a.fcs")))
    assert data.version == "3.1"
    np.testing.assert_array_equal(data.as_array(preprocess=False), sample.recording.values)
    assert (data.pnn_labels[3], data.pns_labels[3]) == ("PerCP-Cy5.5-A", "CD34 PerCP-Cy5.5")
    assert "Simulated" in data.text["cyt"]
    matrix, names = get_spill(data.text["spillover"])
    np.testing.assert_array_equal(matrix, sample.recording.spillover.matrix)
    assert names == data.pnn_labels[3:-1]


def test_column_major_values_and_awkward_names_survive():
    values = np.asfortranarray([[1, -2.5], [3, 900.5], [5, 6]], np.float32)
    channels = (Channel("FL1, area", "κ/λ", top=1024), Channel("530/30"))
    spillover = Spillover(("530/30", "FL1, area"), np.array([[1, 1e-7], [0.2, 1]]), "$SPILL")
    data = read_back(Recording("a", values, channels, spillover, keywords={"$CYT": ""}))
    np.testing.assert_array_equal(data.as_array(preprocess=False), values)
    assert data.pns_labels == ["κ/λ", ""]
    assert data.pnr_values == [1024, 902]
    matrix, names = get_spill(data.text["spillover"])
    np.testing.assert_array_equal(matrix, spillover.matrix)
    assert names == data.pnn_labels[::-1]

import datetime
import io
import json
import subprocess
import sys

import flowio
import numpy as np
import pytest
from click.testing import CliRunner
from fcs_writer import Parameter, fcs_bytes, lmd_bytes
from hypothesis import given, settings
from hypothesis import strategies as st

from marrowmap.cli.inspect import inspect_command
from marrowmap.core.cytometry.fcs import read_fcs
from marrowmap.core.errors import InputError

ABC = [Parameter(name) for name in "ABC"]
EVENTS = [[1, 2, 3], [4, 5, 6], [7, 8, 9]]


def read(data):
    return read_fcs(io.BytesIO(data), "tube.fcs")


def with_keywords(keywords, parameters=ABC, **options):
    return read(fcs_bytes(parameters, EVENTS, keywords=keywords, **options))


@st.composite
def tubes(draw, kinds, widths):
    """Parameters, the events to store, and the values that those stand for."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    count = draw(st.integers(16, 30))  # Fewer could not show whether bits are packed.
    parameters, stored, meant = [], [], []
    for n in range(draw(st.integers(1, 7))):
        kind = draw(st.sampled_from(kinds))
        if kind == "I":
            bits = draw(widths)
            used = draw(st.integers(1, min(bits, 31)))
            decades = draw(st.sampled_from([0, 0, 4, 4.5]))
            raw = [int.from_bytes(rng.bytes(8)) % 2**bits for _ in range(count)]
            values = [value % 2**used for value in raw]
            if decades:
                values = [0.1 * 10 ** (decades * value / 2**used) for value in values]
            more = {"E": f"{decades},0.1" if decades else "0,0"}
            parameters.append(Parameter(f"P{n}", "I", bits, 2**used, more))
        else:
            raw = values = rng.normal(0, 1e6, count).tolist()
            parameters.append(Parameter(f"P{n}", kind, 32 if kind == "F" else 64, 1024))
        stored.append(raw)
        meant.append(values)
    return parameters, list(zip(*stored, strict=True)), np.transpose(meant)


@settings(max_examples=150)
@given(
    tubes("IIFD", st.sampled_from([8, 10, 16, 24, 32, 40, 64])),
    st.sampled_from(["2.0", "3.0", "3.1", "3.2"]),
    st.booleans(),
    st.booleans(),
    st.sampled_from([-1, 0, 1]),
    st.sampled_from("/|\\\f!*^]"),
)
def test_any_mix_of_types_reads_back(tube, version, little, header_offsets, end_error, delimiter):
    parameters, events, meant = tube
    data = fcs_bytes(
        parameters,
        events,
        version=version,
        little=little,
        header_offsets=header_offsets,
        end_error=end_error,
        delimiter=delimiter,
    )
    values = read(data).values
    assert values.dtype == np.float32
    np.testing.assert_allclose(values, meant, rtol=1e-6)


@settings(max_examples=150)
@given(tubes("I", st.integers(1, 33)), st.booleans())
def test_packed_bits_read_back(tube, little):
    parameters, events, meant = tube
    values = read(fcs_bytes(parameters, events, little=little, packed=True)).values
    np.testing.assert_allclose(values, meant, rtol=1e-6)


@given(st.sampled_from("IFD").flatmap(lambda k: tubes(k, st.sampled_from([16, 32]))), st.booleans())
def test_agrees_with_flowio(tube, little):
    data = fcs_bytes(*tube[:2], little=little)
    theirs = flowio.FlowData(io.BytesIO(data)).as_array(preprocess=True)
    np.testing.assert_allclose(read(data).values, theirs, rtol=1e-6)


def test_reads_what_flowio_writes():
    values = np.random.default_rng(0).normal(0, 1e5, (100, 2)).astype(np.float32)
    file = io.BytesIO()
    flowio.create_fcs(file, values.ravel().tolist(), ["B530/30-A", "FL2"], ["CD3/CD19", "κ"])
    recording = read(file.getvalue())
    np.testing.assert_array_equal(recording.values, values)
    assert [(c.name, c.label) for c in recording.channels] == [
        ("B530/30-A", "CD3/CD19"),
        ("FL2", "κ"),
    ]


@given(st.lists(st.text("ab/|$κ ", max_size=6).map(str.strip), min_size=3, max_size=3))
def test_empty_and_escaped_labels(labels):
    labels = [label if label.strip("/") else "" for label in labels]
    recording = with_keywords({f"$P{n}S": label for n, label in enumerate(labels, 1)})
    assert [channel.label for channel in recording.channels] == labels


def test_an_unescaped_delimiter_shifts_nothing():
    parameters = [Parameter("A", more={"S": "CD3/CD19"}), Parameter("B530/30"), Parameter("C")]
    recording = with_keywords({}, parameters, escape=False)
    assert [(c.name, c.label) for c in recording.channels] == [
        ("A", "CD3/CD19"),
        ("B530/30", ""),
        ("C", ""),
    ]


def test_events_span_blocks_and_non_finite_ones_are_counted():
    values = np.random.default_rng(0).normal(0, 1e7, (150_001, 3)).astype(">f4")
    values[::1000, 0], values[1::1000, 2] = np.nan, -np.inf
    data = fcs_bytes(ABC, range(len(values)), little=False, data=values.tobytes())
    recording = read(data)
    np.testing.assert_array_equal(recording.values, values[np.isfinite(values).all(axis=1)])
    assert recording.non_finite == 301


def test_packed_events_span_blocks():
    values = np.random.default_rng(0).integers(0, 1024, (150_001, 3))
    bits = (values[..., None] >> np.arange(9, -1, -1)) & 1
    parameters = [Parameter(name, "I", 10, 1024) for name in "ABC"]
    data = fcs_bytes(parameters, range(len(values)), little=False, data=np.packbits(bits).tobytes())
    np.testing.assert_array_equal(read(data).values, values)


def test_pdp_byte_order():
    data = fcs_bytes(
        [Parameter("A", "I", 32, 2**32), Parameter("B", "I", 16, 2**16)],
        [None],
        data=bytes([0x03, 0x00, 0x01, 0x02, 0x01, 0x02]),
        keywords={"$BYTEORD": "3,4,1,2"},
    )
    assert read(data).values.tolist() == [[0x030201, 0x0201]]


def test_ascii_events_and_no_event_count():
    parameters = [Parameter(name, "A", 4, 1024) for name in "ABC"]
    assert with_keywords({"$TOT": None}, parameters, version="2.0").values.tolist() == EVENTS


def test_gain_and_time_step_are_kept_but_not_applied():
    recording = with_keywords({"$P1G": "4", "$P1V": "450", "$TIMESTEP": "0.01"})
    assert recording.values.tolist() == EVENTS
    assert (recording.channels[0].gain, recording.channels[0].voltage) == (4, 450)
    assert recording.time_step == 0.01


def test_log_amplification_of_floats_is_undone_unless_it_is_stale():
    parameters = [Parameter("A", top=1024, more={"E": "4,0"})]
    assert read(fcs_bytes(parameters, [[0], [512]])).values.tolist() == [[1], [100]]
    linear = read(fcs_bytes(parameters, [[1], [9000]]))
    assert linear.values.tolist() == [[1], [9000]]
    assert "already linear" in linear.notes[0]


def test_repeated_names_keep_their_columns():
    parameters = [Parameter("FL1"), Parameter("FL1"), Parameter("FL1 (2)")]
    recording = with_keywords({"SPILL": "2,FL1,FL1,1,0.1,0.2,1"}, parameters)
    assert [channel.name for channel in recording.channels] == ["FL1", "FL1 (3)", "FL1 (2)"]
    assert recording.spillover.channels == ("FL1", "FL1 (3)")
    assert "share a name" in with_keywords({"SPILL": "1,FL1,1"}, parameters).no_spillover_reason


def test_supplemental_text():
    more = b"/$SPILLOVER/2,C,A,1,0.1,0.2,1/"
    size = len(fcs_bytes(ABC, EVENTS, keywords={"$BEGINSTEXT": 100, "$ENDSTEXT": 100}))
    offsets = {"$BEGINSTEXT": size, "$ENDSTEXT": size + len(more) - 1}
    assert read(fcs_bytes(ABC, EVENTS, keywords=offsets) + more).spillover.channels == ("C", "A")


@pytest.mark.parametrize(
    "keywords",
    [
        {"$SPILLOVER": "2,C,A,1,0.1,0.2,1"},
        {"spill": "2, c, a, 100, 10, 20, 100,"},
        {"$SPILLOVER": "3,C,A,A-H,1,0.1,0,0.2,1,0,0,0,1"},
        {"$SPILLOVER": "2,3,1,1,0.1,0.2,1"},
        {"$SPILLOVER": "2,C,A", "SPILL": "2,C,A,1,0.1,0.2,1"},
    ],
)
def test_spellings_of_a_matrix(keywords):
    spillover = with_keywords(keywords).spillover
    assert (spillover.channels, spillover.matrix.tolist()) == (("C", "A"), [[1, 0.1], [0.2, 1]])


@pytest.mark.parametrize(
    ("keywords", "reason"),
    [
        ({"SPILL": "2,A,Z,1,0,0.1,1"}, "“Z”, which is absent"),
        ({"SPILL": "2,A,B,1,0,0"}, "not a square matrix"),
        ({"SPILL": "2,A,B,1,nan,0,1"}, "not a square matrix"),
        ({"SPILL": "2,A,B,1,0.1,0,1", "$P1N": "FJComp-A"}, "already compensated"),
        ({"$DFC1TO2": "20"}, "already compensated"),
        ({"$COMP": "2,1,0,0,1"}, "which channels"),
    ],
)
def test_an_unusable_matrix_is_explained(keywords, reason):
    recording = with_keywords(keywords)
    assert recording.spillover is None
    assert reason in recording.no_spillover_reason


def test_navios_labels_follow_detectors_and_identifiers_stay_behind():
    labels = {"FL10 INT LOG": "CD45 KO", "FL1 INT LIN": "FL1 INT LIN", "FL1 INT LOG": "CD34 FITC"}
    first = [Parameter(name, "I", 16, 1024, {"S": label}) for name, label in labels.items()]
    second = [Parameter(name, "I", 32, 2**20) for name in ("FL1-H", "FL1-A", "FL10-A")]
    private = {"$SRC": "DOE", "@SAMPLEID1": "DOE", "$FIL": "DOE.lmd", "PATIENT ID": "DOE"}
    recording = read(
        lmd_bytes(
            first,
            second,
            EVENTS,
            first_keywords={"$DATE": "30-Jun-15", "$CYT": "Navios", **private},
            second_keywords={"$SPILLOVER": "3,1,2,3,1,1,.1,1,1,.1,.2,.2,1", **private},
        )
    )
    assert recording.values.tolist() == EVENTS
    assert [channel.label for channel in recording.channels] == ["", "CD34 FITC", "CD45 KO"]
    assert recording.spillover.channels == ("FL1-A", "FL10-A")
    assert recording.spillover.matrix.tolist() == [[1, 0.1], [0.2, 1]]
    assert (recording.instrument, recording.acquired) == ("Navios", datetime.date(2015, 6, 30))
    assert "DOE" not in repr(recording)


def test_several_samples_in_one_file_are_refused():
    size = len(fcs_bytes(ABC, EVENTS, keywords={"$NEXTDATA": 100}))
    first = fcs_bytes(ABC, EVENTS, keywords={"$NEXTDATA": size})
    assert read(first).values.tolist() == EVENTS
    with pytest.raises(InputError, match="several samples"):
        read(first + fcs_bytes(ABC, EVENTS))


def test_padding_after_the_events_is_passed_over():
    data = np.float32(EVENTS).tobytes() + bytes(100)
    assert with_keywords({}, data=data).values.tolist() == EVENTS


@pytest.mark.parametrize(
    ("keywords", "cause"),
    [
        ({"$TOT": 2}, "do not fit"),
        ({"$TOT": 4}, "do not fit"),
        ({"$PAR": 2}, "do not fit"),
        ({"$TOT": 0}, "no events"),
        ({"$TOT": -3}, "not a whole number"),
        ({"$TOT": 10**15}, "past the limit"),
        ({"$PAR": 10**9}, "past the limit"),
        ({"$P2B": None}, r"\$P2B is missing"),
        ({"$P2B": 16}, "cannot have 16 bits"),
        ({"$P2E": "400,1"}, "no log scale"),
        ({"$BYTEORD": "1,1"}, "no byte order"),
        ({"$DATATYPE": "X"}, "DATATYPE"),
        ({"$MODE": "C"}, "histograms"),
    ],
)
def test_contradictions_are_refused(keywords, cause):
    with pytest.raises(InputError, match=cause):
        with_keywords(keywords)


def test_every_truncation_is_refused():
    whole = fcs_bytes(ABC, EVENTS)
    for length in range(7, len(whole)):
        with pytest.raises(InputError, match="truncated"):
            read(whole[:length])


def test_inspect(tmp_path):
    path = tmp_path / "tube.001"
    path.write_bytes(fcs_bytes(ABC, EVENTS, keywords={"$P2S": "CD45\x1b[2J", "$SRC": "DOE"}))
    summary = json.loads(CliRunner().invoke(inspect_command, [str(path), "--json"]).stdout)
    assert summary["events"] == 3
    assert summary["channels"][0] == {"name": "A", "marker": "", "median": 4}
    text = CliRunner().invoke(inspect_command, [str(path)], color=True).stdout
    assert "CD45" in text
    assert "\x1b" not in text
    assert "DOE" not in text + str(summary)


def test_reading_fcs_imports_no_slow_library(tmp_path):
    (tmp_path / "a").write_bytes(fcs_bytes(ABC, EVENTS))
    script = (
        "import sys, pathlib; from marrowmap.core.cytometry.files import read_events;"
        "read_events(pathlib.Path('a'));"
        "print({'pandas', 'flowio', 'pyarrow', 'openpyxl', 'scipy'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path).strip() == b"set()"

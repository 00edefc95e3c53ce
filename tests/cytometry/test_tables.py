import csv
import io

import numpy as np
import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from marrowmap.core.cytometry.files import Content, classify, read_events
from marrowmap.core.errors import InputError

NAMES = ["FSC-A", "CD45", "CD34"]
VALUES = [[52000, 1250.5, -3.25], [61000, 980.25, 14], [48000, 0.5, 7.75]]


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("tables") / "events.fcs"

    def read(text, encoding="utf-8"):
        path.write_bytes(text.encode(encoding))
        recording = read_events(path)
        assert classify(path) is Content.EVENTS
        return recording

    return read


FORMS = {
    "write.csv": '"","FSC-A","CD45","CD34"\n"1",52000,1250.5,-3.25\n"2",61000,980.25,14\n'
    '"3",48000,0.5,7.75\n',
    "write.table": '"FSC-A" "CD45" "CD34"\n"81" 52000 1250.5 -3.25\n"2" 61000 980.25 14\n'
    '"30" 48000 0.5 7.75\n',
    "unquoted write.table": "FSC-A\tCD45\tCD34\n1\t52000\t1250.5\t-3.25\n5\t61000\t980.25\t14\n"
    "9\t48000\t0.5\t7.75",
    "pandas twice": "Unnamed: 0,FSC-A,CD45,CD34\n7,52000,1250.5,-3.25\n3,6.1e4,980.25,14\n"
    "5,48000,.5,7.75\n",
    "French Excel": "sep=;\r\nTube 1;;\r\n;;\r\nFSC-A;CD45;CD34\r\n52\u202f000;1 250,5;-3,25\r\n"
    ";;\r\n61 000;980,25;14\r\n48\xa0000;0,5;7,75\r\n;;\r\n",
    "German Excel": "FSC-A;CD45;CD34\n52.000;1.250,5;−3,25\n61.000;980,25;14\n48.000;0,5;7,75\n",
    "English Excel": 'FSC-A,CD45,CD34\n"52,000","1,250.50",-3.25\n"61,000",980.25,14\n'
    '"48,000",0.5,7.75\n',
    "trailing commas": "FSC-A,CD45,CD34\n52000,1250.5,-3.25,\n61000,980.25,14,\n48000,0.5,7.75,\n",
    "padded": "FSC-A, CD45, CD34\r52000, 1250.5, -3.25\r  \r61000, 980.25, +14\r48000, 0.5, 7.75\r",
    "units": "FSC-A,CD45,CD34\na.u.,a.u.,a.u.\n52000,1250.5,-3.25\n61000,980.25,14\n48000,0.5,7.75",
    "text between": 'Event #,FSC-A,gate,CD45,file,CD34\n1,52000,"a;5",1250.5,x.fcs,-3.25\n'
    '4,61000,"b,\nc;6",980.25,x.fcs,14\n9,48000,d;7,0.5,x.fcs,7.75\n',
    "file in title": "File:,a.fcs\nEvents:,3\nFSC-A,CD45,CD34\n52000,1250.5,-3.25\n"
    "61000,980.25,14\n48000,0.5,7.75\n",
}


@pytest.mark.parametrize("form", FORMS)
def test_forms(read, form):
    recording = read(FORMS[form])
    assert [(c.name, c.label) for c in recording.channels] == [(name, "") for name in NAMES]
    assert recording.values.tolist() == VALUES
    assert recording.non_finite == 0


@settings(max_examples=120)
@given(
    seed=st.integers(0, 2**32),
    delimiter=st.sampled_from(",;\t"),
    decimal=st.sampled_from(".,"),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252"]),
    ending=st.sampled_from(["\n", "\r\n", "\r"]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    titles=st.lists(st.sampled_from([[], ["Exporté de Kaluza"], ["Events", "40"]]), max_size=3),
    counter=st.sampled_from([None, "", "Event", "Zeile"]),
    text_at=st.none() | st.integers(0, 4),
)
def test_any_dialect_reads_back(
    read, seed, delimiter, decimal, encoding, ending, quoting, titles, counter, text_at
):
    values = np.random.default_rng(seed).normal(500, 2000, (40, 4)).round(2)
    names = ["FSC-A", "CD45 µ", "CD34, PE", "HLA-DR"]
    rows = [list(names), *([str(v).replace(".", decimal) for v in row] for row in values)]
    for number, row in enumerate(rows):
        if text_at is not None:
            row.insert(text_at, "Précurseurs" if number else "Population")
        if counter is not None:
            row.insert(0, number or counter)
    rows.insert(1 + seed % 40, [])
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, lineterminator=ending, quoting=quoting).writerows(
        titles + rows
    )
    recording = read(text.getvalue(), encoding)
    assert [channel.name for channel in recording.channels] == names
    np.testing.assert_array_equal(recording.values, values.astype(np.float32))
    assert len(recording.notes) == (counter is not None) + (text_at is not None)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
def test_a_table_longer_than_its_sampled_start(read, encoding):
    values = np.random.default_rng(0).normal(0, 1000, (60_000, 2)).round(4)
    rows = [f"{a};{b};{'é' if i > 50_000 else 'e'}\n" for i, (a, b) in enumerate(values)]
    recording = read("CD45;CD34;gate\n" + "".join(rows).replace(".", ","), encoding)
    np.testing.assert_array_equal(recording.values, values.astype(np.float32))


@pytest.mark.parametrize("mark", ".,")
def test_whole_numbers_in_thousands(read, mark):
    values = np.random.default_rng(0).integers(-500, 5000, (50, 2))
    text = "A;B\n" + "".join(f"{a:,};{b:,}\n" for a, b in values).replace(",", mark)
    np.testing.assert_array_equal(read(text).values, values)


def test_labels_beside_or_under_the_names(read):
    body = "1.5,2,3\n4,5,6\n7,8,9\n"
    for header in (
        "FSC-A,FJComp-FITC-A :: CD45,PE-A :: CD34\n",
        "FSC-A,FJComp-FITC-A,PE-A\n,CD45,CD34\n",
    ):
        assert [(c.name, c.label) for c in read(header + body).channels] == [
            ("FSC-A", ""),
            ("FJComp-FITC-A", "CD45"),
            ("PE-A", "CD34"),
        ]


def test_missing_values_drop_their_events_and_are_counted(read):
    recording = read("A,B,C,D\nNA,NA,3,\n1,2,3,\n4,,6,\n4,Inf,6,\n7,8,9,\n3,2,1,\n5,5,5,\n")
    assert recording.values.tolist() == [[1, 2, 3], [7, 8, 9], [3, 2, 1], [5, 5, 5]]
    assert (recording.non_finite, recording.notes) == (3, ("Column “D” was left out: empty.",))


def test_time_that_counts_up_is_still_a_channel(read):
    recording = read("Time,CD45\n" + "".join(f"{i},{i * i}\n" for i in range(9)))
    assert [channel.name for channel in recording.channels] == ["Time", "CD45"]


GOOD = "1.5,2.5\n" * 2000


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("A;B\n1.234;567\n12.345;890\n", "“1.234” could be a decimal or be in thousands"),
        ("A\tB\n1,234\t567\n12,345\t890\n", "“1,234” could be a decimal or be in thousands"),
        ("A;B\n1,5;2.5\n3,5;4.5\n", "both decimal points and decimal commas"),
        ("A;B\n" + "1,5;2,5\n" * 2000 + "1.5;2\n", "event 2,001 has “1.5” under “A”"),
        ("A;B\n" + "1;2\n" * 2000 + "1,234;2\n", "event 2,001 has “1,234”"),
        ("A,B\n1,5,2,5\n3,5,4,5\n", "has 2 cells, but the rows have 4"),
        ("A,B\n900,5,2\n300,5,4\n", "has 2 cells, but the rows have 3"),
        (GOOD, "no header"),
        ("A,B\nlost,5\n" + GOOD, "line 2 has both names and numbers"),
        ("A,B\n" + GOOD + "A,B\n" + GOOD, "event 2,001 has “A”"),
        ("A,B\n" + GOOD + "1.5", "“1.5” has 1 cells, not 2"),
        ("A,\n" + GOOD, "column 2 has numbers but no header"),
        ("A,B\n" + GOOD + "1.5,\n" * 3000, "“B” is mostly blank"),
        ("gate,A,B\nx,1,2\nx,3,4\nx,3,5\nTotal,7,11\n", "“Total” is not an event"),
        ("file,patient,age\na.fcs,1,40\nb.fcs,2,50\n", "a sample sheet"),
        ("Dear colleague,\nhere are the 3 files.\n", "not an FCS"),
    ],
    ids=lambda value: value[:30],
)
def test_doubtful_tables_are_refused_with_the_cause(read, text, cause):
    with pytest.raises(InputError, match=f"^events.fcs: .*{cause}"):
        read(text)


def test_workbook(tmp_path):
    workbook = openpyxl.Workbook()
    for row in [["Tube 1"], [], [*NAMES, "gate"], *([*row, "blasts"] for row in VALUES)]:
        workbook.active.append(row)
    workbook.save(tmp_path / "events.xlsx")
    assert classify(tmp_path / "events.xlsx") is Content.EVENTS
    assert read_events(tmp_path / "events.xlsx").values.tolist() == VALUES


def test_real_tables_agree_with_numpy(real_data):
    for path, columns in (
        (real_data / "hipc" / "D54_1_values.csv", range(1, 8)),
        (real_data / "aml-mrd-tube" / "labelled-cells.csv", range(12)),
    ):
        theirs = np.loadtxt(path, delimiter=",", skiprows=1, usecols=columns)
        np.testing.assert_allclose(read_events(path).values, theirs, rtol=1e-7)

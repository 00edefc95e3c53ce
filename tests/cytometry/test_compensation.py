from dataclasses import replace

import numpy as np
import openpyxl
import pytest
from recordings import compensated

from marrowmap.core.cytometry.compensation import Matrix
from marrowmap.core.cytometry.matrix_files import read_matrix
from marrowmap.core.cytometry.preparation import prepare
from marrowmap.core.cytometry.proposal import propose_panel
from marrowmap.core.errors import InputError
from marrowmap.core.simulation import simulate_donor


@pytest.fixture(scope="module")
def raw():
    return simulate_donor(1).marrow(5000).recording


@pytest.fixture(scope="module")
def panel(raw):
    return propose_panel([raw]).edited(steps=())


def upload(channels, rows):
    return Matrix(channels=channels, rows=rows.tolist(), source="the upload")


@pytest.mark.parametrize("uploaded", [False, True])
def test_a_compensated_export_is_not_compensated_again(raw, panel, uploaded):
    if uploaded:
        panel = panel.edited(compensation=upload(raw.spillover.channels, raw.spillover.matrix))
    first, second = prepare(raw, panel), prepare(compensated(raw), panel)
    assert (first.report.compensation.state, second.report.compensation.state) == (
        "applied",
        "already",
    )
    assert second.report.compensation.matrix == first.report.compensation.matrix
    np.testing.assert_allclose(first.events, second.events, atol=1e-4)


def test_a_matrix_that_is_somewhat_too_strong_is_applied(raw, panel):
    strong = 1.3 * raw.spillover.matrix - 0.3 * np.eye(9)
    report = prepare(replace(raw, spillover=replace(raw.spillover, matrix=strong)), panel).report
    assert report.compensation.applied


@pytest.mark.parametrize("naming", ["{name}", "Comp-{name} :: x", "{dye}", "{marker}"])
def test_an_uploaded_matrix_is_matched_by_name_in_any_order(raw, panel, naming):
    labels = {channel.name: channel.label.split() for channel in raw.channels}
    names = [
        naming.format(name=name, marker=labels[name][0], dye=labels[name][1])
        for name in reversed(raw.spillover.channels)
    ]
    own = panel.edited(compensation=upload(names, raw.spillover.matrix[::-1, ::-1]))
    prepared = prepare(replace(raw, spillover=None), own)
    np.testing.assert_allclose(prepared.events, prepare(raw, panel).events, atol=1e-6)


def test_an_uploaded_matrix_that_does_not_fit_is_refused(raw, panel):
    channels, rows = raw.spillover.channels, raw.spillover.matrix
    with pytest.raises(InputError, match="swapped"):
        prepare(raw, panel.edited(compensation=upload(channels, rows.T)))
    with pytest.raises(InputError, match="BV605-A"):
        prepare(raw, panel.edited(compensation=upload([*channels[1:], "BV605-A"], rows)))


@pytest.mark.parametrize("matrix", [None, np.eye(9), np.ones((9, 9))])
def test_the_lack_of_a_usable_matrix_is_a_warning(raw, panel, matrix):
    spillover = None if matrix is None else replace(raw.spillover, matrix=matrix)
    prepared = prepare(replace(raw, spillover=spillover), panel)
    assert [flag.code for flag in prepared.report.warnings] == ["no-matrix"]
    assert np.array_equal(prepared.events, prepare(raw, panel.edited(compensation="none")).events)


ROWS = ((1, 0.185, 0.02), (0.012, 1, 0.3), (0, 0.004, 1))
SPELLINGS = {
    "flowjo": ",FITC-A :: CD7,PE-A :: CD13,APC-A\nFITC-A :: CD7,1,0.185,0.02\n"
    "PE-A :: CD13,0.012,1,0.3\nAPC-A,0,0.004,1\n",
    "r": '"","FITC-A","PE-A","APC-A"\n"1",1,0.185,0.02\n"2",0.012,1,0.3\n"3",0,4e-03,1\n',
    "r table": '"FITC-A" "PE-A" "APC-A"\n"1" 1 0.185 0.02\n"2" 0.012 1 0.3\n"3" 0 0.004 1\n',
    "bare": "Tube 1\n\nFITC-A\tPE-A\tAPC-A\n100\t18.5\t2\n1.2\t100\t30\n0\t0.4\t100\n",
    "french": ";FITC-A;PE-A;APC-A;\nAPC-A;0;0,4;100;\nFITC-A;100;18,5;2;\nPE-A;1,2;100;30;\n",
    "signs": ",FITC-A,PE-A,APC-A\nFITC-A,,18.5%,2%\nPE-A,1.2%,,30%\nAPC-A,0%,0.4%,\n",
    "kaluza": ",Autofl.,FITC-A,PE-A,APC-A\nFITC-A,0.1,,1.2,0\nPE-A,0,18.5,,0.4\nAPC-A,0,2,30,\n",
    "diva": "Fluorochrome,- % Fluorochrome,Spectral Overlap\nFITC-A,PE-A,1.2\nPE-A,FITC-A,18.5\n"
    "APC-A,FITC-A,2\nAPC-A,PE-A,30\nPE-A,APC-A,0.4\n",
}


@pytest.mark.parametrize("text", SPELLINGS.values(), ids=SPELLINGS)
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_reads_a_matrix_as_programs_write_it(tmp_path, text, encoding):
    (path := tmp_path / "Smith.csv").write_text(text, encoding=encoding)
    matrix = read_matrix(path)
    assert [name.split()[0] for name in matrix.channels] == ["FITC-A", "PE-A", "APC-A"]
    assert matrix.rows == ROWS
    assert "Smith" not in matrix.model_dump_json()


def test_reads_a_workbook_and_the_other_way_round(tmp_path):
    workbook = openpyxl.Workbook()
    for row in [("FL1", "FL2", "FL3"), *zip(*ROWS, strict=True)]:
        workbook.active.append(row)
    workbook.save(tmp_path / "m.xlsx")
    assert read_matrix(tmp_path / "m.xlsx", sources="columns").rows == ROWS


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("A,B\n0,0.5\n0.2,0\n", "fractions or percentages"),
        ("A,B\n1,18\n2,1\n", "fractions or percentages"),
        ("A,B\n1.01,-0.2\n-0.05,1.01\n", "inverted matrix"),
        ("A,B\n1,1\n1,1\n", "cannot be inverted"),
        ("1,0.2\n0.1,1\n", "no header"),
        ("A,B,C,D\n1,0,0,0\n0,1,0,0\n", "not square"),
        ("A,B,C\n1,0.2,0\n0,1,0.1\n", "not square"),
        ("A,A\n1,0.2\n0.1,1\n", "repeated"),
        ("A,B,C\n1,,0\n0,1,0\n0,0,1\n", "line 2"),
        ("A,B,C\n1,0,0\n0,1\n0,0,1\n", "line 3"),
        ("hello\n", "no matrix"),
    ],
)
def test_a_doubtful_matrix_is_refused(tmp_path, text, cause):
    (path := tmp_path / "m.csv").write_text(text)
    with pytest.raises(InputError, match=f"m.csv: .*{cause}"):
        read_matrix(path)

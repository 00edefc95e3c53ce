import datetime
import io

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from marrowmap.core.cytometry import limits
from marrowmap.core.cytometry.dates import AmbiguousDateError, parse_date
from marrowmap.core.cytometry.files import Content, classify
from marrowmap.core.cytometry.sample import Kind, LabValue, SampleInfo
from marrowmap.core.cytometry.sheet_cells import Meaning, parse_kind, parse_lab_value
from marrowmap.core.cytometry.sheet_matching import match_files
from marrowmap.core.cytometry.sheet_template import template_csv, template_xlsx
from marrowmap.core.cytometry.sheets import preview_sheet, read_sheet, sample_paths
from marrowmap.core.errors import InputError
from marrowmap.core.export import csv_bytes

MARCH_4, APRIL_25 = datetime.date(2024, 3, 4), datetime.date(2024, 4, 25)
SAMPLES = (
    SampleInfo(
        "a.fcs", "007", Kind.DIAGNOSIS, MARCH_4, LabValue("not done"), None, {"Site": "Liège"}
    ),
    SampleInfo(
        "b.fcs",
        "007",
        Kind.FOLLOW_UP,
        APRIL_25,
        LabValue("below", 0.02),
        LabValue("measured", 0.15),
    ),
)


@pytest.fixture
def save(tmp_path):
    def save(content, encoding="utf-8"):
        path = tmp_path / "sheet"
        if isinstance(content, openpyxl.Workbook):
            content.save(path)
        else:
            path.write_bytes(content.encode(encoding) if isinstance(content, str) else content)
        return path

    return save


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    "text",
    [
        "file,patient,kind,date,mrd_molecular,mrd_flow,Site\n"
        "a.fcs,007,diagnosis,2024-03-04,not done,,Liège\n"
        "b.fcs,007,follow-up,2024-04-25,<0.02%,0.15",
        "Cohorte LAM;;\r\n\r\nNom du fichier;N° patient;Type;Date de prélèvement;MRD moléculaire;"
        "MRD CMF (%);Site;\r\na.fcs;007;Diagnostic;04/03/2024;non fait;;Liège;\r\n;;;;;;;\r\n"
        "b.fcs;007;Suivi;25/04/2024;< 0,02 %;0,15;;\r\n",
        '"File Name"\t"Patient ID"\t"Timepoint"\t"DATE"\t"Molecular MRD"\t"Flow-MRD"\t"Site"\n'
        '"1"\t"a.fcs"\t="007"\t"Dx"\t"3/4/24"\t"Not Done"\tNA\t"Liège"\n'
        '"2"\t"b.fcs"\t="007"\t"FU 1"\t"4/25/24"\t"<0.02"\t1.5e-1\t\n',
    ],
    ids=["clean", "French Excel", "R"],
)
def test_text_forms(save, text, encoding):
    path = save(text, encoding)
    assert read_sheet(path).samples == SAMPLES
    assert classify(path) is Content.SHEET


def test_cyrillic(save):
    text = "file;patient\r\na.fcs;Иванов\r\n"
    assert read_sheet(save(text, "cp1251")).samples[0].patient == "Иванов"


def workbook_of(*rows):
    workbook = openpyxl.Workbook()
    for row in rows:
        workbook.active.append(row)
    return workbook


def test_a_workbook_is_read_as_it_shows(save):
    workbook = workbook_of(
        ["AML cohort"],
        ["File", "Patient", "Kind", "Date", "MRD molecular", "MRD flow", "Site"],
        ["a.fcs", 7, "Diagnose", MARCH_4, "not done", None, "Liège"],
        ["b.fcs", None, "FU", APRIL_25, 0.0002, 0.0015],
    )
    cells = workbook.active
    cells["B3"].number_format, cells["E4"].number_format = "000", '"<"0.00%'
    cells["F4"].number_format = "0.0%"
    cells.merge_cells("B3:B4")
    workbook.create_sheet("Notes", 0).append(["Ask about patient 7"])
    path = save(workbook)
    assert classify(path) is Content.SHEET
    sheet = read_sheet(path)
    assert sheet.samples == SAMPLES
    assert sheet.cells[1] == ("b.fcs", "007", "FU", "2024-04-25", "<0.02%", "0.15%", "")
    assert sheet.columns[4].header == "MRD molecular"


def test_a_percent_sign_that_is_only_a_suffix_does_not_scale(save):
    workbook = workbook_of(["file", "mrd_flow"], ["a", 0.15], ["b", 0.15])
    workbook.active["B2"].number_format = '0.00"%"'
    assert {s.mrd_flow.percent for s in read_sheet(save(workbook)).samples} == {0.15}


def test_doubtful_workbooks_are_refused(save):
    with pytest.raises(InputError, match="formula in cell B2 has no saved result"):
        read_sheet(save(workbook_of(["file", "mrd_flow"], ["a", "=1/8"])))
    workbook = workbook_of(["file"], ["a"])
    workbook.copy_worksheet(workbook.active)
    with pytest.raises(InputError, match="both list files"):
        read_sheet(save(workbook))


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("", None),
        ("0", LabValue("measured", 0)),
        ("0,15", LabValue("measured", 0.15)),
        (".15 %", LabValue("measured", 0.15)),
        ("pos (0.15%)", LabValue("measured", 0.15)),
        ("1,250.5", LabValue("measured", 1250.5)),
        ("1 250,5", LabValue("measured", 1250.5)),
        ("2×10⁻³ %", LabValue("measured", 0.002)),
        ("<0.02%", LabValue("below", 0.02)),
        ("neg (≤ 0,02)", LabValue("below", 0.02)),
        (">5", LabValue("above", 5)),
        ("< LOQ", LabValue("below")),
        ("<LOD", LabValue("negative")),
        ("NEG.", LabValue("negative")),
        ("Négatif", LabValue("negative")),
        ("MRD+", LabValue("positive")),
        ("Not done", LabValue("not done")),
    ],
)
def test_lab_values(text, value):
    assert parse_lab_value(text) == value
    assert parse_lab_value(str(value or "")) == value


@pytest.mark.parametrize("text", ["ND", "-", "-0.1", "0.1-0.2", "1 5", "2x10^-4", "neg 0.3", "inf"])
def test_doubtful_lab_values_are_refused(text):
    with pytest.raises(InputError, match="“"):
        parse_lab_value(text)


def test_kinds():
    assert {parse_kind(text) for text in ("Dx", "Diagnose", " DIAGNOSIS ")} == {Kind.DIAGNOSIS}
    assert {parse_kind(text) for text in ("FU", "follow up #2", "suivi")} == {Kind.FOLLOW_UP}
    assert {parse_kind(text) for text in ("NBM", "Témoin")} == {Kind.NORMAL}
    with pytest.raises(InputError, match="not a kind"):
        parse_kind("abnormal")


@pytest.mark.parametrize(
    "text",
    [
        "2024-03-04",
        "2024/3/4",
        "20240304",
        "04-MAR-24",
        "4 March 2024",
        "March 4th, 2024",
        "Mon, 4 Mar 2024",
        "4 mars 2024",
        "4. März 2024",
        "4 de marzo de 2024",
        "2024-03-04T23:30:00+01:00",
        "04MAR2024",
        "45355",
    ],
)
def test_spellings_of_a_date(text):
    assert parse_date(text) == parse_date(text, day_first=False) == MARCH_4


@pytest.mark.parametrize("text", ["31/02/2024", "March 2024", "2024", "24-03-15", "4 jui 2024"])
def test_non_dates_are_refused(text):
    with pytest.raises(InputError, match="Write it like"):
        parse_date(text, day_first=True)


@given(st.dates(datetime.date(1970, 1, 1), datetime.date(2060, 1, 1)), st.booleans())
def test_a_date_is_read_rightly_or_asked_about(date, day_first):
    text = f"{date:%d/%m/%Y}" if day_first else f"{date:%m/%d/%Y}"
    assert parse_date(text, day_first=day_first) == date
    if date.day > 12 or date.day == date.month:
        assert parse_date(text) == date
    else:
        with pytest.raises(AmbiguousDateError):
            parse_date(text)


def test_day_and_month_are_asked_about_unless_the_sheet_shows_them(save):
    path = save("file,date\na,04/03/2024\n")
    with pytest.raises(AmbiguousDateError, match="4 March 2024 or 3 April 2024") as asked:
        read_sheet(path)
    assert asked.value.example == preview_sheet(path).ambiguous_date == "04/03/2024"
    assert read_sheet(path, day_first=True).samples[0].date == MARCH_4
    assert read_sheet(save("file,Date (mm/dd/yyyy)\na,03/04/2024\n")).samples[0].date == MARCH_4
    with pytest.raises(AmbiguousDateError):
        read_sheet(save("file,date\na,04/03/2024\nb,25/03/2024\nc,03/25/2024\n"))


def test_the_day_of_sampling_beats_that_of_acquisition(save):
    sheet = read_sheet(save("file,Acquisition date,Sample date\na,2024-03-05,2024-03-04\n"))
    assert sheet.samples[0].date == MARCH_4
    assert sheet.samples[0].labels == {"Acquisition date": "2024-03-05"}


def test_the_preview_shows_every_problem(save):
    text = "file,Type,kind,mrd_flow\na,blood,??,150\n\n,marrow,Dx,neg\na,blood,FU,\n"
    preview = preview_sheet(save(text))
    assert [c.meaning for c in preview.columns] == ["file", Meaning.LABEL, "kind", "mrd_flow"]
    assert [
        (row.number, i) for row in preview.rows for i, cell in enumerate(row.cells) if cell.problem
    ] == [(2, 2), (2, 3), (4, 0), (5, 0)]
    assert preview.rows[0].cells[3].text == "150"
    assert preview.rows[1].sample.mrd_flow == LabValue("negative")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("patient,kind\n1,Dx\n", "no column is headed “file”"),
        ("file,patient\n", "no samples"),
        ("file,mrd_flow,site\na,0,15,\nb,1,x\n", "row 2 has more cells"),
        ('file,note\na,"open\nb,x\n', "line 2 has a stray quotation mark"),
        ("file,subject,UPN\na,1,2\n", "both mean patient"),
        ('file,mrd_molecular\na,"1,250"\nb,0.5\n', "could be in thousands"),
        ("file\n" + "".join(f"{i}\n" for i in range(limits.SHEET_ROWS + 1)), "past the limit"),
    ],
    ids=lambda value: value[:30],
)
def test_doubtful_sheets_are_refused_with_the_cause(save, text, cause):
    path = save(text)
    assert classify(path) is Content.SHEET
    with pytest.raises(InputError, match=f"^sheet: .*{cause}"):
        read_sheet(path)


def test_matching():
    listed = ["A.FCS", r"C:\data\P1\t.fcs", "p2/t", "P3/t.fcs", "b", "c.fcs", "gone.fcs"]
    uploaded = ["x/a.fcs", "P1/t.fcs", "x/P2/t.lmd", "b.fcs", "b.lmd", "c.fcs", "old/c.fcs"]
    matches = match_files(listed, uploaded)
    assert matches.files == {0: 0, 1: 1, 2: 2, 5: 5}
    assert list(matches.conflicts) == [4]
    assert (matches.unmatched_rows, matches.unmatched_files) == ((3, 6), (3, 4, 6))


def test_matching_never_guesses():
    assert list(match_files(["P1/t.fcs", "P2/t.fcs"], ["t.fcs"]).conflicts) == [0, 1]
    uploaded = ["x/old/t.fcs", "x/t.fcs"]
    assert list(match_files(["t.fcs"], uploaded).conflicts) == [0]
    assert match_files(["t.fcs"], uploaded, sheet="x/samples.csv").files == {0: 1}
    assert match_files(["é.fcs"], ["e\u0301.fcs"]).files == {0: 0}


def test_sample_paths(save, tmp_path):
    paths = [tmp_path / "Data" / name for name in ("a.fcs", "B.fcs", "c.fcs", "c.lmd")]
    paths[0].parent.mkdir()
    for path in paths:
        path.touch()

    def find(*names):
        sheet = save("\n".join(["file", *map(str, names)]))
        return sample_paths(read_sheet(sheet), sheet)

    assert find(paths[0], r"data\b", "Data/c.lmd") == [paths[0], paths[1], paths[3]]
    for names, cause in {
        ("Data/c",): "fits both",
        ("z",): "no file",
        (paths[0], "Data/a"): "one file",
    }.items():
        with pytest.raises(InputError, match=cause):
            find(*names)


@pytest.mark.parametrize("template", [template_csv, template_xlsx])
def test_templates_read_back(save, template):
    names = ["007", "=1+1.fcs", "é, a.fcs"]
    sheet = read_sheet(save(template(names)))
    assert [sample.file for sample in sheet.samples] == names
    assert [column.meaning for column in sheet.columns] == list(Meaning)[:-1]
    assert classify(save(template())) is Content.SHEET


def test_the_workbook_template_holds_no_formula():
    cells = openpyxl.load_workbook(io.BytesIO(template_xlsx(["=1+1"]))).active
    assert cells["A2"].data_type == "s"


def test_an_exported_sheet_reads_back(save):
    notes = ["=A1", "'=A1", "-1.5", "a;@b"]
    path = save(csv_bytes(["file", "note"], enumerate(notes)))
    assert [sample.labels["note"] for sample in read_sheet(path).samples] == notes

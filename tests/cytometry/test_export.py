import csv
import io

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from marrowmap.core.export import csv_bytes, original_text


def cells(data, delimiter=","):
    text = io.StringIO(data.decode("utf-8-sig"), newline="")
    return [cell for row in csv.reader(text, delimiter=delimiter) for cell in row]


def test_numbers_stay_numbers():
    row = [-1.5, np.float32(-0.1), -2e-9, "-3", "007", None, np.nan]
    assert csv_bytes(["x"], [row]) == b"x\r\n-1.5,-0.1,-2e-09,-3,007,,\r\n"


@given(st.text("=+-@';,\t\r\n\" A(", min_size=1, max_size=8))
def test_text_is_never_a_formula_and_can_be_recovered(text):
    data = csv_bytes([text, "x"], [["x", text]])
    for delimiter in ",;\t":
        assert not any(cell.lstrip().startswith((*"=+-@",)) for cell in cells(data, delimiter))
    assert [original_text(cell) for cell in cells(data)] == [text, "x", "x", text]


def test_excel_is_told_of_utf8_where_it_matters():
    assert csv_bytes(["κ"], []) == "\ufeffκ\r\n".encode()

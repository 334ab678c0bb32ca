"""Edge lists and tables to fit, which come in by the same way as positions and logs."""

import gzip
import io
from pathlib import Path

import pandas as pd
import pytest

from wsnsim.io.tables.edges import edges_of
from wsnsim.io.tables.table import columns_of_frame, columns_of_sheet
from wsnsim.io.tables.text_table import TextTable
from wsnsim.io.text import InputFile

FRAME = pd.DataFrame({"a": [1, 2, 3], "b": [2, 3, 1]})


def sheet_of(content):
    return TextTable.of(InputFile(Path("table"), content))


@pytest.mark.parametrize("kind", ["xlsx", "gzip"])
def test_packed_tables_serve_everywhere(kind):
    book = io.BytesIO()
    FRAME.to_excel(book, index=False)
    packed = gzip.compress(FRAME.to_csv(index=False).encode())
    sheet = sheet_of(book.getvalue() if kind == "xlsx" else packed)
    assert edges_of(sheet) == [(1, 2), (2, 3), (3, 1)]
    assert columns_of_sheet(sheet, ["b"])[0].numbers().tolist() == [2, 3, 1]


def test_text_above_text_is_an_edge():
    assert edges_of(sheet_of(b"a,b\nb,1\n")) == [("a", "b"), ("b", "1")]


@pytest.mark.parametrize(
    ("values", "numeric"),
    [
        (pd.Categorical([1, 2, 3]), False),
        ([f"{k}%" for k in range(10)], True),
        ([f"{k} m" for k in range(10)], True),
        (["1st", "2nd", "3rd"] * 5, False),
    ],
)
def test_which_columns_are_meant_as_numbers(values, numeric):
    assert columns_of_frame(pd.DataFrame({"a": values}), ["a"])[0].is_numeric is numeric

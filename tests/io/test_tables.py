"""Edge lists and tables to fit, which come in by the same way as positions and logs."""

import gzip
import io
from pathlib import Path

import pandas as pd
import pytest

from wsnsim.io.tables.columns import dataframe_columns, read_columns
from wsnsim.io.tables.links import read_edges
from wsnsim.io.text import InputFile

TABLE = pd.DataFrame({"a": [1, 2, 3], "b": [2, 3, 1]})


def as_file(content):
    return InputFile(Path("table"), content)


@pytest.mark.parametrize("kind", ["xlsx", "gzip"])
def test_packed_tables_serve_everywhere(kind):
    book = io.BytesIO()
    TABLE.to_excel(book, index=False)
    packed = gzip.compress(TABLE.to_csv(index=False).encode())
    file = as_file(book.getvalue() if kind == "xlsx" else packed)
    assert read_edges(file).edges == [(1, 2), (2, 3), (3, 1)]
    assert read_columns(file, ["b"])[0][0].numbers().tolist() == [2, 3, 1]


def test_text_above_text_is_an_edge():
    assert read_edges(as_file(b"a,b\nb,1\n")).edges == [("a", "b"), ("b", "1")]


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
    assert dataframe_columns(pd.DataFrame({"a": values}), ["a"])[0].is_numeric is numeric

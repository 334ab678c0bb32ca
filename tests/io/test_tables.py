"""The one table reader, its text and units, and the edge lists and named columns that use it."""

import gzip
import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import wsnsim
from wsnsim._core.units import SCALES, convert, scale_and_shift
from wsnsim.io.tables.columns import dataframe_columns, read_columns
from wsnsim.io.tables.headings import named
from wsnsim.io.tables.links import read_edges
from wsnsim.io.tables.table import read_table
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


def test_nodes_that_are_named_like_headings_are_no_header():
    edges = read_edges(as_file(b"node1,node2\nnode2,node3\n")).edges
    assert edges == [("node1", "node2"), ("node2", "node3")]


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ("n,a,b\nx,1,2\n", 1),
        ("Site 4, north, 2024\n\n# a comment\nN;A;B\n-;m;m\nx;1;2\nN;A;B\ny;3;4\n", 4),
        ("a,5\nkey,value\nn,a,b\nx,1,2\ny,3,4\nz,5,6\n", 3),
        ("# n a b\nx 1 2\n", 1),
    ],
)
def test_the_header_is_the_row_that_names_the_roles(text, line):
    table = read_table(as_file(text.encode()), [named("b"), named("a"), named("c")])
    assert (table.header.line, table.columns) == (line, [[2], [1], []])
    assert table.sample[0].cells == ["x", "1", "2"]
    assert table.header.cells not in [row.cells for row in table.rows()]


def test_data_is_no_header_and_is_not_lost_above_one():
    roles = [named("a"), named("b")]
    assert read_table(as_file(b"x,1,2\n7,3,4\n8,5,6\n"), roles).header is None
    with pytest.raises(wsnsim.InputError, match="line 1 is above the header"):
        read_table(as_file(b"1,2\na,b\n3,4\n"), roles)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    "text", ["", "a\n", "°C;é\n", "Åre,Öland,ÉÈÀ\n", 'x="µ ± × ²"', "t,a\n" + "1,20.5 °C\n" * 50]
)
def test_text_that_is_nothing_like_prose_is_decoded(text, encoding):
    assert as_file(text.encode(encoding)).text() == text


@pytest.mark.parametrize("source", SCALES)
@pytest.mark.parametrize("target", SCALES)
def test_water_freezes_and_boils_in_any_unit(source, target):
    water = {"degC": [0, 100], "degF": [32, 212], "K": [273.15, 373.15]}
    values, (scale, shift) = np.array(water[source]), scale_and_shift(source, target)
    for converted in convert(values, source, target), scale * values + shift:
        assert converted == pytest.approx(water[target], abs=1e-12)

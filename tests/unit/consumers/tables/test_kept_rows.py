"""The rows and types that results give, as a user's own DuckDB reads them."""

import collections
import dataclasses
import datetime
import itertools
import math
from typing import NamedTuple, TypedDict

import duckdb
import numpy as np
import pandas
import pytest
from msgspec import Struct

from longplay import Projection
from longplay.consumers.tables import column_types, kept_rows
from longplay.consumers.tables.kept_rows import Code, KeptRows, RunRows
from longplay.consumers.tables.result_rows import Layout
from longplay.schemas.errors import UsageError


class Untyped(Projection):
    def result(self):
        raise NotImplementedError


class Counts(Projection):
    counts: dict[str, int] = {}

    def result(self):
        return self.counts


class Point(Struct):
    x: float
    tags: list[str]


class Fields(Projection):
    best: float | None = None
    at: Point | None = None
    stats: dict[str, int | float] = {}


class Turn(TypedDict):
    turn: int
    clock: float


class Turns(Projection):
    def result(self) -> list[Turn]:
        return []


class Pair(NamedTuple):
    a: int


@dataclasses.dataclass
class Data:
    a: int


class Table:
    def __init__(self, folder, projection=Untyped):
        self.layout, self.views = Layout(projection), folder / "views.sql"
        self.rows = KeptRows(folder, "t")
        self.rows.restart(Code(), self.layout.declared)
        self.rows.state.problem = ""

    def put(self, **results):
        for run, result in results.items():
            columns = {}
            chunks = [text for _, text in self.layout.chunks(result, run, columns)]
            size = sum(map(len, chunks))
            self.rows.put(run, RunRows("", 0, columns, size=size, digest=str(chunks)), chunks)
        self.rows.save()
        return self

    def connect(self):
        return duckdb.connect(config={"threads": 1}).execute(self.views.read_text())

    def read(self):
        """The columns' types by name, and the rows."""
        found = self.connect().sql("FROM t")
        return dict(zip(found.columns[1:], map(str, found.types[1:]), strict=True)), found.fetchall()


def types_of(*results):
    layout, columns = Layout(Untyped), {}
    for result in results:
        list(layout.chunks(result, "a", columns))
    return {name: column_types.sql(kind) for name, kind in columns.items()}


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([None, 1, 1.5], "DOUBLE"),
        ([None, 1, "a"], "VARCHAR"),
        ([True, 2, 2**63], "HUGEINT"),
        ([[], [None], [1]], "BIGINT[]"),
        ([{}, {"a": None}, {"a": [1]}], 'STRUCT("a" BIGINT[])'),
        ([{"a": 1}, {"A": 1.5}, {}], "MAP(VARCHAR, DOUBLE)"),
        ([{}, {1: "a"}], "MAP(BIGINT, VARCHAR)"),
        ([{"a": 1}, {1: 1}, {None: 1}], "MAP(VARCHAR, BIGINT)"),
        ([1, [1], {"a": 1}], "JSON"),
    ],
)
def test_a_column_holds_every_runs_value_in_whatever_order_they_come(values, expected):
    for order in itertools.permutations(values):
        assert types_of(*({"x": value} for value in order)) == {"x": expected}


@pytest.mark.parametrize(
    ("result", "columns"),
    [
        (3, ["value"]),
        (["a"], ["value"]),
        ([(1, "a")], ["column_1", "column_2"]),
        ({1: "a"}, ["key", "value"]),
        (Pair(1), ["a"]),
        (iter([Data(1)]), ["a"]),
        (pandas.DataFrame({"a": [1], "b": [2]}).groupby("a").sum(), ["a", "b"]),
        (pandas.Series([5, 5, 7]).value_counts().to_frame(), ["index", "count"]),
        ({1: Data(1)}.values(), ["a"]),
        (collections.deque([Data(1)]), ["a"]),
        ({"run": "a", "x": 1}, ["x"]),
        (None, []),
    ],
)
def test_each_kind_of_result_has_columns(result, columns):
    assert list(types_of(result)) == columns


def test_what_pandas_lacks_is_null_and_a_duration_is_seconds(tmp_path):
    frame = pandas.DataFrame([{"x": 1, "text": "a", "took": pandas.Timedelta(seconds=3)}, {}])

    columns, rows = Table(tmp_path).put(a=frame).read()

    assert columns == {"x": "DOUBLE", "text": "VARCHAR", "took": "DOUBLE"}
    assert rows == [("a", 1, "a", 3), ("a", None, None, None)]


@pytest.mark.parametrize(
    ("result", "said"),
    [([object()], "is no data"), (pandas.DataFrame([[1, 2]], columns=["a", "a"]), "a label twice")],
)
def test_a_result_that_would_lose_its_data_is_refused(result, said):
    with pytest.raises(UsageError, match=said):
        types_of(result)


def test_a_result_that_no_table_can_hold_is_refused():
    with pytest.raises(UsageError, match="column `run` holds 7"):
        types_of({"run": 7})
    with pytest.raises(UsageError, match="over 500 columns"):
        types_of({f"turn {turn}": 1 for turn in range(501)})


def test_annotations_give_the_types_before_any_value_does(tmp_path):
    fields, _ = Table(tmp_path / "fields", Fields).put(a=Fields()).read()
    turns = Table(tmp_path / "turns", Turns)

    assert fields == {
        "best": "DOUBLE",
        "at": "STRUCT(x DOUBLE, tags VARCHAR[])",
        "stats": "MAP(VARCHAR, DOUBLE)",
    }
    assert turns.put().read() == ({"turn": "BIGINT", "clock": "DOUBLE"}, [])
    assert turns.put(a=[{"turn": 1.5, "clock": 2}]).read()[1] == [("a", 1.5, 2.0)]


def test_a_dict_of_counts_has_a_row_for_each_key(tmp_path):
    table = Table(tmp_path, Counts).put(a={"dig ok": 2, "run": 1}, b={})

    assert table.read() == ({"key": "VARCHAR", "value": "BIGINT"}, [("a", "dig ok", 2), ("a", "run", 1)])


def test_odd_names_and_values_come_back_as_they_were(tmp_path):
    hostile = "x'\"; DROP VIEW t; --"
    row = {"a": 2**100, "A": 2**200, hostile: {hostile: hostile}, "": np.int8(3), "RUN": -math.inf}
    row |= {"day": datetime.date(2020, 1, 2), "nothing": None, "nan": math.nan}

    types, ((_, *cells, nan),) = Table(tmp_path / "it's [odd]").put(a=row).read()

    assert list(types) == ["a", "A_2", hostile, "_", "RUN_2", "day", "nothing", "nan"]
    assert cells == [2**100, str(2**200), {hostile: hostile}, 3, -math.inf, datetime.date(2020, 1, 2), None]
    assert math.isnan(nan)


def test_an_open_connection_sees_the_newest_rows_or_an_error(tmp_path, monkeypatch):
    monkeypatch.setattr(kept_rows, "_MOST_PARTS", 2)
    table = Table(tmp_path).put(a=[1], b=[2], c=[3])
    db = table.connect()

    table.rows.remove("c")
    table.put(a=list(range(20_000))).put(b=None, d=[4])
    assert db.sql("FROM t").fetchall() == [*(("a", value) for value in range(20_000)), ("d", 4)]
    assert len(list(table.rows.folder.glob("rows/*.parquet"))) == 2

    table.put(d=[4.5])  # Its view would round that.
    with pytest.raises(duckdb.Error, match="load-its-views-again"):
        db.sql("FROM t").fetchall()

    table.rows.put("a", RunRows("", failure="It's 0"), [])
    table.rows.save()
    with pytest.raises(duckdb.Error, match="failed on run a: It's 0"):
        table.connect().sql("SELECT count(value) FROM t WHERE run = 'd'").fetchall()

"""A query may make what it uses itself, and write files. What would vanish unseen is refused."""

import duckdb
import pytest

from longplay.consumers.tables.statements import tables_named
from longplay.consumers.tables.tables import _copy_of_result, _rows
from longplay.schemas.errors import UsageError


@pytest.mark.parametrize(
    ("query", "is_named"),
    [
        ("SELECT score, 1 AS score FROM runs WHERE run = 'score'", False),
        ('FROM runs, (FROM main."Score")', True),
        ("FROM query('SELECT 1\nFROM\nscore')", True),
        ("COPY score TO 'rows.csv'", True),
    ],
)
def test_a_column_is_not_taken_for_the_table_of_its_name(query, is_named):
    assert tables_named(query, ["score", "other"]) == ({"score"} if is_named else set())


@pytest.fixture
def db(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with duckdb.connect(config={"threads": 1}) as db:
        yield db.execute("CREATE VIEW runs AS SELECT 'a' AS run")


@pytest.mark.parametrize(
    "query",
    [
        "CREATE TABLE mine AS FROM runs",
        "/* é temp */ create or replace view temp AS FROM runs",
        "COPY runs TO 'early.csv'; CREATE TABLE mine AS FROM runs; FROM mine",
        "CREATE MACRO twice(x) AS 2 * x",
        "CREATE TEMP TABLE mine AS FROM runs",
        "CREATE TEMP TABLE mine (x INT); FROM mine; INSERT INTO mine VALUES (1)",
        "INSERT INTO runs VALUES ('b')",
        "SET VARIABLE best = 3",
        "DROP VIEW runs",
        "CREATE TABLE wide AS PIVOT runs ON run",
        "EXPLAIN ANALYZE CREATE TABLE mine AS FROM runs",
        "ATTACH 'mine.db'; CREATE TABLE forgot_the_file AS FROM runs",
        "ATTACH ':memory:' AS other; CREATE TABLE other.mine AS FROM runs",
    ],
)
def test_what_would_vanish_is_refused_with_the_remedy(db, tmp_path, query):
    with pytest.raises(UsageError, match=r"--table NAME|--drop NAME"):
        _rows(db, query)

    assert not (tmp_path / "early.csv").exists()


@pytest.mark.parametrize(
    ("query", "rows"),
    [
        ("SELECT 'CREATE TABLE x' AS \"insert\"", [("CREATE TABLE x",)]),
        ("/* é */ CREATE OR REPLACE TEMP TABLE t (x INT); INSERT INTO t VALUES (2); FROM t", [(2,)]),
        ("CREATE TEMPORARY MACRO twice(x) AS 2 * x; SELECT twice(2)", [(4,)]),
        ("SET VARIABLE best = 3; SELECT getvariable('best')", [(3,)]),
        ("CREATE TEMP VIEW v AS FROM runs; COPY v TO 'v.csv'; DROP VIEW v; FROM 'v.csv'", [("a",)]),
        ("COPY runs TO 'runs.parquet'", [(1,)]),
        ("PIVOT runs ON run", [(1,)]),
    ],
)
def test_a_query_may_use_what_it_makes(db, query, rows):
    assert _rows(db, query)[1] == rows


def test_a_table_in_an_attached_file_is_kept_and_the_file_is_let_go(db):
    result = _copy_of_result(db, "ATTACH 'mine.db'; CREATE TABLE mine.t AS FROM runs; USE mine; FROM t", None)

    with duckdb.connect("mine.db") as mine:
        assert mine.sql("SHOW TABLES").fetchall() == [("t",)]
        assert mine.sql("FROM t").fetchall() == result.fetchall() == [("a",)]

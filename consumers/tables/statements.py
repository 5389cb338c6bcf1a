"""Reading a query before it is run: which tables it names, and whether its work would vanish.

Each query has a database of its own, in memory.
"""

import contextlib
import json
import re
from collections.abc import Collection, Iterator
from typing import Any

import duckdb
from duckdb import StatementType as Type

from longplay.consumers.tables.column_types import identifier
from longplay.schemas.errors import UsageError

RESULT = "longplay_result_"  # How the name of a table begins that holds a copy of the query's result.
_WRITES = (Type.CREATE, Type.INSERT, Type.UPDATE, Type.DELETE, Type.MERGE_INTO, Type.ALTER, Type.SET)
_WITHOUT_RESULT = (*_WRITES, Type.DROP, Type.PREPARE, Type.TRANSACTION)
_OF_THE_QUERY = {"TEMP", "TEMPORARY", "SECRET"}  # The words of a CREATE that promises no more.
_KEEP = (
    "To keep rows, use `longplay replay --table NAME`, `COPY (...) TO 'rows.parquet'`, "
    "or your own DuckDB with `longplay tables`."
)
_NOT_KEPT = (
    "What this query makes would vanish when it ends, so it is refused. "
    f"{_KEEP} For one query, write `CREATE TEMP ...; SELECT ...`."
)
_DATABASES = "SELECT database_name FROM duckdb_databases() WHERE NOT internal"
_CATALOGS = ("table", "view", "function", "sequence", "type", "schema")


def tables_named(sql: str, tables: Collection[str]) -> set[str]:
    """Those of the tables that the query may read. Only in a SELECT can a column be told from a table."""
    if not (spelled := _words(sql).intersection(tables)):
        return spelled
    used: set[str] = set()

    def note(node: dict[str, Any]) -> dict[str, Any]:
        if node.get("type") in ("BASE_TABLE", "SHOW_REF", "TABLE_FUNCTION"):  # The last, for query_table().
            used.update(_words(_texts(node)))
        return node

    with duckdb.connect(config={"threads": 1}) as db:
        ((tree,),) = db.execute("SELECT json_serialize_sql(?::VARCHAR)", [sql]).fetchall()
    try:
        is_parsed = not json.loads(tree, object_hook=note)["error"]
    except RecursionError:
        is_parsed = False
    return spelled & used if is_parsed else spelled


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text.lower()))


def _texts(node: object) -> str:
    """All the strings in a part of a query's tree."""
    if isinstance(node, dict | list):
        return " ".join(map(_texts, node.values() if isinstance(node, dict) else node))
    return node if isinstance(node, str) else ""


@contextlib.contextmanager
def checked(db: duckdb.DuckDBPyConnection, sql: str) -> Iterator[None]:
    """Raises, before or after the block that runs the query, if any of its work would vanish."""
    before = _objects(db) if _check_text(db, sql) else None
    yield
    if before is None:
        return
    is_lost = _objects(db) != before
    db.execute("USE memory")
    for (file,) in db.execute(f"{_DATABASES} AND path IS NOT NULL").fetchall():
        db.execute(f"DETACH {identifier(file)}")  # A relation would keep the file locked.
    if is_lost:
        raise UsageError(_NOT_KEPT)


def _check_text(db: duckdb.DuckDBPyConnection, sql: str) -> bool:
    """Raises unless the query can be run. Returns whether only running it can tell if it loses its work."""
    statements = db.extract_statements(sql)
    kinds = [statement.type for statement in statements]
    if not statements:
        raise UsageError("The query is empty. Try: FROM runs")
    if Type.ATTACH in kinds:  # It may write to a file.
        return True
    has_reader = False
    for at, statement in reversed(list(enumerate(statements))):
        words = _keywords(statement.query)
        scope = next((word for word in words[1:] if word not in ("OR", "REPLACE", "LOCAL")), "")
        if scope == "PERSISTENT":  # A secret, which DuckDB keeps in a file.
            continue
        if statement.type == Type.CREATE and scope not in _OF_THE_QUERY:
            raise UsageError(_NOT_KEPT)
        if statement.type == Type.DROP and Type.CREATE not in kinds[:at]:
            raise UsageError(
                "A query cannot drop a table. For a kept one, use `longplay tables --drop NAME`."
            )
        has_reader = has_reader or statement.type not in _WITHOUT_RESULT or "RETURNING" in words
        if statement.type in _WRITES and not has_reader:
            is_new = statement.type in (Type.CREATE, Type.SET)
            raise UsageError(_NOT_KEPT if is_new else f"A query cannot change the tables. {_KEEP}")
    return any(kind in (Type.EXPLAIN, Type.PRAGMA, Type.MULTI) for kind in kinds)


def _objects(db: duckdb.DuckDBPyConnection) -> set[tuple[str, ...]]:
    """The names of all that is in memory, and was not made as TEMP."""
    each = (
        f"SELECT database_name, schema_name, {kind}_name FROM duckdb_{kind}s() "
        f"WHERE database_name IN ({_DATABASES} AND path IS NULL)"
        for kind in _CATALOGS
    )
    return {names for names in db.execute(" UNION ".join(each)).fetchall() if not names[2].startswith(RESULT)}


def _keywords(statement: str) -> list[str]:
    """The statement's keywords in capitals, with an empty word for every other token but a comment."""
    data, words = statement.encode(), []
    for at, kind in duckdb.tokenize(statement):
        if kind == duckdb.token_type.keyword:
            words.append(re.split(rb"\W", data[at : at + 32])[0].decode().upper())
        elif kind != duckdb.token_type.comment:
            words.append("")
    return words

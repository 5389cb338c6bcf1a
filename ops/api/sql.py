"""The API's `sql`."""

from collections.abc import Mapping, Sequence
from typing import Any, Unpack

import duckdb

from longplay.ops.api.background import complete
from longplay.ops.api.keywords import Where, checked, home_from
from longplay.ops.display.status import showing_time
from longplay.ops.tables.kept import KeptTables


@checked
def sql(
    query: str, params: Sequence[object] | Mapping[str, Any] | None = None, **where: Unpack[Where]
) -> duckdb.DuckDBPyRelation:
    """The result of a query over all runs, as a DuckDB relation. `longplay manual tables` lists the tables.

        longplay.sql("FROM turns WHERE run = ?", ["first"]).df()

    The query runs at once, so later runs do not change the relation. `params` fill each `?` or `$name`.
    """

    async def work() -> duckdb.DuckDBPyRelation:
        async with (home := home_from(where)).connect() as log:
            return await KeptTables(home, log, quiet=True).relation(query, params)

    return complete(showing_time("Querying the tables", work()))

-- Longplay's tables, as views over Parquet files that never change once written.
-- In your own DuckDB:  duckdb -init views.sql    or, in Python:  con.execute(open("views.sql").read())

CREATE OR REPLACE VIEW story AS FROM read_parquet('$folder/story/*.parquet', hive_partitioning = false);
CREATE OR REPLACE VIEW feed AS FROM read_parquet('$folder/feed/*.parquet', hive_partitioning = false);
CREATE OR REPLACE VIEW events AS FROM story UNION ALL FROM feed;

CREATE OR REPLACE VIEW runs AS
SELECT card.* FROM (
    SELECT from_json(arg_max(data, seq), '$scorecard') AS card
    FROM read_parquet('$folder/runs/*.parquet', hive_partitioning = false) GROUP BY run
);

CREATE OR REPLACE VIEW requests AS
SELECT
    asked.run, asked.id, asked."at",
    (asked.data ->> 'turn')::INTEGER AS turn,
    asked.data ->> 'purpose' AS purpose,
    asked.data ->> 'model' AS model,
    (asked.data ->> 'estimated_tokens')::BIGINT AS estimated_tokens,
    coalesce(answer.data ->> '$$.reply.status', answer.data ->> 'error') AS status,
    coalesce((answer.data ->> 'kept')::BOOLEAN, false) AS kept,
    answer.data ->> '$$.reply.text' AS text,
    answer.data ->> '$$.reply.reasoning' AS reasoning,
    json_array_length(answer.data, '$$.reply.calls')::INTEGER AS calls,
    (answer.data ->> 'recovered_from') IS NOT NULL AS recovered,
    nullif(coalesce(answer.data ->> 'message', answer.data ->> '$$.reply.detail'), '') AS error,
    (answer.usage ->> 'input')::BIGINT AS input_tokens,
    (answer.usage ->> 'cache_read')::BIGINT AS cache_read_tokens,
    (answer.usage ->> 'cache_write')::BIGINT AS cache_write_tokens,
    (answer.usage ->> 'output')::BIGINT AS output_tokens,
    (answer.data ->> 'cost_usd')::DOUBLE AS cost_usd,
    (answer.data ->> 'latency_ms')::BIGINT AS latency_ms
FROM (FROM story WHERE kind = 'model.requested') AS asked
LEFT JOIN (
    SELECT data, data ->> 'request' AS request, coalesce(data -> '$$.reply.usage', data -> 'usage') AS usage
    FROM story WHERE kind IN ('model.replied', 'model.failed')
) AS answer ON answer.request = asked.id;

CREATE OR REPLACE VIEW tool_calls AS
WITH steps AS (SELECT run, kind, "at", data, data ->> 'call_id' AS call_id FROM story WHERE kind LIKE 'tool.%')
SELECT
    called.run, called.call_id, called."at",
    (called.data ->> 'turn')::INTEGER AS turn,
    called.data ->> 'name' AS name,
    called.data ->> 'arguments' AS arguments,
    finished.data ->> 'status' AS status,
    finished.data ->> 'text' AS text,
    finished.data ->> 'remedy' AS remedy,
    finished."at" - started."at" AS duration_ms,
    (finished.data ->> '$$.standing.clock')::DOUBLE AS clock,
    finished.data -> '$$.standing.stats' AS stats
FROM (FROM steps WHERE kind = 'tool.called' AND (data ->> 'by') = 'model') AS called
LEFT JOIN (FROM steps WHERE kind = 'tool.started') AS started USING (run, call_id)
LEFT JOIN (FROM steps WHERE kind = 'tool.finished') AS finished USING (run, call_id);

CREATE OR REPLACE VIEW turns AS
WITH
    marks AS (SELECT run, kind, seq, data, (data ->> 'turn')::INTEGER AS turn FROM story WHERE kind LIKE 'turn.%'),
    standings AS (
        SELECT run, seq, data -> 'standing' AS standing FROM story
        WHERE kind IN ('tool.finished', 'game.opened') AND json_type(data, '$$.standing') = 'OBJECT'
    ),
    ends AS (
        SELECT marks.run, marks.turn, standings.standing
        FROM (FROM marks WHERE kind = 'turn.ended') AS marks
        ASOF JOIN standings ON marks.run = standings.run AND marks.seq > standings.seq
    )
SELECT
    reply.run, reply.turn, reply."at", reply.model, reply.text, reply.reasoning, reply.calls, reply.recovered,
    (marks.data ->> 'nudged')::BOOLEAN AS nudged,
    reply.input_tokens, reply.cache_read_tokens, reply.cache_write_tokens, reply.output_tokens,
    reply.cost_usd, reply.latency_ms,
    (ends.standing ->> 'clock')::DOUBLE AS clock,
    ends.standing -> 'stats' AS stats
FROM (FROM requests WHERE kept AND purpose = 'play') AS reply
LEFT JOIN (FROM marks WHERE kind = 'turn.started') AS marks USING (run, turn)
LEFT JOIN ends USING (run, turn);

CREATE OR REPLACE VIEW samples AS
SELECT
    run, seq, "at",
    data ->> 'status' AS status,
    (data ->> 'clock')::DOUBLE AS clock,
    (data ->> 'paused')::BOOLEAN AS paused,
    data -> 'stats' AS stats,
    data -> 'state' AS state
FROM feed WHERE kind = 'reader.sampled';

CREATE OR REPLACE VIEW watchdogs AS
SELECT
    run, seq, "at",
    data ->> 'rule' AS rule,
    CASE kind WHEN 'watchdog.cleared' THEN 'clear' ELSE data ->> 'action' END AS action,
    data ->> 'reason' AS reason,
    data ->> 'ending' AS ending
FROM story WHERE kind IN ('watchdog.tripped', 'watchdog.cleared');

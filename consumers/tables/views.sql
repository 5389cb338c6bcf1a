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

CREATE OR REPLACE VIEW milestones AS
SELECT
    run, position, one.name, one."when" AS condition, one.reached,
    one.turn, one.game_seconds, one.real_seconds, one.tokens, one.cost_usd, one.unpriced_requests,
    one."at", one.inherited
FROM (SELECT run, unnest(milestones) AS one, generate_subscripts(milestones, 1) AS position FROM runs);

-- An event of a later version may have another shape, so every cast is a TRY_CAST.
CREATE OR REPLACE VIEW requests AS
SELECT
    asked.run, asked.id, asked."at",
    TRY_CAST(asked.data ->> 'turn' AS INTEGER) AS turn,
    asked.data ->> 'purpose' AS purpose,
    asked.data ->> 'model' AS model,
    TRY_CAST(asked.data ->> 'estimated_tokens' AS BIGINT) AS estimated_tokens,
    coalesce(answer.data ->> '$$.reply.status', answer.data ->> 'error') AS status,
    coalesce(TRY_CAST(answer.data ->> 'kept' AS BOOLEAN), false) AS kept,
    answer.data ->> '$$.reply.text' AS text,
    answer.data ->> '$$.reply.reasoning' AS reasoning,
    json_array_length(answer.data, '$$.reply.calls')::INTEGER AS calls,
    (answer.data ->> 'recovered_from') IS NOT NULL AS recovered,
    nullif(coalesce(answer.data ->> 'message', answer.data ->> '$$.reply.detail'), '') AS error,
    TRY_CAST(answer.usage ->> 'input' AS BIGINT) AS input_tokens,
    TRY_CAST(answer.usage ->> 'cache_read' AS BIGINT) AS cache_read_tokens,
    TRY_CAST(answer.usage ->> 'cache_write' AS BIGINT) AS cache_write_tokens,
    TRY_CAST(answer.usage ->> 'output' AS BIGINT) AS output_tokens,
    TRY_CAST(answer.data ->> 'cost_usd' AS DOUBLE) AS cost_usd,
    TRY_CAST(answer.data ->> 'latency_ms' AS BIGINT) AS latency_ms
FROM (FROM story WHERE kind = 'model.requested') AS asked
LEFT JOIN (
    SELECT data, data ->> 'request' AS request, coalesce(data -> '$$.reply.usage', data -> 'usage') AS usage
    FROM story WHERE kind IN ('model.replied', 'model.failed')
) AS answer ON answer.request = asked.id;

CREATE OR REPLACE VIEW tool_calls AS
WITH
    steps AS (SELECT run, kind, "at", data, data ->> 'call_id' AS call_id FROM story WHERE kind LIKE 'tool.%'),
    reasons AS (SELECT run, data ->> 'turn' AS turn, data ->> 'reason' AS reason FROM story WHERE kind = 'agent.called')
SELECT
    called.run, called.call_id, called."at",
    TRY_CAST(called.data ->> 'turn' AS INTEGER) AS turn,
    called.data ->> 'name' AS name,
    called.data ->> 'arguments' AS arguments,
    called.data ->> 'by' AS decided_by,
    nullif(if((called.data ->> 'by') = 'model', reasons.reason, called.data ->> 'reason'), '') AS reason,
    finished.data ->> 'status' AS status,
    finished.data ->> 'text' AS text,
    finished.data ->> 'remedy' AS remedy,
    finished."at" - started."at" AS duration_ms,
    TRY_CAST(finished.data ->> 'age_ms' AS BIGINT) AS age_ms,
    TRY_CAST(finished.data ->> '$$.standing.clock' AS DOUBLE) AS clock,
    finished.data -> '$$.standing.stats' AS stats
FROM (FROM steps WHERE kind = 'tool.called' AND (data ->> 'by') <> 'harness') AS called
LEFT JOIN (FROM steps WHERE kind = 'tool.started') AS started USING (run, call_id)
LEFT JOIN (FROM steps WHERE kind = 'tool.finished') AS finished USING (run, call_id)
LEFT JOIN reasons ON reasons.run = called.run AND reasons.turn = (called.data ->> 'turn');

CREATE OR REPLACE VIEW turns AS
WITH
    marks AS (SELECT run, kind, seq, data, TRY_CAST(data ->> 'turn' AS INTEGER) AS turn FROM story WHERE kind LIKE 'turn.%'),
    standings AS (
        SELECT run, seq, data -> 'standing' AS standing FROM story
        WHERE kind IN ('tool.finished', 'game.opened') AND json_type(data, '$$.standing') = 'OBJECT'
    ),
    ends AS (
        SELECT marks.run, marks.turn, standings.standing
        FROM (FROM marks WHERE kind = 'turn.ended') AS marks
        ASOF JOIN standings ON marks.run = standings.run AND marks.seq > standings.seq
    ),
    -- A request that was refused free of charge used no tokens. Any other gap makes its turn's sum unknown.
    metered AS (
        SELECT
            run, turn,
            if(bool_and(has_usage), TRY_CAST(coalesce(sum(input_tokens), 0) AS BIGINT), NULL) AS input_tokens,
            if(bool_and(has_usage), TRY_CAST(coalesce(sum(cache_read_tokens), 0) AS BIGINT), NULL) AS cache_read_tokens,
            if(bool_and(has_usage), TRY_CAST(coalesce(sum(cache_write_tokens), 0) AS BIGINT), NULL) AS cache_write_tokens,
            if(bool_and(has_usage), TRY_CAST(coalesce(sum(output_tokens), 0) AS BIGINT), NULL) AS output_tokens,
            if(count(cost_usd) = count(*), sum(cost_usd), NULL) AS cost_usd
        FROM (
            SELECT *, input_tokens IS NOT NULL OR coalesce(calls IS NULL AND status <> 'cut' AND cost_usd = 0, false) AS has_usage
            FROM requests WHERE purpose = 'metered'
        )
        GROUP BY run, turn
    ),
    agent_turns AS (
        SELECT
            run, TRY_CAST(data ->> 'turn' AS INTEGER) AS turn, "at",
            data ->> 'model' AS model,
            data ->> 'reason' AS text,
            json_array_length(data, '$$.calls')::INTEGER AS calls,
            TRY_CAST(data ->> 'latency_ms' AS BIGINT) AS latency_ms
        FROM story WHERE kind = 'agent.called'
    ),
    played AS (
        FROM requests WHERE kept AND purpose = 'play'
        UNION ALL BY NAME
        FROM agent_turns LEFT JOIN metered USING (run, turn)
    )
SELECT
    reply.run, reply.turn, reply."at", reply.model, reply.text, reply.reasoning, reply.calls, reply.recovered,
    TRY_CAST(marks.data ->> 'nudged' AS BOOLEAN) AS nudged,
    reply.input_tokens, reply.cache_read_tokens, reply.cache_write_tokens, reply.output_tokens,
    reply.cost_usd, reply.latency_ms,
    TRY_CAST(ends.standing ->> 'clock' AS DOUBLE) AS clock,
    ends.standing -> 'stats' AS stats
FROM played AS reply
LEFT JOIN (FROM marks WHERE kind = 'turn.started') AS marks USING (run, turn)
LEFT JOIN ends USING (run, turn);

CREATE OR REPLACE VIEW notes AS
SELECT run, seq, "at", TRY_CAST(data ->> 'turn' AS INTEGER) AS turn, data ->> 'text' AS text
FROM story WHERE kind = 'agent.noted';

CREATE OR REPLACE VIEW samples AS
SELECT
    run, seq, "at",
    data ->> 'status' AS status,
    TRY_CAST(data ->> 'clock' AS DOUBLE) AS clock,
    TRY_CAST(data ->> 'paused' AS BOOLEAN) AS paused,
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

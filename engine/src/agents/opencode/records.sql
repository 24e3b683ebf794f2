-- The records of session ?1 after position ?2. A model call is at twice its creation time when
-- it begins, and one later when it is completed. JSON that does not parse is never looked into.
-- This follows a WITH clause that defines `replies`, a table with the session's assistant rows and maybe others.
calls AS MATERIALIZED (
    SELECT id, time_created AS began,
        data ->> '$.time.completed' AS completed,
        data ->> 'parentID' AS parent,
        data ->> 'finish' AS finish,
        iif(data ->> 'error' IS NULL, NULL, coalesce(data ->> '$.error.name', '')) AS error,
        data ->> 'summary' IS 1 AS is_summary
    FROM replies
    WHERE iif(json_valid(data), data ->> 'role', NULL) = 'assistant'
        -- From the call before the first that may be new.
        AND time_created >= coalesce((
            SELECT time_created FROM message
            WHERE session_id = ?1 AND time_created < ?2 / 2
                AND iif(json_valid(data), data ->> 'role', NULL) = 'assistant'
            ORDER BY time_created DESC LIMIT 1), 0)
),
judged AS MATERIALIZED (
    SELECT *,
        -- Some providers say "stop" although they have called a tool.
        completed IS NOT NULL AND error IS NULL AND finish IS NOT NULL AND (
            finish IN ('tool-calls', 'unknown') OR EXISTS (
                SELECT 1 FROM part WHERE message_id = calls.id AND iif(json_valid(data),
                    data ->> 'type' = 'tool' AND data ->> '$.metadata.providerExecuted' IS NOT 1, 0))
        ) AS goes_on,
        -- A refusal with feedback has a longer message, and the turn goes on.
        completed IS NOT NULL AND EXISTS (
            SELECT 1 FROM part WHERE message_id = calls.id AND iif(json_valid(data),
                data ->> '$.state.error' LIKE '%The user rejected permission to use this specific tool call.'
                    OR data ->> '$.state.error' LIKE '%The user dismissed this question', 0)
        ) AS is_refused
    FROM calls
),
chained AS (
    SELECT *,
        parent IS NOT lag(parent) OVER history AS is_first,
        lag(is_summary) OVER history AS after_summary,
        lag(iif(goes_on AND NOT is_refused, completed, NULL)) OVER history AS carried_from
    FROM judged WINDOW history AS (ORDER BY began, id)
)
SELECT position, at, record FROM (
    SELECT 2 * began AS position, began, id, 0 AS phase, began AS at, json_object(
        'record', 'began', 'id', id, 'at', began, 'is_first', is_first, 'is_summary', is_summary,
        'after_summary', after_summary AND carried_from IS NULL AND NOT EXISTS (
            SELECT 1 FROM part WHERE message_id = parent AND iif(json_valid(data),
                data ->> 'text' LIKE 'The following tool was executed by the user%', 0)),
        -- A prompt that was typed during a tool joins the turn.
        'is_absorbed', (SELECT time_created FROM message WHERE id = parent) <= carried_from + 1000,
        -- Only OpenCode's own prompts have parts, and all of them synthetic.
        'is_typed', coalesce((
            SELECT max(iif(json_valid(data), data ->> 'type' != 'compaction' AND data ->> 'synthetic' IS NOT 1, 1))
            FROM part WHERE message_id = parent), 1),
        'prompt', (
            SELECT substr(data ->> 'text', 1, 65536) FROM part
            WHERE is_first AND message_id = parent
                AND iif(json_valid(data), data ->> 'type' = 'text' AND data ->> 'synthetic' IS NOT 1, 0)
            ORDER BY id LIMIT 1)
    ) AS record FROM chained WHERE 2 * began > ?2
    UNION ALL
    SELECT 2 * began + 1, began, id, 1, completed, json_object(
        'record', 'completed', 'at', completed, 'finish', finish, 'error', error, 'goes_on', goes_on,
        'is_refused', is_refused, 'is_summary', is_summary
    ) FROM chained WHERE completed IS NOT NULL AND 2 * began + 1 > ?2
)
ORDER BY began, id, phase

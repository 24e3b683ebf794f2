-- The latest readable copy that the event log has of each message in the JSON array ?2 of session ?1, and of each of
-- its parts. A part whose removal is logged has none.
WITH events AS MATERIALIZED (
    SELECT rowid AS event_row, seq, type,
        iif(json_valid(data), coalesce(data ->> '$.part.id', data ->> '$.info.id', data ->> 'partID'), NULL) AS id,
        iif(json_valid(data), coalesce(data ->> '$.part.messageID', data ->> '$.info.id', data ->> 'messageID'), NULL)
            AS message
    FROM event
    WHERE aggregate_id = ?1 AND (type LIKE 'message.updated.%' OR type LIKE 'message.part.%')
),
-- With max(), SQLite takes the other columns from the row that has the maximum.
latest AS (
    SELECT max(seq) AS seq, event_row, type, id, message FROM events
    WHERE message IN (SELECT value FROM json_each(?2)) GROUP BY id
)
SELECT json_object(
    'record', 'copy', 'id', latest.id, 'message', message,
    'may_be_outdated', latest.seq < (SELECT max(seq) FROM events WHERE id IS NULL),
    'data', json(json_remove(coalesce(data -> 'part', data -> 'info'), '$.id', '$.sessionID', '$.messageID')))
FROM latest JOIN event ON event.rowid = event_row
WHERE latest.type NOT LIKE 'message.part.removed.%'
ORDER BY latest.id

-- The rows of session ?1, with the replies that Kilo has deleted because they failed or never began. It does so at the
-- next prompt. Only its event log then shows that the earlier prompt had a turn, which takes that prompt's id.
SELECT id, time_created, data FROM message WHERE session_id = ?1
UNION ALL
SELECT info ->> 'parentID', info ->> '$.time.created', info FROM (
    SELECT (
        SELECT data -> 'info' FROM event
        WHERE aggregate_id = ?1 AND type = 'message.updated.1' AND seq < removal.seq
            AND iif(json_valid(data), data ->> '$.info.id', NULL) = removal.data ->> 'messageID'
        ORDER BY seq DESC LIMIT 1
    ) AS info
    FROM event AS removal WHERE aggregate_id = ?1 AND type = 'message.removed.1' AND json_valid(data)
)
WHERE info ->> 'summary' IS NOT 1
    AND (info ->> 'error' IS NOT NULL OR coalesce(info ->> 'finish', 'error') = 'error')
    -- An undo deletes the prompt too.
    AND EXISTS (SELECT 1 FROM message WHERE id = info ->> 'parentID')

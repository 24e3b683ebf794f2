-- Every message of session ?1, each followed by its parts. Data that does not parse is null.
WITH rows AS (
  SELECT 'message' AS record, id, time_created AS at, id AS message, '' AS part, data, NULL AS role
  FROM message WHERE session_id = ?1
  UNION ALL
  SELECT 'part', part.id, message.time_created, message.id, part.id, part.data,
    iif(json_valid(message.data), message.data ->> 'role', NULL)
  FROM message JOIN part ON part.message_id = message.id WHERE message.session_id = ?1
)
SELECT json_object(
  'record', record, 'id', id, 'at', at, 'role', role,
  -- SQLite stops reading at a NUL, and OpenCode does not. Nor does OpenCode read a blob.
  'data', json(iif(typeof(data) = 'text' AND json_valid(data) AND NOT instr(CAST(data AS BLOB), x'00'), data, NULL)))
FROM rows ORDER BY at, message, part

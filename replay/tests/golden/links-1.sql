CREATE TABLE pairs (
  a_session TEXT NOT NULL, b_session TEXT NOT NULL, a_agent TEXT NOT NULL, b_agent TEXT NOT NULL,
  first INTEGER NOT NULL, last INTEGER NOT NULL, count INTEGER NOT NULL,
  path TEXT NOT NULL, workspace TEXT NOT NULL, branch TEXT,
  label TEXT CHECK (label IN ('same', 'different')),
  PRIMARY KEY (a_session, b_session)
);
CREATE INDEX pairs_by_time ON pairs (last);
-- The stamp of the latest match that pairs includes.
CREATE TABLE filed (at INTEGER NOT NULL, number INTEGER NOT NULL);
INSERT INTO filed VALUES (0, 0);
CREATE TABLE homes (agent TEXT NOT NULL, path TEXT NOT NULL, PRIMARY KEY (agent, path));
CREATE TABLE cursors (path TEXT PRIMARY KEY, position INTEGER NOT NULL, identity INTEGER NOT NULL, read_at INTEGER NOT NULL);
PRAGMA user_version = 1;
INSERT INTO pairs VALUES ('c1', 'o1', 'claude', 'openclaw', 1784970000000, 1784970060000, 2, '/home/user/api/a.rs', '/home/user/api/.git', 'main', 'different');

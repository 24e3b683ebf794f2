//! Changing one session's rows in an agent's database.
//!
//! Other sessions' agents write to the same database, and lose a prompt if they find it locked for long. So all reading,
//! rehearsing and backing up is done on a [`RowSnapshot`], which locks nobody out. A [`RowChange`] takes the write lock
//! only to check that the rows are still those of the snapshot, and to write the ones that differ.

use std::collections::BTreeMap;
use std::time::Duration;

use camino::{Utf8Path, Utf8PathBuf};
use paneward_engine::agents::Table;
use paneward_engine::formats::transcript::Statement;
use rusqlite::types::Value;
use rusqlite::{Connection, OpenFlags, Result, Row, params_from_iter};

use crate::stores::database::{cannot_open, read_only, refuse_special_files};

const BUSY_TIMEOUT: Duration = Duration::from_secs(5);

/// Where one session's rows are.
#[derive(Clone)]
pub(super) struct SessionRows {
    pub database: Utf8PathBuf,
    /// Each table, with the column that holds the key.
    pub tables: &'static [Table],
    pub key: String,
}

/// Changes whenever one of a session's rows does. It is quicker to work out than a digest, and is never stored.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct RowVersion(blake3::Hash);

/// What to do to a session's rows.
pub(super) enum RowEdit {
    Execute(Vec<Statement>),
    Clear,
    /// Deletes some rows, and copies others from a backup.
    Restore {
        backup: Box<RowSnapshot>,
        differences: Vec<Difference>,
    },
}

/// How one table differs from its backup, in row ids.
pub(super) struct Difference {
    table: &'static str,
    only_in_database: Vec<i64>,
    only_in_backup: Vec<i64>,
}

/// A read transaction on a session's rows.
pub(super) struct RowSnapshot {
    pub connection: Connection,
    rows: SessionRows,
}

impl RowSnapshot {
    pub(super) fn open(rows: &SessionRows) -> Result<Self> {
        let connection = read_only(&rows.database)?.ok_or_else(|| cannot_open(format!("{} is gone", rows.database)))?;
        connection.execute_batch("BEGIN")?;
        Ok(Self { connection, rows: rows.clone() })
    }

    /// Opens what [`Self::back_up`] has written.
    pub(super) fn open_backup(&self, path: &Utf8Path) -> Result<Self> {
        Self::open(&SessionRows { database: path.to_owned(), ..self.rows.clone() })
    }

    pub(super) fn version(&self) -> Result<RowVersion> {
        version_of(&self.connection, &self.rows)
    }

    /// A BLAKE3 digest of every value in the session's rows, in an order that does not depend on how they were inserted.
    pub(super) fn digest(&self) -> Result<String> {
        let mut hasher = blake3::Hasher::new();
        for Table { name, key_column } in self.rows.tables {
            let query = format!("SELECT * FROM {name} WHERE {key_column} = ?1 ORDER BY 1, 2, 3");
            visit_rows(&self.connection, &query, &self.rows.key, |row| hash_columns(&mut hasher, row, 0))?;
        }
        Ok(hasher.finalize().to_string())
    }

    /// Writes the session's rows to an empty file, as a database of their own.
    pub(super) fn back_up(&self, path: &Utf8Path) -> Result<()> {
        let backup = Connection::open(path)?;
        backup.execute_batch("PRAGMA journal_mode = OFF; BEGIN")?;
        for Table { name, key_column } in self.rows.tables {
            let columns = column_names(&self.connection, name)?;
            backup.execute(&format!("CREATE TABLE {name} ({})", columns.join(", ")), [])?;
            let insert = insert_statement(name, &columns);
            let query = format!("SELECT * FROM {name} WHERE {key_column} = ?1");
            visit_rows(&self.connection, &query, &self.rows.key, |row| insert_row(&backup, &insert, row))?;
        }
        backup.execute_batch("COMMIT")
    }

    /// Makes the edit in private copies of the tables. Those take the tables' names, so later queries see the result.
    pub(super) fn rehearse(&self, edit: &RowEdit) -> Result<()> {
        for Table { name, key_column } in self.rows.tables {
            let copy = format!("CREATE TEMP TABLE {name} AS SELECT * FROM main.{name} WHERE {key_column} = ?1");
            self.connection.execute(&copy, [&self.rows.key])?;
            // A statement finds its row by the id in the first column.
            let id_column = &column_names(&self.connection, name)?[0];
            self.connection.execute(&format!("CREATE INDEX temp.{name}_by_id ON {name} ({id_column})"), [])?;
        }
        edit.apply(&self.connection, &self.rows)
    }

    /// The change that makes the session's rows those of a backup.
    pub(super) fn plan_restore(&self, backup: Self) -> Result<RowChange> {
        let mut differences = Vec::new();
        for table in self.rows.tables {
            let present = self.row_ids_by_content(table)?;
            let wanted = backup.row_ids_by_content(table)?;
            differences.push(Difference {
                table: table.name,
                only_in_database: only_in(&present, &wanted),
                only_in_backup: only_in(&wanted, &present),
            });
        }
        Ok(RowChange {
            rows: self.rows.clone(),
            version: self.version()?,
            edit: RowEdit::Restore { backup: Box::new(backup), differences },
        })
    }

    fn row_ids_by_content(&self, table: &Table) -> Result<RowIds> {
        let mut ids = RowIds::new();
        visit_rows(&self.connection, &select_with_row_ids(table), &self.rows.key, |row| {
            let mut hasher = blake3::Hasher::new();
            hash_columns(&mut hasher, row, 1)?;
            // A text and a blob with the same bytes differ to the agent.
            for column in 1..row.as_ref().column_count() {
                hasher.update(&[row.get_ref(column)?.data_type() as u8]);
            }
            ids.insert(*hasher.finalize().as_bytes(), row.get(0)?);
            Ok(())
        })?;
        Ok(ids)
    }
}

/// Row ids, by the hash of the row's values. No two rows are alike, since each table has a primary key.
type RowIds = BTreeMap<[u8; blake3::OUT_LEN], i64>;

fn only_in(rows: &RowIds, others: &RowIds) -> Vec<i64> {
    let mut ids: Vec<i64> = rows.iter().filter(|(hash, _id)| !others.contains_key(*hash)).map(|(_, id)| *id).collect();
    ids.sort_unstable();
    ids
}

/// An edit that has been planned on one version of a session's rows.
pub(super) struct RowChange {
    pub rows: SessionRows,
    pub version: RowVersion,
    pub edit: RowEdit,
}

impl RowChange {
    /// Makes the edit in one transaction. Returns false, and changes nothing, if the rows have changed since the plan.
    pub(super) fn commit(self) -> Result<bool> {
        refuse_special_files(&self.rows.database)?;
        let connection = Connection::open_with_flags(&self.rows.database, OpenFlags::SQLITE_OPEN_READ_WRITE)?;
        connection.busy_timeout(BUSY_TIMEOUT)?;
        // Rows are deleted only to be put back, which must not cascade.
        connection.execute_batch("PRAGMA foreign_keys = OFF; PRAGMA synchronous = FULL; BEGIN IMMEDIATE")?;
        if version_of(&connection, &self.rows)? != self.version {
            return Ok(false);
        }
        self.edit.apply(&connection, &self.rows)?;
        connection.execute_batch("COMMIT")?;
        Ok(true)
    }
}

impl RowEdit {
    fn apply(&self, connection: &Connection, rows: &SessionRows) -> Result<()> {
        match self {
            Self::Execute(statements) => {
                for statement in statements {
                    connection.prepare_cached(statement.sql)?.execute([&rows.key, &statement.argument])?;
                }
            }
            Self::Clear => {
                for Table { name, key_column } in rows.tables.iter().rev() {
                    connection.execute(&format!("DELETE FROM {name} WHERE {key_column} = ?1"), [&rows.key])?;
                }
            }
            Self::Restore { backup, differences } => {
                for difference in differences {
                    difference.restore(&backup.connection, connection)?;
                }
            }
        }
        Ok(())
    }
}

impl Difference {
    fn restore(&self, backup: &Connection, database: &Connection) -> Result<()> {
        let table = self.table;
        let mut delete = database.prepare(&format!("DELETE FROM {table} WHERE rowid = ?1"))?;
        for row_id in &self.only_in_database {
            delete.execute([row_id])?;
        }
        let insert = insert_statement(table, &column_names(backup, table)?);
        let mut select = backup.prepare(&format!("SELECT * FROM {table} WHERE rowid = ?1"))?;
        for row_id in &self.only_in_backup {
            select.query_row([row_id], |row| insert_row(database, &insert, row))?;
        }
        Ok(())
    }
}

fn version_of(connection: &Connection, rows: &SessionRows) -> Result<RowVersion> {
    let mut hasher = blake3::Hasher::new();
    for table in rows.tables {
        visit_rows(connection, &select_with_row_ids(table), &rows.key, |row| hash_columns(&mut hasher, row, 0))?;
    }
    Ok(RowVersion(hasher.finalize()))
}

fn select_with_row_ids(table: &Table) -> String {
    format!("SELECT rowid, * FROM {} WHERE {} = ?1", table.name, table.key_column)
}

/// Runs a query that takes the key as `?1`.
fn visit_rows(
    connection: &Connection,
    query: &str,
    key: &str,
    mut visit: impl FnMut(&Row) -> Result<()>,
) -> Result<()> {
    let mut select = connection.prepare(query)?;
    let mut rows = select.query([key])?;
    while let Some(row) = rows.next()? {
        visit(row)?;
    }
    Ok(())
}

fn hash_columns(hasher: &mut blake3::Hasher, row: &Row, first_column: usize) -> Result<()> {
    for column in first_column..row.as_ref().column_count() {
        if let Ok(bytes) = row.get_ref(column)?.as_bytes() {
            hasher.update(&bytes.len().to_le_bytes()).update(bytes);
        } else {
            let number_or_null: Value = row.get(column)?;
            hasher.update(format!("{number_or_null:?};").as_bytes());
        }
    }
    Ok(())
}

/// The names of a table's columns, quoted for SQL.
fn column_names(connection: &Connection, table: &str) -> Result<Vec<String>> {
    let select = connection.prepare(&format!("SELECT * FROM {table}"))?;
    Ok(select.column_names().map(|name| format!("\"{}\"", name.replace('"', "\"\""))).collect())
}

fn insert_statement(table: &str, columns: &[String]) -> String {
    format!("INSERT INTO {table} ({}) VALUES ({})", columns.join(", "), vec!["?"; columns.len()].join(", "))
}

fn insert_row(connection: &Connection, insert: &str, row: &Row) -> Result<()> {
    // The values are borrowed, so that text which is not UTF-8 keeps its bytes.
    let mut values = Vec::new();
    for column in 0..row.as_ref().column_count() {
        values.push(row.get_ref(column)?);
    }
    connection.prepare_cached(insert)?.execute(params_from_iter(values))?;
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_change_is_made_only_if_its_own_session_is_as_it_was_planned_on() {
        for (written_session, is_made) in [("other", true), ("own", false)] {
            let directory = tempfile::tempdir().unwrap();
            let database = Utf8Path::from_path(directory.path()).unwrap().join("agent.db");
            let agent = Connection::open(&database).unwrap();
            let setup = "PRAGMA journal_mode = WAL; CREATE TABLE message (id, session, data)";
            agent.execute_batch(setup).unwrap();
            let write = |session: &str| agent.execute("INSERT INTO message VALUES (random(), ?1, '')", [session]);
            write("own").unwrap();

            let tables = &[Table { name: "message", key_column: "session" }];
            let rows = SessionRows { database, tables, key: "own".into() };
            let snapshot = RowSnapshot::open(&rows).unwrap();
            let change = RowChange { rows, version: snapshot.version().unwrap(), edit: RowEdit::Clear };
            snapshot.rehearse(&change.edit).unwrap();
            write(written_session).unwrap();

            assert_eq!(change.commit().unwrap(), is_made);
            let left: u32 = agent.query_row("SELECT count(*) FROM message", [], |row| row.get(0)).unwrap();
            assert_eq!(left, if is_made { 1 } else { 2 });
        }
    }
}

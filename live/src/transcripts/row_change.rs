//! Changing one conversation's rows in an agent's database, in one transaction.

use std::time::Duration;

use camino::Utf8Path;
use paneward_engine::agents::Tables;
use paneward_engine::formats::transcript::Statement;
use rusqlite::types::Value;
use rusqlite::{Connection, OpenFlags, Result, params_from_iter};

use crate::stores::database::refuse_special_files;

const BUSY_TIMEOUT: Duration = Duration::from_secs(5);

/// An open write transaction. Dropped, it changes nothing.
pub(super) struct RowChange {
    pub connection: Connection,
    tables: Tables,
    key: String,
}

fn quoted(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

/// Inserts what a query yields into the table of that name, which is created if need be.
fn copy(from: &Connection, query: &str, key: &str, to: &Connection, table: &str) -> Result<()> {
    let mut select = from.prepare(query)?;
    let names: Vec<_> = select.column_names().map(quoted).collect();
    let (columns, slots) = (names.join(", "), vec!["?"; names.len()].join(", "));
    to.execute(&format!("CREATE TABLE IF NOT EXISTS {table} ({columns})"), [])?;
    let mut insert = to.prepare(&format!("INSERT INTO {table} ({columns}) VALUES ({slots})"))?;
    let mut rows = select.query([key])?;
    while let Some(row) = rows.next()? {
        // Borrowed, so that text which is not UTF-8 keeps its bytes.
        let values = (0..names.len()).map(|column| row.get_ref(column));
        insert.execute(params_from_iter(values.collect::<Result<Vec<_>>>()?))?;
    }
    Ok(())
}

impl RowChange {
    pub(super) fn begin(database: &Utf8Path, tables: Tables, key: &str) -> Result<Self> {
        refuse_special_files(database)?;
        let connection = Connection::open_with_flags(database, OpenFlags::SQLITE_OPEN_READ_WRITE)?;
        connection.busy_timeout(BUSY_TIMEOUT)?;
        // Rows are deleted only to be put back, which must not cascade.
        connection.execute_batch("PRAGMA foreign_keys = OFF; PRAGMA synchronous = FULL; BEGIN IMMEDIATE")?;
        Ok(Self { connection, tables, key: key.to_owned() })
    }

    fn queries(&self) -> impl Iterator<Item = (&'static str, String)> {
        self.tables
            .iter()
            .map(|&(table, column)| (table, format!("SELECT * FROM {table} WHERE {column} = ?1 ORDER BY 1, 2, 3")))
    }

    pub(super) fn digest(&self) -> Result<String> {
        let mut hasher = blake3::Hasher::new();
        for (_, query) in self.queries() {
            let mut select = self.connection.prepare(&query)?;
            let columns = select.column_count();
            let mut rows = select.query([&self.key])?;
            while let Some(row) = rows.next()? {
                for column in 0..columns {
                    match row.get_ref(column)?.as_bytes() {
                        Ok(bytes) => hasher.update(&bytes.len().to_le_bytes()).update(bytes),
                        Err(_) => hasher.update(format!("{:?};", row.get::<_, Value>(column)?).as_bytes()),
                    };
                }
            }
        }
        Ok(hasher.finalize().to_string())
    }

    /// Writes the rows to an empty file, as a database of their own.
    pub(super) fn back_up(&self, path: &Utf8Path) -> Result<()> {
        let backup = Connection::open(path)?;
        backup.execute_batch("PRAGMA journal_mode = OFF; BEGIN")?;
        self.queries().try_for_each(|(table, query)| copy(&self.connection, &query, &self.key, &backup, table))?;
        backup.execute_batch("COMMIT")
    }

    pub(super) fn clear(&self) -> Result<()> {
        let delete = |(table, column): &(&str, &str)| {
            self.connection.execute(&format!("DELETE FROM {table} WHERE {column} = ?1"), [&self.key]).map(drop)
        };
        self.tables.iter().rev().try_for_each(delete)
    }

    pub(super) fn restore(&self, path: &Utf8Path) -> Result<()> {
        refuse_special_files(path)?;
        let backup = Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
        self.clear()?;
        self.queries().try_for_each(|(table, query)| copy(&backup, &query, &self.key, &self.connection, table))
    }

    pub(super) fn execute(&self, statements: &[Statement]) -> Result<()> {
        statements.iter().try_for_each(|statement| {
            match self.connection.execute(statement.sql, [&self.key, &statement.argument]) {
                Err(_) if statement.may_fail && !self.connection.is_autocommit() => Ok(()),
                result => result.map(drop),
            }
        })
    }

    pub(super) fn commit(self) -> Result<()> {
        self.connection.execute_batch("COMMIT")
    }
}

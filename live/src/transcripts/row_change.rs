//! Changing one session's rows in an agent's database, in one transaction.

use std::time::Duration;

use camino::{Utf8Path, Utf8PathBuf};
use paneward_engine::agents::Table;
use paneward_engine::formats::transcript::Statement;
use rusqlite::types::Value;
use rusqlite::{Connection, OpenFlags, Result, params_from_iter};

use crate::stores::database::refuse_special_files;

const BUSY_TIMEOUT: Duration = Duration::from_secs(5);

/// Where one session's rows are.
pub(super) struct SessionRows {
    pub database: Utf8PathBuf,
    /// Each table, with the column that holds the key.
    pub tables: &'static [Table],
    pub key: String,
}

/// An open write transaction on a session's rows. If it is dropped, nothing changes.
pub(super) struct RowChange {
    pub connection: Connection,
    tables: &'static [Table],
    key: String,
}

impl RowChange {
    pub(super) fn begin(rows: &SessionRows) -> Result<Self> {
        refuse_special_files(&rows.database)?;
        let connection = Connection::open_with_flags(&rows.database, OpenFlags::SQLITE_OPEN_READ_WRITE)?;
        connection.busy_timeout(BUSY_TIMEOUT)?;
        // Rows are deleted only to be put back, which must not cascade.
        connection.execute_batch("PRAGMA foreign_keys = OFF; PRAGMA synchronous = FULL; BEGIN IMMEDIATE")?;
        Ok(Self { connection, tables: rows.tables, key: rows.key.clone() })
    }

    /// A BLAKE3 digest of every value in the session's rows.
    pub(super) fn digest(&self) -> Result<String> {
        let mut hasher = blake3::Hasher::new();
        for Table { name: table, key_column } in self.tables {
            let mut select = self.connection.prepare(&select_rows(table, key_column))?;
            let column_count = select.column_count();
            let mut rows = select.query([&self.key])?;
            while let Some(row) = rows.next()? {
                for column in 0..column_count {
                    if let Ok(bytes) = row.get_ref(column)?.as_bytes() {
                        hasher.update(&bytes.len().to_le_bytes()).update(bytes);
                    } else {
                        let number_or_null: Value = row.get(column)?;
                        hasher.update(format!("{number_or_null:?};").as_bytes());
                    }
                }
            }
        }
        Ok(hasher.finalize().to_string())
    }

    /// Writes the session's rows to an empty file, as a database of their own.
    pub(super) fn back_up(&self, path: &Utf8Path) -> Result<()> {
        let backup = Connection::open(path)?;
        backup.execute_batch("PRAGMA journal_mode = OFF; BEGIN")?;
        self.copy_rows(&self.connection, &backup)?;
        backup.execute_batch("COMMIT")
    }

    /// Deletes the session's rows.
    pub(super) fn clear(&self) -> Result<()> {
        for Table { name: table, key_column } in self.tables.iter().rev() {
            self.connection.execute(&format!("DELETE FROM {table} WHERE {key_column} = ?1"), [&self.key])?;
        }
        Ok(())
    }

    /// Replaces the session's rows with those in a backup.
    pub(super) fn restore(&self, path: &Utf8Path) -> Result<()> {
        refuse_special_files(path)?;
        let backup = Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
        self.clear()?;
        self.copy_rows(&backup, &self.connection)
    }

    pub(super) fn execute(&self, statements: &[Statement]) -> Result<()> {
        for statement in statements {
            if let Err(error) = self.connection.execute(statement.sql, [&self.key, &statement.argument]) {
                // Some errors roll the transaction back, and a later statement would then be committed at once.
                let is_transaction_open = !self.connection.is_autocommit();
                if !(statement.may_fail && is_transaction_open) {
                    return Err(error);
                }
            }
        }
        Ok(())
    }

    pub(super) fn commit(self) -> Result<()> {
        self.connection.execute_batch("COMMIT")
    }

    /// Copies the session's rows between databases, and creates any table that `to` lacks.
    fn copy_rows(&self, from: &Connection, to: &Connection) -> Result<()> {
        for Table { name: table, key_column } in self.tables {
            let mut select = from.prepare(&select_rows(table, key_column))?;
            let names: Vec<_> = select.column_names().map(quote_identifier).collect();
            let columns = names.join(", ");
            let placeholders = vec!["?"; names.len()].join(", ");
            to.execute(&format!("CREATE TABLE IF NOT EXISTS {table} ({columns})"), [])?;
            let mut insert = to.prepare(&format!("INSERT INTO {table} ({columns}) VALUES ({placeholders})"))?;

            let mut rows = select.query([&self.key])?;
            while let Some(row) = rows.next()? {
                // The values are borrowed, so that text which is not UTF-8 keeps its bytes.
                let mut values = Vec::new();
                for column in 0..names.len() {
                    values.push(row.get_ref(column)?);
                }
                insert.execute(params_from_iter(values))?;
            }
        }
        Ok(())
    }
}

/// The query for the rows of key `?1`, in an order that does not depend on how they were inserted.
fn select_rows(table: &str, key_column: &str) -> String {
    format!("SELECT * FROM {table} WHERE {key_column} = ?1 ORDER BY 1, 2, 3")
}

fn quote_identifier(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

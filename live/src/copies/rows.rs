//! Moving a session's rows between a database and a copy. Each table is a stream with a JSON object for each row.

use std::collections::BTreeMap;
use std::io::{self, BufRead, Write};

use paneward_engine::SessionId;
use paneward_engine::agents::{CopiedTable, Queries};
use rusqlite::types::{Value as SqlValue, ValueRef};
use rusqlite::{Connection, OptionalExtension, params_from_iter};
use serde_json::Value;

use super::file::CopyFile;

/// The stream with the statements that create the agent's tables, as a JSON string on each line.
pub(super) const SCHEMA: &str = "schema.sql";

/// The values of a row, by column.
pub(super) type Row = BTreeMap<String, Value>;

/// What becomes of a row whose key is taken.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Conflict {
    /// The later version stays, unless its data does not parse.
    KeepLater,
    Replace,
}

pub(super) fn database_error(error: rusqlite::Error) -> io::Error {
    io::Error::other(error)
}

pub(super) fn schema_of(connection: &Connection) -> rusqlite::Result<Vec<String>> {
    let query = "SELECT sql FROM sqlite_schema WHERE type IN ('table', 'index') AND sql IS NOT NULL
        AND name NOT LIKE 'sqlite%' ORDER BY rowid";
    connection.prepare(query)?.query_map([], |row| row.get(0))?.collect()
}

pub(super) fn schema_in(copy: &CopyFile) -> io::Result<Vec<String>> {
    copy.read(SCHEMA).lines().map(|line| Ok(serde_json::from_str(&line?)?)).collect()
}

pub(super) fn create_tables(connection: &Connection, schema: &[String]) -> io::Result<()> {
    for statement in schema {
        if !statement.starts_with("CREATE ") {
            return Err(io::Error::other("the copy's schema does more than create tables"));
        }
        connection.execute(statement, []).map_err(database_error)?;
    }
    Ok(())
}

/// The names of a table's columns, each with whether it is part of the primary key. None if there is no such table.
fn columns_of(connection: &Connection, table: &str) -> rusqlite::Result<Vec<(String, bool)>> {
    let mut select = connection.prepare_cached("SELECT name, pk > 0 FROM pragma_table_info(?1)")?;
    select.query_map([table], |row| Ok((row.get(0)?, row.get(1)?)))?.collect()
}

/// Visits the rows that belong to the session, oldest first. A table that this version of the agent lacks has none.
pub(super) fn visit_rows(
    connection: &Connection,
    queries: &Queries,
    table: &CopiedTable,
    session: &SessionId,
    visit: &mut dyn FnMut(Row) -> io::Result<()>,
) -> io::Result<()> {
    let columns = columns_of(connection, table.name).map_err(database_error)?;
    if columns.is_empty() {
        return Ok(());
    }
    let query = format!("{} SELECT * FROM {} WHERE {} ORDER BY rowid", queries.family, table.name, table.condition);
    let mut select = connection.prepare(&query).map_err(database_error)?;
    let mut rows = select.query([session.as_str()]).map_err(database_error)?;
    while let Some(found) = rows.next().map_err(database_error)? {
        let mut row = Row::new();
        for (index, (name, _)) in columns.iter().enumerate() {
            row.insert(name.clone(), to_json(found.get_ref(index).map_err(database_error)?));
        }
        visit(row)?;
    }
    Ok(())
}

/// Visits the rows of sub-agents that the copy has and the database has lost. No proof covers those.
pub(super) fn visit_lost_child_rows(
    connection: &Connection,
    copy: &CopyFile,
    table: &CopiedTable,
    visit: &mut dyn FnMut(Row) -> io::Result<()>,
) -> io::Result<()> {
    let Some(session_column) = table.session_column else { return Ok(()) };
    let query = format!("SELECT 1 FROM {} WHERE id = ?1", table.name);
    for row in copied_rows(copy, table) {
        let row = row?;
        if row.get(session_column).and_then(Value::as_str) != Some(copy.subject().session.as_str()) {
            let mut select = connection.prepare_cached(&query).map_err(database_error)?;
            if !select.exists([row.get("id").map_or(SqlValue::Null, to_sql)]).map_err(database_error)? {
                visit(row)?;
            }
        }
    }
    Ok(())
}

pub(super) fn copied_rows(copy: &CopyFile, table: &CopiedTable) -> impl Iterator<Item = io::Result<Row>> {
    copy.read(table.name).lines().map(|line| Ok(serde_json::from_str(&line?)?))
}

pub(super) fn write_line(out: &mut dyn Write, value: &impl serde::Serialize) -> io::Result<()> {
    serde_json::to_writer(&mut *out, value)?;
    out.write_all(b"\n")
}

/// Puts the copy's rows of one table into a database, as far as that has the table and the columns.
pub(super) fn put_copied(connection: &Connection, copy: &CopyFile, table: &CopiedTable) -> io::Result<()> {
    let writer = RowWriter::new(connection, table).map_err(database_error)?;
    for row in copied_rows(copy, table) {
        writer.put(&row?, Conflict::Replace).map_err(database_error)?;
    }
    Ok(())
}

pub(super) struct RowWriter<'a> {
    connection: &'a Connection,
    table: &'a CopiedTable,
    columns: Vec<(String, bool)>,
}

impl<'a> RowWriter<'a> {
    pub(super) fn new(connection: &'a Connection, table: &'a CopiedTable) -> rusqlite::Result<Self> {
        Ok(Self { connection, table, columns: columns_of(connection, table.name)? })
    }

    pub(super) fn put(&self, row: &Row, conflict: Conflict) -> rusqlite::Result<()> {
        let (names, values): (Vec<_>, Vec<_>) =
            self.columns.iter().filter_map(|(name, _)| Some((quoted(name), to_sql(row.get(name)?)))).unzip();
        if names.is_empty() || (conflict == Conflict::KeepLater && self.has_better_than(row)?) {
            return Ok(());
        }
        let places = vec!["?"; names.len()].join(", ");
        let insert = format!("INSERT OR REPLACE INTO {} ({}) VALUES ({places})", self.table.name, names.join(", "));
        self.connection.prepare_cached(&insert)?.execute(params_from_iter(values))?;
        Ok(())
    }

    fn has_better_than(&self, row: &Row) -> rusqlite::Result<bool> {
        let keys = self.columns.iter().filter(|(_, is_key)| *is_key);
        let (tests, values): (Vec<_>, Vec<_>) = keys
            .map(|(name, _)| (format!("{} IS ?", quoted(name)), row.get(name).map_or(SqlValue::Null, to_sql)))
            .unzip();
        let CopiedTable { name, version_column, is_whole, .. } = self.table;
        let query = format!("SELECT {version_column}, {is_whole} FROM {name} WHERE {}", tests.join(" AND "));
        let present: Option<(SqlValue, bool)> = self
            .connection
            .prepare_cached(&query)?
            .query_row(params_from_iter(values), |found| Ok((found.get(0)?, found.get(1)?)))
            .optional()?;
        let version = row.get(*version_column).and_then(Value::as_i64).unwrap_or(0);
        Ok(matches!(present, Some((SqlValue::Integer(present), true)) if present >= version))
    }
}

fn quoted(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

fn to_json(value: ValueRef) -> Value {
    match value {
        ValueRef::Null => Value::Null,
        ValueRef::Integer(number) => number.into(),
        ValueRef::Real(number) => number.into(),
        ValueRef::Text(bytes) => String::from_utf8_lossy(bytes).into(),
        ValueRef::Blob(bytes) => bytes.into(),
    }
}

fn to_sql(value: &Value) -> SqlValue {
    match value {
        Value::Number(number) => {
            number.as_i64().map_or(SqlValue::Real(number.as_f64().unwrap_or(0.0)), SqlValue::Integer)
        }
        Value::String(text) => SqlValue::Text(text.clone()),
        Value::Array(bytes) => SqlValue::Blob(bytes.iter().filter_map(Value::as_u64).map(|byte| byte as u8).collect()),
        Value::Null | Value::Bool(_) | Value::Object(_) => SqlValue::Null,
    }
}

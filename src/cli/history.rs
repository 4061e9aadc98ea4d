//! `skep history` and `skep restore`.

use std::io::{self, IsTerminal};
use std::process::ExitCode;

use clap::builder::styling::{AnsiColor, Style};
use clap::{Args, value_parser};
use serde_json::Value;

use super::arguments::Connection;
use super::format::Format;
use super::output::{Failure, print, print_styled};
use crate::table::{CatalogName, DiffLine, TableDefinition, TableName, VersionChange, list_version_changes};
use crate::text::{Output, escape_line, format_count, format_utc};
use crate::wire::hive::{Erasure, TableHistory};
use crate::wire::{Call, Client, add_catalog_prefix, calls, split_catalog_prefix};

/// The maximum number of dropped tables returned per call.
const PAGE_SIZE: i32 = 1000;

#[derive(Args)]
pub struct HistoryArguments {
    /// The table, which may be a dropped one
    #[arg(value_name = "DB.TABLE", value_parser = TableName::from_dotted)]
    #[arg(required_unless_present_any = ["dropped", "erase_secrets"])]
    table: Option<TableName>,

    /// Show the dropped table of this name that has this id, as --dropped lists it
    #[arg(long, value_name = "ID")]
    id: Option<i64>,

    /// List the dropped tables that are still retained: those named DB.TABLE, or all
    #[arg(long, conflicts_with_all = ["id", "version", "limit", "before", "erase_secrets"])]
    dropped: bool,

    /// Permanently erase the secrets that DB.TABLE no longer contains from its history. With no table, prompt for one
    /// secret, or read it from standard input, and erase it from all history
    #[arg(long, conflicts_with_all = ["id", "version", "limit", "before"])]
    erase_secrets: bool,

    /// Print the whole DDL of this version, instead of the changes
    #[arg(long, value_name = "N", value_parser = value_parser!(i64).range(1..i64::MAX))]
    version: Option<i64>,

    /// The maximum number of versions to show, newest first
    #[arg(long, default_value = "20", value_name = "COUNT", value_parser = value_parser!(i32).range(1..1000))]
    limit: i32,

    /// Show only versions earlier than this one
    #[arg(long, value_name = "N", conflicts_with = "version")]
    before: Option<i64>,

    #[command(flatten)]
    connection: Connection,
}

#[derive(Args)]
pub struct RestoreArguments {
    /// The table
    #[arg(value_name = "DB.TABLE", value_parser = TableName::from_dotted)]
    table: TableName,

    /// Revert to this version, as `skep history` numbers it. Without it, restore a dropped table
    #[arg(long, value_name = "N", value_parser = value_parser!(i64).range(1..))]
    version: Option<i64>,

    /// Restore the dropped table with this id, as `skep history --dropped` lists it, and not the last of its name
    #[arg(long, value_name = "ID", conflicts_with = "version")]
    id: Option<i64>,

    #[command(flatten)]
    connection: Connection,
}

fn send_call<C: Call>(connection: &Connection, call: &C) -> Result<C::Output, Failure> {
    Client::connect(&connection.uri)?.call(call).map_err(|error| match error.is_unknown_method() {
        true => "the metastore does not support this command: it is not Skep, or is an older release".into(),
        false => error.into(),
    })
}

pub fn run_history(arguments: HistoryArguments) -> Result<ExitCode, Failure> {
    match &arguments.table {
        table if arguments.dropped => list_dropped_tables(&arguments.connection, table.as_ref()),
        Some(table) if !arguments.erase_secrets => print_versions(table, &arguments),
        table => erase_secrets(&arguments.connection, table.as_ref()),
    }
}

fn qualify_database(table: &TableName) -> String {
    add_catalog_prefix(table.catalog().as_str(), table.database_name())
}

fn list_dropped_tables(connection: &Connection, table: Option<&TableName>) -> Result<ExitCode, Failure> {
    let mut request = calls::SkepListDroppedTables { limit: PAGE_SIZE, ..Default::default() };
    if let Some(table) = table {
        (request.db_name, request.table_name) = (qualify_database(table), table.name().into());
    }
    let mut rows = Vec::new();
    loop {
        let mut page = send_call(connection, &request)?;
        for table in &page {
            let (catalog, database) = split_catalog_prefix(&table.db_name).unwrap_or(("", &table.db_name));
            let name = CatalogName::or_default(Some(catalog)).database(database).table(&table.table_name);
            let file_state = if table.is_purged { "purged" } else { "kept" };
            let cells = [
                table.id.to_string(),
                name.to_string(),
                format_utc(table.dropped_at),
                table.user.clone(),
                file_state.into(),
            ];
            rows.push(cells.map(Value::from).to_vec());
        }
        if page.len() < PAGE_SIZE as usize {
            break;
        }
        request.after = page.pop();
    }
    print(&Format::Table.render(&Output::Rows { columns: &["id", "table", "dropped", "by", "files"], rows }))?;
    Ok(ExitCode::SUCCESS)
}

fn erase_secrets(connection: &Connection, table: Option<&TableName>) -> Result<ExitCode, Failure> {
    let Erasure { version_count, tombstone_count, change_count, live_objects } = match table {
        Some(table) => {
            let (db_name, table_name) = (qualify_database(table), table.name().into());
            send_call(connection, &calls::SkepEraseReplacedSecrets { db_name, table_name })?
        }
        None => send_call(connection, &calls::SkepEraseSecret { secret: read_secret()? })?,
    };
    print(&format!(
        "Erased from {}, {} and {}.\n",
        format_count(version_count, "version"),
        format_count(tombstone_count, "dropped object"),
        format_count(change_count, "recorded change"),
    ))?;
    if live_objects.is_empty() {
        return Ok(ExitCode::SUCCESS);
    }
    Err(format!("still in use by {}. Replace it there, and erase it again", live_objects.join(", ")).into())
}

/// Reads a secret from a prompt or stdin. A command-line argument would be visible in shell history and `ps`.
fn read_secret() -> io::Result<String> {
    if io::stdin().is_terminal() {
        return rpassword::prompt_password("Secret to erase: ");
    }
    let text = io::read_to_string(io::stdin())?;
    Ok(text.trim_start_matches('\u{feff}').trim_end_matches(['\r', '\n']).into())
}

fn print_versions(table: &TableName, arguments: &HistoryArguments) -> Result<ExitCode, Failure> {
    let HistoryArguments { id, version, limit, before, ref connection, .. } = *arguments;
    let request = calls::SkepGetTableHistory {
        db_name: qualify_database(table),
        table_name: table.name().into(),
        before: version.map(|number| number + 1).or(before),
        limit: if version.is_some() { 1 } else { limit + 1 },
        dropped_id: id,
    };
    let TableHistory { versions, same_name_drop } = send_call(connection, &request)?;
    if let Some(number) = version {
        let stored_table = versions.iter().find(|entry| entry.number == number).and_then(|entry| entry.table.as_ref());
        let stored_table = stored_table.ok_or_else(|| format!("no version {number} of {table} is retained"))?;
        print(
            &TableDefinition::from_stored(stored_table)
                .mask_secrets()
                .to_ddl()
                .lines()
                .map(|line| escape_line(line) + "\n")
                .collect::<String>(),
        )?;
        return Ok(ExitCode::SUCCESS);
    }
    let is_coloured = io::stdout().is_terminal() && std::env::var_os("NO_COLOR").is_none();
    let changes = list_version_changes(&versions, limit as usize);
    print_styled(&changes.iter().map(|change| render_change(change, is_coloured)).collect::<Vec<_>>().join("\n"))?;
    match changes.last().map(|change| change.version.number) {
        Some(last_version) if versions.len() > changes.len() => {
            eprintln!("There are earlier versions: add --before {last_version}.")
        }
        Some(2..) => eprintln!("Earlier versions have expired."),
        _ => {}
    }
    if let Some(drop_event) = same_name_drop {
        let (user, time) = (escape_line(&drop_event.user), format_utc(drop_event.at));
        eprintln!("{user} dropped another {table} at {time}. To list the dropped tables, add --dropped.");
    }
    Ok(ExitCode::SUCCESS)
}

fn render_change(change: &VersionChange, is_coloured: bool) -> String {
    let format_line = |style: Style, text: String| {
        let style = if is_coloured { style } else { Style::new() };
        format!("{style}{}{style:#}\n", escape_line(&text))
    };
    let heading = format!(
        "version {}  {}  {} by {}",
        change.version.number,
        format_utc(change.version.at),
        change.summary,
        change.format_author()
    );
    let lines = change.diff.lines.iter().map(|diff_line| match diff_line {
        DiffLine::Unchanged(text) => format_line(Style::new(), format!("  {text}")),
        DiffLine::Removed(text) => format_line(AnsiColor::Red.on_default(), format!("- {text}")),
        DiffLine::Added(text) => format_line(AnsiColor::Green.on_default(), format!("+ {text}")),
        DiffLine::Gap => format_line(Style::new().dimmed(), "  …".into()),
    });
    [format_line(Style::new().bold(), heading)].into_iter().chain(lines).collect()
}

pub fn run_restore(RestoreArguments { table, version, id, connection }: RestoreArguments) -> Result<ExitCode, Failure> {
    let (db_name, table_name) = (qualify_database(&table), table.name().into());
    let outcome = match id {
        Some(id) => send_call(&connection, &calls::SkepUndropTable { db_name, table_name, id })?,
        None => send_call(&connection, &calls::SkepRestoreTable { db_name, table_name, version })?,
    };
    outcome.warnings.iter().for_each(|warning| eprintln!("warning: {table}: {}", escape_line(warning)));
    let parts = [
        outcome.with_database.then(|| "its database".to_owned()),
        (outcome.partitions > 0).then(|| format_count(outcome.partitions, "partition")),
        (outcome.directories > 0).then(|| "its files".to_owned()),
    ];
    let parts: Vec<_> = parts.into_iter().flatten().collect();
    let report = match (version, parts.as_slice()) {
        (Some(number), _) => format!("{table} has the definition of version {number}"),
        (None, []) => format!("{table} is restored"),
        (None, [only]) => format!("{table} is restored, with {only}"),
        (None, [others @ .., last]) => format!("{table} is restored, with {} and {last}", others.join(", ")),
    };
    print(&format!("{report}. It is now at version {}.\n", outcome.version))?;
    Ok(ExitCode::SUCCESS)
}

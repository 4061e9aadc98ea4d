//! `skep paimon sync`: requests that the server register and sync Paimon tables, and prints their drift.

use std::collections::BTreeMap;
use std::process::ExitCode;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use clap::{Args, Subcommand};
use indicatif::{ProgressBar, ProgressStyle};
use parking_lot::Mutex;

use super::arguments::Connection;
use super::output::{Failure, print};
use crate::text::format_count;
use crate::warehouse::Location;
use crate::wire::hive::{PaimonDrift, PaimonTable};
use crate::wire::{Client, ClientError, calls};

/// The number of concurrent connections, so that a slow table does not block the other tables.
const CONNECTION_COUNT: usize = 8;
/// The interval between progress lines when stderr is not a terminal.
const PROGRESS_INTERVAL: Duration = Duration::from_secs(5);

#[derive(Subcommand)]
pub enum Command {
    /// Sync the metastore with Paimon's files immediately
    Sync(Arguments),
}

#[derive(Args)]
pub struct Arguments {
    /// Also register the tables of this filesystem-catalog warehouse, as external tables
    #[arg(long = "warehouse", value_name = "PATH|URI")]
    register: Option<String>,

    /// Change nothing; list the drift, and exit with 1 if there is any
    #[arg(long)]
    check: bool,

    /// The tables to sync [default: all Paimon tables]
    #[arg(value_name = "DB.TABLE", value_parser = parse_table_name)]
    tables: Vec<String>,

    #[command(flatten)]
    connection: Connection,
}

/// A table's drift, or the error of its sync.
type Outcome = Result<PaimonDrift, String>;

fn parse_table_name(text: &str) -> Result<String, &'static str> {
    match text.split_once('.') {
        Some((database, table)) if !database.is_empty() && !table.is_empty() => Ok(text.to_lowercase()),
        _ => Err("expected DB.TABLE"),
    }
}

pub fn run(Command::Sync(arguments): Command) -> Result<ExitCode, Failure> {
    let tables = select_tables(&arguments)?;
    let (outcomes, connection_error) = sync_tables(&arguments, &tables);

    let (mut differing_count, mut failed_count) = (0, 0);
    for (index, outcome) in &outcomes {
        let name = format_table_name(&tables[*index]);
        match outcome {
            Ok(drift) if *drift == PaimonDrift::default() => {}
            Ok(drift) => {
                differing_count += 1;
                let lines = if arguments.check { list_differences(drift) } else { vec![summarize_drift(drift)] };
                lines.iter().try_for_each(|line| print(&format!("{name}: {line}\n")))?;
            }
            Err(cause) => {
                failed_count += 1;
                eprintln!("error: {name}: {cause}");
            }
        }
    }
    if let Some(error) = connection_error {
        return Err(error.into());
    }
    let verb = if arguments.check { "out of sync" } else { "changed" };
    eprintln!("{}: {differing_count} {verb}, {failed_count} failed", format_count(tables.len() as i64, "Paimon table"));
    Ok(if failed_count > 0 || arguments.check && differing_count > 0 { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}

fn select_tables(arguments: &Arguments) -> Result<Vec<PaimonTable>, Failure> {
    let warehouse = arguments.register.as_deref().map(Location::from_argument).transpose()?.map(String::from);
    let mut client = Client::connect(&arguments.connection.uri)?;
    let mut tables = match client.call(&calls::SkepListPaimonTables { warehouse }) {
        Err(error) if error.is_unknown_method() => {
            return Err("the metastore at --uri is not Skep, so it does not support the Paimon sync".into());
        }
        result => result?,
    };
    if !arguments.tables.is_empty() {
        tables.retain(|table| arguments.tables.contains(&format_table_name(table)));
        if let Some(name) =
            arguments.tables.iter().find(|name| !tables.iter().any(|table| format_table_name(table) == **name))
        {
            let hint = if arguments.register.is_none() { "; --warehouse registers new ones" } else { "" };
            return Err(format!("there is no Paimon table named {name}{hint}").into());
        }
    }
    Ok(tables)
}

/// Returns the outcomes by index in `tables`, and any connection error, which ends the run early.
fn sync_tables(arguments: &Arguments, tables: &[PaimonTable]) -> (BTreeMap<usize, Outcome>, Option<ClientError>) {
    let queue = Mutex::new(tables.iter().enumerate());
    let take_next_table = || queue.lock().next();
    let run_worker = |sender: mpsc::Sender<_>| -> Result<(), ClientError> {
        let mut client = Client::connect(&arguments.connection.uri)?;
        while let Some((index, table)) = take_next_table() {
            let _ = sender.send((index, sync_table(&mut client, table, arguments.check)?));
        }
        Ok(())
    };
    thread::scope(|scope| {
        let (sender, receiver) = mpsc::channel();
        let workers: Vec<_> = vec![sender; CONNECTION_COUNT.min(tables.len())]
            .into_iter()
            .map(|sender| scope.spawn(|| run_worker(sender)))
            .collect();
        let outcomes = collect_with_progress(&receiver, tables.len());
        (outcomes, workers.into_iter().find_map(|worker| worker.join().ok()?.err()))
    })
}

/// Syncs `table`. Returns `Err` only for a connection error; a sync error is returned in the `Outcome`.
fn sync_table(client: &mut Client, table: &PaimonTable, check: bool) -> Result<Outcome, ClientError> {
    if let Some(error) = &table.registration_error {
        return Ok(Err(error.clone()));
    }
    match client.call(&calls::SkepSyncPaimonTable { table: table.clone(), check }) {
        Err(error) if error.exception().is_none() => Err(error),
        result => Ok(result.map_err(|error| error.to_string())),
    }
}

fn collect_with_progress(receiver: &mpsc::Receiver<(usize, Outcome)>, table_count: usize) -> BTreeMap<usize, Outcome> {
    let style =
        ProgressStyle::with_template("{bar:30} {pos} of {len} tables, {elapsed}").expect("the template is valid");
    let bar = ProgressBar::new(table_count as u64).with_style(style);
    let (mut outcomes, mut last_report_time) = (BTreeMap::new(), Instant::now());
    loop {
        match receiver.recv_timeout(Duration::from_millis(200)) {
            Ok((index, outcome)) => _ = outcomes.insert(index, outcome),
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => break,
        }
        bar.set_position(outcomes.len() as u64);
        if bar.is_hidden() && last_report_time.elapsed() >= PROGRESS_INTERVAL {
            eprintln!("{} of {table_count} tables done", outcomes.len());
            last_report_time = Instant::now();
        }
    }
    bar.finish_and_clear();
    outcomes
}

fn format_table_name(table: &PaimonTable) -> String {
    let catalog = table.cat_name.iter().filter(|name| *name != "hive");
    catalog.chain([&table.db_name, &table.table_name]).map(String::as_str).collect::<Vec<_>>().join(".")
}

/// Formats the changes in `drift` as a one-line summary.
fn summarize_drift(drift: &PaimonDrift) -> String {
    let mut parts: Vec<String> = drift.is_new.then(|| "registered".into()).into_iter().collect();
    parts.extend(drift.table.iter().map(|part| format!("{part} changed")));
    let partitions = [
        (&drift.added, "added"),
        (&drift.updated, "updated"),
        (&drift.emptied, "found empty (to be removed in the next round)"),
        (&drift.removed, "removed"),
    ];
    for (names, verb) in partitions.into_iter().filter(|(names, _)| !names.is_empty()) {
        parts.push(format!("{} {verb}", format_count(names.len() as i64, "partition")));
    }
    parts.join(", ")
}

/// Returns one line for each difference in `drift`.
fn list_differences(drift: &PaimonDrift) -> Vec<String> {
    let mut lines: Vec<String> = drift.is_new.then(|| "not registered".into()).into_iter().collect();
    lines.extend(drift.table.iter().map(|part| format!("differs in {part}")));
    let partitions = [
        (&drift.added, "is missing"),
        (&drift.updated, "has different counts or a different location"),
        (&drift.emptied, "has no data"),
        (&drift.removed, "has no data"),
    ];
    for (names, state) in partitions {
        lines.extend(names.iter().map(|name| format!("partition {name} {state}")));
    }
    lines
}

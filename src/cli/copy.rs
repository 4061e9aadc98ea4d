//! `skep copy`.

use std::collections::BTreeSet;
use std::io::{self, IsTerminal};
use std::process::ExitCode;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use clap::{Args, value_parser};
use indicatif::{HumanCount, ProgressBar, ProgressStyle};

use super::output::{Failure, print};
use crate::copy::{self, Kind, Options, Permissions, Progress, Report, Task};
use crate::secrets::mask_text;
use crate::text::escape_line;

/// The maximum number of objects listed per kind without `--all-differences`.
const MAX_LISTED_PER_KIND: usize = 100;

#[derive(Args)]
pub struct Arguments {
    /// The URI of the source metastore
    #[arg(long, value_name = "thrift://HOST:PORT")]
    from: String,

    /// The URI of the target metastore
    #[arg(long, value_name = "thrift://HOST:PORT")]
    to: String,

    /// Copy only these databases
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    database: Vec<String>,

    /// The catalog to copy, from a metastore that has several
    #[arg(long, default_value = "hive", value_name = "NAME")]
    catalog: String,

    /// Drop the objects that exist only in the target, and overwrite its newer changes; no file is deleted
    #[arg(long)]
    prune: bool,

    /// Set the locations of the target's existing objects to the source's; no file is moved
    #[arg(long)]
    relocate: bool,

    /// Add databases to a target that is in use with another warehouse, so that it can write to and drop their files
    #[arg(long)]
    adopt: bool,

    /// Compare the source and the target, and change nothing
    #[arg(long, conflicts_with_all = ["prune", "relocate", "adopt"])]
    check: bool,

    /// List every object that differs, not only the first 100 of each kind
    #[arg(long)]
    all_differences: bool,

    /// The number of tables to process concurrently
    #[arg(long, default_value = "4", value_name = "N", value_parser = value_parser!(u8).range(1..=64))]
    jobs: u8,
}

pub fn run(arguments: Arguments) -> Result<ExitCode, Failure> {
    let Arguments { from, to, database: databases, catalog, prune, relocate, adopt, check, all_differences, jobs } =
        arguments;
    let options = Options {
        from,
        to,
        catalog,
        databases,
        permissions: Permissions { prune, relocate, adopt },
        jobs: jobs.into(),
    };
    let copy_report = if check { Report::default() } else { run_pass(&options, Task::Copy)? };
    let comparison_report = run_pass(&options, Task::Compare)?;
    print(&render_report(
        &copy_report,
        &comparison_report,
        if all_differences { usize::MAX } else { MAX_LISTED_PER_KIND },
    ))?;
    Ok(if comparison_report.errors.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// Runs `task`, with a progress bar on a terminal and a periodic status line otherwise.
fn run_pass(options: &Options, task: Task) -> Result<Report, Failure> {
    let (verb, progress, start_time) =
        (if task == Task::Copy { "Copying" } else { "Comparing" }, Progress::default(), Instant::now());
    let format_status = || {
        let [completed_table_count, table_count, partition_count] =
            [&progress.completed_table_count, &progress.table_count, &progress.completed_partition_count]
                .map(|counter| HumanCount(counter.load(Relaxed)));
        format!(
            "{verb}: {completed_table_count} of {table_count} tables, {partition_count} partitions, {:.1} s",
            start_time.elapsed().as_secs_f64()
        )
    };
    let is_terminal = io::stderr().is_terminal();
    let bar = ProgressBar::no_length().with_style(ProgressStyle::with_template("{bar:30} {msg}")?);
    let (stop_sender, stop_receiver) = mpsc::channel::<()>();
    let outcome = thread::scope(|scope| {
        let (bar, progress, format_status) = (&bar, &progress, &format_status);
        scope.spawn(move || {
            let interval = Duration::from_millis(if is_terminal { 100 } else { 10_000 });
            while stop_receiver.recv_timeout(interval) == Err(RecvTimeoutError::Timeout) {
                bar.set_length(progress.table_count.load(Relaxed));
                bar.set_position(progress.completed_table_count.load(Relaxed));
                if is_terminal { bar.set_message(format_status()) } else { eprintln!("{}", format_status()) }
            }
        });
        let _stop_sender = stop_sender;
        copy::run(options, task, progress)
    });
    bar.finish_and_clear();
    let report = outcome.map_err(|error| sanitize_text(&error.to_string()))?;
    eprintln!("{}", format_status());
    Ok(report)
}

/// Masks secrets and escapes control characters in `text`.
fn sanitize_text(text: &str) -> String {
    escape_line(&mask_text(text))
}

/// Returns the object prefix and the summary row label for `kind`.
fn get_labels(kind: Kind) -> (&'static str, &'static str) {
    match kind {
        Kind::Catalog => ("catalog ", "Catalogs"),
        Kind::Database => ("database ", "Databases"),
        Kind::Table => ("table ", "Tables and views"),
        Kind::Partition => ("partition ", "Partitions"),
        Kind::Mark => ("mark on ", "Partition marks"),
        Kind::Function => ("function ", "Functions"),
        Kind::Constraint => ("constraint ", "Constraints"),
        Kind::Statistics => ("statistics of ", "Column statistics"),
        Kind::Role => ("role ", "Roles"),
        Kind::Membership => ("membership ", "Role memberships"),
        Kind::Grant => ("grant ", "Grants"),
        Kind::Other => ("", "Other objects"),
    }
}

/// Renders the counts, differing objects, notes, result and uncompared items. Each list is truncated to `limit`
/// entries.
fn render_report(copy_report: &Report, comparison_report: &Report, limit: usize) -> String {
    let mut lines = render_counts(copy_report, comparison_report);
    lines.push(String::new());
    let errors = Vec::from_iter(&comparison_report.errors);
    for error_group in errors.chunk_by(|((left, _), _), ((right, _), _)| left == right) {
        let descriptions = error_group.iter().map(|(object @ (kind, name), error)| {
            let cause =
                copy_report.errors.get(object).filter(|cause| cause != error).map(|cause| format!(" ({cause})"));
            format!("{}{name}: {error}{}", get_labels(*kind).0, cause.unwrap_or_default())
        });
        lines.extend(truncate_list(descriptions, limit));
    }
    if !comparison_report.unmanaged_roots.is_empty() {
        lines.push(
            "Managed tables have data outside the target's warehouse. To drop that data, the target must be \
             started with:"
                .into(),
        );
        lines.extend(truncate_list(
            comparison_report.unmanaged_roots.iter().map(|root| format!("  --managed-path {root}")),
            limit,
        ));
    }
    lines.extend(comparison_report.notes.iter().cloned());
    lines.push(match errors.len() {
        0 => "The two metastores match. Not compared:".into(),
        1 => "The two metastores differ in 1 object. Not compared:".into(),
        count => format!("The two metastores differ in {count} objects. Not compared:"),
    });
    for (subject, tables) in &comparison_report.uncompared {
        lines.push(format!("  {subject}{}", if tables.is_empty() { "" } else { ", in:" }));
        lines.extend(truncate_list(tables.iter().map(|table| format!("    {table}")), limit));
    }
    lines.iter().map(|line| sanitize_text(line) + "\n").collect()
}

fn render_counts(copy_report: &Report, comparison_report: &Report) -> Vec<String> {
    let render_row =
        |label: &str, cells: [String; 4]| format!("{label:18}{}", cells.map(|cell| format!(" {cell:>10}")).concat());
    let mut lines = vec![render_row("", ["In source", "Written", "Dropped", "Differing"].map(String::from))];
    let counted_kinds = comparison_report.counts.keys().chain(copy_report.counts.keys());
    for kind in BTreeSet::from_iter(counted_kinds.chain(comparison_report.errors.keys().map(|(kind, _)| kind))) {
        let [copied_counts, compared_counts] =
            [copy_report, comparison_report].map(|report| report.counts.get(kind).copied().unwrap_or_default());
        let differing_count =
            comparison_report.errors.keys().filter(|(error_kind, _)| error_kind == kind).count() as u64;
        let cells =
            [compared_counts.source_count, copied_counts.written_count, copied_counts.dropped_count, differing_count];
        if cells != [0; 4] {
            lines.push(render_row(get_labels(*kind).1, cells.map(|count| HumanCount(count).to_string())));
        }
    }
    lines
}

fn truncate_list(lines: impl ExactSizeIterator<Item = String>, limit: usize) -> impl Iterator<Item = String> {
    let omitted_count = lines.len().saturating_sub(limit);
    lines
        .take(limit)
        .chain((omitted_count > 0).then(|| format!("and {omitted_count} more, which --all-differences lists")))
}

//! `skep files`.

use std::process::ExitCode;

use clap::Args;
use serde_json::Value;

use super::arguments::Connection;
use super::format::Format;
use super::output::{Failure, print};
use crate::text::Output;
use crate::wire::hive::PendingFileOperation;
use crate::wire::{Client, calls};

const HEADINGS: [&str; 4] = ["id", "state", "operation", "cause"];
/// The id that represents all suspended directories of the trash.
const TRASH_ID: &str = "trash";

#[derive(Args)]
pub struct Arguments {
    /// Run this operation now. `trash` lets the suspended trash be deleted as it expires
    #[arg(long, value_name = "ID|trash", value_parser = parse_target, conflicts_with = "abandon")]
    resume: Option<Target>,

    /// Discard this operation, or with `trash` the suspended trash. No file is moved or deleted
    #[arg(long, value_name = "ID|trash", value_parser = parse_target)]
    abandon: Option<Target>,

    /// The output format
    #[arg(long, value_enum, default_value_t)]
    format: Format,

    #[command(flatten)]
    connection: Connection,
}

/// An operation's id, or `None` for the suspended trash.
#[derive(Clone, Copy)]
struct Target(Option<i64>);

fn parse_target(text: &str) -> Result<Target, String> {
    match text {
        TRASH_ID => Ok(Target(None)),
        _ => text.parse().map(|id| Target(Some(id))).map_err(|_| format!("expected an operation's id or `{TRASH_ID}`")),
    }
}

fn build_row(operation: PendingFileOperation) -> Vec<Value> {
    let id = operation.id.map_or(TRASH_ID.into(), |id| id.to_string());
    let state = if operation.is_suspended { "suspended" } else { "failing" };
    [id, state.into(), operation.description, operation.cause].map(Value::from).to_vec()
}

pub fn run(Arguments { resume, abandon, format, connection }: Arguments) -> Result<ExitCode, Failure> {
    let mut client = Client::connect(&connection.uri)?;
    let describe_target =
        |id: Option<i64>| id.map_or("the suspended trash".into(), |id| format!("file operation {id}"));
    if let Some(Target(id)) = resume {
        client.call(&calls::SkepResumeFileOperation { id })?;
        print(&format!("Resumed {}.\n", describe_target(id)))?;
    } else if let Some(Target(id)) = abandon {
        client.call(&calls::SkepAbandonFileOperation { id })?;
        print(&format!("Abandoned {}. No file was moved or deleted.\n", describe_target(id)))?;
    } else {
        let pending_operations = client.call(&calls::SkepListFileOperations {})?;
        let (listed_count, total_count) = (
            pending_operations.operations.len() as i64,
            pending_operations.failing_count + pending_operations.suspended_count,
        );
        let rows = pending_operations.operations.into_iter().map(build_row).collect();
        print(&format.render(&Output::Rows { columns: &HEADINGS, rows }))?;
        if listed_count < total_count {
            eprintln!("These are the first {listed_count} of {total_count}.");
        }
    }
    Ok(ExitCode::SUCCESS)
}

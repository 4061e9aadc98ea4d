//! `skep locks`.

use std::process::ExitCode;

use clap::Args;
use serde_json::Value;

use super::arguments::Connection;
use super::format::Format;
use super::output::{Failure, print};
use crate::text::Output;
use crate::text::escape_line;
use crate::text::locks::{HEADINGS, format_cells, format_target};
use crate::wire::hive::UnlockRequest;
use crate::wire::{Client, calls};

#[derive(Args)]
pub struct Arguments {
    /// Release this lock, held or waiting. Its owner is not notified, so first make sure that it has stopped
    #[arg(long, value_name = "ID")]
    release: Option<i64>,

    /// The output format
    #[arg(long, value_enum, default_value_t)]
    format: Format,

    #[command(flatten)]
    connection: Connection,
}

pub fn run(Arguments { release, format, connection }: Arguments) -> Result<ExitCode, Failure> {
    let mut client = Client::connect(&connection.uri)?;
    let locks = client.call(&calls::ShowLocks::default())?.locks;
    let Some(lock_id) = release else {
        let rows = locks.iter().map(|lock| format_cells(lock).map(Value::from).to_vec()).collect();
        print(&format.render(&Output::Rows { columns: &HEADINGS, rows }))?;
        return Ok(ExitCode::SUCCESS);
    };
    let lock = locks.iter().find(|lock| lock.lock_id == lock_id);
    let lock = lock.ok_or_else(|| format!("there is no lock {lock_id}; `skep locks` lists the current locks"))?;
    client.call(&calls::Unlock { request: UnlockRequest { lock_id } })?;
    print(&(escape_line(&format!("Released lock {lock_id} of {} on {}.", lock.user, format_target(lock))) + "\n"))?;
    Ok(ExitCode::SUCCESS)
}

//! Runs SQLite's integrity check, which reads the whole store.

use std::io;
use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::Duration;

use rusqlite::{Connection, ErrorCode, InterruptHandle};

use crate::store::{Error, Health, Result};

const POLL_INTERVAL: Duration = Duration::from_millis(1);

/// Fails with [`Error::Corrupt`] at the first inconsistency.
pub fn check_integrity(connection: &Connection) -> Result<()> {
    let report: String = match connection.query_row("PRAGMA integrity_check(1)", [], |row| row.get(0)) {
        Err(error) if error.sqlite_error_code() == Some(ErrorCode::OperationInterrupted) => return Ok(()),
        other => other?,
    };
    // A heading that names the database may precede the finding.
    if report == "ok" { Ok(()) } else { Err(Error::Corrupt(report.lines().last().unwrap_or_default().into())) }
}

/// An integrity check on a background thread. Dropping it interrupts the check and closes its connection.
pub struct BackgroundCheck {
    thread: JoinHandle<()>,
    interrupt_handle: InterruptHandle,
}

impl BackgroundCheck {
    pub fn start(connection: Connection, health: Arc<Health>) -> io::Result<Self> {
        let interrupt_handle = connection.get_interrupt_handle();
        let run_check = move || match check_integrity(&connection) {
            Ok(()) => tracing::debug!("the integrity check of the store has completed"),
            Err(Error::Corrupt(cause)) => health.report_corruption(&cause, None),
            Err(error) => tracing::warn!("cannot check the integrity of the store: {}", error.into_cause()),
        };
        Ok(Self { thread: thread::Builder::new().name("integrity".into()).spawn(run_check)?, interrupt_handle })
    }

    pub fn wait_until_finished(&self) {
        while !self.thread.is_finished() {
            thread::sleep(POLL_INTERVAL);
        }
    }
}

impl Drop for BackgroundCheck {
    fn drop(&mut self) {
        // An interrupt that precedes the statement has no effect, so it is repeated.
        while !self.thread.is_finished() {
            self.interrupt_handle.interrupt();
            thread::sleep(POLL_INTERVAL);
        }
    }
}

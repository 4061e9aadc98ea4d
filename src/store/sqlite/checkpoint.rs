//! Bounds the WAL, by running checkpoints on a background thread.
//!
//! SQLite restarts the WAL only if no reader uses it and every frame is in the database. Under continuous load, a
//! restart therefore requires pausing the writers, and also the scans if they overlap. So a checkpoint has three steps:
//!
//! 1. Copy the frames, concurrently with everything else.
//! 2. If the WAL has reached `DRAIN_FRAME_COUNT`, block new scans until the running scans have finished.
//! 3. Block the writers, copy the few remaining frames, and wait a few milliseconds for the running lookups.
//!
//! A reader that outlasts these waits, such as a backup or `sqlite3`, fails the checkpoint. The next attempt starts
//! only after that reader ends, so calls are not blocked twice for one reader. Until then, the WAL grows.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use parking_lot::RwLock;
use rusqlite::Connection;

use super::files::StoreFiles;
use super::schema::OpenResult;
use crate::store::{Error, Result};

/// The WAL size at which a checkpoint runs if no scan is running: 4 MiB.
const CHECKPOINT_FRAME_COUNT: i64 = 1024;
/// The WAL size at which a checkpoint blocks new scans: 16 MiB.
const DRAIN_FRAME_COUNT: i64 = 4096;
/// The WAL size at which a blocked checkpoint is logged: 256 MiB.
const WARNING_FRAME_COUNT: i64 = 65536;

const POLL_INTERVAL: Duration = Duration::from_millis(20);
const BLOCKED_POLL_INTERVAL: Duration = Duration::from_millis(100);
const INITIAL_LOCK_TIMEOUT: Duration = Duration::from_secs(1);
const RESTART_ATTEMPTS: usize = 16;
const RESTART_RETRY_DELAY: Duration = Duration::from_micros(250);

/// The locks by which a checkpoint blocks scans and writes. A thread that waits for exclusive mode blocks new shared
/// holders.
#[derive(Default)]
pub struct Locks {
    /// Held in shared mode by scans. Lookups take no lock.
    pub scans: RwLock<()>,
    /// Held in shared mode by writes, and exclusively by maintenance, which runs outside any transaction.
    pub maintenance: RwLock<()>,
}

/// The checkpoint thread. Dropping it stops the thread and closes its connection.
pub struct BackgroundCheckpointer {
    thread: Option<JoinHandle<()>>,
    is_stopped: Arc<AtomicBool>,
}

impl BackgroundCheckpointer {
    pub fn start(connection: Connection, files: Arc<StoreFiles>, locks: Arc<Locks>) -> OpenResult<Self> {
        connection.execute_batch("PRAGMA synchronous = FULL; PRAGMA fullfsync = ON")?;
        // SQLite's busy handler waits for one read slot, which overlapping lookups may never release.
        connection.busy_timeout(Duration::ZERO)?;
        let checkpointer =
            Checkpointer { connection, files, locks, blocked_frame: None, lock_timeout: INITIAL_LOCK_TIMEOUT };
        let is_stopped = Arc::new(AtomicBool::default());
        let stop_flag = is_stopped.clone();
        let thread = thread::Builder::new().name("checkpoint".into()).spawn(move || checkpointer.run(&stop_flag))?;
        Ok(Self { thread: Some(thread), is_stopped })
    }

    /// Makes the thread check the WAL's size. Call after each write.
    pub fn wake(&self) {
        self.thread.iter().for_each(|handle| handle.thread().unpark());
    }
}

impl Drop for BackgroundCheckpointer {
    fn drop(&mut self) {
        self.is_stopped.store(true, Ordering::SeqCst);
        self.wake();
        let _ = self.thread.take().map(JoinHandle::join);
    }
}

struct WalStatus {
    is_busy: bool,
    frame_count: i64,
    /// The number of frames that are in the database.
    copied_count: i64,
}

struct Checkpointer {
    connection: Connection,
    files: Arc<StoreFiles>,
    locks: Arc<Locks>,
    /// The `copied_count` after a failed checkpoint. It is constant until the oldest reader ends.
    blocked_frame: Option<i64>,
    /// Doubled by each timeout, so that it grows to exceed the duration of any scan.
    lock_timeout: Duration,
}

impl Checkpointer {
    fn run(mut self, is_stopped: &AtomicBool) {
        let mut is_failing = false;
        loop {
            thread::park();
            if is_stopped.load(Ordering::SeqCst) {
                return;
            }
            let result = self.checkpoint_if_due();
            let was_failing = std::mem::replace(&mut is_failing, result.is_err());
            if let (Err(error), false) = (result, was_failing) {
                tracing::warn!("the WAL cannot be checkpointed, and is growing: {}", error.into_cause());
            }
            thread::sleep(if self.blocked_frame.is_some() { BLOCKED_POLL_INTERVAL } else { POLL_INTERVAL });
        }
    }

    fn checkpoint_if_due(&mut self) -> Result<()> {
        let WalStatus { frame_count, copied_count, .. } = self.run_pragma("PRAGMA wal_checkpoint(NOOP)")?;
        if frame_count < CHECKPOINT_FRAME_COUNT {
            self.blocked_frame = None;
            return Ok(());
        }
        let should_drain = frame_count >= DRAIN_FRAME_COUNT;
        if copied_count == frame_count || !should_drain && self.locks.scans.is_locked() {
            return Ok(());
        }
        let Some(copied_count) = self.copy_frames()? else { return Ok(()) };
        if self.blocked_frame != Some(copied_count) {
            self.blocked_frame = if self.restart_wal(should_drain)? { None } else { self.copy_frames()? };
        } else if frame_count >= WARNING_FRAME_COUNT {
            return Err(Error::Aborted("a reader, such as a backup or sqlite3, holds an old snapshot".into()));
        }
        Ok(())
    }

    /// Copies the frames that no reader's snapshot excludes, and returns the `copied_count`. Returns `None` during
    /// maintenance, whose own checkpoint would fail if it overlapped this checkpoint.
    fn copy_frames(&self) -> Result<Option<i64>> {
        let Some(_guard) = self.locks.maintenance.try_read() else { return Ok(None) };
        Ok(Some(self.run_pragma("PRAGMA wal_checkpoint(PASSIVE)")?.copied_count))
    }

    /// Completes the checkpoint, so that the next commit restarts the WAL. Returns false if a reader prevents it.
    fn restart_wal(&mut self, should_drain: bool) -> Result<bool> {
        let lock_timeout = self.lock_timeout;
        let scan_guard = should_drain.then(|| self.locks.scans.try_write_for(lock_timeout));
        if let Some(guard) = &scan_guard {
            if guard.is_none() {
                self.lock_timeout *= 2;
                return Ok(false);
            }
            self.copy_frames()?;
        }
        // Flush now: SQLite would flush the database only after the last frame, while the writers are blocked.
        self.files.database.sync_data().map_err(|cause| Error::Aborted(cause.to_string()))?;
        let Some(_write_guard) = self.locks.maintenance.try_write_for(lock_timeout) else {
            self.lock_timeout *= 2;
            return Ok(false);
        };
        self.lock_timeout = INITIAL_LOCK_TIMEOUT;
        for _ in 0..RESTART_ATTEMPTS {
            if !self.run_pragma("PRAGMA wal_checkpoint(RESTART)")?.is_busy {
                return Ok(true);
            }
            thread::sleep(RESTART_RETRY_DELAY);
        }
        Ok(false)
    }

    fn run_pragma(&self, statement: &str) -> Result<WalStatus> {
        Ok(self.connection.query_one(statement, [], |row| {
            Ok(WalStatus { is_busy: row.get(0)?, frame_count: row.get(1)?, copied_count: row.get(2)? })
        })?)
    }
}

//! The temporary file of a backup that a client is downloading.

use std::fs::File;
use std::sync::{Arc, Weak};
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::task::spawn_blocking;
use tokio::time::{Instant, sleep_until};

use crate::catalog::{Catalog, Error, Result};

/// The maximum number of backup files. Each is as large as the store, so `--temporary-disk` does not apply to them.
pub(super) const MAX_BACKUPS: usize = 2;

/// A backup, whose file is deleted on drop, or when it has not been read for `--stall-timeout`.
pub(super) struct Backup(Arc<Mutex<Option<BackupFile>>>);

struct BackupFile {
    file: Arc<File>,
    last_read_at: Instant,
    _permit: OwnedSemaphorePermit,
}

impl Backup {
    pub fn create(catalog: &Catalog, permits: &Arc<Semaphore>, idle_timeout: Duration) -> Result<Self> {
        let _permit = permits.clone().try_acquire_owned().map_err(|_| {
            Error::Unavailable(format!("{MAX_BACKUPS} backups are in progress: retry when one has finished"))
        })?;
        let file = Arc::new(catalog.create_backup()?);
        let state = Arc::new(Mutex::new(Some(BackupFile { file, last_read_at: Instant::now(), _permit })));
        tokio::spawn(delete_when_idle(Arc::downgrade(&state), idle_timeout));
        Ok(Self(state))
    }

    /// Returns the file, and restarts the idle timeout.
    pub fn get_file(&self) -> Result<Arc<File>> {
        let mut state = self.0.lock();
        let backup_file = state.as_mut().ok_or_else(|| {
            Error::unavailable("the backup was deleted, because it was not read for --stall-timeout: start at offset 0")
        })?;
        backup_file.last_read_at = Instant::now();
        Ok(backup_file.file.clone())
    }
}

async fn delete_when_idle(weak_state: Weak<Mutex<Option<BackupFile>>>, timeout: Duration) {
    let get_deadline = || Some(weak_state.upgrade()?.lock().as_ref()?.last_read_at + timeout);
    while let Some(deadline) = get_deadline().filter(|deadline| *deadline > Instant::now()) {
        sleep_until(deadline).await;
    }
    if let Some(backup_file) = weak_state.upgrade().and_then(|state| state.lock().take()) {
        tracing::warn!("deleted a backup, because its client did not read it for --stall-timeout");
        // Closing a large unlinked file blocks while its blocks are freed.
        spawn_blocking(move || drop(backup_file));
    }
}

//! Records corruption that a backend has detected, for the readiness check.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

#[derive(Default)]
pub struct Health {
    corruption: Mutex<Option<Corruption>>,
    watched_files: Mutex<Vec<WatchedFile>>,
}

struct Corruption {
    cause: String,
    expires_at: Option<Instant>,
}

struct WatchedFile {
    path: PathBuf,
    device_and_inode: (u64, u64),
}

impl Health {
    /// Returns the cause of the detected corruption, if any. Reads no database page.
    pub fn find_corruption(&self) -> Option<String> {
        if let Some(cause) = self.find_replaced_file() {
            self.report_corruption(&cause, None);
        }
        self.corruption
            .lock()
            .as_ref()
            .filter(|corruption| corruption.is_current())
            .map(|corruption| corruption.cause.clone())
    }

    /// Records `cause`. Without a `lifetime`, the report lasts until the store is reopened.
    pub(super) fn report_corruption(&self, cause: &str, lifetime: Option<Duration>) {
        let expires_at = lifetime.map(|lifetime| Instant::now() + lifetime);
        let previous_report = self.corruption.lock().replace(Corruption { cause: cause.into(), expires_at });
        if !previous_report.is_some_and(|corruption| corruption.is_current()) {
            tracing::error!("the store is corrupt: {cause}");
        }
    }

    /// Reports corruption if `path` later resolves to another file, or no longer exists.
    pub(super) fn watch_file(&self, path: &Path) -> io::Result<()> {
        let file = WatchedFile { path: path.into(), device_and_inode: get_device_and_inode(path)? };
        self.watched_files.lock().push(file);
        Ok(())
    }

    pub(super) fn find_replaced_file(&self) -> Option<String> {
        let is_replaced = |file: &&WatchedFile| match get_device_and_inode(&file.path) {
            Ok(current_identity) => current_identity != file.device_and_inode,
            Err(error) => error.kind() == ErrorKind::NotFound,
        };
        let files = self.watched_files.lock();
        let file = files.iter().find(is_replaced)?;
        Some(format!("{} was removed or replaced while the server was running", file.path.display()))
    }
}

impl Corruption {
    fn is_current(&self) -> bool {
        self.expires_at.is_none_or(|expires_at| Instant::now() < expires_at)
    }
}

/// Requests no timestamp from `statx`: after a timestamp is read, Linux updates the inode on the next write, which
/// slows each commit.
#[cfg(target_os = "linux")]
fn get_device_and_inode(path: &Path) -> io::Result<(u64, u64)> {
    use rustix::fs::{AtFlags, CWD, StatxFlags, makedev, statx};
    let status = statx(CWD, path, AtFlags::empty(), StatxFlags::INO)?;
    Ok((makedev(status.stx_dev_major, status.stx_dev_minor), status.stx_ino))
}

#[cfg(not(target_os = "linux"))]
fn get_device_and_inode(path: &Path) -> io::Result<(u64, u64)> {
    use std::os::unix::fs::MetadataExt;
    path.metadata().map(|metadata| (metadata.dev(), metadata.ino()))
}

/// Fails unless `relation_names` contains every table and index of `schema`. This detects an interrupted restore.
pub(super) fn check_relations(schema: &str, relation_names: &[String]) -> Result<(), String> {
    let expected_names = schema.lines().filter_map(|line| {
        let prefixes = ["CREATE TABLE ", "CREATE INDEX ", "CREATE UNIQUE INDEX "];
        prefixes.iter().find_map(|prefix| line.strip_prefix(prefix))?.split(' ').next()
    });
    for expected_name in expected_names {
        if !relation_names.iter().any(|name| name == expected_name) {
            return Err(format!("it is corrupt (the table or index `{expected_name}` is missing): restore a backup"));
        }
    }
    Ok(())
}

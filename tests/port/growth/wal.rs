//! SQLite's WAL restarts under steady writes, even with concurrent readers.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::thread::{scope, sleep};
use std::time::Duration;

use rusqlite::Connection;
use skep::store::{self, EntryKind, Store};
use tempfile::TempDir;

/// The number of commits that write 64 MiB to the WAL.
const MAX_COMMIT_COUNT: usize = 1024;

/// Returns the salt of the WAL at `path`, which changes each time the WAL restarts.
pub fn read_wal_salt(path: &Path) -> [u8; 8] {
    let mut salt = [0; 8];
    File::open(path).unwrap().read_exact_at(&mut salt, 16).unwrap();
    salt
}

struct SteadyWriter {
    store: Store,
    commit_count: AtomicUsize,
    wal_path: PathBuf,
}

impl SteadyWriter {
    fn open(directory: &TempDir) -> Self {
        let store = Store::open(directory.path().join("catalog.db").to_str().unwrap()).unwrap();
        let writer =
            Self { store, commit_count: AtomicUsize::new(0), wal_path: directory.path().join("catalog.db-wal") };
        writer.commit();
        writer
    }

    fn commit(&self) {
        let body = vec![self.commit_count.fetch_add(1, Ordering::SeqCst) as u8; 64 << 10];
        self.store.write::<_, store::Error>(|txn| txn.put_entry(0, EntryKind::Function, "f", &body)).unwrap();
    }

    /// Commits until the WAL restarts. Returns whether it restarted within `MAX_COMMIT_COUNT` commits.
    fn commit_until_restart(&self) -> bool {
        let initial_salt = read_wal_salt(&self.wal_path);
        (0..MAX_COMMIT_COUNT).any(|_| {
            self.commit();
            sleep(Duration::from_millis(1));
            read_wal_salt(&self.wal_path) != initial_salt
        })
    }
}

#[test]
fn the_wal_restarts_under_overlapping_readers() {
    let directory = TempDir::new().unwrap();
    let (writer, is_finished) = (&SteadyWriter::open(&directory), &AtomicBool::new(false));
    let has_restarted = scope(|threads| {
        for index in 0..4 {
            // Each snapshot lasts for 16 commits, and the readers' snapshots end 4 commits apart.
            let get_period = move || (writer.commit_count.load(Ordering::SeqCst) + 4 * index) / 16;
            let hold_snapshot = move |txn: &store::ReadTxn| {
                let period = txn.get_last_event_id().map(|_| get_period())?;
                while get_period() == period && !is_finished.load(Ordering::SeqCst) {
                    sleep(Duration::from_millis(1));
                }
                Ok::<_, store::Error>(())
            };
            threads.spawn(move || {
                while !is_finished.load(Ordering::SeqCst) {
                    writer.store.read(hold_snapshot).unwrap();
                }
            });
        }
        let has_restarted = writer.commit_until_restart() && writer.commit_until_restart();
        is_finished.store(true, Ordering::SeqCst);
        has_restarted
    });
    assert!(has_restarted);
}

#[test]
fn a_long_reader_blocks_no_call_and_the_wal_restarts_after_it() {
    for is_external in [true, false] {
        let directory = TempDir::new().unwrap();
        let writer = SteadyWriter::open(&directory);
        let run_calls = || {
            let initial_salt = read_wal_salt(&writer.wal_path);
            for _ in 0..320 {
                writer.commit();
                writer.store.read(|txn| txn.get_last_event_id()).unwrap();
            }
            assert_eq!(read_wal_salt(&writer.wal_path), initial_salt);
        };
        if is_external {
            let connection = Connection::open(directory.path().join("catalog.db")).unwrap();
            connection.execute_batch("BEGIN").unwrap();
            connection.query_one("SELECT count(*) FROM counters", [], |row| row.get::<_, i64>(0)).unwrap();
            run_calls();
        } else {
            writer.store.read(|txn| txn.get_last_event_id().map(|_| run_calls())).unwrap();
        }
        assert!(writer.commit_until_restart());
    }
}

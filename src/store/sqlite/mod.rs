//! The store in one SQLite file, in WAL mode, so that readers (`sqlite3` too) never wait for the writer.
//!
//! A store that fails a startup check is rejected and left unmodified. If corruption is detected later, writes are
//! rejected. Reads continue, so that the intact rows can be copied.

mod checkpoint;
mod connect;
mod files;
mod integrity;
mod schema;
mod session;
mod statements;
mod tuning;
mod wal;

use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::Arc;
use std::thread;
use std::time::{Duration, UNIX_EPOCH};

use parking_lot::Mutex;
use rusqlite::Connection;
use rusqlite::config::DbConfig;

use super::backend::{Backend, Consistency, Sql, Workload, WriteFn};
use super::batch::GroupCommitter;
use super::format::SCHEMA;
use super::health::check_relations;
use super::{Error, Health, ReadTxn, Result, ServerId};
use checkpoint::{BackgroundCheckpointer, Locks};
use connect::connect;
use files::StoreFiles;
use integrity::{BackgroundCheck, check_integrity};
pub use schema::install;
use schema::{OpenResult, check_format};
use session::{Session, WriteSession};
use wal::{WalRecorder, WalState, verify_wal};

const MAX_IDLE_READERS: usize = 8;
/// The maximum size of a database whose integrity is checked at startup. A larger database is checked in the
/// background.
const MAX_FOREGROUND_CHECK_BYTES: u64 = 4 << 20;
/// Each attempt to truncate the WAL blocks writes for up to the busy timeout, so attempts are separated by a delay.
const CHECKPOINT_ATTEMPTS: usize = 5;
const CHECKPOINT_RETRY_DELAY: Duration = Duration::from_secs(1);

pub struct Sqlite {
    background_check: Option<BackgroundCheck>,
    checkpointer: BackgroundCheckpointer,
    readers: Mutex<Vec<Session>>,
    writer: GroupCommitter<WriteSession>,
    locks: Arc<Locks>,
    server: ServerId,
    health: Arc<Health>,
    /// Dropped last, after every connection.
    files: Arc<StoreFiles>,
}

impl Sqlite {
    pub fn open(path: &Path) -> OpenResult<Self> {
        Self::open_and_check(path).map_err(|error| {
            let error =
                error.downcast::<rusqlite::Error>().map_or_else(|other| other, |error| Error::from(*error).into());
            match error.downcast::<Error>().map(|error| *error) {
                Ok(Error::Corrupt(cause)) => format!("it is corrupt ({cause}): restore a backup").into(),
                Ok(error) => error.into_cause().into(),
                Err(other) => other,
            }
        })
    }

    fn open_and_check(path: &Path) -> OpenResult<Self> {
        let files = Arc::new(StoreFiles::open(path)?);
        let header = files.read_header()?;
        let wal_state = verify_wal(&files, &header)?;
        let file_size = files.database.metadata()?.len();
        if wal_state == WalState::Empty && !file_size.is_multiple_of(header.page_size) {
            return Err(Error::Corrupt(format!("its {file_size} bytes are not a multiple of the page size")).into());
        }

        let connection = connect(&files.path)?;
        // Disable the checkpoint on close, which would write the WAL into a rejected database.
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, wal_state != WalState::Empty)?;
        let upgrade_scripts = check_format(&connection)?;
        let is_checked_now = file_size <= MAX_FOREGROUND_CHECK_BYTES || wal_state == WalState::Unverified;
        if is_checked_now {
            check_integrity(&connection)?;
        }
        prepare_for_writing(&connection, upgrade_scripts)?;

        let health = Arc::new(Health::default());
        health.watch_file(&files.path)?;
        health.watch_file(&files.wal_path)?;
        let background_check = match is_checked_now {
            true => None,
            false => Some(BackgroundCheck::start(connect(&files.path)?, health.clone())?),
        };
        let wal_recorder = WalRecorder::open(files.clone(), header.page_size)?;
        let session = Session { connection, health: health.clone() };
        let locks = Arc::new(Locks::default());
        Ok(Self {
            background_check,
            checkpointer: BackgroundCheckpointer::start(connect(&files.path)?, files.clone(), locks.clone())?,
            readers: Mutex::default(),
            writer: GroupCommitter::new(WriteSession { session, wal_recorder })?,
            locks,
            server: UNIX_EPOCH.elapsed()?.as_micros().try_into()?,
            health,
            files,
        })
    }

    fn open_reader(&self) -> Result<Session> {
        // If a file was replaced, a new connection would combine the database and WAL of different stores.
        if let Some(cause) = self.health.find_replaced_file() {
            return Err(Error::Corrupt(cause));
        }
        Ok(Session { connection: connect(&self.files.path)?, health: self.health.clone() })
    }

    /// Runs `work` once the writes in progress have finished. Later writes wait for it.
    fn run_maintenance<T>(&self, work: impl FnOnce(&mut WriteSession) -> Result<T>) -> Result<T> {
        let _guard = self.locks.maintenance.write();
        let mut result = None;
        self.writer.run_if_idle(|session| result = Some(work(session)));
        result.expect("the writer is idle while the maintenance lock is held")
    }
}

fn prepare_for_writing(connection: &Connection, upgrade_scripts: &[&str]) -> OpenResult<()> {
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, false)?;
    connection.execute_batch(
        "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA temp_store = MEMORY;
         PRAGMA cache_size = -8192; PRAGMA journal_size_limit = 33554432; PRAGMA wal_autocheckpoint = 0;",
    )?;
    if !upgrade_scripts.is_empty() {
        install(connection, &upgrade_scripts.concat())?;
    }
    // This read also makes SQLite open the WAL.
    let names: Vec<String> =
        ReadTxn::new(connection).query_all("SELECT name FROM sqlite_schema", &[], |row| row.get(0))?;
    Ok(check_relations(SCHEMA, &names)?)
}

impl Backend for Sqlite {
    fn is_local(&self) -> bool {
        true
    }

    fn get_size(&self) -> Result<i64> {
        Ok(self.files.get_size() as i64)
    }

    /// Returns the inode number and creation time. The device number is omitted, because it can change on reboot.
    fn describe_instance(&self) -> Result<String> {
        let metadata = self.files.database.metadata().map_err(|cause| Error::Aborted(cause.to_string()))?;
        let creation_time = metadata.created().ok().and_then(|time| time.duration_since(UNIX_EPOCH).ok());
        Ok(format!("{} {}", metadata.ino(), creation_time.unwrap_or_default().as_nanos()))
    }

    fn get_health(&self) -> Arc<Health> {
        self.health.clone()
    }

    fn get_server_id(&self) -> ServerId {
        self.server
    }

    fn list_servers(&self) -> Result<Vec<ServerId>> {
        Ok(vec![self.server])
    }

    fn read(&self, workload: Workload, _: Consistency, work: &mut dyn FnMut(&dyn Sql)) -> Result<()> {
        let _scan_guard = (workload == Workload::Scan).then(|| self.locks.scans.read());
        let idle_session = self.readers.lock().pop();
        let session = idle_session.map_or_else(|| self.open_reader(), Ok)?;
        session.execute_transaction_control("BEGIN")?;
        work(&session);
        session.execute_transaction_control("COMMIT")?;
        let mut readers = self.readers.lock();
        if readers.len() < MAX_IDLE_READERS {
            readers.push(session);
        }
        Ok(())
    }

    fn write(&self, _: Workload, work: &mut WriteFn) -> Result<()> {
        let _guard = self.locks.maintenance.read();
        let result = self.writer.write(work);
        self.checkpointer.wake();
        result
    }

    fn erase_freed_space(&self) -> Result<()> {
        // The integrity check's snapshot would prevent WAL truncation.
        if let Some(check) = &self.background_check {
            check.wait_until_finished();
        }
        self.run_maintenance(WriteSession::vacuum)?;
        for _ in 0..CHECKPOINT_ATTEMPTS {
            if self.run_maintenance(WriteSession::truncate_wal)? {
                return Ok(());
            }
            thread::sleep(CHECKPOINT_RETRY_DELAY);
        }
        Err(Error::Aborted("deleted rows remain in the store's files, because a reader holds an old snapshot".into()))
    }
}

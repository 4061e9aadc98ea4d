//! Creates and locks the files of a SQLite store, and checks them before SQLite opens them.
//!
//! Two `flock` locks exclude a second server. The lock on `<store>.lock` protects the file name, from which SQLite
//! derives the WAL path. The lock on the database protects the inode. Neither affects the POSIX locks of `sqlite3`.

use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{FileExt, MetadataExt, OpenOptionsExt};
use std::path::{self, Path, PathBuf};

use rusqlite::Connection;
use rustix::io::Errno;
use tempfile::NamedTempFile;

use super::connect::connect;
use super::schema::{OpenResult, install};
use crate::store::format::SCHEMA;

const MAGIC: &[u8] = b"SQLite format 3\0";
const HEADER_SIZE: usize = 100;

pub struct StoreFiles {
    pub path: PathBuf,
    pub wal_path: PathBuf,
    /// The database file. Closing it releases SQLite's POSIX locks, so it must outlive every connection.
    pub database: File,
    pub lock: File,
}

/// The fields of the database header that Skep checks.
pub struct Header {
    pub page_size: u64,
    pub is_wal_mode: bool,
}

impl StoreFiles {
    /// Opens and locks the store at `path`, creating it if it does not exist.
    pub fn open(path: &Path) -> OpenResult<Self> {
        let path = resolve_path(path)?;
        let mut wal_path = path.clone().into_os_string();
        wal_path.push("-wal");
        let wal_path = PathBuf::from(wal_path);
        let lock_path = path.with_added_extension("lock");
        let lock = File::options().read(true).write(true).create(true).truncate(false).mode(0o600).open(lock_path)?;
        lock_exclusively(&lock)?;
        if !path.try_exists()? {
            if fs::metadata(&wal_path).is_ok_and(|wal| wal.len() > 0) {
                let wal_path = wal_path.display();
                return Err(
                    format!("it is missing, but {wal_path} exists: remove the WAL to create a new store").into()
                );
            }
            create_database(&path)?;
        }
        let database = File::options().read(true).write(true).open(&path)?;
        // On the BSDs, `flock` conflicts with POSIX locks.
        if cfg!(target_os = "linux") {
            lock_exclusively(&database)?;
        }
        if let link_count @ 2.. = database.metadata()?.nlink() {
            let hint = "remove all but the path that the last server used, because SQLite finds the -wal file by name";
            return Err(format!("it has {link_count} hard links: {hint}").into());
        }
        Ok(Self { path, wal_path, database, lock })
    }

    /// Reads and validates the database header. SQLite would treat an empty file as a new database, and delete its WAL.
    pub fn read_header(&self) -> OpenResult<Header> {
        let mut header = [0; HEADER_SIZE];
        match self.database.read_at(&mut header, 0)? {
            0 => return Err("the file is empty: restore a backup, or remove it to create a new store".into()),
            HEADER_SIZE if header.starts_with(MAGIC) => {}
            _ => return Err("the file is not a database, or its header is corrupt".into()),
        }
        let page_size = match u16::from_be_bytes([header[16], header[17]]) {
            1 => 65536,
            size @ 512.. if size.is_power_of_two() => size.into(),
            size => return Err(format!("it is corrupt (its page size is {size}): restore a backup").into()),
        };
        Ok(Header { page_size, is_wal_mode: header[18] == 2 })
    }

    /// The size of the database and its WAL, in bytes.
    pub fn get_size(&self) -> u64 {
        [&self.path, &self.wal_path].into_iter().flat_map(fs::metadata).map(|metadata| metadata.len()).sum()
    }
}

/// Returns the canonical path of a regular file, or of a file that can be created.
fn resolve_path(path: &Path) -> OpenResult<PathBuf> {
    match fs::metadata(path) {
        Ok(metadata) if metadata.is_file() => Ok(path.canonicalize()?),
        Ok(metadata) if metadata.is_dir() => Err(io::Error::from(Errno::ISDIR).into()),
        Ok(_) => Err("it is not a regular file".into()),
        Err(error) if error.kind() != ErrorKind::NotFound => Err(error.into()),
        Err(_) if path.is_symlink() => Err("it is a symbolic link to a file that does not exist".into()),
        Err(_) => {
            let path = path::absolute(path)?;
            let (directory, name) = path.parent().zip(path.file_name()).ok_or("it has no file name")?;
            fs::create_dir_all(directory)?;
            Ok(directory.canonicalize()?.join(name))
        }
    }
}

fn lock_exclusively(file: &File) -> OpenResult<()> {
    match file.try_lock() {
        Err(TryLockError::WouldBlock) => Err("another Skep server is using it".into()),
        other => Ok(other?),
    }
}

/// Creates the database in a temporary file and renames it to `path`, so an empty or partial store always indicates
/// corruption.
fn create_database(path: &Path) -> OpenResult<()> {
    let directory = path.parent().ok_or("it has no parent directory")?;
    // The file's mode is 0600, because the store contains connectors' passwords. SQLite's auxiliary files inherit this
    // mode.
    let temporary_file = NamedTempFile::with_prefix_in(".skep-new-", directory)?;
    let connection = connect(temporary_file.path())?;
    connection.execute_batch("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF")?;
    install(&connection, SCHEMA)?;
    connection.execute_batch("PRAGMA journal_mode = WAL")?;
    Connection::close(connection).map_err(|(_, error)| error)?;
    temporary_file.as_file().sync_all()?;
    temporary_file.persist_noclobber(path)?;
    Ok(File::open(directory)?.sync_all()?)
}

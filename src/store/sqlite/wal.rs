//! Checks that a WAL belongs to the database file in the same directory. SQLite replays any WAL over any database.
//!
//! A WAL gets a new salt whenever it restarts. Skep then writes the salt to the lock file, with the database's
//! fingerprint: the last sector of page 2, where the `counters` table has its rows. Every catalog change alters it.
//! While the salt is unchanged, only a checkpoint changes the database, so its fingerprint matches either the recorded
//! fingerprint or a frame in the WAL. A sector is written atomically, so this also holds after a power failure.
//!
//! The record is not flushed. If it is lost or stale, the salts differ, and the WAL is unverified.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::os::unix::fs::FileExt;
use std::sync::Arc;

use super::files::{Header, StoreFiles};
use super::schema::OpenResult;

const WAL_HEADER_SIZE: u64 = 32;
const WAL_SALT_OFFSET: u64 = 16;
/// The fourth byte of the magic number gives the byte order of the checksums.
const WAL_MAGIC: [u8; 3] = [0x37, 0x7f, 0x06];
const FRAME_HEADER_SIZE: u64 = 24;
const FRAME_SALT_OFFSET: u64 = 8;
const FINGERPRINT_PAGE: u32 = 2;
const FINGERPRINT_SIZE: usize = 512;

type Salt = [u8; 8];
type Fingerprint = [u8; FINGERPRINT_SIZE];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum WalState {
    /// The WAL is missing or has no frames.
    Empty,
    Verified,
    /// Only a full integrity check can determine whether the WAL belongs to the database.
    Unverified,
}

/// Fails if the WAL is known to be corrupt, or to belong to another database.
pub fn verify_wal(files: &StoreFiles, header: &Header) -> OpenResult<WalState> {
    let wal = match File::open(&files.wal_path) {
        Ok(wal) if wal.metadata()?.len() > WAL_HEADER_SIZE => wal,
        Err(error) if error.kind() != ErrorKind::NotFound => return Err(error.into()),
        _ => return Ok(WalState::Empty),
    };
    let wal_path = files.wal_path.display();
    let format_mismatch_error = || {
        format!("{wal_path} was written for another database file: if the store is a restored backup, remove that WAL")
    };
    if !header.is_wal_mode {
        return Err(format_mismatch_error().into());
    }
    let Ok((salt, recorded_fingerprint)) = read_record(&files.lock) else { return Ok(WalState::Unverified) };
    if read_bytes::<3>(&wal, 0)? != WAL_MAGIC {
        return Err(format!("{wal_path} is corrupt: remove it to serve the store without its latest changes").into());
    }
    if read_bytes::<8>(&wal, WAL_SALT_OFFSET)? != salt {
        return Ok(WalState::Unverified);
    }
    match read_fingerprint(files, header.page_size) {
        Ok(fingerprint)
            if fingerprint == recorded_fingerprint || has_frame(&wal, header.page_size, salt, &fingerprint)? =>
        {
            Ok(WalState::Verified)
        }
        Ok(_) => Err(format_mismatch_error().into()),
        Err(error) => Err(format!("it is corrupt (cannot read page {FINGERPRINT_PAGE}: {error})").into()),
    }
}

/// Records the WAL's salt and the database's fingerprint in the lock file.
pub struct WalRecorder {
    files: Arc<StoreFiles>,
    wal: File,
    page_size: u64,
    recorded_salt: Option<Salt>,
}

impl WalRecorder {
    /// Opens the WAL and records its salt. SQLite must have opened the WAL first.
    pub fn open(files: Arc<StoreFiles>, page_size: u64) -> io::Result<Self> {
        let mut recorder = Self { wal: File::open(&files.wal_path)?, files, page_size, recorded_salt: None };
        let salt = recorder.read_salt();
        recorder.write_record(salt);
        Ok(recorder)
    }

    /// Rewrites the record if the WAL's salt has changed, and otherwise costs one read. Call after each commit.
    pub fn update(&mut self) {
        let salt = self.read_salt();
        if salt != self.recorded_salt {
            self.write_record(salt);
        }
    }

    fn read_salt(&self) -> Option<Salt> {
        read_bytes(&self.wal, WAL_SALT_OFFSET).ok()
    }

    fn write_record(&mut self, salt: Option<Salt>) {
        let result = match salt {
            Some(salt) => read_fingerprint(&self.files, self.page_size).and_then(|fingerprint| {
                // A concurrent checkpoint may have written `fingerprint`, so flush the database before writing the
                // record.
                self.files.database.sync_data()?;
                self.files.lock.write_all_at(&[&salt[..], &fingerprint[..]].concat(), 0)
            }),
            None => self.files.lock.set_len(0),
        };
        match result {
            Ok(()) => self.recorded_salt = salt,
            Err(error) => tracing::debug!("cannot record the WAL's salt in the lock file: {error}"),
        }
    }
}

fn read_record(lock: &File) -> io::Result<(Salt, Fingerprint)> {
    Ok((read_bytes(lock, 0)?, read_bytes(lock, size_of::<Salt>() as u64)?))
}

fn read_fingerprint(files: &StoreFiles, page_size: u64) -> io::Result<Fingerprint> {
    read_bytes(&files.database, u64::from(FINGERPRINT_PAGE) * page_size - FINGERPRINT_SIZE as u64)
}

/// Whether a frame with this `salt` has this `fingerprint`.
fn has_frame(wal: &File, page_size: u64, salt: Salt, fingerprint: &Fingerprint) -> io::Result<bool> {
    let frame_size = FRAME_HEADER_SIZE + page_size;
    let frame_count = (wal.metadata()?.len() - WAL_HEADER_SIZE) / frame_size;
    for offset in (0..frame_count).map(|index| WAL_HEADER_SIZE + index * frame_size) {
        if u32::from_be_bytes(read_bytes(wal, offset)?) == FINGERPRINT_PAGE
            && read_bytes::<8>(wal, offset + FRAME_SALT_OFFSET)? == salt
            && read_bytes::<FINGERPRINT_SIZE>(wal, offset + frame_size - FINGERPRINT_SIZE as u64)? == *fingerprint
        {
            return Ok(true);
        }
    }
    Ok(false)
}

fn read_bytes<const N: usize>(file: &File, offset: u64) -> io::Result<[u8; N]> {
    let mut bytes = [0; N];
    file.read_exact_at(&mut bytes, offset).map(|()| bytes)
}

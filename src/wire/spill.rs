//! The temporary files of large messages, and the quota on their total size.

use std::fs::File;
use std::io::{self, Read};
use std::os::unix::fs::FileExt;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

static LIMIT_BYTES: AtomicUsize = AtomicUsize::new(usize::MAX);
static USED_BYTES: AtomicUsize = AtomicUsize::new(0);

/// The process-wide quota on all spill files. There is no limit until `set_limit` is called.
pub struct SpillQuota;

impl SpillQuota {
    pub fn set_limit(limit_bytes: usize) {
        LIMIT_BYTES.store(limit_bytes, Relaxed);
    }

    pub fn get_used_bytes() -> usize {
        USED_BYTES.load(Relaxed)
    }

    pub fn is_over_half_used() -> bool {
        USED_BYTES.load(Relaxed) > LIMIT_BYTES.load(Relaxed) / 2
    }

    fn reserve_bytes(byte_count: usize) -> io::Result<()> {
        let limit_bytes = LIMIT_BYTES.load(Relaxed);
        let add_bytes = |used_bytes: usize| used_bytes.checked_add(byte_count).filter(|total| *total <= limit_bytes);
        USED_BYTES.try_update(Relaxed, Relaxed, add_bytes).map(drop).map_err(|_| {
            let cause = format!("the replies in progress exceed --temporary-disk ({} MiB)", limit_bytes >> 20);
            io::Error::new(io::ErrorKind::QuotaExceeded, cause)
        })
    }
}

/// An unlinked file that is appended to, and then read once from its start.
pub(super) struct SpillFile {
    file: File,
    /// The number of valid bytes. A failed append may leave more in `file`.
    length: usize,
    reserved_bytes: usize,
}

impl SpillFile {
    /// Appends `bytes` to `target`, creating the file if `target` is `None`. On failure, the content is unchanged.
    pub fn append_to(target: &mut Option<Self>, bytes: &[u8]) -> io::Result<()> {
        let spill_file = match target {
            Some(spill_file) => spill_file,
            None => target.insert(Self { file: tempfile::tempfile()?, length: 0, reserved_bytes: 0 }),
        };
        SpillQuota::reserve_bytes(bytes.len())?;
        spill_file.reserved_bytes += bytes.len();
        spill_file.file.write_all_at(bytes, spill_file.length as u64)?;
        spill_file.length += bytes.len();
        Ok(())
    }

    pub fn get_length(&self) -> usize {
        self.length
    }

    pub fn into_reader(self) -> impl Read + Send {
        let length = self.length as u64;
        self.take(length)
    }
}

impl Read for SpillFile {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.file.read(buffer)
    }
}

impl Drop for SpillFile {
    fn drop(&mut self) {
        USED_BYTES.fetch_sub(self.reserved_bytes, Relaxed);
    }
}

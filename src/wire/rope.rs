//! A byte sequence in bounded memory: repeated chunks are stored once, and the rest spills to a temporary file.
//!
//! The body of a rope is a sequence of records: a length, that many literal bytes, and the index of the shared chunk
//! that follows them. The head and the tail are literal bytes, so that an envelope can be added once the size is known.

use std::io::{self, BufReader, Cursor, Read, Take, Write};

use super::Writer;
use super::spill::SpillFile;

/// The memory limit for a rope's records, and separately for its shared chunks.
const MAX_MEMORY_BYTES: usize = 4 << 20;
/// The size of a record's length, and of its chunk index.
const WORD_BYTES: usize = size_of::<u32>();
const NO_CHUNK: u32 = u32::MAX;

/// A handle to bytes that a rope stores once and can reference many times.
#[derive(Clone, Copy)]
pub struct SharedChunk(u32);

/// The behavior of `Rope::push` if spilling to disk fails.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum SpillFailure {
    #[default]
    ReturnError,
    KeepInMemory,
}

#[derive(Default)]
pub(super) struct Rope {
    on_spill_failure: SpillFailure,
    has_spill_failed: bool,
    head: Vec<u8>,
    /// An earlier head that exceeded `MAX_MEMORY_BYTES`.
    spilled_head: Option<SpillFile>,
    spilled_records: Option<SpillFile>,
    records: Vec<u8>,
    /// The offset of the last record, if it has no chunk and so can be extended.
    open_record_offset: Option<usize>,
    tail: Vec<u8>,
    chunks: Vec<Vec<u8>>,
    chunk_bytes: usize,
    /// The expanded length of the body, which counts a chunk once per reference.
    body_len: usize,
}

impl From<Vec<u8>> for Rope {
    fn from(head: Vec<u8>) -> Self {
        Self { head, ..Self::default() }
    }
}

impl Rope {
    pub(super) fn new(on_spill_failure: SpillFailure) -> Self {
        Self { on_spill_failure, ..Self::default() }
    }

    pub(super) fn get_memory_size(&self) -> usize {
        let chunk_bytes: usize = self.chunks.iter().map(Vec::capacity).sum();
        self.head.capacity() + self.records.capacity() + chunk_bytes + self.tail.capacity()
    }

    pub(super) fn len(&self) -> usize {
        self.head.len() + self.spilled_head.as_ref().map_or(0, SpillFile::get_length) + self.body_len + self.tail.len()
    }

    /// Stores `bytes` as a shared chunk. Returns `None` once the chunks exceed `MAX_MEMORY_BYTES`.
    pub(super) fn add_shared_chunk(&mut self, bytes: &[u8]) -> Option<SharedChunk> {
        self.chunk_bytes += bytes.len();
        (self.chunk_bytes <= MAX_MEMORY_BYTES).then(|| {
            self.chunks.push(bytes.to_vec());
            SharedChunk(self.chunks.len() as u32 - 1)
        })
    }

    /// Appends the output of `write` to the body, followed by `chunk`.
    pub(super) fn push(&mut self, write: impl FnOnce(&mut Writer), chunk: Option<SharedChunk>) -> io::Result<()> {
        let start = self.open_record_offset.unwrap_or(self.records.len());
        // Remove the open record's `NO_CHUNK` terminator, or reserve space for a new record's length.
        let end = if self.open_record_offset.is_some() { self.records.len() - WORD_BYTES } else { start + WORD_BYTES };
        self.records.resize(end, 0);
        write(&mut Writer::new(&mut self.records));
        self.body_len += self.records.len() - end + chunk.map_or(0, |chunk| self.chunks[chunk.0 as usize].len());
        let literal_len = (self.records.len() - start - WORD_BYTES) as u32;
        self.records[start..start + WORD_BYTES].copy_from_slice(&literal_len.to_ne_bytes());
        self.records.extend_from_slice(&chunk.map_or(NO_CHUNK, |chunk| chunk.0).to_ne_bytes());
        self.open_record_offset = chunk.is_none().then_some(start);
        if self.records.len() > MAX_MEMORY_BYTES && !self.has_spill_failed {
            match self.spill_records() {
                Err(cause) if self.on_spill_failure == SpillFailure::KeepInMemory => self.record_spill_failure(&cause),
                result => result?,
            }
        }
        Ok(())
    }

    fn spill_records(&mut self) -> io::Result<()> {
        SpillFile::append_to(&mut self.spilled_records, &self.records)?;
        self.records.clear();
        self.open_record_offset = None;
        Ok(())
    }

    fn record_spill_failure(&mut self, cause: &io::Error) {
        self.has_spill_failed = true;
        tracing::warn!("cannot spill a reply of {} bytes to TMPDIR, so it stays in memory: {cause}", self.len());
    }

    /// Prepends the output of `write_prefix`, and appends the output of `write_suffix`.
    pub(super) fn wrap(&mut self, write_prefix: impl FnOnce(&mut Writer), write_suffix: impl FnOnce(&mut Writer)) {
        let mut head = Vec::with_capacity(self.head.len() + 64);
        write_prefix(&mut Writer::new(&mut head));
        head.extend_from_slice(&self.head);
        self.head = head;
        write_suffix(&mut Writer::new(&mut self.tail));
    }

    /// Moves a complete rope that exceeds `MAX_MEMORY_BYTES` to temporary files, except for its shared chunks. On
    /// failure, the bytes remain in memory.
    pub(super) fn spill_to_disk(&mut self) {
        if self.head.len() > MAX_MEMORY_BYTES && self.spilled_head.is_none() {
            match SpillFile::append_to(&mut self.spilled_head, &self.head) {
                Ok(()) => self.head = Vec::new(),
                Err(cause) => self.record_spill_failure(&cause),
            }
        }
        if self.spilled_records.is_some() && self.spill_records().is_ok() {
            self.records = Vec::new();
        }
    }

    pub(super) fn into_bytes(self) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::with_capacity(self.len());
        self.into_reader()?.read_to_end(&mut bytes).map(|_| bytes)
    }

    pub(super) fn into_reader(self) -> io::Result<impl Read + Send> {
        let buffered_records = Cursor::new(self.records);
        let records: Box<dyn Read + Send> = match self.spilled_records {
            Some(file) => Box::new(BufReader::with_capacity(64 << 10, file.into_reader()).chain(buffered_records)),
            None => Box::new(buffered_records),
        };
        let body = BodyReader { records, chunks: self.chunks, state: ReadState::Length };
        let body: Take<BodyReader> = body.take(self.body_len as u64);
        let spilled_head: Box<dyn Read + Send> = match self.spilled_head {
            Some(file) => Box::new(file.into_reader()),
            None => Box::new(io::empty()),
        };
        Ok(Cursor::new(self.head).chain(spilled_head).chain(body).chain(Cursor::new(self.tail)))
    }
}

impl Write for Rope {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.push(|out| out.write_raw(bytes), None).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Expands the records of a rope's body. It does not detect their end, so it must be limited with `take`.
struct BodyReader {
    records: Box<dyn Read + Send>,
    chunks: Vec<Vec<u8>>,
    state: ReadState,
}

enum ReadState {
    Length,
    Literal { remaining_bytes: usize },
    Chunk { index: usize, offset: usize },
}

impl BodyReader {
    fn read_word(&mut self) -> io::Result<usize> {
        let mut bytes = [0; WORD_BYTES];
        self.records.read_exact(&mut bytes)?;
        Ok(u32::from_ne_bytes(bytes) as usize)
    }
}

impl Read for BodyReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let mut filled_length = 0;
        while filled_length < buffer.len() {
            let unfilled_buffer = &mut buffer[filled_length..];
            self.state = match self.state {
                ReadState::Length => ReadState::Literal { remaining_bytes: self.read_word()? },
                ReadState::Literal { remaining_bytes: 0 } => ReadState::Chunk { index: self.read_word()?, offset: 0 },
                ReadState::Literal { remaining_bytes } => {
                    let byte_count = remaining_bytes.min(unfilled_buffer.len());
                    self.records.read_exact(&mut unfilled_buffer[..byte_count])?;
                    filled_length += byte_count;
                    ReadState::Literal { remaining_bytes: remaining_bytes - byte_count }
                }
                ReadState::Chunk { index, offset } => {
                    let mut unread_bytes = self.chunks.get(index).map_or(&[][..], |chunk| &chunk[offset..]);
                    let byte_count = unread_bytes.read(unfilled_buffer)?;
                    filled_length += byte_count;
                    if unread_bytes.is_empty() {
                        ReadState::Length
                    } else {
                        ReadState::Chunk { index, offset: offset + byte_count }
                    }
                }
            };
        }
        Ok(filled_length)
    }
}

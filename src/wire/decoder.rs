//! Splits a byte stream into messages, and detects each message's format from its first bytes.

use bytes::BytesMut;

use super::scan::{Cursor, ScanError, Scanner, reject_input};
use super::{DecodeError, Encoding, Format, MAX_MESSAGE_BYTES, Message};

const BINARY_PROTOCOL_ID: u8 = 0x80;
const COMPACT_PROTOCOL_ID: u8 = 0x82;
const FRAME_HEADER_BYTES: usize = 4;
const MAX_METHOD_NAME_BYTES: usize = 256;
/// The length from which a full buffer grows directly to the message size limit. Each reallocation copies the buffer
/// and doubles peak memory, whereas unused capacity is not resident.
const LARGE_BUFFER_BYTES: usize = 6 << 20;

/// An incremental decoder, which buffers the bytes from one peer until they form a complete message.
pub struct MessageDecoder {
    buffer: BytesMut,
    limit: usize,
    partial_message: Option<PartialMessage>,
}

/// A message whose header has been scanned, but whose body may be incomplete.
struct PartialMessage {
    format: Format,
    frame_end: Option<usize>,
    body_start: usize,
    scanner: Scanner,
}

impl Default for MessageDecoder {
    fn default() -> Self {
        Self::with_limit(MAX_MESSAGE_BYTES)
    }
}

impl MessageDecoder {
    pub fn with_limit(limit: usize) -> Self {
        Self { buffer: BytesMut::new(), limit, partial_message: None }
    }

    pub fn is_empty(&self) -> bool {
        self.buffer.is_empty()
    }

    pub fn set_limit(&mut self, limit: usize) {
        self.limit = limit;
    }

    /// The bytes that are received but not yet decoded.
    pub fn buffered_bytes(&self) -> &[u8] {
        &self.buffer
    }

    /// Removes and returns the first `size` bytes of the buffer.
    fn take_prefix(&mut self, size: usize) -> BytesMut {
        let prefix = self.buffer.split_to(size);
        // Free the empty buffer, so that an idle connection does not retain the capacity of its last message.
        if self.buffer.is_empty() {
            self.buffer = BytesMut::new();
        }
        prefix
    }

    /// Decodes `bytes`, which must contain exactly one message.
    pub fn decode_single_message(bytes: BytesMut) -> Result<Message, DecodeError> {
        let mut decoder = Self { buffer: bytes, ..Self::default() };
        decoder
            .take_message()?
            .filter(|_| decoder.is_empty())
            .ok_or_else(|| DecodeError::new("the body is not exactly one complete Thrift message"))
    }

    /// Reserves capacity in the receive buffer and returns the buffer. The capacity depends on the bytes received,
    /// never on a declared size.
    pub fn reserve_buffer(&mut self) -> &mut BytesMut {
        let length = self.buffer.len();
        let mut spare_bytes = length.clamp(4 << 10, 1 << 20);
        if length >= LARGE_BUFFER_BYTES && self.buffer.capacity() - length < spare_bytes {
            spare_bytes += self.limit.min(MAX_MESSAGE_BYTES).saturating_sub(length);
        }
        self.buffer.reserve(spare_bytes);
        &mut self.buffer
    }

    /// Returns the next message, or `None` if it is incomplete. After an error, the stream cannot be read further.
    pub fn take_message(&mut self) -> Result<Option<Message>, DecodeError> {
        match self.split_message() {
            Ok(message) => Ok(Some(message)),
            Err(ScanError::Incomplete) => Ok(None),
            Err(ScanError::Malformed(cause)) => Err(cause),
        }
    }

    fn split_message(&mut self) -> Result<Message, ScanError> {
        let partial_message = match &mut self.partial_message {
            Some(partial_message) => partial_message,
            none => none.insert(scan_header(&self.buffer, self.limit)?),
        };
        let end = match (partial_message.scanner.resume(&self.buffer), partial_message.frame_end) {
            (Ok(end), Some(frame_end)) if end != frame_end => {
                return reject_input(format!("the message ends at byte {end}, but its frame ends at byte {frame_end}"));
            }
            (Err(ScanError::Incomplete), Some(frame_end)) if self.buffer.len() >= frame_end => {
                return reject_input(format!("the frame ends at byte {frame_end}, before the end of its message"));
            }
            (end, _) => end?,
        };
        let (format, body_start) = (partial_message.format, partial_message.body_start);
        let mut header = self.take_prefix(end).freeze();
        let body = header.split_off(body_start);
        self.partial_message = None;
        Message::new(format, &header[if format.framed { FRAME_HEADER_BYTES } else { 0 }..], body)
            .map_err(ScanError::Malformed)
    }
}

/// Detects the format, and skips the frame header and the message header.
fn scan_header(bytes: &[u8], limit: usize) -> Result<PartialMessage, ScanError> {
    let (framed, protocol_id) = match *bytes {
        [protocol_id @ (BINARY_PROTOCOL_ID | COMPACT_PROTOCOL_ID), ..] => (false, protocol_id),
        [0x16, 0x03, ..] => return reject_input("the peer started a TLS handshake, but TLS is not enabled"),
        [_, _, _, _, protocol_id @ (BINARY_PROTOCOL_ID | COMPACT_PROTOCOL_ID), ..] => (true, protocol_id),
        [0x01, 0, 0, 0, _, ..] => {
            return reject_input("the client started a SASL handshake, but authentication is not enabled on this port");
        }
        // The non-strict binary header has no protocol id, and starts with the length of the method name.
        [0, 0, 0, _, b'A'..=b'z', ..] => (false, 0),
        [_, _, _, _, _, ..] => {
            return reject_input(format!("\"{}\" does not start a Thrift message", bytes[..5].escape_ascii()));
        }
        _ => return Err(ScanError::Incomplete),
    };
    let encoding = if protocol_id == COMPACT_PROTOCOL_ID { Encoding::Compact } else { Encoding::Binary };
    let mut cursor = Cursor { encoding, bytes, offset: 0 };
    let mut frame_end = None;
    if framed {
        let size = u32::from_be_bytes(cursor.read_array()?) as usize;
        if size > limit {
            return reject_input(format!("the message is longer than its limit of {limit} bytes"));
        }
        frame_end = Some(FRAME_HEADER_BYTES + size);
    }
    // The message type and the sequence id precede or follow the method name, depending on the format.
    let suffix_length = match protocol_id {
        COMPACT_PROTOCOL_ID => cursor.read_array::<2>().and_then(|_| cursor.read_varint()).map(|_| 0)?,
        BINARY_PROTOCOL_ID => cursor.read_array::<4>().map(|_| 4)?,
        _ => 5,
    };
    let name_length = cursor.read_size()?;
    if name_length > MAX_METHOD_NAME_BYTES {
        return reject_input(format!(
            "a method name of {name_length} bytes exceeds the limit of {MAX_METHOD_NAME_BYTES} bytes"
        ));
    }
    let body_start = cursor.offset + name_length + suffix_length;
    let scanner = Scanner::new(encoding, body_start, frame_end.unwrap_or(limit));
    Ok(PartialMessage { format: Format { framed, encoding }, frame_end, body_start, scanner })
}

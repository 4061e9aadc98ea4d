//! Finds where a message ends. Hive's default transport has no frames, so every value must be scanned.
//!
//! A scan is resumable, so a message that arrives in several reads takes linear time. The scanner allocates nothing for
//! a declared size, and immediately rejects a size that exceeds the limit.

use thrift::protocol::TType;

use super::{DecodeError, Encoding, MAX_DEPTH};

/// The reason that a scan stopped before the end of the struct.
pub(super) enum ScanError {
    Incomplete,
    Malformed(DecodeError),
}

#[cold]
pub(super) fn reject_input<T>(cause: impl Into<Box<str>>) -> Result<T, ScanError> {
    Err(ScanError::Malformed(DecodeError::new(cause)))
}

/// A struct or collection whose end has not been reached.
enum Container {
    Struct,
    /// `remaining_count` is the number of unscanned values. In a map, keys and values alternate between the two `types`.
    Collection {
        types: [TType; 2],
        remaining_count: usize,
    },
}

/// A resumable scan of one struct.
pub(super) struct Scanner {
    encoding: Encoding,
    offset: usize,
    limit: usize,
    stack: Vec<Container>,
}

impl Scanner {
    /// Creates a scanner for a struct that starts at `offset` and must end at or before `limit`.
    pub(super) fn new(encoding: Encoding, offset: usize, limit: usize) -> Self {
        let mut stack = Vec::with_capacity(8);
        stack.push(Container::Struct);
        Self { encoding, offset, limit, stack }
    }

    /// Continues the scan, and returns the struct's end offset. `bytes` must start with the previous call's `bytes`.
    pub(super) fn resume(&mut self, bytes: &[u8]) -> Result<usize, ScanError> {
        match self.encoding {
            Encoding::Binary => self.scan_values(Encoding::Binary, bytes),
            Encoding::Compact => self.scan_values(Encoding::Compact, bytes),
        }
    }

    /// Runs the scan loop. Inlined together with its callees, so that the loop is specialized for each `encoding`.
    #[inline(always)]
    fn scan_values(&mut self, encoding: Encoding, bytes: &[u8]) -> Result<usize, ScanError> {
        while let Some(current_container) = self.stack.last_mut() {
            // Stop at the end of `bytes`. Skipping fixed-width values reads no bytes, so the loop would otherwise
            // iterate over list items that have not been received.
            if self.offset > bytes.len() {
                return Err(ScanError::Incomplete);
            }
            // An iteration updates the state only after the value's complete header has been read.
            let mut cursor = Cursor { encoding, bytes, offset: self.offset };
            let next_type = match current_container {
                Container::Struct => cursor.read_field_header()?,
                Container::Collection { remaining_count: 0, .. } => TType::Stop,
                Container::Collection { types, remaining_count } => types[*remaining_count % 2],
            };
            let container = cursor.scan_value(next_type)?;
            if let Container::Collection { remaining_count, .. } = current_container {
                *remaining_count = remaining_count.saturating_sub(1);
            }
            self.offset = cursor.offset;
            let min_remaining_bytes =
                if let Some(Container::Collection { remaining_count, .. }) = container { remaining_count } else { 0 };
            if self.offset + min_remaining_bytes > self.limit {
                return reject_input(format!("the message is longer than its limit of {} bytes", self.limit));
            }
            match container {
                Some(_) if self.stack.len() == MAX_DEPTH => {
                    return reject_input(format!("the message is nested more than {MAX_DEPTH} levels deep"));
                }
                Some(container) => self.stack.push(container),
                None if next_type == TType::Stop => drop(self.stack.pop()),
                None => {}
            }
        }
        if self.offset <= bytes.len() { Ok(self.offset) } else { Err(ScanError::Incomplete) }
    }
}

/// Returns the id and the length of the binary-encoded field at the start of `bytes`, or `None` at a stop byte.
pub(super) fn measure_field(bytes: &[u8]) -> Result<Option<(i16, usize)>, ScanError> {
    let mut cursor = Cursor { encoding: Encoding::Binary, bytes, offset: 0 };
    let ty = cursor.read_field_header()?;
    if ty == TType::Stop {
        return Ok(None);
    }
    let stack = cursor.scan_value(ty)?.into_iter().collect();
    let length =
        Scanner { encoding: Encoding::Binary, offset: cursor.offset, limit: bytes.len(), stack }.resume(bytes)?;
    Ok(Some((i16::from_be_bytes([bytes[1], bytes[2]]), length)))
}

/// An offset into a buffer that may be incomplete.
pub(super) struct Cursor<'a> {
    pub encoding: Encoding,
    pub bytes: &'a [u8],
    pub offset: usize,
}

impl Cursor<'_> {
    pub(super) fn read_array<const N: usize>(&mut self) -> Result<[u8; N], ScanError> {
        let array = self.bytes.get(self.offset..).and_then(|rest| rest.first_chunk());
        self.offset += N;
        array.copied().ok_or(ScanError::Incomplete)
    }

    pub(super) fn read_varint(&mut self) -> Result<u64, ScanError> {
        let mut value = 0;
        for shift in (0..64).step_by(7) {
            let [byte] = self.read_array()?;
            value |= u64::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Ok(value);
            }
        }
        reject_input("a varint is longer than 10 bytes")
    }

    #[inline(always)]
    pub(super) fn read_size(&mut self) -> Result<usize, ScanError> {
        let size = match self.encoding {
            Encoding::Binary => u32::from_be_bytes(self.read_array()?).into(),
            Encoding::Compact => self.read_varint()?,
        };
        if size > i32::MAX as u64 { reject_input("a size is negative") } else { Ok(size as usize) }
    }

    #[inline(always)]
    fn decode_type(&self, code: u8) -> Result<TType, ScanError> {
        use Encoding::{Binary, Compact};
        Ok(match (self.encoding, code) {
            (Binary, 2) | (Compact, 1 | 2) => TType::Bool,
            (_, 3) => TType::I08,
            (Binary, 4) | (Compact, 7) => TType::Double,
            (Binary, 6) | (Compact, 4) => TType::I16,
            (Binary, 8) | (Compact, 5) => TType::I32,
            (Binary, 10) | (Compact, 6) => TType::I64,
            (Binary, 11) | (Compact, 8) => TType::String,
            (_, 12) => TType::Struct,
            (Binary, 13) | (Compact, 11) => TType::Map,
            (Binary, 14 | 15) | (Compact, 9 | 10) => TType::List,
            _ => return reject_input(format!("{code} is not a Thrift type")),
        })
    }

    /// Reads a field header, and returns the type of the value that follows it.
    #[inline(always)]
    fn read_field_header(&mut self) -> Result<TType, ScanError> {
        let [header] = self.read_array()?;
        if header == 0 {
            return Ok(TType::Stop);
        }
        if self.encoding == Encoding::Binary {
            self.offset += 2;
            return self.decode_type(header);
        }
        if header >> 4 == 0 {
            self.read_varint()?;
        }
        // The compact encoding stores a boolean's value in the field header.
        self.decode_type(header & 0xf).map(|ty| if ty == TType::Bool { TType::Void } else { ty })
    }

    /// Skips a scalar and returns `None`, or reads a container's header and returns the container.
    #[inline(always)]
    fn scan_value(&mut self, ty: TType) -> Result<Option<Container>, ScanError> {
        let is_compact = self.encoding == Encoding::Compact;
        let width = match ty {
            TType::I16 | TType::I32 | TType::I64 if is_compact => self.read_varint().map(|_| 0)?,
            TType::Bool | TType::I08 => 1,
            TType::I16 => 2,
            TType::I32 => 4,
            TType::I64 | TType::Double => 8,
            TType::String => self.read_size()?,
            TType::Struct => return Ok(Some(Container::Struct)),
            TType::List => return self.read_list_header().map(Some),
            TType::Map => return self.read_map_header(),
            _ => 0,
        };
        self.offset += width;
        Ok(None)
    }

    #[inline(always)]
    fn read_list_header(&mut self) -> Result<Container, ScanError> {
        let [header] = self.read_array()?;
        let (code, remaining_count) = match self.encoding {
            Encoding::Binary => (header, self.read_size()?),
            Encoding::Compact if header >> 4 == 15 => (header & 0xf, self.read_size()?),
            Encoding::Compact => (header & 0xf, usize::from(header >> 4)),
        };
        Ok(Container::Collection { types: [self.decode_type(code)?; 2], remaining_count })
    }

    #[inline(always)]
    fn read_map_header(&mut self) -> Result<Option<Container>, ScanError> {
        let ([key_code, value_code], entry_count) = match self.encoding {
            Encoding::Binary => (self.read_array()?, self.read_size()?),
            Encoding::Compact => match self.read_size()? {
                0 => return Ok(None),
                entry_count => (self.read_array().map(|[types]| [types >> 4, types & 0xf])?, entry_count),
            },
        };
        Ok(Some(Container::Collection {
            types: [self.decode_type(key_code)?, self.decode_type(value_code)?],
            remaining_count: entry_count * 2,
        }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_scan_stops_at_the_end_of_the_received_bytes() {
        let large_list_header = b"\x0f\0\x01\x03\0\x10\0\0";
        let mut scanner = Scanner::new(Encoding::Binary, 0, 1 << 30);
        assert!(matches!(scanner.resume(large_list_header), Err(ScanError::Incomplete)));
        assert_eq!(scanner.offset, large_list_header.len() + 1);
    }
}

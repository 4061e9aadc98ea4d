//! Kryo's encodings of numbers and text.

use crate::filter::Error;

/// The major version of Kryo that wrote the bytes. Hive 2.3 and 3.1 use 3, and Hive 4 uses 5.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Version {
    Kryo3,
    Kryo5,
}

pub(super) struct Input<'a> {
    pub rest: &'a [u8],
    pub version: Version,
}

impl<'a> Input<'a> {
    pub fn read_bytes(&mut self, count: usize) -> Result<&'a [u8], Error> {
        let bytes = self.rest.split_off(..count);
        bytes.ok_or_else(|| build_decode_error("unexpected end of input"))
    }

    pub fn read_byte(&mut self) -> Result<u8, Error> {
        Ok(self.read_bytes(1)?[0])
    }

    /// Reads a fixed-width number, and returns its bytes in big-endian order.
    pub fn read_fixed<const N: usize>(&mut self) -> Result<[u8; N], Error> {
        let mut bytes = [0; N];
        bytes.copy_from_slice(self.read_bytes(N)?);
        if self.version == Version::Kryo5 {
            bytes.reverse();
        }
        Ok(bytes)
    }

    /// Reads seven bits per byte, least significant first. A ninth byte contributes all eight bits.
    fn read_varint(&mut self) -> Result<u64, Error> {
        let mut number = 0;
        for shift in (0..56).step_by(7) {
            let byte = self.read_byte()?;
            number |= u64::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Ok(number);
            }
        }
        Ok(number | u64::from(self.read_byte()?) << 56)
    }

    pub fn read_unsigned(&mut self) -> Result<usize, Error> {
        let varint = self.read_varint()?;
        let number = u32::try_from(varint)
            .map_err(|_| build_decode_error(format!("the count {varint} exceeds {}", u32::MAX)))?;
        Ok(number as usize)
    }

    /// Reads a zigzag-encoded number.
    pub fn read_signed(&mut self) -> Result<i64, Error> {
        let number = self.read_varint()?;
        Ok((number >> 1).cast_signed() ^ -(number & 1).cast_signed())
    }

    /// Reads an array's length. Kryo stores the length plus one, because zero encodes null.
    pub fn read_length(&mut self) -> Result<usize, Error> {
        decode_length(self.read_unsigned()?)
    }

    /// Reads a flag from the first byte's top bit, and a variable-width length that starts in its lowest six bits.
    pub fn read_flag_and_length(&mut self) -> Result<(bool, usize), Error> {
        let first_byte = self.read_byte()?;
        let high_bits = if first_byte & 0x40 == 0 { 0 } else { self.read_unsigned()? };
        let length = decode_length(high_bits << 6 | usize::from(first_byte & 0x3f))?;
        Ok((first_byte & 0x80 != 0, length))
    }

    pub fn read_string(&mut self) -> Result<String, Error> {
        if self.rest.first().is_some_and(u8::is_ascii) {
            // An ASCII string has no length prefix. Its last byte has the top bit set.
            let length = self.rest.iter().take_while(|byte| byte.is_ascii()).count();
            let bytes = self.read_bytes(length + 1)?;
            return Ok(bytes.iter().map(|byte| char::from(byte & 0x7f)).collect());
        }
        let (_, length) = self.read_flag_and_length()?;
        let units = (0..length).map(|_| self.read_utf16_unit());
        let units = units.collect::<Result<Vec<_>, _>>()?;
        String::from_utf16(&units).map_err(|_| build_decode_error("a string is not valid Unicode"))
    }

    /// Reads one UTF-16 code unit. Kryo encodes each code unit separately as UTF-8, including surrogates.
    fn read_utf16_unit(&mut self) -> Result<u16, Error> {
        let (bits, continuation_count) = match self.read_byte()? {
            first_byte @ 0x00..=0x7f => (first_byte, 0),
            first_byte @ 0xc0..=0xdf => (first_byte & 0x1f, 1),
            first_byte @ 0xe0..=0xef => (first_byte & 0x0f, 2),
            byte => return Err(build_decode_error(format!("a string has the invalid UTF-8 byte {byte:#04x}"))),
        };
        let append_bits = |unit: u16, byte: &u8| unit << 6 | u16::from(byte & 0x3f);
        Ok(self.read_bytes(continuation_count)?.iter().fold(u16::from(bits), append_bits))
    }
}

fn decode_length(length: usize) -> Result<usize, Error> {
    let length = length.checked_sub(1);
    length.ok_or_else(|| build_decode_error("a length prefix is null"))
}

pub(super) fn build_decode_error(reason: impl Into<String>) -> Error {
    Error::Undecodable(reason.into())
}

//! Reads and writes single fields of encoded structs, without decoding the other fields.

use std::marker::PhantomData;

use super::scan::measure_field;
use super::{Codec, DecodeError, Writer};

pub(super) const FIELD_HEADER_BYTES: usize = 3;

/// Iterates over the id and the bytes of each field in the struct `encoded_struct`. Stops after the first error.
pub(super) fn iter_fields(encoded_struct: &[u8]) -> impl Iterator<Item = Result<(i16, &[u8]), DecodeError>> {
    let mut remaining_bytes = Some(encoded_struct);
    std::iter::from_fn(move || {
        let encoded_struct = remaining_bytes.take()?;
        let extent = measure_field(encoded_struct)
            .map_err(|_| DecodeError::new("an encoded struct is truncated"))
            .transpose()?;
        Some(extent.map(|(id, length)| {
            remaining_bytes = Some(&encoded_struct[length..]);
            (id, &encoded_struct[..length])
        }))
    })
}

/// A field of type `T` in struct `S`. The generator emits one constant for each field.
pub struct Field<S, T> {
    pub id: i16,
    types: PhantomData<fn(S) -> T>,
}

impl<S, T: Codec> Field<S, T> {
    pub(super) const fn new(id: i16) -> Self {
        Self { id, types: PhantomData }
    }

    /// Writes the field's header. Its value must follow.
    pub fn write_header(&self, out: &mut Writer) {
        out.write_field_header(self.id, T::TYPE);
    }

    pub fn write(&self, value: &T, out: &mut Writer) {
        out.write_field(self.id, value);
    }

    /// Encodes `parent`, in which this field is unset, with the field set to `value`. Avoids cloning `value`.
    pub fn encode_with(&self, value: &T, parent: &S) -> Vec<u8>
    where
        S: Codec,
    {
        let mut bytes = Vec::with_capacity(4 << 10);
        let out = &mut Writer::new(&mut bytes);
        self.write(value, out);
        parent.write(out);
        bytes
    }

    /// Returns this field's encoded value in the struct `encoded_struct`.
    pub fn find_value<'a>(&self, encoded_struct: &'a [u8]) -> Result<&'a [u8], DecodeError> {
        for field in iter_fields(encoded_struct) {
            let (id, bytes) = field?;
            if id == self.id {
                return Ok(&bytes[FIELD_HEADER_BYTES..]);
            }
        }
        Err(DecodeError::new(format!("an encoded struct is missing field {}", self.id)))
    }
}

/// A subset of a struct's encoded fields, with no stop byte, so fragments can be concatenated into a struct.
pub struct Fragment;

impl Fragment {
    /// Encodes all fields of `value` except those in `excluded_ids`.
    pub fn encode_without<S: Codec>(value: &S, excluded_ids: &[i16]) -> Vec<u8> {
        Self::copy_without(&value.encode(), excluded_ids).expect("a value just encoded is well formed")
    }

    /// Copies all fields of the struct `encoded_struct` except those in `excluded_ids`.
    pub fn copy_without(encoded_struct: &[u8], excluded_ids: &[i16]) -> Result<Vec<u8>, DecodeError> {
        let mut fragment = Vec::with_capacity(encoded_struct.len());
        for field in iter_fields(encoded_struct) {
            let (id, bytes) = field?;
            if !excluded_ids.contains(&id) {
                fragment.extend_from_slice(bytes);
            }
        }
        Ok(fragment)
    }

    /// Decodes `fragment` as a complete struct.
    pub fn decode<S: Codec>(fragment: &[u8]) -> Result<S, DecodeError> {
        let mut encoded_struct = fragment.to_vec();
        Writer::new(&mut encoded_struct).write_stop();
        S::decode(&encoded_struct)
    }
}

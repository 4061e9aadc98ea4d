//! Encodes and decodes Rust values in Thrift's binary encoding, using the `thrift` crate's protocols.
//!
//! A `Reader` only receives bytes that `Scanner` validated or a `Writer` wrote, so declared lengths can be trusted.
//!
//! The methods that generated code calls for each field are never inlined: thousands of copies would slow the build.

use std::collections::{BTreeMap, BTreeSet};

use bytes::Bytes;
use thrift::TConfiguration;
use thrift::protocol::{
    TBinaryInputProtocol, TBinaryOutputProtocol, TFieldIdentifier, TInputProtocol, TListIdentifier, TMapIdentifier,
    TOutputProtocol, TType,
};

use super::DecodeError;
use super::memory::DecodingBudget;

/// A value with a Thrift encoding.
pub trait Codec: Sized {
    const TYPE: TType;

    fn read(input: &mut Reader) -> Result<Self, DecodeError>;

    fn write(&self, out: &mut Writer);

    fn decode(bytes: &[u8]) -> Result<Self, DecodeError> {
        Self::read(&mut Reader::new(bytes))
    }

    fn encode(&self) -> Vec<u8> {
        let mut bytes = Vec::with_capacity(128);
        self.write(&mut Writer::new(&mut bytes));
        bytes
    }
}

/// Reads a field that has a known id and the expected type. Returns whether the field was read.
type FieldReader<'f, 'a> = &'f mut dyn FnMut(&mut Reader<'a>, i16, TType) -> Result<bool, DecodeError>;

pub struct Reader<'a> {
    pub(super) protocol: TBinaryInputProtocol<&'a [u8]>,
    pub(super) budget: DecodingBudget,
}

impl<'a> Reader<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self {
            protocol: TBinaryInputProtocol::with_config(bytes, false, TConfiguration::no_limits()),
            budget: DecodingBudget::new(bytes.len()),
        }
    }

    /// Calls `read_field` for each field of the struct `name`, and skips the field if `read_field` returns false. Fails
    /// if any of `required_fields` is missing.
    #[inline(never)]
    pub(super) fn read_struct(
        &mut self,
        name: &str,
        required_fields: &[(i16, &str)],
        read_field: FieldReader<'_, 'a>,
    ) -> Result<(), DecodeError> {
        let mut seen_ids = 0_u64;
        while let Some((id, ty)) = self.read_field_header()? {
            match read_field(self, id, ty)? {
                true => seen_ids |= 1 << id,
                false => self.protocol.skip(ty)?,
            }
        }
        match required_fields.iter().find(|(id, _)| seen_ids & (1 << id) == 0) {
            Some((_, field)) => Err(DecodeError::new(format!("{name} is missing the required field `{field}`"))),
            None => Ok(()),
        }
    }

    pub(super) fn read_field_header(&mut self) -> Result<Option<(i16, TType)>, DecodeError> {
        let field = self.protocol.read_field_begin()?;
        Ok(field.id.filter(|_| field.field_type != TType::Stop).map(|id| (id, field.field_type)))
    }

    #[inline(never)]
    pub(super) fn read_field<T: Codec>(&mut self, ty: TType, target: &mut T) -> Result<bool, DecodeError> {
        if ty == T::TYPE {
            *target = T::read(self)?;
        }
        Ok(ty == T::TYPE)
    }

    #[inline(never)]
    pub(super) fn read_optional<T: Codec>(&mut self, ty: TType, target: &mut Option<T>) -> Result<bool, DecodeError> {
        self.read_variant(ty, target, |value| value)
    }

    pub(super) fn read_variant<T: Codec, U>(
        &mut self,
        ty: TType,
        target: &mut Option<U>,
        build_variant: fn(T) -> U,
    ) -> Result<bool, DecodeError> {
        if ty == T::TYPE {
            *target = Some(build_variant(T::read(self)?));
        }
        Ok(ty == T::TYPE)
    }
}

/// Validates a collection's header, and returns its `count`.
pub(super) fn check_collection_header(count: i32, types_match: bool) -> Result<usize, DecodeError> {
    if count > 0 && !types_match {
        return Err(DecodeError::new("a collection has the wrong element type"));
    }
    Ok(count as usize)
}

pub struct Writer<'a>(TBinaryOutputProtocol<&'a mut Vec<u8>>);

impl<'a> Writer<'a> {
    pub fn new(bytes: &'a mut Vec<u8>) -> Self {
        Self(TBinaryOutputProtocol::new(bytes, true))
    }

    pub(super) fn write_with(
        &mut self,
        write: impl FnOnce(&mut TBinaryOutputProtocol<&'a mut Vec<u8>>) -> thrift::Result<()>,
    ) {
        write(&mut self.0).expect("writing to memory does not fail");
    }

    pub(super) fn write_field_header(&mut self, id: i16, field_type: TType) {
        self.write_with(|out| out.write_field_begin(&TFieldIdentifier { name: None, field_type, id: Some(id) }));
    }

    pub(super) fn write_list_header(&mut self, element_type: TType, count: usize) {
        self.write_with(|out| out.write_list_begin(&TListIdentifier::new(element_type, count as i32)));
    }

    pub(super) fn write_map_header(&mut self, key_type: TType, value_type: TType, count: usize) {
        self.write_with(|out| out.write_map_begin(&TMapIdentifier::new(key_type, value_type, count as i32)));
    }

    #[inline(never)]
    pub(super) fn write_field<T: Codec>(&mut self, id: i16, value: &T) {
        self.write_field_header(id, T::TYPE);
        value.write(self);
    }

    #[inline(never)]
    pub(super) fn write_optional<T: Codec>(&mut self, id: i16, value: &Option<T>) {
        if let Some(value) = value {
            self.write_field(id, value);
        }
    }

    /// Writes the concatenation of `parts` as one string.
    pub fn write_string(&mut self, parts: &[&str]) {
        (parts.iter().map(|part| part.len()).sum::<usize>() as i32).write(self);
        parts.iter().for_each(|part| self.write_raw(part.as_bytes()));
    }

    /// Writes bytes that are already encoded.
    pub fn write_raw(&mut self, bytes: &[u8]) {
        self.0.transport.extend_from_slice(bytes);
    }

    /// Writes the stop byte that ends a struct.
    pub fn write_stop(&mut self) {
        self.write_with(|out| out.write_field_stop());
    }
}

macro_rules! impl_scalar_codec {
    ($rust_type:ty, $thrift_type:ident, $read:ident, |$out:ident, $value:ident| $write:expr) => {
        impl Codec for $rust_type {
            const TYPE: TType = TType::$thrift_type;

            fn read(input: &mut Reader) -> Result<Self, DecodeError> {
                Ok(input.protocol.$read()?)
            }

            fn write(&self, out: &mut Writer) {
                let $value = self;
                out.write_with(|$out| $write);
            }
        }
    };
}

impl_scalar_codec!(bool, Bool, read_bool, |out, value| out.write_bool(*value));
impl_scalar_codec!(i8, I08, read_i8, |out, value| out.write_i8(*value));
impl_scalar_codec!(i16, I16, read_i16, |out, value| out.write_i16(*value));
impl_scalar_codec!(i32, I32, read_i32, |out, value| out.write_i32(*value));
impl_scalar_codec!(i64, I64, read_i64, |out, value| out.write_i64(*value));
impl_scalar_codec!(f64, Double, read_double, |out, value| out.write_double(*value));

impl Codec for String {
    const TYPE: TType = TType::String;

    fn read(input: &mut Reader) -> Result<Self, DecodeError> {
        let text = input.protocol.read_string()?;
        input.budget.charge_array::<u8>(text.len()).map(|()| text)
    }

    fn write(&self, out: &mut Writer) {
        out.write_with(|out| out.write_string(self));
    }
}

impl Codec for Bytes {
    const TYPE: TType = TType::String;

    fn read(input: &mut Reader) -> Result<Self, DecodeError> {
        let bytes = input.protocol.read_bytes()?;
        input.budget.charge_array::<u8>(bytes.len()).map(|()| bytes.into())
    }

    fn write(&self, out: &mut Writer) {
        out.write_with(|out| out.write_bytes(self));
    }
}

impl Codec for () {
    const TYPE: TType = TType::Void;

    fn read(_: &mut Reader) -> Result<Self, DecodeError> {
        Ok(())
    }

    fn write(&self, _: &mut Writer) {}
}

impl<T: Codec> Codec for Vec<T> {
    const TYPE: TType = TType::List;

    fn read(input: &mut Reader) -> Result<Self, DecodeError> {
        let header = input.protocol.read_list_begin()?;
        let count = check_collection_header(header.size, header.element_type == T::TYPE)?;
        input.budget.charge_array::<T>(count)?;
        let mut items = Vec::with_capacity(count);
        for _ in 0..count {
            items.push(T::read(input)?);
        }
        Ok(items)
    }

    fn write(&self, out: &mut Writer) {
        out.write_list_header(T::TYPE, self.len());
        self.iter().for_each(|item| item.write(out));
    }
}

/// In the binary encoding, a set has the same layout as a list.
impl<T: Codec + Ord> Codec for BTreeSet<T> {
    const TYPE: TType = TType::Set;

    fn read(input: &mut Reader) -> Result<Self, DecodeError> {
        let items = Vec::read(input)?;
        input.budget.charge_tree::<T>(items.len())?;
        Ok(Self::from_iter(items))
    }

    fn write(&self, out: &mut Writer) {
        out.write_list_header(T::TYPE, self.len());
        self.iter().for_each(|item| item.write(out));
    }
}

impl<K: Codec + Ord, V: Codec> Codec for BTreeMap<K, V> {
    const TYPE: TType = TType::Map;

    fn read(input: &mut Reader) -> Result<Self, DecodeError> {
        let header = input.protocol.read_map_begin()?;
        let types_match = (header.key_type, header.value_type) == (Some(K::TYPE), Some(V::TYPE));
        let count = check_collection_header(header.size, types_match)?;
        input.budget.charge_tree::<(K, V)>(count)?;
        let mut entries = Self::new();
        for _ in 0..count {
            entries.insert(K::read(input)?, V::read(input)?);
        }
        Ok(entries)
    }

    fn write(&self, out: &mut Writer) {
        out.write_map_header(K::TYPE, V::TYPE, self.len());
        for (key, value) in self {
            key.write(out);
            value.write(out);
        }
    }
}

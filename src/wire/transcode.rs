//! Converts between the compact encoding, which some clients choose, and the binary encoding that Skep uses internally.

use std::io::{self, BufReader, BufWriter, Write};

use thrift::TConfiguration;
use thrift::protocol::{
    TBinaryInputProtocol, TBinaryOutputProtocol, TCompactInputProtocol, TCompactOutputProtocol, TInputProtocol,
    TMapIdentifier, TOutputProtocol, TStructIdentifier, TType,
};

use super::rope::{Rope, SpillFailure};
use super::{DecodeError, MAX_MESSAGE_BYTES};

/// The maximum ratio of a value's size in the binary encoding to its size in the compact encoding.
pub(super) const MAX_EXPANSION_FACTOR: usize = 8;

/// Converts a struct that `Scanner` has validated to the binary encoding.
pub(super) fn struct_from_compact(compact: &[u8]) -> Result<Vec<u8>, DecodeError> {
    let mut binary = BoundedBuffer(Vec::with_capacity(compact.len()));
    let mut input = TCompactInputProtocol::with_config(compact, TConfiguration::no_limits());
    copy_value(TType::Struct, &mut input, &mut TBinaryOutputProtocol::new(&mut binary, true))?;
    Ok(binary.0)
}

pub(super) fn message_to_compact(binary: Rope, on_spill_failure: SpillFailure) -> io::Result<Rope> {
    let source = BufReader::new(binary.into_reader()?);
    let mut input = TBinaryInputProtocol::with_config(source, true, TConfiguration::no_limits());
    let mut compact = Rope::new(on_spill_failure);
    let mut out = TCompactOutputProtocol::new(BufWriter::new(&mut compact));
    let result = input.read_message_begin().and_then(|header| {
        out.write_message_begin(&header)?;
        copy_value(TType::Struct, &mut input, &mut out)?;
        out.flush()
    });
    drop(out);
    result.map_err(|error| io::Error::other(DecodeError::from(error)))?;
    Ok(compact)
}

/// Copies one value of type `ty`. `Scanner` has already limited its depth.
fn copy_value(ty: TType, input: &mut dyn TInputProtocol, out: &mut dyn TOutputProtocol) -> thrift::Result<()> {
    match ty {
        TType::Bool => out.write_bool(input.read_bool()?),
        TType::I08 => out.write_i8(input.read_i8()?),
        TType::I16 => out.write_i16(input.read_i16()?),
        TType::I32 => out.write_i32(input.read_i32()?),
        TType::I64 => out.write_i64(input.read_i64()?),
        TType::Double => out.write_double(input.read_double()?),
        TType::String => out.write_bytes(&input.read_bytes()?),
        TType::Struct => {
            input.read_struct_begin()?;
            out.write_struct_begin(&TStructIdentifier::new(""))?;
            loop {
                let field = input.read_field_begin()?;
                if field.field_type == TType::Stop {
                    break;
                }
                out.write_field_begin(&field)?;
                copy_value(field.field_type, input, out)?;
                out.write_field_end()?;
            }
            input.read_struct_end()?;
            out.write_field_stop()?;
            out.write_struct_end()
        }
        // In both encodings, a set has the same layout as a list.
        TType::List | TType::Set => {
            let header = input.read_list_begin()?;
            out.write_list_begin(&header)?;
            (0..header.size).try_for_each(|_| copy_value(header.element_type, input, out))
        }
        TType::Map => {
            // An empty compact map has no key type or value type.
            let header = input.read_map_begin()?;
            let (key_type, value_type) =
                (header.key_type.unwrap_or(TType::String), header.value_type.unwrap_or(TType::String));
            out.write_map_begin(&TMapIdentifier::new(key_type, value_type, header.size))?;
            (0..header.size)
                .try_for_each(|_| copy_value(key_type, input, out).and_then(|()| copy_value(value_type, input, out)))
        }
        other => Err(format!("a value has the unsupported type {other}").into()),
    }
}

/// Enforces `MAX_MESSAGE_BYTES` on the binary encoding too, which is longer than the compact encoding.
struct BoundedBuffer(Vec<u8>);

impl Write for BoundedBuffer {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.0.len() + bytes.len() > MAX_MESSAGE_BYTES {
            return Err(io::Error::other(format!(
                "the message exceeds {MAX_MESSAGE_BYTES} bytes in the binary encoding"
            )));
        }
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

//! Decodes Paimon's `BinaryRow`, the encoding of partition values in manifests.
//!
//! A serialized row is a big-endian `i32` field count, then the row: a header byte and a null bitmap, padded to a
//! multiple of 8 bytes; a little-endian 8-byte slot for each field; and the variable-length data. Offsets are relative
//! to the header byte.

const SLOT_BYTES: usize = 8;
const HEADER_BITS: usize = 8;
/// The highest precisions at which a value is stored in its slot.
const MAX_COMPACT_DECIMAL_PRECISION: u32 = 18;
const MAX_COMPACT_TIMESTAMP_PRECISION: u32 = 3;

/// The physical type of a field. `DATE` and `TIME` are `Int`; strings are `Bytes`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FieldType {
    Boolean,
    TinyInt,
    SmallInt,
    Int,
    BigInt,
    Float,
    Double,
    Bytes,
    Decimal { precision: u32 },
    Timestamp { precision: u32 },
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Datum<'a> {
    Null,
    Boolean(bool),
    Integer(i64),
    Float(f32),
    Double(f64),
    Bytes(&'a [u8]),
    Decimal { unscaled: i128 },
    Timestamp { millis: i64, nanos_of_milli: u32 },
}

/// Decodes a serialized row, which must have one field for each of `types`.
pub fn decode_row<'a>(serialized_row: &'a [u8], types: &[FieldType]) -> Result<Vec<Datum<'a>>, String> {
    let (field_count, row) = serialized_row.split_first_chunk().ok_or("the row has no field count")?;
    let field_count = i32::from_be_bytes(*field_count);
    if usize::try_from(field_count) != Ok(types.len()) {
        return Err(format!("the row has {field_count} fields, expected {}", types.len()));
    }
    let bitmap_bytes = (HEADER_BITS + types.len()).div_ceil(64) * 8;
    let slots = row.get(bitmap_bytes..bitmap_bytes + types.len() * SLOT_BYTES);
    let (slots, _) = slots
        .ok_or_else(|| format!("the row of {} bytes is shorter than its fixed-length part", row.len()))?
        .as_chunks();
    let decode_slot = |(index, (slot, field_type)): (usize, (&'a [u8; SLOT_BYTES], &FieldType))| {
        let null_bit = HEADER_BITS + index;
        if row[null_bit / 8] & (1 << (null_bit % 8)) != 0 {
            return Ok(Datum::Null);
        }
        decode_field(row, slot, *field_type).ok_or_else(|| format!("field {index} is not a valid {field_type:?}"))
    };
    slots.iter().zip(types).enumerate().map(decode_slot).collect()
}

fn decode_field<'a>(row: &'a [u8], slot: &'a [u8; SLOT_BYTES], field_type: FieldType) -> Option<Datum<'a>> {
    let word = i64::from_le_bytes(*slot);
    Some(match field_type {
        FieldType::Boolean => Datum::Boolean(slot[0] != 0),
        FieldType::TinyInt => Datum::Integer((word as i8).into()),
        FieldType::SmallInt => Datum::Integer((word as i16).into()),
        FieldType::Int => Datum::Integer((word as i32).into()),
        FieldType::BigInt => Datum::Integer(word),
        FieldType::Float => Datum::Float(f32::from_bits(word as u32)),
        FieldType::Double => Datum::Double(f64::from_le_bytes(*slot)),
        FieldType::Bytes => Datum::Bytes(decode_bytes(row, slot)?),
        FieldType::Decimal { precision: ..=MAX_COMPACT_DECIMAL_PRECISION } => Datum::Decimal { unscaled: word.into() },
        FieldType::Decimal { .. } => Datum::Decimal { unscaled: decode_big_integer(decode_bytes(row, slot)?)? },
        FieldType::Timestamp { precision: ..=MAX_COMPACT_TIMESTAMP_PRECISION } => {
            Datum::Timestamp { millis: word, nanos_of_milli: 0 }
        }
        FieldType::Timestamp { .. } => {
            let (offset, nanos_of_milli) = split_slot(slot);
            let millis = i64::from_le_bytes(*row.get(offset..)?.first_chunk()?);
            (nanos_of_milli < 1_000_000).then_some(Datum::Timestamp { millis, nanos_of_milli })?
        }
    })
}

/// Splits `slot` into its high 32 bits (an offset) and its low 32 bits.
fn split_slot(slot: &[u8; SLOT_BYTES]) -> (usize, u32) {
    let word = u64::from_le_bytes(*slot);
    ((word >> 32) as usize, word as u32)
}

/// Decodes a byte string. Up to 7 bytes are stored inline in `slot`, whose last byte is then 0x80 plus the length.
fn decode_bytes<'a>(row: &'a [u8], slot: &'a [u8; SLOT_BYTES]) -> Option<&'a [u8]> {
    let [inline_bytes @ .., marker] = slot;
    if let Some(length) = marker.checked_sub(0x80) {
        return inline_bytes.get(..length.into());
    }
    let (offset, length) = split_slot(slot);
    row.get(offset..)?.get(..length as usize)
}

/// Decodes 1 to 16 bytes of big-endian two's complement.
fn decode_big_integer(bytes: &[u8]) -> Option<i128> {
    let mut sign_extended_bytes = [if *bytes.first()? < 0x80 { 0 } else { 0xff }; 16];
    sign_extended_bytes[16usize.checked_sub(bytes.len())?..].copy_from_slice(bytes);
    Some(i128::from_be_bytes(sign_extended_bytes))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    /// A field's type, its value, the low bytes of its slot, and its variable-length data.
    type Field = (FieldType, Datum<'static>, Vec<u8>, Vec<u8>);

    const TEXT: &[u8] = b"abcdefghijklmnopqrstuvwxyz";

    fn generate_field() -> impl Strategy<Value = Field> {
        use FieldType::*;
        (0..13, any::<i128>(), 0..TEXT.len(), 0..1_000_000u32).prop_map(|(case, wide_value, length, nanos_of_milli)| {
            let long_value = wide_value as i64;
            let build_inline_field = |field_type, datum, slot: &[u8]| (field_type, datum, slot.to_vec(), Vec::new());
            let build_indirect_field = |field_type, datum, low_bits: u32, data: &[u8]| {
                (field_type, datum, low_bits.to_le_bytes().to_vec(), data.to_vec())
            };
            let (float, double, slot) = (long_value as f32, long_value as f64, long_value.to_le_bytes());
            match case {
                0 => build_inline_field(Bytes, Datum::Null, &[]),
                1 => build_inline_field(Boolean, Datum::Boolean(long_value < 0), &[u8::from(long_value < 0)]),
                2 => build_inline_field(TinyInt, Datum::Integer((long_value as i8).into()), &slot[..1]),
                3 => build_inline_field(SmallInt, Datum::Integer((long_value as i16).into()), &slot[..2]),
                4 => build_inline_field(Int, Datum::Integer((long_value as i32).into()), &slot[..4]),
                5 => build_inline_field(BigInt, Datum::Integer(long_value), &slot),
                6 => build_inline_field(Float, Datum::Float(float), &float.to_le_bytes()),
                7 => build_inline_field(Double, Datum::Double(double), &double.to_le_bytes()),
                8 => {
                    build_inline_field(Decimal { precision: 18 }, Datum::Decimal { unscaled: long_value.into() }, &slot)
                }
                9 => build_inline_field(
                    Timestamp { precision: 3 },
                    Datum::Timestamp { millis: long_value, nanos_of_milli: 0 },
                    &slot,
                ),
                10 => {
                    let datum = Datum::Timestamp { millis: long_value, nanos_of_milli };
                    build_indirect_field(Timestamp { precision: 4 }, datum, nanos_of_milli, &slot)
                }
                11 => {
                    let size = length % 16 + 1;
                    let datum = Datum::Decimal { unscaled: wide_value >> (8 * (16 - size)) };
                    build_indirect_field(
                        Decimal { precision: 19 },
                        datum,
                        size as u32,
                        &wide_value.to_be_bytes()[..size],
                    )
                }
                _ if length < 8 => build_inline_field(
                    Bytes,
                    Datum::Bytes(&TEXT[..length]),
                    &[&TEXT[..7], &[0x80 + length as u8]].concat(),
                ),
                _ => build_indirect_field(Bytes, Datum::Bytes(&TEXT[..length]), length as u32, &TEXT[..length]),
            }
        })
    }

    fn encode_row(fields: &[Field]) -> Vec<u8> {
        let bitmap_bytes = if fields.len() <= 56 { 8 } else { 16 };
        let mut row = vec![0; bitmap_bytes + 8 * fields.len()];
        for (index, (_, datum, slot, data)) in fields.iter().enumerate() {
            let (start, offset) = (bitmap_bytes + 8 * index, row.len() as u32);
            row[1 + index / 8] |= u8::from(*datum == Datum::Null) << (index % 8);
            row[start..start + slot.len()].copy_from_slice(slot);
            if !data.is_empty() {
                row[start + 4..start + 8].copy_from_slice(&offset.to_le_bytes());
                row.extend(data);
            }
        }
        [&(fields.len() as i32).to_be_bytes()[..], &row].concat()
    }

    #[test]
    fn out_of_range_slots_are_errors() {
        let cases = [
            (FieldType::Bytes, 0x88 << 56),
            (FieldType::Bytes, 16 << 32 | 18),
            (FieldType::Bytes, 0x7fff_ffff_ffff_ffff),
            (FieldType::Decimal { precision: 38 }, 16 << 32),
            (FieldType::Decimal { precision: 38 }, 16 << 32 | 17),
            (FieldType::Timestamp { precision: 9 }, 26 << 32),
            (FieldType::Timestamp { precision: 9 }, 16 << 32 | 1_000_000),
        ];
        for (field_type, slot) in cases {
            let row = [&1i32.to_be_bytes()[..], &[0; 8], &u64::to_le_bytes(slot), &[0; 17]].concat();
            assert_eq!(decode_row(&row, &[field_type]), Err(format!("field 0 is not a valid {field_type:?}")));
        }
        assert_eq!(decode_row(&[0xff; 20], &[FieldType::Int]), Err("the row has -1 fields, expected 1".into()));
    }

    proptest! {
        #![proptest_config(crate::flink::build_proptest_config())]

        #[test]
        fn rows_round_trip_and_corruption_does_not_panic(
            fields in prop::collection::vec(generate_field(), 0..70),
            index: prop::sample::Index,
            byte: u8,
        ) {
            let (types, expected): (Vec<_>, Vec<_>) = fields.iter().map(|field| (field.0, field.1)).unzip();
            let mut row = encode_row(&fields);
            prop_assert_eq!(decode_row(&row, &types), Ok(expected));

            let index = index.index(row.len());
            prop_assert!(decode_row(&row[..index], &types).is_err());
            row[index] = byte;
            if let Ok(values) = decode_row(&row, &types) {
                prop_assert_eq!(values.len(), types.len());
            }
        }
    }
}

//! Converts Trino's type signatures, such as `array(row("id" bigint))`, to Flink's types.

use crate::flink::syntax::{Cursor, ParseResult, Token};
use crate::flink::{DataType, Field, MAX_LENGTH, TypeKind};

const DEFAULT_TIME_PRECISION: u32 = 3;
/// Flink's maximum timestamp precision. Trino's maximum is 12.
const MAX_TIME_PRECISION: u32 = 9;

/// Converts `signature`, or preserves it verbatim if it is malformed or contains a type that Flink lacks.
pub(super) fn convert_signature(signature: &str) -> DataType {
    Cursor::parse_all(signature, parse_type).unwrap_or_else(|_| TypeKind::Other(signature.into()).nullable())
}

fn parse_type(cursor: &mut Cursor) -> ParseResult<DataType> {
    cursor.parse_nested(parse_kind).map(TypeKind::nullable)
}

fn parse_kind(cursor: &mut Cursor) -> ParseResult<TypeKind> {
    let name = cursor.parse_name()?.to_ascii_lowercase();
    match name.as_str() {
        "row" => cursor.parse_parenthesized(parse_field).map(TypeKind::Row),
        "array" | "map" => match (name.as_str(), &cursor.parse_parenthesized(parse_type)?[..]) {
            ("array", [element]) => Ok(TypeKind::Array(element.clone().into())),
            ("map", [key, value]) => Ok(TypeKind::Map(key.clone().into(), value.clone().into())),
            _ => cursor.fail(format!("{name} has the wrong number of member types")),
        },
        _ => parse_atomic_kind(cursor, &name),
    }
}

fn parse_atomic_kind(cursor: &mut Cursor, name: &str) -> ParseResult<TypeKind> {
    let has_parameters = *cursor.peek() == Token::LParen;
    let parameters = if has_parameters { cursor.parse_parenthesized(Cursor::parse_integer)? } else { Vec::new() };
    let precision = parameters.first().copied().unwrap_or(DEFAULT_TIME_PRECISION);
    Ok(match (name, &parameters[..]) {
        ("boolean", []) => TypeKind::Boolean,
        ("tinyint", []) => TypeKind::TinyInt,
        ("smallint", []) => TypeKind::SmallInt,
        ("integer", []) => TypeKind::Int,
        ("bigint", []) => TypeKind::BigInt,
        ("real", []) => TypeKind::Float,
        ("double", []) => TypeKind::Double,
        ("decimal", &[precision, scale]) => TypeKind::Decimal(precision, scale),
        ("char", &[length]) => TypeKind::Char(length),
        ("varchar", [] | [_]) => TypeKind::VarChar(parameters.first().copied().unwrap_or(MAX_LENGTH)),
        ("varbinary", []) => TypeKind::BYTES,
        ("date", []) => TypeKind::Date,
        ("time", [] | [0..=MAX_TIME_PRECISION]) => TypeKind::Time(precision),
        ("timestamp", [] | [0..=MAX_TIME_PRECISION]) => match cursor.consume_keyword("WITH TIME ZONE") {
            true => TypeKind::TimestampLtz(precision),
            false => TypeKind::Timestamp(precision),
        },
        _ => return cursor.fail(format!("Flink has no equivalent of the type {name}")),
    })
}

/// Parses a named field. The name may be in double quotes, with each inner quote doubled.
fn parse_field(cursor: &mut Cursor) -> ParseResult<Field> {
    let start = cursor.offset();
    let name = match cursor.consume_token(&Token::DoubleQuoted) {
        true => cursor.source()[start + 1..cursor.end_offset() - 1].replace("\"\"", "\""),
        false => cursor.parse_name()?,
    };
    Ok(Field { name, data_type: parse_type(cursor)?, comment: None })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    /// Generates a signature and its expected type.
    fn generate_signature() -> impl Strategy<Value = (String, DataType)> {
        let atomic_types = proptest::sample::select(vec![
            ("integer", TypeKind::Int),
            ("real", TypeKind::Float),
            ("decimal(12,2)", TypeKind::Decimal(12, 2)),
            ("varchar", TypeKind::STRING),
            ("varchar(7)", TypeKind::VarChar(7)),
            ("varbinary", TypeKind::BYTES),
            ("time(0)", TypeKind::Time(0)),
            ("timestamp", TypeKind::Timestamp(3)),
            ("timestamp(6) with time zone", TypeKind::TimestampLtz(6)),
        ]);
        atomic_types.prop_map(|(text, kind)| (text.to_owned(), kind.nullable())).prop_recursive(4, 16, 1, |inner| {
            (inner, 0..3, "[a-c\"(), é]{1,4}").prop_map(|((text, data_type), kind, name)| match kind {
                0 => (format!("array({text})"), TypeKind::Array(data_type.into()).nullable()),
                1 => {
                    let kind = TypeKind::Map(TypeKind::Date.nullable().into(), data_type.into());
                    (format!("map(date,{text})"), kind.nullable())
                }
                _ => {
                    let signature = format!("row(\"{}\" {text})", name.replace('"', "\"\""));
                    (signature, TypeKind::Row(vec![Field { name, data_type, comment: None }]).nullable())
                }
            })
        })
    }

    proptest! {
        #![proptest_config(crate::flink::build_proptest_config())]

        #[test]
        fn nested_signatures_convert_to_flink_types((signature, expected) in generate_signature()) {
            prop_assert_eq!(convert_signature(&signature), expected);
        }

        #[test]
        fn a_truncated_signature_is_preserved((signature, _) in generate_signature(), index: prop::sample::Index) {
            let text = format!("array({}", &signature[..signature.floor_char_boundary(index.index(signature.len()))]);
            prop_assert_eq!(convert_signature(&text).kind, TypeKind::Other(text));
        }
    }

    #[test]
    fn a_field_name_may_be_unquoted() {
        assert_eq!(convert_signature("row(a bigint,b date)").to_summary_string(), "ROW<`a` BIGINT, `b` DATE>");
    }

    #[test]
    fn a_type_that_flink_lacks_is_preserved() {
        let deep_signature = format!("{}date{}", "array(".repeat(50_000), ")".repeat(50_000));
        for text in
            ["json", "array(uuid)", "timestamp(12)", "time(3) with time zone", "row(date,date)", &deep_signature]
        {
            assert_eq!(convert_signature(text).kind, TypeKind::Other(text.into()));
        }
    }
}

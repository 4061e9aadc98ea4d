//! Converts Flink types to and from Hive's column type strings.

use super::{DataType, Field, MAX_LENGTH, TypeKind};
use crate::flink::syntax::{Cursor, ParseResult, Token};

const MAX_HIVE_CHAR: u32 = 255;
const MAX_HIVE_VARCHAR: u32 = 65_535;

impl DataType {
    /// Converts a Hive type string. A type that Flink lacks is preserved verbatim.
    pub fn from_hive(text: &str) -> Self {
        Cursor::parse_all(text, parse_hive_type).unwrap_or_else(|_| TypeKind::Other(text.into()).nullable())
    }

    /// Returns the Hive type that Flink converts to `self`, ignoring nullability, or `None` if there is no such type.
    pub fn to_hive(&self) -> Option<String> {
        use TypeKind::*;
        Some(match &self.kind {
            VarChar(MAX_LENGTH) => "string".into(),
            VarBinary(MAX_LENGTH) => "binary".into(),
            Timestamp(9) => "timestamp".into(),
            Decimal(precision, scale) => format!("decimal({precision},{scale})"),
            Boolean
            | TinyInt
            | SmallInt
            | Int
            | BigInt
            | Float
            | Double
            | Date
            | Char(..=MAX_HIVE_CHAR)
            | VarChar(..=MAX_HIVE_VARCHAR) => self.kind.to_string().to_lowercase(),
            Array(element) => format!("array<{}>", element.to_hive()?),
            Map(key, value) => format!("map<{},{}>", key.to_hive()?, value.to_hive()?),
            Row(fields) => {
                let format_field = |field: &Field| Some(format!("{}:{}", field.name, field.data_type.to_hive()?));
                let fields: Option<Vec<_>> = fields.iter().map(format_field).collect();
                format!("struct<{}>", fields?.join(","))
            }
            _ => return None,
        })
    }
}

fn parse_hive_type(cursor: &mut Cursor) -> ParseResult<DataType> {
    let hive_keywords = ["TIMESTAMP WITH LOCAL TIME ZONE", "TIMESTAMP", "BINARY", "ARRAY", "MAP", "STRUCT"];
    let kind = match cursor.consume_one_of(&hive_keywords) {
        None => return DataType::parse(cursor),
        Some("TIMESTAMP WITH LOCAL TIME ZONE") => TypeKind::TimestampLtz(9),
        Some("TIMESTAMP") => TypeKind::Timestamp(9),
        Some("BINARY") => TypeKind::BYTES,
        Some("STRUCT") => TypeKind::Row(parse_members(cursor, parse_hive_field)?),
        Some(name) => match (name, &parse_members(cursor, parse_hive_type)?[..]) {
            ("ARRAY", [element]) => TypeKind::Array(element.clone().into()),
            ("MAP", [key, value]) => TypeKind::Map(key.clone().into(), value.clone().into()),
            _ => return cursor.fail(format!("{name} has the wrong number of member types")),
        },
    };
    Ok(kind.nullable())
}

fn parse_members<T>(cursor: &mut Cursor, parse_member: fn(&mut Cursor) -> ParseResult<T>) -> ParseResult<Vec<T>> {
    cursor.expect_token(&Token::Lt)?;
    cursor.parse_nested(|cursor| cursor.parse_list_until(&Token::Gt, parse_member))
}

fn parse_hive_field(cursor: &mut Cursor) -> ParseResult<Field> {
    let name = cursor.parse_name()?;
    cursor.expect_token(&Token::Colon)?;
    Ok(Field { name, data_type: parse_hive_type(cursor)?, comment: None })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hive_types_convert_both_ways() {
        let hive_type = "struct<a:array<decimal(7,2)>,b:map<varchar(9),timestamp>,c:binary>";
        let flink_type = "ROW<`a` ARRAY<DECIMAL(7, 2)>, `b` MAP<VARCHAR(9), TIMESTAMP(9)>, `c` BYTES>";
        assert_eq!(DataType::from_hive(hive_type).to_summary_string(), flink_type);
        assert_eq!(DataType::from_hive(hive_type).to_hive().unwrap(), hive_type);

        let union_type = "uniontype<int,string>";
        assert_eq!(DataType::from_hive(union_type).to_summary_string(), union_type);
        assert_eq!(DataType::from_stored("TIMESTAMP(3)").to_hive(), None);
    }
}

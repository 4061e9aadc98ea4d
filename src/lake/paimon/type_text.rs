//! The SQL text of Paimon's types, as Java Paimon writes it.

use std::fmt;

use super::{DataField, DataType, TypeKind, types::MAX_LENGTH};

impl DataType {
    /// Parses a type that a schema file stores as a string. Unrecognized text returns [`TypeKind::Unknown`].
    pub fn parse(text: &str) -> Self {
        let (text, nullable) = split_nullability(text);
        let kind = parse_vector(text).or_else(|| parse_scalar(text));
        Self::new(kind.unwrap_or_else(|| TypeKind::Unknown { text: text.into(), is_object: false }), nullable)
    }
}

/// Returns `text` without its `NOT NULL` suffix, and whether the type is nullable.
pub(super) fn split_nullability(text: &str) -> (&str, bool) {
    const SUFFIX: &str = " NOT NULL";
    match text.split_at_checked(text.len().saturating_sub(SUFFIX.len())) {
        Some((prefix, suffix)) if suffix.eq_ignore_ascii_case(SUFFIX) => (prefix, false),
        _ => (text, true),
    }
}

/// Parses `VECTOR<FLOAT, 3>`. A vector's element is a scalar, so parsing does not recurse.
fn parse_vector(text: &str) -> Option<TypeKind> {
    let (element, length) = text.strip_prefix("VECTOR<")?.strip_suffix('>')?.rsplit_once(',')?;
    let (element, nullable) = split_nullability(element.trim());
    let element = Box::new(DataType::new(parse_scalar(element)?, nullable));
    Some(TypeKind::Vector { element, length: length.trim().parse().ok()? })
}

fn parse_scalar(text: &str) -> Option<TypeKind> {
    use TypeKind::*;
    let (keywords, parameters) = split_parameters(text)?;
    let keywords = keywords.strip_suffix(" NULL").unwrap_or(&keywords);
    let get_parameter = |default, min, max| match parameters[..] {
        [] => Some(default),
        [value] => (min..=max).contains(&value).then_some(value),
        _ => None,
    };
    let length = get_parameter(1, 1, MAX_LENGTH);
    let precision = get_parameter(6, 0, 9);
    Some(match (keywords, &parameters[..]) {
        ("BOOLEAN", []) => Boolean,
        ("TINYINT", []) => TinyInt,
        ("SMALLINT", []) => SmallInt,
        ("INT" | "INTEGER", []) => Int,
        ("BIGINT", []) => BigInt,
        ("FLOAT", []) => Float,
        ("DOUBLE" | "DOUBLE PRECISION", []) => Double,
        ("DECIMAL" | "DEC" | "NUMERIC", &[precision @ 1..=38, scale]) if scale <= precision => {
            Decimal { precision, scale }
        }
        ("DECIMAL" | "DEC" | "NUMERIC", _) => Decimal { precision: get_parameter(10, 1, 38)?, scale: 0 },
        ("STRING", []) => TypeKind::STRING,
        ("BYTES", []) => TypeKind::BYTES,
        ("CHAR", _) => Char { length: length? },
        ("VARCHAR", _) => VarChar { length: length? },
        ("BINARY", _) => Binary { length: length? },
        ("VARBINARY", _) => VarBinary { length: length? },
        ("BLOB", []) => Blob,
        ("VARIANT", []) => Variant,
        ("DATE", []) => Date,
        ("TIME" | "TIME WITHOUT TIME ZONE", _) => Time { precision: get_parameter(0, 0, 9)? },
        ("TIMESTAMP" | "TIMESTAMP WITHOUT TIME ZONE", _) => Timestamp { precision: precision? },
        ("TIMESTAMP_LTZ" | "TIMESTAMP WITH LOCAL TIME ZONE", _) => LocalZonedTimestamp { precision: precision? },
        _ => return None,
    })
}

/// Splits `timestamp(3) with local time zone` into its upper-case keywords and its numeric parameters.
fn split_parameters(text: &str) -> Option<(String, Vec<u32>)> {
    let (prefix, parameters, suffix) = match text.split_once('(') {
        Some((prefix, rest)) => {
            let (list, suffix) = rest.split_once(')')?;
            (prefix, list.split(',').map(|number| number.trim().parse().ok()).collect::<Option<_>>()?, suffix)
        }
        None => (text, Vec::new(), ""),
    };
    let keywords: Vec<_> = prefix.split_whitespace().chain(suffix.split_whitespace()).collect();
    Some((keywords.join(" ").to_ascii_uppercase(), parameters))
}

impl fmt::Display for DataType {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}{}", self.kind, if self.nullable { "" } else { " NOT NULL" })
    }
}

impl fmt::Display for TypeKind {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Boolean => f.write_str("BOOLEAN"),
            Self::TinyInt => f.write_str("TINYINT"),
            Self::SmallInt => f.write_str("SMALLINT"),
            Self::Int => f.write_str("INT"),
            Self::BigInt => f.write_str("BIGINT"),
            Self::Float => f.write_str("FLOAT"),
            Self::Double => f.write_str("DOUBLE"),
            Self::Decimal { precision, scale } => write!(f, "DECIMAL({precision}, {scale})"),
            Self::Char { length } => write!(f, "CHAR({length})"),
            Self::VarChar { length: MAX_LENGTH } => f.write_str("STRING"),
            Self::VarChar { length } => write!(f, "VARCHAR({length})"),
            Self::Binary { length } => write!(f, "BINARY({length})"),
            Self::VarBinary { length: MAX_LENGTH } => f.write_str("BYTES"),
            Self::VarBinary { length } => write!(f, "VARBINARY({length})"),
            Self::Blob => f.write_str("BLOB"),
            Self::Date => f.write_str("DATE"),
            Self::Time { precision } => write!(f, "TIME({precision})"),
            Self::Timestamp { precision } => write!(f, "TIMESTAMP({precision})"),
            Self::LocalZonedTimestamp { precision } => write!(f, "TIMESTAMP({precision}) WITH LOCAL TIME ZONE"),
            Self::Variant => f.write_str("VARIANT"),
            Self::Array(element) => write!(f, "ARRAY<{element}>"),
            Self::Vector { element, length } => write!(f, "VECTOR<{element}, {length}>"),
            Self::Multiset(element) => write!(f, "MULTISET<{element}>"),
            Self::Map { key, value } => write!(f, "MAP<{key}, {value}>"),
            Self::Row(fields) => {
                write!(f, "ROW<{}>", fields.iter().map(DataField::to_string).collect::<Vec<_>>().join(", "))
            }
            Self::Unknown { text, .. } => f.write_str(text),
        }
    }
}

/// Formats the field's name and type, without the description or default value.
impl fmt::Display for DataField {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "`{}` {}", self.name.replace('`', "``"), self.data_type)
    }
}

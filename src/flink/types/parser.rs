//! Parses a declared or stored type.

use std::collections::HashSet;

use super::{DataType, Field, MAX_DECIMAL_PRECISION, MAX_LENGTH, TypeKind};
use crate::flink::syntax::{Cursor, MAX_DEPTH, ParseResult, Token, fail_at, quote_name, quote_string};

/// The type keywords. A multi-word name precedes any name that is its prefix, so the longest name matches.
const TYPE_NAMES: &[&str] = &[
    "STRING",
    "INT",
    "BIGINT",
    "TIMESTAMP",
    "TIMESTAMP_LTZ",
    "BOOLEAN",
    "TINYINT",
    "SMALLINT",
    "INTEGER",
    "FLOAT",
    "DOUBLE PRECISION",
    "DOUBLE",
    "DECIMAL",
    "DEC",
    "NUMERIC",
    "VARCHAR",
    "CHAR VARYING",
    "CHARACTER VARYING",
    "CHAR",
    "CHARACTER",
    "BYTES",
    "VARBINARY",
    "BINARY VARYING",
    "BINARY",
    "DATE",
    "TIME",
    "ARRAY",
    "MULTISET",
    "MAP",
    "ROW",
    "RAW",
];

/// A parsed value and its SQL text, as Flink rewrites it inside a CAST.
type WithText<T> = (T, String);

impl DataType {
    pub fn parse(cursor: &mut Cursor) -> ParseResult<Self> {
        Ok(Self::parse_with_text(cursor)?.0)
    }

    pub(in crate::flink) fn parse_with_text(cursor: &mut Cursor) -> ParseResult<WithText<Self>> {
        let (kind, mut sql) = cursor.parse_nested(parse_kind)?;
        let mut data_type = kind.nullable();
        loop {
            if cursor.consume_keyword("NOT NULL") {
                data_type.nullable = false;
                sql += " NOT NULL";
            } else {
                cursor.consume_keyword("NULL");
            }
            let Some(suffix) = cursor.consume_one_of(&["ARRAY", "MULTISET"]) else {
                return Ok((data_type, sql));
            };
            data_type = build_collection(suffix, data_type).nullable();
            sql = format!("{suffix}< {sql} >");
            if data_type.depth() > MAX_DEPTH {
                return cursor.fail_depth_exceeded();
            }
        }
    }

    fn depth(&self) -> usize {
        1 + match &self.kind {
            TypeKind::Array(element) | TypeKind::Multiset(element) => element.depth(),
            TypeKind::Map(key, value) => key.depth().max(value.depth()),
            TypeKind::Row(fields) => fields.iter().fold(0, |depth, field| depth.max(field.data_type.depth())),
            _ => 0,
        }
    }
}

fn parse_kind(cursor: &mut Cursor) -> ParseResult<WithText<TypeKind>> {
    use TypeKind::*;
    let attach_summary = |kind: TypeKind| Ok((kind.clone(), format!("{kind:#}")));
    let Some(name) = cursor.consume_one_of(TYPE_NAMES) else {
        return fail_unknown_type(cursor);
    };
    match name {
        "BOOLEAN" => attach_summary(Boolean),
        "TINYINT" => attach_summary(TinyInt),
        "SMALLINT" => attach_summary(SmallInt),
        "INT" | "INTEGER" => Ok((Int, "INTEGER".into())),
        "BIGINT" => attach_summary(BigInt),
        "FLOAT" => attach_summary(Float),
        "DOUBLE" | "DOUBLE PRECISION" => attach_summary(Double),
        "STRING" => attach_summary(TypeKind::STRING),
        "BYTES" => attach_summary(TypeKind::BYTES),
        "DATE" => attach_summary(Date),
        "DECIMAL" | "DEC" | "NUMERIC" => parse_decimal(cursor),
        "CHAR" | "CHARACTER" => parse_sized_type(cursor, "CHAR", Char, 1),
        "VARCHAR" | "CHAR VARYING" | "CHARACTER VARYING" => parse_sized_type(cursor, "VARCHAR", VarChar, MAX_LENGTH),
        "BINARY" => parse_sized_type(cursor, name, Binary, 1),
        "VARBINARY" | "BINARY VARYING" => parse_sized_type(cursor, "VARBINARY", VarBinary, MAX_LENGTH),
        "TIME" | "TIMESTAMP" | "TIMESTAMP_LTZ" => parse_temporal(cursor, name),
        "ARRAY" | "MULTISET" => {
            cursor.expect_token(&Token::Lt)?;
            let (element, sql) = DataType::parse_with_text(cursor)?;
            cursor.expect_token(&Token::Gt)?;
            Ok((build_collection(name, element), format!("{name}< {sql} >")))
        }
        "MAP" => parse_map(cursor),
        "ROW" => parse_row(cursor),
        _ => attach_summary(parse_raw(cursor)?),
    }
}

fn fail_unknown_type<T>(cursor: &Cursor) -> ParseResult<T> {
    let name = cursor.peek_bare_word(0).unwrap_or_default().to_uppercase();
    let alternative = match name.as_str() {
        "TEXT" | "JSON" | "CLOB" => "STRING",
        "BLOB" | "BYTEA" => "BYTES",
        "DATETIME" => "TIMESTAMP(3)",
        "TIMESTAMPTZ" => "TIMESTAMP_LTZ(3)",
        "REAL" => "FLOAT",
        "LONG" => "BIGINT",
        "BOOL" => "BOOLEAN",
        "STRUCT" => "ROW<name TYPE>",
        "INTERVAL" => "a number",
        _ => return cursor.fail_expected("a Flink type, such as STRING, BIGINT or TIMESTAMP(3)"),
    };
    cursor.fail(format!("a Flink column cannot be {name}; use {alternative}"))
}

fn build_collection(name: &str, element: DataType) -> TypeKind {
    match name {
        "ARRAY" => TypeKind::Array(element.into()),
        _ => TypeKind::Multiset(element.into()),
    }
}

/// Parses the optional parenthesized length or precision after `name`.
fn parse_size(cursor: &mut Cursor, name: &str) -> ParseResult<WithText<Option<u32>>> {
    if !cursor.consume_token(&Token::LParen) {
        return Ok((None, name.into()));
    }
    let size = cursor.parse_integer()?;
    cursor.expect_token(&Token::RParen)?;
    Ok((Some(size), format!("{name}({size})")))
}

fn parse_sized_type(
    cursor: &mut Cursor,
    name: &str,
    build_kind: fn(u32) -> TypeKind,
    default_length: u32,
) -> ParseResult<WithText<TypeKind>> {
    let start = cursor.offset();
    match parse_size(cursor, name)? {
        (Some(0), _) => fail_at(start, format!("a {name}'s length must be at least 1")),
        (length, sql) => Ok((build_kind(length.unwrap_or(default_length)), sql)),
    }
}

fn parse_decimal(cursor: &mut Cursor) -> ParseResult<WithText<TypeKind>> {
    let start = cursor.offset();
    if *cursor.peek() != Token::LParen {
        return Ok((TypeKind::Decimal(10, 0), "DECIMAL".into()));
    }
    match cursor.parse_parenthesized(Cursor::parse_integer)?[..] {
        [precision @ (1..)] => Ok((TypeKind::Decimal(precision, 0), format!("DECIMAL({precision})"))),
        [precision @ (1..), scale] if scale <= precision.min(MAX_DECIMAL_PRECISION) => {
            let kind = TypeKind::Decimal(precision, scale);
            Ok((kind.clone(), kind.to_string()))
        }
        _ => fail_at(start, "a DECIMAL requires a precision from 1 to 38, and a scale no greater than the precision"),
    }
}

fn parse_temporal(cursor: &mut Cursor, name: &str) -> ParseResult<WithText<TypeKind>> {
    let (precision, mut sql) = parse_size(cursor, name)?;
    if cursor.is_at("WITH TIME ZONE") {
        return cursor.fail("a Flink column cannot be WITH TIME ZONE; use TIMESTAMP_LTZ");
    }
    let is_local = name == "TIMESTAMP" && cursor.consume_keyword("WITH LOCAL TIME ZONE");
    if is_local {
        sql += " WITH LOCAL TIME ZONE";
    } else {
        cursor.consume_keyword("WITHOUT TIME ZONE");
    }
    let kind = match name {
        "TIME" => TypeKind::Time(precision.unwrap_or(0)),
        "TIMESTAMP" if !is_local => TypeKind::Timestamp(precision.unwrap_or(6)),
        _ => TypeKind::TimestampLtz(precision.unwrap_or(6)),
    };
    Ok((kind, sql))
}

fn parse_map(cursor: &mut Cursor) -> ParseResult<WithText<TypeKind>> {
    cursor.expect_token(&Token::Lt)?;
    let (key, key_sql) = DataType::parse_with_text(cursor)?;
    cursor.expect_token(&Token::Comma)?;
    let (value, value_sql) = DataType::parse_with_text(cursor)?;
    cursor.expect_token(&Token::Gt)?;
    let sql = format!("MAP< {key_sql}, {value_sql} >");
    Ok((TypeKind::Map(key.into(), value.into()), sql))
}

fn parse_row(cursor: &mut Cursor) -> ParseResult<WithText<TypeKind>> {
    // The tokenizer reads the `<>` of an empty row as a single `Neq` token.
    if cursor.consume_token(&Token::Neq) {
        return Ok((TypeKind::Row(Vec::new()), "ROW<>".into()));
    }
    let (open_text, close_text, closing_token) = if cursor.consume_token(&Token::LParen) {
        ("(", ")", Token::RParen)
    } else {
        cursor.expect_token(&Token::Lt)?;
        ("< ", " >", Token::Gt)
    };
    let mut names = HashSet::new();
    let mut field_sqls = Vec::new();
    let fields = cursor.parse_list_until(&closing_token, |cursor| {
        let start = cursor.offset();
        let name = cursor.parse_name()?;
        if !names.insert(name.clone()) {
            return fail_at(start, "the row already has a field of this name");
        }
        let (data_type, sql) = DataType::parse_with_text(cursor)?;
        field_sqls.push(format!("{} {sql}", quote_name(&name)));
        let has_comment = cursor.consume_keyword("COMMENT") || cursor.is_at_string();
        Ok(Field { name, data_type, comment: has_comment.then(|| cursor.parse_string()).transpose()? })
    })?;
    let sql = format!("ROW{open_text}{}{close_text}", field_sqls.join(", "));
    Ok((TypeKind::Row(fields), sql))
}

fn parse_raw(cursor: &mut Cursor) -> ParseResult<TypeKind> {
    let start = cursor.offset();
    match &cursor.parse_parenthesized(Cursor::parse_string)?[..] {
        [class, snapshot] => Ok(TypeKind::Other(format!("RAW({}, {})", quote_string(class), quote_string(snapshot)))),
        _ => fail_at(start, "RAW requires a class and a serializer snapshot"),
    }
}

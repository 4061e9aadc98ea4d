//! Parses the parts that many statements share: names, guards, comments and options.

use crate::flink::Options;
use crate::flink::syntax::{Cursor, ParseResult, Token, fail_at};
use crate::secrets::MASK;
use crate::secrets::sql::has_masked_embedded_secret;
use crate::sql::ast::{DatabaseName, Guard, Name};

/// Parses up to `max_parts` names separated by periods.
fn parse_dotted_name(cursor: &mut Cursor, max_parts: usize) -> ParseResult<Vec<String>> {
    let mut parts = vec![cursor.parse_name()?];
    while parts.len() < max_parts && cursor.consume_token(&Token::Period) {
        parts.push(cursor.parse_name()?);
    }
    Ok(parts)
}

fn build_database_name(mut parts: Vec<String>) -> DatabaseName {
    DatabaseName { database: parts.pop(), catalog: parts.pop() }
}

pub fn parse_database_name(cursor: &mut Cursor) -> ParseResult<DatabaseName> {
    parse_dotted_name(cursor, 2).map(build_database_name)
}

pub fn parse_name(cursor: &mut Cursor) -> ParseResult<Name> {
    let mut parts = parse_dotted_name(cursor, 3)?;
    let name = parts.pop().unwrap_or_default();
    Ok(Name { parent: build_database_name(parts), name })
}

pub fn parse_guard(cursor: &mut Cursor, guard: Guard) -> Option<Guard> {
    let keywords = match guard {
        Guard::IfExists => "IF EXISTS",
        Guard::IfNotExists => "IF NOT EXISTS",
    };
    cursor.consume_keyword(keywords).then_some(guard)
}

/// Parses `('key' = 'value', …)`. For a duplicate key the last value is used, as in Flink.
pub fn parse_options(cursor: &mut Cursor) -> ParseResult<Options> {
    cursor.expect_token(&Token::LParen)?;
    Ok(cursor.parse_list_until(&Token::RParen, parse_option)?.into_iter().collect())
}

pub fn parse_option(cursor: &mut Cursor) -> ParseResult<(String, String)> {
    let key = cursor.parse_string()?;
    cursor.expect_token(&Token::Eq)?;
    Ok((key, parse_option_value(cursor)?))
}

pub fn parse_option_value(cursor: &mut Cursor) -> ParseResult<String> {
    let start = cursor.offset();
    let value = cursor.parse_string()?;
    if value.contains(MASK) { reject_masked_secret(start) } else { Ok(value) }
}

pub fn reject_masked_secret<T>(offset: usize) -> ParseResult<T> {
    fail_at(offset, format!("{MASK} is a masked secret; specify the real value, which --show-secrets prints"))
}

pub fn parse_comment(cursor: &mut Cursor) -> ParseResult<Option<String>> {
    if !cursor.consume_keyword("COMMENT") {
        return Ok(None);
    }
    let start = cursor.offset();
    let comment = cursor.parse_string()?;
    if has_masked_embedded_secret(&comment) { reject_masked_secret(start) } else { Ok(Some(comment)) }
}

pub fn parse_with_clause(cursor: &mut Cursor) -> ParseResult<Options> {
    if cursor.consume_keyword("WITH") { parse_options(cursor) } else { Ok(Options::new()) }
}

//! Parses SHOW and DESCRIBE.

use super::names::{parse_database_name, parse_name, parse_option_value};
use crate::flink::Options;
use crate::flink::syntax::{Cursor, ParseResult, SyntaxError, Token, fail_at};
use crate::sql::ast::{Command, DatabaseAction, DatabaseName, Listing, Pattern, SessionAction, TableAction};
use regex::RegexBuilder;

const SUBJECTS: &[&str] = &[
    "DATABASES",
    "TABLES",
    "VIEWS",
    "FUNCTIONS",
    "USER FUNCTIONS",
    "COLUMNS",
    "PARTITIONS",
    "TBLPROPERTIES",
    "CREATE TABLE",
    "CREATE VIEW",
    "CATALOGS",
    "CURRENT CATALOG",
    "CURRENT DATABASE",
];

pub fn parse_show(cursor: &mut Cursor) -> ParseResult<Command> {
    Ok(match cursor.expect_one_of(SUBJECTS)? {
        "DATABASES" => {
            let catalog = cursor.consume_one_of(&["FROM", "IN"]).map(|_| cursor.parse_name()).transpose()?;
            let action = DatabaseAction::List(Listing::Databases, parse_pattern(cursor)?);
            Command::Database(DatabaseName { catalog, database: None }, action)
        }
        "TABLES" => parse_listing(cursor, Listing::Tables)?,
        "VIEWS" => parse_listing(cursor, Listing::Views)?,
        "FUNCTIONS" | "USER FUNCTIONS" => parse_listing(cursor, Listing::Functions)?,
        "COLUMNS" => {
            cursor.expect_one_of(&["FROM", "IN"])?;
            Command::Table(parse_name(cursor)?, TableAction::Describe(parse_pattern(cursor)?))
        }
        "PARTITIONS" => Command::Table(parse_name(cursor)?, TableAction::ShowPartitions(parse_partition_spec(cursor)?)),
        "TBLPROPERTIES" => {
            Command::Table(parse_name(cursor)?, TableAction::ShowProperties(parse_property_key(cursor)?))
        }
        "CREATE TABLE" | "CREATE VIEW" => {
            Command::Table(parse_name(cursor)?, TableAction::ShowCreate(parse_hints(cursor)?))
        }
        "CATALOGS" => Command::Session(SessionAction::ShowCatalogs),
        "CURRENT CATALOG" => Command::Session(SessionAction::ShowCurrentCatalog),
        _ => Command::Session(SessionAction::ShowCurrentDatabase),
    })
}

pub fn parse_describe(cursor: &mut Cursor) -> ParseResult<Command> {
    // `DATABASE`, `TABLE` and `EXTENDED` are also valid table names, so each is a keyword only before another word.
    let mut consume_modifier = |word| matches!(cursor.peek_nth(1), Token::Word { .. }) && cursor.consume_keyword(word);
    let is_database = consume_modifier("DATABASE");
    consume_modifier("TABLE");
    consume_modifier("EXTENDED");
    Ok(if is_database {
        Command::Database(parse_database_name(cursor)?, DatabaseAction::Describe)
    } else {
        Command::Table(parse_name(cursor)?, TableAction::Describe(None))
    })
}

fn parse_listing(cursor: &mut Cursor, listing: Listing) -> ParseResult<Command> {
    let database = cursor.consume_one_of(&["FROM", "IN"]).map(|_| parse_database_name(cursor)).transpose()?;
    Ok(Command::Database(database.unwrap_or_default(), DatabaseAction::List(listing, parse_pattern(cursor)?)))
}

fn parse_pattern(cursor: &mut Cursor) -> ParseResult<Option<Pattern>> {
    let Some(operator) = cursor.consume_one_of(&["LIKE", "ILIKE", "NOT LIKE", "NOT ILIKE"]) else {
        return Ok(None);
    };
    let start = cursor.offset();
    let like_pattern = cursor.parse_string()?;
    let mut chars = like_pattern.chars();
    let mut regex = String::from("(?s)^");
    while let Some(ch) = chars.next() {
        regex += &match ch {
            '%' => ".*".into(),
            '_' => ".".into(),
            '\\' => regex::escape(&chars.next().unwrap_or(ch).to_string()),
            _ => regex::escape(&ch.to_string()),
        };
    }
    match RegexBuilder::new(&(regex + "$")).case_insensitive(operator.ends_with("ILIKE")).build() {
        Ok(regex) => Ok(Some(Pattern { regex, negated: operator.starts_with("NOT") })),
        Err(_) => fail_at(start, "this pattern is too long"),
    }
}

fn parse_property_key(cursor: &mut Cursor) -> ParseResult<Option<String>> {
    if !cursor.consume_token(&Token::LParen) {
        return Ok(None);
    }
    let key = cursor.parse_string()?;
    cursor.expect_token(&Token::RParen)?;
    Ok(Some(key))
}

fn parse_partition_spec(cursor: &mut Cursor) -> ParseResult<Vec<(String, String)>> {
    if !cursor.consume_keyword("PARTITION") {
        return Ok(Vec::new());
    }
    cursor.parse_parenthesized(|cursor| {
        let key = cursor.parse_name()?;
        cursor.expect_token(&Token::Eq)?;
        let sign = if cursor.consume_token(&Token::Minus) { "-" } else { "" };
        if let Token::Number(digits) = cursor.peek() {
            let value = format!("{sign}{digits}");
            cursor.advance();
            return Ok((key, value));
        }
        Ok((key, cursor.parse_string()?))
    })
}

/// Returns the merged options of the `/*+ OPTIONS(…) */` hints at `cursor`.
fn parse_hints(cursor: &mut Cursor) -> ParseResult<Options> {
    let parse_hint_option = |cursor: &mut Cursor| {
        let key = if cursor.is_at_string() { cursor.parse_string()? } else { cursor.parse_name()? };
        cursor.expect_token(&Token::Eq)?;
        Ok((key, parse_option_value(cursor)?))
    };
    let parse_hint = |cursor: &mut Cursor| {
        cursor.expect_keyword("OPTIONS")?;
        cursor.parse_parenthesized(parse_hint_option)
    };
    let mut options = Options::new();
    for (start, text) in cursor.list_hints() {
        let hints = Cursor::parse_all(text, |cursor| cursor.parse_list(parse_hint));
        let hints = hints.map_err(|error| SyntaxError { offset: start + error.offset, ..error })?;
        options.extend(hints.into_iter().flatten());
    }
    Ok(options)
}

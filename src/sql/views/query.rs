//! Parses the parts of a query that determine its columns: the select lists and the `FROM` clauses.

use std::ops::Range;

use crate::flink::Expression;
use crate::flink::syntax::{Cursor, ParseResult, Token};
use crate::sql::ast::Name;
use crate::sql::parser::parse_name;

const SET_OPERATORS: &[&str] = &["UNION", "INTERSECT", "EXCEPT"];
const TRAILING_CLAUSE_KEYWORDS: &[&str] = &["WHERE", "GROUP", "HAVING", "ORDER", "LIMIT"];
const JOIN_KINDS: &[&str] = &["INNER", "CROSS", "LEFT", "RIGHT", "FULL"];

/// One or more `SELECT` clauses combined by set operators.
pub struct Query(pub Vec<Select>);

pub struct Select {
    pub items: Vec<Item>,
    pub sources: Vec<Source>,
    /// Whether a skipped clause contains a subquery, whose table names are not parsed.
    pub has_unparsed_tables: bool,
}

pub enum Item {
    /// `*`, or `alias.*`.
    Wildcard {
        alias: Option<String>,
        span: Range<usize>,
    },
    Column {
        expression: Expression,
        alias: Option<String>,
    },
}

pub struct Source {
    pub origin: Origin,
    pub alias: Option<String>,
    /// Whether an outer join may produce nulls in this source's columns.
    pub is_nullable: bool,
}

pub enum Origin {
    Table(Name, Range<usize>),
    /// A table inside TUMBLE, HOP, CUMULATE or SESSION.
    Windowed(Name, Range<usize>),
    Query(Query),
}

impl Query {
    /// Parses `text`. Returns `None` if the query uses unsupported syntax.
    pub fn parse(text: &str) -> Option<Self> {
        Cursor::parse_all(text, parse_query).ok()
    }
}

fn parse_query(cursor: &mut Cursor) -> ParseResult<Query> {
    let mut selects = vec![cursor.parse_nested(parse_select)?];
    while cursor.consume_one_of(SET_OPERATORS).is_some() {
        cursor.consume_one_of(&["DISTINCT", "ALL"]);
        selects.push(cursor.parse_nested(parse_select)?);
    }
    Ok(Query(selects))
}

fn parse_select(cursor: &mut Cursor) -> ParseResult<Select> {
    cursor.expect_keyword("SELECT")?;
    cursor.consume_one_of(&["DISTINCT", "ALL"]);
    let items = cursor.parse_list(parse_item)?;
    let sources = if cursor.consume_keyword("FROM") { parse_sources(cursor)? } else { Vec::new() };
    let has_subquery = cursor.is_at_any(TRAILING_CLAUSE_KEYWORDS) && skip_clauses(cursor)?;
    Ok(Select { items, sources, has_unparsed_tables: has_subquery })
}

/// Skips to the end of the current `SELECT` or enclosing parentheses. Returns whether a subquery was skipped.
fn skip_clauses(cursor: &mut Cursor) -> ParseResult<bool> {
    let (mut depth, mut has_subquery) = (0, false);
    loop {
        match cursor.peek() {
            Token::End => return Ok(has_subquery),
            token if depth == 0 && (*token == Token::RParen || cursor.is_at_any(SET_OPERATORS)) => {
                return Ok(has_subquery);
            }
            Token::LParen => depth += 1,
            Token::RParen => depth -= 1,
            _ if cursor.is_at_any(&["ROLLUP", "CUBE", "GROUPING"]) => {
                let keyword = cursor.peek_bare_word(0).unwrap_or_default();
                return cursor.fail(format!("{keyword} is not supported, because it makes columns nullable"));
            }
            _ => has_subquery |= cursor.is_at("SELECT"),
        }
        cursor.advance();
    }
}

fn parse_item(cursor: &mut Cursor) -> ParseResult<Item> {
    let start = cursor.offset();
    let mut qualifier = None;
    if *cursor.peek_nth(1) == Token::Period && *cursor.peek_nth(2) == Token::Mul {
        qualifier = Some(cursor.parse_name()?);
        cursor.advance();
    }
    if cursor.consume_token(&Token::Mul) {
        return Ok(Item::Wildcard { alias: qualifier, span: start..cursor.end_offset() });
    }
    let expression = Expression::parse(cursor)?;
    if cursor.consume_keyword("OVER") {
        cursor.expect_token(&Token::LParen)?;
        skip_clauses(cursor)?;
        cursor.expect_token(&Token::RParen)?;
    }
    Ok(Item::Column { expression, alias: parse_alias(cursor)? })
}

fn parse_alias(cursor: &mut Cursor) -> ParseResult<Option<String>> {
    let is_clause = [SET_OPERATORS, TRAILING_CLAUSE_KEYWORDS, JOIN_KINDS, &["FROM", "JOIN", "NATURAL", "ON"]]
        .iter()
        .any(|keywords| cursor.is_at_any(keywords));
    let has_alias = cursor.consume_keyword("AS") || (matches!(cursor.peek(), Token::Word { .. }) && !is_clause);
    has_alias.then(|| cursor.parse_name()).transpose()
}

fn parse_sources(cursor: &mut Cursor) -> ParseResult<Vec<Source>> {
    let mut sources = vec![parse_source(cursor)?];
    loop {
        let kind = cursor.consume_one_of(JOIN_KINDS);
        if kind.is_some() {
            cursor.consume_keyword("OUTER");
            cursor.expect_keyword("JOIN")?;
        } else if !cursor.consume_keyword("JOIN") && !cursor.consume_token(&Token::Comma) {
            return Ok(sources);
        }
        if matches!(kind, Some("RIGHT" | "FULL")) {
            sources.iter_mut().for_each(|source| source.is_nullable = true);
        }
        sources.push(Source { is_nullable: matches!(kind, Some("LEFT" | "FULL")), ..parse_source(cursor)? });
        if cursor.consume_keyword("ON") {
            Expression::parse(cursor)?;
        }
    }
}

fn parse_source(cursor: &mut Cursor) -> ParseResult<Source> {
    let mut default_alias = None;
    let origin = if cursor.consume_token(&Token::LParen) {
        let subquery = parse_query(cursor)?;
        cursor.expect_token(&Token::RParen)?;
        Origin::Query(subquery)
    } else if cursor.consume_keyword("TABLE") {
        parse_window(cursor)?
    } else {
        let (name, span) = parse_table(cursor)?;
        if cursor.consume_keyword("FOR SYSTEM_TIME AS OF") {
            Expression::parse(cursor)?;
        }
        default_alias = Some(name.name.clone());
        Origin::Table(name, span)
    };
    Ok(Source { origin, alias: parse_alias(cursor)?.or(default_alias), is_nullable: false })
}

fn parse_table(cursor: &mut Cursor) -> ParseResult<(Name, Range<usize>)> {
    let start = cursor.offset();
    Ok((parse_name(cursor)?, start..cursor.end_offset()))
}

/// Parses `(TUMBLE(TABLE t, …))`.
fn parse_window(cursor: &mut Cursor) -> ParseResult<Origin> {
    cursor.expect_token(&Token::LParen)?;
    cursor.expect_one_of(&["TUMBLE", "HOP", "CUMULATE", "SESSION"])?;
    cursor.expect_token(&Token::LParen)?;
    cursor.expect_keyword("TABLE")?;
    let (name, span) = parse_table(cursor)?;
    skip_clauses(cursor)?;
    cursor.expect_token(&Token::RParen)?;
    cursor.expect_token(&Token::RParen)?;
    Ok(Origin::Windowed(name, span))
}

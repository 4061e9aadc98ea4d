//! Skips the text that Skep does not parse: the statements that only Flink can run, and a view's query.

use crate::flink::syntax::{Cursor, ParseResult, Token, fail_at};
use crate::sql::ast::{Command, Effect, FlinkStatement};

pub fn is_at_end(cursor: &Cursor) -> bool {
    matches!(cursor.peek(), Token::Semicolon | Token::End)
}

/// Skips the rest of a statement, and returns its text.
pub fn skip_to_end<'a>(cursor: &mut Cursor<'a>) -> ParseResult<&'a str> {
    let start = cursor.offset();
    let mut open_parentheses = Vec::new();
    while !is_at_end(cursor) {
        match cursor.peek() {
            Token::LParen => open_parentheses.push(cursor.offset()),
            Token::RParen if open_parentheses.pop().is_none() => {
                return cursor.fail("unmatched closing parenthesis");
            }
            // Detect a missing semicolon, which would otherwise merge the next statement into the current statement.
            _ if cursor.is_at_any(&["CREATE TABLE", "ALTER TABLE", "DROP TABLE", "CREATE VIEW"]) => {
                return cursor.fail_expected("';' before this statement");
            }
            _ => {}
        }
        cursor.advance();
    }
    // Include a trailing hint in the statement's text, but exclude other trailing comments.
    let end = cursor.list_hints().last().map_or(cursor.end_offset(), |(offset, hint)| offset + hint.len() + "*/".len());
    match open_parentheses.pop() {
        Some(offset) => fail_at(offset, "unmatched opening parenthesis"),
        None => Ok(&cursor.source()[start..end.max(start)]),
    }
}

/// Parses the remainder of the Flink-only statement that starts at byte offset `start`.
pub fn parse_flink_statement(cursor: &mut Cursor, start: usize, kind: &str, effect: Effect) -> ParseResult<Command> {
    skip_to_end(cursor)?;
    let text = cursor.source()[start..cursor.end_offset().max(start)].into();
    Ok(Command::NeedsFlink(FlinkStatement { kind: kind.into(), text, effect }))
}

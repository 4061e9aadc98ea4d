//! Splits a script into statements and parses each statement.

mod names;
mod show;
mod skip;
mod table;

pub(super) use self::names::parse_name;
use self::names::{
    parse_comment, parse_database_name, parse_guard, parse_option_value, parse_options, parse_with_clause,
};
use self::skip::{is_at_end, parse_flink_statement, skip_to_end};
use super::ast::*;
use crate::flink::DataType;
use crate::flink::syntax::{Cursor, ParseResult, Token, fail_at};
use crate::secrets::sql::has_masked_secret;

/// The leading keywords of statements that only Flink can run. A statement set consists of several such statements.
#[rustfmt::skip]
const FLINK_ONLY_KEYWORDS: &[&str] = &[
    "INSERT", "SELECT", "WITH", "VALUES", "UPDATE", "DELETE", "TRUNCATE", "EXPLAIN", "EXECUTE", "COMPILE", "CALL",
    "ANALYZE", "BEGIN", "END", "REPLACE", "CREATE OR REPLACE TABLE", "CREATE TEMPORARY", "ALTER TEMPORARY",
    "DROP TEMPORARY", "CREATE MATERIALIZED", "ALTER MATERIALIZED", "DROP MATERIALIZED", "ADD JAR", "REMOVE JAR",
    "SHOW JARS", "LOAD MODULE", "UNLOAD MODULE", "USE MODULES", "SHOW MODULES", "SHOW FULL MODULES", "SHOW JOBS",
    "STOP JOB", "SHOW PROCEDURES",
];

type GuardedCommand = (Option<Guard>, Command);

/// Parses a whole script. The last statement needs no semicolon.
pub fn parse(script: &str) -> ParseResult<Vec<Statement>> {
    let mut cursor = Cursor::new(script)?;
    let mut statements = Vec::new();
    loop {
        while cursor.consume_token(&Token::Semicolon) {}
        if *cursor.peek() == Token::End {
            return Ok(statements);
        }
        let offset = cursor.offset();
        let (guard, command) = parse_command(&mut cursor)?;
        // An unquoted `SET key=value` is terminated by the end of the line.
        if !is_at_end(&cursor) && !matches!(command, Command::Session(SessionAction::Set(..))) {
            return cursor.fail_expected("';' to end the statement");
        }
        statements.push(Statement { offset, guard, command });
    }
}

/// Returns whether `text` ends at a statement boundary, so that the shell need not read more input.
pub fn is_complete(text: &str) -> bool {
    let Ok(mut cursor) = Cursor::new(text) else {
        return false;
    };
    while *cursor.peek_nth(1) != Token::End {
        cursor.advance();
    }
    is_at_end(&cursor)
}

/// Parses the tokens after the keywords `kind` that determine the statement's `Effect`.
fn parse_effect(cursor: &mut Cursor, kind: &str) -> ParseResult<Effect> {
    Ok(match kind {
        "CREATE TEMPORARY" if cursor.consume_one_of(&["TABLE", "VIEW"]).is_some() => {
            parse_guard(cursor, Guard::IfNotExists);
            Effect::CreatesTemporary(parse_name(cursor)?)
        }
        "DROP TEMPORARY" if cursor.consume_one_of(&["TABLE", "VIEW"]).is_some() => {
            parse_guard(cursor, Guard::IfExists);
            Effect::DropsTemporary(parse_name(cursor)?)
        }
        "CALL" | "ALTER MATERIALIZED" => Effect::WritesUnnamedTables,
        "EXECUTE" if cursor.is_at("PLAN") => Effect::WritesUnnamedTables,
        "INSERT"
        | "UPDATE"
        | "EXECUTE"
        | "COMPILE"
        | "BEGIN"
        | "REPLACE"
        | "CREATE OR REPLACE TABLE"
        | "CREATE MATERIALIZED" => Effect::WritesRows,
        // The Hive dialect allows `WITH … INSERT`.
        "WITH" => Effect::WritesRows,
        _ => Effect::None,
    })
}

fn parse_command(cursor: &mut Cursor) -> ParseResult<GuardedCommand> {
    let start = cursor.offset();
    if let Some(kind) = cursor.consume_one_of(FLINK_ONLY_KEYWORDS) {
        // After EXPLAIN, CREATE TABLE does not indicate a missing semicolon.
        if kind == "EXPLAIN" {
            cursor.consume_one_of(&["CREATE TABLE", "PLAN FOR CREATE TABLE"]);
        }
        let effect = parse_effect(cursor, kind)?;
        return Ok((None, parse_flink_statement(cursor, start, kind, effect)?));
    }
    if *cursor.peek() == Token::LParen {
        return Ok((None, parse_flink_statement(cursor, start, "a query", Effect::None)?));
    }
    let verbs = ["CREATE", "ALTER", "DROP", "SHOW", "DESCRIBE", "DESC", "USE", "SET", "RESET"];
    let command = match cursor.expect_one_of(&verbs)? {
        "CREATE" => return parse_create(cursor),
        "ALTER" => return parse_alter(cursor),
        "DROP" => return parse_drop(cursor),
        "SHOW" => show::parse_show(cursor)?,
        "DESCRIBE" | "DESC" => show::parse_describe(cursor)?,
        "USE" if cursor.consume_keyword("CATALOG") => Command::Session(SessionAction::UseCatalog(cursor.parse_name()?)),
        "USE" => Command::Session(SessionAction::UseDatabase(parse_database_name(cursor)?)),
        "SET" => Command::Session(parse_set(cursor)?),
        _ => Command::Session(parse_reset(cursor)?),
    };
    Ok((None, command))
}

fn parse_create(cursor: &mut Cursor) -> ParseResult<GuardedCommand> {
    let object_type = cursor.expect_one_of(&["TABLE", "VIEW", "DATABASE", "FUNCTION", "CATALOG"])?;
    let guard = parse_guard(cursor, Guard::IfNotExists);
    let command = match object_type {
        "TABLE" => table::parse_create_table(cursor)?,
        "VIEW" => Command::Table(parse_name(cursor)?, TableAction::CreateView(parse_view(cursor)?)),
        "FUNCTION" => Command::Function(parse_name(cursor)?, FunctionAction::Create(parse_function(cursor)?)),
        "DATABASE" => {
            let name = parse_database_name(cursor)?;
            Command::Database(
                name,
                DatabaseAction::Create { comment: parse_comment(cursor)?, options: parse_with_clause(cursor)? },
            )
        }
        _ => {
            let name = cursor.parse_name()?;
            parse_comment(cursor)?;
            Command::Session(SessionAction::CreateCatalog(name, parse_with_clause(cursor)?))
        }
    };
    Ok((guard, command))
}

fn parse_alter(cursor: &mut Cursor) -> ParseResult<GuardedCommand> {
    let object_type = cursor.expect_one_of(&["TABLE", "VIEW", "DATABASE", "FUNCTION"])?;
    let guard = if object_type == "VIEW" { None } else { parse_guard(cursor, Guard::IfExists) };
    if object_type == "DATABASE" {
        let name = parse_database_name(cursor)?;
        cursor.expect_keyword("SET")?;
        return Ok((guard, Command::Database(name, DatabaseAction::Set(parse_options(cursor)?))));
    }
    let target = parse_name(cursor)?;
    let action = match object_type {
        "FUNCTION" => {
            return Ok((guard, Command::Function(target, FunctionAction::Alter(parse_function(cursor)?))));
        }
        "TABLE" if cursor.consume_keyword("RENAME TO") => TableAction::Rename(TableKind::Table, parse_name(cursor)?),
        "TABLE" => TableAction::Alter(table::parse_alter_operation(cursor)?.into()),
        _ if cursor.consume_keyword("RENAME TO") => TableAction::Rename(TableKind::View, parse_name(cursor)?),
        _ => TableAction::ReplaceView(parse_view(cursor)?),
    };
    Ok((guard, Command::Table(target, action)))
}

fn parse_drop(cursor: &mut Cursor) -> ParseResult<GuardedCommand> {
    let object_type = cursor.expect_one_of(&["TABLE", "VIEW", "DATABASE", "FUNCTION", "CATALOG"])?;
    let guard = parse_guard(cursor, Guard::IfExists);
    let command = match object_type {
        "TABLE" => Command::Table(parse_name(cursor)?, TableAction::Drop(TableKind::Table)),
        "VIEW" => Command::Table(parse_name(cursor)?, TableAction::Drop(TableKind::View)),
        "FUNCTION" => Command::Function(parse_name(cursor)?, FunctionAction::Drop),
        "CATALOG" => Command::Session(SessionAction::DropCatalog(cursor.parse_name()?)),
        _ => {
            let name = parse_database_name(cursor)?;
            let cascade = cursor.consume_one_of(&["RESTRICT", "CASCADE"]) == Some("CASCADE");
            Command::Database(name, DatabaseAction::Drop { cascade })
        }
    };
    Ok((guard, command))
}

fn parse_view(cursor: &mut Cursor) -> ParseResult<View> {
    let mut columns = Vec::new();
    if *cursor.peek() == Token::LParen {
        columns = cursor.parse_parenthesized(|cursor| {
            let name = cursor.parse_name()?;
            let is_typed = matches!(cursor.peek(), Token::Word { .. });
            Ok((name, is_typed.then(|| DataType::parse(cursor)).transpose()?))
        })?;
    }
    let comment = parse_comment(cursor)?;
    cursor.expect_keyword("AS")?;
    if *cursor.peek() != Token::LParen && !cursor.is_at_any(&["SELECT", "WITH", "VALUES", "TABLE"]) {
        return cursor.fail_expected("a query");
    }
    let start = cursor.offset();
    let query = skip_to_end(cursor)?;
    if has_masked_secret(query) {
        return names::reject_masked_secret(start);
    }
    Ok(View { columns, comment, query: query.into() })
}

fn parse_function(cursor: &mut Cursor) -> ParseResult<Function> {
    cursor.expect_keyword("AS")?;
    let class = cursor.parse_string()?;
    let mut language = Language::Java;
    if cursor.consume_keyword("LANGUAGE") {
        language = match cursor.expect_one_of(&["JAVA", "SCALA", "PYTHON"])? {
            "JAVA" => Language::Java,
            "SCALA" => Language::Scala,
            _ => Language::Python,
        };
    }
    let mut jars = Vec::new();
    if language != Language::Python && cursor.consume_keyword("USING") {
        jars = cursor.parse_list(|cursor| {
            cursor.expect_keyword("JAR")?;
            parse_option_value(cursor)
        })?;
    }
    Ok(Function { class, language, jars })
}

fn parse_set(cursor: &mut Cursor) -> ParseResult<SessionAction> {
    if is_at_end(cursor) {
        return Ok(SessionAction::ShowSettings);
    }
    if cursor.is_at_string() {
        let (key, value) = names::parse_option(cursor)?;
        return if is_at_end(cursor) { Ok(SessionAction::Set(key, value)) } else { cursor.fail_expected("';'") };
    }
    // Parse the legacy form `SET key=value;` as raw text, because the lexer treats `//` in a URL as a comment.
    let start = cursor.offset();
    let line = cursor.source()[start..].lines().next().unwrap_or_default();
    let (setting, trailing_text) = line.split_once(';').unwrap_or((line, ""));
    while !is_at_end(cursor) && cursor.offset() < start + setting.len() {
        cursor.advance();
    }
    let hides_statement = cursor.offset() != start + setting.len();
    let trailing_text = trailing_text.trim();
    match setting.split_once('=') {
        Some((key, value)) if !hides_statement || trailing_text.is_empty() || trailing_text.starts_with("--") => {
            Ok(SessionAction::Set(key.trim().into(), value.trim().into()))
        }
        _ => fail_at(start, "expected 'key' = 'value'"),
    }
}

fn parse_reset(cursor: &mut Cursor) -> ParseResult<SessionAction> {
    let key = if cursor.is_at_string() { cursor.parse_string()? } else { skip_to_end(cursor)?.into() };
    Ok(SessionAction::Reset(Some(key).filter(|key| !key.is_empty())))
}

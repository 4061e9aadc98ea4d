//! Parses CREATE TABLE and ALTER TABLE.

use super::names::{parse_comment, parse_name, parse_options, parse_with_clause};
use super::skip::parse_flink_statement;
use crate::flink::syntax::{Cursor, ParseResult, Token, fail_at};
use crate::flink::{
    AlterOp, Column, ColumnKind, DataType, Definition, Elements, Expression, Feature, Like, MergeStrategy, Position,
    PrimaryKey, Watermark,
};
use crate::sql::ast::{Command, Effect, TableAction};

const FEATURES: &[(&str, Feature)] = &[
    ("ALL", Feature::All),
    ("CONSTRAINTS", Feature::Constraints),
    ("DISTRIBUTION", Feature::Distribution),
    ("GENERATED", Feature::Generated),
    ("METADATA", Feature::Metadata),
    ("OPTIONS", Feature::Options),
    ("PARTITIONS", Feature::Partitions),
    ("WATERMARKS", Feature::Watermarks),
];

/// Parses the remainder of a statement after `CREATE TABLE [IF NOT EXISTS]`.
pub fn parse_create_table(cursor: &mut Cursor) -> ParseResult<Command> {
    let start = cursor.offset();
    let target = parse_name(cursor)?;
    let mut definition = Definition::default();
    if *cursor.peek() == Token::LParen {
        cursor.parse_parenthesized(|cursor| parse_element(cursor, &mut definition.elements).map(drop))?;
    }
    definition.comment = parse_comment(cursor)?.unwrap_or_default();
    definition.is_distributed = parse_distribution(cursor)?;
    if cursor.consume_keyword("PARTITIONED BY") {
        definition.partition_keys = cursor.parse_parenthesized(Cursor::parse_name)?;
    }
    definition.is_distributed |= parse_distribution(cursor)?;
    definition.options = parse_with_clause(cursor)?;
    if cursor.consume_keyword("AS") {
        return parse_flink_statement(cursor, start, "CREATE TABLE AS", Effect::WritesRows);
    }
    let like_clause =
        if cursor.consume_keyword("LIKE") { Some((parse_name(cursor)?, parse_like_options(cursor)?)) } else { None };
    Ok(Command::Table(target, TableAction::Create(definition.into(), like_clause)))
}

/// Parses an optional `DISTRIBUTED` clause. Returns whether the clause was present.
fn parse_distribution(cursor: &mut Cursor) -> ParseResult<bool> {
    if !cursor.consume_keyword("DISTRIBUTED") {
        return Ok(false);
    }
    if !cursor.is_at("INTO") {
        cursor.expect_keyword("BY")?;
        cursor.consume_one_of(&["HASH", "RANGE"]);
        cursor.parse_parenthesized(Cursor::parse_name)?;
    }
    if cursor.consume_keyword("INTO") {
        cursor.parse_integer()?;
        cursor.expect_keyword("BUCKETS")?;
    }
    Ok(true)
}

fn parse_like_options(cursor: &mut Cursor) -> ParseResult<Like> {
    let mut like_options = Like::default();
    if !cursor.consume_token(&Token::LParen) {
        return Ok(like_options);
    }
    while !cursor.consume_token(&Token::RParen) {
        let merge_strategy = match cursor.expect_one_of(&["INCLUDING", "EXCLUDING", "OVERWRITING"])? {
            "INCLUDING" => MergeStrategy::Including,
            "EXCLUDING" => MergeStrategy::Excluding,
            _ => MergeStrategy::Overwriting,
        };
        let Some(&(name, feature)) = FEATURES.iter().find(|(name, _)| cursor.is_at(name)) else {
            let names: Vec<_> = FEATURES.iter().map(|(name, _)| *name).collect();
            return cursor.fail_expected(&format!("one of {}", names.join(", ")));
        };
        if merge_strategy == MergeStrategy::Overwriting && !feature.can_be_overwritten() {
            return cursor.fail(format!("{name} can be included or excluded, but not overwritten"));
        }
        if like_options.0.iter().any(|(_, other)| *other == feature) {
            return cursor.fail(format!("{name} is specified twice"));
        }
        cursor.advance();
        like_options.0.push((merge_strategy, feature));
        cursor.consume_token(&Token::Comma);
    }
    Ok(like_options)
}

/// Parses a column, watermark or primary key into `elements`. Returns whether the element is a column.
fn parse_element(cursor: &mut Cursor, elements: &mut Elements) -> ParseResult<bool> {
    let start = cursor.offset();
    if cursor.consume_keyword("WATERMARK FOR") {
        let column = cursor.parse_name()?;
        if *cursor.peek() == Token::Period {
            return cursor.fail("a watermark cannot be for a nested field; add a computed column for it");
        }
        cursor.expect_keyword("AS")?;
        let expression = Expression::parse(cursor)?.text().into();
        if elements.watermark.replace(Watermark { column, expression, data_type: None }).is_some() {
            return fail_at(start, "a table can have only one watermark");
        }
        return Ok(false);
    }
    if is_at_constraint(cursor) {
        parse_primary_key(cursor, None, elements)?;
        return Ok(false);
    }
    let name = cursor.parse_name()?;
    if *cursor.peek() == Token::Period {
        return cursor.fail("a field cannot be declared alone; declare its whole ROW column");
    }
    let kind = parse_column_kind(cursor, &name)?;
    let mut comment = parse_comment(cursor)?;
    if is_at_constraint(cursor) {
        parse_primary_key(cursor, Some(&name), elements)?;
        comment = parse_comment(cursor)?.or(comment);
    }
    elements.columns.push((Column { name, kind, comment }, None));
    Ok(true)
}

fn parse_column_kind(cursor: &mut Cursor, name: &str) -> ParseResult<ColumnKind> {
    if cursor.consume_keyword("AS") {
        return Ok(ColumnKind::Computed { expression: Expression::parse(cursor)?.text().into(), data_type: None });
    }
    let data_type = DataType::parse(cursor)?;
    if !cursor.consume_keyword("METADATA") {
        return Ok(ColumnKind::Physical(data_type));
    }
    let key = if cursor.consume_keyword("FROM") { cursor.parse_string()? } else { name.into() };
    Ok(ColumnKind::Metadata { data_type, key, is_virtual: cursor.consume_keyword("VIRTUAL") })
}

fn is_at_constraint(cursor: &Cursor) -> bool {
    cursor.is_at_any(&["CONSTRAINT", "PRIMARY KEY", "UNIQUE"])
}

/// Parses a primary key into `elements`. If `column` is set, the constraint is inline and has no column list.
fn parse_primary_key(cursor: &mut Cursor, column: Option<&str>, elements: &mut Elements) -> ParseResult<()> {
    let start = cursor.offset();
    let name = cursor.consume_keyword("CONSTRAINT").then(|| cursor.parse_name()).transpose()?;
    if cursor.is_at("UNIQUE") {
        return cursor.fail("Flink has no UNIQUE constraints");
    }
    cursor.expect_keyword("PRIMARY KEY")?;
    let mut key = PrimaryKey::unnamed(match column {
        Some(column) => vec![column.into()],
        None => cursor.parse_parenthesized(Cursor::parse_name)?,
    });
    if !cursor.consume_keyword("NOT ENFORCED") {
        return cursor.fail_expected("NOT ENFORCED, since Flink does not check keys");
    }
    key.name = name.unwrap_or(key.name);
    match elements.primary_key.replace(key) {
        Some(_) => fail_at(start, "a table can have only one primary key; list its columns in PRIMARY KEY (a, b)"),
        None => Ok(()),
    }
}

/// Parses the operation after `ALTER TABLE name`, except `RENAME TO`.
pub fn parse_alter_operation(cursor: &mut Cursor) -> ParseResult<AlterOp> {
    let verb = cursor.expect_one_of(&["SET", "RESET", "ADD", "MODIFY", "DROP", "RENAME"])?;
    if cursor.is_at_any(&["PARTITION", "IF EXISTS PARTITION", "IF NOT EXISTS PARTITION"]) {
        return cursor.fail("partitions are added and dropped by the engine that writes them");
    }
    if verb != "SET" && verb != "RESET" && matches!(cursor.peek_nth(1), Token::Word { .. } | Token::LParen) {
        // Accept an optional `COLUMN` keyword for compatibility with other dialects, although Flink does not.
        cursor.consume_one_of(&["COLUMN", "COLUMNS"]);
    }
    Ok(match verb {
        "SET" => AlterOp::Set(parse_options(cursor)?),
        "RESET" => AlterOp::Reset(cursor.parse_parenthesized(Cursor::parse_string)?),
        "ADD" => AlterOp::Add(parse_positioned_elements(cursor)?),
        "MODIFY" => AlterOp::Modify(parse_positioned_elements(cursor)?),
        "DROP" if cursor.consume_keyword("PRIMARY KEY") => AlterOp::DropPrimaryKey(None),
        "DROP" if cursor.consume_keyword("CONSTRAINT") => AlterOp::DropPrimaryKey(Some(cursor.parse_name()?)),
        "DROP" if cursor.consume_keyword("WATERMARK") => AlterOp::DropWatermark,
        "DROP" => AlterOp::DropColumns(parse_one_or_list(cursor, Cursor::parse_name)?),
        _ => {
            let from = cursor.parse_name()?;
            cursor.expect_keyword("TO")?;
            AlterOp::RenameColumn { from, to: cursor.parse_name()? }
        }
    })
}

fn parse_one_or_list<'a, T>(
    cursor: &mut Cursor<'a>,
    mut parse_item: impl FnMut(&mut Cursor<'a>) -> ParseResult<T>,
) -> ParseResult<Vec<T>> {
    if *cursor.peek() == Token::LParen { cursor.parse_parenthesized(parse_item) } else { Ok(vec![parse_item(cursor)?]) }
}

fn parse_positioned_elements(cursor: &mut Cursor) -> ParseResult<Elements> {
    let mut elements = Elements::default();
    parse_one_or_list(cursor, |cursor| {
        if parse_element(cursor, &mut elements)?
            && let Some((_, position)) = elements.columns.last_mut()
        {
            *position = match cursor.consume_one_of(&["FIRST", "AFTER"]) {
                Some("FIRST") => Some(Position::First),
                Some(_) => Some(Position::After(cursor.parse_name()?)),
                None => None,
            };
        }
        Ok(())
    })?;
    Ok(elements)
}

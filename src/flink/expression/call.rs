//! Parses function calls, and the constructs with a similar syntax: casts, constructors, and SQL's
//! functions with keywords among their arguments.

use super::builder::ExpressionBuilder;
use super::{Expression, Kind, functions};
use crate::flink::DataType;
use crate::flink::syntax::{Cursor, ParseResult, Token, quote_name};

/// Functions that are written with no parentheses.
const NILADIC_FUNCTIONS: &[&str] =
    &["CURRENT_TIMESTAMP", "CURRENT_DATE", "CURRENT_TIME", "LOCALTIMESTAMP", "LOCALTIME", "PI"];

/// Functions that are shorthand for `EXTRACT`, each with its time unit.
const EXTRACT_FUNCTIONS: &[(&str, &str)] = &[
    ("YEAR", "YEAR"),
    ("QUARTER", "QUARTER"),
    ("MONTH", "MONTH"),
    ("WEEK", "WEEK"),
    ("DAYOFYEAR", "DOY"),
    ("DAYOFMONTH", "DAY"),
    ("DAYOFWEEK", "DOW"),
    ("HOUR", "HOUR"),
    ("MINUTE", "MINUTE"),
    ("SECOND", "SECOND"),
];

#[rustfmt::skip]
const TIME_UNITS: &[&str] = &[
    "MILLENNIUM", "CENTURY", "DECADE", "YEAR", "ISOYEAR", "QUARTER", "MONTH", "WEEK", "DAY", "DOY",
    "DOW", "ISODOW", "HOUR", "MINUTE", "SECOND", "MILLISECOND", "MICROSECOND", "NANOSECOND", "EPOCH",
];

/// Keywords that introduce another operand, as in `POSITION(a IN b)`.
const OPERAND_KEYWORDS: &[&str] = &["FROM", "FOR", "IN", "PLACING", "VALUE", "DEFAULT"];

/// The other keywords that may follow an argument of a JSON function.
#[rustfmt::skip]
const JSON_KEYWORDS: &[&str] = &[
    "NULL", "ABSENT", "ERROR", "EMPTY", "TRUE", "FALSE", "UNKNOWN", "ON", "WITH", "WITHOUT",
    "CONDITIONAL", "UNCONDITIONAL", "ARRAY", "OBJECT", "WRAPPER",
];

/// Parses a function call, or returns `None` if the next tokens do not start a call.
pub(super) fn parse_call(cursor: &mut Cursor) -> ParseResult<Option<Expression>> {
    if *cursor.peek_nth(1) == Token::LBracket
        && let Some(name) = cursor.consume_one_of(&["ARRAY", "MAP"])
    {
        cursor.advance();
        let mut constructor = ExpressionBuilder::new(name);
        constructor.write_text("[").parse_operands(cursor, &Token::RBracket)?;
        return Ok(Some(constructor.finish_atom(Kind::Call(name.into(), None))));
    }
    // A function name has at most three parts: catalog, database and function.
    let mut part_count = 1;
    while part_count < 3 && *cursor.peek_nth(2 * part_count - 1) == Token::Period {
        part_count += 1;
    }
    if *cursor.peek_nth(2 * part_count - 1) != Token::LParen {
        let niladic_name = cursor.consume_one_of(NILADIC_FUNCTIONS);
        return Ok(niladic_name.map(|name| ExpressionBuilder::new(name).finish_atom(Kind::Call(name.into(), None))));
    }
    let mut path = Vec::new();
    for _ in 0..part_count {
        path.push(cursor.parse_name()?);
        cursor.advance();
    }
    parse_arguments(cursor, &path).map(Some)
}

/// Parses the arguments and closing parenthesis of a call to the function `path`.
fn parse_arguments(cursor: &mut Cursor, path: &[String]) -> ParseResult<Expression> {
    let name = match path.join(".").to_uppercase() {
        name if name == "CEILING" => "CEIL".into(),
        name => name,
    };
    if let Some((_, unit)) = EXTRACT_FUNCTIONS.iter().find(|(function_name, _)| *function_name == name) {
        return parse_extract(cursor, unit);
    }
    let sql = if functions::is_operator(&name) {
        name.clone()
    } else {
        let quoted_parts: Vec<_> = path.iter().map(|part| quote_name(part)).collect();
        quoted_parts.join(".")
    };
    let mut call = ExpressionBuilder::new(&sql);
    call.write_text("(");
    let mut unit = None;
    match name.as_str() {
        "CAST" | "TRY_CAST" => return parse_cast(cursor, &name),
        "TRIM" => return parse_trim(cursor),
        "EXTRACT" => {
            let unit = cursor.expect_one_of(TIME_UNITS)?;
            cursor.expect_keyword("FROM")?;
            return parse_extract(cursor, unit);
        }
        "TIMESTAMPADD" | "TIMESTAMPDIFF" => {
            call.write_text(unit.insert(cursor.expect_one_of(TIME_UNITS)?));
            cursor.expect_token(&Token::Comma)?;
            call.write_text(", ");
        }
        "COUNT" if cursor.consume_token(&Token::Mul) => _ = call.write_text("*"),
        _ if cursor.consume_keyword("DISTINCT") => _ = call.write_text("DISTINCT "),
        _ => {}
    }
    call.parse_list(cursor, &Token::RParen, |call, cursor| parse_argument(cursor, call, &name))?;
    Ok(call.finish_atom(Kind::Call(name, unit)))
}

/// Parses one argument of `function` into `call`, including its trailing keywords and their operands.
fn parse_argument(cursor: &mut Cursor, call: &mut ExpressionBuilder, function: &str) -> ParseResult<()> {
    let is_json = function.starts_with("JSON_");
    if function == "JSON_OBJECT" && !cursor.is_at("NULL ON") {
        cursor.consume_keyword("KEY");
        call.write_text("KEY ");
    }
    call.parse_operand(cursor)?;
    let takes_keywords = is_json || ["SUBSTRING", "POSITION", "OVERLAY"].contains(&function);
    loop {
        if takes_keywords && let Some(word) = cursor.consume_one_of(OPERAND_KEYWORDS) {
            match function {
                "SUBSTRING" => call.write_text(", "),
                _ => call.write_text(" ").write_text(word).write_text(" "),
            };
            call.parse_operand(cursor)?;
        } else if is_json && cursor.consume_keyword("RETURNING") {
            let (data_type, sql) = DataType::parse_with_text(cursor)?;
            let returning_operand = ExpressionBuilder::new(&sql).finish_atom(Kind::Returning(data_type));
            call.write_text(" RETURNING ").add_operand(returning_operand);
        } else if is_json && let Some(word) = cursor.consume_one_of(JSON_KEYWORDS) {
            call.write_text(" ").write_text(word);
        } else if ["FLOOR", "CEIL"].contains(&function) && cursor.consume_keyword("TO") {
            call.write_text(" TO ").write_text(cursor.expect_one_of(TIME_UNITS)?);
        } else {
            return Ok(());
        }
    }
}

fn finish_call(cursor: &mut Cursor, mut call: ExpressionBuilder, kind: Kind) -> ParseResult<Expression> {
    cursor.expect_token(&Token::RParen)?;
    call.write_text(")");
    Ok(call.finish_atom(kind))
}

fn parse_cast(cursor: &mut Cursor, name: &str) -> ParseResult<Expression> {
    let mut cast = ExpressionBuilder::new(name);
    cast.write_text("(").parse_operand(cursor)?;
    cursor.expect_keyword("AS")?;
    let (target, sql) = DataType::parse_with_text(cursor)?;
    if !target.nullable {
        return cursor.fail("Flink cannot cast to a type that is NOT NULL");
    }
    cast.write_text(" AS ").write_text(&sql);
    let kind = match name {
        "CAST" => Kind::Cast(target),
        _ => Kind::TryCast(target),
    };
    finish_call(cursor, cast, kind)
}

fn parse_extract(cursor: &mut Cursor, unit: &'static str) -> ParseResult<Expression> {
    let mut call = ExpressionBuilder::new(&format!("EXTRACT({unit} FROM "));
    call.parse_operand(cursor)?;
    finish_call(cursor, call, Kind::Call("EXTRACT".into(), Some(unit)))
}

/// Parses any form of `TRIM`, and normalizes it to `TRIM(side characters FROM text)`.
fn parse_trim(cursor: &mut Cursor) -> ParseResult<Expression> {
    let side = cursor.consume_one_of(&["BOTH", "LEADING", "TRAILING"]);
    let build_space_literal = || Expression::from_text("' '");
    let first_operand = if cursor.is_at("FROM") { build_space_literal()? } else { Expression::parse(cursor)? };
    let (characters, text) = if cursor.consume_keyword("FROM") {
        (first_operand, Expression::parse(cursor)?)
    } else {
        (build_space_literal()?, first_operand)
    };
    let mut call = ExpressionBuilder::new(&format!("TRIM({} ", side.unwrap_or("BOTH")));
    call.add_operand(characters).write_text(" FROM ").add_operand(text);
    finish_call(cursor, call, Kind::Call("TRIM".into(), None))
}

//! Parses literals. Literals that Flink would reject are rejected, because one invalid stored expression makes the
//! whole table unreadable for Flink.

use super::builder::ExpressionBuilder;
use super::{Expression, Kind};
use crate::flink::TypeKind;
use crate::flink::syntax::{Cursor, ParseResult, Token, fail_at, quote_string};
use crate::flink::types::MAX_DECIMAL_PRECISION;
use chrono::{NaiveDate, NaiveDateTime, NaiveTime};

const INTERVAL_UNITS: [&str; 6] = ["YEAR", "MONTH", "DAY", "HOUR", "MINUTE", "SECOND"];
const DEFAULT_INTERVAL_DIGITS: u32 = 2;

/// Parses a literal, or returns `None` if the next token does not start a literal.
pub(super) fn parse_literal(cursor: &mut Cursor) -> ParseResult<Option<Expression>> {
    let (text, kind) = match (cursor.peek(), cursor.peek_nth(1)) {
        (Token::Number(_), _) | (Token::Minus, Token::Number(_)) => parse_number(cursor)?,
        (Token::HexString(digits), _) => {
            let literal = (format!("X'{}'", digits.to_uppercase()), TypeKind::Binary(count_utf16_units(digits) / 2));
            cursor.advance();
            literal
        }
        _ if cursor.is_at_string() => build_string_literal(&cursor.parse_string()?),
        (_, Token::Minus | Token::Number(_) | Token::String(_)) if cursor.is_at("INTERVAL") => {
            cursor.advance();
            return Ok(Some(ExpressionBuilder::new(&parse_interval(cursor)?).finish_atom(Kind::Interval)));
        }
        (_, Token::String(_)) => match cursor.consume_one_of(&["DATE", "TIME", "TIMESTAMP"]) {
            Some(name) => parse_temporal(cursor, name)?,
            None => return Ok(parse_keyword(cursor)),
        },
        _ => return Ok(parse_keyword(cursor)),
    };
    Ok(Some(ExpressionBuilder::new(&text).finish_atom(Kind::Literal(kind.not_null()))))
}

fn parse_keyword(cursor: &mut Cursor) -> Option<Expression> {
    let word = cursor.consume_one_of(&["NULL", "TRUE", "FALSE"])?;
    Some(ExpressionBuilder::new(word).finish_atom(match word {
        "NULL" => Kind::Null,
        _ => Kind::Literal(TypeKind::Boolean.not_null()),
    }))
}

/// Returns the length of `text` in UTF-16 code units.
fn count_utf16_units(text: &str) -> u32 {
    u32::try_from(text.encode_utf16().count()).unwrap_or(u32::MAX)
}

fn build_string_literal(value: &str) -> (String, TypeKind) {
    let quoted_value = quote_string(value);
    let needs_charset = !value.is_ascii() && quoted_value.starts_with('\'');
    let charset = if needs_charset { "_UTF16" } else { "" };
    (format!("{charset}{quoted_value}"), TypeKind::Char(count_utf16_units(value)))
}

fn parse_number(cursor: &mut Cursor) -> ParseResult<(String, TypeKind)> {
    let sign = if cursor.consume_token(&Token::Minus) { "-" } else { "" };
    let Token::Number(digits) = cursor.peek() else {
        return cursor.fail_expected("a number with no suffix");
    };
    let (integer_part, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    let integer_part = match integer_part.trim_start_matches('0') {
        "" => "0",
        significant_digits => significant_digits,
    };
    let precision = count_utf16_units(integer_part) + count_utf16_units(fraction);
    let literal = if digits.contains(['e', 'E']) {
        (format!("{sign}{}", digits.to_uppercase()), TypeKind::Double)
    } else if fraction.is_empty() {
        let text = format!("{sign}{integer_part}");
        match text.parse::<i64>().map(i32::try_from) {
            Ok(Ok(_)) => (text, TypeKind::Int),
            Ok(Err(_)) => (text, TypeKind::BigInt),
            Err(_) => return cursor.fail("this number is too large for a BIGINT"),
        }
    } else if precision <= MAX_DECIMAL_PRECISION {
        let kind = TypeKind::Decimal(precision, count_utf16_units(fraction));
        (format!("{sign}{integer_part}.{fraction}"), kind)
    } else {
        return cursor
            .fail(format!("this number has {precision} digits, but a DECIMAL has at most {MAX_DECIMAL_PRECISION}"));
    };
    cursor.advance();
    Ok(literal)
}

fn parse_temporal(cursor: &mut Cursor, name: &str) -> ParseResult<(String, TypeKind)> {
    let start = cursor.offset();
    let value = cursor.parse_string()?;
    let precision = value.split_once('.').map_or(0, |(_, digits)| count_utf16_units(digits));
    let (is_valid, kind, example) = match name {
        "DATE" => (NaiveDate::parse_from_str(&value, "%F").is_ok(), TypeKind::Date, "2026-03-01"),
        "TIME" => (NaiveTime::parse_from_str(&value, "%T%.f").is_ok(), TypeKind::Time(0), "10:30:00"),
        _ => (
            NaiveDateTime::parse_from_str(&value, "%F %T%.f").is_ok() && precision <= 9,
            TypeKind::Timestamp(precision),
            "2026-03-01 10:30:00.000",
        ),
    };
    if !is_valid {
        return fail_at(start, format!("expected a {name} such as '{example}'"));
    }
    Ok((format!("{name} '{value}'"), kind))
}

/// Parses the value and units after the `INTERVAL` keyword, and returns the normalized literal.
fn parse_interval(cursor: &mut Cursor) -> ParseResult<String> {
    let start = cursor.offset();
    if matches!(cursor.peek(), Token::Number(_)) {
        let (count, _) = parse_number(cursor)?;
        return Ok(format!("(INTERVAL {count} {})", IntervalUnit::parse(cursor)?.text));
    }
    let sign = if cursor.consume_token(&Token::Minus) { "-" } else { "" };
    let value = cursor.parse_string()?;
    let first_unit = IntervalUnit::parse(cursor)?;
    let mut text = format!("INTERVAL {sign}'{value}' {}", first_unit.text);
    let mut last_rank = first_unit.rank;
    // `MONTH` and `SECOND` cannot start a unit range, so a following `TO` belongs to `FLOOR` or `CEIL`.
    if !["MONTH", "SECOND"].contains(&INTERVAL_UNITS[first_unit.rank]) && cursor.consume_keyword("TO") {
        let last_unit = IntervalUnit::parse(cursor)?;
        text = format!("{text} TO {}", last_unit.text);
        last_rank = last_unit.rank;
    }

    let unsigned_value = value.trim().trim_start_matches(['+', '-']);
    let integer_part = match unsigned_value.split_once('.') {
        Some((integer_part, fraction)) if INTERVAL_UNITS[last_rank] == "SECOND" && is_digits(fraction) => integer_part,
        _ => unsigned_value,
    };
    let fields: Vec<_> = integer_part.split([' ', ':', '-']).collect();
    if first_unit.rank + fields.len() != last_rank + 1 || !fields.iter().all(|field| is_digits(field)) {
        return fail_at(start, "expected a number for each unit, as in '5' SECOND or '1 12:30' DAY TO MINUTE");
    }
    let digit_count = count_utf16_units(fields[0].trim_start_matches('0'));
    if digit_count > first_unit.max_digit_count {
        let (name, max_digit_count) = (INTERVAL_UNITS[first_unit.rank], first_unit.max_digit_count);
        return fail_at(
            start,
            format!("Flink allows {max_digit_count} digits here; write {name}({digit_count}), or a larger unit"),
        );
    }
    Ok(text)
}

fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

/// An interval's unit, such as `DAY(3)`.
struct IntervalUnit {
    text: String,
    /// The index in `INTERVAL_UNITS`.
    rank: usize,
    max_digit_count: u32,
}

impl IntervalUnit {
    fn parse(cursor: &mut Cursor) -> ParseResult<Self> {
        let mut consume_unit =
            |name: &&str| cursor.consume_keyword(name) || cursor.consume_keyword(&format!("{name}S"));
        let Some(rank) = INTERVAL_UNITS.iter().position(&mut consume_unit) else {
            return cursor.fail_expected(&format!("one of {}", INTERVAL_UNITS.join(", ")));
        };
        let mut unit = Self { text: INTERVAL_UNITS[rank].into(), rank, max_digit_count: DEFAULT_INTERVAL_DIGITS };
        if *cursor.peek() == Token::LParen {
            let sizes = cursor.parse_parenthesized(Cursor::parse_integer)?;
            unit.max_digit_count = sizes[0];
            let sizes: Vec<_> = sizes.iter().map(u32::to_string).collect();
            unit.text += &format!("({})", sizes.join(", "));
        }
        Ok(unit)
    }
}

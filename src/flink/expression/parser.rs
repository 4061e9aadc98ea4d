//! Parses an expression by precedence climbing, and builds its normalized text.

use super::builder::ExpressionBuilder;
use super::{Expression, Kind, Precedence, call, literal};
use crate::flink::syntax::{Cursor, ParseResult, Token, quote_name};

/// The maximum length of an operator chain such as `a + b + c`.
const MAX_HEIGHT: usize = 500;

/// Keywords that end an expression, so that a missing operand is not parsed as a column.
const RESERVED_WORDS: &[&str] = &["SELECT", "FROM", "WHEN", "THEN", "ELSE", "AND", "OR", "AS", "DISTINCT"];

/// Parses an expression whose operators all bind more tightly than `min_precedence`.
pub(super) fn parse_expression(cursor: &mut Cursor, min_precedence: Precedence) -> ParseResult<Expression> {
    cursor.parse_nested(|cursor| {
        let mut left = parse_prefix(cursor)?;
        while let Some((operator, precedence)) = peek_operator(cursor)
            && precedence > min_precedence
        {
            if left.height >= MAX_HEIGHT {
                return cursor.fail(format!("the expression has a chain of more than {MAX_HEIGHT} operators"));
            }
            left = parse_infix(cursor, left, operator, precedence)?;
        }
        Ok(left)
    })
}

fn parse_prefix(cursor: &mut Cursor) -> ParseResult<Expression> {
    if let Some(literal) = literal::parse_literal(cursor)? {
        return Ok(literal);
    }
    let (operator, kind, precedence) = match cursor.peek() {
        Token::Minus => ("- ", Kind::Sign, Precedence::Sign),
        Token::Plus => ("+ ", Kind::Sign, Precedence::Sign),
        _ if cursor.is_at("NOT") => ("NOT ", Kind::Comparison, Precedence::Not),
        _ => return parse_primary(cursor),
    };
    cursor.advance();
    let mut builder = ExpressionBuilder::new(operator);
    let operand = parse_expression(cursor, precedence)?;
    // Without parentheses, a number would merge with the sign when the text is parsed again.
    let is_number = kind == Kind::Sign && matches!(operand.node.kind, Kind::Literal(_));
    builder.add_parenthesized_if(operand, |inner| inner <= precedence || is_number);
    Ok(builder.finish(kind, precedence))
}

fn parse_primary(cursor: &mut Cursor) -> ParseResult<Expression> {
    if *cursor.peek() == Token::LParen {
        let mut items = cursor.parse_parenthesized(Expression::parse)?;
        if items.len() == 1 {
            return Ok(items.remove(0));
        }
        let mut row = ExpressionBuilder::default();
        for (index, item) in items.into_iter().enumerate() {
            row.write_text(if index == 0 { "ROW(" } else { ", " }).add_operand(item);
        }
        row.write_text(")");
        return Ok(row.finish_atom(Kind::Call("ROW".into(), None)));
    }
    if !matches!(cursor.peek(), Token::Word { .. }) || cursor.is_at_any(RESERVED_WORDS) {
        return cursor.fail_expected("an expression");
    }
    if cursor.consume_keyword("CASE") {
        return parse_case(cursor);
    }
    if let Some(call) = call::parse_call(cursor)? {
        return Ok(call);
    }
    let name = cursor.parse_name()?;
    Ok(ExpressionBuilder::new(&quote_name(&name)).finish_atom(Kind::Column(name)))
}

fn parse_case(cursor: &mut Cursor) -> ParseResult<Expression> {
    let subject = (!cursor.is_at("WHEN")).then(|| Expression::parse(cursor)).transpose()?;
    let mut case = ExpressionBuilder::new("CASE ");
    // Flink rewrites `CASE a WHEN 1` as `CASE WHEN a = 1`. Only a column is cheap enough to duplicate, so any other
    // `subject` is written once, as a part of the first condition.
    let (mut condition, mut column) = (ExpressionBuilder::default(), None);
    match subject {
        Some(subject) if matches!(subject.node.kind, Kind::Column(_)) => column = Some(subject),
        Some(subject) => _ = condition.add_operand(subject).write_text(" "),
        None => {}
    }
    loop {
        case.add_operand(parse_when(cursor, std::mem::take(&mut condition), column.as_ref())?);
        cursor.expect_keyword("THEN")?;
        case.write_text(" THEN ").parse_operand(cursor)?.write_text(" ");
        if !cursor.is_at("WHEN") {
            break;
        }
    }
    let else_result = if cursor.consume_keyword("ELSE") {
        Expression::parse(cursor)?
    } else {
        ExpressionBuilder::new("NULL").finish_atom(Kind::Null)
    };
    cursor.expect_keyword("END")?;
    case.write_text("ELSE ").add_operand(else_result).write_text(" END");
    Ok(case.finish_atom(Kind::Case))
}

/// Parses `WHEN` and its values into `condition`. If `column` is given, each value is compared with `column`.
fn parse_when(
    cursor: &mut Cursor,
    mut condition: ExpressionBuilder,
    column: Option<&Expression>,
) -> ParseResult<Expression> {
    cursor.expect_keyword("WHEN")?;
    let mut separator = "WHEN ";
    cursor.parse_list(|cursor| {
        condition.write_text(separator);
        separator = if column.is_some() { " OR " } else { ", " };
        match column {
            Some(column) => condition
                .add_operand(column.clone())
                .write_text(" = ")
                .parse_right_operand(cursor, Precedence::Comparison),
            None => condition.parse_operand(cursor).map(drop),
        }
    })?;
    Ok(condition.finish_atom(Kind::Comparison))
}

fn peek_operator(cursor: &Cursor) -> Option<(&'static str, Precedence)> {
    use Precedence::*;
    const KEYWORD_OPERATORS: &[(&str, Precedence)] = &[
        ("OR", Or),
        ("AND", And),
        ("IS", Is),
        ("BETWEEN", Membership),
        ("NOT BETWEEN", Membership),
        ("LIKE", Membership),
        ("NOT LIKE", Membership),
        ("SIMILAR TO", Membership),
        ("NOT SIMILAR TO", Membership),
        ("NOT IN", Membership),
    ];
    Some(match cursor.peek() {
        Token::Period => (".", Atom),
        Token::LBracket => ("[", Atom),
        Token::Mul => ("*", Product),
        Token::Div => ("/", Product),
        Token::Mod => ("%", Product),
        Token::Concat => ("||", Product),
        Token::Plus => ("+", Sum),
        Token::Minus => ("-", Sum),
        Token::Eq => ("=", Comparison),
        Token::Neq => ("<>", Comparison),
        Token::Lt => ("<", Comparison),
        Token::LtEq => ("<=", Comparison),
        Token::Gt => (">", Comparison),
        Token::GtEq => (">=", Comparison),
        // An `IN` with no following parenthesis is the separator in `POSITION(a IN b)`.
        _ if cursor.is_at("IN") && *cursor.peek_nth(1) == Token::LParen => ("IN", Membership),
        _ => *KEYWORD_OPERATORS.iter().find(|(words, _)| cursor.is_at(words))?,
    })
}

/// Parses the infix `operator` and its remaining operands, and combines them with `left`.
fn parse_infix(
    cursor: &mut Cursor,
    left: Expression,
    operator: &'static str,
    precedence: Precedence,
) -> ParseResult<Expression> {
    operator.split(' ').for_each(|_| cursor.advance());
    let mut builder = ExpressionBuilder::from_left_operand(left, precedence);
    if precedence != Precedence::Atom {
        builder.write_text(" ").write_text(operator).write_text(" ");
    }
    let kind = match operator {
        "." => {
            let field = cursor.parse_name()?;
            builder.write_text(".").write_text(&quote_name(&field));
            Kind::Field(field)
        }
        "[" => {
            builder.write_text("[").parse_operand(cursor)?.write_text("]");
            cursor.expect_token(&Token::RBracket)?;
            Kind::Index
        }
        "IS" => {
            if cursor.consume_keyword("NOT") {
                builder.write_text("NOT ");
            }
            parse_is_predicate(cursor, &mut builder)?;
            Kind::Test
        }
        "IN" | "NOT IN" => {
            cursor.expect_token(&Token::LParen)?;
            builder.write_text("(").parse_operands(cursor, &Token::RParen)?;
            Kind::Comparison
        }
        "BETWEEN" | "NOT BETWEEN" => {
            let symmetry = cursor.consume_one_of(&["SYMMETRIC", "ASYMMETRIC"]);
            builder.write_text(symmetry.unwrap_or("ASYMMETRIC")).write_text(" ");
            builder.parse_right_operand(cursor, precedence)?;
            cursor.expect_keyword("AND")?;
            builder.write_text(" AND ").parse_right_operand(cursor, precedence)?;
            Kind::Comparison
        }
        _ => {
            builder.parse_right_operand(cursor, precedence)?;
            if precedence == Precedence::Membership && cursor.consume_keyword("ESCAPE") {
                builder.write_text(" ESCAPE ").parse_right_operand(cursor, precedence)?;
            }
            match precedence {
                Precedence::Sum | Precedence::Product => Kind::Operator(operator),
                _ => Kind::Comparison,
            }
        }
    };
    Ok(builder.finish(kind, precedence))
}

/// Parses the predicate after `IS` or `IS NOT` into `builder`.
fn parse_is_predicate(cursor: &mut Cursor, builder: &mut ExpressionBuilder) -> ParseResult<()> {
    let test = cursor.expect_one_of(&[
        "NULL",
        "TRUE",
        "FALSE",
        "UNKNOWN",
        "DISTINCT FROM",
        "JSON VALUE",
        "JSON OBJECT",
        "JSON ARRAY",
        "JSON SCALAR",
        "JSON",
    ])?;
    builder.write_text(if test == "JSON" { "JSON VALUE" } else { test });
    if test == "DISTINCT FROM" {
        builder.write_text(" ").parse_right_operand(cursor, Precedence::Comparison)?;
    }
    Ok(())
}

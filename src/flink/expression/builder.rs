//! Builds an expression during parsing: its text as Flink stores it, and its operands.

use super::parser::parse_expression;
use super::{Expression, Kind, Node, Precedence};
use crate::flink::syntax::{Cursor, ParseResult, Token};

/// An expression under construction, from left to right.
#[derive(Default)]
pub(super) struct ExpressionBuilder {
    text: String,
    height: usize,
    operands: Vec<Node>,
}

impl ExpressionBuilder {
    pub fn new(text: &str) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    pub fn write_text(&mut self, text: &str) -> &mut Self {
        self.text.push_str(text);
        self
    }

    /// Adds `operand`, in parentheses if `needs_parentheses` returns true for its precedence.
    pub fn add_parenthesized_if(&mut self, operand: Expression, needs_parentheses: impl Fn(Precedence) -> bool) {
        if needs_parentheses(operand.precedence) {
            self.write_text("(").write_text(&operand.text).write_text(")");
        } else {
            self.write_text(&operand.text);
        }
        self.height = self.height.max(operand.height);
        self.operands.push(operand.node);
    }

    pub fn add_operand(&mut self, operand: Expression) -> &mut Self {
        self.add_parenthesized_if(operand, |_| false);
        self
    }

    /// Parses a whole expression as the next operand.
    pub fn parse_operand(&mut self, cursor: &mut Cursor) -> ParseResult<&mut Self> {
        Ok(self.add_operand(Expression::parse(cursor)?))
    }

    /// Parses comma-separated items with `parse_item`, up to and including `closing_token`.
    pub fn parse_list(
        &mut self,
        cursor: &mut Cursor,
        closing_token: &Token,
        parse_item: impl Fn(&mut Self, &mut Cursor) -> ParseResult<()>,
    ) -> ParseResult<()> {
        let mut separator = "";
        cursor.parse_list_until(closing_token, |cursor| {
            self.write_text(std::mem::replace(&mut separator, ", "));
            parse_item(self, cursor)
        })?;
        self.write_text(&closing_token.to_string());
        Ok(())
    }

    pub fn parse_operands(&mut self, cursor: &mut Cursor, closing_token: &Token) -> ParseResult<()> {
        self.parse_list(cursor, closing_token, |list, cursor| list.parse_operand(cursor).map(drop))
    }

    /// Creates a builder that contains `operand` as the left operand of an operator with precedence `operator`.
    pub fn from_left_operand(operand: Expression, operator: Precedence) -> Self {
        let mut builder = Self::default();
        builder
            .add_parenthesized_if(operand, |inner| inner < operator || (inner == operator && inner == Precedence::Is));
        builder
    }

    /// Parses the right operand of an operator.
    pub fn parse_right_operand(&mut self, cursor: &mut Cursor, operator: Precedence) -> ParseResult<()> {
        self.add_parenthesized_if(parse_expression(cursor, operator)?, |inner| inner <= operator);
        Ok(())
    }

    pub fn finish(self, kind: Kind, precedence: Precedence) -> Expression {
        Expression {
            text: self.text,
            precedence,
            height: self.height + 1,
            node: Node { kind, operands: self.operands },
        }
    }

    pub fn finish_atom(self, kind: Kind) -> Expression {
        self.finish(kind, Precedence::Atom)
    }
}

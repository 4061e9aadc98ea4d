//! Parses a filter's text: the grammars of Hive 2 and Hive 4, and Flink's and Spark's variants.
//!
//! Flink wraps every operand in parentheses, so a long list is deeply nested. The parser uses an explicit stack instead
//! of recursion.

use super::glob::Glob;
use super::lexer::{Lexer, Token};
use super::tree::{self, Junction, Literal, Node, Op, Test};
use super::{Error, MAX_LENGTH, check_limit};

const MAX_OPEN_PARENTHESES: usize = 100_000;

/// Parses the filter `text`, and compiles LIKE patterns with `compile_glob`. Empty text matches everything.
pub(super) fn parse(text: &str, compile_glob: &dyn Fn(&str) -> Glob) -> Result<Node, Error> {
    check_limit(text.len(), MAX_LENGTH, "bytes")?;
    let lexer = Lexer::new(text);
    let mut parser = Parser { lexer, compile_glob };
    if parser.consume_token(&Token::End) {
        return Ok(Node::constant(true));
    }
    parser.parse_filter()
}

/// The parser's state inside one pair of parentheses.
#[derive(Default)]
struct NestingLevel {
    /// Whether an odd number of NOTs apply to this level.
    negated: bool,
    alternatives: Vec<Node>,
    /// The operands of AND since the last OR.
    factors: Vec<Node>,
}

impl NestingLevel {
    fn end_alternative(&mut self) {
        let junction = Junction::And.negated_if(self.negated);
        let alternative = Node::group(junction, self.factors.drain(..));
        self.alternatives.push(alternative);
    }

    fn close(mut self) -> Result<Node, Error> {
        self.end_alternative();
        Node::group(Junction::Or.negated_if(self.negated), self.alternatives).check_height()
    }
}

#[derive(Clone, Copy)]
struct Parser<'a> {
    lexer: Lexer<'a>,
    compile_glob: &'a dyn Fn(&str) -> Glob,
}

impl<'a> Parser<'a> {
    fn parse_filter(&mut self) -> Result<Node, Error> {
        let mut enclosing_levels = Vec::new();
        let mut level = NestingLevel::default();
        loop {
            let mut negated = level.negated;
            while self.consume_keyword("not") {
                negated = !negated;
            }
            let keys = self.try_parse(Self::parse_parenthesized_keys);
            if keys.is_none() && self.consume_token(&Token::Open) {
                enclosing_levels.push(std::mem::take(&mut level));
                check_limit(enclosing_levels.len(), MAX_OPEN_PARENTHESES, "open parentheses")?;
                level.negated = negated;
                continue;
            }
            level.factors.push(self.parse_condition(keys, negated)?);

            while let Some(outer_level) = enclosing_levels.pop_if(|_| self.consume_token(&Token::Close)) {
                let inner_node = std::mem::replace(&mut level, outer_level).close()?;
                level.factors.push(inner_node);
            }
            if self.consume_keyword("or") {
                level.end_alternative();
            } else if !self.consume_keyword("and") {
                if !enclosing_levels.is_empty() {
                    return Err(self.lexer.build_error("AND, OR or a closing parenthesis"));
                }
                self.expect_token(&Token::End, "AND, OR or the end")?;
                return level.close();
            }
        }
    }

    /// Parses one condition. `keys` is `Some` if the caller has already parsed the left side.
    fn parse_condition(&mut self, keys: Option<Vec<String>>, negated: bool) -> Result<Node, Error> {
        let keys = match keys {
            Some(keys) => keys,
            None => match self.try_parse(|parser| parser.parse_literal().ok()) {
                Some(literal) => return self.parse_reversed_comparison(literal, negated),
                None => vec![self.parse_key()?],
            },
        };
        let negated = negated != self.consume_keyword("not");
        if self.consume_keyword("in") {
            let rows = self.parse_list(|parser| parser.parse_row(keys.len()))?;
            return Ok(tree::build_in_list(&keys, rows, negated));
        }
        let [key] = keys.as_slice() else {
            return Err(self.lexer.build_error("IN"));
        };
        if self.consume_keyword("between") {
            let low = self.parse_literal()?;
            self.expect_keyword("and")?;
            return Ok(tree::build_between(key, low, self.parse_literal()?, negated));
        }
        Ok(Node::test(key, self.parse_test()?, negated))
    }

    fn parse_reversed_comparison(&mut self, literal: Literal, negated: bool) -> Result<Node, Error> {
        let test = Test::Compare(self.parse_operator()?.swap_operands(), literal);
        Ok(Node::test(&self.parse_key()?, test, negated))
    }

    fn parse_test(&mut self) -> Result<Test, Error> {
        if self.consume_keyword("like") {
            Ok(Test::Like { glob: (self.compile_glob)(&self.parse_text()?), negated: false })
        } else if self.consume_keyword("is") {
            let negated = self.consume_keyword("not");
            self.expect_keyword("null")?;
            Ok(Test::IsNull { negated })
        } else {
            Ok(Test::Compare(self.parse_operator()?, self.parse_literal()?))
        }
    }

    /// Parses `(key)` or `(struct(key, …))`, Hive's syntax for the left side of IN.
    fn parse_parenthesized_keys(&mut self) -> Option<Vec<String>> {
        self.consume_token(&Token::Open).then_some(())?;
        let keys = if self.consume_keyword("struct") {
            self.parse_list(Self::parse_key).ok()?
        } else {
            vec![self.try_parse(|parser| extract_key(parser.lexer.next_token().ok()?))?]
        };
        self.consume_token(&Token::Close).then_some(keys)
    }

    /// Parses one row of an IN list: a literal, or `const struct(literal, …)`. The row must have `key_count` values.
    fn parse_row(&mut self, key_count: usize) -> Result<Vec<Literal>, Error> {
        let start_lexer = self.lexer;
        self.consume_keyword("const");
        let row = if self.consume_keyword("struct") {
            self.parse_list(Self::parse_literal)?
        } else {
            vec![self.parse_literal()?]
        };
        if row.len() != key_count {
            return Err(start_lexer.build_error("one value for each key"));
        }
        Ok(row)
    }

    fn parse_list<T>(&mut self, parse_item: impl Fn(&mut Self) -> Result<T, Error>) -> Result<Vec<T>, Error> {
        self.expect_token(&Token::Open, "a list in parentheses")?;
        let mut items = vec![parse_item(self)?];
        while self.consume_token(&Token::Comma) {
            items.push(parse_item(self)?);
        }
        self.expect_token(&Token::Close, "a comma or a closing parenthesis")?;
        Ok(items)
    }

    fn parse_literal(&mut self) -> Result<Literal, Error> {
        if self.consume_keyword("date") || self.consume_keyword("timestamp") {
            return self.parse_text().map(Literal::Text);
        }
        self.parse_token("a value", |token| match token {
            Token::Text(text) => Some(Literal::Text(text)),
            Token::Number(number) => Some(Literal::Number(number.to_owned())),
            Token::Word(word) => match word.to_ascii_lowercase().as_str() {
                "null" => Some(Literal::Null),
                boolean @ ("true" | "false") => Some(Literal::Text(boolean.to_owned())),
                _ => None,
            },
            _ => None,
        })
    }

    fn parse_text(&mut self) -> Result<String, Error> {
        self.parse_token("text in quotes", |token| match token {
            Token::Text(text) => Some(text),
            _ => None,
        })
    }

    fn parse_key(&mut self) -> Result<String, Error> {
        self.parse_token("a key", extract_key)
    }

    fn parse_operator(&mut self) -> Result<Op, Error> {
        self.parse_token("a comparison", |token| match token {
            Token::Op(op) => Some(op),
            _ => None,
        })
    }

    fn expect_token(&mut self, expected_token: &Token, expected: &str) -> Result<(), Error> {
        self.parse_token(expected, |token| (token == *expected_token).then_some(()))
    }

    fn expect_keyword(&mut self, keyword: &str) -> Result<(), Error> {
        if self.consume_keyword(keyword) {
            return Ok(());
        }
        Err(self.lexer.build_error(&keyword.to_uppercase()))
    }

    /// Consumes the next token, and fails with `expected` if `convert_token` returns `None`.
    fn parse_token<T>(
        &mut self,
        expected: &str,
        convert_token: impl FnOnce(Token<'a>) -> Option<T>,
    ) -> Result<T, Error> {
        let start_lexer = self.lexer;
        convert_token(self.lexer.next_token()?).ok_or_else(|| start_lexer.build_error(expected))
    }

    fn consume_keyword(&mut self, keyword: &str) -> bool {
        self.consume_if(|token| matches!(token, Token::Word(word) if word.eq_ignore_ascii_case(keyword)))
    }

    fn consume_token(&mut self, expected_token: &Token) -> bool {
        self.consume_if(|token| token == expected_token)
    }

    fn consume_if(&mut self, predicate: impl FnOnce(&Token) -> bool) -> bool {
        self.try_parse(|parser| parser.lexer.next_token().ok().filter(predicate)).is_some()
    }

    /// Runs `parse`, and advances only if it returns `Some`.
    fn try_parse<T>(&mut self, parse: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        let mut lookahead = *self;
        let value = parse(&mut lookahead)?;
        *self = lookahead;
        Some(value)
    }
}

fn extract_key(token: Token) -> Option<String> {
    match token {
        Token::Word(word) => Some(word.to_owned()),
        Token::QuotedKey(key) => Some(key),
        _ => None,
    }
}

//! The token cursor that all Flink SQL parsers share.

use super::tokens::{SpannedToken, Token, measure_trivia, tokenize};
use super::{MAX_DEPTH, ParseResult, fail_at};

/// A position in the tokens of `source`. Keywords are not reserved: any word is accepted where a name is expected.
pub struct Cursor<'a> {
    source: &'a str,
    tokens: Vec<SpannedToken>,
    /// The index of the next token.
    index: usize,
    depth: usize,
}

impl<'a> Cursor<'a> {
    pub fn new(source: &'a str) -> ParseResult<Self> {
        Ok(Self { source, tokens: tokenize(source)?, index: 0, depth: 0 })
    }

    /// Parses `source` with `parse`, and fails if any token remains.
    pub fn parse_all<T>(source: &'a str, parse: impl FnOnce(&mut Self) -> ParseResult<T>) -> ParseResult<T> {
        let mut cursor = Self::new(source)?;
        let value = parse(&mut cursor)?;
        match cursor.peek() {
            Token::End => Ok(value),
            _ => cursor.fail_expected("the end of the text"),
        }
    }

    pub fn source(&self) -> &'a str {
        self.source
    }

    pub fn peek(&self) -> &Token {
        self.peek_nth(0)
    }

    pub fn peek_nth(&self, lookahead: usize) -> &Token {
        self.tokens.get(self.index + lookahead).map_or(&Token::End, |next| &next.token)
    }

    pub fn advance(&mut self) {
        self.index = (self.index + 1).min(self.tokens.len() - 1);
    }

    /// The byte offset at which the next token starts.
    pub fn offset(&self) -> usize {
        self.tokens[self.index].start
    }

    /// The byte offset at which the last consumed token ends.
    pub fn end_offset(&self) -> usize {
        self.tokens[..self.index].last().map_or(0, |last| last.end)
    }

    /// Returns the offset and text of each `/*+ hint */` before the next token.
    pub fn list_hints(&self) -> Vec<(usize, &'a str)> {
        let (mut hints, mut start) = (Vec::new(), self.end_offset());
        while let Ok(length @ 1..) = measure_trivia(&self.source[start..]) {
            let hint = self.source[start..start + length].strip_circumfix("/*+", "*/");
            hints.extend(hint.map(|hint| (start + "/*+".len(), hint)));
            start += length;
        }
        hints
    }

    /// Returns a syntax error with `message` at the offset of the next token.
    pub fn fail<T>(&self, message: impl Into<String>) -> ParseResult<T> {
        match self.peek() {
            Token::End => fail_at(self.end_offset(), message),
            _ => fail_at(self.offset(), message),
        }
    }

    pub fn fail_expected<T>(&self, description: &str) -> ParseResult<T> {
        let cause = match self.peek() {
            Token::End => ", but the text ends here".into(),
            Token::DoubleQuoted => "; Flink puts names in `backticks` and strings in 'single quotes'".into(),
            Token::Other(ch) if !ch.is_ascii_graphic() => format!(", found {ch:?} (U+{:04X})", u32::from(*ch)),
            _ => String::new(),
        };
        self.fail(format!("expected {description}{cause}"))
    }

    /// Runs `parse` with the nesting depth incremented. Fails if the depth would exceed `MAX_DEPTH`.
    pub fn parse_nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> ParseResult<T>) -> ParseResult<T> {
        if self.depth == MAX_DEPTH {
            return self.fail_depth_exceeded();
        }
        self.depth += 1;
        let value = parse(self);
        self.depth -= 1;
        value
    }

    pub fn fail_depth_exceeded<T>(&self) -> ParseResult<T> {
        self.fail(format!("the nesting depth is more than {MAX_DEPTH}"))
    }

    pub fn consume_token(&mut self, token: &Token) -> bool {
        let is_next = self.peek() == token;
        if is_next {
            self.advance();
        }
        is_next
    }

    pub fn expect_token(&mut self, token: &Token) -> ParseResult<()> {
        if self.consume_token(token) {
            return Ok(());
        }
        self.fail_expected(&format!("'{token}'"))
    }

    /// Returns the token `lookahead` positions ahead, if it is a word with no backticks.
    pub fn peek_bare_word(&self, lookahead: usize) -> Option<&str> {
        match self.peek_nth(lookahead) {
            Token::Word { text, is_quoted: false } => Some(text),
            _ => None,
        }
    }

    /// Whether the next tokens match the space-separated `keywords`, ignoring case.
    pub fn is_at(&self, keywords: &str) -> bool {
        keywords.split(' ').enumerate().all(|(lookahead, keyword)| {
            self.peek_bare_word(lookahead).is_some_and(|word| word.eq_ignore_ascii_case(keyword))
        })
    }

    pub fn is_at_any(&self, choices: &[&str]) -> bool {
        choices.iter().any(|choice| self.is_at(choice))
    }

    /// Consumes `keywords` if the next tokens match all of them, and returns whether they matched.
    pub fn consume_keyword(&mut self, keywords: &str) -> bool {
        let is_match = self.is_at(keywords);
        if is_match {
            keywords.split(' ').for_each(|_| self.advance());
        }
        is_match
    }

    pub fn expect_keyword(&mut self, keywords: &str) -> ParseResult<()> {
        if self.consume_keyword(keywords) {
            return Ok(());
        }
        self.fail_expected(keywords)
    }

    /// Consumes and returns the first of `choices` that matches the next tokens.
    pub fn consume_one_of(&mut self, choices: &[&'static str]) -> Option<&'static str> {
        choices.iter().copied().find(|choice| self.consume_keyword(choice))
    }

    pub fn expect_one_of(&mut self, choices: &[&'static str]) -> ParseResult<&'static str> {
        match self.consume_one_of(choices) {
            Some(choice) => Ok(choice),
            None => self.fail_expected(&format!("one of {}", choices.join(", "))),
        }
    }

    pub fn parse_name(&mut self) -> ParseResult<String> {
        match self.peek() {
            Token::Word { text, .. } if !text.is_empty() => {
                let name = text.clone();
                self.advance();
                Ok(name)
            }
            _ => self.fail_expected("a name"),
        }
    }

    pub fn parse_integer(&mut self) -> ParseResult<u32> {
        if let Token::Number(digits) = self.peek()
            && let Ok(number) = digits.parse::<i32>()
        {
            self.advance();
            return Ok(number.unsigned_abs());
        }
        self.fail_expected("an integer up to 2147483647")
    }

    pub fn is_at_string(&self) -> bool {
        // A character set prefix, as in `_UTF16'中'`, is irrelevant once the text is decoded.
        let has_charset = self.peek_bare_word(0).is_some_and(|word| word.starts_with("_UTF"));
        matches!(self.peek_nth(usize::from(has_charset)), Token::String(_))
    }

    /// Parses a string literal, and concatenates any continuation literals on the following lines.
    pub fn parse_string(&mut self) -> ParseResult<String> {
        if !self.is_at_string() {
            return self.fail_expected("a string in single quotes");
        }
        if self.peek_bare_word(0).is_some() {
            self.advance();
        }
        let mut text = String::new();
        while let Token::String(part) = self.peek() {
            text.push_str(part);
            self.advance();
            if !self.source[self.end_offset()..self.offset()].contains(['\n', '\r']) {
                break;
            }
        }
        Ok(text)
    }

    /// Parses one or more items, separated by commas.
    pub fn parse_list<T>(&mut self, mut parse_item: impl FnMut(&mut Self) -> ParseResult<T>) -> ParseResult<Vec<T>> {
        let mut items = vec![parse_item(self)?];
        while self.consume_token(&Token::Comma) {
            items.push(parse_item(self)?);
        }
        Ok(items)
    }

    /// Parses a possibly empty comma-separated list, and consumes `closing_token`.
    pub fn parse_list_until<T>(
        &mut self,
        closing_token: &Token,
        parse_item: impl FnMut(&mut Self) -> ParseResult<T>,
    ) -> ParseResult<Vec<T>> {
        if self.consume_token(closing_token) {
            return Ok(Vec::new());
        }
        let items = self.parse_list(parse_item)?;
        if self.consume_token(closing_token) {
            return Ok(items);
        }
        self.fail_expected(&format!("',' or '{closing_token}'"))
    }

    /// Parses one or more items in parentheses.
    pub fn parse_parenthesized<T>(
        &mut self,
        parse_item: impl FnMut(&mut Self) -> ParseResult<T>,
    ) -> ParseResult<Vec<T>> {
        self.expect_token(&Token::LParen)?;
        if *self.peek() == Token::RParen {
            return self.fail("this list cannot be empty");
        }
        self.parse_list_until(&Token::RParen, parse_item)
    }
}

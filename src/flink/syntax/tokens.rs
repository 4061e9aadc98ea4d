//! Splits text into Flink's tokens.

use std::fmt;

use super::{ParseResult, fail_at};

#[derive(Clone, Debug, PartialEq)]
pub enum Token {
    /// A keyword or a name.
    Word {
        text: String,
        is_quoted: bool,
    },
    /// An unsigned numeric literal, with its source text.
    Number(String),
    /// The value of `'…'`, `N'…'` or `U&'…'`.
    String(String),
    /// The digits of `X'…'`.
    HexString(String),
    /// Double-quoted text, which is invalid in Flink but common in other SQL dialects.
    DoubleQuoted,
    LParen,
    RParen,
    LBracket,
    RBracket,
    Comma,
    Period,
    Colon,
    Semicolon,
    Plus,
    Minus,
    Mul,
    Div,
    Mod,
    Concat,
    Eq,
    Neq,
    Lt,
    LtEq,
    Gt,
    GtEq,
    /// A character that starts no other token.
    Other(char),
    End,
}

/// The symbol tokens. Each symbol precedes its prefixes, so the longest matches. Flink has no shift operator, so `>>`
/// closes two types.
const SYMBOLS: &[(&str, Token)] = &[
    ("(", Token::LParen),
    (")", Token::RParen),
    (",", Token::Comma),
    ("=", Token::Eq),
    (".", Token::Period),
    (";", Token::Semicolon),
    ("[", Token::LBracket),
    ("]", Token::RBracket),
    (":", Token::Colon),
    ("+", Token::Plus),
    ("-", Token::Minus),
    ("*", Token::Mul),
    ("/", Token::Div),
    ("%", Token::Mod),
    ("||", Token::Concat),
    ("<>", Token::Neq),
    ("!=", Token::Neq),
    ("<=", Token::LtEq),
    ("<", Token::Lt),
    (">=", Token::GtEq),
    (">", Token::Gt),
];

/// Writes a symbol's text. Any other token is written as `…`, because it may be a password.
impl fmt::Display for Token {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(SYMBOLS.iter().find(|(_, token)| token == self).map_or("…", |(text, _)| text))
    }
}

/// A token, and its byte offsets in the source.
pub(super) struct SpannedToken {
    pub token: Token,
    pub start: usize,
    pub end: usize,
}

/// A scan result whose error message has no source offset yet.
type ScanResult<T> = Result<T, &'static str>;

/// Returns the tokens of `source`, without white space and comments. The last is [`Token::End`].
pub(super) fn tokenize(source: &str) -> ParseResult<Vec<SpannedToken>> {
    let (mut tokens, mut start) = (Vec::new(), 0);
    loop {
        match measure_trivia(&source[start..]) {
            Ok(0) => {}
            Ok(length) => {
                start += length;
                continue;
            }
            Err(message) => return fail_at(start, message),
        }
        let (token, length) = scan_token(&source[start..]).or_else(|message| fail_at(start, message))?;
        tokens.push(SpannedToken { token, start, end: start + length });
        if length == 0 {
            return Ok(tokens);
        }
        start += length;
    }
}

/// Returns the length of the comment or white space that `text` starts with.
pub(super) fn measure_trivia(text: &str) -> ScanResult<usize> {
    if text.starts_with("--") || text.starts_with("//") {
        Ok(text.find(['\n', '\r']).unwrap_or(text.len()))
    } else if let Some(comment) = text.strip_prefix("/*") {
        comment.find("*/").map(|length| length + "/**/".len()).ok_or("unterminated comment")
    } else {
        Ok(text.len() - text.trim_start().len())
    }
}

/// Returns the token that `text` starts with, and its length.
fn scan_token(text: &str) -> ScanResult<(Token, usize)> {
    const INVALID_ESCAPE: &str = "expected four hexadecimal digits after each backslash";
    let scan_after_prefix = |prefix_length: usize| {
        scan_quoted(&text[prefix_length..]).map(|(content, length)| (content, prefix_length + length))
    };
    let scan_unicode = || {
        let (content, length) = scan_after_prefix("U&".len())?;
        Ok((decode_unicode_escapes(&content).ok_or(INVALID_ESCAPE)?, length))
    };
    let build_name_token = |(text, length)| (Token::Word { text, is_quoted: true }, length);
    let build_string_token = |(value, length)| (Token::String(value), length);
    match text.as_bytes() {
        [] => Ok((Token::End, 0)),
        [b'`', ..] => scan_after_prefix(0).map(build_name_token),
        [b'\'', ..] => scan_after_prefix(0).map(build_string_token),
        [b'"', ..] => scan_after_prefix(0).map(|(_, length)| (Token::DoubleQuoted, length)),
        [b'N' | b'n', b'\'', ..] => scan_after_prefix(1).map(build_string_token),
        [b'X' | b'x', b'\'', ..] => scan_after_prefix(1).map(|(digits, length)| (Token::HexString(digits), length)),
        [b'U' | b'u', b'&', b'\'', ..] => scan_unicode().map(build_string_token),
        [b'U' | b'u', b'&', b'"', ..] => scan_unicode().map(build_name_token),
        [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => {
            let length = measure_number(text.as_bytes());
            Ok((Token::Number(text[..length].into()), length))
        }
        _ => Ok(scan_word_or_symbol(text)),
    }
}

fn scan_word_or_symbol(text: &str) -> (Token, usize) {
    let is_word_start = |ch: char| ch.is_alphabetic() || ch == '_' || ch == '$';
    let first_char = text.chars().next().unwrap_or_default();
    if is_word_start(first_char) {
        let length = text.find(|ch: char| !is_word_start(ch) && !ch.is_numeric()).unwrap_or(text.len());
        return (Token::Word { text: text[..length].into(), is_quoted: false }, length);
    }
    match SYMBOLS.iter().find(|(symbol, _)| text.starts_with(symbol)) {
        Some((symbol, token)) => (token.clone(), symbol.len()),
        None => (Token::Other(first_char), first_char.len_utf8()),
    }
}

/// Returns the content and byte length of the quoted token at the start of `text`. A doubled quote represents one
/// literal quote.
fn scan_quoted(text: &str) -> ScanResult<(String, usize)> {
    let (quote, mut rest) = text.split_at(1);
    let mut content = String::new();
    while let Some((part, remainder)) = rest.split_once(quote) {
        content.push_str(part);
        let Some(remainder) = remainder.strip_prefix(quote) else { return Ok((content, text.len() - remainder.len())) };
        content.push_str(quote);
        rest = remainder;
    }
    Err(if quote == "`" { "unterminated quoted identifier" } else { "unterminated string literal" })
}

/// Returns the length of the digits, fraction and exponent that `bytes` starts with.
fn measure_number(bytes: &[u8]) -> usize {
    let skip_digits = |start: usize| start + bytes[start..].iter().take_while(|byte| byte.is_ascii_digit()).count();
    let mut end = skip_digits(0);
    if bytes.get(end) == Some(&b'.') {
        end = skip_digits(end + 1);
    }
    match bytes[end..] {
        [b'E' | b'e', b'0'..=b'9', ..] | [b'E' | b'e', b'+' | b'-', b'0'..=b'9', ..] => skip_digits(end + 2),
        _ => end,
    }
}

/// Decodes `\\`, and each `\XXXX` as a UTF-16 code unit.
fn decode_unicode_escapes(mut text: &str) -> Option<String> {
    let mut units = Vec::new();
    while let Some((literal_text, escape)) = text.split_once('\\') {
        units.extend(literal_text.encode_utf16());
        if let Some(rest) = escape.strip_prefix('\\') {
            units.push(u16::from(b'\\'));
            text = rest;
        } else {
            let (digits, rest) = escape.split_at_checked(4).filter(|(digits, _)| !digits.starts_with('+'))?;
            units.push(u16::from_str_radix(digits, 16).ok()?);
            text = rest;
        }
    }
    Some(String::from_utf16(&units).ok()? + text)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn split_source(source: &str) -> Vec<&str> {
        tokenize(source).unwrap().iter().map(|token| &source[token.start..token.end]).collect()
    }

    #[test]
    fn token_boundaries_match_flink() {
        assert_eq!(split_source("1.5e-3.2 1e 7.e2"), ["1.5e-3", ".2", "1", "e", "7.e2", ""]);
        assert_eq!(split_source("a<b<c>>>=$d中"), ["a", "<", "b", "<", "c", ">", ">", ">=", "$d中", ""]);
        assert_eq!(split_source("a--b\rc//d\ne/*/ /* */#f"), ["a", "c", "e", "#", "f", ""]);
        assert_eq!(split_source("x'0A'`a``b`n'\\''c'"), ["x'0A'", "`a``b`", "n'\\''c'", ""]);
    }

    #[test]
    fn an_error_is_at_the_start_of_its_token() {
        for source in ["é 'a''", "é `a", "é /*/", "é U&'\\D83D'", "é u&\"\\+123\""] {
            assert_eq!(tokenize(source).err().map(|error| error.offset), Some(3), "{source}");
        }
    }

    proptest! {
        #![proptest_config(crate::flink::build_proptest_config())]

        #[test]
        fn tokens_are_ordered_and_reach_the_end(source in "(U&|/\\*|\\*/|--|[\\r\\n'`\"\\\\ aenx01.+<>=中]){0,24}") {
            if let Ok(tokens) = tokenize(&source) {
                prop_assert!(tokens.is_sorted_by(|left, right| left.end <= right.start));
                prop_assert_eq!(tokens.last().map(|last| (&last.token, last.end)), Some((&Token::End, source.len())));
            }
        }
    }
}

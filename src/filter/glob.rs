//! Wildcard matching for the two dialects of LIKE and for Hive's name patterns.
//!
//! The patterns are not regular expressions. Hive converts each pattern to a SQL LIKE, so clients send characters such
//! as `(` unescaped.

use std::borrow::Cow;
use std::collections::HashSet;

use super::{Error, MAX_LENGTH, check_limit};

/// The dialect of LIKE that a filter uses.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum LikeDialect {
    /// Hive 2's `.` and `.*` wildcards, or SQL's wildcards if the pattern contains `%` and no `.*`.
    Auto,
    /// SQL's `_` and `%`, with `\` to escape them.
    Sql,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum GlobToken {
    Char(char),
    AnyChar,
    AnySequence,
}

/// A pattern that matches a whole text.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) struct Glob {
    tokens: Vec<GlobToken>,
    ignore_case: bool,
}

impl Glob {
    pub fn from_like(pattern: &str, dialect: LikeDialect) -> Glob {
        let is_sql = dialect == LikeDialect::Sql || (pattern.contains('%') && !pattern.contains(".*"));
        Glob::parse(pattern, false, |ch, next| match (ch, next) {
            ('%', _) if is_sql => (GlobToken::AnySequence, false),
            ('_', _) if is_sql => (GlobToken::AnyChar, false),
            ('\\', Some(escaped @ ('%' | '_' | '\\'))) if is_sql => (GlobToken::Char(escaped), true),
            ('.', Some('*')) if !is_sql => (GlobToken::AnySequence, true),
            ('.', _) if !is_sql => (GlobToken::AnyChar, false),
            _ => (GlobToken::Char(ch), false),
        })
    }

    /// Parses `pattern`, which is one `|`-separated alternative of a name pattern.
    pub fn from_name_pattern(pattern: &str) -> Glob {
        Glob::parse(&pattern.to_lowercase(), true, |ch, next| match (ch, next) {
            ('*', _) => (GlobToken::AnySequence, false),
            ('.', Some('*')) => (GlobToken::AnySequence, true),
            ('.', _) => (GlobToken::AnyChar, false),
            ('\\', Some(escaped)) => (GlobToken::Char(escaped), true),
            _ => (GlobToken::Char(ch), false),
        })
    }

    /// `parse_token` takes two consecutive characters, and returns a token and whether the token includes the second.
    fn parse(pattern: &str, ignore_case: bool, parse_token: impl Fn(char, Option<char>) -> (GlobToken, bool)) -> Glob {
        let mut tokens = Vec::new();
        let mut chars = pattern.chars().peekable();
        while let Some(ch) = chars.next() {
            let (token, is_next_consumed) = parse_token(ch, chars.peek().copied());
            if is_next_consumed {
                chars.next();
            }
            if token != GlobToken::AnySequence || tokens.last() != Some(&GlobToken::AnySequence) {
                tokens.push(token);
            }
        }
        Glob { tokens, ignore_case }
    }

    /// Returns the literal prefix of every match.
    pub fn prefix(&self) -> String {
        let literal_chars = self.tokens.iter().map_while(|token| match token {
            GlobToken::Char(ch) if !self.ignore_case => Some(*ch),
            _ => None,
        });
        literal_chars.collect()
    }

    pub fn matches(&self, text: &str) -> bool {
        self.tokens == [GlobToken::AnySequence] || self.match_tokens(text)
    }

    fn match_tokens(&self, text: &str) -> bool {
        let text = if self.ignore_case { fold_case(text) } else { Cow::Borrowed(text) };
        let (mut tokens, mut chars) = (self.tokens.as_slice(), text.chars());
        // Only the most recent wildcard ever needs to be extended, so one backtrack point is sufficient.
        let mut backtrack_point = None;
        loop {
            match tokens {
                [GlobToken::AnySequence] => return true,
                [GlobToken::AnySequence, rest @ ..] => {
                    tokens = rest;
                    backtrack_point = Some((rest, chars.clone()));
                    continue;
                }
                _ => {}
            }
            let Some(ch) = chars.next() else {
                return tokens.is_empty();
            };
            match (tokens, &mut backtrack_point) {
                ([token, rest @ ..], _) if [GlobToken::AnyChar, GlobToken::Char(ch)].contains(token) => {
                    tokens = rest;
                }
                (_, Some((remaining_tokens, remaining_chars))) => {
                    remaining_chars.next();
                    (tokens, chars) = (*remaining_tokens, remaining_chars.clone());
                }
                (_, None) => return false,
            }
        }
    }
}

fn fold_case(text: &str) -> Cow<'_, str> {
    if text.contains(char::is_uppercase) { Cow::Owned(text.to_lowercase()) } else { Cow::Borrowed(text) }
}

/// The maximum number of alternatives with wildcards, each of which is tested against every name.
const MAX_GLOBS: usize = 1000;

/// A pattern for the names of databases, tables and functions, such as `sales_*|orders`.
///
/// Matching ignores case. `*` and `.*` match any sequence, `.` matches one character, and `|` separates alternatives.
#[derive(Debug, Clone, Default)]
pub struct Pattern {
    names: HashSet<String>,
    globs: Vec<Glob>,
}

impl Pattern {
    pub fn new(text: &str) -> Result<Pattern, Error> {
        check_limit(text.len(), MAX_LENGTH, "bytes")?;
        let mut pattern = Pattern::default();
        for alternative in text.split('|').map(str::trim) {
            if alternative.contains(['*', '.', '\\']) {
                pattern.globs.push(Glob::from_name_pattern(alternative));
                check_limit(pattern.globs.len(), MAX_GLOBS, "alternatives with wildcards")?;
            } else {
                pattern.names.insert(alternative.to_lowercase());
            }
        }
        Ok(pattern)
    }

    /// Matches every name.
    pub fn any() -> Pattern {
        Pattern { globs: vec![Glob::from_name_pattern("*")], ..Pattern::default() }
    }

    /// Parses `text` as a case-sensitive SQL LIKE pattern.
    pub fn from_like(text: &str) -> Result<Pattern, Error> {
        check_limit(text.len(), MAX_LENGTH, "bytes")?;
        Ok(Pattern { globs: vec![Glob::from_like(text, LikeDialect::Sql)], ..Pattern::default() })
    }

    pub fn matches(&self, name: &str) -> bool {
        self.globs.iter().any(|glob| glob.matches(name)) || self.names.contains(&*fold_case(name))
    }
}

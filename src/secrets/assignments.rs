//! Finds the secret values of `name=value` and `name: value` in URLs, connection strings, JSON, SQL and HTTP headers.
//!
//! The scan resumes after each value that it has read, so no byte is read more than a constant number of times.

use std::ops::Range;

use super::keys::{KeyClass, classify_key};
use super::tokens::{MASK, starts_with_closing_quote};

/// The scheme prefixes that precede the credential in an `Authorization` header.
const AUTH_SCHEMES: &[&str] = &["basic ", "bearer ", "token ", "apikey "];

/// The left side of an assignment whose key is classified as a secret.
struct AssignmentKey {
    class: KeyClass,
    is_quoted: bool,
    /// The character before the name, which indicates the syntax.
    delimiter: Option<char>,
    /// Whether the name starts a line or an item of a list, as opposed to being a word in a sentence.
    starts_entry: bool,
}

pub(super) fn find_values(text: &str) -> Vec<Range<usize>> {
    let (mut ranges, mut position) = (Vec::new(), 0);
    while let Some(offset) = text[position..].find(['=', ':']) {
        let (left, right) = text.split_at(position + offset);
        position += offset + 1;
        let Some(key) = AssignmentKey::parse(left) else { continue };
        let value = match right.split_at(1) {
            ("=", rest) => find_value(&key, rest),
            (_, rest) => find_value_after_colon(&key, rest),
        };
        let Some(value) = value else { continue };
        let range = position + value.start..position + value.end;
        position = range.end;
        if key.class.is_secret(&text[range.clone()]) {
            ranges.push(range);
        }
    }
    ranges
}

fn is_name_character(ch: char) -> bool {
    ch.is_ascii_alphanumeric() || matches!(ch, '_' | '-' | '.')
}

impl AssignmentKey {
    /// Parses the key at the end of `text`. Returns `None` unless the key is classified as a secret.
    fn parse(text: &str) -> Option<Self> {
        let text = text.trim_end();
        let unquoted_text = text.strip_suffix(['"', '\'', '`']).map(|prefix| prefix.trim_end_matches('\\'));
        let text = unquoted_text.unwrap_or(text);
        let preceding_text = text.trim_end_matches(is_name_character);
        let delimiter = preceding_text.chars().next_back();
        let class = match classify_key(&text[preceding_text.len()..])? {
            // The assignments inside a connection string are matched individually.
            KeyClass::ConnectionString => return None,
            // A partition directory, such as `/token=ETH`, is not a secret.
            KeyClass::Credential if delimiter == Some('/') => return None,
            class => class,
        };
        let previous_char = preceding_text.trim_end_matches([' ', '\t']).chars().next_back();
        let starts_entry = previous_char.is_none_or(|ch| "\n,;{'\"".contains(ch));
        Some(Self { class, is_quoted: unquoted_text.is_some(), delimiter, starts_entry })
    }
}

/// Returns the byte range of the value at the start of `text`, excluding its quotes.
fn find_value(key: &AssignmentKey, text: &str) -> Option<Range<usize>> {
    if let Some(range) = find_quoted_value(text, key.delimiter) {
        return Some(range);
    }
    let mut value = text.trim_start_matches([' ', '\t']);
    let has_scheme =
        |scheme: &&&str| value.get(..scheme.len()).is_some_and(|prefix| prefix.eq_ignore_ascii_case(scheme));
    if let Some(scheme) = AUTH_SCHEMES.iter().find(has_scheme).filter(|_| key.class == KeyClass::Credential) {
        value = &value[scheme.len()..];
    }
    let (start, length) = (text.len() - value.len(), measure_bare_value(value, key.delimiter));
    // Exclude the punctuation that follows an already masked value.
    let is_masked = value[..length].strip_prefix(MASK).is_some_and(|rest| !rest.contains(char::is_alphanumeric));
    (length > 0).then(|| start..start + if is_masked { MASK.len() } else { length })
}

/// Returns the range of the value in `text`, which follows a colon. Only JSON, YAML and HTTP header syntax is matched,
/// because colons also occur in sentences, `host:port` and URLs.
fn find_value_after_colon(key: &AssignmentKey, text: &str) -> Option<Range<usize>> {
    let value = text.trim_start();
    let start = text.len() - value.len();
    if value.starts_with('{') || text.starts_with("//") {
        return None;
    }
    if key.is_quoted {
        let length = match value.strip_prefix('[') {
            Some(items) => 1 + items.find(']').map_or(items.len(), |end| end + 1),
            None => value.len() - value.trim_start_matches(|ch: char| ch.is_ascii_digit()).len(),
        };
        return if length > 0 { Some(start..start + length) } else { find_quoted_value(text, None) };
    }
    if !key.starts_entry {
        return None;
    }
    let range = find_value(key, text)?;
    let is_port = key.class != KeyClass::Password && text[range.clone()].parse::<u16>().is_ok();
    let is_followed_by_word =
        text[range.end..].strip_prefix(' ').is_some_and(|rest| rest.starts_with(char::is_alphabetic));
    let is_sentence = start > 0 && range.start == start && is_followed_by_word;
    (!is_port && !is_sentence).then_some(range)
}

/// Returns the range of the value in quotes or ODBC braces at the start of `text`. An unterminated value extends to the
/// end of `text`.
fn find_quoted_value(text: &str, delimiter: Option<char>) -> Option<Range<usize>> {
    let trimmed_text = text.trim_start();
    let literal = trimmed_text.strip_prefix("U&").or(trimmed_text.strip_prefix("u&")).unwrap_or(trimmed_text);
    // JSON inside a JSON string has its quotes escaped.
    if let Some(content) = literal.strip_prefix("\\\"") {
        let mut quotes = content.match_indices("\\\"").map(|(index, _)| index);
        let length = quotes.find(|index| !content[..*index].ends_with('\\')).unwrap_or(content.len());
        let start = text.len() - content.len();
        return Some(start..start + length);
    }
    let closing_delimiter = match literal.bytes().next()? {
        quote @ (b'"' | b'\'') => quote,
        b'{' => b'}',
        _ => return None,
    };
    let (bytes, start) = (text.as_bytes(), text.len() - literal.len() + 1);
    // The source excerpt in a syntax error may end with an unterminated value that is already masked.
    if text[start..].strip_prefix(MASK).is_some_and(|rest| rest.starts_with('\n')) {
        return Some(start..start + MASK.len());
    }
    let mut end = start;
    while let Some(byte) = bytes.get(end) {
        let is_escape = *byte == b'\\' && closing_delimiter != b'}'
            || *byte == closing_delimiter && bytes.get(end + 1) == Some(&closing_delimiter);
        if *byte == closing_delimiter && !is_escape {
            break;
        }
        end += if is_escape { 2 } else { 1 };
    }
    match text.get(end + 1..).filter(|rest| rest.starts_with(char::is_alphanumeric)) {
        // In `{noop}abc` the braces are part of the value.
        Some(rest) => Some(start - 1..end + 1 + measure_bare_value(rest, delimiter)),
        None => Some(start..end.min(text.len())),
    }
}

/// Returns the length of the unquoted value at the start of `text`. A separator ends the value only at an entry
/// boundary.
fn measure_bare_value(text: &str, delimiter: Option<char>) -> usize {
    let separators = match delimiter {
        Some('?' | '&') => "&",
        Some(';') => ";",
        _ => "&;,",
    };
    let is_end = |(index, ch): &(usize, char)| match ch {
        // Values in a semicolon-separated list may contain spaces.
        ' ' => delimiter != Some(';'),
        // MySQL's `(host=db,password=x)/shop` is a list in parentheses.
        ')' => delimiter == Some('(') || delimiter == Some(',') && text[index + 1..].starts_with('/'),
        _ if separators.contains(*ch) => is_entry_boundary(&text[index + 1..]),
        _ => ch.is_whitespace() || starts_with_closing_quote(&text[*index..]),
    };
    text.char_indices().find(is_end).map_or(text.len(), |(index, _)| index)
}

/// Whether `text`, which follows a separator, is the end of a list or starts with another entry.
fn is_entry_boundary(text: &str) -> bool {
    let remainder = text.trim_start_matches(|ch| is_name_character(ch) || ch == ' ');
    text.chars().next().is_none_or(|ch| ch.is_whitespace() || matches!(ch, '"' | '\''))
        || remainder.len() < text.len() && remainder.starts_with(['=', ':'])
}

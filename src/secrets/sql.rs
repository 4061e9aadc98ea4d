//! Masks the secrets in SQL text, and detects secrets that are already masked.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::{Captures, Regex};

use crate::secrets::{self, MASK};

/// Matches `'key' = 'value'`. In a hint, the key may also be unquoted or backtick-quoted. The value may have a prefix,
/// such as `U&`, and may continue on the next line.
static OPTION_PATTERN: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?x)
        (?<lead> (?: ['`] (?<key>[^'`\s]+) ['`] | (?<bare_key>\w+) ) \s* = \s* (?: [uU]& | [nN] | _\w+ )? ' )
        (?<value> (?: [^'] | '' | '\s*\n\s*' )* ) (?<close>')";
    Regex::new(pattern).expect("the pattern is valid")
});

/// Matches an option even if its quoting is invalid. A quote inside a word does not end the value.
static MALFORMED_OPTION_PATTERN: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r#"(?x)
        (?<lead> (?: ['"`‘“] (?<key>[\w.\-]+) ['"`’”] \s* [=:]? | (?<bare_key>[\w.\-]+) ['"’”]? \s* = ) \s* )
        (?: (?<open>(?:[uU]&)?') (?<value>(?: [^'] | '' | '\w )*) (?<close>'?)
          | (?<bare_value> "[^"]*"? | [‘“][^’”]*[’”]? | [^\s,;()=:][^\s,;]* ) )"#;
    Regex::new(pattern).expect("the pattern is valid")
});

/// Matches a string literal, a comment that is not a hint, or a backtick-quoted identifier, which is skipped.
static FREE_TEXT_PATTERN: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?sx)
        `[^`]*`
      | (?<open>') (?<text>(?:[^']|'')*) (?<close>')
      | (?<line_open>--) (?<line>[^\n]*)
      | (?<block_open>/\*) (?<block>(?:[^+].*?)??) (?<block_close>\*/)";
    Regex::new(pattern).expect("the pattern is valid")
});
const FREE_TEXT_GROUPS: &[&str] = &["text", "line", "block"];

/// Returns the text of the first of `groups` that matched in `captures`, or an empty string.
fn get_group<'a>(captures: &Captures<'a>, groups: &[&str]) -> &'a str {
    groups.iter().find_map(|group| captures.name(group)).map_or("", |part| part.as_str())
}

fn get_key_and_value<'a>(captures: &Captures<'a>) -> (&'a str, &'a str) {
    (get_group(captures, &["key", "bare_key"]), get_group(captures, &["value", "bare_value"]))
}

fn mask_matches<'a>(option_pattern: &Regex, sql: &'a str) -> Cow<'a, str> {
    option_pattern.replace_all(sql, |captures: &Captures| {
        let (key, value) = get_key_and_value(captures);
        [
            get_group(captures, &["lead"]),
            get_group(captures, &["open"]),
            &secrets::mask_property(key, value),
            get_group(captures, &["close"]),
        ]
        .concat()
    })
}

/// Returns whether `query` contains `MASK` as the value of a secret. Asterisks in other positions are ignored.
pub fn has_masked_secret(query: &str) -> bool {
    let is_masked = |(key, value): (&str, &str)| {
        value.contains(MASK) && secrets::mask_property(key, &value.replace(MASK, "x")).contains(MASK)
    };
    query.contains(MASK)
        && (MALFORMED_OPTION_PATTERN.captures_iter(query).any(|captures| is_masked(get_key_and_value(&captures)))
            || FREE_TEXT_PATTERN
                .captures_iter(query)
                .any(|captures| has_masked_embedded_secret(get_group(&captures, FREE_TEXT_GROUPS))))
}

/// Returns whether `text`, such as a comment, contains `MASK` as the value of a secret.
pub fn has_masked_embedded_secret(text: &str) -> bool {
    text.contains(MASK) && secrets::mask_text(&text.replace(MASK, "x")).contains(MASK)
}

pub fn mask_options(options: &mut BTreeMap<String, String>) {
    for (key, value) in options {
        *value = secrets::mask_property(key, value).into_owned();
    }
}

/// Masks the secrets in the hints, string literals and comments of `query`, which must be valid SQL.
pub fn mask_query(query: &str) -> String {
    let mask_free_text = |captures: &Captures| match get_group(captures, &["open", "line_open", "block_open"]) {
        "" => captures[0].to_owned(),
        opening_delimiter => [
            opening_delimiter,
            &secrets::mask_text(get_group(captures, FREE_TEXT_GROUPS)),
            get_group(captures, &["close", "block_close"]),
        ]
        .concat(),
    };
    FREE_TEXT_PATTERN.replace_all(&mask_matches(&OPTION_PATTERN, query), mask_free_text).into_owned()
}

/// Returns the unparsed input `raw_input`, with every possible secret masked.
pub fn mask_secrets(raw_input: &str) -> String {
    secrets::mask_text(&mask_matches(&MALFORMED_OPTION_PATTERN, raw_input)).into_owned()
}

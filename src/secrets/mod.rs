//! Finds and masks secrets in human-readable output. Thrift clients need the secrets, so replies are not masked.
//!
//! A secret is the whole value of a property with a key such as `password` (`keys`), or a part of any text: the value
//! of an assignment (`assignments`), the password of a URL (`urls`), or the body of a PEM private key. Ambiguous input
//! is masked. Every function takes time linear in its input.

mod assignments;
mod keys;
pub mod sql;
#[cfg(test)]
mod tests;
mod tokens;
mod urls;

use std::borrow::Cow;
use std::ops::Range;

pub use keys::is_login_key;
pub use tokens::MASK;

/// Returns the `value` of the property `key`, with its secrets masked.
pub fn mask_property<'a>(key: &str, value: &'a str) -> Cow<'a, str> {
    replace_ranges(value, &find_in_property(key, value), |_| MASK)
}

/// Returns `text`, such as a location or a message, with its secrets masked.
pub fn mask_text(text: &str) -> Cow<'_, str> {
    replace_ranges(text, &find_in_text(text), |_| MASK)
}

/// Returns the byte ranges of the secrets in the `value` of the property `key`: non-empty, disjoint and sorted.
pub fn find_in_property(key: &str, value: &str) -> Vec<Range<usize>> {
    if !value.is_empty() && keys::classify_key(key).is_some_and(|class| class.is_secret(value)) {
        return Vec::from_iter(Some(0..value.len()));
    }
    // In a column list such as `a,token=md5(b)`, an assignment defines a computed column, not a secret.
    if key.ends_with(".columns") { add_unassigned_secrets(value, Vec::new()) } else { find_in_text(value) }
}

/// Returns the byte ranges of the secrets in `text`: non-empty, disjoint and sorted.
pub fn find_in_text(text: &str) -> Vec<Range<usize>> {
    add_unassigned_secrets(text, assignments::find_values(text))
}

/// Adds the URL passwords and private keys of `text` to `ranges`, and returns them sorted and merged.
fn add_unassigned_secrets(text: &str, mut ranges: Vec<Range<usize>>) -> Vec<Range<usize>> {
    ranges.extend(urls::find_passwords(text));
    ranges.extend(find_private_keys(text));
    ranges.retain(|range| !range.is_empty());
    ranges.sort_by_key(|range| range.start);
    ranges.dedup_by(|next_range, previous_range| {
        let has_overlap = next_range.start <= previous_range.end;
        if has_overlap {
            previous_range.end = previous_range.end.max(next_range.end);
        }
        has_overlap
    });
    ranges
}

/// Replaces each of the disjoint, sorted `ranges` in `text` with the result of `get_replacement` for its index.
pub fn replace_ranges<'a, 'r>(
    text: &'a str,
    ranges: &[Range<usize>],
    get_replacement: impl Fn(usize) -> &'r str,
) -> Cow<'a, str> {
    if ranges.is_empty() {
        return text.into();
    }
    let (mut result, mut position) = (String::new(), 0);
    for (index, range) in ranges.iter().enumerate() {
        result.extend([&text[position..range.start], get_replacement(index)]);
        position = range.end;
    }
    (result + &text[position..]).into()
}

/// Returns the ranges of the PEM private key bodies in `text`. A body without an end marker extends to the end of
/// `text`.
fn find_private_keys(text: &str) -> Vec<Range<usize>> {
    let (mut ranges, mut rest) = (Vec::new(), text);
    while let Some((label, body)) = rest.split_once("-----BEGIN ").and_then(|(_, block)| block.split_once("-----")) {
        rest = body;
        if label.contains("PRIVATE KEY") {
            let (start, length) = (text.len() - body.len(), body.find("-----END").unwrap_or(body.len()));
            ranges.push(start..start + length);
            rest = &body[length..];
        }
    }
    ranges
}

//! Partition names in Hive's format: `dt=2024-01-01/city=a%2Fb`.
//!
//! A name is also the partition's directory, so `/` and `=` appear in it only as separators.

use std::borrow::Cow;

use super::Error;

/// The partition value for rows whose key is NULL or empty.
pub const DEFAULT_PARTITION: &str = "__HIVE_DEFAULT_PARTITION__";

pub(super) fn needs_escape(ch: char) -> bool {
    ch.is_ascii_control() || "\"#%'*/:=?\\[]^{".contains(ch)
}

/// Encodes each character of `text` that is not allowed in a partition name as `%XX`.
pub fn escape(text: &str) -> Cow<'_, str> {
    if !text.contains(needs_escape) {
        return Cow::Borrowed(text);
    }
    let mut escaped_text = String::with_capacity(text.len() + 8);
    for ch in text.chars() {
        if needs_escape(ch) {
            escaped_text.push_str(&format!("%{:02X}", u32::from(ch)));
        } else {
            escaped_text.push(ch);
        }
    }
    Cow::Owned(escaped_text)
}

/// Undoes [`escape`]. As in Hive, `%XX` is one character, not one byte of UTF-8, and a `%`
/// without two hexadecimal digits represents itself.
pub fn unescape(text: &str) -> Cow<'_, str> {
    let Some((literal_prefix, escaped_suffix)) = text.split_once('%') else {
        return Cow::Borrowed(text);
    };
    let mut unescaped_text = String::with_capacity(text.len());
    unescaped_text.push_str(literal_prefix);
    for segment in escaped_suffix.split('%') {
        let code = segment.get(..2).filter(|digits| !digits.starts_with('+'));
        match code.and_then(|digits| u8::from_str_radix(digits, 16).ok()) {
            Some(code) => {
                unescaped_text.push(char::from(code));
                unescaped_text.push_str(&segment[2..]);
            }
            None => {
                unescaped_text.push('%');
                unescaped_text.push_str(segment);
            }
        }
    }
    Cow::Owned(unescaped_text)
}

/// Returns the partition name for `keys` and `values`, or its prefix if `values` is shorter.
pub fn build_name<'k, 'v>(
    keys: impl IntoIterator<Item = &'k str>,
    values: impl IntoIterator<Item = &'v str>,
) -> String {
    let mut name = String::new();
    for (key, value) in keys.into_iter().zip(values) {
        if !name.is_empty() {
            name.push('/');
        }
        name.push_str(&format_key_prefix(key));
        name.push_str(&escape(match value {
            "" => DEFAULT_PARTITION,
            value => value,
        }));
    }
    name
}

/// Returns the `key=` prefix that precedes a value in a name.
pub(super) fn format_key_prefix(key: &str) -> String {
    format!("{}=", escape(&key.to_lowercase()))
}

/// Splits a name into its keys and values, unescaped.
pub fn parse(name: &str) -> Result<Vec<(String, String)>, Error> {
    name.split('/')
        .map(|part| match part.split_once('=') {
            Some((key, value)) if !key.is_empty() => Ok((unescape(key).into_owned(), unescape(value).into_owned())),
            _ => Err(Error::Name(name.to_owned())),
        })
        .collect()
}

/// Returns the unescaped value of the key at `position` in the partition `name`.
pub(super) fn get_value_at(name: &str, position: usize) -> Option<Cow<'_, str>> {
    // This function runs for each partition, and `name` is too short to amortize the setup cost of `str::find`.
    let (mut key_index, mut start, mut end, mut is_escaped) = (0, None, name.len(), false);
    for (offset, byte) in name.bytes().enumerate() {
        match byte {
            b'/' if key_index == position => {
                end = offset;
                break;
            }
            b'/' => key_index += 1,
            b'=' if key_index == position => start = start.or(Some(offset + 1)),
            b'%' => is_escaped = true,
            _ => {}
        }
    }
    let value = &name[start?..end];
    Some(if is_escaped { unescape(value) } else { Cow::Borrowed(value) })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_escaped_as_in_hive() {
        let name = build_name(["DT", "a:b", "c"], ["10:00 +1}/数\u{7f}", "%", ""]);
        assert_eq!(name, "dt=10%3A00 +1}%2F数%7F/a%3Ab=%25/c=__HIVE_DEFAULT_PARTITION__");
    }

    #[test]
    fn an_invalid_escape_is_preserved() {
        assert_eq!(unescape("100%/%2f%+1%zz%数%4"), "100%//%+1%zz%数%4");
    }

    #[test]
    fn other_text_is_not_a_name() {
        for text in ["", "a", "=1", "a=1/b", "a=1//b=2"] {
            assert_eq!(parse(text), Err(Error::Name(text.to_owned())));
        }
    }
}

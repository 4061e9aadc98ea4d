//! Finds the passwords in `scheme://user:password@host` and in Oracle's `user/password@`.
//!
//! Passwords are often not percent-encoded, so they may contain `/` and `@`. Thus `a:12/b@c` is ambiguous: either a
//! user and a password, or a host, a port and a path. The URL scheme resolves the ambiguity.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::tokens::starts_with_closing_quote;

/// Schemes whose URLs may have a port and an arbitrary path, but never a password.
const FILESYSTEM_SCHEMES: &[&str] =
    &["abfs", "abfss", "alluxio", "file", "hdfs", "o3fs", "ofs", "swebhdfs", "viewfs", "wasb", "wasbs", "webhdfs"];

/// Schemes whose URLs may have both a password and an arbitrary path.
const WEB_SCHEMES: &[&str] = &["ftp", "http", "https", "sftp"];

static ORACLE_LOGIN: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?i-u:jdbc:oracle:)[A-Za-z0-9]+:[^/@\s]+/(\S+)@").expect("the pattern is valid"));

pub(super) fn find_passwords(text: &str) -> Vec<Range<usize>> {
    if !text.contains('@') {
        return Vec::new();
    }
    let mut ranges = Vec::from_iter(ORACLE_LOGIN.captures_iter(text).filter_map(|login| Some(login.get(1)?.range())));
    for (index, separator) in text.match_indices("://") {
        let scheme_start = text[..index].trim_end_matches(|ch: char| ch.is_ascii_alphanumeric()).len();
        let (scheme, start) = (text[scheme_start..index].to_ascii_lowercase(), index + separator.len());
        let password = find_password(&scheme, truncate_url(&text[start..]));
        ranges.extend(password.map(|range| start + range.start..start + range.end));
    }
    ranges
}

/// Returns the prefix of `text` up to the end of the URL or the start of the next URL.
fn truncate_url(text: &str) -> &str {
    // A `://` directly after the user name is a password that starts with `//`, not the start of another URL.
    let user_length = text.len() - text.trim_start_matches(|ch: char| ch.is_ascii_alphanumeric()).len();
    let is_end = |(index, ch): &(usize, char)| {
        let rest = &text[*index..];
        ch.is_whitespace() || starts_with_closing_quote(rest) || *index > user_length && rest.starts_with("://")
    };
    text.char_indices().find(is_end).map_or(text, |(index, _)| &text[..index])
}

/// Returns the byte range of the password in `url`, which is the text after `://`.
fn find_password(scheme: &str, url: &str) -> Option<Range<usize>> {
    let (user, rest) = url.split_at(url.find(['/', ':', '?', '#', ';', '[']).unwrap_or(url.len()));
    let login = rest.strip_prefix(':').and_then(|rest| Some((rest, rest.find('@')?)));
    match login {
        Some((rest, at_sign_index)) if !is_port_and_path(scheme, user, &rest[..at_sign_index]) => {
            let start = user.len() + 1;
            Some(start..start + at_sign_index + find_last_at_sign(&rest[at_sign_index..]))
        }
        // Redis URLs may have a password without a user name, and Git hosts accept a token as the user name.
        _ if scheme.starts_with("redis") || scheme.starts_with("http") => Some(0..user.rfind('@')?),
        _ => None,
    }
}

/// Returns the offset of the last `@` before the URL parameters in `text`, which must start with `@`.
fn find_last_at_sign(text: &str) -> usize {
    text[..find_parameter_value(text).unwrap_or(text.len())].rfind('@').unwrap_or_default()
}

/// Returns the offset of the `=` of the first URL parameter in `text`.
fn find_parameter_value(text: &str) -> Option<usize> {
    let start = text.find(['?', ';'])?;
    Some(start + text[start..].find('=')?)
}

/// Returns whether `text`, the substring between `host:` and an `@`, is a port followed by a path or parameters.
fn is_port_and_path(scheme: &str, host: &str, text: &str) -> bool {
    let rest = text.trim_start_matches(|ch: char| ch.is_ascii_digit());
    if FILESYSTEM_SCHEMES.contains(&scheme) && rest.starts_with(['/', ',']) {
        return true;
    }
    let Ok(port) = text[..text.len() - rest.len()].parse::<u16>() else { return false };
    let is_address = (host.contains('.') || host == "localhost") && matches!(port, 21 | 22 | 80 | 443 | 1024..);
    rest.starts_with(['/', ',', ';', '?'])
        && (find_parameter_value(rest).is_some()
            || WEB_SCHEMES.contains(&scheme) && (is_address || rest.ends_with('/')))
}

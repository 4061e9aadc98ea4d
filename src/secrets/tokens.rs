//! The tokens that the scanners recognise next to a secret.

/// The replacement for a secret.
pub const MASK: &str = "******";

/// Whether `text` starts with the quote that closes an enclosing JSON or SQL string.
pub(super) fn starts_with_closing_quote(text: &str) -> bool {
    text.strip_prefix(['"', '\'']).is_some_and(|rest| rest.starts_with([',', '}', ']', ')']))
}

//! Rejects a `--store` value that was probably not intended as a file path.

const EXPECTED_FORMAT: &str = "a store is a SQLite file's path or a postgres:// URL";

/// Fails if `locator` does not look like a file path. The error omits `locator`, which may contain a password.
pub fn check_file_path(locator: &str) -> Result<(), String> {
    let is_keyword =
        |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
    let starts_with_keyword =
        |separator: char| locator.split_once(separator).is_some_and(|(prefix, _)| is_keyword(prefix.trim()));
    let reason = if locator.is_empty() || locator.contains("://") {
        return Err(EXPECTED_FORMAT.into());
    } else if locator == ":memory:" {
        "an in-memory store is not supported"
    } else if starts_with_keyword(':') {
        "the value is a URI with an unsupported scheme"
    } else if starts_with_keyword('=') {
        "the value is a KEYWORD=VALUE connection string"
    } else if locator.starts_with('~') {
        "~ is not expanded"
    } else {
        return Ok(());
    };
    Err(format!("{EXPECTED_FORMAT}, and {reason}; prefix ./ to use the value as a file path"))
}

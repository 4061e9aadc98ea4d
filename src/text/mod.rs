//! Formats numbers, times and untrusted text for commands and web pages.

pub mod locks;
mod output;
mod terminal;

use std::time::{SystemTime, UNIX_EPOCH};

use chrono::DateTime;
pub use output::Output;
pub use terminal::{escape_controls, escape_json_controls, escape_line, format_json, is_terminal_control};

/// Formats `number` with thousands separators: `1,234,567`.
pub fn format_number(number: i64) -> String {
    let mut text = number.unsigned_abs().to_string();
    for index in (1..text.len()).rev().skip(2).step_by(3) {
        text.insert(index, ',');
    }
    if number < 0 { format!("-{text}") } else { text }
}

/// Formats `number` with `noun` in the singular or plural: `1 table`, `2,000 tables`.
pub fn format_count(number: i64, noun: &str) -> String {
    format!("{} {noun}{}", format_number(number), if number == 1 { "" } else { "s" })
}

/// Formats a byte count in binary units: `512 B`, `1.5 MiB`.
pub fn format_bytes(byte_count: i64) -> String {
    let power = byte_count.max(1).ilog(1024);
    match power {
        0 => format!("{byte_count} B"),
        _ => {
            let unit = ["KiB", "MiB", "GiB", "TiB", "PiB", "EiB"][power as usize - 1];
            format!("{:.1} {unit}", byte_count as f64 / 1024_f64.powi(power as i32))
        }
    }
}

/// Converts `time` to milliseconds since the Unix epoch.
pub fn to_epoch_millis(time: SystemTime) -> i64 {
    time.duration_since(UNIX_EPOCH).unwrap_or_default().as_millis() as i64
}

/// Formats `time` (epoch milliseconds) as `2027-01-02 13:45:00 UTC`.
pub fn format_utc(time: i64) -> String {
    DateTime::from_timestamp_millis(time).unwrap_or_default().format("%F %T UTC").to_string()
}

/// Formats the time elapsed since `time` (epoch milliseconds) in its largest unit: `45 s`, `3 min`, `2 days`.
pub fn format_elapsed(time: i64) -> String {
    match to_epoch_millis(SystemTime::now()).saturating_sub(time).max(0) / 1000 {
        seconds @ ..60 => format!("{seconds} s"),
        seconds @ ..3600 => format!("{} min", seconds / 60),
        seconds @ ..86_400 => format!("{} h", seconds / 3600),
        seconds => format_count(seconds / 86_400, "day"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_are_formatted_at_boundary_values() {
        assert_eq!([0, 999, 1000, -1_234_567].map(format_number), ["0", "999", "1,000", "-1,234,567"]);
        assert_eq!([0, 1023, 1536, i64::MAX].map(format_bytes), ["0 B", "1023 B", "1.5 KiB", "8.0 EiB"]);
    }
}

//! Prints Markdown tables, one row at a time, so that an interrupted run still has results.

use std::time::Duration;

fn format_number(number: f64) -> String {
    format!("{number:.*}", usize::from(number < 9.95))
}

pub fn format_duration(duration: Duration) -> String {
    match duration.as_secs_f64() {
        seconds if seconds < 1e-3 => format!("{} µs", format_number(seconds * 1e6)),
        seconds if seconds < 1.0 => format!("{} ms", format_number(seconds * 1e3)),
        seconds => format!("{} s", format_number(seconds)),
    }
}

pub fn format_ratio(ratio: Option<f64>) -> String {
    ratio.map_or_else(String::new, |ratio| format!("{}×", format_number(ratio)))
}

pub fn format_rate(rate: Option<f64>) -> String {
    rate.map_or_else(String::new, format_number)
}

pub fn emphasize_if(is_bold: bool, text: String) -> String {
    if is_bold { format!("**{text}**") } else { text }
}

pub fn print_heading(first_column: &str, other_columns: impl IntoIterator<Item = String>) {
    let other_columns = Vec::from_iter(other_columns);
    let separator = "---|".repeat(other_columns.len() + 1);
    println!();
    print_row(first_column, other_columns);
    println!("|{separator}");
}

pub fn print_row(name: &str, cells: impl IntoIterator<Item = String>) {
    println!("| {name} | {} |", Vec::from_iter(cells).join(" | "));
}

//! Maps an interval of values to the ranges of names that contain their string encodings.
//!
//! Name order differs from value order: `:` is escaped as `%3A`, a value is followed by `/`, and the number 5 may be
//! stored as `05`. Each function returns the range of the canonical encodings, plus ranges for the other encodings. The
//! additional ranges are nearly always empty, and cost one store seek each.

use chrono::{Datelike, NaiveDate};

use super::interval::Interval;
use super::name_range::{NameRange, compute_prefix_end};
use crate::filter::name::{escape, needs_escape};
use crate::filter::value::{Domain, Value};

/// The maximum number of characters of a bound that are used, since each character may add a range.
const MAX_BOUND_LENGTH: usize = 32;

/// A value or range of the text that follows `key=` in a name.
pub(super) enum Span {
    /// One complete value, after which the next key may narrow the range further.
    Exact(String),
    Range(NameRange),
}

impl Span {
    fn from_prefix(prefix: impl Into<String>) -> Span {
        Span::Range(NameRange::from_prefix(prefix.into()))
    }

    /// Returns the span from `start` through all strings that begin with `last_prefix`.
    fn from_bounds(start: impl Into<String>, last_prefix: &str) -> Span {
        let (start, end) = (start.into(), compute_prefix_end(last_prefix));
        Span::Range(NameRange { start, end })
    }
}

/// Returns spans that cover all values in `interval`, or `None` if they cannot be bounded.
pub(super) fn compute_spans(domain: Domain, interval: &Interval) -> Option<Vec<Span>> {
    let low = interval.low.as_ref();
    let high = interval.high.as_ref().map(|(high, _)| high);
    match domain {
        Domain::Text => {
            let is_high_inclusive = interval.high.as_ref().is_some_and(|high| high.1);
            let low = low.and_then(get_text).unwrap_or("");
            Some(compute_text_spans(low, high.and_then(get_text), is_high_inclusive))
        }
        Domain::Integer => compute_integer_spans(get_integer_part(low?)?, get_integer_part(high?)?),
        Domain::Date => Some(compute_date_spans(low.and_then(get_date), high.and_then(get_date))),
        _ => None,
    }
}

fn get_text<'a>(value: &'a Value) -> Option<&'a str> {
    match value {
        Value::Text(text) => Some(text),
        _ => None,
    }
}

fn get_integer_part(value: &Value) -> Option<i128> {
    match value {
        Value::Number { integer_part, .. } => Some(*integer_part),
        _ => None,
    }
}

fn get_date(value: &Value) -> Option<NaiveDate> {
    match value {
        Value::Time(time) => Some(time.date()),
        _ => None,
    }
}

fn compute_text_spans(low: &str, high: Option<&str>, is_high_inclusive: bool) -> Vec<Span> {
    if high == Some(low) {
        return vec![Span::Exact(escape(low).into_owned())];
    }
    let high = high.unwrap_or("");
    let common_chars = low.chars().zip(high.chars()).take_while(|(a, b)| a == b);
    let (common_prefix, low) = low.split_at(common_chars.map(|(ch, _)| ch.len_utf8()).sum());
    let high = &high[common_prefix.len()..];
    let common_prefix = escape(common_prefix);
    let (low_prefix, high_prefix) = (get_unescaped_prefix(low), get_unescaped_prefix(high));

    let (start, last_prefix) = (format!("{common_prefix}{low_prefix}"), format!("{common_prefix}{high_prefix}"));
    let mut spans = if is_high_inclusive || high.is_empty() || high_prefix != high {
        vec![Span::from_bounds(start, &last_prefix)]
    } else {
        let end = Some(last_prefix);
        vec![Span::Range(NameRange { start, end })]
    };
    // If a value differs from a bound at an escaped character, or is a prefix of the bound, its name order may differ
    // from its value order.
    let mut add_span = |bound_prefix: &str, delimiter| {
        spans.push(Span::from_prefix(format!("{common_prefix}{bound_prefix}{delimiter}")));
    };
    for (offset, _) in low_prefix.match_indices(|ch| ch > '%' && ch < '\u{80}') {
        add_span(&low_prefix[..offset], '%');
    }
    for delimiter in ['%', '/'] {
        for (offset, _) in high_prefix.match_indices(|ch| ch < delimiter) {
            add_span(&high_prefix[..offset], delimiter);
        }
    }
    spans
}

/// Returns the prefix of `text` that needs no escaping.
fn get_unescaped_prefix(text: &str) -> &str {
    let unescaped_chars = text.chars().take(MAX_BOUND_LENGTH).take_while(|&ch| !needs_escape(ch));
    &text[..unescaped_chars.map(char::len_utf8).sum()]
}

fn compute_integer_spans(low: i128, high: i128) -> Option<Vec<Span>> {
    let (low_text, high_text) = (low.to_string(), high.to_string());
    let mut spans = if low == high && (0..10).contains(&low) {
        // Months, days and hours are often padded to two digits.
        let padded_span = Span::Exact(format!("0{low_text}"));
        vec![Span::Exact(low_text), padded_span, Span::from_prefix("00")]
    } else if low == high && low < 0 {
        vec![Span::Exact(low_text)]
    } else if low == high {
        vec![Span::Exact(low_text), Span::from_bounds("00", &format!("0{high_text}"))]
    } else if low >= 0 && low_text.len() == high_text.len() {
        // For numbers with the same digit count, text order equals numeric order.
        vec![Span::from_bounds(low_text, &high_text), Span::from_bounds("00", &format!("0{high_text}"))]
    } else {
        return None;
    };
    spans.push(Span::from_prefix("+"));
    if low <= 0 {
        spans.push(Span::from_prefix("-0"));
    }
    Some(spans)
}

fn compute_date_spans(low: Option<NaiveDate>, high: Option<NaiveDate>) -> Vec<Span> {
    if let Some(date) = low.filter(|_| low == high) {
        let (year, month, day) = (date.year(), date.month(), date.day());
        let mut encodings = vec![
            format!("{year:04}-{month:02}-{day:02}"),
            format!("{year:04}-{month:02}-{day}"),
            format!("{year:04}-{month}-{day:02}"),
            format!("{year:04}-{month}-{day}"),
        ];
        encodings.sort();
        encodings.dedup();
        return encodings.into_iter().map(Span::Exact).collect();
    }
    let format_bound = |bound: Option<NaiveDate>| bound.map(|date| date.to_string()).unwrap_or_default();
    let mut spans = vec![Span::from_bounds(format_bound(low), &format_bound(high))];
    // An unpadded month or day sorts out of order, but only within its own year or month.
    for bound in low.into_iter().chain(high) {
        let (year, month) = (bound.year(), bound.month());
        spans.push(Span::from_prefix(format!("{year:04}-1-")));
        spans.push(Span::from_bounds(format!("{year:04}-2"), &format!("{year:04}-9")));
        let single_digit_dates = (1..10).filter_map(|day| bound.with_day(day));
        let is_in_interval = |date: &NaiveDate| low <= Some(*date) && high.is_none_or(|high| *date <= high);
        for date in single_digit_dates.filter(is_in_interval) {
            spans.push(Span::Exact(format!("{year:04}-{month:02}-{}", date.day())));
        }
    }
    spans
}

//! Converts a Java constant to a literal, if Skep compares the literal with a partition key exactly as Hive does.

use chrono::{DateTime, Datelike, NaiveDate, NaiveTime};

use super::graph::{Graph, Item};
use super::input::build_decode_error;
use crate::filter::Error;
use crate::filter::value::Domain;

const HOUR_MILLIS: i64 = 3_600_000;

/// Formats `value` as a literal for a key of the Hive type `key_type`.
pub(super) fn format_literal(graph: &Graph, value: &Item, key_type: &str) -> Result<String, Error> {
    let (kind, text) = format_constant(graph, value)?;
    let key_domain = Domain::from_hive_type(key_type);
    let is_comparable = match (key_type, kind) {
        ("string" | "varchar", "string") | ("char", "char") => true,
        ("char", "string") => !text.ends_with(' '),
        ("float", "float") | ("double", "double" | "decimal" | "bigint") => true,
        ("date" | "timestamp", "date" | "timestamp") | ("boolean", "boolean") => true,
        (_, "bigint" | "decimal") => matches!(key_domain, Domain::Integer | Domain::Decimal),
        (_, "string") => {
            matches!(key_domain, Domain::Integer | Domain::Date | Domain::Timestamp)
                && key_domain.parse_value(text.as_str().into()).is_some()
        }
        _ => false,
    };
    if !is_comparable || key_domain.parse_literal(&text).is_none() {
        return Err(build_decode_error(format!("it compares a key of type {key_type:.40} with the {kind} {text:.40}")));
    }
    Ok(text)
}

/// Returns the Hive type name and the text of the constant `value`.
fn format_constant(graph: &Graph, value: &Item) -> Result<(&'static str, String), Error> {
    let typed_text = match (value, graph.get_object(value)) {
        // Hive's pruner replaces a non-key column with NULL, which it interprets as an unknown value.
        (Item::Null, _) => return Err(build_decode_error("it contains NULL")),
        (Item::Boolean(flag), _) => Some(("boolean", flag.to_string())),
        (Item::Integer(number), _) => Some(("bigint", number.to_string())),
        (Item::Float(number), _) => number.is_finite().then(|| ("float", number.to_string())),
        (Item::Double(number), _) => number.is_finite().then(|| ("double", number.to_string())),
        (Item::Text(text), _) | (_, ("HiveVarchar", [Item::Text(text)])) => Some(("string", text.to_string())),
        (_, ("HiveChar", [Item::Text(text)])) => Some(("char", text.to_string())),
        (_, ("HiveDecimal", fields)) => format_decimal(fields).map(|text| ("decimal", text)),
        (_, ("Date", [local_date])) => decode_date(graph, local_date).map(|date| ("date", date.to_string())),
        (_, ("Timestamp", [date_time])) => format_timestamp(graph, date_time).map(|text| ("timestamp", text)),
        (_, ("java.sql.Date", [Item::Integer(millis)])) => {
            let date = infer_local_date(*millis)
                .ok_or_else(|| build_decode_error(format!("the date at {millis} ms depends on the time zone")))?;
            Some(("date", date.to_string()))
        }
        _ => None,
    };
    typed_text.ok_or_else(|| match graph.get_object(value) {
        ("", _) => build_decode_error(format!("the constant {value:?} is not a valid partition value")),
        (class, _) => build_decode_error(format!("a constant of class {class:.200} is not a valid partition value")),
    })
}

fn extract_integers<const N: usize>(fields: &[Item]) -> Option<[i64; N]> {
    let numbers = fields.iter().map(|field| match field {
        Item::Integer(number) => Some(*number),
        _ => None,
    });
    numbers.collect::<Option<Vec<_>>>()?.try_into().ok()
}

fn format_decimal(fields: &[Item]) -> Option<String> {
    let [low, middle, high, _, scale, _, sign] = extract_integers(fields)?;
    let sign = if sign < 0 { "-" } else { "" };
    Some(format!("{sign}{high}{middle:016}{low:016}E-{scale}"))
}

fn decode_date(graph: &Graph, local_date: &Item) -> Option<NaiveDate> {
    let [day, month, year] = extract_integers(graph.get_object(local_date).1)?;
    NaiveDate::from_ymd_opt(year.try_into().ok()?, month.try_into().ok()?, day.try_into().ok()?)
}

fn format_timestamp(graph: &Graph, local_date_time: &Item) -> Option<String> {
    let (_, [date, time]) = graph.get_object(local_date_time) else {
        return None;
    };
    let [hour, minute, nanos, second] =
        extract_integers(graph.get_object(time).1)?.map(|number| number.try_into().ok());
    let time = NaiveTime::from_hms_nano_opt(hour?, minute?, second?, nanos?)?;
    Some(decode_date(graph, date)?.and_time(time).to_string())
}

/// Returns the date whose local midnight is `millis`. Hive 2.3 sends a date as midnight in the client's time zone, but
/// omits the zone. Offsets range from UTC−12 to UTC+14, so the result is `None` if two dates are possible.
fn infer_local_date(millis: i64) -> Option<NaiveDate> {
    let get_date_at_offset =
        |offset: i64| Some(DateTime::from_timestamp_millis(millis.checked_add(offset)?)?.date_naive());
    let latest_date = get_date_at_offset(14 * HOUR_MILLIS)?;
    let earliest_date = get_date_at_offset(-12 * HOUR_MILLIS - 1)?.succ_opt()?;
    // Java uses the Julian calendar before 1583.
    (earliest_date == latest_date && latest_date.year() > 1582).then_some(latest_date)
}

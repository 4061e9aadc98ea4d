//! Parses a value's text according to its key's type.
//!
//! Values are stored verbatim, so `01` and `1.done` both occur in an integer key. Text that is invalid for its key's
//! type is NULL, as in Hive. The `ranges` module depends on the exact set of encodings that this module accepts.

use std::borrow::Cow;
use std::cmp::Ordering;

use chrono::{NaiveDate, NaiveDateTime, NaiveTime};

/// A group of Hive types whose values have the same parsing and ordering.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Domain {
    Text,
    /// Text whose trailing spaces are ignored.
    Char,
    Integer,
    Decimal,
    Float,
    Date,
    Timestamp,
    Boolean,
}

/// A parsed value. Only values of the same `Domain` are compared.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Value<'a> {
    Text(Cow<'a, str>),
    /// `integer_part` and `fraction` both have the number's sign. `fraction` is in units of 10⁻³⁸.
    Number {
        integer_part: i128,
        fraction: i128,
    },
    /// The bits of a double, encoded so that integer order equals numeric order.
    Float(i64),
    Time(NaiveDateTime),
    Boolean(bool),
}

/// The maximum precision of a Hive decimal.
const MAX_DECIMAL_PRECISION: u32 = 38;

impl Domain {
    /// Returns the domain of `hive_type`, such as `decimal(10,2)`.
    pub fn from_hive_type(hive_type: &str) -> Domain {
        const DOMAINS: [(&str, Domain); 13] = [
            ("char", Domain::Char),
            ("tinyint", Domain::Integer),
            ("smallint", Domain::Integer),
            ("int", Domain::Integer),
            ("integer", Domain::Integer),
            ("bigint", Domain::Integer),
            ("decimal", Domain::Decimal),
            ("numeric", Domain::Decimal),
            ("float", Domain::Float),
            ("double", Domain::Float),
            ("date", Domain::Date),
            ("timestamp", Domain::Timestamp),
            ("boolean", Domain::Boolean),
        ];
        let base_name = hive_type.split('(').next().unwrap_or(hive_type).trim();
        let entry = DOMAINS.iter().find(|(name, _)| base_name.eq_ignore_ascii_case(name));
        entry.map_or(Domain::Text, |&(_, domain)| domain)
    }

    /// Parses the stored value `text`. Returns `None` for NULL.
    pub fn parse_value(self, text: Cow<'_, str>) -> Option<Value<'_>> {
        match self {
            Domain::Text => Some(Value::Text(text)),
            Domain::Char => Some(match text {
                Cow::Borrowed(text) => Value::Text(text.trim_end_matches(' ').into()),
                Cow::Owned(text) => Value::text(text.trim_end_matches(' ')),
            }),
            Domain::Integer => text.parse().ok().map(Value::integer),
            Domain::Decimal => parse_decimal(&text),
            Domain::Float => text.parse().ok().map(encode_float),
            Domain::Date => Some(Value::Time(parse_date(&text)?.into())),
            Domain::Timestamp => parse_timestamp(&text).map(Value::Time),
            Domain::Boolean => text.to_ascii_lowercase().parse().ok().map(Value::Boolean),
        }
    }

    /// Parses a filter's constant, which may be more precise than the key's type: `h < 1.5`.
    pub fn parse_literal(self, text: &str) -> Option<Value<'static>> {
        let literal_domain = match self {
            Domain::Integer => Domain::Decimal,
            Domain::Date => Domain::Timestamp,
            domain => domain,
        };
        literal_domain.parse_value(Cow::Owned(text.to_owned()))
    }
}

impl Value<'_> {
    pub fn integer(integer_part: i128) -> Self {
        Value::Number { integer_part, fraction: 0 }
    }

    pub fn text(text: impl Into<String>) -> Self {
        Value::Text(Cow::Owned(text.into()))
    }
}

/// Compares `left` and `right` as values of `hive_type`, as SHOW PARTITIONS … ORDER BY does. NULL, such as the default
/// partition of an integer key, sorts last.
pub fn compare_values(hive_type: &str, left: &str, right: &str) -> Ordering {
    let domain = Domain::from_hive_type(hive_type);
    match (domain.parse_value(left.into()), domain.parse_value(right.into())) {
        (Some(left), Some(right)) => left.cmp(&right),
        (left, right) => left.is_none().cmp(&right.is_none()),
    }
}

/// Parses `text` in Java's `BigDecimal` format. Returns `None` if the value does not fit a Hive decimal.
fn parse_decimal(text: &str) -> Option<Value<'static>> {
    let (mantissa, exponent) = match text.split_once(['e', 'E']) {
        Some((mantissa, exponent)) => (mantissa, exponent.parse::<i16>().ok()?),
        None => (text, 0),
    };
    let sign = if mantissa.starts_with('-') { -1 } else { 1 };
    let unsigned_mantissa = mantissa.strip_prefix(['-', '+']).unwrap_or(mantissa);
    let (integer_digits, fraction_digits) = unsigned_mantissa.split_once('.').unwrap_or((unsigned_mantissa, ""));
    if integer_digits.is_empty() && fraction_digits.is_empty() {
        return None;
    }
    let (mut integer_part, mut fraction) = (0_i128, 0_i128);
    let mut power = i64::try_from(integer_digits.len()).ok()? + i64::from(exponent);
    for digit in integer_digits.chars().chain(fraction_digits.chars()) {
        power -= 1;
        let digit = i128::from(digit.to_digit(10)?) * sign;
        let (part, power) = match power {
            _ if digit == 0 => continue,
            0.. => (&mut integer_part, power),
            _ => (&mut fraction, power + i64::from(MAX_DECIMAL_PRECISION)),
        };
        let power = u32::try_from(power).ok().filter(|&power| power < MAX_DECIMAL_PRECISION)?;
        *part += digit * 10_i128.pow(power);
    }
    Some(Value::Number { integer_part, fraction })
}

fn encode_float(number: f64) -> Value<'static> {
    let magnitude = number.abs().to_bits().cast_signed();
    Value::Float(if number < 0.0 { -magnitude } else { magnitude })
}

/// Parses a date such as `2024-01-05`. The leading zeros of the month and day are optional.
fn parse_date(text: &str) -> Option<NaiveDate> {
    let (year, rest) = text.split_once('-')?;
    let (month, day) = rest.split_once('-')?;
    let year = parse_digits(year, 4, 4)?.cast_signed();
    NaiveDate::from_ymd_opt(year, parse_digits(month, 1, 2)?, parse_digits(day, 1, 2)?)
}

/// Parses a date with an optional time in Hive's (` 10:00:00.5`) or Paimon's (`T10:00`) format.
fn parse_timestamp(text: &str) -> Option<NaiveDateTime> {
    let (date, time) = text.split_once([' ', 'T']).unwrap_or((text, "00:00"));
    let (time, fraction) = time.split_once('.').unwrap_or((time, "0"));
    let (hour, rest) = time.split_once(':')?;
    let (minute, second) = rest.split_once(':').unwrap_or((rest, "0"));
    let [hour, minute, second] = [hour, minute, second].map(|part| parse_digits(part, 1, 2));
    let nanos = parse_digits(fraction, 1, 9)? * 10_u32.pow(9 - u32::try_from(fraction.len()).ok()?);
    let time = NaiveTime::from_hms_nano_opt(hour?, minute?, second?, nanos)?;
    Some(parse_date(date)?.and_time(time))
}

fn parse_digits(text: &str, min_length: usize, max_length: usize) -> Option<u32> {
    let is_valid = (min_length..=max_length).contains(&text.len()) && !text.starts_with('+');
    text.parse().ok().filter(|_| is_valid)
}

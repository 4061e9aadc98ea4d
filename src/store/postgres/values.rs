//! Converts between the store's values and PostgreSQL's types.
//!
//! PostgreSQL's `text` cannot contain NUL, so 0x00 is escaped as 0x01 0x01, and 0x01 as 0x01 0x02. This preserves sort
//! order and prefixes.

use std::borrow::Cow;
use std::ops::ControlFlow;

use bytes::{Buf, BytesMut};
use tokio_postgres::types::{FromSql, IsNull, ToSql, Type, to_sql_checked};

use super::error::format_error;
use crate::store::backend::{Cells, GroupSink, Row, RowSink, Value};
use crate::store::{Error, Result};

type ConversionResult<T> = Result<T, Box<dyn std::error::Error + Send + Sync>>;

/// A value whose data is owned or borrowed.
#[derive(Debug)]
pub enum Cell<'a> {
    Null,
    Integer(i64),
    Text(Cow<'a, str>),
    Blob(Cow<'a, [u8]>),
    /// An array as an argument, or a record as a result.
    Array(Vec<Cell<'a>>),
}

impl Cell<'_> {
    /// Returns the approximate size in bytes.
    pub fn size(&self) -> usize {
        match self {
            Self::Null | Self::Integer(_) => size_of::<i64>(),
            Self::Text(text) => text.len(),
            Self::Blob(bytes) => bytes.len(),
            Self::Array(cells) => cells.iter().map(Self::size).sum(),
        }
    }
}

fn escape(text: &str) -> String {
    text.replace('\u{1}', "\u{1}\u{2}").replace('\0', "\u{1}\u{1}")
}

fn unescape(text: &str) -> Cow<'_, str> {
    match text.contains('\u{1}') {
        true => text.replace("\u{1}\u{1}", "\0").replace("\u{1}\u{2}", "\u{1}").into(),
        false => text.into(),
    }
}

fn to_cell(value: &Value) -> Cell<'static> {
    match *value {
        Value::Null => Cell::Null,
        Value::Integer(number) => Cell::Integer(number),
        Value::Text(text) => Cell::Text(escape(text).into()),
        Value::Blob(bytes) => Cell::Blob(bytes.to_vec().into()),
    }
}

pub fn to_arguments(parameters: &[Value]) -> Vec<Cell<'static>> {
    parameters.iter().map(to_cell).collect()
}

/// Transposes `sets` into one array per parameter.
pub fn to_arrays(sets: &[&[Value]]) -> Vec<Cell<'static>> {
    (0..sets[0].len()).map(|index| Cell::Array(sets.iter().map(|set| to_cell(&set[index])).collect())).collect()
}

impl Cells for Vec<Cell<'_>> {
    fn column_count(&self) -> usize {
        self.len()
    }

    fn get_value(&self, index: usize) -> Result<Value<'_>> {
        Ok(match &self[index] {
            Cell::Null | Cell::Array(_) => Value::Null,
            Cell::Integer(number) => Value::Integer(*number),
            Cell::Text(text) => Value::Text(text),
            Cell::Blob(bytes) => Value::Blob(bytes),
        })
    }
}

fn get_cell(row: &tokio_postgres::Row, index: usize) -> Result<Cell<'_>> {
    row.try_get(index).map_err(|error| Error::Aborted(format_error(&error)))
}

/// Passes `rows` to `sink` until it breaks.
pub fn emit_rows(rows: &[tokio_postgres::Row], sink: &mut RowSink) -> Result<ControlFlow<()>> {
    let mut cells = Vec::new();
    for row in rows {
        cells.clear();
        for index in 0..row.len() {
            cells.push(get_cell(row, index)?);
        }
        if sink(Row(&cells)).is_break() {
            return Ok(ControlFlow::Break(()));
        }
    }
    Ok(ControlFlow::Continue(()))
}

/// Passes the rows of a statement from `combine_groups` to `sink`.
pub fn emit_group_rows(rows: &[tokio_postgres::Row], sink: &mut GroupSink) -> Result<()> {
    rows.iter().try_for_each(|row| match (get_cell(row, 0)?, get_cell(row, 1)?, get_cell(row, 2)?) {
        (Cell::Integer(group), Cell::Integer(set), Cell::Array(cells)) => {
            sink(group as usize, set as usize, Row(&cells))
        }
        _ => Err(Error::Aborted("a combined query returned a row of the wrong type".into())),
    })
}

/// Decodes a record: a field count, and then each field's type, length and bytes. A null has a negative length.
fn decode_record(mut bytes: &[u8]) -> ConversionResult<Vec<Cell<'_>>> {
    let decode_field = |bytes: &mut &'_ [u8]| -> ConversionResult<(Type, Option<usize>)> {
        let sql_type = Type::from_oid(bytes.try_get_u32()?).unwrap_or(Type::UNKNOWN);
        Ok((sql_type, usize::try_from(bytes.try_get_i32()?).ok()))
    };
    let mut cells = Vec::new();
    for _ in 0..bytes.try_get_u32()? {
        cells.push(match decode_field(&mut bytes)? {
            (sql_type, Some(length)) => {
                Cell::from_sql(&sql_type, bytes.split_off(..length).ok_or("a record is truncated")?)?
            }
            (_, None) => Cell::Null,
        });
    }
    Ok(cells)
}

impl ToSql for Cell<'_> {
    fn to_sql(&self, sql_type: &Type, buffer: &mut BytesMut) -> ConversionResult<IsNull> {
        match self {
            Self::Null => Ok(IsNull::Yes),
            Self::Integer(number) => number.to_sql_checked(sql_type, buffer),
            Self::Text(text) => text.to_sql_checked(sql_type, buffer),
            Self::Blob(bytes) => bytes.to_sql_checked(sql_type, buffer),
            Self::Array(cells) => cells.to_sql_checked(sql_type, buffer),
        }
    }

    fn accepts(_: &Type) -> bool {
        true
    }

    to_sql_checked!();
}

impl<'a> FromSql<'a> for Cell<'a> {
    fn from_sql(sql_type: &Type, bytes: &'a [u8]) -> ConversionResult<Self> {
        Ok(match *sql_type {
            Type::INT8 => Self::Integer(i64::from_sql(sql_type, bytes)?),
            Type::INT4 => Self::Integer(i32::from_sql(sql_type, bytes)?.into()),
            Type::TEXT => Self::Text(unescape(str::from_utf8(bytes)?)),
            Type::BYTEA => Self::Blob(bytes.into()),
            Type::RECORD => Self::Array(decode_record(bytes)?),
            _ => return Err(format!("the store has no values of type {sql_type}").into()),
        })
    }

    fn from_sql_null(_: &Type) -> ConversionResult<Self> {
        Ok(Self::Null)
    }

    fn accepts(_: &Type) -> bool {
        true
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 2000, ..Default::default() })]

        #[test]
        fn escaping_round_trips_and_preserves_order(left in "[\0-\u{3}é]{0,6}", right in "[\0-\u{3}é]{0,6}") {
            let escaped = escape(&left);
            prop_assert!(!escaped.contains('\0'));
            prop_assert_eq!(unescape(&escaped), left.as_str());
            prop_assert_eq!(escaped.cmp(&escape(&right)), left.cmp(&right));
        }
    }
}

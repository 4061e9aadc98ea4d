//! Converts a table to and from the flat properties that Flink's catalogs store.
//!
//! Decoding consumes the recognized keys and treats all other keys as options, so a round trip is lossless.

use super::{Column, ColumnKind, DataType, Options, PrimaryKey, Table, ValidationError, Warnings, Watermark};

/// The prefix that the Hive catalog adds to each key.
pub const PREFIX: &str = "flink.";
/// The only key without `PREFIX`. Flink up to 1.12 treats a table that lacks `is_generic` as a Hive table.
pub const IS_GENERIC: &str = "is_generic";

const SCHEMA: &str = "schema";
const SCHEMA_IN_1_10: &str = "generic.table.schema";
const PARTITION_KEYS: &str = "partition.keys";
/// The key of a table's comment, and the option through which ALTER TABLE changes the comment.
pub const COMMENT: &str = "comment";

/// Returns the metastore parameters of a table or view.
pub fn encode(table: &Table) -> Options {
    let mut properties = table.options.clone();
    properties.insert(COMMENT.into(), table.comment.clone());
    for (index, column) in table.columns.iter().enumerate() {
        encode_column(index, column, &mut properties);
    }
    if let Some(watermark) = &table.watermark {
        encode_watermark(watermark, &mut properties);
    }
    if let Some(PrimaryKey { name, columns }) = &table.primary_key {
        properties.insert(format!("{SCHEMA}.primary-key.name"), name.clone());
        properties.insert(format!("{SCHEMA}.primary-key.columns"), columns.join(","));
    }
    for (index, name) in table.partition_keys.iter().enumerate() {
        properties.insert(format!("{PARTITION_KEYS}.{index}.name"), name.clone());
    }
    properties
        .into_iter()
        .map(|(key, value)| (format!("{PREFIX}{key}"), value))
        .chain([(IS_GENERIC.into(), "true".into())])
        .collect()
}

/// Adds the unprefixed `schema.<index>.*` keys for `column` to `properties`.
pub fn encode_column(index: usize, column: &Column, properties: &mut Options) {
    let mut set_property = |key: &str, value: &str| {
        properties.insert(format!("{SCHEMA}.{index}.{key}"), value.into());
    };
    set_property("name", &column.name);
    if let Some(data_type) = column.data_type() {
        set_property("data-type", &data_type.to_string());
    }
    if let Some(comment) = &column.comment {
        set_property(COMMENT, comment);
    }
    match &column.kind {
        ColumnKind::Physical(_) => {}
        ColumnKind::Computed { expression, .. } => set_property("expr", expression),
        ColumnKind::Metadata { key, is_virtual, .. } => {
            set_property("metadata", key);
            set_property("virtual", &is_virtual.to_string());
        }
    }
}

/// Adds the unprefixed `schema.watermark.0.*` keys for `watermark` to `properties`.
pub fn encode_watermark(watermark: &Watermark, properties: &mut Options) {
    let mut set_property = |key: &str, value: &str| {
        properties.insert(format!("{SCHEMA}.watermark.0.{key}"), value.into());
    };
    set_property("rowtime", &watermark.column);
    set_property("strategy.expr", &watermark.expression);
    if let Some(data_type) = &watermark.data_type {
        set_property("strategy.data-type", &data_type.to_string());
    }
}

/// Returns the table or view that `parameters` describe.
pub fn decode(parameters: &Options) -> Result<Table, ValidationError> {
    let mut properties: Options =
        parameters.iter().filter_map(|(key, value)| Some((key.strip_prefix(PREFIX)?.into(), value.clone()))).collect();
    if !properties.contains_key("schema.0.name") {
        let rename_key = |(key, value): (String, String)| match key.strip_prefix(SCHEMA_IN_1_10) {
            Some(rest) => (format!("{SCHEMA}{rest}"), value),
            None => (key, value),
        };
        properties = properties.into_iter().map(rename_key).collect();
    }

    let mut table = Table::default();
    while let Some(column) = take_column(table.columns.len(), &mut properties)? {
        table.columns.push(column);
    }
    table.watermark = take_watermark(&mut properties)?;
    if let Some(name) = properties.remove("schema.primary-key.name") {
        let columns = take_required(&mut properties, "schema.primary-key.columns")?;
        let columns = columns.split(',').map(String::from).collect();
        table.primary_key = Some(PrimaryKey { name, columns });
    }
    table.partition_keys =
        (0..).map_while(|index| properties.remove(&format!("{PARTITION_KEYS}.{index}.name"))).collect();
    table.comment = properties.remove(COMMENT).unwrap_or_default();
    if let Some(key) = properties.keys().find(|key| is_structural(key) && key.ends_with(".name")) {
        return Err(ValidationError(format!("its property '{key}' follows a gap in the numbering")));
    }
    table.options = properties;
    Ok(table)
}

/// Moves the computed columns, metadata columns and watermark from `table.options`, where Paimon stores them, into the
/// schema. `table` must have only physical columns.
pub fn unpack_options(table: &mut Table) -> Result<(), ValidationError> {
    table.watermark = take_watermark(&mut table.options)?;
    let mut index = 0;
    while index <= table.columns.len() {
        if let Some(column) = take_column(index, &mut table.options)?
            && !column.is_physical()
        {
            table.columns.insert(index, column);
        }
        index += 1;
    }
    Ok(())
}

/// Removes the unprefixed `schema.<index>.*` keys from `properties`, and returns the column that they describe.
fn take_column(index: usize, properties: &mut Options) -> Result<Option<Column>, ValidationError> {
    let format_key = |name: &str| format!("{SCHEMA}.{index}.{name}");
    let Some(name) = properties.remove(&format_key("name")) else {
        return Ok(None);
    };
    let kind = if let Some(expression) = properties.remove(&format_key("expr")) {
        ColumnKind::Computed { expression, data_type: take_type(properties, &format_key("data-type")) }
    } else {
        let data_type = DataType::from_stored(&take_required(properties, &format_key("data-type"))?);
        match properties.remove(&format_key("metadata")) {
            Some(metadata) => ColumnKind::Metadata {
                data_type,
                key: metadata,
                is_virtual: take_required(properties, &format_key("virtual"))?.eq_ignore_ascii_case("true"),
            },
            None => ColumnKind::Physical(data_type),
        }
    };
    let comment = properties.remove(&format_key(COMMENT));
    Ok(Some(Column { name, kind, comment }))
}

/// Removes the unprefixed `schema.watermark.0.*` keys from `properties`, and returns the watermark that they describe.
fn take_watermark(properties: &mut Options) -> Result<Option<Watermark>, ValidationError> {
    let Some(column) = properties.remove("schema.watermark.0.rowtime") else {
        return Ok(None);
    };
    Ok(Some(Watermark {
        column,
        expression: take_required(properties, "schema.watermark.0.strategy.expr")?,
        data_type: take_type(properties, "schema.watermark.0.strategy.data-type"),
    }))
}

fn take_type(properties: &mut Options, key: &str) -> Option<DataType> {
    properties.remove(key).as_deref().map(DataType::from_stored)
}

fn take_required(properties: &mut Options, key: &str) -> Result<String, ValidationError> {
    let value = properties.remove(key);
    value.ok_or_else(|| ValidationError(format!("its property '{key}' is missing")))
}

/// Fails if the SET or RESET `key` is a metastore property name instead of a table option. Such a key would be prefixed
/// with `PREFIX` again, and the intended property would remain unchanged.
pub fn check_option_key(parameters: &Options, key: &str) -> Result<(), ValidationError> {
    if key == COMMENT || parameters.contains_key(&format!("{PREFIX}{key}")) {
        return Ok(());
    }
    match key.strip_prefix(PREFIX) {
        Some(option) if is_structural(option) => Err(ValidationError(format!(
            "the property '{key}' is a part of the schema; use ADD, MODIFY, DROP or RENAME"
        ))),
        Some(option) => {
            Err(ValidationError(format!("the option for the property '{key}' is '{option}', with no prefix")))
        }
        None if parameters.contains_key(key) => Err(ValidationError(format!(
            "'{key}' is a metastore property and not an option, so Flink DDL cannot change it"
        ))),
        None => Ok(()),
    }
}

/// Whether the property `key` encodes a part of the schema.
fn is_structural(key: &str) -> bool {
    match key.split('.').collect::<Vec<_>>()[..] {
        [SCHEMA, "watermark" | "primary-key", _, ..] | ["partition", "keys", _, ..] => true,
        [SCHEMA, index, _, ..] => index.parse::<usize>().is_ok(),
        _ => false,
    }
}

impl Table {
    /// Sets `options`, and rejects reserved keys, because options and the schema are stored in the same property map.
    pub(super) fn set_options(&mut self, options: &Options, warnings: &mut Warnings) -> Result<(), ValidationError> {
        for (key, value) in options {
            if is_structural(key) || (key == "snapshot" && value.parse::<i64>().is_err()) {
                return Err(ValidationError(format!("'{key}' cannot be an option, since Flink reserves that key")));
            }
            if key.starts_with("schema.") {
                warnings
                    .push(format!("Flink 1.20 ignores the option '{key}', as it does all that start with 'schema.'"));
            }
            if key == COMMENT {
                self.comment.clone_from(value);
            } else {
                self.options.insert(key.clone(), value.clone());
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::flink::types::tests::any_type;

    fn any_column() -> impl Strategy<Value = Column> {
        let kind = prop_oneof![
            any_type().prop_map(ColumnKind::Physical),
            (any_type(), ".{0,4}", any::<bool>())
                .prop_map(|(data_type, key, is_virtual)| { ColumnKind::Metadata { data_type, key, is_virtual } }),
            (".{0,9}", prop::option::of(any_type()))
                .prop_map(|(expression, data_type)| { ColumnKind::Computed { expression, data_type } }),
        ];
        (".{1,4}", kind, prop::option::of(".{0,4}")).prop_map(|(name, kind, comment)| Column { name, kind, comment })
    }

    proptest! {
        #![proptest_config(crate::flink::build_proptest_config())]

        #[test]
        fn tables_round_trip(
            columns in prop::collection::vec(any_column(), 0..13),
            key in prop::option::of(prop::collection::vec("[a-z]{1,3}", 1..3)),
            partition_keys in prop::collection::vec(".{1,3}", 0..3),
            comment in ".{0,4}",
            options in prop::collection::btree_map("(schema\\.|flink\\.)?[a-z]{1,3}", ".{0,4}", 0..4),
        ) {
            let primary_key = key.map(PrimaryKey::unnamed);
            let table = Table { columns, watermark: None, primary_key, partition_keys, comment, options };
            prop_assert_eq!(decode(&encode(&table))?, table);
        }
    }

    #[test]
    fn a_gap_in_the_columns_is_an_error() {
        let parameters = [("flink.schema.1.name".into(), "b".into())].into();
        let error = decode(&parameters).unwrap_err();
        assert_eq!(error.0, "its property 'schema.1.name' follows a gap in the numbering");
    }
}

//! Converts between a Paimon schema and a Flink table, as Paimon's Flink catalog does.
//!
//! Only physical columns are Paimon fields. Computed columns, metadata columns and the watermark are stored in the
//! options, under `schema.…` keys.

use std::collections::HashMap;

use crate::flink::properties::{COMMENT, encode_column, encode_watermark, unpack_options};
use crate::flink::{
    AlterOp, Column, ColumnKind, DataType, Elements, Field, Options, PrimaryKey, Table, TypeKind, ValidationError,
};
use crate::lake::paimon::{self, DataField, Schema, SchemaChange};
use crate::lake::{Error, Result};

impl From<ValidationError> for Error {
    fn from(error: ValidationError) -> Self {
        Self::Rejected(error.0)
    }
}

impl Schema {
    pub fn to_flink(&self) -> Result<Table> {
        let convert_field = |field: &DataField| Column {
            comment: field.description.clone(),
            ..Column::physical(&field.name, to_flink_type(&field.data_type))
        };
        let mut table = Table {
            columns: self.fields.iter().map(convert_field).collect(),
            watermark: None,
            primary_key: (!self.primary_keys.is_empty()).then(|| PrimaryKey::unnamed(self.primary_keys.clone())),
            partition_keys: self.partition_keys.clone(),
            comment: self.comment.clone().unwrap_or_default(),
            options: self.options.clone(),
        };
        unpack_options(&mut table)?;
        Ok(table)
    }

    /// Builds the initial schema for the new `table`.
    pub fn from_flink(table: &Table, now_millis: i64) -> Result<Self> {
        let fields =
            list_physical_columns(table).map(|(column, data_type)| to_field(&column.name, data_type, &column.comment));
        Self::create(Self {
            fields: fields.collect::<Result<_>>()?,
            partition_keys: table.partition_keys.clone(),
            primary_keys: table.key_columns().to_vec(),
            options: encode_options(table)?,
            comment: Some(table.comment.clone()),
            time_millis: now_millis,
            ..Self::default()
        })
    }

    /// Returns the next schema version. `new_table` is the result of applying `change` to the current table.
    pub fn apply_flink_change(
        &self,
        change: &AlterOp,
        new_table: &Table,
        has_snapshots: bool,
        now_millis: i64,
    ) -> Result<Self> {
        let mut old_table = self.to_flink()?;
        let mut changes = Vec::new();
        if let AlterOp::RenameColumn { from, to } = change
            && self.find_field(from).is_some()
        {
            changes.push(SchemaChange::RenameColumn { name: from.into(), new_name: to.into() });
            old_table.rename_column(from, to);
        }
        if old_table.key_columns() != new_table.key_columns() {
            return Err(Error::Rejected("a Paimon table's primary key cannot be changed".into()));
        }
        diff_columns(&old_table, new_table, &mut changes)?;
        if let AlterOp::Add(Elements { columns, .. }) = change {
            // Field IDs are assigned in statement order, regardless of the new columns' positions.
            changes.sort_by_cached_key(|change| match change {
                SchemaChange::AddColumn(field) => columns.iter().position(|(column, _)| column.name == field.name),
                _ => None,
            });
        }
        diff_options(&self.options, encode_options(new_table)?, &mut changes);
        if matches!(change, AlterOp::Reset(keys) if keys.iter().any(|key| key == COMMENT)) {
            changes.push(SchemaChange::SetComment(None));
        } else if old_table.comment != new_table.comment {
            changes.push(SchemaChange::SetComment(Some(new_table.comment.clone())));
        }

        let mut next_schema = self.apply_changes(&changes, has_snapshots, now_millis)?;
        let column_indexes: HashMap<&str, usize> =
            new_table.columns.iter().map(|column| column.name.as_str()).zip(0..).collect();
        next_schema.fields.sort_by_key(|field| column_indexes.get(field.name.as_str()).copied());
        Ok(next_schema)
    }
}

fn list_physical_columns(table: &Table) -> impl Iterator<Item = (&Column, &DataType)> {
    table.columns.iter().filter_map(|column| match &column.kind {
        ColumnKind::Physical(data_type) => Some((column, data_type)),
        _ => None,
    })
}

/// Encodes the options, non-physical columns and watermark of `table` as Paimon options. Rejects an expression of
/// unknown type, since Paimon could not load the table.
fn encode_options(table: &Table) -> Result<Options> {
    let fail_untyped =
        |subject: &str| Err(Error::Rejected(format!("Paimon requires the type of {subject}; specify it with a CAST")));
    let mut options = table.options.clone();
    for (index, column) in table.columns.iter().enumerate().filter(|(_, column)| !column.is_physical()) {
        if column.data_type().is_none() {
            return fail_untyped(&format!("column {}", column.name));
        }
        encode_column(index, column, &mut options);
    }
    if let Some(watermark) = &table.watermark {
        if watermark.data_type.is_none() {
            return fail_untyped("the watermark");
        }
        encode_watermark(watermark, &mut options);
    }
    Ok(options)
}

fn diff_options(old_options: &Options, new_options: Options, changes: &mut Vec<SchemaChange>) {
    let removed_keys = old_options.keys().filter(|key| !new_options.contains_key(*key));
    changes.extend(removed_keys.map(|key| SchemaChange::RemoveOption { key: key.clone() }));
    let changed_options = new_options.into_iter().filter(|(key, value)| old_options.get(key) != Some(value));
    changes.extend(changed_options.map(|(key, value)| SchemaChange::SetOption { key, value }));
}

fn diff_columns(old_table: &Table, new_table: &Table, changes: &mut Vec<SchemaChange>) -> Result<()> {
    let mut old_columns: HashMap<&str, _> =
        list_physical_columns(old_table).map(|entry| (entry.0.name.as_str(), entry)).collect();
    for (column, data_type) in list_physical_columns(new_table) {
        let clone_name = || column.name.clone();
        let Some((old_column, old_type)) = old_columns.remove(column.name.as_str()) else {
            changes.push(SchemaChange::AddColumn(to_field(&column.name, data_type, &column.comment)?));
            continue;
        };
        if old_type.kind != data_type.kind {
            let new_type = to_paimon_type(data_type)?;
            if new_type.contains(|kind| matches!(kind, paimon::TypeKind::Row(_))) {
                return Err(Error::Rejected(format!(
                    "changing the ROW in column {} needs Flink or Spark",
                    clone_name()
                )));
            }
            changes.push(SchemaChange::SetColumnType { name: clone_name(), kind: new_type.kind });
        }
        if old_type.nullable != data_type.nullable {
            changes.push(SchemaChange::SetColumnNullability { name: clone_name(), nullable: data_type.nullable });
        }
        if old_column.comment != column.comment {
            let comment = column.comment.clone().unwrap_or_default();
            changes.push(SchemaChange::SetColumnComment { name: clone_name(), comment });
        }
    }
    for name in old_columns.into_keys() {
        if new_table.find_column(name).is_some() {
            return Err(Error::Rejected(format!(
                "column {name} is physical; DROP it, and then ADD it as a computed column"
            )));
        }
        changes.push(SchemaChange::DropColumn { name: name.into() });
    }
    Ok(())
}

/// Builds a field with the placeholder ID 0. The schema assigns the real ID when it adds the column.
fn to_field(name: &str, data_type: &DataType, comment: &Option<String>) -> Result<DataField> {
    Ok(DataField { description: comment.clone(), ..DataField::new(0, name, to_paimon_type(data_type)?) })
}

fn to_paimon_type(data_type: &DataType) -> Result<paimon::DataType> {
    let convert_child = |child| to_paimon_type(child).map(Box::new);
    let kind = match &data_type.kind {
        TypeKind::Array(element) => paimon::TypeKind::Array(convert_child(element)?),
        TypeKind::Multiset(element) => paimon::TypeKind::Multiset(convert_child(element)?),
        TypeKind::Map(key, value) => paimon::TypeKind::Map { key: convert_child(key)?, value: convert_child(value)? },
        TypeKind::Row(fields) => {
            let fields = fields.iter().map(|field| to_field(&field.name, &field.data_type, &field.comment));
            paimon::TypeKind::Row(fields.collect::<Result<_>>()?)
        }
        // Flink and Paimon have the same text for scalar types.
        scalar => paimon::DataType::parse(&scalar.to_string()).kind,
    };
    match kind {
        paimon::TypeKind::Unknown { .. } => Err(Error::Rejected(format!("Paimon has no type {data_type}"))),
        kind => Ok(paimon::DataType::new(kind, data_type.nullable)),
    }
}

fn to_flink_type(data_type: &paimon::DataType) -> DataType {
    let convert_child = |child| Box::new(to_flink_type(child));
    let convert_field = |field: &DataField| Field {
        name: field.name.clone(),
        data_type: to_flink_type(&field.data_type),
        comment: field.description.clone(),
    };
    let kind = match &data_type.kind {
        paimon::TypeKind::Array(element) => TypeKind::Array(convert_child(element)),
        paimon::TypeKind::Multiset(element) => TypeKind::Multiset(convert_child(element)),
        paimon::TypeKind::Map { key, value } => TypeKind::Map(convert_child(key), convert_child(value)),
        paimon::TypeKind::Row(fields) => TypeKind::Row(fields.iter().map(convert_field).collect()),
        paimon::TypeKind::Unknown { text, .. } => TypeKind::Other(text.clone()),
        scalar => DataType::from_stored(&scalar.to_string()).kind,
    };
    kind.with_nullable(data_type.nullable)
}

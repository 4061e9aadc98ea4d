//! Schema evolution. A change preserves all other schema content, including unknown types and properties.

use super::cast::CastPolicy;
use super::directive::is_directive;
use super::options::INDEX_OPTIONS;
use super::schema::CURRENT_VERSION;
use super::validate::ensure;
use super::{DataField, DataType, Schema, TypeKind};
use crate::lake::{Error, Result};

/// A change to a table's options, comment or top-level columns.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum SchemaChange {
    SetOption {
        key: String,
        value: String,
    },
    RemoveOption {
        key: String,
    },
    SetComment(Option<String>),
    /// Appends a column, and assigns new ids to the field and its nested fields.
    AddColumn(DataField),
    RenameColumn {
        name: String,
        new_name: String,
    },
    DropColumn {
        name: String,
    },
    /// Changes the column's type, preserving its nullability.
    SetColumnType {
        name: String,
        kind: TypeKind,
    },
    SetColumnNullability {
        name: String,
        nullable: bool,
    },
    SetColumnComment {
        name: String,
        comment: String,
    },
}

impl Schema {
    /// Applies `changes` and returns the validated next schema, with `time_millis` as its creation time.
    pub fn apply_changes(&self, changes: &[SchemaChange], has_snapshots: bool, time_millis: i64) -> Result<Self> {
        let id = self
            .id
            .checked_add(1)
            .ok_or_else(|| Error::Rejected(format!("the schema id is at its maximum, {}", i64::MAX)))?;
        let mut next_schema = Self { version: CURRENT_VERSION, id, time_millis, ..self.clone() };
        let policy = CastPolicy::from_schema(self);
        for change in changes {
            next_schema.apply_change(change.clone(), policy)?;
        }
        for change in changes {
            if let SchemaChange::SetOption { key, .. } | SchemaChange::RemoveOption { key } = change {
                self.validate_option_change(key, &next_schema, has_snapshots)?;
            }
        }
        next_schema.validate()?;
        Ok(next_schema)
    }

    fn apply_change(&mut self, change: SchemaChange, policy: CastPolicy) -> Result<()> {
        match change {
            SchemaChange::SetOption { key, value } => _ = self.options.insert(key, value),
            SchemaChange::RemoveOption { key } => _ = self.options.remove(&key),
            SchemaChange::SetComment(comment) => self.comment = comment,
            SchemaChange::AddColumn(field) => {
                self.ensure_no_column(&field.name)?;
                ensure(field.data_type.nullable, format_args!("new column {} cannot be NOT NULL", field.name))?;
                self.append_column(field)?;
            }
            SchemaChange::RenameColumn { name, new_name } => self.rename_column(&name, new_name)?,
            SchemaChange::DropColumn { name } => {
                self.ensure_not_primary_key(&name, "drop")?;
                self.ensure_not_partition_or_index(&name, "drop")?;
                self.get_field_mut(&name)?;
                self.fields.retain(|field| field.name != name);
                self.remove_column_from_options(&name);
            }
            SchemaChange::SetColumnType { name, kind } => self.set_column_type(&name, kind, policy)?,
            SchemaChange::SetColumnNullability { name, nullable } => {
                self.set_column_nullability(&name, nullable, policy)?;
            }
            SchemaChange::SetColumnComment { name, comment } => {
                ensure(!is_directive(&comment), format_args!("a directive cannot convert existing column {name}"))?;
                self.get_field_mut(&name)?.description = Some(comment);
            }
        }
        Ok(())
    }

    fn rename_column(&mut self, name: &str, new_name: String) -> Result<()> {
        self.ensure_not_partition_or_index(name, "rename")?;
        self.ensure_no_column(&new_name)?;
        let field = self.get_field_mut(name)?;
        ensure(!field.data_type.kind.is_blob_column(), format_args!("cannot rename BLOB column {name}"))?;
        field.name.clone_from(&new_name);
        self.rename_column_in_options(name, &new_name);
        if let Some(key) = self.primary_keys.iter_mut().find(|key| *key == name) {
            *key = new_name;
        }
        Ok(())
    }

    fn set_column_type(&mut self, name: &str, kind: TypeKind, policy: CastPolicy) -> Result<()> {
        self.ensure_not_partition_or_index(name, "change the type of")?;
        self.ensure_not_primary_key(name, "change the type of")?;
        let source = &mut self.get_field_mut(name)?.data_type;
        let target = DataType::new(kind, source.nullable);
        let involves_blob = source.kind.is_blob_column() || target.kind.is_blob_column();
        let converted_type = policy.cast_type(source, &target).filter(|_| !involves_blob);
        *source = converted_type
            .ok_or_else(|| Error::Rejected(format!("column {name} cannot be converted from {source} to {target}")))?;
        Ok(())
    }

    fn set_column_nullability(&mut self, name: &str, nullable: bool, policy: CastPolicy) -> Result<()> {
        if nullable {
            self.ensure_not_primary_key(name, "allow NULL in")?;
        }
        let data_type = &mut self.get_field_mut(name)?.data_type;
        ensure(
            nullable || !data_type.nullable || policy.allows_not_null,
            format_args!("making column {name} NOT NULL requires 'alter-column-null-to-not-null.disabled' = 'false'"),
        )?;
        data_type.nullable = nullable;
        Ok(())
    }

    fn get_field_mut(&mut self, name: &str) -> Result<&mut DataField> {
        let field = self.fields.iter_mut().find(|field| field.name == name);
        field.ok_or_else(|| Error::Rejected(format!("column {name} does not exist")))
    }

    fn ensure_no_column(&self, name: &str) -> Result<()> {
        ensure(self.find_field(name).is_none(), format_args!("column {name} already exists"))
    }

    fn ensure_not_primary_key(&self, name: &str, action: &str) -> Result<()> {
        ensure(!self.is_primary_key(name), format_args!("cannot {action} primary key column {name}"))
    }

    fn ensure_not_partition_or_index(&self, name: &str, action: &str) -> Result<()> {
        ensure(!self.is_partition_key(name), format_args!("cannot {action} partition column {name}"))?;
        match self.find_listing_option(&INDEX_OPTIONS, name) {
            Some(key) => Err(Error::Rejected(format!("cannot {action} column {name}, which is in '{key}'"))),
            None => Ok(()),
        }
    }
}

//! A table's first schema, and the assignment of field ids.

use std::mem;

use super::directive::convert_to_blob;
use super::options::{BLOB_OPTIONS, split_list};
use super::schema::CURRENT_VERSION;
use super::validate::ensure;
use super::{DataField, DataType, Schema, TypeKind};
use crate::lake::{Error, Result};

impl Schema {
    /// Normalizes and validates `draft` as schema 0. Its format version and all its ids are replaced.
    pub fn create(draft: Self) -> Result<Self> {
        let mut schema = Self { version: CURRENT_VERSION, id: 0, highest_field_id: -1, ..draft };
        for (key, columns) in [("primary-key", &mut schema.primary_keys), ("partition", &mut schema.partition_keys)] {
            if let Some(list) = schema.options.remove(key) {
                ensure(columns.is_empty(), format_args!("'{key}' is defined both as a clause and as an option"))?;
                *columns = split_list(&list).map(str::to_owned).collect();
            }
        }
        for mut field in mem::take(&mut schema.fields) {
            if schema.find_listing_option(&BLOB_OPTIONS, &field.name).is_some() {
                convert_to_blob(&mut field)?;
            }
            if schema.primary_keys.contains(&field.name) {
                field.data_type.nullable = schema.is_enabled("primary-key.nullable");
            }
            schema.append_column(field)?;
        }
        schema.validate()?;
        Ok(schema)
    }

    /// Appends `field`, assigning a new id to `field` and then to each nested field.
    pub(super) fn append_column(&mut self, mut field: DataField) -> Result<()> {
        self.apply_directive(&mut field)?;
        field.id = self.allocate_field_id()?;
        self.assign_nested_ids(&mut field.data_type)?;
        self.fields.push(field);
        Ok(())
    }

    /// Assigns ids to the fields nested in `data_type`, innermost first, as Java Paimon does.
    fn assign_nested_ids(&mut self, data_type: &mut DataType) -> Result<()> {
        match &mut data_type.kind {
            TypeKind::Array(element) | TypeKind::Multiset(element) => self.assign_nested_ids(element)?,
            TypeKind::Map { key, value } => {
                self.assign_nested_ids(key)?;
                self.assign_nested_ids(value)?;
            }
            TypeKind::Row(fields) => {
                for field in fields {
                    self.assign_nested_ids(&mut field.data_type)?;
                    field.id = self.allocate_field_id()?;
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn allocate_field_id(&mut self) -> Result<i32> {
        let id = self.highest_field_id.checked_add(1);
        self.highest_field_id =
            id.ok_or_else(|| Error::Rejected(format!("highestFieldId is at its maximum, {}", i32::MAX)))?;
        Ok(self.highest_field_id)
    }
}

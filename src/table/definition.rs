//! The definition of a table or view of any format, as stored in the metastore.

use super::bookkeeping::is_bookkeeping;
use super::format::{TableCategory, TableFormat};
use super::names::TableName;
use super::properties::{FORMAT_PROPERTY, STORAGE_HANDLER};
use super::spark_schema::apply_spark_schema;
use super::table_type::{get_view_text, is_view};
use super::{ddl, hive, paimon, spark, trino};
use crate::flink::Table;
use crate::secrets::mask_text;
use crate::secrets::sql::{mask_options, mask_query};
use crate::wire::hive::Table as HiveTable;

#[derive(Clone, Debug, PartialEq)]
pub struct TableDefinition {
    pub name: TableName,
    pub format: TableFormat,
    pub category: TableCategory,
    /// Columns, keys, partitioning, comment and options. Flink's model is used because it can represent every format.
    pub schema: Table,
    pub location: Option<String>,
    /// The view's query, or `None` for a table.
    pub view_text: Option<String>,
}

impl TableDefinition {
    /// Builds the definition of `stored_table` without its bookkeeping properties. Flink properties that cannot be
    /// decoded are read as a Hive table's options.
    pub fn from_stored(stored_table: &HiveTable) -> Self {
        let mut definition = Self::with_schema(stored_table, Table::default());
        let mut schema =
            definition.format.read_schema(stored_table).unwrap_or_else(|_| hive::read_schema(stored_table));
        schema.options.retain(|key, _| !is_bookkeeping(key));
        if matches!(definition.category, TableCategory::Paimon | TableCategory::Iceberg | TableCategory::View) {
            // Hive's storage options do not apply to Paimon tables, Iceberg tables or views.
            let is_format_marker = |key: &str| key == STORAGE_HANDLER || key == FORMAT_PROPERTY;
            schema.options.retain(|key, _| stored_table.parameters.contains_key(key) && !is_format_marker(key));
        }
        if definition.category == TableCategory::Paimon {
            paimon::unpack_properties(&mut schema);
        }
        definition.schema = schema;
        definition.apply_engine_schema(stored_table)
    }

    /// Replaces the schema from Hive's fields with the schema that Delta, Hudi or Trino encodes in `stored_table`. The
    /// result is for display: writing it back would lose the encoded form.
    pub fn apply_engine_schema(mut self, stored_table: &HiveTable) -> Self {
        match self.format {
            TableFormat::Delta | TableFormat::Hudi => {
                apply_spark_schema(stored_table, &mut self.schema);
                // The location of an external table may be Spark's placeholder, `TABLE-__PLACEHOLDER__`.
                if let Some(path) = spark::get_path(stored_table).filter(|path| !path.is_empty()) {
                    self.schema.options.entry(hive::LOCATION.into()).and_modify(|location| location.clone_from(path));
                    self.location = Some(path.clone());
                }
            }
            TableFormat::TrinoView => {
                if let Some(view) = trino::View::from_stored(stored_table) {
                    self.schema.columns = view.list_columns();
                    self.schema.comment = view.comment.unwrap_or_default();
                    self.view_text = Some(view.original_sql);
                }
            }
            _ => {}
        }
        self
    }

    /// Like `from_stored`, but uses a `schema` that the caller has read, such as from the table's own files.
    pub fn with_schema(stored_table: &HiveTable, schema: Table) -> Self {
        let format = TableFormat::from_stored(stored_table);
        Self {
            name: TableName::from_stored(stored_table),
            format,
            category: TableCategory::new(format, stored_table),
            schema,
            location: stored_table.sd.as_ref().and_then(|descriptor| descriptor.location.clone()),
            view_text: get_view_text(stored_table).filter(|_| is_view(stored_table)).map(String::from),
        }
    }

    pub fn mask_secrets(mut self) -> Self {
        mask_schema(&mut self.schema);
        self.location = self.location.map(|location| mask_text(&location).into_owned());
        self.view_text = self.view_text.as_deref().map(mask_query);
        self
    }

    /// Returns the Flink DDL that creates this table or view in a catalog for its format.
    pub fn to_ddl(&self) -> String {
        match &self.view_text {
            Some(query) => ddl::format_create_view(&self.name, &self.schema, query),
            None => ddl::format_create_table(&self.name, &self.schema),
        }
    }
}

/// Masks the secrets in the options and comments of `schema`.
pub fn mask_schema(schema: &mut Table) {
    mask_options(&mut schema.options);
    let column_comments = schema.columns.iter_mut().filter_map(|column| column.comment.as_mut());
    for comment in column_comments.chain([&mut schema.comment]) {
        *comment = mask_text(comment).into_owned();
    }
}

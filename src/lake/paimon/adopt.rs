//! The rules by which a new table may adopt the files that already exist in its directory.

use super::{Schema, TableDirectory};
use crate::lake::{Error, Result};

impl Schema {
    /// Creates this schema as the first schema in `directory`, or adopts the existing table. Returns the table's
    /// schema.
    pub fn create_or_adopt(&self, directory: &TableDirectory, is_external: bool) -> Result<Self> {
        if let Some(existing_schema) = self.find_adoptable_schema(directory, is_external)? {
            return Ok(existing_schema);
        }
        if directory.try_create_schema(self)? {
            return Ok(self.clone());
        }
        // A concurrent `CREATE` with a different table name has written the schema file.
        self.find_adoptable_schema(directory, is_external)?
            .ok_or_else(|| Error::Missing(directory.get_schema_path(0).as_str().to_owned()))
    }

    /// Returns the latest schema in `directory`, if any. Fails if a new table with the schema `self` may not adopt the
    /// files.
    ///
    /// An external table adopts any files that match its definition. Dropping a managed table deletes its files, so a
    /// managed table adopts only the schema file written by an interrupted run of the same `CREATE`.
    fn find_adoptable_schema(&self, directory: &TableDirectory, is_external: bool) -> Result<Option<Self>> {
        let Some(id) = directory.list_schema_ids()?.pop() else { return Ok(None) };
        let existing_schema = directory.read_schema(id)?;
        let normalize_schema = |schema: &Self| {
            let columns: Vec<_> = schema.fields.iter().map(|field| field.to_string().to_lowercase()).collect();
            (columns, schema.partition_keys.join(",").to_lowercase(), schema.primary_keys.join(",").to_lowercase())
        };
        let mut options = self.options.iter().filter(|(key, _)| !matches!(key.as_str(), "path" | "external"));
        let is_match = normalize_schema(self) == normalize_schema(&existing_schema)
            && options.all(|(key, value)| existing_schema.get_option(key) == Some(value))
            && (is_external || self.options == existing_schema.options);
        if is_match
            && (is_external || (id == 0 && !directory.has_snapshots()? && directory.list_branches()?.is_empty()))
        {
            return Ok(Some(existing_schema));
        }
        Err(Error::Rejected(format!(
            "{} already contains {} Paimon table; register it with `skep paimon sync --warehouse`, or move its \
             directory",
            directory.as_str(),
            if is_match { "a" } else { "a different" }
        )))
    }
}

//! The layout of a Paimon table's directory: `schema/`, `snapshot/`, `manifest/` and `branch/`.

use super::Schema;
use super::manifest::{self, ManifestMeta, PartitionCounts};
use super::snapshot::{self, Snapshot};
use crate::lake::{Error, Result, StoragePath};

/// The directory of a table or branch, which need not exist. All I/O methods are blocking.
#[derive(Clone)]
pub struct TableDirectory {
    path: StoragePath,
}

impl TableDirectory {
    pub fn new(path: StoragePath) -> Self {
        Self { path }
    }

    pub fn as_str(&self) -> &str {
        self.path.as_str()
    }

    pub fn path(&self) -> &StoragePath {
        &self.path
    }

    /// Returns the subdirectory `name`, which is a table directory if `self` is a database directory.
    pub fn join(&self, name: &str) -> Self {
        Self::new(self.path.join(name))
    }

    /// Returns the schema ids in ascending order.
    pub fn list_schema_ids(&self) -> Result<Vec<i64>> {
        self.list_ids("schema")
    }

    /// Returns the highest schema id. Fails with `Error::Missing` if the table has no schema.
    pub fn find_latest_schema_id(&self) -> Result<i64> {
        self.list_schema_ids()?.pop().ok_or_else(|| Error::Missing(self.get_schema_path(0).as_str().to_owned()))
    }

    pub fn read_latest_schema(&self) -> Result<Schema> {
        self.read_schema(self.find_latest_schema_id()?)
    }

    pub fn read_schema(&self, id: i64) -> Result<Schema> {
        self.get_schema_path(id).parse_with(|json| match Schema::parse(json)? {
            schema if schema.id == id => Ok(schema),
            schema => Err(format!("the file contains schema {}, expected {id}", schema.id)),
        })
    }

    /// Reads the latest schema. Fails with `Error::Missing` if the latest snapshot references a higher schema id.
    pub fn read_verified_schema(&self) -> Result<Schema> {
        // Read the snapshot first, because a schema is written before any snapshot that references it.
        let snapshot = self.find_latest_snapshot_id()?.map(|id| self.read_snapshot(id)).transpose()?;
        let schema = self.read_latest_schema()?;
        match snapshot.filter(|snapshot| snapshot.schema_id > schema.id) {
            Some(snapshot) => Err(Error::Missing(self.get_schema_path(snapshot.schema_id).as_str().to_owned())),
            None => Ok(schema),
        }
    }

    /// Creates the schema file for `schema`. Returns `false` if a different schema with the same id exists.
    pub fn try_create_schema(&self, schema: &Schema) -> Result<bool> {
        let (file, json) = (self.get_schema_path(schema.id), schema.to_json());
        // Treat identical content as success: a request retried after a lost response conflicts with its own file.
        Ok(file.try_create(json.clone().into())? || file.read()? == json.as_bytes())
    }

    /// Returns whether the table has at least one snapshot.
    pub fn has_snapshots(&self) -> Result<bool> {
        Ok(!self.path.join("snapshot").list_names()?.is_empty())
    }

    /// Finds the latest snapshot as Java Paimon does: the `LATEST` hint is used if it is readable and its snapshot has
    /// no successor. Otherwise the directory is listed.
    pub fn find_latest_snapshot_id(&self) -> Result<Option<i64>> {
        if let Some(id) = self.get_latest_hint_path().read().ok().and_then(|hint| snapshot::parse_hint(&hint))
            && self.get_snapshot_path(id + 1).stat()?.is_none()
        {
            return Ok(Some(id));
        }
        Ok(self.list_ids("snapshot")?.pop())
    }

    pub fn read_snapshot(&self, id: i64) -> Result<Snapshot> {
        self.get_snapshot_path(id).parse_with(Snapshot::parse)
    }

    /// Returns the names of the branches other than main, sorted.
    pub fn list_branches(&self) -> Result<Vec<String>> {
        let names = self.path.join("branch").list_names()?;
        Ok(names.iter().filter_map(|name| name.strip_prefix("branch-")).map(String::from).collect())
    }

    /// Returns the directory with the schemas and snapshots of the branch `name`. The branch's manifests are in `self`.
    pub fn open_branch(&self, name: &str) -> Self {
        self.join(&format!("branch/branch-{name}"))
    }

    pub fn read_manifest_list(&self, name: &str) -> Result<Vec<ManifestMeta>> {
        self.resolve_manifest_file(name)?.parse_with(manifest::parse_manifest_list)
    }

    /// Sums the entries of a manifest by partition.
    pub fn sum_manifest(&self, meta: &ManifestMeta) -> Result<PartitionCounts> {
        self.resolve_manifest_file(&meta.file_name)?.parse_with(|avro| manifest::sum_manifest(avro, meta.entry_count))
    }

    pub fn get_schema_path(&self, id: i64) -> StoragePath {
        self.path.join(&format!("schema/schema-{id}"))
    }

    pub fn get_snapshot_path(&self, id: i64) -> StoragePath {
        self.path.join(&format!("snapshot/snapshot-{id}"))
    }

    pub fn get_latest_hint_path(&self) -> StoragePath {
        self.path.join("snapshot/LATEST")
    }

    /// Returns the path of manifest `name`. `name` is untrusted, so a path outside `manifest/` is rejected.
    fn resolve_manifest_file(&self, name: &str) -> Result<StoragePath> {
        if matches!(name, "" | "." | "..") || name.contains(['/', '\0']) {
            return Err(Error::corrupt(self.as_str(), format!("the manifest name {name:?} is not a file name")));
        }
        Ok(self.path.join(&format!("manifest/{name}")))
    }

    /// Returns the ids N of the files `{kind}/{kind}-N` in ascending order. Excludes `i64::MAX`, so N + 1 cannot
    /// overflow.
    fn list_ids(&self, kind: &str) -> Result<Vec<i64>> {
        let names = self.path.join(kind).list_names()?;
        let parse_id = |name: &String| name.strip_prefix(kind)?.strip_prefix('-')?.parse().ok();
        let mut ids: Vec<i64> = names.iter().filter_map(parse_id).filter(|id| (0..i64::MAX).contains(id)).collect();
        ids.sort_unstable();
        Ok(ids)
    }
}

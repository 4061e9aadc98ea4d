//! Finds the directories that a Skep target needs as `--managed-path`.
//!
//! The target did not create a copied table's directory, so it rejects a drop of the table's data unless the directory
//! is inside its warehouse, the database's directory or a managed path.

use std::collections::{BTreeMap, BTreeSet};

use super::metastore::Metastore;
use super::types::Result;
use crate::table::{self, TableFormat};
use crate::warehouse::Location;
use crate::wire::calls::SkepSelectUnmanagedPaths;
use crate::wire::hive::{Database, Partition, StorageDescriptor, Table};

const PATHS_PER_CALL: usize = 1000;

#[derive(Default)]
pub struct ManagedPaths {
    database_directories: BTreeMap<String, Vec<Location>>,
    /// The parents of the managed directories that are outside their database's directory.
    parents: BTreeSet<Location>,
}

impl ManagedPaths {
    pub fn set_databases(&mut self, databases: &BTreeMap<String, Database>) {
        for (name, database) in databases {
            let locations = database.location_uri.iter().chain(&database.managed_location_uri);
            self.database_directories.insert(name.clone(), locations.map(Location::from_trusted).collect());
        }
    }

    pub fn add_table(&mut self, table: &Table) {
        let location =
            get_location(&table.sd).filter(|location| owns_data(table) && !self.is_in_database(table, location));
        self.parents.extend(location.and_then(|location| location.parent()));
    }

    pub fn add_partition(&mut self, table: &Table, partition: &Partition, build_name: impl FnOnce() -> String) {
        let Some(location) = get_location(&partition.sd) else { return };
        let is_in_table = get_location(&table.sd).is_some_and(|root| location.relative_to(&root).is_some());
        if !is_in_table && owns_data(table) && !self.is_in_database(table, &location) {
            self.parents.extend(location.strip_suffix(&build_name()).or_else(|| location.parent()));
        }
    }

    /// Returns the outermost directories whose data `target` is not authorized to delete.
    pub fn list_unmanaged_roots(&self, target: &mut Metastore) -> Result<Vec<String>> {
        let parents = Vec::from_iter(self.parents.iter().cloned().map(String::from));
        let mut unmanaged_paths = BTreeSet::new();
        for locations in parents.chunks(PATHS_PER_CALL).map(<[_]>::to_vec) {
            unmanaged_paths
                .extend(target.call_extension(&SkepSelectUnmanagedPaths { locations })?.into_iter().flatten());
        }
        let is_outermost = |path: &&String| {
            !Location::from_trusted(*path).ancestors().skip(1).any(|ancestor| unmanaged_paths.contains(ancestor))
        };
        Ok(unmanaged_paths.iter().filter(is_outermost).cloned().collect())
    }

    fn is_in_database(&self, table: &Table, location: &Location) -> bool {
        self.database_directories
            .get(&table.db_name)
            .into_iter()
            .flatten()
            .any(|directory| location.relative_to(directory).is_some())
    }
}

fn get_location(descriptor: &Option<StorageDescriptor>) -> Option<Location> {
    descriptor.as_ref()?.location.as_ref().map(Location::from_trusted)
}

/// Returns whether the server deletes the files of `table` on drop. Paimon and Iceberg clients delete the files
/// themselves.
fn owns_data(table: &Table) -> bool {
    table::owns_data(table) && !TableFormat::from_stored(table).is_self_describing()
}

//! The differences that a copy applies only on request, because they would relocate or discard objects in the target.

use std::collections::BTreeMap;
use std::fmt;

use super::types::Permissions;
use crate::table::paimon::PAIMON_LOCATION;
use crate::table::{TableType, iceberg, spark};
use crate::warehouse::Location;
use crate::wire::hive::{Catalog, Database, Partition, StorageDescriptor, Table};

pub enum Conflict {
    /// The location in `field` refers to different directories in the source and the target.
    Location { field: &'static str, source: String, target: String },
    /// The target table cannot be altered to match the source table. The string is the reason.
    RequiresRecreate(&'static str),
    /// The target object was modified later than the source object.
    NewerTarget,
}

impl Conflict {
    pub fn is_permitted(&self, permissions: Permissions) -> bool {
        match self {
            Self::Location { .. } => permissions.relocate,
            Self::RequiresRecreate(_) | Self::NewerTarget => permissions.prune,
        }
    }
}

impl fmt::Display for Conflict {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Location { field, source, target } => {
                write!(formatter, "only --relocate changes its {field} from {target} to {source}")
            }
            Self::RequiresRecreate(reason) => write!(formatter, "only --prune drops and recreates a table {reason}"),
            Self::NewerTarget => formatter.write_str("the target's version is newer, and only --prune overwrites it"),
        }
    }
}

pub fn list_catalog_conflicts(source: &Catalog, target: &Catalog) -> Vec<Conflict> {
    Vec::from_iter(compare_locations("location", source.location_uri.as_ref(), target.location_uri.as_ref()))
}

pub fn list_database_conflicts(source: &Database, target: &Database) -> Vec<Conflict> {
    let location_conflict = compare_locations("location", source.location_uri.as_ref(), target.location_uri.as_ref());
    // Without a managed location, managed tables are created under the database's `location_uri`.
    let [source_managed_uri, target_managed_uri] =
        [source, target].map(|database| database.managed_location_uri.as_ref().or(database.location_uri.as_ref()));
    let has_managed_location = source.managed_location_uri.is_some() || target.managed_location_uri.is_some();
    let managed_conflict =
        compare_locations("managed location", source_managed_uri, target_managed_uri).filter(|_| has_managed_location);
    location_conflict.into_iter().chain(managed_conflict).collect()
}

pub fn list_table_conflicts(source: &Table, target: &Table) -> Vec<Conflict> {
    let [source_paimon_path, target_paimon_path] = [source, target].map(|table| table.parameters.get(PAIMON_LOCATION));
    let mut conflicts = list_descriptor_conflicts(&source.sd, &target.sd);
    conflicts.extend(compare_locations(PAIMON_LOCATION, source_paimon_path, target_paimon_path));
    conflicts.extend(find_recreation_reason(source, target).map(Conflict::RequiresRecreate));
    conflicts.extend(is_target_newer(&source.parameters, &target.parameters).then_some(Conflict::NewerTarget));
    conflicts
}

pub fn list_partition_conflicts(source: &Partition, target: &Partition) -> Vec<Conflict> {
    let mut conflicts = list_descriptor_conflicts(&source.sd, &target.sd);
    conflicts.extend(is_target_newer(&source.parameters, &target.parameters).then_some(Conflict::NewerTarget));
    conflicts
}

/// Returns the reason why `target` cannot be altered to match `source`, or `None` if it can.
pub fn find_recreation_reason(source: &Table, target: &Table) -> Option<&'static str> {
    let view_types = [TableType::View, TableType::MaterializedView];
    let [source_view_type, target_view_type] = [source, target]
        .map(|table| Some(TableType::from_stored(table)).filter(|table_type| view_types.contains(table_type)));
    if source_view_type != target_view_type {
        return Some("of another type");
    }
    let [source_keys, target_keys] = [source, target].map(|table| table.partition_keys.iter().map(|key| &key.name));
    source_keys.ne(target_keys).then_some("with other partition keys")
}

/// Returns whether `source` and `target` refer to the same directory. `source` may omit the scheme and the authority.
pub fn is_same_location(source: &str, target: &str) -> bool {
    let parse_location = |text, base| Location::parse(text, base).map(|location| location.with_canonical_scheme()).ok();
    let local_root = Location::from_trusted("file:/");
    let Some(target_location) = parse_location(target, &local_root) else { return source == target };
    parse_location(source, &target_location).as_ref() == Some(&target_location)
}

/// Returns a conflict if `source` and `target` differ. An absent location is not a conflict, because a metastore then
/// uses the default or the existing location.
fn compare_locations(field: &'static str, source: Option<&String>, target: Option<&String>) -> Option<Conflict> {
    let (source, target) =
        source.zip(target).filter(|(source, target)| source != target && !is_same_location(source, target))?;
    Some(Conflict::Location { field, source: source.clone(), target: target.clone() })
}

fn list_descriptor_conflicts(source: &Option<StorageDescriptor>, target: &Option<StorageDescriptor>) -> Vec<Conflict> {
    let (Some(source), Some(target)) = (source, target) else { return Vec::new() };
    // Spark reads its data-source tables from the SerDe's `path`.
    let [source_path, target_path] =
        [source, target].map(|descriptor| descriptor.serde_info.as_ref()?.parameters.get(spark::PATH));
    let location_conflict = compare_locations("location", source.location.as_ref(), target.location.as_ref());
    location_conflict.into_iter().chain(compare_locations("SerDe path", source_path, target_path)).collect()
}

/// Returns whether `target` has a later DDL time than `source`, or an Iceberg commit that cannot be in the history of
/// `source`.
fn is_target_newer(source: &BTreeMap<String, String>, target: &BTreeMap<String, String>) -> bool {
    let ddl_times = [source, target]
        .map(|properties| properties.get("transient_lastDdlTime")?.parse::<i64>().ok().filter(|time| *time > 0));
    matches!(ddl_times, [Some(source), Some(target)] if target > source) || iceberg::has_unshared_commit(target, source)
}

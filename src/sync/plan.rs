//! Plans the changes that make a metastore table match its files.
//!
//! The sync marks each partition that has data with the branch that contains the data. A marked partition that becomes
//! empty is marked `gone`, and is dropped if it is still empty in the next round. An unmarked partition that no commit
//! has modified was added empty, like a `.done` partition, and is never changed.

use std::collections::BTreeMap;
use std::mem;

use super::commit_scanner::CommitScanner;
use super::partition_counter::LivePartitions;
use super::partition_format::PartitionFormat;
use super::state::{BranchId, TableState};
use crate::catalog::{self, Catalog, PartitionAction, PartitionEdit, SYNC_MARK, TableVersion};
use crate::filter::name;
use crate::lake::paimon::TableDirectory;
use crate::lake::paimon::manifest::FileCounts;
use crate::lake::{Error, Result};
use crate::table::paimon::{self, PAIMON_LOCATION, SchemaHistory};
use crate::warehouse::Location;
use crate::wire::hive::{PaimonDrift, Partition, Table};

const LIVE_MARKER: &str = "live";
const EMPTY_MARKER: &str = "gone";

pub(super) struct Plan {
    pub table: Table,
    pub edits: Vec<PartitionEdit>,
    /// A report of the changes in `table` and `edits`.
    pub drift: PaimonDrift,
}

/// The state read from one table's files.
pub(super) struct TableFiles<'a> {
    pub directory: &'a TableDirectory,
    pub state: &'a TableState,
    pub schema_history: &'a SchemaHistory,
    pub live_partitions: LivePartitions<'a>,
    pub commit_scanner: &'a mut CommitScanner,
}

impl Plan {
    pub fn build(catalog: &Catalog, current_version: &TableVersion, mut files: TableFiles) -> Result<Self> {
        let table = paimon::apply_schema(&current_version.table, &files.state.schema, files.schema_history);
        let drift =
            PaimonDrift { table: paimon::list_differences(&current_version.table, &table), ..Default::default() };
        if !drift.table.is_empty() {
            // Verify the schema first: an outdated schema would remove columns, and possibly the partition keys and all
            // partitions.
            files.directory.read_verified_schema()?;
        }
        let mut plan = Self { table, edits: Vec::new(), drift };
        if !files.state.schema.is_partitioned_in_metastore() {
            return Ok(plan);
        }

        let format = PartitionFormat::new(&files.state.schema);
        let build_location = |values: &[String]| -> catalog::Result<_> {
            Ok(Location::parse(&format!("./{}", format.format_path(values)), files.directory.path().location())?)
        };
        let mut empty_partitions = Vec::new();
        // If the partition keys change, all stored partitions are dropped.
        if get_key_names(&current_version.table).eq(get_key_names(&plan.table)) {
            catalog.for_each_table_partition(current_version.id, |stored_partition| {
                match files.live_partitions.remove(&stored_partition.values) {
                    Some((counts, branch)) => plan.update_live_partition(
                        build_location(&stored_partition.values)?,
                        counts,
                        branch,
                        stored_partition,
                    ),
                    None => empty_partitions.push(Partition { sd: None, ..stored_partition }),
                }
                Ok(())
            })?;
        }
        for (values, (counts, branch)) in mem::take(&mut files.live_partitions) {
            let location = build_location(&values)?;
            let parameters = plan.build_parameters(&location, counts, branch);
            plan.push_edit(values, PartitionAction::Put(location, parameters), |drift| &mut drift.added);
        }
        plan.check_snapshots_exist(&files, &empty_partitions)?;
        plan.update_empty_partitions(&mut files, empty_partitions)?;
        Ok(plan)
    }

    pub fn is_empty(&self) -> bool {
        self.edits.is_empty() && self.drift.table.is_empty()
    }

    fn update_live_partition(
        &mut self,
        location: Location,
        counts: FileCounts,
        branch: &BranchId,
        stored_partition: Partition,
    ) {
        let parameters = self.build_parameters(&location, counts, branch);
        let has_location = stored_partition.sd.and_then(|sd| sd.location).as_deref() == Some(location.as_str());
        if !has_location || parameters.iter().any(|(key, value)| stored_partition.parameters.get(key) != Some(value)) {
            self.push_edit(stored_partition.values, PartitionAction::Put(location, parameters), |drift| {
                &mut drift.updated
            });
        }
    }

    /// Fails if a branch that had data has no snapshot. Expiry and rollback always retain a snapshot, so files have
    /// been lost.
    fn check_snapshots_exist(&self, files: &TableFiles, empty_partitions: &[Partition]) -> Result<()> {
        for branch in &files.state.empty_branches {
            let marker = format_live_marker(branch);
            if let Some(partition) =
                empty_partitions.iter().find(|partition| partition.parameters.get(SYNC_MARK) == Some(&marker))
            {
                return Err(Error::Rejected(format!(
                    "every snapshot of {} is missing, though partition {} had data in them",
                    branch.open_directory(files.directory).as_str(),
                    self.format_partition_name(&partition.values)
                )));
            }
        }
        Ok(())
    }

    fn update_empty_partitions(&mut self, files: &mut TableFiles, partitions: Vec<Partition>) -> Result<()> {
        let (mut emptied_partitions, mut unmarked_partitions) = (Vec::new(), Vec::new());
        for stored_partition in partitions {
            match stored_partition.parameters.get(SYNC_MARK).map(String::as_str) {
                Some(EMPTY_MARKER) => {
                    self.push_edit(stored_partition.values, PartitionAction::DropIfMarked(EMPTY_MARKER), |drift| {
                        &mut drift.removed
                    })
                }
                Some(marker) if marker.starts_with(LIVE_MARKER) => emptied_partitions.push(stored_partition),
                None if !stored_partition.values.last().is_some_and(|value| value.ends_with(".done")) => {
                    unmarked_partitions.push(stored_partition)
                }
                _ => {}
            }
        }
        emptied_partitions.append(&mut files.commit_scanner.filter_written_partitions(
            files.directory,
            files.state,
            unmarked_partitions,
        )?);
        for stored_partition in emptied_partitions {
            let action = PartitionAction::Update(build_marked_parameters(EMPTY_MARKER, FileCounts::default()));
            self.push_edit(stored_partition.values, action, |drift| &mut drift.emptied);
        }
        Ok(())
    }

    fn build_parameters(&self, location: &Location, counts: FileCounts, branch: &BranchId) -> BTreeMap<String, String> {
        let mut parameters = build_marked_parameters(&format_live_marker(branch), counts);
        if self.table.parameters.contains_key(PAIMON_LOCATION) {
            parameters.insert(PAIMON_LOCATION.into(), location.as_str().into());
        }
        parameters
    }

    fn push_edit(
        &mut self,
        values: Vec<String>,
        action: PartitionAction,
        select_list: fn(&mut PaimonDrift) -> &mut Vec<String>,
    ) {
        let name = self.format_partition_name(&values);
        select_list(&mut self.drift).push(name);
        self.edits.push(PartitionEdit { values, action });
    }

    fn format_partition_name(&self, values: &[String]) -> String {
        name::build_name(get_key_names(&self.table), values.iter().map(String::as_str))
    }
}

fn format_live_marker(branch: &BranchId) -> String {
    match branch {
        BranchId::Main => LIVE_MARKER.into(),
        BranchId::Named { name, create_time } => format!("{LIVE_MARKER}:{name}@{create_time}"),
    }
}

fn get_key_names(table: &Table) -> impl Iterator<Item = &str> {
    table.partition_keys.iter().map(|key| key.name.as_str())
}

fn build_marked_parameters(
    marker: &str,
    FileCounts { file_count, row_count, byte_count }: FileCounts,
) -> BTreeMap<String, String> {
    let counts = [("numFiles", file_count), ("numRows", row_count), ("totalSize", byte_count)];
    let counts = counts.map(|(key, count)| (key.into(), count.to_string()));
    counts.into_iter().chain([(SYNC_MARK.into(), marker.into())]).collect()
}

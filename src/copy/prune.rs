//! Drops databases, tables and partitions from the target, and counts the dependent objects dropped with them.

use std::collections::BTreeMap;

use super::constraints::read_constraints;
use super::databases::read_functions;
use super::partitions::{BATCH_SIZE, list_partitions};
use super::statistics::StatisticsKeys;
use super::tables::{read_inventory, read_table};
use super::types::{Kind, Result};
use super::worker::CopyWorker;
use crate::table::TableName;
use crate::wire::Call;
use crate::wire::calls::*;
use crate::wire::hive::{DatabaseType, Table};

/// The objects that one drop would remove.
#[derive(Default)]
struct DroppedContents {
    counts: BTreeMap<Kind, usize>,
    /// The description of a contained object that Skep cannot store. A Skep source always lacks such an object, so the
    /// object must not be pruned.
    unsupported_object: Option<String>,
}

impl DroppedContents {
    fn add(&mut self, kind: Kind, count: usize) {
        *self.counts.entry(kind).or_default() += count;
    }
}

impl CopyWorker<'_> {
    pub fn prune_database(&mut self, database: &str) -> Result<()> {
        let name = self.target.qualify_database(database);
        let drop_call = DropDatabase { name: name.clone(), delete_data: false, cascade: true };
        let read_contents = |worker: &mut Self, contents: &mut DroppedContents| {
            contents.add(Kind::Database, 1);
            if worker.target.call(&GetDatabase { name: name.clone() })?.r#type == Some(DatabaseType::REMOTE) {
                contents.unsupported_object = Some(format!("the remote database {database}"));
                return Ok(());
            }
            contents.add(Kind::Function, read_functions(&mut worker.target, database)?.len());
            for table in worker.target.call(&GetAllTables { db_name: name })? {
                worker.count_table(&TableName::new(database, &table), contents)?;
            }
            Ok(())
        };
        self.drop_with_contents(Kind::Database, database, &drop_call, read_contents).map(drop)
    }

    /// Drops table `name` from the target, and returns whether it was dropped.
    pub fn prune_table(&mut self, name: &TableName) -> Result<bool> {
        let (db_name, table_name) = (self.target.qualify_database(name.database_name()), name.name().to_owned());
        let drop_call = DropTable { db_name, table_name, delete_data: false };
        self.drop_with_contents(Kind::Table, &name.to_string(), &drop_call, |worker, contents| {
            worker.count_table(name, contents)
        })
    }

    pub fn prune_partitions(&mut self, name: &TableName, keys: &StatisticsKeys, partitions: &[String]) -> Result<()> {
        for batch in partitions.chunks(BATCH_SIZE) {
            let mut statistics_counts = BTreeMap::<String, usize>::new();
            for statistic in keys.read_target(&mut self.target, name, Some(batch))?.into_values() {
                *statistics_counts.entry(statistic.partition.unwrap_or_default()).or_default() += 1;
            }
            for partition in batch {
                let (db_name, table_name) =
                    (self.target.qualify_database(name.database_name()), name.name().to_owned());
                let drop_call =
                    DropPartitionByName { db_name, table_name, part_name: partition.clone(), delete_data: false };
                self.drop_with_contents(Kind::Partition, &format!("{name}/{partition}"), &drop_call, |_, contents| {
                    contents.add(Kind::Partition, 1);
                    contents.add(Kind::Statistics, statistics_counts.remove(partition).unwrap_or(0));
                    Ok(())
                })?;
            }
        }
        Ok(())
    }

    /// Sends `drop_call`, and returns whether the object was dropped. The object is not dropped if `read_contents`
    /// fails.
    fn drop_with_contents(
        &mut self,
        kind: Kind,
        label: &str,
        drop_call: &impl Call,
        read_contents: impl FnOnce(&mut Self, &mut DroppedContents) -> Result<()>,
    ) -> Result<bool> {
        let is_dropped = self.try_operation(kind, label, |worker| {
            let mut contents = DroppedContents::default();
            read_contents(worker, &mut contents)?;
            if let Some(object) = contents.unsupported_object.filter(|_| worker.source.is_skep()) {
                worker.record_error(kind, label, format!("it was not dropped, because Skep cannot store {object}"));
                return Ok(false);
            }
            worker.target.call(drop_call)?;
            contents.counts.into_iter().for_each(|(kind, count)| worker.count_dropped(kind, count));
            Ok(true)
        })?;
        if is_dropped != Some(true) && kind == Kind::Table {
            self.skip_contents(kind, label);
        }
        Ok(is_dropped == Some(true))
    }

    fn count_table(&mut self, name: &TableName, contents: &mut DroppedContents) -> Result<()> {
        let Some(table) = read_table(&mut self.target, name)? else { return Ok(()) };
        if let Some(description) = describe_unsupported(&table) {
            contents.unsupported_object = Some(format!("the {description} {name}"));
        }
        let inventory = read_inventory(&mut self.target, name)?;
        let keys = StatisticsKeys::new(&table, None, inventory.as_ref());
        contents.add(Kind::Table, 1);
        contents.add(Kind::Mark, inventory.map_or(0, |inventory| inventory.marked_partitions.len()));
        contents.add(Kind::Constraint, read_constraints(&mut self.target, name)?.len());
        contents.add(Kind::Statistics, keys.read_target(&mut self.target, name, None)?.len());
        if !table.partition_keys.is_empty() {
            for batch in list_partitions(&mut self.target, name)?.chunks(BATCH_SIZE) {
                contents.add(Kind::Partition, batch.len());
                contents.add(Kind::Statistics, keys.read_target(&mut self.target, name, Some(batch))?.len());
            }
        }
        Ok(())
    }
}

fn describe_unsupported(table: &Table) -> Option<&'static str> {
    if table.parameters.get("transactional").is_some_and(|value| value.eq_ignore_ascii_case("true")) {
        return Some("ACID table");
    }
    (table.table_type.as_deref() == Some("INDEX_TABLE")).then_some("index table")
}

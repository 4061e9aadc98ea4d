//! The catalog as a multi-version key-value map, built by replaying the event log.
//!
//! | Key | Value |
//! |---|---|
//! | `databases/DATABASE`, `tables/TABLE`, `partitions/TABLE/VALUE` | Empty |
//! | `owners/TABLE`, `counters/TABLE` | The tag of the table's last write; its counter |
//! | `partition_tags/TABLE/VALUE` | The tag of the write that added the partition |
//! | `foreign_keys/TABLE/TAG` | The parent table |
//!
//! A listing is verified for each key separately, because concurrent writes to different objects may become visible in
//! an order other than that of their events.

use std::collections::BTreeMap;

use super::CheckResult;
use super::log::Commit;
use crate::concurrency::history::{Change, Event, Listing, Marker};
use crate::concurrency::names::LOCKED_TABLE;

/// The first segments of the keys that belong to a table.
const TABLE_KEY_KINDS: [&str; 6] = ["tables", "owners", "counters", "partitions", "partition_tags", "foreign_keys"];

struct Version {
    commit: Commit,
    /// `None` if the key was deleted.
    value: Option<String>,
}

#[derive(Default)]
pub struct Model {
    current_values: BTreeMap<String, String>,
    versions: BTreeMap<String, Vec<Version>>,
}

fn iter_prefix<'a, T>(map: &'a BTreeMap<String, T>, prefix: &str) -> impl Iterator<Item = (&'a String, &'a T)> {
    map.range(prefix.to_owned()..).take_while(move |(key, _)| key.starts_with(prefix))
}

impl Model {
    /// Applies the events in order. Fails if the precondition of an event is false.
    pub fn replay(log: &[Event], commits: Vec<Commit>) -> CheckResult<Self> {
        let mut model = Self::default();
        for (event, commit) in log.iter().zip(commits) {
            model.apply_change(&event.change, commit).map_err(|violation| format!("{violation}, at {event:?}"))?;
        }
        Ok(model)
    }

    /// Verifies that each key had its listed value at some time during the listing.
    pub fn check_listing(&self, listing: &Listing) -> CheckResult {
        if let Some(key) = listing.entries.keys().find(|key| !self.versions.contains_key(*key)) {
            return Err(format!("stale listing: no event creates {key}, in {listing:?}"));
        }
        for (key, versions) in iter_prefix(&self.versions, &listing.prefix) {
            // The listing reflects between `committed_count` and `started_count` versions of the key.
            let committed_count = versions
                .iter()
                .rposition(|version| version.commit.interval.end < listing.interval.start)
                .map_or(0, |index| index + 1);
            let started_count = committed_count
                + versions[committed_count..]
                    .iter()
                    .take_while(|version| version.commit.interval.start <= listing.interval.end)
                    .count();
            let get_value =
                |version_count: usize| version_count.checked_sub(1).and_then(|index| versions[index].value.as_ref());
            let (expected, actual) = ((committed_count..=started_count).map(get_value), listing.entries.get(key));
            if !expected.clone().any(|value| value == actual) {
                let expected = Vec::from_iter(expected);
                return Err(format!(
                    "stale listing: {key} is {actual:?}, expected one of {expected:?}, in {listing:?}"
                ));
            }
        }
        Ok(())
    }

    /// Returns whether no drop or rename of the partition of `marker` had begun when `marker` was written.
    pub fn is_partition_unchanged(&self, marker: &Marker) -> bool {
        let tag = Some(marker.tag.to_string());
        let versions = &self.versions[&format!("partition_tags/{}", marker.partition)];
        let next_version = versions.iter().skip_while(|version| version.value != tag).nth(1);
        next_version.is_none_or(|version| version.commit.interval.start > marker.written_at)
    }

    /// Returns the final name of the partition that was added with `tag`, unless it was dropped.
    pub fn find_partition(&self, tag: u64) -> Option<&str> {
        let tag = tag.to_string();
        let (key, _) = iter_prefix(&self.current_values, "partition_tags/").find(|(_, value)| **value == tag)?;
        key.strip_prefix("partition_tags/")
    }

    fn apply_change(&mut self, change: &Change, commit: Commit) -> CheckResult {
        let database_key = format!("databases/{}", change.get_database());
        self.check_existence(&database_key, !matches!(change, Change::CreateDatabase(_)))?;
        match change {
            Change::CreateDatabase(_) => self.set_value(database_key, Some(String::new()), commit),
            Change::DropDatabase(database) => {
                if let Some((key, _)) = iter_prefix(&self.current_values, &format!("tables/{database}.")).next() {
                    return Err(format!("orphan: {key} has no database"));
                }
                self.set_value(database_key, None, commit);
            }
            Change::CreateTable { table, tag, counter } => {
                self.check_existence(&format!("tables/{table}"), false)?;
                self.set_value(format!("tables/{table}"), Some(String::new()), commit);
                self.set_table_version(table, *tag, *counter, commit);
            }
            Change::AlterTable { old_name, table, tag, counter } => {
                self.check_existence(&format!("tables/{old_name}"), true)?;
                self.check_increment(old_name, *counter, commit)?;
                if old_name != table {
                    self.check_existence(&format!("tables/{table}"), false)?;
                    self.rename_or_drop_table(old_name, Some(table), commit);
                }
                self.set_table_version(table, *tag, *counter, commit);
            }
            Change::DropTable(table) => {
                self.check_existence(&format!("tables/{table}"), true)?;
                self.rename_or_drop_table(table, None, commit);
            }
            Change::AddPartition { table, value, tag } => {
                self.add_or_drop_partition(table, value, Some(*tag), commit)?
            }
            Change::DropPartition { table, value } => self.add_or_drop_partition(table, value, None, commit)?,
            Change::AddForeignKey { table, parent, tag } => {
                self.check_existence(&format!("tables/{table}"), true)?;
                self.check_existence(&format!("tables/{parent}"), true)?;
                self.set_value(format!("foreign_keys/{table}/{tag}"), Some(parent.clone()), commit);
            }
            Change::AddPrimaryKey { table, .. } | Change::Insert { table, .. } => {
                self.check_existence(&format!("tables/{table}"), true)?;
            }
        }
        Ok(())
    }

    fn check_existence(&self, key: &str, should_exist: bool) -> CheckResult {
        match (self.current_values.contains_key(key), should_exist) {
            (false, true) => Err(format!("orphan or reordered event: {key} does not exist")),
            (true, false) => Err(format!("duplicate or reordered event: {key} already exists")),
            _ => Ok(()),
        }
    }

    fn check_increment(&self, table: &str, new_counter: u64, commit: Commit) -> CheckResult {
        let previous_version = self.versions[&format!("counters/{table}")].last().unwrap();
        let old_counter: u64 = previous_version.value.as_ref().unwrap().parse().unwrap();
        // A Hive lock is not a fence: a write whose outcome is unknown can commit after its client has unlocked.
        let is_exempt = table == LOCKED_TABLE && !(commit.is_acknowledged && previous_version.commit.is_acknowledged);
        (is_exempt || new_counter == old_counter + 1)
            .ok_or_else(|| format!("lost update: the counter was {old_counter}"))
    }

    fn set_table_version(&mut self, table: &str, tag: u64, counter: u64, commit: Commit) {
        self.set_value(format!("owners/{table}"), Some(tag.to_string()), commit);
        self.set_value(format!("counters/{table}"), Some(counter.to_string()), commit);
    }

    /// Adds the partition if `tag` is set, and otherwise drops it.
    fn add_or_drop_partition(&mut self, table: &str, value: &str, tag: Option<u64>, commit: Commit) -> CheckResult {
        self.check_existence(&format!("tables/{table}"), true)?;
        self.check_existence(&format!("partitions/{table}/{value}"), tag.is_none())?;
        self.set_value(format!("partitions/{table}/{value}"), tag.map(|_| String::new()), commit);
        self.set_value(format!("partition_tags/{table}/{value}"), tag.map(|tag| tag.to_string()), commit);
        Ok(())
    }

    /// Renames `table` if `new_name` is set, and otherwise drops it. Updates the foreign keys that reference `table`.
    fn rename_or_drop_table(&mut self, table: &str, new_name: Option<&str>, commit: Commit) {
        for (key, parent) in self.copy_entries("foreign_keys/") {
            if parent == table {
                self.set_value(key, new_name.map(String::from), commit);
            }
        }
        for kind in TABLE_KEY_KINDS {
            for (key, value) in self.copy_entries(&format!("{kind}/{table}")) {
                if let Some(new_name) = new_name {
                    self.set_value(key.replacen(table, new_name, 1), Some(value), commit);
                }
                self.set_value(key, None, commit);
            }
        }
    }

    fn copy_entries(&self, prefix: &str) -> Vec<(String, String)> {
        iter_prefix(&self.current_values, prefix).map(|(key, value)| (key.clone(), value.clone())).collect()
    }

    fn set_value(&mut self, key: String, value: Option<String>, commit: Commit) {
        match &value {
            Some(value) => self.current_values.insert(key.clone(), value.clone()),
            None => self.current_values.remove(&key),
        };
        self.versions.entry(key).or_default().push(Version { commit, value });
    }
}

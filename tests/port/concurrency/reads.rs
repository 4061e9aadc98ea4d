//! The reads of the workload, and of the final state.

use std::fs;
use std::path::Path;
use std::sync::atomic::Ordering;

use skep::wire::calls;
use skep::wire::hive::*;

use super::events::parse_event;
use super::history::{Event, LogRead};
use super::names::*;
use super::session::Session;

/// Returns the directory of `partition`.
pub fn get_directory(partition: &Partition) -> &Path {
    let location = partition.sd.as_ref().unwrap().location.as_ref().unwrap();
    Path::new(location.strip_prefix("file:").unwrap())
}

pub fn build_privilege_object(table: &str) -> HiveObjectRef {
    let (db_name, object_name) = split_name(table);
    HiveObjectRef { object_type: Some(HiveObjectType::TABLE), db_name, object_name, ..Default::default() }
}

impl Session<'_> {
    pub fn list_databases(&mut self) -> Option<Vec<String>> {
        self.read_listing(&calls::GetAllDatabases {}, "databases/".into(), |names| {
            names.iter().filter(|name| *name != "default").map(|name| (name.clone(), String::new())).collect()
        })
    }

    pub fn list_table_names(&mut self, database: &str) -> Option<Vec<String>> {
        self.read_listing(&calls::GetAllTables { db_name: database.into() }, format!("tables/{database}."), |names| {
            names.iter().map(|name| (name.clone(), String::new())).collect()
        })
    }

    /// Returns the names of the tables of all databases.
    pub fn list_table_metas(&mut self) -> Option<Vec<String>> {
        let get_name = |meta: &TableMeta| format!("{}.{}", meta.db_name, meta.table_name);
        let call = calls::GetTableMeta { db_patterns: "*".into(), ..Default::default() };
        let metas = self.read_listing(&call, "owners/".into(), |metas| {
            metas.iter().map(|meta| (get_name(meta), meta.owner_name.clone().unwrap())).collect()
        })?;
        Some(metas.iter().map(get_name).collect())
    }

    pub fn get_table(&mut self, table: &str) -> Option<Table> {
        let (db_name, table_name) = split_name(table);
        self.read_listing(&calls::GetTable { db_name, table_name }, format!("counters/{table}"), |table| {
            vec![(String::new(), table.parameters["counter"].clone())]
        })
    }

    pub fn list_partition_names(&mut self, table: &str) -> Option<Vec<String>> {
        let (db_name, table_name) = split_name(table);
        let call = calls::GetPartitionNames { db_name, table_name, limit: -1 };
        self.read_listing(&call, format!("partitions/{table}/"), |names| {
            names.iter().map(|name| (name.strip_prefix("p=").unwrap().into(), String::new())).collect()
        })
    }

    pub fn list_partitions(&mut self, table: &str) -> Option<Vec<Partition>> {
        let (db_name, table_name) = split_name(table);
        let call = calls::GetPartitions { db_name, table_name, limit: -1 };
        self.read_listing(&call, format!("partition_tags/{table}/"), |partitions| {
            let to_entry = |partition: &Partition| (partition.values[0].clone(), partition.parameters["tag"].clone());
            partitions.iter().map(to_entry).collect()
        })
    }

    pub fn list_foreign_keys(&mut self, table: &str) -> Option<ForeignKeysResponse> {
        let (foreign_db_name, foreign_tbl_name) = split_name(table);
        let request = ForeignKeysRequest { foreign_db_name, foreign_tbl_name, ..Default::default() };
        self.read_listing(&calls::GetForeignKeys { request }, format!("foreign_keys/{table}/"), |response| {
            let to_entry =
                |key: &SqlForeignKey| (key.fk_name.clone(), format!("{}.{}", key.pktable_db, key.pktable_name));
            response.foreign_keys.iter().map(to_entry).collect()
        })
    }

    pub fn read_last_event_id(&mut self) -> Option<()> {
        let (interval, result) = self.send_call("event id", &calls::GetCurrentNotificationEventId {}, Vec::new());
        self.record_log_read(LogRead { interval, after_id: result.ok()?.event_id, events: vec![], is_complete: true });
        Some(())
    }

    /// Reads at most `limit` events after `after_id`, which must not exceed the id of an event that has been read.
    pub fn read_events(&mut self, after_id: i64, limit: usize) -> Option<Vec<Event>> {
        let request =
            NotificationEventRequest { last_event: after_id, max_events: Some(limit as i32), ..Default::default() };
        let (interval, result) = self.send_call("events", &calls::GetNextNotification { request }, Vec::new());
        let events = Vec::from_iter(result.ok()?.events.iter().map(parse_event));
        self.record_log_read(LogRead { interval, after_id, events: events.clone(), is_complete: events.len() < limit });
        Some(events)
    }

    fn record_log_read(&self, read: LogRead) {
        self.run.last_event_id.fetch_max(read.get_last_id(), Ordering::Relaxed);
        self.run.history.lock().log_reads.push(read);
    }

    /// Reads every object, the marker files and the whole log. No other client may be running.
    pub fn read_final_state(&mut self) {
        // After this read, each logged change must be visible, even if its outcome is unknown to its client.
        self.read_last_event_id().unwrap();
        self.list_databases().unwrap();
        self.list_table_metas().unwrap();
        for database in PERMANENT_DATABASES.into_iter().chain(TEMPORARY_DATABASES) {
            self.list_table_names(database);
        }
        // Reading each table by name also finds orphaned tables, which have no database.
        for table in PERMANENT_TABLES.into_iter().chain(TEMPORARY_TABLES).chain([LOCKED_TABLE]) {
            self.get_table(table);
            self.list_partition_names(table);
            self.list_foreign_keys(table);
            self.read_final_grants(table);
            self.read_final_markers(table);
        }
        let mut log: Vec<Event> = Vec::new();
        while let Some(events) =
            self.read_events(log.last().map_or(0, |event| event.id), 1000).filter(|events| !events.is_empty())
        {
            log.extend(events);
        }
        self.run.history.lock().final_log = log;
    }

    fn read_final_grants(&mut self, table: &str) {
        let call = calls::ListPrivileges { hive_object: build_privilege_object(table), ..Default::default() };
        for grant in self.call(&call).unwrap() {
            let object = grant.hive_object.unwrap();
            let tables = (table.into(), format!("{}.{}", object.db_name, object.object_name));
            self.run.history.lock().final_grants.insert(grant.principal_name.parse().unwrap(), tables);
        }
    }

    fn read_final_markers(&mut self, table: &str) {
        for partition in self.list_partitions(table).unwrap_or_default() {
            for file in fs::read_dir(get_directory(&partition)).into_iter().flatten() {
                let tag = file.unwrap().file_name().to_str().unwrap().parse().unwrap();
                self.run.history.lock().final_markers.insert(tag, format!("{table}/{}", partition.values[0]));
            }
        }
    }
}

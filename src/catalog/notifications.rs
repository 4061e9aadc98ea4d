//! The notification log: the change log in the form that Hive's event readers expect. Event ids have no gaps.

use std::ops::ControlFlow;

use super::partitions::{build_report_details, expand_partitions};
use super::record::decode_detail;
use super::tables::StoredTable;
use super::write::{WriteAction, WriteObject};
use super::{Catalog, Error, Result, TableName, to_seconds};
use crate::store::{ChangeRow, ReadTxn, Workload};
use crate::wire::hive::{
    ChangeDetail, FireEventRequest, FireEventRequestData, NotificationEventRequest, NotificationEventsCountRequest,
    StorageDescriptor, Table,
};

pub struct Event<'a> {
    pub id: i64,
    /// The event time, in seconds since the Unix epoch.
    pub time: i32,
    pub row: &'a ChangeRow<'a>,
    pub detail: ChangeDetail,
}

/// Caches the table and the descriptors of an event batch. Only the last event of a batch stores them.
#[derive(Default)]
struct BatchTable {
    event_id: i64,
    table: Option<Table>,
    descriptors: Vec<StorageDescriptor>,
}

impl BatchTable {
    fn load(&mut self, txn: &ReadTxn, event_id: i64) -> Result<Option<Table>> {
        if event_id != self.event_id {
            let body = txn.get_event_body(event_id)?;
            let body =
                body.ok_or_else(|| Error::Internal(format!("event {event_id} is missing from the change log")))?;
            let ChangeDetail { table, descriptors, .. } = decode_detail(&body)?;
            *self = Self { event_id, table, descriptors: descriptors.unwrap_or_default() };
        }
        Ok(self.table.clone())
    }
}

/// Returns whether `row` matches `catalog`, `database` and `tables`. An absent or empty filter matches every row.
fn is_in_scope(row: &ChangeRow, catalog: Option<&str>, database: Option<&str>, tables: &[String]) -> bool {
    let matches_filter = |expected: Option<&str>, actual: Option<&str>| {
        expected
            .filter(|name| !name.is_empty())
            .is_none_or(|expected| actual.is_some_and(|name| name.eq_ignore_ascii_case(expected)))
    };
    matches_filter(catalog, row.catalog)
        && matches_filter(database, row.database)
        && (tables.is_empty() || tables.iter().any(|name| matches_filter(Some(name), row.table)))
}

impl Catalog {
    pub fn get_last_event_id(&self) -> Result<i64> {
        self.read_log(Workload::Lookup, |txn| Ok(txn.get_last_event_id()?))
    }

    /// Assigns ids to the committed changes. Every read of the log also does so; this call only bounds the backlog.
    pub fn number_changes(&self) -> Result<()> {
        self.get_last_event_id().map(drop)
    }

    /// Calls `visit` on each event that matches the filters of `request`, in id order, until `visit` returns `Break`.
    pub fn for_each_event(
        &self,
        request: &NotificationEventRequest,
        mut visit: impl FnMut(Event) -> Result<ControlFlow<()>>,
    ) -> Result<()> {
        let has_event_type =
            |types: &[String], row: &ChangeRow| types.iter().any(|event_type| event_type == row.action);
        let mut batch_table = BatchTable::default();
        self.read_log(Workload::Scan, |txn| {
            txn.for_each_event(request.last_event, |id, row| {
                self.caller.cancellation.fail_if_cancelled()?;
                let is_match =
                    is_in_scope(&row, request.cat_name.as_deref(), request.db_name.as_deref(), &request.table_names)
                        && (request.event_type_list.is_empty() || has_event_type(&request.event_type_list, &row))
                        && !has_event_type(&request.event_type_skip_list, &row);
                if !is_match {
                    return Ok(ControlFlow::Continue(()));
                }
                let mut detail = decode_detail(row.body)?;
                if let Some(offset) = detail.table_event_offset {
                    detail.table = batch_table.load(txn, id + offset)?;
                }
                let own_descriptors = detail.descriptors.take();
                expand_partitions(
                    &mut detail,
                    row.action,
                    own_descriptors.as_ref().unwrap_or(&batch_table.descriptors),
                );
                visit(Event { id, time: to_seconds(row.timestamp), detail, row: &row })
            })
        })
    }

    pub fn count_events(&self, request: &NotificationEventsCountRequest) -> Result<i64> {
        let mut event_count = 0;
        self.read_log(Workload::Scan, |txn| {
            txn.for_each_event(request.from_event_id, |id, row| {
                self.caller.cancellation.fail_if_cancelled()?;
                if request.to_event_id.is_some_and(|last_event_id| id > last_event_id)
                    || request.limit.is_some_and(|limit| event_count >= limit)
                {
                    return Ok(ControlFlow::Break(()));
                }
                if is_in_scope(&row, request.cat_name.as_deref(), Some(&request.db_name), &request.table_names) {
                    event_count += 1;
                }
                Ok(ControlFlow::Continue(()))
            })
        })?;
        Ok(event_count)
    }

    /// Records the inserts or reloads that an engine reports for a table, and returns the event ids.
    pub fn fire_event(&self, request: FireEventRequest) -> Result<Vec<i64>> {
        let (database, table) = request
            .db_name
            .zip(request.table_name)
            .ok_or_else(|| Error::invalid_request("the event request specifies no table"))?;
        let name = TableName::from_fields(&request.cat_name, &database, &table);
        let (event, reports): (_, Vec<_>) = match request.data {
            FireEventRequestData::InsertData(insert) => (WriteAction::Insert, vec![(request.values, Some(insert))]),
            FireEventRequestData::InsertDatas(inserts) => (
                WriteAction::Insert,
                inserts
                    .into_iter()
                    .map(|insert| (insert.partition_val.clone().unwrap_or_default(), Some(insert)))
                    .collect(),
            ),
            FireEventRequestData::RefreshEvent(_) => match request.batch_partition_vals_for_refresh {
                batch if batch.is_empty() => (WriteAction::Reload, vec![(request.values, None)]),
                batch => (WriteAction::Reload, batch.into_iter().map(|values| (values, None)).collect()),
            },
        };
        let (request_id, previous_event_id) = self.run_operation(event, &[WriteObject::Table(&name)], |attempt| {
            let (request_id, previous_event_id) = (attempt.txn.allocate_id()?, attempt.txn.get_last_event_id()?);
            attempt.request_id = Some(request_id);
            let table = StoredTable::load(attempt.txn, &name)?;
            let details = build_report_details(attempt.txn, &table, &reports)?;
            attempt.record_table_events(event, &table, details)?;
            Ok((request_id, previous_event_id))
        })?;
        self.read_log(Workload::Lookup, |txn| Ok(txn.list_request_events(request_id, previous_event_id)?))
            .map_err(|error| Error::Incomplete(format!("the events are committed, but their ids are unknown: {error}")))
    }
}

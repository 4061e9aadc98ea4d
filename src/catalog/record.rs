//! The change log. Each write records, in its own transaction, the caller, the action, and the old and new objects.

use zstd::bulk::Compressor;

use super::tables::StoredTable;
use super::write::WriteAction;
use super::write_attempt::WriteAttempt;
use super::{Catalog, CatalogName, DatabaseName, Error, Result};
use crate::store::ChangeRow;
use crate::wire::Codec;
use crate::wire::hive::ChangeDetail;

const MAX_IDLE_COMPRESSORS: usize = 4;

/// The action of a change, and whether the change is a notification event. Event names match Hive's.
#[derive(Clone, Copy)]
pub(super) enum Action {
    /// A change that appears in the notification log.
    Event(WriteAction),
    /// A change for which Hive's older readers have no event type.
    Internal(WriteAction),
}

/// The object that a change applies to.
#[derive(Clone, Copy)]
pub(super) enum Subject<'a> {
    Server,
    Catalog(&'a CatalogName),
    Database(&'a DatabaseName),
    Table(&'a StoredTable),
}

impl WriteAttempt<'_> {
    pub fn record_change(&self, action: Action, subject: Subject, detail: &ChangeDetail) -> Result<()> {
        self.record_encoded(action, subject, || detail.encode())
    }

    fn record_encoded(&self, action: Action, subject: Subject, encode_detail: impl FnOnce() -> Vec<u8>) -> Result<()> {
        if self.txn.is_dry_run() {
            return Ok(());
        }
        let (catalog, database, table) = match subject {
            Subject::Server => (None, None, None),
            Subject::Catalog(name) => (Some(name), None, None),
            Subject::Database(name) => (Some(name.catalog()), Some(name), None),
            Subject::Table(table) => (Some(table.name.catalog()), Some(table.name.database()), Some(table)),
        };
        let (Action::Event(write_action) | Action::Internal(write_action)) = action;
        let name = write_action.as_str();
        self.recorded_changes.lock().push(match subject {
            Subject::Server => name.into(),
            Subject::Catalog(catalog) => format!("{name} {catalog}"),
            Subject::Database(database) => format!("{name} {database}"),
            Subject::Table(table) => format!("{name} {}", table.name),
        });
        let caller = self.catalog.caller();
        let address = caller.address.map(|address| address.to_string());
        let row = ChangeRow {
            timestamp: self.now,
            caller: &caller.user,
            address: address.as_deref(),
            action: name,
            catalog: catalog.map(CatalogName::as_str),
            database: database.map(DatabaseName::name),
            table: table.map(|table| table.name.name()),
            table_id: table.map(|table| table.id),
            body: &self.catalog.compress_detail(&encode_detail())?,
            request_id: self.request_id,
        };
        Ok(self.txn.add_change(&row, matches!(action, Action::Event(_)))?)
    }

    /// Records `event` with the current state of `table`.
    pub fn record_table_event(&self, event: WriteAction, table: &StoredTable, detail: &ChangeDetail) -> Result<()> {
        let encode_detail = || ChangeDetail::TABLE_FIELD.encode_with(&table.table, detail);
        self.record_encoded(Action::Event(event), Subject::Table(table), encode_detail)
    }

    /// Records one `event` for each of `details`. Only the last event stores `table`, because the sweeper deletes the
    /// oldest events first.
    pub fn record_table_events(
        &self,
        event: WriteAction,
        table: &StoredTable,
        details: impl ExactSizeIterator<Item = ChangeDetail>,
    ) -> Result<()> {
        (0..details.len() as i64).rev().zip(details).try_for_each(|(offset, detail)| match offset {
            0 => self.record_table_event(event, table, &detail),
            _ => {
                let detail = ChangeDetail { table_event_offset: Some(offset), ..detail };
                self.record_change(Action::Event(event), Subject::Table(table), &detail)
            }
        })
    }

    /// Records a change that is not an event, with the `names` of the affected objects.
    pub fn record_names(&self, action: WriteAction, subject: Subject, names: Vec<String>) -> Result<()> {
        self.record_change(Action::Internal(action), subject, &ChangeDetail { names, ..Default::default() })
    }
}

impl Catalog {
    /// Compresses an encoded [`ChangeDetail`] for storage.
    pub(super) fn compress_detail(&self, detail: &[u8]) -> Result<Vec<u8>> {
        let idle_compressor = self.shared.compressors.lock().pop();
        let mut compressor = idle_compressor.map_or_else(|| Compressor::new(-1), Ok)?;
        let bytes = compressor.compress(detail)?;
        let mut compressors = self.shared.compressors.lock();
        if compressors.len() < MAX_IDLE_COMPRESSORS {
            compressors.push(compressor);
        }
        Ok(bytes)
    }

    /// Logs committed `changes` with the caller's user and address. The log contains names, never an object's content.
    pub(super) fn log_changes(&self, mut changes: Vec<String>) {
        let (caller, address) = (self.caller(), self.caller().address.map(tracing::field::display));
        changes.dedup();
        for change in changes {
            tracing::info!(change, user = caller.user, proxy = caller.proxy, address, "changed");
        }
    }
}

pub(super) fn decode_detail(body: &[u8]) -> Result<ChangeDetail> {
    let bytes =
        zstd::decode_all(body).map_err(|cause| Error::Internal(format!("a change log entry is corrupt: {cause}")))?;
    Ok(ChangeDetail::decode(&bytes)?)
}

//! The events of partition writes.
//!
//! Events are recorded in batches. The last event of a batch stores the table and each distinct descriptor, and the
//! partitions in all its events refer to those descriptors by index. A reader expands them to complete partitions.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::mem::take;

use super::{SharedDescriptor, SplitPartition, build_partition};
use crate::catalog::Result;
use crate::catalog::tables::{NO_WRITE_ID, StoredTable};
use crate::catalog::write::WriteAction;
use crate::catalog::write_attempt::WriteAttempt;
use crate::store::ReadTxn;
use crate::wire::hive::{ChangeDetail, InsertEventRequestData, LoggedPartition, Partition, StorageDescriptor};

const MAX_BATCH_PARTITIONS: usize = 1000;
/// The stored size at which a batch ends, which bounds the memory of its writer and of its readers.
const MAX_BATCH_BYTES: usize = 2 << 20;
/// The maximum encoded size of the expanded partitions in one event. A single partition may exceed it. The JSON message
/// is typically twice that size, and at most about seven times that size.
const MAX_EVENT_BYTES: usize = 2 << 20;

/// Returns whether the message of the event `action` contains its partitions' descriptors.
fn renders_descriptors(action: &str) -> bool {
    action != WriteAction::DropPartition.as_str()
}

/// Returns the encoded size of the strings in `partition`, excluding its descriptor.
fn measure_own_fields(SplitPartition { fields, location, .. }: &SplitPartition) -> usize {
    let parameters = fields.parameters.iter().flat_map(|(key, value)| [key, value]);
    let texts = fields.values.iter().chain(parameters).map(String::as_str);
    texts.chain(location.iter().map(|location| location.as_str())).map(|text| size_of::<i32>() + text.len()).sum()
}

#[derive(Default)]
struct PendingEvent {
    partitions: Vec<LoggedPartition>,
    old_partition: Option<LoggedPartition>,
    insert: Option<InsertEventRequestData>,
    truncated: bool,
    /// The encoded size of `partitions` with the descriptors that the message contains.
    expanded_bytes: usize,
}

#[derive(Default)]
struct EventBatch {
    events: Vec<PendingEvent>,
    descriptors: Vec<StorageDescriptor>,
    descriptor_indexes: HashMap<SharedDescriptor, i32>,
    partition_count: usize,
    stored_bytes: usize,
}

impl EventBatch {
    /// Converts `partition` to its logged form, and adds its descriptor to the batch.
    fn intern_partition(&mut self, partition: SplitPartition) -> Result<LoggedPartition> {
        self.stored_bytes += measure_own_fields(&partition);
        let descriptor_index = partition.descriptor.map(|descriptor| self.intern_descriptor(descriptor)).transpose()?;
        let location = partition.location.filter(|_| descriptor_index.is_some()).map(String::from);
        Ok(LoggedPartition { fields: partition.fields, location, descriptor_index })
    }

    fn intern_descriptor(&mut self, descriptor: SharedDescriptor) -> Result<i32> {
        Ok(match self.descriptor_indexes.entry(descriptor) {
            Entry::Occupied(entry) => *entry.get(),
            Entry::Vacant(entry) => {
                self.stored_bytes += entry.key().body().len();
                self.descriptors.push(entry.key().decode()?);
                *entry.insert(self.descriptors.len() as i32 - 1)
            }
        })
    }

    fn into_details(self) -> impl ExactSizeIterator<Item = ChangeDetail> {
        let (event_count, mut descriptors) = (self.events.len(), Some(self.descriptors));
        self.events.into_iter().enumerate().map(move |(index, event)| ChangeDetail {
            logged_partitions: Some(event.partitions),
            old_logged_partition: event.old_partition,
            descriptors: descriptors.take_if(|_| index + 1 == event_count),
            insert: event.insert,
            truncated: event.truncated,
            ..Default::default()
        })
    }
}

/// Records the events of one action on one table. The last batch is recorded by `finish`.
pub struct EventWriter<'a> {
    action: WriteAction,
    table: &'a StoredTable,
    batch: EventBatch,
}

impl<'a> EventWriter<'a> {
    pub fn new(action: WriteAction, table: &'a StoredTable) -> Self {
        Self { action, table, batch: EventBatch::default() }
    }

    /// Appends `partition` to the current event, or starts a new event if the current event is full.
    pub fn push(&mut self, attempt: &WriteAttempt, partition: SplitPartition) -> Result<()> {
        let descriptor = partition.descriptor.as_ref().filter(|_| renders_descriptors(self.action.as_str()));
        let size = measure_own_fields(&partition) + descriptor.map_or(0, |descriptor| descriptor.body().len());
        let partition = self.batch.intern_partition(partition)?;
        let open_event = self.batch.events.pop_if(|event| event.expanded_bytes + size <= MAX_EVENT_BYTES);
        let mut event = open_event.unwrap_or_default();
        event.partitions.push(partition);
        event.expanded_bytes += size;
        self.push_event(attempt, event)
    }

    /// Appends an event for one altered partition.
    pub fn push_alter(
        &mut self,
        attempt: &WriteAttempt,
        old_partition: SplitPartition,
        new_partition: SplitPartition,
        truncated: bool,
    ) -> Result<()> {
        let old_partition = Some(self.batch.intern_partition(old_partition)?);
        let partitions = vec![self.batch.intern_partition(new_partition)?];
        self.push_event(attempt, PendingEvent { partitions, old_partition, truncated, ..Default::default() })
    }

    pub fn finish(mut self, attempt: &WriteAttempt) -> Result<()> {
        self.record_batch(attempt)
    }

    /// Appends `event`, which has one new partition.
    fn push_event(&mut self, attempt: &WriteAttempt, event: PendingEvent) -> Result<()> {
        self.batch.events.push(event);
        self.batch.partition_count += 1;
        if self.batch.partition_count >= MAX_BATCH_PARTITIONS || self.batch.stored_bytes >= MAX_BATCH_BYTES {
            self.record_batch(attempt)?;
        }
        Ok(())
    }

    fn record_batch(&mut self, attempt: &WriteAttempt) -> Result<()> {
        if !self.batch.events.is_empty() {
            attempt.record_table_events(self.action, self.table, take(&mut self.batch).into_details())?;
        }
        Ok(())
    }
}

impl WriteAttempt<'_> {
    /// Records the events that add or drop `partitions`.
    pub fn record_partitions(
        &self,
        action: WriteAction,
        table: &StoredTable,
        mut partitions: impl Iterator<Item = Result<SplitPartition>>,
    ) -> Result<()> {
        let mut event_writer = EventWriter::new(action, table);
        partitions.try_for_each(|partition| event_writer.push(self, partition?))?;
        event_writer.finish(self)
    }
}

/// Builds one batch with an event for each of `reports`, which are an engine's inserts or reloads. A report's values
/// identify a partition, or are empty for the table itself.
pub fn build_report_details(
    txn: &ReadTxn,
    table: &StoredTable,
    reports: &[(Vec<String>, Option<InsertEventRequestData>)],
) -> Result<impl ExactSizeIterator<Item = ChangeDetail> + use<>> {
    let names = reports.iter().map(|(values, _)| (!values.is_empty()).then(|| table.build_partition_name(values)));
    let names = names.map(Option::transpose).collect::<Result<Vec<_>>>()?;
    let stored_partitions = table.load_partitions_by_name(txn, names.iter().flatten().cloned().collect())?;
    let mut batch = EventBatch::default();
    for (name, (_, insert)) in names.iter().zip(reports) {
        let mut event = PendingEvent { insert: insert.clone(), ..Default::default() };
        if let Some(name) = name {
            let partition = stored_partitions.get(name).ok_or_else(|| table.build_partition_not_found_error(name))?;
            event.partitions = vec![batch.intern_partition(partition.decode()?)?];
        }
        batch.events.push(event);
    }
    Ok(batch.into_details())
}

/// Replaces the logged partitions in `detail`, which must have its table, with complete partitions. `descriptors` come
/// from the event's batch. A descriptor that the message of `action` does not contain is omitted.
pub fn expand_partitions(detail: &mut ChangeDetail, action: &str, descriptors: &[StorageDescriptor]) {
    let (Some(partitions), Some(table)) = (detail.logged_partitions.take(), &detail.table) else { return };
    let expand_partition = |LoggedPartition { fields, location, descriptor_index }| {
        let descriptor =
            descriptor_index.filter(|_| renders_descriptors(action)).and_then(|index| descriptors.get(index as usize));
        Partition {
            cat_name: table.cat_name.clone(),
            db_name: table.db_name.clone(),
            table_name: table.table_name.clone(),
            write_id: Some(NO_WRITE_ID),
            ..build_partition(fields, descriptor.map(|descriptor| StorageDescriptor { location, ..descriptor.clone() }))
        }
    };
    detail.old_partition = detail.old_logged_partition.take().map(expand_partition);
    detail.partitions = partitions.into_iter().map(expand_partition).collect();
}

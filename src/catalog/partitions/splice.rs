//! Concatenates a partition's row and its shared fields into an encoded `Partition`, without decoding them.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::hash::Hash;

use super::{SharedDescriptor, SplitPartition, StoredPartition, encode_row_body};
use crate::catalog::tables::{NO_WRITE_ID, StoredTable};
use crate::catalog::{Error, Result};
use crate::store::{Id, PartitionRef, PartitionRow, ReadTxn};
use crate::warehouse::Location;
use crate::wire::hive::{Partition, StorageDescriptor};
use crate::wire::{Encoded, ListBuilder, SharedChunk, Spliced, Writer};

/// Limits the size of each cache, for a table whose partitions share no descriptor or path.
const MAX_CACHE_ENTRIES: usize = 1024;

/// The strings whose concatenation is a location.
type LocationParts<'a> = [&'a str; 3];

/// Assembles the partitions of one table. An assembler must append to at most one `ListBuilder`.
pub struct PartitionAssembler<'a> {
    txn: &'a ReadTxn<'a>,
    table: &'a StoredTable,
    shared_fields: HashMap<Option<Id>, SharedFields>,
    table_paths: HashMap<Id, String>,
}

impl<'a> PartitionAssembler<'a> {
    pub fn new(txn: &'a ReadTxn<'a>, table: &'a StoredTable) -> Self {
        Self { txn, table, shared_fields: HashMap::new(), table_paths: HashMap::new() }
    }

    pub fn push(&mut self, list: &mut ListBuilder<Partition>, row: PartitionRef) -> Result<()> {
        let (fields, location) = self.load_shared_parts(row)?;
        fields.push_partition(list, row.body, location)
    }

    pub fn encode_partition(&mut self, row: PartitionRef) -> Result<Encoded<Partition>> {
        let (fields, location) = self.load_shared_parts(row)?;
        Ok(fields.encode_partition(row.body, location))
    }

    pub fn load(&mut self, row: PartitionRow) -> Result<StoredPartition> {
        let (fields, location) = self.load_shared_parts(row.as_ref())?;
        let location = location.map(|parts| Location::from_trusted(parts.concat()));
        Ok(StoredPartition { location, descriptor: fields.get_descriptor(), row })
    }

    fn load_shared_parts<'s>(
        &'s mut self,
        row: PartitionRef<'s>,
    ) -> Result<(&'s mut SharedFields, Option<LocationParts<'s>>)> {
        let build_missing_row_error = || {
            Error::Internal(format!(
                "the store is corrupt: the descriptor or path row of partition {} is missing",
                row.name
            ))
        };
        let fields = get_or_load(&mut self.shared_fields, row.descriptor_id, || {
            let body = row
                .descriptor_id
                .map(|id| self.txn.get_descriptor(self.table.id, id)?.ok_or_else(build_missing_row_error));
            Ok(SharedFields::new(self.table, body.transpose()?.as_deref()))
        })?;
        let Some(id) = row.table_path_id else { return Ok((fields, None)) };
        let prefix = get_or_load(&mut self.table_paths, id, || {
            Ok(self.txn.get_table_path(self.table.id, id)?.ok_or_else(build_missing_row_error)?.location)
        })?;
        let suffix = row.suffix.unwrap_or(row.name);
        Ok((fields, Some([prefix.as_str(), if suffix.is_empty() { "" } else { "/" }, suffix])))
    }
}

/// Builds the list of partitions that a write returns.
pub(super) struct ReplyBuilder<'a> {
    table: &'a StoredTable,
    /// Whether the client requested the partitions. If false, `list` stays empty.
    is_requested: bool,
    list: ListBuilder<Partition>,
    shared_fields: HashMap<Option<SharedDescriptor>, SharedFields>,
}

impl<'a> ReplyBuilder<'a> {
    pub fn new(table: &'a StoredTable, is_requested: bool) -> Self {
        Self { table, is_requested, list: ListBuilder::default(), shared_fields: HashMap::new() }
    }

    pub fn push(&mut self, partition: &SplitPartition) -> Result<()> {
        if !self.is_requested {
            return Ok(());
        }
        let build_fields = || Ok(partition.build_shared_fields(self.table));
        let fields = get_or_load(&mut self.shared_fields, partition.descriptor.clone(), build_fields)?;
        fields.push_partition(&mut self.list, &encode_row_body(&partition.fields), partition.get_location_parts())
    }

    pub fn finish(self) -> Spliced<Vec<Partition>> {
        self.list.finish()
    }
}

impl SplitPartition {
    pub(super) fn encode(&self, table: &StoredTable) -> Encoded<Partition> {
        self.build_shared_fields(table).encode_partition(&encode_row_body(&self.fields), self.get_location_parts())
    }

    fn build_shared_fields(&self, table: &StoredTable) -> SharedFields {
        SharedFields::new(table, self.descriptor.as_ref().map(SharedDescriptor::body))
    }

    fn get_location_parts(&self) -> Option<LocationParts<'_>> {
        self.location.as_ref().map(|location| [location.as_str(), "", ""])
    }
}

/// Returns the entry of `cache` for `key`, and calls `load` on a cache miss.
fn get_or_load<K: Eq + Hash, V>(cache: &mut HashMap<K, V>, key: K, load: impl FnOnce() -> Result<V>) -> Result<&mut V> {
    if cache.len() > MAX_CACHE_ENTRIES {
        cache.clear();
    }
    Ok(match cache.entry(key) {
        Entry::Occupied(entry) => entry.into_mut(),
        Entry::Vacant(entry) => entry.insert(load()?),
    })
}

/// The encoded fields between a partition's own fields and its location: its table's name, and its descriptor's fields.
struct SharedFields {
    bytes: Vec<u8>,
    /// The offset of the descriptor's fields in `bytes`, if there is a descriptor.
    descriptor_offset: Option<usize>,
    descriptor: Option<SharedDescriptor>,
    rope_segment: Option<SharedChunk>,
}

impl SharedFields {
    fn new(table: &StoredTable, descriptor_body: Option<&[u8]>) -> Self {
        let mut bytes = Vec::new();
        let mut out = Writer::new(&mut bytes);
        Partition::CAT_NAME_FIELD.write(&table.name.catalog().to_string(), &mut out);
        Partition::DB_NAME_FIELD.write(&table.table.db_name, &mut out);
        Partition::TABLE_NAME_FIELD.write(&table.table.table_name, &mut out);
        Partition::WRITE_ID_FIELD.write(&NO_WRITE_ID, &mut out);
        if let Some(body) = descriptor_body {
            Partition::SD_FIELD.write_header(&mut out);
            out.write_raw(body);
        }
        let descriptor_offset = descriptor_body.map(|body| bytes.len() - body.len());
        Self { bytes, descriptor_offset, descriptor: None, rope_segment: None }
    }

    /// Returns the descriptor. It is built on first use, because reads do not need it.
    fn get_descriptor(&mut self) -> Option<SharedDescriptor> {
        let body = &self.bytes[self.descriptor_offset?..];
        Some(self.descriptor.get_or_insert_with(|| SharedDescriptor::from_body(body)).clone())
    }

    fn push_partition(
        &mut self,
        list: &mut ListBuilder<Partition>,
        row_body: &[u8],
        location: Option<LocationParts>,
    ) -> Result<()> {
        if self.rope_segment.is_none() {
            self.rope_segment = list.add_shared_chunk(&self.bytes);
        }
        Ok(match self.rope_segment {
            Some(rope_segment) => {
                list.push_with_chunk(|out| out.write_raw(row_body), rope_segment, |out| self.write_end(location, out))
            }
            None => list.push_with(|out| self.write_partition(row_body, location, out)),
        }?)
    }

    fn encode_partition(&self, row_body: &[u8], location: Option<LocationParts>) -> Encoded<Partition> {
        let mut bytes = Vec::with_capacity(row_body.len() + self.bytes.len() + 256);
        self.write_partition(row_body, location, &mut Writer::new(&mut bytes));
        Encoded::from_bytes_unchecked(bytes)
    }

    fn write_partition(&self, row_body: &[u8], location: Option<LocationParts>, out: &mut Writer) {
        out.write_raw(row_body);
        out.write_raw(&self.bytes);
        self.write_end(location, out);
    }

    /// Writes the location, and the stop fields of the descriptor and the partition.
    fn write_end(&self, location: Option<LocationParts>, out: &mut Writer) {
        if self.descriptor_offset.is_some() {
            if let Some(parts) = location {
                StorageDescriptor::LOCATION_FIELD.write_header(out);
                out.write_string(&parts);
            }
            out.write_stop();
        }
        out.write_stop();
    }
}

//! A request's list of partitions, in a form that stores each distinct storage descriptor once.
//!
//! Clients repeat the columns in every partition, so descriptors are most of a large request. The list is decoded one
//! partition at a time, and a repeated descriptor is recognized by its bytes, without being decoded.

use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, HashMap};

use thrift::protocol::{TInputProtocol, TType};

use super::codec::check_collection_header;
use super::fields::{FIELD_HEADER_BYTES, iter_fields};
use super::hive::{
    ColumnStatistics, FieldSchema, Partition, PartitionFields, PrincipalPrivilegeSet, StorageDescriptor,
};
use super::scan::measure_field;
use super::{Codec, DecodeError, Reader, Writer};

/// The binary encoding's type code for a string.
const STRING_TYPE_CODE: u8 = 11;

#[derive(Default)]
pub struct PartitionList {
    pub items: Vec<ListedPartition>,
    /// The descriptors that `items` refer to, without their locations.
    pub descriptors: Vec<StorageDescriptor>,
    /// The columns for descriptors with empty `cols`. Hive 4 clients can send the columns once per request.
    pub default_columns: Vec<FieldSchema>,
    /// The catalog, database and table names in the partitions, without consecutive duplicates.
    pub table_names: Vec<(Option<String>, String, String)>,
}

pub struct ListedPartition {
    pub values: Vec<String>,
    pub location: Option<String>,
    pub descriptor_index: Option<usize>,
    pub privileges: Option<Box<PrincipalPrivilegeSet>>,
    pub statistics: Option<Box<ColumnStatistics>>,
    create_time: i32,
    last_access_time: i32,
    /// The encoded parameters. A decoded map with one entry occupies over 500 bytes.
    parameters: Box<[u8]>,
}

impl ListedPartition {
    pub fn decode_parameters(&self) -> Result<BTreeMap<String, String>, DecodeError> {
        BTreeMap::decode(&self.parameters)
    }

    pub fn decode_fields(&self) -> Result<PartitionFields, DecodeError> {
        let Self { create_time, last_access_time, .. } = *self;
        let (values, parameters) = (self.values.clone(), self.decode_parameters()?);
        Ok(PartitionFields { values, create_time, last_access_time, parameters })
    }
}

impl PartitionList {
    pub fn push(&mut self, mut partition: Partition) {
        let location = partition.sd.as_mut().and_then(|descriptor| descriptor.location.take());
        let descriptor_index = partition.sd.take().map(|descriptor| self.add_descriptor(descriptor));
        self.push_with_descriptor(partition, descriptor_index, location);
    }

    /// Adds `descriptor` without its location, unless it equals the last descriptor, and returns its index.
    pub fn add_descriptor(&mut self, mut descriptor: StorageDescriptor) -> usize {
        descriptor.location = None;
        if self.descriptors.last() != Some(&descriptor) {
            self.descriptors.push(descriptor);
        }
        self.descriptors.len() - 1
    }

    /// Appends `partition`, with the descriptor at `descriptor_index` and `location` instead of `partition.sd`.
    pub fn push_with_descriptor(
        &mut self,
        partition: Partition,
        descriptor_index: Option<usize>,
        location: Option<String>,
    ) {
        let table_name = (partition.cat_name, partition.db_name, partition.table_name);
        if self.table_names.last() != Some(&table_name) {
            self.table_names.push(table_name);
        }
        self.items.push(ListedPartition {
            values: partition.values,
            location,
            descriptor_index,
            privileges: partition.privileges.map(Box::new),
            statistics: partition.col_stats.map(Box::new),
            create_time: partition.create_time,
            last_access_time: partition.last_access_time,
            parameters: partition.parameters.encode().as_slice().into(),
        });
    }

    /// Decodes the struct `bytes`, which has a list of partitions at the nested field ids `path`. Returns the struct,
    /// in which that list is empty, and the list.
    pub(super) fn extract<S: Codec>(bytes: &[u8], path: &[i16]) -> Result<(S, Self), DecodeError> {
        let (mut other_fields, mut list) = (Vec::new(), Self::default());
        list.read_at_path(&mut Reader::new(bytes), path, &mut Writer::new(&mut other_fields))?;
        Ok((S::decode(&other_fields)?, list))
    }

    /// Reads the list at `path` of the next struct into `self`, and copies the rest of the struct to `out`.
    fn read_at_path(&mut self, input: &mut Reader, path: &[i16], out: &mut Writer) -> Result<(), DecodeError> {
        loop {
            let bytes = input.protocol.transport;
            match (input.read_field_header()?, path) {
                (None, _) => break,
                (Some((id, TType::List)), [list_id]) if id == *list_id => {
                    *self = Self::read_list(input)?;
                    out.write_field(id, &Vec::<Partition>::new());
                }
                (Some((id, TType::Struct)), [struct_id, _, ..]) if id == *struct_id => {
                    out.write_field_header(id, TType::Struct);
                    self.read_at_path(input, &path[1..], out)?;
                }
                (Some((_, ty)), _) => {
                    input.protocol.skip(ty)?;
                    out.write_raw(&bytes[..bytes.len() - input.protocol.transport.len()]);
                }
            }
        }
        out.write_stop();
        Ok(())
    }

    fn read_list(input: &mut Reader) -> Result<Self, DecodeError> {
        let header = input.protocol.read_list_begin()?;
        let count = check_collection_header(header.size, header.element_type == Partition::TYPE)?;
        // In the worst case, each item has its own storage descriptor, and is as large as a `Partition`.
        input.budget.charge_array::<Partition>(count)?;
        let mut list = Self { items: Vec::with_capacity(count), ..Self::default() };
        let mut descriptor_reader = DescriptorReader::default();
        (0..count).try_for_each(|_| list.read_partition(input, &mut descriptor_reader))?;
        Ok(list)
    }

    fn read_partition<'a>(
        &mut self,
        input: &mut Reader<'a>,
        descriptor_reader: &mut DescriptorReader<'a>,
    ) -> Result<(), DecodeError> {
        let (mut partition, mut descriptor_index, mut location) = (Partition::default(), None, None);
        input.read_struct("Partition", &[], &mut |input, id, ty| match id {
            _ if id == Partition::SD_FIELD.id && ty == StorageDescriptor::TYPE => {
                let (index, text) = descriptor_reader.read_descriptor(input, self)?;
                (descriptor_index, location) = (Some(index), text);
                Ok(true)
            }
            _ if id == Partition::VALUES_FIELD.id => input.read_field(ty, &mut partition.values),
            _ if id == Partition::CAT_NAME_FIELD.id => input.read_optional(ty, &mut partition.cat_name),
            _ if id == Partition::DB_NAME_FIELD.id => input.read_field(ty, &mut partition.db_name),
            _ if id == Partition::TABLE_NAME_FIELD.id => input.read_field(ty, &mut partition.table_name),
            _ if id == Partition::CREATE_TIME_FIELD.id => input.read_field(ty, &mut partition.create_time),
            _ if id == Partition::LAST_ACCESS_TIME_FIELD.id => input.read_field(ty, &mut partition.last_access_time),
            _ if id == Partition::PARAMETERS_FIELD.id => input.read_field(ty, &mut partition.parameters),
            _ if id == Partition::PRIVILEGES_FIELD.id => input.read_optional(ty, &mut partition.privileges),
            _ if id == Partition::COL_STATS_FIELD.id => input.read_optional(ty, &mut partition.col_stats),
            _ => Ok(false),
        })?;
        self.push_with_descriptor(partition, descriptor_index, location);
        Ok(())
    }
}

impl From<Partition> for PartitionList {
    fn from(partition: Partition) -> Self {
        let mut list = Self::default();
        list.push(partition);
        list
    }
}

/// The bytes of an encoded descriptor before and after its location field. `suffix` includes the stop byte.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct DescriptorKey<'a> {
    prefix: &'a [u8],
    suffix: &'a [u8],
}

impl<'a> DescriptorKey<'a> {
    /// Scans the descriptor at the start of `bytes`. Returns its key and its location field, which may be empty.
    fn scan(bytes: &'a [u8]) -> Result<(Self, &'a [u8]), DecodeError> {
        let (mut length, mut location_range) = (0, None);
        for field in iter_fields(bytes) {
            let (_, field) = field?;
            if measure_location_field(field).is_some() {
                location_range = Some(length..length + field.len());
            }
            length += field.len();
        }
        let range = location_range.unwrap_or(length..length);
        Ok((Self { prefix: &bytes[..range.start], suffix: &bytes[range.end..=length] }, &bytes[range]))
    }

    /// Returns the location field of the descriptor at the start of `bytes`, if that descriptor has this key.
    fn match_descriptor(self, bytes: &'a [u8]) -> Option<&'a [u8]> {
        let rest = bytes.strip_prefix(self.prefix)?;
        let (location_field, rest) = rest.split_at(measure_location_field(rest).unwrap_or(0));
        rest.starts_with(self.suffix).then_some(location_field)
    }
}

/// Returns the length of the field at the start of `bytes`, if it is a descriptor's location.
fn measure_location_field(bytes: &[u8]) -> Option<usize> {
    let (id, length) = (bytes.first() == Some(&STRING_TYPE_CODE)).then(|| measure_field(bytes))?.ok()??;
    (id == StorageDescriptor::LOCATION_FIELD.id).then_some(length)
}

#[derive(Default)]
struct DescriptorReader<'a> {
    indexes: HashMap<DescriptorKey<'a>, usize>,
    /// The key and index of the previous descriptor, so that a repeated descriptor is not scanned and hashed.
    previous_descriptor: Option<(DescriptorKey<'a>, usize)>,
}

impl<'a> DescriptorReader<'a> {
    /// Reads a descriptor, and adds it to `list` if it is new. Returns its index and its location.
    fn read_descriptor(
        &mut self,
        input: &mut Reader<'a>,
        list: &mut PartitionList,
    ) -> Result<(usize, Option<String>), DecodeError> {
        let bytes = input.protocol.transport;
        let repetition =
            self.previous_descriptor.and_then(|(key, index)| Some((key, index, key.match_descriptor(bytes)?)));
        let (key, index, location_field) = match repetition {
            Some(repetition) => repetition,
            None => {
                let (key, location_field) = DescriptorKey::scan(bytes)?;
                let index = match self.indexes.entry(key) {
                    Entry::Occupied(entry) => *entry.get(),
                    Entry::Vacant(entry) => {
                        // Charge for the spare capacity of `list.descriptors`, and the entry in `indexes`.
                        input.budget.charge_array::<StorageDescriptor>(1)?;
                        *entry.insert(list.add_descriptor(StorageDescriptor::read(input)?))
                    }
                };
                (key, index, location_field)
            }
        };
        self.previous_descriptor = Some((key, index));
        input.budget.charge_array::<u8>(location_field.len())?;
        input.protocol.transport = &bytes[key.prefix.len() + location_field.len() + key.suffix.len()..];
        Ok((index, location_field.get(FIELD_HEADER_BYTES..).map(String::decode).transpose()?))
    }
}

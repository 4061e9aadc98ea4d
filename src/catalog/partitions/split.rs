//! The form in which writes process a partition. Its descriptor is encoded and shared, so the cost of a partition does
//! not depend on its number of columns.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use crate::catalog::Result;
use crate::store::PartitionRow;
use crate::warehouse::Location;
use crate::wire::hive::{Partition, PartitionFields, StorageDescriptor};
use crate::wire::{Codec, Fragment};

/// An encoded storage descriptor without its location. Cloning and hashing take constant time, as does comparing clones.
#[derive(Clone, Eq)]
pub struct SharedDescriptor {
    digest: u64,
    body: Arc<[u8]>,
}

impl SharedDescriptor {
    pub fn new(descriptor: &StorageDescriptor) -> Self {
        Self::from_body(&Fragment::encode_without(descriptor, &[StorageDescriptor::LOCATION_FIELD.id]))
    }

    /// Wraps the `body` of a descriptor's row.
    pub fn from_body(body: &[u8]) -> Self {
        let mut hasher = DefaultHasher::new();
        hasher.write(body);
        Self { digest: hasher.finish(), body: body.into() }
    }

    pub fn body(&self) -> &[u8] {
        &self.body
    }

    pub fn decode(&self) -> Result<StorageDescriptor> {
        Ok(Fragment::decode(&self.body)?)
    }
}

impl PartialEq for SharedDescriptor {
    fn eq(&self, other: &Self) -> bool {
        self.digest == other.digest && (Arc::ptr_eq(&self.body, &other.body) || self.body == other.body)
    }
}

impl Hash for SharedDescriptor {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        hasher.write_u64(self.digest);
    }
}

/// A partition without its table's name.
#[derive(Clone)]
pub struct SplitPartition {
    pub fields: PartitionFields,
    /// Ignored if there is no `descriptor`.
    pub location: Option<Location>,
    /// `None` only for a view's partition.
    pub descriptor: Option<SharedDescriptor>,
}

/// A partition's row, with the shared rows that it refers to.
pub struct StoredPartition {
    pub row: PartitionRow,
    pub location: Option<Location>,
    pub descriptor: Option<SharedDescriptor>,
}

impl StoredPartition {
    pub fn decode(&self) -> Result<SplitPartition> {
        let (location, descriptor) = (self.location.clone(), self.descriptor.clone());
        Ok(SplitPartition { fields: Fragment::decode(&self.row.body)?, location, descriptor })
    }
}

/// Encodes `fields` as the body of a partition's row, which has no stop byte.
pub fn encode_row_body(fields: &PartitionFields) -> Vec<u8> {
    let mut body = fields.encode();
    body.pop();
    body
}

/// Builds a partition without its table's name.
pub fn build_partition(fields: PartitionFields, sd: Option<StorageDescriptor>) -> Partition {
    let PartitionFields { values, create_time, last_access_time, parameters } = fields;
    Partition { values, create_time, last_access_time, parameters, sd, ..Default::default() }
}

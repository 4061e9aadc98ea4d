//! Limits the heap memory of a decoded value. An empty struct or a one-entry map is a few bytes encoded, but hundreds
//! in memory.
//!
//! A struct's own size is charged to the list or map that contains it.

use super::DecodeError;

/// The maximum memory of one decoded message.
pub const MAX_DECODED_BYTES: usize = 2 << 30;
const MAX_EXPANSION_FACTOR: usize = 32;
const MIN_LIMIT_BYTES: usize = 1 << 20;

/// The standard library's B-tree allocates each node at full capacity, and only the root has fewer than the minimum.
const NODE_CAPACITY: usize = 11;
const MIN_NODE_ENTRIES: usize = 5;
const NODE_HEADER_BYTES: usize = 16;
const NODE_EDGE_BYTES: usize = (NODE_CAPACITY + 1) * size_of::<usize>();

/// Returns the memory limit for decoding `encoded_size` bytes of the binary encoding.
pub(super) fn compute_decoding_limit(encoded_size: usize) -> usize {
    encoded_size.saturating_mul(MAX_EXPANSION_FACTOR).saturating_add(MIN_LIMIT_BYTES).min(MAX_DECODED_BYTES)
}

pub(super) struct DecodingBudget {
    limit_bytes: usize,
    used_bytes: usize,
}

impl DecodingBudget {
    pub fn new(encoded_size: usize) -> Self {
        Self { limit_bytes: compute_decoding_limit(encoded_size), used_bytes: 0 }
    }

    /// Charges one allocation of `count` values of `T`.
    pub fn charge_array<T>(&mut self, count: usize) -> Result<(), DecodeError> {
        self.charge_bytes(round_to_size_class(count.saturating_mul(size_of::<T>())))
    }

    /// Charges the nodes of a B-tree with `entry_count` entries of type `T`.
    pub fn charge_tree<T>(&mut self, entry_count: usize) -> Result<(), DecodeError> {
        let leaf_bytes = NODE_HEADER_BYTES + NODE_CAPACITY * size_of::<T>();
        self.charge_bytes(match entry_count {
            0 => 0,
            1..=NODE_CAPACITY => round_to_size_class(leaf_bytes),
            _ => (entry_count / MIN_NODE_ENTRIES + 1).saturating_mul(round_to_size_class(leaf_bytes + NODE_EDGE_BYTES)),
        })
    }

    fn charge_bytes(&mut self, byte_count: usize) -> Result<(), DecodeError> {
        self.used_bytes = self.used_bytes.saturating_add(byte_count);
        if self.used_bytes > self.limit_bytes { Err(self.build_limit_error()) } else { Ok(()) }
    }

    #[cold]
    fn build_limit_error(&self) -> DecodeError {
        DecodeError::new(format!("decoding needs too much memory: the message's limit is {} bytes", self.limit_bytes))
    }
}

/// Rounds `size` up as the allocator does, which has four size classes for each power of two.
fn round_to_size_class(size: usize) -> usize {
    let mask = (1 << (size | 64).ilog2() >> 2) - 1;
    size.saturating_add(mask) & !mask
}

//! Records the look-ups whose replies were large, so that repeated calls run as `CallClass::LargeLookup`.
//!
//! A reply's size is known only after the look-up has run. Without this cache, a burst of requests for one large table
//! would occupy the worker threads, or all the look-ups' permits.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

use crate::wire::Message;

const SLOT_COUNT: usize = 256;

/// A direct-mapped cache of request hashes. A collision only changes the class in which a call runs.
pub(super) struct LargeLookups {
    /// Avoids hashing requests on a server that has had no large reply.
    is_used: AtomicBool,
    slots: [AtomicU64; SLOT_COUNT],
}

impl LargeLookups {
    pub const fn new() -> Self {
        Self { is_used: AtomicBool::new(false), slots: [const { AtomicU64::new(0) }; SLOT_COUNT] }
    }

    pub fn contains_call(&self, call: &Message) -> bool {
        self.is_used.load(Relaxed) && {
            let hash = call.compute_hash();
            self.get_slot(hash).load(Relaxed) == hash
        }
    }

    pub fn insert_call(&self, call: &Message) {
        let hash = call.compute_hash();
        self.get_slot(hash).store(hash, Relaxed);
        self.is_used.store(true, Relaxed);
    }

    pub fn remove_call(&self, call: &Message) {
        self.get_slot(call.compute_hash()).store(0, Relaxed);
    }

    fn get_slot(&self, hash: u64) -> &AtomicU64 {
        &self.slots[hash as usize % SLOT_COUNT]
    }
}

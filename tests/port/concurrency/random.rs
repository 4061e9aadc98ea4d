//! A seeded random number generator.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

pub struct Random {
    seed: u64,
    stream: usize,
    position: u64,
}

impl Random {
    /// Each `stream` of one `seed` is an independent sequence.
    pub fn new(seed: u64, stream: usize) -> Self {
        Self { seed, stream, position: 0 }
    }

    pub fn generate_below(&mut self, end: usize) -> usize {
        self.position += 1;
        BuildHasherDefault::<DefaultHasher>::new().hash_one((self.seed, self.stream, self.position)) as usize % end
    }

    pub fn choose_item<'a, T>(&mut self, items: &'a [T]) -> &'a T {
        &items[self.generate_below(items.len())]
    }
}

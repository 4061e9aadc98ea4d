//! A serde adapter that charges every decoded value, skipped ones included, to a budget.
//!
//! The budget rejects decompression bombs and huge arrays of zero-byte values such as `null`. The adapter supports the
//! types that `deserialize_any` handles: scalars, strings, sequences and structs, but not `Option` or enums.

use std::cell::Cell;
use std::fmt;

use serde::de::{DeserializeSeed, Deserializer, Error, MapAccess, SeqAccess, Visitor};

/// The fixed cost of each value, in bytes. A string also costs its length.
const BYTES_PER_VALUE: u64 = 8;
const MAX_STRING_BYTES: usize = 16 << 20;

pub struct Budget {
    limit: u64,
    used_bytes: Cell<u64>,
}

impl Budget {
    pub fn new(limit: u64) -> Self {
        Self { limit, used_bytes: Cell::new(0) }
    }

    pub fn meter<T>(&self, inner: T) -> Metered<'_, T> {
        Metered { inner, budget: self }
    }

    fn charge<E: Error>(&self, byte_count: u64) -> Result<(), E> {
        self.used_bytes.update(|used_bytes| used_bytes + byte_count);
        if self.used_bytes.get() > self.limit {
            return Err(E::custom(format_args!("it decodes to more than {} bytes", self.limit)));
        }
        Ok(())
    }

    fn charge_string<E: Error>(&self, length: usize) -> Result<(), E> {
        if length > MAX_STRING_BYTES {
            return Err(E::custom(format_args!("a value of {length} bytes is longer than {MAX_STRING_BYTES} bytes")));
        }
        self.charge(length as u64)
    }
}

/// Wraps a serde seed, deserializer, visitor or accessor, and also wraps each such argument that it passes to `inner`.
pub struct Metered<'a, T> {
    inner: T,
    budget: &'a Budget,
}

impl<'de, S: DeserializeSeed<'de>> DeserializeSeed<'de> for Metered<'_, S> {
    type Value = S::Value;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<S::Value, D::Error> {
        self.budget.charge(BYTES_PER_VALUE)?;
        self.inner.deserialize(self.budget.meter(deserializer))
    }
}

impl<'de, D: Deserializer<'de>> Deserializer<'de> for Metered<'_, D> {
    type Error = D::Error;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, D::Error> {
        self.inner.deserialize_any(self.budget.meter(visitor))
    }

    // Forward `ignored_any` too, or `serde_avro_fast` would skip array blocks without charging the budget.
    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char str string bytes byte_buf option unit unit_struct
        newtype_struct seq tuple tuple_struct map struct enum identifier ignored_any
    }
}

impl<'de, V: Visitor<'de>> Visitor<'de> for Metered<'_, V> {
    type Value = V::Value;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.inner.expecting(formatter)
    }

    fn visit_unit<E: Error>(self) -> Result<V::Value, E> {
        self.inner.visit_unit()
    }

    fn visit_bool<E: Error>(self, value: bool) -> Result<V::Value, E> {
        self.inner.visit_bool(value)
    }

    fn visit_i64<E: Error>(self, value: i64) -> Result<V::Value, E> {
        self.inner.visit_i64(value)
    }

    fn visit_u64<E: Error>(self, value: u64) -> Result<V::Value, E> {
        self.inner.visit_u64(value)
    }

    fn visit_f64<E: Error>(self, value: f64) -> Result<V::Value, E> {
        self.inner.visit_f64(value)
    }

    fn visit_str<E: Error>(self, value: &str) -> Result<V::Value, E> {
        self.budget.charge_string(value.len())?;
        self.inner.visit_str(value)
    }

    fn visit_bytes<E: Error>(self, value: &[u8]) -> Result<V::Value, E> {
        self.budget.charge_string(value.len())?;
        self.inner.visit_bytes(value)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, elements: A) -> Result<V::Value, A::Error> {
        self.inner.visit_seq(self.budget.meter(elements))
    }

    fn visit_map<A: MapAccess<'de>>(self, entries: A) -> Result<V::Value, A::Error> {
        self.inner.visit_map(self.budget.meter(entries))
    }
}

impl<'de, A: SeqAccess<'de>> SeqAccess<'de> for Metered<'_, A> {
    type Error = A::Error;

    fn next_element_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>, A::Error> {
        self.inner.next_element_seed(self.budget.meter(seed))
    }
}

impl<'de, A: MapAccess<'de>> MapAccess<'de> for Metered<'_, A> {
    type Error = A::Error;

    fn next_key_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>, A::Error> {
        self.inner.next_key_seed(self.budget.meter(seed))
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, A::Error> {
        self.inner.next_value_seed(self.budget.meter(seed))
    }
}

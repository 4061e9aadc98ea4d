//! Partition names, name patterns and filters. This module performs no I/O.
//!
//! Every syntax is parsed into a [`Predicate`] tree. Binding a tree to a table's keys produces a [`Matcher`], which
//! tests stored names and computes the name ranges that can match.

mod glob;
mod kryo;
mod lexer;
mod matcher;
pub mod name;
mod parser;
mod predicate;
mod ranges;
mod table;
#[cfg(test)]
mod tests;
mod tree;
mod value;

pub use glob::{LikeDialect, Pattern};
pub use predicate::{Key, Matcher, Predicate};
pub use ranges::NameRange;
pub use table::{TableAttributes, TableFilter};
pub use value::compare_values;

/// The maximum length of a filter, expression or pattern, in bytes.
const MAX_LENGTH: usize = 16 << 20;
/// The maximum number of keys, values and operators in a filter.
const MAX_TERMS: usize = 2_000_000;

/// The reason why a name, pattern or filter was rejected.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("{0:?} is not a partition name: write key=value, with / between the keys")]
    Name(String),
    #[error("cannot parse the filter at {near}: expected {expected}")]
    Syntax { near: String, expected: String },
    #[error("the filter names {key:?}, which is not a known key; the keys are [{known_keys}]")]
    UnknownKey { key: String, known_keys: String },
    #[error("the filter cannot order the {kind} key {key:?} by {literal}: {hint}")]
    Mismatch { key: String, kind: String, literal: String, hint: &'static str },
    #[error("the filter has more than {limit} {unit}: split it into several calls")]
    TooLarge { limit: usize, unit: &'static str },
    #[error("cannot decode the serialised partition expression exactly: {0}")]
    Undecodable(String),
}

impl Error {
    /// Whether the client may have sent a valid expression that Skep cannot evaluate exactly. Hive then falls back to
    /// client-side pruning.
    pub fn is_undecodable(&self) -> bool {
        matches!(self, Error::Undecodable(_))
    }
}

/// Fails if `size` exceeds `limit`.
fn check_limit(size: usize, limit: usize, unit: &'static str) -> Result<(), Error> {
    if size > limit {
        return Err(Error::TooLarge { limit, unit });
    }
    Ok(())
}

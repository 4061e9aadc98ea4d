//! The ids and times that rows contain, and the reserved values of columns.

/// Identifies an object for its lifetime, across renames. Ids are positive and never reused.
pub type Id = i64;

/// Identifies one server process.
pub type ServerId = i64;

/// A time, in milliseconds since 1970.
pub type Millis = i64;

/// An origin that matches no instance id. Rows with this origin are processed only on an operator's request.
pub const FOREIGN_ORIGIN: i64 = -1;

/// An upper bound of all table and partition names, because `U+10FFFF` is a noncharacter.
pub(super) const NAME_UPPER_BOUND: &str = "\u{10FFFF}\u{10FFFF}";

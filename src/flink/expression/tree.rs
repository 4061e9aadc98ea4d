//! The syntax tree that the parser builds and type inference reads.

use std::collections::HashMap;

use crate::flink::DataType;

/// The columns that an expression may reference, each with its type if known.
pub type Scope<'a> = HashMap<&'a str, Option<&'a DataType>>;

/// The part of an expression's structure that its type depends on.
#[derive(Debug, Clone, PartialEq)]
pub(super) struct Node {
    pub kind: Kind,
    pub operands: Vec<Node>,
}

#[derive(Debug, Clone, PartialEq)]
pub(super) enum Kind {
    Column(String),
    Field(String),
    Index,
    Literal(DataType),
    Null,
    Interval,
    Sign,
    /// One of `+ - * / % ||`.
    Operator(&'static str),
    /// A boolean that is null if any operand is null.
    Comparison,
    /// A boolean that is never null, such as `IS NULL`.
    Test,
    Cast(DataType),
    TryCast(DataType),
    /// A JSON function's `RETURNING` clause, as one of its operands.
    Returning(DataType),
    /// A `CASE` expression. The operands are condition and result pairs, followed by the `ELSE` result.
    Case,
    /// A function call: the upper-case function name, and the time unit argument, if any.
    Call(String, Option<&'static str>),
}

//! Partition predicates: parsed from any syntax, then bound to a table's keys.

use super::glob::{Glob, LikeDialect};
use super::matcher::Condition;
use super::ranges::{self, NameRange};
use super::tree::{Junction, Literal, Node, Op, Test};
use super::{Error, kryo, name, parser};

/// A partition key.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Key<'a> {
    pub name: &'a str,
    /// The key's Hive type, such as `decimal(10,2)`.
    pub kind: &'a str,
}

/// A condition on partitions, not yet checked against a table.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Predicate(Node);

impl Predicate {
    /// Matches every partition.
    pub fn all() -> Predicate {
        Predicate(Node::constant(true))
    }

    /// Parses a filter's text. Empty text matches every partition.
    pub fn parse(text: &str, like_dialect: LikeDialect) -> Result<Predicate, Error> {
        parser::parse(text, &|pattern| Glob::from_like(pattern, like_dialect)).map(Predicate)
    }

    /// Reads the `expr` field of a request: Hive's serialised expression, or MSCK's text.
    pub fn decode(bytes: &[u8]) -> Result<Predicate, Error> {
        match str::from_utf8(bytes).map(str::trim) {
            Ok(text) if !text.is_empty() && !text.starts_with(char::is_control) => {
                let Predicate(tree) = Predicate::parse(text, LikeDialect::Auto)?;
                // MSCK quotes the names of deleted directories: `h='01'` must not match `h=1`.
                Ok(Predicate(tree.map_tests(&|key, test| match test {
                    Test::Compare(Op::Eq, Literal::Text(text)) => {
                        build_exact_match(key, name::unescape(&text).into_owned())
                    }
                    test => Node::test(key, test, false),
                })))
            }
            _ => kryo::decode(bytes).map(Predicate),
        }
    }

    /// Like [`Predicate::decode`], but also accepts the byte 0xff, which SHOW PARTITIONS sends if it has no WHERE. Must
    /// not be used for a drop, because that byte matches every partition.
    pub fn decode_optional(bytes: &[u8]) -> Result<Predicate, Error> {
        match bytes {
            [0xff] => Ok(Predicate::all()),
            _ => Predicate::decode(bytes),
        }
    }

    /// Builds a predicate that compares `values` with the leading `keys` as text. An empty value matches anything.
    pub fn from_partial_spec(keys: &[Key], values: &[String]) -> Predicate {
        let specified_values = keys.iter().zip(values).filter(|(_, text)| !text.is_empty());
        let tests = specified_values.map(|(key, text)| build_exact_match(key.name, text.clone()));
        Predicate(Node::group(Junction::And, tests))
    }

    /// Returns the disjunction of `predicates`.
    pub fn any(predicates: Vec<Predicate>) -> Predicate {
        let nodes = predicates.into_iter().map(|predicate| predicate.0);
        Predicate(Node::group(Junction::Or, nodes))
    }

    /// Checks the predicate against a table's partition keys, ignoring their case.
    pub fn bind(&self, keys: &[Key]) -> Result<Matcher, Error> {
        let key_prefixes: Vec<String> = keys.iter().map(|key| name::format_key_prefix(key.name)).collect();
        let condition = Condition::bind(&self.0, &mut |key_name| {
            let key_prefix = name::format_key_prefix(key_name);
            match key_prefixes.iter().position(|candidate_prefix| *candidate_prefix == key_prefix) {
                Some(position) => Ok((position, keys[position].kind)),
                None => Err(Error::UnknownKey {
                    key: key_name.to_owned(),
                    known_keys: Vec::from_iter(keys.iter().map(|key| key.name)).join(", "),
                }),
            }
        })?;
        Ok(Matcher { condition, key_prefixes })
    }
}

fn build_exact_match(key: &str, text: String) -> Node {
    Node::test(key, Test::Compare(Op::Eq, Literal::Verbatim(text)), false)
}

/// A predicate that is bound to one table's keys, and matches escaped partition names.
#[derive(Debug, Clone)]
pub struct Matcher {
    condition: Condition,
    key_prefixes: Vec<String>,
}

impl Matcher {
    pub fn matches(&self, partition_name: &str) -> bool {
        self.condition.matches(&|position| name::get_value_at(partition_name, position))
    }

    /// Returns sorted, disjoint ranges that contain every matching name, and possibly others.
    pub fn compute_ranges(&self) -> Vec<NameRange> {
        ranges::compute_ranges(&self.condition, &self.key_prefixes)
    }
}

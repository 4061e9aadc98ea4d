//! The predicate evaluator: a tree bound to the positions and types of its keys.
//!
//! Long lists use a hash index, so the cost of one evaluation is independent of the list length.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap};
use std::hash::{BuildHasher, Hash, Hasher, RandomState};

use super::Error;
use super::glob::Glob;
use super::name::DEFAULT_PARTITION;
use super::tree::{Junction, Literal, Node, Op, Test};
use super::value::{Domain, Value};

/// Lists with fewer alternatives than this are scanned, which is faster than hashing.
const MIN_INDEXED_ALTERNATIVES: usize = 4;

/// Returns the text at a position of the partition or table being evaluated.
pub(super) type Row<'r, 'a> = &'r dyn Fn(usize) -> Option<Cow<'a, str>>;

/// Returns the position and Hive type of a key, or an error if it is unknown.
pub(super) type KeyResolver<'r, 'k> = &'r mut dyn FnMut(&str) -> Result<(usize, &'k str), Error>;

/// A key's position, and the domain in which a test parses the key's value.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Field {
    pub position: usize,
    pub domain: Domain,
}

#[derive(Debug, Clone)]
pub(super) enum Condition {
    All(Vec<Condition>),
    Any(Vec<Condition>),
    /// Alternatives that all have equality conditions on the same fields.
    Indexed(Index),
    /// Matches if the field is not NULL and the inner condition is false.
    FieldNotMatching(Field, Box<Condition>),
    Compare(Field, Op, Value<'static>),
    Like(Field, Glob),
    IsNull(Field),
}

#[derive(Debug, Clone)]
pub(super) struct Index {
    fields: Vec<Field>,
    hasher: RandomState,
    /// The alternatives, keyed by the hash of their required field values.
    buckets: HashMap<u64, Vec<Condition>>,
}

impl Field {
    pub fn as_text(self) -> Field {
        let domain = Domain::Text;
        Field { domain, ..self }
    }

    fn read_value<'a>(self, row: Row<'_, 'a>) -> Option<Value<'a>> {
        self.domain.parse_value(row(self.position)?)
    }
}

impl Condition {
    pub fn bind(node: &Node, resolve_key: KeyResolver) -> Result<Condition, Error> {
        match node {
            Node::Test { key, test } => Condition::bind_test(key, test, resolve_key),
            Node::Group(group) => {
                let members = group.members.iter();
                let members = members.map(|member| Condition::bind(member, resolve_key));
                let members = members.collect::<Result<_, _>>()?;
                Ok(match group.junction {
                    Junction::And => Condition::build_conjunction(members),
                    Junction::Or => Condition::build_disjunction(members),
                })
            }
        }
    }

    fn bind_test(key: &str, test: &Test, resolve_key: KeyResolver) -> Result<Condition, Error> {
        let (position, kind) = resolve_key(key)?;
        let domain = Domain::from_hive_type(kind);
        let field = Field { position, domain };
        let (field, condition, negated) = match test {
            Test::IsNull { negated } => (field, Condition::IsNull(field), *negated),
            Test::Like { glob, negated } => {
                let field = field.as_text();
                (field, Condition::Like(field, glob.clone()), *negated)
            }
            Test::Compare(op, literal) => {
                return Condition::bind_comparison(field, *op, literal).map_err(|(literal, hint)| Error::Mismatch {
                    key: key.to_owned(),
                    kind: kind.to_owned(),
                    literal: literal.to_owned(),
                    hint,
                });
            }
        };
        Ok(match negated {
            true => Condition::FieldNotMatching(field, Box::new(condition)),
            false => condition,
        })
    }

    /// If `literal` is not of the key's type, equality compares text, and ordering fails with the literal and a hint.
    fn bind_comparison(field: Field, op: Op, literal: &Literal) -> Result<Condition, (&str, &'static str)> {
        let (text, value, hint) = match literal {
            Literal::Null => return Ok(Condition::Any(Vec::new())),
            Literal::Verbatim(text) => (text, None, "only equality is exact"),
            Literal::Number(text) if matches!(field.domain, Domain::Text | Domain::Char) => {
                (text, None, "put the number in quotes to compare as text")
            }
            Literal::Number(text) | Literal::Text(text) => {
                let value = field.domain.parse_literal(text);
                (text, value, "specify a value of the key's type")
            }
        };
        match (value, op) {
            (Some(value), _) => Ok(Condition::Compare(field, op, value)),
            (None, Op::Eq | Op::Ne) => Ok(Condition::Compare(field.as_text(), op, Value::text(text))),
            (None, _) => Err((text, hint)),
        }
    }

    /// Builds the conjunction of `conditions`, and merges the `!=` comparisons on each field into one look-up.
    fn build_conjunction(conditions: Vec<Condition>) -> Condition {
        let mut members = Vec::new();
        let mut exclusions_by_field = BTreeMap::<Field, Vec<Condition>>::new();
        for condition in conditions {
            match condition {
                Condition::Compare(field, Op::Ne, value) => {
                    let equality = Condition::Compare(field, Op::Eq, value);
                    exclusions_by_field.entry(field).or_default().push(equality);
                }
                other => members.push(other),
            }
        }
        for (field, equalities) in exclusions_by_field {
            let in_list = Box::new(Condition::build_disjunction(equalities));
            members.push(Condition::FieldNotMatching(field, in_list));
        }
        Condition::All(members)
    }

    /// Builds the disjunction of `conditions`, and merges alternatives with equalities on the same fields into one
    /// look-up.
    fn build_disjunction(conditions: Vec<Condition>) -> Condition {
        let mut alternatives_by_fields = BTreeMap::<Vec<Field>, Vec<Condition>>::new();
        for condition in conditions {
            let fields = condition.list_equalities().into_keys().collect();
            alternatives_by_fields.entry(fields).or_default().push(condition);
        }
        let mut members = Vec::new();
        for (fields, alternatives) in alternatives_by_fields {
            if fields.is_empty() || alternatives.len() < MIN_INDEXED_ALTERNATIVES {
                members.extend(alternatives);
            } else {
                members.push(Condition::Indexed(Index::new(fields, alternatives)));
            }
        }
        Condition::Any(members)
    }

    /// Returns the value that each field must equal for this condition to match.
    fn list_equalities(&self) -> BTreeMap<Field, &Value<'static>> {
        let conjuncts = match self {
            Condition::All(members) => members.as_slice(),
            other => std::slice::from_ref(other),
        };
        let equalities = conjuncts.iter().filter_map(|condition| match condition {
            Condition::Compare(field, Op::Eq, value) => Some((*field, value)),
            _ => None,
        });
        equalities.collect()
    }

    pub fn matches(&self, row: Row) -> bool {
        match self {
            Condition::All(members) => members.iter().all(|member| member.matches(row)),
            Condition::Any(members) => members.iter().any(|member| member.matches(row)),
            Condition::Indexed(index) => {
                index.find_candidates(row).is_some_and(|candidates| candidates.iter().any(|member| member.matches(row)))
            }
            Condition::FieldNotMatching(field, inner) => field.read_value(row).is_some() && !inner.matches(row),
            Condition::Compare(field, op, expected) => {
                field.read_value(row).is_some_and(|value| op.is_satisfied_by(value.cmp(expected)))
            }
            Condition::Like(field, glob) => row(field.position).is_some_and(|text| glob.matches(&text)),
            Condition::IsNull(field) => match field.read_value(row) {
                Some(Value::Text(text)) => text == DEFAULT_PARTITION,
                value => value.is_none(),
            },
        }
    }
}

impl Index {
    fn new(fields: Vec<Field>, alternatives: Vec<Condition>) -> Index {
        let hasher = RandomState::new();
        let mut buckets = HashMap::<u64, Vec<Condition>>::new();
        for alternative in alternatives {
            let mut hash_state = hasher.build_hasher();
            for value in alternative.list_equalities().values() {
                value.hash(&mut hash_state);
            }
            buckets.entry(hash_state.finish()).or_default().push(alternative);
        }
        Index { fields, hasher, buckets }
    }

    pub fn alternatives(&self) -> impl Iterator<Item = &Condition> {
        self.buckets.values().flatten()
    }

    fn find_candidates(&self, row: Row) -> Option<&Vec<Condition>> {
        let mut hash_state = self.hasher.build_hasher();
        for field in &self.fields {
            field.read_value(row)?.hash(&mut hash_state);
        }
        self.buckets.get(&hash_state.finish())
    }
}

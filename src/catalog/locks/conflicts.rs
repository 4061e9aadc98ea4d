//! Finds the lock that blocks a waiter, in time proportional to the waiter's own components.

use std::collections::HashMap;

use crate::catalog::Result;
use crate::store::{Id, LockRow, LockScope, LockStatus};
use crate::wire::Codec;
use crate::wire::hive::{LockComponent, LockRequest, LockType};

pub(super) struct Lock {
    pub status: LockStatus,
    pub request: LockRequest,
}

impl Lock {
    pub fn from_row(row: LockRow) -> Result<Self> {
        Ok(Self { status: row.status, request: LockRequest::decode(&row.body)? })
    }
}

/// Returns the distinct scopes of `request`.
pub(super) fn list_scopes(request: &LockRequest) -> Vec<LockScope<'_>> {
    let mut scopes = Vec::from_iter(request.components.iter().map(|component| LockScope {
        database: &component.db_name,
        table: component.table_name.as_deref().unwrap_or_default(),
    }));
    scopes.sort();
    scopes.dedup();
    scopes
}

/// A database, a table or a partition.
type Object<'a> = (&'a str, Option<&'a str>, Option<&'a str>);

/// Returns the object of `component`, followed by its ancestors.
fn list_objects(component: &LockComponent) -> Vec<Object<'_>> {
    let (database, table) = (component.db_name.as_str(), component.table_name.as_deref());
    let mut objects =
        vec![(database, table, component.part_name.as_deref()), (database, table, None), (database, None, None)];
    objects.dedup();
    objects
}

/// Returns whether a lock of `outer_type` on `outer` conflicts with a lock of `inner_type` on the same object, or on a
/// descendant if `is_nested`.
fn is_conflicting(outer: Object, outer_type: LockType, inner_type: LockType, is_nested: bool) -> bool {
    // A shared lock on a database conflicts only with locks on the database itself.
    let is_exempt = is_nested && outer.1.is_none() && outer_type != LockType::EXCLUSIVE;
    let lock_types = [outer_type, inner_type];
    !is_exempt && (lock_types.contains(&LockType::EXCLUSIVE) || !lock_types.contains(&LockType::SHARED_READ))
}

/// The oldest lock on an object for one combination of `lock_type`, `is_granted` and `is_nested`.
struct Candidate {
    id: Id,
    lock_type: LockType,
    is_granted: bool,
    /// Whether the lock is on a descendant of the indexed object.
    is_nested: bool,
}

/// The granted locks and the active waiters, by object.
pub(super) struct BlockerIndex<'a>(HashMap<Object<'a>, Vec<Candidate>>);

impl<'a> BlockerIndex<'a> {
    pub fn new(locks: &'a [Lock]) -> Self {
        let mut index = HashMap::<_, Vec<Candidate>>::new();
        for Lock { status, request } in
            locks.iter().filter(|lock| lock.status.granted_at.is_some() || !lock.status.is_idle)
        {
            let (id, is_granted) = (status.id, status.granted_at.is_some());
            for component in &request.components {
                for (depth, object) in list_objects(component).into_iter().enumerate() {
                    let (candidates, lock_type, is_nested) =
                        (index.entry(object).or_default(), component.r#type, depth > 0);
                    let is_similar = |other: &&mut Candidate| {
                        (other.lock_type, other.is_granted, other.is_nested) == (lock_type, is_granted, is_nested)
                    };
                    match candidates.iter_mut().find(is_similar) {
                        Some(candidate) => candidate.id = candidate.id.min(id),
                        None => candidates.push(Candidate { id, lock_type, is_granted, is_nested }),
                    }
                }
            }
        }
        Self(index)
    }

    /// Returns the oldest lock that conflicts with the waiter `id`, and is either granted or earlier in the queue.
    pub fn find_blocker(&self, id: Id, request: &'a LockRequest) -> Option<Id> {
        let mut blockers = Vec::new();
        for component in &request.components {
            for (depth, object) in list_objects(component).into_iter().enumerate() {
                let is_blocking = |other: &&Candidate| match other.is_nested {
                    _ if !other.is_granted && other.id >= id => false,
                    true => depth == 0 && is_conflicting(object, component.r#type, other.lock_type, true),
                    false => is_conflicting(object, other.lock_type, component.r#type, depth > 0),
                };
                blockers.extend(self.0.get(&object).into_iter().flatten().filter(is_blocking).map(|other| other.id));
            }
        }
        blockers.into_iter().min()
    }
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn build_component((path, type_index): &(String, usize)) -> LockComponent {
        let mut names = path.chars().map(String::from);
        LockComponent {
            r#type: [LockType::SHARED_READ, LockType::SHARED_WRITE, LockType::EXCLUSIVE][*type_index],
            db_name: names.next().unwrap(),
            table_name: names.next(),
            part_name: names.next(),
            ..Default::default()
        }
    }

    /// The reference conflict rule for two components. Each is a path of up to three letters, and a lock type: 0 for
    /// read, 1 for write, 2 for exclusive.
    fn is_excluded((outer, outer_type): &(String, usize), (inner, inner_type): &(String, usize)) -> bool {
        let is_exempt = outer.len() == 1 && inner.len() > 1 && *outer_type != 2;
        inner.starts_with(outer) && !is_exempt && outer_type + inner_type >= 2
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 500, ..Default::default() })]

        #[test]
        fn the_index_agrees_with_a_pairwise_search(
            specs in vec((vec(("[ab]{1,3}", 0..3_usize), 1..3), any::<bool>(), any::<bool>()), 1..8)
        ) {
            let locks = Vec::from_iter(specs.iter().zip(0..).map(|((components, is_granted, is_idle), id)| Lock {
                status: LockStatus { id, holder: None, granted_at: is_granted.then_some(1), renewed_at: 0, is_idle: *is_idle },
                request: LockRequest { components: components.iter().map(build_component).collect(), ..Default::default() },
            }));
            let index = BlockerIndex::new(&locks);
            for (id, (own_components, ..)) in specs.iter().enumerate().filter(|(_, (_, is_granted, _))| !is_granted) {
                let expected = specs.iter().enumerate().position(|(other_id, (components, is_granted, is_idle))| {
                    (*is_granted || other_id < id && !is_idle)
                        && components.iter().any(|a| own_components.iter().any(|b| is_excluded(a, b) || is_excluded(b, a)))
                });
                prop_assert_eq!(index.find_blocker(id as Id, &locks[id].request), expected.map(|id| id as Id));
            }
        }
    }
}

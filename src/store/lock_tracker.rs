//! The resources that statements lock, and the set of locks that one transaction needs.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::ops::Range;

use super::lock_set::{LockMode, LockSet};
use super::{Id, ServerId};

/// A set of rows that is locked as a unit. An exclusive lock also covers the resources within it.
#[derive(Clone, Copy, Debug)]
pub enum Resource<'a> {
    /// The object with this name: a catalog, a database and a table, or a prefix of those.
    Name(&'a [&'a str]),
    /// The live or dropped database or table with this id, and the rows that belong to it.
    Owner(Id),
    /// The table paths, database paths and claims at this canonical path.
    Path(&'a str),
    /// The clients' locks on a database and a table, or on a prefix of those.
    ClientLocks(&'a [&'a str]),
    /// The ownership of the given server's intents.
    Intents(ServerId),
    Token(&'a str),
    /// Rows that change rarely, and share one lock.
    Group(&'static str),
    /// Rows that need no lock, because they are new or each statement on them is atomic.
    Unlocked,
}

/// Roles, their memberships, and global grants.
pub(super) const ROLES: Resource = Resource::Group("roles");
/// The existence of tombstones, which the sweeper deletes.
pub(super) const TOMBSTONES: Resource = Resource::Group("tombstones");

fn join_key(tree: &str, components: &[&str]) -> String {
    components.iter().fold(tree.into(), |key: String, component| key + "/" + component)
}

impl Resource<'_> {
    /// Returns the lock's key, or `None` for `Owner` and `Unlocked`.
    fn to_key(self) -> Option<String> {
        Some(match self {
            Self::Name(components) => join_key("objects", components),
            Self::Path(path) => join_key("paths", &[path.trim_end_matches('/')]),
            Self::ClientLocks(components) => join_key("client-locks", components),
            Self::Intents(server) => format!("intents-{server}"),
            Self::Token(digest) => join_key("tokens", &[digest]),
            Self::Group(name) => name.into(),
            Self::Owner(_) | Self::Unlocked => return None,
        })
    }
}

impl LockSet {
    /// Adds an exclusive lock on the object `name`, which a transaction is expected to change.
    pub fn insert_name(&mut self, name: &[&str]) {
        Resource::Name(name).to_key().iter().for_each(|key| _ = self.insert(key, LockMode::Exclusive));
    }
}

/// Collects the locks that one transaction needs.
pub(super) struct LockTracker {
    locks: RefCell<LockSet>,
    has_grown: Cell<bool>,
    /// The key of each database and table whose row has been read or written.
    owner_keys: RefCell<HashMap<Id, String>>,
    /// As `owner_keys`, for the rows of the current dry run, which may be stale.
    predicted_owner_keys: RefCell<HashMap<Id, String>>,
    /// The ids that this transaction has allocated. No other transaction can refer to them.
    new_ids: RefCell<Vec<Range<Id>>>,
}

impl LockTracker {
    pub fn new(locks: LockSet) -> Self {
        let (has_grown, owner_keys, predicted_owner_keys, new_ids) = Default::default();
        Self { locks: RefCell::new(locks), has_grown, owner_keys, predicted_owner_keys, new_ids }
    }

    /// Returns the locks to acquire. If another lock is required after this call, `has_missing_locks` returns true.
    pub fn freeze(&self) -> LockSet {
        self.has_grown.set(false);
        self.locks.borrow().clone()
    }

    pub fn has_missing_locks(&self) -> bool {
        self.has_grown.get()
    }

    pub fn add_new_ids(&self, ids: Range<Id>) {
        let mut new_ids = self.new_ids.borrow_mut();
        match new_ids.last_mut().filter(|last_ids| last_ids.end == ids.start) {
            Some(last_ids) => last_ids.end = ids.end,
            None => new_ids.push(ids),
        }
    }

    pub fn discard_predictions(&self) {
        self.predicted_owner_keys.borrow_mut().clear();
    }

    /// Records that the owner `id` has `name`.
    pub fn register_owner(&self, id: Id, name: &[&str], is_predicted: bool) {
        let keys = if is_predicted { &self.predicted_owner_keys } else { &self.owner_keys };
        keys.borrow_mut().extend(Resource::Name(name).to_key().map(|key| (id, key)));
    }

    /// Requires a lock on `resource`. Returns false for an owner whose name is not known.
    pub fn require(&self, resource: Resource, mode: LockMode) -> bool {
        if let Resource::Owner(id) = resource {
            return self.require_owner(id, mode);
        }
        resource.to_key().iter().for_each(|key| self.require_key(key, mode));
        true
    }

    fn require_key(&self, key: &str, mode: LockMode) {
        if self.locks.borrow_mut().insert(key, mode) {
            self.has_grown.set(true);
        }
    }

    fn require_owner(&self, id: Id, mode: LockMode) -> bool {
        let (predicted_keys, keys) = (self.predicted_owner_keys.borrow(), self.owner_keys.borrow());
        predicted_keys.get(&id).or(keys.get(&id)).inspect(|key| self.require_key(key, mode)).is_some()
            || self.new_ids.borrow().iter().any(|ids| ids.contains(&id))
    }
}

//! Small named objects, each stored under its owner's id and deleted with the owner.

use super::backend::values;
use super::lock_tracker::{ROLES, Resource};
use super::{Id, ReadTxn, Result, WriteTxn};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EntryKind {
    Catalog,
    Identity,
    Function,
    Role,
    Membership,
    LoadDone,
    Trashed,
    Runtime,
    RuntimeCursor,
    RetentionClock,
}

impl EntryKind {
    /// The value of the column `kind`, which is part of the store's format.
    pub(super) fn as_str(self) -> &'static str {
        match self {
            Self::Catalog => "catalog",
            Self::Identity => "identity",
            Self::Function => "function",
            Self::Role => "role",
            Self::Membership => "membership",
            Self::LoadDone => "load_done",
            Self::Trashed => "trashed",
            Self::Runtime => "runtime",
            Self::RuntimeCursor => "runtime-cursor",
            Self::RetentionClock => "retention_clock",
        }
    }
}

/// Returns the resource that contains the entries of `kind` and `owner`. `name` is empty for all such entries.
fn get_resource<'a>(owner: Id, kind: EntryKind, name: &'a [&'a str]) -> Resource<'a> {
    match kind {
        EntryKind::Function | EntryKind::LoadDone | EntryKind::Trashed => Resource::Owner(owner),
        EntryKind::Catalog => Resource::Name(name),
        EntryKind::Role | EntryKind::Membership => ROLES,
        EntryKind::Identity | EntryKind::Runtime | EntryKind::RuntimeCursor | EntryKind::RetentionClock => {
            Resource::Group(kind.as_str())
        }
    }
}

impl ReadTxn<'_> {
    pub fn get_entry(&self, owner: Id, kind: EntryKind, name: &str) -> Result<Option<Vec<u8>>> {
        self.lock_shared(get_resource(owner, kind, &[name]))?;
        self.query_optional(
            "SELECT body FROM entries WHERE owner_id = ?1 AND kind = ?2 AND name = ?3",
            values![owner, kind.as_str(), name],
            |row| row.get(0),
        )
    }

    /// Returns the name and body of each entry whose name starts with `prefix`, ordered by name.
    pub fn list_entries(&self, owner: Id, kind: EntryKind, prefix: &str) -> Result<Vec<(String, Vec<u8>)>> {
        self.lock_exclusive(get_resource(owner, kind, &[]))?;
        self.query_all(
            "SELECT name, body FROM entries WHERE owner_id = ?1 AND kind = ?2 AND name >= ?3
             AND name < ?4 ORDER BY name",
            values![owner, kind.as_str(), prefix, format!("{prefix}{}", char::MAX)],
            |row| Ok((row.get(0)?, row.get(1)?)),
        )
    }
}

impl WriteTxn<'_> {
    pub fn put_entry(&self, owner: Id, kind: EntryKind, name: &str, body: &[u8]) -> Result<()> {
        self.execute_deferred(
            get_resource(owner, kind, &[name]),
            "INSERT INTO entries (owner_id, kind, name, body) VALUES (?1, ?2, ?3, ?4)
             ON CONFLICT (owner_id, kind, name) DO UPDATE SET body = ?4",
            values![owner, kind.as_str(), name, body],
        )
    }

    /// Deletes an entry, and returns whether it existed.
    pub fn delete_entry(&self, owner: Id, kind: EntryKind, name: &str) -> Result<bool> {
        let statement = "DELETE FROM entries WHERE owner_id = ?1 AND kind = ?2 AND name = ?3";
        Ok(self.execute(get_resource(owner, kind, &[name]), statement, values![owner, kind.as_str(), name])? > 0)
    }
}

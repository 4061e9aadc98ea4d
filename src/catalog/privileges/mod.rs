//! Roles and privileges. Skep stores them, and engines enforce them.

mod cascade;
mod grants;
mod roles;

pub(super) use grants::{get_partition_privileges, has_grants};

use super::{Error, Result};
use crate::filter::name::escape;
use crate::wire::hive::PrincipalType;

/// A user, group or role.
#[derive(Clone, Debug, PartialEq)]
pub struct Principal {
    kind: PrincipalType,
    name: String,
}

impl Principal {
    pub fn new(kind: Option<PrincipalType>, name: &str) -> Result<Self> {
        let kind = kind.filter(|_| !name.is_empty());
        Ok(Self {
            kind: kind.ok_or_else(|| Error::invalid_request("a principal requires a name and a type"))?,
            name: name.into(),
        })
    }

    fn role(name: &str) -> Self {
        Self { kind: PrincipalType::ROLE, name: name.into() }
    }

    fn to_key(&self) -> String {
        build_key(&[self.kind.name(), &self.name])
    }
}

/// Escapes `parts` and joins them into a key. A key is a prefix of another key only if its list of parts is a prefix of
/// the other key's list.
fn build_key(parts: &[&str]) -> String {
    parts.iter().map(|part| format!("{}/", escape(part))).collect()
}

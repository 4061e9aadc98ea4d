//! Privileges on the server, databases, tables, partitions and columns.
//!
//! A grant is owned by the table or database that is or contains its object, and is deleted with that owner.

use super::roles::list_effective_roles;
use super::{Principal, build_key};
use crate::catalog::catalogs::SERVER;
use crate::catalog::databases::StoredDatabase;
use crate::catalog::record::{Action, Subject};
use crate::catalog::tables::StoredTable;
use crate::catalog::write::{WriteAction, WriteObject};
use crate::catalog::write_attempt::WriteAttempt;
use crate::catalog::{Catalog, DatabaseName, Entity, Error, PartitionKey, Result, names};
use crate::store::{Id, ReadTxn, Workload};
use crate::wire::Codec;
use crate::wire::hive::{
    ChangeDetail, HiveObjectPrivilege as Grant, HiveObjectRef, HiveObjectType, PrincipalPrivilegeSet, PrincipalType,
    PrivilegeGrantInfo,
};

/// An existing privilege object, with the owner id and the key prefix of its grants.
struct Target {
    owner: Id,
    prefix: String,
    object: HiveObjectRef,
}

impl Target {
    fn find(txn: &ReadTxn, object: &HiveObjectRef) -> Result<Self> {
        let kind =
            object.object_type.ok_or_else(|| Error::invalid_request("a privilege object requires an object type"))?;
        let mut object = HiveObjectRef { column_name: names::normalize(&object.column_name), ..object.clone() };
        if kind == HiveObjectType::GLOBAL {
            return Ok(Self { owner: SERVER, prefix: build_key(&["", ""]), object });
        }
        let database = DatabaseName::from_fields(&object.cat_name, &object.db_name);
        let name = database.table(&object.object_name);
        (object.cat_name, object.db_name, object.object_name) = name.to_fields();
        let table = match kind {
            HiveObjectType::DATABASE => {
                return Ok(Self {
                    owner: StoredDatabase::load(txn, &database)?.id,
                    prefix: build_key(&["", ""]),
                    object,
                });
            }
            HiveObjectType::TABLE | HiveObjectType::PARTITION | HiveObjectType::COLUMN => {
                StoredTable::load(txn, &name)?
            }
            _ => return Err(Error::unsupported(&format!("privileges on a {}", kind.name()))),
        };
        let values = object.values.clone().unwrap_or_default();
        let is_in_partition = kind == HiveObjectType::PARTITION || kind == HiveObjectType::COLUMN && !values.is_empty();
        let partition = match is_in_partition {
            true => table.load_partition_row(txn, &PartitionKey::Values(values))?.name,
            false => String::new(),
        };
        let column = if kind == HiveObjectType::COLUMN { object.column_name.as_str() } else { "" };
        Ok(Self { owner: table.id, prefix: build_key(&[&partition, column]), object })
    }

    /// Returns the key prefix for the privilege and principal of `grant`. The full key appends the authorizer and
    /// grantor.
    fn build_key_prefix(&self, grant: &Grant) -> Result<String> {
        let privilege =
            grant.grant_info.as_ref().map(|info| info.privilege.to_uppercase()).filter(|name| !name.is_empty());
        let privilege = privilege.ok_or_else(|| Error::invalid_request("the grant specifies no privilege"))?;
        let principal = Principal::new(grant.principal_type, &grant.principal_name)?;
        Ok([self.prefix.clone(), principal.to_key(), build_key(&[&privilege])].concat())
    }
}

/// Returns the grants of `owner` whose keys start with `prefix`, with their keys.
pub(super) fn load_grants(txn: &ReadTxn, owner: Id, prefix: &str) -> Result<Vec<(String, Grant)>> {
    txn.list_grants(owner, prefix)?.into_iter().map(|(key, body)| Ok((key, Grant::decode(&body)?))).collect()
}

pub fn has_grants(txn: &ReadTxn, owner: Id) -> Result<bool> {
    Ok(txn.has_grants(owner)?)
}

/// Splits the comma-separated privileges of `grant`, and returns one grant per privilege.
fn split_grant(grant: &Grant) -> Vec<Grant> {
    let info = grant.grant_info.clone().unwrap_or_default();
    let build_info = |privilege: &str| PrivilegeGrantInfo { privilege: privilege.trim().into(), ..info.clone() };
    info.privilege
        .split(',')
        .map(|privilege| Grant { grant_info: Some(build_info(privilege)), ..grant.clone() })
        .collect()
}

pub(super) fn is_held_by(grant: &Grant, principal: &Principal) -> bool {
    grant.principal_type == Some(principal.kind) && grant.principal_name == principal.name
}

/// Returns the target for `object`, or `None` if `object` does not exist.
fn find_optional_target(txn: &ReadTxn, object: &HiveObjectRef) -> Result<Option<Target>> {
    match Target::find(txn, object) {
        Err(Error::NotFound(..)) => Ok(None),
        result => result.map(Some),
    }
}

fn list_object_grants(txn: &ReadTxn, object: &HiveObjectRef) -> Result<Vec<Grant>> {
    let Some(target) = find_optional_target(txn, object)? else { return Ok(Vec::new()) };
    Ok(load_grants(txn, target.owner, &target.prefix)?.into_iter().map(|(_, grant)| grant).collect())
}

/// Returns the grants on all objects of type `kind`, or of any type if `kind` is `None`. Excludes dropped objects.
fn list_grants_by_type(txn: &ReadTxn, kind: Option<HiveObjectType>) -> Result<Vec<Grant>> {
    let mut matching_grants = Vec::new();
    for owner in txn.list_grant_owners()? {
        for (_, grant) in load_grants(txn, owner, "")? {
            let object = grant.hive_object.clone().unwrap_or_default();
            let matches_type = kind.is_none() || object.object_type == kind;
            if matches_type && find_optional_target(txn, &object)?.is_some_and(|target| target.owner == owner) {
                matching_grants.push(grant);
            }
        }
    }
    Ok(matching_grants)
}

/// Returns the privileges of `user`, `groups` and their roles, from the grants of `owner` whose keys start with
/// `prefix`.
fn build_privilege_set(
    txn: &ReadTxn,
    owner: Id,
    prefix: &str,
    user: &str,
    groups: &[String],
) -> Result<PrincipalPrivilegeSet> {
    let users = [user].into_iter().map(|name| Principal::new(Some(PrincipalType::USER), name));
    let mut principals: Vec<_> =
        users.chain(groups.iter().map(|name| Principal::new(Some(PrincipalType::GROUP), name))).flatten().collect();
    principals.extend(list_effective_roles(txn, &principals)?.iter().map(|role| Principal::role(role)));
    let mut privilege_set = PrincipalPrivilegeSet::default();
    for principal in principals {
        let grants = load_grants(txn, owner, &format!("{prefix}{}", principal.to_key()))?;
        let privileges_by_name = match principal.kind {
            PrincipalType::USER => &mut privilege_set.user_privileges,
            PrincipalType::GROUP => &mut privilege_set.group_privileges,
            _ => &mut privilege_set.role_privileges,
        };
        privileges_by_name
            .insert(principal.name, grants.into_iter().filter_map(|(_, grant)| grant.grant_info).collect());
    }
    Ok(privilege_set)
}

pub fn get_partition_privileges(
    txn: &ReadTxn,
    table: &StoredTable,
    name: &str,
    user: &str,
    groups: &[String],
) -> Result<PrincipalPrivilegeSet> {
    let mut privilege_set = build_privilege_set(txn, table.id, &build_key(&[name, ""]), user, groups)?;
    // Add an entry for each requested name, even an empty name, because clients look up every name that they sent.
    privilege_set.user_privileges.entry(user.into()).or_default();
    for group in groups {
        privilege_set.group_privileges.entry(group.clone()).or_default();
    }
    Ok(privilege_set)
}

impl Catalog {
    pub fn get_privilege_set(
        &self,
        object: &HiveObjectRef,
        user: &str,
        groups: &[String],
    ) -> Result<PrincipalPrivilegeSet> {
        self.read_prefetched(Workload::Lookup, |txn| match find_optional_target(txn, object)? {
            Some(target) => build_privilege_set(txn, target.owner, &target.prefix, user, groups),
            None => Ok(PrincipalPrivilegeSet::default()),
        })
    }

    /// Returns the grants on `object`. An empty `db_name` matches all objects of `object_type`, and an unset
    /// `object_type` matches all objects.
    pub fn list_privileges(&self, principal: Option<&Principal>, object: &HiveObjectRef) -> Result<Vec<Grant>> {
        let matching_grants = self.read(|txn| match object.object_type {
            Some(_) if !object.db_name.is_empty() => list_object_grants(txn, object),
            kind => list_grants_by_type(txn, kind),
        })?;
        Ok(matching_grants
            .into_iter()
            .filter(|grant| principal.is_none_or(|principal| is_held_by(grant, principal)))
            .collect())
    }

    pub fn grant_privileges(&self, grants: &[Grant]) -> Result<()> {
        self.run_operation(WriteAction::Grant, &[WriteObject::Server], |attempt| {
            grants.iter().try_for_each(|grant| attempt.add_grant(grant))?;
            Ok(attempt.record_grants(WriteAction::Grant, grants)?)
        })
    }

    /// Revokes `grants`, regardless of the grantor. If `option_only` is set, revokes only the grant option.
    pub fn revoke_privileges(&self, grants: &[Grant], option_only: bool) -> Result<()> {
        self.run_operation(WriteAction::Revoke, &[WriteObject::Server], |attempt| {
            grants.iter().flat_map(split_grant).try_for_each(|grant| attempt.remove_grant(&grant, option_only))?;
            Ok(attempt.record_grants(WriteAction::Revoke, grants)?)
        })
    }

    /// Replaces the grants of `authorizer` on `object` with `new_grants`. A column object selects all columns of its
    /// table.
    pub fn refresh_grants(&self, object: &HiveObjectRef, authorizer: &str, new_grants: &[Grant]) -> Result<()> {
        self.run_operation(WriteAction::RefreshGrants, &[WriteObject::Server], |attempt| {
            let target = Target::find(attempt.txn, object)?;
            let prefix =
                if object.object_type == Some(HiveObjectType::COLUMN) { build_key(&[""]) } else { target.prefix };
            for (key, grant) in load_grants(attempt.txn, target.owner, &prefix)? {
                let is_same_kind =
                    grant.hive_object.is_some_and(|granted_object| granted_object.object_type == object.object_type);
                if is_same_kind && grant.authorizer.as_deref() == Some(authorizer) {
                    attempt.txn.delete_grant(target.owner, &key)?;
                }
            }
            new_grants.iter().try_for_each(|grant| {
                attempt.add_grant(&Grant { authorizer: Some(authorizer.into()), ..grant.clone() })
            })?;
            Ok(attempt.record_grants(WriteAction::RefreshGrants, new_grants)?)
        })
    }
}

impl WriteAttempt<'_> {
    pub(super) fn add_grant(&self, grant: &Grant) -> Result<()> {
        let target = Target::find(self.txn, &grant.hive_object.clone().unwrap_or_default())?;
        for mut grant in split_grant(grant) {
            grant.hive_object = Some(target.object.clone());
            let key_prefix = target.build_key_prefix(&grant)?;
            let info = grant.grant_info.get_or_insert_default();
            info.create_time = self.resolve_creation_time(info.create_time);
            let grant_key = key_prefix
                + &build_key(&[&grant.authorizer, &info.grantor].map(|part| part.as_deref().unwrap_or_default()));
            if self.txn.has_grant(target.owner, &grant_key)? {
                let (privilege, holder) = (&info.privilege, &grant.principal_name);
                return Err(Error::InvalidObject(format!("{privilege} is already granted to {holder}")));
            }
            self.txn.put_grant(target.owner, &grant_key, &grant.encode())?;
        }
        Ok(())
    }

    fn remove_grant(&self, grant: &Grant, option_only: bool) -> Result<()> {
        let target = Target::find(self.txn, &grant.hive_object.clone().unwrap_or_default())?;
        let stored_grants = load_grants(self.txn, target.owner, &target.build_key_prefix(grant)?)?;
        if stored_grants.is_empty() {
            return Err(Error::NotFound(
                Entity::Grant,
                format!("the privilege to revoke from {}", grant.principal_name),
            ));
        }
        for (key, mut stored_grant) in stored_grants {
            if option_only {
                stored_grant.grant_info.get_or_insert_default().grant_option = false;
                self.txn.put_grant(target.owner, &key, &stored_grant.encode())?;
            } else {
                self.txn.delete_grant(target.owner, &key)?;
            }
        }
        Ok(())
    }

    fn record_grants(&self, action: WriteAction, grants: &[Grant]) -> Result<()> {
        let detail = ChangeDetail { privileges: grants.to_vec(), ..Default::default() };
        self.record_change(Action::Internal(action), Subject::Server, &detail)
    }
}

//! Roles and their memberships.

use std::collections::BTreeSet;

use super::{Principal, build_key};
use crate::catalog::catalogs::SERVER;
use crate::catalog::record::Subject;
use crate::catalog::write::{WriteAction, WriteObject};
use crate::catalog::write_attempt::WriteAttempt;
use crate::catalog::{Catalog, Entity, Error, Result};
use crate::store::EntryKind;
use crate::store::{ReadTxn, Workload};
use crate::wire::Codec;
use crate::wire::hive::{
    HiveObjectRef, HiveObjectType, PrincipalPrivilegeSet, PrincipalType, PrivilegeGrantInfo, Role, RolePrincipalGrant,
};

const ADMIN_ROLE: &str = "admin";
/// Every principal is a member of this role.
const PUBLIC_ROLE: &str = "public";

fn load_role(txn: &ReadTxn, name: &str) -> Result<Role> {
    Ok(Role::decode(
        &txn.get_entry(SERVER, EntryKind::Role, name)?
            .ok_or_else(|| Error::NotFound(Entity::Role, format!("role {name}")))?,
    )?)
}

/// Returns the memberships whose keys start with `prefix`, with their keys.
fn list_memberships(txn: &ReadTxn, prefix: &str) -> Result<Vec<(String, RolePrincipalGrant)>> {
    txn.list_entries(SERVER, EntryKind::Membership, prefix)?
        .into_iter()
        .map(|(key, body)| Ok((key, RolePrincipalGrant::decode(&body)?)))
        .collect()
}

/// Returns the roles that the principals in `pending_principals` belong to, directly or transitively.
fn list_transitive_roles(txn: &ReadTxn, mut pending_principals: Vec<Principal>) -> Result<BTreeSet<String>> {
    let mut visited_roles = BTreeSet::new();
    while let Some(principal) = pending_principals.pop() {
        for (_, RolePrincipalGrant { role_name, .. }) in list_memberships(txn, &principal.to_key())? {
            pending_principals.extend(visited_roles.insert(role_name.clone()).then(|| Principal::role(&role_name)));
        }
    }
    Ok(visited_roles)
}

/// Returns the effective roles of `principals`: `public`, and the transitive roles of `principals` and of `public`.
pub(super) fn list_effective_roles(txn: &ReadTxn, principals: &[Principal]) -> Result<BTreeSet<String>> {
    let mut roles = list_transitive_roles(txn, [principals, &[Principal::role(PUBLIC_ROLE)]].concat())?;
    roles.insert(PUBLIC_ROLE.into());
    Ok(roles)
}

fn check_not_built_in(name: &str, built_in_roles: &[&str]) -> Result<()> {
    match built_in_roles.contains(&name) {
        true => Err(Error::Forbidden(format!("the role {name} is built in, and cannot be changed in this way"))),
        false => Ok(()),
    }
}

impl Catalog {
    pub fn list_role_names(&self) -> Result<Vec<String>> {
        self.read(|txn| Ok(txn.list_entries(SERVER, EntryKind::Role, "")?.into_iter().map(|(name, _)| name).collect()))
    }

    /// Returns the roles granted directly to `principal`, including `public` if `principal` is a user.
    pub fn list_granted_roles(&self, principal: &Principal) -> Result<Vec<(Role, RolePrincipalGrant)>> {
        self.read_prefetched(Workload::Lookup, |txn| {
            let mut grants: Vec<_> =
                list_memberships(txn, &principal.to_key())?.into_iter().map(|(_, grant)| grant).collect();
            if principal.kind == PrincipalType::USER {
                let (principal_name, principal_type) = (principal.name.clone(), Some(principal.kind));
                grants.push(RolePrincipalGrant {
                    role_name: PUBLIC_ROLE.into(),
                    principal_name,
                    principal_type,
                    ..Default::default()
                });
            }
            grants.into_iter().map(|grant| Ok((load_role(txn, &grant.role_name)?, grant))).collect()
        })
    }

    pub fn list_role_members(&self, role: &str) -> Result<Vec<RolePrincipalGrant>> {
        let memberships = self.read(|txn| list_memberships(txn, ""))?;
        Ok(memberships.into_iter().map(|(_, grant)| grant).filter(|grant| grant.role_name == role).collect())
    }

    pub fn create_role(&self, role: Role) -> Result<()> {
        self.run_operation(WriteAction::CreateRole, &[WriteObject::Server], |attempt| {
            Ok(attempt.add_role(role.clone())?)
        })
    }

    /// Drops the role `name`, with its memberships and privileges.
    pub fn drop_role(&self, name: &str) -> Result<()> {
        check_not_built_in(name, &[ADMIN_ROLE, PUBLIC_ROLE])?;
        self.run_operation(WriteAction::DropRole, &[WriteObject::Server], |attempt| {
            load_role(attempt.txn, name)?;
            attempt.txn.delete_entry(SERVER, EntryKind::Role, name)?;
            for (key, grant) in list_memberships(attempt.txn, "")? {
                if grant.role_name == name || key.starts_with(&Principal::role(name).to_key()) {
                    attempt.txn.delete_entry(SERVER, EntryKind::Membership, &key)?;
                }
            }
            attempt.revoke_all_from(&Principal::role(name))?;
            Ok(attempt.record_names(WriteAction::DropRole, Subject::Server, vec![name.into()])?)
        })
    }

    pub fn grant_role(&self, grant: RolePrincipalGrant) -> Result<()> {
        let (member, role) = (Principal::new(grant.principal_type, &grant.principal_name)?, grant.role_name.as_str());
        check_not_built_in(role, &[PUBLIC_ROLE])?;
        self.run_operation(WriteAction::GrantRole, &[WriteObject::Server], |attempt| {
            load_role(attempt.txn, role)?;
            if member.kind == PrincipalType::ROLE {
                let name = &member.name;
                load_role(attempt.txn, name)?;
                if name == role || list_transitive_roles(attempt.txn, vec![Principal::role(role)])?.contains(name) {
                    return Err(Error::InvalidRequest(format!(
                        "granting role {role} to role {name} would create a cycle"
                    ))
                    .into());
                }
            }
            let key = member.to_key() + &build_key(&[role]);
            if attempt.txn.get_entry(SERVER, EntryKind::Membership, &key)?.is_some() {
                return Err(Error::InvalidObject(format!("{} already has the role {role}", member.name)).into());
            }
            let grant = RolePrincipalGrant { grant_time: attempt.now_seconds(), ..grant.clone() };
            attempt.txn.put_entry(SERVER, EntryKind::Membership, &key, &grant.encode())?;
            Ok(attempt.record_names(WriteAction::GrantRole, Subject::Server, vec![role.into(), member.to_key()])?)
        })
    }

    /// Removes `member` from `role`. If `option_only` is set, revokes only the grant option.
    pub fn revoke_role(&self, role: &str, member: &Principal, option_only: bool) -> Result<()> {
        check_not_built_in(role, &[PUBLIC_ROLE])?;
        self.run_operation(WriteAction::RevokeRole, &[WriteObject::Server], |attempt| {
            let membership = list_memberships(attempt.txn, &(member.to_key() + &build_key(&[role])))?.pop();
            let (key, grant) = membership.ok_or_else(|| {
                Error::NotFound(Entity::Grant, format!("the grant of role {role} to {}", member.name))
            })?;
            if option_only {
                let updated_grant = RolePrincipalGrant { grant_option: false, ..grant };
                attempt.txn.put_entry(SERVER, EntryKind::Membership, &key, &updated_grant.encode())?;
            } else {
                attempt.txn.delete_entry(SERVER, EntryKind::Membership, &key)?;
            }
            Ok(attempt.record_names(WriteAction::RevokeRole, Subject::Server, vec![role.into(), member.to_key()])?)
        })
    }
}

impl WriteAttempt<'_> {
    pub fn add_built_in_roles(&self) -> Result<()> {
        for name in [ADMIN_ROLE, PUBLIC_ROLE] {
            self.add_role(Role { role_name: name.into(), owner_name: Some(name.into()), ..Default::default() })?;
        }
        let all_privileges = PrivilegeGrantInfo {
            privilege: "All".into(),
            grantor: Some(ADMIN_ROLE.into()),
            grantor_type: Some(PrincipalType::ROLE),
            grant_option: true,
            ..Default::default()
        };
        let privileges = PrincipalPrivilegeSet {
            role_privileges: [(ADMIN_ROLE.into(), vec![all_privileges])].into(),
            ..Default::default()
        };
        self.grant_initial_privileges(
            &HiveObjectRef { object_type: Some(HiveObjectType::GLOBAL), ..Default::default() },
            Some(privileges),
        )
    }

    fn add_role(&self, role: Role) -> Result<()> {
        let name = role.role_name.clone();
        if name.is_empty() {
            return Err(Error::invalid_request("a role requires a name"));
        }
        if self.txn.get_entry(SERVER, EntryKind::Role, &name)?.is_some() {
            return Err(Error::AlreadyExists(Entity::Role, format!("role {name}")));
        }
        let role = Role { create_time: self.resolve_creation_time(role.create_time), ..role };
        self.txn.put_entry(SERVER, EntryKind::Role, &name, &role.encode())?;
        self.record_names(WriteAction::CreateRole, Subject::Server, vec![name])
    }
}

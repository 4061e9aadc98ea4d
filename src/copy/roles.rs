//! Copies and compares roles and their members.
//!
//! Roles are global to a metastore. A partial copy includes only the roles that its grants refer to. If such a role has
//! other privileges in the target, its members are unchanged, because a new member would gain access to unselected
//! databases.

use std::collections::BTreeSet;

use super::grants::{describe_principal, is_on_databases, list_grants};
use super::metastore::Metastore;
use super::types::{Kind, Result};
use super::worker::{CopyWorker, LabelMap};
use crate::wire::calls::*;
use crate::wire::hive::*;

const OTHER_PRIVILEGES_MESSAGE: &str =
    "the role has other privileges in the target, so only a copy of all databases changes its members";

impl CopyWorker<'_> {
    /// Returns whether the pass covers every database of the default catalog.
    pub fn is_whole_metastore(&self) -> bool {
        let has_skipped_database = self.job.skipped_objects.lock().iter().any(|(kind, _)| *kind == Kind::Database);
        self.job.options.databases.is_empty() && self.source.has_default_catalog() && !has_skipped_database
    }

    pub fn copy_roles(&mut self, databases: &[String]) -> Result<()> {
        self.try_operation(Kind::Role, "*", |worker| {
            let is_whole_metastore = worker.is_whole_metastore();
            let (mut source, mut target) = worker
                .read_source_and_target(|metastore| Ok(BTreeSet::from_iter(metastore.call(&GetRoleNames {})?)))?;
            let mut protected_roles = BTreeSet::new();
            if !is_whole_metastore {
                source = &source
                    & &list_privileged_roles(&mut worker.source, |metastore, grant| {
                        is_on_databases(metastore, grant, databases)
                    })?;
                target = &target & &source;
                protected_roles = &target
                    & &list_privileged_roles(&mut worker.target, |metastore, grant| {
                        !is_on_databases(metastore, grant, databases)
                    })?;
            }
            let members = read_members(&mut worker.source, &source)?;
            let mut target_members = read_members(&mut worker.target, &target)?;
            target_members.retain(|label, _| is_whole_metastore || members.contains_key(label));

            let mut memberships = worker.compare(Kind::Membership, members.clone(), target_members);
            let is_permitted = |label: &str, membership: &RolePrincipalGrant| {
                let is_protected = protected_roles.contains(&membership.role_name);
                if is_protected {
                    worker.record_error(Kind::Membership, label, OTHER_PRIVILEGES_MESSAGE.into());
                }
                !is_protected
            };
            memberships.add.retain(|(label, membership)| is_permitted(label, membership));
            memberships.replace.retain(|(label, membership, _)| is_permitted(label, membership));

            let [source, target] =
                [source, target].map(|names| LabelMap::from_iter(names.into_iter().map(|role| (role.clone(), role))));
            let roles = worker.compare(Kind::Role, source, target);
            for (name, _) in roles.add {
                let role = read_role(&mut worker.source, &name, &members)?;
                worker.write_object(Kind::Role, &name, |target| target.call(&CreateRole { role }))?;
            }
            worker.apply_changes(Kind::Membership, memberships, grant_role, |target, membership| {
                let RolePrincipalGrant { role_name, principal_name, principal_type, .. } = membership;
                target.call(&RevokeRole { role_name, principal_name, principal_type })
            })?;
            worker.drop_objects(Kind::Role, roles.drop, |target, role_name| target.call(&DropRole { role_name }))
        })
        .map(drop)
    }
}

/// Returns the roles that hold a privilege for which `is_selected` is true, directly or through another role.
fn list_privileged_roles(
    metastore: &mut Metastore,
    is_selected: impl Fn(&Metastore, &HiveObjectPrivilege) -> bool,
) -> Result<BTreeSet<String>> {
    let mut grants = list_grants(metastore)?;
    grants.retain(|grant| grant.principal_type == Some(PrincipalType::ROLE) && is_selected(metastore, grant));
    let (mut pending_roles, mut roles) =
        (Vec::from_iter(grants.into_iter().map(|grant| grant.principal_name)), BTreeSet::new());
    while let Some(role) = pending_roles.pop() {
        if roles.insert(role.clone()) {
            let members = read_members(metastore, [&role])?.into_values();
            pending_roles.extend(
                members
                    .filter(|member| member.principal_type == Some(PrincipalType::ROLE))
                    .map(|member| member.principal_name),
            );
        }
    }
    Ok(roles)
}

fn read_members<'a>(
    metastore: &mut Metastore,
    roles: impl IntoIterator<Item = &'a String>,
) -> Result<LabelMap<RolePrincipalGrant>> {
    let mut members = LabelMap::new();
    for role_name in roles.into_iter().cloned() {
        let response = metastore.call(&GetPrincipalsInRole { request: GetPrincipalsInRoleRequest { role_name } })?;
        let build_label = |member: &RolePrincipalGrant| {
            format!("of {} in {}", describe_principal(member.principal_type, &member.principal_name), member.role_name)
        };
        members.extend(response.principal_grants.into_iter().map(|member| (build_label(&member), member)));
    }
    Ok(members)
}

/// Reads role `name` through one of its members, because a metastore returns a role's owner and creation time only from
/// `ListRoles`.
fn read_role(source: &mut Metastore, name: &str, members: &LabelMap<RolePrincipalGrant>) -> Result<Role> {
    let mut roles = Vec::new();
    if let Some(member) = members.values().find(|member| member.role_name == name) {
        let (principal_name, principal_type) = (member.principal_name.clone(), member.principal_type);
        roles = source.call(&ListRoles { principal_name, principal_type })?;
    }
    Ok(roles
        .into_iter()
        .find(|role| role.role_name == name)
        .unwrap_or(Role { role_name: name.into(), ..Default::default() }))
}

fn grant_role(target: &mut Metastore, membership: RolePrincipalGrant) -> Result<bool> {
    let RolePrincipalGrant { role_name, principal_name, principal_type, grant_option, .. } = membership;
    let (grantor, grantor_type) = (Some(membership.grantor_name), membership.grantor_principal_type);
    target.call(&GrantRole { role_name, principal_name, principal_type, grantor, grantor_type, grant_option })
}

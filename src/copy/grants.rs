//! Copies and compares privilege grants.

use std::collections::{BTreeMap, BTreeSet};

use super::metastore::Metastore;
use super::types::{Kind, Result};
use super::worker::{ChangeSet, CopyWorker, LabelMap};
use crate::wire::calls::*;
use crate::wire::hive::{HiveObjectPrivilege as Grant, *};

impl CopyWorker<'_> {
    /// Returns the labels of the target's grants before pruning, or an empty set if pruning is disabled.
    pub fn list_prunable_grants(&mut self) -> Result<BTreeSet<String>> {
        if !self.is_copying() || !self.job.options.permissions.prune {
            return Ok(BTreeSet::new());
        }
        let grants = self.try_operation(Kind::Grant, "*", |worker| read_grants(&mut worker.target))?;
        Ok(grants.unwrap_or_default().into_keys().collect())
    }

    /// Copies or compares the grants on `databases`. Elements of `prunable_grants` that are no longer in the target
    /// were dropped with their object or role.
    pub fn copy_grants(&mut self, databases: &[String], prunable_grants: &BTreeSet<String>) -> Result<()> {
        let is_whole_metastore = self.is_whole_metastore();
        self.try_operation(Kind::Grant, "*", |worker| {
            let (mut source, mut target) = worker.read_source_and_target(read_grants)?;
            worker.count_dropped(
                Kind::Grant,
                prunable_grants.iter().filter(|label| !target.contains_key(*label)).count(),
            );
            let is_in_scope = |grant: &Grant| match &grant.hive_object {
                Some(object) if !is_global(object) => {
                    let table = format!("{}.{}", object.db_name, object.object_name);
                    databases.contains(&object.db_name) && !worker.is_skipped(Kind::Table, &table)
                }
                _ => is_whole_metastore,
            };
            source.retain(|_, grant| is_in_scope(grant));
            target.retain(|_, grant| is_in_scope(grant));

            let changes = worker.compare(Kind::Grant, source, target.clone());
            if !changes.drop.is_empty() || !changes.replace.is_empty() {
                worker.revoke_and_replace(&changes, &target)?;
            }
            for (label, grant) in &changes.add {
                worker.write_object(Kind::Grant, label, |target| add_grant(target, grant))?;
            }
            Ok(())
        })
        .map(drop)
    }

    /// Applies the drops and replacements in `changes`. A revoke removes a privilege regardless of the grantor, so the
    /// unchanged grants in `original_grants` are then granted again.
    fn revoke_and_replace(&mut self, changes: &ChangeSet<Grant>, original_grants: &LabelMap<Grant>) -> Result<()> {
        let replaced_grants = changes.replace.iter().map(|(label, _, actual)| (label, actual));
        let revoked_grants =
            BTreeMap::from_iter(changes.drop.iter().map(|(label, actual)| (label, actual)).chain(replaced_grants));
        for (label, grant) in &revoked_grants {
            let privileges = PrivilegeBag { privileges: vec![(*grant).clone()] };
            self.try_operation(Kind::Grant, label, |worker| worker.target.call(&RevokePrivileges { privileges }))?;
        }
        let remaining_grants = read_grants(&mut self.target)?;
        self.count_dropped(
            Kind::Grant,
            changes.drop.iter().filter(|(label, _)| !remaining_grants.contains_key(label)).count(),
        );
        let mut grants_to_restore =
            Vec::from_iter(original_grants.iter().filter(|(label, _)| !revoked_grants.contains_key(label)));
        for (label, expected, actual) in &changes.replace {
            if !self.write_object(Kind::Grant, label, |target| add_grant(target, expected))? {
                grants_to_restore.push((label, actual));
            }
        }
        for (label, grant) in grants_to_restore.into_iter().filter(|(label, _)| !remaining_grants.contains_key(*label))
        {
            self.try_operation(Kind::Grant, label, |worker| add_grant(&mut worker.target, grant))?;
        }
        Ok(())
    }
}

fn add_grant(target: &mut Metastore, grant: &Grant) -> Result<bool> {
    target.call(&GrantPrivileges { privileges: PrivilegeBag { privileges: vec![grant.clone()] } })
}

pub fn describe_principal(kind: Option<PrincipalType>, name: &str) -> String {
    format!("{} {name}", kind.unwrap_or_default().name().to_lowercase())
}

/// Returns whether `grant` applies to one of `databases` in the catalog of `metastore`, or to an object in such a
/// database.
pub fn is_on_databases(metastore: &Metastore, grant: &Grant, databases: &[String]) -> bool {
    let object = grant.hive_object.as_ref().filter(|object| !is_global(object));
    object.is_some_and(|object| metastore.is_own_catalog(&object.cat_name) && databases.contains(&object.db_name))
}

fn is_global(object: &HiveObjectRef) -> bool {
    object.object_type == Some(HiveObjectType::GLOBAL)
}

pub fn list_grants(metastore: &mut Metastore) -> Result<Vec<Grant>> {
    let hive_object = HiveObjectRef { cat_name: metastore.get_catalog_field(), ..Default::default() };
    metastore.call(&ListPrivileges { principal_name: None, principal_type: None, hive_object })
}

/// Returns the global grants, and those in `metastore`'s catalog.
fn read_grants(metastore: &mut Metastore) -> Result<LabelMap<Grant>> {
    let mut grants = LabelMap::new();
    for mut grant in list_grants(metastore)? {
        let object = grant.hive_object.get_or_insert_default();
        object.values = object.values.take().filter(|values| !values.is_empty());
        if is_global(object) || metastore.is_own_catalog(&object.cat_name) {
            object.cat_name = metastore.get_catalog_field();
            grants.insert(build_label(&grant), grant);
        }
    }
    Ok(grants)
}

fn build_label(grant: &Grant) -> String {
    let (object_ref, grant_info) =
        (grant.hive_object.clone().unwrap_or_default(), grant.grant_info.clone().unwrap_or_default());
    let object = match object_ref.object_type {
        Some(HiveObjectType::GLOBAL) => "everything".into(),
        Some(HiveObjectType::DATABASE) => object_ref.db_name,
        _ => format!("{}.{}", object_ref.db_name, object_ref.object_name),
    };
    let partition = object_ref.values.map(|values| format!(" {values:?}")).unwrap_or_default();
    let column =
        if object_ref.column_name.is_empty() { String::new() } else { format!(", column {},", object_ref.column_name) };
    let (grantee, grantor) =
        (describe_principal(grant.principal_type, &grant.principal_name), grant_info.grantor.unwrap_or_default());
    format!("of {} on {object}{partition}{column} to {grantee} by {grantor}", grant_info.privilege.to_uppercase())
}

//! Resolves the catalog names of a session.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use super::binding::Binding;
use super::catalog::Catalog;
use super::error::{Error, Result};
use crate::flink::Options;
use crate::flink::syntax::quote_name;
use crate::warehouse::StorageSettings;

/// The name of the catalog that a session starts in.
pub const INITIAL_CATALOG: &str = "hive";
/// The name of Flink's built-in in-memory catalog.
const FLINK_CATALOG: &str = "default_catalog";

pub struct CatalogRegistry {
    storage: StorageSettings,
    /// The catalogs declared by `CREATE CATALOG`, by name. The value is `None` after `DROP CATALOG`.
    catalogs: BTreeMap<String, Option<Rc<Catalog>>>,
    /// The names of all `CREATE CATALOG` statements in the session's scripts, including statements not yet executed.
    reserved_names: BTreeSet<String>,
}

impl CatalogRegistry {
    pub fn new(storage: StorageSettings) -> Self {
        Self { storage, catalogs: BTreeMap::new(), reserved_names: BTreeSet::new() }
    }

    pub fn reserve_name(&mut self, name: &str) {
        self.reserved_names.insert(name.into());
    }

    pub fn create_catalog(&mut self, name: &str, options: &Options, session_uri: &str) -> Result<Rc<Catalog>> {
        self.reserve_name(name);
        if matches!(self.catalogs.get(name), Some(Some(_))) {
            return Err(Error::Exists(format_label(name)));
        }
        let mut catalog = Catalog::open(name, options, &self.storage)?;
        if catalog.tables.is_some() && catalog.uri.is_none() {
            catalog.binding = Binding::from_options(options, session_uri);
        }
        let catalog = Rc::new(catalog);
        self.catalogs.insert(name.into(), Some(catalog.clone()));
        Ok(catalog)
    }

    pub fn drop_catalog(&mut self, name: &str, current_catalog: &Rc<Catalog>) -> Result<()> {
        let entry = self.catalogs.get_mut(name).filter(|entry| entry.is_some());
        let entry = entry.ok_or_else(|| Error::Missing(format_label(name)))?;
        match entry.take_if(|catalog| !Rc::ptr_eq(catalog, current_catalog)) {
            Some(_) => Ok(()),
            None => Err(Error::for_object(
                format_label(name),
                "it is the current catalog; first switch to another with USE CATALOG",
            )),
        }
    }

    /// Returns the catalog `name`. If no catalog is declared, any name is assumed to refer to the session's metastore.
    pub fn find_catalog(&self, name: &str) -> Result<Rc<Catalog>> {
        let binding = match self.catalogs.get(name) {
            Some(entry) => return entry.clone().ok_or_else(|| Error::Missing(format_label(name))),
            None if name == FLINK_CATALOG => return Ok(Catalog::new_without_metastore().into()),
            None if name == INITIAL_CATALOG && self.reserved_names.contains(name) => {
                Binding::Assumed("its CREATE CATALOG has not run yet".into())
            }
            None if name == INITIAL_CATALOG => Binding::Confirmed,
            None if self.reserved_names.is_empty() => Binding::Assumed(format!(
                "it is not declared; if it is that metastore, add CREATE CATALOG {} WITH ('type' = 'hive')",
                quote_name(name)
            )),
            None => return Err(Error::Missing(format_label(name))),
        };
        Ok(Catalog { binding, ..Catalog::new_hive(&self.storage) }.into())
    }

    /// Returns the catalog names in alphabetical order.
    pub fn list_names(&self) -> BTreeSet<String> {
        let declared_names = self.catalogs.iter().filter(|(_, entry)| entry.is_some()).map(|(name, _)| name.clone());
        declared_names.chain((!self.catalogs.contains_key(INITIAL_CATALOG)).then(|| INITIAL_CATALOG.into())).collect()
    }
}

fn format_label(name: &str) -> String {
    format!("catalog {}", quote_name(name))
}

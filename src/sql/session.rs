//! The state that persists across statements: catalogs, the current database, and connections.

use std::collections::hash_map::Entry;
use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use super::ast::{Command, DatabaseName, Effect, Name, SessionAction, Statement};
use super::binding::Binding;
use super::catalog::Catalog;
use super::catalog_tables::TableOperations;
use super::error::{Error, Result};
use super::metastore::fetch_database;
use super::registry::{CatalogRegistry, INITIAL_CATALOG};
use super::skipped::SkippedWrites;
use crate::flink::syntax::quote_name;
use crate::flink::{Options, Table, Warnings};
use crate::secrets::sql::{mask_options, mask_query};
use crate::table::{TableName, mask_schema};
use crate::text::Output;
use crate::warehouse::StorageSettings;
use crate::wire::{Client, resolve_script_uri};

pub struct Session {
    uri: String,
    show_secrets: bool,
    /// The metastore connections by URI. Each connection is opened on first use.
    pub(super) clients: HashMap<String, Client>,
    catalogs: CatalogRegistry,
    /// The current catalog and database.
    pub(super) current: ResolvedDatabase,
    /// The values assigned by SET. They do not affect execution.
    settings: Options,
    skipped_writes: SkippedWrites,
    /// The catalog and name of each temporary table or view whose CREATE was skipped.
    temporary_tables: HashSet<(String, TableName)>,
    pub(super) warnings: Warnings,
}

/// The database that a name resolves to.
#[derive(Clone)]
pub(super) struct ResolvedDatabase {
    pub catalog_name: String,
    pub catalog: Rc<Catalog>,
    pub database: String,
}

/// The table, view or function that a name resolves to.
pub(super) struct ResolvedName {
    pub database: ResolvedDatabase,
    pub name: TableName,
}

impl ResolvedDatabase {
    /// Returns the default database of `catalog`.
    fn from_catalog(name: &str, catalog: Rc<Catalog>) -> Self {
        Self { catalog_name: name.into(), database: catalog.default_database.clone(), catalog }
    }

    /// Returns whether this database is in a Flink Hive catalog, the only catalog type that supports views.
    pub fn is_in_hive_catalog(&self) -> bool {
        self.catalog.tables.as_ref().is_some_and(|tables| tables.has_flink_views())
    }

    pub fn get_table_operations(&self) -> Result<&dyn TableOperations> {
        let name = quote_name(&self.catalog_name);
        let build_error = || Error::NeedsFlink(format!("catalog {name} is not stored in a metastore, so it"));
        self.catalog.tables.as_deref().ok_or_else(build_error)
    }
}

impl Session {
    /// Returns a session on the metastore at `uri`, which accesses Paimon tables on local disks only.
    pub fn new(uri: &str, show_secrets: bool) -> Self {
        Self::with_storage(uri, show_secrets, StorageSettings::LOCAL_ONLY)
    }

    pub fn with_storage(uri: &str, show_secrets: bool, storage: StorageSettings) -> Self {
        Self {
            current: ResolvedDatabase::from_catalog(INITIAL_CATALOG, Catalog::new_hive(&storage).into()),
            uri: uri.into(),
            show_secrets,
            clients: HashMap::new(),
            catalogs: CatalogRegistry::new(storage),
            settings: Options::new(),
            skipped_writes: SkippedWrites::default(),
            temporary_tables: HashSet::new(),
            warnings: Warnings::new(),
        }
    }

    pub fn database(&self) -> &str {
        &self.current.database
    }

    /// Validates `statements` before execution. An error includes the byte offset of the failing statement.
    pub fn prepare_script(&mut self, statements: &[Statement]) -> Result<(), (usize, Error)> {
        let mut skipped_writes = self.skipped_writes.clone();
        for statement in statements {
            self.check_skipped_writes(&mut skipped_writes, statement).map_err(|error| (statement.offset, error))?;
        }
        self.skipped_writes = skipped_writes;
        for statement in statements {
            if let Command::Session(SessionAction::CreateCatalog(name, _)) = &statement.command {
                self.catalogs.reserve_name(name);
            }
        }
        Ok(())
    }

    fn check_skipped_writes(&mut self, skipped_writes: &mut SkippedWrites, statement: &Statement) -> Result<()> {
        if skipped_writes.needs_views(statement) {
            skipped_writes.read_views(connect(&mut self.clients, &self.uri)?)?;
        }
        skipped_writes.check_statement(statement)?;
        skipped_writes.record_statement(statement);
        Ok(())
    }

    pub(super) fn track_temporary_table(&mut self, effect: &Effect) {
        let (Effect::CreatesTemporary(name) | Effect::DropsTemporary(name)) = effect else { return };
        // Ignore an unresolvable `name`: a missing catalog has no permanent table to shadow.
        let Ok(ResolvedName { database: resolved_database, name }) = self.resolve_name(name) else { return };
        let key = (resolved_database.catalog_name, name);
        match effect {
            Effect::CreatesTemporary(_) => self.temporary_tables.insert(key),
            _ => self.temporary_tables.remove(&key),
        };
    }

    /// Fails if `name` would resolve to a temporary table in Flink, so that the shadowed permanent table is not used.
    pub(super) fn check_not_temporary(
        &self,
        ResolvedName { database: resolved_database, name }: &ResolvedName,
    ) -> Result<()> {
        if self.temporary_tables.contains(&(resolved_database.catalog_name.clone(), name.clone())) {
            return Err(Error::for_object(
                name,
                "the name refers to a temporary table or view, whose CREATE was skipped",
            ));
        }
        Ok(())
    }

    pub(super) fn run_action(&mut self, action: &SessionAction) -> Result<Option<Output>> {
        match action {
            SessionAction::CreateCatalog(name, options) => self.create_catalog(name, options)?,
            SessionAction::DropCatalog(name) => self.catalogs.drop_catalog(name, &self.current.catalog)?,
            SessionAction::UseCatalog(name) => {
                self.current = ResolvedDatabase::from_catalog(name, self.catalogs.find_catalog(name)?)
            }
            SessionAction::UseDatabase(name) => {
                let resolved_database = self.resolve_database(name)?;
                if resolved_database.catalog.tables.is_some() {
                    fetch_database(self.get_client(&resolved_database)?, &resolved_database.database)?;
                }
                self.current = resolved_database;
            }
            SessionAction::Set(key, value) => _ = self.settings.insert(key.clone(), value.clone()),
            SessionAction::Reset(Some(key)) => _ = self.settings.remove(key),
            SessionAction::Reset(None) => self.settings.clear(),
            SessionAction::ShowSettings => {
                return Ok(Some(Output::from_pairs(self.mask_properties(self.settings.clone()))));
            }
            SessionAction::ShowCatalogs => {
                return Ok(Some(Output::from_names(&["catalog name"], self.catalogs.list_names())));
            }
            SessionAction::ShowCurrentCatalog => {
                return Ok(Some(Output::from_names(&["current catalog name"], [self.current.catalog_name.clone()])));
            }
            SessionAction::ShowCurrentDatabase => {
                return Ok(Some(Output::from_names(&["current database name"], [self.current.database.clone()])));
            }
        }
        Ok(None)
    }

    fn create_catalog(&mut self, name: &str, options: &Options) -> Result<()> {
        if let Binding::Assumed(cause) = &self.catalogs.create_catalog(name, options, &self.uri)?.binding {
            let name = quote_name(name);
            self.warnings
                .push(format!("catalog {name} is assumed to be --uri, so ALTER and DROP are rejected: {cause}"));
        }
        Ok(())
    }

    pub(super) fn resolve_database(&self, name: &DatabaseName) -> Result<ResolvedDatabase> {
        let mut resolved_database = self.current.clone();
        if let Some(catalog) = &name.catalog {
            resolved_database.catalog = self.catalogs.find_catalog(catalog)?;
            resolved_database.catalog_name.clone_from(catalog);
        }
        if let Some(database) = &name.database {
            resolved_database.database = database.to_lowercase();
        }
        Ok(resolved_database)
    }

    pub(super) fn resolve_name(&self, name: &Name) -> Result<ResolvedName> {
        let resolved_database = self.resolve_database(&name.parent)?;
        let name = TableName::new(&resolved_database.database, &name.name);
        Ok(ResolvedName { database: resolved_database, name })
    }

    /// Returns the connection to the metastore that stores `resolved_database`.
    pub(super) fn get_client(&mut self, resolved_database: &ResolvedDatabase) -> Result<&mut Client> {
        resolved_database.get_table_operations()?;
        resolved_database.catalog.binding.check_access(&resolved_database.catalog_name)?;
        let uri = resolved_database
            .catalog
            .uri
            .as_ref()
            .map_or(Ok(&*self.uri), |catalog_uri| resolve_script_uri(catalog_uri, &self.uri))?;
        connect(&mut self.clients, uri)
    }

    /// Masks the secrets in `properties`, unless `show_secrets` is set.
    pub(super) fn mask_properties(&self, mut properties: Options) -> Options {
        if !self.show_secrets {
            mask_options(&mut properties);
        }
        properties
    }

    /// Masks the secrets in `table`, unless `show_secrets` is set.
    pub(super) fn mask_table(&self, mut table: Table) -> Table {
        if !self.show_secrets {
            mask_schema(&mut table);
        }
        table
    }

    /// Masks the secrets in `sql`, unless `show_secrets` is set.
    pub(super) fn mask_sql(&self, sql: &str) -> String {
        if self.show_secrets { sql.into() } else { mask_query(sql) }
    }
}

/// Returns the connection to `uri` from `clients`, opening and caching it if absent.
fn connect<'a>(clients: &'a mut HashMap<String, Client>, uri: &str) -> Result<&'a mut Client> {
    Ok(match clients.entry(uri.into()) {
        Entry::Occupied(entry) => entry.into_mut(),
        Entry::Vacant(entry) => entry.insert(Client::connect(uri)?),
    })
}

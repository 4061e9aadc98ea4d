//! Catalogs: the namespaces that contain databases. Clients without catalog support use the `hive` catalog.
//!
//! As in Hive, a catalog's location is validated but not normalized.

use uuid::Uuid;

use super::attempt::AttemptResult;
use super::databases::StoredDatabase;
use super::record::{Action, Subject};
use super::write::{WriteAction, WriteObject};
use super::write_attempt::WriteAttempt;
use super::{Catalog, CatalogName, Entity, Error, Result, names};
use crate::store::EntryKind;
use crate::store::{Id, ReadTxn};
use crate::warehouse::Location;
use crate::wire::Codec;
use crate::wire::hive::{self, ChangeDetail, Database, PrincipalType};

/// The owner id of entries that belong to no database or table.
pub(super) const SERVER: Id = 0;

fn load_stored_catalog(txn: &ReadTxn, name: &CatalogName) -> Result<hive::Catalog> {
    let body = txn
        .get_entry(SERVER, EntryKind::Catalog, name.as_str())?
        .ok_or_else(|| Error::NotFound(Entity::Catalog, format!("catalog {name}")))?;
    Ok(hive::Catalog::decode(&body)?)
}

impl Catalog {
    /// Creates the store's UUID, the default catalog and the built-in roles, unless they already exist.
    pub(super) fn initialize(&self) -> Result<()> {
        self.run_operation(WriteAction::Initialize, &[WriteObject::Server], |attempt| {
            // A dry run predicts an empty store, and would therefore lock the whole default catalog.
            if attempt.txn.is_dry_run() {
                return Ok(());
            }
            self.initialize_retention_clock(attempt.txn)?;
            if attempt.txn.get_entry(SERVER, EntryKind::Identity, "uuid")?.is_some() {
                return Ok(attempt.txn.set_missing_origins(self.shared.store.get_instance_id())?);
            }
            attempt.txn.put_entry(SERVER, EntryKind::Identity, "uuid", &Uuid::new_v4().to_string().encode())?;
            let name = CatalogName::or_default(None);
            let catalog = hive::Catalog {
                name: name.to_string(),
                description: Some("Default catalog for Hive".into()),
                ..Default::default()
            };
            attempt.add_catalog(&name, catalog, self.warehouse().root())?;
            Ok(attempt.add_built_in_roles()?)
        })
    }

    /// Returns the UUID that identifies this store.
    pub fn get_uuid(&self) -> Result<String> {
        self.look_up(|txn| {
            Ok(String::decode(&txn.get_entry(SERVER, EntryKind::Identity, "uuid")?.unwrap_or_default())?)
        })
    }

    pub fn list_catalog_names(&self) -> Result<Vec<String>> {
        self.look_up(|txn| {
            Ok(txn.list_entries(SERVER, EntryKind::Catalog, "")?.into_iter().map(|(name, _)| name).collect())
        })
    }

    pub fn get_catalog(&self, name: &CatalogName) -> Result<hive::Catalog> {
        self.look_up(|txn| self.load_catalog(txn, name))
    }

    pub(super) fn load_catalog(&self, txn: &ReadTxn, name: &CatalogName) -> Result<hive::Catalog> {
        let mut catalog = load_stored_catalog(txn, name)?;
        // The default catalog uses the server's warehouse setting until a client sets its location.
        catalog.location_uri.get_or_insert_with(|| self.warehouse().root().clone().into());
        Ok(catalog)
    }

    pub fn create_catalog(&self, catalog: hive::Catalog) -> Result<()> {
        let name = CatalogName::new(&catalog.name);
        names::validate_name("catalog", name.as_str())?;
        self.run_operation(WriteAction::CreateCatalog, &[WriteObject::Catalog(&name)], |attempt| {
            if attempt.txn.get_entry(SERVER, EntryKind::Catalog, name.as_str())?.is_some() {
                return Err(Error::AlreadyExists(Entity::Catalog, format!("catalog {name}")).into());
            }
            let location = attempt.parse_optional_location(catalog.location_uri.as_deref())?;
            let location =
                location.ok_or_else(|| Error::InvalidObject(format!("catalog {name} requires a location")))?;
            let catalog = hive::Catalog { name: name.to_string(), ..catalog.clone() };
            attempt.add_catalog(&name, catalog, &location)
        })
    }

    /// Updates the description, location and properties that are set in `new_catalog`. No files are moved.
    pub fn alter_catalog(&self, name: &CatalogName, new_catalog: hive::Catalog) -> Result<()> {
        self.run_operation(WriteAction::AlterCatalog, &[WriteObject::Catalog(name)], |attempt| {
            let old_catalog = self.load_catalog(attempt.txn, name)?;
            if CatalogName::new(&new_catalog.name) != *name {
                return Err(Error::InvalidOperation(format!("catalog {name} cannot be renamed")).into());
            }
            let location = attempt.parse_optional_location(new_catalog.location_uri.as_deref())?;
            let stored_catalog = load_stored_catalog(attempt.txn, name)?;
            let altered_catalog = hive::Catalog {
                description: new_catalog.description.clone().or(stored_catalog.description),
                location_uri: location.and(new_catalog.location_uri.clone()).or(stored_catalog.location_uri),
                parameters: new_catalog.parameters.clone().or(stored_catalog.parameters),
                ..stored_catalog
            };
            attempt.txn.put_entry(SERVER, EntryKind::Catalog, name.as_str(), &altered_catalog.encode())?;
            let catalog = Some(self.load_catalog(attempt.txn, name)?);
            let detail = ChangeDetail { catalog, old_catalog: Some(old_catalog), ..Default::default() };
            Ok(attempt.record_change(Action::Event(WriteAction::AlterCatalog), Subject::Catalog(name), &detail)?)
        })
    }

    /// Drops the catalog `name`, which must contain only its empty `default` database.
    pub fn drop_catalog(&self, name: &CatalogName) -> Result<()> {
        if name.is_default() {
            return Err(Error::Forbidden(format!("the default catalog, {name}, cannot be dropped")));
        }
        self.run_operation(WriteAction::DropCatalog, &[WriteObject::Catalog(name)], |attempt| {
            let catalog = self.load_catalog(attempt.txn, name)?;
            let default_database = name.default_database();
            if let Some(other) = attempt
                .txn
                .list_database_names(name.as_str())?
                .iter()
                .find(|database| *database != default_database.name())
            {
                return Err(Error::InvalidOperation(format!(
                    "catalog {name} is not empty: it contains database {other}"
                ))
                .into());
            }
            if let Some(database) = StoredDatabase::find(attempt.txn, &default_database)? {
                attempt.drop_database(&database, false, false)?;
                attempt.prune_database_directory(&database.location, database.is_created_by_server)?;
            }
            attempt.txn.delete_entry(SERVER, EntryKind::Catalog, name.as_str())?;
            let detail = ChangeDetail { catalog: Some(catalog), ..Default::default() };
            Ok(attempt.record_change(Action::Event(WriteAction::DropCatalog), Subject::Catalog(name), &detail)?)
        })
    }
}

impl WriteAttempt<'_> {
    /// Stores `catalog`, and creates its `default` database at `location`.
    fn add_catalog(
        &mut self,
        name: &CatalogName,
        mut catalog: hive::Catalog,
        location: &Location,
    ) -> AttemptResult<()> {
        catalog.create_time = Some(self.resolve_creation_time(catalog.create_time.unwrap_or(0)));
        self.txn.put_entry(SERVER, EntryKind::Catalog, name.as_str(), &catalog.encode())?;
        // A new store's notification log starts empty, as Hive's does.
        let build_action = if name.is_default() { Action::Internal } else { Action::Event };
        let detail = ChangeDetail { catalog: Some(catalog), ..Default::default() };
        self.record_change(build_action(WriteAction::CreateCatalog), Subject::Catalog(name), &detail)?;
        let database = Database {
            description: Some(match name.is_default() {
                true => "Default Hive database".into(),
                false => format!("Default database for catalog {name}"),
            }),
            owner_name: Some("public".into()),
            owner_type: Some(PrincipalType::ROLE),
            ..Default::default()
        };
        self.add_database(&name.default_database(), database, location, build_action(WriteAction::CreateDatabase))
    }
}

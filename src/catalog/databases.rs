//! Creates, reads, alters and drops databases.

use super::attempt::AttemptResult;
use super::files::Depth;
use super::record::{Action, Subject};
use super::write::{WriteAction, WriteObject};
use super::write_attempt::WriteAttempt;
use super::{Catalog, CatalogName, DatabaseName, Entity, Error, Result, names};
use crate::filter::Pattern;
use crate::store::{DatabaseRow, Id, ReadTxn, WriteTxn};
use crate::warehouse::{CanonicalPath, Location};
use crate::wire::hive::{ChangeDetail, Database, DatabaseType, HiveObjectRef, HiveObjectType};
use crate::wire::{Codec, Encoded};

pub(super) struct StoredDatabase {
    pub name: DatabaseName,
    pub id: Id,
    pub location: Location,
    pub path: CanonicalPath,
    pub is_created_by_server: bool,
    pub database: Database,
}

fn build_not_found_error(name: &DatabaseName) -> Error {
    Error::NotFound(Entity::Database, format!("database {name}"))
}

fn find_row(txn: &ReadTxn, name: &DatabaseName) -> Result<Option<DatabaseRow>> {
    Ok(txn.get_database(name.catalog().as_str(), name.name())?)
}

impl StoredDatabase {
    pub fn find(txn: &ReadTxn, name: &DatabaseName) -> Result<Option<Self>> {
        let Some(DatabaseRow { id, location, path, is_created_by_server, body }) = find_row(txn, name)? else {
            return Ok(None);
        };
        let (location, path) = (Location::from_trusted(location), CanonicalPath::from_trusted(path));
        Ok(Some(Self {
            name: name.clone(),
            id,
            location,
            path,
            is_created_by_server,
            database: Database::decode(&body)?,
        }))
    }

    pub fn load(txn: &ReadTxn, name: &DatabaseName) -> Result<Self> {
        Self::find(txn, name)?.ok_or_else(|| build_not_found_error(name))
    }

    /// Returns the location, followed by the managed location if there is one.
    pub fn get_locations(&self) -> Vec<Location> {
        [self.location.clone()]
            .into_iter()
            .chain(self.database.managed_location_uri.iter().map(Location::from_trusted))
            .collect()
    }

    fn save(&mut self, txn: &WriteTxn) -> Result<()> {
        self.database.name = self.name.name().into();
        self.database.cat_name = Some(self.name.catalog().to_string());
        self.database.location_uri = Some(self.location.clone().into());
        let row = DatabaseRow {
            id: self.id,
            location: self.location.clone().into(),
            path: self.path.clone().into(),
            is_created_by_server: self.is_created_by_server,
            body: self.database.encode(),
        };
        Ok(txn.put_database(self.name.catalog().as_str(), self.name.name(), &row)?)
    }
}

impl Catalog {
    pub fn get_database(&self, name: &DatabaseName) -> Result<Encoded<Database>> {
        self.look_up(|txn| {
            Ok(Encoded::from_bytes_unchecked(find_row(txn, name)?.ok_or_else(|| build_not_found_error(name))?.body))
        })
    }

    pub fn list_database_names(&self, catalog: &CatalogName, pattern: &Pattern) -> Result<Vec<String>> {
        self.look_up(|txn| list_matching_names(txn, catalog, pattern))
    }

    pub fn list_databases(&self, catalog: &CatalogName, pattern: &Pattern) -> Result<Vec<Database>> {
        self.read(|txn| {
            let load_database = |name: &String| Ok(StoredDatabase::load(txn, &catalog.database(name))?.database);
            txn.map_prefetched(&list_matching_names(txn, catalog, pattern)?, load_database)
        })
    }

    pub fn create_database(&self, database: Database) -> Result<()> {
        let name = CatalogName::or_default(database.cat_name.as_deref()).database(&database.name);
        names::validate_name("database", name.name())?;
        if database.r#type == Some(DatabaseType::REMOTE) {
            return Err(Error::unsupported("remote databases"));
        }
        self.run_operation(WriteAction::CreateDatabase, &[WriteObject::Database(&name)], |attempt| {
            let catalog = self.load_catalog(attempt.txn, name.catalog()).map_err(Error::into_reference_error)?;
            if find_row(attempt.txn, &name)?.is_some() {
                return Err(Error::AlreadyExists(Entity::Database, format!("database {name}")).into());
            }
            let catalog_location = Location::parse(&catalog.location_uri.unwrap_or_default(), self.warehouse().root())?;
            let location = attempt.parse_optional_location(database.location_uri.as_deref())?;
            let location = location.unwrap_or_else(|| catalog_location.join(&format!("{}.db", name.name())));
            attempt.add_database(&name, database.clone(), &location, Action::Event(WriteAction::CreateDatabase))
        })
    }

    /// Replaces the properties, and updates the owner, description and locations that are set in `new_database`. No
    /// files are moved.
    pub fn alter_database(&self, name: &DatabaseName, new_database: Database) -> Result<()> {
        self.run_operation(WriteAction::AlterDatabase, &[WriteObject::Database(name)], |attempt| {
            let mut stored_database = StoredDatabase::load(attempt.txn, name)?;
            if !new_database.name.is_empty() && names::normalize(&new_database.name) != name.name() {
                return Err(Error::InvalidRequest(format!("database {name} cannot be renamed")).into());
            }
            let old_database = stored_database.database.clone();
            if let Some(location) = attempt
                .parse_optional_location(new_database.location_uri.as_deref())?
                .filter(|location| *location != stored_database.location)
            {
                let status = attempt.get_status(&location, Depth::CanonicalPath)?;
                attempt.use_path(status)?;
                (stored_database.path, stored_database.is_created_by_server) = (status.path.clone(), false);
                stored_database.location = location;
            }
            let managed_location = attempt.parse_optional_location(new_database.managed_location_uri.as_deref())?;
            if let Some(location) = managed_location
                .as_ref()
                .filter(|location| Some(location.as_str()) != old_database.managed_location_uri.as_deref())
            {
                attempt.use_path(attempt.get_status(location, Depth::CanonicalPath)?)?;
            }
            let managed_location = managed_location.map(String::from);
            // `skep copy` sends the complete database, so omitted fields are cleared.
            let defaults = if self.is_copying { Database::default() } else { old_database.clone() };
            stored_database.database = Database {
                create_time: attempt
                    .get_copied_time(new_database.create_time.unwrap_or(0))
                    .or(old_database.create_time),
                parameters: new_database.parameters.clone(),
                owner_name: new_database.owner_name.clone().or(defaults.owner_name),
                owner_type: new_database.owner_type.or(defaults.owner_type),
                description: new_database
                    .description
                    .clone()
                    .filter(|description| !description.is_empty())
                    .or(defaults.description),
                managed_location_uri: managed_location.or(defaults.managed_location_uri),
                ..old_database.clone()
            };
            stored_database.save(attempt.txn)?;
            let detail = ChangeDetail {
                database: Some(stored_database.database),
                old_database: Some(old_database),
                ..Default::default()
            };
            Ok(attempt.record_change(Action::Event(WriteAction::AlterDatabase), Subject::Database(name), &detail)?)
        })
    }

    pub fn drop_database(&self, name: &DatabaseName, delete_data: bool, cascade: bool) -> Result<()> {
        if name.is_default() && name.catalog().is_default() {
            return Err(Error::forbidden("the default database cannot be dropped"));
        }
        self.run_operation(WriteAction::DropDatabase, &[WriteObject::Database(name)], |attempt| {
            attempt.drop_database(&StoredDatabase::load(attempt.txn, name)?, delete_data, cascade)
        })
    }
}

pub(super) fn list_matching_names(txn: &ReadTxn, catalog: &CatalogName, pattern: &Pattern) -> Result<Vec<String>> {
    let mut names = txn.list_database_names(catalog.as_str())?;
    names.retain(|name| pattern.matches(name));
    Ok(names)
}

impl WriteAttempt<'_> {
    pub fn add_database(
        &mut self,
        name: &DatabaseName,
        mut database: Database,
        location: &Location,
        action: Action,
    ) -> AttemptResult<()> {
        let status = self.get_status(location, Depth::FileType)?;
        self.create_directory(status)?;
        let managed_location = self.parse_optional_location(database.managed_location_uri.as_deref())?;
        if let Some(managed_location) = &managed_location {
            self.create_directory(self.get_status(managed_location, Depth::FileType)?)?;
        }
        database.managed_location_uri = managed_location.map(String::from);
        database.create_time = Some(self.resolve_creation_time(database.create_time.unwrap_or(0)));
        let privileges = database.privileges.take();
        let (location, path) = (location.clone(), status.path.clone());
        let mut stored_database = StoredDatabase {
            name: name.clone(),
            id: self.txn.allocate_id()?,
            location,
            path,
            is_created_by_server: status.is_missing(),
            database,
        };
        stored_database.save(self.txn)?;
        let object = HiveObjectRef {
            object_type: Some(HiveObjectType::DATABASE),
            cat_name: stored_database.database.cat_name.clone(),
            db_name: name.name().into(),
            ..Default::default()
        };
        self.grant_initial_privileges(&object, privileges)?;
        let detail = ChangeDetail { database: Some(stored_database.database), ..Default::default() };
        Ok(self.record_change(action, Subject::Database(name), &detail)?)
    }
}

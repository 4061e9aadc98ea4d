//! Handlers for the catalog and database methods.

use super::arguments::parse_pattern;
use crate::catalog::{CatalogName, DatabaseName, Error, Result};
use crate::filter::Pattern;
use crate::server::auth::Role::{Reader, Writer};
use crate::server::thrift::names::{ParseDatabaseName, split_catalog};
use crate::server::thrift::routes::Routes;
use crate::wire::calls::*;
use crate::wire::hive::*;

pub(super) fn register_routes(routes: &mut Routes) {
    routes.add_write(Writer, |session, call: CreateCatalog| {
        session.catalog.create_catalog(call.request.catalog.unwrap_or_default())
    });
    routes.add_write(Writer, |session, AlterCatalog { request }| {
        session.catalog.alter_catalog(&CatalogName::new(&request.name), request.new_cat.unwrap_or_default())
    });
    routes.add_lookup(Reader, |session, call: GetCatalog| {
        Ok(GetCatalogResponse { catalog: Some(session.catalog.get_catalog(&CatalogName::new(&call.request.name))?) })
    });
    routes.add_lookup(Reader, |session, _: GetCatalogs| {
        Ok(GetCatalogsResponse { names: session.catalog.list_catalog_names()? })
    });
    routes.add_write(Writer, |session, DropCatalog { request }| {
        ignore_not_found(request.if_exists, session.catalog.drop_catalog(&CatalogName::new(&request.name)))
    });

    routes.add_write(Writer, |session, call: CreateDatabase| session.catalog.create_database(call.database));
    routes.add_write(Writer, |session, call: CreateDatabaseReq| {
        session.catalog.create_database(build_database(call.request))
    });

    routes.add_lookup(Reader, |session, call: GetDatabase| {
        session.catalog.get_database(&DatabaseName::parse(&call.name)?)
    });
    routes.add_lookup(Reader, |session, GetDatabaseReq { request }| {
        session.catalog.get_database(&DatabaseName::parse_in_catalog(&request.cat_name, &request.name)?)
    });
    routes.add_read(Reader, |session, _: GetAllDatabases| {
        session.catalog.list_database_names(&CatalogName::or_default(None), &Pattern::any())
    });
    routes.add_read(Reader, |session, call: GetDatabases| {
        let (catalog, pattern) = parse_database_pattern(None, call.pattern.as_deref())?;
        session.catalog.list_database_names(&catalog, &pattern)
    });
    routes.add_read(Reader, |session, GetDatabasesReq { request }| {
        let (catalog, pattern) = parse_database_pattern(request.cat_name.as_deref(), request.pattern.as_deref())?;
        Ok(GetDatabaseObjectsResponse { databases: session.catalog.list_databases(&catalog, &pattern)? })
    });

    routes.add_write(Writer, |session, call: AlterDatabase| {
        session.catalog.alter_database(&DatabaseName::parse(&call.db_name)?, call.db)
    });
    routes.add_write(Writer, |session, AlterDatabaseReq { request }| {
        session.catalog.alter_database(
            &DatabaseName::parse_in_catalog(&request.new_db.cat_name, &request.old_db_name)?,
            request.new_db,
        )
    });

    routes.add_write(Writer, |session, call: DropDatabase| {
        session.catalog.drop_database(&DatabaseName::parse(&call.name)?, call.delete_data, call.cascade)
    });
    routes.add_write(Writer, |session, DropDatabaseReq { request }| {
        let name = DatabaseName::parse_in_catalog(&request.cat_name, &request.name)?;
        ignore_not_found(
            request.ignore_unknown_db,
            session.catalog.drop_database(&name, request.delete_data, request.cascade),
        )
    });
}

/// Parses a database name pattern, which may start with `@catalog#`.
pub(super) fn parse_database_pattern(catalog: Option<&str>, text: Option<&str>) -> Result<(CatalogName, Pattern)> {
    let (catalog, text) = split_catalog(text.unwrap_or("*"), catalog)?;
    Ok((catalog, parse_pattern(text)?))
}

fn ignore_not_found(if_exists: bool, result: Result<()>) -> Result<()> {
    if if_exists && matches!(result, Err(Error::NotFound(..))) { Ok(()) } else { result }
}

fn build_database(request: CreateDatabaseRequest) -> Database {
    Database {
        name: request.db_name,
        cat_name: request.cat_name,
        description: request.description,
        location_uri: request.location_uri,
        managed_location_uri: request.managed_location_uri,
        parameters: request.parameters.unwrap_or_default(),
        privileges: request.privileges,
        owner_name: request.owner_name,
        owner_type: request.owner_type,
        r#type: request.r#type,
        ..Default::default()
    }
}

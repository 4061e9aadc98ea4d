//! Handlers for the Skep-specific methods on Paimon tables.

use crate::catalog::{DatabaseName, Error, TableName};
use crate::server::auth::Role::Writer;
use crate::server::thrift::names::{ParseDatabaseName, ParseTableName};
use crate::server::thrift::routes::Routes;
use crate::wire::calls::*;

pub(super) fn register_routes(routes: &mut Routes) {
    routes.add_read(Writer, |session, call: SkepListPaimonTables| {
        session.context.syncer.list_tables(&session.catalog, call.warehouse.as_deref()).map_err(Error::unavailable)
    });
    routes.add_write(Writer, |session, SkepSyncPaimonTable { table, check }| {
        let name = TableName::parse_in_catalog(&table.cat_name, &table.db_name, &table.table_name)?;
        let drift = match &table.unregistered_location {
            Some(location) => session.context.syncer.register_table(&session.catalog, &name, location, check),
            None => session.context.syncer.sync_table(&session.catalog, &name, check),
        };
        drift.map_err(Error::unavailable)
    });
    routes
        .add_read(Writer, |session, call: SkepListDirectoryUsers| session.catalog.list_directory_users(&call.location));
    routes.add_write(Writer, |session, call: SkepDropTable| {
        session.catalog.drop_table_and_files(&TableName::parse(&call.db_name, &call.table_name)?)
    });
    routes.add_write(Writer, |session, call: SkepDropDatabaseCascade| {
        session.catalog.drop_database_and_files(&DatabaseName::parse(&call.name)?)
    });
}

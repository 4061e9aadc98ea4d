//! Handlers that list table versions, restore tables, and erase secrets from table history.

use super::arguments::parse_limit;
use crate::catalog::{DatabaseName, TableName};
use crate::server::auth::Role::{Admin, Reader};
use crate::server::thrift::names::ParseTableName;
use crate::server::thrift::routes::Routes;
use crate::wire::add_catalog_prefix;
use crate::wire::calls::*;

pub(super) fn register_routes(routes: &mut Routes) {
    routes.add_read(Reader, |session, call: SkepGetTableHistory| {
        let name = TableName::parse(&call.db_name, &call.table_name)?;
        session.catalog.get_history(&name, call.dropped_id, call.before, parse_limit(call.limit).unwrap_or(usize::MAX))
    });
    routes.add_write(Admin, |session, call: SkepRestoreTable| {
        let name = TableName::parse(&call.db_name, &call.table_name)?;
        match call.version {
            Some(version) => session.catalog.revert_table(&name, version),
            None => session.catalog.undrop_table(&name),
        }
    });
    routes.add_read(Reader, |session, call: SkepListDroppedTables| {
        let name =
            (!call.table_name.is_empty()).then(|| TableName::parse(&call.db_name, &call.table_name)).transpose()?;
        let cursor = call.after.map(|table| (table.dropped_at, table.id));
        let limit = parse_limit(call.limit).unwrap_or(usize::MAX);
        let mut tables = session.catalog.list_dropped_tables(name.as_ref(), cursor, limit)?;
        for table in &mut tables {
            let database = DatabaseName::from_dotted(&table.db_name);
            table.db_name = add_catalog_prefix(database.catalog().as_str(), database.name());
        }
        Ok(tables)
    });
    routes.add_write(Admin, |session, call: SkepUndropTable| {
        session.catalog.undrop_table_by_id(&TableName::parse(&call.db_name, &call.table_name)?, call.id)
    });
    routes.add_write(Admin, |session, call: SkepEraseSecret| session.catalog.erase_secret(&call.secret));
    routes.add_write(Admin, |session, call: SkepEraseReplacedSecrets| {
        session.catalog.erase_replaced_secrets(&TableName::parse(&call.db_name, &call.table_name)?)
    });
}

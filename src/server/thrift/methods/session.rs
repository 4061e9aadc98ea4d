//! Handlers for the session, configuration and health methods, and for the Skep-specific methods of `skep copy`.

use std::time::UNIX_EPOCH;

use crate::catalog::{CatalogName, Error, Result, TableName};
use crate::filter::name::DEFAULT_PARTITION;
use crate::server::auth::Role::{Admin, Reader};
use crate::server::session::Session;
use crate::server::thrift::names::ParseTableName;
use crate::server::thrift::routes::Routes;
use crate::warehouse::{CanonicalPath, Location};
use crate::wire::calls::*;
use crate::wire::hive::{FbStatus, TableInventory};

pub(super) fn register_routes(routes: &mut Routes) {
    routes.add_inline(Reader, |session, call: SetUgi| {
        session.set_unverified_user(call.user_name)?;
        Ok(call.group_names)
    });
    routes.add_inline(Admin, |session, _: SkepBeginCopy| {
        session.catalog = session.catalog.for_copying();
        Ok(())
    });
    routes.add_read(Reader, get_table_inventory);
    routes.add_write(Admin, |session, call: SkepUnmarkPartition| {
        session.catalog.unmark_load_done(&TableName::parse(&call.db_name, &call.table_name)?, &call.part_name)
    });
    routes.add_read(Reader, count_dropped_tables);
    routes.add_read(Reader, select_unmanaged_paths);
    routes.add_inline(Reader, get_config_value);
    routes.add_inline(Reader, |session, call: GetMetaConf| session.get_setting(&call.key).map(String::from));
    routes.add_inline(Reader, |session, call: SetMetaConf| session.set_setting(&call.key, call.value));
    routes.add_lookup(Reader, |session, _: GetMetastoreDbUuid| session.catalog.get_uuid());
    routes.add_inline(Reader, |_, _: GetName| Ok("Skep".to_owned()));
    routes.add_inline(Reader, |_, _: GetVersion| Ok(env!("CARGO_PKG_VERSION").to_owned()));
    routes.add_inline(Reader, |_, _: GetStatus| Ok(FbStatus::ALIVE));
    routes.add_inline(Reader, |session, _: AliveSince| {
        Ok(session.context.options.monitor.started_at.duration_since(UNIX_EPOCH).unwrap_or_default().as_secs() as i64)
    });
    // Skep's caches are never stale, so there is nothing to flush.
    routes.add_inline(Reader, |_, _: FlushCache| Ok(()));
    // Java clients call `shutdown` when they close a connection. The call must not stop the server.
    routes.add_inline(Reader, |_, _: Shutdown| Ok(()));
}

fn get_table_inventory(session: &mut Session, call: SkepGetTableInventory) -> Result<TableInventory> {
    let name = TableName::parse(&call.db_name, &call.table_name)?;
    let statistics = session.catalog.list_statistics_series(&name)?;
    Ok(TableInventory { statistics, marked_partitions: session.catalog.list_marked_partitions(&name)? })
}

fn count_dropped_tables(session: &mut Session, call: SkepCountDroppedTables) -> Result<i64> {
    let catalog = CatalogName::or_default(call.cat_name.as_deref());
    let is_selected = |name: &TableName| {
        *name.catalog() == catalog
            && (call.db_names.is_empty() || call.db_names.iter().any(|database| database == name.database().name()))
    };
    Ok(session.catalog.list_recent_drops(i32::MAX as usize)?.iter().filter(|(name, _)| is_selected(name)).count()
        as i64)
}

fn select_unmanaged_paths(session: &mut Session, call: SkepSelectUnmanagedPaths) -> Result<Vec<String>> {
    let warehouse = session.catalog.warehouse();
    let (roots, mut unmanaged_paths) = (warehouse.get_canonical_roots(), Vec::new());
    for text in call.locations {
        let location = Location::parse(&text, warehouse.root())?;
        let path = warehouse.canonicalize(&location).unwrap_or_else(|_| CanonicalPath::from_unresolved(&location));
        if roots.iter().all(|root| path.relative_to(root).is_none()) {
            unmanaged_paths.push(text);
        }
    }
    Ok(unmanaged_paths)
}

fn get_config_value(session: &mut Session, call: GetConfigValue) -> Result<String> {
    let key = call.name.as_str();
    if !["hive", "hdfs", "mapred", "metastore"].iter().any(|prefix| key.starts_with(prefix)) {
        return Err(Error::InvalidRequest(format!("{key} is not a setting that clients can read")));
    }
    Ok(match key.strip_prefix("hive.").unwrap_or(key) {
        "metastore.warehouse.dir" => session.catalog.warehouse().root().to_string(),
        "exec.default.partition.name" | "metastore.default.partition.name" => DEFAULT_PARTITION.into(),
        _ => session.get_setting(key).map_or_else(|_| call.default_value.unwrap_or_default(), String::from),
    })
}

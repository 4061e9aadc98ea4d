//! Handlers for the column statistics and runtime statistics methods.

use crate::catalog::{Entity, Error, Result, Selection, StatisticsScope, TableName};
use crate::server::auth::Role::{Reader, Writer};
use crate::server::session::Session;
use crate::server::thrift::names::{ParseTableName, normalize_names};
use crate::server::thrift::routes::Routes;
use crate::wire::calls::*;
use crate::wire::hive::*;

pub(super) fn register_routes(routes: &mut Routes) {
    routes.add_write(Writer, |session, call: AddRuntimeStats| session.catalog.add_runtime_statistic(call.stat));
    routes.add_read(Reader, |session, GetRuntimeStats { request }| {
        session.catalog.list_runtime_statistics(request.max_weight, request.max_create_time)
    });

    routes.add_write(Writer, |session, call: UpdateTableColumnStatistics| {
        update_column_statistics(session, call.stats_obj, true)
    });
    routes.add_write(Writer, |session, call: UpdatePartitionColumnStatistics| {
        update_column_statistics(session, call.stats_obj, false)
    });
    routes.add_write(Writer, |session, call: UpdateTableColumnStatisticsReq| {
        update_statistics(session, call.request).map(|result| SetPartitionsStatsResponse { result })
    });
    routes.add_write(Writer, |session, call: UpdatePartitionColumnStatisticsReq| {
        update_statistics(session, call.request).map(|result| SetPartitionsStatsResponse { result })
    });
    routes.add_write(Writer, |session, call: SetAggrStatsFor| update_statistics(session, call.request));

    routes.add_lookup(Reader, |session, call: GetTableColumnStatistics| {
        get_statistics(session, &build_column_scope(&call.db_name, &call.table_name, "", call.col_name)?, None)
    });
    routes.add_lookup(Reader, |session, call: GetPartitionColumnStatistics| {
        get_statistics(
            session,
            &build_column_scope(&call.db_name, &call.table_name, "", call.col_name)?,
            Some(&call.part_name),
        )
    });
    routes.add_lookup(Reader, |session, GetTableStatisticsReq { request }| {
        let table = TableName::parse_in_catalog(&request.cat_name, &request.db_name, &request.table_name)?;
        let result = session
            .catalog
            .get_statistics(&StatisticsScope::new(table, request.engine.as_deref(), Some(&request.col_names)), None);
        Ok(TableStatsResult {
            table_stats: default_if_not_found(result.map(|statistics| statistics.stats_obj))?,
            is_stats_compliant: Some(true),
        })
    });
    routes.add_read(Reader, |session, GetPartitionsStatisticsReq { request }| {
        let part_stats = default_if_not_found(
            session.catalog.list_partition_statistics(&build_request_scope(&request)?, &request.part_names),
        )?;
        let other_fields = PartitionsStatsResult { is_stats_compliant: Some(true), ..Default::default() };
        Ok(part_stats.into_field_with(PartitionsStatsResult::PART_STATS_FIELD, &other_fields))
    });
    routes.add_read(Reader, |session, GetAggrStatsFor { request }| {
        default_if_not_found(session.catalog.aggregate_statistics(&build_request_scope(&request)?, &request.part_names))
    });

    routes.add_write(Writer, |session, call: DeleteTableColumnStatistics| {
        delete_statistics(
            session,
            &build_column_scope(&call.db_name, &call.table_name, &call.engine, call.col_name)?,
            None,
        )
    });
    routes.add_write(Writer, |session, call: DeletePartitionColumnStatistics| {
        delete_statistics(
            session,
            &build_column_scope(&call.db_name, &call.table_name, &call.engine, call.col_name)?,
            Some(Selection::Names(vec![call.part_name])),
        )
    });
    routes.add_write(Writer, |session, DeleteColumnStatisticsReq { request }| {
        let table = TableName::parse_in_catalog(&request.cat_name, &request.db_name, &request.table_name)?;
        let is_partition_level =
            !request.table_level && !session.catalog.get_table(&table)?.decode()?.partition_keys.is_empty();
        let scope = StatisticsScope::new(
            table,
            request.engine.as_deref(),
            Some(&request.col_names[..]).filter(|names| !names.is_empty()),
        );
        let selection =
            if request.part_names.is_empty() { Selection::All } else { Selection::Names(request.part_names) };
        session.catalog.delete_statistics(&scope, is_partition_level.then_some(&selection))
    });
}

/// Returns the scope of the column `name`, or of all columns if `name` is empty.
fn build_column_scope(database: &str, table: &str, engine: &str, name: String) -> Result<StatisticsScope> {
    let columns = (!name.is_empty()).then_some([name]);
    Ok(StatisticsScope::new(TableName::parse(database, table)?, Some(engine), columns.as_ref().map(|names| &names[..])))
}

fn build_request_scope(request: &PartitionsStatsRequest) -> Result<StatisticsScope> {
    Ok(StatisticsScope::new(
        TableName::parse_in_catalog(&request.cat_name, &request.db_name, &request.table_name)?,
        request.engine.as_deref(),
        Some(&request.col_names),
    ))
}

/// Maps `NotFound` to empty statistics, as Hive does: engines also query tables that are not in the metastore.
fn default_if_not_found<T: Default>(result: Result<T>) -> Result<T> {
    if let Err(Error::NotFound(..)) = result { Ok(T::default()) } else { result }
}

fn build_not_found_error() -> Error {
    Error::NotFound(Entity::Statistics, "a statistic for the requested column".into())
}

fn get_statistics(session: &Session, scope: &StatisticsScope, partition: Option<&str>) -> Result<ColumnStatistics> {
    Some(session.catalog.get_statistics(scope, partition)?)
        .filter(|statistics| !statistics.stats_obj.is_empty())
        .ok_or_else(build_not_found_error)
}

fn delete_statistics(session: &Session, scope: &StatisticsScope, partitions: Option<Selection>) -> Result<bool> {
    let is_deleted = session.catalog.delete_statistics(scope, partitions.as_ref())?;
    if is_deleted { Ok(true) } else { Err(build_not_found_error()) }
}

fn update_column_statistics(session: &Session, mut statistics: ColumnStatistics, is_table_level: bool) -> Result<bool> {
    statistics.stats_desc.is_tbl_level = is_table_level;
    session.catalog.update_statistics(&[normalize_names(statistics)?], false).map(|()| true)
}

fn update_statistics(session: &Session, mut request: SetPartitionsStatsRequest) -> Result<bool> {
    for statistics in &mut request.col_stats {
        statistics.engine = statistics.engine.take().or_else(|| request.engine.clone());
    }
    session.catalog.update_statistics(&normalize_names(request.col_stats)?, request.need_merge).map(|()| true)
}

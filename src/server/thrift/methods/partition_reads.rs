//! Handlers that read partitions and partition names.

use std::collections::{BTreeMap, HashSet};

use super::arguments::parse_limit;
use crate::catalog::{Error, PartitionKey, Projection, Result, Selection, StatisticsScope, TableName};
use crate::filter::{LikeDialect, Predicate, name};
use crate::server::auth::Role::Reader;
use crate::server::session::Session;
use crate::server::thrift::names::ParseTableName;
use crate::server::thrift::routes::Routes;
use crate::wire::calls::*;
use crate::wire::hive::*;
use crate::wire::{Encoded, Spliced};

/// Builds the projection of a Hive 4 request. It is a macro because several request types have these same fields.
macro_rules! build_projection {
    ($request:ident) => {
        Projection::from_key_patterns(
            $request.include_param_key_pattern.as_deref(),
            $request.exclude_param_key_pattern.as_deref(),
            $request.skip_column_schema_for_partition,
        )
    };
}

pub(super) fn register_routes(routes: &mut Routes) {
    register_lookups(routes);
    register_lists(routes);
    register_filters(routes);
    register_names(routes);
}

fn register_lookups(routes: &mut Routes) {
    routes.add_lookup(Reader, |session, call: GetPartition| {
        get_partition(session, TableName::parse(&call.db_name, &call.table_name)?, PartitionKey::Values(call.values))
    });
    routes.add_lookup(Reader, |session, call: GetPartitionByName| {
        get_partition(session, TableName::parse(&call.db_name, &call.table_name)?, PartitionKey::Name(call.part_name))
    });
    routes.add_lookup(Reader, |session, GetPartitionReq { request }| {
        let partition = get_partition(
            session,
            TableName::parse_in_catalog(&request.cat_name, &request.db_name, &request.table_name)?,
            PartitionKey::Values(request.values),
        )?;
        Ok(Spliced::from(partition).into_field(GetPartitionResponse::PARTITION_FIELD))
    });
    routes.add_lookup(Reader, |session, call: GetPartitionWithAuth| {
        let projection = Projection::default().with_privileges(call.user_name, call.group_names);
        session.catalog.get_partition(
            &TableName::parse(&call.db_name, &call.table_name)?,
            &PartitionKey::Values(call.values),
            &projection,
        )
    });
}

fn register_lists(routes: &mut Routes) {
    routes.add_read(Reader, |session, call: GetPartitions| {
        list_partitions(session, TableName::parse(&call.db_name, &call.table_name)?, Selection::All, call.limit)
    });
    routes.add_read(Reader, |session, call: GetPartitionsPs| {
        list_partitions(
            session,
            TableName::parse(&call.db_name, &call.table_name)?,
            Selection::Prefix(call.values),
            call.limit,
        )
    });
    routes.add_read(Reader, |session, call: GetPartitionsByNames| {
        list_partitions(session, TableName::parse(&call.db_name, &call.table_name)?, Selection::Names(call.names), -1)
    });
    routes.add_read(Reader, |session, call: GetPartitionsWithAuth| {
        let projection = Projection::default().with_privileges(call.user_name, call.group_names);
        session.catalog.list_partitions(
            &TableName::parse(&call.db_name, &call.table_name)?,
            &Selection::All,
            parse_limit(call.limit),
            &projection,
        )
    });
    routes.add_read(Reader, |session, call: GetPartitionsPsWithAuth| {
        let projection = Projection::default().with_privileges(call.user_name, call.group_names);
        session.catalog.list_partitions(
            &TableName::parse(&call.db_name, &call.table_name)?,
            &Selection::Prefix(call.values),
            parse_limit(call.limit),
            &projection,
        )
    });
    routes.add_read(Reader, |session, call: GetPartitionsPspec| {
        session.catalog.list_partition_specs(
            &TableName::parse(&call.db_name, &call.table_name)?,
            &Selection::All,
            parse_limit(call.limit),
            &Projection::default(),
        )
    });
    routes.add_read(Reader, |session, GetPartitionsReq { request }| {
        let table = TableName::parse_in_catalog(&request.cat_name, &request.db_name, &request.table_name)?;
        let projection = build_projection!(request)?;
        Ok(session
            .catalog
            .list_partitions(&table, &Selection::All, parse_limit(request.limit), &projection)?
            .into_field(PartitionsResponse::PARTITIONS_FIELD))
    });
    routes.add_read(Reader, |session, GetPartitionsPsWithAuthReq { request }| {
        let table = TableName::parse_in_catalog(&request.cat_name, &request.db_name, &request.table_name)?;
        let selection = if request.part_names.is_empty() {
            request.values.map_or(Selection::All, Selection::Prefix)
        } else {
            Selection::Names(request.part_names)
        };
        let projection = build_projection!(request)?;
        let projection = projection.with_privileges(request.user_name.unwrap_or_default(), request.group_names);
        let partitions =
            session.catalog.list_partitions(&table, &selection, parse_limit(request.limit), &projection)?;
        Ok(partitions.into_field(GetPartitionsPsWithAuthResponse::PARTITIONS_FIELD))
    });
    routes.add_read(Reader, |session, call: GetPartitionsByNamesReq| {
        Ok(get_partitions_by_names(session, call.request)?.into_field(GetPartitionsByNamesResult::PARTITIONS_FIELD))
    });
}

fn register_filters(routes: &mut Routes) {
    routes.add_read(Reader, |session, call: GetPartitionsByFilter| {
        list_partitions(
            session,
            TableName::parse(&call.db_name, &call.table_name)?,
            parse_filter(&call.filter, LikeDialect::Auto)?,
            call.limit,
        )
    });
    routes.add_read(Reader, |session, GetPartitionsByFilterReq { request }| {
        let table = TableName::parse_in_catalog(&request.cat_name, &request.db_name, &request.table_name)?;
        let projection = build_projection!(request)?;
        session.catalog.list_partitions(
            &table,
            &parse_filter(&request.filter, LikeDialect::Sql)?,
            parse_limit(request.limit),
            &projection,
        )
    });
    routes.add_read(Reader, |session, call: GetPartSpecsByFilter| {
        let table = TableName::parse(&call.db_name, &call.table_name)?;
        session.catalog.list_partition_specs(
            &table,
            &parse_filter(&call.filter, LikeDialect::Auto)?,
            parse_limit(call.limit),
            &Projection::default(),
        )
    });
    routes.add_read(Reader, |session, call: GetNumPartitionsByFilter| {
        Ok(session.catalog.count_partitions(
            &TableName::parse(&call.db_name, &call.table_name)?,
            &parse_filter(&call.filter, LikeDialect::Auto)?,
        )? as i32)
    });
    // The results never report unknown partitions: an expression is either evaluated exactly or rejected.
    routes.add_read(Reader, |session, GetPartitionsByExpr { request }| {
        let (table, selection, projection) = parse_expression_request(&request)?;
        Ok(session
            .catalog
            .list_partitions(&table, &selection, parse_limit(request.limit), &projection)?
            .into_field(PartitionsByExprResult::PARTITIONS_FIELD))
    });
    routes.add_read(Reader, |session, GetPartitionsSpecByExpr { request }| {
        let (table, selection, projection) = parse_expression_request(&request)?;
        let specs =
            session.catalog.list_partition_specs(&table, &selection, parse_limit(request.limit), &projection)?;
        Ok(specs.into_field(PartitionsSpecByExprResult::PARTITIONS_SPEC_FIELD))
    });
    routes.add_read(Reader, |session, GetPartitionsWithSpecs { request }| {
        let table = TableName::parse_in_catalog(&request.cat_name, &request.db_name, &request.table_name)?;
        let (selection, projection) = (
            parse_filter_spec(request.filter_spec.unwrap_or_default())?,
            Projection::from_spec(request.projection_spec)?,
        );
        Ok(session
            .catalog
            .list_partition_specs(&table, &selection, None, &projection)?
            .into_field(GetPartitionsResponse::PARTITION_SPEC_FIELD))
    });
}

fn register_names(routes: &mut Routes) {
    routes.add_read(Reader, |session, call: GetPartitionNames| {
        session.catalog.list_partition_names(
            &TableName::parse(&call.db_name, &call.table_name)?,
            &Selection::All,
            parse_limit(call.limit),
        )
    });
    routes.add_read(Reader, |session, FetchPartitionNamesReq { request }| {
        session.catalog.list_partition_names(
            &TableName::parse_in_catalog(&request.cat_name, &request.db_name, &request.table_name)?,
            &Selection::All,
            parse_limit(request.limit),
        )
    });
    routes.add_read(Reader, |session, call: GetPartitionNamesPs| {
        session.catalog.list_partition_names(
            &TableName::parse(&call.db_name, &call.table_name)?,
            &Selection::Prefix(call.values),
            parse_limit(call.limit),
        )
    });
    routes.add_read(Reader, |session, GetPartitionNamesPsReq { request }| {
        let table = TableName::parse_in_catalog(&request.cat_name, &request.db_name, &request.table_name)?;
        let names = session.catalog.list_partition_names(
            &table,
            &Selection::Prefix(request.values),
            parse_limit(request.limit),
        )?;
        Ok(names.into_field(GetPartitionNamesPsResponse::NAMES_FIELD))
    });
    routes.add_read(Reader, |session, GetPartitionNamesReq { request }| {
        let (table, selection, _) = parse_expression_request(&request)?;
        let partitions = session.catalog.list_sorted_partitions(
            &table,
            &selection,
            &parse_sort_order(request.order.as_deref().unwrap_or_default())?,
        )?;
        Ok(partitions
            .into_iter()
            .map(|(name, _)| name)
            .take(parse_limit(request.limit).unwrap_or(usize::MAX))
            .collect::<Vec<_>>())
    });
    routes.add_read(Reader, |session, call: GetPartitionValues| get_partition_values(session, call.request));

    // Every character is valid, because characters that are not allowed in a path are escaped.
    routes.add_inline(Reader, |_, _: PartitionNameHasValidCharacters| Ok(true));
    routes.add_inline(Reader, |_, call: PartitionNameToSpec| {
        Ok(BTreeMap::from_iter(parse_partition_name(&call.part_name)?))
    });
    routes.add_inline(Reader, |_, call: PartitionNameToVals| {
        Ok(parse_partition_name(&call.part_name)?.into_iter().map(|(_, value)| value).collect::<Vec<_>>())
    });
}

fn get_partition(session: &Session, table: TableName, key: PartitionKey) -> Result<Encoded<Partition>> {
    session.catalog.get_partition(&table, &key, &Projection::default())
}

fn list_partitions(
    session: &Session,
    table: TableName,
    selection: Selection,
    limit: i16,
) -> Result<Spliced<Vec<Partition>>> {
    session.catalog.list_partitions(&table, &selection, parse_limit(limit), &Projection::default())
}

fn parse_filter(text: &str, dialect: LikeDialect) -> Result<Selection> {
    Ok(Selection::Matching(Predicate::parse(text, dialect)?))
}

fn parse_partition_name(text: &str) -> Result<Vec<(String, String)>> {
    Ok(if text.is_empty() { Vec::new() } else { name::parse(text)? })
}

fn get_partitions_by_names(session: &Session, request: GetPartitionsByNamesRequest) -> Result<Spliced<Vec<Partition>>> {
    let table = TableName::parse(&request.db_name, &request.table_name)?;
    let projection = build_projection!(request)?;
    let projection = projection.with_statistics(
        request.get_col_stats.then(|| StatisticsScope::new(table.clone(), request.engine.as_deref(), None)),
    );
    session.catalog.list_partitions(&table, &Selection::Names(request.names), None, &projection)
}

/// Parses a request with a serialized Hive expression. Fails if the expression cannot be evaluated exactly.
fn parse_expression_request(request: &PartitionsByExprRequest) -> Result<(TableName, Selection, Projection)> {
    if let Some(default_name) = request
        .default_partition_name
        .as_ref()
        .filter(|default_name| !default_name.is_empty() && *default_name != name::DEFAULT_PARTITION)
    {
        return Err(Error::UnsupportedFilter(format!(
            "the client's default partition name is {default_name}, but Skep's is {}",
            name::DEFAULT_PARTITION
        )));
    }
    let predicate = Predicate::decode_optional(&request.expr).map_err(|error| {
        if error.is_undecodable() { Error::UnsupportedFilter(error.to_string()) } else { error.into() }
    })?;
    let selection = Selection::Matching(predicate);
    Ok((
        TableName::parse_in_catalog(&request.cat_name, &request.db_name, &request.table_name)?,
        selection,
        build_projection!(request)?,
    ))
}

fn parse_filter_spec(spec: GetPartitionsFilterSpec) -> Result<Selection> {
    let filters = spec.filters.unwrap_or_default();
    match spec.filter_mode {
        None => Ok(Selection::All),
        Some(PartitionFilterMode::BY_NAMES) => Ok(Selection::Names(filters)),
        Some(PartitionFilterMode::BY_VALUES) => Ok(Selection::Prefix(filters)),
        Some(_) => parse_filter(
            &filters.iter().map(|filter| format!("({filter})")).collect::<Vec<_>>().join(" and "),
            LikeDialect::Sql,
        ),
    }
}

/// Parses Hive's sort order, such as `1,0:+-`: the key indexes, then a sign for each. Returns `(index, is_ascending)`.
fn parse_sort_order(text: &str) -> Result<Vec<(usize, bool)>> {
    let mut parts = text.split(':');
    let (indexes, signs) = (parts.next().unwrap_or_default(), parts.next().unwrap_or_default());
    let indexes =
        indexes.split(',').filter(|index| !index.is_empty()).map(str::parse).collect::<Result<Vec<usize>, _>>();
    let indexes = indexes.ok().filter(|indexes| indexes.len() == signs.len());
    let indexes = indexes.ok_or_else(|| Error::InvalidRequest(format!("{text:?} is not a valid sort order")))?;
    Ok(indexes.into_iter().zip(signs.chars().map(|sign| sign == '+')).collect())
}

fn get_partition_values(session: &Session, request: PartitionValuesRequest) -> Result<PartitionValuesResponse> {
    let table = TableName::parse_in_catalog(&request.cat_name, &request.db_name, &request.table_name)?;
    // Hive reports a missing table as a `MetaException` here, although the method declares a more specific class.
    let encoded_table = session.catalog.get_table(&table).map_err(|error| match error {
        Error::NotFound(..) => Error::invalid_request(error),
        other => other,
    })?;
    let keys = encoded_table.decode()?.partition_keys;
    let resolve_keys = |fields: &[FieldSchema]| -> Result<Vec<usize>> {
        let find_index = |name: &str| keys.iter().position(|key| key.name == name.to_lowercase());
        fields
            .iter()
            .map(|field| {
                find_index(&field.name)
                    .ok_or_else(|| Error::InvalidRequest(format!("{} is not a partition key of {table}", field.name)))
            })
            .collect()
    };
    if request.partition_keys.len() > keys.len() {
        return Err(Error::InvalidRequest(format!(
            "the request has {} partition keys, but {table} has only {}",
            request.partition_keys.len(),
            keys.len()
        )));
    }
    let selected_indexes = Some(resolve_keys(&request.partition_keys)?)
        .filter(|indexes| !indexes.is_empty())
        .ok_or_else(|| Error::invalid_request("the request has no partition keys"))?;
    let order: Vec<_> = resolve_keys(&request.partition_order)?
        .into_iter()
        .chain(0..keys.len())
        .map(|index| (index, request.ascending))
        .collect();
    let partitions = session.catalog.list_sorted_partitions(
        &table,
        &parse_filter(&request.filter.unwrap_or_default(), LikeDialect::Auto)?,
        &order,
    )?;
    let mut seen_rows = HashSet::new();
    let rows = partitions
        .into_iter()
        .map(|(_, values)| selected_indexes.iter().map(|index| values[*index].clone()).collect::<Vec<_>>());
    let rows = rows
        .filter(|row| !request.apply_distinct || seen_rows.insert(row.clone()))
        .take(parse_limit(request.limit).filter(|limit| *limit > 0).unwrap_or(usize::MAX));
    Ok(PartitionValuesResponse { partition_values: rows.map(|row| PartitionValuesRow { row }).collect() })
}

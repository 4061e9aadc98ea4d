//! Handlers that add, alter and drop partitions.

use crate::catalog::PartitionKey::{Name, Values};
use crate::catalog::{AddOptions, DropSelector, Error, PartitionKey, Result, TableName, WriteOptions};
use crate::filter::Predicate;
use crate::server::auth::Role::{Reader, Writer};
use crate::server::session::Session;
use crate::server::thrift::names::{ParseTableName, normalize_names};
use crate::server::thrift::routes::Routes;
use crate::wire::calls::*;
use crate::wire::hive::*;
use crate::wire::{Encoded, PartitionList, Spliced};

pub(super) fn register_routes(routes: &mut Routes) {
    register_adds(routes);
    register_alters(routes);
    register_drops(routes);
    routes.add_write(Writer, |session, call: MarkPartitionForEvent| {
        check_event_type(call.event_type)?;
        session.catalog.mark_load_done(&TableName::parse(&call.db_name, &call.table_name)?, &call.values)
    });
    routes.add_lookup(Reader, |session, call: IsPartitionMarkedForEvent| {
        check_event_type(call.event_type)?;
        session.catalog.is_load_done(&TableName::parse(&call.db_name, &call.table_name)?, &call.values)
    });
}

fn register_adds(routes: &mut Routes) {
    routes.add_write(Writer, |session, call: AddPartition| {
        add_partition(session, call.partition, WriteOptions::default())
    });
    routes.add_write(Writer, |session, call: AddPartitionWithEnvironmentContext| {
        add_partition(session, call.partition, call.context.into())
    });
    routes.add_with_partitions(
        Writer,
        &[AddPartitions::PARTITIONS_FIELD.id],
        |session, _: AddPartitions, partitions| {
            let Some((cat_name, db_name, table_name)) = partitions.table_names.first() else { return Ok(0) };
            add_partitions(session, TableName::parse_in_catalog(cat_name, db_name, table_name)?, partitions)
        },
    );
    routes.add_write(Writer, |session, call: AddPartitionsPspec| {
        let Some(first_spec) = call.partitions.first() else { return Ok(0) };
        let table = TableName::parse_in_catalog(&first_spec.cat_name, &first_spec.db_name, &first_spec.table_name)?;
        let mut partitions = PartitionList::default();
        call.partitions.into_iter().for_each(|spec| append_spec(&mut partitions, spec));
        add_partitions(session, table, partitions)
    });
    let path = &[AddPartitionsReq::REQUEST_FIELD.id, AddPartitionsRequest::PARTITIONS_FIELD.id];
    routes.add_with_partitions(Writer, path, |session, AddPartitionsReq { request }, mut partitions| {
        partitions.default_columns = request.partition_col_schema;
        let table = TableName::parse_in_catalog(&request.cat_name, &request.db_name, &request.table_name)?;
        let add_options = AddOptions { if_absent: request.if_not_exists, with_result: request.need_result };
        let added_partitions = session.catalog.add_partitions(
            &table,
            &normalize_names(partitions)?,
            add_options,
            &request.context.into(),
        )?;
        Ok(match request.need_result {
            true => added_partitions.into_field(AddPartitionsResult::PARTITIONS_FIELD),
            false => Spliced::default(),
        })
    });

    routes.add_write(Writer, |session, call: AppendPartition| {
        session.catalog.append_partition(
            &TableName::parse(&call.db_name, &call.table_name)?,
            &Values(call.values),
            &WriteOptions::default(),
        )
    });
    routes.add_write(Writer, |session, call: AppendPartitionWithEnvironmentContext| {
        session.catalog.append_partition(
            &TableName::parse(&call.db_name, &call.table_name)?,
            &Values(call.values),
            &call.context.into(),
        )
    });
    routes.add_write(Writer, |session, call: AppendPartitionByName| {
        session.catalog.append_partition(
            &TableName::parse(&call.db_name, &call.table_name)?,
            &Name(call.part_name),
            &WriteOptions::default(),
        )
    });
    routes.add_write(Writer, |session, call: AppendPartitionByNameWithEnvironmentContext| {
        session.catalog.append_partition(
            &TableName::parse(&call.db_name, &call.table_name)?,
            &Name(call.part_name),
            &call.context.into(),
        )
    });
    routes.add_write(Writer, |session, AppendPartitionReq { request }| {
        let table = TableName::parse_in_catalog(&request.cat_name, &request.db_name, &request.table_name)?;
        session.catalog.append_partition(
            &table,
            &build_partition_key(request.name, request.values),
            &request.context.into(),
        )
    });
}

fn register_alters(routes: &mut Routes) {
    routes.add_write(Writer, |session, call: AlterPartition| {
        session.catalog.alter_partitions(
            &TableName::parse(&call.db_name, &call.table_name)?,
            &normalize_names(call.partition)?.into(),
            &WriteOptions::default(),
        )
    });
    routes.add_write(Writer, |session, call: AlterPartitionWithEnvironmentContext| {
        session.catalog.alter_partitions(
            &TableName::parse(&call.db_name, &call.table_name)?,
            &normalize_names(call.partition)?.into(),
            &call.context.into(),
        )
    });
    let path = &[AlterPartitions::PARTITIONS_FIELD.id];
    routes.add_with_partitions(Writer, path, |session, call: AlterPartitions, partitions| {
        session.catalog.alter_partitions(
            &TableName::parse(&call.db_name, &call.table_name)?,
            &normalize_names(partitions)?,
            &WriteOptions::default(),
        )
    });
    let path = &[AlterPartitionsWithEnvironmentContext::PARTITIONS_FIELD.id];
    routes.add_with_partitions(Writer, path, |session, call: AlterPartitionsWithEnvironmentContext, partitions| {
        session.catalog.alter_partitions(
            &TableName::parse(&call.db_name, &call.table_name)?,
            &normalize_names(partitions)?,
            &call.context.into(),
        )
    });
    let path = &[AlterPartitionsReq::REQUEST_FIELD.id, AlterPartitionsRequest::PARTITIONS_FIELD.id];
    routes.add_with_partitions(Writer, path, |session, AlterPartitionsReq { request }, mut partitions| {
        partitions.default_columns = request.partition_col_schema;
        let table = TableName::parse_in_catalog(&request.cat_name, &request.db_name, &request.table_name)?;
        session
            .catalog
            .alter_partitions(&table, &normalize_names(partitions)?, &request.context.into())
            .map(|()| AlterPartitionsResponse {})
    });

    routes.add_write(Writer, |session, call: RenamePartition| {
        session.catalog.rename_partition(
            &TableName::parse(&call.db_name, &call.table_name)?,
            call.values,
            normalize_names(call.partition)?,
        )
    });
    routes.add_write(Writer, |session, RenamePartitionReq { request }| {
        let table = TableName::parse_in_catalog(&request.cat_name, &request.db_name, &request.table_name)?;
        session
            .catalog
            .rename_partition(&table, request.values, normalize_names(request.partition)?)
            .map(|()| RenamePartitionResponse {})
    });

    routes.add_write(Writer, |session, call: ExchangePartition| {
        let (source, destination) = (
            TableName::parse(&call.source_db, &call.source_table_name)?,
            TableName::parse(&call.dest_db, &call.dest_table_name)?,
        );
        // Like Hive, return an empty partition struct, because `partition_specs` may match several partitions.
        session
            .catalog
            .exchange_partitions(&call.partition_specs, &source, &destination)
            .map(|_| Encoded::from_bytes_unchecked(vec![0]))
    });
    routes.add_write(Writer, |session, call: ExchangePartitions| {
        let (source, destination) = (
            TableName::parse(&call.source_db, &call.source_table_name)?,
            TableName::parse(&call.dest_db, &call.dest_table_name)?,
        );
        session.catalog.exchange_partitions(&call.partition_specs, &source, &destination)
    });
}

fn register_drops(routes: &mut Routes) {
    routes.add_write(Writer, |session, call: DropPartition| {
        drop_partition(
            session,
            TableName::parse(&call.db_name, &call.table_name)?,
            Values(call.values),
            call.delete_data,
            WriteOptions::default(),
        )
    });
    routes.add_write(Writer, |session, call: DropPartitionWithEnvironmentContext| {
        drop_partition(
            session,
            TableName::parse(&call.db_name, &call.table_name)?,
            Values(call.values),
            call.delete_data,
            call.context.into(),
        )
    });
    routes.add_write(Writer, |session, call: DropPartitionByName| {
        drop_partition(
            session,
            TableName::parse(&call.db_name, &call.table_name)?,
            Name(call.part_name),
            call.delete_data,
            WriteOptions::default(),
        )
    });
    routes.add_write(Writer, |session, call: DropPartitionByNameWithEnvironmentContext| {
        drop_partition(
            session,
            TableName::parse(&call.db_name, &call.table_name)?,
            Name(call.part_name),
            call.delete_data,
            call.context.into(),
        )
    });
    routes.add_write(Writer, |session, DropPartitionReq { request }| {
        let table = TableName::parse_in_catalog(&request.cat_name, &request.db_name, &request.table_name)?;
        drop_partition(
            session,
            table,
            build_partition_key(request.part_name, request.values),
            request.delete_data,
            request.context.into(),
        )
    });
    routes.add_write(Writer, |session, DropPartitionsReq { request }| {
        let selector = match request.partitions {
            RequestPartsSpec::Names(names) => DropSelector::Names { names, if_exists: request.if_exists },
            RequestPartsSpec::Exprs(expressions) => {
                // Clients have no fallback for a drop, so an undecodable expression is not an `UnsupportedFilter`.
                let predicates = expressions
                    .iter()
                    .map(|expression| Predicate::decode(&expression.expr))
                    .collect::<Result<_, _>>()?;
                DropSelector::Matching { predicates, if_exists: request.if_exists }
            }
        };
        let table = TableName::parse_in_catalog(&request.cat_name, &request.db_name, &request.table_name)?;
        let dropped_partitions = session.catalog.drop_partitions(
            &table,
            &selector,
            request.delete_data,
            request.need_result,
            &request.context.into(),
        )?;
        Ok(match request.need_result {
            true => dropped_partitions.into_field(DropPartitionsResult::PARTITIONS_FIELD),
            false => Spliced::default(),
        })
    });
}

fn build_partition_key(name: Option<String>, values: Vec<String>) -> PartitionKey {
    name.filter(|_| values.is_empty()).map_or(Values(values), Name)
}

fn add_partition(session: &Session, partition: Partition, options: WriteOptions) -> Result<Encoded<Partition>> {
    let table = TableName::parse_in_catalog(&partition.cat_name, &partition.db_name, &partition.table_name)?;
    session.catalog.add_partition(&table, normalize_names(partition)?, &options)
}

fn add_partitions(session: &Session, table: TableName, partitions: PartitionList) -> Result<i32> {
    let (partition_count, add_options) =
        (partitions.items.len() as i32, AddOptions { if_absent: false, with_result: false });
    session
        .catalog
        .add_partitions(&table, &normalize_names(partitions)?, add_options, &WriteOptions::default())
        .map(|_| partition_count)
}

fn drop_partition(
    session: &Session,
    table: TableName,
    key: PartitionKey,
    delete_data: bool,
    options: WriteOptions,
) -> Result<bool> {
    session.catalog.drop_partitions(&table, &DropSelector::One(key), delete_data, false, &options).map(|_| true)
}

/// Appends the partitions of `spec` to `list`. `partition_list` takes precedence over `shared_sd_partition_spec`.
fn append_spec(list: &mut PartitionList, spec: PartitionSpec) {
    if let Some(PartitionListComposingSpec { partitions }) = spec.partition_list {
        return partitions.into_iter().for_each(|partition| list.push(partition));
    }
    let PartitionSpecWithSharedSd { partitions, sd } = spec.shared_sd_partition_spec.unwrap_or_default();
    let root = sd.as_ref().map(|descriptor| descriptor.location.clone().unwrap_or_default());
    let descriptor_index = sd.map(|descriptor| list.add_descriptor(descriptor));
    for partition in partitions {
        let location = root.as_ref().map(|root| format!("{root}{}", partition.relative_path));
        let partition = Partition {
            cat_name: spec.cat_name.clone(),
            db_name: spec.db_name.clone(),
            table_name: spec.table_name.clone(),
            values: partition.values,
            last_access_time: partition.last_access_time,
            parameters: partition.parameters,
            privileges: partition.privileges,
            ..Default::default()
        };
        list.push_with_descriptor(partition, descriptor_index, location);
    }
}

fn check_event_type(event: Option<PartitionEventType>) -> Result<()> {
    if event == Some(PartitionEventType::LOAD_DONE) {
        Ok(())
    } else {
        Err(Error::invalid_request("the only supported partition event type is LOAD_DONE"))
    }
}

//! Handlers for the table and view methods.

use super::arguments::{parse_limit, parse_pattern};
use super::databases::parse_database_pattern;
use crate::catalog::{DatabaseName, Entity, Error, Projection, Result, StatisticsScope, TableName, WriteOptions};
use crate::filter::{Pattern, TableFilter};
use crate::server::auth::Role::{Reader, Writer};
use crate::server::session::Session;
use crate::server::thrift::names::{ParseDatabaseName, ParseTableName, normalize_names};
use crate::server::thrift::routes::Routes;
use crate::wire::calls::*;
use crate::wire::hive::*;
use crate::wire::{Encoded, Spliced};

pub(super) fn register_routes(routes: &mut Routes) {
    register_reads(routes);
    register_listings(routes);
    register_writes(routes);
}

fn register_reads(routes: &mut Routes) {
    routes.add_lookup(Reader, |session, call: GetTable| {
        session.catalog.get_table(&TableName::parse(&call.db_name, &call.table_name)?)
    });
    routes.add_lookup(Reader, |session, call: GetTableReq| {
        Ok(Spliced::from(get_table(session, call.request)?).into_field(GetTableResult::TABLE_FIELD))
    });

    routes.add_read(Reader, |session, call: GetTableObjectsByName| {
        get_tables(
            session,
            GetTablesRequest { db_name: call.db_name, table_names: call.table_names, ..Default::default() },
        )
    });
    routes.add_read(Reader, |session, call: GetTableObjectsByNameReq| {
        Ok(get_tables(session, call.request)?.into_field(GetTablesResult::TABLES_FIELD))
    });

    routes.add_lookup(Reader, |session, call: GetFields| {
        session.catalog.get_columns(&TableName::parse(&call.db_name, &call.table_name)?, false)
    });
    routes.add_lookup(Reader, |session, call: GetFieldsWithEnvironmentContext| {
        session.catalog.get_columns(&TableName::parse(&call.db_name, &call.table_name)?, false)
    });
    routes.add_lookup(Reader, |session, GetFieldsReq { request }| {
        Ok(GetFieldsResponse {
            fields: session.catalog.get_columns(
                &TableName::parse_in_catalog(&request.cat_name, &request.db_name, &request.table_name)?,
                false,
            )?,
        })
    });
    routes.add_lookup(Reader, |session, call: GetSchema| {
        session.catalog.get_columns(&TableName::parse(&call.db_name, &call.table_name)?, true)
    });
    routes.add_lookup(Reader, |session, call: GetSchemaWithEnvironmentContext| {
        session.catalog.get_columns(&TableName::parse(&call.db_name, &call.table_name)?, true)
    });
    routes.add_lookup(Reader, |session, GetSchemaReq { request }| {
        Ok(GetSchemaResponse {
            fields: session.catalog.get_columns(
                &TableName::parse_in_catalog(&request.cat_name, &request.db_name, &request.table_name)?,
                true,
            )?,
        })
    });
}

fn register_listings(routes: &mut Routes) {
    routes.add_read(Reader, |session, call: GetAllTables| {
        session.catalog.list_table_names(&DatabaseName::parse(&call.db_name)?, &Pattern::any(), None)
    });
    routes.add_read(Reader, |session, call: GetTables| {
        session.catalog.list_table_names(
            &DatabaseName::parse(&call.db_name)?,
            &parse_pattern(call.pattern.as_deref())?,
            None,
        )
    });
    routes.add_read(Reader, |session, call: GetTablesByType| {
        session.catalog.list_table_names(
            &DatabaseName::parse(&call.db_name)?,
            &parse_pattern(call.pattern.as_deref())?,
            call.table_type,
        )
    });
    routes.add_read(Reader, |session, GetTablesExt { request }| {
        let database = DatabaseName::parse_in_catalog(&request.cat_name, &request.db_name)?;
        let names = session
            .catalog
            .list_table_names(&database, &Pattern::new(&request.table_name_pattern)?, None)?
            .decode()?
            .into_iter();
        let names = names.take(request.limit.filter(|limit| *limit > 0).and_then(parse_limit).unwrap_or(usize::MAX));
        Ok(names.map(|table_name| ExtendedTableInfo { table_name, ..Default::default() }).collect::<Vec<_>>())
    });
    routes.add_read(Reader, |session, call: GetTableNamesByFilter| {
        let database = DatabaseName::parse(&call.db_name)
            .map_err(|_| Error::NotFound(Entity::Database, "a database with an empty name".into()))?;
        let filter = call.filter.ok_or_else(|| Error::InvalidOperation("the request has no filter".into()))?;
        let mut names = session.catalog.list_table_names_by_filter(&database, &TableFilter::parse(&filter)?)?;
        names.truncate(parse_limit(call.limit).unwrap_or(usize::MAX));
        Ok(names)
    });
    routes.add_read(Reader, |session, call: GetTableMeta| {
        let (catalog, databases) = parse_database_pattern(None, Some(&call.db_patterns))?;
        session.catalog.list_table_summaries(
            &catalog,
            &databases,
            &parse_pattern(call.tbl_patterns.as_deref())?,
            &call.tbl_types,
        )
    });
    routes.add_read(Reader, |session, call: GetMaterializedViewsForRewriting| {
        let database = DatabaseName::parse(&call.db_name)?;
        let views =
            session.catalog.list_rewritable_views()?.into_iter().filter(|(name, _)| *name.database() == database);
        Ok(views.map(|(_, view)| view.table_name).collect::<Vec<_>>())
    });
    routes.add_read(Reader, |session, _: GetAllMaterializedViewObjectsForRewriting| {
        Ok(session.catalog.list_rewritable_views()?.into_iter().map(|(_, view)| view).collect::<Vec<_>>())
    });
}

fn register_writes(routes: &mut Routes) {
    routes.add_write(Writer, |session, call: CreateTable| {
        session.catalog.create_table(normalize_names(call.table)?, Default::default(), WriteOptions::default())
    });
    routes.add_write(Writer, |session, call: CreateTableWithEnvironmentContext| {
        session.catalog.create_table(normalize_names(call.table)?, Default::default(), call.context.into())
    });
    routes.add_write(Writer, |session, call: CreateTableWithConstraints| {
        create_table(
            session,
            CreateTableRequest {
                table: call.table,
                context: EnvironmentContext::default(),
                primary_keys: call.primary_keys,
                foreign_keys: call.foreign_keys,
                unique_constraints: call.unique_constraints,
                not_null_constraints: call.not_null_constraints,
                default_constraints: call.default_constraints,
                check_constraints: call.check_constraints,
            },
        )
    });
    routes.add_write(Writer, |session, call: CreateTableReq| create_table(session, call.request));
    // Hive 4 requests the translated form of a managed table. Skep stores tables unchanged.
    routes.add_inline(Reader, |_, call: TranslateTableDryrun| Ok(call.request.table));

    routes.add_write(Writer, |session, call: AlterTable| {
        session.catalog.alter_table(
            &TableName::parse(&call.db_name, &call.table_name)?,
            normalize_names(call.table)?,
            session.build_alter_options(Default::default()),
        )
    });
    routes.add_write(Writer, |session, call: AlterTableWithEnvironmentContext| {
        session.catalog.alter_table(
            &TableName::parse(&call.db_name, &call.table_name)?,
            normalize_names(call.table)?,
            session.build_alter_options(call.context),
        )
    });
    routes.add_write(Writer, |session, call: AlterTableWithCascade| {
        let options = WriteOptions { cascade: call.cascade, ..session.build_alter_options(Default::default()) };
        session.catalog.alter_table(
            &TableName::parse(&call.db_name, &call.table_name)?,
            normalize_names(call.table)?,
            options,
        )
    });
    routes.add_write(Writer, |session, AlterTableReq { request }| {
        let mut options = session.build_alter_options(request.context);
        options.expected_property =
            request.expected_parameter_key.zip(request.expected_parameter_value).or(options.expected_property);
        session.catalog.alter_table(
            &TableName::parse_in_catalog(&request.cat_name, &request.db_name, &request.table_name)?,
            normalize_names(request.table)?,
            options,
        )?;
        Ok(AlterTableResponse {})
    });
    routes.add_write(Writer, |session, call: UpdateCreationMetadata| {
        session.catalog.update_creation_metadata(
            &TableName::parse_in_catalog(&call.cat_name, &call.db_name, &call.table_name)?,
            call.creation_metadata,
        )
    });

    routes.add_write(Writer, |session, call: TruncateTable| {
        session.catalog.truncate_table(
            &TableName::parse(&call.db_name, &call.table_name)?,
            call.part_names,
            &WriteOptions::default(),
        )
    });
    routes.add_write(Writer, |session, TruncateTableReq { request }| {
        session.catalog.truncate_table(
            &TableName::parse(&request.db_name, &request.table_name)?,
            request.part_names,
            &request.context.into(),
        )?;
        Ok(TruncateTableResponse {})
    });

    routes.add_write(Writer, |session, call: DropTable| {
        session.catalog.drop_table(
            &TableName::parse(&call.db_name, &call.table_name)?,
            call.delete_data,
            &WriteOptions::default(),
        )
    });
    routes.add_write(Writer, |session, call: DropTableWithEnvironmentContext| {
        session.catalog.drop_table(
            &TableName::parse(&call.db_name, &call.table_name)?,
            call.delete_data,
            &call.context.into(),
        )
    });
    routes.add_write(Writer, |session, DropTableReq { request }| {
        session.catalog.drop_table(
            &TableName::parse_in_catalog(&request.cat_name, &request.db_name, &request.table_name)?,
            request.delete_data,
            &request.context.into(),
        )
    });
}

fn get_table(session: &Session, request: GetTableRequest) -> Result<Encoded<Table>> {
    let name = TableName::parse_in_catalog(&request.cat_name, &request.db_name, &request.table_name)?;
    let table = session.catalog.get_table(&name)?;
    if !request.get_column_stats {
        return Ok(table);
    }
    let statistics =
        session.catalog.get_statistics(&StatisticsScope::new(name, request.engine.as_deref(), None), None)?;
    Ok(Encoded::new(&Table {
        col_stats: Some(statistics).filter(|statistics| !statistics.stats_obj.is_empty()),
        ..table.decode()?
    }))
}

fn get_tables(session: &Session, request: GetTablesRequest) -> Result<Spliced<Vec<Table>>> {
    if request.table_names.is_none() && request.tables_pattern.is_none() {
        return Err(Error::InvalidOperation("the request has neither table names nor a pattern".into()));
    }
    let database = DatabaseName::parse_in_catalog(&request.cat_name, &request.db_name)?;
    let (pattern, projection) =
        (parse_pattern(request.tables_pattern.as_deref())?, Projection::from_spec(request.projection_spec)?);
    session.catalog.get_tables(&database, request.table_names, &pattern, &projection)
}

fn create_table(session: &Session, request: CreateTableRequest) -> Result<()> {
    let constraints = SqlAllTableConstraints {
        primary_keys: Some(request.primary_keys),
        foreign_keys: Some(request.foreign_keys),
        unique_constraints: Some(request.unique_constraints),
        not_null_constraints: Some(request.not_null_constraints),
        default_constraints: Some(request.default_constraints),
        check_constraints: Some(request.check_constraints),
    };
    session.catalog.create_table(normalize_names(request.table)?, constraints, request.context.into())
}

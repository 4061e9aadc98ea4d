//! Handlers for the table constraint methods.

use crate::catalog::{Result, TableName};
use crate::server::auth::Role::{Reader, Writer};
use crate::server::session::Session;
use crate::server::thrift::names::{ParseTableName, normalize_names};
use crate::server::thrift::routes::Routes;
use crate::wire::calls::*;
use crate::wire::hive::{SqlAllTableConstraints as Constraints, *};

pub(super) fn register_routes(routes: &mut Routes) {
    routes.add_write(Writer, |session, call: AddPrimaryKey| {
        session.catalog.add_constraints(Constraints {
            primary_keys: Some(normalize_names(call.request.primary_key_cols)?),
            ..Default::default()
        })
    });
    routes.add_write(Writer, |session, call: AddForeignKey| {
        session.catalog.add_constraints(Constraints {
            foreign_keys: Some(normalize_names(call.request.foreign_key_cols)?),
            ..Default::default()
        })
    });
    routes.add_write(Writer, |session, call: AddUniqueConstraint| {
        session.catalog.add_constraints(Constraints {
            unique_constraints: Some(normalize_names(call.request.unique_constraint_cols)?),
            ..Default::default()
        })
    });
    routes.add_write(Writer, |session, call: AddNotNullConstraint| {
        session.catalog.add_constraints(Constraints {
            not_null_constraints: Some(normalize_names(call.request.not_null_constraint_cols)?),
            ..Default::default()
        })
    });
    routes.add_write(Writer, |session, call: AddDefaultConstraint| {
        session.catalog.add_constraints(Constraints {
            default_constraints: Some(normalize_names(call.request.default_constraint_cols)?),
            ..Default::default()
        })
    });
    routes.add_write(Writer, |session, call: AddCheckConstraint| {
        session.catalog.add_constraints(Constraints {
            check_constraints: Some(normalize_names(call.request.check_constraint_cols)?),
            ..Default::default()
        })
    });
    routes.add_write(Writer, |session, DropConstraint { request }| {
        session.catalog.drop_constraint(
            &TableName::parse_in_catalog(&request.cat_name, &request.db_name, &request.table_name)?,
            &request.constraintname,
        )
    });

    routes.add_lookup(Reader, |session, GetAllTableConstraints { request }| {
        Ok(AllTableConstraintsResponse {
            all_table_constraints: get_constraints(session, &request.cat_name, &request.db_name, &request.table_name)?,
        })
    });
    routes.add_lookup(Reader, |session, GetPrimaryKeys { request }| {
        Ok(PrimaryKeysResponse {
            primary_keys: get_constraints(session, &request.cat_name, &request.db_name, &request.table_name)?
                .primary_keys
                .unwrap_or_default(),
        })
    });
    routes.add_lookup(Reader, |session, GetUniqueConstraints { request }| {
        let constraints =
            get_constraints(session, &request.cat_name, &request.db_name, &request.table_name)?.unique_constraints;
        Ok(UniqueConstraintsResponse { unique_constraints: constraints.unwrap_or_default() })
    });
    routes.add_lookup(Reader, |session, GetNotNullConstraints { request }| {
        let constraints =
            get_constraints(session, &request.cat_name, &request.db_name, &request.table_name)?.not_null_constraints;
        Ok(NotNullConstraintsResponse { not_null_constraints: constraints.unwrap_or_default() })
    });
    routes.add_lookup(Reader, |session, GetDefaultConstraints { request }| {
        let constraints =
            get_constraints(session, &request.cat_name, &request.db_name, &request.table_name)?.default_constraints;
        Ok(DefaultConstraintsResponse { default_constraints: constraints.unwrap_or_default() })
    });
    routes.add_lookup(Reader, |session, GetCheckConstraints { request }| {
        let constraints =
            get_constraints(session, &request.cat_name, &request.db_name, &request.table_name)?.check_constraints;
        Ok(CheckConstraintsResponse { check_constraints: constraints.unwrap_or_default() })
    });
    routes.add_read(Reader, |session, GetForeignKeys { request }| {
        let parse_table_name = |database: &str, table: &str| {
            (!table.is_empty()).then(|| TableName::parse_in_catalog(&request.cat_name, database, table)).transpose()
        };
        let [parent_database, parent_table] =
            [request.parent_db_name, request.parent_tbl_name].map(Option::unwrap_or_default);
        let (child, parent) = (
            parse_table_name(&request.foreign_db_name, &request.foreign_tbl_name)?,
            parse_table_name(&parent_database, &parent_table)?,
        );
        Ok(ForeignKeysResponse { foreign_keys: session.catalog.list_foreign_keys(child.as_ref(), parent.as_ref())? })
    });
}

fn get_constraints(session: &Session, catalog: &Option<String>, database: &str, table: &str) -> Result<Constraints> {
    session.catalog.get_constraints(&TableName::parse_in_catalog(catalog, database, table)?)
}

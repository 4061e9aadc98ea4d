//! Handlers for the user-defined function methods.

use super::arguments::parse_pattern;
use crate::catalog::{CatalogName, DatabaseName};
use crate::server::auth::Role::{Reader, Writer};
use crate::server::thrift::names::{ParseDatabaseName, normalize_names};
use crate::server::thrift::routes::Routes;
use crate::wire::calls::*;
use crate::wire::hive::{Function, GetAllFunctionsResponse, GetFunctionsResponse};

pub(super) fn register_routes(routes: &mut Routes) {
    routes.add_write(Writer, |session, call: CreateFunction| {
        session.catalog.create_function(normalize_names(call.func)?)
    });
    routes.add_write(Writer, |session, call: AlterFunction| {
        session.catalog.alter_function(
            &DatabaseName::parse(&call.db_name)?,
            &call.func_name,
            normalize_names(call.new_func)?,
        )
    });
    routes.add_write(Writer, |session, call: DropFunction| {
        session.catalog.drop_function(&DatabaseName::parse(&call.db_name)?, &call.func_name)
    });
    routes.add_lookup(Reader, |session, call: GetFunction| {
        session.catalog.get_function(&DatabaseName::parse(&call.db_name)?, &call.func_name)
    });
    routes.add_read(Reader, |session, call: GetFunctions| {
        session
            .catalog
            .list_functions(&DatabaseName::parse(&call.db_name)?, &parse_pattern(call.pattern.as_deref())?)
            .map(collect_names)
    });
    routes.add_read(Reader, |session, GetFunctionsReq { request }| {
        let functions = session.catalog.list_functions(
            &DatabaseName::parse_in_catalog(&request.cat_name, &request.db_name)?,
            &parse_pattern(request.pattern.as_deref())?,
        )?;
        Ok(match request.return_names {
            true => GetFunctionsResponse { function_names: Some(collect_names(functions)), functions: None },
            false => GetFunctionsResponse { function_names: None, functions: Some(functions) },
        })
    });
    routes.add_read(Reader, |session, _: GetAllFunctions| {
        Ok(GetAllFunctionsResponse {
            functions: Some(session.catalog.list_all_functions(&CatalogName::or_default(None))?),
        })
    });
}

fn collect_names(functions: Vec<Function>) -> Vec<String> {
    functions.into_iter().map(|function| function.function_name).collect()
}

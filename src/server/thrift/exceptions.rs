//! Maps the catalog's errors to the exception classes and messages that Hive's clients expect.

use crate::catalog::{Conflict, Entity, Error};
use crate::secrets::mask_text;
use crate::wire::calls::Exception;
use crate::wire::{Failure, Method};

/// Converts `error` to a `Failure`, using the most specific exception class that `method` declares.
pub(super) fn build_failure(method: &Method, error: &Error) -> Failure {
    let message = mask_text(&format_message(method, error)).into_owned();
    if let Error::UnsupportedFilter(_) = error {
        // On an unknown-method error, Hive's client falls back to evaluating the filter itself.
        return Failure::UnknownMethod(message);
    }
    let is_declared = |class: &&Exception| method.throws.iter().any(|(_, declared_class)| declared_class == *class);
    match list_classes(method, error).iter().chain(&[Exception::Meta]).find(is_declared) {
        Some(class) => Failure::Thrown(*class, message),
        None => Failure::Undeclared(message),
    }
}

/// Returns the exception classes to try before `MetaException`, in order of preference.
fn list_classes(method: &Method, error: &Error) -> &'static [Exception] {
    use Exception::*;
    match error {
        // In these two cases Hive throws `MetaException`, although the methods declare more specific classes.
        _ if method.name == "alter_function" => &[],
        Error::NotFound(Entity::Table, _) if method.name.starts_with("exchange_partition") => &[],

        Error::NotFound(..) => &[NoSuchObject, UnknownTable, UnknownDb, InvalidObject, InvalidOperation],
        Error::LockNotFound(_) => &[NoSuchLock],
        Error::TransactionNotFound(_) => &[NoSuchTxn],
        Error::AlreadyExists(..) => &[AlreadyExists, InvalidOperation],
        Error::InvalidObject(_) | Error::ReferenceNotFound(..) => &[InvalidObject, InvalidOperation],
        Error::InvalidOperation(_) | Error::Conflict(Conflict::DatabaseNotEmpty { .. }) => &[InvalidOperation],
        Error::InvalidInput(_) => &[InvalidInput, InvalidPartition],
        // `ConfigValSecurity` is the only exception class that `get_config_value` declares.
        Error::InvalidRequest(_)
        | Error::Conflict(_)
        | Error::Forbidden(_)
        | Error::Unsupported(_)
        | Error::UnsupportedFilter(_)
        | Error::Unavailable(_)
        | Error::StoreUnavailable(_)
        | Error::OutcomeUnknown(_)
        | Error::Incomplete(_)
        | Error::Internal(_) => &[ConfigValSecurity],
    }
}

/// Returns the exception message for `error`. Clients match these strings, so they must not change.
fn format_message(method: &Method, error: &Error) -> String {
    match error {
        // Iceberg detects a failed commit by this text.
        Error::Conflict(Conflict::PropertyMismatch { key, actual, expected }) => format!(
            "The table has been modified. The parameter value for key '{key}' is '{}'. The expected value was '{expected}'",
            actual.as_deref().unwrap_or("null")
        ),
        // Iceberg detects a rename to an existing table by this text.
        Error::AlreadyExists(Entity::Table, table) if method.name.starts_with("alter_table") => {
            format!("new {table} already exists")
        }
        // Spark matches the first sentence.
        Error::Conflict(Conflict::DatabaseNotEmpty { name, table_count, function_count }) => {
            format!("Database {name} is not empty. It contains {table_count} tables and {function_count} functions")
        }
        _ => error.to_string(),
    }
}

//! The checks that several groups of rules share.

use std::fmt::Display;

use crate::lake::paimon::{DataField, Schema};
use crate::lake::{Error, Result};

/// Returns `Error::Rejected` with `message` if `condition` is false.
pub fn ensure(condition: bool, message: impl Display) -> Result<()> {
    if condition { Ok(()) } else { Err(Error::Rejected(message.to_string())) }
}

/// Resolves `names` to fields of `schema`, rejecting unknown and duplicate names. `key` is the option named in errors.
pub fn resolve_columns<'a>(
    schema: &'a Schema,
    names: impl IntoIterator<Item = impl AsRef<str>>,
    key: &str,
) -> Result<Vec<&'a DataField>> {
    let mut fields: Vec<&DataField> = Vec::new();
    for name in names {
        let name = name.as_ref();
        let field = schema.find_field(name);
        let field =
            field.ok_or_else(|| Error::Rejected(format!("'{key}' names column {name}, which does not exist")))?;
        ensure(fields.iter().all(|other| other.name != name), format_args!("'{key}' names column {name} twice"))?;
        fields.push(field);
    }
    Ok(fields)
}

/// Returns the columns that the option `key` lists.
pub fn resolve_option<'a>(schema: &'a Schema, key: &str) -> Result<Vec<&'a DataField>> {
    resolve_columns(schema, schema.get_list(key), key)
}

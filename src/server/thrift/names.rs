//! Parses the database names of a call, which may have the prefix `@catalog#`. The catalog layer does not parse that
//! syntax.

use crate::catalog::{CatalogName, DatabaseName, Error, Result, TableName};
use crate::wire::hive::*;
use crate::wire::{PartitionList, split_catalog_prefix};

/// Splits a database name or pattern into its catalog and the remainder, which is `None` if the client sent no name.
/// If `text` has no prefix, it belongs to `default_catalog`.
pub(super) fn split_catalog<'a>(
    text: &'a str,
    default_catalog: Option<&str>,
) -> Result<(CatalogName, Option<&'a str>)> {
    match split_catalog_prefix(text) {
        Some((catalog, "")) => Ok((CatalogName::new(catalog), None)),
        // Hive encodes an empty name as `!`.
        Some((catalog, "!")) => Ok((CatalogName::new(catalog), Some(""))),
        Some((catalog, remainder)) => Ok((CatalogName::new(catalog), Some(remainder))),
        None if text.starts_with('@') => {
            Err(Error::InvalidRequest(format!("{text:?} starts with @ but has no # after the catalog's name")))
        }
        None => Ok((CatalogName::or_default(default_catalog), Some(text))),
    }
}

pub(super) trait ParseDatabaseName: Sized {
    /// Like `parse`, but uses the request's `catalog` field if `text` has no catalog prefix.
    fn parse_in_catalog(catalog: &Option<String>, text: &str) -> Result<Self>;

    fn parse(text: &str) -> Result<Self> {
        Self::parse_in_catalog(&None, text)
    }
}

impl ParseDatabaseName for DatabaseName {
    fn parse_in_catalog(catalog: &Option<String>, text: &str) -> Result<Self> {
        let (catalog, name) = split_catalog(text, catalog.as_deref())?;
        let name = name.ok_or_else(|| Error::InvalidRequest("the request specifies no database".into()))?;
        Ok(Self::new(catalog, name))
    }
}

pub(super) trait ParseTableName: Sized {
    /// Like `parse`, but uses the request's `catalog` field if `database` has no catalog prefix.
    fn parse_in_catalog(catalog: &Option<String>, database: &str, table: &str) -> Result<Self>;

    fn parse(database: &str, table: &str) -> Result<Self> {
        Self::parse_in_catalog(&None, database, table)
    }
}

impl ParseTableName for TableName {
    fn parse_in_catalog(catalog: &Option<String>, database: &str, table: &str) -> Result<Self> {
        Ok(Self::from_database(DatabaseName::parse_in_catalog(catalog, database)?, table))
    }
}

/// Returns `argument` with the catalog prefix of each database name moved to the corresponding `cat_name` field. A
/// handler applies this to each struct whose names the catalog reads.
pub(super) fn normalize_names<T: NameFields>(mut argument: T) -> Result<T> {
    argument.move_prefixes()?;
    Ok(argument)
}

fn move_prefix(catalog: &mut Option<String>, database: &mut String) -> Result<()> {
    if !database.starts_with('@') {
        return Ok(());
    }
    let name = DatabaseName::parse(database)?;
    // An empty field would select a default or match every object. With its prefix, the name matches no database.
    if !name.catalog().as_str().is_empty() && !name.name().is_empty() {
        (*catalog, *database) = (Some(name.catalog().to_string()), name.name().into());
    }
    Ok(())
}

/// An argument that contains database names.
pub(super) trait NameFields {
    fn move_prefixes(&mut self) -> Result<()>;
}

impl<T: NameFields> NameFields for Vec<T> {
    fn move_prefixes(&mut self) -> Result<()> {
        self.iter_mut().try_for_each(T::move_prefixes)
    }
}

impl<T: NameFields> NameFields for Option<T> {
    fn move_prefixes(&mut self) -> Result<()> {
        self.as_mut().map_or(Ok(()), T::move_prefixes)
    }
}

/// Implements [`NameFields`] for structs with the fields `cat_name` and `db_name`.
macro_rules! impl_name_fields {
    ($($type:ty),*) => {$(
        impl NameFields for $type {
            fn move_prefixes(&mut self) -> Result<()> {
                move_prefix(&mut self.cat_name, &mut self.db_name)
            }
        }
    )*};
}

impl_name_fields!(Table, Partition, Function);
impl_name_fields!(SqlPrimaryKey, SqlUniqueConstraint, SqlNotNullConstraint, SqlDefaultConstraint, SqlCheckConstraint);

impl NameFields for SqlForeignKey {
    fn move_prefixes(&mut self) -> Result<()> {
        move_prefix(&mut self.cat_name, &mut self.fktable_db)
    }
}

impl NameFields for PartitionList {
    fn move_prefixes(&mut self) -> Result<()> {
        self.table_names.iter_mut().try_for_each(|(catalog, database, _)| move_prefix(catalog, database))
    }
}

impl NameFields for ColumnStatistics {
    fn move_prefixes(&mut self) -> Result<()> {
        move_prefix(&mut self.stats_desc.cat_name, &mut self.stats_desc.db_name)
    }
}

impl NameFields for FireEventRequest {
    fn move_prefixes(&mut self) -> Result<()> {
        self.db_name.as_mut().map_or(Ok(()), |database| move_prefix(&mut self.cat_name, database))
    }
}

impl NameFields for HiveObjectRef {
    fn move_prefixes(&mut self) -> Result<()> {
        match self.object_type {
            None | Some(HiveObjectType::GLOBAL) => Ok(()),
            Some(_) => move_prefix(&mut self.cat_name, &mut self.db_name),
        }
    }
}

impl NameFields for HiveObjectPrivilege {
    fn move_prefixes(&mut self) -> Result<()> {
        self.hive_object.move_prefixes()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_prefix_takes_precedence_over_the_catalog_field() {
        let parse_name = |text| TableName::parse_in_catalog(&Some("other".into()), text, "T").unwrap().to_string();
        assert_eq!(parse_name("@Spark#Shop"), "spark.shop.t");
        assert_eq!(parse_name("shop"), "other.shop.t");
        assert_eq!(DatabaseName::parse("@hive#!").unwrap().name(), "");
    }

    #[test]
    fn a_malformed_prefix_is_an_invalid_request() {
        for text in ["@hive", "@hive#"] {
            assert!(matches!(DatabaseName::parse(text), Err(Error::InvalidRequest(_))), "{text}");
            let partition = Partition { db_name: text.into(), ..Default::default() };
            assert!(matches!(normalize_names(vec![partition]), Err(Error::InvalidRequest(_))), "{text}");
        }
    }

    #[test]
    fn a_prefix_moves_to_the_catalog_field_unless_a_part_is_empty() {
        for (text, expected) in [
            ("@spark#shop", (Some("spark"), "shop")),
            ("shop", (None, "shop")),
            ("@#shop", (None, "@#shop")),
            ("@hive#!", (None, "@hive#!")),
        ] {
            let table = normalize_names(Table { db_name: text.into(), ..Default::default() }).unwrap();
            assert_eq!((table.cat_name.as_deref(), table.db_name.as_str()), expected);
        }
    }
}

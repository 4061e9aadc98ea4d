//! The names of catalogs, databases and tables, always in lower case.
//!
//! Any text can be looked up. Only a name that passes `validate_name` can be created.

use std::fmt;

use crate::flink::syntax::quote_name;
use crate::wire::hive::Table;

const DEFAULT_CATALOG: &str = "hive";
const DEFAULT_DATABASE: &str = "default";
/// The maximum name length in bytes. A name is also a directory name, which needs 3 more bytes for `.db`.
const MAX_LENGTH: usize = 250;

#[derive(Debug, thiserror::Error)]
pub enum NameError {
    /// No object can be created with the name.
    #[error("{0}")]
    Invalid(String),
    /// The text cannot be parsed as a name.
    #[error("{0}")]
    Malformed(String),
}

type Result<T> = std::result::Result<T, NameError>;

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct CatalogName(String);

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct DatabaseName {
    catalog: CatalogName,
    name: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct TableName {
    database: DatabaseName,
    name: String,
}

/// Case-folds and trims `name`, as it is stored and compared.
pub fn normalize(name: &str) -> String {
    name.trim().to_lowercase()
}

pub fn validate_name(kind: &str, name: &str) -> Result<()> {
    if name.len() > MAX_LENGTH {
        return Err(NameError::Invalid(format!("a {kind} name can have at most {MAX_LENGTH} characters")));
    }
    if name.is_empty() || !name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_') {
        return Err(NameError::Invalid(format!(
            "{name:?} is not a valid {kind} name: use ASCII letters, digits and _"
        )));
    }
    Ok(())
}

impl CatalogName {
    pub fn new(name: &str) -> Self {
        Self(normalize(name))
    }

    /// Returns the catalog `name`, or the default catalog if `name` is `None` or empty.
    pub fn or_default(name: Option<&str>) -> Self {
        Self::new(name.filter(|name| !name.is_empty()).unwrap_or(DEFAULT_CATALOG))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn is_default(&self) -> bool {
        self.0 == DEFAULT_CATALOG
    }

    pub fn database(&self, name: &str) -> DatabaseName {
        DatabaseName { catalog: self.clone(), name: normalize(name) }
    }

    pub fn default_database(&self) -> DatabaseName {
        self.database(DEFAULT_DATABASE)
    }
}

impl DatabaseName {
    pub fn new(catalog: CatalogName, name: &str) -> Self {
        Self { catalog, name: normalize(name) }
    }

    /// Creates a name from the fields of one of Hive's structs. An absent or empty `catalog` is the default catalog.
    pub fn from_fields(catalog: &Option<String>, name: &str) -> Self {
        Self::new(CatalogName::or_default(catalog.as_deref()), name)
    }

    pub fn catalog(&self) -> &CatalogName {
        &self.catalog
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    /// Parses a dotted name: `database`, or `catalog.database`.
    pub fn from_dotted(text: &str) -> Self {
        let (catalog, name) = text.split_once('.').unwrap_or((DEFAULT_CATALOG, text));
        CatalogName::new(catalog).database(name)
    }

    pub fn table(&self, name: &str) -> TableName {
        TableName { database: self.clone(), name: normalize(name) }
    }

    pub fn is_default(&self) -> bool {
        self.name == DEFAULT_DATABASE
    }
}

impl TableName {
    /// Creates a table name in the default catalog, or in the catalog that a client's connection implies.
    pub fn new(database: &str, name: &str) -> Self {
        Self {
            database: DatabaseName { catalog: CatalogName::or_default(None), name: normalize(database) },
            name: normalize(name),
        }
    }

    /// Like `new`, but uses the `db_name` and `table_name` fields of `stored_table`.
    pub fn from_stored(stored_table: &Table) -> Self {
        Self::new(&stored_table.db_name, &stored_table.table_name)
    }

    /// Creates a name from the fields of one of Hive's structs. An absent or empty `catalog` is the default catalog.
    pub fn from_fields(catalog: &Option<String>, database: &str, name: &str) -> Self {
        Self::from_database(DatabaseName::from_fields(catalog, database), name)
    }

    /// Like [`DatabaseName::table`], but does not clone `database`.
    pub fn from_database(database: DatabaseName, name: &str) -> Self {
        Self { database, name: normalize(name) }
    }

    /// Parses a dotted name: `database.table`, or `catalog.database.table`, with or without backticks.
    pub fn from_dotted(text: &str) -> Result<Self> {
        let text = text.replace('`', "");
        let parts = text.rsplit_once('.').filter(|(database, name)| !database.is_empty() && !name.is_empty());
        let (database, name) =
            parts.ok_or_else(|| NameError::Malformed("write the database too, as in sales.orders".into()))?;
        Ok(DatabaseName::from_dotted(database).table(name))
    }

    pub fn catalog(&self) -> &CatalogName {
        &self.database.catalog
    }

    pub fn database(&self) -> &DatabaseName {
        &self.database
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn database_name(&self) -> &str {
        &self.database.name
    }

    /// Returns the database and table names as a quoted, dot-separated SQL identifier.
    pub fn to_sql(&self) -> String {
        format!("{}.{}", quote_name(&self.database.name), quote_name(&self.name))
    }

    /// Returns the catalog, database and table names in the field types of Hive's structs.
    pub fn to_fields(&self) -> (Option<String>, String, String) {
        (Some(self.catalog().0.clone()), self.database.name.clone(), self.name.clone())
    }
}

impl fmt::Display for CatalogName {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

impl fmt::Display for DatabaseName {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        if !self.catalog.is_default() {
            write!(formatter, "{}.", self.catalog)?;
        }
        formatter.write_str(&self.name)
    }
}

impl fmt::Display for TableName {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}.{}", self.database, self.name)
    }
}

//! The syntax `@catalog#database`, in which Hive 3 and later name a catalog in a call that has no field for it.

pub fn add_catalog_prefix(catalog: &str, database: &str) -> String {
    format!("@{catalog}#{database}")
}

/// Returns the catalog in the prefix of `text` and the text after it, or `None` if `text` has no complete prefix.
pub fn split_catalog_prefix(text: &str) -> Option<(&str, &str)> {
    text.strip_prefix('@')?.split_once('#')
}

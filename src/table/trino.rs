//! Trino's and Presto's views.
//!
//! The original view text is an SQL comment that contains the definition as Base64-encoded JSON. The stored columns,
//! comment and expanded text are placeholders.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde::Deserialize;

use super::capabilities::Capabilities;
use super::properties::has_property_value;
use super::table_type::is_view;
use super::trino_types::convert_signature;
use crate::flink::Column;
use crate::wire::hive::Table;

/// The metastore handles Trino views in the same way as Hive views.
pub(super) const CAPABILITIES: Capabilities = Capabilities::HIVE;
const VIEW_TEXT_PREFIXES: [&str; 2] = ["/* Presto View: ", "/* Presto Materialized View: "];

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct View {
    /// The query, in Trino's dialect.
    pub original_sql: String,
    pub comment: Option<String>,
    columns: Vec<ViewColumn>,
}

#[derive(Deserialize)]
struct ViewColumn {
    name: String,
    #[serde(rename = "type")]
    signature: String,
    comment: Option<String>,
}

impl View {
    /// Decodes the definition of a view or materialized view. Returns `None` if it is absent or malformed.
    pub fn from_stored(stored_table: &Table) -> Option<Self> {
        let text = stored_table.view_original_text.as_deref()?;
        let payload = VIEW_TEXT_PREFIXES.iter().find_map(|prefix| text.strip_circumfix(*prefix, " */"))?;
        serde_json::from_slice(&BASE64_STANDARD.decode(payload).ok()?).ok()
    }

    pub fn list_columns(&self) -> Vec<Column> {
        let convert_column = |ViewColumn { name, signature, comment }: &ViewColumn| Column {
            comment: comment.clone(),
            ..Column::physical(name, convert_signature(signature))
        };
        self.columns.iter().map(convert_column).collect()
    }
}

pub(super) fn is_trino_view(stored_table: &Table) -> bool {
    has_property_value(stored_table, "presto_view", "true") && is_view(stored_table)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::table::TableDefinition;
    use crate::table::fixtures::{build_table, format_columns};

    #[test]
    fn the_flag_applies_only_to_a_view() {
        let table = build_table(&[("presto_view", "true")]);
        assert!(!is_trino_view(&table));
        assert!(is_trino_view(&Table { table_type: Some("VIRTUAL_VIEW".into()), ..table }));
    }

    fn read_view(original_text: String) -> TableDefinition {
        TableDefinition::from_stored(&Table {
            table_type: Some("VIRTUAL_VIEW".into()),
            view_original_text: Some(original_text),
            view_expanded_text: Some("/* Presto View */".into()),
            ..build_table(&[("presto_view", "true"), ("comment", "Presto View")])
        })
    }

    fn encode_view(prefix: &str, json: &str) -> String {
        format!("{prefix}{} */", BASE64_STANDARD.encode(json))
    }

    #[test]
    fn a_view_has_the_encoded_query_columns_and_comment() {
        let json = r#"{"originalSql": "SELECT *\nFROM orders", "catalog": "hive", "schema": "shop", "comment": "Open",
            "columns": [{"name": "n", "type": "bigint", "comment": "Key"}, {"name": "tags", "type": "array(varchar)"}],
            "owner": "ann", "runAsInvoker": false, "path": []}"#;
        let view = read_view(encode_view("/* Presto View: ", json));
        assert_eq!(format_columns(&view.schema), "n BIGINT, tags ARRAY<STRING>");
        assert_eq!(view.schema.columns[0].comment.as_deref(), Some("Key"));
        assert!(view.to_ddl().ends_with("COMMENT 'Open'\nAS SELECT *\nFROM orders;"), "{}", view.to_ddl());
    }

    #[test]
    fn a_materialized_view_is_decoded_and_has_no_placeholder_comment() {
        let json =
            r#"{"originalSql": "SELECT 1 n", "columns": [{"name": "n", "type": "integer"}], "gracePeriod": "PT1H"}"#;
        let view = read_view(encode_view("/* Presto Materialized View: ", json));
        assert_eq!(format_columns(&view.schema), "n INT");
        assert_eq!((view.view_text.as_deref(), view.schema.comment.as_str()), (Some("SELECT 1 n"), ""));
    }

    #[test]
    fn a_malformed_view_has_its_stored_columns_and_text() {
        let documents = ["", "[]", r#"{"originalSql": "SELECT 1"}"#, r#"{"originalSql": 1, "columns": []}"#];
        let texts = documents.map(|json| encode_view("/* Presto View: ", json));
        for text in ["", "/* Presto View: */", "/* Presto View: é */"].map(String::from).into_iter().chain(texts) {
            let view = read_view(text);
            assert_eq!(format_columns(&view.schema), "id INT");
            assert_eq!(view.view_text.as_deref(), Some("/* Presto View */"));
        }
    }
}

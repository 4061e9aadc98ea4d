//! `skep sql` and `skep history` show the schemas that other engines encode.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use skep::wire::hive::Table;

use super::{get_stdout, run_sql};
use crate::support::{Server, build_table, create_table};

#[test]
fn a_trino_view_shows_its_columns_and_its_masked_query() {
    let server = Server::start();
    let json = r#"{"originalSql": "SELECT 'https://ann:hunter2@example.test' AS url",
        "columns": [{"name": "url", "type": "varchar(32)"}]}"#;
    let view = Table {
        table_type: Some("VIRTUAL_VIEW".into()),
        parameters: [("presto_view".into(), "true".into())].into(),
        view_original_text: Some(format!("/* Presto View: {} */", BASE64_STANDARD.encode(json))),
        view_expanded_text: Some("/* Presto View */".into()),
        ..build_table("default.v", "dummy string", "")
    };
    create_table(&mut server.connect_client(), &view);

    let description = get_stdout(run_sql(&server, &["-e", "DESCRIBE v"]));
    assert!(description.contains("VARCHAR(32)") && !description.contains("dummy"), "{description}");
    let history = server.build_command(&["history", "default.v"]).output().unwrap();
    for ddl in [get_stdout(run_sql(&server, &["-e", "SHOW CREATE VIEW v"])), get_stdout(history)] {
        assert!(ddl.contains("AS SELECT 'https://ann:******@example.test' AS url"), "{ddl}");
    }
}

#[test]
fn a_delta_table_is_described_by_its_spark_schema_which_an_alter_preserves() {
    let server = Server::start();
    let schema = r#"{"type":"struct","fields":[{"name":"orderId","type":"long","nullable":false,"metadata":{}}]}"#;
    let parameters = [("spark.sql.sources.provider", "delta"), ("spark.sql.sources.schema", schema)];
    let parameters = parameters.map(|(key, value)| (key.into(), value.into())).into();
    create_table(
        &mut server.connect_client(),
        &Table { parameters, ..build_table("default.t", "col array<string>", "") },
    );

    let description = get_stdout(run_sql(&server, &["-e", "ALTER TABLE t SET ('team' = 'sales'); DESCRIBE t"]));
    assert!(description.contains("orderId") && !description.contains("ARRAY"), "{description}");
}

//! Paimon catalogs in `skep sql`.

use std::fs;
use std::path::PathBuf;
use std::thread;

use serde_json::{Value, json};
use skep::sql::Session;
use skep::text::Output;

use super::{copy_fixture, describe_table, get_fixture_path, read_json, run_sync, start_server_without_sync};
use crate::support::{Server, get_partitions, get_table};

/// Runs `script` in the database `site` of a Paimon catalog, and returns the last DDL output.
pub(super) fn run_sql(server: &Server, script: &str) -> Result<String, String> {
    let warehouse = server.directory().join("lake");
    let script = format!(
        "CREATE CATALOG lake WITH ('type' = 'paimon', 'metastore' = 'hive', 'warehouse' = '{}');
         USE CATALOG lake; CREATE DATABASE IF NOT EXISTS Site; USE site; {script}",
        warehouse.display()
    );
    match crate::sql::run_script(&mut Session::new(&server.uri, false), &script)? {
        Some(Output::Ddl(ddl)) => Ok(ddl),
        _ => Ok(String::new()),
    }
}

pub(super) fn get_table_directory(server: &Server, table: &str) -> PathBuf {
    server.directory().join("lake/site.db").join(table)
}

/// Returns the schemas in `table_directory`, sorted by id, with `timeMillis` set to null.
pub(super) fn read_schemas(table_directory: PathBuf) -> Vec<Value> {
    let files = fs::read_dir(table_directory.join("schema")).unwrap().map(|entry| read_json(&entry.unwrap().path()));
    let mut schemas: Vec<_> = files.collect();
    schemas.iter_mut().for_each(|schema| schema["timeMillis"] = Value::Null);
    schemas.sort_by_key(|schema| schema["id"].as_i64());
    schemas
}

#[test]
fn files_and_tables_are_those_that_paimon_writes() {
    let server = start_server_without_sync();
    run_sql(&server, &fs::read_to_string(get_fixture_path("ddl.sql")).unwrap()).unwrap();
    let expected = read_json(&get_fixture_path("v1.json"));
    for name in ["members", "shapes", "events", "tagged", "evolved"] {
        assert_eq!(
            read_schemas(get_table_directory(&server, name)),
            read_schemas(get_fixture_path("warehouse/v1.db").join(name)),
            "{name}"
        );
        assert_eq!(describe_table(&server, &format!("site.{name}")), expected[name], "{name}");

        let ddl = run_sql(&server, &format!("SHOW CREATE TABLE {name}")).unwrap();
        assert_eq!(run_sql(&server, &format!("DROP TABLE {name}; {ddl}; SHOW CREATE TABLE {name}")).unwrap(), ddl);
        assert_eq!(describe_table(&server, &format!("site.{name}")), expected[name], "{name}");
    }
    assert!(!get_table_directory(&server, "draft").exists());
    assert_eq!(run_sync(&server, &["--check"]).0, 0);
}

#[test]
fn names_are_lower_case_wherever_they_are_used() {
    let server = start_server_without_sync();
    let build_script = |convert_case: fn(&str) -> String| {
        let [id, seen_at, total, day, extra] = ["Id", "SeenAt", "Total", "Dt", "Extra"].map(convert_case);
        format!(
            "CREATE TABLE {day} (
               {id} INT, {seen_at} TIMESTAMP(3), {total} INT, {day} STRING, r ROW<Id INT>,
               label AS {day} || '`Id`', nested AS r.Id,
               WATERMARK FOR {seen_at} AS {seen_at}, PRIMARY KEY ({id}, {day}) NOT ENFORCED
             ) PARTITIONED BY ({day}) WITH (
               'bucket' = '1', 'bucket-key' = '{id}', 'merge-engine' = 'aggregation',
               'fields.{total}.aggregate-function' = 'sum', 'partition.timestamp-pattern' = '${day}');
             ALTER TABLE {day} ADD ({extra} INT AFTER {id}, twin AS {extra});
             ALTER TABLE {day} RENAME {total} TO {total}s;
             SHOW CREATE TABLE {day}; DROP TABLE {day}"
        )
    };
    let ddl = run_sql(&server, &build_script(str::to_owned)).unwrap();
    assert_eq!(ddl, run_sql(&server, &build_script(str::to_lowercase)).unwrap());
    assert!(ddl.contains("'fields.totals.aggregate-function'") && ddl.contains("'`Id`'"), "{ddl}");
}

#[test]
fn a_statement_that_paimon_rejects_has_no_effect() {
    let server = start_server_without_sync();
    run_sql(&server, "CREATE TABLE t (id INT, n INT, r ROW<a INT>, dt STRING, PRIMARY KEY (id, dt) NOT ENFORCED) PARTITIONED BY (dt)").unwrap();
    copy_fixture(&get_fixture_path("lifecycle/a-and-b"), &get_table_directory(&server, "t"));
    let expected_state = (describe_table(&server, "site.t"), read_schemas(get_table_directory(&server, "t")));
    for (statement, expected_error) in [
        ("CREATE TABLE t (a INT)", "already exists"),
        ("CREATE TABLE nowhere.u (a INT)", "database `nowhere` does not exist"),
        ("CREATE TABLE `../u` (a INT)", "not a valid table name"),
        ("CREATE TABLE u (a INT, A INT)", "differ only in case"),
        ("CREATE TABLE u (a INT) WITH ('connector' = 'kafka')", "cannot store 'kafka' tables"),
        ("CREATE TABLE u (a INT) WITH ('bucket' = '2')", "needs a 'bucket-key'"),
        ("CREATE TABLE u (a INT) WITH ('bucket-key' = 'a')", "set 'bucket'"),
        ("CREATE TABLE u (a INT) WITH ('metastore.partitioned-table' = 'yes')", "'true' or 'false'"),
        ("CREATE TABLE u (a INT, PRIMARY KEY (a) NOT ENFORCED) PARTITIONED BY (a)", "partition"),
        ("CREATE TABLE u (a INT, b AS my_function(a))", "specify it with a CAST"),
        // The next two statements violate the metastore's rules, not Paimon's.
        ("CREATE TABLE u (a INT) WITH ('transactional' = 'true')", "ACID"),
        ("ALTER TABLE t SET ('transactional' = 'true')", "ACID"),
        ("ALTER TABLE t SET ('merge-engine' = 'first-row')", "once the table has been written to"),
        ("ALTER TABLE t SET ('bucket' = '4')", "once the table has been written to"),
        ("ALTER TABLE t SET ('path' = '/elsewhere')", "cannot be changed"),
        ("ALTER TABLE t ADD x INT NOT NULL", "NOT NULL"),
        ("ALTER TABLE t ADD N INT", "two columns named `n`"),
        ("ALTER TABLE t MODIFY n ARRAY<INT>", "cannot be converted"),
        ("ALTER TABLE t MODIFY n AS id", "is physical"),
        ("ALTER TABLE t MODIFY r ROW<a INT, b INT>", "needs Flink or Spark"),
        ("ALTER TABLE t MODIFY dt INT", "partition column"),
        ("ALTER TABLE t DROP PRIMARY KEY", "primary key cannot be changed"),
        ("ALTER TABLE hive.site.t SET ('a' = 'b')", "alter it in a catalog of type 'paimon'"),
        ("CREATE TABLE hive.site.k (a INT) WITH ('connector' = 'x'); DROP TABLE k", "not a Paimon table"),
    ] {
        let error = run_sql(&server, statement).unwrap_err();
        assert!(error.contains(expected_error), "{statement}: {error}");
        assert!(
            !get_table_directory(&server, "u").exists() && get_table(&mut server.connect_client(), "site.u").is_err()
        );
        assert_eq!(
            (describe_table(&server, "site.t"), read_schemas(get_table_directory(&server, "t"))),
            expected_state
        );
    }
}

#[test]
fn existing_files_are_adopted_only_if_that_is_safe() {
    let server = start_server_without_sync();
    let create_statement = "CREATE TABLE t (v INT, dt STRING) PARTITIONED BY (dt)";
    let table_directory = get_table_directory(&server, "t");
    copy_fixture(&get_fixture_path("lifecycle/created"), &table_directory);
    assert!(run_sql(&server, "CREATE TABLE t (other INT)").unwrap_err().contains("contains a different Paimon table"));
    assert!(run_sql(&server, create_statement).unwrap_err().contains("contains a different Paimon table"));
    let options = "WITH ('dynamic-partition-overwrite' = 'false', 'metastore.partitioned-table' = 'true')";
    run_sql(&server, &format!("{create_statement} {options}; DROP TABLE t")).unwrap();
    assert!(!table_directory.exists());

    ["lifecycle/created", "lifecycle/a-and-b"]
        .iter()
        .for_each(|stage| copy_fixture(&get_fixture_path(stage), &table_directory));
    assert!(
        run_sql(&server, &format!("{create_statement} {options}"))
            .unwrap_err()
            .contains("already contains a Paimon table")
    );
    run_sql(&server, &format!("{create_statement} WITH ('external' = 'true'); ALTER TABLE t RENAME TO u")).unwrap();
    assert_eq!(run_sync(&server, &[]).1, "site.u: 2 partitions added\n1 Paimon table: 1 changed, 0 failed\n");
    run_sql(&server, "DROP TABLE u").unwrap();
    assert!(table_directory.join("snapshot/snapshot-1").exists());
}

#[test]
fn reset_removes_the_comment() {
    let server = start_server_without_sync();
    let read_comments = || {
        let schema_comment = read_schemas(get_table_directory(&server, "t")).pop().unwrap().get("comment").cloned();
        (schema_comment, describe_table(&server, "site.t")["parameters"].get("comment").cloned())
    };
    run_sql(&server, "CREATE TABLE t (v INT) COMMENT 'old'; ALTER TABLE t SET ('comment' = 'new')").unwrap();
    assert_eq!(read_comments(), (Some(json!("new")), Some(json!("new"))));
    run_sql(&server, "ALTER TABLE t RESET ('comment')").unwrap();
    assert_eq!(read_comments(), (None, None));
    assert_eq!(run_sync(&server, &["--check"]).0, 0);
}

#[test]
fn the_partitioned_table_option_adds_and_removes_partition_keys() {
    let server = start_server_without_sync();
    run_sql(&server, "CREATE TABLE t (v INT, dt STRING) PARTITIONED BY (dt)").unwrap();
    copy_fixture(&get_fixture_path("lifecycle/a-and-b"), &get_table_directory(&server, "t"));
    let unpartitioned_table = describe_table(&server, "site.t");
    run_sql(&server, "ALTER TABLE t SET ('metastore.partitioned-table' = 'true')").unwrap();
    assert!(run_sync(&server, &[]).1.starts_with("site.t: 2 partitions added\n"));
    run_sql(&server, "ALTER TABLE t ADD w INT").unwrap();
    assert_eq!(get_partitions(&mut server.connect_client(), "site.t").unwrap()[0].sd.as_ref().unwrap().cols.len(), 2);
    run_sql(&server, "ALTER TABLE t DROP w; ALTER TABLE t RESET ('metastore.partitioned-table')").unwrap();
    assert_eq!(describe_table(&server, "site.t"), unpartitioned_table);
}

#[test]
fn the_partition_key_for_tags_cannot_be_removed_or_shadowed() {
    let server = start_server_without_sync();
    run_sql(&server, "CREATE TABLE t (v INT) WITH ('metastore.tag-to-partition' = 'tag')").unwrap();
    for (change, expected) in
        [("RESET ('metastore.tag-to-partition')", "cannot be removed"), ("ADD tag INT", "two columns")]
    {
        let error = run_sql(&server, &format!("ALTER TABLE t {change}")).unwrap_err();
        assert!(error.contains(expected), "{change}: {error}");
    }
    assert_eq!(read_schemas(get_table_directory(&server, "t")).len(), 1);
}

#[test]
fn an_old_schema_file_is_read_with_the_defaults_of_its_version() {
    let server = start_server_without_sync();
    run_sql(&server, "CREATE TABLE t (login STRING, karma INT, PRIMARY KEY (login) NOT ENFORCED)").unwrap();
    let file = get_table_directory(&server, "t").join("schema/schema-0");
    let mut old_schema = read_json(&file);
    old_schema.as_object_mut().unwrap().retain(|key, _| !matches!(key.as_str(), "version" | "timeMillis" | "comment"));
    fs::write(file, old_schema.to_string()).unwrap();

    let ddl = run_sql(&server, "SHOW CREATE TABLE hive.site.t").unwrap();
    assert!(
        ["'bucket' = '1'", "'file.format' = 'orc'", "'connector' = 'paimon'"].iter().all(|option| ddl.contains(option)),
        "{ddl}"
    );
    run_sql(&server, "ALTER TABLE t ADD joined DATE").unwrap();
    let next_schema = &read_schemas(get_table_directory(&server, "t"))[1];
    assert_eq!(
        (&next_schema["version"], &next_schema["options"]),
        (&json!(3), &json!({ "bucket": "1", "file.format": "orc" }))
    );
    assert_eq!(next_schema.get("comment"), None);
}

#[test]
fn unknown_types_and_properties_survive_sync_and_alter() {
    let server = start_server_without_sync();
    run_sql(&server, "CREATE TABLE t (id INT, area BYTES, embedding BYTES, tensor BYTES, tags BYTES)").unwrap();
    let file = get_table_directory(&server, "t").join("schema/schema-0");
    let mut expected = read_json(&file);
    expected["future"] = json!({ "a": [1, null] });
    expected["fields"][0]["future"] = json!(true);
    expected["fields"][1]["type"] = json!("GEOMETRY(OGC:CRS84) NOT NULL");
    expected["fields"][2]["type"] = json!({ "type": "VECTOR", "element": "FLOAT", "length": 2, "nullable": true });
    expected["fields"][3]["type"] = json!({ "type": "TENSOR", "shape": [2, 3] });
    expected["fields"][4]["type"] = json!({ "type": "ARRAY NOT NULL", "element": "INT", "nullable": false, "x": 1 });
    fs::write(file, expected.to_string()).unwrap();

    assert_eq!(run_sync(&server, &[]).0, 0);
    let columns = describe_table(&server, "site.t")["columns"].take();
    let hive_types: Vec<_> = columns.as_array().unwrap().iter().map(|column| &column[1]).collect();
    assert_eq!(hive_types, ["int", "binary", "array<float>", "binary", "array<int>"]);

    let script = "ALTER TABLE t MODIFY (id BIGINT, tags ARRAY<BIGINT>); ALTER TABLE t RENAME area TO region";
    let ddl = run_sql(&server, &format!("{script}; SHOW CREATE TABLE t")).unwrap();
    assert!(ddl.contains("`region` GEOMETRY(OGC:CRS84) NOT NULL"), "{ddl}");
    expected["fields"][0]["type"] = json!("BIGINT");
    expected["fields"][1]["name"] = json!("region");
    expected["fields"][4]["type"] = json!({ "type": "ARRAY", "element": "BIGINT", "nullable": true, "x": 1 });
    (expected["id"], expected["timeMillis"]) = (json!(2), Value::Null);
    assert_eq!(read_schemas(get_table_directory(&server, "t"))[2], expected);
    assert!(run_sql(&server, "ALTER TABLE t MODIFY region STRING").unwrap_err().contains("cannot be converted"));
    assert_eq!(run_sync(&server, &["--check"]).0, 0);
}

#[test]
fn options_are_validated_against_columns_and_each_other() {
    let server = start_server_without_sync();
    let create_statement = "CREATE TABLE t (id INT, n INT, s STRING, b BYTES, PRIMARY KEY (id) NOT ENFORCED)";
    for (options, expected) in [
        ("'bucket' = '0'", "'bucket' must be"),
        ("'bucket' = '2', 'bucket-key' = 'n'", "must be in the primary key"),
        ("'primary-key' = 'n'", "both as a clause and as an option"),
        ("'changelog-producer' = 'look-up'", "must be one of"),
        ("'merge-engine' = 'first-row', 'sequence.field' = 'n'", "does not support 'sequence.field'"),
        ("'sequence.field' = 'x'", "column x, which does not exist"),
        ("'fields.x.aggregate-function' = 'sum'", "column x, which does not exist"),
        ("'merge-engine' = 'aggregation', 'fields.n.aggregate-function' = 'avg'", "unknown aggregate function"),
        ("'merge-engine' = 'aggregation', 'fields.s.aggregate-function' = 'sum'", "does not support column s"),
        ("'merge-engine' = 'partial-update', 'fields.n.aggregate-function' = 'sum'", "in a sequence group"),
        ("'merge-engine' = 'partial-update', 'fields.n.sequence-group' = 'id'", "primary key column id"),
        ("'row-tracking.enabled' = 'true'", "without a primary key"),
        ("'blob-field' = 's'", "must be BYTES"),
        ("'blob-field' = 'b', 'changelog-producer' = 'input'", "does not support 'changelog-producer'"),
        ("'fields.n.map.storage-layout' = 'shared-shredding'", "needs a MAP"),
        ("'bucket' = '1', 'pk-full-text.index.columns' = 's'", "needs 'deletion-vectors.enabled'"),
    ] {
        let error = run_sql(&server, &format!("{create_statement} WITH ({options})")).unwrap_err();
        assert!(error.contains(expected), "{options}: {error}");
    }
    let nested_ddl = format!("CREATE TABLE t (r {}INT{})", "ROW<a ".repeat(45), ">".repeat(45));
    assert!(run_sql(&server, &nested_ddl).unwrap_err().contains("would be unreadable"));
    assert!(!get_table_directory(&server, "t").exists());
}

#[test]
fn comment_directives_declare_blobs_and_vectors() {
    let server = start_server_without_sync();
    let script =
        "CREATE TABLE t (id INT, photos ARRAY<BYTES> COMMENT '__BLOB_FIELD; raw', PRIMARY KEY (id) NOT ENFORCED);
        ALTER TABLE t ADD embedding ARRAY<FLOAT> COMMENT '__VECTOR_FIELD;2'; ALTER TABLE t DROP photos";
    run_sql(&server, script).unwrap();
    let schemas = read_schemas(get_table_directory(&server, "t"));
    let blob_array = json!({ "type": "ARRAY", "element": "BLOB" });
    assert_eq!(schemas[1]["fields"][1], json!({ "id": 1, "name": "photos", "type": blob_array, "description": "raw" }));
    assert_eq!(schemas[1]["fields"][2]["type"], json!({ "type": "VECTOR", "element": "FLOAT", "length": 2 }));
    assert_eq!(schemas[1]["options"], json!({ "blob-field": "photos", "vector-field": "embedding" }));
    assert_eq!(schemas[2]["options"], json!({ "vector-field": "embedding" }));
}

#[test]
fn a_view_in_another_catalog_names_the_catalog_of_its_tables() {
    let server = start_server_without_sync();
    let script = "CREATE TABLE t (a INT); CREATE VIEW hive.site.v AS SELECT x.a FROM t x, site.t y";
    let ddl = run_sql(&server, &format!("{script}; SHOW CREATE VIEW hive.site.v")).unwrap();
    assert!(ddl.ends_with("FROM `lake`.`site`.`t` x, `lake`.`site`.`t` y;"), "{ddl}");

    let error = run_sql(&server, "CREATE VIEW hive.site.w (a INT) AS WITH s AS (SELECT a FROM t) SELECT a FROM s");
    assert!(error.unwrap_err().ends_with("USE `hive`.`site` first"));
}

#[test]
fn a_declared_catalog_replaces_the_current_catalog_of_the_same_name() {
    let server = start_server_without_sync();
    let catalog_ddl = "USE CATALOG hive; CREATE CATALOG hive WITH ('type' = 'paimon', 'metastore' = 'hive')";
    run_sql(&server, &format!("{catalog_ddl}; CREATE TABLE hive.site.t (a INT)")).unwrap();
    assert!(get_table_directory(&server, "t").join("schema/schema-0").exists());
}

#[test]
fn concurrent_alters_and_syncs_lose_nothing() {
    let server = Server::with_flags(&["--paimon-sync-interval", "5ms"]);
    run_sql(&server, "CREATE TABLE t (id INT)").unwrap();
    thread::scope(|scope| {
        for writer in 0..4 {
            let script: String = (0..5).map(|step| format!("ALTER TABLE t ADD c{writer}_{step} INT;")).collect();
            let server = &server;
            scope.spawn(move || run_sql(server, &script).unwrap());
        }
    });
    assert_eq!(describe_table(&server, "site.t")["columns"].as_array().unwrap().len(), 21);
    assert_eq!(read_schemas(get_table_directory(&server, "t"))[20]["highestFieldId"], 20);
}

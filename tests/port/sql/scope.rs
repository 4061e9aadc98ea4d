//! A statement modifies only the metastore, table or directory that it specifies.

use std::fs;

use skep::wire::calls;
use skep::wire::hive::Table;

use super::{get_stdout, run_sql};
use crate::support::{Server, alter_table, build_table, create_table, get_table};

#[track_caller]
fn assert_rejected(server: &Server, arguments: &[&str], expected_text: &str) {
    let output = run_sql(server, arguments);
    let stderr = String::from_utf8(output.stderr).unwrap();
    assert!(output.status.code() == Some(1) && stderr.contains(expected_text), "{arguments:?}: {stderr}");
}

#[test]
fn a_catalog_that_is_not_declared_at_that_point_is_never_changed() {
    let server = Server::start();
    get_stdout(run_sql(&server, &["-e", "CREATE DATABASE sales; CREATE TABLE sales.t (a INT)"]));
    for name in ["scratch", "hive"] {
        let create_statement = format!("CREATE CATALOG {name} WITH ('type' = 'generic_in_memory')");
        let drop_script = format!("DROP DATABASE IF EXISTS {name}.sales CASCADE");
        for script in [
            format!("{create_statement}; DROP CATALOG {name}; {drop_script}"),
            format!("{drop_script}; {create_statement}"),
        ] {
            assert_rejected(&server, &["-e", &script], &format!("catalog `{name}`"));
        }
    }
    assert!(get_table(&mut server.connect_client(), "sales.t").is_ok());
}

#[test]
fn hive_conf_dir_must_name_the_metastore_that_is_changed() {
    let server = Server::start();
    get_stdout(run_sql(&server, &["-e", "CREATE TABLE t (a INT)"]));
    let directory = server.directory();
    let write_site_config = |uris: &str| {
        let property = format!("<property><name>hive.metastore.uris</name><value> {uris} </value></property>");
        fs::write(directory.join("hive-site.xml"), format!("<configuration>{property}</configuration>")).unwrap();
    };
    let catalog_ddl = format!("CREATE CATALOG c WITH ('type' = 'hive', 'hive-conf-dir' = '{}');", directory.display());
    let [describe_script, drop_script] =
        ["DESCRIBE t", "DROP TABLE t"].map(|statement| format!("{catalog_ddl} USE CATALOG c; {statement}"));

    get_stdout(run_sql(&server, &["-e", &describe_script]));
    assert_rejected(&server, &["-e", &drop_script], "cannot alter or drop in catalog `c`");
    write_site_config("thrift://127.0.0.1:1");
    assert_rejected(&server, &["-e", &describe_script], "it is the metastore at thrift://127.0.0.1:1");
    assert_rejected(&server, &["-e", &drop_script], "it is the metastore at thrift://127.0.0.1:1");
    write_site_config(&format!("thrift://127.0.0.1:1,{}", server.uri.replace("127.0.0.1", "localhost")));
    get_stdout(run_sql(&server, &["-e", &drop_script]));
    assert!(get_table(&mut server.connect_client(), "default.t").is_err());
}

#[test]
fn ddl_only_rejects_a_drop_of_rows_that_a_skipped_statement_would_copy() {
    let server = Server::start();
    let setup_script = "CREATE TABLE t (a INT, b INT) WITH ('connector' = 'hive'); CREATE TABLE other (a INT);
        CREATE VIEW inner_view AS SELECT a FROM t; CREATE VIEW outer_view AS SELECT a FROM inner_view";
    get_stdout(run_sql(&server, &["-e", setup_script]));
    for statements in [
        "INSERT INTO wider SELECT * FROM t; DROP TABLE t; ALTER TABLE wider RENAME TO t",
        "INSERT INTO wider SELECT * FROM `default`.`T`; ALTER TABLE t RENAME TO old",
        "INSERT INTO wider SELECT * FROM outer_view; DROP TABLE t",
        "ALTER VIEW outer_view RENAME TO renamed; INSERT INTO wider SELECT * FROM renamed; DROP TABLE t",
        "CREATE VIEW v AS SELECT a FROM t; INSERT INTO wider SELECT * FROM v; DROP TABLE t",
        "CREATE TEMPORARY VIEW v AS SELECT a FROM t; INSERT INTO wider SELECT * FROM v; DROP TABLE t",
        "EXECUTE STATEMENT SET BEGIN INSERT INTO wider SELECT * FROM t; END; DROP TABLE t",
        "CREATE TABLE copied AS SELECT * FROM t; DROP TABLE t",
        "UPDATE t SET a = b; ALTER TABLE t DROP b",
        "INSERT INTO wider SELECT * FROM t; ALTER TABLE t SET ('hive.location-uri' = '/elsewhere')",
        "INSERT INTO wider SELECT * FROM shop.orders; DROP DATABASE shop CASCADE",
        "EXECUTE PLAN 'plan.json'; DROP TABLE t",
    ] {
        let script = format!("CREATE TABLE wider (a BIGINT); {statements}");
        assert_rejected(&server, &["--ddl-only", "-e", &script], "could lose rows");
        assert!(get_table(&mut server.connect_client(), "default.wider").is_err(), "{statements}");
    }
    let script =
        "INSERT INTO sink SELECT * FROM outer_view; SELECT * FROM other; DROP TABLE other; ALTER TABLE t ADD c INT";
    get_stdout(run_sql(&server, &["--ddl-only", "-e", script]));
    assert!(get_table(&mut server.connect_client(), "default.other").is_err());
}

/// Creates a managed table as Spark does for `USING parquet`.
fn create_spark_table(server: &Server, name: &str, columns: &str) -> Table {
    let (mut client, name) = (server.connect_client(), format!("default.{name}"));
    let parameters = [("spark.sql.sources.provider", "parquet"), ("spark.sql.statistics.numRows", "5"), ("team", "x")];
    let parameters = parameters.map(|(key, value)| (key.into(), value.into())).into();
    create_table(&mut client, &Table { parameters, ..build_table(&name, columns, "") });
    alter_table(&mut client, &name, |table| {
        let storage = table.sd.as_mut().unwrap();
        storage.serde_info.as_mut().unwrap().parameters.insert("path".into(), storage.location.clone().unwrap());
    });
    get_table(&mut client, &name).unwrap()
}

/// Returns the location and the SerDe property `path` of the table `name`.
fn get_paths(server: &Server, name: &str) -> (String, Option<String>) {
    let storage = get_table(&mut server.connect_client(), &format!("default.{name}")).unwrap().sd.unwrap();
    (storage.location.unwrap(), storage.serde_info.unwrap().parameters.remove("path"))
}

#[test]
fn like_a_spark_table_creates_a_hive_table_with_its_own_files() {
    let server = Server::start();
    let source = create_spark_table(&server, "source", "a int");
    let mut external_table =
        Table { table_name: "external".into(), table_type: Some("EXTERNAL_TABLE".into()), ..source };
    external_table.parameters.extend([("EXTERNAL".into(), "TRUE".into()), ("path".into(), "/data".into())]);
    server.connect_client().call(&calls::CreateTable { table: external_table }).unwrap();

    for source in ["source", "external"] {
        get_stdout(run_sql(&server, &["-e", &format!("CREATE TABLE {source}_copy LIKE `{source}`")]));
        let (location, path) = get_paths(&server, &format!("{source}_copy"));
        assert!(location.ends_with("_copy") && path.is_none(), "{location} {path:?}");
        let parameters = get_table(&mut server.connect_client(), &format!("default.{source}_copy")).unwrap().parameters;
        assert_eq!(parameters["team"], "x");
        assert!(!parameters.keys().any(|key| key.starts_with("spark.") || key == "path"), "{parameters:?}");
    }
    create_spark_table(&server, "csv", "col array<string>");
    assert_rejected(&server, &["-e", "CREATE TABLE copied LIKE csv"], "only Spark can read");
}

#[test]
fn a_spark_table_keeps_its_path_equal_to_its_location() {
    let server = Server::start();
    create_spark_table(&server, "source", "a int");
    let ddl = get_stdout(run_sql(&server, &["-e", "SHOW CREATE TABLE source"]));
    let location = server.directory().join("elsewhere");
    let relocate_statement = format!("ALTER TABLE copied SET ('hive.location-uri' = 'file:{}')", location.display());
    for (script, expected_suffix) in [
        (&*ddl.replace("`source`", "`copied`"), "/copied"),
        ("ALTER TABLE copied SET ('k' = 'v')", "/copied"),
        ("ALTER TABLE copied SET ('hive.is-external' = 'true')", "/copied"),
        (&relocate_statement, "/elsewhere"),
    ] {
        get_stdout(run_sql(&server, &["-e", script]));
        let (location, path) = get_paths(&server, "copied");
        assert!(location.ends_with(expected_suffix), "{location}");
        assert_eq!(path, Some(location), "{script}");
    }
    get_stdout(run_sql(&server, &["-e", "ALTER TABLE source RENAME TO renamed"]));
    let (location, path) = get_paths(&server, "renamed");
    assert!(location.ends_with("/renamed"), "{location}");
    assert_eq!(path, Some(location));
}

#[test]
fn like_a_paimon_table_inherits_no_directory() {
    let server = Server::start();
    let script = format!(
        "CREATE CATALOG lake WITH ('type' = 'paimon', 'metastore' = 'hive');
         CREATE TABLE lake.`default`.source (a INT) WITH ('path' = '{0}/source', 'data-file.external-paths' = 'file:{0}/data');
         CREATE TABLE connected WITH ('connector' = 'paimon', 'path' = '{0}/source') LIKE source (EXCLUDING OPTIONS);
         CREATE TABLE lake.`default`.a LIKE source; CREATE TABLE lake.`default`.b LIKE connected;
         SHOW CREATE TABLE a; SHOW CREATE TABLE b",
        server.directory().display()
    );
    let ddl = get_stdout(run_sql(&server, &["-e", &script]));
    assert!(ddl.contains("`a` INT") && !ddl.contains("/source'") && !ddl.contains("external-paths"), "{ddl}");
}

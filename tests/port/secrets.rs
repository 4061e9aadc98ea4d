//! Stores secrets in every field that can hold one, and searches all human-readable output for them.

use std::fs;

use skep::wire::Client;
use skep::wire::calls::*;

use crate::support::logins::{READERS_PASSWORD, build_login_uri, get_page, start_with_logins};
use crate::support::*;

const OPTIONS: &str = "'connector' = 'jdbc', 'password' = 'PLANTED-1', 'url' = 'jdbc:mysql://bob:PLANTED-2@db/x', \
    'properties.sasl.jaas.config' = 'Login required password=\"PLANTED-3\";', 's3.secret-key' = 'PLANTED-4', \
    'es.net.http.auth.pass' = 'PLANTED-19', 'jdbc-url' = 'jdbc:sqlserver://db;password={a;PLANTED-20}', \
    'load-url' = 'http://bob:12/PLANTED-21@fe', 'keyfile' = '{\"private_key\": \"PLANTED-22\"}'";

#[test]
fn stored_secrets_are_visible_only_to_thrift_clients() {
    let server = start_with_logins(&["admin", "reader"], &["--log", "trace"]);
    let (admin_uri, reader_uri) =
        (build_login_uri(&server, "thrift", "admin", "admin"), build_login_uri(&server, "http", "reader", "reader"));
    let mut captured_output = String::new();
    let mut run_command = |uri: &str, arguments: &[&str], expects_success: bool| {
        let output =
            build_skep_command().args(arguments).args(["--uri", uri]).current_dir(server.directory()).output().unwrap();
        assert_eq!(output.status.success(), expects_success, "{arguments:?}: {output:?}");
        captured_output += &String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    };

    let create_statement = format!(
        "CREATE TABLE t (a INT COMMENT 'mysql://bob:PLANTED-23@db') COMMENT 'mysql://bob:PLANTED-24@db' WITH ({OPTIONS})"
    );
    for (statement, expects_success) in [
        (&create_statement[..], true),
        ("CREATE DATABASE d COMMENT 'mysql://bob:PLANTED-25@db' WITH ('password' = 'PLANTED-5')", true),
        ("ALTER TABLE t SET ('password' = 'PLANTED-6')", true),
        ("SHOW CREATE TABLE t", true),
        ("SHOW TBLPROPERTIES t", true),
        ("DESCRIBE EXTENDED t", true),
        ("DESCRIBE DATABASE EXTENDED d", true),
        ("SET 'fs.s3a.secret.key' = 'PLANTED-7'; SET", true),
        (&create_statement, false),
        (&create_statement.replace("INT", "NO TYPE"), false),
        ("ALTER TABLE t SET ('password' = 'PLANTED-8' 'a')", false),
        ("ALTER TABLE t SET ('password' = 'PLANTED-9", false),
        ("ALTER TABLE t SET ('password' = \"PLANTED-10\")", false),
    ] {
        run_command(&admin_uri, &["sql", "-e", statement], expects_success);
    }
    run_command(&reader_uri, &["sql", "--format", "json", "-e", "SHOW CREATE TABLE t"], true);
    run_command(&reader_uri, &["sql", "-e", "ALTER TABLE t SET ('password' = 'PLANTED-11')"], false);
    run_command(&reader_uri, &["history", "default.t"], true);
    run_command(&reader_uri, &["history", "--dropped"], true);
    run_command(&admin_uri, &["restore", "default.t", "--version", "1"], true);
    run_command(&reader_uri, &["history", "default.t", "--erase-secrets"], false);

    // Pass credentials that are invalid, or in a setting that does not accept them.
    fs::write(server.directory().join("bad.toml"), "store = PLANTED-12").unwrap();
    run_command(&admin_uri, &["sql", "--config", "bad.toml", "-e", "SHOW TABLES"], false);
    for uri in [
        build_login_uri(&server, "thrift", "admin", "reader"),
        build_login_uri(&server, "http", "PLANTED-13", "reader"),
        format!("{}?user=admin&password=PLANTED-14", server.uri),
        format!("thrift://admin:PLANTED-15@{}", server.address()),
        format!("{}?token-file=admin", server.uri),
        format!("http://{}?jwt-file=admin", server.address()),
    ] {
        run_command(&uri, &["sql", "-e", "SHOW TABLES"], false);
    }

    let mut client = Client::connect(&admin_uri).unwrap();
    let mut stored_table = get_table(&mut client, "default.t").unwrap();
    assert!(format!("{stored_table:?}").contains("PLANTED-3"));
    stored_table.sd.get_or_insert_default().location = Some("s3://key:PLANTED-16@/\0".into());
    stored_table.table_name = "u".into();
    captured_output += &client.call(&CreateTable { table: stored_table }).unwrap_err().to_string();
    captured_output += &client.call(&CancelDelegationToken { token: "PLANTED-17".into() }).unwrap_err().to_string();

    for path in [
        "/",
        "/metrics",
        "/search?q=t",
        "/database/d",
        "/database/default",
        "/table/default.t",
        "/table/default.t/history",
    ] {
        let page = get_page(&server, path, Some(READERS_PASSWORD));
        assert!(page.starts_with("HTTP/1.1 200"), "{page}");
        captured_output += &page;
    }
    captured_output += &get_page(&server, "/", Some("PLANTED-18"));
    captured_output += &server.read_log();
    assert!(!captured_output.contains("ERASE_SECRETS"));
    assert!(captured_output.contains(skep::secrets::MASK) && captured_output.contains("ALTER_TABLE default.t"));
    assert_eq!(captured_output.lines().filter(|line| line.contains("PLANTED")).collect::<Vec<_>>(), [""; 0]);
}

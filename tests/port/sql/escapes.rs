//! Output contains no terminal control characters, and printed DDL recreates the same table.

use skep::text::is_terminal_control;
use skep::wire::hive::Table;

use super::{get_stdout, run_sql};
use crate::support::{Server, build_table, create_table, get_table};

const SCRIPT: &str = "
    CREATE TABLE t (
      `a\u{1b}[2J` INT COMMENT 'tab\tand \u{9b}',
      `r\tow` ROW<`\u{1b}` INT>,
      m STRING METADATA FROM '\u{7}',
      c AS `a\u{1b}[2J` + 1,
      PRIMARY KEY (`a\u{1b}[2J`) NOT ENFORCED
    ) COMMENT 'C:\\ \u{202e}' PARTITIONED BY (`a\u{1b}[2J`) WITH ('connector' = 'x', '\u{1b}' = '\u{7f}');
    CREATE TABLE tsv (a INT) COMMENT 'tab\tand\nline' WITH (
      'connector' = 'hive', 'hive.serde.info.prop.field.delim' = '\t', 'hive.serde.info.prop.escape.delim' = '\\',
      'hive.serde.info.prop.line.delim' = '\n', 'hive.serde.info.prop.collection.delim' = '\u{2}'
    );";

fn get_definition(server: &Server, name: &str) -> Table {
    let mut table = get_table(&mut server.connect_client(), &format!("default.{name}")).unwrap();
    table.parameters.remove("transient_lastDdlTime");
    let storage = table.sd.map(|storage| skep::wire::hive::StorageDescriptor { location: None, ..storage });
    Table { parameters: table.parameters, sd: storage, partition_keys: table.partition_keys, ..Default::default() }
}

#[test]
fn printed_ddl_creates_the_same_table() {
    let server = Server::start();
    get_stdout(run_sql(&server, &["-e", SCRIPT]));
    for name in ["t", "tsv"] {
        let expected = get_definition(&server, name);
        let history_output =
            server.build_command(&["history", &format!("default.{name}"), "--version", "1"]).output().unwrap();
        for ddl in [history_output, run_sql(&server, &["-e", &format!("SHOW CREATE TABLE {name}")])].map(get_stdout) {
            assert!(!ddl.contains(is_terminal_control), "{ddl:?}");
            get_stdout(run_sql(&server, &["-e", &format!("DROP TABLE {name}; {ddl}")]));
            assert_eq!(get_definition(&server, name), expected, "{ddl}");
        }
    }
}

#[test]
fn no_result_warning_or_error_contains_a_control_character() {
    let server = Server::start();
    get_stdout(run_sql(&server, &["-e", SCRIPT]));
    let view_expanded_text = Some("SELECT 'it\\'s \u{1b}[2J'".into());
    let view =
        Table { table_type: Some("VIRTUAL_VIEW".into()), view_expanded_text, ..build_table("default.v", "a int", "") };
    create_table(&mut server.connect_client(), &view);
    for script in [
        "DESCRIBE t",
        "SHOW TBLPROPERTIES t",
        "SHOW CREATE VIEW v",
        "CREATE OR REPLACE TABLE `\u{1b}`",
        "ALTER TABLE t DROP `a\u{1b}[2J`",
        "ALTER TABLE t SET ('schema.\u{1b}' = '')",
    ] {
        for format in ["table", "json"] {
            let output = run_sql(&server, &["--format", format, "-e", script]);
            let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
            assert!(!text.is_empty() && !text.contains(is_terminal_control), "{script}: {text:?}");
        }
    }
    let json = get_stdout(run_sql(&server, &["--format", "json", "-e", "DESCRIBE t"]));
    assert_eq!(serde_json::from_str::<serde_json::Value>(&json).unwrap()[0]["comment"], "tab\tand \u{9b}");
}

#[test]
fn other_commands_and_the_log_escape_control_characters() {
    let server = Server::with_flags(&["--log", "debug"]);
    let warehouse = server.directory().join("lake\u{1b}[2J");
    let output =
        server.build_command(&["paimon", "sync", "--warehouse", warehouse.to_str().unwrap()]).output().unwrap();
    assert!(get_table(&mut server.connect_client(), "default.lake\u{1b}[2J").is_err());
    for text in [String::from_utf8(output.stderr).unwrap(), server.read_log()] {
        assert!(text.contains("[2J") && !text.contains(is_terminal_control), "{text:?}");
    }
}

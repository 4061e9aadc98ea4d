//! A restore never restores a replaced secret.

use super::*;
use crate::support::{build_table, create_table};

/// Starts a server with `default.t` at version 1, and adds a version for each of `alter_clauses`.
fn start_with_versions(options: &str, alter_clauses: &[&str]) -> Server {
    let server = Server::start();
    run_sql(&server, &format!("CREATE TABLE t (id INT) WITH ('connector' = 'jdbc', {options})"));
    alter_clauses.iter().for_each(|alter_clause| run_sql(&server, &format!("ALTER TABLE t {alter_clause}")));
    server
}

#[track_caller]
fn assert_options(server: &Server, expected: &[(&str, Option<&str>)]) {
    for (key, value) in expected {
        assert_eq!(get_option(server, key).as_deref(), *value, "{key}");
    }
}

#[test]
fn a_restore_reverts_a_typo_and_retains_the_rotated_password() {
    let server = start_with_versions(
        "'table-name' = 'orders', 'username' = 'bob', 'password' = 'old', 'url' = 'jdbc:mysql://bob:old@db/shop'",
        &[
            "SET ('table-name' = 'odrers', 'username' = 'bbo', 'url' = 'jdbc:mysql://bob:old@db/sohp')",
            "SET ('password' = 'new', 'url' = 'jdbc:mysql://bob:new@db/sohp')",
        ],
    );
    let output = run_command_checked(&server, "restore default.t --version 1");
    assert!(output.contains("retains the current credentials in flink.password, flink.url\n"), "{output}");
    assert_options(
        &server,
        &[
            ("table-name", Some("orders")),
            ("username", Some("bob")),
            ("password", Some("new")),
            ("url", Some("jdbc:mysql://bob:new@db/shop")),
        ],
    );
}

#[test]
fn a_user_that_changed_with_its_password_is_retained() {
    let server = start_with_versions(
        "'table-name' = 'a', 'username' = 'bob', 'password' = 'old', 'url' = 'jdbc:mysql://bob:old@db/shop'",
        &["SET ('table-name' = 'b', 'username' = 'ann', 'password' = 'new', 'url' = 'jdbc:mysql://ann:new@db/shop')"],
    );
    run_command_checked(&server, "restore default.t --version 1");
    assert_options(
        &server,
        &[("table-name", Some("a")), ("username", Some("ann")), ("url", Some("jdbc:mysql://ann:new@db/shop"))],
    );
}

#[test]
fn a_password_that_moved_out_of_the_url_is_not_restored_in_it() {
    let server = start_with_versions(
        "'table-name' = 'a', 'url' = 'jdbc:mysql://db/shop?password=old'",
        &["SET ('table-name' = 'b', 'url' = 'jdbc:mysql://db/shop', 'password' = 'new')"],
    );
    run_command_checked(&server, "restore default.t --version 1");
    assert_options(
        &server,
        &[("table-name", Some("a")), ("password", Some("new")), ("url", Some("jdbc:mysql://db/shop"))],
    );
}

#[test]
fn a_removed_secret_stays_removed_and_another_connectors_is_not_reused() {
    for alter_clause in ["RESET ('password')", "SET ('connector' = 'redis', 'password' = 'other')"] {
        let server = start_with_versions("'password' = 'old'", &[alter_clause]);
        assert!(
            run_command_checked(&server, "restore default.t --version 1").contains("set a new one in flink.password")
        );
        assert_options(&server, &[("connector", Some("jdbc")), ("password", None)]);
    }
}

#[test]
fn a_restore_that_removed_a_secret_can_be_undone() {
    let server = start_with_versions("'table-name' = 'a'", &["SET ('password' = 'only')"]);
    run_command_checked(&server, "restore default.t --version 1");
    assert_options(&server, &[("password", None)]);
    run_command_checked(&server, "restore default.t --version 2");
    assert_options(&server, &[("password", Some("only"))]);
}

#[test]
fn serde_properties_and_hints_keep_their_secrets_and_a_comparison_is_restored() {
    let server = Server::start();
    let client = &mut server.connect_client();
    let define_view = |table: &mut Table, password: &str, symbol: &str| {
        let query = format!("SELECT id FROM s /*+ OPTIONS('password' = '{password}') */ WHERE token = '{symbol}'");
        (table.view_original_text, table.view_expanded_text) = (Some(query.clone()), Some(query));
        set_serde_property(table, "es.net.http.auth.pass", password);
    };
    let mut view = Table { table_type: Some("VIRTUAL_VIEW".into()), ..build_table("default.t", "id int", "") };
    define_view(&mut view, "old", "ETH");
    create_table(client, &view);
    alter_table(client, "default.t", |view| define_view(view, "new", "BTC"));
    run_command_checked(&server, "restore default.t --version 1");

    define_view(&mut view, "new", "ETH");
    let restored_view = get_table(client, "default.t").unwrap();
    assert_eq!(restored_view.view_original_text, view.view_original_text);
    assert_eq!(restored_view.view_expanded_text, view.view_expanded_text);
    assert_eq!(restored_view.sd.unwrap().serde_info, view.sd.unwrap().serde_info);
}

#[test]
fn a_dropped_table_gets_the_password_of_its_successor_on_the_same_account() {
    for (successor_user, expected) in [("bob", "new"), ("ann", "old")] {
        let server = start_with_versions("'table-name' = 'a', 'username' = 'bob', 'password' = 'old'", &[]);
        run_sql(
            &server,
            &format!(
                "DROP TABLE t;
                 CREATE TABLE t (id INT) WITH ('connector' = 'jdbc', 'username' = '{successor_user}', 'password' = 'new');
                 ALTER TABLE t RENAME TO u"
            ),
        );
        run_command_checked(&server, "restore default.t");
        assert_options(&server, &[("table-name", Some("a")), ("password", Some(expected))]);
    }
}

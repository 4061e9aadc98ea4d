//! Tests the catalog contents that the web pages display.

use std::fs;

use skep::wire::calls;
use skep::wire::hive::Partition;

use super::*;
use crate::support::{alter_table, build_partition, build_table, create_table, wait_until};

fn run_sql(server: &Server, script: &str) {
    run_command(server, &["sql", "-e", script]);
}

#[test]
fn an_empty_catalog_shows_how_to_connect() {
    let server = Server::start();
    let uri = format!("'uri' = '{}'", server.uri);
    assert_shows(&fetch_text(&server, "/"), &["no tables yet", "hive.metastore.uris", "'type' = 'hive'", &uri]);
}

#[test]
fn search_and_listings_follow_creates_renames_and_drops() {
    let server = Server::start();
    run_sql(
        &server,
        "CREATE DATABASE orders; CREATE TABLE orders.old_orders (orderId INT) WITH ('connector' = 'kafka')",
    );
    run_sql(&server, "CREATE TABLE orders.orders (id INT) COMMENT 'All of them' WITH ('connector' = 'hive')");
    let expected =
        "Tables orders.ordersHive orders.old_ordersFlink Databases orders Columns orderId in orders.old_orders";
    wait_until("all tables are indexed", || fetch_text(&server, "/suggest?q=ORDER").contains(expected));
    assert_shows(&fetch_text(&server, "/database/orders"), &["2 tables", "orders Hive 1 All of them"]);

    run_sql(&server, "DROP TABLE orders.orders; ALTER TABLE orders.old_orders RENAME TO orders");
    wait_until("one table remains", || fetch_text(&server, "/search?q=orders.").contains("Tables orders.ordersFlink "));
    assert_shows(&fetch_text(&server, "/"), &["1 Flink", "orders 1", "Recently dropped"]);
    assert_shows(&fetch_text(&server, "/suggest?q=old_"), &["No matching names"]);
    assert_shows(
        &fetch_text(&server, "/table/orders.orders/history"),
        &["renamed", "dropped another table of this name"],
    );
    for path in ["/table/orders.old_orders", "/table/orders", "/database/none", "/none"] {
        assert_eq!(parse_status(&fetch_page(&server, path)), "404", "{path}");
    }
}

#[test]
fn secrets_are_masked_and_markup_is_text_on_every_page() {
    let server = Server::start();
    run_sql(
        &server,
        "CREATE TABLE t (`<b>` INT COMMENT '<b>') COMMENT '<b>'
           WITH ('connector' = 'jdbc', 'url' = 'jdbc:mysql://me:hunter1@db/x', 'password' = 'hunter2', '<b>' = '<b>');
         ALTER TABLE t SET ('password' = 'hunter3', 'url' = 'jdbc:mysql://me:hunter4@db/x')",
    );
    for path in
        ["/database/default", "/table/default.t", "/table/default.t/history", "/search?q=%3Cb%3E", "/table/%3Cb%3E"]
    {
        let page = fetch_page(&server, path);
        assert!(page.contains("&lt;b&gt;") && !page.contains("<b>") && !page.contains("hunter"), "{page}");
    }
}

#[test]
fn a_wide_tables_history_has_shorter_pages() {
    let server = Server::start();
    let client = &mut server.connect_client();
    let wide_columns: String = (0..5000).map(|number| format!("a_rather_long_name_{number} int;")).collect();
    for (name, columns) in [("default.narrow", "id int"), ("default.wide", &wide_columns)] {
        create_table(client, &build_table(name, columns, ""));
        for owner in ["ann", "bob", "cy"] {
            alter_table(client, name, |table| table.owner = Some(owner.into()));
        }
    }
    let heading_regex = Regex::new(r#"id="version-(\d+)""#).unwrap();
    let list_versions = |path| {
        Vec::from_iter(heading_regex.captures_iter(&fetch_page(&server, path)).map(|captures| captures[1].to_owned()))
    };
    assert_eq!(list_versions("/table/default.narrow/history"), ["4", "3", "2", "1"]);
    assert_eq!(list_versions("/table/default.wide/history"), ["4", "3"]);
    assert_shows(&fetch_page(&server, "/table/default.wide/history"), &["?after=3", "<del>-- owner: ann"]);
    assert_eq!(list_versions("/table/default.wide/history?after=3"), ["2", "1"]);
}

#[test]
fn partitions_are_paged_filtered_and_charted() {
    let server = Server::start();
    let (client, visits_table) =
        (&mut server.connect_client(), build_table("default.visits", "id int", "day string; hour int"));
    create_table(client, &visits_table);
    let build_sized_partition = |number: i32| Partition {
        parameters: [("totalSize".into(), "2048".into()), ("numFiles".into(), "1".into())].into(),
        ..build_partition(&visits_table, &[&format!("d:{:03}", number / 24), &(number % 24).to_string()])
    };
    client.call(&calls::AddPartitions { partitions: (0..2400).map(build_sized_partition).collect() }).unwrap();

    let (name_regex, next_link_regex) =
        (Regex::new(r"<code>(day=[^<]*)</code></td>").unwrap(), Regex::new(r#"rel="next" href="([^"]*)"#).unwrap());
    let list_matching_names = |filter: &str| {
        let (mut names, mut query) = (Vec::new(), format!("?q={filter}"));
        for _ in 0..50 {
            let page = fetch_page(&server, &format!("/table/default.visits/partitions{query}"));
            names.extend(name_regex.captures_iter(&page).map(|captures| captures[1].to_owned()));
            let Some(link) = next_link_regex.captures(&page) else { break };
            query = link[1].replace("&amp;", "&");
        }
        assert!(names.is_sorted_by(|left, right| left > right));
        names
    };
    assert_eq!(list_matching_names("").len(), 2400);
    assert_eq!(list_matching_names("d:000/hour=7"), ["day=d:000/hour=7"]);
    assert_eq!(list_matching_names("day=d:01").len(), 240);
    assert_eq!(list_matching_names("hour+%3E+21").len(), 200);
    assert_eq!(list_matching_names("day+in+('d:003','d:050','d:070')").len(), 72);
    assert_shows(&fetch_text(&server, "/table/default.visits/partitions"), &["Partitions2,400", "day=d:099/hour=9: "]);
    assert!(fetch_page(&server, "/table/default.visits/partitions?q=day+%3E").contains("notice bad"));
}

#[test]
fn a_paimon_table_shows_its_files_definition_and_its_sync() {
    let server = Server::with_flags(&["--paimon-sync-interval", "50ms"]);
    let catalog = format!("'type' = 'paimon', 'metastore' = 'hive', 'warehouse' = '{}'", server.warehouse().display());
    let columns =
        "id BIGINT, seen TIMESTAMP(3), twice AS id * 2, WATERMARK FOR seen AS seen, PRIMARY KEY (id) NOT ENFORCED";
    run_sql(&server, &format!("CREATE CATALOG lake WITH ({catalog}); CREATE TABLE lake.`default`.t ({columns})"));
    let fetch_table_text = || fetch_text(&server, "/table/default.t");
    wait_until("it is synced", || fetch_table_text().contains("Synced with its files"));
    assert_shows(
        &fetch_table_text(),
        &["t Paimon", "id key BIGINT NOT NULL", "seen event time TIMESTAMP(3)", "AS `id` * 2"],
    );
    assert_shows(
        &fetch_text(&server, "/table/default.t/history"),
        &["PRIMARY KEY (`id`)", "WATERMARK FOR `seen`", "`twice` AS"],
    );

    fs::write(server.warehouse().join("t/schema/schema-0"), "{").unwrap();
    wait_until("the sync error is shown", || fetch_table_text().contains("cannot be synced"));
    assert_shows(&fetch_text(&server, "/"), &["1 Paimon table cannot be synced: default.t"]);
    assert_shows(&fetch_page(&server, "/metrics"), &["\nskep_paimon_sync_failing_tables 1\n"]);
}

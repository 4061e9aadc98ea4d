//! The sweeper's batches: their size, and their fairness between the kinds of garbage.

use skep::catalog::CatalogName;
use skep::clock::Clock;
use skep::wire::hive::*;

use super::{Fixture, RETENTION};
use crate::support::*;

/// Selects the numbers 1 to 2,500, which exceed two batches, as the column `n` of `numbers`.
const NUMBERS_CTE: &str = "WITH RECURSIVE numbers (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < 2500)";

fn create_analyzed_table(fixture: &Fixture, name: &str) {
    let columns = String::from_iter((0..100).map(|number| format!("c{number} bigint;")));
    let table = build_table(name, &columns, "");
    let build_statistic = |column: &FieldSchema| ColumnStatisticsObj {
        col_name: column.name.clone(),
        col_type: column.r#type.clone(),
        stats_data: ColumnStatisticsData::LongStats(Default::default()),
    };
    let (db_name, table_name) = (table.db_name.clone(), table.table_name.clone());
    let statistics = ColumnStatistics {
        stats_desc: ColumnStatisticsDesc { is_tbl_level: true, db_name, table_name, ..Default::default() },
        stats_obj: table.sd.as_ref().unwrap().cols.iter().map(build_statistic).collect(),
        ..Default::default()
    };
    fixture.create_table(Table { col_stats: Some(statistics), ..table });
}

#[test]
fn many_analyzed_tables_are_swept_in_a_few_passes() {
    let fixture = Fixture::new();
    create_analyzed_table(&fixture, "default.live");
    for _ in 0..30 {
        create_analyzed_table(&fixture, "default.t");
        fixture.drop_table("default.t");
    }
    assert_eq!(fixture.count_rows("statistics"), 3100);
    fixture.clock.sleep(RETENTION * 2);
    assert!(fixture.sweep() <= 5);
    let tables =
        ["tables", "summaries", "versions", "table_paths", "statistics_sets", "statistics", "changes", "trash"];
    assert_eq!(tables.map(|table| fixture.count_rows(table)), [1, 1, 1, 1, 100, 100, 0, 0]);
}

#[test]
fn every_kind_of_garbage_progresses_in_each_pass_by_a_bounded_batch() {
    let fixture = Fixture::new();
    fixture.catalog.create_database(Database { name: "db".into(), ..Default::default() }).unwrap();
    fixture.create_table(build_table("db.t", "id int", "p int"));
    fixture.catalog.drop_database(&CatalogName::or_default(None).database("db"), true, true).unwrap();
    let body = "(SELECT body FROM tables)";
    let inserts = [
        format!("descriptors SELECT 10000 + n, id, n, 1, {body} FROM numbers, tables"),
        format!("partitions SELECT id, 'p=' || n, n, NULL, NULL, NULL, 0, {body} FROM numbers, tables"),
        format!("entries SELECT id, 'function', 'f' || n, {body} FROM numbers, databases WHERE name = 'db'"),
        "statistics_sets SELECT 10000 + n, 10000, 0, 'hive', 'c', 1 FROM numbers".into(),
        format!("versions SELECT 10000, n, 1, {body} FROM numbers"),
        format!(
            "changes (id, at, caller, action, body) SELECT 10000 + n, dropped_at, '', '', {body} FROM numbers, tables"
        ),
        format!(
            "idempotency_keys SELECT CAST('key' || n AS {}), 1 FROM numbers",
            if fixture.store.contains("://") { "BYTEA" } else { "BLOB" }
        ),
    ];
    inserts.iter().for_each(|insert| fixture.execute(&format!("{NUMBERS_CTE} INSERT INTO {insert}")));
    fixture.clock.sleep(RETENTION * 2);

    let sources = [
        "partitions",
        "descriptors",
        "entries WHERE owner_id > 0",
        "statistics_sets",
        "versions",
        "changes",
        "idempotency_keys",
    ];
    let count_garbage = || sources.map(|source| fixture.count_rows(source));
    for expected_range in [1400..1600, 400..600] {
        assert!(fixture.catalog.sweep_expired().unwrap());
        let counts = count_garbage();
        assert!(counts.iter().all(|count| expected_range.contains(count)), "{counts:?}");
    }
    fixture.sweep();
    assert_eq!(count_garbage(), [0; 7]);
    assert_eq!(["databases", "tables", "table_paths"].map(|table| fixture.count_rows(table)), [1, 0, 0]);
    assert_eq!(fixture.catalog.list_catalog_names().unwrap(), ["hive"]);
}

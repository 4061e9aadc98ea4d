//! Replays the stages of one table's lifecycle, which Paimon wrote, and checks that the metastore syncs each stage.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;
use std::time::UNIX_EPOCH;

use rustix::fs::{CWD, FileType, Mode, mknodat};
use serde_json::{Value, json};
use skep::wire::hive::{AddPartitionsRequest, Partition};
use skep::wire::{ClientError, calls};

use super::{copy_fixture, describe_table, get_fixture_path, read_json, run_sync, start_server_without_sync};
use crate::support::{Server, build_partition, get_partitions, get_table, raw, to_strings, wait_until};

const STAGES: [&str; 6] = ["created", "a-and-b", "a-and-c", "overwritten", "rolled-back", "branched"];

/// The registered table `lake.<name>`.
struct PaimonFixture<'a> {
    server: &'a Server,
    name: String,
    directory: PathBuf,
    stage: usize,
}

impl<'a> PaimonFixture<'a> {
    fn new(server: &'a Server, name: &str, stage: &str) -> Self {
        let directory = server.directory().join("files/lake.db").join(name);
        let mut lake_table = Self { server, name: format!("lake.{name}"), directory, stage: 0 };
        lake_table.advance_to(stage);
        assert_eq!(run_sync(server, &["--warehouse", "files", &lake_table.name]).0, 0);
        lake_table
    }

    fn advance_to(&mut self, stage: &str) {
        let end_index = STAGES.iter().position(|candidate| *candidate == stage).unwrap() + 1;
        STAGES[self.stage..end_index]
            .iter()
            .for_each(|stage| copy_fixture(&get_fixture_path("lifecycle").join(stage), &self.directory));
        self.stage = end_index;
    }

    /// Writes schema `id` by applying `edit` to schema 0.
    fn write_schema(&self, id: i64, edit: impl FnOnce(&mut Value)) {
        let mut schema = read_json(&get_fixture_path("lifecycle/created/schema/schema-0"));
        schema["id"] = id.into();
        edit(&mut schema);
        let temporary_file = self.directory.join("draft");
        fs::write(&temporary_file, schema.to_string()).unwrap();
        fs::rename(temporary_file, self.directory.join(format!("schema/schema-{id}"))).unwrap();
    }

    /// Formats each partition as `value:rows`.
    fn format_partitions(&self) -> String {
        let partitions = get_partitions(&mut self.server.connect_client(), &self.name).unwrap();
        let get_row_count = |partition: &Partition| partition.parameters.get("numRows").cloned().unwrap_or("-".into());
        partitions
            .iter()
            .map(|partition| format!("{}:{}", partition.values[0], get_row_count(partition)))
            .collect::<Vec<_>>()
            .join(" ")
    }

    #[track_caller]
    fn wait_for_partitions(&self, partitions: &str) {
        wait_until(&format!("{} has {partitions}", self.name), || self.format_partitions() == partitions);
    }

    /// Runs one sync round, and returns its message for the table.
    fn run_sync_round(&self) -> String {
        let output = run_sync(self.server, &[&self.name]).1;
        let line = output.lines().find_map(|line| line.split_once(&format!("{}: ", self.name)));
        line.map_or("", |(_, message)| message).into()
    }

    /// Changes the table's parameters, as another client would.
    fn alter_parameters(&self, edit: impl FnOnce(&mut BTreeMap<String, String>)) {
        let mut client = self.server.connect_client();
        let mut table = get_table(&mut client, &self.name).unwrap();
        edit(&mut table.parameters);
        let (db_name, table_name) = (table.db_name.clone(), table.table_name.clone());
        client.call(&calls::AlterTable { db_name, table_name, table }).unwrap();
    }

    fn add_partition(&self, value: &str) -> Result<Partition, ClientError> {
        let mut client = self.server.connect_client();
        let partition = build_partition(&get_table(&mut client, &self.name).unwrap(), &[value]);
        client.call(&calls::AddPartition { partition })
    }
}

fn start_server_with_sync() -> Server {
    Server::with_flags(&["--paimon-sync-interval", "20ms"])
}

#[test]
fn the_server_syncs_commits_overwrites_rollbacks_and_branches() {
    let server = start_server_with_sync();
    let mut lake_table = PaimonFixture::new(&server, "t", "created");
    let expected = ["a:2 b:1", "a:3 b:1 c:1", "c:1", "a:3 b:1 c:1 d:1", "a:3 b:1 c:1 d:1 e:1"];
    for (stage, partitions) in STAGES[1..].iter().zip(expected) {
        lake_table.advance_to(stage);
        lake_table.wait_for_partitions(partitions);
    }
    fs::remove_dir_all(lake_table.directory.join("branch/branch-dev")).unwrap();
    lake_table.wait_for_partitions("a:3 b:1 c:1 d:1");

    let (db_name, table_name) = ("lake".into(), "t".into());
    let drop_call = calls::DropPartition { db_name, table_name, values: to_strings(&["b"]), delete_data: true };
    server.connect_client().call(&drop_call).unwrap();
    lake_table.wait_for_partitions("a:3 b:1 c:1 d:1");
}

#[test]
fn only_a_partition_that_had_data_is_dropped_and_only_in_the_second_round() {
    let mut server = start_server_without_sync();
    let mut lake_table = PaimonFixture::new(&server, "t", "a-and-c");
    ["a.done", "later"].iter().for_each(|value| _ = lake_table.add_partition(value).unwrap());
    fs::create_dir_all(lake_table.directory.join("dt=a/bucket-0")).unwrap();
    lake_table.advance_to("overwritten");

    let expected_drift = "lake.t: partition dt=c has different counts or a different location\n\
                 lake.t: partition dt=a has no data\n\
                 lake.t: partition dt=b has no data\n\
                 1 Paimon table: 1 out of sync, 0 failed\n";
    assert_eq!(run_sync(&server, &["--check"]), (1, expected_drift.into()));
    assert_eq!(lake_table.format_partitions(), "a:3 a.done:- b:1 c:1 later:-");

    assert!(lake_table.run_sync_round().ends_with("2 partitions found empty (to be removed in the next round)"));
    assert_eq!(lake_table.format_partitions(), "a:0 a.done:- b:0 c:1 later:-");
    let PaimonFixture { name, directory, stage, .. } = lake_table;
    server.restart();
    let lake_table = PaimonFixture { server: &server, name, directory, stage };
    assert_eq!(lake_table.run_sync_round(), "2 partitions removed");
    assert_eq!(lake_table.format_partitions(), "a.done:- c:1 later:-");
    assert!(lake_table.directory.join("dt=a/bucket-0").exists() && !lake_table.directory.join("dt=c").exists());

    lake_table.add_partition("a").unwrap();
    assert_eq!([lake_table.run_sync_round(), lake_table.run_sync_round()], ["", ""]);
}

#[test]
fn data_that_returns_between_two_rounds_keeps_its_partition() {
    let server = start_server_without_sync();
    let mut lake_table = PaimonFixture::new(&server, "t", "a-and-c");
    lake_table.advance_to("overwritten");
    lake_table.run_sync_round();
    lake_table.advance_to("rolled-back");
    assert!(lake_table.run_sync_round().starts_with("1 partition added"));
    assert_eq!(lake_table.format_partitions(), "a:3 b:1 c:1 d:1");
}

#[test]
fn partitions_stay_while_the_snapshots_of_their_branch_are_missing() {
    let mut server = start_server_without_sync();
    let PaimonFixture { name, directory, stage, .. } = PaimonFixture::new(&server, "t", "branched");
    for branch in ["", "/branch/branch-dev"] {
        let snapshots = PathBuf::from(format!("{}{branch}/snapshot", directory.display()));
        fs::rename(&snapshots, directory.join("moved")).unwrap();
        server.restart();
        let lake_table = PaimonFixture { server: &server, name: name.clone(), directory: directory.clone(), stage };
        for output in [
            lake_table.run_sync_round(),
            lake_table.run_sync_round(),
            lake_table.run_sync_round(),
            run_sync(&server, &["--check"]).1,
        ] {
            assert!(
                output.contains(&format!("every snapshot of file:/files/lake.db/t{branch} is missing")),
                "{output}"
            );
        }
        assert_eq!(lake_table.format_partitions(), "a:3 b:1 c:1 d:1 e:1");
        fs::rename(directory.join("moved"), snapshots).unwrap();
        assert_eq!(lake_table.run_sync_round(), "");
    }
}

#[test]
fn partitions_are_dropped_when_their_branch_is_deleted_or_created_again() {
    let server = start_server_without_sync();
    for (name, is_created_again) in [("deleted", false), ("created_again", true)] {
        // The main branch has no snapshot.
        let lake_table = PaimonFixture::new(&server, name, "created");
        copy_fixture(&get_fixture_path("lifecycle/branched"), &lake_table.directory);
        assert_eq!(lake_table.run_sync_round(), "2 partitions added");
        let branch = lake_table.directory.join("branch/branch-dev");
        fs::remove_dir_all(&branch).unwrap();
        if is_created_again {
            copy_fixture(&get_fixture_path("lifecycle/created"), &branch);
        }
        assert!(lake_table.run_sync_round().starts_with("2 partitions found empty"), "{name}");
        assert_eq!(lake_table.run_sync_round(), "2 partitions removed");
    }
}

#[test]
fn a_partition_that_is_reported_and_emptied_between_two_rounds_is_dropped() {
    let server = start_server_without_sync();
    let mut lake_table = PaimonFixture::new(&server, "t", "created");
    lake_table.add_partition("later").unwrap();
    assert_eq!(lake_table.run_sync_round(), "");
    lake_table.advance_to("a-and-c");
    ["a", "b", "c"].iter().for_each(|value| _ = lake_table.add_partition(value).unwrap());
    lake_table.advance_to("overwritten");
    let file = lake_table.directory.join("snapshot/snapshot-3");
    let mut snapshot = read_json(&file);
    snapshot["timeMillis"] = json!(UNIX_EPOCH.elapsed().unwrap().as_millis() as u64);
    fs::write(file, snapshot.to_string()).unwrap();

    assert!(lake_table.run_sync_round().contains("2 partitions found empty"));
    assert_eq!(lake_table.run_sync_round(), "2 partitions removed");
    assert_eq!(lake_table.format_partitions(), "c:1 later:-");
}

#[test]
fn a_writer_may_add_a_partition_that_the_sync_has_just_added() {
    let server = start_server_without_sync();
    let lake_table = PaimonFixture::new(&server, "t", "a-and-b");
    assert_eq!(lake_table.add_partition("a").unwrap().parameters["numRows"], "2");
    lake_table.add_partition("empty").unwrap();
    assert_eq!(lake_table.add_partition("empty").unwrap_err().exception(), Some(calls::Exception::AlreadyExists));
}

#[test]
fn a_table_on_unsupported_storage_is_reported() {
    let server = start_server_without_sync();
    let lake_table = PaimonFixture::new(&server, "t", "a-and-b");
    lake_table.alter_parameters(|parameters| {
        _ = parameters.insert("paimon_location".into(), "tape://bob:hunter2@vault/t".into())
    });
    assert_eq!(
        lake_table.run_sync_round(),
        "cannot reach tape://bob:******@vault/t: the scheme tape is not supported; Skep supports local disks, HDFS, S3 and OSS"
    );
    assert_eq!(lake_table.format_partitions(), "a:2 b:1");
    assert!(!server.read_log().contains("hunter2"));
}

#[test]
fn an_unchanged_table_has_no_manifest_read() {
    let server = start_server_without_sync();
    let lake_table = PaimonFixture::new(&server, "t", "a-and-c");
    lake_table.run_sync_round();
    fs::remove_dir_all(lake_table.directory.join("manifest")).unwrap();
    assert_eq!(lake_table.run_sync_round(), "");
    assert_eq!(run_sync(&server, &["--check"]).0, 1);
}

#[test]
fn the_server_syncs_schema_changes() {
    let server = start_server_with_sync();
    let lake_table = PaimonFixture::new(&server, "t", "a-and-b");
    let wait_for_field = |part: &str, expected: Value| {
        wait_until(&format!("its {part} are {expected}"), || describe_table(&server, "lake.t")[part] == expected);
    };
    lake_table.alter_parameters(|parameters| _ = parameters.insert("team".into(), "web".into()));

    lake_table.write_schema(1, |schema| schema["options"] = json!({ "write-only": "true", "EXTERNAL": "false" }));
    wait_for_field("columns", json!([["v", "int", null], ["dt", "string", null]]));
    assert_eq!(lake_table.format_partitions(), "");
    let table = get_table(&mut server.connect_client(), "lake.t").unwrap();
    let parameters =
        ["team", "write-only", "EXTERNAL", "metastore.partitioned-table"].map(|key| table.parameters.get(key));
    assert_eq!(parameters.map(|value| value.map(String::as_str)), [Some("web"), Some("true"), Some("TRUE"), None]);

    // Reuse schema id 1, as a branch fast-forward does.
    lake_table.write_schema(1, |schema| schema["fields"][0] = json!({ "id": 0, "name": "Wide", "type": "BIGINT" }));
    lake_table.wait_for_partitions("a:2 b:1");
    wait_for_field("columns", json!([["wide", "bigint", null]]));

    // The new schema has different keys, as if the table had been dropped and recreated.
    lake_table.write_schema(2, |schema| {
        schema["fields"][1]["name"] = "day".into();
        schema["partitionKeys"] = json!(["day"]);
    });
    wait_for_field("partition keys", json!([["day", "string", null]]));
    assert_eq!(describe_table(&server, "lake.t")["partitions"][0]["path"], "day=a");
}

#[test]
fn an_option_that_the_metastore_never_stores_is_not_drift() {
    let server = start_server_without_sync();
    let lake_table = PaimonFixture::new(&server, "t", "created");
    lake_table.write_schema(1, |schema| schema["options"]["DO_NOT_UPDATE_STATS"] = "true".into());
    assert_eq!(lake_table.run_sync_round(), "");
}

#[test]
fn options_are_not_copied_to_a_table_that_omits_them() {
    let server = start_server_without_sync();
    let lake_table = PaimonFixture::new(&server, "t", "created");
    lake_table.alter_parameters(|parameters| parameters.retain(|key, _| !key.contains("partition")));
    lake_table.write_schema(1, |schema| schema["options"]["s3.secret-key"] = "x".into());
    assert_eq!(lake_table.run_sync_round(), "");
}

#[test]
fn corrupt_files_are_reported_and_change_nothing() {
    let server = start_server_without_sync();
    let find_newest_manifest = || {
        let names = fs::read_dir(get_fixture_path("lifecycle/overwritten/manifest"))
            .unwrap()
            .map(|entry| entry.unwrap().file_name());
        format!(
            "manifest/{}",
            names.map(|name| name.into_string().unwrap()).find(|name| !name.contains("list")).unwrap()
        )
    };
    let remove_path: fn(PathBuf) = |path| fs::remove_dir_all(&path).or_else(|_| fs::remove_file(&path)).unwrap();
    let truncate_to_half: fn(PathBuf) = |path| {
        let bytes = fs::read(&path).unwrap();
        fs::write(&path, &bytes[..bytes.len() / 2]).unwrap();
    };
    let cases = [
        ("".into(), remove_path, "schema/schema-0 is missing"),
        ("schema/schema-0".into(), truncate_to_half, "schema/schema-0 is corrupt: EOF"),
        ("snapshot".into(), remove_path, "every snapshot of"),
        ("snapshot/snapshot-3".into(), remove_path, "snapshot/snapshot-3 is missing"),
        ("snapshot/snapshot-3".into(), truncate_to_half, "snapshot/snapshot-3 is corrupt: EOF"),
        (find_newest_manifest(), remove_path, "is missing"),
        (find_newest_manifest(), truncate_to_half, "is corrupt"),
    ];
    for (number, (file, corrupt_file, expected_error)) in cases.into_iter().enumerate() {
        let mut lake_table = PaimonFixture::new(&server, &format!("t{number}"), "a-and-c");
        let expected_table = describe_table(&server, &lake_table.name);
        lake_table.advance_to("overwritten");
        corrupt_file(lake_table.directory.join(file));
        for message in [lake_table.run_sync_round(), lake_table.run_sync_round()] {
            assert!(message.contains(expected_error), "{message}");
        }
        assert_eq!(describe_table(&server, &lake_table.name), expected_table);
        assert_eq!(
            server.read_log().lines().filter(|line| line.contains("WARN") && line.contains(&lake_table.name)).count(),
            1
        );

        lake_table.stage = 0;
        lake_table.advance_to("overwritten");
        assert!(lake_table.run_sync_round().contains("2 partitions found empty"));
    }
}

/// Corrupts three tables, and checks that `server`, which runs no sync rounds, reports each table as failing only until
/// the table is dropped.
fn assert_drop_clears_sync_failures(server: &Server) {
    let has_failing_count = |table_count: usize| {
        let metrics = raw::send_http_request(server, "GET", "/metrics", "Host: localhost\r\n");
        metrics.contains(&format!("\nskep_paimon_sync_failing_tables {table_count}\n"))
    };
    for name in ["a", "b", "c"] {
        let lake_table = PaimonFixture::new(server, name, "created");
        fs::write(lake_table.directory.join("schema/schema-0"), "{").unwrap();
        assert!(lake_table.run_sync_round().contains("corrupt"));
    }
    assert!(has_failing_count(3));

    let mut client = server.connect_client();
    client.call(&calls::DropTable { db_name: "lake".into(), table_name: "a".into(), delete_data: false }).unwrap();
    wait_until("the dropped table is no longer reported", || has_failing_count(2));
    client.call(&calls::DropDatabase { name: "lake".into(), delete_data: false, cascade: true }).unwrap();
    wait_until("the dropped database's tables are no longer reported", || has_failing_count(0));
}

#[test]
fn with_the_sync_off_a_dropped_table_stops_failing() {
    assert_drop_clears_sync_failures(&start_server_without_sync());
}

#[test]
#[ignore = "needs PostgreSQL: run by `make test-all`"]
fn on_postgres_a_dropped_table_stops_failing_on_a_follower() {
    let oldest_server = start_server_without_sync();
    assert_drop_clears_sync_failures(&oldest_server.start_peer_with_flags(&["--paimon-sync-interval", "20ms"]));
}

#[test]
fn tables_whose_reads_hang_block_no_other_table() {
    let server = start_server_with_sync();
    let mut healthy_table = PaimonFixture::new(&server, "healthy", "a-and-b");
    let blocked_table_paths: Vec<_> =
        (0..70).map(|number| server.directory().join(format!("files/lake.db/stuck{number}"))).collect();
    blocked_table_paths.iter().for_each(|directory| copy_fixture(&get_fixture_path("lifecycle/created"), directory));
    assert_eq!(run_sync(&server, &["--warehouse", "files"]).0, 0);
    for directory in blocked_table_paths {
        // Opening a FIFO that has no writer blocks indefinitely.
        mknodat(CWD, directory.join("schema/schema-1"), FileType::Fifo, Mode::RUSR, 0).unwrap();
    }
    for (stage, partitions) in [("a-and-c", "a:3 b:1 c:1"), ("overwritten", "c:1")] {
        healthy_table.advance_to(stage);
        healthy_table.wait_for_partitions(partitions);
    }
}

#[test]
#[ignore = "needs PostgreSQL: run by `make test-all`"]
fn on_postgres_only_the_oldest_server_syncs_until_it_stops() {
    let mut oldest_server = start_server_without_sync();
    let syncing_server = oldest_server.start_peer_with_flags(&["--paimon-sync-interval", "20ms"]);
    let mut lake_table = PaimonFixture::new(&syncing_server, "events", "created");
    lake_table.advance_to("a-and-b");
    std::thread::sleep(std::time::Duration::from_millis(500));
    assert_eq!(lake_table.format_partitions(), "");
    oldest_server.kill();
    wait_until("the other server syncs", || !lake_table.format_partitions().is_empty());
}

#[test]
fn the_sync_does_not_copy_the_columns_for_each_partition() {
    let server = start_server_without_sync();
    let lake_table = PaimonFixture::new(&server, "t", "a-and-b");
    let client = &mut server.connect_client();
    let mut table = get_table(client, &lake_table.name).unwrap();
    let mut columns = std::mem::take(&mut table.sd.as_mut().unwrap().cols);
    columns[0].comment = Some("x".repeat(256 << 10));
    let build_emptied_partition = |index| Partition {
        parameters: [("skep.paimon.data".into(), "gone".into())].into(),
        ..build_partition(&table, &[&format!("empty{index}")])
    };
    let request = AddPartitionsRequest {
        db_name: table.db_name.clone(),
        table_name: table.table_name.clone(),
        partitions: (0..400).map(build_emptied_partition).collect(),
        partition_col_schema: columns,
        need_result: false,
        ..Default::default()
    };
    client.call(&calls::AddPartitionsReq { request }).unwrap();

    let initial_peak_memory = server.get_peak_memory();
    assert_eq!(lake_table.run_sync_round(), "400 partitions removed");
    assert!(server.get_peak_memory().saturating_sub(initial_peak_memory) < 50 << 20);
}

//! Tests latest-snapshot resolution, and validation of the file names in a snapshot.

use std::fs;
use std::path::PathBuf;

use super::{copy_fixture, describe_table, get_fixture_path, read_json, run_sync, start_server_without_sync};
use crate::support::Server;

/// Writes the files of `lake.<name>`. Snapshot 1 has two partitions, and snapshot 2 has three.
fn write_table(server: &Server, name: &str) -> PathBuf {
    let directory = server.directory().join("files/lake.db").join(name);
    for stage in ["created", "a-and-b", "a-and-c"] {
        copy_fixture(&get_fixture_path("lifecycle").join(stage), &directory);
    }
    directory
}

#[test]
fn a_stale_invalid_or_missing_hint_is_ignored() {
    let server = start_server_without_sync();
    let hints = [Some("1"), Some(""), Some("0"), Some("two"), Some("9223372036854775807"), None];
    for (index, hint) in hints.iter().enumerate() {
        let file = write_table(&server, &format!("t{index}")).join("snapshot/LATEST");
        hint.map_or_else(|| fs::remove_file(&file), |hint| fs::write(&file, hint)).unwrap();
    }
    let (code, output) = run_sync(&server, &["--warehouse", "files"]);
    assert_eq!(code, 0, "{output}");
    for (index, hint) in hints.iter().enumerate() {
        let table = describe_table(&server, &format!("lake.t{index}"));
        assert_eq!(table["partitions"].as_array().unwrap().len(), 3, "hint {hint:?}");
    }
}

#[test]
fn a_manifest_list_outside_the_manifest_directory_is_not_read() {
    let server = start_server_without_sync();
    let file = write_table(&server, "t").join("snapshot/snapshot-2");
    let mut snapshot = read_json(&file);
    snapshot["deltaManifestList"] = "../schema/schema-0".into();
    fs::write(&file, snapshot.to_string()).unwrap();
    let (code, output) = run_sync(&server, &["--warehouse", "files"]);
    assert_eq!(code, 1, "{output}");
    assert!(output.contains(r#"the manifest name "../schema/schema-0" is not a file name"#), "{output}");
}

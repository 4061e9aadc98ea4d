//! Tests `skep files`, and stores that were restored, copied or written by an earlier release.

use std::path::PathBuf;

use serde_json::{Value, json};

use super::*;

fn run_files_command(server: &Server, flags: &[&str]) -> String {
    let output = server.build_command(&[&["files"], flags].concat()).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

fn list_trash(server: &Server) -> Vec<PathBuf> {
    fs::read_dir(server.warehouse().join(".skep-trash"))
        .into_iter()
        .flatten()
        .map(|entry| entry.unwrap().path())
        .collect()
}

fn create_and_drop_table(server: &Server, directory: &Path) {
    create_table_at(server, "default.t", "MANAGED_TABLE", directory);
    write_file(&directory.join("rows"));
    drop_table(server, "default.t", false).unwrap();
}

fn wait_for_sweep(server: &Server) {
    wait_until("the tombstone is swept", || {
        server.query_scalar("SELECT count(*) FROM tables WHERE dropped_at IS NOT NULL") == 0
    });
}

#[test]
fn two_catalogs_that_share_a_warehouse_have_separate_trash() {
    let first_server = Server::start_on_sqlite(&[]);
    let second_server = Server::start_on_sqlite(&[
        "--retention",
        "100ms",
        "--managed-path",
        first_server.warehouse().to_str().unwrap(),
    ]);
    create_and_drop_table(&first_server, &first_server.warehouse().join("first"));
    create_and_drop_table(&second_server, &first_server.warehouse().join("second"));
    wait_until("the second catalog empties its trash", || list_trash(&first_server).len() == 1);
    assert!(first_server.build_command(&["restore", "default.t"]).status().unwrap().success());
    assert!(first_server.warehouse().join("first/rows").exists());
}

#[test]
fn a_served_backup_empties_the_trash_only_after_resume() {
    let original_server = Server::start();
    create_and_drop_table(&original_server, &original_server.warehouse().join("t"));
    for (flag, expected_count) in [("--abandon", 1), ("--resume", 0)] {
        let directory = tempfile::TempDir::new().unwrap();
        let backup = directory.path().join("backup.db");
        assert!(original_server.build_command(&["backup", backup.to_str().unwrap()]).status().unwrap().success());
        let backup_server = Server::start_on_file_with_flags(&backup, &["--retention", "100ms"]);
        wait_for_sweep(&backup_server);
        assert_eq!(list_trash(&original_server).len(), 1);
        assert!(run_files_command(&backup_server, &[]).contains("suspended"));
        let get_page = |path| raw::send_http_request(&backup_server, "GET", path, "Host: localhost\r\n");
        assert!(get_page("/metrics").contains("skep_pending_file_operations{state=\"suspended\"} 1"));
        assert!(get_page("/").contains("1 file operation pending"));

        run_files_command(&backup_server, &[flag, "trash"]);
        wait_until("the copy tracks no trash", || backup_server.query_scalar("SELECT count(*) FROM trash") == 0);
        assert_eq!(list_trash(&original_server).len(), expected_count);
    }
}

/// Starts a server on the format 2 fixture, after inserting `intents` to simulate a crash of that release.
fn start_with_format_2_intents(directory: &Path, intents: &[Value]) -> Server {
    let file = directory.join("catalog.db");
    fs::copy("testdata/stores/2/catalog.db", &file).unwrap();
    let connection = rusqlite::Connection::open(&file).unwrap();
    for (intent, id) in intents.iter().zip(9001..) {
        connection.execute("INSERT INTO intents VALUES (?1, 1, ?2)", (id, intent.to_string())).unwrap();
    }
    drop(connection);
    Server::start_on_file(&file)
}

#[test]
fn the_intents_of_format_2_are_recovered_unless_they_could_delete_later_files() {
    let directory = tempfile::TempDir::new().unwrap();
    let root = directory.path().canonicalize().unwrap();
    let build_location = |name: &str| format!("file:{}/{name}", root.display());
    let build_finish_intent = |name: &str, trash_name: &str| {
        let deletion = json!({"path": build_location(name), "home": build_location("w"), "purge": false, "contents_only": false, "table": null});
        json!({"finish": {"plan": {"user": null, "copies": [], "discards": [deletion], "prunes": [], "makes": [build_location("w/new")]}, "bin": trash_name}})
    };
    for file in ["w/moved/rows", "w/.skep-trash/1-1/done/rows", "w/done/later", "w/resumed/rows", "w/abandoned/rows"] {
        write_file(&root.join(file));
    }
    let undo_intent =
        json!({"undo": [{"from": build_location("w/original"), "to": build_location("w/moved"), "user": null}]});
    let finish_intents = [("w/done", "1-1"), ("w/resumed", "1-2"), ("w/abandoned", "1-3")]
        .map(|(name, trash_name)| build_finish_intent(name, trash_name));
    let server = start_with_format_2_intents(&root, &[&[undo_intent][..], &finish_intents].concat());

    assert!(["w/original/rows", "w/new", "w/done/later", "w/resumed/rows"].iter().all(|path| root.join(path).exists()));
    assert_eq!(server.query_scalar("SELECT count(*) FROM trash WHERE location LIKE '%/1-1'"), 1);
    assert_eq!(run_files_command(&server, &[]).matches("suspended").count(), 2);
    run_files_command(&server, &["--resume", "9003"]);
    run_files_command(&server, &["--abandon", "9004"]);
    assert!(root.join("w/.skep-trash/1-2/resumed/rows").exists() && root.join("w/abandoned/rows").exists());
    assert_eq!(server.query_scalar("SELECT count(*) FROM intents"), 0);
}

#[test]
fn a_copy_preserves_the_precedence_of_tables_that_share_a_directory() {
    let source = Server::start_on_sqlite(&[]);
    let directory = source.warehouse().join("shared");
    create_table_at(&source, "default.z_external", "EXTERNAL_TABLE", &directory);
    create_table_at(&source, "default.a_managed", "MANAGED_TABLE", &directory);
    write_file(&directory.join("rows"));
    let target = Server::with_flags(&["--managed-path", source.warehouse().to_str().unwrap()]);
    assert!(
        build_skep_command()
            .args(["copy", "--from", &source.uri, "--to", &target.uri])
            .output()
            .unwrap()
            .status
            .success()
    );
    drop_table(&target, "default.a_managed", false).unwrap();
    assert!(directory.join("rows").exists());
}

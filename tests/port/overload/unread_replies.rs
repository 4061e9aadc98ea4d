//! Clients that do not read their replies or their backups.

use skep::wire::hive::{HeartbeatRequest, RequestPartsSpec};
use skep::wire::{Client, Encoding, Format, calls};

use super::{create_table_of_size, get_metric, leave_two_replies_unread};
use crate::support::locks::request_lock;
use crate::support::*;

#[test]
fn lock_calls_and_lookups_do_not_wait_for_the_memory_of_unread_replies() {
    let flags = ["--message-memory=15", "--temporary-disk=0", "--stall-timeout=1h", "--queue-timeout=200ms"];
    let server = Server::with_flags(&flags);
    create_table_of_size(&server, "default.wide", 200 << 10);
    let stalled_clients = leave_two_replies_unread(&server);

    let mut client = server.connect_client();
    let request = HeartbeatRequest { lock_id: Some(request_lock(&mut client).lock_id), txn_id: None };
    client.call(&calls::Heartbeat { request }).unwrap();
    get_table(&mut client, "default.wide").unwrap();
    for error in
        [client.call(&calls::GetAllDatabases {}).unwrap_err(), get_table(&mut client, "default.large").unwrap_err()]
    {
        assert!(error.to_string().contains("unread replies have exhausted --message-memory"), "{error}");
    }

    drop(stalled_clients);
    wait_until("the memory is released", || get_table(&mut client, "default.large").is_ok());
}

#[test]
fn stalled_clients_are_disconnected_early_when_memory_is_scarce() {
    // The queue timeout is below the stall timeout, so only an early disconnect lets the read start.
    let flags = ["--message-memory=15", "--temporary-disk=0", "--stall-timeout=35s", "--queue-timeout=25s"];
    let server = Server::with_flags(&flags);
    let _stalled_clients = leave_two_replies_unread(&server);
    assert_eq!(server.connect_client().call(&calls::GetAllDatabases {}).unwrap(), ["default"]);
    wait_until("both are disconnected", || {
        server.read_log().matches("--stall-timeout while sending a reply").count() == 2
    });
}

#[test]
fn a_read_that_exceeds_the_temporary_disk_quota_fails_until_space_is_released() {
    let server = Server::with_flags(&["--temporary-disk=25", "--stall-timeout=1h"]);
    let stalled_clients = leave_two_replies_unread(&server);
    let mut client = server.connect_client();
    let call = calls::GetTableObjectsByName { db_name: "default".into(), table_names: Some(to_strings(&["large"])) };
    let error = client.call(&call).unwrap_err();
    assert!(error.to_string().contains("exceed --temporary-disk (25 MiB)"), "{error}");
    assert_eq!(get_metric(&server, "skep_temporary_disk_bytes") >> 20, 20);

    drop(stalled_clients);
    wait_until("the files are closed", || get_metric(&server, "skep_temporary_disk_bytes") == 0);
    assert_eq!(client.call(&call).unwrap().len(), 1);
}

#[test]
fn a_committed_call_succeeds_in_the_compact_encoding_without_temporary_disk() {
    let server = Server::with_flags(&["--temporary-disk=0"]);
    let mut client =
        Client::connect_with_format(&server.uri, Format { framed: true, encoding: Encoding::Compact }).unwrap();
    let mut table = build_table("default.t", "id int", "p int");
    table.sd.as_mut().unwrap().cols[0].comment = Some("x".repeat(1 << 20));
    create_table(&mut client, &table);
    add_partitions(&mut client, &table, 5);
    let mut call = calls::DropPartitionsReq::default();
    (call.request.db_name, call.request.table_name, call.request.need_result) = ("default".into(), "t".into(), true);
    call.request.partitions = RequestPartsSpec::Names((0..5).map(|number| format!("p={number}")).collect());
    assert_eq!(client.call(&call).unwrap().partitions.unwrap().len(), 5);
}

/// Starts a backup of more than one chunk, and reads only the first chunk.
fn start_backup(server: &Server) -> Client {
    let mut client = server.connect_client();
    let chunk = client.call(&calls::SkepBackup { offset: 0 }).unwrap();
    assert!(chunk.size > chunk.bytes.len() as i64);
    client
}

#[test]
fn at_most_two_backups_use_temporary_disk() {
    let server = Server::start();
    create_table_of_size(&server, "default.t", 1 << 20);
    let (first_client, _second_client) = (start_backup(&server), start_backup(&server));
    let mut client = server.connect_client();
    let error = client.call(&calls::SkepBackup { offset: 0 }).unwrap_err();
    assert!(error.to_string().contains("2 backups are in progress"), "{error}");
    drop(first_client);
    wait_until("a backup can start", || client.call(&calls::SkepBackup { offset: 0 }).is_ok());
}

#[test]
fn an_unread_backup_is_deleted() {
    let server = Server::with_flags(&["--stall-timeout=2s"]);
    create_table_of_size(&server, "default.t", 1 << 20);
    let mut client = start_backup(&server);
    wait_until("the backup is deleted", || server.read_log().contains("deleted a backup"));
    let error = client.call(&calls::SkepBackup { offset: 1 << 20 }).unwrap_err();
    assert!(error.to_string().contains("was not read for --stall-timeout"), "{error}");
}

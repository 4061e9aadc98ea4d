//! Tests an object store that throttles, fails, denies access or is unavailable.

use std::time::{Duration, Instant};

use super::*;
use crate::support::{add_partitions, raw, wait_until};

/// Much shorter than the total retry time of one request with Hadoop's default settings.
const MAX_EXPECTED_WAIT: Duration = Duration::from_secs(20);

fn fail_every_key(request: &Request, code: &str) -> Option<Response> {
    let build_response =
        || Response::from_failed_keys(request.parse_delete_targets().into_iter().map(|target| target.0), code);
    request.is_batch_delete().then(build_response)
}

fn count_batch_deletes(fixture: &Fixture) -> usize {
    fixture.store.find_requests(|request| request.is_batch_delete() && request.body.contains("old/a<")).len()
}

#[test]
fn a_drop_succeeds_after_three_seconds_of_throttling() {
    let selectors: [fn(&Request) -> bool; 2] = [|_| true, Request::is_batch_delete];
    for is_throttled in selectors {
        let fixture = Fixture::start_on_s3("");
        let mut start_time = None;
        fixture.store.set_hook(move |request, _| {
            let is_active =
                is_throttled(request) && start_time.get_or_insert_with(Instant::now).elapsed() < Duration::from_secs(3);
            is_active.then(|| Response::from_error(503, "SlowDown"))
        });
        drop_table(&mut fixture.server.connect_client(), "old").unwrap();
        assert_eq!(fixture.store.list_files(""), []);
    }
}

#[test]
fn keys_that_fail_within_a_batch_are_retried() {
    let fixture = Fixture::start_on_s3("fs.s3a.retry.interval=1ms");
    let mut codes = ["InternalError", "SlowDown", "InternalError"].into_iter();
    fixture
        .store
        .set_hook(move |request, _| fail_every_key(request, request.is_batch_delete().then(|| codes.next())??));
    drop_table(&mut fixture.server.connect_client(), "old").unwrap();
    assert_eq!((fixture.store.list_files(""), count_batch_deletes(&fixture)), (vec![], 4));
}

#[test]
fn the_retry_limits_are_the_configured_ones() {
    let intervals = "fs.s3a.retry.interval=0,fs.s3a.retry.throttle.interval=0ms";
    for (settings, status, code, expected_count) in [
        ("fs.s3a.retry.limit=2", 503, "SlowDown", 21),
        ("fs.s3a.retry.throttle.limit=2", 503, "SlowDown", 3),
        ("fs.s3a.retry.throttle.limit=2", 500, "InternalError", 8),
        ("fs.s3a.retry.http.5xx.errors=false", 500, "InternalError", 1),
    ] {
        let fixture = Fixture::start_on_s3(&format!("{intervals},{settings}"));
        let is_selected = |request: &Request| request.get_copy_source().is_some_and(|key| key.ends_with("/a"));
        fixture.store.set_hook(move |request, _| is_selected(request).then(|| Response::from_error(status, code)));
        assert_contains(fixture.rename_table().unwrap_err(), code);
        assert_eq!(fixture.store.find_requests(is_selected).len(), expected_count, "{settings}");
    }
}

#[test]
fn a_drop_whose_deletes_all_fail_stays_pending_until_the_store_recovers() {
    let fixture = Fixture::start_on_s3("fs.s3a.retry.interval=1ms");
    let client = &mut fixture.server.connect_client();
    let get_page = |path| raw::send_http_request(&fixture.server, "GET", path, "Host: localhost\r\n");
    let create_call = calls::CreateTable { table: build_table("shop.old", "item string", "") };
    fixture.store.set_hook(|request, _| fail_every_key(request, "InternalError"));
    drop_table(client, "old").unwrap();
    assert!(get_table(client, "shop.old").is_err());
    fixture.assert_has_files("old");

    let error = client.call(&create_call).unwrap_err().to_string();
    assert_contains(&error, "is reserved by file operation");
    for report in [error, fixture.run_command(&["files"]), get_page("/")] {
        assert_contains(&report, "s3://lake/w/shop/old");
        assert_contains(&report, "InternalError");
    }
    assert_contains(get_page("/metrics"), "skep_pending_file_operations{state=\"failing\"} 1");

    fixture.store.clear_hook();
    wait_until("the delete completes", || {
        get_page("/metrics").contains("skep_pending_file_operations{state=\"failing\"} 0")
    });
    client.call(&create_call).unwrap();
    assert_eq!(fixture.store.list_files(""), []);
}

#[test]
fn a_drop_without_the_permission_to_delete_changes_nothing() {
    let fixture = Fixture::start_on_s3("");
    fixture.store.set_hook(|request, _| match request.method.as_str() {
        "DELETE" => Some(Response::from_error(403, "AccessDenied")),
        _ => fail_every_key(request, "AccessDenied"),
    });
    let client = &mut fixture.server.connect_client();
    let expected_table = get_table(client, "shop.old").unwrap();
    assert_contains(drop_table(client, "old").unwrap_err(), "AccessDenied");
    assert_eq!(get_table(client, "shop.old").unwrap(), expected_table);
    fixture.assert_has_files("old");
    assert!(!fixture.run_command(&["files"]).contains("shop/old"));
}

#[test]
fn a_store_without_conditional_deletes_still_deletes() {
    let fixture = Fixture::start_on_s3("");
    fixture
        .store
        .set_hook(|request, _| request.body.contains("<ETag>").then(|| Response::from_error(501, "NotImplemented")));
    drop_table(&mut fixture.server.connect_client(), "old").unwrap();
    assert_eq!((fixture.store.list_files(""), count_batch_deletes(&fixture)), (vec![], 2));
}

#[test]
fn an_incomplete_listing_fails_a_drop() {
    for body in ["<html>Sign in</html>", "<ListBucketResult><IsTruncated>true</IsTruncated></ListBucketResult>"] {
        let fixture = Fixture::start_on_s3("");
        fixture.store.set_hook(move |request, _| (request.method == "GET").then(|| Response::new(200, body)));
        assert_contains(
            drop_table(&mut fixture.server.connect_client(), "old").unwrap_err(),
            "not a valid ListBucketResult",
        );
    }
}

#[test]
fn creates_do_not_wait_for_a_store_that_keeps_throttling() {
    let selectors: [fn(&Request) -> bool; 2] = [|_| true, |request| request.method == "PUT"];
    for is_throttled in selectors {
        let fixture = Fixture::start_on_s3("");
        fixture.store.set_hook(move |request, _| is_throttled(request).then(|| Response::from_error(503, "SlowDown")));
        let (client, start_time) = (&mut fixture.server.connect_client(), Instant::now());
        let partitioned_table = build_table("shop.partitioned", "item string", "dt string");
        create_table(client, &partitioned_table);
        add_partitions(client, &partitioned_table, 200);
        assert!(start_time.elapsed() < MAX_EXPECTED_WAIT, "{:?}", start_time.elapsed());
    }
}

#[test]
fn a_refused_connection_fails_a_drop_in_seconds() {
    let fixture = Fixture::start_on_s3("");
    fixture.store.stop();
    let (client, start_time) = (&mut fixture.server.connect_client(), Instant::now());
    assert_contains(drop_table(client, "old").unwrap_err(), "refused");
    assert!(start_time.elapsed() < MAX_EXPECTED_WAIT, "{:?}", start_time.elapsed());
    assert!(get_table(client, "shop.old").is_ok());
}

//! Tests endpoint selection and request signing.

use super::*;
use crate::support::wait_until;

const OSS_ENDPOINT: &str = "fs.oss.endpoint=http://oss.corp.test,fs.oss.region=cn-corp";

#[test]
fn requests_are_signed_for_the_region_of_the_endpoint() {
    let fixture =
        Fixture::start_with_proxy(MockStore::start(), "s3a://lake", "fs.s3a.endpoint=http://s3.eu-west-1.corp.test");
    fixture.assert_rename_succeeds();
    for request in fixture.store.find_requests(|_| true) {
        assert_eq!(request.parse_credential()[2], "eu-west-1");
    }
}

#[test]
fn requests_are_signed_for_the_region_that_the_store_names() {
    let build_responses: [fn() -> Response; 2] = [
        || Response::from_error(301, "PermanentRedirect").with_header("x-amz-bucket-region", "ap-south-1"),
        || Response::new(400, "<Error><Code>AuthorizationHeaderMalformed</Code><Region>ap-south-1</Region></Error>"),
    ];
    for build_response in build_responses {
        let store = MockStore::start();
        store.set_hook(move |request, _| (request.parse_credential()[2] != "ap-south-1").then(build_response));
        let fixture = Fixture::start_with_proxy(store, "s3a://lake", "fs.s3a.endpoint=http://store.test");
        fixture.assert_rename_succeeds();
        assert_eq!(fixture.store.find_requests(|request| request.parse_credential()[2] != "ap-south-1").len(), 1);
    }
}

#[test]
fn a_redirect_to_another_host_is_not_followed() {
    let fixture = Fixture::start_with_proxy(MockStore::start(), "s3a://lake", "fs.s3a.endpoint=http://store.test");
    fixture.store.set_hook(|_, _| {
        Some(Response::from_error(307, "TemporaryRedirect").with_header("location", "http://other.test/"))
    });
    assert_contains(fixture.rename_table().unwrap_err(), "TemporaryRedirect");
    assert!(fixture.store.find_requests(|_| true).iter().all(|request| request.get_header("host") == "store.test"));
}

#[test]
fn the_host_is_the_endpoint_even_if_that_starts_with_the_buckets_name() {
    let s3_settings = "fs.s3a.endpoint=lake.corp.test,fs.s3a.connection.ssl.enabled=false";
    for (root, settings, expected_host, is_path_style) in [
        ("s3a://lake", s3_settings, "lake.corp.test", true),
        ("s3a://lake", &format!("{s3_settings},fs.s3a.path.style.access=false"), "lake.lake.corp.test", false),
        ("oss://lake", OSS_ENDPOINT, "oss.corp.test", false),
        ("oss://lake", &format!("{OSS_ENDPOINT},fs.oss.sld.enabled=true"), "oss.corp.test", true),
        (
            "oss://lake.oss.corp.test",
            &format!("{OSS_ENDPOINT},fs.oss.cname.support.enabled=false"),
            "lake.oss.corp.test",
            false,
        ),
    ] {
        let fixture = Fixture::start_with_proxy(MockStore::start(), root, settings);
        fixture.assert_rename_succeeds();
        for request in fixture.store.find_requests(|_| true) {
            assert_eq!((request.get_header("host"), request.path.starts_with("/lake")), (expected_host, is_path_style));
        }
    }
}

#[test]
fn oss_is_signed_with_v4_unless_v1_is_set() {
    for (settings, expected) in [
        (OSS_ENDPOINT, "/cn-corp/oss/aliyun_v4_request"),
        ("fs.oss.endpoint=http://oss.corp.test,fs.oss.signatureVersion=V1", "OSS test:"),
    ] {
        let fixture = Fixture::start_with_proxy(MockStore::start(), "oss://lake", settings);
        fixture.assert_rename_succeeds();
        for request in fixture.store.find_requests(|_| true) {
            assert_contains(request.get_header("authorization"), expected);
        }
    }
}

#[test]
fn a_bucket_that_returns_403_is_not_healthy() {
    for (code, expected) in
        [("InvalidAccessKeyId", "cannot reach oss://lake/"), ("AccessDenied", "denied access to oss://lake/w")]
    {
        let store = MockStore::start();
        store.set_hook(move |_, _| Some(Response::from_error(403, code)));
        let fixture = Fixture::start_with_proxy(store, "oss://lake", OSS_ENDPOINT);
        assert_contains(fixture.rename_table().unwrap_err(), code);
        assert_contains(fixture.server.read_log(), expected);
        fixture.store.clear_hook();
        wait_until("the rename succeeds", || fixture.rename_table().is_ok());
    }
}

#[test]
fn a_policy_for_one_prefix_of_a_bucket_is_sufficient() {
    let store = MockStore::start();
    store.set_hook(|request, _| {
        let is_root_listing = request.query.contains_key("max-keys") && !request.query.contains_key("prefix");
        is_root_listing.then(|| Response::from_error(403, "AccessDenied"))
    });
    let fixture = Fixture::start_with_proxy(store, "s3a://lake", "fs.s3a.endpoint=http://store.test");
    fixture.assert_rename_succeeds();
    assert!(!fixture.server.read_log().contains("denied"));
}

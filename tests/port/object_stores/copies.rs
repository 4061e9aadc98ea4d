//! Tests the attributes and contents that object copies preserve, in renames and in moves to the trash.

use super::mock::Object;
use super::*;

const SSE: &str = "x-amz-server-side-encryption";
const KMS_KEY: &str = "x-amz-server-side-encryption-aws-kms-key-id";
const SOURCE_KEY: &str = "w/shop/old/a";

fn find_copies(fixture: &Fixture) -> Vec<Request> {
    fixture.store.find_requests(|request| request.get_copy_source().is_some())
}

#[test]
fn every_new_object_has_the_configured_encryption_and_acl() {
    let encryption =
        "fs.s3a.encryption.algorithm=SSE-KMS,fs.s3a.encryption.key=key-1,fs.s3a.encryption.context=a=1,b=2";
    let fixture = Fixture::start_on_s3(&format!("{encryption},fs.s3a.acl.default=BucketOwnerFullControl"));
    fixture.assert_rename_succeeds();
    assert_eq!(find_copies(&fixture).len(), FILES.len());
    for request in fixture.store.find_requests(|request| request.method == "PUT") {
        let values = [SSE, KMS_KEY, &format!("{SSE}-context"), "x-amz-acl"].map(|name| request.get_header(name));
        assert_eq!(values, ["aws:kms", "key-1", "eyJhIjoiMSIsImIiOiIyIn0=", "bucket-owner-full-control"]);
    }
}

#[test]
fn a_copy_keeps_the_kms_key_and_storage_class_of_its_source() {
    let headers = [(SSE, "aws:kms"), (KMS_KEY, "own-key"), ("x-amz-storage-class", "STANDARD_IA")];
    for settings in ["", "s3.sse.type=aws:kms,s3.sse.key=other-key"] {
        let fixture = Fixture::start_on_s3(settings);
        headers.iter().for_each(|(name, value)| fixture.store.set_header(SOURCE_KEY, name, value));
        fixture.assert_rename_succeeds();
        let copies =
            fixture.store.find_requests(|request| request.get_copy_source().is_some_and(|key| key == SOURCE_KEY));
        assert_eq!(headers.map(|(name, _)| (name, copies[0].get_header(name))), headers);
    }
}

#[test]
fn a_customer_key_is_sent_for_both_ends_of_a_copy() {
    let key = format!("{}=", "A".repeat(43));
    let fixture = Fixture::start_on_s3(&format!("fs.s3a.encryption.algorithm=SSE-C,fs.s3a.encryption.key={key}"));
    fixture.assert_rename_succeeds();
    for request in fixture.store.find_requests(|request| matches!(request.method.as_str(), "HEAD" | "PUT")) {
        assert_eq!(request.get_header(&format!("{SSE}-customer-key")), key);
        assert_eq!(request.get_header(&format!("{SSE}-customer-key-md5")), "cLyPS3KoaSFGi/joRB3OUQ==");
    }
    for request in find_copies(&fixture) {
        assert_eq!(request.get_header("x-amz-copy-source-server-side-encryption-customer-key"), key);
    }
}

#[test]
fn a_large_object_is_copied_in_parts_with_its_metadata() {
    for (root, prefix) in [("s3a://lake", "x-amz"), ("oss://lake", "x-oss")] {
        let settings = "s3.endpoint=http://store.test,fs.oss.endpoint=http://store.test,fs.oss.region=cn-corp";
        let fixture = Fixture::start_with_proxy(MockStore::start(), root, settings);
        let (metadata, encryption) = (format!("{prefix}-meta-origin"), format!("{prefix}-server-side-encryption"));
        let key_id = format!("{encryption}{}-key-id", if prefix == "x-amz" { "-aws-kms" } else { "" });
        let headers =
            [(metadata.as_str(), "spark"), (&encryption, "KMS"), (&key_id, "own-key"), ("content-type", "text/csv")];
        headers.iter().for_each(|(name, value)| fixture.store.set_header(SOURCE_KEY, name, value));
        fixture.store.set_header(SOURCE_KEY, "content-length", "1073741825");
        fixture.store.set_hook(|request, objects| {
            let body = if request.query.contains_key("uploads") {
                "<InitiateMultipartUploadResult><UploadId>u/1</UploadId></InitiateMultipartUploadResult>"
            } else if request.query.contains_key("partNumber") {
                "<CopyPartResult><ETag>part</ETag></CopyPartResult>"
            } else if request.query.contains_key("uploadId") && request.body.matches("<ETag>part</ETag>").count() == 3 {
                objects.insert(request.get_encoded_key().into(), Object::new("a"));
                "<CompleteMultipartUploadResult/>"
            } else {
                return None;
            };
            Some(Response::new(200, body))
        });
        fixture.assert_rename_succeeds();

        let initiation = &fixture.store.find_requests(|request| request.query.contains_key("uploads"))[0];
        assert_eq!(headers.map(|(name, _)| (name, initiation.get_header(name))), headers);
        let parts = fixture.store.find_requests(|request| request.query.contains_key("partNumber"));
        let ranges = Vec::from_iter(parts.iter().map(|part| part.get_header(&format!("{prefix}-copy-source-range"))));
        assert_eq!(ranges, ["bytes=0-536870911", "bytes=536870912-1073741823", "bytes=1073741824-1073741824"]);
    }
}

#[test]
fn a_copy_that_fails_with_status_200_fails_the_rename() {
    let fixture = Fixture::start_on_s3("fs.s3a.retry.limit=0");
    fixture.store.set_hook(|request, _| request.get_copy_source().map(|_| Response::from_error(200, "InternalError")));
    assert_contains(fixture.rename_table().unwrap_err(), "InternalError");
    fixture.assert_has_files("old");
}

#[test]
fn keys_with_blanks_and_empty_segments_are_moved_exactly() {
    let fixture = Fixture::start_on_s3("");
    ["a ", "x//y"].iter().for_each(|key| fixture.store.put(&format!("w/shop/old/{key}"), key));
    let expected = fixture.store.list_files("w/shop/old/");
    fixture.rename_table().unwrap();
    assert_eq!(fixture.store.list_files("w/shop/new/"), expected);
    assert_eq!(fixture.store.list_files("").len(), expected.len());
}

#[test]
fn a_key_with_a_dot_segment_fails_a_rename_but_not_a_drop() {
    let fixture = Fixture::start_on_s3("");
    fixture.store.put("w/shop/old/../other", "dotted");
    fixture.store.put("w/shop/other", "unrelated");
    assert_contains(fixture.rename_table().unwrap_err(), "`..` segment");
    drop_table(&mut fixture.server.connect_client(), "old").unwrap();
    assert_eq!(fixture.store.list_files("w/shop/"), [("other".into(), "unrelated".into())]);
}

#[test]
fn an_object_overwritten_at_the_same_size_during_the_copy_fails_the_rename() {
    let fixture = Fixture::start_on_s3("");
    fixture.store.set_hook(|request, objects| {
        if request.get_copy_source().is_none() && objects.contains_key("w/shop/new/a") {
            objects.insert(SOURCE_KEY.into(), Object::new("z"));
        }
        None
    });
    assert_contains(fixture.rename_table().unwrap_err(), "changed during the copy");
    assert_eq!(fixture.store.list_files("w/shop/old/")[0], ("a".into(), "z".into()));
    assert_eq!(fixture.store.list_files("w/shop/new/"), []);
}

#[test]
fn an_object_overwritten_at_the_same_size_just_before_its_delete_survives() {
    let fixture = Fixture::start_on_s3("");
    fixture.store.set_hook(|request, objects| {
        if request.is_batch_delete() {
            objects.insert(SOURCE_KEY.into(), Object::new("z"));
        }
        None
    });
    fixture.rename_table().unwrap();
    fixture.assert_has_files("new");
    assert_eq!(fixture.store.list_files("w/shop/old/"), [("a".into(), "z".into())]);
}

#[test]
fn a_managed_table_that_a_later_external_table_shares_is_restored_from_the_trash() {
    let fixture = Fixture::start_on_s3("");
    let mut external_table = build_table("shop.reader", "item string", "");
    external_table.table_type = Some("EXTERNAL_TABLE".into());
    external_table.parameters.insert("EXTERNAL".into(), "TRUE".into());
    external_table.sd.as_mut().unwrap().location = Some("s3://lake/w/shop/old".into());
    create_table(&mut fixture.server.connect_client(), &external_table);

    drop_table(&mut fixture.server.connect_client(), "old").unwrap();
    assert_eq!(fixture.store.list_files("w/shop/"), []);
    assert_eq!(fixture.store.list_files("w/.skep-trash/").len(), FILES.len());
    assert_contains(fixture.run_command(&["restore", "shop.old"]), "its files");
    fixture.assert_has_files("old");
    assert_eq!(fixture.store.list_files("w/.skep-trash/"), []);
}

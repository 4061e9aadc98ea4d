//! Tests settings from Hadoop's configuration files and credential stores, and their validation at startup.

use std::fs;
use std::io::{BufRead, BufReader};
use std::process::Stdio;

use tempfile::TempDir;

use super::*;
use crate::support::build_skep_command;

/// A keystore created by `hadoop credential create` in Hadoop 3.3.6, with the default password and
/// `-Djdk.jceks.iterationCount=10000`. Contains `fs.s3a.access.key` = `stored-key` and `fs.s3a.secret.key` = `test`.
const CREDENTIAL_STORE: &str =
    concat!("jceks://file", env!("CARGO_MANIFEST_DIR"), "/tests/port/object_stores/credentials.jceks");

/// Writes a `core-site.xml` that includes `properties`, which are `name=value` pairs separated by spaces.
fn write_hadoop_config(properties: &str) -> TempDir {
    let directory = TempDir::new().unwrap();
    let pairs = properties.split_whitespace().map(|property| property.split_once('=').unwrap());
    let elements = pairs.map(|(name, value)| format!("<property><name>{name}</name><value>{value}</value></property>"));
    fs::write(
        directory.path().join("included.xml"),
        format!("<configuration>{}</configuration>", String::from_iter(elements)),
    )
    .unwrap();
    let include_xml =
        "<configuration><include xmlns='http://www.w3.org/2001/XInclude' href='included.xml'/></configuration>";
    fs::write(directory.path().join("core-site.xml"), include_xml).unwrap();
    directory
}

fn start_with_hadoop_config(properties: &str, settings: &[&str]) -> Fixture {
    let directory = write_hadoop_config(properties);
    let conf_setting = format!("hadoop-conf-dir={}", directory.path().display());
    Fixture::start_on_s3(&[&[conf_setting.as_str()], settings].concat().join(","))
}

/// Returns the server's stderr if startup fails, or `None` if startup succeeds. The server never contacts storage.
fn find_start_error(properties: &str, flags: &[&str], variables: &[(&str, &str)]) -> Option<String> {
    let directory = write_hadoop_config(properties);
    let mut command = build_skep_command();
    command.args(["serve", "--listen", "127.0.0.1:0", "--store", "catalog.db", "--warehouse", "warehouse"]).args(flags);
    command
        .envs([("SKEP_HTTP", "127.0.0.1:0"), ("SKEP_REACH", "all"), ("HADOOP_CONF_DIR", ".")])
        .envs(variables.to_vec());
    let mut process = command.current_dir(&directory).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let is_started = BufReader::new(process.stdout.take().unwrap()).lines().next().is_some();
    if is_started {
        process.kill().unwrap();
    }
    let output = process.wait_with_output().unwrap();
    (!is_started).then(|| String::from_utf8(output.stderr).unwrap())
}

#[test]
fn an_unsupported_setting_is_rejected_from_any_source() {
    for settings in [
        "fs.s3a.encryption.algorithm=CSE-KMS",
        "fs.s3a.bucket.lake.encryption.algorithm=CSE-KMS",
        "fs.s3a.encryption.algorithm=SSE-C",
        "fs.s3a.encryption.key=PLANTED fs.s3a.encryption.algorithm=SSE-C",
        "fs.s3a.encryption.key=PLANTED fs.s3a.encryption.algorithm=AES256",
        "fs.s3a.secret.key=PLANTED",
        "fs.s3a.endpoint=http://user:PLANTED@store.test",
        "fs.s3a.aws.credentials.provider=test.corp.SimpleAWSCredentialsProvider",
        "fs.s3a.aws.credentials.provider=org.apache.hadoop.fs.s3a.auth.AssumedRoleCredentialProvider",
        "fs.s3a.security.credential.provider.path=jceks://hdfs@node.test/a.jceks",
        "fs.s3a.bucket.my.lake.accesspoint.arn=arn",
        "fs.s3a.signing-algorithm=S3SignerType",
        "fs.s3a.path.style.access=yes",
        "fs.s3a.retry.interval=soon",
        "fs.s3a.proxy.port=3128",
        "fs.s3a.endpiont=store.test",
        "fs.oss.endpoint=oss.corp.test",
        "fs.oss.acl.default=public-read",
    ] {
        let flag = format!("--storage={}", settings.replace(' ', ","));
        for error in [find_start_error(settings, &[], &[]), find_start_error("", &[&flag], &[])] {
            let error = error.unwrap_or_else(|| panic!("the server started with {settings}"));
            assert_contains(&error, settings.split('=').next().unwrap());
            assert!(!error.contains("PLANTED"), "{error}");
        }
    }
}

#[test]
fn unreadable_configuration_is_rejected() {
    let store_property = format!("hadoop.security.credential.provider.path={CREDENTIAL_STORE}");
    for (error, expected) in [
        (find_start_error("", &["--storage=hadoop-conf-dir=absent"], &[]), "absent, which is not a directory"),
        (find_start_error("", &["--storage=hdfs.impersonate=no"], &[]), "must be true or false"),
        (find_start_error("fs.s3a.acl.default=${undefined}", &[], &[]), "undefined ${variable}"),
        (find_start_error(&store_property, &[], &[("HADOOP_CREDSTORE_PASSWORD", "wrong")]), "password is wrong"),
        (find_start_error(&store_property.replace("credentials.jceks", "mod.rs"), &[], &[]), "not a JCEKS keystore"),
    ] {
        assert_contains(error.unwrap(), expected);
    }
}

#[test]
fn a_setting_without_effect_on_skep_is_accepted() {
    let tuning_properties = "fs.s3a.threads.max=9 fs.s3a.committer.name=magic fs.s3a.bucket.probe=0 \
        fs.s3a.buffer.dir=${hadoop.tmp.dir} fs.s3a.bucket.lake.fast.upload.buffer=disk \
        fs.oss.multipart.download.threads=4 fs.s3.maxRetries=3";
    let unsupported_property = "fs.s3a.bucket.lake.delegation.token.binding=test.corp.Binding";
    assert_eq!(find_start_error(tuning_properties, &[], &[]), None);
    assert_eq!(
        find_start_error(unsupported_property, &["--storage=fs.s3a.bucket.lake.delegation.token.binding="], &[]),
        None
    );
    assert_eq!(find_start_error(unsupported_property, &["--reach=s3://other"], &[]), None);
}

#[test]
fn the_credentials_are_those_that_hadoop_would_use() {
    let keys = "fs.s3a.access.key=file-key fs.s3a.secret.key=test fs.s3a.session.token=token";
    let store_properties = format!("{keys} hadoop.security.credential.provider.path={CREDENTIAL_STORE}");
    let format_provider_setting = |classes: &str| format!("fs.s3a.aws.credentials.provider={classes}");
    let simple_provider = "org.apache.hadoop.fs.s3a.SimpleAWSCredentialsProvider";
    let environment_provider = "com.amazonaws.auth.EnvironmentVariableCredentialsProvider";
    for (properties, settings, expected) in [
        (keys, "s3.access-key=given-key", ("given-key", "token")),
        (&format!("{keys} fs.s3a.bucket.lake.access.key=own-key"), "s3.access-key=given-key", ("own-key", "token")),
        (&store_properties, "s3.session.token=", ("stored-key", "")),
        (keys, &format_provider_setting(simple_provider), ("file-key", "")),
        (keys, &format_provider_setting(&format!("{environment_provider},{simple_provider}")), ("test", "")),
        (keys, &format_provider_setting("org.apache.hadoop.fs.s3a.AnonymousAWSCredentialsProvider"), ("", "")),
    ] {
        let fixture = start_with_hadoop_config(properties, &[settings]);
        fixture.assert_rename_succeeds();
        for request in fixture.store.find_requests(|_| true) {
            assert_eq!((request.parse_credential()[0], request.get_header("x-amz-security-token")), expected);
        }
    }
}

#[test]
fn a_role_is_assumed_at_the_configured_endpoint() {
    let sts = MockStore::start();
    sts.set_hook(|_, _| {
        let fields = "<AccessKeyId>role-key</AccessKeyId><SecretAccessKey>test</SecretAccessKey>\
            <SessionToken>role-token</SessionToken><Expiration>2999-01-01T00:00:00Z</Expiration>";
        let result = format!("<AssumeRoleResult><Credentials>{fields}</Credentials></AssumeRoleResult>");
        Some(Response::new(200, format!("<AssumeRoleResponse>{result}</AssumeRoleResponse>")))
    });
    let endpoint = format!("sts.endpoint=http://127.0.0.1:{}", sts.port);
    let role_settings =
        ["arn=arn:skep", &endpoint, "sts.endpoint.region=eu-west-1", "session.duration=1h", "policy=[1,2]"];
    let fixture =
        Fixture::start_on_s3(&role_settings.map(|setting| format!("fs.s3a.assumed.role.{setting}")).join(","));
    fixture.assert_rename_succeeds();
    assert!(fixture.store.find_requests(|_| true).iter().all(|request| request.parse_credential()[0] == "role-key"));

    let [request] = sts.find_requests(|_| true).try_into().unwrap();
    assert_eq!(request.parse_credential()[2..4], ["eu-west-1", "sts"]);
    assert_contains(&request.body, "RoleArn=arn%3Askep&RoleSessionName=skep&DurationSeconds=3600&Policy=%5B1%2C2%5D");
}

#[test]
fn the_settings_for_older_stores_avoid_the_newer_requests() {
    let properties = "fs.s3a.list.version=1 fs.s3a.multiobjectdelete.enable=false \
        fs.s3a.create.conditional.enabled=false fs.s3a.requester.pays.enabled=true";
    let fixture = start_with_hadoop_config(properties, &[]);
    fixture.store.set_hook(|request, _| {
        let is_newer = request.is_batch_delete()
            || request.query.contains_key("list-type")
            || request.headers.contains_key("if-none-match");
        is_newer.then(|| Response::from_error(400, "InvalidRequest"))
    });
    fixture.store.put("w/shop/old/", "");
    fixture.assert_rename_succeeds();
    assert!(
        fixture
            .store
            .find_requests(|_| true)
            .iter()
            .all(|request| request.get_header("x-amz-request-payer") == "requester")
    );
}

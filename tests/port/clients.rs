//! Behaviors of real clients, found by the engine tests and reproduced here without a JVM.

use std::io::{Read, Write};

use skep::wire::calls;

use crate::support::Server;
use crate::support::raw::{build_raw_call, connect};

#[test]
fn a_null_argument_may_be_omitted() {
    let server = Server::start();
    let mut stream = connect(&server);
    // A `set_ugi` call with sequence number 1 and an empty argument struct: no user and no groups.
    stream.write_all(&build_raw_call("set_ugi", &[0])).unwrap();
    // The reply's first field must be the result (a list with field id 0), not an exception.
    let expected = b"\x80\x01\0\x02\0\0\0\x07set_ugi\0\0\0\x01\x0f\0\0";
    let mut reply = expected.map(|_| 0);
    stream.read_exact(&mut reply).unwrap();
    assert_eq!(&reply, expected);
}

#[test]
fn hive_4_finds_the_settings_that_it_reads_before_an_insert_or_a_repair() {
    let server = Server::start();
    let mut client = server.connect_client();
    let mut get_setting = |key: &str| client.call(&calls::GetMetaConf { key: key.into() }).unwrap();
    assert_eq!(get_setting("metastore.partition.name.whitelist.pattern"), "");
    assert!(get_setting("metastore.expression.proxy").ends_with("PartitionExpressionForMetastore"));
}

//! Tests that replies are consistent with the stored state.

use skep::wire::calls;
use skep::wire::hive::{DropPartitionsExpr, Order, RequestPartsSpec};

use crate::support::*;

fn build_drop_request(partitions: RequestPartsSpec) -> calls::DropPartitionsReq {
    let mut call = calls::DropPartitionsReq::default();
    (call.request.db_name, call.request.table_name) = ("default".into(), "t".into());
    (call.request.partitions, call.request.if_exists, call.request.need_result) = (partitions, false, true);
    call
}

#[test]
fn a_committed_call_whose_long_reply_cannot_be_spilled_still_succeeds() {
    let server = Server::with_environment(&[("TMPDIR", "/nonexistent")]);
    let mut wide_table = build_table("default.t", "id int", "p int");
    wide_table.sd.as_mut().unwrap().cols[0].comment = Some("x".repeat(5 << 20));
    create_table(&mut server.connect_client(), &wide_table);
    let call = calls::AddPartition { partition: build_partition(&wide_table, &["1"]) };
    assert!(server.connect_client().call(&call).unwrap().sd.unwrap().cols == wide_table.sd.unwrap().cols);
    assert!(server.read_log().contains("cannot spill a reply"));
}

#[test]
fn a_sort_column_is_stored_in_lower_case() {
    let server = Server::start();
    let mut sorted_table = build_table("default.t", "B int", "");
    sorted_table.sd.as_mut().unwrap().sort_cols.push(Order { col: "B".into(), order: 1 });
    create_table(&mut server.connect_client(), &sorted_table);
    assert_eq!(get_table(&mut server.connect_client(), "default.t").unwrap().sd.unwrap().sort_cols[0].col, "b");
}

#[test]
fn a_partition_value_is_rejected_if_its_location_would_be_too_long() {
    let (server, new_table) = (Server::start(), build_table("default.t", "id int", "p string"));
    let client = &mut server.connect_client();
    create_table(client, &new_table);
    let mut add_partition = |length: usize| {
        client.call(&calls::AddPartition { partition: build_partition(&new_table, &[&"x".repeat(length)]) })
    };
    assert!(add_partition(1 << 20).unwrap_err().to_string().contains("is longer than"));
    // This value is within the location length limit, although it is too long for a directory name.
    let values = add_partition(300).unwrap().values;
    client
        .call(&calls::DropPartition { db_name: "default".into(), table_name: "t".into(), values, delete_data: true })
        .unwrap();
}

#[test]
fn each_drop_expression_must_match_a_partition_and_two_may_match_the_same() {
    let (server, new_table) = (Server::start(), build_table("default.t", "id int", "s string"));
    let client = &mut server.connect_client();
    create_table(client, &new_table);
    client
        .call(&calls::AddPartitions {
            partitions: ["a", "b", "c"].map(|value| build_partition(&new_table, &[value])).into(),
        })
        .unwrap();
    let load_expression = |text: &str| {
        let mut lines = include_str!("../../testdata/filter/kryo/hive-3.1.3.tsv").lines();
        let hex = lines.find(|line| line.starts_with(&format!("{text}\t"))).unwrap().rsplit('\t').next().unwrap();
        let bytes = (0..hex.len()).step_by(2).map(|index| u8::from_str_radix(&hex[index..index + 2], 16).unwrap());
        DropPartitionsExpr { expr: Vec::from_iter(bytes).into() }
    };
    let mut drop_matching =
        |texts: [&str; 2]| client.call(&build_drop_request(RequestPartsSpec::Exprs(texts.map(load_expression).into())));
    assert!(drop_matching(["s != 'a'", "s = ''"]).unwrap_err().to_string().contains("does not exist"));
    assert_eq!(drop_matching(["s = 'a'", "s < 'b'"]).unwrap().partitions.unwrap().len(), 1);
}

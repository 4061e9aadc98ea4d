//! Tests the decoder on intact and corrupted bytes from Hive's own jars.
//!
//! `tests/engines/make_kryo_fixtures.py` generates the fixtures. Each line contains an expression, the partitions of
//! `table` that Hive selects for the expression, and the serialised bytes.

use std::fs::read_to_string;
use std::sync::LazyLock;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::Index;

use super::parse_keys;
use super::properties::build_proptest_config;
use crate::filter::{Error, Predicate};

const VERSIONS: [&str; 4] = ["2.3.10", "3.1.3", "4.0.1", "4.2.1"];

static TABLE: LazyLock<String> = LazyLock::new(|| read_to_string("testdata/filter/kryo/table").unwrap());
static ALL_FIXTURES: LazyLock<Vec<Fixture>> = LazyLock::new(|| VERSIONS.into_iter().flat_map(load_fixtures).collect());

struct Fixture {
    sql: String,
    match_flags: String,
    bytes: Vec<u8>,
}

fn load_fixtures(version: &str) -> Vec<Fixture> {
    let text = read_to_string(format!("testdata/filter/kryo/hive-{version}.tsv")).unwrap();
    let fixtures = text.lines().map(|line| {
        let [sql, match_flags, hex] = line.split('\t').collect::<Vec<_>>().try_into().unwrap();
        let parse_byte = |offset| u8::from_str_radix(&hex[offset..offset + 2], 16).unwrap();
        Fixture {
            sql: sql.to_owned(),
            match_flags: match_flags.to_owned(),
            bytes: (0..hex.len()).step_by(2).map(parse_byte).collect(),
        }
    });
    fixtures.collect()
}

/// Evaluates the expression `bytes`, and returns one character per partition: `x` for a match, otherwise `.`.
fn evaluate_expression(bytes: &[u8]) -> Result<String, Error> {
    let mut lines = TABLE.lines();
    let matcher = Predicate::decode(bytes)?.bind(&parse_keys(lines.next().unwrap()))?;
    let ranges = matcher.compute_ranges();
    let is_match = |name| matcher.matches(name) && ranges.iter().any(|range| range.contains(name));
    Ok(lines.map(|name| if is_match(name) { 'x' } else { '.' }).collect())
}

/// Asserts that Skep selects the same partitions as Hive, and lists the expressions that it rejects.
pub fn check_hive_fixtures(version: &str) -> String {
    // The newest Hive is the reference for all versions, because 2.3 parses the text "false" as true.
    let references = load_fixtures(VERSIONS[3]);
    let (mut match_count, mut errors) = (0, String::new());
    for (fixture, reference) in load_fixtures(version).iter().zip(&references) {
        match evaluate_expression(&fixture.bytes) {
            Ok(match_flags) => {
                assert_eq!((&fixture.sql, match_flags), (&reference.sql, reference.match_flags.clone()));
                match_count += 1;
            }
            Err(Error::Undecodable(reason)) => errors += &format!("{}: {reason}\n", fixture.sql),
            Err(other) => panic!("{}: {other}", fixture.sql),
        }
    }
    format!("{match_count} agree with Hive\n{errors}")
}

fn load_expression(version: &str, sql: &str) -> Vec<u8> {
    let fixture = load_fixtures(version).into_iter().find(|fixture| fixture.sql == sql);
    fixture.unwrap().bytes
}

/// Replaces the first occurrence of `old` in `bytes` with `new`.
fn replace_bytes(bytes: &[u8], old: &[u8], new: &[u8]) -> Vec<u8> {
    let offset = bytes.windows(old.len()).position(|window| window == old).unwrap();
    [&bytes[..offset], new, &bytes[offset + old.len()..]].concat()
}

#[test]
fn a_hive_2_date_is_decoded_in_any_unambiguous_time_zone() {
    let utc_expression = load_expression("2.3.10", "d = date '2024-02-29'");
    let midnight_millis: i64 = 1_709_164_800_000;
    let evaluate_in_zone = |offset_minutes: i64| {
        let local_midnight_millis = midnight_millis - offset_minutes * 60_000;
        evaluate_expression(&replace_bytes(
            &utc_expression,
            &midnight_millis.to_be_bytes(),
            &local_midnight_millis.to_be_bytes(),
        ))
    };
    for offset in [-9 * 60 - 30, -5 * 60, 5 * 60 + 45, 11 * 60] {
        assert_eq!(evaluate_in_zone(offset).unwrap(), ".x...");
    }
    for offset in [-12 * 60, -10 * 60, 12 * 60, 14 * 60] {
        assert!(evaluate_in_zone(offset).unwrap_err().is_undecodable());
    }
}

#[test]
fn deep_nesting_needs_no_stack() {
    // Wrap `not b` in an even number of NOTs. The numeric bytes are Kryo's class name IDs.
    let single_negation = load_expression("3.1.3", "not b");
    let (root_and_list, column) = single_negation.split_at(b"\x01\x01\x00java.util.ArrayList\x01\x01".len());
    let call = b"\x01\x01org.apache.hadoop.hive.ql.plan.ExprNodeGenericFuncDes\xe3";
    let id_replacements = [
        (&b"\x01\x04org"[..], &b"\x01\x05org"[..]),
        (b"\x01\x03org", b"\x01\x04org"),
        (b"\x01\x02org", b"\x01\x03org"),
        (b"\x01\x01org", b"\x01\x02org"),
        (b"\x00\x00\x01\x02\x07", b"\x00\x00\x00"),
    ];
    let innermost_operand =
        id_replacements.iter().fold(column.to_vec(), |bytes, (old, new)| replace_bytes(&bytes, old, new));
    let (call_prefix, call_suffix) = (b"\x01\x01\x00\x01\x01", b"\x01\x04\x01\x00\x00\x00");
    let nested_prefixes = [&b"\x01\x01"[..], call_prefix].concat().repeat(49_999);
    let expression_parts =
        [root_and_list, call, call_prefix, &nested_prefixes, &innermost_operand, &call_suffix.repeat(50_000)];
    assert_eq!(evaluate_expression(&expression_parts.concat()), evaluate_expression(&single_negation));
}

#[test]
fn a_cyclic_expression_is_rejected() {
    let negation = [
        &b"\x01\x01\x00java.util.ArrayLis\xf4\x01\x01"[..],
        b"\x01\x01org.apache.hadoop.hive.ql.plan.ExprNodeGenericFuncDes\xe3\x02",
        b"\x01\x02org.apache.hadoop.hive.ql.udf.generic.GenericUDFOPNo\xf4\x01\x00\x00\x00",
    ];
    let error = evaluate_expression(&negation.concat()).unwrap_err();
    assert!(error.is_undecodable() && error.to_string().contains("terms"));
}

#[test]
fn a_truncated_or_extended_expression_is_rejected() {
    for Fixture { bytes, .. } in ALL_FIXTURES.iter().step_by(10) {
        for length in 0..bytes.len() {
            assert!(evaluate_expression(&bytes[..length]).unwrap_err().is_undecodable());
        }
        assert!(evaluate_expression(&[bytes, &[0][..]].concat()).unwrap_err().is_undecodable());
    }
}

proptest! {
    #![proptest_config(build_proptest_config(5000))]

    #[test]
    fn corrupt_input_returns_a_result_or_an_error(
        fixture_index: Index,
        edits in vec((any::<Index>(), 0..3_usize, vec(prop_oneof![0..24_u8, any::<u8>()], 0..3)), 1..3),
    ) {
        let mut bytes = fixture_index.get(&ALL_FIXTURES).bytes.clone();
        for (edit_index, removed_count, inserted_bytes) in edits {
            // Most bytes are in class names, where any corruption has the same effect.
            let offsets: Vec<_> = (1..bytes.len() - 2).filter(|&offset| bytes[offset] < b' ').collect();
            let offset = *edit_index.get(&offsets);
            bytes.splice(offset..offset + removed_count, inserted_bytes);
        }
        match evaluate_expression(&bytes) {
            Ok(match_flags) => prop_assert_eq!(match_flags.len(), 5),
            Err(error) => prop_assert!(error.is_undecodable() || error.to_string().contains("key")),
        }
    }
}

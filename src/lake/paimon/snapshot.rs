//! Parses the files `snapshot/snapshot-N` and `snapshot/LATEST`.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

/// The metadata of one commit. The manifests in its two manifest lists determine its live data files.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Snapshot {
    pub id: i64,
    pub schema_id: i64,
    pub base_manifest_list: String,
    pub delta_manifest_list: String,
    /// The time of the commit, by the writer's clock.
    #[serde(default)]
    pub time_millis: i64,
    /// The properties that Skep does not interpret, and writes back unchanged.
    #[serde(flatten)]
    pub unknown_properties: Map<String, Value>,
}

impl Snapshot {
    pub fn parse(json: &[u8]) -> Result<Self, String> {
        serde_json::from_slice(json).map_err(|error| error.to_string())
    }

    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).expect("a snapshot has only string keys")
    }
}

/// Returns the snapshot id in a hint file, if it is positive and can have a successor.
pub fn parse_hint(content: &[u8]) -> Option<i64> {
    str::from_utf8(content).ok()?.trim().parse().ok().filter(|id| (1..i64::MAX).contains(id))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const FIXTURE: &[u8] = include_bytes!("../../../testdata/paimon/lifecycle/a-and-b/snapshot/snapshot-1");

    fn generate_json() -> impl Strategy<Value = Value> {
        let scalar = prop_oneof![
            Just(Value::Null),
            any::<bool>().prop_map(Value::from),
            any::<i64>().prop_map(Value::from),
            any::<u64>().prop_map(Value::from),
            ".{0,8}".prop_map(Value::from),
        ];
        scalar.prop_recursive(2, 8, 3, |inner| {
            prop_oneof![
                prop::collection::vec(inner.clone(), 0..3).prop_map(Value::from),
                prop::collection::btree_map(".{0,4}", inner, 0..3).prop_map(Value::from_iter),
            ]
        })
    }

    #[test]
    fn only_a_usable_id_is_a_hint() {
        assert_eq!([parse_hint(b"12"), parse_hint(b"12\n")], [Some(12); 2]);
        for content in [&b""[..], b"0", b"-1", b"x", b"\xff", b"9223372036854775807"] {
            assert_eq!(parse_hint(content), None, "{content:?}");
        }
    }

    proptest! {
        #![proptest_config(crate::flink::build_proptest_config())]

        #[test]
        fn unknown_properties_survive_a_round_trip(name in "x[a-zA-Z]{0,8}", value in generate_json()) {
            let mut expected: Value = serde_json::from_slice(FIXTURE)?;
            expected[name] = value;
            let written_json = Snapshot::parse(expected.to_string().as_bytes()).unwrap().to_json();
            prop_assert_eq!(serde_json::from_str::<Value>(&written_json)?, expected);
        }

        #[test]
        fn a_corrupt_byte_returns_an_error_or_a_writable_snapshot(index in 0..FIXTURE.len(), byte: u8) {
            prop_assert!(Snapshot::parse(&FIXTURE[..index]).is_err());
            let mut json = FIXTURE.to_vec();
            json[index] = byte;
            if let Ok(snapshot) = Snapshot::parse(&json) {
                prop_assert_eq!(Snapshot::parse(snapshot.to_json().as_bytes()).map(|parsed| parsed.id), Ok(snapshot.id));
            }
        }
    }
}

use serde::de::IgnoredAny;
use serde_avro_fast::object_container_file_encoding::{Compression, CompressionLevel, WriterBuilder};
use serde_avro_fast::ser::SerializerConfig;
use serde_avro_fast::{Schema, to_datum_vec};
use serde_json::json;

use super::*;

const COMPRESSION_LEVEL: CompressionLevel = CompressionLevel::new(1);
pub const CODECS: [Compression; 6] = [
    Compression::Null,
    Compression::Deflate { level: COMPRESSION_LEVEL },
    Compression::Snappy,
    Compression::Bzip2 { level: COMPRESSION_LEVEL },
    Compression::Xz { level: COMPRESSION_LEVEL },
    Compression::Zstandard { level: COMPRESSION_LEVEL },
];

/// Writes a container file. Each item of `blocks` is a pair of encoded records and their count.
pub fn write_file(schema: &Schema, codec: Compression, blocks: &[(&[u8], u64)]) -> Vec<u8> {
    let mut config = SerializerConfig::new(schema);
    let builder = WriterBuilder::new(&mut config).compression(codec).sync_marker([7; 16]);
    let mut writer = builder.build(Vec::new()).unwrap();
    for (records, record_count) in blocks {
        writer.push_serialized(records, *record_count).unwrap();
        writer.finish_block().unwrap();
    }
    writer.into_inner().unwrap()
}

fn encode(schema: &str, value: impl serde::Serialize) -> Vec<u8> {
    to_datum_vec(&value, &mut SerializerConfig::new(&schema.parse().unwrap())).unwrap()
}

fn count_records(file: &[u8], max_decoded_bytes: u64) -> Result<usize, String> {
    let mut record_count = 0;
    read_records_with_limit(file, max_decoded_bytes, |_: IgnoredAny| {
        record_count += 1;
        Ok(())
    })?;
    Ok(record_count)
}

#[track_caller]
fn assert_rejected(file: &[u8], max_decoded_bytes: u64, expected: &str) {
    let error = count_records(file, max_decoded_bytes).unwrap_err();
    assert!(error.contains(expected), "{error}");
}

#[test]
fn blocks_that_end_at_a_buffer_boundary_are_read() {
    let schema = r#""long""#.parse().unwrap();
    let mut failures = Vec::new();
    for codec in CODECS {
        for size in [1, 8191, 8192, 8193, 16_384, 32_768, 65_536] {
            let records: Vec<_> = (0..size).map(|index| (index * index / 7 % 128) as u8).collect();
            let file = write_file(&schema, codec, &[(&records, size), (&records, size)]);
            let result = count_records(&file, MAX_DECODED_BYTES);
            if result != Ok(2 * size as usize) {
                failures.push(format!("{codec:?}, {size} bytes: {result:?}"));
            }
        }
    }
    assert!(failures.is_empty(), "{failures:#?}");
}

#[test]
fn decompression_bombs_exceed_the_budget() {
    let records = encode(r#""string""#, "x".repeat(1000)).repeat(200);
    for codec in CODECS {
        let file = write_file(&r#""string""#.parse().unwrap(), codec, &[(&records, 200)]);
        assert_eq!(count_records(&file, 300_000), Ok(200));
        assert_rejected(&file, 100_000, "it decodes to more than 100000 bytes");
    }
}

#[test]
fn values_of_zero_bytes_exceed_the_budget() {
    let schema = r#"{"type": "array", "items": "null"}"#.parse().unwrap();
    let array = [encode(r#""long""#, 999_999_999), vec![0]].concat();
    assert_rejected(&write_file(&schema, Compression::Null, &[(&array, 1)]), 1000, "it decodes to more than");
}

#[test]
fn an_oversized_value_is_rejected() {
    let record = encode(r#""string""#, "x".repeat((16 << 20) + 1));
    let file = write_file(&r#""string""#.parse().unwrap(), Compression::Null, &[(&record, 1)]);
    assert_rejected(&file, MAX_DECODED_BYTES, "bytes is longer than");
}

#[test]
fn a_snappy_block_that_declares_gigabytes_is_rejected() {
    let header = write_file(&r#""long""#.parse().unwrap(), Compression::Snappy, &[]);
    let block = [2, 18, 0xff, 0xff, 0xff, 0xff, 0x0f, 0, 0, 0, 0];
    assert_rejected(&[&header[..], &block, &[7; 16]].concat(), MAX_DECODED_BYTES, "a Snappy block");
}

#[test]
fn a_schema_that_expands_exponentially_is_rejected() {
    let schema = (1..30).fold(json!({ "type": "record", "name": "r0", "fields": [] }), |inner, depth| {
        let fields = json!([{ "name": "a", "type": inner }, { "name": "b", "type": format!("r{}", depth - 1) }]);
        json!({ "type": "record", "name": format!("r{depth}"), "fields": fields })
    });
    let metadata = encode(r#"{"type": "map", "values": "string"}"#, json!({ "avro.schema": schema.to_string() }));
    assert_rejected(&[b"Obj\x01", &metadata[..], &[7; 16]].concat(), MAX_DECODED_BYTES, "references to named types");
}

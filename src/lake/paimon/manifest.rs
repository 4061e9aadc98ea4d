//! Parses manifest lists and manifests. A manifest entry adds or deletes one data file.
//!
//! Entries are summed as they are decoded, so memory grows with the number of partitions and not of entries.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::ops::AddAssign;

use serde::Deserialize;

use crate::lake::avro::{self, ByteString};

/// The maximum estimated memory for the result of parsing one file.
const MAX_RESULT_BYTES: usize = 256 << 20;
/// The estimated size of one result item, excluding its file name or partition key.
const BYTES_PER_ITEM: usize = 64;

/// A record of a manifest list.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ManifestMeta {
    pub file_name: String,
    pub entry_count: u64,
}

/// The counts of added data files minus those of deleted files. Wrapping arithmetic makes the sums independent of entry
/// order.
#[derive(Debug, Default, Clone, Copy, PartialEq, Eq)]
pub struct FileCounts {
    pub file_count: i64,
    pub row_count: i64,
    pub byte_count: i64,
}

impl AddAssign for FileCounts {
    fn add_assign(&mut self, other: Self) {
        self.file_count = self.file_count.wrapping_add(other.file_count);
        self.row_count = self.row_count.wrapping_add(other.row_count);
        self.byte_count = self.byte_count.wrapping_add(other.byte_count);
    }
}

/// File counts, keyed by each partition's serialized binary row.
pub type PartitionCounts = HashMap<Vec<u8>, FileCounts>;

#[derive(Deserialize)]
struct ManifestListRecord {
    #[serde(rename = "_FILE_NAME")]
    file_name: String,
    #[serde(rename = "_NUM_ADDED_FILES")]
    added_count: u64,
    #[serde(rename = "_NUM_DELETED_FILES")]
    deleted_count: u64,
}

#[derive(Deserialize)]
struct ManifestEntry {
    #[serde(rename = "_KIND")]
    kind: i32,
    #[serde(rename = "_PARTITION")]
    partition: ByteString,
    #[serde(rename = "_FILE")]
    file: DataFile,
}

#[derive(Deserialize)]
struct DataFile {
    #[serde(rename = "_FILE_SIZE")]
    size: i64,
    #[serde(rename = "_ROW_COUNT")]
    row_count: i64,
}

pub fn parse_manifest_list(file: &[u8]) -> Result<Vec<ManifestMeta>, String> {
    let (mut manifests, mut result_bytes) = (Vec::new(), 0);
    avro::read_records(file, |ManifestListRecord { file_name, added_count, deleted_count }| {
        charge_item(&mut result_bytes, file_name.len())?;
        manifests.push(ManifestMeta { file_name, entry_count: added_count.saturating_add(deleted_count) });
        Ok(())
    })?;
    Ok(manifests)
}

/// Sums the entries of the manifest `file` by partition. `expected_entry_count`, from the manifest list, detects
/// truncation at a block boundary.
pub fn sum_manifest(file: &[u8], expected_entry_count: u64) -> Result<PartitionCounts, String> {
    let (mut sums, mut entry_count, mut result_bytes) = (PartitionCounts::new(), 0, 0);
    avro::read_records(file, |ManifestEntry { kind, partition, file }| {
        let sign = match kind {
            0 => 1,
            1 => -1,
            _ => return Err(format!("entry {entry_count} has _KIND {kind}, expected 0 or 1")),
        };
        let sum = sums.entry(partition.0);
        if let Entry::Vacant(_) = sum {
            charge_item(&mut result_bytes, sum.key().len())?;
        }
        *sum.or_default() += FileCounts {
            file_count: sign,
            row_count: file.row_count.wrapping_mul(sign),
            byte_count: file.size.wrapping_mul(sign),
        };
        entry_count += 1;
        Ok(())
    })?;
    if entry_count != expected_entry_count {
        return Err(format!(
            "the manifest has {entry_count} entries, expected {expected_entry_count} from its manifest list"
        ));
    }
    Ok(sums)
}

fn charge_item(result_bytes: &mut usize, key_length: usize) -> Result<(), String> {
    *result_bytes += BYTES_PER_ITEM + key_length;
    if *result_bytes > MAX_RESULT_BYTES {
        return Err(format!("the partitions or file names exceed {MAX_RESULT_BYTES} bytes"));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::sync::LazyLock;

    use proptest::prelude::*;
    use serde_avro_fast::object_container_file_encoding::{Compression, Reader};

    use super::*;
    use crate::lake::avro::tests::{CODECS, write_file};
    use crate::lake::paimon::snapshot::Snapshot;

    /// A manifest list and its manifest, as Paimon wrote them.
    struct Fixture {
        list: Vec<u8>,
        manifest: Vec<u8>,
        entry_count: u64,
    }

    static FIXTURE: LazyLock<Fixture> = LazyLock::new(|| {
        let table = concat!(env!("CARGO_MANIFEST_DIR"), "/testdata/paimon/lifecycle/a-and-b");
        let read_file = |name: &str| fs::read(format!("{table}/{name}")).unwrap();
        let snapshot = Snapshot::parse(&read_file("snapshot/snapshot-1")).unwrap();
        let list = read_file(&format!("manifest/{}", snapshot.delta_manifest_list));
        let [meta] = parse_manifest_list(&list).unwrap().try_into().unwrap();
        Fixture { list, manifest: read_file(&format!("manifest/{}", meta.file_name)), entry_count: meta.entry_count }
    });

    /// Re-encodes the single Zstandard block of `file` with `codec`, repeated `block_count` times.
    fn transcode(file: &[u8], record_count: u64, codec: Compression, block_count: usize) -> Vec<u8> {
        let frame_start = file.windows(4).position(|bytes| bytes == [0x28, 0xb5, 0x2f, 0xfd]).unwrap();
        let records = zstd::decode_all(&file[frame_start..file.len() - 16]).unwrap();
        write_file(Reader::from_slice(file).unwrap().schema(), codec, &vec![(&records[..], record_count); block_count])
    }

    #[test]
    fn every_codec_returns_the_same_result() {
        let Fixture { list, manifest, entry_count } = &*FIXTURE;
        let mut expected = sum_manifest(manifest, *entry_count).unwrap();
        let mut row_counts: Vec<_> = expected.values().map(|counts| counts.row_count).collect();
        row_counts.sort();
        assert_eq!(row_counts, [1, 2]);
        expected.values_mut().for_each(|counts| *counts += *counts);

        for codec in CODECS {
            assert_eq!(parse_manifest_list(&transcode(list, 1, codec, 1)), parse_manifest_list(list), "{codec:?}");
            let doubled_manifest = transcode(manifest, *entry_count, codec, 2);
            assert_eq!(sum_manifest(&doubled_manifest, 2 * entry_count).as_ref(), Ok(&expected), "{codec:?}");
        }
    }

    #[test]
    fn every_truncation_is_an_error() {
        let Fixture { manifest, entry_count, .. } = &*FIXTURE;
        for length in 0..manifest.len() {
            assert!(sum_manifest(&manifest[..length], *entry_count).is_err(), "length {length}");
        }
    }

    #[test]
    fn files_of_another_kind_are_errors() {
        assert!(parse_manifest_list(&FIXTURE.manifest).unwrap_err().contains("missing field"));
        assert!(sum_manifest(&FIXTURE.list, 1).unwrap_err().contains("missing field"));
        assert_eq!(parse_manifest_list(b"ORC"), Err("not an Avro file".into()));
    }

    proptest! {
        #![proptest_config(crate::flink::build_proptest_config())]

        #[test]
        fn a_corrupt_byte_returns_an_error_or_at_most_the_listed_entries(
            codec in prop::sample::select(&CODECS[..]),
            distance_from_end in 1..600usize,
            byte: u8,
        ) {
            let mut file = transcode(&FIXTURE.manifest, FIXTURE.entry_count, codec, 1);
            let index = file.len() - distance_from_end;
            file[index] = byte;
            if let Ok(sums) = sum_manifest(&file, FIXTURE.entry_count) {
                prop_assert!(sums.values().map(|counts| counts.file_count.unsigned_abs()).sum::<u64>() <= FIXTURE.entry_count);
            }
        }
    }
}

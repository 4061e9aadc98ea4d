//! The parts of a table definition that determine how data files are read, and the conflicts between two such layouts.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::format::TableFormat;
use super::properties::{STORAGE_HANDLER, get_columns};
use super::{flink, spark};
use crate::flink::Options as Properties;
use crate::wire::hive::{StorageDescriptor, Table};

/// The prefixes of the table properties that readers use. Hive passes a table's properties to its SerDe.
#[rustfmt::skip]
const READER_PROPERTIES: &[&str] = &[
    "field.delim", "collection.delim", "colelction.delim", "mapkey.delim", "line.delim", "quote.delim", "escape.delim",
    "serialization.", "hive.serialization.", "skip.header.", "skip.footer.", "timestamp.formats", "textinputformat.",
    "separatorChar", "quoteChar", "escapeChar", "input.regex", "json.binary.", "json.stringify.", "text.ignore.",
    "text.null.", "avro.schema.", "parquet.column.index.access", "orc.force.positional.evolution", "transactional",
    STORAGE_HANDLER, spark::PROVIDER, "spark.sql.sources.schema.partCol",
];

/// The prefixes of the table properties that determine which bucket file contains a row.
#[rustfmt::skip]
const BUCKET_PROPERTIES: &[&str] = &[
    "spark.sql.sources.schema.numBuckets", "spark.sql.sources.schema.bucketCol", "spark.sql.sources.schema.sortCol",
];

/// Settings whose value is the default. Clients add and remove them arbitrarily, so comparisons ignore them.
const DEFAULT_SETTINGS: &[(&str, &str)] = &[("serialization.format", "1"), ("transactional", "false")];

/// The integer types from narrowest to widest, each with its Hive name and its Spark JSON name.
const INTEGER_TYPES: &[[&str; 2]] =
    &[["tinyint", "byte"], ["smallint", "short"], ["int", "integer"], ["bigint", "long"]];

/// The layout settings in the storage descriptor of a table or partition.
#[derive(Default, PartialEq)]
pub struct Storage {
    /// The input format and the SerDe.
    format: [Option<String>; 2],
    serde_settings: Properties,
    /// The bucket count, bucket columns and sort order. Empty if the data is not bucketed.
    bucketing: Vec<String>,
}

pub struct Layout {
    /// The data directory, if a property overrides the table's location.
    pub path: Option<String>,
    pub storage: Storage,
    table_settings: Properties,
    /// The bucketing properties. Empty if the table is not bucketed.
    bucket_settings: Properties,
    /// The name and lower-case type of each column.
    pub columns: Vec<(String, String)>,
    is_read_by_position: bool,
    is_read_by_name: bool,
}

/// The differences that would cause files written with one layout to be misread with another layout.
#[derive(Default)]
pub struct Conflicts {
    /// Differences for which rewriting the files changes their size.
    pub size_changing: Vec<String>,
    /// Differences, such as a delimiter, for which rewriting the files can preserve their size.
    pub size_preserving: Vec<String>,
}

fn select_settings(properties: &Properties, is_selected: impl Fn(&str) -> bool) -> Properties {
    let is_relevant = |key: &str, value: &str| {
        let is_default =
            DEFAULT_SETTINGS.iter().any(|setting| setting.0 == key && setting.1.eq_ignore_ascii_case(value));
        is_selected(key) && !is_default && !key.contains("compress") && !key.ends_with("ignore-parse-errors")
    };
    properties
        .iter()
        .filter(|(key, value)| is_relevant(key, value))
        .map(|(key, value)| (key.clone(), value.clone()))
        .collect()
}

fn list_differing_keys(left: &Properties, right: &Properties) -> Vec<String> {
    let keys = left.keys().chain(right.keys()).filter(|key| left.get(*key) != right.get(*key));
    BTreeSet::from_iter(keys).into_iter().cloned().collect()
}

impl Storage {
    pub fn from_descriptor(descriptor: &StorageDescriptor) -> Self {
        let serde = descriptor.serde_info.clone().unwrap_or_default();
        let mut bucketing = Vec::new();
        if descriptor.num_buckets > 0 && !descriptor.bucket_cols.is_empty() {
            bucketing.push(format!("{} by {}", descriptor.num_buckets, descriptor.bucket_cols.join(",")));
            bucketing.extend(descriptor.sort_cols.iter().map(|order| format!("{} {}", order.col, order.order)));
        }
        Self {
            format: [descriptor.input_format.clone(), serde.serialization_lib],
            serde_settings: select_settings(&serde.parameters, |key| key != spark::PATH),
            bucketing,
        }
    }

    pub fn add_conflicts(&self, writer_storage: &Self, conflicts: &mut Conflicts) {
        if self.format != writer_storage.format {
            conflicts.size_changing.push("the file format".into());
        }
        if !self.bucketing.is_empty() && self.bucketing != writer_storage.bucketing {
            conflicts.size_preserving.push("the bucketing".into());
        }
        conflicts.size_preserving.extend(list_differing_keys(&self.serde_settings, &writer_storage.serde_settings));
    }
}

impl Layout {
    /// Returns the layout of `table`, or `None` if its definition does not determine how files are read.
    pub fn from_table(table: &Table) -> Option<Self> {
        match TableFormat::from_stored(table) {
            _ if table.view_expanded_text.is_some() => None,
            format if format.capabilities().has_data_directory => {
                Some(Self::from_hive_table(table, table.sd.as_ref()?))
            }
            TableFormat::Flink => Self::from_flink_options(&table.parameters),
            _ => None,
        }
    }

    fn from_hive_table(table: &Table, descriptor: &StorageDescriptor) -> Self {
        let (properties, storage) = (&table.parameters, Storage::from_descriptor(descriptor));
        let provider = spark::get_provider(table);
        let format = provider.or(storage.format[1].as_ref()).map(|name| name.to_lowercase()).unwrap_or_default();
        let format_stores_names = ["parquet", "avro", "json", "delta"].iter().any(|name| format.contains(name));
        let has_prefix = |prefixes: &[&str], key: &str| prefixes.iter().any(|prefix| key.starts_with(prefix));
        let is_bucket_setting = |key: &str| {
            has_prefix(BUCKET_PROPERTIES, key) || key == "bucketing_version" && !storage.bucketing.is_empty()
        };
        let list_hive_columns =
            || get_columns(table).iter().map(|column| (column.name.clone(), column.r#type.to_lowercase())).collect();
        Self {
            path: descriptor.serde_info.as_ref().and_then(|serde| serde.parameters.get(spark::PATH)).cloned(),
            table_settings: select_settings(properties, |key| has_prefix(READER_PROPERTIES, key)),
            bucket_settings: select_settings(properties, is_bucket_setting),
            columns: provider.and_then(|_| spark::read_data_columns(table)).unwrap_or_else(list_hive_columns),
            is_read_by_position: !format_stores_names || properties.contains_key("parquet.column.index.access"),
            is_read_by_name: format_stores_names || format.contains("orc"),
            storage,
        }
    }

    /// Returns the layout of a Flink table with `properties`, or `None` unless it uses the filesystem connector.
    fn from_flink_options(properties: &Properties) -> Option<Self> {
        properties.get(flink::CONNECTOR).filter(|connector| *connector == "filesystem")?;
        let format = properties.get("flink.format")?;
        let get_part = |index: usize, part: &str| properties.get(&format!("flink.schema.{index}.{part}"));
        let is_physical = |(index, _): &(usize, _)| get_part(*index, "expr").or(get_part(*index, "metadata")).is_none();
        let columns = (0..).map_while(|index| {
            let data_type = get_part(index, "data-type")?.to_lowercase().replace(" not null", "");
            Some((get_part(index, "name")?.clone(), data_type))
        });
        let prefix = format!("flink.{format}.");
        Some(Self {
            path: Some(properties.get("flink.path")?.clone()),
            storage: Storage::default(),
            table_settings: select_settings(properties, |key| key == "flink.format" || key.starts_with(&prefix)),
            bucket_settings: Properties::new(),
            columns: columns.enumerate().filter(is_physical).map(|(_, column)| column).collect(),
            is_read_by_position: format == "csv",
            is_read_by_name: format != "csv",
        })
    }

    /// Returns the conflicts, excluding those of `storage`, when `self` reads files written with `writer_layout`.
    /// Positions from `stable_column_count` onward were unused in some intermediate version, so a new name at such a
    /// position is a new column.
    pub fn find_conflicts(&self, writer_layout: &Self, stable_column_count: usize) -> Conflicts {
        let mut conflicts = Conflicts::default();
        conflicts.size_preserving.extend(list_differing_keys(&self.table_settings, &writer_layout.table_settings));
        if !self.bucket_settings.is_empty() {
            conflicts
                .size_preserving
                .extend(list_differing_keys(&self.bucket_settings, &writer_layout.bucket_settings));
        }
        let names = HashSet::<_>::from_iter(self.columns.iter().map(|(name, _)| name));
        let written_types = HashMap::<_, _>::from_iter(writer_layout.columns.iter().map(|(name, kind)| (name, kind)));
        for (index, (name, kind)) in self.columns.iter().enumerate() {
            let written_column = writer_layout.columns.get(index);
            let other_name = written_column.map(|(other, _)| other).filter(|other| *other != name);
            let has_moved = match other_name {
                Some(other) => {
                    written_types.contains_key(name) || names.contains(other) || index >= stable_column_count
                }
                None => written_column.is_none() && written_types.contains_key(name),
            };
            let is_renamed =
                other_name.is_some_and(|other| !written_types.contains_key(name) && !names.contains(other));
            let written_type = match self.is_read_by_position {
                true => written_column.map(|(_, kind)| kind),
                false => written_types.get(name).copied(),
            };
            if self.is_read_by_position && has_moved {
                conflicts.size_preserving.push(format!("the position of {name}"));
            } else if self.is_read_by_name && is_renamed {
                conflicts.size_preserving.push(format!("the name of {name}"));
            } else if let Some(written_type) = written_type.filter(|written_type| !self.can_read_as(written_type, kind))
            {
                conflicts.size_changing.push(format!("{name} ({written_type} to {kind})"));
            }
        }
        conflicts
    }

    /// Whether every value written as `source_type` is unchanged when read as `target_type`.
    fn can_read_as(&self, source_type: &str, target_type: &str) -> bool {
        let get_rank = |kind: &str| INTEGER_TYPES.iter().position(|type_names| type_names.contains(&kind));
        let get_length = |kind: &str| match kind {
            "string" => Some(u32::MAX),
            _ => kind.strip_prefix("varchar(")?.strip_suffix(')')?.parse().ok(),
        };
        let is_text_file = !self.is_read_by_name
            && self.storage.format[0].as_ref().is_some_and(|class_name| class_name.ends_with("TextInputFormat"));
        let has_more_fields = target_type.starts_with("struct<")
            && target_type
                .strip_suffix('>')
                .and_then(|prefix| source_type.strip_prefix(prefix))
                .is_some_and(|suffix| suffix.starts_with(','));
        source_type == target_type
            || has_more_fields
            || is_text_file && target_type == "string" && !source_type.contains('<')
            || get_rank(source_type).zip(get_rank(target_type)).is_some_and(|(source, target)| source <= target)
            || get_length(source_type).zip(get_length(target_type)).is_some_and(|(source, target)| source <= target)
    }
}

//! Projects tables and partitions to the requested fields, and adds requested privileges and statistics.

use super::privileges;
use super::tables::StoredTable;
use super::write_options::{Properties, is_true};
use super::{Error, Result, StatisticsScope};
use crate::filter::Pattern;
use crate::store::ReadTxn;
use crate::wire::hive::{GetProjectionsSpec, Partition, SerDeInfo, StorageDescriptor, Table};
use crate::wire::{Codec, Fragment, Writer};

const COLLECTION_FIELDS: [&str; 8] = [
    "parameters",
    "partitionKeys",
    "sd.cols",
    "sd.bucketCols",
    "sd.sortCols",
    "sd.parameters",
    "sd.skewedInfo",
    "sd.serdeInfo.parameters",
];

/// A selection of table or partition fields. The default projection returns objects unchanged, without decoding them.
#[derive(Clone, Debug, Default)]
pub struct Projection {
    /// Hive's names of the requested fields, such as `sd.location`. An empty list selects all fields.
    fields: Vec<String>,
    included_keys: Option<Pattern>,
    excluded_keys: Option<Pattern>,
    without_columns: bool,
    /// The user and groups whose privileges are added to each partition.
    grantee: Option<(String, Vec<String>)>,
    statistics: Option<StatisticsScope>,
}

impl Projection {
    pub fn from_spec(spec: Option<GetProjectionsSpec>) -> Result<Self> {
        let spec = spec.unwrap_or_default();
        let key_projection = Self::from_key_patterns(
            Some(&spec.include_param_key_pattern),
            Some(&spec.exclude_param_key_pattern),
            false,
        )?;
        Ok(Self { fields: spec.field_list, ..key_projection })
    }

    /// Returns a projection of the properties whose keys match the LIKE pattern `include_pattern` but not
    /// `exclude_pattern`.
    pub fn from_key_patterns(
        include_pattern: Option<&str>,
        exclude_pattern: Option<&str>,
        without_columns: bool,
    ) -> Result<Self> {
        let parse_pattern =
            |text: Option<&str>| text.filter(|text| !text.is_empty()).map(Pattern::from_like).transpose();
        Ok(Self {
            included_keys: parse_pattern(include_pattern)?,
            excluded_keys: parse_pattern(exclude_pattern)?,
            without_columns,
            ..Self::default()
        })
    }

    pub fn with_privileges(self, user: String, groups: Vec<String>) -> Self {
        Self { grantee: Some((user, groups)), ..self }
    }

    pub fn with_statistics(self, statistics: Option<StatisticsScope>) -> Self {
        Self { statistics, ..self }
    }

    pub(super) fn is_identity(&self) -> bool {
        self.fields.is_empty() && self.included_keys.is_none() && self.excluded_keys.is_none() && !self.without_columns
    }

    pub(super) fn affects_partitions(&self, table: &StoredTable) -> bool {
        !self.is_identity() || self.get_grantee(table).is_some() || self.statistics.is_some()
    }

    fn get_grantee(&self, table: &StoredTable) -> Option<&(String, Vec<String>)> {
        self.grantee.as_ref().filter(|_| is_true(&table.table.parameters, "PARTITION_LEVEL_PRIVILEGE"))
    }

    /// Returns the encoded projection of `table`. As in Hive, returns the whole table if any list or map field is
    /// requested.
    pub(super) fn project_table(&self, mut table: Table) -> Result<Vec<u8>> {
        if self.included_keys.is_some() || self.excluded_keys.is_some() {
            return Err(Error::invalid_request("only partitions' properties can be projected by a pattern"));
        }
        let full_table = table.encode();
        let mut fields = FieldSelection::new(&self.fields);
        fields.mark_paths_known(&["tableName", "dbName", "catName", "id", "temporary", "privileges"]);
        fields.project_field("owner", &mut table.owner);
        fields.project_field("ownerType", &mut table.owner_type);
        fields.project_field("createTime", &mut table.create_time);
        fields.project_field("lastAccessTime", &mut table.last_access_time);
        fields.project_field("retention", &mut table.retention);
        fields.project_field("partitionKeys", &mut table.partition_keys);
        fields.project_field("parameters", &mut table.parameters);
        fields.project_field("viewOriginalText", &mut table.view_original_text);
        fields.project_field("viewExpandedText", &mut table.view_expanded_text);
        fields.project_field("tableType", &mut table.table_type);
        fields.project_field("rewriteEnabled", &mut table.rewrite_enabled);
        fields.project_field("creationMetadata", &mut table.creation_metadata);
        let names = [
            ("tableName", Table::TABLE_NAME_FIELD.id),
            ("dbName", Table::DB_NAME_FIELD.id),
            ("catName", Table::CAT_NAME_FIELD.id),
        ];
        let omitted_ids = names.into_iter().filter(|(name, _)| !fields.is_requested(name)).map(|(_, id)| id);
        let omitted_ids: Vec<_> = omitted_ids.chain([Table::SD_FIELD.id]).collect();
        let is_collection_requested = COLLECTION_FIELDS.iter().any(|path| fields.is_requested(path));
        self.project_common_fields(fields, &mut table.sd, &mut table.parameters)?;
        if is_collection_requested {
            return Ok(full_table);
        }
        let mut bytes = Fragment::encode_without(&table, &omitted_ids);
        let mut out = Writer::new(&mut bytes);
        if let Some(descriptor) = &table.sd {
            Table::SD_FIELD.write_header(&mut out);
            out.write_raw(&Fragment::encode_without(descriptor, &[StorageDescriptor::COLS_FIELD.id]));
            out.write_stop();
        }
        out.write_stop();
        Ok(bytes)
    }

    pub(super) fn project_partition(
        &self,
        txn: &ReadTxn,
        table: &StoredTable,
        name: &str,
        mut partition: Partition,
    ) -> Result<Partition> {
        if let Some((user, groups)) = self.get_grantee(table) {
            partition.privileges = Some(privileges::get_partition_privileges(txn, table, name, user, groups)?);
        }
        if let Some(scope) = &self.statistics {
            partition.col_stats = Some(scope.read_statistics(txn, table, Some(name))?)
                .filter(|statistics| !statistics.stats_obj.is_empty());
        }
        let mut fields = FieldSelection::new(&self.fields);
        fields.mark_paths_known(&["tableName", "dbName", "catName", "writeId", "privileges"]);
        fields.project_field("values", &mut partition.values);
        fields.project_field("createTime", &mut partition.create_time);
        fields.project_field("lastAccessTime", &mut partition.last_access_time);
        fields.project_field("parameters", &mut partition.parameters);
        self.project_common_fields(fields, &mut partition.sd, &mut partition.parameters)?;
        Ok(partition)
    }

    /// Projects the fields that tables and partitions have in common.
    fn project_common_fields(
        &self,
        mut fields: FieldSelection,
        descriptor: &mut Option<StorageDescriptor>,
        properties: &mut Properties,
    ) -> Result<()> {
        properties.retain(|key, _| {
            self.included_keys.as_ref().is_none_or(|pattern| pattern.matches(key))
                && !self.excluded_keys.as_ref().is_some_and(|pattern| pattern.matches(key))
        });
        let mut defaults = (StorageDescriptor::default(), SerDeInfo::default());
        let sd = descriptor.as_mut().unwrap_or(&mut defaults.0);
        if self.without_columns {
            sd.cols.clear();
        }
        fields.project_field("sd.cols", &mut sd.cols);
        fields.project_field("sd.location", &mut sd.location);
        fields.project_field("sd.inputFormat", &mut sd.input_format);
        fields.project_field("sd.outputFormat", &mut sd.output_format);
        fields.project_field("sd.compressed", &mut sd.compressed);
        fields.project_field("sd.numBuckets", &mut sd.num_buckets);
        fields.project_field("sd.bucketCols", &mut sd.bucket_cols);
        fields.project_field("sd.sortCols", &mut sd.sort_cols);
        fields.project_field("sd.parameters", &mut sd.parameters);
        fields.project_field("sd.skewedInfo", &mut sd.skewed_info);
        fields.project_field("sd.storedAsSubDirectories", &mut sd.stored_as_sub_directories);
        fields.project_field("sd.serdeInfo", &mut sd.serde_info);
        if !fields.is_requested("sd") {
            *descriptor = None;
        }
        fields
            .unknown
            .first()
            .map_or(Ok(()), |name| Err(Error::InvalidRequest(format!("{name:?} is not a field that can be projected"))))
    }
}

/// The requested fields. A request for a subfield, such as `sd.cols.name`, retains all of `sd.cols`.
struct FieldSelection<'a> {
    requested: &'a [String],
    unknown: Vec<&'a String>,
}

/// Returns whether one dotted path is equal to or a prefix of the other.
fn is_overlapping(left: &str, right: &str) -> bool {
    left.split('.').zip(right.split('.')).all(|(left, right)| left == right)
}

impl<'a> FieldSelection<'a> {
    fn new(requested: &'a [String]) -> Self {
        Self { requested, unknown: requested.iter().collect() }
    }

    fn is_requested(&self, path: &str) -> bool {
        self.requested.is_empty() || self.requested.iter().any(|field| is_overlapping(field, path))
    }

    fn mark_paths_known(&mut self, paths: &[&str]) {
        self.unknown.retain(|field| !paths.iter().any(|path| is_overlapping(field, path)));
    }

    fn project_field<T: Default>(&mut self, path: &str, value: &mut T) {
        self.mark_paths_known(&[path]);
        if !self.is_requested(path) {
            *value = T::default();
        }
    }
}

//! Copies and compares the column statistics of tables and partitions.
//!
//! Statistics can only be read by engine and column. Skep lists a table's `(engine, column)` pairs. Hive cannot list
//! the pairs, so Hive is queried for `KNOWN_ENGINES` and the table's columns.

use std::collections::{BTreeMap, BTreeSet};

use super::diff::{Diff, TargetKind};
use super::metastore::Metastore;
use super::types::{Error, Kind, Result};
use super::worker::{CopyWorker, LabelMap};
use crate::table::{self, TableFormat, TableName, is_view};
use crate::wire::calls::*;
use crate::wire::hive::*;

const DEFAULT_ENGINE: &str = "hive";
const KNOWN_ENGINES: [&str; 2] = [DEFAULT_ENGINE, "impala"];
/// A name that no engine has. A metastore that returns statistics for this name ignores the request's `engine` field.
const UNUSED_ENGINE: &str = "skep-copy";

/// One column's statistics, in a partition or the whole table.
#[derive(Clone)]
pub struct Statistic {
    pub partition: Option<String>,
    engine: String,
    column: ColumnStatisticsObj,
}

impl Diff for Statistic {
    fn list_differences(&self, target: &Self, kind: TargetKind) -> Vec<String> {
        self.column.list_differences(&target.column, kind)
    }
}

/// The engines and columns under which one table's statistics are read.
pub struct StatisticsKeys {
    /// The statistics series that the source and the target list, or `None` for a side that returns no inventory.
    source: Option<Vec<StatisticsSeries>>,
    target: Option<Vec<StatisticsSeries>>,
    /// The engines to query in a metastore that returns no inventory.
    engines: BTreeSet<String>,
    stored_columns: BTreeSet<String>,
    /// `stored_columns` plus the columns that a SerDe derives. Hive rejects table-level statistics on derived columns.
    partition_columns: BTreeSet<String>,
    has_derived_columns: bool,
}

impl StatisticsKeys {
    pub fn new(table: &Table, source: Option<&TableInventory>, target: Option<&TableInventory>) -> Self {
        let [source, target] = [source, target].map(|inventory| Some(inventory?.statistics.clone()));
        let iter_listed_series = || source.iter().chain(&target).flatten();
        let stored_columns = BTreeSet::from_iter(
            table.sd.iter().flat_map(|descriptor| &descriptor.cols).map(|column| column.name.clone()),
        );
        let engines = KNOWN_ENGINES
            .map(String::from)
            .into_iter()
            .chain(iter_listed_series().map(|series| series.engine.clone()))
            .collect();
        let partition_columns =
            stored_columns.iter().cloned().chain(iter_listed_series().map(|series| series.column.clone())).collect();
        let has_derived_columns = !table.partition_keys.is_empty() && has_derived_columns(table);
        Self { source, target, engines, stored_columns, partition_columns, has_derived_columns }
    }

    /// Adds the columns that a partition's `properties` mark as having exact statistics.
    pub fn add_derived_columns(&mut self, properties: &BTreeMap<String, String>) {
        let Some(text) = properties.get("COLUMN_STATS_ACCURATE").filter(|_| self.has_derived_columns) else { return };
        let accuracy = serde_json::from_str::<serde_json::Value>(text).unwrap_or_default();
        self.partition_columns
            .extend(accuracy["COLUMN_STATS"].as_object().into_iter().flatten().map(|(name, _)| name.clone()));
    }

    pub fn read_target(
        &self,
        target: &mut Metastore,
        name: &TableName,
        partitions: Option<&[String]>,
    ) -> Result<LabelMap<Statistic>> {
        self.read_side_statistics(target, self.target.as_deref(), name, partitions)
    }

    fn read_side_statistics(
        &self,
        side: &mut Metastore,
        listed_series: Option<&[StatisticsSeries]>,
        name: &TableName,
        partitions: Option<&[String]>,
    ) -> Result<LabelMap<Statistic>> {
        let columns = if partitions.is_some() { &self.partition_columns } else { &self.stored_columns };
        let mut columns_by_engine = BTreeMap::<&str, Vec<String>>::new();
        match listed_series {
            Some(listed_series) => {
                for series in listed_series.iter().filter(|series| series.is_partition_level == partitions.is_some()) {
                    columns_by_engine.entry(&series.engine).or_default().push(series.column.clone());
                }
            }
            None if columns.is_empty() => {}
            None => columns_by_engine
                .extend(self.engines.iter().map(|engine| (&**engine, columns.iter().cloned().collect()))),
        }
        let mut statistics = LabelMap::new();
        for (engine, columns) in columns_by_engine {
            let is_redundant = |side: &Metastore| engine != DEFAULT_ENGINE && side.separates_engines == Some(false);
            if is_redundant(side) {
                continue;
            }
            let fetched_statistics = read_statistics(side, name, engine, &columns, partitions)?;
            if side.separates_engines.is_none() && !fetched_statistics.is_empty() {
                side.separates_engines =
                    Some(read_statistics(side, name, UNUSED_ENGINE, &columns, partitions)?.is_empty());
            }
            if !is_redundant(side) {
                statistics.extend(fetched_statistics);
            }
        }
        Ok(statistics)
    }
}

impl CopyWorker<'_> {
    /// Queries each side that returns no inventory for the columns that the table's SerDe derives.
    pub fn list_statistics_keys(
        &mut self,
        name: &TableName,
        table: &Table,
        source: Option<&TableInventory>,
        target: Option<&TableInventory>,
    ) -> Result<StatisticsKeys> {
        let mut keys = StatisticsKeys::new(table, source, target);
        let (mut unlisted_sides, mut incomplete_sides) = (Vec::new(), Vec::new());
        for (side, inventory) in [(&mut self.source, source), (&mut self.target, target)] {
            if inventory.is_some() {
                continue;
            }
            // A Skep server that returns no inventory may have statistics on any column of a table without stored
            // columns.
            if side.is_skep() && has_derived_columns(table) {
                unlisted_sides.push(side.side);
            }
            if side.is_skep() || !keys.has_derived_columns {
                continue;
            }
            match read_fields(side, name) {
                Ok(fields) if !fields.is_empty() => {
                    keys.partition_columns.extend(fields.iter().map(|field| field.name.to_lowercase()))
                }
                Ok(_) | Err(Error::Rejected { .. }) => incomplete_sides.push(side.side),
                Err(error) => return Err(error),
            }
        }
        for side in unlisted_sides {
            self.record_uncompared_subject(
                format!("statistics of derived columns, which the {side} does not list"),
                Some(name),
            );
        }
        for side in incomplete_sides {
            let subject = format!("statistics not marked exact, of columns that the {side} could not get from a SerDe");
            self.record_uncompared_subject(subject, Some(name));
        }
        Ok(keys)
    }

    /// Copies or compares the statistics of `partitions`, or of the table if `partitions` is `None`. Returns whether
    /// any were changed.
    pub fn copy_statistics(
        &mut self,
        name: &TableName,
        keys: &StatisticsKeys,
        partitions: Option<&[String]>,
    ) -> Result<bool> {
        if partitions.is_some_and(<[_]>::is_empty) {
            return Ok(false);
        }
        let is_changed = self.try_operation(Kind::Statistics, &name.to_string(), |worker| {
            let source = keys.read_side_statistics(&mut worker.source, keys.source.as_deref(), name, partitions)?;
            let target = keys.read_target(&mut worker.target, name, partitions)?;
            let changes = worker.compare(Kind::Statistics, source, target);
            let mut writes = changes.add;
            writes.extend(changes.replace.into_iter().map(|(label, expected, _)| (label, expected)));
            // A target that ignores the engine would overwrite the default engine's statistics with those of other
            // engines.
            if writes.iter().any(|(_, statistic)| statistic.engine != DEFAULT_ENGINE)
                && !separates_engines(&mut worker.target)?
            {
                for (label, _) in writes.extract_if(.., |(_, statistic)| statistic.engine != DEFAULT_ENGINE) {
                    worker.record_error(
                        Kind::Statistics,
                        &label,
                        "the target stores statistics for one engine only".into(),
                    );
                }
            }
            let is_changed = !writes.is_empty() || !changes.drop.is_empty();
            worker
                .write_all(Kind::Statistics, writes, |target, statistics| write_statistics(target, name, statistics))?;
            worker.drop_objects(Kind::Statistics, changes.drop, |target, statistic| {
                delete_statistic(target, name, statistic)
            })?;
            Ok(is_changed)
        })?;
        for (side, listed_series) in [(&self.source, &keys.source), (&self.target, &keys.target)] {
            if listed_series.is_none() && side.separates_engines != Some(false) {
                let engines = KNOWN_ENGINES.join(" and ");
                self.record_uncompared_subject(
                    format!("statistics that the {} has for other engines than {engines}", side.side),
                    None,
                );
            }
        }
        Ok(is_changed == Some(true))
    }
}

/// Returns whether the SerDe of `table` may report columns that differ from the stored columns.
fn has_derived_columns(table: &Table) -> bool {
    let Some(descriptor) = &table.sd else { return false };
    let has_data = !is_view(table) && TableFormat::from_stored(table) != TableFormat::Flink;
    has_data && (descriptor.cols.is_empty() || table::hive::has_avro_schema(table))
}

/// Returns whether `side` stores statistics per engine, as Hive 4 does. If `side` has returned no statistics yet, Hive
/// 4 is detected by its `GetDataconnectors` method.
fn separates_engines(side: &mut Metastore) -> Result<bool> {
    if side.separates_engines.is_none() && side.call_if_supported(&GetDataconnectors {})?.is_some() {
        side.separates_engines = Some(true);
    }
    Ok(side.separates_engines == Some(true))
}

fn read_fields(side: &mut Metastore, name: &TableName) -> Result<Vec<FieldSchema>> {
    let (db_name, table_name) = (name.database_name().to_owned(), name.name().to_owned());
    let request = GetFieldsRequest { cat_name: side.get_catalog_field(), db_name, table_name, ..Default::default() };
    match side.call_if_supported(&GetFieldsReq { request })? {
        Some(response) => Ok(response.fields),
        None => side.call(&GetFields {
            db_name: side.qualify_database(name.database_name()),
            table_name: name.name().to_owned(),
        }),
    }
}

fn read_statistics(
    side: &mut Metastore,
    name: &TableName,
    engine_name: &str,
    columns: &[String],
    partitions: Option<&[String]>,
) -> Result<LabelMap<Statistic>> {
    let (db_name, table_name, col_names) = (name.database_name().to_owned(), name.name().to_owned(), columns.to_vec());
    let (cat_name, engine) = (side.get_catalog_field(), Some(engine_name.into()));
    let fetched_statistics: Vec<_> = match partitions.map(<[_]>::to_vec) {
        Some(part_names) => {
            let request = PartitionsStatsRequest { db_name, table_name, col_names, part_names, cat_name, engine };
            let fetched_statistics = side.call(&GetPartitionsStatisticsReq { request })?.part_stats;
            fetched_statistics.into_iter().map(|(partition, columns)| (Some(partition), columns)).collect()
        }
        None => {
            let request = TableStatsRequest { db_name, table_name, col_names, cat_name, engine };
            vec![(None, side.call(&GetTableStatisticsReq { request })?.table_stats)]
        }
    };
    let engine_suffix = if engine_name == DEFAULT_ENGINE { String::new() } else { format!(", engine {engine_name}") };
    let mut statistics = LabelMap::new();
    for (partition, columns) in fetched_statistics {
        let owner = partition.as_ref().map_or_else(|| name.to_string(), |partition| format!("{name}/{partition}"));
        for column in columns {
            let label = format!("{owner}, column {}{engine_suffix}", column.col_name);
            statistics.insert(label, Statistic { partition: partition.clone(), engine: engine_name.into(), column });
        }
    }
    Ok(statistics)
}

fn write_statistics(target: &mut Metastore, name: &TableName, statistics: &[Statistic]) -> Result<()> {
    let mut statistics_by_engine = BTreeMap::<_, BTreeMap<_, Vec<_>>>::new();
    for Statistic { partition, engine, column } in statistics.iter().cloned() {
        statistics_by_engine.entry(Some(engine)).or_default().entry(partition).or_default().push(column);
    }
    for (engine, statistics_by_partition) in statistics_by_engine {
        let build_statistics = |(part_name, stats_obj): (Option<String>, _)| {
            let (db_name, table_name, cat_name) =
                (name.database_name().to_owned(), name.name().to_owned(), target.get_catalog_field());
            let is_tbl_level = part_name.is_none();
            let stats_desc =
                ColumnStatisticsDesc { is_tbl_level, db_name, table_name, part_name, cat_name, last_analyzed: None };
            ColumnStatistics { stats_desc, stats_obj, is_stats_compliant: None, engine: engine.clone() }
        };
        let col_stats = statistics_by_partition.into_iter().map(build_statistics).collect();
        target
            .call(&SetAggrStatsFor { request: SetPartitionsStatsRequest { col_stats, need_merge: false, engine } })?;
    }
    Ok(())
}

fn delete_statistic(target: &mut Metastore, name: &TableName, statistic: Statistic) -> Result<bool> {
    let (db_name, table_name) = (target.qualify_database(name.database_name()), name.name().to_owned());
    let (col_name, engine) = (statistic.column.col_name, statistic.engine);
    match statistic.partition {
        Some(part_name) => {
            target.call(&DeletePartitionColumnStatistics { db_name, table_name, part_name, col_name, engine })
        }
        None => target.call(&DeleteTableColumnStatistics { db_name, table_name, col_name, engine }),
    }
}

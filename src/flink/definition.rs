//! The clauses of CREATE TABLE, and the table that they define, with or without LIKE.

use std::collections::HashMap;

use super::resolve::resolve_schema;
use super::syntax::quote_name;
use super::{Column, ColumnKind, Options, PrimaryKey, Table, ValidationError, Warnings, Watermark};

/// The parenthesized element list of CREATE TABLE, or of ALTER TABLE's ADD and MODIFY.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Elements {
    pub columns: Vec<(Column, Option<Position>)>,
    pub watermark: Option<Watermark>,
    pub primary_key: Option<PrimaryKey>,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Position {
    First,
    After(String),
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Definition {
    pub elements: Elements,
    pub partition_keys: Vec<String>,
    /// Whether the statement has a DISTRIBUTED clause.
    pub is_distributed: bool,
    pub comment: String,
    pub options: Options,
}

/// The merge options of LIKE, in the order given.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Like(pub Vec<(MergeStrategy, Feature)>);

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum MergeStrategy {
    Including,
    Excluding,
    Overwriting,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Feature {
    All,
    Constraints,
    Distribution,
    Generated,
    Metadata,
    Options,
    Partitions,
    Watermarks,
}

impl Feature {
    pub fn can_be_overwritten(self) -> bool {
        matches!(self, Self::Generated | Self::Metadata | Self::Options | Self::Watermarks)
    }
}

impl Like {
    pub fn includes_options(&self) -> bool {
        self.get_merge_strategy(Feature::Options) != MergeStrategy::Excluding
    }

    fn get_merge_strategy(&self, feature: Feature) -> MergeStrategy {
        let find_option = |expected_feature| self.0.iter().find(|(_, feature)| *feature == expected_feature);
        match find_option(feature).or(find_option(Feature::All)) {
            Some((strategy, _)) => *strategy,
            None if feature == Feature::Options => MergeStrategy::Overwriting,
            None => MergeStrategy::Including,
        }
    }

    /// Returns the parts of `source` that the new table inherits.
    fn inherit_features(&self, mut source: Table) -> Table {
        let is_included = |feature| self.get_merge_strategy(feature) != MergeStrategy::Excluding;
        source.columns.retain(|column| get_feature(column).is_none_or(is_included));
        source.watermark.take_if(|_| !is_included(Feature::Watermarks));
        source.primary_key.take_if(|_| !is_included(Feature::Constraints));
        source.options.retain(|_, _| is_included(Feature::Options));
        source
    }

    /// Fails unless the merge options allow `element` of the source table to be replaced.
    fn check_overwrite(&self, feature: Feature, element: &str) -> Result<(), ValidationError> {
        let name = format!("{feature:?}").to_uppercase();
        let hint = match self.get_merge_strategy(feature) {
            MergeStrategy::Overwriting | MergeStrategy::Excluding => return Ok(()),
            MergeStrategy::Including if feature.can_be_overwritten() => format!("OVERWRITING {name}"),
            MergeStrategy::Including => format!("EXCLUDING {name}"),
        };
        Err(ValidationError(format!("the LIKE table already has {element}; add ({hint})")))
    }
}

fn get_feature(column: &Column) -> Option<Feature> {
    match column.kind {
        ColumnKind::Physical(_) => None,
        ColumnKind::Metadata { .. } => Some(Feature::Metadata),
        ColumnKind::Computed { .. } => Some(Feature::Generated),
    }
}

impl Elements {
    /// Returns the elements with each declared type normalized as by Flink's planner.
    pub(super) fn with_planner_types(&self, warnings: &mut Warnings) -> Self {
        let mut normalized_elements = self.clone();
        let key_columns = self.primary_key.as_ref().map_or(&[][..], |key| &key.columns);
        for (Column { name, kind, .. }, _) in &mut normalized_elements.columns {
            let (ColumnKind::Physical(declared_type) | ColumnKind::Metadata { data_type: declared_type, .. }) = kind
            else {
                continue;
            };
            declared_type.nullable &= !key_columns.contains(name);
            let stored_type = declared_type.to_planner_type();
            if stored_type != *declared_type {
                warnings.push(format!(
                    "column {} is stored as {stored_type:#}, the type to which Flink normalizes it",
                    quote_name(name)
                ));
                *declared_type = stored_type;
            }
        }
        normalized_elements
    }
}

impl Definition {
    pub fn build_table(&self, warnings: &mut Warnings) -> Result<Table, ValidationError> {
        self.build_table_like(Table::default(), &Like::default(), warnings)
    }

    pub fn build_table_like(
        &self,
        source: Table,
        like: &Like,
        warnings: &mut Warnings,
    ) -> Result<Table, ValidationError> {
        let mut table = like.inherit_features(source);
        let inherited_table = table.clone();
        let elements = self.elements.with_planner_types(warnings);

        let mut column_indexes: HashMap<&str, usize> =
            (inherited_table.columns.iter().enumerate()).map(|(index, column)| (column.name.as_str(), index)).collect();
        for (column, _) in elements.columns {
            let Some(index) = column_indexes.remove(column.name.as_str()) else {
                table.columns.push(column);
                continue;
            };
            let element = format!("a column {}", quote_name(&column.name));
            match get_feature(&column).filter(|feature| Some(*feature) == get_feature(&table.columns[index])) {
                Some(feature) => like.check_overwrite(feature, &element)?,
                None => return Err(ValidationError(format!("the LIKE table already has {element}"))),
            }
            table.columns[index] = column;
        }
        if let Some(watermark) = elements.watermark
            && table.watermark.replace(watermark).is_some()
        {
            like.check_overwrite(Feature::Watermarks, "a watermark")?;
        }
        if let Some(key) = elements.primary_key
            && table.primary_key.replace(key).is_some()
        {
            like.check_overwrite(Feature::Constraints, "a primary key")?;
        }
        // Flink inherits the source's partition keys, even with EXCLUDING PARTITIONS, unless the statement declares its
        // own.
        if !self.partition_keys.is_empty() {
            if !table.partition_keys.is_empty() {
                like.check_overwrite(Feature::Partitions, "partition keys")?;
            }
            table.partition_keys.clone_from(&self.partition_keys);
        }
        if let Some(key) = self.options.keys().find(|key| table.options.contains_key(*key)) {
            like.check_overwrite(Feature::Options, &format!("the option '{key}'"))?;
        }
        if self.is_distributed {
            warnings.push("DISTRIBUTED is not stored, since Flink 1.20's catalogs do not persist it".into());
        }
        table.comment.clone_from(&self.comment);
        table.set_options(&self.options, warnings)?;
        resolve_schema(&mut table, &inherited_table, warnings)?;
        Ok(table)
    }
}

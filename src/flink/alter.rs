//! The operations of ALTER TABLE, and how each is applied to a table.

use super::properties::COMMENT;
use super::resolve::{references_column, resolve_schema};
use super::syntax::quote_name;
use super::{Column, Elements, Options, Position, Table, ValidationError, Warnings};

#[derive(Debug, Clone, PartialEq)]
pub enum AlterOp {
    Set(Options),
    Reset(Vec<String>),
    Add(Elements),
    Modify(Elements),
    DropColumns(Vec<String>),
    /// Drops the primary key. If a constraint name is given, it must match the key's name.
    DropPrimaryKey(Option<String>),
    DropWatermark,
    RenameColumn {
        from: String,
        to: String,
    },
}

impl AlterOp {
    pub fn apply(&self, previous_table: &Table, warnings: &mut Warnings) -> Result<Table, ValidationError> {
        let mut table = previous_table.clone();
        match self {
            Self::Set(options) => table.set_options(options, warnings)?,
            Self::Reset(keys) => reset_options(&mut table, keys)?,
            Self::Add(elements) => add_elements(&mut table, elements.with_planner_types(warnings))?,
            Self::Modify(elements) => modify_elements(&mut table, elements.with_planner_types(warnings))?,
            Self::DropColumns(names) => drop_columns(&mut table, names)?,
            Self::DropPrimaryKey(name) => drop_primary_key(&mut table, name.as_deref())?,
            Self::DropWatermark => _ = table.watermark.take().ok_or_else(|| build_missing_error("watermark"))?,
            Self::RenameColumn { from, to } => rename_column(&mut table, from, to)?,
        }
        // Options can be changed even if another Flink version wrote a schema that 1.20 would reject.
        if !matches!(self, Self::Set(_) | Self::Reset(_)) {
            resolve_schema(&mut table, previous_table, warnings)?;
        }
        Ok(table)
    }
}

fn build_missing_error(element: &str) -> ValidationError {
    ValidationError(format!("it has no {element}"))
}

fn find_column_index(table: &Table, name: &str) -> Result<usize, ValidationError> {
    let index = table.columns.iter().position(|column| column.name == name);
    index.ok_or_else(|| table.build_unknown_column_error(name))
}

fn insert_column(table: &mut Table, column: Column, position: &Position) -> Result<(), ValidationError> {
    let index = match position {
        Position::First => 0,
        Position::After(other) => find_column_index(table, other)? + 1,
    };
    table.columns.insert(index, column);
    Ok(())
}

fn reset_options(table: &mut Table, keys: &[String]) -> Result<(), ValidationError> {
    for key in keys {
        if key == "connector" {
            return Err(ValidationError("the option 'connector' cannot be reset; use SET to change it".into()));
        }
        if key == COMMENT {
            table.comment.clear();
        }
        table.options.remove(key);
    }
    Ok(())
}

fn add_elements(table: &mut Table, elements: Elements) -> Result<(), ValidationError> {
    let fail_duplicate = |element| Err(ValidationError(format!("it already has a {element}; use MODIFY")));
    for (column, position) in elements.columns {
        match position {
            Some(position) => insert_column(table, column, &position)?,
            None => table.columns.push(column),
        }
    }
    if let Some(watermark) = elements.watermark
        && table.watermark.replace(watermark).is_some()
    {
        return fail_duplicate("watermark");
    }
    if let Some(key) = elements.primary_key
        && table.primary_key.replace(key).is_some()
    {
        return fail_duplicate("primary key");
    }
    Ok(())
}

fn modify_elements(table: &mut Table, elements: Elements) -> Result<(), ValidationError> {
    for (mut column, position) in elements.columns {
        let index = find_column_index(table, &column.name)?;
        column.comment = column.comment.or(table.columns[index].comment.take());
        match position {
            Some(position) => {
                table.columns.remove(index);
                insert_column(table, column, &position)?;
            }
            None => table.columns[index] = column,
        }
    }
    if let Some(watermark) = elements.watermark {
        table.watermark.replace(watermark).ok_or_else(|| build_missing_error("watermark; use ADD"))?;
    }
    if let Some(key) = elements.primary_key {
        table.primary_key.replace(key).ok_or_else(|| build_missing_error("primary key; use ADD"))?;
    }
    Ok(())
}

fn drop_columns(table: &mut Table, names: &[String]) -> Result<(), ValidationError> {
    for name in names {
        table.columns.remove(find_column_index(table, name)?);
    }
    for name in names {
        if table.key_columns().contains(name) {
            return Err(build_in_use_error(name, "the primary key"));
        }
        check_unused(table, name)?;
    }
    Ok(())
}

fn drop_primary_key(table: &mut Table, name: Option<&str>) -> Result<(), ValidationError> {
    let key = table.primary_key.take().ok_or_else(|| build_missing_error("primary key"))?;
    match name {
        Some(name) if name != key.name => Err(build_missing_error(&format!(
            "constraint {}; its primary key is {}",
            quote_name(name),
            quote_name(&key.name)
        ))),
        _ => Ok(()),
    }
}

fn rename_column(table: &mut Table, from: &str, to: &str) -> Result<(), ValidationError> {
    find_column_index(table, from)?;
    check_unused(table, from)?;
    table.rename_column(from, to);
    Ok(())
}

fn build_in_use_error(name: &str, dependent: &str) -> ValidationError {
    ValidationError(format!("column {} is used by {dependent}", quote_name(name)))
}

/// Fails if an expression or the partitioning references the column `name`.
fn check_unused(table: &Table, name: &str) -> Result<(), ValidationError> {
    let is_dependent = |column: &&Column| column.expression().is_some_and(|text| references_column(text, name));
    if let Some(computed_column) = table.columns.iter().find(is_dependent) {
        let dependent = format!("the computed column {}", quote_name(&computed_column.name));
        return Err(build_in_use_error(name, &dependent));
    }
    if let Some(watermark) = &table.watermark
        && (watermark.column == name || references_column(&watermark.expression, name))
    {
        return Err(build_in_use_error(name, "the watermark"));
    }
    if table.partition_keys.iter().any(|key| key == name) {
        return Err(build_in_use_error(name, "PARTITIONED BY"));
    }
    Ok(())
}

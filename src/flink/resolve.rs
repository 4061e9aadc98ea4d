//! Checks a schema as Flink does, and infers the types of its expressions.
//!
//! A type that Flink's planner stored remains valid until a column that the expression references changes.

use std::collections::{HashMap, HashSet};

use super::syntax::quote_name;
use super::{Column, ColumnKind, DataType, Expression, Scope, Table, TypeKind, ValidationError, Warnings};

/// Validates `table`, which was derived from `previous_table`, and resolves its types so that Flink can read it.
pub(super) fn resolve_schema(
    table: &mut Table,
    previous_table: &Table,
    warnings: &mut Warnings,
) -> Result<(), ValidationError> {
    check_names(table)?;
    check_keys(table)?;
    let key_columns: HashSet<String> = table.key_columns().iter().cloned().collect();
    for column in &mut table.columns {
        if let ColumnKind::Physical(data_type) = &mut column.kind {
            data_type.nullable &= !key_columns.contains(&column.name);
        }
    }
    let previous_scope = build_scope(previous_table.columns.iter());
    resolve_computed_columns(table, &previous_scope, warnings)?;
    resolve_watermark(table, &previous_scope, warnings)
}

/// Whether the stored `expression` references `column`.
pub(super) fn references_column(expression: &str, column: &str) -> bool {
    match Expression::from_text(expression) {
        Ok(expression) => expression.list_columns().contains(&column),
        Err(_) => expression.contains(&quote_name(column)),
    }
}

impl Table {
    pub(super) fn build_unknown_column_error(&self, name: &str) -> ValidationError {
        let mut names = self.columns.iter().map(|column| &column.name);
        let hint = match names.find(|other| other.eq_ignore_ascii_case(name)) {
            Some(other) => format!("; names are case-sensitive, and it has {}", quote_name(other)),
            None => String::new(),
        };
        ValidationError(format!("it has no column {}{hint}", quote_name(name)))
    }
}

fn build_scope<'a>(columns: impl Iterator<Item = &'a Column>) -> Scope<'a> {
    columns.map(|column| (column.name.as_str(), column.data_type())).collect()
}

fn check_names(table: &Table) -> Result<(), ValidationError> {
    let mut names = HashSet::new();
    let mut columns_by_metadata_key = HashMap::new();
    for Column { name, kind, .. } in &table.columns {
        if !names.insert(name) {
            return Err(ValidationError(format!("it would have two columns named {}", quote_name(name))));
        }
        if let ColumnKind::Metadata { key, .. } = kind
            && let Some(other) = columns_by_metadata_key.insert(key, name)
        {
            return Err(ValidationError(format!(
                "columns {} and {} both read the metadata '{key}'; compute one from the other",
                quote_name(other),
                quote_name(name)
            )));
        }
    }
    Ok(())
}

fn check_keys(table: &Table) -> Result<(), ValidationError> {
    let columns: HashMap<_, _> = table.columns.iter().map(|column| (&column.name, column)).collect();
    let keys = [("PRIMARY KEY", table.key_columns()), ("PARTITIONED BY", &table.partition_keys)];
    for (clause, names) in keys {
        let mut seen_names = HashSet::new();
        for name in names {
            let column = columns.get(name);
            let reason = match column.ok_or_else(|| table.build_unknown_column_error(name))? {
                column if !column.is_physical() => "is not a physical column",
                _ if !seen_names.insert(name) => "is listed more than once",
                _ if clause == "PRIMARY KEY" && name.contains(',') => {
                    "has a comma in its name, which Flink would read as two columns"
                }
                _ => continue,
            };
            let name = quote_name(name);
            return Err(ValidationError(format!("{name} in {clause} {reason}")));
        }
    }
    Ok(())
}

/// A table, with the current and previous scopes of its expressions.
struct ResolutionContext<'a> {
    table: &'a Table,
    current_scope: Scope<'a>,
    previous_scope: &'a Scope<'a>,
}

impl ResolutionContext<'_> {
    /// Returns `stored_type` if it is still valid for the expression `text`, and otherwise the inferred type.
    fn resolve_type(&self, text: &str, stored_type: Option<&DataType>) -> Result<Option<DataType>, ValidationError> {
        let has_changed = |name: &str| self.current_scope.get(name) != self.previous_scope.get(name);
        // Flink may have stored syntax that Skep does not parse.
        let Ok(expression) = Expression::from_text(text) else {
            let mut changed_columns = self.previous_scope.keys().filter(|name| has_changed(name));
            let is_stale = changed_columns.any(|name| references_column(text, name));
            return Ok(stored_type.filter(|_| !is_stale).cloned());
        };
        let columns = expression.list_columns();
        if let Some(name) = columns.iter().find(|name| !self.current_scope.contains_key(*name)) {
            return Err(match self.table.find_column(name) {
                Some(_) => {
                    ValidationError(format!("a computed column cannot read the computed column {}", quote_name(name)))
                }
                None => self.table.build_unknown_column_error(name),
            });
        }
        Ok(match stored_type {
            Some(stored_type) if !columns.into_iter().any(has_changed) => Some(stored_type.clone()),
            _ => expression.infer_type(&self.current_scope),
        })
    }
}

fn format_untyped_warning(subject: &str) -> String {
    format!(
        "only Flink's planner can infer the type of {subject}, so no type is stored; add a CAST for Flink before \
         1.18, which requires the type"
    )
}

fn resolve_computed_columns(
    table: &mut Table,
    previous_scope: &Scope,
    warnings: &mut Warnings,
) -> Result<(), ValidationError> {
    let current_scope = build_scope(table.columns.iter().filter(|column| column.expression().is_none()));
    let context = ResolutionContext { table, current_scope, previous_scope };
    let mut types = Vec::new();
    for (index, column) in table.columns.iter().enumerate() {
        if let Some(text) = column.expression() {
            types.push((index, context.resolve_type(text, column.data_type())?));
        }
    }
    for (index, resolved_type) in types {
        let Column { name, kind, .. } = &mut table.columns[index];
        if resolved_type.is_none() {
            warnings.push(format_untyped_warning(&format!("column {}", quote_name(name))));
        }
        if let ColumnKind::Computed { data_type, .. } = kind {
            *data_type = resolved_type;
        }
    }
    Ok(())
}

fn resolve_watermark(
    table: &mut Table,
    previous_scope: &Scope,
    warnings: &mut Warnings,
) -> Result<(), ValidationError> {
    let Some(mut watermark) = table.watermark.take() else {
        return Ok(());
    };
    let column = table.find_column(&watermark.column);
    let column = column.ok_or_else(|| table.build_unknown_column_error(&watermark.column))?;
    let parse_result = Expression::from_text(&watermark.expression);
    watermark.data_type = if parse_result.is_ok_and(|expression| expression.is_source_watermark()) {
        column.data_type().cloned()
    } else {
        let current_scope = build_scope(table.columns.iter());
        let context = ResolutionContext { table, current_scope, previous_scope };
        context.resolve_type(&watermark.expression, watermark.data_type.as_ref())?
    };
    check_event_time(column, watermark.data_type.as_ref())?;
    if watermark.data_type.is_none() {
        warnings.push(format_untyped_warning("the watermark"));
    }
    table.watermark = Some(watermark);
    Ok(())
}

fn check_event_time(column: &Column, watermark: Option<&DataType>) -> Result<(), ValidationError> {
    use TypeKind::{Timestamp, TimestampLtz};
    let name = quote_name(&column.name);
    if column.expression() == Some("PROCTIME()") {
        return Err(ValidationError(format!("column {name} is processing time, which cannot have a watermark")));
    }
    let column_kind = column.data_type().map(|data_type| &data_type.kind);
    match (column_kind, watermark.map(|data_type| &data_type.kind)) {
        (Some(Timestamp(..=3)) | None, Some(Timestamp(..=3)) | None)
        | (Some(TimestampLtz(..=3)) | None, Some(TimestampLtz(..=3)) | None) => Ok(()),
        (Some(Timestamp(..=3) | TimestampLtz(..=3)) | None, Some(other)) => Err(ValidationError(format!(
            "the watermark is {other:#}, but must be the same kind of timestamp as {name}, \
             with a precision up to 3"
        ))),
        (Some(other), _) => Err(ValidationError(format!(
            "a watermark needs TIMESTAMP(3) or TIMESTAMP_LTZ(3), or a lower precision, \
             and column {name} is {other:#}"
        ))),
    }
}

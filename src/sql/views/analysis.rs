//! Infers a query's columns, expands its `*` and qualifies its table names.

use std::collections::HashSet;
use std::ops::Range;

use super::query::{Item, Origin, Query, Select, Source};
use crate::flink::syntax::quote_name;
use crate::flink::{DataType, Field, Scope, TypeKind};
use crate::sql::ast::Name;
use crate::sql::error::{Error, Result};
use crate::sql::session::{ResolvedName, Session};
use crate::sql::table_access::load_table;

/// Limits `*` expansion, because the column count can grow exponentially with nested subqueries.
const MAX_STAR_COLUMNS: usize = 100_000;

/// Column names, each with its type if the type is known.
pub type Columns = Vec<(String, Option<DataType>)>;

/// An input relation of a `SELECT`: its alias and its columns.
type Input<'a> = (Option<&'a str>, Columns);

pub struct Analysis<'a> {
    session: &'a mut Session,
    view: &'a ResolvedName,
    /// Byte ranges in the query text, each with its replacement text.
    edits: Vec<(Range<usize>, String)>,
    /// Whether the query contains table names that could not be qualified.
    pub has_unqualified_tables: bool,
}

impl<'a> Analysis<'a> {
    pub fn new(session: &'a mut Session, view: &'a ResolvedName) -> Self {
        Self { session, view, edits: Vec::new(), has_unqualified_tables: false }
    }

    pub fn infer_columns(&mut self, Query(selects): &Query) -> Result<Columns> {
        let mut columns = self.analyze_select(&selects[0])?;
        for select in &selects[1..] {
            let other_columns = self.analyze_select(select)?;
            if other_columns.len() != columns.len() {
                return Err(build_view_error(
                    self.view,
                    format!(
                        "the operands of its query's set operator have {} and {} columns",
                        columns.len(),
                        other_columns.len()
                    ),
                ));
            }
            for ((_, data_type), (_, other_type)) in columns.iter_mut().zip(other_columns) {
                let same_types = data_type.take().zip(other_type).filter(|(left, right)| left.kind == right.kind);
                *data_type = same_types.map(|(left, right)| left.to_planner_type_with(left.nullable || right.nullable));
            }
        }
        Ok(columns)
    }

    /// Applies `edits` to `text`, which must be the source text of the analyzed query.
    pub fn apply_edits(mut self, text: &str) -> String {
        self.edits.sort_by_key(|(span, _)| span.start);
        let (mut expanded_text, mut copied_offset) = (String::new(), 0);
        for (span, replacement) in self.edits {
            expanded_text.extend([&text[copied_offset..span.start], &replacement]);
            copied_offset = span.end;
        }
        expanded_text + &text[copied_offset..]
    }

    fn analyze_select(&mut self, select: &Select) -> Result<Columns> {
        self.has_unqualified_tables |= select.has_unparsed_tables;
        let inputs = select.sources.iter().map(|source| self.analyze_source(source)).collect::<Result<Vec<_>>>()?;

        // Model each alias as a row type, so that `alias.column` resolves as a field access.
        let row_types: Vec<_> =
            inputs.iter().filter_map(|(alias, columns)| Some(((*alias)?, build_row_type(columns)))).collect();
        let mut scope: Scope = row_types.iter().map(|(alias, row)| (*alias, Some(row))).collect();
        let mut seen_names = HashSet::new();
        for (name, data_type) in inputs.iter().flat_map(|(_, columns)| columns) {
            if seen_names.insert(name) {
                scope.insert(name, data_type.as_ref());
            } else {
                scope.remove(name.as_str());
            }
        }

        let mut columns = Columns::new();
        for item in &select.items {
            match item {
                Item::Wildcard { alias, span } => columns.extend(self.expand_star(alias.as_deref(), span, &inputs)?),
                Item::Column { expression, alias } => {
                    if let Some(name) = expression.list_columns().iter().find(|name| !scope.contains_key(*name)) {
                        let quantifier =
                            if seen_names.iter().any(|other| other == name) { "more than one" } else { "no" };
                        return Err(build_view_error(
                            self.view,
                            format!("its tables have {quantifier} column {}", quote_name(name)),
                        ));
                    }
                    let name = alias.as_deref().or(expression.name()).map(String::from);
                    let name = name.unwrap_or_else(|| format!("EXPR${}", columns.len()));
                    columns.push((name, expression.infer_type(&scope)));
                }
            }
        }
        Ok(columns)
    }

    fn analyze_source<'q>(&mut self, source: &'q Source) -> Result<Input<'q>> {
        let mut columns = match &source.origin {
            Origin::Query(query) => self.infer_columns(query)?,
            Origin::Table(name, span) | Origin::Windowed(name, span) => self.analyze_table(name, span)?,
        };
        if matches!(source.origin, Origin::Windowed(..)) {
            let build_window_bound = |name: &str| (name.into(), Some(TypeKind::Timestamp(3).not_null()));
            columns.extend([
                build_window_bound("window_start"),
                build_window_bound("window_end"),
                ("window_time".into(), None),
            ]);
        }
        for data_type in columns.iter_mut().filter_map(|(_, data_type)| data_type.as_mut()) {
            *data_type = data_type.to_planner_type_with(data_type.nullable || source.is_nullable);
        }
        Ok((source.alias.as_deref(), columns))
    }

    fn analyze_table(&mut self, name: &Name, span: &Range<usize>) -> Result<Columns> {
        let target = self.session.resolve_name(name)?;
        let qualified_name = format!("{}.{}", quote_name(target.name.database_name()), quote_name(&name.name));
        if name.parent.catalog.is_none() && !target.database.is_in_hive_catalog() {
            self.edits.push((span.clone(), format!("{}.{qualified_name}", quote_name(&target.database.catalog_name))));
        } else if name.parent.database.is_none() {
            self.edits.push((span.clone(), qualified_name));
        }
        let (_, table) = load_table(self.session, &target)?;
        Ok(table.columns.iter().map(|column| (column.name.clone(), column.data_type().cloned())).collect())
    }

    /// Expands the `*` at `span` to explicit columns, so that adding a table column later does not break the view.
    fn expand_star(&mut self, qualifier: Option<&str>, span: &Range<usize>, inputs: &[Input]) -> Result<Columns> {
        let (mut names, mut selected_columns) = (Vec::new(), Columns::new());
        for (alias, columns) in inputs.iter().filter(|(alias, _)| qualifier.is_none() || qualifier == *alias) {
            let prefix = alias.map(|alias| quote_name(alias) + ".").unwrap_or_default();
            names.extend(columns.iter().map(|(name, _)| format!("{prefix}{}", quote_name(name))));
            selected_columns.extend(columns.iter().cloned());
        }
        if selected_columns.is_empty() || selected_columns.len() > MAX_STAR_COLUMNS {
            return Err(build_view_error(
                self.view,
                format!("a * must expand to 1 to {MAX_STAR_COLUMNS} columns, not {}", selected_columns.len()),
            ));
        }
        self.edits.push((span.clone(), names.join(", ")));
        Ok(selected_columns)
    }
}

fn build_row_type(columns: &Columns) -> DataType {
    let build_field = |(name, data_type): &(String, Option<DataType>)| {
        Some(Field { name: name.clone(), data_type: data_type.clone()?, comment: None })
    };
    TypeKind::Row(columns.iter().filter_map(build_field).collect()).not_null()
}

pub fn build_view_error(target: &ResolvedName, cause: impl std::fmt::Display) -> Error {
    Error::for_object(format!("view {}", target.name.to_sql()), cause)
}

//! The difference between two definitions, as lines of DDL with secrets masked.

use std::time::{Duration, Instant};

use similar::{Algorithm, ChangeTag, capture_diff_slices_deadline, group_diff_ops};

use super::definition::TableDefinition;
use crate::flink::Options;
use crate::wire::hive::Table;

/// The number of unchanged lines that are shown on each side of a change.
const CONTEXT_LINES: usize = 2;
/// The diff algorithm's timeout, after which it returns a diff that may not be minimal.
const DIFF_TIMEOUT: Duration = Duration::from_millis(20);

#[derive(Debug, Default, PartialEq)]
pub struct Diff {
    pub lines: Vec<DiffLine>,
}

#[derive(Debug, PartialEq)]
pub enum DiffLine {
    Unchanged(String),
    Removed(String),
    Added(String),
    /// Unchanged lines that are omitted.
    Gap,
}

impl Diff {
    pub(super) fn from_definitions(old_definition: &RenderedDefinition, new_definition: RenderedDefinition) -> Self {
        Self { lines: diff_lines(&old_definition.text, &new_definition.mark_changed_secrets(old_definition)) }
    }

    /// Returns all of `definition` as unchanged lines, for a version that has no predecessor to compare with.
    pub(super) fn from_definition(definition: &RenderedDefinition) -> Self {
        Self { lines: definition.text.lines().map(|line| DiffLine::Unchanged(line.into())).collect() }
    }
}

/// A table version, parsed and rendered once for its diffs with the previous and the next version.
pub(super) struct RenderedDefinition<'a> {
    stored_table: &'a Table,
    unmasked_options: Options,
    pub masked: TableDefinition,
    text: String,
}

impl<'a> RenderedDefinition<'a> {
    pub fn new(stored_table: &'a Table) -> Self {
        let definition = TableDefinition::from_stored(stored_table);
        let unmasked_options = definition.schema.options.clone();
        let masked_definition = definition.mask_secrets();
        Self {
            stored_table,
            unmasked_options,
            text: render_definition(stored_table, &masked_definition),
            masked: masked_definition,
        }
    }

    /// Returns the text with a marker on each secret whose value differs from `old_definition`, since masking hides the
    /// change.
    fn mark_changed_secrets(mut self, old_definition: &RenderedDefinition) -> String {
        let mut is_marked = false;
        for (key, masked_value) in &mut self.masked.schema.options {
            if old_definition.masked.schema.options.get(key) == Some(masked_value)
                && old_definition.unmasked_options.get(key) != self.unmasked_options.get(key)
            {
                masked_value.push_str(" (changed)");
                is_marked = true;
            }
        }
        if is_marked { render_definition(self.stored_table, &self.masked) } else { self.text }
    }
}

/// Returns the DDL of `definition`, preceded by SQL comments for the fields that DDL cannot express.
fn render_definition(stored_table: &Table, definition: &TableDefinition) -> String {
    let bucketed_descriptor =
        stored_table.sd.as_ref().filter(|descriptor| descriptor.num_buckets > 0 && !descriptor.bucket_cols.is_empty());
    let fields = [
        ("owner", stored_table.owner.clone()),
        ("type", stored_table.table_type.clone()),
        ("location", definition.location.clone()),
        (
            "buckets",
            bucketed_descriptor
                .map(|descriptor| format!("{} by {}", descriptor.num_buckets, descriptor.bucket_cols.join(", "))),
        ),
    ];
    let comments = fields.into_iter().filter_map(|(label, value)| Some(format!("-- {label}: {}\n", value?)));
    comments.chain([definition.to_ddl()]).collect()
}

fn diff_lines(old_text: &str, new_text: &str) -> Vec<DiffLine> {
    // A line that differs only in its trailing comma or semicolon counts as unchanged.
    fn trim_separators<'t>(lines: &[&'t str]) -> Vec<&'t str> {
        lines.iter().map(|line| line.trim_end_matches([',', ';'])).collect()
    }
    let (old_lines, new_lines): (Vec<_>, Vec<_>) = (old_text.lines().collect(), new_text.lines().collect());
    let deadline = Some(Instant::now() + DIFF_TIMEOUT);
    let edits = capture_diff_slices_deadline(
        Algorithm::Myers,
        &trim_separators(&old_lines),
        &trim_separators(&new_lines),
        deadline,
    );
    let mut lines = Vec::new();
    for group in group_diff_ops(edits, CONTEXT_LINES) {
        lines.extend((!lines.is_empty()).then_some(DiffLine::Gap));
        for change in group.iter().flat_map(|edit| edit.iter_changes(&old_lines, &new_lines)) {
            lines.push(match change.tag() {
                ChangeTag::Equal => DiffLine::Unchanged(change.new_index().map_or("", |index| new_lines[index]).into()),
                ChangeTag::Delete => DiffLine::Removed(change.value().into()),
                ChangeTag::Insert => DiffLine::Added(change.value().into()),
            });
        }
    }
    lines
}

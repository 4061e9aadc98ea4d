//! Describes a table's history: each version's summary, and its diff from the previous version.

use super::diff::{Diff, RenderedDefinition};
use crate::wire::hive::{Revision, RevisionCause};

pub struct VersionChange<'a> {
    pub version: &'a Revision,
    pub summary: String,
    pub diff: Diff,
}

/// Describes the first `count` of `versions`, which are ordered newest first. The last diff requires `count + 1`
/// versions.
pub fn list_version_changes(versions: &[Revision], count: usize) -> Vec<VersionChange<'_>> {
    let mut definitions = versions.iter().map(|version| version.table.as_ref().map(RenderedDefinition::new));
    let mut current_definition = definitions.next().flatten();
    let mut changes = Vec::new();
    for version in versions.iter().take(count) {
        let previous_definition = definitions.next().flatten();
        changes.push(VersionChange::new(version, current_definition, previous_definition.as_ref()));
        current_definition = previous_definition;
    }
    changes
}

impl<'a> VersionChange<'a> {
    fn new(
        version: &'a Revision,
        current_definition: Option<RenderedDefinition>,
        previous_definition: Option<&RenderedDefinition>,
    ) -> Self {
        let Some(current_definition) = current_definition else {
            return Self { version, summary: String::new(), diff: Diff::default() };
        };
        let is_renamed = previous_definition
            .is_some_and(|previous_definition| previous_definition.masked.name != current_definition.masked.name);
        let diff = match (version.cause, previous_definition) {
            (RevisionCause::UNDROPPED, _) => Diff::default(),
            (RevisionCause::CREATED | RevisionCause::DROPPED, _) | (_, None) => {
                Diff::from_definition(&current_definition)
            }
            (_, Some(previous_definition)) => Diff::from_definitions(previous_definition, current_definition),
        };
        let summary = match version.cause {
            RevisionCause::CREATED => "created".into(),
            RevisionCause::DROPPED => "dropped".into(),
            RevisionCause::UNDROPPED => "restored after a drop".into(),
            RevisionCause::RESTORED => format!("restored to version {}", version.restored_from.unwrap_or_default()),
            _ if is_renamed => "renamed".into(),
            _ if diff.lines.is_empty() => "altered, with no change to its DDL".into(),
            _ => "altered".into(),
        };
        Self { version, summary, diff }
    }

    /// Formats the user who made the change, and the client's address if known.
    pub fn format_author(&self) -> String {
        match &self.version.address {
            Some(address) => format!("{} at {address}", self.version.user),
            None => self.version.user.clone(),
        }
    }
}

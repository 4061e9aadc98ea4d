//! Prevents a restore from reintroducing a secret that was replaced, removed or erased.
//!
//! Such a secret retains its current value, as does an account or address that was changed with it, because the old
//! user cannot authenticate with the new password. A secret that was removed only by a restore is restored, so that a
//! restore can be undone.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::ops::Range;

use super::definition;
use super::redactor::ERASED;
use crate::catalog::tables::get_columns;
use crate::catalog::write_options::Properties;
use crate::secrets::{find_in_property, find_in_text, is_login_key, replace_ranges};
use crate::table::CONNECTOR_PROPERTIES;
use crate::wire::hive::Table;

/// A text field of a table's definition that can contain a secret.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Field {
    Property(String),
    StorageProperty(String),
    SerdeProperty(String),
    ColumnComment(String),
    OriginalQuery,
    ExpandedQuery,
}

impl fmt::Display for Field {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Property(key) | Self::StorageProperty(key) | Self::SerdeProperty(key) => out.write_str(key),
            Self::ColumnComment(name) => write!(out, "the comment of column {name}"),
            Self::OriginalQuery | Self::ExpandedQuery => out.write_str("the query"),
        }
    }
}

impl Field {
    fn get_key(&self) -> &str {
        match self {
            Self::Property(key) | Self::StorageProperty(key) | Self::SerdeProperty(key) => key,
            _ => "",
        }
    }

    fn is_query(&self) -> bool {
        matches!(self, Self::OriginalQuery | Self::ExpandedQuery)
    }

    fn find_secrets(&self, text: &str) -> Vec<Range<usize>> {
        if !self.is_query() {
            return find_in_property(self.get_key(), text);
        }
        // Scan only query hints: elsewhere, `token = 'x'` is a comparison.
        let (mut ranges, mut rest) = (Vec::new(), text);
        while let Some((_, hint)) = rest.split_once("/*+") {
            let (start, length) = (text.len() - hint.len(), hint.find("*/").unwrap_or(hint.len()));
            ranges
                .extend(find_in_text(&hint[..length]).into_iter().map(|range| start + range.start..start + range.end));
            rest = &hint[length..];
        }
        ranges
    }

    fn get_secrets<'a>(&self, text: &'a str) -> Vec<&'a str> {
        self.find_secrets(text).into_iter().map(|range| &text[range]).collect()
    }

    fn remove_secrets(&self, text: &str) -> String {
        replace_ranges(text, &self.find_secrets(text), |_| "").replace(ERASED, "")
    }

    /// Sets this field of `table` to `text`, or removes it if `text` is `None`.
    fn set_text(&self, table: &mut Table, text: Option<String>) {
        let set_property = |properties: Option<&mut Properties>, text| match (properties, text) {
            (Some(properties), Some(text)) => drop(properties.insert(self.get_key().into(), text)),
            (Some(properties), None) => drop(properties.remove(self.get_key())),
            (None, _) => {}
        };
        let storage_descriptor = table.sd.as_mut();
        match self {
            Self::Property(_) => set_property(Some(&mut table.parameters), text),
            Self::StorageProperty(_) => {
                set_property(storage_descriptor.map(|descriptor| &mut descriptor.parameters), text)
            }
            Self::SerdeProperty(_) => {
                set_property(
                    storage_descriptor
                        .and_then(|descriptor| descriptor.serde_info.as_mut())
                        .map(|serde| &mut serde.parameters),
                    text,
                );
            }
            Self::ColumnComment(name) => {
                if let Some(column) = storage_descriptor
                    .and_then(|descriptor| descriptor.cols.iter_mut().find(|column| column.name == *name))
                {
                    column.comment = text;
                }
            }
            Self::OriginalQuery => table.view_original_text = text,
            Self::ExpandedQuery => table.view_expanded_text = text,
        }
    }
}

/// The text fields of one definition. A missing field reads as empty.
struct FieldTexts<'a>(BTreeMap<Field, &'a str>);

impl<'a> FieldTexts<'a> {
    fn from_table(table: &'a Table) -> Self {
        let storage_descriptor = table.sd.as_ref();
        let storage_properties = storage_descriptor.into_iter().flat_map(|descriptor| &descriptor.parameters);
        let serde_properties = storage_descriptor
            .and_then(|descriptor| descriptor.serde_info.as_ref())
            .into_iter()
            .flat_map(|serde| &serde.parameters);
        let comments =
            get_columns(&table.sd).iter().filter_map(|column| Some((&column.name, column.comment.as_ref()?)));
        let texts = definition::iter_properties(table)
            .map(|(key, text)| (Field::Property(key.clone()), text))
            .chain(storage_properties.map(|(key, text)| (Field::StorageProperty(key.clone()), text)))
            .chain(serde_properties.map(|(key, text)| (Field::SerdeProperty(key.clone()), text)))
            .chain(comments.map(|(name, text)| (Field::ColumnComment(name.clone()), text)))
            .chain(table.view_original_text.iter().map(|text| (Field::OriginalQuery, text)))
            .chain(table.view_expanded_text.iter().map(|text| (Field::ExpandedQuery, text)));
        Self(texts.map(|(field, text)| (field, text.as_str())).collect())
    }

    fn get_text(&self, field: &Field) -> &'a str {
        self.0.get(field).copied().unwrap_or_default()
    }

    /// Returns each field whose text differs, with its text in `self` and in `other`.
    fn list_differences(&self, other: &Self) -> Vec<(Field, &'a str, &'a str)> {
        let fields = self.0.keys().chain(other.0.keys().filter(|field| !self.0.contains_key(field)));
        let changed_fields = fields.filter(|field| self.get_text(field) != other.get_text(field));
        changed_fields.map(|field| (field.clone(), self.get_text(field), other.get_text(field))).collect()
    }

    fn has_same_connector(&self, other: &Self) -> bool {
        let fields = CONNECTOR_PROPERTIES.map(|key| Field::Property(key.into()));
        fields.iter().all(|field| self.get_text(field) == other.get_text(field))
    }
}

/// The changes that the alters after a given version made to a table's secrets.
#[derive(Default)]
pub(super) struct Rotations {
    retired_secrets: BTreeSet<(Field, String)>,
    /// The fields that changed together with a secret, and are valid only with the new secret.
    coupled_fields: BTreeSet<Field>,
}

impl Rotations {
    pub fn add_alter(&mut self, old: &Table, new: &Table) {
        let (mut has_retired_secret, mut has_added_secret, mut coupled_fields) = (false, false, Vec::new());
        for (field, old, new) in FieldTexts::from_table(old).list_differences(&FieldTexts::from_table(new)) {
            let (old_secrets, new_secrets) = (field.get_secrets(old), field.get_secrets(new));
            for secret in old_secrets.iter().filter(|secret| !new_secrets.contains(secret)) {
                self.retired_secrets.insert((field.clone(), secret.to_string()));
                has_retired_secret = true;
            }
            has_added_secret |= new_secrets.iter().any(|secret| !old_secrets.contains(secret));
            let is_login = is_login_key(field.get_key()) || old_secrets != new_secrets && !field.is_query();
            if is_login && field.remove_secrets(old) != field.remove_secrets(new) {
                coupled_fields.push(field);
            }
        }
        if has_retired_secret && has_added_secret {
            self.coupled_fields.extend(coupled_fields);
        }
    }

    /// Replaces or removes the retired secrets in `restored_table`, and returns warnings that name the affected fields.
    pub fn apply(&self, restored_table: &mut Table, current_table: &Table) -> Vec<String> {
        let earlier_table = restored_table.clone();
        let (earlier_texts, current_texts) =
            (FieldTexts::from_table(&earlier_table), FieldTexts::from_table(current_table));
        let differences = earlier_texts.list_differences(&current_texts);
        if !differences.iter().any(|(field, old_text, current_text)| self.is_stale(field, old_text, current_text)) {
            return Vec::new();
        }
        let is_same_connector = earlier_texts.has_same_connector(&current_texts);
        let (mut retained_fields, mut removed_fields) = (BTreeSet::new(), BTreeSet::new());
        for (field, old_text, current_text) in differences {
            let (ranges, current_secrets) = (field.find_secrets(old_text), field.get_secrets(current_text));
            let is_stale = self.is_stale(&field, old_text, current_text);
            let is_coupled = self.coupled_fields.contains(&field);
            // A secret may have moved, for example from a URL to a separate option.
            let is_added = ranges.is_empty() && !current_secrets.is_empty() && !field.get_key().is_empty();
            let can_splice = !is_coupled && !ranges.is_empty() && ranges.len() == current_secrets.len();
            if is_same_connector && is_stale && can_splice {
                field.set_text(
                    restored_table,
                    Some(replace_ranges(old_text, &ranges, |index| current_secrets[index]).into()),
                );
                retained_fields.insert(field.to_string());
            } else if is_same_connector
                && (is_stale || is_coupled || is_added)
                && !current_text.is_empty()
                && !field.is_query()
            {
                field.set_text(restored_table, Some(current_text.into()));
                retained_fields.insert(field.to_string());
            } else if is_stale {
                field.set_text(restored_table, Some(field.remove_secrets(old_text)).filter(|text| !text.is_empty()));
                removed_fields.insert(field.to_string());
            }
        }
        let warnings = [
            format_warning(
                "a replaced secret is never restored, so the table retains the current credentials in",
                retained_fields,
            ),
            format_warning("a replaced or erased secret is never restored; set a new one in", removed_fields),
        ];
        warnings.into_iter().flatten().collect()
    }

    /// Returns whether `old_text` contains a secret that must not replace `current_text`.
    fn is_stale(&self, field: &Field, old_text: &str, current_text: &str) -> bool {
        let current_secrets = field.get_secrets(current_text);
        let is_replaced = |secret: &&str| {
            !current_secrets.contains(secret)
                && (!current_secrets.is_empty() || self.retired_secrets.contains(&(field.clone(), secret.to_string())))
        };
        old_text.contains(ERASED) || field.get_secrets(old_text).iter().any(is_replaced)
    }
}

pub(super) fn has_secrets(table: &Table) -> bool {
    FieldTexts::from_table(table).0.iter().any(|(field, text)| !field.find_secrets(text).is_empty())
}

/// Copies the secrets of `successor`, which reused the name of the dropped `table`, if both have the same account and
/// address, because users often recreate a table to change a password. Returns a warning that names the fields.
pub(super) fn adopt_successor_secrets(table: &mut Table, successor: &Table) -> Option<String> {
    let dropped_table = table.clone();
    let (dropped_texts, successor_texts) = (FieldTexts::from_table(&dropped_table), FieldTexts::from_table(successor));
    let differ_only_in_secrets = |(field, old_text, new_text): &(Field, &str, &str)| {
        field.remove_secrets(old_text) == field.remove_secrets(new_text) && !field.find_secrets(new_text).is_empty()
    };
    let (secret_changes, other_changes): (Vec<_>, Vec<_>) =
        dropped_texts.list_differences(&successor_texts).into_iter().partition(differ_only_in_secrets);
    if !dropped_texts.has_same_connector(&successor_texts)
        || other_changes.iter().any(|(field, ..)| is_login_key(field.get_key()))
    {
        return None;
    }
    let mut names = BTreeSet::new();
    for (field, _, new_text) in secret_changes.into_iter().filter(|(_, old_text, _)| !old_text.is_empty()) {
        field.set_text(table, Some(new_text.into()));
        names.insert(field.to_string());
    }
    format_warning(
        "a replaced secret is never restored, so the secret of the newer table of this name is used in",
        names,
    )
}

/// Returns a warning if `table` contains erased secrets.
pub(super) fn describe_erased_secrets(table: &Table) -> Option<String> {
    let erased_fields = FieldTexts::from_table(table).0.into_iter().filter(|(_, text)| text.contains(ERASED));
    format_warning("a secret was erased; set a new one in", erased_fields.map(|(field, _)| field.to_string()).collect())
}

fn format_warning(prefix: &str, names: BTreeSet<String>) -> Option<String> {
    (!names.is_empty()).then(|| format!("{prefix} {}", Vec::from_iter(names).join(", ")))
}

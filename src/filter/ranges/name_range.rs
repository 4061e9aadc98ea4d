//! A range of partition names.

/// The names from `start` up to but not including `end`, in byte order.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct NameRange {
    pub start: String,
    /// `None` if there is no upper bound.
    pub end: Option<String>,
}

impl NameRange {
    pub fn contains(&self, name: &str) -> bool {
        self.start.as_str() <= name && self.end.as_deref().is_none_or(|end| name < end)
    }

    pub(super) fn from_prefix(prefix: String) -> NameRange {
        let end = compute_prefix_end(&prefix);
        NameRange { start: prefix, end }
    }
}

/// Returns the least string greater than all that start with `prefix`, if there is one.
pub(super) fn compute_prefix_end(prefix: &str) -> Option<String> {
    let mut prefix_end = prefix.to_owned();
    loop {
        if let Some(next) = (prefix_end.pop()?..=char::MAX).nth(1) {
            prefix_end.push(next);
            return Some(prefix_end);
        }
    }
}

//! One pass over both metastores.

use std::collections::BTreeSet;

use parking_lot::Mutex;

use super::managed_paths::ManagedPaths;
use super::types::{Kind, Options, Progress, Report, Task};

/// The state shared by the threads of one pass.
pub struct Job<'a> {
    pub options: &'a Options,
    pub task: Task,
    pub progress: &'a Progress,
    pub report: Mutex<Report>,
    /// The databases and tables, by kind and name, that a conflict excludes from the copy with all their contents.
    pub skipped_objects: Mutex<BTreeSet<(Kind, String)>>,
    pub managed_paths: Mutex<ManagedPaths>,
}

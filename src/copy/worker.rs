//! The logic shared by all object kinds: finding the differences, applying them, and recording the outcome.

use std::collections::{BTreeMap, BTreeSet};

use super::diff::{Diff, TargetKind};
use super::job::Job;
use super::metastore::Metastore;
use super::types::{Counts, Error, Kind, Permissions, Result, Task};

/// Objects keyed by their labels in the report.
pub type LabelMap<T> = BTreeMap<String, T>;

/// One thread's connections for a job.
pub struct CopyWorker<'a> {
    pub(super) job: &'a Job<'a>,
    pub source: Metastore,
    pub target: Metastore,
}

/// The changes to make in the target. For `Task::Compare`, only `conflicts` is populated.
pub struct ChangeSet<T> {
    pub add: Vec<(String, T)>,
    /// The objects to replace, as `(label, source_object, target_object)`.
    pub replace: Vec<(String, T, T)>,
    pub drop: Vec<(String, T)>,
    /// The labels of the objects that differ but may not be replaced.
    pub conflicts: BTreeSet<String>,
}

impl<'a> CopyWorker<'a> {
    pub(super) fn connect(job: &'a Job<'a>) -> Result<Self> {
        let source = Metastore::connect("source", &job.options.from, &job.options.catalog)?;
        let mut target = Metastore::connect("target", &job.options.to, &job.options.catalog)?;
        if job.task == Task::Copy {
            target.prepare_for_writing()?;
        }
        Ok(Self { job, source, target })
    }

    pub fn is_copying(&self) -> bool {
        self.job.task == Task::Copy
    }

    /// Returns whether the target may have changed an object's properties as it stored the object.
    pub fn is_copying_to_hive(&self) -> bool {
        self.is_copying() && !self.target.is_skep()
    }

    /// Counts the objects in `source`, and compares them with the objects in `target`.
    pub fn compare<T: Diff>(&self, kind: Kind, source: LabelMap<T>, target: LabelMap<T>) -> ChangeSet<T> {
        self.compare_with(kind, source, target, self.job.options.permissions)
    }

    /// Like `compare`, but uses `permissions` instead of the job's permissions.
    pub fn compare_with<T: Diff>(
        &self,
        kind: Kind,
        source: LabelMap<T>,
        mut target: LabelMap<T>,
        permissions: Permissions,
    ) -> ChangeSet<T> {
        self.update_counts(kind, |counts| counts.source_count += source.len() as u64);
        let (mut add, mut replace, mut conflicts) = (Vec::new(), Vec::new(), BTreeSet::new());
        for (name, expected) in source {
            let Some(actual) = target.remove(&name) else {
                match self.job.task {
                    Task::Copy => add.push((name, expected)),
                    Task::Compare => self.record_error(kind, &name, "is not in the target".into()),
                }
                continue;
            };
            let differences = expected.list_differences(&actual, self.get_target_kind());
            if differences.is_empty() {
                continue;
            }
            let mut blocking_conflicts = expected.list_conflicts(&actual);
            blocking_conflicts.retain(|conflict| !conflict.is_permitted(permissions));
            if !blocking_conflicts.is_empty() {
                conflicts.insert(name.clone());
            }
            if !self.is_copying() {
                let causes = String::from_iter(blocking_conflicts.iter().map(|conflict| format!("; {conflict}")));
                self.record_error(kind, &name, format!("differs in {}{causes}", differences.join(", ")));
            } else if blocking_conflicts.is_empty() {
                replace.push((name, expected, actual));
            }
        }
        ChangeSet { add, replace, drop: self.select_prunable(kind, target), conflicts }
    }

    pub fn get_target_kind(&self) -> TargetKind {
        if self.target.is_skep() { TargetKind::Skep } else { TargetKind::Hive }
    }

    /// Returns the elements of `target_only_objects` to drop. A comparison records them as errors instead.
    pub fn select_prunable<T>(
        &self,
        kind: Kind,
        target_only_objects: impl IntoIterator<Item = (String, T)>,
    ) -> Vec<(String, T)> {
        if self.is_copying() {
            return target_only_objects.into_iter().filter(|_| self.job.options.permissions.prune).collect();
        }
        for (name, _) in target_only_objects {
            self.record_error(kind, &name, "is only in the target, from which --prune would drop it".into());
        }
        Vec::new()
    }

    /// Runs `operation`. If a metastore rejects a call, records the error for the object `name` and returns `None`.
    pub fn try_operation<T>(
        &mut self,
        kind: Kind,
        name: &str,
        operation: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<Option<T>> {
        match operation(self) {
            Err(error @ Error::Rejected { .. }) => {
                self.record_error(kind, name, error.to_string());
                Ok(None)
            }
            outcome => outcome.map(Some),
        }
    }

    /// Writes one object to the target, and returns whether the target accepted it.
    pub fn write_object<T>(
        &mut self,
        kind: Kind,
        name: &str,
        operation: impl FnOnce(&mut Metastore) -> Result<T>,
    ) -> Result<bool> {
        let is_written = self.try_operation(kind, name, |worker| operation(&mut worker.target))?.is_some();
        self.update_counts(kind, |counts| counts.written_count += u64::from(is_written));
        Ok(is_written)
    }

    /// Writes `objects` in one call. If the call is rejected, retries each object separately, so that only invalid
    /// objects fail.
    pub fn write_all<T>(
        &mut self,
        kind: Kind,
        objects: Vec<(String, T)>,
        operation: impl Fn(&mut Metastore, &[T]) -> Result<()>,
    ) -> Result<()> {
        let (names, objects): (Vec<_>, Vec<_>) = objects.into_iter().unzip();
        match (objects.len() > 1).then(|| operation(&mut self.target, &objects)) {
            Some(Ok(())) => self.update_counts(kind, |counts| counts.written_count += objects.len() as u64),
            Some(Err(Error::Rejected { .. })) | None => {
                for (name, object) in names.iter().zip(objects.chunks(1)) {
                    self.write_object(kind, name, |target| operation(target, object))?;
                }
            }
            Some(Err(error)) => return Err(error),
        }
        Ok(())
    }

    pub fn drop_objects<T, R>(
        &mut self,
        kind: Kind,
        objects: Vec<(String, T)>,
        operation: impl Fn(&mut Metastore, T) -> Result<R>,
    ) -> Result<()> {
        for (name, object) in objects {
            if self.try_operation(kind, &name, |worker| operation(&mut worker.target, object))?.is_some() {
                self.count_dropped(kind, 1);
            }
        }
        Ok(())
    }

    /// Applies `changes` to objects that cannot be altered, by dropping and adding them. If the target rejects a
    /// replacement, the original object is added again.
    pub fn apply_changes<T: Clone, R>(
        &mut self,
        kind: Kind,
        changes: ChangeSet<T>,
        add_object: impl Fn(&mut Metastore, T) -> Result<R>,
        drop_object: impl Fn(&mut Metastore, T) -> Result<R>,
    ) -> Result<()> {
        self.drop_objects(kind, changes.drop, &drop_object)?;
        for (name, expected, actual) in changes.replace {
            self.write_object(kind, &name, |target| {
                drop_object(target, actual.clone())?;
                match add_object(target, expected) {
                    Err(error @ Error::Rejected { .. }) => add_object(target, actual).and(Err(error)),
                    outcome => outcome,
                }
            })?;
        }
        for (name, expected) in changes.add {
            self.write_object(kind, &name, |target| add_object(target, expected))?;
        }
        Ok(())
    }

    /// Calls `read` on the source and on the target.
    pub fn read_source_and_target<T>(&mut self, read: impl Fn(&mut Metastore) -> Result<T>) -> Result<(T, T)> {
        Ok((read(&mut self.source)?, read(&mut self.target)?))
    }

    pub fn record_error(&self, kind: Kind, name: &str, message: String) {
        self.job.report.lock().errors.entry((kind, name.into())).or_insert(message);
    }

    /// Excludes the database or table `name`, with its contents and grants, from `Task::Copy` only.
    pub fn skip_contents(&self, kind: Kind, name: &str) {
        if self.is_copying() {
            self.job.skipped_objects.lock().insert((kind, name.into()));
        }
    }

    pub fn is_skipped(&self, kind: Kind, name: &str) -> bool {
        self.job.skipped_objects.lock().contains(&(kind, name.into()))
    }

    pub fn count_dropped(&self, kind: Kind, count: usize) {
        self.update_counts(kind, |counts| counts.dropped_count += count as u64);
    }

    fn update_counts(&self, kind: Kind, update: impl FnOnce(&mut Counts)) {
        update(self.job.report.lock().counts.entry(kind).or_default());
    }
}

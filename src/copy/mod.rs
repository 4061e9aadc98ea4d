//! Copies a catalog from one metastore to another, through the Thrift calls that Hive 2.3 to 4 and Skep all implement.
//!
//! One traversal reads the same objects from the source and the target, and either applies the differences
//! (`Task::Copy`) or reports them (`Task::Compare`). A copy runs both tasks, and can be stopped and rerun at any time.
//!
//! - The source is only read, and the target is never instructed to delete a file.
//! - Target objects are not relocated or dropped without the matching [`Permissions`] (`conflicts`, `prune`).
//! - Metadata that cannot be compared is listed in the report (`coverage`).

mod conflicts;
mod constraints;
mod coverage;
mod databases;
mod diff;
mod grants;
mod job;
mod managed_paths;
mod marks;
mod metastore;
mod normalize;
mod partitions;
mod prune;
mod roles;
mod statistics;
mod tables;
mod types;
mod worker;

use std::sync::atomic::Ordering;
use std::{panic, thread};

use parking_lot::Mutex;

use crate::table::TableName;
use job::Job;
use tables::Stage;
use types::Result;
pub use types::{Counts, Error, Kind, Options, Permissions, Progress, Report, Task};
use worker::CopyWorker;

pub fn run(options: &Options, task: Task, progress: &Progress) -> Result<Report> {
    let (report, skipped_objects, managed_paths) = Default::default();
    let job = Job { options, task, progress, report, skipped_objects, managed_paths };
    let mut initial_worker = CopyWorker::connect(&job)?;
    if !initial_worker.copy_catalog()? {
        return Ok(job.report.into_inner());
    }
    let prunable_grants = initial_worker.list_prunable_grants()?;
    let databases = initial_worker.copy_databases()?;
    let mut tables = Vec::new();
    for database in &databases {
        initial_worker.copy_functions(database)?;
        tables.extend(initial_worker.list_tables(database)?);
    }
    progress.table_count.store(tables.len() as u64, Ordering::Relaxed);

    // Materialized views and foreign keys are deferred, because the tables that they reference must exist first.
    let deferred_tables = copy_tables_concurrently(&job, tables)?;
    // Reconnect, because the initial connections have been idle and may have been closed.
    let mut final_worker = CopyWorker::connect(&job)?;
    for (name, stage) in deferred_tables {
        final_worker.copy_table(&name, stage)?;
    }
    final_worker.copy_roles(&databases)?;
    final_worker.copy_grants(&databases, &prunable_grants)?;
    if task == Task::Compare {
        final_worker.report_coverage()?;
        let unmanaged_roots = job.managed_paths.lock().list_unmanaged_roots(&mut final_worker.target)?;
        job.report.lock().unmanaged_roots = unmanaged_roots;
    }
    Ok(job.report.into_inner())
}

/// Processes `tables` with concurrent workers, and returns the tables that have a deferred stage.
fn copy_tables_concurrently(job: &Job, tables: Vec<TableName>) -> Result<Vec<(TableName, Stage)>> {
    let worker_count = job.options.jobs.min(tables.len());
    let queue = Mutex::new(tables.into_iter());
    let take_next_table = || queue.lock().next();
    let run_worker = || {
        let (mut worker, mut deferred_tables) = (CopyWorker::connect(job)?, Vec::new());
        while let Some(name) = take_next_table() {
            // On a connection error, clear the queue so that the other workers also stop.
            let next_stage =
                worker.copy_table(&name, Stage::Independent).inspect_err(|_| *queue.lock() = Vec::new().into_iter())?;
            deferred_tables.extend(next_stage.map(|stage| (name, stage)));
            job.progress.completed_table_count.fetch_add(1, Ordering::Relaxed);
        }
        Ok(deferred_tables)
    };
    let outcomes = thread::scope(|scope| {
        let workers: Vec<_> = (0..worker_count).map(|_| scope.spawn(run_worker)).collect();
        let join_worker =
            |worker: thread::ScopedJoinHandle<_>| worker.join().unwrap_or_else(|payload| panic::resume_unwind(payload));
        workers.into_iter().map(join_worker).collect::<Result<Vec<Vec<_>>>>()
    });
    Ok(outcomes?.concat())
}

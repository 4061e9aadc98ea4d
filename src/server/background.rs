//! Runs the catalog's periodic background tasks.

use std::time::Duration;

use tokio::sync::watch;
use tokio::task::{JoinSet, block_in_place, spawn_blocking};
use tokio::time::sleep;

use crate::catalog::{Catalog, Result};

const MAINTENANCE_INTERVAL: Duration = Duration::from_secs(1);
const MIN_SWEEP_INTERVAL: Duration = Duration::from_millis(20);
const MAX_SWEEP_INTERVAL: Duration = Duration::from_secs(60);
/// The delay between sweep passes while a backlog remains. It can be short, because the store queues writers fairly.
const SWEEP_BATCH_DELAY: Duration = Duration::from_millis(1);
/// The maximum time that an intent's completion is deferred, to be batched with another write. Other servers may block
/// on the intent during this delay.
const COMPLETION_DELAY: Duration = Duration::from_millis(10);

pub(super) fn spawn_tasks(tasks: &mut JoinSet<()>, catalog: &Catalog, shutdown_receiver: &watch::Receiver<bool>) {
    let sweep_interval = (catalog.settings().retention / 4).clamp(MIN_SWEEP_INTERVAL, MAX_SWEEP_INTERVAL);
    let run_maintenance = |catalog: &Catalog| {
        // mimalloc returns freed memory to the operating system only during a call, so force a collection.
        mimalloc::collect(true);
        catalog.recover_orphans().map(|()| false)
    };
    tasks.spawn(run_periodically(catalog.clone(), MAINTENANCE_INTERVAL, run_maintenance, shutdown_receiver.clone()));
    tasks.spawn(run_periodically(catalog.clone(), sweep_interval, Catalog::sweep_expired, shutdown_receiver.clone()));
    tasks.spawn(run_periodically(catalog.clone(), sweep_interval, Catalog::sweep_trash, shutdown_receiver.clone()));
    let lock_interval = (catalog.settings().lock_timeout / 8).clamp(MIN_SWEEP_INTERVAL, MAINTENANCE_INTERVAL);
    let expire_locks = |catalog: &Catalog| catalog.lock_manager().expire_locks().map(|()| false);
    tasks.spawn(run_periodically(catalog.clone(), lock_interval, expire_locks, shutdown_receiver.clone()));
    let number_changes = |catalog: &Catalog| catalog.number_changes().map(|()| false);
    tasks.spawn(run_periodically(catalog.clone(), MAINTENANCE_INTERVAL, number_changes, shutdown_receiver.clone()));
    let refresh_paths = |catalog: &Catalog| catalog.refresh_paths_if_due().map(|()| false);
    tasks.spawn(run_periodically(catalog.clone(), MAINTENANCE_INTERVAL, refresh_paths, shutdown_receiver.clone()));
    tasks.spawn(record_completions(catalog.clone(), shutdown_receiver.clone()));
}

async fn record_completions(catalog: Catalog, mut shutdown_receiver: watch::Receiver<bool>) {
    loop {
        tokio::select! {
            () = catalog.intent_manager().wait_for_deferred_completion() => sleep(COMPLETION_DELAY).await,
            _ = shutdown_receiver.changed() => return,
        }
        if catalog.intent_manager().has_completion_older_than(COMPLETION_DELAY)
            && block_in_place(|| catalog.intent_manager().record_completions()).is_err()
        {
            sleep(MAINTENANCE_INTERVAL).await;
        }
    }
}

/// Runs `task` every `interval`. If `task` returns true (work remains), the next run starts after `SWEEP_BATCH_DELAY`.
async fn run_periodically(
    catalog: Catalog,
    interval: Duration,
    task: fn(&Catalog) -> Result<bool>,
    mut shutdown_receiver: watch::Receiver<bool>,
) {
    let (mut delay, mut is_failing) = (interval, false);
    loop {
        tokio::select! {
            () = sleep(delay) => {}
            _ = shutdown_receiver.changed() => return,
        }
        let catalog = catalog.clone();
        let result = spawn_blocking(move || task(&catalog)).await;
        match &result {
            Ok(Err(error)) if !is_failing => tracing::error!("a background task failed, and will be retried: {error}"),
            Ok(Ok(_)) if is_failing => tracing::info!("a background task succeeded after a failure"),
            _ => {}
        }
        is_failing = !matches!(result, Ok(Ok(_)));
        delay = if matches!(result, Ok(Ok(true))) { SWEEP_BATCH_DELAY } else { interval };
    }
}

//! The simulated cluster: its servers, their shared store and storage, and the steps of one run.

mod faults;
mod invariants;

use std::collections::BTreeSet;
use std::sync::{Arc, OnceLock, Weak};
use std::time::Duration;

use parking_lot::Mutex;
use proptest::prelude::RngExt;
use proptest::test_runner::{RngAlgorithm, TestRng};

use super::clock::SimulatedClock;
use super::model::Model;
use super::operations::Operation;
use super::storage::{Row, Storage, Tree};
use crate::catalog::{Catalog, Error, Result, Settings};
use crate::store::ServerId;
use crate::store::simulated::{Database, Dump, Fault, Hooks};
use crate::warehouse::{Location, Warehouse};

const STEP_COUNT: usize = 120;
const STEPS_PER_CHECK: usize = 15;
const RETENTION: Duration = Duration::from_hours(1);
/// Longer than a dead server's grace period, and than any delay before a retry.
const RECOVERY_DELAY: Duration = Duration::from_secs(61);
/// The id of the server that the model reads through. It has no injected faults, and is never counted as live.
const OBSERVER: ServerId = 0;

struct RunningOperation {
    operation: Operation,
    concurrent_rows: BTreeSet<Row>,
    is_committed: bool,
    was_taken_over: bool,
}

struct State {
    random: TestRng,
    model: Model,
    servers: [Option<Catalog>; 2],
    last_server: ServerId,
    crashed_servers: BTreeSet<ServerId>,
    /// The stack of running operations. All but the last are paused.
    running: Vec<RunningOperation>,
    pause_depth: usize,
    /// The probability of a fault at each call.
    fault_rate: f64,
    dump: Option<Dump>,
    is_restoring: bool,
    events: Vec<&'static str>,
    trace: Vec<String>,
}

pub struct Cluster {
    seed: u64,
    root: Location,
    database: Arc<Database>,
    tree: Arc<Mutex<Tree>>,
    clock: Arc<SimulatedClock>,
    observer: OnceLock<Catalog>,
    state: Mutex<State>,
    hooks: Arc<dyn Hooks>,
}

/// Uses a weak reference to avoid a cycle, because `Cluster` owns the servers that own these hooks.
struct ClusterHooks(Weak<Cluster>);

impl Hooks for ClusterHooks {
    fn before_call(&self, server: ServerId, call: &'static str) -> Fault {
        if server == OBSERVER {
            Fault::None
        } else {
            self.0.upgrade().map_or(Fault::Rejected, |cluster| cluster.inject_fault(server, call))
        }
    }

    fn after_change(&self) {
        let cluster = self.0.upgrade().unwrap();
        let State { model, running, events, trace, .. } = &mut *cluster.state.lock();
        if let Some(RunningOperation { operation, concurrent_rows, is_committed, .. }) = running.last_mut() {
            trace.push(format!("committed {operation:?}"));
            events.push("commit");
            *is_committed = true;
            model.apply(operation, concurrent_rows, cluster.observer.get().unwrap(), &cluster.tree.lock());
        }
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("{}\nseed {} failed", self.state.lock().trace.join("\n"), self.seed);
        }
    }
}

impl Cluster {
    /// Runs the simulation with `seed`, and returns the recorded events.
    pub fn run(seed: u64) -> Vec<&'static str> {
        let cluster = Self::new(seed);
        let fault_rate = [0.01, 0.03, 0.08][(seed / 2 % 3) as usize];
        for _ in 0..STEP_COUNT / STEPS_PER_CHECK {
            cluster.state.lock().fault_rate = fault_rate;
            (0..STEPS_PER_CHECK).for_each(|_| cluster.run_step());
            if cluster.state.lock().is_restoring {
                cluster.check_restore();
                return cluster.state.lock().events.clone();
            }
            cluster.recover_fully();
            cluster.state.lock().model.check_rows(cluster.observer.get().unwrap(), &cluster.tree.lock());
        }
        cluster.check_trash_is_emptied();
        cluster.state.lock().events.clone()
    }

    fn new(seed: u64) -> Arc<Self> {
        let state = State {
            random: TestRng::from_seed(RngAlgorithm::ChaCha, &seed.to_le_bytes().repeat(4)),
            model: Model::default(),
            servers: [None, None],
            last_server: OBSERVER,
            crashed_servers: BTreeSet::new(),
            running: Vec::new(),
            pause_depth: 0,
            fault_rate: 0.0,
            dump: None,
            is_restoring: false,
            events: Vec::new(),
            trace: Vec::new(),
        };
        let cluster = Arc::new_cyclic(|cluster| Self {
            seed,
            root: Location::from_trusted(if seed.is_multiple_of(2) {
                "file:/warehouse"
            } else {
                "s3://bucket/warehouse"
            }),
            database: Arc::new(Database::create()),
            tree: Arc::default(),
            clock: Arc::default(),
            observer: OnceLock::new(),
            state: Mutex::new(state),
            hooks: Arc::new(ClusterHooks(cluster.clone())),
        });
        let observer = cluster.open_catalog(OBSERVER).unwrap();
        observer.intent_manager().record_completions().unwrap();
        cluster.observer.get_or_init(|| observer);
        cluster
    }

    fn open_catalog(&self, server: ServerId) -> Result<Catalog> {
        let storage = Storage { tree: self.tree.clone(), server, hooks: self.hooks.clone() };
        let warehouse = Warehouse::new(self.root.clone(), Vec::new(), Arc::new(storage));
        let settings = Settings { retention: RETENTION, lock_timeout: RETENTION, clock: self.clock.clone() };
        Catalog::open(self.database.connect(server, self.hooks.clone())?, warehouse, settings)
    }

    /// Returns the server in `slot`, starting a new server if it has crashed. A server that was declared dead is marked
    /// live again.
    fn get_server(&self, slot: usize) -> Option<Catalog> {
        let mut state = self.state.lock();
        let running_server =
            state.servers[slot].clone().filter(|catalog| !state.crashed_servers.contains(&catalog.server_id()));
        state.last_server += 1;
        let server = running_server.as_ref().map_or(state.last_server, Catalog::server_id);
        drop(state);
        self.database.live_servers.lock().insert(server);
        let catalog =
            running_server.or_else(|| self.open_catalog(server).inspect_err(|_| self.crash_server(server)).ok())?;
        let replaced_server = self.state.lock().servers[slot].replace(catalog.clone());
        // Another server may have been started in `slot` while this startup was paused.
        replaced_server.iter().map(Catalog::server_id).filter(|id| *id != server).for_each(|id| self.crash_server(id));
        Some(catalog)
    }

    fn crash_server(&self, server: ServerId) {
        self.state.lock().crashed_servers.insert(server);
        self.database.live_servers.lock().remove(&server);
    }

    fn generate_random_index(&self, end: usize) -> usize {
        self.state.lock().random.random_range(..end)
    }

    fn record_event(&self, event: &'static str, detail: String) {
        let mut state = self.state.lock();
        let indent = "  ".repeat(state.pause_depth);
        state.trace.push(format!("{indent}{event}: {detail}"));
        state.events.push(event);
    }

    fn run_step(&self) {
        self.run_step_on(self.generate_random_index(2));
    }

    fn run_step_on(&self, slot: usize) {
        self.clock.advance(Duration::from_millis(1));
        if self.state.lock().is_restoring {
            return;
        }
        let Some(catalog) = self.get_server(slot) else { return };
        match self.generate_random_index(20) {
            0..7 => self.write_row(),
            7..9 => self.run_recovery(&catalog),
            9 => {
                let delay = if self.generate_random_index(4) == 0 { RETENTION } else { Duration::ZERO };
                self.clock.advance(delay);
                self.record_event("sweep", format!("after {delay:?}"));
                // An injected fault may fail this sweep; the next sweep must delete the remaining trash.
                let _ = (catalog.sweep_expired(), catalog.sweep_trash());
            }
            _ => self.run_operation(&catalog),
        }
    }

    fn write_row(&self) {
        let mut state = self.state.lock();
        let State { model, random, running, .. } = &mut *state;
        let Some((file, rows)) = model.write_row(random, self.observer.get().unwrap(), &mut self.tree.lock()) else {
            return;
        };
        running.iter_mut().for_each(|operation| operation.concurrent_rows.extend(&rows));
        drop(state);
        self.record_event("write", format!("{rows:?} to {file}"));
    }

    fn run_operation(&self, catalog: &Catalog) {
        let mut state = self.state.lock();
        let State { model, random, running, .. } = &mut *state;
        let operation = model.choose_operation(random, self.observer.get().unwrap());
        running.push(RunningOperation {
            operation: operation.clone(),
            concurrent_rows: BTreeSet::new(),
            is_committed: false,
            was_taken_over: false,
        });
        drop(state);
        self.record_event("operation", format!("{operation:?} on server {}", catalog.server_id()));
        let result = operation.send(catalog);
        let is_committed = self.state.lock().running.pop().unwrap().is_committed;
        match result {
            // A table without partitions has nothing to truncate.
            Ok(()) if matches!(operation, Operation::Truncate { .. }) => {}
            Ok(()) => assert!(is_committed, "{operation:?} succeeded without a commit"),
            Err(error) => {
                let reports_commit =
                    matches!(error, Error::OutcomeUnknown(_)) || error.to_string().contains("is committed");
                assert!(!is_committed || reports_commit, "{operation:?} committed, and reported: {error}");
                self.record_event("rejection", error.to_string());
            }
        }
        // A real server records completions asynchronously, and may fail before it does so.
        if self.generate_random_index(8) > 0 {
            let _ = catalog.intent_manager().record_completions();
        }
    }

    /// Runs the background tasks twice, because a server is declared dead only after a grace period.
    fn run_recovery(&self, catalog: &Catalog) {
        self.record_event("recovery", format!("on server {}", catalog.server_id()));
        for _ in 0..2 {
            let _ = catalog.intent_manager().record_completions().and_then(|()| catalog.recover_orphans());
            self.clock.advance(RECOVERY_DELAY);
        }
    }
}

//! Bounds on the WAL, on garbage and on the search for a location. The tests open a catalog in-process, with a manual
//! clock.

mod clock;
mod locations;
mod sweeper;
mod wal;

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use skep::catalog::{Catalog, CatalogName, Settings, TableName, WriteOptions};
use skep::clock::Clock;
use skep::store::Store;
use skep::warehouse::{StorageSettings, Warehouse};
use skep::wire::hive::Table;
use tempfile::TempDir;
pub use wal::read_wal_salt;

use crate::support::*;

const RETENTION: Duration = Duration::from_hours(24);

#[derive(Debug, Default)]
struct ManualClock {
    uptime: Mutex<Duration>,
    /// The error of the wall clock, in hours.
    error_hours: Mutex<i64>,
}

impl Clock for ManualClock {
    fn get_time(&self) -> Duration {
        Duration::from_hours((500_000 + *self.error_hours.lock()) as u64) + self.get_uptime()
    }

    fn get_uptime(&self) -> Duration {
        *self.uptime.lock()
    }

    fn sleep(&self, duration: Duration) {
        *self.uptime.lock() += duration;
    }
}

struct Fixture {
    catalog: Catalog,
    clock: Arc<ManualClock>,
    store: String,
    directory: TempDir,
}

impl Fixture {
    fn new() -> Self {
        let directory = TempDir::new().unwrap();
        let store = create_postgres_store().unwrap_or_else(|| format!("{}/catalog.db", directory.path().display()));
        Self::open(Arc::default(), store, directory)
    }

    fn open(clock: Arc<ManualClock>, store: String, directory: TempDir) -> Self {
        let root = format!("{}/warehouse", directory.path().display());
        let warehouse = Warehouse::open(&root, &[], StorageSettings::LOCAL_ONLY).unwrap();
        let settings = Settings { retention: RETENTION, lock_timeout: RETENTION, clock: clock.clone() };
        let catalog = Catalog::open(Store::open(&store).unwrap(), warehouse, settings).unwrap();
        Self { catalog, clock, store, directory }
    }

    fn restart(self) -> Self {
        self.catalog.intent_manager().record_completions().unwrap();
        drop(self.catalog);
        let fixture = Self::open(self.clock, self.store, self.directory);
        wait_until("the new server is the leader", || fixture.catalog.is_leader().unwrap());
        fixture
    }

    fn create_table(&self, table: Table) {
        self.catalog.create_table(table, Default::default(), WriteOptions::default()).unwrap();
    }

    fn drop_table(&self, name: &str) {
        self.catalog.drop_table(&to_table_name(name), true, &WriteOptions::default()).unwrap();
    }

    fn execute(&self, statements: &str) {
        match self.store.contains("://") {
            true => drop(run_psql(&self.store, statements)),
            false => rusqlite::Connection::open(&self.store).unwrap().execute_batch(statements).unwrap(),
        }
    }

    fn query_scalar(&self, query: &str) -> i64 {
        match self.store.contains("://") {
            true => run_psql(&self.store, query).parse().unwrap(),
            false => rusqlite::Connection::open(&self.store).unwrap().query_one(query, [], |row| row.get(0)).unwrap(),
        }
    }

    /// Counts the rows of `source`, which is a table and an optional `WHERE` clause.
    fn count_rows(&self, source: &str) -> i64 {
        self.query_scalar(&format!("SELECT count(*) FROM {source}"))
    }

    /// Runs the sweeper until no garbage remains, and returns the number of passes.
    fn sweep(&self) -> usize {
        let has_more = || self.catalog.sweep_expired().unwrap() | self.catalog.sweep_trash().unwrap();
        (1..100).find(|_| !has_more()).expect("the sweep does not terminate")
    }

    /// Advances the clock by `hour_count` hours, and sweeps after each hour.
    fn run_for_hours(&self, hour_count: usize) {
        for _ in 0..hour_count {
            self.clock.sleep(Duration::from_hours(1));
            self.sweep();
        }
    }
}

fn to_table_name(name: &str) -> TableName {
    let (database, table) = name.split_once('.').unwrap();
    CatalogName::or_default(None).database(database).table(table)
}

//! Checks the invariants of [`crate::catalog::files`] that hold once recovery and the sweeper have run.

use super::{Cluster, RETENTION};
use crate::catalog::files::transfer::TRASH_NAME;

impl Cluster {
    /// Runs recovery on both servers with fault injection disabled.
    fn run_servers(&self) {
        self.state.lock().fault_rate = 0.0;
        let servers = [0, 1].map(|slot| self.get_server(slot).unwrap());
        servers.iter().chain(&servers).for_each(|catalog| self.run_recovery(catalog));
    }

    /// Runs recovery, and asserts that no intent or claim remains (invariant 3).
    pub(super) fn recover_fully(&self) {
        self.run_servers();
        let pending_operations = self.observer.get().unwrap().intent_manager().list_pending_file_operations().unwrap();
        assert_eq!(
            self.database.query_number("SELECT count(*) FROM intents"),
            0,
            "intents remain: {pending_operations:?}"
        );
        assert_eq!(self.database.query_number("SELECT count(*) FROM claims"), 0, "claims remain");
    }

    fn sweep_all_trash(&self) {
        let servers = [0, 1].map(|slot| self.get_server(slot).unwrap());
        // After a restart, the retention clock lags the wall clock for up to two retention periods.
        for _ in 0..3 {
            self.clock.advance(RETENTION * 2);
            for catalog in &servers {
                let has_more = || catalog.sweep_expired().unwrap() | catalog.sweep_trash().unwrap();
                assert!((0..1000).any(|_| !has_more()), "the sweep does not terminate");
            }
        }
    }

    /// Runs the sweeper, and asserts that the trash is empty (invariant 3).
    pub(super) fn check_trash_is_emptied(&self) {
        self.sweep_all_trash();
        let mut rows = self.tree.lock().list_rows(&self.root.root());
        rows.retain(|file, _| file.as_str().contains(TRASH_NAME));
        assert!(rows.is_empty(), "the trash still contains {rows:?}");
        assert_eq!(self.database.query_number("SELECT count(*) FROM trash"), 0);
    }

    /// Restores an older dump of the store, and asserts that the servers move or delete no protected file (invariant
    /// 2).
    pub(super) fn check_restore(&self) {
        self.state.lock().is_restoring = false;
        let is_logical = self.generate_random_index(2) == 0;
        if !is_logical {
            // A physical restore is detectable only from the filesystem, and only after the pending operations
            // complete.
            self.recover_fully();
        }
        let servers = self.state.lock().servers.clone();
        servers.iter().flatten().for_each(|catalog| self.crash_server(catalog.server_id()));
        self.record_event(if is_logical { "logical restore" } else { "physical restore" }, String::new());
        let dump = self.state.lock().dump.take().unwrap();
        self.database.restore(&dump, is_logical);

        let live_rows = self.state.lock().model.list_live_rows();
        let list_protected_rows = || {
            let mut rows = self.tree.lock().list_rows(&self.root.root());
            rows.retain(|_, row| is_logical || live_rows.contains(row));
            rows
        };
        let expected_rows = list_protected_rows();
        self.run_servers();
        self.sweep_all_trash();
        assert_eq!(list_protected_rows(), expected_rows, "the restored store moved or deleted files");
    }
}

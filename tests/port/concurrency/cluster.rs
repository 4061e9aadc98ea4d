//! Three servers on one store, and the faults that are injected into them.

use std::thread::sleep;
use std::time::Duration;

use rustix::process::Signal;

use super::history::{Fault, FaultKind};
use super::random::Random;
use super::session::Run;
use crate::support::{Server, wait_until};

const SERVER_COUNT: usize = 3;

/// Each function injects a fault into the server at an index, and returns when all servers are available again.
pub const FAULTS: [fn(&mut Cluster, usize); 4] = [
    |cluster, index| cluster.restart_server(index),
    |cluster, index| cluster.pause_server(index),
    |cluster, index| cluster.terminate_some_sessions(index),
    |cluster, index| cluster.force_takeover(index),
];

pub struct Cluster<'a> {
    run: &'a Run,
    random: Random,
    servers: Vec<Server>,
}

impl<'a> Cluster<'a> {
    pub fn start(run: &'a Run, seed: u64) -> Self {
        let mut servers = vec![Server::start()];
        assert!(servers[0].postgres_url().is_some(), "SKEP_TEST_POSTGRES is not set");
        for index in 1..SERVER_COUNT {
            servers.push(servers[0].start_named_peer(&format!("peer{index}_")));
        }
        let cluster = Self { run, random: Random::new(seed, 0), servers };
        (0..SERVER_COUNT).for_each(|index| cluster.add_endpoint(index));
        cluster
    }

    /// Injects `fault` into a random server.
    pub fn inject_fault(&mut self, fault: fn(&mut Cluster, usize)) {
        let index = self.random.generate_below(SERVER_COUNT);
        fault(self, index);
    }

    /// Waits for the recovery of interrupted file operations. Returns a new server, which has no terminated session and
    /// receives all later calls.
    pub fn start_final_server(&self) -> Server {
        let server = self.servers[0].start_named_peer("final_");
        wait_until("all file operations are complete", || server.query_scalar("SELECT count(*) FROM intents") == 0);
        *self.run.endpoints.lock() = [(server.pid(), server.uri.clone())].into();
        server
    }

    fn restart_server(&mut self, index: usize) {
        self.record_fault(FaultKind::Kill, index);
        self.remove_endpoint(index);
        self.servers[index].restart();
        self.add_endpoint(index);
    }

    fn pause_server(&mut self, index: usize) {
        let duration = Duration::from_millis(100 + self.random.generate_below(400) as u64);
        self.run_while_paused(index, |_| sleep(duration));
    }

    fn terminate_some_sessions(&mut self, index: usize) {
        let divisor = 1 + self.random.generate_below(2);
        self.terminate_sessions(index, &format!("pid % {divisor} = 0"));
    }

    /// Pauses the server at `index`, terminates its sessions, and restarts another server, which takes over the paused
    /// server's intents at startup.
    fn force_takeover(&mut self, index: usize) {
        self.run_while_paused(index, |cluster| {
            cluster.terminate_sessions(index, "true");
            cluster.restart_server((index + 1) % SERVER_COUNT);
        });
    }

    fn run_while_paused(&mut self, index: usize, work: impl FnOnce(&mut Self)) {
        self.record_fault(FaultKind::Pause, index);
        self.servers[index].send_signal(Signal::STOP);
        // Otherwise all clients would soon be waiting for the paused server.
        self.remove_endpoint(index);
        work(self);
        self.servers[index].send_signal(Signal::CONT);
        self.add_endpoint(index);
    }

    /// Terminates the server's PostgreSQL sessions that match the SQL `condition`.
    fn terminate_sessions(&self, index: usize, condition: &str) {
        self.record_fault(FaultKind::TerminateSessions, index);
        self.servers[index].query_scalar(&format!(
            "SELECT count(pg_terminate_backend(pid)) FROM pg_stat_activity
             WHERE application_name = current_setting('application_name') AND pid <> pg_backend_pid() AND {condition}"
        ));
    }

    fn record_fault(&self, kind: FaultKind, index: usize) {
        let fault = Fault { kind, pid: self.servers[index].pid(), injected_at: self.run.get_time() };
        self.run.history.lock().faults.push(fault);
    }

    fn add_endpoint(&self, index: usize) {
        self.run.endpoints.lock().insert(self.servers[index].pid(), self.servers[index].uri.clone());
    }

    fn remove_endpoint(&self, index: usize) {
        self.run.endpoints.lock().remove(&self.servers[index].pid());
    }
}

//! Inspects a server's process and store.

use std::process::Command;

use super::{Server, run_psql};

impl Server {
    /// Returns the process's peak resident memory in bytes, or its current usage where there is no `/proc`.
    pub fn get_peak_memory(&self) -> usize {
        let kilobytes = match std::fs::read_to_string(format!("/proc/{}/status", self.pid())) {
            Ok(status) => status.split_once("VmHWM:").unwrap().1.to_owned(),
            Err(_) => {
                let output = Command::new("ps").args(["-o", "rss=", "-p", &self.pid().to_string()]).output().unwrap();
                String::from_utf8(output.stdout).unwrap()
            }
        };
        kilobytes.split_whitespace().next().unwrap().parse::<usize>().unwrap() << 10
    }

    /// Returns whether all threads of the process are waiting, for a socket or a timer. Requires `/proc`.
    pub fn is_idle(&self) -> bool {
        // One scan is not atomic, so a second scan verifies that no thread was scheduled in between.
        self.read_context_switches().is_some_and(|counts| self.read_context_switches() == Some(counts))
    }

    /// Returns the context switch counts of all threads, or `None` if a thread is runnable or in disk I/O.
    fn read_context_switches(&self) -> Option<String> {
        let threads = std::fs::read_dir(format!("/proc/{}/task", self.pid())).unwrap();
        let read_counts = |thread: std::io::Result<std::fs::DirEntry>| {
            let status = std::fs::read_to_string(thread.ok()?.path().join("status")).ok()?;
            let counts = status.lines().filter(|line| line.contains("ctxt_switches"));
            status.contains("State:\tS").then(|| String::from_iter(counts))
        };
        threads.map(read_counts).collect()
    }

    /// Runs `query` on the store, and returns its single integer result.
    pub fn query_scalar(&self, query: &str) -> i64 {
        if let Some(url) = self.postgres_url() {
            return run_psql(url, query).parse().unwrap();
        }
        rusqlite::Connection::open(self.store()).unwrap().query_one(query, [], |row| row.get(0)).unwrap()
    }
}

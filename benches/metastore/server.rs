//! A Skep server process that the benchmark starts.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::thread::sleep;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};
use tempfile::TempDir;

use crate::probe::Probe;
use crate::{Kind, Target, USER};

const SKEP_BINARY: &str = env!("CARGO_BIN_EXE_skep");
const STORE_FILE: &str = "catalog.db";
const DEFAULT_WAREHOUSE: &str = "skep-data/warehouse";

/// Creates a temporary directory on disk. The system's temporary directory may be in memory.
pub fn create_scratch_directory() -> TempDir {
    TempDir::new_in(env!("CARGO_TARGET_TMPDIR")).unwrap()
}

pub struct Skep {
    pub target: Target,
    process: Child,
    binary: PathBuf,
    flags: Vec<String>,
    directory: TempDir,
}

impl Skep {
    pub fn start_on_sqlite() -> Self {
        Self::start(
            SKEP_BINARY.as_ref(),
            "Skep",
            Kind::SkepOnSqlite,
            create_scratch_directory(),
            &["--store", STORE_FILE],
            None,
        )
    }

    pub fn start_on_postgres(url: &str) -> Self {
        Self::start(
            SKEP_BINARY.as_ref(),
            "Skep on PostgreSQL",
            Kind::SkepOnPostgres,
            create_scratch_directory(),
            &["--store", url],
            None,
        )
    }

    /// Starts the baseline `binary`, on PostgreSQL if `postgres_url` is set and otherwise on SQLite.
    pub fn start_baseline(binary: &Path, postgres_url: Option<&str>) -> Self {
        let (name, kind, store) = match postgres_url {
            Some(url) => ("Baseline on PostgreSQL", Kind::SkepOnPostgres, url),
            None => ("Baseline", Kind::SkepOnSqlite, STORE_FILE),
        };
        Self::start(binary, name, kind, create_scratch_directory(), &["--store", store], None)
    }

    /// Starts a server on SQLite with TLS and password authentication.
    pub fn start_with_logins() -> Self {
        let directory = create_scratch_directory();
        let password_file = directory.path().join("password");
        fs::write(&password_file, "a password for the benchmark\n").unwrap();
        let run_program = |program, arguments: &str| {
            let mut command = Command::new(program);
            command.args(arguments.split(' ')).current_dir(&directory).stdin(File::open(&password_file).unwrap());
            let output = command.output().unwrap_or_else(|cause| panic!("cannot run {program}: {cause}"));
            assert!(output.status.success(), "{program} failed: {}", String::from_utf8_lossy(&output.stderr));
        };
        run_program(SKEP_BINARY, &format!("user add {USER} --role writer --users users"));
        run_program(
            "openssl",
            "req -x509 -nodes -subj /CN=skep -newkey ec -pkeyopt ec_paramgen_curve:P-256 -out cert -keyout key \
             -addext basicConstraints=CA:FALSE -addext subjectAltName=IP:127.0.0.1",
        );
        let login = format!(
            "ca={}&user={USER}&password-file={}",
            directory.path().join("cert").display(),
            password_file.display()
        );
        let flags = ["--store", STORE_FILE, "--users", "users", "--tls-cert", "cert", "--tls-key", "key"];
        Self::start(SKEP_BINARY.as_ref(), "Skep with logins", Kind::SkepOnSqlite, directory, &flags, Some(login))
    }

    /// Starts another server on this server's PostgreSQL store and warehouse.
    pub fn start_second_server(&self) -> Self {
        let warehouse = self.directory.path().join(DEFAULT_WAREHOUSE);
        let mut flags = Vec::from_iter(self.flags.iter().map(String::as_str));
        flags.extend(["--warehouse", warehouse.to_str().unwrap()]);
        Self::start(&self.binary, &self.target.name, self.target.kind, create_scratch_directory(), &flags, None)
    }

    fn start(binary: &Path, name: &str, kind: Kind, directory: TempDir, flags: &[&str], login: Option<String>) -> Self {
        let flags = Vec::from_iter(flags.iter().map(ToString::to_string));
        let (process, address) = spawn_server(binary, directory.path(), &flags);
        let target = Target { name: name.into(), address, login, release: "3.1.3".into(), kind };
        Self { target, process, binary: binary.into(), flags, directory }
    }

    /// Restarts the server, and returns the time until its first reply.
    pub fn restart(&mut self) -> Duration {
        self.stop(Signal::TERM);
        self.respawn()
    }

    /// Restarts the server without waiting for its running calls.
    pub fn kill_and_restart(&mut self) {
        self.stop(Signal::KILL);
        self.respawn();
    }

    fn respawn(&mut self) -> Duration {
        let start_time = Instant::now();
        (self.process, self.target.address) = spawn_server(&self.binary, self.directory.path(), &self.flags);
        Probe::connect(&self.target);
        start_time.elapsed()
    }

    /// Waits until the server's background work, such as building the search index, stops consuming CPU time.
    pub fn wait_until_idle(&self) {
        let read_cpu_ticks =
            || Vec::from_iter(self.read_proc_file("stat").split(' ').skip(13).take(2).map(String::from));
        for _ in 0..200 {
            let previous_ticks = read_cpu_ticks();
            sleep(Duration::from_millis(300));
            if read_cpu_ticks() == previous_ticks {
                return;
            }
        }
        panic!("the server is still busy after a minute");
    }

    /// Returns `field` of the process's status, in megabytes: `VmRSS` is the current usage, and `VmHWM` the peak.
    pub fn read_memory_megabytes(&self, field: &str) -> f64 {
        let status = self.read_proc_file("status");
        let line = status.lines().find(|line| line.starts_with(field)).unwrap();
        line.split_whitespace().nth(1).unwrap().parse::<f64>().unwrap() / 1024.0
    }

    pub fn get_store_size(&self) -> u64 {
        self.directory.path().join(STORE_FILE).metadata().unwrap().len()
    }

    fn read_proc_file(&self, file: &str) -> String {
        fs::read_to_string(format!("/proc/{}/{file}", self.process.id())).unwrap()
    }

    fn stop(&mut self, signal: Signal) {
        kill_process(Pid::from_child(&self.process), signal).unwrap();
        self.process.wait().unwrap();
    }
}

impl Drop for Skep {
    fn drop(&mut self) {
        self.stop(Signal::TERM);
    }
}

fn spawn_server(binary: &Path, directory: &Path, flags: &[String]) -> (Child, String) {
    let mut command = Command::new(binary);
    command.args(["serve", "--listen", "127.0.0.1:0", "--http", "127.0.0.1:0", "--log", "warn"]).args(flags);
    // Slow-call warnings would interleave with the rows of the report.
    command.env("SKEP_SLOW_CALL", "1h");
    let mut process = command.current_dir(directory).stdout(Stdio::piped()).spawn().unwrap();
    let mut line = String::new();
    BufReader::new(process.stdout.take().unwrap()).read_line(&mut line).unwrap();
    (process, line.trim().rsplit_once("thrift://").expect("the server starts").1.into())
}

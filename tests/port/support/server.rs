//! Starts and stops `skep serve`.
//!
//! The store is a SQLite file, unless `SKEP_TEST_POSTGRES` is set to the URL of a database for test schemas.

use std::fs::{self, File};
use std::hash::{BuildHasher, RandomState};
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::Arc;
use std::thread::sleep;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};
use skep::wire::Client;
use tempfile::TempDir;

use super::to_strings;

/// Prevents connections to the fictitious clusters and buckets in tests. A test that starts real storage passes
/// `--reach`.
const OFFLINE_ENVIRONMENT: [(&str, &str); 8] = [
    ("SKEP_REACH", "none"),
    ("HADOOP_CONF_DIR", ""),
    ("HADOOP_HOME", ""),
    ("AWS_ACCESS_KEY_ID", "test"),
    ("AWS_SECRET_ACCESS_KEY", "test"),
    ("AWS_EC2_METADATA_DISABLED", "true"),
    ("ALIBABA_CLOUD_ECS_METADATA_DISABLED", "true"),
    ("NO_PROXY", "*"),
];

/// Returns a command for the binary, with no settings from the environment.
pub fn build_skep_command() -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_skep"));
    for (name, _) in std::env::vars().filter(|(name, _)| name.starts_with("SKEP_")) {
        command.env_remove(name);
    }
    command.envs(OFFLINE_ENVIRONMENT);
    command
}

const SQLITE_FILE: &str = "catalog.db";

/// Runs `statement` with `psql`, and returns its output.
pub fn run_psql(url: &str, statement: &str) -> String {
    let output = Command::new("psql").args([url, "-XqtA", "--command", statement]).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap().trim().into()
}

/// Creates an empty PostgreSQL schema and returns its URL, or returns `None` if `SKEP_TEST_POSTGRES` is unset.
pub fn create_postgres_store() -> Option<String> {
    let url = std::env::var("SKEP_TEST_POSTGRES").ok()?;
    let schema = format!("test_{:x}", RandomState::new().hash_one(0));
    run_psql(&url, &format!("CREATE SCHEMA {schema}"));
    Some(format!("{url}?application_name={schema}&options=-csearch_path%3D{schema}"))
}

/// A server on a free port, with its store, warehouse and log in a directory of its own.
pub struct Server {
    pub uri: String,
    /// The base URL of the web pages, as `http://HOST:PORT`.
    pub pages_url: String,
    process: Child,
    flags: Vec<String>,
    store: String,
    directory: Arc<TempDir>,
}

impl Server {
    pub fn start() -> Self {
        Self::with_flags(&[])
    }

    pub fn with_flags(flags: &[&str]) -> Self {
        Self::start_in_directory(TempDir::new().unwrap(), flags)
    }

    pub fn start_in_directory(directory: TempDir, flags: &[&str]) -> Self {
        Self::start_with_store(
            create_postgres_store().unwrap_or(SQLITE_FILE.into()),
            Arc::new(directory),
            to_strings(flags),
        )
    }

    /// Starts a server on SQLite regardless of the backend under test, for tests of the database file.
    pub fn start_on_sqlite(flags: &[&str]) -> Self {
        Self::start_with_store(SQLITE_FILE.into(), Arc::new(TempDir::new().unwrap()), to_strings(flags))
    }

    /// Starts a server on the PostgreSQL store at `url`.
    pub fn start_on_postgres(url: &str) -> Self {
        Self::start_with_store(url.into(), Arc::new(TempDir::new().unwrap()), Vec::new())
    }

    /// Starts a server on the existing file `store`, with a retention period under which nothing expires.
    pub fn start_on_file(store: &Path) -> Self {
        Self::start_on_file_with_flags(store, &["--retention", "100y"])
    }

    pub fn start_on_file_with_flags(store: &Path, flags: &[&str]) -> Self {
        Self::start_with_store(store.to_str().unwrap().into(), Arc::new(TempDir::new().unwrap()), to_strings(flags))
    }

    /// Starts a server with the additional environment `variables`, which do not apply after a restart.
    pub fn with_environment(variables: &[(&str, &str)]) -> Self {
        let (store, directory) =
            (create_postgres_store().unwrap_or(SQLITE_FILE.into()), Arc::new(TempDir::new().unwrap()));
        let (process, uri, pages_url) = spawn_server(directory.path(), &store, &[], variables);
        Self { uri, pages_url, process, flags: Vec::new(), store, directory }
    }

    /// Starts another server on the same PostgreSQL store, warehouse and log.
    pub fn start_peer(&self) -> Self {
        Self::start_with_store(self.store.clone(), self.directory.clone(), self.flags.clone())
    }

    pub fn start_peer_with_flags(&self, flags: &[&str]) -> Self {
        Self::start_with_store(self.store.clone(), self.directory.clone(), to_strings(flags))
    }

    /// Starts a peer whose PostgreSQL sessions have a distinct `application_name`, which begins with `prefix`.
    pub fn start_named_peer(&self, prefix: &str) -> Self {
        let store = self.store.replace("application_name=", &format!("application_name={prefix}"));
        Self::start_with_store(store, self.directory.clone(), self.flags.clone())
    }

    fn start_with_store(store: String, directory: Arc<TempDir>, flags: Vec<String>) -> Self {
        let (process, uri, pages_url) = spawn_server(directory.path(), &store, &flags, &[]);
        Self { uri, pages_url, process, flags, store, directory }
    }

    pub fn connect_client(&self) -> Client {
        Client::connect(&self.uri).unwrap()
    }

    /// Returns a client command, such as `sql`, with this server's URI.
    pub fn build_command(&self, arguments: &[&str]) -> Command {
        let mut command = build_skep_command();
        command.args(arguments).args(["--uri", &self.uri]);
        command
    }

    pub fn address(&self) -> &str {
        self.uri.trim_start_matches("thrift://")
    }

    pub fn directory(&self) -> PathBuf {
        self.directory.path().canonicalize().unwrap()
    }

    pub fn warehouse(&self) -> PathBuf {
        self.directory().join("warehouse")
    }

    pub fn postgres_url(&self) -> Option<&str> {
        self.store.contains("://").then_some(&self.store)
    }

    /// Returns the path of the SQLite file.
    pub fn store(&self) -> PathBuf {
        assert!(self.postgres_url().is_none(), "start this test with `Server::start_on_sqlite`");
        self.directory().join(&self.store)
    }

    pub fn read_log(&self) -> String {
        fs::read_to_string(self.directory().join("log")).unwrap()
    }

    pub fn pid(&self) -> u32 {
        self.process.id()
    }

    pub fn send_signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.process), signal).unwrap();
    }

    /// Stops the server with SIGTERM.
    pub fn stop(&mut self) -> ExitStatus {
        self.send_signal(Signal::TERM);
        self.process.wait().unwrap()
    }

    /// Stops the server with SIGKILL.
    pub fn kill(&mut self) {
        self.process.kill().unwrap();
        self.process.wait().unwrap();
    }

    /// Kills the server if it is running, and restarts it on the same store and another port.
    pub fn restart(&mut self) {
        self.kill();
        (self.process, self.uri, self.pages_url) = spawn_server(self.directory.path(), &self.store, &self.flags, &[]);
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.kill();
        if std::thread::panicking() {
            eprintln!("The server's log:\n{}", self.read_log());
        }
    }
}

fn spawn_server(
    directory: &Path,
    store: &str,
    flags: &[String],
    variables: &[(&str, &str)],
) -> (Child, String, String) {
    let log = File::options().create(true).append(true).open(directory.join("log")).unwrap();
    let mut command = build_skep_command();
    command.args(["serve", "--listen", "127.0.0.1:0", "--store", store, "--warehouse", "warehouse"]).args(flags);
    command.env("SKEP_HTTP", "127.0.0.1:0").envs(variables.iter().copied());
    let mut process = command.current_dir(directory).stdout(Stdio::piped()).stderr(log).spawn().unwrap();
    let mut lines = BufReader::new(process.stdout.take().unwrap()).lines();
    let [uri, pages_url] = ["Skep is ready at ", "Its pages are at "].map(|prefix| {
        let url = lines.next().and_then(|line| Some(line.ok()?.strip_prefix(prefix)?.to_owned()));
        url.unwrap_or_else(|| {
            panic!("the server did not start: {}", fs::read_to_string(directory.join("log")).unwrap())
        })
    });
    (process, uri, pages_url)
}

/// Polls `condition` until it is true. Panics with `description` after 30 seconds.
#[track_caller]
pub fn wait_until(description: &str, mut condition: impl FnMut() -> bool) {
    for _ in 0..1500 {
        if condition() {
            return;
        }
        sleep(Duration::from_millis(20));
    }
    panic!("timed out waiting until {description}");
}

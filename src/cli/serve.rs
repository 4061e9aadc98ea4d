//! `skep serve`.

use std::env;
use std::io::{self, Write};
use std::net::SocketAddr;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, ExitCode};
use std::sync::Arc;
use std::time::Duration;

use clap::Args;
use humantime::parse_duration;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::signal::unix::{SignalKind, signal};
use tokio::task::JoinHandle;

use super::arguments::parse_address;
use super::logging::{LogFormat, start_logging};
use super::output::Failure;
use super::pages::PageSettings;
use super::storage;
use crate::catalog::{Catalog, Settings};
use crate::clock::SystemClock;
use crate::lake::paimon::Storage;
use crate::server::{Auth, AuthSettings, MAX_BLOCKING_THREADS, Monitor, Options, Server, enable_keepalive};
use crate::store::{DEFAULT_CONNECTIONS, MIN_CONNECTIONS, Store};
use crate::sync::Syncer;
use crate::warehouse::Warehouse;
use crate::web::{self, WebConfig};
use crate::wire::SpillQuota;

#[derive(Args)]
pub struct Arguments {
    /// The address on which to serve Thrift
    #[arg(long, default_value = "127.0.0.1:9083", value_name = "HOST:PORT", value_parser = parse_address)]
    listen: SocketAddr,

    #[command(flatten)]
    pages: PageSettings,

    /// The path of the SQLite store, or a postgres:// URL
    #[arg(long, default_value = "skep-data/catalog.db", value_name = "FILE|URL")]
    store: String,

    /// The maximum number of connections to PostgreSQL
    #[arg(long, default_value_t = DEFAULT_CONNECTIONS, value_name = "COUNT")]
    #[arg(value_parser = clap::value_parser!(u16).range(i64::from(MIN_CONNECTIONS)..))]
    store_connections: u16,

    /// The default root location of databases and tables
    #[arg(long, default_value = "skep-data/warehouse", value_name = "PATH|URI")]
    warehouse: String,

    /// An additional root directory, other than the warehouse, under which Skep may move and delete managed data
    #[arg(long, value_name = "PATH|URI", value_delimiter = ',')]
    managed_path: Vec<String>,

    #[command(flatten)]
    storage: storage::Arguments,

    /// The retention period of dropped objects, trashed files and notifications
    #[arg(long, default_value = "7d", value_name = "TIME", value_parser = parse_duration)]
    retention: Duration,

    /// The time after its holder's last heartbeat at which a lock expires
    #[arg(long, default_value = "300s", value_name = "TIME", value_parser = parse_duration)]
    lock_timeout: Duration,

    /// The timeout for a login, and for a client that stalls during a call or a reply
    #[arg(long, default_value = "60s", value_name = "TIME", value_parser = parse_duration)]
    stall_timeout: Duration,

    /// The timeout for a call that is queued for a thread or for memory
    #[arg(long, default_value = "60s", value_name = "TIME", value_parser = parse_duration)]
    queue_timeout: Duration,

    /// The timeout for a connection whose client host is unreachable; at least --stall-timeout
    #[arg(long, default_value = "120s", value_name = "TIME", value_parser = parse_duration)]
    keepalive_timeout: Duration,

    /// The interval between syncs of Paimon tables with their files, or `off`
    #[arg(long, default_value = "10s", value_name = "TIME", value_parser = parse_interval)]
    paimon_sync_interval: Interval,

    /// The duration from which a call is logged as slow
    #[arg(long, default_value = "1s", value_name = "TIME", value_parser = parse_duration)]
    slow_call: Duration,

    /// The maximum number of concurrent Thrift connections
    #[arg(long, default_value = "50000", value_name = "COUNT", value_parser = clap::value_parser!(u32).range(1..))]
    max_connections: u32,

    /// The memory limit for large in-flight messages, across all connections
    #[arg(long, default_value = "1024", value_name = "MIB")]
    message_memory: usize,

    /// The space under TMPDIR for large replies, over all connections
    #[arg(long, default_value = "4096", value_name = "MIB")]
    temporary_disk: usize,

    /// The minimum log level; `debug` logs each call
    #[arg(long, default_value = "info", value_name = "LEVEL")]
    log: tracing::Level,

    /// The log format
    #[arg(long, default_value = "text", value_name = "FORMAT")]
    log_format: LogFormat,

    #[command(flatten)]
    auth: AuthSettings,
}

#[derive(Clone, Copy)]
struct Interval(Option<Duration>);

fn parse_interval(text: &str) -> Result<Interval, String> {
    let duration = parse_duration(if text == "off" { "0s" } else { text }).map_err(|cause| cause.to_string())?;
    Ok(Interval(Some(duration).filter(|duration| !duration.is_zero())))
}

pub fn run(arguments: Arguments) -> Result<ExitCode, Failure> {
    let Arguments { listen, retention, lock_timeout, stall_timeout, queue_timeout, max_connections, .. } = arguments;
    if let Some(keytab) = &arguments.auth.keytab {
        reexec_with_keytab(keytab)?;
    }
    let auth = Arc::new(Auth::new(arguments.auth)?);
    [listen].into_iter().chain(arguments.pages.address()).try_for_each(|address| auth.check_listen_address(address))?;
    let message_memory = arguments.message_memory.saturating_mul(1 << 20);
    SpillQuota::set_limit(arguments.temporary_disk.saturating_mul(1 << 20));
    // `keepalive_timeout` also closes a connection whose client does not read, so it must be at least `stall_timeout`.
    let keepalive_timeout = arguments.keepalive_timeout.max(stall_timeout);
    let monitor = Arc::new(Monitor::new(arguments.slow_call));
    let _flush_guard =
        start_logging(arguments.log, arguments.log_format, monitor.metrics.dropped_log_line_count.clone())?;
    raise_file_limit();
    let runtime =
        tokio::runtime::Builder::new_multi_thread().max_blocking_threads(MAX_BLOCKING_THREADS).enable_all().build()?;
    let (server, stop_signal) = {
        let _context = runtime.enter();
        (
            Server::bind(listen, keepalive_timeout).map_err(|cause| format!("cannot listen on {listen}: {cause}"))?,
            listen_for_stop_signal()?,
        )
    };
    let store = Store::open_with_connections(&arguments.store, arguments.store_connections.into())?;
    let warehouse = Warehouse::open(&arguments.warehouse, &arguments.managed_path, arguments.storage.build_settings()?)
        .map_err(|cause| format!("cannot use the warehouse {}: {cause}", arguments.warehouse))?;
    let http_listener = runtime.block_on(arguments.pages.bind())?;
    http_listener.iter().try_for_each(|listener| enable_keepalive(listener, keepalive_timeout))?;
    let store_health = store.get_health();
    let catalog = Catalog::open(store, warehouse, Settings { retention, lock_timeout, clock: Arc::new(SystemClock) })?;
    let storage = Storage::new(catalog.warehouse().filesystems());
    let syncer = Arc::new(Syncer::start(catalog.clone(), storage, arguments.paimon_sync_interval.0)?);

    tracing::info!(warehouse = %catalog.warehouse().root(), "Skep {} has started", env!("CARGO_PKG_VERSION"));
    // Stdout may be closed, so write errors are ignored.
    let _ = writeln!(io::stdout(), "Skep is ready at thrift://{}", format_client_address(server.local_address()?));
    let scheme = if auth.tls().is_some() { "https" } else { "http" };
    let options = Options { auth, max_connections, message_memory, stall_timeout, queue_timeout, monitor };
    let http_task = http_listener.map(|listener| {
        let _ = writeln!(io::stdout(), "Its pages are at {scheme}://{}", format_client_address(listener.local_addr()?));
        let (catalog, paimon, options) = (catalog.clone(), syncer.clone(), options.clone());
        let web_config = WebConfig {
            catalog,
            store_health,
            paimon,
            options,
            thrift_address: server.local_address()?,
            hosts: arguments.pages.list_hosts(),
        };
        io::Result::Ok(runtime.spawn(web::serve(listener, web_config)))
    });
    let http_task = http_task.transpose()?;
    // Stop the HTTP server when shutdown starts, so that readiness probes fail.
    let stop_signal = async {
        stop_signal.await;
        http_task.iter().for_each(JoinHandle::abort);
    };
    runtime.block_on(server.run(catalog, syncer, options, stop_signal));
    runtime.shutdown_timeout(Duration::from_secs(1));
    Ok(ExitCode::SUCCESS)
}

/// Re-executes the process with `KRB5_CLIENT_KTNAME` set to `keytab`, so that the Kerberos library obtains and renews
/// HDFS tickets. The HDFS libraries do not pass a keytab, and modifying the running process's environment is unsafe.
fn reexec_with_keytab(keytab: &Path) -> io::Result<()> {
    const KEYTAB_VARIABLE: &str = "KRB5_CLIENT_KTNAME";
    if env::var_os(KEYTAB_VARIABLE).is_some() {
        return Ok(());
    }
    let mut command = Command::new(env::current_exe()?);
    Err(command.args(env::args_os().skip(1)).env(KEYTAB_VARIABLE, keytab).env("KRB5CCNAME", "MEMORY:skep").exec())
}

/// Formats `bound_address` for clients, replacing a wildcard IP address with `localhost`.
fn format_client_address(bound_address: SocketAddr) -> String {
    match bound_address.ip().is_unspecified() {
        true => format!("localhost:{} and at every other name of this host", bound_address.port()),
        false => bound_address.to_string(),
    }
}

/// Raises the soft open-file limit to the hard limit. The usual default of 1,024 would cap the number of clients.
fn raise_file_limit() {
    let maximum = getrlimit(Resource::Nofile).maximum;
    if let Err(cause) = setrlimit(Resource::Nofile, Rlimit { current: maximum, maximum }) {
        tracing::debug!("cannot raise the open file limit: {cause}");
    }
}

fn listen_for_stop_signal() -> io::Result<impl Future<Output = ()> + use<>> {
    let (mut sigterm, mut sigint) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    Ok(async move {
        tokio::select! {
            _ = sigterm.recv() => {}
            _ = sigint.recv() => {}
        }
    })
}

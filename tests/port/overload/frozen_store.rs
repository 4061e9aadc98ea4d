//! Tests the HTTP port while every query to the store is blocked.

use std::io::{self, BufRead, BufReader, Write};
use std::net::TcpStream;
use std::process::{Command, Stdio};
use std::time::Duration;

use super::fetch_page;
use crate::support::*;

/// Uses `NOWAIT`, because waiting for one table while holding another could deadlock with a background task.
const LOCK_ALL_TABLES_SQL: &str = "BEGIN;
    DO $$ BEGIN FOR attempt IN 1..1000 LOOP BEGIN
        EXECUTE (SELECT 'LOCK TABLE ' || string_agg(quote_ident(tablename), ', ') || ' NOWAIT'
            FROM pg_tables WHERE schemaname = current_schema());
        RETURN;
    EXCEPTION WHEN lock_not_available THEN PERFORM pg_sleep(0.01);
    END; END LOOP; RAISE 'the tables are never idle'; END $$;
    SELECT 'locked';";

fn send_request(server: &Server, path: &str) -> TcpStream {
    let mut stream = TcpStream::connect(server.pages_url.trim_start_matches("http://")).unwrap();
    stream.set_read_timeout(Some(Duration::from_secs(25))).unwrap();
    write!(stream, "GET {path} HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n").unwrap();
    stream
}

#[test]
#[ignore = "needs PostgreSQL: run by `make test-all`"]
fn on_postgres_the_pages_port_responds_while_the_store_hangs() {
    let server = Server::start();
    // The locks are released when psql's stdin closes, which a panic also causes.
    let mut command = Command::new("psql");
    command
        .args([server.postgres_url().unwrap(), "-XqtA", "--set", "ON_ERROR_STOP=1"])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped());
    let mut psql = command.spawn().unwrap();
    writeln!(psql.stdin.as_ref().unwrap(), "{LOCK_ALL_TABLES_SQL}").unwrap();
    assert_eq!(BufReader::new(psql.stdout.as_mut().unwrap()).lines().next().unwrap().unwrap(), "locked");

    let expected_responses = [
        ("/", "503", "The catalog is unavailable"),
        ("/readyz", "503", "not responding"),
        ("/metrics", "200", "skep_store_up 0"),
        ("/healthz", "200", "ok"),
    ];
    let requests = expected_responses.iter().cycle().take(120);
    for (stream, (path, status, text)) in Vec::from_iter(requests.map(|case| (send_request(&server, case.0), case))) {
        let response = io::read_to_string(stream).unwrap();
        assert!(response.starts_with(&format!("HTTP/1.1 {status}")) && response.contains(text), "{path}: {response}");
    }
    // 90 requests needed the store, so one thread per request would exceed this bound.
    #[cfg(target_os = "linux")]
    assert!(
        super::get_metric(&server, "process_threads") < 40 + 2 * std::thread::available_parallelism().unwrap().get()
    );

    psql.wait().unwrap();
    wait_until("the pages recover", || fetch_page(&server, "/").starts_with("HTTP/1.1 200"));
}

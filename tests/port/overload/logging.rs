//! A server whose stderr is a pipe that is never read.

use std::io::{self, BufRead, BufReader, Write};
use std::net::TcpStream;
use std::process::{Child, Stdio};
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};
use skep::wire::hive::Database;
use skep::wire::{MessageDecoder, calls};
use tempfile::TempDir;

use crate::support::raw::{build_raw_call, encode_call, read_reply};
use crate::support::{build_skep_command, wait_until};

const UNKNOWN_CALL_MESSAGE: &str = "which Skep does not serve";

struct PipedServer {
    process: Child,
    stream: TcpStream,
    _directory: TempDir,
}

impl PipedServer {
    fn start() -> Self {
        let (directory, mut command) = (TempDir::new().unwrap(), build_skep_command());
        command.args(["serve", "--listen", "127.0.0.1:0", "--http", "off"]).current_dir(&directory);
        let mut process = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let ready_line = BufReader::new(process.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        let stream = TcpStream::connect(ready_line.split_once("thrift://").unwrap().1).unwrap();
        stream.set_read_timeout(Some(Duration::from_secs(30))).unwrap();
        Self { process, stream, _directory: directory }
    }

    /// Makes `line_count` calls of an unknown method, whose escaped name is 1.5 KB in the log.
    fn log_long_lines(&mut self, line_count: usize) {
        let call = build_raw_call(&"\u{1f}".repeat(250), &[0]);
        for _ in 0..line_count {
            self.stream.write_all(&call).unwrap();
            read_reply(&mut self.stream, &mut MessageDecoder::default());
        }
    }

    fn send_sigterm(&self) {
        kill_process(Pid::from_child(&self.process), Signal::TERM).unwrap();
    }
}

impl Drop for PipedServer {
    fn drop(&mut self) {
        self.process.kill().unwrap();
        self.process.wait().unwrap();
    }
}

#[test]
fn writes_and_shutdown_complete_while_stderr_is_full() {
    let mut server = PipedServer::start();
    server.log_long_lines(1000);
    let call = calls::CreateDatabase { database: Database { name: "db".into(), ..Default::default() } };
    server.stream.write_all(&encode_call(&call)).unwrap();
    let reply = read_reply(&mut server.stream, &mut MessageDecoder::default());
    reply.decode_reply::<calls::CreateDatabase>().unwrap().unwrap();
    server.send_sigterm();
    wait_until("the server exits", || server.process.try_wait().unwrap().is_some());
    assert!(server.process.wait().unwrap().success());
}

#[test]
fn each_line_is_written_by_exit_or_reported_as_dropped() {
    const LINE_COUNT: usize = 4000;
    let mut server = PipedServer::start();
    server.log_long_lines(LINE_COUNT);
    server.send_sigterm();
    let log = io::read_to_string(server.process.stderr.take().unwrap()).unwrap();
    let (_, report) = log.rsplit_once("dropped ").unwrap();
    let dropped_count: usize = report.split_once(" log lines").unwrap().0.parse().unwrap();
    // The "stopping" line may also be dropped, if the log queue is full.
    let written_count = log.matches(UNKNOWN_CALL_MESSAGE).count() + log.matches("stopping").count();
    assert_eq!(written_count + dropped_count, LINE_COUNT + 1);
}

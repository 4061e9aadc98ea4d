//! The server's log, on stderr.
//!
//! If stderr is a regular file, lines are written directly. A pipe, socket or terminal can block, so a separate thread
//! writes the lines from a bounded queue. Lines that do not fit in the queue are dropped and counted.

use std::backtrace::{Backtrace, BacktraceStatus};
use std::collections::VecDeque;
use std::io::{self, Write};
use std::sync::Arc;
use std::time::{Duration, Instant};
use std::{panic, thread};

use clap::ValueEnum;
use parking_lot::{Condvar, Mutex, MutexGuard};
use prometheus::IntCounter;
use rustix::fs::{FileType, fstat};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use crate::text::{escape_json_controls, escape_line};

const MAX_QUEUE_BYTES: usize = 4 << 20;
/// The timeout for writing one queued line at exit, after which the remaining lines are discarded.
const FLUSH_STALL_TIMEOUT: Duration = Duration::from_secs(2);
/// The maximum time spent on the queued lines at exit.
const FLUSH_TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Clone, Copy, ValueEnum)]
pub enum LogFormat {
    Text,
    Json,
}

/// Writes the queued lines on drop.
pub struct FlushGuard(Option<Arc<LineQueue>>);

/// Installs the process's logger, which counts the lines that it drops in `dropped_line_count`.
pub fn start_logging(
    level: tracing::Level,
    format: LogFormat,
    dropped_line_count: IntCounter,
) -> io::Result<FlushGuard> {
    let is_file = fstat(io::stderr()).is_ok_and(|status| FileType::from_raw_mode(status.st_mode).is_file());
    let queue = (!is_file).then(|| LineQueue::start(dropped_line_count)).transpose()?;
    let writer = SingleLineWriter { format, queue: queue.clone() };
    let layer =
        tracing_subscriber::fmt::layer().with_writer(move || writer.clone()).with_target(false).with_ansi(false);
    let layer = match format {
        LogFormat::Text => layer.boxed(),
        LogFormat::Json => layer.json().flatten_event(true).boxed(),
    };
    tracing_subscriber::registry().with(layer).with(Targets::new().with_target("skep", level)).init();
    // The default hook writes to stderr directly, so it could block.
    panic::set_hook(Box::new(|panic_info| {
        let backtrace = Some(Backtrace::capture()).filter(|trace| trace.status() == BacktraceStatus::Captured);
        tracing::error!(backtrace = backtrace.map(tracing::field::display), "{panic_info}");
    }));
    Ok(FlushGuard(queue))
}

impl Drop for FlushGuard {
    fn drop(&mut self) {
        if let Some(queue) = &self.0 {
            queue.wait_until_empty();
        }
    }
}

/// Writes each log entry as one line, so that client-supplied text cannot forge a log entry or inject terminal
/// control sequences.
#[derive(Clone)]
struct SingleLineWriter {
    format: LogFormat,
    queue: Option<Arc<LineQueue>>,
}

impl Write for SingleLineWriter {
    fn write(&mut self, entry: &[u8]) -> io::Result<usize> {
        let text = String::from_utf8_lossy(entry);
        let line = match self.format {
            LogFormat::Text => escape_line(text.trim_end_matches('\n')),
            LogFormat::Json => escape_json_controls(text.trim_end_matches('\n')),
        } + "\n";
        match &self.queue {
            Some(queue) => queue.push_line(line.into()),
            None => io::stderr().write_all(line.as_bytes())?,
        }
        Ok(entry.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

struct LineQueue {
    state: Mutex<QueueState>,
    line_pushed: Condvar,
    line_written: Condvar,
    dropped_line_count: IntCounter,
}

#[derive(Default)]
struct QueueState {
    lines: VecDeque<Box<str>>,
    /// The total size of `lines` and of the line that is being written.
    byte_count: usize,
}

impl LineQueue {
    fn start(dropped_line_count: IntCounter) -> io::Result<Arc<Self>> {
        let (state, line_pushed, line_written) = Default::default();
        let queue = Arc::new(Self { state, line_pushed, line_written, dropped_line_count });
        let writer_queue = queue.clone();
        thread::Builder::new().name("log".into()).spawn(move || writer_queue.write_lines())?;
        Ok(queue)
    }

    fn push_line(&self, line: Box<str>) {
        let mut state = self.state.lock();
        if state.byte_count + line.len() > MAX_QUEUE_BYTES {
            return self.dropped_line_count.inc();
        }
        state.byte_count += line.len();
        state.lines.push_back(line);
        drop(state);
        self.line_pushed.notify_one();
    }

    fn write_lines(&self) {
        let (mut state, mut reported_count) = (self.state.lock(), 0);
        loop {
            let Some(line) = state.lines.pop_front() else {
                self.line_pushed.wait(&mut state);
                continue;
            };
            let has_space_for_report = state.byte_count - line.len() < MAX_QUEUE_BYTES / 2;
            MutexGuard::unlocked(&mut state, || {
                // There is nowhere to report a write error.
                let _ = io::stderr().write_all(line.as_bytes());
                let dropped_count = self.dropped_line_count.get();
                if dropped_count > reported_count && has_space_for_report {
                    tracing::error!("dropped {dropped_count} log lines since startup, because the log queue was full");
                    reported_count = dropped_count;
                }
            });
            state.byte_count -= line.len();
            self.line_written.notify_all();
        }
    }

    fn wait_until_empty(&self) {
        let (mut state, deadline) = (self.state.lock(), Instant::now() + FLUSH_TIMEOUT);
        while state.byte_count > 0 && Instant::now() < deadline {
            if self.line_written.wait_for(&mut state, FLUSH_STALL_TIMEOUT).timed_out() {
                return;
            }
        }
    }
}

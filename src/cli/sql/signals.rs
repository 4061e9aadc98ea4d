//! Defers SIGINT and SIGTERM until the running statement has released its lock.
//!
//! The first signal during a statement cancels a pending lock request. A statement that has acquired its lock runs to
//! completion, so that a Paimon schema file and its metastore table stay consistent. A second signal exits immediately.

use std::time::Duration;
use std::{io, process, thread};

use parking_lot::Mutex;
use tokio::signal::unix::{SignalKind, signal};

/// The delay before the user is notified that a signal is deferred.
const NOTICE_DELAY: Duration = Duration::from_secs(1);

static STATE: Mutex<State> = Mutex::new(State { is_statement_running: false, pending_signal: None });

struct State {
    is_statement_running: bool,
    pending_signal: Option<SignalKind>,
}

/// The scope that SIGINT terminates.
#[derive(Clone, Copy, PartialEq)]
pub enum InterruptScope {
    Process,
    /// Only the shell's current input is cancelled.
    Input,
}

/// Starts the thread that handles signals.
pub fn install_handler(scope: InterruptScope) -> io::Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let (mut interrupts, mut terminations) = {
        let _context = runtime.enter();
        (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?)
    };
    let handle_signals = async move {
        loop {
            tokio::select! {
                _ = interrupts.recv() => handle_signal(SignalKind::interrupt(), scope),
                _ = terminations.recv() => handle_signal(SignalKind::terminate(), scope),
            }
            tokio::spawn(async {
                tokio::time::sleep(NOTICE_DELAY).await;
                if is_signal_pending() && STATE.lock().is_statement_running {
                    eprintln!("Finishing the statement, to release its lock. Press Ctrl-C again to exit now.");
                }
            });
        }
    };
    thread::Builder::new().name("signals".into()).spawn(move || runtime.block_on(handle_signals))?;
    Ok(())
}

fn handle_signal(kind: SignalKind, scope: InterruptScope) {
    let mut state = STATE.lock();
    let is_deferred = match state.is_statement_running {
        true => state.pending_signal.is_none(),
        false => !ends_process(kind, scope),
    };
    if !is_deferred {
        exit_for_signal(kind);
    }
    state.pending_signal = Some(kind);
}

fn ends_process(kind: SignalKind, scope: InterruptScope) -> bool {
    scope == InterruptScope::Process || kind != SignalKind::interrupt()
}

/// Exits with status 128 plus the signal number of `kind`, following the shell convention.
fn exit_for_signal(kind: SignalKind) -> ! {
    process::exit(128 + kind.as_raw_value())
}

/// Runs `run_statement` with signals deferred.
pub fn defer_signals<T>(run_statement: impl FnOnce() -> T) -> T {
    STATE.lock().is_statement_running = true;
    let outcome = run_statement();
    STATE.lock().is_statement_running = false;
    outcome
}

pub fn is_signal_pending() -> bool {
    STATE.lock().pending_signal.is_some()
}

/// Clears the pending signal, if any, and exits if that signal terminates the process in `scope`.
pub fn deliver_pending_signal(scope: InterruptScope) {
    if let Some(kind) = STATE.lock().pending_signal.take().filter(|kind| ends_process(*kind, scope)) {
        exit_for_signal(kind);
    }
}

//! A client that sends each call to a random server, and records the call in the history.

use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::atomic::{AtomicBool, AtomicI64, AtomicU64, Ordering};
use std::time::Instant;

use parking_lot::Mutex;
use skep::wire::calls::Exception;
use skep::wire::{self, Client, ClientError};

use super::history::{Call, Change, History, Interval, Listing, Outcome, Time};
use super::random::Random;

/// The messages of the precondition failures that concurrent clients cause.
const REJECTION_MESSAGES: [&str; 4] =
    ["does not exist", "already exists", "The table has been modified", "is not empty"];

/// The state that the clients and the fault injector share.
pub struct Run {
    started_at: Instant,
    pub history: Mutex<History>,
    /// The URI of each server that accepts new calls, by process id.
    pub endpoints: Mutex<BTreeMap<u32, String>>,
    /// The users whose lock may still exist, because their `lock` or `unlock` call failed.
    pub abandoned_lock_users: Mutex<HashSet<String>>,
    /// The highest event id that any client has read.
    pub last_event_id: AtomicI64,
    pub is_stopped: AtomicBool,
    next_tag: AtomicU64,
}

impl Run {
    pub fn start() -> Self {
        Self {
            started_at: Instant::now(),
            history: Mutex::default(),
            endpoints: Mutex::default(),
            abandoned_lock_users: Mutex::default(),
            last_event_id: AtomicI64::default(),
            is_stopped: AtomicBool::default(),
            next_tag: AtomicU64::new(1),
        }
    }

    pub fn get_time(&self) -> Time {
        self.started_at.elapsed().as_micros() as Time
    }

    pub fn allocate_tag(&self) -> u64 {
        self.next_tag.fetch_add(1, Ordering::Relaxed)
    }
}

pub struct Session<'a> {
    pub run: &'a Run,
    pub random: Random,
    /// Separate from `random`, so that the set of available servers does not affect the choice of operations.
    server_random: Random,
    clients: HashMap<u32, Client>,
}

impl<'a> Session<'a> {
    pub fn new(run: &'a Run, seed: u64, number: usize) -> Self {
        let (random, server_random) = (Random::new(seed, 2 * number + 1), Random::new(seed, 2 * number + 2));
        Self { run, random, server_random, clients: HashMap::new() }
    }

    /// Sends `call`, which appends `changes` to the log. Returns its output if it is acknowledged.
    pub fn write<C: wire::Call>(&mut self, call: &C, changes: Vec<Change>) -> Option<C::Output> {
        self.send_call(C::METHOD.name, call, changes).1.ok()
    }

    /// Sends `call`, which appends nothing to the log. Returns its output if it is acknowledged.
    pub fn call<C: wire::Call>(&mut self, call: &C) -> Option<C::Output> {
        self.write(call, Vec::new())
    }

    /// Sends `call`, and records the entries of its output as the listing of `prefix`. The keys that `to_entries`
    /// returns are relative to `prefix`. The listing of a nonexistent object is empty.
    pub fn read_listing<C: wire::Call>(
        &mut self,
        call: &C,
        prefix: String,
        to_entries: impl FnOnce(&C::Output) -> Vec<(String, String)>,
    ) -> Option<C::Output> {
        let (interval, result) = self.send_call(C::METHOD.name, call, Vec::new());
        let entries = match &result {
            Ok(output) => to_entries(output),
            Err(Outcome::Rejected) => Vec::new(),
            Err(_) => return None,
        };
        let entry_count = entries.len();
        let entries = BTreeMap::from_iter(entries.into_iter().map(|(key, value)| (format!("{prefix}{key}"), value)));
        assert_eq!(entries.len(), entry_count, "the listing of {prefix} has a duplicate");
        self.run.history.lock().listings.push(Listing { interval, prefix, entries });
        result.ok()
    }

    /// Sends `call`, and records it as `operation`.
    pub fn send_call<C: wire::Call>(
        &mut self,
        operation: &'static str,
        call: &C,
        changes: Vec<Change>,
    ) -> (Interval, Result<C::Output, Outcome>) {
        let endpoints = Vec::from_iter(self.run.endpoints.lock().clone());
        let (pid, uri) = self.server_random.choose_item(&endpoints);
        let start = self.run.get_time();
        let result = match self.clients.entry(*pid) {
            Entry::Occupied(entry) => entry.into_mut().call(call),
            Entry::Vacant(entry) => Client::connect(uri).and_then(|client| entry.insert(client).call(call)),
        };
        let (interval, result) = (Interval { start, end: self.run.get_time() }, result.map_err(classify_error));
        let outcome = result.as_ref().err().cloned().unwrap_or(Outcome::Acknowledged);
        if outcome == Outcome::Disconnected {
            self.clients.remove(pid);
        }
        self.run.history.lock().calls.push(Call { operation, pid: *pid, interval, outcome, changes });
        (interval, result)
    }
}

fn classify_error(error: ClientError) -> Outcome {
    let message = error.to_string();
    // No lock expires during a run, so a missing lock is not a rejection.
    let is_rejection = REJECTION_MESSAGES.iter().any(|text| message.contains(text))
        && !message.contains("PostgreSQL")
        && error.exception() != Some(Exception::NoSuchLock);
    match error {
        ClientError::Unreachable { .. } | ClientError::ClosedBeforeReply(_) | ClientError::ConnectionLost(_) => {
            Outcome::Disconnected
        }
        _ if is_rejection => Outcome::Rejected,
        _ if message.to_lowercase().contains("nothing was changed") => Outcome::Aborted(message),
        _ => Outcome::Unknown(message),
    }
}

//! Counts how many times a call waits for PostgreSQL.
//!
//! The relay withholds all replies until PostgreSQL has answered every request and every thread of the server is
//! waiting. If the client has no reply by then, the relay releases the replies, which counts as one round trip.
//! Regardless of timing, pipelined statements therefore count once, and an unawaited statement does not count. A
//! background task can only increase a count.

use std::io::Write;
use std::net::TcpStream;
use std::thread::{scope, sleep};
use std::time::{Duration, Instant};

use skep::wire::Call;

use super::relay::Relay;
use crate::support::*;

const POLL_INTERVAL: Duration = Duration::from_micros(200);
const CALL_TIMEOUT: Duration = Duration::from_mins(2);
/// The time before a measurement in which the server finishes the deferred work of earlier calls.
const SETTLING_TIME: Duration = Duration::from_millis(25);
/// The timeout of a pending request, which may be waiting for a lock held by a session whose replies are withheld.
const PENDING_REQUEST_TIMEOUT: Duration = Duration::from_secs(1);

pub struct Measurement {
    pub round_trip_count: usize,
    /// Whether all statements were already prepared.
    pub is_warm: bool,
}

pub struct Meter {
    server: Server,
    relay: Relay,
    stream: TcpStream,
}

impl Meter {
    pub fn start() -> Self {
        let mut relay = Relay::bind(&create_postgres_store().expect("SKEP_TEST_POSTGRES is set"));
        let url = relay.url.clone();
        let server = scope(|threads| {
            let startup_thread = threads.spawn(|| Server::start_on_postgres(&url));
            forward_until(&mut relay, |_| startup_thread.is_finished());
            startup_thread.join().unwrap()
        });
        Self { stream: raw::connect(&server), server, relay }
    }

    /// Runs `call` without measuring it.
    pub fn call<C: Call>(&mut self, call: &C) -> C::Output {
        self.stream.write_all(&raw::encode_call(call)).unwrap();
        forward_until(&mut self.relay, |_| raw::is_readable(&self.stream));
        raw::read_output::<C>(&mut self.stream)
    }

    pub fn measure(&mut self, call: &impl Call) -> Measurement {
        self.measure_with_output(call).0
    }

    pub fn measure_with_output<C: Call>(&mut self, call: &C) -> (Measurement, C::Output) {
        let settled_at = Instant::now() + SETTLING_TIME;
        forward_until(&mut self.relay, |relay| {
            Instant::now() > settled_at && !relay.has_pending_requests() && self.server.is_idle() && !relay.poll()
        });
        let (old_prepare_count, deadline) = (self.relay.prepare_count, Instant::now() + CALL_TIMEOUT);
        self.stream.write_all(&raw::encode_call(call)).unwrap();
        let mut round_trip_count = 0;
        while self.wait_until_blocked(deadline) {
            self.relay.release_replies();
            round_trip_count += 1;
        }
        let is_warm = self.relay.prepare_count == old_prepare_count;
        (Measurement { round_trip_count, is_warm }, raw::read_output::<C>(&mut self.stream))
    }

    /// Returns true once the server needs a withheld reply to continue, or false once it has replied to the client.
    fn wait_until_blocked(&mut self, deadline: Instant) -> bool {
        let started_at = Instant::now();
        loop {
            assert!(Instant::now() < deadline, "the call did not return within {CALL_TIMEOUT:?}");
            let is_answered = !self.relay.has_pending_requests() || started_at.elapsed() > PENDING_REQUEST_TIMEOUT;
            let is_waiting = is_answered && self.relay.has_withheld_replies() && self.server.is_idle();
            // The sockets are checked after the threads, to include all that the server wrote before it became idle.
            let has_io = self.relay.poll();
            if raw::is_readable(&self.stream) {
                return false;
            }
            if is_waiting && !has_io {
                return true;
            }
            sleep(POLL_INTERVAL);
        }
    }
}

/// Forwards requests and replies without delay until `condition` is true.
fn forward_until(relay: &mut Relay, mut condition: impl FnMut(&mut Relay) -> bool) {
    let deadline = Instant::now() + CALL_TIMEOUT;
    loop {
        let has_io = relay.poll();
        relay.release_replies();
        if !has_io {
            if condition(relay) {
                return;
            }
            sleep(POLL_INTERVAL);
        }
        assert!(Instant::now() < deadline, "timed out after {CALL_TIMEOUT:?} waiting for the server");
    }
}

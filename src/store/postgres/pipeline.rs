//! The requests in flight on one connection. The calling thread performs the I/O, so a call needs no thread switch.
//!
//! The first failure is latched, because PostgreSQL runs no later statement of the transaction.

use std::collections::VecDeque;
use std::future::poll_fn;
use std::pin::pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use futures::FutureExt;
use futures::future::{BoxFuture, maybe_done};
use tokio::runtime::{self, Runtime};
use tokio::task::yield_now;
use tokio::time::timeout;
use tokio_postgres::Client;
use tokio_postgres::error::SqlState;

use super::Address;
use super::connect::connect;
use super::error::format_error;
use crate::store::{Error, Health, Result};

/// The timeout for a reply. TCP detects an unreachable host sooner.
const REPLY_TIMEOUT: Duration = Duration::from_secs(60);
/// How long a corruption report lasts. PostgreSQL can be repaired, or fail over, while Skep runs.
const CORRUPTION_TTL: Duration = Duration::from_secs(60);

pub type Reply<T> = Result<T, tokio_postgres::Error>;

pub struct Pipeline {
    pub reply_timeout: Duration,
    requests: Requests,
    reactor: Reactor,
}

struct Requests {
    /// Performs the socket I/O. `None` once the connection is closed.
    driver: Option<BoxFuture<'static, Reply<()>>>,
    unawaited: VecDeque<BoxFuture<'static, Reply<()>>>,
    failure: Option<Error>,
    /// Whether PostgreSQL has rejected an unawaited statement, which aborts the transaction.
    is_aborted: bool,
    health: Arc<Health>,
}

/// A Tokio runtime that can be dropped in any context, including a task of another runtime.
struct Reactor(Option<Runtime>);

impl Reactor {
    fn block_on<T>(&self, future: impl Future<Output = T>) -> T {
        self.0.as_ref().expect("the runtime is set until drop").block_on(future)
    }
}

impl Drop for Reactor {
    fn drop(&mut self) {
        self.0.take().into_iter().for_each(Runtime::shutdown_background);
    }
}

impl Requests {
    fn record_failure(&mut self, error: &tokio_postgres::Error) -> Error {
        let has_code = |codes: [SqlState; 2]| error.code().is_some_and(|code| codes.contains(code));
        if has_code([SqlState::DATA_CORRUPTED, SqlState::INDEX_CORRUPTED]) {
            self.health.report_corruption(&format_error(error), Some(CORRUPTION_TTL));
        }
        let is_contention = has_code([SqlState::LOCK_NOT_AVAILABLE, SqlState::T_R_DEADLOCK_DETECTED]);
        let build_error = if is_contention { Error::Contention } else { Error::Aborted };
        self.failure.get_or_insert_with(|| build_error(format!("PostgreSQL: {}", format_error(error)))).clone()
    }

    /// Performs pending I/O. Returns `Ready` once every unawaited request has a reply.
    fn poll(&mut self, context: &mut Context) -> Poll<()> {
        if let Some(Poll::Ready(driver_result)) = self.driver.as_mut().map(|driver| driver.poll_unpin(context)) {
            self.driver = None;
            let _ = driver_result.map_err(|error| self.record_failure(&error));
        }
        while let Some(oldest_request) = self.unawaited.front_mut() {
            let reply = std::task::ready!(oldest_request.poll_unpin(context));
            self.unawaited.pop_front();
            self.is_aborted |= reply.as_ref().is_err_and(|error| error.as_db_error().is_some());
            let _ = reply.map_err(|error| self.record_failure(&error));
        }
        Poll::Ready(())
    }
}

impl Pipeline {
    pub fn connect(address: &Address, health: Arc<Health>) -> Result<(Client, Self), String> {
        let runtime = runtime::Builder::new_current_thread().enable_all().build().map_err(|error| error.to_string())?;
        let reactor = Reactor(Some(runtime));
        let (client, driver) = reactor.block_on(connect(address))?;
        let requests =
            Requests { driver: Some(driver), unawaited: VecDeque::new(), failure: None, is_aborted: false, health };
        Ok((client, Self { reply_timeout: REPLY_TIMEOUT, requests, reactor }))
    }

    /// Whether the connection is open and has no recorded failure. Requires no round trip.
    pub fn is_healthy(&mut self) -> bool {
        // Yielding lets the runtime poll the socket.
        self.reactor.block_on(yield_now());
        self.flush();
        self.requests.driver.is_some() && self.requests.failure.is_none()
    }

    pub fn is_aborted(&self) -> bool {
        self.requests.is_aborted
    }

    pub fn check_failure(&self) -> Result<()> {
        self.requests.failure.clone().map_or(Ok(()), Err)
    }

    /// Clears the latched failure, so that the connection can run another transaction. Every request has a reply by
    /// the time that a failure is observed, unless the connection is closed.
    pub fn clear_failure(&mut self) {
        (self.requests.failure, self.requests.is_aborted) = (None, false);
    }

    pub fn close(&mut self) {
        self.requests.driver = None;
    }

    /// Enqueues `request`. It is sent by the next `flush` or `exchange`.
    pub fn enqueue(&mut self, mut request: BoxFuture<'static, Reply<()>>) -> Result<()> {
        // The first poll fixes the request's position in the pipeline.
        match request.poll_unpin(&mut Context::from_waker(Waker::noop())) {
            Poll::Ready(reply) => reply.map_err(|error| self.requests.record_failure(&error)),
            Poll::Pending => {
                self.requests.unawaited.push_back(request);
                Ok(())
            }
        }
    }

    /// Performs pending I/O without blocking.
    pub fn flush(&mut self) {
        let _ = self.reactor.block_on(poll_fn(|context| Poll::Ready(self.requests.poll(context))));
    }

    /// Sends `request` unless a failure is latched, and waits for its reply and all earlier replies.
    pub fn exchange<T>(&mut self, request: impl Future<Output = Reply<T>>) -> Result<T> {
        self.check_failure()?;
        let (requests, mut request) = (&mut self.requests, pin!(maybe_done(request)));
        let completion = poll_fn(|context| {
            // The first poll enqueues `request`, so that it is sent in one packet with the earlier requests.
            let _ = request.as_mut().poll(context);
            std::task::ready!(requests.poll(context));
            request.as_mut().poll(context)
        });
        let is_complete = self.reactor.block_on(async { timeout(self.reply_timeout, completion).await }).is_ok();
        let Some(reply) = request.take_output().filter(|_| is_complete) else {
            requests.driver = None;
            let timeout_error = Error::Aborted(format!("PostgreSQL did not reply within {:?}", self.reply_timeout));
            return Err(requests.failure.get_or_insert(timeout_error).clone());
        };
        let value = reply.map_err(|error| requests.record_failure(&error))?;
        self.check_failure().map(|()| value)
    }
}

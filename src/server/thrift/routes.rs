//! The dispatch table, which maps a method's name to its handler, its class and its required role.

use std::collections::HashMap;
use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Instant;

use super::exceptions::build_failure;
use crate::catalog::{Error, Result};
use crate::server::admission::CallClass;
use crate::server::auth::Role;
use crate::server::metrics::CallStatus;
use crate::server::session::Session;
use crate::wire::calls::{Exception, METHODS};
use crate::wire::{Call, DecodeError, EncodedMessage, Failure, Message, Method, PartitionList, Spliced};

/// The maximum request size of a short call. A larger look-up runs as a read, and a larger lock call as a write.
const MAX_SHORT_REQUEST_BYTES: usize = 16 << 10;

type Handler = Box<dyn Fn(&mut Session, &mut Message) -> Result<EncodedMessage> + Send + Sync>;

struct Route {
    method: &'static Method,
    role: Role,
    class: CallClass,
    uses_store: bool,
    handler: Handler,
    /// The index of `method` in `METHODS`.
    method_index: usize,
}

#[derive(Default)]
pub(in crate::server) struct Routes(HashMap<&'static str, Route>);

impl Routes {
    /// Registers a method that uses neither the store nor a filesystem, and can safely run twice.
    pub fn add_inline<C: Call, R: Into<Spliced<C::Output>>>(
        &mut self,
        role: Role,
        serve_call: impl Fn(&mut Session, C) -> Result<R> + Send + Sync + 'static,
    ) {
        self.insert_route(CallClass::Lookup, false, role, serve_call);
    }

    /// Registers a method that only reads a few rows by name. It runs inline if the store is local.
    pub fn add_lookup<C: Call, R: Into<Spliced<C::Output>>>(
        &mut self,
        role: Role,
        serve_call: impl Fn(&mut Session, C) -> Result<R> + Send + Sync + 'static,
    ) {
        self.insert_route(CallClass::Lookup, true, role, serve_call);
    }

    /// Registers any other method that changes nothing.
    pub fn add_read<C: Call, R: Into<Spliced<C::Output>>>(
        &mut self,
        role: Role,
        serve_call: impl Fn(&mut Session, C) -> Result<R> + Send + Sync + 'static,
    ) {
        self.insert_route(CallClass::Read, true, role, serve_call);
    }

    /// Registers a method that may change the catalog or its files.
    pub fn add_write<C: Call, R: Into<Spliced<C::Output>>>(
        &mut self,
        role: Role,
        serve_call: impl Fn(&mut Session, C) -> Result<R> + Send + Sync + 'static,
    ) {
        self.insert_route(CallClass::Write, true, role, serve_call);
    }

    /// Registers a method that requests, checks or releases a lock.
    pub fn add_lock<C: Call, R: Into<Spliced<C::Output>>>(
        &mut self,
        role: Role,
        serve_call: impl Fn(&mut Session, C) -> Result<R> + Send + Sync + 'static,
    ) {
        self.insert_route(CallClass::Lock, true, role, serve_call);
    }

    /// Registers a method that only renews a lock.
    pub fn add_heartbeat<C: Call, R: Into<Spliced<C::Output>>>(
        &mut self,
        role: Role,
        serve_call: impl Fn(&mut Session, C) -> Result<R> + Send + Sync + 'static,
    ) {
        self.insert_route(CallClass::Heartbeat, true, role, serve_call);
    }

    fn insert_route<C: Call, R: Into<Spliced<C::Output>>>(
        &mut self,
        class: CallClass,
        uses_store: bool,
        role: Role,
        serve_call: impl Fn(&mut Session, C) -> Result<R> + Send + Sync + 'static,
    ) {
        let handler: Handler = Box::new(move |session, message| {
            let call =
                message.take_arguments::<C>().map_err(|cause| reject_malformed_call(session, C::METHOD, &cause))?;
            session.recorder.set_subject(call.subject());
            let result = serve_call(session, call)?.into();
            Ok(match class {
                CallClass::Lookup | CallClass::LargeLookup | CallClass::Read => message.build_reply(result),
                CallClass::Heartbeat | CallClass::Lock | CallClass::Write => message.build_committed_reply(result),
            }?)
        });
        self.insert_handler(C::METHOD, class, uses_store, role, handler);
    }

    /// Like `add_write`, for a method with a list of partitions at the nested field ids `path`. The list is empty
    /// in the call, and is passed separately.
    pub fn add_with_partitions<C: Call, R: Into<Spliced<C::Output>>>(
        &mut self,
        role: Role,
        path: &'static [i16],
        serve_call: impl Fn(&mut Session, C, PartitionList) -> Result<R> + Send + Sync + 'static,
    ) {
        let handler: Handler = Box::new(move |session, message| {
            let arguments = message.take_partition_arguments::<C>(path);
            let (call, partitions) = arguments.map_err(|cause| reject_malformed_call(session, C::METHOD, &cause))?;
            session.recorder.set_subject(call.subject());
            Ok(message.build_committed_reply(serve_call(session, call, partitions)?.into())?)
        });
        self.insert_handler(C::METHOD, CallClass::Write, true, role, handler);
    }

    fn insert_handler(
        &mut self,
        method: &'static Method,
        class: CallClass,
        uses_store: bool,
        role: Role,
        handler: Handler,
    ) {
        let method_index = METHODS
            .iter()
            .position(|declared_method| declared_method.name == method.name)
            .expect("every method is in METHODS");
        self.0.insert(method.name, Route { method, role, class, uses_store, handler, method_index });
    }

    /// Returns the class of the call in `message`, and whether it uses the store.
    pub fn classify_call(&self, message: &Message) -> (CallClass, bool) {
        let Some(route) = self.0.get(message.method()) else { return (CallClass::Lookup, false) };
        let class = match route.class {
            class if message.size() <= MAX_SHORT_REQUEST_BYTES => class,
            CallClass::Lookup | CallClass::LargeLookup | CallClass::Read => CallClass::Read,
            CallClass::Heartbeat | CallClass::Lock | CallClass::Write => CallClass::Write,
        };
        (class, route.uses_store)
    }

    /// Records a call that waited for the queue timeout, and returns its error reply, or `None` if it is one-way.
    pub fn fail_call(
        &self,
        session: &mut Session,
        message: &Message,
        error: &Error,
    ) -> io::Result<Option<EncodedMessage>> {
        tracing::error!(peer = %session.peer, "{}: {error}", message.method());
        if let Some(route) = self.0.get(message.method()) {
            let (user, elapsed) = (&session.catalog.caller().user, session.context.options.queue_timeout);
            session.recorder.record_call(route.method_index, user, elapsed, CallStatus::Failed);
        }
        self.reject_call(message, &error.to_string())
    }

    /// Returns an error reply with `cause` without running the call, or `None` if the call is one-way.
    pub fn reject_call(&self, message: &Message, cause: &str) -> io::Result<Option<EncodedMessage>> {
        let method = self.0.get(message.method()).map(|route| route.method);
        let reply = message.build_error_reply(
            method.map_or(&[], |method| method.throws),
            &Failure::Thrown(Exception::Meta, cause.into()),
        )?;
        Ok((!method.is_some_and(|method| method.oneway) && !message.is_oneway()).then_some(reply))
    }

    /// Runs a call. Returns its reply, or `None` if the call is one-way.
    pub fn dispatch(&self, session: &mut Session, mut message: Message) -> io::Result<Option<EncodedMessage>> {
        let Some(Route { method, role, handler, method_index, .. }) = self.0.get(message.method()) else {
            tracing::info!(peer = %session.peer, "a client called {:?}, which Skep does not serve", message.method());
            session.recorder.record_unknown_call();
            let failure = Failure::UnknownMethod(format!("Invalid method name: '{}'", message.method()));
            return (!message.is_oneway()).then(|| message.build_error_reply(&[], &failure)).transpose();
        };
        let start_time = Instant::now();
        let run_handler = || session.require_role(*role, method.name).and_then(|()| handler(session, &mut message));
        let result = catch_unwind(AssertUnwindSafe(run_handler));
        let status = match &result {
            Ok(Ok(_)) => CallStatus::Succeeded,
            Ok(Err(error)) if error.is_store_failure() => CallStatus::Failed,
            Err(_) => CallStatus::Failed,
            Ok(Err(_)) => CallStatus::Refused,
        };
        let result =
            result.unwrap_or_else(|_| Err(Error::internal("the server panicked while serving the call: see its log")));
        let (peer, elapsed) = (session.peer, start_time.elapsed());
        session.recorder.record_call(*method_index, &session.catalog.caller().user, elapsed, status);
        let reply = match result {
            Ok(reply) => {
                tracing::debug!(%peer, ?elapsed, "{}", method.name);
                reply
            }
            Err(error) => {
                let failure = build_failure(method, &error);
                if error.is_store_failure() {
                    tracing::error!(%peer, "{}: {failure}", method.name);
                } else {
                    tracing::debug!(%peer, ?elapsed, "{}: {failure}", method.name);
                }
                message.build_error_reply(method.throws, &failure)?
            }
        };
        Ok((!method.oneway && !message.is_oneway()).then_some(reply))
    }
}

fn reject_malformed_call(session: &Session, method: &Method, cause: &DecodeError) -> Error {
    tracing::warn!(peer = %session.peer, "rejected a malformed call of {}: {cause}", method.name);
    Error::InvalidRequest(format!("the call is malformed: {cause}"))
}

#[cfg(test)]
mod tests {
    use crate::wire::calls::METHODS;

    #[test]
    fn every_declared_method_is_served() {
        let routes = &crate::server::thrift::methods::ROUTES;
        let unserved_methods: Vec<_> =
            METHODS.iter().map(|method| method.name).filter(|name| !routes.0.contains_key(name)).collect();
        assert_eq!(unserved_methods, [""; 0]);
    }
}

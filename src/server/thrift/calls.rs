//! Runs a Thrift call from any transport: inline if it is a small look-up, and otherwise as blocking work.

use std::io;
use std::sync::Arc;

use tokio::task::block_in_place;

use super::large_lookups::LargeLookups;
use super::methods::ROUTES;
use crate::server::admission::CallClass;
use crate::server::budget::{Budget, Reservation, UNCOUNTED_BYTES};
use crate::server::context::Context;
use crate::server::session::Session;
use crate::wire::{EncodedMessage, Message};

/// The number of bytes of a reply that are expanded and sent at a time.
pub const REPLY_CHUNK_BYTES: usize = 256 << 10;
/// The maximum size of a reply that is charged to `Context::lookup_budget`.
const MAX_LOOKUP_REPLY_BYTES: usize = 1 << 20;
/// After a call whose request and reply exceed this size, freed memory is returned to the operating system.
const LARGE_CALL_BYTES: usize = 512 << 10;

static LARGE_LOOKUPS: LargeLookups = LargeLookups::new();

pub(in crate::server) struct Reply {
    pub message: EncodedMessage,
    /// Accounts for the memory of `message`, and must be held until it is sent. `None` for a small reply.
    pub reservation: Option<Reservation<Arc<Budget>>>,
}

/// Runs `call` and returns its reply, or `None` if `call` is one-way. `_reservation` accounts for the request's memory
/// until the call ends.
pub(in crate::server) async fn run_call(
    context: &Context,
    session: &mut Session,
    call: Message,
    _reservation: Reservation<&Budget>,
) -> io::Result<Option<Reply>> {
    let (class, uses_store) = ROUTES.classify_call(&call);
    if class != CallClass::Lookup {
        return run_blocking_call(context, session, call, class).await;
    }
    if LARGE_LOOKUPS.contains_call(&call) {
        let reply = run_blocking_call(context, session, call.clone(), CallClass::LargeLookup).await?;
        if reply.as_ref().is_some_and(|reply| reply.message.size() <= MAX_LOOKUP_REPLY_BYTES) {
            LARGE_LOOKUPS.remove_call(&call);
        }
        return Ok(reply);
    }
    let Some(message) = run_lookup(context, session, call.clone(), uses_store).await? else { return Ok(None) };
    if message.size() > MAX_LOOKUP_REPLY_BYTES {
        LARGE_LOOKUPS.insert_call(&call);
    }
    match try_reserve_lookup_reply(context, message) {
        Some(reply) => Ok(Some(reply)),
        // Holding the reply while it waits for memory would exceed the budget, so the look-up runs again as a read.
        None => run_blocking_call(context, session, call, CallClass::Read).await,
    }
}

async fn run_lookup(
    context: &Context,
    session: &mut Session,
    call: Message,
    uses_store: bool,
) -> io::Result<Option<EncodedMessage>> {
    if !uses_store || session.catalog.has_low_latency_reads() {
        return ROUTES.dispatch(session, call);
    }
    match context.admission.admit_call(CallClass::Lookup, call.get_max_decoded_size()).await {
        Ok(_permit) => block_in_place(|| ROUTES.dispatch(session, call)),
        Err(error) => ROUTES.fail_call(session, &call, &error),
    }
}

async fn run_blocking_call(
    context: &Context,
    session: &mut Session,
    call: Message,
    class: CallClass,
) -> io::Result<Option<Reply>> {
    let cancellation = &session.catalog.caller().cancellation;
    let _registration = matches!(class, CallClass::LargeLookup | CallClass::Read).then(|| {
        let socket_watcher = session.socket_watcher.clone();
        context.active_reads.register_read(session.connection_id, session.peer, socket_watcher, cancellation.clone())
    });
    let admission_result = context.admission.admit_call(class, call.get_max_decoded_size()).await;
    let _permit = match admission_result {
        Ok(_) if cancellation.is_cancelled() => return Err(io::ErrorKind::ConnectionReset.into()),
        Ok(permit) => permit,
        Err(error) => {
            let message = ROUTES.fail_call(session, &call, &error)?;
            return Ok(message.map(|message| Reply { message, reservation: None }));
        }
    };
    block_in_place(|| {
        let request_size = call.size();
        let reply = ROUTES.dispatch(session, call)?.map(|message| reserve_reply(context, message));
        // The allocator caches freed memory per thread, and successive calls run on different threads.
        if request_size + reply.as_ref().map_or(0, |reply| reply.message.size()) > LARGE_CALL_BYTES {
            mimalloc::collect(true);
        }
        Ok(reply)
    })
}

/// Moves a large `message` to a temporary file, and reserves its remaining memory even if that exceeds the budget.
fn reserve_reply(context: &Context, mut message: EncodedMessage) -> Reply {
    let reservation = (message.size() > UNCOUNTED_BYTES).then(|| {
        message.spill_to_disk();
        context.budget.reserve_owned(get_sending_memory(&message))
    });
    Reply { message, reservation }
}

/// Reserves the memory of a look-up's reply, or returns `None` if the reservation would have to wait.
fn try_reserve_lookup_reply(context: &Context, message: EncodedMessage) -> Option<Reply> {
    if message.size() <= UNCOUNTED_BYTES {
        return Some(Reply { message, reservation: None });
    }
    if message.size() <= MAX_LOOKUP_REPLY_BYTES && context.lookup_budget.has_capacity() {
        let reservation = Some(context.lookup_budget.reserve_owned(get_sending_memory(&message)));
        return Some(Reply { message, reservation });
    }
    let _permit = context.admission.try_admit_read()?;
    Some(block_in_place(|| reserve_reply(context, message)))
}

fn get_sending_memory(message: &EncodedMessage) -> usize {
    message.get_memory_size() + message.size().min(REPLY_CHUNK_BYTES)
}

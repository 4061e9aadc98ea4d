//! Handlers for the notification log methods.

use std::ops::ControlFlow;

use crate::catalog::{Catalog, Result};
use crate::server::auth::Role::{Reader, Writer};
use crate::server::thrift::event_message;
use crate::server::thrift::names::normalize_names;
use crate::server::thrift::routes::Routes;
use crate::wire::calls::*;
use crate::wire::hive::*;
use crate::wire::{ListBuilder, Spliced};

/// The maximum total size of the event messages in a reply, well below clients' size limit. Clients fetch the remaining
/// events in later calls. A larger message is sent alone.
const MAX_REPLY_BYTES: usize = 32 << 20;

pub(super) fn register_routes(routes: &mut Routes) {
    routes.add_lookup(Reader, |session, _: GetCurrentNotificationEventId| {
        Ok(CurrentNotificationEventId { event_id: session.catalog.get_last_event_id()? })
    });
    routes.add_read(Reader, |session, call: GetNextNotification| {
        Ok(list_events(&session.catalog, &call.request)?.into_field(NotificationEventResponse::EVENTS_FIELD))
    });
    routes.add_read(Reader, |session, call: GetNotificationEventsCount| {
        Ok(NotificationEventsCountResponse { events_count: session.catalog.count_events(&call.request)? })
    });
    routes.add_write(Writer, |session, call: FireListenerEvent| {
        Ok(FireEventResponse { event_ids: session.catalog.fire_event(normalize_names(call.request)?)? })
    });
}

fn list_events(catalog: &Catalog, request: &NotificationEventRequest) -> Result<Spliced<Vec<NotificationEvent>>> {
    let limit = request.max_events.filter(|count| *count > 0).map_or(usize::MAX, |count| count as usize);
    let (mut events, mut byte_count) = (ListBuilder::default(), 0);
    catalog.for_each_event(request, |mut event| {
        let message = event_message::render_message(&mut event)?;
        byte_count += message.len();
        if byte_count > MAX_REPLY_BYTES && events.count() > 0 {
            return Ok(ControlFlow::Break(()));
        }
        events.push(&NotificationEvent {
            event_id: event.id,
            event_time: event.time,
            event_type: event.row.action.into(),
            cat_name: event.row.catalog.map(String::from),
            db_name: event.row.database.map(String::from),
            table_name: event.row.table.map(String::from),
            message,
            message_format: Some(event_message::FORMAT.into()),
        })?;
        let is_full = events.count() >= limit || byte_count >= MAX_REPLY_BYTES;
        Ok(if is_full { ControlFlow::Break(()) } else { ControlFlow::Continue(()) })
    })?;
    Ok(events.finish())
}

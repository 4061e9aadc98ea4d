//! Reads request bodies and streams response bodies, enforcing the size limit, the memory budget and the stall timeout.

use std::io::{self, Read};

use axum::body::{Body, HttpBody};
use axum::http::StatusCode;
use axum::http::header::CONTENT_LENGTH;
use axum::response::{IntoResponse, Response};
use bytes::BytesMut;
use futures::stream;
use http_body_util::BodyExt;

use super::rejection::Rejection;
use crate::server::budget::{Budget, Reservation};
use crate::server::context::Context;
use crate::server::thrift::{REPLY_CHUNK_BYTES, Reply};
use crate::wire::MAX_MESSAGE_BYTES;

/// Reads a whole request body. Memory grows with the bytes received, never with a declared size.
pub(super) async fn read_body(
    context: &Context,
    mut body: Body,
) -> Result<(BytesMut, Reservation<&Budget>), Rejection> {
    let (mut bytes, mut reservation) = (BytesMut::new(), context.budget.reserve(0));
    // Check the declared size before the first read, because that read sends the `100 Continue` response.
    check_size(body.size_hint().lower())?;
    loop {
        let frame = context.stall_timeout.run_operation(body.frame()).await.ok_or_else(|| {
            Rejection::new(
                StatusCode::REQUEST_TIMEOUT,
                "timed out under --stall-timeout while receiving the request body",
            )
        })?;
        let Some(frame) = frame else { return Ok((bytes, reservation)) };
        let frame = frame.map_err(|cause| Rejection::new(StatusCode::BAD_REQUEST, cause))?;
        if let Some(data) = frame.data_ref() {
            let size = bytes.len() + data.len();
            check_size(size as u64)?;
            reservation.grow_to(size).map_err(|cause| Rejection::new(StatusCode::SERVICE_UNAVAILABLE, cause))?;
            bytes.extend_from_slice(data);
        }
    }
}

fn check_size(size: u64) -> Result<(), Rejection> {
    if size > MAX_MESSAGE_BYTES as u64 {
        let cause = format!("a request body of at least {size} bytes exceeds the limit of {MAX_MESSAGE_BYTES} bytes");
        return Err(Rejection::new(StatusCode::PAYLOAD_TOO_LARGE, cause));
    }
    Ok(())
}

/// Returns a response that expands a reply one chunk at a time, as the client reads it.
pub(super) fn stream_reply(context: &Context, Reply { message, reservation }: Reply) -> io::Result<Response> {
    let size = message.size();
    // The stream's state owns the reservation, which is thus released when the body is sent or dropped.
    let chunks = stream::try_unfold(
        (message.into_reader()?, 0, reservation, context.chunk_throttle.clone()),
        move |(mut reader, offset, reservation, throttle)| async move {
            if offset == size {
                return io::Result::Ok(None);
            }
            if offset > 0 {
                throttle.wait_in_queue().await;
            }
            let mut chunk = vec![0; REPLY_CHUNK_BYTES.min(size - offset)];
            reader.read_exact(&mut chunk)?;
            let next_offset = offset + chunk.len();
            Ok(Some((chunk, (reader, next_offset, reservation, throttle))))
        },
    );
    Ok(([(CONTENT_LENGTH, size)], Body::from_stream(chunks)).into_response())
}

//! Hive 4's Thrift over HTTP: each call is the body of a POST, and its reply is the body of the response.

use axum::body::Body;
use axum::extract::Extension;
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};

use super::body::{read_body, stream_reply};
use super::rejection::Rejection;
use crate::server::session::{Session, SharedSession};
use crate::server::thrift::run_call;
use crate::wire::MessageDecoder;

pub(super) async fn serve_call(Extension(session): Extension<SharedSession>, body: Body) -> Response {
    let mut session = session.lock().await;
    match run_request(&mut session, body).await {
        Ok(response) => ([(CONTENT_TYPE, "application/x-thrift")], response).into_response(),
        Err(rejection) => rejection.into_logged_response(&session),
    }
}

async fn run_request(session: &mut Session, body: Body) -> Result<Response, Rejection> {
    let context = session.context.clone();
    let (bytes, reservation) = read_body(&context, body).await?;
    let call =
        MessageDecoder::decode_single_message(bytes).map_err(|cause| Rejection::new(StatusCode::BAD_REQUEST, cause))?;
    if !call.is_call() {
        return Err(Rejection::new(StatusCode::BAD_REQUEST, "the request body is a Thrift reply, not a call"));
    }
    let response = run_call(&context, session, call, reservation).await.and_then(|reply| match reply {
        Some(reply) => stream_reply(&context, reply),
        None => Ok(Response::default()),
    });
    response.map_err(|cause| Rejection::new(StatusCode::INTERNAL_SERVER_ERROR, cause))
}

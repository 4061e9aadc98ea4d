//! The response to an HTTP request that is rejected before it reaches a protocol's methods.

use axum::http::StatusCode;
use axum::http::header::{CONNECTION, WWW_AUTHENTICATE};
use axum::response::{AppendHeaders, IntoResponse, Response};

use crate::server::session::Session;

/// An error status and its cause, which is sent as plain text and logged.
pub(super) struct Rejection {
    status: StatusCode,
    cause: String,
}

impl Rejection {
    pub fn new(status: StatusCode, cause: impl ToString) -> Self {
        Self { status, cause: cause.to_string() }
    }

    /// Logs the rejection, and builds a response that closes the connection.
    pub fn into_logged_response(self, session: &Session) -> Response {
        let Self { status, cause } = self;
        let peer = session.peer;
        let response = (status, [(CONNECTION, "close")], cause.clone());
        if status == StatusCode::UNAUTHORIZED {
            tracing::warn!(%peer, "authentication failed: {cause}");
            let challenges = session.context.options.auth.list_challenges().map(|scheme| (WWW_AUTHENTICATE, scheme));
            (AppendHeaders(challenges), response).into_response()
        } else {
            tracing::warn!(%peer, "rejected an HTTP request: {cause}");
            response.into_response()
        }
    }
}

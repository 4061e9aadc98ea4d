//! Host validation, authentication and security headers for the pages.

use std::net::IpAddr;

use axum::extract::{Extension, Request, State};
use axum::http::header::{
    AUTHORIZATION, CACHE_CONTROL, CONTENT_SECURITY_POLICY, HOST, REFERRER_POLICY, WWW_AUTHENTICATE,
    X_CONTENT_TYPE_OPTIONS,
};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, StatusCode};
use axum::middleware::Next;
use axum::response::{AppendHeaders, IntoResponse, Response};

use super::app::SharedState;
use crate::server::Peer;

/// Blocks inline scripts and styles, and cross-origin resources.
const SECURITY_POLICY: &str = "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; connect-src 'self'; \
                      form-action 'self'; base-uri 'none'; frame-ancestors 'none'";

pub(super) async fn check_request(
    State(app): SharedState,
    Extension(peer): Extension<Peer>,
    request: Request,
    next: Next,
) -> Response {
    if !get_host(request.headers()).is_some_and(|host| is_allowed_host(&host, &app.config.hosts)) {
        let message = "the Host header is not an allowed name; add it with --http-host NAME\n";
        return (StatusCode::MISDIRECTED_REQUEST, message).into_response();
    }
    let auth = &app.config.options.auth;
    let authorization = request.headers().get(AUTHORIZATION).and_then(|value| value.to_str().ok());
    if auth.requires_login()
        && let Err(error) = auth.authenticate_request(authorization, peer.certificate.as_ref(), peer.address.ip()).await
    {
        // Log only requests with credentials, because a browser's first request never has any.
        if authorization.is_some() {
            tracing::warn!(peer = %peer.address, "authentication failed on the web UI: {error}");
        }
        let challenges = AppendHeaders(auth.list_challenges().map(|scheme| (WWW_AUTHENTICATE, scheme)));
        return (StatusCode::UNAUTHORIZED, challenges, format!("{error}\n")).into_response();
    }
    let headers = [
        (CONTENT_SECURITY_POLICY, SECURITY_POLICY),
        (X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (REFERRER_POLICY, "no-referrer"),
        (CACHE_CONTROL, "no-store"),
    ];
    (headers, next.run(request).await).into_response()
}

/// Returns the host name or address in the `Host` header.
pub(super) fn get_host(headers: &HeaderMap) -> Option<String> {
    Some(Authority::try_from(headers.get(HOST)?.as_bytes()).ok()?.host().into())
}

/// Returns whether `host` is an IP address, `localhost` or in `names`. The check prevents DNS rebinding, by which
/// another site could read the pages through a visitor's browser. An IP address cannot be rebound.
fn is_allowed_host(host: &str, names: &[String]) -> bool {
    let mut allowed_names = names.iter().map(String::as_str).chain(["localhost"]);
    host.trim_matches(['[', ']']).parse::<IpAddr>().is_ok() || allowed_names.any(|name| name.eq_ignore_ascii_case(host))
}

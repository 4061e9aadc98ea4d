//! HTTP on the client port: its router, and the checks that apply to every route.
//!
//! Each request carries its own credentials, which are checked before its body is read. A connection has one
//! [`Session`], which is reset whenever the user changes, because a proxy may reuse a connection for several users.
//! Every rejection closes the connection, so a client that has not authenticated cannot keep a connection open.

mod body;
mod connection;
mod rejection;
mod stream;
mod thrift;

use std::io;
use std::sync::LazyLock;

use axum::Router;
use axum::extract::{Extension, Request};
use axum::http::header::{AUTHORIZATION, ORIGIN};
use axum::http::{Extensions, HeaderMap, StatusCode};
use axum::middleware::{Next, from_fn};
use axum::response::Response;
use axum::routing::post;
use tokio::sync::watch;
use tokio::time::timeout;

use super::session::{Session, SharedSession};
pub use connection::{HttpConnection, Peer};
use rejection::Rejection;
pub use stream::Socket;

/// The header in which Hive's client sends its unverified user name. It is the HTTP equivalent of `set_ugi`.
const USER_NAME_HEADER: &str = "x-actor-username";

/// A Thrift call is a POST to any path that no other route matches.
static ROUTER: LazyLock<Router> =
    LazyLock::new(|| Router::new().fallback_service(post(thrift::serve_call)).layer(from_fn(check_request)));

/// Whether `prefix`, the first bytes of a connection, start an HTTP method. No Thrift or SASL message starts with an
/// uppercase letter: as the high byte of a frame size, it would exceed `MAX_MESSAGE_BYTES`.
pub(super) fn is_request_start(prefix: &[u8]) -> bool {
    prefix.first().is_some_and(u8::is_ascii_uppercase)
}

/// Serves a connection of the client port, until the client closes it or `shutdown_receiver` changes.
pub(super) async fn serve_client(
    connection: HttpConnection,
    session: SharedSession,
    mut shutdown_receiver: watch::Receiver<bool>,
) -> io::Result<()> {
    let mut extensions = Extensions::new();
    extensions.insert(session);
    connection.serve(ROUTER.clone(), extensions, async move { drop(shutdown_receiver.changed().await) }).await
}

async fn check_request(
    Extension(session): Extension<SharedSession>,
    Extension(peer): Extension<Peer>,
    request: Request,
    next: Next,
) -> Response {
    let mut session = session.lock().await;
    if let Err(rejection) = authenticate_request(request.headers(), &peer, &mut session).await {
        return rejection.into_logged_response(&session);
    }
    drop(session);
    next.run(request).await
}

/// Authenticates the request from `headers` and `peer`, and sets the user of `session`.
async fn authenticate_request(headers: &HeaderMap, peer: &Peer, session: &mut Session) -> Result<(), Rejection> {
    // Reject cross-site requests to loopback. Browsers send `Origin` with a POST, but metastore clients do not.
    if headers.contains_key(ORIGIN) {
        return Err(Rejection::new(
            StatusCode::FORBIDDEN,
            "requests with an Origin header are forbidden: browsers may not call the metastore",
        ));
    }
    let get_header = |name: &str| headers.get(name).map(|value| String::from_utf8_lossy(value.as_bytes()));
    let (options, authorization) = (&session.context.options, get_header(AUTHORIZATION.as_str()));
    if options.auth.needs_protection(authorization.as_deref()) {
        let cause = "--sasl-protection requires TLS for Kerberos over HTTP";
        return Err(Rejection::new(StatusCode::FORBIDDEN, cause));
    }
    if !options.auth.requires_login() {
        let user = get_header(USER_NAME_HEADER).map(String::from);
        return session.set_header_user(user).map_err(|cause| Rejection::new(StatusCode::BAD_REQUEST, cause));
    }
    let login_future =
        options.auth.authenticate_request(authorization.as_deref(), peer.certificate.as_ref(), peer.address.ip());
    let identity = timeout(options.stall_timeout, login_future)
        .await
        .map_err(|_| Rejection::new(StatusCode::SERVICE_UNAVAILABLE, "the login check exceeded --stall-timeout"))?
        .map_err(|error| Rejection::new(StatusCode::UNAUTHORIZED, error))?;
    session.log_in(identity);
    Ok(())
}

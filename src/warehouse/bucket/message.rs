//! Requests, responses and errors of the S3 protocol.

use std::fmt::Display;
use std::io::{self, ErrorKind};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use bytes::Bytes;
use http::{HeaderMap, Method};
use md5::{Digest, Md5};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use roxmltree::{Document, Node};

const QUERY_ESCAPES: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
const PATH_ESCAPES: &AsciiSet = &QUERY_ESCAPES.remove(b'/');

pub type Headers = Vec<(String, String)>;
pub type Response = http::Response<Bytes>;
pub type Result<T, E = RequestError> = std::result::Result<T, E>;

pub struct Request {
    pub method: Method,
    /// Empty for a request to the bucket itself.
    pub key: String,
    query: Vec<String>,
    headers: Headers,
    body: Bytes,
}

impl Request {
    pub fn new(method: Method, key: &str) -> Self {
        Self { method, key: key.into(), query: Vec::new(), headers: Vec::new(), body: Bytes::new() }
    }

    /// Appends the query parameter `name`, without `=` if `value` is empty.
    pub fn with_query(mut self, name: &str, value: &str) -> Self {
        self.query.push(if value.is_empty() { name.into() } else { format!("{name}={}", encode_query_value(value)) });
        self
    }

    pub fn with_header(self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.with_headers([(name.into(), value.into())])
    }

    pub fn with_headers(mut self, headers: impl IntoIterator<Item = (String, String)>) -> Self {
        self.headers.extend(headers);
        self
    }

    pub fn with_body(self, content_type: &str, body: impl Into<Bytes>) -> Self {
        let body = body.into();
        let checksum = compute_md5_base64(&body);
        Self { body, ..self.with_header("content-type", content_type).with_header("content-md5", checksum) }
    }

    /// Builds the unsigned request. `object_url` is the URL of `key`, without a query.
    pub fn build_http_request(&self, object_url: &str, common_headers: &Headers) -> Result<http::Request<Bytes>> {
        if has_dot_segment(&self.key) {
            return Err(RequestError::other(format_args!("the key {:?} has a `.` or `..` segment", self.key)));
        }
        let separator = if self.query.is_empty() { "" } else { "?" };
        let url = format!("{object_url}{separator}{}", self.query.join("&"));
        let builder = http::Request::builder().method(&self.method).uri(url);
        let builder = self
            .headers
            .iter()
            .chain(common_headers)
            .fold(builder, |builder, (name, value)| builder.header(name, value));
        builder.body(self.body.clone()).map_err(RequestError::other)
    }
}

/// Whether `key` has a `.` or `..` segment, which URL parsers would resolve to a different key.
pub fn has_dot_segment(key: &str) -> bool {
    key.split('/').any(|segment| matches!(segment, "." | ".."))
}

pub fn encode_path(key: &str) -> String {
    utf8_percent_encode(key, PATH_ESCAPES).to_string()
}

pub fn encode_query_value(value: &str) -> String {
    utf8_percent_encode(value, QUERY_ESCAPES).to_string()
}

pub fn compute_md5_base64(content: &[u8]) -> String {
    BASE64_STANDARD.encode(Md5::digest(content))
}

/// Sends a request, and reads the whole response whatever its status.
pub async fn execute(client: &reqwest::Client, mut request: http::Request<Bytes>) -> Result<Response> {
    if matches!(*request.method(), Method::PUT | Method::POST) {
        // S3 requires `Content-Length` even for an empty body.
        let length = request.body().len().into();
        request.headers_mut().insert(http::header::CONTENT_LENGTH, length);
    }
    let reply = client.execute(request.try_into()?).await?;
    let mut response = Response::default();
    (*response.status_mut(), *response.headers_mut()) = (reply.status(), reply.headers().clone());
    *response.body_mut() = reply.bytes().await?;
    Ok(response)
}

pub fn get_header<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok()
}

/// Applies `read` to the root element of an XML `body`, which must be named `root_name`.
pub fn read_xml<T>(body: &[u8], root_name: &str, read: impl FnOnce(Node) -> Option<T>) -> Result<T> {
    // A slow copy sends whitespace before the document, to keep the connection open.
    let document = str::from_utf8(body).ok().and_then(|text| Document::parse(text.trim_start()).ok());
    let root = document.as_ref().map(Document::root_element).filter(|root| root.tag_name().name() == root_name);
    root.and_then(read).ok_or_else(|| RequestError::other(format_args!("the response is not a valid {root_name}")))
}

pub fn find_children<'a, 'i>(parent: Node<'a, 'i>, name: &'static str) -> impl Iterator<Item = Node<'a, 'i>> {
    parent.children().filter(move |child| child.tag_name().name() == name)
}

pub fn get_child_text<'a>(parent: Node<'a, '_>, name: &'static str) -> Option<&'a str> {
    find_children(parent, name).next()?.text()
}

pub fn escape_xml(text: &str) -> String {
    let needs_escape = |character: char| matches!(character, '&' | '<' | '>') || character.is_control();
    text.chars()
        .map(
            |character| if needs_escape(character) { format!("&#{};", u32::from(character)) } else { character.into() },
        )
        .collect()
}

pub fn is_error_document(body: &[u8]) -> bool {
    read_xml(body, "Error", |_| Some(())).is_ok()
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FailureClass {
    Throttled,
    ServerError,
    /// An established connection was lost.
    Disconnected,
    /// No connection could be made, or the host did not respond before the timeout.
    Unreachable,
}

#[derive(Debug)]
pub struct RequestError {
    pub kind: ErrorKind,
    /// The store's error code, such as `SlowDown`, or an empty string.
    pub code: String,
    /// Set if a retry may succeed.
    pub failure_class: Option<FailureClass>,
    /// S3's region, or OSS's endpoint, that the store reports for the bucket.
    pub redirect_target: Option<String>,
    message: String,
}

impl RequestError {
    pub fn new(kind: ErrorKind, message: String) -> Self {
        Self { kind, code: String::new(), failure_class: None, redirect_target: None, message }
    }

    pub fn other(cause: impl Display) -> Self {
        Self::new(ErrorKind::Other, cause.to_string())
    }

    pub fn from_response(response: &Response) -> Self {
        let status = response.status();
        let read_error = |root: Node| Some(Self::from_element(root, status.as_u16()));
        let mut error =
            read_xml(response.body(), "Error", read_error).unwrap_or_else(|_| Self::classify(status.as_u16(), "", ""));
        error.message = format!("{status}{}{}", if error.message.is_empty() { "" } else { ": " }, error.message);
        if matches!(status.as_u16(), 301 | 307 | 400)
            && let Some(region) = get_header(response.headers(), "x-amz-bucket-region")
        {
            error.message += &format!(" (the bucket's region is {region})");
            error.redirect_target = Some(region.into());
        }
        error
    }

    /// Reads an `Error` element. `status` is 200 for one key of a batch.
    pub fn from_element(element: Node, status: u16) -> Self {
        let get_text = |name| get_child_text(element, name);
        let error = Self::classify(status, get_text("Code").unwrap_or(""), get_text("Message").unwrap_or(""));
        Self { redirect_target: get_text("Region").or_else(|| get_text("Endpoint")).map(String::from), ..error }
    }

    fn classify(status: u16, code: &str, message: &str) -> Self {
        let kind = match (status, code) {
            // A missing bucket must not be reported as a missing object.
            (_, "NoSuchBucket") => ErrorKind::Other,
            (404, _) | (_, "NoSuchKey") => ErrorKind::NotFound,
            (401 | 403, _) | (_, "AccessDenied") => ErrorKind::PermissionDenied,
            (412, _) | (_, "PreconditionFailed" | "FileAlreadyExists") => ErrorKind::AlreadyExists,
            (501, _) | (_, "NotImplemented") => ErrorKind::Unsupported,
            _ => ErrorKind::Other,
        };
        let failure_class = match (status, code) {
            (429 | 503, _) | (_, "SlowDown" | "ServiceUnavailable") => Some(FailureClass::Throttled),
            (408 | 500 | 502 | 504, _)
            | (_, "InternalError" | "RequestTimeout" | "OperationAborted" | "ConditionalRequestConflict") => {
                Some(FailureClass::ServerError)
            }
            _ => None,
        };
        let message = if message.is_empty() { code.into() } else { format!("{code}: {message}") };
        Self { code: code.into(), failure_class, ..Self::new(kind, message) }
    }
}

impl From<reqwest::Error> for RequestError {
    /// Converts `error`, including its root cause and omitting the URL.
    fn from(error: reqwest::Error) -> Self {
        let failure_class = match error.is_connect() || error.is_timeout() {
            true => Some(FailureClass::Unreachable),
            false => (!error.is_builder()).then_some(FailureClass::Disconnected),
        };
        let error = error.without_url();
        let causes = std::iter::successors(std::error::Error::source(&error), |cause| cause.source());
        let cause = causes.last().map(|cause| format!(": {cause}")).unwrap_or_default();
        Self { failure_class, ..Self::other(format_args!("{error}{cause}")) }
    }
}

impl From<RequestError> for io::Error {
    fn from(error: RequestError) -> Self {
        Self::new(error.kind, error.message)
    }
}

//! A bucket's settings, parsed and checked.

use std::io;
use std::time::Duration;

use reqwest::Proxy;

use super::credentials::Credentials;
use super::encryption::Encryption;
use super::endpoint::{Endpoint, parse_url};
use super::message::Headers;
use super::retry::RetryPolicy;
use crate::warehouse::settings::{BucketSettings, Service};

const DEFAULT_CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
/// The default read timeout, which allows time for a store to copy one part of a large object.
const DEFAULT_READ_TIMEOUT: Duration = Duration::from_secs(200);
/// The S3 protocol's maximum number of keys per delete request.
const MAX_DELETE_BATCH_SIZE: usize = 1000;

const CANNED_ACLS: [&str; 8] = [
    "private",
    "public-read",
    "public-read-write",
    "authenticated-read",
    "aws-exec-read",
    "bucket-owner-read",
    "bucket-owner-full-control",
    "log-delivery-write",
];

pub struct BucketConfig {
    pub(super) service: Service,
    pub(super) name: String,
    /// `None` for OSS without `fs.oss.endpoint`, which is an error only once the bucket is used.
    pub(super) endpoint: Option<Endpoint>,
    pub(super) credentials: Credentials,
    pub(super) uses_oss_signature_v1: bool,
    pub(super) encryption: Encryption,
    pub(super) retry: RetryPolicy,
    /// The headers sent with every request.
    pub(super) request_headers: Headers,
    /// The headers sent when creating any object, including copies and directory markers.
    pub(super) acl_headers: Headers,
    /// The headers sent when creating a file. A copy inherits these headers from the source object.
    pub(super) file_headers: Headers,
    pub(super) uses_list_v1: bool,
    pub(super) delete_batch_size: usize,
    pub(super) is_multipart_enabled: bool,
    pub(super) is_conditional_create_enabled: bool,
    proxy: Option<Proxy>,
    /// Zero means no timeout.
    connect_timeout: Duration,
    read_timeout: Duration,
}

impl BucketConfig {
    /// Fails if a setting is invalid or unsupported.
    pub(in crate::warehouse) fn new(settings: BucketSettings) -> io::Result<Self> {
        settings.check_support()?;
        let endpoint = Endpoint::new(settings)?;
        let is_requester_paying = settings.get_bool("requester.pays.enabled")?.unwrap_or(false);
        let acl = settings.parse("acl.default", "a canned ACL such as BucketOwnerFullControl", parse_canned_acl)?;
        let storage_class = settings.get_header_value("create.storage.class")?.map(|class| class.to_ascii_uppercase());
        let content_encoding = settings.get_header_value("object.content.encoding")?;
        let list_version =
            settings.parse("list.version", "1 or 2", |version| matches!(version, "1" | "2").then_some(version))?;
        Ok(Self {
            service: settings.service,
            name: settings.bucket.into(),
            credentials: Credentials::new(settings)?,
            uses_oss_signature_v1: read_oss_signature_version(settings, endpoint.as_ref())? == 1,
            endpoint,
            encryption: Encryption::new(settings)?,
            retry: RetryPolicy::new(settings)?,
            request_headers: build_headers([("x-amz-request-payer", is_requester_paying.then(|| "requester".into()))]),
            acl_headers: build_headers([("x-amz-acl", acl)]),
            file_headers: build_headers([
                ("x-amz-storage-class", storage_class),
                ("content-encoding", content_encoding),
            ]),
            uses_list_v1: list_version == Some("1"),
            delete_batch_size: read_delete_batch_size(settings)?,
            is_multipart_enabled: settings.get_bool("multipart.uploads.enabled")?.unwrap_or(true),
            is_conditional_create_enabled: settings.get_bool("create.conditional.enabled")?.unwrap_or(true),
            proxy: read_proxy(settings)?,
            connect_timeout: settings
                .get_duration("connection.establish.timeout", "ms")?
                .unwrap_or(DEFAULT_CONNECT_TIMEOUT),
            read_timeout: settings.get_duration("connection.timeout", "ms")?.unwrap_or(DEFAULT_READ_TIMEOUT),
        })
    }

    /// Returns the name of the service-specific header that ends in `suffix`.
    pub(super) fn build_header_name(&self, suffix: &str) -> String {
        format!("x-{}-{suffix}", if self.service == Service::S3 { "amz" } else { "oss" })
    }

    pub(super) fn build_http_client(&self) -> io::Result<reqwest::Client> {
        // Disable redirects, which would send the session token and the SSE-C key to an arbitrary host.
        let mut builder = reqwest::Client::builder().redirect(reqwest::redirect::Policy::none());
        if !self.connect_timeout.is_zero() {
            builder = builder.connect_timeout(self.connect_timeout);
        }
        if !self.read_timeout.is_zero() {
            builder = builder.read_timeout(self.read_timeout);
        }
        if let Some(proxy) = &self.proxy {
            builder = builder.proxy(proxy.clone());
        }
        builder.build().map_err(io::Error::other)
    }
}

fn build_headers<const N: usize>(headers: [(&str, Option<String>); N]) -> Headers {
    headers.into_iter().filter_map(|(name, value)| Some((name.into(), value?))).collect()
}

/// Accepts both Hadoop's form, such as `PublicRead`, and the `x-amz-acl` form, such as `public-read`.
fn parse_canned_acl(text: &str) -> Option<String> {
    CANNED_ACLS
        .into_iter()
        .find(|acl| acl.replace('-', "").eq_ignore_ascii_case(&text.replace('-', "")))
        .map(String::from)
}

fn read_oss_signature_version(settings: BucketSettings, endpoint: Option<&Endpoint>) -> io::Result<u8> {
    let parse_version =
        |text: &str| text.trim_start_matches(['v', 'V']).parse().ok().filter(|version| matches!(version, 1 | 4));
    let version = settings.parse("signatureversion", "V1 or V4", parse_version)?.unwrap_or(4);
    if version == 4 && endpoint.is_some_and(|endpoint| endpoint.region.is_empty()) {
        let cause = "names no region, which a V4 signature needs: set fs.oss.region, or fs.oss.signatureVersion=V1";
        return Err(settings.build_error("endpoint", cause));
    }
    Ok(version)
}

fn read_delete_batch_size(settings: BucketSettings) -> io::Result<usize> {
    let parse_size = |text: &str| text.parse().ok().filter(|size| (1..=MAX_DELETE_BATCH_SIZE).contains(size));
    let size =
        settings.parse("bulk.delete.page.size", "between 1 and 1000", parse_size)?.unwrap_or(MAX_DELETE_BATCH_SIZE);
    Ok(if settings.get_bool("multiobjectdelete.enable")?.unwrap_or(true) { size } else { 1 })
}

fn read_proxy(settings: BucketSettings) -> io::Result<Option<Proxy>> {
    let is_secure = settings.get_bool("proxy.ssl.enabled")?.unwrap_or(false);
    // Hadoop's default of -1 means the scheme's port.
    let parse_port = |text: &str| if text == "-1" { Some(None) } else { text.parse::<u16>().ok().map(Some) };
    let port = settings.parse("proxy.port", "a port number", parse_port)?.flatten();
    let parse_host = |host: &str| {
        let address = port.map_or(host.into(), |port| format!("{host}:{port}"));
        Proxy::all(parse_url(&address, is_secure)?).ok()
    };
    let Some(proxy) = settings.parse("proxy.host", "a host name", parse_host)? else {
        return port.map_or(Ok(None), |_| Err(settings.build_error("proxy.port", "needs proxy.host")));
    };
    match (settings.get("proxy.username"), settings.get("proxy.password")) {
        (Some(username), Some(password)) => Ok(Some(proxy.basic_auth(username, password))),
        (Some(_), None) => Err(settings.build_error("proxy.username", "needs proxy.password")),
        (None, Some(_)) => Err(settings.build_error("proxy.password", "needs proxy.username")),
        (None, None) => Ok(Some(proxy)),
    }
}

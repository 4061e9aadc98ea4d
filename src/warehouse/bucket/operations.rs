//! Lists, reads and creates objects.

use std::time::SystemTime;

use bytes::Bytes;
use chrono::DateTime;
use http::{HeaderMap, Method};
use roxmltree::Node;

use super::message::{Request, find_children, get_child_text, get_header, read_xml};
use super::{Bucket, RequestError, Result};
use crate::warehouse::settings::Service;
use crate::warehouse::{FileStatus, Object};

/// The S3 protocol's maximum number of keys per listing page.
const MAX_PAGE_SIZE: usize = 1000;

/// One response of a listing.
struct ListingPage {
    /// Keys are not relative to the prefix. A common prefix appears as a directory marker.
    objects: Vec<Object>,
    next_token: Option<String>,
}

impl Bucket {
    /// Passes up to `max_count` objects under `prefix` to `visit`, with keys relative to `prefix`.
    ///
    /// Unless `is_recursive`, a subdirectory appears as its marker, without its contents.
    pub async fn list(
        &self,
        prefix: &str,
        is_recursive: bool,
        max_count: usize,
        mut visit: impl FnMut(Object),
    ) -> Result<()> {
        let (mut token, mut remaining_count) = (None, max_count);
        while remaining_count > 0 {
            let page =
                self.list_page(prefix, is_recursive, remaining_count.min(MAX_PAGE_SIZE), token.as_deref()).await?;
            for object in page.objects.into_iter().take(remaining_count) {
                if let Some(key) = object.key.strip_prefix(prefix) {
                    visit(Object { key: key.into(), ..object });
                    remaining_count -= 1;
                }
            }
            match page.next_token {
                None => break,
                next_token if next_token == token => {
                    return Err(RequestError::other("the listing returned the same continuation token twice"));
                }
                next_token => token = next_token,
            }
        }
        Ok(())
    }

    async fn list_page(
        &self,
        prefix: &str,
        is_recursive: bool,
        page_size: usize,
        token: Option<&str>,
    ) -> Result<ListingPage> {
        let is_v1 = self.get_config().uses_list_v1;
        let page_size = page_size.to_string();
        let parameters = [
            ("list-type", (!is_v1).then_some("2")),
            ("prefix", Some(prefix).filter(|prefix| !prefix.is_empty())),
            ("delimiter", (!is_recursive).then_some("/")),
            ("max-keys", Some(&page_size)),
            (if is_v1 { "marker" } else { "continuation-token" }, token),
        ];
        let query_parameters = parameters.into_iter().filter_map(|(name, value)| Some((name, value?)));
        let request = query_parameters
            .fold(Request::new(Method::GET, ""), |request, (name, value)| request.with_query(name, value));
        read_xml(self.send(&request).await?.body(), "ListBucketResult", |root| read_page(root, is_v1))
    }

    pub async fn stat(&self, key: &str) -> Result<FileStatus> {
        let headers = self.fetch_headers(key).await?;
        let modified_time =
            get_header(&headers, "last-modified").and_then(|date| DateTime::parse_from_rfc2822(date).ok());
        Ok(FileStatus { size: read_content_length(&headers)?, modified: modified_time.map(SystemTime::from) })
    }

    pub(super) async fn fetch_headers(&self, key: &str) -> Result<HeaderMap> {
        let request = Request::new(Method::HEAD, key).with_headers(self.get_config().encryption.build_access_headers());
        Ok(self.send(&request).await?.into_parts().0.headers)
    }

    pub async fn read(&self, key: &str) -> Result<Bytes> {
        let request = Request::new(Method::GET, key).with_headers(self.get_config().encryption.build_access_headers());
        Ok(self.send(&request).await?.into_body())
    }

    /// Creates an empty marker object at `key`, which must end in a slash.
    pub async fn create_directory_marker(&self, key: &str) -> Result<()> {
        self.send(&self.build_put_request(key).with_body("application/x-directory", Bytes::new())).await.map(drop)
    }

    /// Creates the object `key`. Fails with `AlreadyExists` if it exists and the store supports conditional writes.
    pub async fn create_file(&self, key: &str, content: Bytes) -> Result<()> {
        let config = self.get_config();
        let request = self.build_put_request(key).with_headers(config.file_headers.clone());
        let request = match config.service {
            _ if !config.is_conditional_create_enabled => request,
            Service::S3 => request.with_header("if-none-match", "*"),
            Service::Oss => request.with_header("x-oss-forbid-overwrite", "true"),
        };
        self.send(&request.with_body("application/octet-stream", content)).await.map(drop)
    }

    fn build_put_request(&self, key: &str) -> Request {
        let config = self.get_config();
        Request::new(Method::PUT, key)
            .with_headers(config.acl_headers.clone())
            .with_headers(config.encryption.build_create_headers())
    }
}

pub(super) fn read_content_length(headers: &HeaderMap) -> Result<u64> {
    let length = get_header(headers, "content-length").and_then(|length| length.parse().ok());
    length.ok_or_else(|| RequestError::other("the response has no Content-Length"))
}

fn read_page(root: Node, is_v1: bool) -> Option<ListingPage> {
    let read_prefix = |element| {
        Some(Object { key: get_child_text(element, "Prefix")?.into(), size: 0, etag: None, modified_at: None })
    };
    let prefixes = find_children(root, "CommonPrefixes").map(read_prefix);
    let objects = find_children(root, "Contents").map(read_object).chain(prefixes).collect::<Option<Vec<_>>>()?;
    let token = get_child_text(root, if is_v1 { "NextMarker" } else { "NextContinuationToken" });
    let get_last_key = || objects.iter().map(|object| object.key.as_str()).max().filter(|_| is_v1);
    let next_token = match get_child_text(root, "IsTruncated") {
        // Without a token the page is invalid: a partial listing must not be treated as complete.
        Some("true") => Some(token.or_else(get_last_key)?.into()),
        Some(_) => None,
        None => token.map(String::from),
    };
    Some(ListingPage { objects, next_token })
}

fn read_object(element: Node) -> Option<Object> {
    let modified_time =
        get_child_text(element, "LastModified").and_then(|date| DateTime::parse_from_rfc3339(date).ok());
    Some(Object {
        key: get_child_text(element, "Key")?.into(),
        size: get_child_text(element, "Size").map_or(Some(0), |size| size.parse().ok())?,
        etag: get_child_text(element, "ETag").map(String::from),
        modified_at: modified_time.and_then(|time| time.timestamp_millis().try_into().ok()),
    })
}

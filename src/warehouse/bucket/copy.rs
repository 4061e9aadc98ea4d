//! Copies an object within its bucket, with its metadata, storage class and KMS key.

use http::{HeaderMap, Method};

use super::message::{Headers, Request, encode_path, escape_xml, get_child_text, get_header, read_xml};
use super::operations::read_content_length;
use super::{Bucket, Result};
use crate::warehouse::settings::Service;

/// The part size of a multipart copy. A single request copies at most 5 GiB on S3, and 1 GB on OSS.
const PART_SIZE: u64 = 512 << 20;
const MAX_PART_COUNT: u64 = 10_000;
/// The headers that a single-request copy preserves automatically, in addition to the user metadata.
const CONTENT_HEADERS: [&str; 6] =
    ["cache-control", "content-disposition", "content-encoding", "content-language", "content-type", "expires"];

impl Bucket {
    pub async fn copy(&self, source_key: &str, target_key: &str) -> Result<()> {
        let config = self.get_config();
        let source_headers = self.fetch_headers(source_key).await?;
        let storage_class_header = config.build_header_name("storage-class");
        let mut target_headers = select_headers(&source_headers, |name| name == storage_class_header);
        target_headers.extend(
            config.acl_headers.iter().cloned().chain(config.encryption.build_copy_target_headers(&source_headers)),
        );

        if read_content_length(&source_headers)? > PART_SIZE && config.is_multipart_enabled {
            return self.copy_in_parts(source_key, &source_headers, target_key, target_headers).await;
        }
        let response = self.send(&self.build_copy_request(source_key, target_key).with_headers(target_headers)).await?;
        read_xml(response.body(), "CopyObjectResult", |_| Some(()))
    }

    async fn copy_in_parts(
        &self,
        source_key: &str,
        source_headers: &HeaderMap,
        target_key: &str,
        target_headers: Headers,
    ) -> Result<()> {
        let metadata_prefix = self.get_config().build_header_name("meta-");
        let metadata = select_headers(source_headers, |name| {
            CONTENT_HEADERS.contains(&name) || name.starts_with(&metadata_prefix)
        });
        let request = Request::new(Method::POST, target_key).with_query("uploads", "");
        let response = self.send(&request.with_headers(target_headers).with_headers(metadata)).await?;
        let upload_id = read_xml(response.body(), "InitiateMultipartUploadResult", |root| {
            get_child_text(root, "UploadId").map(String::from)
        })?;

        let result = self.copy_parts_and_complete(source_key, source_headers, target_key, &upload_id).await;
        if result.is_err()
            && let Err(cause) =
                self.send(&Request::new(Method::DELETE, target_key).with_query("uploadId", &upload_id)).await
        {
            tracing::warn!("the multipart upload of {target_key:?} was not aborted: {}", std::io::Error::from(cause));
        }
        result
    }

    async fn copy_parts_and_complete(
        &self,
        source_key: &str,
        source_headers: &HeaderMap,
        target_key: &str,
        upload_id: &str,
    ) -> Result<()> {
        let (config, size) = (self.get_config(), read_content_length(source_headers)?);
        let part_size = PART_SIZE.max(size.div_ceil(MAX_PART_COUNT));
        // The parts must all come from one version of the source.
        let condition = get_header(source_headers, "etag")
            .map(|etag| (config.build_header_name("copy-source-if-match"), etag.into()));
        let mut parts_xml = String::new();
        for part_number in 1..=size.div_ceil(part_size) {
            let range = format!("bytes={}-{}", (part_number - 1) * part_size, size.min(part_number * part_size) - 1);
            let request = self
                .build_copy_request(source_key, target_key)
                .with_query("partNumber", &part_number.to_string())
                .with_query("uploadId", upload_id)
                .with_header(config.build_header_name("copy-source-range"), range)
                .with_headers(condition.clone())
                .with_headers(config.encryption.build_access_headers());
            let response = self.send(&request).await?;
            let etag =
                read_xml(response.body(), "CopyPartResult", |root| get_child_text(root, "ETag").map(escape_xml))?;
            parts_xml += &format!("<Part><PartNumber>{part_number}</PartNumber><ETag>{etag}</ETag></Part>");
        }
        let request = Request::new(Method::POST, target_key)
            .with_query("uploadId", upload_id)
            .with_headers(config.encryption.build_access_headers())
            .with_body("application/xml", format!("<CompleteMultipartUpload>{parts_xml}</CompleteMultipartUpload>"));
        read_xml(self.send(&request).await?.body(), "CompleteMultipartUploadResult", |_| Some(()))
    }

    fn build_copy_request(&self, source_key: &str, target_key: &str) -> Request {
        let config = self.get_config();
        let root = if config.service == Service::Oss { "/" } else { "" };
        Request::new(Method::PUT, target_key)
            .with_header(
                config.build_header_name("copy-source"),
                format!("{root}{}/{}", config.name, encode_path(source_key)),
            )
            .with_headers(config.encryption.build_copy_source_headers())
    }
}

fn select_headers(headers: &HeaderMap, is_selected: impl Fn(&str) -> bool) -> Headers {
    let selected_headers = headers.iter().filter(|(name, _)| is_selected(name.as_str()));
    selected_headers
        .map(|(name, value)| (name.to_string(), String::from_utf8_lossy(value.as_bytes()).into_owned()))
        .collect()
}

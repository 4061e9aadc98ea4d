//! Deletes objects, in batches if the store supports batch deletes.

use std::io::ErrorKind;

use http::Method;
use roxmltree::Node;

use super::message::{Request, escape_xml, find_children, get_child_text, has_dot_segment, read_xml};
use super::retry::Backoff;
use super::{Bucket, RequestError, Result};
use crate::warehouse::settings::Service;

/// A key, and the ETag that its object must still have.
type DeleteTarget<'a> = (&'a str, Option<&'a str>);

impl Bucket {
    /// Deletes `targets`. Skips missing objects and, if the store supports conditional deletes, objects whose ETag
    /// differs.
    pub async fn delete(&self, targets: &[(String, Option<&str>)]) -> Result<()> {
        let config = self.get_config();
        let mut is_conditional = config.service == Service::S3 && targets.iter().any(|(_, etag)| etag.is_some());
        for batch in targets.chunks(config.delete_batch_size) {
            let build_targets = |is_conditional| {
                Vec::from_iter(batch.iter().map(|(key, etag)| (key.as_str(), etag.filter(|_| is_conditional))))
            };
            match self.delete_batch(build_targets(is_conditional)).await {
                // Some S3-compatible stores reject the ETag condition.
                Err(error)
                    if is_conditional && (error.kind == ErrorKind::Unsupported || error.code == "MalformedXML") =>
                {
                    is_conditional = false;
                    self.delete_batch(build_targets(false)).await?;
                }
                result => result?,
            }
        }
        Ok(())
    }

    /// Deletes `targets` and retries the failed keys, because a batch request succeeds even if individual keys fail.
    async fn delete_batch(&self, mut targets: Vec<DeleteTarget<'_>>) -> Result<()> {
        if let [(key, etag)] = targets[..]
            && !has_dot_segment(key)
        {
            let request =
                Request::new(Method::DELETE, key).with_headers(etag.map(|etag| ("if-match".into(), etag.into())));
            return self
                .send(&request)
                .await
                .map(drop)
                .or_else(|error| if is_skipped(&error) { Ok(()) } else { Err(error) });
        }
        let mut backoff = Backoff::new(self.get_config().retry);
        loop {
            let failures = self.send_batch(&targets).await?;
            targets.retain(|(key, _)| failures.iter().any(|(failed_key, _)| failed_key == key));
            // Prefer a non-retryable error, which stops the retries.
            match failures.into_iter().map(|(_, error)| error).min_by_key(|error| error.failure_class.is_some()) {
                None => return Ok(()),
                Some(error) if targets.is_empty() => return Err(error),
                Some(error) => backoff.sleep_or_fail(error).await?,
            }
        }
    }

    /// Returns the keys that failed.
    async fn send_batch(&self, targets: &[DeleteTarget<'_>]) -> Result<Vec<(String, RequestError)>> {
        let format_target = |(key, etag): &DeleteTarget| {
            let condition = etag.map(|etag| format!("<ETag>{}</ETag>", escape_xml(etag))).unwrap_or_default();
            format!("<Object><Key>{}</Key>{condition}</Object>", escape_xml(key))
        };
        let body =
            format!("<Delete><Quiet>true</Quiet>{}</Delete>", String::from_iter(targets.iter().map(format_target)));
        let response = self
            .send(&Request::new(Method::POST, "").with_query("delete", "").with_body("application/xml", body))
            .await?;
        // OSS sends no document in quiet mode.
        if response.body().is_empty() {
            return Ok(Vec::new());
        }
        let read_failure = |element: Node| {
            (get_child_text(element, "Key").unwrap_or_default().into(), RequestError::from_element(element, 200))
        };
        read_xml(response.body(), "DeleteResult", |root| {
            Some(find_children(root, "Error").map(read_failure).filter(|(_, error)| !is_skipped(error)).collect())
        })
    }
}

/// Whether `error` reports a missing object or an ETag mismatch.
fn is_skipped(error: &RequestError) -> bool {
    matches!(error.kind, ErrorKind::NotFound | ErrorKind::AlreadyExists)
}

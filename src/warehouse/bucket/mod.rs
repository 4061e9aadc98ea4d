//! A client of one bucket of S3 or OSS. Both use the same protocol, except for the signature and the header prefix.
//!
//! This module sends each request: it builds the URL, signs, follows region redirects, and retries. [`operations`],
//! [`copy`] and [`delete`] build the requests. reqsign computes the signatures, and finds the platform's credentials.

mod assume_role;
mod aws_signature;
mod config;
mod copy;
mod credentials;
mod delete;
mod encryption;
mod endpoint;
mod message;
mod operations;
mod retry;
mod signer;

use std::io::{self, ErrorKind};
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

pub(super) use self::config::BucketConfig;
use self::endpoint::Endpoint;
pub(super) use self::endpoint::split_oss_authority;
pub(super) use self::message::RequestError;
use self::message::{Request, Response, Result};
use self::retry::Backoff;
use self::signer::Signer;
use super::ProbeTimeout;

/// The timeout of a request, including its retries, for a [`ProbeTimeout::Short`] client.
const SHORT_TIMEOUT: Duration = Duration::from_secs(3);
/// The period after a timeout in which `ProbeTimeout::Short` requests fail immediately, so that consecutive create
/// calls do not each wait for `SHORT_TIMEOUT`.
const FAIL_FAST_PERIOD: Duration = Duration::from_secs(10);
const MAX_REDIRECT_COUNT: usize = 2;

#[derive(Clone)]
pub(super) struct Bucket {
    shared: Arc<SharedState>,
    probe_timeout: ProbeTimeout,
}

struct SharedState {
    config: BucketConfig,
    http: reqwest::Client,
    signer: Signer,
    /// The configured endpoint, until the store redirects to the bucket's region.
    endpoint: Mutex<Endpoint>,
    last_short_timeout: Mutex<Option<Instant>>,
}

impl Bucket {
    /// Creates a client from `config`, without sending a request.
    pub fn new(config: BucketConfig) -> io::Result<Self> {
        let endpoint =
            config.endpoint.clone().ok_or_else(|| io::Error::other("OSS needs the setting fs.oss.endpoint"))?;
        let http = config.build_http_client()?;
        let signer = Signer::new(&config, &http)?;
        let shared =
            SharedState { config, http, signer, endpoint: Mutex::new(endpoint), last_short_timeout: Mutex::default() };
        Ok(Self { shared: Arc::new(shared), probe_timeout: ProbeTimeout::Long })
    }

    pub fn with_timeout(&self, probe_timeout: ProbeTimeout) -> Self {
        Self { shared: self.shared.clone(), probe_timeout }
    }

    fn get_config(&self) -> &BucketConfig {
        &self.shared.config
    }

    /// Returns a successful response, or the error of the last attempt.
    async fn send(&self, request: &Request) -> Result<Response> {
        let last_timeout_time = &self.shared.last_short_timeout;
        if self.probe_timeout == ProbeTimeout::Long {
            return self.send_with_retries(request).await.inspect(|_| *last_timeout_time.lock() = None);
        }
        if last_timeout_time.lock().is_none_or(|time| time.elapsed() > FAIL_FAST_PERIOD) {
            match tokio::time::timeout(SHORT_TIMEOUT, self.send_with_retries(request)).await {
                Ok(result) => return result,
                Err(_) => *last_timeout_time.lock() = Some(Instant::now()),
            }
        }
        let message = format!("the bucket did not serve a request within {} seconds", SHORT_TIMEOUT.as_secs());
        Err(RequestError::new(ErrorKind::WouldBlock, message))
    }

    async fn send_with_retries(&self, request: &Request) -> Result<Response> {
        let (mut backoff, mut redirect_count) = (Backoff::new(self.get_config().retry), 0);
        loop {
            let endpoint = self.shared.endpoint.lock().clone();
            let error = match self.send_once(request, &endpoint).await {
                Ok(response) => return Ok(response),
                Err(error) => error,
            };
            if let Some(new_endpoint) = endpoint.follow_redirect(&error).filter(|_| redirect_count < MAX_REDIRECT_COUNT)
            {
                *self.shared.endpoint.lock() = new_endpoint;
                redirect_count += 1;
            } else {
                backoff.sleep_or_fail(error).await?;
            }
        }
    }

    async fn send_once(&self, request: &Request, endpoint: &Endpoint) -> Result<Response> {
        let object_url = endpoint.build_url(&request.key);
        let unsigned_request = request.build_http_request(&object_url, &self.get_config().request_headers)?;
        let signed_request = self.shared.signer.sign_request(unsigned_request, &request.key, endpoint).await?;
        let response = message::execute(&self.shared.http, signed_request).await?;
        // A copy can fail after its status line, with an error document under status 200.
        let is_late_error = request.method != http::Method::GET && message::is_error_document(response.body());
        match response.status().is_success() && !is_late_error {
            true => Ok(response),
            false => Err(RequestError::from_response(&response)),
        }
    }
}

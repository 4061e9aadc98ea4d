//! Signs a request to S3 or STS with AWS Signature Version 4.

use bytes::Bytes;
use http::HeaderValue;
use reqsign_aws_v4 as aws;

use super::message::{RequestError, Result};

/// Signs `request`, including its body. On failure, `request` is unmodified.
pub async fn sign_aws_request(
    signer: &reqsign_core::Signer<aws::Credential>,
    request_signer: aws::RequestSigner,
    request: &mut http::Request<Bytes>,
) -> Result<()> {
    let (mut parts, body) = request.clone().into_parts();
    let body_hash = HeaderValue::try_from(reqsign_core::hash::hex_sha256(&body)).map_err(RequestError::other)?;
    parts.headers.insert("x-amz-content-sha256", body_hash);
    signer.clone().with_request_signer(request_signer).sign(&mut parts, None).await.map_err(RequestError::other)?;
    *request = http::Request::from_parts(parts, body);
    Ok(())
}

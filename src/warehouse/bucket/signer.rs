//! Signs requests with the first credentials that a bucket's providers have. reqsign caches unexpired credentials.

use std::io;
use std::sync::LazyLock;
use std::time::Duration;

use bytes::Bytes;
use reqsign_aliyun_oss as oss;
use reqsign_aws_v4 as aws;
use reqsign_core::{
    Context, Error, FileRead, HttpSend, OsEnv, ProvideCredential, ProvideCredentialDyn, SigningCredential,
};

use super::assume_role::AssumeRoleProvider;
use super::aws_signature::sign_aws_request;
use super::credentials::{Provider, StaticKeys};
use super::endpoint::Endpoint;
use super::message::{encode_path, execute};
use super::{BucketConfig, RequestError, Result};
use crate::warehouse::settings::Service;

/// The connect timeout for the instance metadata service, which is short because the service is unreachable outside the
/// cloud.
const METADATA_CONNECT_TIMEOUT: Duration = Duration::from_secs(2);
const METADATA_TIMEOUT: Duration = Duration::from_secs(10);

type HttpRequest = http::Request<Bytes>;
type BoxedProvider<C> = Box<dyn ProvideCredentialDyn<Credential = C>>;

pub enum Signer {
    S3 { signer: reqsign_core::Signer<aws::Credential>, allows_anonymous: bool },
    Oss { signer: reqsign_core::Signer<oss::Credential>, bucket: String, version: oss::SigningVersion },
}

impl Signer {
    /// Creates the signer for `config`. Only the AssumeRole provider uses the bucket's client `http`, and thus its
    /// proxy.
    pub fn new(config: &BucketConfig, http: &reqwest::Client) -> io::Result<Self> {
        let platform = Platform::get_shared_platform()?;
        let context = Context::new().with_env(OsEnv).with_file_read(platform.clone()).with_http_send(platform);
        let (providers, bucket) = (&config.credentials.providers, config.name.clone());
        Ok(match config.service {
            Service::S3 => {
                let allows_anonymous = config.credentials.allows_anonymous;
                Self::S3 { signer: build_aws_signer(providers, &context, http), allows_anonymous }
            }
            Service::Oss => {
                let chain = ProviderChain(providers.iter().filter_map(build_oss_provider).collect());
                let version =
                    if config.uses_oss_signature_v1 { oss::SigningVersion::V1 } else { oss::SigningVersion::V4 };
                Self::Oss {
                    signer: reqsign_core::Signer::new(context, chain, oss::RequestSigner::new(&bucket)),
                    bucket,
                    version,
                }
            }
        })
    }

    /// Signs `request`, which addresses the object `key` at `endpoint`.
    pub async fn sign_request(&self, mut request: HttpRequest, key: &str, endpoint: &Endpoint) -> Result<HttpRequest> {
        match self {
            Self::S3 { signer, allows_anonymous } => {
                let request_signer = aws::RequestSigner::new(endpoint.get_signing_service(), &endpoint.region);
                let sign_result =
                    sign_aws_request(signer, request_signer.with_standard_session_token(), &mut request).await;
                sign_result.or_else(|error| if *allows_anonymous { Ok(()) } else { Err(error) })?;
            }
            Self::Oss { signer, bucket, version } => {
                let request_signer =
                    oss::RequestSigner::new(bucket).with_region(&endpoint.region).with_signing_version(*version);
                let (mut parts, body) = request.into_parts();
                let host = parts
                    .uri
                    .authority()
                    .map_or("", |authority| authority.as_str())
                    .parse()
                    .map_err(RequestError::other)?;
                parts.headers.insert(http::header::HOST, host);
                // The signature must cover `/bucket/key`, which reqsign derives only from a virtual-host URI.
                let query = parts.uri.query().map(|query| format!("?{query}")).unwrap_or_default();
                let virtual_uri = format!("http://{bucket}.invalid/{}{query}", encode_path(key));
                let uri = std::mem::replace(&mut parts.uri, virtual_uri.parse().map_err(RequestError::other)?);
                signer
                    .clone()
                    .with_request_signer(request_signer)
                    .sign(&mut parts, None)
                    .await
                    .map_err(RequestError::other)?;
                parts.uri = uri;
                request = HttpRequest::from_parts(parts, body);
            }
        }
        Ok(request)
    }
}

/// Builds a signer with a placeholder scope. Each request sets its own scope, because the region can change.
fn build_aws_signer(
    providers: &[Provider],
    context: &Context,
    http: &reqwest::Client,
) -> reqsign_core::Signer<aws::Credential> {
    let chain = ProviderChain(providers.iter().map(|provider| build_aws_provider(provider, context, http)).collect());
    reqsign_core::Signer::new(context.clone(), chain, aws::RequestSigner::new("s3", ""))
}

fn build_aws_provider(
    provider: &Provider,
    context: &Context,
    http: &reqwest::Client,
) -> BoxedProvider<aws::Credential> {
    match provider {
        Provider::Static(StaticKeys { access_key, secret_key, session_token }) => {
            let provider = aws::StaticCredentialProvider::new(access_key, secret_key);
            Box::new(session_token.iter().fold(provider, |provider, token| provider.with_session_token(token)))
        }
        Provider::Environment => Box::new(aws::EnvCredentialProvider::new()),
        Provider::Profile { name, file } => {
            let provider =
                name.iter().fold(aws::ProfileCredentialProvider::new(), |provider, name| provider.with_profile(name));
            Box::new(file.iter().fold(provider, |provider, file| provider.with_credentials_file(file)))
        }
        Provider::WebIdentity => Box::new(aws::AssumeRoleWithWebIdentityCredentialProvider::new()),
        Provider::Container => Box::new(aws::ECSCredentialProvider::new()),
        Provider::Instance => Box::new(aws::IMDSv2CredentialProvider::new()),
        Provider::AssumedRole(role, providers) => {
            let signer = build_aws_signer(providers, context, http);
            Box::new(AssumeRoleProvider { role: (**role).clone(), signer, http: http.clone() })
        }
    }
}

/// Returns `None` for a provider that only S3 has.
fn build_oss_provider(provider: &Provider) -> Option<BoxedProvider<oss::Credential>> {
    Some(match provider {
        Provider::Static(StaticKeys { access_key, secret_key, session_token }) => {
            let provider = oss::StaticCredentialProvider::new(access_key, secret_key);
            Box::new(session_token.iter().fold(provider, |provider, token| provider.with_security_token(token)))
        }
        Provider::Environment => Box::new(oss::EnvCredentialProvider::new()),
        Provider::WebIdentity => Box::new(oss::AssumeRoleWithOidcCredentialProvider::new()),
        Provider::Instance => Box::new(oss::EcsRamRoleCredentialProvider::new()),
        Provider::Profile { .. } | Provider::Container | Provider::AssumedRole(..) => return None,
    })
}

/// A chain of credential providers that, unlike reqsign's chain, reports each provider's error.
struct ProviderChain<C>(Vec<BoxedProvider<C>>);

impl<C: SigningCredential> ProvideCredential for ProviderChain<C> {
    type Credential = C;

    async fn provide_credential(&self, context: &Context) -> reqsign_core::Result<Option<C>> {
        let mut message = String::from("no credentials were found");
        for provider in &self.0 {
            match provider.provide_credential_dyn(context).await {
                Ok(Some(credential)) if credential.is_valid_at(reqsign_core::time::Timestamp::now()) => {
                    return Ok(Some(credential));
                }
                Ok(_) => {}
                Err(cause) => message += &format!("; {cause}"),
            }
        }
        Err(Error::credential_invalid(message))
    }
}

/// Omits the providers, which contain secrets.
impl<C> std::fmt::Debug for ProviderChain<C> {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.debug_struct("ProviderChain").finish_non_exhaustive()
    }
}

/// The file and network access of reqsign's providers.
#[derive(Clone, Debug)]
struct Platform(reqwest::Client);

impl Platform {
    /// Returns the instance that all buckets share, because each new HTTP client loads the system's root certificates.
    fn get_shared_platform() -> io::Result<Self> {
        static CLIENT: LazyLock<reqwest::Result<reqwest::Client>> = LazyLock::new(|| {
            reqwest::Client::builder().connect_timeout(METADATA_CONNECT_TIMEOUT).timeout(METADATA_TIMEOUT).build()
        });
        CLIENT.as_ref().map(|client| Self(client.clone())).map_err(io::Error::other)
    }
}

impl FileRead for Platform {
    async fn file_read(&self, path: &str) -> reqsign_core::Result<Vec<u8>> {
        tokio::fs::read(path)
            .await
            .map_err(|cause| Error::unexpected(format!("cannot read {path}: {cause}")).with_source(cause))
    }
}

impl HttpSend for Platform {
    async fn http_send(&self, request: HttpRequest) -> reqsign_core::Result<http::Response<Bytes>> {
        execute(&self.0, request).await.map_err(|cause| Error::unexpected(io::Error::from(cause).to_string()))
    }
}

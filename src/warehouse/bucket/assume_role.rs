//! Obtains temporary credentials from STS AssumeRole. reqsign's provider supports only Amazon's endpoint.

use std::{fmt, io};

use bytes::Bytes;
use reqsign_aws_v4::{Credential, RequestSigner};
use reqsign_core::{Context, Error, ProvideCredential, Signer};
use roxmltree::Node;

use super::aws_signature::sign_aws_request;
use super::endpoint::{Endpoint, build_amazon_url, parse_url, read_region};
use super::message::{encode_query_value, execute, find_children, get_child_text, read_xml};
use super::{RequestError, Result};
use crate::warehouse::settings::BucketSettings;

const STS_ENDPOINT: &str = "assumed.role.sts.endpoint";
const STS_GLOBAL_HOST: &str = "sts.amazonaws.com";
const DEFAULT_SESSION_SECONDS: u64 = 1800;

#[derive(Clone)]
pub struct Role {
    sts_url: String,
    sts_region: String,
    /// The request's form-encoded body.
    parameters: String,
}

impl Role {
    /// Returns `None` if the settings name no role.
    pub fn new(settings: BucketSettings) -> io::Result<Option<Self>> {
        let Some(arn) = settings.get("assumed.role.arn") else { return Ok(None) };
        let url = settings.parse(STS_ENDPOINT, "a host or an HTTP URL", |text| parse_url(text, true))?;
        let sts_region = match (read_region(settings, "assumed.role.sts.endpoint.region")?, &url) {
            (Some(region), _) => region,
            (None, None) => Endpoint::new(settings)?.map(|endpoint| endpoint.region).unwrap_or_default(),
            (None, Some(url)) if url.host_str() == Some(STS_GLOBAL_HOST) => "us-east-1".into(),
            (None, Some(_)) => return Err(settings.build_error(STS_ENDPOINT, "needs assumed.role.sts.endpoint.region")),
        };
        let duration = settings.get_duration("assumed.role.session.duration", "s")?;
        let seconds = duration.map_or(DEFAULT_SESSION_SECONDS, |duration| duration.as_secs()).to_string();
        let parameters = [
            ("Action", Some("AssumeRole")),
            ("Version", Some("2011-06-15")),
            ("RoleArn", Some(arn)),
            ("RoleSessionName", settings.get("assumed.role.session.name").or(Some("skep"))),
            ("DurationSeconds", Some(&seconds)),
            ("ExternalId", settings.get("assumed.role.external.id")),
            ("Policy", settings.get("assumed.role.policy")),
        ];
        let pairs =
            parameters.into_iter().filter_map(|(name, value)| Some(format!("{name}={}", encode_query_value(value?))));
        let sts_url = url.map_or_else(|| build_amazon_url("sts", &sts_region) + "/", String::from);
        Ok(Some(Self { sts_url, sts_region, parameters: Vec::from_iter(pairs).join("&") }))
    }
}

pub struct AssumeRoleProvider {
    pub role: Role,
    /// Signs the AssumeRole request with the source credentials.
    pub signer: Signer<Credential>,
    pub http: reqwest::Client,
}

impl AssumeRoleProvider {
    async fn request_credential(&self) -> Result<Credential> {
        let request =
            http::Request::post(&self.role.sts_url).header("content-type", "application/x-www-form-urlencoded");
        let mut request = request.body(Bytes::from(self.role.parameters.clone())).map_err(RequestError::other)?;
        sign_aws_request(&self.signer, RequestSigner::new("sts", &self.role.sts_region), &mut request).await?;
        let response = execute(&self.http, request).await?;
        if response.status().is_success() {
            return read_xml(response.body(), "AssumeRoleResponse", read_credential);
        }
        let read_error = |root: Node| {
            Some(RequestError::from_element(find_children(root, "Error").next()?, response.status().as_u16()))
        };
        Err(read_xml(response.body(), "ErrorResponse", read_error)
            .unwrap_or_else(|_| RequestError::from_response(&response)))
    }
}

fn read_credential(root: Node) -> Option<Credential> {
    let element = find_children(find_children(root, "AssumeRoleResult").next()?, "Credentials").next()?;
    let get_text = |name| get_child_text(element, name).map(str::trim);
    Some(Credential {
        access_key_id: get_text("AccessKeyId")?.into(),
        secret_access_key: get_text("SecretAccessKey")?.into(),
        session_token: Some(get_text("SessionToken")?.into()),
        expires_in: Some(get_text("Expiration")?.parse().ok()?),
    })
}

impl ProvideCredential for AssumeRoleProvider {
    type Credential = Credential;

    async fn provide_credential(&self, _: &Context) -> reqsign_core::Result<Option<Credential>> {
        let convert_error =
            |cause: RequestError| Error::unexpected(format!("AssumeRole failed: {}", io::Error::from(cause)));
        self.request_credential().await.map(Some).map_err(convert_error)
    }
}

impl fmt::Debug for AssumeRoleProvider {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.debug_struct("AssumeRoleProvider").finish_non_exhaustive()
    }
}

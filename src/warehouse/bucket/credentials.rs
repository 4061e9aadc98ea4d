//! The credential providers that a bucket's settings select. Hadoop names each provider by its Java class.

use std::io;

use super::assume_role::Role;
use crate::warehouse::settings::{BucketSettings, Service};

const PROVIDERS_SETTING: &str = "credentials.provider";
const ROLE_PROVIDERS_SETTING: &str = "assumed.role.credentials.provider";
/// The Java packages of Hadoop's and the SDKs' providers. A class in another package has unknown behavior, regardless
/// of its name.
const KNOWN_PACKAGES: [&str; 5] = [
    "org.apache.hadoop.fs.s3a.",
    "org.apache.hadoop.fs.aliyun.oss.",
    "software.amazon.awssdk.auth.credentials.",
    "com.amazonaws.auth.",
    "com.aliyun.oss.common.auth.",
];

#[derive(Clone)]
pub struct StaticKeys {
    pub access_key: String,
    pub secret_key: String,
    pub session_token: Option<String>,
}

#[derive(Clone)]
pub enum Provider {
    Static(StaticKeys),
    Environment,
    Profile { name: Option<String>, file: Option<String> },
    WebIdentity,
    Container,
    Instance,
    AssumedRole(Box<Role>, Vec<Provider>),
}

pub struct Credentials {
    /// The first provider that has credentials is used.
    pub providers: Vec<Provider>,
    /// Whether requests are sent unsigned if no provider has credentials.
    pub allows_anonymous: bool,
}

impl Credentials {
    pub fn new(settings: BucketSettings) -> io::Result<Self> {
        if settings.get(PROVIDERS_SETTING).is_none() && settings.get("assumed.role.arn").is_some() {
            return Ok(Self { providers: vec![read_assumed_role(settings)?], allows_anonymous: false });
        }
        Self::read_list(settings, PROVIDERS_SETTING)
    }

    /// Reads the list of classes in the setting `list_name`.
    fn read_list(settings: BucketSettings, list_name: &str) -> io::Result<Self> {
        let keys = read_static_keys(settings)?;
        let Some(classes) = settings.get(list_name) else {
            let providers = keys.map(Provider::Static).into_iter().chain(build_default_chain(settings)).collect();
            return Ok(Self { providers, allows_anonymous: false });
        };
        let mut providers = Vec::new();
        for class in classes.split([',', '\n']).map(str::trim).filter(|class| !class.is_empty()) {
            let class = apply_mapping(settings, class);
            let is_known = KNOWN_PACKAGES.iter().any(|package| class.starts_with(package));
            match (settings.service, class.rsplit('.').next().filter(|_| is_known).unwrap_or_default()) {
                (Service::S3, "SimpleAWSCredentialsProvider") => {
                    providers
                        .extend(keys.clone().map(|keys| Provider::Static(StaticKeys { session_token: None, ..keys })));
                }
                (Service::S3, "TemporaryAWSCredentialsProvider") => {
                    providers.extend(keys.clone().filter(|keys| keys.session_token.is_some()).map(Provider::Static));
                }
                (Service::Oss, "AliyunCredentialsProvider") => providers.extend(keys.clone().map(Provider::Static)),
                (Service::S3, "EnvironmentVariableCredentialsProvider") => providers.push(Provider::Environment),
                (Service::S3, "ProfileCredentialsProvider" | "ProfileAWSCredentialsProvider") => {
                    providers.push(read_profile(settings))
                }
                (Service::S3, "WebIdentityTokenCredentialsProvider" | "WebIdentityTokenFileCredentialsProvider") => {
                    providers.push(Provider::WebIdentity);
                }
                (Service::S3, "ContainerCredentialsProvider") => providers.push(Provider::Container),
                (Service::S3, "InstanceProfileCredentialsProvider") => providers.push(Provider::Instance),
                (Service::S3, "IAMInstanceCredentialsProvider" | "EC2ContainerCredentialsProviderWrapper") => {
                    providers.extend([Provider::Container, Provider::Instance]);
                }
                (Service::S3, "DefaultCredentialsProvider" | "DefaultAWSCredentialsProviderChain") => {
                    providers.extend(build_default_chain(settings));
                }
                (Service::S3, "AssumedRoleCredentialProvider") if list_name == PROVIDERS_SETTING => {
                    providers.push(read_assumed_role(settings)?);
                }
                (Service::S3, "AnonymousAWSCredentialsProvider" | "AnonymousCredentialsProvider")
                    if list_name == PROVIDERS_SETTING =>
                {
                    return Ok(Self { providers, allows_anonymous: true });
                }
                _ => return Err(settings.build_error(list_name, format_args!("names {class}, which is not supported"))),
            }
        }
        Ok(Self { providers, allows_anonymous: false })
    }
}

fn read_static_keys(settings: BucketSettings) -> io::Result<Option<StaticKeys>> {
    let session_token = settings.get_header_value("session.token")?;
    match (settings.get_header_value("access.key")?, settings.get("secret.key")) {
        (Some(access_key), Some(secret)) => {
            Ok(Some(StaticKeys { access_key, secret_key: secret.into(), session_token }))
        }
        (Some(_), None) => Err(settings.build_error("access.key", "needs a secret key")),
        (None, Some(_)) => Err(settings.build_error("secret.key", "needs an access key")),
        (None, None) if session_token.is_some() => Err(settings.build_error("session.token", "needs an access key")),
        (None, None) => Ok(None),
    }
}

fn build_default_chain(settings: BucketSettings) -> [Provider; 5] {
    [Provider::Environment, read_profile(settings), Provider::WebIdentity, Provider::Container, Provider::Instance]
}

fn read_profile(settings: BucketSettings) -> Provider {
    let get_owned = |name| settings.get(name).map(String::from);
    Provider::Profile { name: get_owned("auth.profile.name"), file: get_owned("auth.profile.file") }
}

fn read_assumed_role(settings: BucketSettings) -> io::Result<Provider> {
    let role =
        Role::new(settings)?.ok_or_else(|| settings.build_error(PROVIDERS_SETTING, "needs fs.s3a.assumed.role.arn"))?;
    Ok(Provider::AssumedRole(Box::new(role), Credentials::read_list(settings, ROLE_PROVIDERS_SETTING)?.providers))
}

/// Resolves a name that `aws.credentials.provider.mapping` defines.
fn apply_mapping<'a>(settings: BucketSettings<'a>, class: &'a str) -> &'a str {
    let entries = settings.get("aws.credentials.provider.mapping").unwrap_or_default().split([',', '\n']);
    entries
        .filter_map(|entry| entry.split_once('='))
        .find(|(name, _)| name.trim() == class)
        .map_or(class, |entry| entry.1.trim())
}

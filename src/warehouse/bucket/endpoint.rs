//! Resolves a bucket's host and signing region.

use std::sync::LazyLock;
use std::{env, io};

use regex::Regex;
use reqsign_aws_v4::S3ExpressSessionConfig;
use reqwest::Url;

use super::message::{RequestError, encode_path};
use crate::warehouse::settings::{BucketSettings, Service, Settings};

const DEFAULT_S3_REGION: &str = "us-east-1";
const S3_GLOBAL_HOST: &str = "s3.amazonaws.com";
const S3_ENDPOINT_VARIABLES: [&str; 4] = ["AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL", "AWS_ENDPOINT", "AWS_S3_ENDPOINT"];
const URL_SYNTAX: &str = "a host or an HTTP URL, without credentials or a query";

/// Captures the region of a host such as `s3.eu-west-1.amazonaws.com` or
/// `bucket.vpce-1.s3.eu-west-1.vpce.amazonaws.com`.
static S3_REGIONAL_HOST: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?:^|\.)s3(?:-fips)?(?:\.dualstack)?[.-]([a-z]{2,4}(?:-[a-z]+)+-[0-9]+)\.")
        .expect("the pattern is valid")
});

/// Captures the region of an OSS host under `aliyuncs.com`, or `accelerate` for a host that serves all regions.
static OSS_HOST: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^(?:oss-([a-z0-9-]+?)(?:-internal)?|([a-z0-9-]+?)(?:-internal)?\.oss)\.aliyuncs\.com$")
        .expect("the pattern is valid")
});

/// The URL component that contains the bucket name.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Addressing {
    Path,
    VirtualHost,
    /// The bucket is omitted: the host is an alias of one OSS bucket.
    Cname,
}

#[derive(Clone)]
pub struct Endpoint {
    service: Service,
    bucket: String,
    /// `None` for Amazon's endpoint of `region`.
    url: Option<Url>,
    /// The signing region. Empty if unknown, which only OSS signature version 1 allows.
    pub region: String,
    addressing: Addressing,
    is_fips: bool,
    follows_redirects: bool,
}

impl Endpoint {
    /// Returns `None` for OSS without an endpoint.
    pub fn new(settings: BucketSettings) -> io::Result<Option<Self>> {
        let is_secure = settings.get_bool("connection.ssl.enabled")?.unwrap_or(true);
        let url = settings.parse("endpoint", URL_SYNTAX, |text| parse_url(text, is_secure))?;
        let region = read_region(settings, "endpoint.region")?;
        match settings.service {
            Service::S3 => Self::for_s3(settings, url, region, is_secure).map(Some),
            Service::Oss => url.map(|url| Self::for_oss(settings, url, region)).transpose(),
        }
    }

    fn for_s3(settings: BucketSettings, url: Option<Url>, region: Option<String>, is_secure: bool) -> io::Result<Self> {
        let url = match (url, find_variable(&S3_ENDPOINT_VARIABLES)) {
            (None, Some((name, text))) => Some(
                parse_url(&text, is_secure).ok_or_else(|| io::Error::other(format!("{name} must be {URL_SYNTAX}")))?,
            ),
            (url, _) => url,
        };
        let url = url.filter(|url| url.host_str() != Some(S3_GLOBAL_HOST));
        let host = url.as_ref().and_then(Url::host_str).unwrap_or(S3_GLOBAL_HOST);
        let region = region
            .or_else(|| Some(S3_REGIONAL_HOST.captures(host)?[1].into()))
            .or_else(|| {
                find_variable(&["AWS_REGION", "AWS_DEFAULT_REGION"])
                    .map(|variable| variable.1)
                    .filter(|region| is_region_name(region))
            })
            .unwrap_or(DEFAULT_S3_REGION.into());
        let is_fips = settings.get_bool("endpoint.fips")?.unwrap_or(false);
        if is_fips && url.is_some() {
            return Err(settings.build_error("endpoint.fips", "cannot be combined with an endpoint"));
        }

        let is_amazon = host.ends_with(".amazonaws.com") || host.ends_with(".amazonaws.com.cn");
        // A wildcard certificate does not cover a bucket with a dot in its name.
        let is_https = url.as_ref().is_none_or(|url| url.scheme() == "https");
        let is_host_label = !(settings.bucket.contains('_') || is_https && settings.bucket.contains('.'));
        let allows_virtual_host = is_host_label && url.as_ref().is_none_or(|url| url.domain().is_some());
        let is_path_style = settings.get_bool("path.style.access")?.unwrap_or(!is_amazon) || !allows_virtual_host;
        Ok(Self {
            service: Service::S3,
            bucket: settings.bucket.into(),
            url,
            region,
            addressing: if is_path_style { Addressing::Path } else { Addressing::VirtualHost },
            is_fips,
            follows_redirects: settings.get_bool("cross.region.access.enabled")?.unwrap_or(true),
        })
    }

    fn for_oss(settings: BucketSettings, url: Url, region: Option<String>) -> io::Result<Self> {
        let host = url.host_str().unwrap_or_default();
        if host.ends_with(".oss-dls.aliyuncs.com") {
            return Err(settings.build_error("endpoint", "names the OSS-HDFS service, which is not supported"));
        }
        let is_alibaba =
            [".aliyuncs.com", ".aliyun-inc.com", ".aliyun.com"].iter().any(|suffix| host.ends_with(suffix));
        let addressing = if settings.get_bool("path.style.access")?.unwrap_or(false) || url.domain().is_none() {
            Addressing::Path
        } else if settings.get_bool("cname.support.enabled")?.unwrap_or(true) && !is_alibaba {
            Addressing::Cname
        } else {
            Addressing::VirtualHost
        };
        Ok(Self {
            service: Service::Oss,
            bucket: settings.bucket.into(),
            region: region.or_else(|| parse_oss_region(host)).unwrap_or_default(),
            follows_redirects: OSS_HOST.is_match(host),
            url: Some(url),
            addressing,
            is_fips: false,
        })
    }

    /// Returns the URL of the object `key`, or of the bucket if `key` is empty.
    pub fn build_url(&self, key: &str) -> String {
        let (bucket, path) = (&self.bucket, encode_path(key));
        if let Some(directory_bucket) = self.find_directory_bucket() {
            return format!("{}/{path}", directory_bucket.endpoint());
        }
        let base = match &self.url {
            Some(url) => url.as_str().trim_end_matches('/').into(),
            None => build_amazon_url(if self.is_fips { "s3-fips" } else { "s3" }, &self.region),
        };
        match self.addressing {
            Addressing::Path if key.is_empty() && self.service == Service::S3 => format!("{base}/{bucket}"),
            Addressing::Path => format!("{base}/{bucket}/{path}"),
            Addressing::VirtualHost => format!("{}/{path}", base.replacen("://", &format!("://{bucket}."), 1)),
            Addressing::Cname => format!("{base}/{path}"),
        }
    }

    /// Returns the service name in the scope of an S3 signature.
    pub fn get_signing_service(&self) -> &'static str {
        if self.find_directory_bucket().is_some() { "s3express" } else { "s3" }
    }

    /// Returns the endpoint at which to retry a request, if `error` reports that the bucket is in another region.
    ///
    /// A response cannot redirect to an arbitrary host: a configured S3 endpoint is unchanged, and OSS redirects only
    /// to Alibaba's hosts.
    pub fn follow_redirect(&self, error: &RequestError) -> Option<Self> {
        let target = error.redirect_target.as_deref().filter(|_| self.follows_redirects)?;
        let mut new_endpoint = self.clone();
        match self.service {
            Service::S3 => new_endpoint.region = is_region_name(target).then(|| target.into())?,
            Service::Oss => {
                new_endpoint.region = parse_oss_region(target)?;
                new_endpoint.url.as_mut()?.set_host(Some(target)).ok()?;
            }
        }
        (new_endpoint.region != self.region).then_some(new_endpoint)
    }

    /// Returns the session configuration if `bucket` is an S3 Express One Zone bucket, which has a dedicated host.
    fn find_directory_bucket(&self) -> Option<S3ExpressSessionConfig> {
        let is_amazon = self.url.as_ref().and_then(Url::host_str).is_none_or(|host| host.ends_with(".amazonaws.com"));
        (is_amazon && self.bucket.ends_with("--x-s3"))
            .then(|| S3ExpressSessionConfig::from_bucket(&self.bucket, &self.region).ok())?
    }
}

/// Returns the bucket of an `authority` of the form `bucket.endpoint`, if the endpoint is configured for that bucket or
/// matches `OSS_HOST`.
pub fn split_oss_authority<'a>(authority: &'a str, settings: &Settings) -> Option<&'a str> {
    let (bucket, endpoint) = authority.split_once('.')?;
    let configured_url =
        settings.select_bucket(Service::Oss, bucket).get("endpoint").and_then(|text| parse_url(text, true));
    let is_configured =
        configured_url.is_some_and(|url| url.authority() == endpoint || url.host_str() == Some(endpoint));
    (is_configured || OSS_HOST.is_match(endpoint)).then_some(bucket)
}

pub fn build_amazon_url(service: &str, region: &str) -> String {
    format!("https://{service}.{region}.amazonaws.com{}", if region.starts_with("cn-") { ".cn" } else { "" })
}

pub fn read_region(settings: BucketSettings, name: &str) -> io::Result<Option<String>> {
    settings.parse(name, "the name of a region", |text| is_region_name(text).then(|| text.into()))
}

/// Parses `text` as an HTTP URL. If `text` has no scheme, `is_secure` selects HTTPS or HTTP.
pub fn parse_url(text: &str, is_secure: bool) -> Option<Url> {
    let scheme = match (text.contains("://"), is_secure) {
        (true, _) => "",
        (false, true) => "https://",
        (false, false) => "http://",
    };
    let url = Url::parse(&format!("{scheme}{text}")).ok()?;
    let has_no_extra_components = !url.authority().contains('@') && url.query().is_none() && url.fragment().is_none();
    (has_no_extra_components && matches!(url.scheme(), "http" | "https")).then_some(url)
}

fn parse_oss_region(host: &str) -> Option<String> {
    let captures = OSS_HOST.captures(host)?;
    let region = captures.get(1).or_else(|| captures.get(2))?.as_str();
    (!region.starts_with("accelerate")).then(|| region.into())
}

fn is_region_name(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'_'))
}

fn find_variable(names: &[&'static str]) -> Option<(&'static str, String)> {
    names.iter().find_map(|name| Some((*name, env::var(name).ok().filter(|value| !value.is_empty())?)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::warehouse::hadoop::HadoopConfig;

    /// `settings` are `name=value` pairs, separated by spaces.
    fn build_endpoint(service: Service, bucket: &str, settings: &str) -> Endpoint {
        let pairs =
            settings.split(' ').filter_map(|pair| pair.split_once('=')).map(|pair| (pair.0.into(), pair.1.into()));
        let settings = Settings::new(&HadoopConfig::default(), &Vec::from_iter(pairs));
        Endpoint::new(settings.select_bucket(service, bucket)).unwrap().unwrap()
    }

    fn build_redirect(target: &str) -> RequestError {
        let mut error = RequestError::other("moved");
        error.redirect_target = Some(target.into());
        error
    }

    #[test]
    fn the_region_is_read_from_the_endpoint() {
        for (host, expected) in [
            ("s3.eu-west-1.amazonaws.com", "eu-west-1"),
            ("s3-us-gov-west-1.amazonaws.com", "us-gov-west-1"),
            ("s3-fips.dualstack.us-east-2.amazonaws.com", "us-east-2"),
            ("s3.cn-north-1.amazonaws.com.cn", "cn-north-1"),
            ("bucket.vpce-1a2b.s3.ap-southeast-2.vpce.amazonaws.com", "ap-southeast-2"),
        ] {
            assert_eq!(build_endpoint(Service::S3, "lake", &format!("s3.endpoint={host}")).region, expected);
        }
        for host in
            ["oss-cn-beijing.aliyuncs.com", "oss-cn-beijing-internal.aliyuncs.com", "cn-beijing.oss.aliyuncs.com"]
        {
            assert_eq!(build_endpoint(Service::Oss, "lake", &format!("oss.endpoint={host}")).region, "cn-beijing");
        }
    }

    #[test]
    fn the_url_names_the_bucket_once() {
        let amazon_settings = "s3.endpoint=s3.amazonaws.com s3.region=us-west-2";
        for (bucket, settings, expected) in [
            ("lake", amazon_settings, "https://lake.s3.us-west-2.amazonaws.com/a%20b"),
            ("my.lake", amazon_settings, "https://s3.us-west-2.amazonaws.com/my.lake/a%20b"),
            (
                "lake",
                &format!("{amazon_settings} s3.endpoint.fips=true"),
                "https://lake.s3-fips.us-west-2.amazonaws.com/a%20b",
            ),
            (
                "a--usw2-az1--x-s3",
                amazon_settings,
                "https://a--usw2-az1--x-s3.s3express-usw2-az1.us-west-2.amazonaws.com/a%20b",
            ),
            ("lake", "s3.endpoint=lake.corp.test", "https://lake.corp.test/lake/a%20b"),
            ("lake", "s3.endpoint=lake.corp.test s3.path.style.access=false", "https://lake.lake.corp.test/a%20b"),
            (
                "lake",
                "s3.endpoint=http://127.0.0.1:9/s3/ s3.path.style.access=false",
                "http://127.0.0.1:9/s3/lake/a%20b",
            ),
        ] {
            assert_eq!(build_endpoint(Service::S3, bucket, settings).build_url("a b"), expected);
        }
    }

    #[test]
    fn a_redirect_leads_only_to_the_providers_own_hosts() {
        let s3_endpoint = build_endpoint(Service::S3, "lake", "s3.endpoint=s3.amazonaws.com s3.region=us-east-1");
        let new_endpoint = s3_endpoint.follow_redirect(&build_redirect("eu-west-1")).unwrap();
        assert_eq!(new_endpoint.build_url(""), "https://lake.s3.eu-west-1.amazonaws.com/");
        assert!(s3_endpoint.follow_redirect(&build_redirect("other.test/")).is_none());

        let oss_endpoint = build_endpoint(Service::Oss, "lake", "oss.endpoint=oss-cn-hangzhou.aliyuncs.com");
        let new_endpoint = oss_endpoint.follow_redirect(&build_redirect("oss-cn-beijing.aliyuncs.com")).unwrap();
        assert_eq!(new_endpoint.build_url(""), "https://lake.oss-cn-beijing.aliyuncs.com/");
        assert!(oss_endpoint.follow_redirect(&build_redirect("oss-cn-beijing.other.test")).is_none());
    }
}

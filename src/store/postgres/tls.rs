//! libpq's `ssl*` parameters, as a configuration of rustls.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustls::crypto::{CryptoProvider, aws_lc_rs};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use rustls::version::{TLS12, TLS13};
use rustls::{ClientConfig, SupportedProtocolVersion};
use tokio_postgres::config::SslNegotiation;
use tokio_postgres_rustls::MakeRustlsConnect;

use super::certificates::{Verifier, get_public_key_info};
use super::settings::Settings;

/// The values of `sslmode`, in ascending order of strictness.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum TlsMode {
    Disable,
    Allow,
    Prefer,
    Require,
    VerifyCa,
    VerifyFull,
}

const MODES: [(&str, TlsMode); 6] = [
    ("disable", TlsMode::Disable),
    ("allow", TlsMode::Allow),
    ("prefer", TlsMode::Prefer),
    ("require", TlsMode::Require),
    ("verify-ca", TlsMode::VerifyCa),
    ("verify-full", TlsMode::VerifyFull),
];
const NEGOTIATIONS: [(&str, SslNegotiation); 2] =
    [("postgres", SslNegotiation::Postgres), ("direct", SslNegotiation::Direct)];
/// The TLS protocol names, indexed by minor version.
const VERSION_NAMES: [&str; 4] = ["TLSv1", "TLSv1.1", "TLSv1.2", "TLSv1.3"];

pub struct TlsSettings {
    pub mode: TlsMode,
    pub negotiation: SslNegotiation,
    roots: RootSource,
    /// libpq applies `~/.postgresql/root.crl` if it exists.
    revocation_list: Option<PathBuf>,
    client_certificate: Option<PathBuf>,
    client_key: Option<PathBuf>,
    versions: Vec<&'static SupportedProtocolVersion>,
    is_sni_enabled: bool,
}

enum RootSource {
    System,
    File(PathBuf),
    /// `~/.postgresql/root.crt`, which need not exist.
    DefaultFile(Option<PathBuf>),
}

impl TlsSettings {
    pub fn from_settings(settings: &Settings) -> Result<Self, String> {
        let roots = match settings.get_text("sslrootcert") {
            Some("system") => RootSource::System,
            Some(path) => RootSource::File(path.into()),
            None => RootSource::DefaultFile(settings.get_path("sslrootcert", ".postgresql/root.crt")),
        };
        let is_system = matches!(roots, RootSource::System);
        let default_mode = if is_system { TlsMode::VerifyFull } else { TlsMode::Prefer };
        let mode = settings.get_choice("sslmode", &MODES)?.unwrap_or(default_mode);
        let negotiation = settings.get_choice("sslnegotiation", &NEGOTIATIONS)?.unwrap_or(SslNegotiation::Postgres);
        let mode_label = settings.get_label("sslmode");
        // Public CAs issue certificates to anyone, so `sslrootcert=system` requires host name verification.
        if is_system && mode != TlsMode::VerifyFull {
            return Err(format!("{mode_label} must be verify-full with sslrootcert=system"));
        }
        if negotiation == SslNegotiation::Direct && mode < TlsMode::Require {
            return Err(format!("{mode_label} must be require or stricter with sslnegotiation=direct"));
        }
        let may_send_certificate = settings.get_choice("sslcertmode", &[("allow", true), ("disable", false)])?;
        let client_certificate = settings.get_path("sslcert", ".postgresql/postgresql.crt");
        Ok(Self {
            mode,
            negotiation,
            roots,
            revocation_list: settings.get_path("sslcrl", ".postgresql/root.crl"),
            client_certificate: client_certificate.filter(|_| may_send_certificate != Some(false)),
            client_key: settings.get_path("sslkey", ".postgresql/postgresql.key"),
            versions: select_versions(settings)?,
            is_sni_enabled: settings.get_choice("sslsni", &[("0", false), ("1", true)])?.unwrap_or(true),
        })
    }

    /// Builds the TLS connector and its verifier for `host`, which is empty if only `hostaddr` is set.
    pub fn build_connector(&self, host: &str) -> Result<(MakeRustlsConnect, Arc<Verifier>), String> {
        let expected_host = (self.mode == TlsMode::VerifyFull).then(|| host.to_owned());
        if expected_host.is_some() && host.is_empty() {
            return Err("sslmode=verify-full requires `host` in addition to `hostaddr`".into());
        }
        let provider = Arc::new(aws_lc_rs::default_provider());
        let verifier =
            Arc::new(Verifier::new(self.load_roots()?, expected_host, provider.signature_verification_algorithms));
        let builder = ClientConfig::builder_with_provider(provider.clone()).with_protocol_versions(&self.versions);
        let builder = builder.map_err(|cause| cause.to_string())?.dangerous();
        let builder = builder.with_custom_certificate_verifier(verifier.clone());
        let mut config = match self.load_client_identity(&provider)? {
            Some(identity) => builder.with_client_cert_resolver(Arc::new(SingleCertAndKey::from(identity))),
            None => builder.with_no_client_auth(),
        };
        config.enable_sni = self.is_sni_enabled;
        config.alpn_protocols = vec![b"postgresql".into()];
        Ok((MakeRustlsConnect::new(config), verifier))
    }

    /// Loads the root certificates. If there are any, the server certificate is verified in every mode. If the result
    /// is `None`, any certificate is accepted.
    fn load_roots(&self) -> Result<Option<Vec<CertificateDer<'static>>>, String> {
        let roots = match &self.roots {
            RootSource::System => rustls_native_certs::load_native_certs().certs,
            RootSource::File(path) => read_certificates("sslrootcert", path)?,
            RootSource::DefaultFile(Some(path)) if path.exists() => read_certificates("sslrootcert", path)?,
            RootSource::DefaultFile(_) if self.mode < TlsMode::VerifyCa => return Ok(None),
            RootSource::DefaultFile(_) => {
                return Err("~/.postgresql/root.crt does not exist: set sslrootcert to a PEM file or to system".into());
            }
        };
        match self.revocation_list.as_ref().filter(|path| path.exists()) {
            Some(path) => Err(format!("Skep does not support the certificate revocation list {}", path.display())),
            None => Ok(Some(roots)),
        }
    }

    /// Loads the client certificate and key. As in libpq, returns `None` if the certificate file does not exist.
    fn load_client_identity(&self, provider: &CryptoProvider) -> Result<Option<CertifiedKey>, String> {
        let Some(certificate_path) = self.client_certificate.as_ref().filter(|path| path.exists()) else {
            return Ok(None);
        };
        let chain = read_certificates("sslcert", certificate_path)?;
        let key_path = self.client_key.as_ref().ok_or("sslcert requires an sslkey")?;
        let build_error = |cause: String| format!("cannot use the sslkey {}: {cause}", key_path.display());
        let key = read_private_key(key_path).map_err(build_error)?;
        let key = provider.key_provider.load_private_key(key).map_err(|cause| build_error(cause.to_string()))?;
        // `CertifiedKey::from_der` also performs this check, but rejects an X.509 version 1 certificate.
        if key.public_key().is_some_and(|public_key| Some(public_key.to_vec()) != get_public_key_info(&chain[0]).ok()) {
            return Err(build_error(format!("it does not match {}", certificate_path.display())));
        }
        Ok(Some(CertifiedKey::new(chain, key)))
    }
}

fn select_versions(settings: &Settings) -> Result<Vec<&'static SupportedProtocolVersion>, String> {
    let get_minor_version = |keyword: &str, default: usize| {
        let Some(name) = settings.get_text(keyword) else { return Ok(default) };
        let minor_version = VERSION_NAMES.iter().position(|known_name| known_name.eq_ignore_ascii_case(name));
        minor_version
            .ok_or_else(|| format!("{} must be one of {}", settings.get_label(keyword), VERSION_NAMES.join(", ")))
    };
    let range = get_minor_version("ssl_min_protocol_version", 2)?..=get_minor_version("ssl_max_protocol_version", 3)?;
    let allowed_versions =
        [(3, &TLS13), (2, &TLS12)].into_iter().filter(|(minor_version, _)| range.contains(minor_version));
    let versions = Vec::from_iter(allowed_versions.map(|(_, version)| version));
    if versions.is_empty() {
        let label = settings.get_label("ssl_max_protocol_version");
        return Err(format!("{label} must be at least TLSv1.2, and at least ssl_min_protocol_version"));
    }
    Ok(versions)
}

/// Reads the PEM certificates at `path`. Fails if there are none.
fn read_certificates(keyword: &str, path: &Path) -> Result<Vec<CertificateDer<'static>>, String> {
    match CertificateDer::pem_file_iter(path).and_then(Iterator::collect::<Result<Vec<_>, _>>) {
        Ok(certificates) if !certificates.is_empty() => Ok(certificates),
        Ok(_) => Err(format!("the {keyword} {} contains no PEM certificate", path.display())),
        Err(cause) => Err(format!("cannot read the {keyword} {}: {cause}", path.display())),
    }
}

fn read_private_key(path: &Path) -> Result<PrivateKeyDer<'static>, String> {
    let metadata = fs::metadata(path).map_err(|cause| cause.to_string())?;
    let forbidden_bits = if metadata.uid() == 0 { 0o037 } else { 0o077 };
    if metadata.mode() & forbidden_bits != 0 {
        return Err("its mode must be 0600 or stricter, or 0640 if root owns it".into());
    }
    let bytes = fs::read(path).map_err(|cause| cause.to_string())?;
    let key = PrivateKeyDer::from_pem_slice(&bytes).or_else(|_| PrivateKeyDer::try_from(bytes));
    key.map_err(|_| "it contains no unencrypted private key".into())
}

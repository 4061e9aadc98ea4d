//! Verifies PostgreSQL's certificate by the rules of libpq and OpenSSL.
//!
//! rustls applies the stricter Web PKI rules. It rejects a server certificate that is X.509 version 1, is marked as a
//! CA, or has its host in the common name. PostgreSQL's manual documents all three, so this module verifies their
//! chains. rustls verifies all other chains.

use std::net::IpAddr;
use std::sync::atomic::{AtomicBool, Ordering};

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::verify_server_cert_signed_by_trust_anchor;
use rustls::crypto::{WebPkiSupportedAlgorithms, verify_tls13_signature_with_raw_key};
use rustls::pki_types::{CertificateDer, ServerName, SignatureVerificationAlgorithm, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{CertificateError, DigitallySignedStruct, Error, RootCertStore, SignatureScheme};
use x509_cert::der::asn1::{Any, AnyRef};
use x509_cert::der::oid::{AssociatedOid, ObjectIdentifier};
use x509_cert::der::{Decode, Encode, Reader, SliceReader};
use x509_cert::ext::pkix::name::GeneralName;
use x509_cert::ext::pkix::{BasicConstraints, ExtendedKeyUsage, KeyUsage, NameConstraints, SubjectAltName};
use x509_cert::{Certificate, Version};

const COMMON_NAME: ObjectIdentifier = ObjectIdentifier::new_unwrap("2.5.4.3");
const SERVER_AUTHENTICATION: ObjectIdentifier = ObjectIdentifier::new_unwrap("1.3.6.1.5.5.7.3.1");
const KNOWN_EXTENSIONS: [ObjectIdentifier; 4] =
    [BasicConstraints::OID, KeyUsage::OID, ExtendedKeyUsage::OID, SubjectAltName::OID];
const MAX_INTERMEDIATES: usize = 8;

type Result<T> = std::result::Result<T, CertificateError>;

#[derive(Debug)]
pub struct Verifier {
    /// The trusted root certificates. If `None`, any certificate is accepted.
    roots: Option<Vec<CertificateDer<'static>>>,
    expected_host: Option<String>,
    algorithms: WebPkiSupportedAlgorithms,
    has_seen_certificate: AtomicBool,
}

/// A certificate, with the bytes that it was decoded from.
struct DecodedCertificate<'a> {
    der: &'a [u8],
    certificate: Certificate,
}

#[derive(PartialEq)]
enum NameMatch {
    AlternativeName,
    CommonName,
}

impl Verifier {
    pub fn new(
        roots: Option<Vec<CertificateDer<'static>>>,
        expected_host: Option<String>,
        algorithms: WebPkiSupportedAlgorithms,
    ) -> Self {
        Self { roots, expected_host, algorithms, has_seen_certificate: AtomicBool::new(false) }
    }

    pub fn has_seen_certificate(&self) -> bool {
        self.has_seen_certificate.load(Ordering::Relaxed)
    }

    /// As in OpenSSL, a chain ends at a self-signed root. The other certificates of `sslrootcert` are intermediates.
    fn verify_chain(
        &self,
        leaf: &DecodedCertificate,
        roots: &[DecodedCertificate],
        intermediates: &[DecodedCertificate],
        now: UnixTime,
    ) -> Result<()> {
        let mut current_certificate = leaf;
        for depth in 0..=MAX_INTERMEDIATES + 1 {
            current_certificate.check_usable(now)?;
            if roots.iter().any(|root| root.der == current_certificate.der) {
                return Ok(());
            }
            let issuer_name = current_certificate.certificate.tbs_certificate().issuer();
            let mut issuers = roots.iter().chain(intermediates).filter(|issuer| {
                issuer.certificate.tbs_certificate().subject() == issuer_name
                    && issuer.may_issue(depth, roots.iter().any(|root| root.der == issuer.der))
                    && current_certificate.verify_issuer_signature(issuer, self.algorithms.all).is_ok()
            });
            let first_issuer = issuers.next().ok_or(CertificateError::UnknownIssuer)?;
            // A renewed authority may be listed after its expired certificate.
            current_certificate = [first_issuer]
                .into_iter()
                .chain(issuers)
                .find(|issuer| issuer.check_usable(now).is_ok())
                .unwrap_or(first_issuer);
        }
        Err(CertificateError::UnknownIssuer)
    }
}

impl<'a> DecodedCertificate<'a> {
    fn new(der: &'a [u8]) -> Result<Self> {
        Ok(Self { der, certificate: Certificate::from_der(der).map_err(to_encoding_error)? })
    }

    fn get_extension<T: for<'b> Decode<'b> + AssociatedOid>(&self) -> Result<Option<T>> {
        let extension = self.certificate.tbs_certificate().get_extension::<T>().map_err(to_encoding_error)?;
        Ok(extension.map(|(_, value)| value))
    }

    fn is_self_issued(&self) -> bool {
        self.certificate.tbs_certificate().subject() == self.certificate.tbs_certificate().issuer()
    }

    fn is_authority(&self) -> bool {
        matches!(self.get_extension::<BasicConstraints>(), Ok(Some(constraints)) if constraints.ca)
    }

    /// Whether this certificate may sign a chain with `intermediate_count` intermediates above the server certificate.
    fn may_issue(&self, intermediate_count: usize, is_root: bool) -> bool {
        let allows_depth = match self.get_extension::<BasicConstraints>() {
            Ok(Some(constraints)) => {
                constraints.ca && constraints.path_len_constraint.is_none_or(|limit| intermediate_count <= limit.into())
            }
            Ok(None) => is_root && self.certificate.tbs_certificate().version() == Version::V1,
            Err(_) => false,
        };
        allows_depth
            && self.get_extension::<KeyUsage>().is_ok_and(|usage| usage.is_none_or(|usage| usage.key_cert_sign()))
    }

    fn check_validity(&self, now: UnixTime) -> Result<()> {
        let validity = self.certificate.tbs_certificate().validity();
        if now.as_secs() < validity.not_before.to_unix_duration().as_secs() {
            Err(CertificateError::NotValidYet)
        } else if now.as_secs() > validity.not_after.to_unix_duration().as_secs() {
            Err(CertificateError::Expired)
        } else {
            Ok(())
        }
    }

    /// Name constraints are not evaluated here, so a chain that has them is rejected.
    fn check_usable(&self, now: UnixTime) -> Result<()> {
        self.check_validity(now)?;
        let fields = self.certificate.tbs_certificate();
        let has_unknown_extension = fields.extensions().into_iter().flatten().any(|extension| {
            extension.extn_id == NameConstraints::OID
                || (extension.critical && !KNOWN_EXTENSIONS.contains(&extension.extn_id))
        });
        if has_unknown_extension {
            Err(CertificateError::UnhandledCriticalExtension)
        } else if self
            .get_extension::<ExtendedKeyUsage>()?
            .is_some_and(|usage| !usage.0.contains(&SERVER_AUTHENTICATION))
        {
            Err(CertificateError::InvalidPurpose)
        } else {
            Ok(())
        }
    }

    fn verify_issuer_signature(
        &self,
        issuer: &DecodedCertificate,
        algorithms: &[&'static dyn SignatureVerificationAlgorithm],
    ) -> Result<()> {
        let content = AnyRef::from_der(self.der).map_err(to_encoding_error)?.value();
        let signed_bytes =
            SliceReader::new(content).and_then(|mut reader| reader.tlv_bytes()).map_err(to_encoding_error)?;
        let algorithm_id = Any::encode_from(self.certificate.signature_algorithm()).map_err(to_encoding_error)?;
        let mut candidates = algorithms.to_vec();
        candidates.retain(|algorithm| *algorithm.signature_alg_id() == *algorithm_id.value());
        issuer.verify_signature(&candidates, signed_bytes, self.certificate.signature().raw_bytes())
    }

    /// Verifies that this certificate's key produced `signature`, with one of `algorithms`.
    fn verify_signature(
        &self,
        algorithms: &[&'static dyn SignatureVerificationAlgorithm],
        message: &[u8],
        signature: &[u8],
    ) -> Result<()> {
        let key_info = self.certificate.tbs_certificate().subject_public_key_info();
        let key_type = Any::encode_from(&key_info.algorithm).map_err(to_encoding_error)?;
        let is_valid = algorithms.iter().any(|algorithm| {
            *algorithm.public_key_alg_id() == *key_type.value()
                && algorithm.verify_signature(key_info.subject_public_key.raw_bytes(), message, signature).is_ok()
        });
        if is_valid { Ok(()) } else { Err(CertificateError::BadSignature) }
    }

    /// Matches `host` against the alternative names. Falls back to the common name only if no alternative name has the
    /// type of `host` (DNS name or IP address).
    fn match_host(&self, host: &str) -> Result<NameMatch> {
        let host_octets = host.parse().ok().map(|address| match address {
            IpAddr::V4(address) => address.octets().to_vec(),
            IpAddr::V6(address) => address.octets().to_vec(),
        });
        let mut has_name_of_same_type = false;
        for name in self.get_extension::<SubjectAltName>()?.into_iter().flat_map(|names| names.0) {
            let (is_match, is_address) = match name {
                GeneralName::DnsName(pattern) => (matches_pattern(pattern.as_bytes(), host), false),
                GeneralName::IpAddress(octets) => (host_octets.as_deref() == Some(octets.as_bytes()), true),
                _ => continue,
            };
            if is_match {
                return Ok(NameMatch::AlternativeName);
            }
            has_name_of_same_type |= is_address == host_octets.is_some();
        }
        match self.certificate.tbs_certificate().subject().iter().find(|attribute| attribute.oid == COMMON_NAME) {
            Some(name) if !has_name_of_same_type && matches_pattern(name.value.value(), host) => {
                Ok(NameMatch::CommonName)
            }
            _ => Err(CertificateError::NotValidForName),
        }
    }
}

/// Whether `host` matches `pattern`, in which a leading `*` matches one DNS label.
fn matches_pattern(pattern: &[u8], host: &str) -> bool {
    match (pattern.strip_prefix(b"*."), host.split_once('.')) {
        (Some(domain @ [_, ..]), Some((label, rest))) => {
            !label.is_empty() && domain.eq_ignore_ascii_case(rest.as_bytes())
        }
        _ => pattern.eq_ignore_ascii_case(host.as_bytes()),
    }
}

fn to_encoding_error<E>(_: E) -> CertificateError {
    CertificateError::BadEncoding
}

/// Returns the certificate's `SubjectPublicKeyInfo`, in DER.
pub fn get_public_key_info(certificate: &CertificateDer) -> Result<Vec<u8>> {
    let decoded_certificate = DecodedCertificate::new(certificate)?;
    decoded_certificate.certificate.tbs_certificate().subject_public_key_info().to_der().map_err(to_encoding_error)
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer,
        intermediates: &[CertificateDer],
        _name: &ServerName,
        _ocsp: &[u8],
        now: UnixTime,
    ) -> std::result::Result<ServerCertVerified, Error> {
        self.has_seen_certificate.store(true, Ordering::Relaxed);
        let Some(trusted_certificates) = &self.roots else { return Ok(ServerCertVerified::assertion()) };
        let leaf = DecodedCertificate::new(certificate)?;
        let name_match = self.expected_host.as_ref().map(|host| leaf.match_host(host)).transpose()?;
        let (roots, mut issuers): (Vec<_>, Vec<_>) = trusted_certificates
            .iter()
            .flat_map(|der| DecodedCertificate::new(der))
            .partition(DecodedCertificate::is_self_issued);
        issuers.extend(intermediates.iter().take(MAX_INTERMEDIATES).flat_map(|der| DecodedCertificate::new(der)));
        let follows_web_rules =
            !leaf.is_authority() && !leaf.is_self_issued() && name_match != Some(NameMatch::CommonName);
        match ParsedCertificate::try_from(certificate) {
            Ok(parsed_certificate) if follows_web_rules => {
                let mut anchors = RootCertStore::empty();
                // rustls does not check the dates of a root.
                let valid_roots = roots.iter().filter(|root| root.check_validity(now).is_ok());
                anchors.add_parsable_certificates(valid_roots.map(|root| CertificateDer::from(root.der)));
                let issuers = Vec::from_iter(issuers.iter().map(|issuer| CertificateDer::from(issuer.der)));
                verify_server_cert_signed_by_trust_anchor(
                    &parsed_certificate,
                    &anchors,
                    &issuers,
                    now,
                    self.algorithms.all,
                )?;
            }
            _ => self.verify_chain(&leaf, &roots, &issuers, now)?,
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> std::result::Result<HandshakeSignatureValid, Error> {
        let mapping = self.algorithms.mapping.iter().find(|(scheme, _)| *scheme == signature.scheme);
        let algorithms = mapping.map_or(&[][..], |(_, algorithms)| *algorithms);
        DecodedCertificate::new(certificate)?.verify_signature(algorithms, message, signature.signature())?;
        Ok(HandshakeSignatureValid::assertion())
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> std::result::Result<HandshakeSignatureValid, Error> {
        let key_info = get_public_key_info(certificate)?;
        verify_tls13_signature_with_raw_key(message, &key_info.into(), signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wildcard_matches_one_leading_label() {
        for (pattern, host, expected) in [
            ("DB.example.com", "db.example.com", true),
            ("*.example.com", "db.EXAMPLE.com", true),
            ("*.example.com", "a.db.example.com", false),
            ("*.example.com", "example.com", false),
            ("*.example.com", ".example.com", false),
            ("d*.example.com", "db.example.com", false),
            ("*", "localhost", false),
        ] {
            assert_eq!(matches_pattern(pattern.as_bytes(), host), expected, "{pattern} {host}");
        }
    }
}

//! Which servers' certificates the connectors trust.

use std::fmt::Display;
use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{WantsClientCert, verify_server_name};
use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{CertificateError, ClientConfig, ConfigBuilder, DigitallySignedStruct, SignatureScheme, WantsVerifier};
use rustls_platform_verifier::Verifier;

use crate::error::Error;

const SETUP: &str = "TLS can't be set up";

/// Reads the certificates in PEM text, which may be empty. The error says what is wrong with it.
pub fn certificates(pem: &str) -> Result<Vec<CertificateDer<'static>>, String> {
    match CertificateDer::pem_slice_iter(pem.as_bytes()).collect::<Result<Vec<_>, _>>() {
        Ok(found) if found.is_empty() && !pem.trim().is_empty() => {
            Err("it must be PEM text, with a -----BEGIN CERTIFICATE----- line".to_owned())
        }
        read => read.map_err(|error| error.to_string()),
    }
}

/// Starts a configuration that trusts these certificates and the system's. Loading the system's is slow.
pub fn trusting(
    mut trusted: Vec<CertificateDer<'static>>,
) -> Result<ConfigBuilder<ClientConfig, WantsClientCert>, Error> {
    let builder = builder()?;
    let authorities = Verifier::new_with_extra_roots(trusted.clone(), builder.crypto_provider().clone());
    let authorities = authorities.map_err(|error| unusable(SETUP, error))?;
    trusted.extend(rustls_native_certs::load_native_certs().certs);
    Ok(builder.dangerous().with_custom_certificate_verifier(Arc::new(Trust { authorities, trusted })))
}

pub fn builder() -> Result<ConfigBuilder<ClientConfig, WantsVerifier>, Error> {
    let provider = CryptoProvider::get_default().ok_or_else(|| unusable(SETUP, "it has no cryptography"))?;
    let builder = ClientConfig::builder_with_provider(provider.clone()).with_safe_default_protocol_versions();
    builder.map_err(|error| unusable(SETUP, error))
}

pub fn unusable(what: &str, error: impl Display) -> Error {
    Error::fatal("TlsSetupFailed", format!("{what}: {error}."))
}

/// Accepts a server's certificate that an authority vouches for, or that is itself trusted. The Web PKI's rules refuse
/// the second kind when it calls itself an authority, as a self-signed one usually does.
#[derive(Debug)]
struct Trust {
    authorities: Verifier,
    trusted: Vec<CertificateDer<'static>>,
}

impl ServerCertVerifier for Trust {
    fn verify_server_cert(
        &self,
        own: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        ocsp_response: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        if self.trusted.contains(own) {
            return check_dates_and_name(own, name, now).map(|()| ServerCertVerified::assertion());
        }
        self.authorities.verify_server_cert(own, intermediates, name, ocsp_response, now)
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        self.authorities.verify_tls12_signature(message, certificate, signature)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        self.authorities.verify_tls13_signature(message, certificate, signature)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.authorities.supported_verify_schemes()
    }
}

/// A certificate with no alternative names is for the host in its common name.
fn check_dates_and_name(der: &CertificateDer, name: &ServerName, now: UnixTime) -> Result<(), rustls::Error> {
    let (_, certificate) = x509_parser::parse_x509_certificate(der).map_err(|_| CertificateError::BadEncoding)?;
    let (validity, now) = (certificate.validity(), now.as_secs().cast_signed());
    if now < validity.not_before.timestamp() {
        return Err(CertificateError::NotValidYet.into());
    }
    if now > validity.not_after.timestamp() {
        return Err(CertificateError::Expired.into());
    }
    let mut common_names = certificate.subject().iter_common_name().filter_map(|common| common.as_str().ok());
    if matches!(certificate.subject_alternative_name(), Ok(None))
        && common_names.any(|common| common.eq_ignore_ascii_case(&name.to_str()))
    {
        return Ok(());
    }
    verify_server_name(&ParsedCertificate::try_from(der)?, name)
}

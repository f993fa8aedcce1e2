//! Which servers a call trusts, and the certificate that it shows them.

use std::fmt::Display;
use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::verify_server_name;
use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{
    CertificateError, ClientConfig, ConfigBuilder, DigitallySignedStruct, RootCertStore, SignatureScheme, WantsVerifier,
};
use rustls_platform_verifier::Verifier;

use super::Error;
use super::certificate::Certificate;

/// The app setting with PEM certificates to trust besides the system's.
pub const TRUSTED_CERTIFICATES: &str = "HTTP_TRUSTED_CERTIFICATES";
const SETUP: &str = "TLS can't be set up";

/// Loads the system's certificates, which is slow.
pub fn config(trusted_certificates: &str, identity: Option<&Certificate>) -> Result<ClientConfig, Error> {
    let trusted: Result<Vec<_>, _> = CertificateDer::pem_slice_iter(trusted_certificates.as_bytes()).collect();
    let mut trusted = trusted.map_err(|error| unusable(TRUSTED_CERTIFICATES, error))?;
    if trusted.is_empty() && !trusted_certificates.trim().is_empty() {
        return Err(unusable(TRUSTED_CERTIFICATES, "it must be PEM text, with a -----BEGIN CERTIFICATE----- line"));
    }
    let builder = builder()?;
    let authorities = Verifier::new_with_extra_roots(trusted.clone(), builder.crypto_provider().clone());
    let authorities = authorities.map_err(|error| unusable(SETUP, error))?;
    trusted.extend(rustls_native_certs::load_native_certs().certs);
    let builder = builder.dangerous().with_custom_certificate_verifier(Arc::new(Trust { authorities, trusted }));

    let mut config = match identity.map(Certificate::pem) {
        None => builder.with_no_client_auth(),
        Some(pem) => {
            let what = "The client certificate is unusable";
            let chain = CertificateDer::pem_slice_iter(pem).flatten().collect();
            let key = PrivateKeyDer::from_pem_slice(pem).map_err(|error| unusable(what, error))?;
            builder.with_client_auth_cert(chain, key).map_err(|error| unusable(what, error))?
        }
    };
    config.alpn_protocols = vec![b"http/1.1".to_vec()];
    Ok(config)
}

/// For a client that speaks only plain HTTP.
pub fn trusting_nobody() -> Result<ClientConfig, Error> {
    Ok(builder()?.with_root_certificates(RootCertStore::empty()).with_no_client_auth())
}

fn builder() -> Result<ConfigBuilder<ClientConfig, WantsVerifier>, Error> {
    let provider = CryptoProvider::get_default().ok_or_else(|| unusable(SETUP, "it has no cryptography"))?;
    let builder = ClientConfig::builder_with_provider(provider.clone()).with_safe_default_protocol_versions();
    builder.map_err(|error| unusable(SETUP, error))
}

fn unusable(what: &str, error: impl Display) -> Error {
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

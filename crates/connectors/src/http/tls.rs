//! The TLS of an HTTP call: the app setting that adds to whom it trusts, and the certificate that it shows.

use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::{ClientConfig, RootCertStore};

use super::Error;
use super::certificate::Certificate;
use crate::tls::{builder, certificates, trusting, unusable};

/// The app setting with PEM certificates to trust besides the system's.
pub const TRUSTED_CERTIFICATES: &str = "HTTP_TRUSTED_CERTIFICATES";

/// Loads the system's certificates, which is slow.
pub fn config(trusted_certificates: &str, identity: Option<&Certificate>) -> Result<ClientConfig, Error> {
    let builder = trusting(certificates(trusted_certificates).map_err(|why| unusable(TRUSTED_CERTIFICATES, why))?)?;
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

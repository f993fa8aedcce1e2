//! TLS that trusts only the certificates of one file, as `psql` does for `sslmode=verify-ca`.
//!
//! sqlx would trust the system's authorities too, and with no name to check, any web site's certificate would pass.
//! It takes no TLS settings or stream from outside, so it is given a private socket that leads into this one.

use std::io;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{WebPkiSupportedAlgorithms, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{CertificateError, ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme};
use sqlx::postgres::{PgConnectOptions, PgSslMode};
use tokio::io::{AsyncReadExt, AsyncWriteExt, copy};
use tokio::net::{TcpStream, UnixListener};
use tokio_rustls::TlsConnector;

use super::url::{Certificates, Host};

/// PostgreSQL's `SSLRequest`: its length, and the code 1234.5679.
const TLS_REQUEST: [u8; 8] = [0, 0, 0, 8, 4, 210, 22, 47];

/// Connects to the host, and gives the options by which sqlx can take that one connection within `time`.
pub async fn open(host: &Host, certificates: &Certificates, time: Duration) -> io::Result<PgConnectOptions> {
    let (name, port) = (host.options.get_host().trim_matches(['[', ']']), host.options.get_port());
    let connector = TlsConnector::from(Arc::new(configuration(certificates)?));
    let mut stream = TcpStream::connect((host.address.as_deref().unwrap_or(name), port)).await?;
    stream.set_nodelay(true)?;
    stream.write_all(&TLS_REQUEST).await?;
    if stream.read_u8().await? != b'S' {
        return Err(io::Error::other("the server does not support TLS"));
    }
    let name = ServerName::try_from(name.to_owned()).map_err(io::Error::other)?;
    let mut server = connector.connect(name, stream).await?;

    let only_the_owner = std::os::unix::fs::PermissionsExt::from_mode(0o700);
    let folder = tempfile::Builder::new().permissions(only_the_owner).tempdir()?;
    let listener = UnixListener::bind(folder.path().join(format!(".s.PGSQL.{port}")))?;
    let options = host.options.clone().socket(folder.path()).ssl_mode(PgSslMode::Disable);
    tokio::spawn(async move {
        let accepted = tokio::time::timeout(time, listener.accept()).await;
        drop((listener, folder));
        if let Ok(Ok((mut client, _))) = accepted {
            // Once sqlx has hung up, a silent server is not waited for.
            let (mut requests, mut answers) = client.split();
            let (mut from_server, mut to_server) = tokio::io::split(&mut server);
            tokio::select! {
                _ = copy(&mut requests, &mut to_server) => {}
                _ = copy(&mut from_server, &mut answers) => {}
            }
        }
    });
    Ok(options)
}

fn configuration(Certificates { roots, client }: &Certificates) -> io::Result<ClientConfig> {
    let unreadable = |file: &PathBuf, error| io::Error::other(format!("cannot read {}: {error}", file.display()));
    let read = |file: &PathBuf| {
        let all = CertificateDer::pem_file_iter(file).and_then(Iterator::collect::<Result<Vec<_>, _>>);
        all.map_err(|error| unreadable(file, error))
    };
    #[expect(deprecated, reason = "ring has no post-quantum key exchange, but is what sqlx uses")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let (listed, mut anchors) = (read(roots)?, RootCertStore::empty());
    anchors.add_parsable_certificates(listed.iter().cloned());
    let verifier = Verifier { listed, anchors, algorithms: provider.signature_verification_algorithms };

    let builder = ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions();
    let builder = builder.map_err(io::Error::other)?.dangerous().with_custom_certificate_verifier(Arc::new(verifier));
    let Some((chain, key)) = client else { return Ok(builder.with_no_client_auth()) };
    let key = PrivateKeyDer::from_pem_file(key).map_err(|error| unreadable(key, error))?;
    builder.with_client_auth_cert(read(chain)?, key).map_err(io::Error::other)
}

/// Checks the chain, and not the name.
#[derive(Debug)]
struct Verifier {
    listed: Vec<CertificateDer<'static>>,
    anchors: RootCertStore,
    algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        own: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        _: &ServerName<'_>,
        _: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        let (parsed, algorithms) = (ParsedCertificate::try_from(own)?, self.algorithms.all);
        match rustls::client::verify_server_cert_signed_by_trust_anchor(
            &parsed,
            &self.anchors,
            intermediates,
            now,
            algorithms,
        ) {
            // A self-signed certificate says that it is an authority's. rustls refuses that, after checking its dates.
            Err(rustls::Error::InvalidCertificate(CertificateError::Other(_))) if self.listed.contains(own) => Ok(()),
            verdict => verdict,
        }
        .map(|()| ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}

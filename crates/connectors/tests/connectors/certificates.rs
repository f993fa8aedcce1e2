//! `loopback.pfx` (password `test`) is a self-signed certificate for 127.0.0.1, which stands for both ends here.

use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD, Engine as _};
use p12_keystore::{KeyStore, Pkcs12ImportPolicy};
use ring::digest::{SHA256, digest};
use ring::signature::{RSA_PSS_2048_8192_SHA256, RsaKeyPair, UnparsedPublicKey};
use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, PrivatePkcs8KeyDer};
use rustls::server::WebPkiClientVerifier;
use rustls::{ConfigBuilder, RootCertStore, ServerConfig, WantsVerifier};
use serde_json::{Value, json};
use tokio::net::{TcpListener, TcpStream};
use tokio_rustls::TlsAcceptor;

use crate::authentication::{authority, oauth};
use crate::mock::Mock;
use crate::support::{get, message};

const PFX: &[u8] = include_bytes!("loopback.pfx");

fn certificate_and_key() -> (CertificateDer<'static>, Vec<u8>) {
    let store = KeyStore::from_pkcs12(PFX, "test", Pkcs12ImportPolicy::Strict).unwrap();
    let (_, chain) = store.private_key_chain().unwrap();
    (chain.certs()[0].as_der().to_vec().into(), chain.key().as_der().to_vec())
}

fn certificate_pem() -> String {
    let certificate = BASE64_STANDARD.encode(certificate_and_key().0);
    format!("-----BEGIN CERTIFICATE-----\n{certificate}\n-----END CERTIFICATE-----\n")
}

/// Certificates as `openssl req -x509` makes them, which call themselves authorities, and then their one key.
const SELF_SIGNED: &str = include_str!("self_signed.pem");

fn server_config() -> ConfigBuilder<ServerConfig, WantsVerifier> {
    let provider = CryptoProvider::get_default().unwrap().clone();
    ServerConfig::builder_with_provider(provider).with_safe_default_protocol_versions().unwrap()
}

/// Puts TLS that demands a client certificate in front of a mock, and gives its address.
async fn behind_mutual_tls(mock: &Mock) -> String {
    connectors::install_tls();
    let (certificate, key) = certificate_and_key();
    let mut roots = RootCertStore::empty();
    roots.add(certificate.clone()).unwrap();
    let provider = CryptoProvider::get_default().unwrap();
    let verifier = WebPkiClientVerifier::builder_with_provider(roots.into(), provider.clone()).build().unwrap();
    let config = server_config()
        .with_client_cert_verifier(verifier)
        .with_single_cert(vec![certificate], PrivatePkcs8KeyDer::from(key).into());
    behind_tls(mock, config.unwrap()).await
}

async fn behind_tls(mock: &Mock, config: ServerConfig) -> String {
    let acceptor = TlsAcceptor::from(Arc::new(config));
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let (url, behind) = (format!("https://{}", listener.local_addr().unwrap()), mock.host().to_owned());
    tokio::spawn(async move {
        while let Ok((stream, _)) = listener.accept().await {
            let Ok(mut front) = acceptor.accept(stream).await else { continue };
            let mut back = TcpStream::connect(&behind).await.unwrap();
            tokio::spawn(async move { tokio::io::copy_bidirectional(&mut front, &mut back).await });
        }
    });
    url
}

fn client_certificate(password: &str) -> Value {
    json!({"type": "ClientCertificate", "pfx": BASE64_STANDARD.encode(PFX), "password": password})
}

#[tokio::test]
async fn a_client_certificate_is_shown_only_when_asked_for_and_only_to_a_trusted_server() {
    let mock = Mock::ok().await;
    let untrusting = get(behind_mutual_tls(&mock).await);
    let trusting = untrusting.clone().app_setting("HTTP_TRUSTED_CERTIFICATES", &certificate_pem());

    trusting.clone().input("authentication", client_certificate("test")).succeeds().await;
    message(&trusting.retryable().await.0, "ConnectionFailed");
    let (reply, _) = untrusting.input("authentication", client_certificate("test")).retryable().await;
    assert!(message(&reply, "ConnectionFailed").contains("certificate"));
    assert_eq!(mock.seen().len(), 1);
}

#[tokio::test]
async fn a_dialer_secures_a_stream_only_to_a_server_that_its_connection_trusts() {
    connectors::install_tls();
    let (mock, (certificate, key)) = (Mock::ok().await, certificate_and_key());
    let config = server_config().with_no_client_auth();
    let config = config.with_single_cert(vec![certificate], PrivatePkcs8KeyDer::from(key).into());
    let dialer = connectors::Dialer::new(behind_tls(&mock, config.unwrap()).await.parse().ok(), &[]);

    let refusal = expr::Failure::from(dialer.secure(dialer.connect().await.unwrap()).await.unwrap_err());
    assert!(refusal.message.contains("put it in the connection's 'trustedCertificates'"), "{refusal:?}");
    assert!(dialer.clone().trusting("mail.crt").unwrap_err().message.contains("must be PEM text"));
    let trusting = dialer.trusting(&certificate_pem()).unwrap();
    trusting.secure(trusting.connect().await.unwrap()).await.unwrap();
}

#[tokio::test]
async fn an_unusable_pfx_says_why() {
    let case = get(Mock::ok().await.url);
    let wrong_password = case.clone().input("authentication", client_certificate("wrong"));
    assert!(wrong_password.fails("InvalidCertificate").await.contains("password"));
    let not_base64 = case.input("authentication", json!({"type": "ClientCertificate", "pfx": "client.pfx"}));
    assert!(not_base64.fails("InvalidCertificate").await.contains("base64"));
}

#[tokio::test]
async fn oauth_with_a_certificate_sends_a_signed_assertion() {
    let (api, authority) = (Mock::ok().await, authority("3599").await);
    let mut authentication = oauth(&authority);
    authentication["pfx"] = json!(BASE64_STANDARD.encode(PFX));
    authentication["password"] = json!("test");
    get(&api.url).input("authentication", authentication).succeeds().await;

    let form = authority.seen()[0].form();
    assert!(!form.contains_key("client_secret"));
    let decode = |part: &str| BASE64_URL_SAFE_NO_PAD.decode(part).unwrap();
    let (signed, signature) = form["client_assertion"].rsplit_once('.').unwrap();
    let (certificate, key) = certificate_and_key();
    let key = RsaKeyPair::from_pkcs8(&key).unwrap();
    UnparsedPublicKey::new(&RSA_PSS_2048_8192_SHA256, key.public())
        .verify(signed.as_bytes(), &decode(signature))
        .unwrap();

    let parts: Vec<Value> = signed.split('.').map(|part| serde_json::from_slice(&decode(part)).unwrap()).collect();
    assert_eq!(parts[0]["x5t#S256"], BASE64_URL_SAFE_NO_PAD.encode(digest(&SHA256, &certificate)));
    assert_eq!(parts[1]["aud"], format!("{}/contoso/oauth2/token", authority.url));
    assert_eq!(parts[1]["sub"], "client-1");
}

#[tokio::test]
async fn a_trusted_self_signed_certificate_is_accepted_for_its_own_host_and_dates() {
    connectors::install_tls();
    let mock = Mock::ok().await;
    let faults = [None, None, Some("not valid for name"), Some("Expired")];
    for (certificate, fault) in CertificateDer::pem_slice_iter(SELF_SIGNED.as_bytes()).zip(faults) {
        let key = PrivateKeyDer::from_pem_slice(SELF_SIGNED.as_bytes()).unwrap();
        let config = server_config().with_no_client_auth().with_single_cert(vec![certificate.unwrap()], key);
        let untrusting = get(behind_tls(&mock, config.unwrap()).await);
        assert!(message(&untrusting.retryable().await.0, "ConnectionFailed").contains("certificate"));
        let trusting = untrusting.app_setting("HTTP_TRUSTED_CERTIFICATES", SELF_SIGNED);
        match fault {
            None => drop(trusting.succeeds().await),
            Some(fault) => assert!(message(&trusting.retryable().await.0, "ConnectionFailed").contains(fault)),
        }
    }
    assert_eq!(mock.seen().len(), 2);
    let by_path = get(mock.url.replace("http", "https")).app_setting("HTTP_TRUSTED_CERTIFICATES", "/etc/ca.pem");
    assert!(by_path.fails("TlsSetupFailed").await.contains("PEM text"));
}

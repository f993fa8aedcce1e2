use base64::prelude::{BASE64_STANDARD, Engine as _};
use p12_keystore::{KeyStore, Pkcs12ImportPolicy};
use ring::digest::{Digest, SHA256, digest};
use ring::rand::SystemRandom;
use ring::signature::{RSA_PSS_SHA256, RsaKeyPair};

use super::Error;

/// A private key with its chain of certificates.
pub struct Certificate {
    /// PKCS #8.
    key: Vec<u8>,
    thumbprint: Digest,
    pem: String,
}

impl Certificate {
    /// Reads a PKCS #12 file given as base64. Its key derivation is slow by design.
    pub fn from_pfx(pfx: &str, password: &str) -> Result<Self, Error> {
        let file = BASE64_STANDARD.decode(pfx.split_whitespace().collect::<String>());
        let file = file.map_err(|_| invalid("it is not base64"))?;
        let store = KeyStore::from_pkcs12(&file, password, Pkcs12ImportPolicy::Strict)
            .map_err(|_| invalid("its password is wrong, or it is not a PKCS #12 file"))?;
        let (_, chain) = store.private_key_chain().ok_or_else(|| invalid("it holds no private key"))?;
        let own = chain.certs().first().ok_or_else(|| invalid("it holds no certificate for its key"))?;

        let key = chain.key().as_der();
        let certificates = chain.certs().iter().map(|certificate| pem("CERTIFICATE", certificate.as_der()));
        let pem = certificates.chain([pem("PRIVATE KEY", key)]).collect();
        Ok(Self { key: key.to_vec(), thumbprint: digest(&SHA256, own.as_der()), pem })
    }

    /// The chain and the key.
    pub fn pem(&self) -> &[u8] {
        self.pem.as_bytes()
    }

    pub fn sha256_thumbprint(&self) -> &[u8] {
        self.thumbprint.as_ref()
    }

    /// Signs as a JSON Web Token's `PS256` does.
    pub fn sign(&self, message: &[u8]) -> Result<Vec<u8>, Error> {
        let key =
            RsaKeyPair::from_pkcs8(&self.key).map_err(|_| invalid("OAuth needs an RSA key of 2048 to 4096 bits"))?;
        let mut signature = vec![0; key.public().modulus_len()];
        key.sign(&RSA_PSS_SHA256, &SystemRandom::new(), message, &mut signature)
            .map_err(|_| invalid("its key can't sign"))?;
        Ok(signature)
    }
}

fn pem(label: &str, der: &[u8]) -> String {
    format!("-----BEGIN {label}-----\n{}\n-----END {label}-----\n", BASE64_STANDARD.encode(der))
}

fn invalid(reason: &str) -> Error {
    Error::fatal("InvalidCertificate", format!("The 'pfx' can't be used: {reason}."))
}

//! Sealing and signing, with keys derived from the installation's one secret.

use ring::aead::{Aad, CHACHA20_POLY1305, LessSafeKey, NONCE_LEN, Nonce, UnboundKey};
use ring::hmac;
use ring::rand::SystemRandom;

use crate::{Error, Result};

const FORMAT: u8 = 1;
const KEY_ID_LENGTH: usize = 4;
const SALT_LENGTH: usize = 16;

/// A sealed value is its format, its key's id, a random salt, and the ciphertext with its tag.
pub struct Keyring {
    secret: hmac::Key,
    key_id: [u8; KEY_ID_LENGTH],
}

impl Keyring {
    pub fn new(secret: &str) -> Self {
        let secret = hmac::Key::new(hmac::HMAC_SHA256, secret.as_bytes());
        let digest = sign(&secret, "key id", b"");
        Self { secret, key_id: std::array::from_fn(|byte| digest[byte]) }
    }

    /// A keyed digest. Digests made for one purpose are useless for another.
    pub fn sign(&self, purpose: &str, message: &[u8]) -> [u8; 32] {
        sign(&self.secret, purpose, message)
    }

    pub fn seal(&self, plain: &[u8]) -> Vec<u8> {
        let salt: [u8; SALT_LENGTH] = random_bytes();
        let mut sealed = [&[FORMAT][..], &self.key_id, &salt, plain].concat();
        let (header, body) = sealed.split_at_mut(1 + KEY_ID_LENGTH + SALT_LENGTH);
        let tag = self.key(&salt).seal_in_place_separate_tag(only_nonce(), Aad::from(header), body);
        sealed.extend(tag.expect("ChaCha20 takes 256 GiB, more than fits in a value").as_ref());
        sealed
    }

    pub fn unseal(&self, sealed: &[u8]) -> Result<Vec<u8>> {
        let damaged = || Error::damaged("a sealed value has been altered");
        let (header, body) = sealed.split_at_checked(1 + KEY_ID_LENGTH + SALT_LENGTH).ok_or_else(damaged)?;
        let (key_id, salt) = header[1..].split_at(KEY_ID_LENGTH);
        if key_id != self.key_id {
            return Err(Error::WrongKey);
        }
        let mut plain = body.to_vec();
        let opened = self.key(salt).open_in_place(only_nonce(), Aad::from(header), &mut plain);
        let length = opened.map_err(|_| damaged())?.len();
        plain.truncate(length);
        Ok(plain)
    }

    fn key(&self, salt: &[u8]) -> LessSafeKey {
        let key = UnboundKey::new(&CHACHA20_POLY1305, &self.sign("sealing", salt));
        LessSafeKey::new(key.expect("a SHA-256 digest is as long as the key"))
    }
}

/// Each value has a key of its own, so no number of values can wear out the nonces.
fn only_nonce() -> Nonce {
    Nonce::assume_unique_for_key([0; NONCE_LEN])
}

fn sign(key: &hmac::Key, purpose: &str, message: &[u8]) -> [u8; 32] {
    let mut context = hmac::Context::with_key(key);
    for part in [purpose.as_bytes(), b"\0", message] {
        context.update(part);
    }
    let tag = context.sign();
    std::array::from_fn(|byte| tag.as_ref()[byte])
}

pub fn random_bytes<const N: usize>() -> [u8; N]
where
    [u8; N]: ring::rand::RandomlyConstructable,
{
    ring::rand::generate(&SystemRandom::new()).expect("the operating system gives random bytes").expose()
}

//! Sealing and signing, with keys derived from the installation's secret.

use jiff::Timestamp;
use ring::aead::{Aad, CHACHA20_POLY1305, LessSafeKey, NONCE_LEN, Nonce, UnboundKey};
use ring::hmac;
use ring::rand::SystemRandom;
use serde::{Deserialize, Serialize};

use crate::{Error, Result};

/// The name of the store's property that shows which secret it is sealed with. It holds the retired ones.
pub const KEY_CHECK: &str = "key check";

const FORMAT: u8 = 1;
const KEY_ID_LENGTH: usize = 4;
/// The format and the key's id.
pub(crate) const HEADER_LENGTH: usize = 1 + KEY_ID_LENGTH;
const SALT_LENGTH: usize = 16;

/// A sealed value is its format, its key's id, a random salt, and the ciphertext with its tag.
pub struct Keyring {
    current: Key,
    /// Oldest first. They keep digests and open runs' addresses as they were, and open what a rotation has yet to reach.
    retired: Vec<(Key, Timestamp)>,
}

struct Key {
    secret: String,
    signer: hmac::Key,
    id: [u8; KEY_ID_LENGTH],
}

#[derive(Serialize, Deserialize)]
struct Retired {
    secret: String,
    at: Timestamp,
}

impl Keyring {
    pub fn new(secret: &str) -> Self {
        Self { current: Key::new(secret), retired: Vec::new() }
    }

    /// With the retired secrets in a store's [`KEY_CHECK`]. Fails unless that was sealed with this secret.
    pub fn open(secret: &str, key_check: &[u8]) -> Result<Self> {
        let keyring = Self::new(secret);
        let plain = keyring.unseal(key_check)?;
        let retired = serde_json::Deserializer::from_slice(&plain).into_iter::<Retired>();
        let retired = retired.map(|key| key.map(|key| (Key::new(&key.secret), key.at)).map_err(Error::damaged));
        Ok(Self { retired: retired.collect::<Result<_>>()?, ..keyring })
    }

    /// With `secret` as the current one. Nothing is sealed with it until [`crate::reseal_store`].
    pub fn rotated(mut self, secret: &str) -> Self {
        self.retired.push((std::mem::replace(&mut self.current, Key::new(secret)), Timestamp::now()));
        self
    }

    /// What the store's [`KEY_CHECK`] holds.
    pub(crate) fn key_check(&self) -> Result<Vec<u8>> {
        let mut retired = Vec::new();
        for (key, at) in &self.retired {
            serde_json::to_writer(&mut retired, &Retired { secret: key.secret.clone(), at: *at })
                .map_err(Error::damaged)?;
        }
        Ok(self.seal(&retired))
    }

    /// What each value that the current key seals begins with.
    pub(crate) fn header(&self) -> Vec<u8> {
        [&[FORMAT][..], &self.current.id].concat()
    }

    pub(crate) fn is_under_retired_key(&self, sealed: &[u8]) -> bool {
        let id = sealed.strip_prefix(&[FORMAT]);
        id.is_some_and(|id| self.retired.iter().any(|(key, _)| key.id != self.current.id && id.starts_with(&key.id)))
    }

    /// None if it can't be opened.
    pub(crate) fn reseal(&self, sealed: &[u8]) -> Option<Vec<u8>> {
        Some(self.seal(&self.unseal(sealed).ok()?))
    }

    /// A keyed digest that no rotation changes. Digests made for one purpose are useless for another.
    pub fn digest(&self, purpose: &str, message: &[u8]) -> [u8; 32] {
        self.retired.first().map_or(&self.current, |(key, _)| key).sign(purpose, message)
    }

    pub fn sign(&self, purpose: &str, message: &[u8]) -> [u8; 32] {
        self.current.sign(purpose, message)
    }

    /// What [`Self::sign`] has given at any time since `since`.
    pub fn signatures(&self, since: Timestamp, purpose: &str, message: &[u8]) -> impl Iterator<Item = [u8; 32]> {
        let retired = self.retired.iter().filter(move |(_, at)| *at > since).map(|(key, _)| key);
        [&self.current].into_iter().chain(retired).map(move |key| key.sign(purpose, message))
    }

    pub fn seal(&self, plain: &[u8]) -> Vec<u8> {
        let salt: [u8; SALT_LENGTH] = random_bytes();
        let mut sealed = [&self.header(), &salt[..], plain].concat();
        let (header, body) = sealed.split_at_mut(HEADER_LENGTH + SALT_LENGTH);
        let tag = self.current.cipher(&salt).seal_in_place_separate_tag(only_nonce(), Aad::from(header), body);
        sealed.extend(tag.expect("ChaCha20 takes 256 GiB, more than fits in a value").as_ref());
        sealed
    }

    pub fn unseal(&self, sealed: &[u8]) -> Result<Vec<u8>> {
        let damaged = || Error::damaged("a sealed value has been altered");
        let (header, body) = sealed.split_at_checked(HEADER_LENGTH + SALT_LENGTH).ok_or_else(damaged)?;
        let (key_id, salt) = header[1..].split_at(KEY_ID_LENGTH);
        let mut keys = [&self.current].into_iter().chain(self.retired.iter().map(|(key, _)| key));
        let key = keys.find(|key| key.id == key_id).ok_or(Error::WrongKey)?;
        let mut plain = body.to_vec();
        let opened = key.cipher(salt).open_in_place(only_nonce(), Aad::from(header), &mut plain);
        let length = opened.map_err(|_| damaged())?.len();
        plain.truncate(length);
        Ok(plain)
    }
}

impl Key {
    fn new(secret: &str) -> Self {
        let signer = hmac::Key::new(hmac::HMAC_SHA256, secret.as_bytes());
        let digest = sign(&signer, "key id", b"");
        Self { secret: secret.to_owned(), signer, id: std::array::from_fn(|byte| digest[byte]) }
    }

    fn sign(&self, purpose: &str, message: &[u8]) -> [u8; 32] {
        sign(&self.signer, purpose, message)
    }

    fn cipher(&self, salt: &[u8]) -> LessSafeKey {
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

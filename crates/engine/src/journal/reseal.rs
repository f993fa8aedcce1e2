//! Seals a store's values again with the current key.
//!
//! A value is as long under one key as under another, so it is replaced where it is, and nothing that refers to it or
//! counts bytes past it changes. A large value keeps the hash that it is known by.

use std::io::Read;

use store::{Rewriting, Store};

use super::wire::{Input, value_tag};
use super::{COMPRESSED, FORMAT, body, compress, decompress};
use crate::keyring::{HEADER_LENGTH, KEY_CHECK, Keyring};
use crate::{Error, Result};

/// Of the number that says how long a value in an entry is.
const MOST_LENGTH_BYTES: usize = 5;

/// Leaves nothing in the store that a retired key opens. No worker may be running. If it is cut short, the store is
/// either as it was or opens with the current key, and doing it again finishes it.
pub async fn reseal_store(keyring: &Keyring, store: &dyn Store) -> Result<()> {
    let reseal = |sealed: &[u8]| keyring.reseal(sealed);
    store.reseal(&keyring.header(), &reseal, (KEY_CHECK, &keyring.key_check()?)).await?;
    let corrupt = |error: Error| store::Error::Corrupt(error.to_string());
    let rewriting = Rewriting {
        entry: &|entry| reseal_entry(entry, keyring).map_err(corrupt),
        blob: &|data| reseal_large_value(data, keyring).map_err(corrupt),
        // A receipt's own key comes from a digest, which a retired key still makes. So it gets a second seal.
        receipt: &|answer| {
            let is_done = answer.starts_with(&keyring.header());
            Ok((!is_done).then(|| keyring.reseal(answer).unwrap_or_else(|| keyring.seal(answer))))
        },
    };
    Ok(store.rewrite_history(&rewriting).await?)
}

/// None if the entry has nothing under a retired key.
///
/// Sealed values are found by their header, so the entry's version needn't be compiled. One that only looks like a
/// header doesn't open, and is left as it is.
fn reseal_entry(entry: &[u8], keyring: &Keyring) -> Result<Option<Vec<u8>>> {
    let (mut bytes, mut is_changed, mut at) = (body(entry)?.into_owned(), false, 0);
    while at < bytes.len() {
        let Some(sealed) = resealed_at(&bytes, at, keyring) else {
            at += 1;
            continue;
        };
        bytes[at..][..sealed.len()].copy_from_slice(&sealed);
        (at, is_changed) = (at + sealed.len(), true);
    }
    Ok(is_changed.then(|| match entry[1] {
        COMPRESSED => [&[FORMAT, COMPRESSED][..], &compress(&bytes)].concat(),
        _ => [&entry[..2], &bytes].concat(),
    }))
}

fn resealed_at(bytes: &[u8], at: usize, keyring: &Keyring) -> Option<Vec<u8>> {
    if !keyring.is_under_retired_key(&bytes[at..]) {
        return None;
    }
    let tags = (at.saturating_sub(1 + MOST_LENGTH_BYTES)..at).filter(|tag| bytes[*tag] == value_tag::STRING);
    tags.filter_map(|tag| Input(&bytes[tag + 1..]).bytes().ok())
        .filter(|sealed| sealed.as_ptr() == bytes[at..].as_ptr())
        .find_map(|sealed| keyring.reseal(sealed))
}

/// None unless the large value is sealed with a retired key.
fn reseal_large_value(data: &[u8], keyring: &Keyring) -> Result<Option<Vec<u8>>> {
    let mut header = Vec::new();
    let decoder = zstd::Decoder::with_buffer(data).map_err(Error::damaged)?;
    decoder.take(HEADER_LENGTH as u64).read_to_end(&mut header).map_err(Error::damaged)?;
    if !keyring.is_under_retired_key(&header) {
        return Ok(None);
    }
    Ok(keyring.reseal(&decompress(data)?).map(|sealed| compress(&sealed)))
}

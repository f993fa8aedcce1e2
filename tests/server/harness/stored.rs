//! All that a store holds, each piece with where it is.

use std::fs;
use std::path::Path;

use engine::journal::decompress;
use store::{JournalSpan, RunId, Store};

/// At any depth.
pub fn files_in(folder: &Path) -> Vec<(String, Vec<u8>)> {
    let read = |path: &Path| match fs::read(path) {
        Ok(bytes) => vec![(path.display().to_string(), bytes)],
        Err(_) if path.is_dir() => files_in(path),
        Err(error) => panic!("cannot read {}: {error}", path.display()),
    };
    fs::read_dir(folder).unwrap().flat_map(|entry| read(&entry.unwrap().path())).collect()
}

/// The runs' journals, their large values and their indexes' pages, with whatever is compressed in them decompressed.
pub async fn unpacked(store: &dyn Store, runs: &[RunId]) -> Vec<(String, Vec<u8>)> {
    let mut pieces = Vec::new();
    for run in runs {
        for entry in store.journal(*run, JournalSpan::Whole).await.unwrap() {
            let records = decompress(&entry.records[2..]).unwrap_or(entry.records);
            pieces.push((format!("entry {} of {run}", entry.sequence), records));
        }
        for hash in store.blobs_of(*run).await.unwrap() {
            let data = store.blob(&hash).await.unwrap().unwrap().data;
            pieces.push((format!("a large value of {run}"), decompress(&data).unwrap()));
        }
        let mut number = 0;
        while let Some(page) = store.index_page(*run, number).await.unwrap() {
            pieces.push((format!("page {number} of {run}"), decompress(&page).unwrap_or(page)));
            number += 1;
        }
    }
    pieces
}

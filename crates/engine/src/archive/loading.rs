//! Brings large values back from the store, once there is room for them.

use std::sync::Arc;

use bytes::Bytes;
use store::Entry;

use super::Archive;
use crate::heavy::{self, NO_WORKFLOW};
use crate::journal::{Blobs, Missing, Reading, decompress, stored_size};
use crate::large::{Large, Loaded};
use crate::{Error, Result, Room, Version};

/// What loading takes: each value, and the bytes of one at a time, compressed and not.
pub fn room_for(wanted: &[Arc<Large>]) -> usize {
    let largest = wanted.iter().map(|large| large.size).max().unwrap_or(0);
    wanted.iter().map(|large| large.weight).sum::<usize>() + 2 * largest
}

impl Archive {
    /// Loads large values. The caller has made [`room_for`] them.
    pub(crate) async fn load(&self, wanted: &[Arc<Large>]) -> Result<Vec<Loaded>> {
        let mut loaded = Vec::with_capacity(wanted.len());
        for large in wanted {
            let bytes = self.bytes_of(large).await?;
            loaded.push(heavy::run(&NO_WORKFLOW, || Loaded::read(large.clone(), &bytes, &self.keyring)).await?);
        }
        Ok(loaded)
    }

    /// Reads a journal with the large values that `choose` picks.
    pub(crate) async fn read_with(
        &self,
        entries: &[Entry],
        version: &Version,
        room: &Room,
        choose: impl Fn(&Missing) -> Vec<Arc<Large>>,
    ) -> Result<(Reading, Blobs)> {
        let read = |blobs: &Blobs| {
            Reading::new(entries, blobs, version, &self.keyring).map(|reading| (choose(&reading.missing), reading))
        };
        self.read_fetching(version, room, stored_size(entries) > heavy::BRIEF / 4, read).await
    }

    /// Repeats `read` until it lacks no large value. One may refer to others, so reading and fetching take turns.
    /// The room grows by their bytes, and by the values that a [`Reading`] makes of those.
    pub(super) async fn read_fetching<T>(
        &self,
        version: &Version,
        room: &Room,
        is_large: bool,
        read: impl Fn(&Blobs) -> Result<(Vec<Arc<Large>>, T)>,
    ) -> Result<(T, Blobs)> {
        let mut blobs = Blobs::default();
        loop {
            let is_large = is_large || !blobs.is_empty();
            let (lacking, answer) = heavy::run_if(is_large, &version.workflow_name, || read(&blobs)).await?;
            if lacking.is_empty() {
                return Ok((answer, blobs));
            }
            drop(answer);
            room.grow(lacking.iter().map(|large| large.size + large.weight).sum()).await?;
            for large in lacking {
                blobs.insert(large.hash, self.bytes_of(&large).await?);
            }
        }
    }

    async fn bytes_of(&self, large: &Large) -> Result<Bytes> {
        let blob = self.store.blob(&large.hash).await?.ok_or_else(|| Error::damaged("a large value is missing"))?;
        heavy::run(&NO_WORKFLOW, || decompress(&blob.data).map(Bytes::from)).await
    }
}

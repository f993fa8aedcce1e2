//! Brings large values back from the store, once there is room for them.

use std::sync::Arc;

use bytes::Bytes;
use store::Entry;

use crate::heavy::{self, NO_WORKFLOW};
use crate::journal::{Blobs, Missing, Reading, decompress, stored_size};
use crate::large::{Large, Loaded};
use crate::{Engine, Error, Result, Room, Version};

/// What loading takes: each value, and the bytes of one at a time, compressed and not.
pub fn room_for(wanted: &[Arc<Large>]) -> usize {
    let largest = wanted.iter().map(|large| large.size).max().unwrap_or(0);
    wanted.iter().map(|large| large.weight).sum::<usize>() + 2 * largest
}

impl Engine {
    /// The caller has made [`room_for`] them.
    pub(crate) async fn load(&self, wanted: &[Arc<Large>]) -> Result<Vec<Loaded>> {
        let mut loaded = Vec::with_capacity(wanted.len());
        for large in wanted {
            let bytes = self.bytes_of(large).await?;
            loaded.push(heavy::run(&NO_WORKFLOW, || Loaded::read(large.clone(), &bytes, self.keyring())).await?);
        }
        Ok(loaded)
    }

    /// Reads a journal with the large values that `choose` picks. One may refer to others, so reading and fetching take
    /// turns.
    pub(crate) async fn read_with(
        &self,
        entries: &[Entry],
        version: &Version,
        room: &Room,
        choose: impl Fn(&Missing) -> Vec<Arc<Large>>,
    ) -> Result<(Reading, Blobs)> {
        let mut blobs = Blobs::default();
        loop {
            let is_large = !blobs.is_empty() || stored_size(entries) > heavy::BRIEF / 4;
            let read = || Reading::new(entries, &blobs, version, self.keyring());
            let reading = heavy::run_if(is_large, &version.workflow_name, read).await?;
            let lacking = choose(&reading.missing);
            if lacking.is_empty() {
                return Ok((reading, blobs));
            }
            drop(reading);
            self.fetch(&lacking, &mut blobs, room).await?;
        }
    }

    /// Makes room for their bytes, and for the values that a [`Reading`] makes of those.
    pub(crate) async fn fetch(&self, wanted: &[Arc<Large>], blobs: &mut Blobs, room: &Room) -> Result<()> {
        room.grow(wanted.iter().map(|large| large.size + large.weight).sum()).await?;
        for large in wanted {
            blobs.insert(large.hash, self.bytes_of(large).await?);
        }
        Ok(())
    }

    async fn bytes_of(&self, large: &Large) -> Result<Bytes> {
        let blob = self.store().blob(&large.hash).await?.ok_or_else(|| Error::damaged("a large value is missing"))?;
        heavy::run(&NO_WORKFLOW, || decompress(&blob.data).map(Bytes::from)).await
    }
}

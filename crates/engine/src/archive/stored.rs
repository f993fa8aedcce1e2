//! Reading a run from the store, on a thread that may block.

use std::cell::{Cell, RefCell};
use std::ops::Range;
use std::sync::{Arc, Mutex, Weak};

use foldhash::HashMap;
use futures_util::future::BoxFuture;
use store::{BlobHash, Entry, IndexWrite, JournalExtent, RunId, Store};
use tokio::sync::{OwnedMutexGuard, mpsc, oneshot};

use super::Archive;
use super::histories::grow_in_time;
use crate::journal::stored_size;
use crate::reader::{Journal, Layout, Reader, Source};
use crate::sync::locked;
use crate::{Error, Payload, Result, Room, Start};

/// About how many times more memory entries and pages take once they are decoded.
const DECODED: usize = 32;
/// About what a reader's caches and its batch of the index come to when they are full.
const MOST_WORKING_BYTES: usize = 32 << 20;

/// Lets one reader at a time save a run's index, so that those who open it together don't each work it out.
#[derive(Default)]
pub struct Turns(Mutex<HashMap<RunId, Weak<tokio::sync::Mutex<()>>>>);

impl Turns {
    fn of(&self, run: RunId) -> Arc<tokio::sync::Mutex<()>> {
        let mut turns = locked(&self.0);
        turns.retain(|_, turn| turn.strong_count() > 0);
        let turn = turns.get(&run).and_then(Weak::upgrade).unwrap_or_default();
        turns.insert(run, Arc::downgrade(&turn));
        turn
    }
}

/// Has its waiting done by the task that wants the answer. If that task is dropped, the reading stops.
struct Stored {
    archive: Archive,
    run: RunId,
    waits: mpsc::UnboundedSender<BoxFuture<'static, ()>>,
    turn: RefCell<Option<OwnedMutexGuard<()>>>,
    room: Room,
    /// The part of the room that is not for large values.
    working_bytes: Cell<usize>,
}

impl Archive {
    /// Answers questions about a run, off the async threads. `read` may be called more than once.
    pub async fn read<T, E>(
        &self,
        run: &store::Run,
        read: impl Fn(&Reader) -> Result<T, E> + Send + 'static,
    ) -> Result<T, E>
    where
        T: Send + 'static,
        E: From<Error> + Send + 'static,
    {
        self.read_in(self.budget.room(), run, read).await
    }

    /// Brings the run's index up to date. The run may be waiting for that, so its room is its workflow's, not a reader's.
    pub(crate) async fn index(&self, run: &store::Run) -> Result<()> {
        self.read_in(self.budget.room_of(&run.workflow_name.as_str().into()), run, |_| Ok(())).await
    }

    async fn read_in<T, E>(
        &self,
        room: Room,
        run: &store::Run,
        read: impl Fn(&Reader) -> Result<T, E> + Send + 'static,
    ) -> Result<T, E>
    where
        T: Send + 'static,
        E: From<Error> + Send + 'static,
    {
        let (archive, version, run) = (self.clone(), self.workflows.version(run.version).await?, run.id);
        let (waits, mut awaited) = mpsc::unbounded_channel();
        let reading = tokio::task::spawn_blocking(move || {
            let (turn, working_bytes) = (RefCell::default(), Cell::default());
            let source = Stored { archive, run, waits, turn, room, working_bytes };
            let keyring = &source.archive.keyring;
            Journal { run, version: &version, keyring, source: &source, layout: &Layout::USUAL }.read(|reader| {
                source.turn.take();
                read(reader)
            })
        });
        while let Some(wait) = awaited.recv().await {
            wait.await;
        }
        reading.await.map_err(Error::damaged)?
    }

    /// The [`Reader::content`] of a part of a run's trigger.
    pub(crate) async fn trigger_content(
        &self,
        run: RunId,
        choose: fn(&Start) -> Option<Payload>,
    ) -> Result<Option<Payload>> {
        let read = move |reader: &Reader| reader.content(|reader| Ok(choose(&reader.run_state()?.start)));
        self.read(&self.run(run).await?, read).await
    }
}

impl Stored {
    fn wait_for<T: Send + 'static>(&self, future: impl Future<Output = T> + Send + 'static) -> Result<T> {
        let (reply, answer) = oneshot::channel();
        // A future that nobody takes drops its reply.
        _ = self.waits.send(Box::pin(async move { _ = reply.send(future.await) }));
        answer.blocking_recv().map_err(|_| Error::Draining)
    }

    fn ask<T, F>(&self, query: impl FnOnce(Arc<dyn Store>, RunId) -> F) -> Result<T>
    where
        T: Send + 'static,
        F: Future<Output = store::Result<T>> + Send + 'static,
    {
        Ok(self.wait_for(query(self.archive.store.clone(), self.run))??)
    }

    fn reserve_to_decode(&self, stored_bytes: usize) -> Result<()> {
        let most = MOST_WORKING_BYTES.min(self.archive.budget.limit() / 4);
        let wanted = most.min(self.working_bytes.get() + DECODED * stored_bytes);
        self.reserve(wanted - self.working_bytes.replace(wanted))
    }
}

impl Source for Stored {
    fn extent(&self) -> Result<JournalExtent> {
        self.ask(|store, run| async move { store.journal_extent(run).await })
    }

    fn entries(&self, sequences: Range<u32>, bytes: u32) -> Result<Vec<Entry>> {
        let entries = self.ask(|store, run| async move { store.journal_part(run, sequences, bytes).await })?;
        self.reserve_to_decode(stored_size(&entries)).map(|()| entries)
    }

    fn blob(&self, &hash: &BlobHash) -> Result<bytes::Bytes> {
        let blob = self.ask(|store, _| async move { store.blob(&hash).await })?;
        Ok(blob.ok_or_else(|| Error::damaged("a large value is missing"))?.data)
    }

    fn index_page(&self, page: u32) -> Result<Option<Vec<u8>>> {
        let page = self.ask(|store, run| async move { store.index_page(run, page).await })?;
        self.reserve_to_decode(page.as_ref().map_or(0, Vec::len)).map(|()| page)
    }

    fn save_index(&self, write: IndexWrite) -> Result<bool> {
        if self.turn.borrow().is_none() {
            self.turn.replace(Some(self.wait_for(self.archive.index_turns.of(self.run).lock_owned())?));
        }
        self.ask(|store, run| async move { store.save_index(run, &write).await })
    }

    fn room(&self) -> Room {
        self.room.clone()
    }

    fn reserve(&self, bytes: usize) -> Result<()> {
        let room = self.room();
        // Those who wait for the turn hold room.
        if !room.holds(room.size() + bytes) && !self.archive.budget.has_room_for(bytes) {
            self.turn.take();
        }
        self.wait_for(async move { grow_in_time(&room, bytes).await })?
    }
}

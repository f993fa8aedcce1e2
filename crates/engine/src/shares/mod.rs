//! Slots that workflows and back ends share, so that none of them can hold all.
//!
//! Three quarters of a pool go to whoever asks. The rest is a reserve, handed out in portions that shrink with it, and
//! a workflow that holds no slot gets one even from a full pool. A slot that comes free goes to whoever holds fewest.

mod waits;

use std::collections::VecDeque;
use std::hash::Hash;
use std::sync::{Arc, LazyLock, Mutex};

use expr::Text;
use foldhash::HashMap;
use tokio::sync::oneshot;

pub use self::waits::{Waits, waiting_for};
use crate::sync::locked;

pub static CORES: LazyLock<usize> = LazyLock::new(|| std::thread::available_parallelism().map_or(1, usize::from));

/// A cheap handle on one pool.
#[derive(Clone, Default)]
pub struct Shares(Arc<Mutex<Ledger>>);

/// Whom a slot counts against.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Holder {
    pub workflow: Text,
    pub back_end: Option<Text>,
}

/// Given back when it is dropped.
pub struct Slot {
    shares: Shares,
    holder: Holder,
}

/// A slot, or a place in the queue for one. Dropping it gives up either.
pub enum Request {
    Granted(Slot),
    Queued(oneshot::Receiver<Slot>),
}

#[derive(Default)]
struct Ledger {
    capacity: usize,
    held: usize,
    by_workflow: Counts<Text>,
    by_back_end: Counts<Text>,
    by_holder: Counts<Holder>,
    queues: HashMap<Holder, VecDeque<oneshot::Sender<Slot>>>,
    /// The workflows that have queues, in the order of their turns.
    turns: VecDeque<Turns>,
}

/// The holders of one workflow that have queues, in the order of their turns.
struct Turns {
    workflow: Text,
    holders: VecDeque<Holder>,
}

/// How many each key holds. One that holds none takes no memory.
pub(crate) struct Counts<K>(HashMap<K, usize>);

/// The part of a pool that is kept for those who hold little.
pub(crate) fn reserve_of(capacity: usize) -> usize {
    capacity / 4
}

impl Holder {
    pub fn workflow(name: &Text) -> Self {
        Self { workflow: name.clone(), back_end: None }
    }
}

impl Shares {
    pub fn new(capacity: usize) -> Self {
        Self(Arc::new(Mutex::new(Ledger { capacity, ..Ledger::default() })))
    }

    pub fn resize(&self, capacity: usize) {
        if std::mem::replace(&mut locked(&self.0).capacity, capacity) < capacity {
            self.grant();
        }
    }

    pub fn held(&self) -> usize {
        locked(&self.0).held
    }

    /// If it takes a while, the run on whose task this is says that it is waiting for `what`.
    pub async fn take(&self, holder: Holder, what: &'static str) -> Slot {
        match self.request(holder) {
            Request::Granted(slot) => slot,
            Request::Queued(slot) => waiting_for(what, slot).await.expect("a pool outlives its queue"),
        }
    }

    pub fn request(&self, holder: Holder) -> Request {
        let mut ledger = locked(&self.0);
        if !ledger.queues.contains_key(&holder) && ledger.admits(&holder) {
            ledger.add(&holder);
            return Request::Granted(Slot { shares: self.clone(), holder });
        }
        Request::Queued(ledger.enqueue(holder))
    }

    fn grant(&self) {
        loop {
            // A slot that its receiver has just given up is dropped, and so locks the ledger.
            let Some((holder, grant)) = locked(&self.0).admit_next() else { return };
            let _ = grant.send(Slot { shares: self.clone(), holder });
        }
    }
}

impl Request {
    /// Can be abandoned and awaited again.
    pub async fn granted(&mut self) {
        if let Self::Queued(slot) = self {
            *self = Self::Granted(slot.await.expect("a pool outlives its queue"));
        }
    }

    pub fn is_granted(&self) -> bool {
        matches!(self, Self::Granted(_))
    }
}

impl Slot {
    pub fn holder(&self) -> &Holder {
        &self.holder
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        let mut ledger = locked(&self.shares.0);
        ledger.remove(&self.holder);
        if !ledger.queues.is_empty() {
            drop(ledger);
            self.shares.grant();
        }
    }
}

impl Ledger {
    fn admits(&self, holder: &Holder) -> bool {
        let of_back_end = holder.back_end.as_ref().map_or(0, |back_end| self.by_back_end.of(back_end));
        self.has_room(self.by_holder.of(holder), self.by_workflow.of(&holder.workflow), of_back_end)
    }

    /// The arguments are how many slots a holder has, and how many its workflow and its back end have in all.
    fn has_room(&self, own: usize, of_workflow: usize, of_back_end: usize) -> bool {
        let (free, reserve) = (self.capacity.saturating_sub(self.held), reserve_of(self.capacity));
        // A hung back end may have other workflows' calls, and a workflow may have calls at other hung back ends.
        let has_much_elsewhere = of_workflow.max(of_back_end) - own > free / 4;
        let portion = if has_much_elsewhere { free / 16 } else { free / 4 };
        free > reserve || of_workflow == 0 || own < portion || (own == 0 && free > reserve / 2)
    }

    fn enqueue(&mut self, holder: Holder) -> oneshot::Receiver<Slot> {
        if !self.queues.contains_key(&holder) {
            match self.turns.iter_mut().find(|turns| turns.workflow == holder.workflow) {
                Some(turns) => turns.holders.push_back(holder.clone()),
                None => {
                    self.turns.push_back(Turns { workflow: holder.workflow.clone(), holders: [holder.clone()].into() })
                }
            }
        }
        let ((grant, slot), queue) = (oneshot::channel(), self.queues.entry(holder).or_default());
        while queue.pop_front_if(|grant| grant.is_closed()).is_some() {}
        queue.push_back(grant);
        slot
    }

    /// The positions of the workflow and of its holder that get the next slot.
    fn next_turn(&self) -> Option<(usize, usize)> {
        let admitted = self.turns.iter().enumerate().filter_map(|(position, turns)| {
            let held = self.by_workflow.of(&turns.workflow);
            // A workflow may wait for thousands of back ends, which need no look if even a new one would have to wait.
            let holders = self.has_room(0, held, 0).then_some(&turns.holders)?;
            Some((held, position, holders.iter().position(|holder| self.admits(holder))?))
        });
        admitted.min().map(|(_, workflow, holder)| (workflow, holder))
    }

    fn admit_next(&mut self) -> Option<(Holder, oneshot::Sender<Slot>)> {
        loop {
            let (workflow, holder) = self.next_turn()?;
            let mut turns = self.turns.remove(workflow)?;
            let holder = turns.holders.remove(holder)?;
            let queue = self.queues.get_mut(&holder)?;
            let grant = std::iter::from_fn(|| queue.pop_front()).find(|grant| !grant.is_closed());
            if queue.is_empty() {
                self.queues.remove(&holder);
            } else {
                turns.holders.push_back(holder.clone());
            }
            self.turns.extend((!turns.holders.is_empty()).then_some(turns));
            if let Some(grant) = grant {
                self.add(&holder);
                return Some((holder, grant));
            }
        }
    }

    fn add(&mut self, holder: &Holder) {
        self.held += 1;
        self.by_workflow.add(&holder.workflow);
        holder.back_end.iter().for_each(|back_end| self.by_back_end.add(back_end));
        self.by_holder.add(holder);
    }

    fn remove(&mut self, holder: &Holder) {
        self.held -= 1;
        self.by_workflow.remove(&holder.workflow);
        holder.back_end.iter().for_each(|back_end| self.by_back_end.remove(back_end));
        self.by_holder.remove(holder);
    }
}

impl<K> Default for Counts<K> {
    fn default() -> Self {
        Self(HashMap::default())
    }
}

impl<K: Clone + Eq + Hash> Counts<K> {
    fn of(&self, key: &K) -> usize {
        self.0.get(key).copied().unwrap_or(0)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&K, usize)> {
        self.0.iter().map(|(key, count)| (key, *count))
    }

    pub fn add(&mut self, key: &K) {
        *self.0.entry(key.clone()).or_default() += 1;
    }

    pub fn remove(&mut self, key: &K) {
        match self.0.get_mut(key) {
            Some(count) if *count > 1 => *count -= 1,
            _ => _ = self.0.remove(key),
        }
    }
}

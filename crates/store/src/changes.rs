use tokio::sync::watch;

/// A kind of thing that someone waits on.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Change {
    Runs,
    Workflows,
    Triggers,
    Operations,
    Gates,
    Workers,
    /// A user or a token has changed, or a session has ended.
    Access,
    /// Some run is due, or will be sooner than was known.
    Work,
    /// Some run has a new signal.
    Signals,
    /// A worker has come or gone, or has been told to drain or to serve.
    Orders,
    Queues,
    Drafts,
}

const KINDS: usize = Change::Drafts as usize + 1;

impl Change {
    /// What pages show live.
    pub const SHOWN: [Self; 9] = [
        Self::Runs,
        Self::Workflows,
        Self::Triggers,
        Self::Operations,
        Self::Gates,
        Self::Workers,
        Self::Queues,
        Self::Access,
        Self::Drafts,
    ];
}

/// A bit for each kind.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct ChangeSet(pub u16);

impl ChangeSet {
    pub(crate) const ALL: Self = Self(u16::MAX);

    pub(crate) fn insert(&mut self, change: Change) {
        self.0 |= 1 << change as u16;
    }
}

/// A channel for each kind. Any number of changes reach a slow reader as one.
#[derive(Debug, Clone, Default)]
pub(crate) struct Announcer([watch::Sender<()>; KINDS]);

impl Announcer {
    /// Call it after the commit, so that whoever hears of a change can read it.
    pub(crate) fn announce(&self, changed: ChangeSet) {
        for (_, channel) in self.0.iter().enumerate().filter(|(kind, _)| changed.0 >> kind & 1 == 1) {
            channel.send_replace(());
        }
    }

    pub(crate) fn subscribe(&self, kinds: &[Change]) -> Changes {
        let subscribe = |kind: &Change| {
            let mut channel = self.0[*kind as usize].subscribe();
            channel.mark_changed();
            (*kind, channel)
        };
        Changes(kinds.iter().map(subscribe).collect())
    }
}

#[derive(Debug)]
pub struct Changes(Vec<(Change, watch::Receiver<()>)>);

impl Changes {
    /// Waits for the kinds that have changed since the last call. The first call gives every kind at once, as the
    /// reader may have missed anything. None once the store is closed.
    pub async fn next(&mut self) -> Option<Vec<Change>> {
        let waits = self.0.iter_mut().map(|(_, channel)| Box::pin(channel.changed()));
        let (outcome, first, _) = futures_util::future::select_all(waits).await;
        outcome.ok()?;
        let changed = self.0.iter_mut().enumerate().filter_map(|(position, (kind, channel))| {
            (channel.borrow_and_update().has_changed() || position == first).then_some(*kind)
        });
        Some(changed.collect())
    }
}

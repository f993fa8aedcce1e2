use tokio::sync::watch;

/// A kind of thing that pages show live.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Change {
    Runs,
    Workflows,
    Triggers,
    Operations,
}

impl Change {
    pub const ALL: [Self; 4] = [Self::Runs, Self::Workflows, Self::Triggers, Self::Operations];
}

/// How many times each kind has changed. Counting lets any number of changes reach a slow reader as one.
type Counts = [u64; Change::ALL.len()];

#[derive(Debug, Clone, Default)]
pub(crate) struct Announcer(watch::Sender<Counts>);

impl Announcer {
    /// Call it after the commit, so that whoever hears of a change can read it.
    pub(crate) fn announce(&self, change: Change) {
        self.0.send_modify(|counts| counts[change as usize] += 1);
    }

    pub(crate) fn subscribe(&self) -> Changes {
        Changes { counts: self.0.subscribe(), seen: None }
    }
}

#[derive(Debug)]
pub struct Changes {
    counts: watch::Receiver<Counts>,
    seen: Option<Counts>,
}

impl Changes {
    /// Waits for the kinds that have changed since the last call. The first call gives every kind at once, as the
    /// reader may have missed anything. None once the store is closed.
    pub async fn next(&mut self) -> Option<Vec<Change>> {
        let seen = self.seen;
        let counts = *self.counts.wait_for(|counts| Some(*counts) != seen).await.ok()?;
        self.seen = Some(counts);
        let changed = |change: &Change| seen.is_none_or(|seen| seen[*change as usize] != counts[*change as usize]);
        Some(Change::ALL.into_iter().filter(changed).collect())
    }
}

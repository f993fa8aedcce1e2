//! Drives the real sequencer and journal on a fake clock, with a back end whose answers depend only on the call.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::Duration;

use engine::connector::{Call, Outcome, Reply};
use engine::journal::{Blobs, Reading, Writer, decompress};
use engine::large::Loaded;
use engine::record::{Record, ReplyTo};
use engine::sequencer::{Effect, Event, Sequencer};
use engine::state::State;
use engine::{History, Keyring, Payload, Place, Start, Version};
use expr::Value;
use fastrand::Rng;
use jiff::{SignedDuration, Timestamp};
use serde_json::Value as Json;
use store::{Entry, Identity, NewVersion, RunId, VersionId, WorkflowId};

pub struct Simulator {
    pub version: Arc<Version>,
    pub entries: Vec<Entry>,
    /// Every call that was made, with the number of commits before it.
    pub calls: Vec<(usize, Place, Call)>,
    /// The one call that is answered with 400.
    pub sabotaged: Option<Place>,
    /// The commits after which the worker dies.
    pub crashes: Box<dyn Fn(usize) -> bool>,
    pub snapshots: Snapshots,
    /// Lets go of every large value that it can after each commit, and rebuilds the run without any.
    pub is_frugal: bool,
    /// How many large values have been brought back.
    pub loads: usize,
    pub body: Value,
    pub commits: usize,
    pub run: RunId,
    pub keyring: Arc<Keyring>,
    pub blobs: Blobs,
    tries: HashMap<String, u32>,
    now: Timestamp,
    rng: Rng,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Snapshots {
    WhenDue,
    /// Also after every third commit, since few generated runs are long enough for one to be due.
    Often,
}

/// What an action came to, apart from times, attempts and whether the caller was still there.
pub type Outcomes = BTreeMap<String, String>;

impl Simulator {
    pub fn new(workflow: &Json, seed: u64) -> Self {
        let keyring = Arc::new(Keyring::new("simulated"));
        let (source, parameters) = (keyring.seal(workflow.to_string().as_bytes()), keyring.seal(b"{}"));
        let content = NewVersion { source, parameters, author: String::new(), comment: None };
        let now = "2026-01-01T00:00:00Z".parse().unwrap();
        let stored =
            store::Version { id: VersionId(1), workflow: WorkflowId(1), number: Some(1), created_at: now, content };
        let identity = Identity { name: "simulated".into(), public_id: "0".into(), access_keys: Vec::new() };
        let version = Version::new(stored, &identity, &keyring, &Default::default()).unwrap();
        Self {
            version: Arc::new(version),
            entries: Vec::new(),
            calls: Vec::new(),
            sabotaged: None,
            crashes: Box::new(|_| false),
            snapshots: Snapshots::WhenDue,
            is_frugal: false,
            loads: 0,
            body: "order".into(),
            commits: 0,
            run: RunId(seed as i64),
            keyring,
            blobs: Blobs::default(),
            tries: HashMap::new(),
            now,
            rng: Rng::with_seed(seed),
        }
    }

    pub fn start(&self) -> Start {
        let outputs = Payload::clear(Value::object([("body", self.body.clone())]));
        let reply_to = ReplyTo::Connected;
        Start {
            trigger: 0,
            at: self.now,
            scheduled_at: None,
            outputs,
            raw: None,
            kept: None,
            tracking_id: None,
            tracking_secrecy: Default::default(),
            is_unmarked: false,
            reply_to,
            depth: 0,
            is_test: false,
        }
    }

    pub fn play(mut self) -> Self {
        let sequencer = Sequencer::start(self.run, self.version.clone(), self.start(), Arc::default());
        let mut crashed = self.work(sequencer, self.writer());
        while crashed {
            crashed = self.recover();
        }
        self
    }

    /// As the dispatcher does with a resubmit.
    pub fn play_from(mut self, records: &[Record]) -> Self {
        let entry = self.writer().entry(records, &mut Vec::new());
        self.entries.push(entry);
        while self.recover() {}
        self
    }

    fn writer(&self) -> Writer {
        Writer::new(self.version.clone(), self.keyring.clone())
    }

    pub fn since_snapshot(&self) -> &[Entry] {
        &self.entries[self.entries.iter().rposition(|entry| entry.is_snapshot).unwrap_or(0)..]
    }

    pub fn read(&self, entries: &[Entry]) -> Reading {
        Reading::new(entries, &self.blobs, &self.version, &self.keyring).unwrap()
    }

    fn recover(&mut self) -> bool {
        let blobs = if self.is_frugal { &Blobs::default() } else { &self.blobs };
        let reading = Reading::new(self.since_snapshot(), blobs, &self.version, &self.keyring).unwrap();
        let mut state = reading.fold(self.run, self.version.clone()).unwrap();
        let mut writer = reading.into_writer(self.version.clone(), self.keyring.clone(), blobs);
        while !state.load_pinned() {
            self.load(&mut state, &mut writer);
        }
        self.work(Sequencer::resume(state, Arc::default(), self.now), writer)
    }

    fn load(&mut self, state: &mut State, writer: &mut Writer) {
        for large in state.stubs.wanted() {
            let bytes = &self.blobs[&large.hash];
            writer.bring_back(&[Loaded::read(large, bytes, &self.keyring).unwrap()], state);
            self.loads += 1;
        }
    }

    /// One life of a worker. True if it ends in a crash.
    fn work(&mut self, mut sequencer: Sequencer, mut writer: Writer) -> bool {
        let mut in_flight: Vec<(Timestamp, Place, Outcome)> = Vec::new();
        loop {
            let mut steps = 0..self.rng.usize(1..40);
            while steps.next().is_some() && sequencer.step(self.now) {}
            let output = sequencer.take_output();
            let crashes = !output.records.is_empty() && self.commit(&output.records, &sequencer, &mut writer);
            // A crash comes either side of acting on the commit.
            for effect in
                output.effects.into_iter().filter(|_| !crashes || self.commits.is_multiple_of(2)).collect::<Vec<_>>()
            {
                if let Effect::Call(place, call) = effect {
                    let due = self.now + SignedDuration::from_millis(self.rng.i64(1..500));
                    in_flight.push((due, place.clone(), self.answer(place, *call)));
                }
            }
            if crashes || sequencer.is_finished() {
                return crashes;
            }
            // The second takes what has only just been read.
            (0..2).filter(|_| self.is_frugal).for_each(|_| _ = writer.sweep(sequencer.state_mut()));
            self.load(sequencer.state_mut(), &mut writer);
            in_flight.sort_by_key(|(due, ..)| std::cmp::Reverse(*due));
            match in_flight.pop_if(|(due, ..)| *due <= sequencer.wakes_at()) {
                Some((due, place, outcome)) => {
                    self.now = self.now.max(due);
                    sequencer.handle(Event::Returned(place, outcome), self.now);
                }
                None => self.now = self.now.max(sequencer.wakes_at()),
            }
        }
    }

    fn commit(&mut self, records: &[Record], sequencer: &Sequencer, writer: &mut Writer) -> bool {
        let mut blobs = Vec::new();
        self.entries.push(writer.entry(records, &mut blobs));
        self.commits += 1;
        let is_due = writer.wants_snapshot() || (self.snapshots == Snapshots::Often && self.commits.is_multiple_of(3));
        if is_due && !sequencer.is_finished() {
            self.entries.push(writer.snapshot(&sequencer.state().snapshot(), &mut blobs));
        }
        self.blobs.extend(
            blobs
                .iter()
                .filter(|blob| !blob.is_reference())
                .map(|blob| (blob.hash, decompress(&blob.data).unwrap().into())),
        );
        (self.crashes)(self.commits)
    }

    fn answer(&mut self, place: Place, call: Call) -> Outcome {
        let tries = self.tries.entry(key(&call).to_owned()).or_default();
        *tries += 1;
        let reply = |status| Reply::http(status, Value::Null, call.inputs.get("body").cloned());
        let outcome = match call.inputs.get("uri").and_then(Value::as_str).and_then(|uri| uri.rsplit('/').next()) {
            _ if self.sabotaged.as_ref() == Some(&place) => Outcome::Done(reply(400)),
            Some("broken") => Outcome::Retryable { reply: reply(503), after: None },
            Some("flaky") if *tries < 3 => Outcome::Retryable { reply: reply(500), after: None },
            Some("slow") if call.state.is_none() => {
                Outcome::Pending { state: "job".into(), after: Duration::from_secs(30) }
            }
            _ => Outcome::Done(reply(200)),
        };
        self.calls.push((self.commits, place, call));
        outcome
    }

    pub fn history(&self) -> History {
        History::new(self.run, self.version.clone(), self.read(&self.entries), Arc::default()).unwrap()
    }

    /// Also checks that nothing was recorded twice.
    pub fn outcomes(&self) -> Outcomes {
        let mut outcomes = Outcomes::new();
        for record in self.read(&self.entries).records {
            let (name, outcome) = match record {
                Record::Ended(ended) => {
                    let action = &self.version.plan().actions[ended.place.action];
                    // The running total that an increment reports depends on which increments came first.
                    let outputs = ended.outputs.as_ref().filter(|_| ended.changes.is_empty());
                    let code = ended.code.replace("NoCallerWaiting", "OK");
                    let outcome = format!("{} {code} {:?} {outputs:?} {:?}", ended.status, ended.error, ended.changes);
                    (format!("{} {:?}", action.name, ended.place.indexes), outcome)
                }
                Record::Iterated(place, mark) if mark.status.is_final() => {
                    (format!("iteration {} of {place:?}", mark.index), mark.status.to_string())
                }
                Record::Finished(finish) => ("the run".to_owned(), format!("{} {:?}", finish.status, finish.error)),
                _ => continue,
            };
            assert_eq!(outcomes.insert(name.clone(), outcome), None, "{name} ended twice");
        }
        assert!(outcomes.contains_key("the run"));
        outcomes
    }
}

pub fn key(call: &Call) -> &str {
    &call.origin.run.as_ref().unwrap().idempotency_key
}

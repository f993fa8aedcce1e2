//! What a run's journal says. A run's state is the fold of these, and nothing else.

use std::sync::Arc;

use bytes::Bytes;
use expr::secrecy::Sight;
pub use expr::secrecy::{Payload, Secrecy};
use expr::{Text, Value};
use ids::{RunId, VersionId};
use jiff::Timestamp;
use ring::digest;
use wdl::Status;
use wdl::plan::{ActionId, BlockId, VariableId};

#[derive(Debug, Clone, PartialEq)]
pub enum Record {
    Started(Arc<Start>),
    /// Only of actions that take time: one that runs inline has just its ending.
    Began(Arc<Began>),
    Progressed(Place, CallStep),
    /// An iteration began, when the status is Running, or ended.
    Iterated(Place, IterationMark),
    Ended(Arc<Ended>),
    Finished(Arc<Finish>),
    /// What an action that runs again on a resume takes over from its earlier try.
    Inherited(Place, Inheritance),
    /// An iteration that a resume keeps whole, although its loop has changed.
    Kept(Place, KeptIteration),
    /// From here on, an iteration that a resume goes on with has its own copy of a variable.
    Forked(Place, Fork),
    /// Who cancelled the run. Its ending follows.
    Cancelled(Arc<Cancellation>),
    /// What a call noted for later ones: see [`crate::connector::Notes`].
    Noted(Payload),
    /// In a snapshot only: the status of each iteration of a loop.
    Tallied(Place, Vec<Option<Status>>),
    /// In a snapshot only: a variable's value.
    Valued(VariableId, Payload),
}

/// One execution of an action: in loops, the indexes say which, outermost first.
#[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Place {
    pub action: ActionId,
    pub indexes: Vec<u32>,
}

impl Record {
    /// The action that the record is about.
    pub fn place(&self) -> Option<&Place> {
        match self {
            Self::Began(began) => Some(&began.place),
            Self::Ended(ended) => Some(&ended.place),
            Self::Progressed(place, _)
            | Self::Iterated(place, _)
            | Self::Inherited(place, _)
            | Self::Kept(place, _)
            | Self::Forked(place, _)
            | Self::Tallied(place, _) => Some(place),
            Self::Started(_) | Self::Finished(_) | Self::Cancelled(_) | Self::Noted(_) | Self::Valued(..) => None,
        }
    }

    /// For a record about one iteration of that action: which.
    pub fn iteration(&self) -> Option<u32> {
        match self {
            Self::Iterated(_, IterationMark { index, .. })
            | Self::Kept(_, KeptIteration { index, .. })
            | Self::Forked(_, Fork { index, .. }) => Some(*index),
            _ => None,
        }
    }
}

impl Place {
    pub fn sibling(&self, action: ActionId) -> Self {
        Self { action, indexes: self.indexes.clone() }
    }
}

/// A UUID that depends only on the run, the action's name and its loop indexes.
pub fn derived_id(run: RunId, action: &str, indexes: &[u32]) -> String {
    let mut hash = digest::Context::new(&digest::SHA256);
    hash.update(&run.0.to_be_bytes());
    hash.update(action.to_lowercase().as_bytes());
    indexes.iter().for_each(|index| hash.update(&index.to_be_bytes()));
    let hash = hash.finish();
    uuid::Builder::from_random_bytes(std::array::from_fn(|byte| hash.as_ref()[byte])).into_uuid().to_string()
}

#[derive(Debug, Clone, PartialEq)]
pub struct Start {
    pub trigger: usize,
    pub at: Timestamp,
    pub scheduled_at: Option<Timestamp>,
    pub outputs: Payload,
    /// What the `body` of the outputs was decoded from.
    pub raw: Option<RawBody>,
    /// An array of what the connector kept for the trigger's items, such as a file's content. As secret as the outputs.
    pub kept: Option<Value>,
    /// Absent when it is the run's own name.
    pub tracking_id: Option<Text>,
    pub tracking_secrecy: Secrecy,
    /// The run began under a release that didn't mark the text of app settings.
    pub is_unmarked: bool,
    pub reply_to: ReplyTo,
    /// How many parent runs are above this one.
    pub depth: u32,
    /// A run of a draft, or one that such a run started.
    pub is_test: bool,
}

impl Start {
    /// As lists show it and search finds it. A hidden one is absent.
    pub fn shown_tracking_id(&self) -> Option<String> {
        let id = Payload { value: self.tracking_id.clone()?.into(), secrecy: self.tracking_secrecy.clone() };
        Some(id.shown(Sight::Names)?.to_text().into_owned())
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct RawBody {
    pub content_type: Text,
    pub bytes: Bytes,
    /// In place of the bytes, if they are large and haven't been fetched.
    pub(crate) stub: Option<Box<Value>>,
}

impl RawBody {
    pub fn new(content_type: Text, bytes: Bytes) -> Self {
        Self { content_type, bytes, stub: None }
    }
}

/// The `error` of an action or a run.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Fault {
    pub code: Text,
    pub message: Text,
}

/// Who wants the run's Response.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ReplyTo {
    Nobody,
    /// Someone on an open connection, which a restart loses.
    Connected,
    /// Someone who will come back for it.
    Polling,
    Parent(RunId),
}

#[derive(Debug, Clone, PartialEq)]
pub struct Began {
    pub place: Place,
    pub at: Timestamp,
    /// With credentials masked.
    pub inputs: Option<Payload>,
    pub opening: Opening,
}

/// What an action decided as it began, so that rebuilding need not decide again.
#[derive(Debug, Clone, PartialEq)]
pub enum Opening {
    /// A scope's body, or the branch taken.
    Block(BlockId),
    /// A Foreach, whose inputs are its items.
    Items,
    /// An Until.
    Passes {
        count: u32,
        deadline: Timestamp,
    },
    Delay(Timestamp),
    /// `credentials` holds the members of the inputs that were masked.
    Call {
        deadline: Option<Timestamp>,
        credentials: Option<Payload>,
    },
}

/// Something that happened to a call before its end.
#[derive(Debug, Clone, PartialEq)]
pub enum CallStep {
    Failed(Arc<Attempt>),
    /// The work goes on elsewhere, and is asked about again at `at`. The state is always sealed.
    Pending {
        state: Value,
        at: Timestamp,
    },
    /// A webhook's subscription, with the reply to it.
    Subscribed(Option<Payload>),
    Child {
        run: RunId,
        workflow: Text,
    },
}

/// A try that will be followed by another.
#[derive(Debug, Clone, PartialEq)]
pub struct Attempt {
    pub started_at: Timestamp,
    pub ended_at: Timestamp,
    pub retry_at: Timestamp,
    pub code: Text,
    pub error: Option<Fault>,
    pub outputs: Option<Payload>,
    /// See [`crate::connector::Reply::in_doubt`].
    pub in_doubt: bool,
}

#[derive(Debug, Clone, PartialEq)]
pub struct KeptIteration {
    pub index: u32,
    /// The version that did it.
    pub version: VersionId,
    /// What an action that the loop no longer has did to variables.
    pub changes: Vec<Change>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Fork {
    pub index: u32,
    pub variable: VariableId,
    /// In a snapshot only. Otherwise the copy starts with the value that the iteration sees.
    pub value: Option<Payload>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Cancellation {
    pub by: Text,
    pub note: Option<Text>,
    /// The run that the person cancelled: this one, or one above it.
    pub run: RunId,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct IterationMark {
    pub index: u32,
    pub status: Status,
    pub at: Timestamp,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Ended {
    pub place: Place,
    pub at: Timestamp,
    /// Of an action that ran inline, as a long step. Otherwise zero.
    pub took_millis: u32,
    pub status: Status,
    pub code: Text,
    pub error: Option<Fault>,
    /// Of an action that ran inline.
    pub inputs: Option<Payload>,
    pub outputs: Option<Payload>,
    pub tracked: Option<Payload>,
    pub changes: Vec<Change>,
    /// Taken over from the run that this one resumes.
    pub reused: bool,
    /// See [`crate::connector::Reply::in_doubt`].
    pub in_doubt: bool,
}

impl Ended {
    /// Of an action that ran inline, and so has no [`Began`].
    pub fn started_at(&self) -> Timestamp {
        match self.took_millis {
            0 => self.at,
            millis => self.at.checked_sub(jiff::SignedDuration::from_millis(millis.into())).unwrap_or(self.at),
        }
    }

    /// Whether it was skipped because the run or a container was stopped, and not by the definition's own rules.
    pub fn was_cut_off(&self) -> bool {
        self.status == Status::Skipped && &*self.code != "ActionSkipped"
    }
}

/// A change rather than its result, so that a resume can keep some changes and drop others.
#[derive(Debug, Clone, PartialEq)]
pub struct Change {
    pub variable: VariableId,
    pub kind: ChangeKind,
    pub operand: Payload,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ChangeKind {
    Set,
    Add,
    AppendText,
    AppendElement,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Finish {
    pub at: Timestamp,
    pub status: Status,
    pub code: Option<Text>,
    pub error: Option<Fault>,
    /// The definition's `outputs`, by name.
    pub outputs: Option<Payload>,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Inheritance {
    /// The run whose `Idempotency-Key` the call keeps, because it may have taken effect.
    pub key_of: Option<RunId>,
    pub child: Option<EarlierChild>,
    /// The inputs of the earlier call, whose body a resumed child keeps.
    pub inputs: Option<Payload>,
    /// The outputs that an operator gave, to go on with in place of running the action.
    pub result: Option<Payload>,
}

/// The child run of a Workflow action's earlier try, of which its next child is a resubmit.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum EarlierChild {
    /// Goes on from its failure, on this version. Its own children go on on their original versions, or their latest.
    Resumed { run: RunId, version: VersionId, on_latest: bool },
    /// Starts from its trigger.
    Restarted(RunId),
}

impl EarlierChild {
    pub fn run(self) -> RunId {
        let (Self::Resumed { run, .. } | Self::Restarted(run)) = self;
        run
    }
}

/// What a run tells its caller.
#[derive(Debug, Clone, PartialEq)]
pub struct Answer {
    pub status: u16,
    /// An object.
    pub headers: Value,
    pub body: Option<Value>,
    /// Of `headers` and `body`, as members of one object.
    pub secrecy: Secrecy,
    /// Calls under this run were nested too deeply, so calling it again would only multiply them.
    pub too_deep: bool,
    /// A person cancelled this run or one under it, and a retry would start that again.
    pub cancelled: bool,
}

impl Answer {
    pub fn bare(status: u16) -> Self {
        let headers = expr::Object::default().into();
        Self { status, headers, body: None, secrecy: Secrecy::Clear, too_deep: false, cancelled: false }
    }

    /// From the outputs of a Response action.
    pub fn of_response(Payload { value, secrecy }: &Payload) -> Self {
        let status = value.get("statusCode").and_then(Value::as_integer).and_then(|code| code.try_into().ok());
        let bare = Self::bare(status.unwrap_or(200));
        let headers = value.get("headers").cloned().unwrap_or(bare.headers);
        Self { headers, body: value.get("body").cloned(), secrecy: secrecy.clone(), ..bare }
    }

    pub fn error(status: u16, code: &str, message: &str) -> Self {
        let error = Value::object([("code", code.into()), ("message", message.into())]);
        Self { body: Some(Value::object([("error", error)])), ..Self::bare(status) }
    }
}

/// News for a run from outside it.
#[derive(Debug, Clone, PartialEq)]
pub enum Signal {
    /// With no cancellation, its caller has stopped waiting for it.
    Cancel(Option<Arc<Cancellation>>),
    Callback {
        action: Text,
        indexes: Vec<u32>,
        outputs: Value,
    },
    ChildAnswered {
        child: RunId,
        answer: Answer,
    },
}

//! Reads a file's records. Each takes all that it can, and a repeating one gives back at most its last occurrence, so
//! the work is linear in the file. A budget of steps holds that for schemas that are ambiguous in every part.

use std::borrow::Cow;

use super::delimiter::Input;
use super::mismatch::{Mismatch, Problem};
use super::{FlatFile, Kind, NodeId, Record};
use crate::error::{Result, check_size};
use crate::text::line_break;
use crate::{Error, Violation};

const STEPS_PER_BYTE: usize = 64;
const STEPS_PER_NODE: usize = 1024;

#[derive(PartialEq)]
pub(super) enum Event<'t> {
    Open(NodeId),
    Value(NodeId, Cow<'t, str>),
    Close,
}

pub(super) enum Stop {
    /// Another reading may still fit.
    Mismatch,
    Fatal(Error),
}

pub(super) type Step<T = ()> = Result<T, Stop>;

pub(super) struct Decoder<'f, 't> {
    pub file: &'f FlatFile,
    pub input: Input<'t>,
    pub at: usize,
    events: Vec<Event<'t>>,
    /// The least that the events take as XML.
    bytes: usize,
    /// Whether the record that is being read has had a child, so that a delimiter comes before the next.
    has_started: bool,
    is_probing: bool,
    mismatch: Mismatch,
    steps_left: usize,
}

/// A point that the decoder can go back to.
#[derive(Clone, Copy, PartialEq)]
struct Mark {
    at: usize,
    has_started: bool,
    events: usize,
    bytes: usize,
}

type Parent<'f> = (NodeId, &'f Record);

impl<'f, 't> Decoder<'f, 't> {
    /// An error comes with how far the reading came.
    pub fn read(file: &'f FlatFile, input: Input<'t>) -> Result<Vec<Event<'t>>, (usize, Error)> {
        let mut decoder = Self {
            file,
            input,
            at: 0,
            events: Vec::new(),
            bytes: 0,
            has_started: false,
            is_probing: false,
            mismatch: Mismatch::default(),
            steps_left: input
                .text
                .len()
                .saturating_mul(STEPS_PER_BYTE)
                .saturating_add(file.nodes.len() * STEPS_PER_NODE),
        };
        let ended = decoder.record(file.root()).and_then(|()| match decoder.at {
            at if at >= input.end => Ok(()),
            at if input.text[..at].ends_with(['\r', '\n']) => decoder.miss(at, file.root(), Problem::Leftover),
            // What is left over starts on the next line.
            at => decoder.miss(at + line_break(&input.text[at..]).len(), file.root(), Problem::Leftover),
        });
        match ended {
            Ok(()) => Ok(decoder.events),
            Err(Stop::Fatal(error)) => Err((decoder.at, error)),
            Err(Stop::Mismatch) => Err((decoder.mismatch.at, decoder.mismatch.explain(file, input).into())),
        }
    }

    fn record(&mut self, id: NodeId) -> Step {
        let Some(record) = self.file.nodes[id].record() else { return Ok(()) };
        if !self.has_tag(id, record)? {
            return self.miss(self.at, id, Problem::Absent);
        }
        self.at += if record.is_positional() { 0 } else { record.tag.len() };
        self.push(Event::Open(id), id)?;
        let has_parent_started = std::mem::replace(&mut self.has_started, false);
        self.sequence(&record.children, (id, record))?;
        self.at = self.end_of(record);
        self.has_started = has_parent_started;
        self.push(Event::Close, id)
    }

    /// Where a record ends if it has no more children.
    fn end_of(&self, record: &Record) -> usize {
        let terminator = record.terminator().filter(|_| self.has_started);
        self.at + terminator.and_then(|terminator| self.input.length_of(terminator, self.at)).unwrap_or(0)
    }

    fn sequence(&mut self, members: &[NodeId], parent: Parent<'f>) -> Step {
        let mut spare = None;
        for &member in members {
            let before = self.mark();
            match (self.repeat(member, parent), spare) {
                (Ok(_), _) if self.mark() == before => {}
                (Ok(own), _) => spare = own,
                (Err(Stop::Mismatch), Some(mark)) => {
                    self.go_back(mark);
                    spare = self.repeat(member, parent)?;
                }
                (Err(stop), _) => return Err(stop),
            }
        }
        Ok(())
    }

    /// Reads all the occurrences of a node, and says where the last one starts if that could be done without.
    fn repeat(&mut self, id: NodeId, parent: Parent<'f>) -> Step<Option<Mark>> {
        let node = &self.file.nodes[id];
        let is_column = matches!(node.kind, Kind::Field(_)) && node.max == 1;
        let mut spare = None;
        for count in 0..node.max {
            self.spend(1)?;
            let (mark, is_required) = (self.mark(), count < node.min);
            let result = match &node.kind {
                Kind::Sequence(members) => self.sequence(members, parent),
                Kind::Choice(members) => self.choice(members, parent),
                Kind::Field(_) | Kind::Record(_) => self.child(id, parent, count),
            };
            match result {
                Ok(()) if is_required => continue,
                Ok(()) if (self.at, self.has_started) != (mark.at, mark.has_started) => {
                    // If a field could give way, a short line would shift its values into the wrong columns.
                    spare = Some(mark).filter(|_| !is_column);
                    continue;
                }
                Ok(()) | Err(Stop::Mismatch) => self.go_back(mark),
                Err(fatal) => return Err(fatal),
            }
            if is_required {
                let is_over = self.input.is_stop(&self.file.nodes[parent.0].stops, self.end_of(parent.1));
                if !(parent.1.suppresses_trailing && node.holds_place && is_over) {
                    return Err(Stop::Mismatch);
                }
                self.push_empty(id)?;
            }
            break;
        }
        Ok(spare)
    }

    fn choice(&mut self, members: &[NodeId], parent: Parent<'f>) -> Step {
        let (mark, mut result) = (self.mark(), Err(Stop::Mismatch));
        for &member in members {
            match self.repeat(member, parent) {
                Ok(_) if self.mark() != mark => return Ok(()),
                Ok(_) => result = Ok(()),
                Err(Stop::Mismatch) => self.go_back(mark),
                Err(fatal) => return Err(fatal),
            }
        }
        result
    }

    /// Reads one field or record, with the delimiter before it.
    fn child(&mut self, id: NodeId, (parent_id, parent): Parent<'f>, count: usize) -> Step {
        let node = &self.file.nodes[id];
        let (owner, absence) = match node.kind {
            Kind::Field(_) => (parent_id, Problem::MissingField(id)),
            _ => (id, Problem::Absent),
        };
        let lead = parent.lead(!self.has_started, count > 0);
        match lead.map(|lead| self.input.longest(lead, &node.stops, self.at)) {
            Some(None) if count < node.min => return self.miss(self.at, owner, absence),
            Some(None) => return Err(Stop::Mismatch),
            length => self.at += length.flatten().unwrap_or(0),
        }
        self.has_started |= parent.delimiter.is_some();

        let start = self.at;
        let is_past_last_line = start >= self.input.end && lead.is_none_or(|lead| lead.ends_line());
        if node.is_avoidable && (is_past_last_line || self.has_rival(id)?) {
            return if count < node.min { self.miss(start, owner, absence) } else { Err(Stop::Mismatch) };
        }
        match &node.kind {
            Kind::Field(field) => {
                let value = self.field(id, field, parent_id)?;
                self.push(Event::Value(id, value), id)?;
            }
            _ if node.min == 0 && node.holds_place && self.input.is_stop(&node.stops, start) => {}
            _ => self.record(id)?,
        }

        let is_ended = match (parent.terminator(), &parent.delimiter) {
            (Some(terminator), _) => {
                let mut own = [terminator].into_iter().chain(&parent.repeating_delimiter);
                own.any(|own| self.input.longest(own, &node.stops, self.at).is_some())
                    || (terminator.is_blank() && self.at >= self.input.end && self.at > start)
            }
            (None, Some(_)) => self.input.is_stop(&node.stops, self.at),
            (None, None) => true,
        };
        if is_ended { Ok(()) } else { self.miss(self.at, owner, Problem::Unended) }
    }

    fn has_rival(&mut self, id: NodeId) -> Step<bool> {
        for &rival in &self.file.nodes[id].rivals {
            let node = &self.file.nodes[rival];
            let Some(record) = node.record() else { continue };
            if !self.has_tag(rival, record)? {
                continue;
            }
            if record.is_wrapper {
                return Ok(true);
            }
            // A value may happen to start as a tag does, so the whole record has to fit.
            let (mark, was_probing) = (self.mark(), std::mem::replace(&mut self.is_probing, true));
            let fits = match self.record(rival) {
                Ok(()) => record.terminator().is_some() || self.input.is_stop(&node.stops, self.at),
                Err(Stop::Mismatch) => false,
                Err(fatal) => return Err(fatal),
            };
            self.go_back(mark);
            self.is_probing = was_probing;
            if fits {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Adds a required part whose trailing delimiter was suppressed.
    fn push_empty(&mut self, id: NodeId) -> Step {
        let Some(record) = self.file.nodes[id].record() else { return self.push(Event::Value(id, "".into()), id) };
        self.push(Event::Open(id), id)?;
        for &child in &record.children {
            if self.file.nodes[child].min > 0 && self.file.nodes[child].holds_place {
                self.push_empty(child)?;
            }
        }
        self.push(Event::Close, id)
    }

    fn push(&mut self, event: Event<'t>, id: NodeId) -> Step {
        self.bytes += self.file.nodes[id].name.local.len() + "< />".len();
        self.events.push(event);
        check_size(self.bytes).map_err(Stop::Fatal)
    }

    pub fn spend(&mut self, steps: usize) -> Step {
        crate::stop::check().map_err(Stop::Fatal)?;
        self.steps_left = self.steps_left.checked_sub(steps).ok_or_else(|| {
            self.fatal(self.at, "the schema allows too many readings; give its optional records tags".to_owned())
        })?;
        Ok(())
    }

    pub fn miss<T>(&mut self, at: usize, record: NodeId, problem: Problem) -> Step<T> {
        if !self.is_probing {
            self.mismatch.note(at, record, problem);
        }
        Err(Stop::Mismatch)
    }

    pub fn fatal(&self, at: usize, message: String) -> Stop {
        Stop::Fatal(Violation::at(self.input.text, at, message).into())
    }

    fn mark(&self) -> Mark {
        Mark { at: self.at, has_started: self.has_started, events: self.events.len(), bytes: self.bytes }
    }

    fn go_back(&mut self, mark: Mark) {
        (self.at, self.has_started, self.bytes) = (mark.at, mark.has_started, mark.bytes);
        self.events.truncate(mark.events);
    }
}

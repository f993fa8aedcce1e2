//! Bytes to records. `encode` mirrors this, field for field.

use std::sync::Arc;

use expr::{Text, Value};
use ids::{RunId, VersionId};
use jiff::Timestamp;
use wdl::Status;

use super::marked;
use super::value_reader::{Fetched, ValueReader};
use super::wire::{
    CHANGES, HAS_KEPT, HAS_SECRET_TRACKING_ID, IS_MARKED, IS_TEST, Input, STATUSES, ended_flag, inherited_flag,
    malformed, record_tag as tag,
};
use crate::keyring::Keyring;
use crate::program::Program;
use crate::record::{
    Attempt, Began, CallStep, Cancellation, Change, EarlierChild, Ended, Fault, Finish, Fork, Inheritance,
    IterationMark, KeptIteration, Opening, Payload, Place, RawBody, Record, ReplyTo, Secrecy, Start,
};
use crate::{Error, Result};

pub fn records(
    input: &mut Input<'_>,
    values: &mut ValueReader<'_>,
    program: &Program,
    keyring: &Keyring,
) -> Result<Vec<Record>> {
    let mut last_time = 0;
    std::iter::from_fn(|| (!input.0.is_empty()).then(|| record(input, &mut last_time, values, program, keyring)))
        .collect()
}

/// The next record. Its times count from `last_time`, the one before it in its entry.
pub fn record(
    input: &mut Input<'_>,
    last_time: &mut i64,
    values: &mut ValueReader<'_>,
    program: &Program,
    keyring: &Keyring,
) -> Result<Record> {
    let mut decoder = Decoder { input: Input(input.0), values, program, keyring, last_time: *last_time };
    let record = decoder.record()?;
    *last_time = decoder.last_time;
    input.take(input.0.len() - decoder.input.0.len())?;
    Ok(record)
}

struct Decoder<'a, 'blobs> {
    input: Input<'a>,
    values: &'a mut ValueReader<'blobs>,
    program: &'a Program,
    keyring: &'a Keyring,
    last_time: i64,
}

fn unknown(what: &str, name: &str) -> Error {
    Error::damaged(format!("a journal names the {what} '{name}', which its version doesn't have"))
}

impl Decoder<'_, '_> {
    fn record(&mut self) -> Result<Record> {
        Ok(match self.input.byte()? {
            tag::STARTED => Record::Started(Arc::new(self.start()?)),
            tag::BEGAN => Record::Began(Arc::new(self.began()?)),
            tag::PROGRESSED => Record::Progressed(self.place()?, self.step()?),
            tag::ITERATED => Record::Iterated(
                self.place()?,
                IterationMark { at: self.time()?, index: self.input.unsigned()?, status: self.status()? },
            ),
            tag::ENDED => Record::Ended(Arc::new(self.ended()?)),
            tag::FINISHED => Record::Finished(Arc::new(Finish {
                at: self.time()?,
                status: self.status()?,
                code: self.optional(Self::text)?,
                error: self.optional(Self::fault)?,
                outputs: self.optional(Self::payload)?,
            })),
            tag::INHERITED => Record::Inherited(self.place()?, self.inheritance()?),
            tag::KEPT => Record::Kept(
                self.place()?,
                KeptIteration { index: self.input.unsigned()?, version: self.version()?, changes: self.changes()? },
            ),
            tag::FORKED => Record::Forked(
                self.place()?,
                Fork {
                    index: self.input.unsigned()?,
                    variable: self.variable()?,
                    value: self.optional(Self::payload)?,
                },
            ),
            tag::CANCELLED => Record::Cancelled(Arc::new(Cancellation {
                by: self.text()?,
                note: self.optional(Self::text)?,
                run: self.run()?,
            })),
            tag::NOTED => Record::Noted(self.payload()?),
            tag::TALLIED => Record::Tallied(self.place()?, self.list(|this| this.input.choice(&STATUSES))?),
            tag::VALUED => Record::Valued(self.variable()?, self.payload()?),
            _ => return Err(malformed()),
        })
    }

    fn start(&mut self) -> Result<Start> {
        let trigger = self.input.text()?;
        let (at, scheduled_at, tracking_id) = (self.time()?, self.optional(Self::time)?, self.optional(Self::text)?);
        let (depth, flags) = (self.input.unsigned()?, self.input.byte()?);
        let start = Start {
            trigger: self.program.plan.trigger_id(trigger).ok_or_else(|| unknown("trigger", trigger))?,
            at,
            scheduled_at,
            tracking_id,
            tracking_secrecy: Secrecy::Clear,
            is_unmarked: flags & IS_MARKED == 0,
            depth,
            is_test: flags & IS_TEST != 0,
            reply_to: match self.input.byte()? {
                0 => ReplyTo::Nobody,
                1 => ReplyTo::Connected,
                2 => ReplyTo::Polling,
                3 => ReplyTo::Parent(self.run()?),
                _ => return Err(malformed()),
            },
            raw: self.raw_body()?,
            outputs: self.payload()?,
            kept: (flags & HAS_KEPT != 0).then(|| self.payload()).transpose()?.map(|kept| kept.value),
        };
        if flags & HAS_SECRET_TRACKING_ID == 0 {
            return Ok(start);
        }
        let id = self.payload()?;
        Ok(Start { tracking_id: id.value.as_str().map(Text::from), tracking_secrecy: id.secrecy, ..start })
    }

    fn raw_body(&mut self) -> Result<Option<RawBody>> {
        let form = self.input.byte()?;
        if form == 0 {
            return Ok(None);
        }
        let content_type = self.text()?;
        let bytes = match form {
            1 => self.sealed()?,
            2 => self.values.document(&mut self.input, &content_type)?,
            _ => self.values.opaque(&mut self.input)?,
        };
        Ok(Some(match bytes {
            Ok(bytes) => RawBody::new(content_type, bytes),
            Err(stub) => RawBody { content_type, bytes: Default::default(), stub: Some(stub.into()) },
        }))
    }

    fn began(&mut self) -> Result<Began> {
        let (place, at, inputs) = (self.place()?, self.time()?, self.optional(Self::payload)?);
        let opening = match self.input.byte()? {
            0 => {
                let name = self.input.text()?;
                Opening::Block(self.program.branch(place.action, name).ok_or_else(|| unknown("branch", name))?)
            }
            1 => Opening::Items,
            2 => Opening::Passes {
                count: self.input.signed()?.try_into().map_err(|_| malformed())?,
                deadline: self.time()?,
            },
            3 => Opening::Delay(self.time()?),
            4 => {
                let (deadline, credentials) = (self.optional(Self::time)?, self.optional(Self::sealed_value)?);
                Opening::Call { deadline, credentials: credentials.map(|value| Payload::clear(value).hidden_if(true)) }
            }
            5 => Opening::Call { deadline: self.optional(Self::time)?, credentials: self.optional(Self::payload)? },
            _ => return Err(malformed()),
        };
        Ok(Began { place, at, inputs, opening })
    }

    fn step(&mut self) -> Result<CallStep> {
        Ok(match self.input.byte()? {
            0 => self.attempt(None)?,
            1 => CallStep::Pending { state: self.sealed_value()?, at: self.time()? },
            2 => CallStep::Subscribed(self.optional(Self::payload)?),
            3 => CallStep::Child { run: self.run()?, workflow: self.text()? },
            4 => self.input.flag().and_then(|in_doubt| self.attempt(Some(in_doubt)))?,
            _ => return Err(malformed()),
        })
    }

    fn ended(&mut self) -> Result<Ended> {
        let (place, at, status) = (self.place()?, self.time()?, self.status()?);
        let (code, error, inputs) = (self.text()?, self.optional(Self::fault)?, self.optional(Self::payload)?);
        let outputs = if self.input.flag()? { inputs.clone() } else { self.optional(Self::payload)? };
        let (tracked, flags, changes) = (self.optional(Self::payload)?, self.input.byte()?, self.changes()?);
        let is_unanswered = outputs.is_none() && !matches!(status, Status::Succeeded | Status::Skipped);
        let in_doubt = flags & ended_flag::IN_DOUBT != 0 || (flags & ended_flag::CERTAIN == 0 && is_unanswered);
        let reused = flags & ended_flag::REUSED != 0;
        let took_millis = if flags & ended_flag::TIMED != 0 { self.input.unsigned()? } else { 0 };
        Ok(Ended { place, at, took_millis, status, code, error, inputs, outputs, tracked, changes, reused, in_doubt })
    }

    /// An attempt that doesn't say is in doubt if it has no reply.
    fn attempt(&mut self, in_doubt: Option<bool>) -> Result<CallStep> {
        let (started_at, ended_at, retry_at) = (self.time()?, self.time()?, self.time()?);
        let (code, error, outputs) = (self.text()?, self.optional(Self::fault)?, self.optional(Self::payload)?);
        let in_doubt = in_doubt.unwrap_or(outputs.is_none());
        Ok(CallStep::Failed(Arc::new(Attempt { started_at, ended_at, retry_at, code, error, outputs, in_doubt })))
    }

    fn changes(&mut self) -> Result<Vec<Change>> {
        self.list(|this| {
            Ok(Change { variable: this.variable()?, kind: this.input.choice(&CHANGES)?, operand: this.payload()? })
        })
    }

    fn inheritance(&mut self) -> Result<Inheritance> {
        let flags = self.input.byte()?;
        Ok(Inheritance {
            key_of: (flags & inherited_flag::KEY != 0).then(|| self.run()).transpose()?,
            child: match self.input.byte()? {
                0 => None,
                form @ (1 | 3) => {
                    Some(EarlierChild::Resumed { run: self.run()?, version: self.version()?, on_latest: form == 3 })
                }
                2 => Some(EarlierChild::Restarted(self.run()?)),
                _ => return Err(malformed()),
            },
            inputs: (flags & inherited_flag::INPUTS != 0).then(|| self.payload()).transpose()?,
            result: (flags & inherited_flag::RESULT != 0).then(|| self.payload()).transpose()?,
        })
    }

    fn place(&mut self) -> Result<Place> {
        let name = self.input.text()?;
        let action = self.program.action_id(name).ok_or_else(|| unknown("action", name))?;
        let indexes = self.program.actions[action].loops.iter().map(|_| self.input.unsigned());
        Ok(Place { action, indexes: indexes.collect::<Result<_>>()? })
    }

    fn variable(&mut self) -> Result<usize> {
        let name = self.input.text()?;
        self.program.plan.variable_id(name).ok_or_else(|| unknown("variable", name))
    }

    fn payload(&mut self) -> Result<Payload> {
        let secrecy = marked::read_secrecy(&mut self.input)?;
        Ok(Payload { value: marked::read(self.values, &mut self.input, &secrecy)?, secrecy })
    }

    fn sealed_value(&mut self) -> Result<Value> {
        self.values.sealed(&mut self.input)
    }

    fn sealed(&mut self) -> Result<Fetched> {
        Ok(match self.values.opaque(&mut self.input)? {
            Ok(sealed) => Ok(self.keyring.unseal(&sealed)?.into()),
            missing => missing,
        })
    }

    fn fault(&mut self) -> Result<Fault> {
        Ok(Fault { code: self.text()?, message: self.text()? })
    }

    fn optional<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<Option<T>> {
        self.input.flag()?.then(|| read(self)).transpose()
    }

    fn list<T>(&mut self, read: impl Fn(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        (0..self.input.count()?).map(|_| read(self)).collect()
    }

    fn time(&mut self) -> Result<Timestamp> {
        self.last_time = self.last_time.wrapping_add(self.input.signed()?);
        Timestamp::from_microsecond(self.last_time).map_err(|_| malformed())
    }

    fn status(&mut self) -> Result<Status> {
        self.input.choice(&STATUSES)?.ok_or_else(malformed)
    }

    fn run(&mut self) -> Result<RunId> {
        self.input.signed().map(RunId)
    }

    fn version(&mut self) -> Result<VersionId> {
        self.input.signed().map(VersionId)
    }

    fn text(&mut self) -> Result<Text> {
        self.input.text().map(Text::from)
    }
}

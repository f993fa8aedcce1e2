//! Records to bytes. `decode` mirrors this, field for field.

use expr::{Value, content};
use jiff::Timestamp;

use super::marked;
use super::value_writer::ValueWriter;
use super::wire::{
    CHANGES, HAS_KEPT, HAS_SECRET_TRACKING_ID, IS_MARKED, IS_TEST, Output, STATUSES, ended_flag, inherited_flag,
    record_tag as tag,
};
use crate::keyring::Keyring;
use crate::large::address;
use crate::program::Program;
use crate::record::{
    Began, CallStep, Change, EarlierChild, Ended, Fault, Inheritance, Opening, Payload, Place, RawBody, Record,
    ReplyTo, Start,
};

pub fn records(records: &[Record], values: &mut ValueWriter, program: &Program, keyring: &Keyring) {
    let mut encoder = Encoder { values, program, keyring, last_time: 0 };
    records.iter().for_each(|record| encoder.record(record));
}

struct Encoder<'a> {
    values: &'a mut ValueWriter,
    program: &'a Program,
    keyring: &'a Keyring,
    /// Times are microseconds since the one written before.
    last_time: i64,
}

impl Encoder<'_> {
    fn record(&mut self, record: &Record) {
        match record {
            Record::Started(start) => self.tag(tag::STARTED).start(start),
            Record::Began(began) => self.tag(tag::BEGAN).began(began),
            Record::Progressed(place, step) => self.tag(tag::PROGRESSED).place(place).step(step),
            Record::Iterated(place, mark) => {
                self.tag(tag::ITERATED).place(place).time(mark.at).out().unsigned(mark.index.into());
                self.out().choice(&STATUSES, Some(mark.status));
            }
            Record::Ended(ended) => self.tag(tag::ENDED).ended(ended),
            Record::Finished(finish) => {
                self.tag(tag::FINISHED).time(finish.at).out().choice(&STATUSES, Some(finish.status));
                self.optional(finish.code.as_deref(), Self::text).optional(finish.error.as_ref(), Self::fault);
                self.optional(finish.outputs.as_ref(), Self::payload);
            }
            Record::Inherited(place, inheritance) => self.tag(tag::INHERITED).place(place).inheritance(inheritance),
            Record::Kept(place, kept) => {
                self.tag(tag::KEPT).place(place).out().unsigned(kept.index.into());
                self.id(kept.version.0).changes(&kept.changes);
            }
            Record::Forked(place, fork) => {
                self.tag(tag::FORKED).place(place).out().unsigned(fork.index.into());
                self.variable(fork.variable).optional(fork.value.as_ref(), Self::payload);
            }
            Record::Cancelled(cancellation) => {
                self.tag(tag::CANCELLED).text(&cancellation.by).optional(cancellation.note.as_deref(), Self::text);
                self.id(cancellation.run.0);
            }
            Record::Noted(note) => _ = self.tag(tag::NOTED).payload(note),
            Record::Tallied(place, statuses) => {
                self.tag(tag::TALLIED).place(place).out().unsigned(statuses.len() as u64);
                statuses.iter().for_each(|status| self.out().choice(&STATUSES, *status));
            }
            Record::Valued(variable, value) => _ = self.tag(tag::VALUED).variable(*variable).payload(value),
        }
    }

    fn start(&mut self, start: &Start) {
        let program = self.program;
        self.text(&program.plan.triggers[start.trigger].name).time(start.at).optional(start.scheduled_at, Self::time);
        let secret_id = start.tracking_id.as_ref().filter(|_| !start.tracking_secrecy.is_clear());
        self.optional(start.tracking_id.as_deref().filter(|_| secret_id.is_none()), Self::text);
        self.out().unsigned(start.depth.into());
        let flags = [
            (start.is_test, IS_TEST),
            (start.kept.is_some(), HAS_KEPT),
            (!start.is_unmarked, IS_MARKED),
            (secret_id.is_some(), HAS_SECRET_TRACKING_ID),
        ];
        self.tag(flags.into_iter().filter(|(is_set, _)| *is_set).map(|(_, flag)| flag).sum());
        match start.reply_to {
            ReplyTo::Nobody => self.tag(0),
            ReplyTo::Connected => self.tag(1),
            ReplyTo::Polling => self.tag(2),
            ReplyTo::Parent(run) => self.tag(3).id(run.0),
        };
        let body = start.outputs.value.get("body").unwrap_or(&Value::Null);
        match start.raw.as_ref().filter(|raw| raw.stub.is_some() || !gives_back(body, raw)) {
            None => _ = self.tag(0),
            Some(raw) => self.raw_body(raw, body, !start.outputs.secrecy.member("body").is_clear()),
        }
        self.payload(&start.outputs);
        if let Some(kept) = &start.kept {
            self.payload(&Payload { value: kept.clone(), secrecy: start.outputs.secrecy.flattened() });
        }
        if let Some(id) = secret_id {
            self.payload(&Payload { value: id.clone().into(), secrecy: start.tracking_secrecy.clone() });
        }
    }

    fn raw_body(&mut self, RawBody { content_type, bytes, stub }: &RawBody, body: &Value, is_hidden: bool) {
        let is_json = content::is_json(content_type);
        self.tag(if is_hidden {
            1
        } else if is_json {
            2
        } else {
            3
        })
        .text(content_type);
        match stub {
            Some(stub) => self.values.value(stub),
            None if is_hidden => self.values.opaque(&self.keyring.seal(bytes).into()),
            None if is_json => self.values.document(content_type, bytes, body),
            None => self.values.opaque(bytes),
        }
    }

    fn began(&mut self, began: &Began) {
        self.place(&began.place).time(began.at).optional(began.inputs.as_ref(), Self::payload);
        match &began.opening {
            Opening::Block(block) => {
                let name = self.program.branch_name(*block);
                self.tag(0).text(&name)
            }
            Opening::Items => self.tag(1),
            Opening::Passes { count, deadline } => self.tag(2).id((*count).into()).time(*deadline),
            Opening::Delay(until) => self.tag(3).time(*until),
            Opening::Call { deadline, credentials } => self
                .tag(if credentials.is_some() { 5 } else { 4 })
                .optional(*deadline, Self::time)
                .optional(credentials.as_ref(), Self::payload),
        };
    }

    fn step(&mut self, step: &CallStep) {
        match step {
            CallStep::Failed(attempt) => {
                self.tag(4).tag(attempt.in_doubt.into());
                self.time(attempt.started_at).time(attempt.ended_at).time(attempt.retry_at).text(&attempt.code);
                self.optional(attempt.error.as_ref(), Self::fault).optional(attempt.outputs.as_ref(), Self::payload)
            }
            CallStep::Pending { state, at } => self.tag(1).sealed_value(state).time(*at),
            CallStep::Subscribed(reply) => self.tag(2).optional(reply.as_ref(), Self::payload),
            CallStep::Child { run, workflow } => self.tag(3).id(run.0).text(workflow),
        };
    }

    fn ended(&mut self, ended: &Ended) {
        self.place(&ended.place).time(ended.at).out().choice(&STATUSES, Some(ended.status));
        self.text(&ended.code)
            .optional(ended.error.as_ref(), Self::fault)
            .optional(ended.inputs.as_ref(), Self::payload);
        let outputs_are_inputs = ended.inputs.as_ref().zip(ended.outputs.as_ref()).is_some_and(|(inputs, outputs)| {
            inputs.secrecy == outputs.secrecy
                && address(&inputs.value).is_some_and(|at| address(&outputs.value) == Some(at))
        });
        if !outputs_are_inputs {
            self.tag(0).optional(ended.outputs.as_ref(), Self::payload);
        } else {
            self.tag(1);
        }
        self.optional(ended.tracked.as_ref(), Self::payload);
        let doubt = if ended.in_doubt { ended_flag::IN_DOUBT } else { ended_flag::CERTAIN };
        let timed = if ended.took_millis > 0 { ended_flag::TIMED } else { 0 };
        self.tag(doubt | timed | if ended.reused { ended_flag::REUSED } else { 0 }).changes(&ended.changes);
        if timed != 0 {
            self.out().unsigned(ended.took_millis.into());
        }
    }

    fn changes(&mut self, changes: &[Change]) {
        self.out().unsigned(changes.len() as u64);
        for change in changes {
            self.variable(change.variable).out().choice(&CHANGES, change.kind);
            self.payload(&change.operand);
        }
    }

    fn inheritance(&mut self, Inheritance { key_of, child, inputs, result }: &Inheritance) {
        let key = key_of.map_or(0, |_| inherited_flag::KEY);
        let given = |payload: &Option<Payload>, flag| payload.as_ref().map_or(0, |_| flag);
        self.tag(key | given(inputs, inherited_flag::INPUTS) | given(result, inherited_flag::RESULT));
        key_of.iter().for_each(|run| _ = self.id(run.0));
        match child {
            None => self.tag(0),
            Some(EarlierChild::Resumed { run, version, on_latest }) => {
                self.tag(if *on_latest { 3 } else { 1 }).id(run.0).id(version.0)
            }
            Some(EarlierChild::Restarted(run)) => self.tag(2).id(run.0),
        };
        inputs.iter().chain(result).for_each(|payload| _ = self.payload(payload));
    }

    fn place(&mut self, place: &Place) -> &mut Self {
        let program = self.program;
        self.text(&program.actions[place.action].name);
        place.indexes.iter().for_each(|index| self.out().unsigned((*index).into()));
        self
    }

    fn variable(&mut self, variable: usize) -> &mut Self {
        let program = self.program;
        self.text(&program.plan.variables[variable].name)
    }

    fn payload(&mut self, payload: &Payload) -> &mut Self {
        marked::write_secrecy(self.out(), &payload.secrecy);
        marked::write(self.values, &payload.value, &payload.secrecy, self.keyring);
        self
    }

    fn sealed_value(&mut self, value: &Value) -> &mut Self {
        self.values.sealed(value, self.keyring);
        self
    }

    fn fault(&mut self, fault: &Fault) -> &mut Self {
        self.text(&fault.code).text(&fault.message)
    }

    fn optional<T>(&mut self, value: Option<T>, write: impl FnOnce(&mut Self, T) -> &mut Self) -> &mut Self {
        match value {
            Some(value) => write(self.tag(1), value),
            None => self.tag(0),
        }
    }

    fn time(&mut self, time: Timestamp) -> &mut Self {
        let last = std::mem::replace(&mut self.last_time, time.as_microsecond());
        self.id(time.as_microsecond() - last)
    }

    fn id(&mut self, number: i64) -> &mut Self {
        self.out().signed(number);
        self
    }

    fn text(&mut self, text: &str) -> &mut Self {
        self.out().bytes(text.as_bytes());
        self
    }

    fn tag(&mut self, tag: u8) -> &mut Self {
        self.out().push(tag);
        self
    }

    fn out(&mut self) -> &mut Vec<u8> {
        &mut self.values.out
    }
}

/// Whether a decoded body still has the bytes that it came from, which then needn't be stored beside it.
fn gives_back(body: &Value, raw: &RawBody) -> bool {
    !content::is_json(&raw.content_type) && content::bytes_of(body).is_ok_and(|bytes| *bytes == *raw.bytes)
}

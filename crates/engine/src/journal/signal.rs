//! Signals as bytes. They are short-lived and may carry anything, so each is sealed whole.

use std::sync::Arc;

use store::RunId;

use super::FORMAT;
use super::marked::{read_secrecy, write_secrecy};
use super::value_reader::ValueReader;
use super::value_writer::ValueWriter;
use super::wire::{Input, Output, malformed};
use crate::Result;
use crate::keyring::Keyring;
use crate::record::{Answer, Cancellation, Signal};

/// The flags of an answer.
const TOO_DEEP: u8 = 1;
const CANCELLED: u8 = 2;

pub fn encode_signal(run: RunId, signal: &Signal, keyring: &Keyring) -> store::Signal {
    let mut out = vec![FORMAT];
    match signal {
        Signal::Cancel(None) => out.push(0),
        Signal::Cancel(Some(cancellation)) => {
            out.push(3);
            out.bytes(cancellation.by.as_bytes());
            out.bytes(cancellation.note.as_deref().unwrap_or_default().as_bytes());
            out.signed(cancellation.run.0);
        }
        Signal::Callback { action, indexes, outputs } => {
            out.push(1);
            out.bytes(action.as_bytes());
            out.unsigned(indexes.len() as u64);
            indexes.iter().for_each(|index| out.unsigned((*index).into()));
            out.bytes(&ValueWriter::alone(outputs));
        }
        Signal::ChildAnswered { child, answer } => {
            out.push(2);
            out.signed(child.0);
            out.unsigned(answer.status.into());
            write_secrecy(&mut out, &answer.secrecy);
            out.push(if answer.too_deep { TOO_DEEP } else { 0 } | if answer.cancelled { CANCELLED } else { 0 });
            out.bytes(&ValueWriter::alone(&answer.headers));
            out.push(answer.body.is_some().into());
            answer.body.iter().for_each(|body| out.bytes(&ValueWriter::alone(body)));
        }
    }
    store::Signal { run, body: keyring.seal(&out) }
}

pub fn decode_signal(sealed: &[u8], keyring: &Keyring) -> Result<Signal> {
    let plain = keyring.unseal(sealed)?;
    let input = &mut Input(&plain);
    Ok(match input.array()? {
        [FORMAT, 0] => Signal::Cancel(None),
        [FORMAT, 1] => Signal::Callback {
            action: input.text()?.into(),
            indexes: (0..input.count()?).map(|_| input.unsigned()).collect::<Result<_>>()?,
            outputs: ValueReader::alone(input.bytes()?)?,
        },
        [FORMAT, 2] => {
            let child = RunId(input.signed()?);
            let (status, secrecy, flags) = (input.unsigned()?, read_secrecy(input)?, input.byte()?);
            let headers = ValueReader::alone(input.bytes()?)?;
            let body = if input.flag()? { Some(ValueReader::alone(input.bytes()?)?) } else { None };
            let (too_deep, cancelled) = (flags & TOO_DEEP != 0, flags & CANCELLED != 0);
            Signal::ChildAnswered { child, answer: Answer { status, headers, body, secrecy, too_deep, cancelled } }
        }
        [FORMAT, 3] => Signal::Cancel(Some(Arc::new(Cancellation {
            by: input.text()?.into(),
            note: Some(input.text()?).filter(|note| !note.is_empty()).map(Into::into),
            run: RunId(input.signed()?),
        }))),
        _ => return Err(malformed()),
    })
}

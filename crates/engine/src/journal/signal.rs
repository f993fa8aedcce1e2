//! Signals as bytes. They are short-lived and may carry anything, so each is sealed whole.

use store::RunId;

use super::FORMAT;
use super::value_reader::ValueReader;
use super::value_writer::ValueWriter;
use super::wire::{Input, Output, SECRECIES, malformed};
use crate::Result;
use crate::keyring::Keyring;
use crate::record::{Answer, Signal};

pub fn encode_signal(run: RunId, signal: &Signal, keyring: &Keyring) -> store::Signal {
    let mut out = vec![FORMAT];
    match signal {
        Signal::Cancel => out.push(0),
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
            out.choice(&SECRECIES, answer.secrecy);
            out.push(answer.too_deep.into());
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
        [FORMAT, 0] => Signal::Cancel,
        [FORMAT, 1] => Signal::Callback {
            action: input.text()?.into(),
            indexes: (0..input.count()?).map(|_| input.unsigned()).collect::<Result<_>>()?,
            outputs: ValueReader::alone(input.bytes()?)?,
        },
        [FORMAT, 2] => Signal::ChildAnswered {
            child: RunId(input.signed()?),
            answer: Answer {
                status: input.unsigned()?,
                secrecy: input.choice(&SECRECIES)?,
                too_deep: input.flag()?,
                headers: ValueReader::alone(input.bytes()?)?,
                body: if input.flag()? { Some(ValueReader::alone(input.bytes()?)?) } else { None },
            },
        },
        _ => return Err(malformed()),
    })
}

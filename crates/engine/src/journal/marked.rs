//! Values of which only some parts are secret. Those are sealed, and the others are shared as any value is.

use expr::{Object, Value};

use super::value_reader::ValueReader;
use super::value_writer::ValueWriter;
use super::wire::{Input, Output, malformed, secrecy_tag as tag};
use crate::keyring::Keyring;
use crate::record::Secrecy;
use crate::{Error, Result};

/// An array or an object with more children than this is sealed whole, and so can be stored apart if it is large.
const MOST_CHILDREN: usize = 64;
const SEALED: u8 = 0;
const ARRAY: u8 = 1;
const OBJECT: u8 = 2;

pub fn write_secrecy(out: &mut Vec<u8>, secrecy: &Secrecy) {
    match secrecy {
        Secrecy::Clear => out.push(tag::CLEAR),
        Secrecy::Hidden => out.push(tag::HIDDEN),
        marks => {
            out.push(tag::MARKED);
            out.bytes(&postcard::to_stdvec(marks).expect("encoding into memory can't fail"));
        }
    }
}

pub fn read_secrecy(input: &mut Input<'_>) -> Result<Secrecy> {
    match input.byte()? {
        tag::CLEAR => Ok(Secrecy::Clear),
        1..=tag::HIDDEN => Ok(Secrecy::Hidden),
        tag::MARKED => postcard::from_bytes(input.bytes()?).map_err(Error::damaged),
        _ => Err(malformed()),
    }
}

pub fn write(values: &mut ValueWriter, value: &Value, secrecy: &Secrecy, keyring: &Keyring) {
    // The bytes that a value was decoded from hold its secrets too.
    let is_divisible = || value.original().is_none() && value.children().nth(MOST_CHILDREN).is_none();
    match (secrecy, value) {
        (Secrecy::Clear, _) => values.value(value),
        (Secrecy::Parts(_), Value::Array(elements)) if is_divisible() => {
            values.out.push(ARRAY);
            values.out.unsigned(elements.len() as u64);
            secrecy.children(value).for_each(|(element, secrecy)| write(values, element, &secrecy, keyring));
        }
        (Secrecy::Parts(_), Value::Object(members)) if is_divisible() => {
            values.out.push(OBJECT);
            values.out.unsigned(members.len() as u64);
            for (name, member) in members.iter() {
                values.out.bytes(name.as_bytes());
                write(values, member, &secrecy.member(name), keyring);
            }
        }
        (Secrecy::Parts(_), _) => {
            values.out.push(SEALED);
            values.sealed(value, keyring);
        }
        _ => values.sealed(value, keyring),
    }
}

pub fn read(values: &mut ValueReader<'_>, input: &mut Input<'_>, secrecy: &Secrecy) -> Result<Value> {
    match secrecy {
        Secrecy::Clear => values.value(input),
        Secrecy::Parts(_) => match input.byte()? {
            SEALED => values.sealed(input),
            ARRAY => {
                let elements = (0..input.count()?).map(|index| read(values, input, &secrecy.element(index)));
                Ok(elements.collect::<Result<Vec<_>>>()?.into())
            }
            OBJECT => {
                let mut object = Object::default();
                for _ in 0..input.count()? {
                    let name = input.text()?;
                    object.insert(name, read(values, input, &secrecy.member(name))?);
                }
                Ok(object.into())
            }
            _ => Err(malformed()),
        },
        _ => values.sealed(input),
    }
}

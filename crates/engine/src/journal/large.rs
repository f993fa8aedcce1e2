//! The description of a large value, as bytes.

use super::wire::{Input, Output, malformed};
use crate::Result;
use crate::large::{Form, Large};

impl Large {
    pub(super) fn write(&self, out: &mut Vec<u8>) {
        out.extend(self.hash);
        match &self.form {
            Form::Value => out.push(0),
            Form::Sealed => out.push(1),
            Form::Bytes => out.push(2),
            Form::Document(content_type) => {
                out.push(3);
                out.bytes(content_type.as_bytes());
            }
            Form::Dependent => unreachable!("a journal's dependent values are loaded before its records are written"),
        }
        out.unsigned(self.size as u64);
        out.unsigned(self.weight as u64);
        out.push(self.is_nested.into());
    }

    pub(super) fn read(input: &mut Input<'_>) -> Result<Self> {
        let hash = input.array()?;
        let form = match input.byte()? {
            0 => Form::Value,
            1 => Form::Sealed,
            2 => Form::Bytes,
            3 => Form::Document(input.text()?.into()),
            _ => return Err(malformed()),
        };
        Ok(Self { hash, form, size: input.unsigned()?, weight: input.unsigned()?, is_nested: input.flag()? })
    }
}

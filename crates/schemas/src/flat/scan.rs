//! Reads a file's tags and fields.

use std::borrow::Cow;

use xpath::markup::is_xml_character;

use super::decode::{Decoder, Step, Stop};
use super::mismatch::Problem;
use super::{Delimiter, Field, NodeId, Record};

impl<'t> Decoder<'_, 't> {
    pub fn has_tag(&mut self, id: NodeId, record: &Record) -> Step<bool> {
        self.spend(1)?;
        if record.tag.is_empty() {
            return Ok(true);
        }
        let offset = record.tag_offset.unwrap_or(0);
        let (at, passed) = self.pass(self.at, offset, &self.file.nodes[id].stops);
        self.spend(at - self.at)?;
        Ok(passed == offset && self.input.text[at..].starts_with(&record.tag))
    }

    /// Reads a field of the record `owner`, and gives its value.
    pub fn field(&mut self, id: NodeId, field: &Field, owner: NodeId) -> Step<Cow<'t, str>> {
        let node = &self.file.nodes[id];
        let before = self.at;
        let (start, _) = self.pass(before, field.offset, &node.stops);
        self.at = start;
        let value = match field.length {
            Some(length) => self.positional(id, field, length, owner),
            None => self.delimited(id, field, owner),
        };
        self.spend(self.at - before)?;
        let value = value?;

        if let Some(illegal) = value.chars().find(|&character| !is_xml_character(character)) {
            let at = start + self.input.text[start..].find(illegal).unwrap_or(0);
            let place = format!("{} of {}", node.describe(), self.file.nodes[owner].describe());
            return Err(
                self.fatal(at, format!("{place} has the character U+{:04X}, which XML can't hold", illegal as u32))
            );
        }
        match &field.date_format {
            Some((format, family)) if !value.is_empty() => match self.file.dates.to_xml(&value, format, *family) {
                Some(date) => Ok(date.into()),
                None => self.miss(start, owner, Problem::NotADate(id)),
            },
            _ => Ok(value),
        }
    }

    /// Goes past some positions, or up to a stop. Gives the offset, and how many positions that was.
    fn pass(&self, from: usize, positions: usize, stops: &[Delimiter]) -> (usize, usize) {
        let mut passed = 0;
        for (offset, character) in self.input.text[from..].char_indices() {
            if passed >= positions || (!stops.is_empty() && self.input.is_stop(stops, from + offset)) {
                return (from + offset, passed);
            }
            passed += self.file.width(character);
        }
        (self.input.text.len(), passed)
    }

    fn positional(&mut self, id: NodeId, field: &Field, length: usize, owner: NodeId) -> Step<Cow<'t, str>> {
        let (node, start) = (&self.file.nodes[id], self.at);
        let (end, passed) = self.pass(start, length, &node.stops);
        self.at = end;
        match passed {
            0 if node.min == 0 => Err(Stop::Mismatch),
            _ if passed > length => self.miss(end, owner, Problem::SplitCharacter(id)),
            0 if !self.file.allows_early_termination => self.miss(end, owner, Problem::MissingField(id)),
            _ if passed < length && !self.file.allows_early_termination => {
                self.miss(end, owner, Problem::ShortField(id))
            }
            _ => Ok(field.unpadded(&self.input.text[start..end]).into()),
        }
    }

    fn delimited(&mut self, id: NodeId, field: &Field, owner: NodeId) -> Step<Cow<'t, str>> {
        let (stops, start) = (&self.file.nodes[id].stops, self.at);
        if let Some(wrap) = field.wrap {
            self.skip_padding(field, stops);
            if self.input.text[self.at..].starts_with(wrap) {
                return self.wrapped(id, field, wrap, owner);
            }
            self.at = start;
        }
        let stops = self.file.nodes[id].outer_stops.as_ref().filter(|_| self.input.takes_surplus).unwrap_or(stops);
        let mut unescaped = String::new();
        let mut copied = start;
        while !self.input.is_stop(stops, self.at) {
            let Some(character) = self.next() else { break };
            let escape_start = self.at - character.len_utf8();
            if Some(character) == field.escape && self.next().is_some() {
                unescaped.push_str(&self.input.text[copied..escape_start]);
                copied = escape_start + character.len_utf8();
            }
        }
        let rest = &self.input.text[copied..self.at];
        Ok(if copied == start {
            field.unpadded(rest).into()
        } else {
            field.unpadded(&(unescaped + rest)).to_owned().into()
        })
    }

    fn wrapped(&mut self, id: NodeId, field: &Field, wrap: char, owner: NodeId) -> Step<Cow<'t, str>> {
        let (stops, opening) = (&self.file.nodes[id].stops, self.at);
        self.next();
        let mut value = String::new();
        loop {
            let character = match self.next() {
                // Spreadsheets double a wrap character that is part of the value.
                Some(character) if character == wrap && !self.input.text[self.at..].starts_with(wrap) => break,
                Some(character) if character == wrap || Some(character) == field.escape => self.next(),
                other => other,
            };
            let Some(character) = character else { return self.miss(opening, owner, Problem::UnclosedWrap(id)) };
            value.push(character);
        }
        self.skip_padding(field, stops);
        if !self.input.is_stop(stops, self.at) {
            return self.miss(self.at, owner, Problem::TextAfterWrap(id));
        }
        Ok(if field.min_length > 0 { field.unpadded(&value).to_owned() } else { value }.into())
    }

    /// Blanks beside a wrap character are no part of the value.
    fn skip_padding(&mut self, field: &Field, stops: &[Delimiter]) {
        let is_blank = |character: char| character == ' ' && field.wrap != Some(' ');
        while self.input.text[self.at..].starts_with(is_blank) && !self.input.is_stop(stops, self.at) {
            self.next();
        }
    }

    fn next(&mut self) -> Option<char> {
        self.input.text[self.at..].chars().next().inspect(|character| self.at += character.len_utf8())
    }
}

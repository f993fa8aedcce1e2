//! Decodes a file whatever its line ends are, as long as there is one way to take them.

use super::FlatFile;
use super::NodeId;
use super::decode::{Decoder, Event};
use super::delimiter::{Input, line_breaks};
use crate::error::Result;
use crate::{Content, Error, Violation};

/// How far a reading came that fits the file in two ways, which no other reading can settle.
const AMBIGUOUS: usize = usize::MAX;

impl FlatFile {
    /// Gives the file as XML.
    pub fn decode(&self, content: Content) -> Result<String> {
        let text = content.text(self.encoding)?;
        // A reading in which every delimiter separates comes first, as the number of fields may tell records apart.
        let events = match self.read(&text, false) {
            Err(exact) if exact.0 != AMBIGUOUS => {
                self.read(&text, true).map_err(|other| if other.0 > exact.0 { other.1 } else { exact.1 })
            }
            read => read.map_err(|(_, error)| error),
        };
        self.render(&events?)
    }

    /// An error comes with how far the reading came.
    fn read<'t>(&self, text: &'t str, takes_surplus: bool) -> Result<Vec<Event<'t>>, (usize, Error)> {
        let read = |is_lenient| Decoder::read(self, Input { takes_surplus, ..Input::new(text, is_lenient) });
        let records = self.nodes.iter().filter_map(|node| node.record());
        let delimiters = records.flat_map(|record| record.delimiter.iter().chain(&record.repeating_delimiter));
        let mut kinds: Vec<_> = delimiters.flat_map(|it| line_breaks(&it.0)).map(|(_, kind)| kind).collect();
        kinds.dedup();
        let stray = match kinds[..] {
            [own] if text.contains(own) => {
                let end = Input::new(text, true).end;
                line_breaks(&text[..end]).find(|(_, kind)| !kind.contains(own))
            }
            _ => None,
        };
        let Some((stray, _)) = stray else { return read(kinds.len() == 1) };

        // The file has the schema's line end and another, which may end a record or be part of a value.
        match (read(false), read(true)) {
            (Ok(exact), Ok(lenient)) if exact != lenient => {
                let record = lenient.iter().zip(&exact).take_while(|(left, right)| left == right).count();
                let message = format!(
                    "the line end is not the kind that the other lines have, and could either end {} or be part of it",
                    self.nodes[self.open_record(&lenient[..record])].describe()
                );
                Err((AMBIGUOUS, Violation::at(text, stray, message).into()))
            }
            (Ok(events), _) | (_, Ok(events)) => Ok(events),
            (Err(exact), Err(lenient)) => Err(if exact.0 > lenient.0 { exact } else { lenient }),
        }
    }

    /// The innermost record that these events leave open.
    fn open_record(&self, events: &[Event]) -> NodeId {
        let mut open = Vec::new();
        for event in events {
            match event {
                Event::Open(id) => open.push(*id),
                Event::Close => _ = open.pop(),
                Event::Value(..) => {}
            }
        }
        open.pop().unwrap_or(self.root())
    }
}

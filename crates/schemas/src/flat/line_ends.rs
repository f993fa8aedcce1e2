//! Decodes a file whatever its line ends are, as long as there is one way to take them.

use super::FlatFile;
use super::NodeId;
use super::decode::{Decoder, Event};
use super::delimiter::{Input, line_breaks};
use crate::error::Result;
use crate::{Content, Violation};

impl FlatFile {
    /// Gives the file as XML.
    pub fn decode(&self, content: Content) -> Result<String> {
        let text = content.text(self.encoding)?;
        self.render(&self.read(&text)?)
    }

    fn read<'t>(&self, text: &'t str) -> Result<Vec<Event<'t>>> {
        let read = |is_lenient| Decoder::read(self, Input::new(text, is_lenient));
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
        let Some((stray, _)) = stray else { return read(kinds.len() == 1).map_err(|(_, error)| error) };

        // The file has the schema's line end and another, which may end a record or be part of a value.
        match (read(false), read(true)) {
            (Ok(exact), Ok(lenient)) if exact != lenient => {
                let record = lenient.iter().zip(&exact).take_while(|(left, right)| left == right).count();
                let message = format!(
                    "the line end is not the kind that the other lines have, and could either end {} or be part of it",
                    self.nodes[self.open_record(&lenient[..record])].describe()
                );
                Err(Violation::at(text, stray, message).into())
            }
            (Ok(events), _) | (_, Ok(events)) => Ok(events),
            (Err(exact), Err(lenient)) => Err(if exact.0 > lenient.0 { exact.1 } else { lenient.1 }),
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

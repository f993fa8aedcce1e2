//! Writes what was read from a file as XML.

use super::FlatFile;
use super::decode::Event;
use crate::WriterSettings;
use crate::error::Result;
use crate::xml::Writer;

impl FlatFile {
    pub(super) fn render(&self, events: &[Event]) -> Result<String> {
        let settings = WriterSettings { omits_declaration: true, ..WriterSettings::default() };
        let mut writer = Writer::new(&settings);
        self.render_part(&mut writer, events)?;
        Ok(writer.finish())
    }

    /// `part` is one field's event, or one record's from its opening to its closing.
    fn render_part(&self, writer: &mut Writer, part: &[Event]) -> Result<()> {
        match part {
            [Event::Value(id, value)] if self.nodes[*id].is_attribute() => {
                writer.attribute(&self.nodes[*id].name, value)
            }
            [Event::Value(id, value)] => {
                writer.start(&self.nodes[*id].name)?;
                writer.text(value)?;
                writer.end()
            }
            [Event::Open(id), inside @ .., Event::Close] => {
                writer.start(&self.nodes[*id].name)?;
                let has_data =
                    |part: &&[Event]| part.iter().any(|it| matches!(it, Event::Value(_, value) if !value.is_empty()));
                let is_attribute =
                    |part: &&[Event]| matches!(part, [Event::Value(id, _)] if self.nodes[*id].is_attribute());
                let shown = || parts(inside).filter(|part| !self.suppresses_empty_nodes || has_data(part));
                for part in shown().filter(is_attribute).chain(shown().filter(|part| !is_attribute(part))) {
                    self.render_part(writer, part)?;
                }
                writer.end()
            }
            _ => Ok(()),
        }
    }
}

fn parts<'e, 't>(events: &'e [Event<'t>]) -> impl Iterator<Item = &'e [Event<'t>]> {
    let mut depth = 0;
    events.split_inclusive(move |event| {
        match event {
            Event::Open(_) => depth += 1,
            Event::Close => depth -= 1,
            Event::Value(..) => {}
        }
        depth == 0
    })
}

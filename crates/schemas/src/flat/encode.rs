//! Writes XML as a flat file. Elements are known by their local names, and all that the XML has must find a place.

use xpath::Document;

use super::{FlatFile, FlatFileOptions, Kind, NodeId, Record, rivals};
use crate::error::{Result, alternatives, check_size, fail, quoted};
use crate::xml::{self, Element};
use crate::{Encoded, Error, ReaderSettings, Violation};

struct Encoder<'a> {
    file: &'a FlatFile,
    xml: &'a str,
    generates_empty_nodes: bool,
    bytes: usize,
}

/// A field or a record as the file has it, without the delimiters around it.
struct Slot {
    text: String,
    is_empty: bool,
    is_repeat: bool,
}

/// A record that is being written.
struct Frame<'d> {
    /// None for a record that the XML lacks, and that only holds its place.
    element: Option<Element<'d>>,
    /// Where an error is reported.
    offset: usize,
    left: &'d [Element<'d>],
    slots: Vec<Slot>,
}

impl FlatFile {
    pub fn encode(&self, document: &Document, options: FlatFileOptions) -> Result<Encoded> {
        let tree =
            xml::parse(document, ReaderSettings { normalizes: options.normalizes, ..ReaderSettings::default() })?;
        let root = tree.root_element();
        let generates_empty_nodes = options.generates_empty_nodes.unwrap_or(self.generates_empty_nodes);
        let mut encoder = Encoder { file: self, xml: document.text(), generates_empty_nodes, bytes: 0 };
        let wanted = &self.nodes[self.root()].name;
        if root.name().local != wanted.local {
            return Err(encoder.error(root.offset(), format!("the root is {}, not {wanted}", root.name())));
        }
        Ok(Encoded { text: encoder.part(self.root(), Some(root), root.offset())?.text, encoding: self.encoding })
    }
}

impl Encoder<'_> {
    fn part(&mut self, id: NodeId, element: Option<Element>, offset: usize) -> Result<Slot> {
        let node = &self.file.nodes[id];
        if let Some(element) = element {
            self.check_placed(id, element)?;
        }
        let Some(record) = node.record() else {
            return self.field(id, element.map(Element::text).as_deref(), offset);
        };
        let children = Vec::from_iter(element.into_iter().flat_map(Element::children));
        let mut frame = Frame { element, offset, left: &children, slots: Vec::new() };
        record.children.iter().try_for_each(|&child| self.repeat(child, &mut frame))?;
        if let Some(stray) = frame.left.first() {
            let message = format!("{} has no place for the element {} here", node.describe(), stray.name());
            return Err(self.error(stray.offset(), message));
        }
        let is_empty = record.tag.is_empty() && frame.slots.iter().all(|slot| slot.is_empty);
        let joined = join(record, frame.slots)?;
        let text =
            self.tagged(record, joined).map_err(|why| self.error(offset, format!("in {}, {why}", node.describe())))?;
        Ok(Slot { text, is_empty, is_repeat: false })
    }

    /// Refuses what the file couldn't hold: attributes, a record's text, a field's elements.
    fn check_placed(&self, id: NodeId, element: Element) -> Result<()> {
        let node = &self.file.nodes[id];
        let children = node.record().map_or(&[][..], |record| &record.children);
        let attributes = || children.iter().map(|&child| &self.file.nodes[child]).filter(|child| child.is_attribute());
        let stray =
            xml::data_attributes(element).find(|(name, _)| !attributes().any(|field| field.name.local == name.local));
        let stray = match (stray, node.record(), element.children().next()) {
            (Some((name, _)), ..) => format!("the attribute {name}"),
            (_, Some(_), _) if element.has_text() => format!("the text {}", quoted(element.text().trim_ascii())),
            (_, None, Some(child)) => format!("the element {}", child.name()),
            _ => return Ok(()),
        };
        Err(self.error(element.offset(), format!("{} has no place for {stray}", node.describe())))
    }

    fn field(&mut self, id: NodeId, value: Option<&str>, offset: usize) -> Result<Slot> {
        let node = &self.file.nodes[id];
        let Kind::Field(field) = &node.kind else { fail!("a group is not a field") };
        let value = value.or(field.preset.as_deref()).unwrap_or_default();
        let text = field.write(self.file, node, value);
        let text = text.map_err(|why| self.error(offset, format!("in {}, {why}", node.describe())))?;
        self.bytes += text.len() + 1;
        check_size(self.bytes)?;
        Ok(Slot { text, is_empty: value.is_empty(), is_repeat: false })
    }

    fn repeat(&mut self, id: NodeId, frame: &mut Frame) -> Result<()> {
        let node = &self.file.nodes[id];
        if node.is_attribute() {
            let mut attributes = frame.element.into_iter().flat_map(xml::data_attributes);
            let value = attributes.find(|(name, _)| name.local == node.name.local).map(|(_, value)| value);
            if value.is_none() {
                return self.absent(id, frame, 0);
            }
            frame.slots.push(self.field(id, value, frame.offset)?);
            return Ok(());
        }
        for count in 0..node.max {
            let is_present = self.is_next(id, frame);
            match &node.kind {
                Kind::Sequence(members) if is_present || (count == 0 && node.min > 0) => {
                    members.iter().try_for_each(|&member| self.repeat(member, frame))?;
                }
                _ if !is_present => return self.absent(id, frame, count),
                Kind::Choice(members) => {
                    let chosen = members.iter().find(|&&member| self.is_next(member, frame));
                    chosen.into_iter().try_for_each(|&member| self.repeat(member, frame))?;
                }
                _ => {
                    let Some(&element) = frame.left.split_off_first() else { break };
                    frame.slots.push(Slot { is_repeat: count > 0, ..self.part(id, Some(element), element.offset())? });
                }
            }
        }
        Ok(())
    }

    fn is_next(&self, id: NodeId, frame: &Frame) -> bool {
        let firsts = self.file.nodes[id].firsts.iter().map(|&first| &self.file.nodes[first]);
        frame.left.first().is_some_and(|next| firsts.into_iter().any(|first| first.name.local == next.name().local))
    }

    /// Deals with a node of which the XML has only `count`.
    fn absent(&mut self, id: NodeId, frame: &mut Frame, count: usize) -> Result<()> {
        let node = &self.file.nodes[id];
        let holds_place = node.holds_place && count == 0;
        let is_required = count < node.min && !rivals::may_be_absent(&self.file.nodes, id);
        let has_preset = matches!(&node.kind, Kind::Field(field) if field.preset.is_some());
        if is_required && frame.element.is_some() && !(holds_place && (self.generates_empty_nodes || has_preset)) {
            let expected = alternatives(node.firsts.iter().map(|&first| self.file.nodes[first].describe()).collect());
            let (offset, found) = match (frame.left.first().filter(|_| !node.is_attribute()), frame.element) {
                (Some(next), _) => (next.offset(), format!("found {}", next.name())),
                (None, element) => {
                    (frame.offset, element.map(|it| format!("{} lacks it", it.name())).unwrap_or_default())
                }
            };
            return Err(self.error(offset, format!("expected {expected}, but {found}")));
        }
        if holds_place {
            let is_just_a_gap = !is_required && node.record().is_some_and(|record| !record.is_positional());
            let gap = Slot { text: String::new(), is_empty: true, is_repeat: false };
            frame.slots.push(if is_just_a_gap { gap } else { self.part(id, None, frame.offset)? });
        }
        Ok(())
    }

    fn tagged(&self, record: &Record, mut text: String) -> Result<String> {
        let Some(offset) = record.tag_offset.filter(|_| !record.tag.is_empty()) else {
            return Ok(record.tag.clone() + &text);
        };
        let positions = |text: &str| text.chars().map(|character| self.file.width(character)).sum::<usize>();
        let end = offset + positions(&record.tag);
        check_size(end)?;
        text.extend(std::iter::repeat_n(' ', end.saturating_sub(positions(&text)) / self.file.width(' ')));
        let byte_at = |position: usize| {
            let mut passed = 0;
            let past = text.char_indices().find(|&(_, character)| {
                passed += self.file.width(character);
                passed > position
            });
            past.map_or(text.len(), |(byte, _)| byte)
        };
        let place = byte_at(offset)..byte_at(end);
        let covered = &text[place.clone()];
        if !covered.chars().zip(record.tag.chars()).all(|(written, tag)| written == ' ' || written == tag) {
            fail!("the fields have {} where the tag {} belongs", quoted(covered), quoted(&record.tag));
        }
        text.replace_range(place, &record.tag);
        Ok(text)
    }

    fn error(&self, offset: usize, message: String) -> Error {
        Violation::at(self.xml, offset, message).into()
    }
}

fn join(record: &Record, slots: Vec<Slot>) -> Result<String> {
    let with_data = slots.iter().rposition(|slot| !slot.is_empty).map_or(0, |last| last + 1);
    let is_kept = |place: usize, slot: &Slot| match place < with_data {
        true => record.keeps_empty || !slot.is_empty,
        false => !record.suppresses_trailing,
    };
    let (mut text, mut is_first) = (String::new(), true);
    for (_, slot) in slots.into_iter().enumerate().filter(|(place, slot)| is_kept(*place, slot)) {
        text.extend(record.lead(is_first, slot.is_repeat && !is_first).map(|lead| lead.0.as_str()));
        text.push_str(&slot.text);
        check_size(text.len())?;
        is_first = false;
    }
    text.extend(record.terminator().filter(|_| !is_first).map(|terminator| terminator.0.as_str()));
    Ok(text)
}

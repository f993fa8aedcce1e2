//! Makes the tree of records and fields from a schema.

use std::sync::Arc;

use encoding_rs::{Encoding, UTF_8};

use super::notes::Settings;
use super::{Case, Delimiter, Field, FlatFile, Kind, Node, NodeId, Order, Record, rivals};
use crate::error::{NOT_SUPPORTED, Result, fail};
use crate::xml::Name;
use crate::xsd::{Attribute, Compositor, Declaration, Notes, Particle, Term, Type};
use crate::{DateFormats, Error, Schema};

const MAX_DEPTH: usize = 48;
const MAX_NODES: usize = 20_000;
const US_ASCII: usize = 20_127;

struct Builder<'s> {
    schema: &'s Schema,
    allows_early_termination: bool,
    nodes: Vec<Node>,
    /// The element that is being built, for an error.
    current: &'s Name,
}

/// Where a node is in the tree.
#[derive(Clone, Copy)]
struct Nesting<'p> {
    record: Option<&'p Record>,
    stops: &'p Arc<[Delimiter]>,
    is_avoidable: bool,
    depth: usize,
}

impl Schema {
    pub fn is_flat_file(&self) -> bool {
        self.notes.get("standard").is_some_and(|standard| standard.eq_ignore_ascii_case("Flat File"))
    }
}

impl FlatFile {
    pub fn new(schema: &Schema, dates: DateFormats) -> Result<Self> {
        let settings = Settings { own: &schema.notes, schema: &schema.notes };
        if !schema.is_flat_file() {
            fail!("it is not a flat-file schema: it has no schemaInfo with standard=\"Flat File\"");
        }
        let root = schema.root(None)?;
        if schema.types[root.type_id].value.is_some() {
            fail!("the root {} is not a record", root.name);
        }
        let allows_early_termination = settings.flag("allow_early_termination", false)?;
        let mut builder = Builder { schema, allows_early_termination, nodes: Vec::new(), current: &root.name };
        let nesting = Nesting { record: None, stops: &Arc::default(), is_avoidable: false, depth: 0 };
        if let Err(error) = builder.element(root, &root.notes, (1, 1), nesting) {
            fail!("in {}, {error}", builder.current);
        }
        rivals::assign(&mut builder.nodes);
        let cases: [(&str, Case); 2] = [("upper", str::to_uppercase), ("lower", str::to_lowercase)];
        Ok(Self {
            nodes: builder.nodes,
            encoding: encoding(settings.number("codepage")?)?,
            counts_bytes: settings.flag("count_positions_by_byte", false)?,
            allows_early_termination,
            suppresses_empty_nodes: settings.flag("suppress_empty_nodes", false)?,
            generates_empty_nodes: settings.flag("generate_empty_nodes", true)?,
            case: settings.choice("case", &cases)?,
            dates,
        })
    }
}

fn encoding(code_page: Option<usize>) -> Result<&'static Encoding> {
    let Some(number) = code_page.filter(|number| ![0, US_ASCII].contains(number)) else { return Ok(UTF_8) };
    let known = u16::try_from(number).ok().and_then(codepage::to_encoding_no_replacement);
    known.ok_or_else(|| Error(format!("the code page {number} {NOT_SUPPORTED}")))
}

impl<'s> Builder<'s> {
    fn settings(&self, own: &'s Notes) -> Settings<'s> {
        Settings { own, schema: &self.schema.notes }
    }

    fn element(
        &mut self,
        element: &'s Declaration,
        notes: &'s Notes,
        occurs: (usize, usize),
        nesting: Nesting,
    ) -> Result<NodeId> {
        self.current = &element.name;
        let actual = &self.schema.types[element.type_id];
        let notes = [notes, &element.notes, &actual.notes].into_iter().find(|it| !it.is_empty()).unwrap_or(notes);
        let settings = self.settings(notes);
        let has_no_type = element.type_id == crate::xsd::ANY_TYPE;
        let kind = match nesting.record {
            _ if actual.value.is_some() && !actual.attributes.is_empty() => {
                fail!("a flat file has no place for both text and attributes")
            }
            Some(record) if actual.value.is_some() || has_no_type => {
                Kind::Field(Field::new(settings, record, actual.value.as_deref(), &element.preset)?)
            }
            _ => Kind::Record(self.record(actual, settings, nesting)?),
        };
        self.add(element.name.clone(), occurs, kind, nesting)
    }

    fn record(&mut self, actual: &'s Type, settings: Settings, nesting: Nesting) -> Result<Record> {
        let is_in_positional = nesting.record.is_some_and(Record::is_positional);
        let structures = [("delimited", false), ("positional", true)];
        let is_positional = settings.choice("structure", &structures)?.unwrap_or(is_in_positional);
        if is_in_positional && !is_positional {
            fail!("a delimited record can't be inside a positional one");
        }
        let tag = settings.own.get("tag_name").unwrap_or_default().to_owned();
        let delimiter = |name| settings.text(name).map(|text| text.filter(|_| !is_positional).map(Delimiter));
        let orders = [("prefix", Order::Prefix), ("infix", Order::Infix), ("postfix", Order::Postfix)];
        let usual_order = if tag.is_empty() { Order::Infix } else { Order::Prefix };
        let mut record = Record {
            tag,
            tag_offset: is_positional.then_some(settings.number("tag_offset")?.unwrap_or(0)),
            delimiter: delimiter("child_delimiter")?,
            repeating_delimiter: delimiter("repeating_delimiter")?,
            order: settings.choice("child_order", &orders)?.unwrap_or(usual_order),
            escape: settings.character("escape_char")?.or(nesting.record.and_then(|parent| parent.escape)),
            keeps_empty: is_positional || settings.flag("preserve_delimiter_for_empty_data", true)?,
            suppresses_trailing: !is_positional && settings.flag("suppress_trailing_delimiters", false)?,
            is_wrapper: false,
            children: Vec::new(),
        };
        record.is_wrapper = nesting.record.is_some_and(|parent| parent.delimiter == record.delimiter)
            || (record.delimiter.is_none() && !is_positional);

        let mut stops = nesting.stops.to_vec();
        for own in record.delimiter.iter().chain(&record.repeating_delimiter) {
            stops.extend((!stops.contains(own)).then(|| own.clone()));
        }
        let inside =
            Nesting { record: Some(&record), stops: &stops.into(), is_avoidable: false, depth: nesting.depth + 1 };
        let children = self.children(actual, &record, inside)?;
        // A delimiter after a record's last field separates nothing, so to BizTalk it is part of the value. A line end never is.
        if let Some(last) = children.last().map(|&id| &mut self.nodes[id])
            && matches!(&last.kind, Kind::Field(_))
            && last.max == 1
            && record.order != Order::Postfix
            && record.delimiter.as_ref().is_some_and(|own| !own.ends_line())
        {
            let line_ends = ["\r", "\n"].map(|end| Delimiter(end.to_owned()));
            last.outer_stops = Some(nesting.stops.iter().cloned().chain(line_ends).collect());
        }
        Ok(Record { children, ..record })
    }

    /// The elements in the schema's order, with each attribute where its `sequence_number` puts it.
    fn children(&mut self, actual: &'s Type, record: &Record, nesting: Nesting) -> Result<Vec<NodeId>> {
        let mut attributes = Vec::new();
        for attribute in &actual.attributes {
            self.current = &attribute.name;
            let number = self.settings(&attribute.notes).number("sequence_number")?.unwrap_or(0);
            attributes.push((number, self.attribute(attribute, record, nesting)?));
        }
        attributes.sort_unstable();
        let mut attributes = attributes.into_iter().peekable();

        let particles = match &actual.content {
            Some(Particle { min: 1, max: 1, term: Term::Group(Compositor::Sequence, members), .. }) => members,
            content => content.as_slice(),
        };
        let mut children = Vec::new();
        for particle in particles {
            let number = self.settings(&particle.notes).number("sequence_number")?.unwrap_or(usize::MAX);
            children.extend(std::iter::from_fn(|| attributes.next_if(|&(own, _)| own <= number)).map(|(_, id)| id));
            children.push(self.particle(particle, nesting)?);
        }
        children.extend(attributes.map(|(_, id)| id));
        Ok(children)
    }

    fn attribute(&mut self, attribute: &'s Attribute, record: &Record, nesting: Nesting) -> Result<NodeId> {
        let simple = self.schema.types[attribute.type_id].value.as_deref();
        let mut field = Field::new(self.settings(&attribute.notes), record, simple, &attribute.preset)?;
        field.is_attribute = true;
        self.add(attribute.name.clone(), (attribute.is_required.into(), 1), Kind::Field(field), nesting)
    }

    fn particle(&mut self, particle: &'s Particle, nesting: Nesting) -> Result<NodeId> {
        if nesting.depth > MAX_DEPTH {
            fail!("a record contains itself, or records nest over {MAX_DEPTH} deep");
        }
        let occurs = (particle.min, particle.max);
        let (is_choice, members) = match &particle.term {
            Term::Element(id) => return self.element(&self.schema.elements[*id], &particle.notes, occurs, nesting),
            Term::Any(_) => fail!("a flat file has no place for xs:any"),
            Term::Group(compositor, members) => (*compositor == Compositor::Choice, members),
        };
        let is_avoidable = nesting.is_avoidable || is_choice || particle.min < particle.max;
        let inside = Nesting { is_avoidable, depth: nesting.depth + 1, ..nesting };
        let mut members = members.iter().map(|member| self.particle(member, inside)).collect::<Result<Vec<_>>>()?;
        if !is_choice {
            return self.add(Name::default(), occurs, Kind::Sequence(members), nesting);
        }
        // `HD` has to be tried before `H`, and both before what has no tag.
        members.sort_by_key(|&member| std::cmp::Reverse(rivals::shortest_tag(&self.nodes, member)));
        self.add(Name::default(), occurs, Kind::Choice(members), nesting)
    }

    fn add(&mut self, name: Name, (min, max): (usize, usize), kind: Kind, nesting: Nesting) -> Result<NodeId> {
        let id = self.nodes.len();
        if id == MAX_NODES {
            fail!("the schema has over {MAX_NODES} records and fields");
        }
        let holds_place = nesting.record.is_some_and(|parent| match &kind {
            Kind::Field(_) => max == 1 || (max > 1 && parent.repeating_delimiter.is_some()),
            Kind::Record(record) => {
                let is_in_line = parent.delimiter.as_ref().map_or(parent.is_positional(), |it| !it.ends_line());
                max == 1 && record.tag.is_empty() && is_in_line
            }
            Kind::Sequence(_) | Kind::Choice(_) => false,
        });
        let stops = match &kind {
            // In a field of a known length, only a line end shows that the record is short.
            Kind::Field(Field { length: Some(_), .. }) if !self.allows_early_termination => {
                nesting.stops.iter().filter(|stop| stop.ends_line()).cloned().collect()
            }
            _ => nesting.stops.clone(),
        };
        let firsts = match &kind {
            Kind::Field(_) | Kind::Record(_) => vec![id],
            Kind::Sequence(members) => rivals::firsts_of_sequence(&self.nodes, members),
            Kind::Choice(members) => members.iter().flat_map(|&member| &self.nodes[member].firsts).copied().collect(),
        };
        let is_avoidable = nesting.is_avoidable || min < max;
        let (outer_stops, rivals) = (None, Vec::new());
        self.nodes.push(Node { name, min, max, kind, stops, outer_stops, is_avoidable, holds_place, firsts, rivals });
        Ok(id)
    }
}

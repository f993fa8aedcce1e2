//! From text to a tree. The parser has no way to fetch a DTD or an entity.

use std::borrow::Cow;
use std::sync::Arc;

use foldhash::HashMap;
use uppsala::{Attribute, PullEvent, PullParser, XmlDeclaration, XmlError};

use crate::tree::Section;
use crate::{Builder, Doctype, Kind, Name, QName, Tree, XML_NAMESPACE};

/// About the memory of a name or an ID, besides its text.
const ENTRY_BYTES: usize = 128;
/// About how many times its length a DOCTYPE's declarations take.
const DOCTYPE_GROWTH: usize = 16;

#[derive(Debug, Clone, Copy)]
pub struct ReadOptions {
    pub dtd: Dtd,
    /// Whether CRLF and CR in text read as LF, which is XML's rule.
    pub normalizes: bool,
    /// Whether blank text is left out, as .NET's `XmlDocument` does, unless it is CDATA or `xml:space` keeps it.
    pub drops_blanks: bool,
    pub max_depth: u32,
    /// Ends the reading with an error once it answers true.
    pub is_stopped: fn() -> bool,
}

/// What is done with a `<!DOCTYPE>`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Dtd {
    Prohibit,
    /// It may be there, but may not declare entities.
    Ignore,
    /// Entities whose text is in the document are expanded, up to a megabyte in all.
    Parse,
}

impl Default for ReadOptions {
    fn default() -> Self {
        Self { dtd: Dtd::Parse, normalizes: true, drops_blanks: false, max_depth: 128, is_stopped: || false }
    }
}

/// The options that shaped a tree. One is None if the document has nothing that it applies to.
#[derive(Default)]
pub(crate) struct Traits {
    dtd: Option<Dtd>,
    normalizes: Option<bool>,
    drops_blanks: Option<bool>,
    depth: u32,
}

impl Traits {
    /// Whether reading the document with these options would give the same tree.
    pub fn allow(&self, options: ReadOptions) -> bool {
        self.dtd.is_none_or(|dtd| dtd == options.dtd)
            && self.normalizes.is_none_or(|normalizes| normalizes == options.normalizes)
            && self.drops_blanks.is_none_or(|drops| drops == options.drops_blanks)
            && self.depth <= options.max_depth
    }
}

impl Tree {
    /// Blank lines and a byte order mark before the declaration are forgiven.
    pub fn read(text: &str, options: ReadOptions) -> Result<Self, XmlError> {
        Self::read_stripped(text, options, &|_| false)
    }

    /// Also drops blank text, even in CDATA, from the elements that `strips` picks, unless `xml:space` keeps it.
    pub fn read_stripped(text: &str, options: ReadOptions, strips: &dyn Fn(&Name) -> bool) -> Result<Self, XmlError> {
        let trimmed = text.trim_start_matches(['\u{feff}', ' ', '\t', '\r', '\n']);
        let is_declared = trimmed.strip_prefix("<?xml").is_some_and(|rest| rest.starts_with(char::is_whitespace));
        let source = if is_declared || options.drops_blanks { trimmed } else { text.trim_start_matches('\u{feff}') };
        let mut reader = Reader {
            source,
            skipped: text.len() - source.len(),
            options,
            strips,
            builder: Builder::default(),
            names: HashMap::default(),
            doctype: None,
            open: Vec::new(),
            text: String::new(),
        };
        let parser = PullParser::new(source)
            .with_max_depth(options.max_depth)
            .with_forbid_dtd(options.dtd == Dtd::Prohibit)
            .with_forbid_entities(options.dtd != Dtd::Parse);
        for event in parser {
            if (options.is_stopped)() {
                return Err(XmlError::UnexpectedEof);
            }
            reader.event(event?);
        }
        let mut tree = reader.builder.into_tree();
        tree.records.shrink_to_fit();
        tree.parsed.sections.sort_by_key(|section| section.parent);
        tree.parsed.bytes += size_of_val(tree.parsed.sections.as_slice());
        tree.parsed.doctype = reader.doctype;
        Ok(tree)
    }
}

struct Reader<'a> {
    source: &'a str,
    /// How many bytes of the document come before `source`.
    skipped: usize,
    options: ReadOptions,
    strips: &'a dyn Fn(&Name) -> bool,
    builder: Builder,
    /// A document repeats few names many times.
    names: HashMap<[Cow<'a, str>; 3], Arc<QName>>,
    doctype: Option<Box<Doctype>>,
    open: Vec<Open>,
    /// Text and the CDATA sections beside it, which become one node at the next tag.
    text: String,
}

#[derive(Clone, Copy, Default)]
struct Open {
    index: u32,
    keeps_space: bool,
    is_stripped: bool,
}

impl<'a> Reader<'a> {
    fn event(&mut self, event: PullEvent<'a>) {
        if !matches!(event, PullEvent::Text { .. } | PullEvent::CData { .. }) {
            self.end_text();
        }
        match event {
            PullEvent::XmlDeclaration(XmlDeclaration { version, encoding, standalone }) => {
                let standalone = standalone.map(|yes| if yes { "yes" } else { "no" }.into());
                let settings = [("version", Some(version)), ("encoding", encoding), ("standalone", standalone)];
                let given = settings.into_iter().filter_map(|(name, value)| Some((name, value?.into_owned())));
                self.builder.parsed.declaration = Some(given.collect());
            }
            PullEvent::Doctype(doctype) => {
                self.doctype = Some(Doctype::read(&doctype).into());
                self.builder.parsed.traits.dtd = Some(self.options.dtd);
                self.builder.parsed.bytes += DOCTYPE_GROWTH * doctype.len();
            }
            PullEvent::StartElement { name, attributes, namespace_declarations, byte_start, byte_end, .. } => {
                let tag = &self.source[byte_start..byte_end];
                let index = self.open_element(&name, &attributes, byte_start, tag);
                self.start_tag(&namespace_declarations, &attributes, tag);
                self.apply_dtd(&name, &attributes, index);
            }
            PullEvent::EndElement { .. } => {
                self.open.pop();
                self.builder.close();
            }
            PullEvent::Text { content, byte_start, byte_end } => {
                if content.trim_ascii().is_empty() && !self.parent().keeps_space {
                    self.builder.parsed.traits.drops_blanks = Some(self.options.drops_blanks);
                    if self.options.drops_blanks {
                        return;
                    }
                }
                self.add_text(&content, &self.source[byte_start..byte_end]);
            }
            PullEvent::CData { content, byte_start, byte_end } => {
                let (record, written) = self.builder.end();
                let start = written + self.text.len();
                self.add_text(&content, &self.source[byte_start..byte_end]);
                let Open { index: parent, is_stripped, .. } = self.parent();
                let section = Section { parent, record, text: start..written + self.text.len() };
                self.builder.parsed.sections.extend((!is_stripped).then_some(section));
            }
            PullEvent::Comment { content, .. } => self.builder.comment(&content),
            PullEvent::ProcessingInstruction { pi, .. } => {
                let target = self.name([Cow::default(), pi.target, Cow::default()]);
                self.builder.push_value(Kind::Instruction, Some(target), &pi.data.unwrap_or_default());
            }
            PullEvent::StartNamespace { .. } | PullEvent::EndNamespace => {}
        }
    }

    fn parent(&self) -> Open {
        self.open.last().copied().unwrap_or_default()
    }

    /// `raw` is the text as the document has it.
    fn add_text(&mut self, text: &str, raw: &str) {
        let has_returns = raw.contains('\r');
        if has_returns {
            self.builder.parsed.traits.normalizes = Some(self.options.normalizes);
        }
        let kept = (has_returns && !self.options.normalizes).then(|| with_line_ends_kept(raw)).flatten();
        self.text.push_str(kept.as_deref().unwrap_or(text));
    }

    fn end_text(&mut self) {
        if !(if self.parent().is_stripped { self.text.trim_ascii() } else { &self.text }).is_empty() {
            self.builder.text(&self.text, false);
        }
        self.text.clear();
    }

    fn open_element(&mut self, name: &uppsala::QName<'a>, attributes: &[Attribute], offset: usize, tag: &str) -> u32 {
        let name = self.name(parts(name));
        let space = attributes
            .iter()
            .find(|it| it.name.local_name == "space" && it.name.namespace_uri.as_deref() == Some(XML_NAMESPACE));
        let keeps_space = space.map_or(self.parent().keeps_space, |space| space.value == "preserve");
        let is_stripped = !keeps_space && (self.strips)(&name);
        let index = self.builder.open_parsed(name, self.skipped + offset, !tag.ends_with("/>"));
        self.open.push(Open { index, keeps_space, is_stripped });
        let depth = &mut self.builder.parsed.traits.depth;
        *depth = (*depth).max(self.open.len() as u32);
        index
    }

    /// The parser keeps namespace declarations apart from other attributes, so their order is read from the tag.
    fn start_tag(&mut self, declarations: &[(Cow<'a, str>, Cow<'a, str>)], attributes: &[Attribute<'a>], tag: &str) {
        let (mut declarations, mut attributes, mut names) = (declarations.iter(), attributes.iter(), names_in(tag));
        let is_declaration = |name: &str| name == "xmlns" || name.starts_with("xmlns:");
        loop {
            let is_next = declarations.len() > 0 && (attributes.len() == 0 || names.next().is_some_and(is_declaration));
            let (kind, name, value) = if is_next && let Some((prefix, uri)) = declarations.next() {
                (Kind::Namespace, [Cow::default(), prefix.clone(), Cow::default()], uri)
            } else if let Some(attribute) = attributes.next() {
                (Kind::Attribute, parts(&attribute.name), &attribute.value)
            } else {
                return;
            };
            let name = self.name(name);
            self.builder.push_value(kind, Some(name), value);
        }
    }

    fn apply_dtd(&mut self, element: &uppsala::QName, attributes: &[Attribute], index: u32) {
        for declared in self.doctype.iter().filter_map(|it| it.attributes.get(&*element.prefixed_name())).flatten() {
            match (attributes.iter().find(|it| it.name.prefixed_name() == declared.name.local), &declared.default) {
                (Some(id), _) if declared.is_id => {
                    self.builder.parsed.bytes += ENTRY_BYTES + id.value.len();
                    self.builder.parsed.ids.entry(id.value.trim().into()).or_insert(index);
                }
                (None, Some(default)) if declared.name.local != "xmlns" && crate::is_name(&declared.name.local) => {
                    self.builder.push_value(Kind::Attribute, Some(declared.name.clone()), default).is_default = true;
                }
                _ => {}
            }
        }
    }

    fn name(&mut self, parts: [Cow<'a, str>; 3]) -> Arc<QName> {
        let shared = self.names.entry(parts).or_insert_with_key(|[prefix, local, namespace]| {
            self.builder.parsed.bytes += ENTRY_BYTES + prefix.len() + local.len() + namespace.len();
            QName::new(prefix, local, namespace)
        });
        shared.clone()
    }
}

/// A name's prefix, local part and namespace.
fn parts<'a>(name: &uppsala::QName<'a>) -> [Cow<'a, str>; 3] {
    [name.prefix.clone().unwrap_or_default(), name.local_name.clone(), name.namespace_uri.clone().unwrap_or_default()]
}

/// The names of the attributes in a start tag that the parser has accepted.
fn names_in(mut tag: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let (before, after) = tag.split_once('=')?;
        tag = after.splitn(3, after.trim_start().chars().next()?).nth(2)?;
        before.split_whitespace().next_back()
    })
}

/// The parser always normalizes, but leaves a character reference alone.
fn with_line_ends_kept(raw: &str) -> Option<String> {
    if let Some(data) = raw.strip_prefix("<![CDATA[") {
        return data.strip_suffix("]]>").map(str::to_owned);
    }
    let tree = Tree::read(&format!("<text>{}</text>", raw.replace('\r', "&#xD;")), ReadOptions::default()).ok()?;
    Some(tree.content.to_string())
}

//! XML laid out for reading.

use encoding_rs::Encoding;
use quick_xml::events::{BytesText, Event};
use quick_xml::{Reader, Writer};

/// How many times longer indenting may make a document. Very deep nesting would otherwise fill the memory.
const MOST_GROWTH: usize = 16;

/// With an element on each line. None for a text that isn't XML.
pub fn indented(text: &str) -> Option<String> {
    let mut reader = Reader::from_str(Some(text.trim()).filter(|text| text.starts_with('<'))?);
    let mut writer = Writer::new_with_indent(Vec::new(), ' ', 2);
    // What lies between two tags, as written, and whether the first of them was a start tag.
    let (mut between, mut follows_start) = (String::new(), false);
    let mut depth = 0;
    while writer.get_ref().len() <= text.len().saturating_mul(MOST_GROWTH) {
        match reader.read_event().ok()? {
            Event::Text(part) => between += &part,
            Event::GeneralRef(name) => between.extend(["&", &name, ";"]),
            Event::Start(tag) | Event::Empty(tag) if tag.contains('<') => return None,
            tag => {
                let is_value = follows_start && matches!(tag, Event::End(_));
                if is_value || !between.trim().is_empty() {
                    writer.write_event(Event::Text(BytesText::from_escaped(&between))).ok()?;
                }
                if tag == Event::Eof {
                    return String::from_utf8(writer.into_inner()).ok().filter(|_| depth == 0);
                }
                between.clear();
                follows_start = matches!(tag, Event::Start(_));
                depth += i32::from(follows_start) - i32::from(matches!(tag, Event::End(_)));
                writer.write_event(tag).ok()?;
            }
        }
    }
    None
}

pub fn declared_encoding(document: &[u8]) -> Option<&'static Encoding> {
    let Event::Decl(declaration) = Reader::from_reader(document).read_event().ok()? else { return None };
    // A declaration that could be read as ASCII is not UTF-16, whatever it says.
    Encoding::for_label(declaration.encoding()?.ok()?.as_bytes()).map(Encoding::output_encoding)
}

//! What a back end said in a failed reply, as one line for lists and search.

use expr::Value;
use expr::content::Envelope;
use quick_xml::Reader;
use quick_xml::escape::unescape;
use quick_xml::events::Event;

/// In characters. Search covers a little more, so all that a list shows can be found.
const LONGEST: usize = 800;
/// A reply is read on the run's own task, so only so many of its values, and so many bytes of each.
const MOST_VALUES: usize = 200;
const MOST_BYTES: usize = 256 * 1024;
/// Where OData, RFC 9457, OAuth and SOAP put the sentence that is meant for people. It goes first.
const MESSAGE_NAMES: [&str; 5] = ["message", "detail", "error_description", "faultstring", "text"];

/// The texts and numbers in a body, without JSON's names or markup's tags. None for an empty or a binary body.
pub fn reply_text(body: &Value) -> Option<String> {
    let mut values = Values::default();
    values.add("", body);
    let (messages, others): (Vec<_>, Vec<_>) = values.found.into_iter().partition(|(is_message, _)| *is_message);
    let line = messages.into_iter().chain(others).map(|(_, text)| text).collect::<Vec<_>>().join(" · ");
    (!line.is_empty()).then(|| wdl::shortened(&line, LONGEST))
}

#[derive(Default)]
struct Values {
    /// Each with whether it is a message.
    found: Vec<(bool, String)>,
    seen: usize,
}

impl Values {
    /// False once enough has been read.
    fn add(&mut self, name: &str, value: &Value) -> bool {
        self.seen += 1;
        match (value, Envelope::of(value)) {
            (_, Some(envelope)) if envelope.base64.len() > MOST_BYTES => {}
            (_, Some(envelope)) => {
                let bytes = envelope.bytes().unwrap_or_default();
                let text = expr::decode_xml(envelope.content_type, &bytes).ok().filter(|text| !text.contains('\0'));
                self.add_text(name, &text.unwrap_or_default());
            }
            (Value::Object(members), _) => _ = members.iter().all(|(name, member)| self.add(name, member)),
            (Value::Array(items), _) => _ = items.iter().all(|item| self.add(name, item)),
            (Value::Null | Value::Bool(_) | Value::Stub(_), _) => {}
            _ => self.add_text(name, &value.to_text()),
        }
        self.seen < MOST_VALUES
    }

    fn add_text(&mut self, name: &str, text: &str) {
        let text = text[..text.floor_char_boundary(MOST_BYTES)].trim_start();
        // Only a whole body is markup. Within JSON, a text such as `<none>` means what it says.
        if self.seen == 1 && text.starts_with('<') { self.add_markup(text) } else { self.push(name, text) }
    }

    /// Takes XML or HTML, as far as it can be read.
    fn add_markup(&mut self, markup: &str) {
        let mut reader = Reader::from_str(markup);
        let config = reader.config_mut();
        (config.check_end_names, config.allow_unmatched_ends, config.allow_dangling_amp) = (false, true, true);
        let (mut element, mut text) = (String::new(), String::new());
        while self.found.len() < MOST_VALUES {
            match reader.read_event().unwrap_or(Event::Eof) {
                Event::Text(part) => text += &part,
                Event::CData(part) => text += &part,
                Event::GeneralRef(name) => text += &unescape(&format!("&{};", &*name)).unwrap_or(" ".into()),
                tag => {
                    if !matches!(element.as_str(), "style" | "script") {
                        self.push(&element, &text);
                    }
                    text.clear();
                    element = match tag {
                        Event::Start(start) => start.local_name().as_ref().to_lowercase(),
                        Event::Eof => return,
                        _ => String::new(),
                    };
                }
            }
        }
    }

    fn push(&mut self, name: &str, text: &str) {
        let text = text.split_whitespace().take(LONGEST).collect::<Vec<_>>().join(" ");
        if !text.is_empty() && self.found.iter().all(|(_, known)| *known != text) {
            self.found.push((MESSAGE_NAMES.iter().any(|known| known.eq_ignore_ascii_case(name)), text));
        }
    }
}

//! Finds secrets again in what comes back from outside: a reply that echoes one, or a message that quotes one.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt;

use aho_corasick::{AhoCorasick, AhoCorasickKind};
use foldhash::{HashMap, HashSet};
use serde::{Deserialize, Serialize};

use super::forms::{Unescaped, escaped, from_base64, in_base64, unescaped};
use super::mask::replaced;
use super::{Payload, Secrecy, Source, Span, add_span};
use crate::Value;
use crate::content::{CONTENT_KEY, Envelope};

/// A shorter text is found everywhere, and says nothing where it is found.
const SHORTEST: usize = 4;
/// A shorter text counts only as a whole word, so that `prod` isn't found in `product`.
const UNMISTAKABLE_FROM: usize = 12;
/// Only the start of a longer text is searched for, and the whole string that has it is then secret.
const LONGEST: usize = 4096;
/// Past this much text, all that comes back is as secret as the rest was.
pub const MOST_BYTES: usize = 64 << 10;
/// The most that an error quotes before it puts an ellipsis.
const LONGEST_EXCERPT: usize = 400;

/// A stretch of a key that is long enough to be no coincidence, unescaped and in lower case.
type Stretch = [u8; UNMISTAKABLE_FROM];

/// The secret texts in some values.
#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Secrets {
    /// Each with the setting that it came from. That of a hidden one is empty.
    texts: BTreeMap<String, Source>,
    bytes: usize,
    /// The secrecy of what there was no room for.
    overflow: Secrecy,
    has_hidden: bool,
}

/// Secrets, ready to be searched for in each form that they may take on their way.
#[derive(Default)]
pub struct Finder {
    secrets: Secrets,
    automaton: Option<AhoCorasick>,
    patterns: Vec<Pattern>,
    stretches: HashMap<Stretch, Source>,
}

struct Pattern {
    source: Source,
    /// Which of the texts this is a form of, unless it is only a part of one.
    text: Option<usize>,
    is_word: bool,
    is_cut: bool,
    /// In base64, the letter before and the letter after may hold some of the text's bits.
    margins: (usize, usize),
}

impl fmt::Debug for Secrets {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{} secrets", self.texts.len())
    }
}

impl fmt::Debug for Finder {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.secrets.fmt(out)
    }
}

impl Secrets {
    pub fn of<'a>(payloads: impl IntoIterator<Item = &'a Payload>) -> Self {
        let mut secrets = Self::default();
        payloads.into_iter().for_each(|payload| secrets.add(payload));
        secrets
    }

    pub fn is_empty(&self) -> bool {
        self.texts.is_empty() && self.overflow.is_clear() && !self.has_hidden
    }

    /// Whether a message may quote secured data, or more than can be searched for.
    pub fn conceal_messages(&self) -> bool {
        self.has_hidden || !self.overflow.is_clear()
    }

    /// Whether there is more secured data than can be searched for.
    pub fn hides_everything(&self) -> bool {
        self.overflow == Secrecy::Hidden
    }

    /// The length of all the texts.
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// The texts that are no setting's, and are long enough to be found.
    pub fn hidden_texts(&self) -> impl Iterator<Item = &str> {
        let hidden = self.texts.iter().filter(|(text, source)| source.is_empty() && text.len() >= SHORTEST);
        hidden.map(|(text, _)| text.as_str())
    }

    pub fn add(&mut self, payload: &Payload) {
        self.has_hidden |= payload.secrecy.has_hidden();
        self.collect(&payload.value, &payload.secrecy);
    }

    /// Unlike secured data, a credential conceals no whole message: it is long enough to be found in one.
    pub fn add_credential(&mut self, credential: &Payload) {
        self.collect(&credential.value, &credential.secrecy);
    }

    pub fn extend(&mut self, other: &Self) {
        other.texts.iter().for_each(|(text, source)| self.insert(text, source));
        self.overflow = std::mem::take(&mut self.overflow).joined(other.overflow.clone());
        self.has_hidden |= other.has_hidden;
    }

    fn collect(&mut self, value: &Value, secrecy: &Secrecy) {
        let source = match (secrecy, value) {
            (Secrecy::Clear, _) | (_, Value::Null | Value::Bool(_)) => return,
            _ if self.overflow == Secrecy::Hidden => return,
            (_, Value::Stub(_)) => return self.overflow = self.overflow.clone().joined(secrecy.flattened()),
            (Secrecy::Spans(spans), _) => return self.insert_spans(value.to_text().as_bytes(), spans),
            (Secrecy::Parts(_), _) => {
                return match secrecy.within_envelope(value) {
                    Some((_, bytes, spans)) => self.insert_spans(&bytes, &spans),
                    None => secrecy.children(value).for_each(|(child, secrecy)| self.collect(child, &secrecy)),
                };
            }
            (Secrecy::Hidden, _) => Source::default(),
            (Secrecy::Setting(source), _) => source.clone(),
        };
        if Envelope::of(value).is_some() || !matches!(value, Value::Array(_) | Value::Object(_)) {
            return self.insert(&value.to_text(), &source);
        }
        let names = value.members().map(|(name, _)| name);
        names.filter(|name| is_distinctive(name)).for_each(|name| self.insert(name, &source));
        value.children().for_each(|child| self.collect(child, secrecy));
    }

    fn insert_spans(&mut self, text: &[u8], spans: &[Span]) {
        for Span { bytes, source } in spans {
            self.insert(&String::from_utf8_lossy(text.get(bytes.clone()).unwrap_or_default()), source);
        }
    }

    fn insert(&mut self, text: &str, source: &Source) {
        let text = &text[..text.ceil_char_boundary(LONGEST.min(text.len()))];
        if let Some(known) = self.texts.get_mut(text) {
            // A setting's text keeps its name where it is also a credential.
            if known.is_empty() {
                known.clone_from(source);
            }
        } else if self.bytes + text.len() > MOST_BYTES {
            self.overflow = std::mem::take(&mut self.overflow).joined(secrecy_of(source));
        } else if !text.is_empty() {
            self.bytes += text.len();
            self.texts.insert(text.to_owned(), source.clone());
        }
    }

    pub(super) fn any_contains(&self, part: &str) -> bool {
        !self.overflow.is_clear() || self.texts.keys().any(|text| text.len() >= LONGEST || text.contains(part))
    }

    /// Where they are in a value.
    pub fn search(&self, value: &Value) -> Secrecy {
        if self.is_empty() { Secrecy::Clear } else { Finder::of_echoes(self.clone()).search(value) }
    }

    /// A message, with a stand-in for each.
    pub fn scrub<'a>(&self, message: &'a str) -> Cow<'a, str> {
        if self.is_empty() { message.into() } else { Finder::of_echoes(self.clone()).scrub(message) }
    }
}

impl Finder {
    /// It also finds their parts, such as the host or the key in an address.
    pub fn new(secrets: Secrets) -> Self {
        Self::with(secrets, parts_of)
    }

    /// For what comes back from whoever was sent the secrets, who may have decoded them or cut them short.
    ///
    /// It is not for a caller's own text: masking a stretch of a guess would give a key away letter by letter.
    pub fn of_echoes(secrets: Secrets) -> Self {
        let mut stretches = HashMap::default();
        for (text, source) in &secrets.texts {
            for key in [text.clone()].into_iter().chain(from_base64(text)).flat_map(|text| keys_in(&text)) {
                let key = unescaped(&key).to_ascii_lowercase();
                let all = key.windows(UNMISTAKABLE_FROM).filter_map(|window| Stretch::try_from(window).ok());
                stretches.extend(all.filter(|it| !is_mostly_blank(it)).map(|it| (it, source.clone())));
            }
        }
        Self { stretches, ..Self::with(secrets, |text| [parts_of(text), from_base64(text)].concat()) }
    }

    /// For values that need have nothing to do with these settings, in which only a long text is no coincidence.
    pub fn of_settings<'a>(settings: impl IntoIterator<Item = (&'a str, &'a str)>) -> Self {
        let long = settings.into_iter().map(|(name, text)| (name, text.trim()));
        let long = long.filter(|(_, text)| text.len() >= UNMISTAKABLE_FROM);
        let texts = long.map(|(name, text)| {
            (text[..text.ceil_char_boundary(LONGEST.min(text.len()))].to_owned(), name.to_owned().into())
        });
        Self::with(Secrets { texts: texts.collect(), ..Secrets::default() }, |_| Vec::new())
    }

    fn with(secrets: Secrets, parts_of: fn(&str) -> Vec<String>) -> Self {
        let (mut forms, mut patterns) = (Vec::new(), Vec::new());
        for (index, (text, source)) in secrets.texts.iter().enumerate() {
            let (whole, is_cut) = (text.trim(), text.len() >= LONGEST);
            let parts = parts_of(whole).into_iter().filter(|part| part != whole).map(|part| (part, None));
            let texts = [(whole.to_owned(), Some(index))].into_iter().chain(parts);
            for (text, index) in texts.filter(|(text, _)| text.len() >= SHORTEST) {
                let pattern =
                    |is_word, margins| Pattern { source: source.clone(), text: index, is_word, is_cut, margins };
                let escaped = escaped(&text).into_iter().map(|form| (form, text.len() < UNMISTAKABLE_FROM, (0, 0)));
                for (form, is_word, margins) in escaped.chain(in_base64(&text).map(|(form, at)| (form, false, at))) {
                    forms.push(form);
                    patterns.push(pattern(is_word, margins));
                }
            }
        }
        let automaton = (!forms.is_empty()).then(|| {
            let mut builder = AhoCorasick::builder();
            let built = builder.ascii_case_insensitive(true).kind(Some(AhoCorasickKind::ContiguousNFA)).build(forms);
            built.expect("the automaton's limits are far above those on the texts")
        });
        Self { secrets, automaton, patterns, stretches: HashMap::default() }
    }

    pub fn is_empty(&self) -> bool {
        self.automaton.is_none() && self.secrets.overflow.is_clear()
    }

    pub fn secrets(&self) -> &Secrets {
        &self.secrets
    }

    /// Where the secrets are in a value.
    pub fn search(&self, value: &Value) -> Secrecy {
        if self.is_empty() { Secrecy::Clear } else { self.search_noting(value, &mut HashSet::default()) }
    }

    /// The same, if every one of them is there whole.
    pub(super) fn find_all(&self, value: &Value) -> Option<Secrecy> {
        let mut found = HashSet::default();
        let secrecy = self.search_noting(value, &mut found);
        (!found.is_empty() && found.len() == self.secrets.texts.len()).then_some(secrecy)
    }

    fn search_noting(&self, value: &Value, found: &mut HashSet<usize>) -> Secrecy {
        let mut secrecy = Secrecy::Clear;
        match value {
            _ if !self.secrets.overflow.is_clear() => {
                let sources = self.secrets.texts.values().map(secrecy_of);
                return sources.fold(self.secrets.overflow.clone(), Secrecy::joined);
            }
            Value::Null | Value::Bool(_) | Value::Stub(_) => {}
            Value::Array(elements) => {
                for (index, element) in elements.iter().enumerate() {
                    secrecy.add_to_element(index, self.search_noting(element, found));
                }
            }
            Value::Object(members) => {
                for (name, member) in members.iter() {
                    let content = (&**name == CONTENT_KEY).then(|| self.in_content(value, found)).flatten();
                    secrecy.add_to_member(name, content.unwrap_or_else(|| self.search_noting(member, found)));
                    // A name can't be masked alone. A short secret that is also a name is a coincidence.
                    if name.len() >= UNMISTAKABLE_FROM {
                        secrecy = secrecy.joined(self.in_text(name.as_bytes(), found).flattened());
                    }
                }
            }
            Value::String(text) => return self.in_text(text.as_bytes(), found),
            number => return self.in_text(number.to_text().as_bytes(), found).flattened(),
        }
        secrecy
    }

    /// The secrecy of the base64 in binary content, from its bytes.
    fn in_content(&self, value: &Value, found: &mut HashSet<usize>) -> Option<Secrecy> {
        let envelope = Envelope::of(value)?;
        let encoded = |Span { bytes, source }: &Span| Span {
            bytes: bytes.start * 4 / 3..(bytes.end * 4).div_ceil(3),
            source: source.clone(),
        };
        Some(match self.in_text(&envelope.bytes().ok()?, found) {
            Secrecy::Spans(spans) if !envelope.base64.contains(char::is_whitespace) => {
                Secrecy::of_spans(spans.iter().map(encoded).collect())
            }
            whole => whole.flattened(),
        })
    }

    fn in_text(&self, text: &[u8], found: &mut HashSet<usize>) -> Secrecy {
        let (mut spans, mut whole) = (Vec::new(), Secrecy::Clear);
        for (pattern, span) in self.spans_in(text) {
            found.extend(pattern.and_then(|pattern| pattern.text));
            if pattern.is_some_and(|pattern| pattern.is_cut) || span.source.is_empty() {
                whole = whole.joined(secrecy_of(&span.source));
            }
            add_span(&mut spans, span);
        }
        if whole == Secrecy::Hidden { whole } else { whole.joined(Secrecy::of_spans(spans)) }
    }

    /// All that is found in a text, as it is and unescaped, in the order of the ends. A stretch has no pattern.
    fn spans_in<'a>(&'a self, text: &[u8]) -> Vec<(Option<&'a Pattern>, Span)> {
        let mut all: Vec<_> = self.matches(text).map(|(pattern, span)| (Some(pattern), span)).collect();
        if let Some(plain) = Unescaped::of(text) {
            let whole = self.matches(&plain.bytes).map(|(pattern, span)| (Some(pattern), span));
            let found = whole.chain(self.stretches_in(&plain.bytes).into_iter().map(|span| (None, span)));
            all.extend(found.map(|(pattern, span)| (pattern, Span { bytes: plain.original(&span.bytes), ..span })));
        } else {
            all.extend(self.stretches_in(text).into_iter().map(|span| (None, span)));
        }
        all.sort_by_key(|(_, span)| span.bytes.end);
        all
    }

    fn stretches_in(&self, text: &[u8]) -> Vec<Span> {
        let mut spans = Vec::new();
        if self.stretches.is_empty() {
            return spans;
        }
        for (start, window) in text.to_ascii_lowercase().windows(UNMISTAKABLE_FROM).enumerate() {
            if let Some(source) = self.stretches.get(window) {
                add_span(&mut spans, Span { bytes: start..start + window.len(), source: source.clone() });
            }
        }
        spans
    }

    /// In the order of their ends.
    fn matches<'a>(&'a self, text: &[u8]) -> impl Iterator<Item = (&'a Pattern, Span)> {
        let is_letter = |at: Option<usize>| at.and_then(|at| text.get(at)).is_some_and(u8::is_ascii_alphanumeric);
        let is_within_word = move |at: usize| is_letter(at.checked_sub(1)) && is_letter(Some(at));
        // The last digit of `%20` is no part of the word that follows it.
        let follows_escape = move |at: usize| at.checked_sub(3).is_some_and(|at| text[at] == b'%');
        self.automaton.iter().flat_map(move |automaton| automaton.find_overlapping_iter(text)).filter_map(
            move |found| {
                let pattern = &self.patterns[found.pattern().as_usize()];
                let is_embedded =
                    is_within_word(found.start()) && !follows_escape(found.start()) || is_within_word(found.end());
                let start = found.start().saturating_sub(pattern.margins.0);
                let end = (found.end() + pattern.margins.1).min(text.len());
                (!pattern.is_word || !is_embedded)
                    .then(|| (pattern, Span { bytes: start..end, source: pattern.source.clone() }))
            },
        )
    }

    /// A message, with a stand-in for each secret, and for the start of one that it cuts off.
    pub fn scrub<'a>(&self, message: &'a str) -> Cow<'a, str> {
        let mut all: Vec<Span> = self.spans_in(message.as_bytes()).into_iter().map(|(_, span)| span).collect();
        for (end, _) in message.match_indices('…') {
            for (text, source) in &self.secrets.texts {
                let mut lengths = (SHORTEST..=text.len().min(LONGEST_EXCERPT)).rev();
                let length = lengths.find(|length| message.as_bytes()[..end].ends_with(&text.as_bytes()[..*length]));
                all.extend(length.map(|length| Span { bytes: end - length..end, source: source.clone() }));
            }
        }
        if all.is_empty() {
            return message.into();
        }
        all.sort_by_key(|span| span.bytes.end);
        let mut spans = Vec::new();
        all.into_iter().for_each(|span| add_span(&mut spans, span));
        String::from_utf8_lossy(&replaced(message.as_bytes(), &spans)).into_owned().into()
    }
}

fn secrecy_of(source: &Source) -> Secrecy {
    if source.is_empty() { Secrecy::Hidden } else { Secrecy::Setting(source.clone()) }
}

/// Whether it is more likely a key than a word.
fn is_distinctive(text: &str) -> bool {
    text.len() >= 8 && text.contains(|letter: char| letter.is_ascii_digit()) || text.len() >= 2 * UNMISTAKABLE_FROM
}

/// What may travel alone of an address, a connection string, a header or JSON.
fn parts_of(text: &str) -> Vec<String> {
    let fields = text.split(|letter: char| letter.is_whitespace() || "?#&;,\"'{}[]<>@".contains(letter));
    let fields = fields.flat_map(|field| [field, field.split_once('=').map_or("", |(_, value)| value)]);
    let pieces = fields.flat_map(|field| [field].into_iter().chain(field.split(['/', ':'])));
    let pieces = pieces.filter(|piece| is_distinctive(piece) || piece.len() >= UNMISTAKABLE_FROM);
    let mut parts: Vec<String> = pieces.map(str::to_owned).collect();
    if let Ok(url) = url::Url::parse(text) {
        parts.extend(url.host_str().into_iter().chain(url.password()).map(str::to_owned));
    }
    parts.sort_unstable();
    parts.dedup();
    parts
}

/// What has stretches worth searching for. Much of an address, such as its scheme and its domain, is in other text too.
fn keys_in(text: &str) -> Vec<String> {
    let mut keys = if text.contains("://") { parts_of(text) } else { vec![text.trim().to_owned()] };
    let is_host = |key: &str| text.split("://").skip(1).any(|rest| rest.starts_with(key));
    keys.retain(|key| is_distinctive(key) && !key.contains("://") && !is_host(key));
    keys
}

fn is_mostly_blank(stretch: &Stretch) -> bool {
    2 * stretch.iter().filter(|byte| byte.is_ascii_whitespace()).count() >= stretch.len()
}

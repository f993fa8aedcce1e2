//! Keeps a value's parsed document, and what `xml()` made of the value, so that a loop or a later step finds them.
//!
//! Values never change and their clones share memory, so an address identifies one. Keeping the trees here rather than
//! in the values costs other values nothing, and gives all the trees of the process one bound.

use std::ops::Deref;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use xpath::Document;

use super::decode_xml;
use crate::content::{self, CONTENT_KEY, ContentError, Envelope};
use crate::error::Result;
use crate::{Object, Value};

/// A shorter value is parsed about as quickly as it is kept, and takes no lock.
const MIN_BYTES: usize = 1024;
/// Entries are searched one by one.
const MAX_ENTRIES: usize = 512;
/// The capacity until [`trim_xml_cache`] sets one.
const DEFAULT_CAPACITY: usize = 64 << 20;

static CACHE: Mutex<Cache> = Mutex::new(Cache { capacity: DEFAULT_CAPACITY, entries: Vec::new() });

struct Cache {
    /// In bytes.
    capacity: usize,
    /// The least recently used is first.
    entries: Vec<Entry>,
}

struct Entry {
    key: Key,
    kept: Kept,
    bytes: usize,
}

#[derive(Clone)]
enum Kept {
    Document(Arc<Document>),
    /// What `xml()` gave.
    Converted(Value),
}

/// A value's identity. The weak reference keeps its address from being used again, but not the value alive.
enum Key {
    /// A string, or an envelope's base64 and content type.
    Text(Weak<str>, Option<String>),
    Object(Weak<Object>),
}

/// The XML document in a value. What is parsed through it is kept for the value's next reader once this is dropped.
pub struct XmlDocument {
    document: Arc<Document>,
    key: Option<Key>,
    /// The size of the document's trees that the cache has counted.
    counted: usize,
}

/// Frees what belongs to values that are gone, and from now on keeps at most `capacity` bytes.
pub fn trim_xml_cache(capacity: usize) {
    change(|cache| cache.capacity = capacity);
}

/// What `convert` gives for a value, or gave before.
pub(super) fn converted(value: &Value, convert: impl FnOnce() -> Result) -> Result {
    let Some(key) = Key::of(value) else { return convert() };
    if let Some(Kept::Converted(envelope)) = find(&key, false) {
        return Ok(envelope);
    }
    convert().inspect(|envelope| keep(key, Kept::Converted(envelope.clone()), envelope.size()))
}

impl XmlDocument {
    /// None unless the value is a string, or binary content in any encoding.
    pub fn of(value: &Value) -> std::result::Result<Option<Self>, ContentError> {
        let key = Key::of(value);
        let text = match (value.as_str(), Envelope::of(value)) {
            // Those bytes aren't part of the string's identity.
            _ if let Some(bytes) = content::undecoded(value) => return Ok(Some(Self::new(decode_xml("", bytes)?))),
            (None, None) => return Ok(None),
            _ if let Some(Kept::Document(document)) = key.as_ref().and_then(|key| find(key, true)) => {
                return Ok(Some(Self { counted: document.trees_size(), document, key }));
            }
            (Some(text), _) => text.to_owned(),
            (_, Some(xml)) => decode_xml(xml.content_type, &xml.bytes()?)?.into_owned(),
        };
        Ok(Some(Self { document: Arc::new(text.into()), key, counted: 0 }))
    }

    /// A document that no value has.
    pub(super) fn new(text: impl Into<String>) -> Self {
        Self { document: Arc::new(Document::from(text)), key: None, counted: 0 }
    }

    /// Keeps the document for another value that has the same text, too.
    pub(super) fn share_with(self, value: &Value) {
        drop(Self { document: self.document.clone(), key: Key::of(value), counted: 0 });
    }
}

impl Deref for XmlDocument {
    type Target = Document;

    fn deref(&self) -> &Document {
        &self.document
    }
}

impl Drop for XmlDocument {
    fn drop(&mut self) {
        let Some(key) = self.key.take() else { return };
        let trees = self.trees_size();
        if trees > self.counted {
            keep(key, Kept::Document(self.document.clone()), trees + self.text().len());
        }
    }
}

impl Key {
    /// None for a value that isn't worth keeping anything for.
    fn of(value: &Value) -> Option<Self> {
        match (value, Envelope::of(value)) {
            _ if value.subtract_size(MIN_BYTES).is_some() => None,
            (Value::String(text), _) => Some(Self::Text(Arc::downgrade(text), None)),
            // The envelope itself is made anew whenever its content is loaded from the store.
            (Value::Object(object), Some(envelope)) => match object.get_exact(CONTENT_KEY)? {
                Value::String(base64) => Some(Self::Text(Arc::downgrade(base64), Some(envelope.content_type.into()))),
                _ => None,
            },
            (Value::Object(object), None) => Some(Self::Object(Arc::downgrade(object))),
            _ => None,
        }
    }

    fn is(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Text(own, own_type), Self::Text(other, other_type)) => own.ptr_eq(other) && own_type == other_type,
            (Self::Object(own), Self::Object(other)) => own.ptr_eq(other),
            _ => false,
        }
    }

    fn is_alive(&self) -> bool {
        match self {
            Self::Text(text, _) => text.strong_count() > 0,
            Self::Object(object) => object.strong_count() > 0,
        }
    }

    /// The memory that it holds: a text's is freed only with its last weak reference.
    fn size(&self) -> usize {
        if let Self::Text(text, _) = self { text.upgrade().map_or(0, |text| text.len()) } else { 0 }
    }
}

impl Cache {
    fn take(&mut self, key: &Key, is_document: bool) -> Option<Entry> {
        let fits = |entry: &Entry| entry.key.is(key) && matches!(entry.kept, Kept::Document(_)) == is_document;
        self.entries.iter().rposition(fits).map(|position| self.entries.remove(position))
    }
}

fn find(key: &Key, is_document: bool) -> Option<Kept> {
    let mut cache = locked();
    let entry = cache.take(key, is_document)?;
    Some(cache.entries.push_mut(entry).kept.clone())
}

fn keep(key: Key, kept: Kept, bytes: usize) {
    change(|cache| {
        let (earlier, bytes) = (cache.take(&key, matches!(kept, Kept::Document(_))), bytes + key.size());
        if bytes <= cache.capacity {
            cache.entries.push(Entry { key, kept, bytes });
        }
        earlier
    });
}

/// Changes the cache, and then takes out what is no longer wanted or doesn't fit.
fn change<T>(edit: impl FnOnce(&mut Cache) -> T) -> T {
    let mut cache = locked();
    let result = edit(&mut cache);
    let mut dropped = Vec::from_iter(cache.entries.extract_if(.., |entry| !entry.key.is_alive()));
    let mut bytes: usize = cache.entries.iter().map(|entry| entry.bytes).sum();
    while bytes > cache.capacity || cache.entries.len() > MAX_ENTRIES {
        bytes -= dropped.push_mut(cache.entries.remove(0)).bytes;
    }
    // Freeing a large tree takes time, which others shouldn't wait for.
    drop(cache);
    result
}

fn locked() -> MutexGuard<'static, Cache> {
    CACHE.lock().unwrap_or_else(PoisonError::into_inner)
}

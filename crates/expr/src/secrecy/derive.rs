//! The secrecy of a result, from that of its operands.
//!
//! What is computed from hidden data is hidden. What is computed from a setting is that setting's, but for the text
//! that can be shown to come from elsewhere.

use std::cell::{Cell, RefCell};
use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::mask::between;
use super::{Finder, Payload, Secrecy, Secrets};
use crate::Value;
use crate::content::Envelope;

/// How many bytes are compared to find a result's text among that of the operands.
const MOST_COMPARED: usize = 64 << 20;

/// Keeps its last finder, since the rows of a data operation mostly have the same secrets.
#[derive(Default)]
pub(crate) struct Deriver(RefCell<Finder>);

/// The operands' text that isn't secret.
#[derive(Default)]
struct ClearText {
    whole: HashSet<String>,
    all: String,
    compared: Cell<usize>,
}

/// For the result of a script or a map, which may have done anything with what it read. `own_text` is its source.
pub fn derive_opaquely(result: &Value, operands: &[Payload], own_text: &str) -> Secrecy {
    Deriver::default().work_out(result, operands, Some(own_text))
}

impl Deriver {
    /// For a function, which does the same to all of a text: if the secrets have come through whole, the rest is clear.
    pub fn derive(&self, result: &Value, operands: &[Payload]) -> Secrecy {
        self.work_out(result, operands, None)
    }

    fn work_out(&self, result: &Value, operands: &[Payload], own_text: Option<&str>) -> Secrecy {
        let whole = Secrecy::of_all(operands.iter().map(|operand| operand.secrecy.flattened()));
        let is_whole = |operand: &Payload| matches!(operand.secrecy, Secrecy::Setting(_));
        match (&whole, result) {
            (Secrecy::Setting(_), Value::Null | Value::Bool(_)) => return Secrecy::Clear,
            (Secrecy::Setting(_), _) if own_text.is_some() || !operands.iter().all(is_whole) => {}
            _ => return whole,
        }
        let secrets = Secrets::of(operands);
        if *self.0.borrow().secrets() != secrets {
            self.0.replace(Finder::new(secrets));
        }
        let finder = self.0.borrow();
        if let Some(found) = own_text.is_none().then(|| finder.find_all(result)).flatten() {
            return found;
        }
        let mut clear = ClearText::default();
        clear.add_text(own_text.unwrap_or_default().as_bytes());
        operands.iter().for_each(|operand| clear.add(&operand.value, &operand.secrecy));
        clear.secrecy_of(result, &finder, &whole)
    }

    /// For a function that puts its operands' children together anew.
    pub fn reshaped(&self, result: &Value, operands: &[Payload]) -> Secrecy {
        let (mut marked, mut unseen) = (HashMap::default(), HashSet::default());
        for Payload { value, secrecy } in operands.iter().filter(|operand| !operand.secrecy.is_clear()) {
            index(value, secrecy, &mut marked);
            // One that is secret as a whole must be in the result whole, or it decided what is.
            if !matches!((secrecy, value), (Secrecy::Parts(_), Value::Array(_) | Value::Object(_))) {
                unseen.insert(Identity::of(value));
            }
        }
        let secrecy = carried(result, &marked, &mut unseen);
        if unseen.is_empty() { secrecy } else { self.derive(result, operands) }
    }
}

/// For a string that is the text of each operand in turn.
pub(crate) fn concatenated(operands: &[Payload], deriver: &Deriver) -> Secrecy {
    let (mut secrecy, mut length) = (Secrecy::Clear, 0);
    for operand in operands {
        let value = Value::from(&*operand.value.to_text());
        let own = match operand.secrecy {
            Secrecy::Parts(_) => deriver.derive(&value, std::slice::from_ref(operand)),
            _ => operand.secrecy.clone(),
        };
        let added = value.as_str().map_or(0, str::len);
        secrecy.append(length, &Payload { value, secrecy: own });
        length += added;
    }
    secrecy
}

impl ClearText {
    fn add(&mut self, value: &Value, secrecy: &Secrecy) {
        if let Some((_, bytes, spans)) = secrecy.within_envelope(value) {
            return between(&bytes, &spans).for_each(|text| self.add_text(text));
        }
        match (secrecy, value) {
            (Secrecy::Spans(spans), Value::String(text)) => {
                between(text.as_bytes(), spans).for_each(|text| self.add_text(text));
            }
            (Secrecy::Clear | Secrecy::Parts(_), Value::Array(_) | Value::Object(_)) => {
                if secrecy.is_clear() && Envelope::of(value).is_some() {
                    self.add_text(value.to_text().as_bytes());
                }
                names(value).for_each(|name| self.add_text(name.as_bytes()));
                secrecy.children(value).for_each(|(child, secrecy)| self.add(child, &secrecy));
            }
            (Secrecy::Clear, _) => self.add_text(value.to_text().as_bytes()),
            _ => {}
        }
    }

    fn add_text(&mut self, text: &[u8]) {
        let text = String::from_utf8_lossy(text);
        if self.whole.insert(text.to_string()) {
            self.all.extend([&*text, "\0"]);
        }
    }

    fn has(&self, text: &str, finder: &Finder) -> bool {
        if text.trim().is_empty() || self.whole.contains(text) {
            return true;
        }
        self.compared.set(self.compared.get() + self.all.len());
        self.compared.get() < MOST_COMPARED && self.all.contains(text) && !finder.secrets().any_contains(text)
    }

    /// `otherwise` is that of a part which can't be accounted for.
    fn secrecy_of(&self, value: &Value, finder: &Finder, otherwise: &Secrecy) -> Secrecy {
        let mut secrecy = Secrecy::Clear;
        match value {
            Value::Null | Value::Bool(_) => {}
            Value::Array(elements) => {
                for (index, element) in elements.iter().enumerate() {
                    secrecy.add_to_element(index, self.secrecy_of(element, finder, otherwise));
                }
            }
            Value::Object(members) if names(value).all(|name| self.is_own_name(name, finder)) => {
                for (name, member) in members.iter() {
                    secrecy.add_to_member(name, self.secrecy_of(member, finder, otherwise));
                }
            }
            Value::Object(_) | Value::Stub(_) => return otherwise.clone(),
            _ => {
                let (text, found) = (value.to_text(), finder.search(value));
                let spans = found.spans(text.len());
                let is_clear = |rest: &[u8]| self.has(&String::from_utf8_lossy(rest), finder);
                return if between(text.as_bytes(), &spans).all(is_clear) { found } else { otherwise.clone() };
            }
        }
        secrecy
    }

    fn is_own_name(&self, name: &str, finder: &Finder) -> bool {
        self.whole.contains(name) || self.all.contains(name) && finder.search(&name.into()).is_clear()
    }
}

fn names(value: &Value) -> impl Iterator<Item = &str> {
    value.members().map(|(name, _)| &**name)
}

/// Tells a value that was passed on from one that was made anew.
#[derive(PartialEq, Eq, Hash)]
enum Identity {
    Shared(usize),
    Copied(String),
}

impl Identity {
    fn of(value: &Value) -> Self {
        match value {
            Value::String(text) => Self::Shared(Arc::as_ptr(text).addr()),
            Value::Array(elements) => Self::Shared(Arc::as_ptr(elements).addr()),
            Value::Object(members) => Self::Shared(Arc::as_ptr(members).addr()),
            Value::Stub(stub) => Self::Shared(stub.address()),
            other => Self::Copied(other.to_json()),
        }
    }
}

fn index(value: &Value, secrecy: &Secrecy, marked: &mut HashMap<Identity, Secrecy>) {
    if !secrecy.is_clear() {
        let known = marked.entry(Identity::of(value)).or_default();
        *known = std::mem::take(known).joined(secrecy.clone());
        secrecy.children(value).for_each(|(child, secrecy)| index(child, &secrecy, marked));
    }
}

fn carried(value: &Value, marked: &HashMap<Identity, Secrecy>, unseen: &mut HashSet<Identity>) -> Secrecy {
    let identity = Identity::of(value);
    if let Some(secrecy) = marked.get(&identity) {
        unseen.remove(&identity);
        return secrecy.clone();
    }
    let mut secrecy = Secrecy::Clear;
    for (index, element) in value.as_array().unwrap_or_default().iter().enumerate() {
        secrecy.add_to_element(index, carried(element, marked, unseen));
    }
    for (name, member) in value.members() {
        secrecy.add_to_member(name, carried(member, marked, unseen));
    }
    secrecy
}

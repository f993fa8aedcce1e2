//! The secured data that a run has sent out, which the reply to any later call may bring back.
//!
//! Each text is one of the run's notes, so that it is known after a hand-over, a snapshot and a resubmit.

use expr::Value;
use expr::secrecy::{Finder, MOST_BYTES, Secrets};

use crate::connector::Notes;
use crate::record::{Payload, Secrecy};

/// The start of each note's key. With no text after it, the note says that more was sent than can be searched for.
const NOTE: &str = "secured data sent: ";

#[derive(Debug, Default)]
pub struct Sent {
    /// Each has over twice the text of the next, so that a loop's calls seldom have to build a large one.
    finders: Vec<Finder>,
    overflows: bool,
}

impl Sent {
    pub fn of(notes: &Notes) -> Self {
        let mut sent = Self::default();
        sent.add(&notes.keys_after(NOTE));
        sent
    }

    pub fn is_empty(&self) -> bool {
        self.finders.is_empty()
    }

    /// Takes in what a call sends, and gives the notes to record for it.
    pub fn note(&mut self, secrets: &Secrets, notes: &Notes) -> Vec<Payload> {
        if self.overflows {
            return Vec::new();
        }
        let key = |text: &str| format!("{NOTE}{text}");
        let is_new = |text: &&str| notes.get(&key(text)).is_none();
        let mut texts: Vec<String> = secrets.hidden_texts().filter(is_new).map(str::to_owned).collect();
        let known: usize = self.finders.iter().map(|finder| finder.secrets().bytes()).sum();
        if secrets.hides_everything() || known + texts.iter().map(String::len).sum::<usize>() > MOST_BYTES {
            texts = vec![String::new()];
        }
        self.add(&texts);
        let note = |text: &String| Payload::clear(Value::object([(key(text), Value::Bool(true))])).hidden_if(true);
        texts.iter().map(note).collect()
    }

    fn add(&mut self, texts: &[String]) {
        self.overflows |= texts.iter().any(String::is_empty);
        if self.overflows {
            self.finders.clear();
        } else if !texts.is_empty() {
            let mut secrets = Secrets::default();
            texts.iter().for_each(|text| secrets.add_credential(&Payload::clear(text.as_str().into()).hidden_if(true)));
            while let Some(last) = self.finders.pop_if(|last| last.secrets().bytes() <= 2 * secrets.bytes()) {
                secrets.extend(last.secrets());
            }
            self.finders.push(Finder::of_echoes(secrets));
        }
    }

    pub fn search(&self, reply: &Value) -> Secrecy {
        let found = self.finders.iter().map(|finder| finder.search(reply));
        found.fold(Secrecy::Clear.hidden_if(self.overflows), Secrecy::joined)
    }

    pub fn scrub(&self, message: &str) -> String {
        self.finders.iter().fold(message.to_owned(), |message, finder| finder.scrub(&message).into_owned())
    }
}

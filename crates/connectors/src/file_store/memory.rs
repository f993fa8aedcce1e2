//! What a run knows of files: those that its trigger kept, and notes on those that it or an ancestor has used since.

use engine::connector::{Call, Kept};
use expr::{Text, Value};

use super::growth;
use super::path::FilePath;
use super::spelling::folded;
use super::stamp::Stamp;
use super::store::FileStore;
use super::tail::Tail;

pub struct Memory<'a> {
    call: &'a Call,
    store: &'a dyn FileStore,
    new_notes: Vec<(Text, Value)>,
}

/// The last thing that was done with a file. Its number is stored.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Use {
    Read = 0,
    Written = 1,
    Removed = 2,
}

/// The file that a run means by some path.
#[derive(Debug, Clone, Copy)]
pub struct Known {
    pub stamp: Stamp,
    pub last_use: Use,
    /// It was a run that this one repeats.
    by_ancestor: bool,
}

/// A file as the trigger saw it.
pub struct Seen {
    pub stamp: Stamp,
    pub description: Value,
    /// Absent if it was too large or couldn't be read.
    pub content: Option<Value>,
    /// Absent if it couldn't be read.
    pub tail: Option<Tail>,
}

impl Known {
    pub fn new(stamp: Stamp, last_use: Use) -> Self {
        Self { stamp, last_use, by_ancestor: false }
    }

    /// A file that was read must be unchanged, or it holds something that the run hasn't seen.
    pub fn is(&self, found: Stamp) -> bool {
        if self.last_use == Use::Written { self.stamp.identity == found.identity } else { self.stamp == found }
    }
}

impl<'a> Memory<'a> {
    pub fn new(call: &'a Call, store: &'a dyn FileStore) -> Self {
        Self { call, store, new_notes: Vec::new() }
    }

    /// What a trigger stores with the run that gets this file.
    pub fn keep(&self, path: &FilePath, Seen { stamp, description, content, tail }: Seen) -> Kept {
        let own = Value::object([
            ("names", Value::array(self.names(path))),
            ("stamp", stamp.to_value()),
            ("description", description),
            ("content", content.unwrap_or_default()),
        ]);
        Kept { own, ..tail.map(|tail| growth::follow(self.call, path, tail)).unwrap_or_default() }
    }

    /// The trigger's file, under its own name or one that the run gave it, unless the run has written over it.
    pub fn kept(&self, path: &FilePath) -> Option<Seen> {
        let (note, names) = (self.note(path), self.names(path));
        let is_overwritten = note.is_some_and(|note| note.last_use == Use::Written && !note.by_ancestor);
        Kept::all(self.call.kept.as_ref()).find_map(|kept| {
            let file = &kept.own;
            let stamp = Stamp::from_value(file.get("stamp")?)?;
            let has_name = file.get("names")?.as_array()?.iter().any(|name| names.contains(name));
            let content = file.get("content").filter(|content| !content.is_null()).cloned();
            let seen =
                Seen { stamp, description: file.get("description")?.clone(), content, tail: growth::tail_in(&kept) };
            ((has_name && !is_overwritten) || note.is_some_and(|note| note.stamp == stamp)).then_some(seen)
        })
    }

    /// A run that has itself removed a file means the next of that name, as a loop would.
    pub fn known(&self, path: &FilePath) -> Option<Known> {
        let note = self.note(path).filter(|note| note.by_ancestor || note.last_use != Use::Removed);
        note.or_else(|| Some(Known::new(self.kept(path)?.stamp, Use::Read)))
    }

    pub fn is_known_to_ancestor(&self, path: &FilePath) -> bool {
        self.note(path).is_some_and(|note| note.by_ancestor)
    }

    pub fn remember(&mut self, path: &FilePath, stamp: Stamp, last_use: Use) {
        let note = Value::array([stamp.to_value(), Value::Integer(last_use as i64), self.run().into()]);
        self.add_note(self.store.location(path), note);
    }

    pub fn add_note(&mut self, key: String, note: Value) {
        self.new_notes.push((key.into(), note));
    }

    /// The real path of a file that the trigger kept or an ancestor used, by a path in any letter case.
    pub fn spelling_of(&self, given: &FilePath) -> Option<FilePath> {
        let is_known = |path: &FilePath| self.kept(path).is_some() || self.is_known_to_ancestor(path);
        let (noted, wanted) = (self.call.notes.get(&self.spelling_key(given)), folded(&given.to_string()));
        let kept =
            Kept::all(self.call.kept.as_ref()).filter_map(|file| file.own.get("description")?.get("path").cloned());
        let fitting = |path: Value| FilePath::parse(path.as_str().filter(|path| folded(path) == wanted)?).ok();
        let fitting = noted.into_iter().chain(kept).filter_map(fitting);
        [given.clone()].into_iter().chain(fitting).find(is_known)
    }

    pub fn remember_spelling(&mut self, given: &FilePath, found: &FilePath) {
        if given != found {
            self.add_note(self.spelling_key(given), found.to_string().into());
        }
    }

    fn spelling_key(&self, given: &FilePath) -> String {
        format!("spelling:{}", self.store.location(given))
    }

    /// Reading what the run has written leaves it the run's own.
    pub fn remember_reading(&mut self, path: &FilePath, stamp: Stamp) {
        if !self.note(path).is_some_and(|note| note.last_use == Use::Written && note.stamp == stamp) {
            self.remember(path, stamp, Use::Read);
        }
    }

    pub fn into_notes(self) -> Vec<(Text, Value)> {
        self.new_notes
    }

    fn note(&self, path: &FilePath) -> Option<Known> {
        let note = self.call.notes.get(&self.store.location(path))?;
        let [stamp, last_use, run] = note.as_array()? else { return None };
        let last_use = [Use::Read, Use::Written, Use::Removed].into_iter().nth(last_use.as_integer()? as usize)?;
        Some(Known { stamp: Stamp::from_value(stamp)?, last_use, by_ancestor: run.as_str()? != self.run() })
    }

    /// One holds for another connection to the same folder, and the other after the folder has moved.
    fn names(&self, path: &FilePath) -> [Value; 2] {
        let connection = self.call.connection_name().to_lowercase();
        [self.store.location(path).into(), format!("{connection}:{path}").into()]
    }

    fn run(&self) -> &'a str {
        self.call.origin.run.as_ref().map_or("", |run| &run.name)
    }
}

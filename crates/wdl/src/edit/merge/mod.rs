//! Bringing together two people's changes to one definition.
//!
//! The steps are: give everything one name in all three files ([`names`]), decide which actions stay and in which
//! branch ([`homes`]), link each branch ([`order`]), and merge the content of each action ([`values`]) into one file
//! ([`assembly`]). Wherever both changed one thing, there is a [`Clash`], and the person's choice is an input to the
//! next try.

mod assembly;
mod homes;
mod names;
mod order;
mod values;

use std::collections::{BTreeMap, HashSet};

use super::timing::{describe, shifts};
use super::{Note, Outline, Refusal};
use crate::Json;
use crate::problem::excerpt;

/// The places of the three files in an array.
const BASE: usize = 0;
const MINE: usize = 1;
const THEIRS: usize = 2;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Side {
    Mine,
    Theirs,
    Both,
}

/// The side that was chosen, by the subject of its clash.
pub type Choices = BTreeMap<String, Side>;

/// Something that both changed, in different ways.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Clash {
    /// Says what it is about. No other clash of a merge has the same.
    pub subject: String,
    /// The actions whose fate depends on it.
    pub actions: Vec<String>,
    /// What each choice comes to.
    pub options: Vec<(Side, String)>,
    pub chosen: Option<Side>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Merged {
    /// Where a clash is open, it is as if mine had been chosen.
    pub json: Json,
    pub clashes: Vec<Clash>,
    /// What the result has that neither side made.
    pub notes: Vec<Note>,
}

impl Side {
    fn file(self) -> usize {
        if self == Self::Theirs { THEIRS } else { MINE }
    }
}

impl Merged {
    pub fn is_settled(&self) -> bool {
        self.clashes.iter().all(|clash| clash.chosen.is_some())
    }

    /// Whether there is nothing to ask and nothing to say.
    pub fn is_plain(&self) -> bool {
        self.clashes.is_empty() && self.notes.is_empty()
    }
}

/// Makes in `mine` the changes that lead from `base` to `theirs`, key by key. It is for JSON that is not a workflow.
pub fn merge(base: &Json, mine: &Json, theirs: &Json) -> Merged {
    let choices = Choices::new();
    let (mut merger, mut json) = (Merger::new(&choices), mine.clone());
    values::merge(&mut merger, &mut json, MINE, None, &[], [Some(base), Some(mine), Some(theirs)]);
    merger.finish(json)
}

/// Combines the changes that lead from `base` to `mine` and to `theirs`.
pub fn merge_workflows(base: &Json, mine: &Json, theirs: &Json, choices: &Choices) -> Merged {
    let mut merger = Merger::new(choices);
    if base == theirs || mine == theirs {
        return merger.finish(mine.clone());
    } else if base == mine {
        return merger.finish(theirs.clone());
    }
    let files = [base, mine, theirs];
    if let Ok(json) = merger.combine(files) {
        return merger.finish(json);
    }
    let mut merger = Merger::new(choices);
    let subject = "The whole workflow, whose parts can't be told apart. Does each action have a name of its own?";
    let side = merger.ask(subject.to_owned(), Vec::new(), ["All of this", "All of this"].map(str::to_owned));
    merger.finish(files[side].clone())
}

/// Holds the choices, and gathers what there is to ask and to say.
struct Merger<'a> {
    choices: &'a Choices,
    clashes: Vec<Clash>,
    notes: Vec<Note>,
}

impl<'a> Merger<'a> {
    fn new(choices: &'a Choices) -> Self {
        Self { choices, clashes: Vec::new(), notes: Vec::new() }
    }

    fn finish(self, json: Json) -> Merged {
        Merged { json, clashes: self.clashes, notes: self.notes }
    }

    fn combine(&mut self, files: [&Json; 3]) -> Result<Json, Refusal> {
        let comments = files.map(Json::comments);
        let new_comments = |side: usize| comments[side].iter().filter(|comment| !comments[BASE].contains(comment));
        // The result keeps the layout and the comments of one file.
        let has_comments = [MINE, THEIRS].map(|side| new_comments(side).next().is_some());
        let layout = if has_comments == [false, true] { THEIRS } else { MINE };

        let mut versions = names::align(self, files)?;
        let homes = homes::settle(self, &mut versions);
        let json = assembly::assemble(self, &versions, &homes, layout)?;

        self.note_shifts(&versions.outlines, &Outline::of(&json));
        let kept = json.comments();
        for comment in new_comments(MINE).chain(new_comments(THEIRS)).filter(|comment| !kept.contains(comment)) {
            self.note(Vec::new(), format!("This comment is left out: {}", excerpt(comment)));
        }
        Ok(json)
    }

    /// Notes each way in which an action runs differently than on one side, unless the other side made it so.
    fn note_shifts(&mut self, outlines: &[Outline; 3], result: &Outline) {
        let (mut seen, mut unplanned) = (HashSet::new(), Vec::new());
        for (side, other) in [(MINE, THEIRS), (THEIRS, MINE)] {
            let planned: HashSet<_> = shifts(&outlines[BASE], &outlines[other], None).into_iter().collect();
            let found = shifts(&outlines[side], result, None).into_iter();
            unplanned.extend(found.filter(|shift| !planned.contains(shift) && seen.insert(shift.clone())));
        }
        self.notes.extend(describe(&unplanned));
        if outlines[MINE..].iter().all(|outline| outline.triggers().count() < result.triggers().count()) {
            self.note(Vec::new(), "The workflow gets the new triggers of both sides.".to_owned());
        }
    }

    /// Gives the file that was chosen, [`MINE`] or [`THEIRS`].
    fn ask(&mut self, subject: String, actions: Vec<String>, [mine, theirs]: [String; 2]) -> usize {
        self.offer(subject, actions, vec![(Side::Mine, mine), (Side::Theirs, theirs)]).file()
    }

    fn offer(&mut self, subject: String, actions: Vec<String>, options: Vec<(Side, String)>) -> Side {
        let chosen = self.choices.get(&subject).copied().filter(|side| options.iter().any(|option| option.0 == *side));
        match self.clashes.iter_mut().find(|clash| clash.subject == subject) {
            Some(asked) => asked.actions.extend(actions),
            None => self.clashes.push(Clash { subject, actions, options, chosen }),
        }
        chosen.unwrap_or(Side::Mine)
    }

    fn note(&mut self, actions: Vec<String>, text: String) {
        self.notes.push(Note { actions, text });
    }
}

/// The file whose value stands: the one that changed it. None if both did, in different ways.
fn changer<T: PartialEq>([base, mine, theirs]: &[T; 3]) -> Option<usize> {
    if theirs == base || theirs == mine { Some(MINE) } else { (mine == base).then_some(THEIRS) }
}

/// A value as an option shows it.
fn shown(json: Option<&Json>) -> String {
    json.map_or_else(|| "Removed".to_owned(), |json| Json::from(json.to_value()).pretty().to_string().trim().to_owned())
}

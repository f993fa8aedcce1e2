//! How an edit changes when other actions run: after which actions, and after which failures.

use std::collections::HashSet;

use super::formula::{Formula, Formulas};
use super::{Note, Outline, listed};
use crate::Status;
use crate::catalogue::Role;

/// A change to when one action runs.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Shift {
    pub action: String,
    /// Completes a sentence about the action, such as "would also run when 'Get' fails".
    pub effect: String,
}

/// Compares the actions that both outlines have, other than the one that was `moved` and what it holds. Any of those
/// may fail or time out. All the others are taken to succeed, since their own failures are what the edit is about.
pub fn shifts(before: &Outline, after: &Outline, moved: Option<&str>) -> Vec<Shift> {
    let moved = moved.and_then(|name| before.index(name));
    let moved = moved.map_or(0..0, |index| index..index + 1 + before.descendants(index).len());
    let staying = (0..before.nodes.len()).filter(|index| !moved.contains(index) && !before.nodes[*index].is_trigger);
    let pairs: Vec<[usize; 2]> =
        staying.filter_map(|index| Some([index, after.action(&before.nodes[index].name).ok()?])).collect();
    let mut effects = order_effects([before, after], &pairs);
    // With no other links than on success, the order alone decides what a failure skips.
    let links = [before, after].into_iter().flat_map(|outline| &outline.nodes).flat_map(|node| &node.run_after);
    if links.into_iter().any(|(_, statuses)| statuses.iter().ne([Status::Succeeded])) {
        effects.extend(failure_effects([before, after], &pairs));
    }
    effects
        .into_iter()
        .map(|(pair, effect)| Shift { action: after.nodes[pairs[pair][1]].name.clone(), effect })
        .collect()
}

/// A sentence for each effect, naming all the actions that it has.
pub fn describe(shifts: &[Shift]) -> Vec<Note> {
    let mut seen = HashSet::new();
    let effects = shifts.iter().map(|shift| &shift.effect).filter(|effect| seen.insert(*effect));
    let note = |effect: &String| {
        let sharing = shifts.iter().filter(|shift| shift.effect == *effect);
        let actions: Vec<String> = sharing.map(|shift| shift.action.clone()).collect();
        Note { text: format!("{} {effect}.", listed(&actions)), actions }
    };
    effects.map(note).collect()
}

fn order_effects(outlines: [&Outline; 2], pairs: &[[usize; 2]]) -> Vec<(usize, String)> {
    let [before, after] = outlines.map(|outline| {
        let mut rows = vec![Vec::new(); outline.nodes.len()];
        (0..rows.len()).for_each(|index| fill_earlier(outline, index, &mut rows));
        rows
    });
    let mut effects = Vec::new();
    for (pair, &[old, new]) in pairs.iter().enumerate() {
        let (old, new) = (&before[old], &after[new]);
        for (waits, words) in [(true, "would now wait for"), (false, "would no longer wait for")] {
            let changed = pairs.iter().filter(|other| new[other[1]] == waits && old[other[0]] != waits);
            let names: Vec<String> = changed.map(|other| outlines[1].nodes[other[1]].name.clone()).collect();
            effects.extend((!names.is_empty()).then(|| (pair, format!("{words} {}", listed(&names)))));
        }
    }
    effects
}

/// Fills a node's row with whether each node has ended before it starts.
fn fill_earlier(outline: &Outline, index: usize, rows: &mut [Vec<bool>]) {
    if !rows[index].is_empty() {
        return;
    }
    // Filled at once, so that a cycle ends the recursion.
    rows[index] = vec![false; rows.len()];
    let (node, mut row) = (&outline.nodes[index], rows[index].clone());
    for source in node.run_after.iter().map(|link| link.0).chain(node.parent) {
        fill_earlier(outline, source, rows);
        row.iter_mut().zip(&rows[source]).for_each(|(own, inherited)| *own |= inherited);
        if Some(source) != node.parent {
            row[source..=source + outline.descendants(source).len()].fill(true);
        }
    }
    rows[index] = row;
}

fn failure_effects(outlines: [&Outline; 2], pairs: &[[usize; 2]]) -> Vec<(usize, String)> {
    let (mut formulas, mut fallible) = (Formulas::new(), Vec::new());
    let [before, after] = [0, 1].map(|side| {
        let outline = outlines[side];
        let mut pair_of = vec![None; outline.nodes.len()];
        pairs.iter().enumerate().for_each(|(pair, indexes)| pair_of[indexes[side]] = Some(pair));
        let endings = vec![None; outline.nodes.len()];
        let mut run = Run { outline, pair_of, endings, formulas: &mut formulas, fallible: &mut fallible };
        run.branch(Outline::ROOT, Formula::ALWAYS);
        run.endings
    });
    let mut effects = Vec::new();
    for (pair, &[old, new]) in pairs.iter().enumerate() {
        let [old, new] = [before[old], after[new]].map(|ending| ending.unwrap_or_default().runs);
        for (runs, other, words) in [(new, old, "would also run"), (old, new, "would no longer run")] {
            let difference = formulas.unless(runs, other);
            if formulas.is_exhausted() {
                let effect = "may run after other failures than before: the links are too intricate to compare";
                return (0..pairs.len()).map(|pair| (pair, effect.to_owned())).collect();
            }
            let Some(variables) = formulas.example(difference) else { continue };
            let failure = |&variable: &usize| {
                let name = &outlines[1].nodes[pairs[fallible[variable / 2 - 1]][1]].name;
                format!("'{name}' {}", if variables.contains(&(variable - 1)) { "times out" } else { "fails" })
            };
            let failures: Vec<String> = variables.iter().rev().filter(|number| *number % 2 == 0).map(failure).collect();
            let cause = if failures.is_empty() { "nothing fails".to_owned() } else { failures.join(" and ") };
            effects.push((pair, format!("{words} when {cause}")));
        }
    }
    effects
}

/// When an action ends in each way, in terms of which actions would fail if they ran.
#[derive(Clone, Copy, Default)]
struct Ending {
    runs: Formula,
    succeeded: Formula,
    failed: Formula,
    timed_out: Formula,
    /// When it makes its container fail, if nothing runs after it. One that is skipped answers for its predecessors.
    blamed: Formula,
}

/// Every possible run of a workflow at once. All the branches of a container are taken.
struct Run<'a> {
    outline: &'a Outline,
    pair_of: Vec<Option<usize>>,
    endings: Vec<Option<Ending>>,
    formulas: &'a mut Formulas,
    /// The nth pair here has variable 2n for not succeeding, and 2n - 1 for doing so by timing out.
    fallible: &'a mut Vec<usize>,
}

impl Run<'_> {
    /// When the branch fails. Starting from its last actions numbers each chain's variables in a row, which keeps the
    /// formulas small.
    fn branch(&mut self, branch: usize, entered: Formula) -> Formula {
        let outline = self.outline;
        let actions = &outline.branches[branch].actions;
        let awaited: HashSet<usize> =
            actions.iter().flat_map(|&action| &outline.nodes[action].run_after).map(|link| link.0).collect();
        actions.iter().filter(|action| !awaited.contains(action)).fold(Formula::NEVER, |fails, &last| {
            let blamed = self.ending(last, entered).blamed;
            self.formulas.or(blamed, fails)
        })
    }

    fn ending(&mut self, index: usize, entered: Formula) -> Ending {
        if let Some(ending) = self.endings[index] {
            return ending;
        }
        // An action in a cycle never runs.
        self.endings[index] = Some(Ending::default());
        let node = &self.outline.nodes[index];
        let (mut runs, mut inherited_blame) = (entered, Formula::NEVER);
        for &(source, statuses) in &node.run_after {
            let source = self.ending(source, entered);
            let skipped = self.formulas.unless(Formula::ALWAYS, source.runs);
            let ways = Status::RUN_AFTER.into_iter().zip([source.succeeded, source.failed, skipped, source.timed_out]);
            let ways = ways.filter(|(status, _)| statuses.contains(*status));
            let is_met = ways.fold(Formula::NEVER, |is_met, (_, way)| self.formulas.or(way, is_met));
            runs = self.formulas.and(is_met, runs);
            inherited_blame = self.formulas.or(source.blamed, inherited_blame);
        }
        let [goes_wrong, is_late] = self.variables(index);
        let (mut wrong, opened) = (self.formulas.and(goes_wrong, runs), self.formulas.unless(runs, goes_wrong));
        let timed_out = if node.branches.is_empty() { self.formulas.and(is_late, wrong) } else { Formula::NEVER };
        for &branch in &node.branches {
            let fails = self.branch(branch, opened);
            wrong = self.formulas.or(fails, wrong);
        }
        let ending = Ending {
            runs,
            succeeded: self.formulas.unless(runs, wrong),
            failed: self.formulas.unless(wrong, timed_out),
            timed_out,
            blamed: self.formulas.choose(runs, wrong, inherited_blame),
        };
        self.endings[index] = Some(ending);
        ending
    }

    /// A scope fails only through what it holds.
    fn variables(&mut self, index: usize) -> [Formula; 2] {
        let Some(pair) = self.pair_of[index].filter(|_| !self.outline.nodes[index].is(Role::Scope)) else {
            return [Formula::NEVER; 2];
        };
        let position = self.fallible.iter().position(|known| *known == pair).unwrap_or_else(|| {
            self.fallible.push(pair);
            self.fallible.len() - 1
        });
        [2 * position + 2, 2 * position + 1].map(|number| self.formulas.variable(number))
    }
}

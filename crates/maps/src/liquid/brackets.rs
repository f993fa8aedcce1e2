//! Whether a template that is to write JSON has been cut short, as far as the brackets in its own text show.
//!
//! Conditions are not evaluated. The fewest brackets that any way through it leaves open are counted.

use super::parser::{self, Body, Node};
use super::tokens::{Token, Tokens};

/// Where a reader of JSON is.
#[derive(Clone, Copy)]
enum Mode {
    Code,
    Double,
    DoubleEscape,
    Single,
    SingleEscape,
    Slash,
    LineComment,
    Comment,
    CommentStar,
}

const MODES: [Mode; 9] = {
    use Mode::*;
    [Code, Double, DoubleEscape, Single, SingleEscape, Slash, LineComment, Comment, CommentStar]
};
/// What a loop that closes brackets on each round may come to.
const ANY_FEWER: i32 = i32::MIN / 2;

/// The least change in depth from each mode to each other that a stretch can lead to.
#[derive(Clone, Copy)]
struct Change([[Option<i32>; MODES.len()]; MODES.len()]);

/// The ways to a stretch's end, and those that leave it by `break` or `continue`.
struct Ways {
    through: Change,
    out: Change,
}

/// True only if no content can make the template close all that it opens.
pub fn leaves_json_open(text: &str) -> bool {
    let ways = (!may_compute_syntax(text)).then(|| parser::parse("", text).ok()).flatten().and_then(|it| ways(&it));
    ways.is_some_and(|ways| ways.through.or(ways.out).starting_in_code().all(|(_, depth)| depth > 0))
}

/// Whether a tag or an output has a closing bracket or a quote that it might write.
fn may_compute_syntax(text: &str) -> bool {
    let mut tokens = Tokens::new(text);
    loop {
        match tokens.take() {
            Ok(Some(Token::Output(markup) | Token::Tag(_, markup))) => {
                let count = |wanted: &[char]| markup.matches(wanted).count();
                if count(&['}', ']']) > count(&['{', '[']) || count(&['"']) % 2 == 1 {
                    return true;
                }
            }
            Ok(Some(Token::Text(_))) => {}
            end => return end.is_err(),
        }
    }
}

/// None if it can't be told.
fn ways(body: &Body) -> Option<Ways> {
    let mut all = Ways::plain(Change::of_text(""));
    for (_, node) in body {
        all = all.then(&ways_of(node)?);
    }
    Some(all)
}

fn ways_of(node: &Node) -> Option<Ways> {
    let nothing = Change::of_text("");
    let maybe = |body| Some(ways(body)?.or(&Ways::plain(nothing)));
    Some(match node {
        Node::Text(text) => Ways::plain(Change::of_text(text)),
        Node::Output(_) | Node::Cycle(..) | Node::Count(..) => Ways::plain(nothing.or(Change::of_text("0"))),
        Node::Assign(..) => Ways::plain(nothing),
        Node::Capture(_, body) => {
            let captured = ways(body)?;
            let is_neutral = |(mode, depth): (Mode, i32)| depth >= 0 && !matches!(mode, Mode::Double);
            let is_plain = captured.out.starting_in_code().next().is_none();
            (is_plain && captured.through.starting_in_code().all(is_neutral)).then_some(Ways::plain(nothing))?
        }
        Node::Choose(branches) => {
            let may_skip = branches.iter().all(|branch| branch.condition.is_some());
            let skipped = Ways::plain(if may_skip { nothing } else { Change::NEVER });
            branches.iter().try_fold(skipped, |all, branch| Some(all.or(&ways(&branch.body)?)))?
        }
        Node::Case(_, whens, otherwise) => {
            let mut bodies = whens.iter().map(|(_, body)| body).chain([otherwise]);
            bodies.try_fold(Ways::plain(nothing), |all, body| Some(all.then(&maybe(body)?)))?
        }
        Node::IfChanged(body) => maybe(body)?,
        Node::Loop(repeated) => {
            let round = ways(&repeated.body)?;
            Ways::plain(round.through.or(round.out).repeated()).or(&ways(&repeated.otherwise)?)
        }
        Node::Break | Node::Continue => Ways { through: Change::NEVER, out: nothing },
    })
}

impl Ways {
    fn plain(through: Change) -> Self {
        Self { through, out: Change::NEVER }
    }

    fn then(&self, next: &Self) -> Self {
        Self { through: self.through.then(&next.through), out: self.out.or(self.through.then(&next.out)) }
    }

    fn or(&self, other: &Self) -> Self {
        Self { through: self.through.or(other.through), out: self.out.or(other.out) }
    }
}

impl Change {
    const NEVER: Self = Self([[None; MODES.len()]; MODES.len()]);

    fn of_text(text: &str) -> Self {
        let mut change = Self::NEVER;
        for start in MODES {
            let (end, depth) = text.bytes().fold((start, 0), read);
            change.allow(start as usize, end as usize, depth);
        }
        change
    }

    fn allow(&mut self, from: usize, to: usize, depth: i32) {
        let least = &mut self.0[from][to];
        *least = Some(least.map_or(depth, |least| least.min(depth)).max(ANY_FEWER));
    }

    fn starting_at(&self, from: usize) -> impl Iterator<Item = (usize, i32)> + use<> {
        self.0[from].into_iter().enumerate().filter_map(|(to, depth)| Some((to, depth?)))
    }

    fn starting_in_code(&self) -> impl Iterator<Item = (Mode, i32)> + use<> {
        self.starting_at(Mode::Code as usize).map(|(to, depth)| (MODES[to], depth))
    }

    fn or(mut self, other: Self) -> Self {
        for from in 0..MODES.len() {
            other.starting_at(from).for_each(|(to, depth)| self.allow(from, to, depth));
        }
        self
    }

    fn then(&self, next: &Self) -> Self {
        let mut both = Self::NEVER;
        for from in 0..MODES.len() {
            for (between, first) in self.starting_at(from) {
                next.starting_at(between).for_each(|(to, second)| both.allow(from, to, first.saturating_add(second)));
            }
        }
        both
    }

    /// Any number of times.
    fn repeated(self) -> Self {
        // Sixteen rounds are enough to pass through every mode.
        let closed = |change: Self| (0..4).fold(change, |change, _| change.then(&change));
        let mut all = closed(self.or(Self::of_text("")));
        for mode in 0..MODES.len() {
            if all.0[mode][mode].is_some_and(|depth| depth < 0) {
                all.allow(mode, mode, ANY_FEWER);
            }
        }
        closed(all)
    }
}

fn read((mode, depth): (Mode, i32), byte: u8) -> (Mode, i32) {
    use Mode::*;
    let next = match (mode, byte) {
        (Slash, b'/') => LineComment,
        (Slash, b'*') => Comment,
        (Code | Slash, b'{' | b'[') => return (Code, depth + 1),
        (Code | Slash, b'}' | b']') => return (Code, depth - 1),
        (Code | Slash, b'"') | (DoubleEscape, _) => Double,
        (Code | Slash, b'\'') | (SingleEscape, _) => Single,
        (Code, b'/') => Slash,
        (Double, b'\\') => DoubleEscape,
        (Single, b'\\') => SingleEscape,
        (Comment | CommentStar, b'*') => CommentStar,
        (Slash, _) | (Double, b'"') | (Single, b'\'') | (LineComment, b'\r' | b'\n') | (CommentStar, b'/') => Code,
        (CommentStar, _) => Comment,
        _ => mode,
    };
    (next, depth)
}

//! Matches an element's children to its content model. A schema has to say by a child's name alone which particle takes
//! it, so nothing is ever taken back.

use super::{Compositor, Declaration, Particle, Schema, Term, Wildcard};
use crate::error::alternatives;
use crate::xml::{Element, Name};

#[derive(Clone, Copy)]
pub(super) enum Taker<'s> {
    Element(&'s Declaration),
    Wildcard(&'s Wildcard),
}

pub(super) struct Matched<'s> {
    /// What took each child, up to the first that doesn't fit, and whether it could take more than one.
    pub takers: Vec<(Taker<'s>, bool)>,
    /// What is wrong at the child after those, or at the end.
    pub problem: Option<String>,
}

struct Matcher<'s, 'd> {
    schema: &'s Schema,
    /// The names of the children.
    children: Vec<&'d Name>,
    takers: Vec<(Taker<'s>, bool)>,
    /// The particles that had no use for the next child.
    passed: Vec<&'s Particle>,
}

pub(super) fn match_children<'s>(schema: &'s Schema, model: Option<&'s Particle>, parent: Element) -> Matched<'s> {
    let children = parent.children().map(Element::name).collect();
    let mut matcher = Matcher { schema, children, takers: Vec::new(), passed: Vec::new() };
    let is_complete = model.is_none_or(|model| matcher.particle(model, false));
    let next = matcher.next();
    if is_complete && next.is_none() {
        return Matched { takers: matcher.takers, problem: None };
    }

    let mut takers = Vec::new();
    for particle in &matcher.passed {
        particle.find_first(schema, &mut |taker| {
            takers.push(taker);
            false
        });
    }
    let is_namesake =
        |taker: &Taker| matches!(taker, Taker::Element(it) if next.is_some_and(|next| next.local == it.name.local));
    let in_full = takers.iter().any(is_namesake);
    let spell = |name: &Name| if in_full { name.in_full() } else { name.to_string() };
    let mut expected = Vec::new();
    for taker in takers {
        let words = match taker {
            Taker::Element(declaration) if declaration.is_abstract => continue,
            Taker::Element(declaration) => spell(&declaration.name),
            Taker::Wildcard(_) => "an element of a namespace that xs:any allows".to_owned(),
        };
        expected.extend((!expected.contains(&words)).then_some(words));
    }
    let expected = if expected.is_empty() { "nothing more".to_owned() } else { alternatives(expected) };
    let problem = match next {
        Some(next) => format!("{} has the element {} where the schema expects {expected}", parent.name(), spell(next)),
        None => format!("{} ends where the schema expects {expected}", parent.name()),
    };
    Matched { takers: matcher.takers, problem: Some(problem) }
}

impl<'s, 'd> Matcher<'s, 'd> {
    fn next(&self) -> Option<&'d Name> {
        self.children.get(self.takers.len()).copied()
    }

    fn taker(&self, particle: &'s Particle) -> Option<Taker<'s>> {
        let name = self.next().filter(|_| !crate::stop::is_stopped())?;
        particle.find_first(self.schema, &mut |taker| match taker {
            Taker::Element(declaration) => declaration.name == *name,
            Taker::Wildcard(wildcard) => wildcard.allows(name),
        })
    }

    /// Takes all that the particle can, and says whether that was enough.
    fn particle(&mut self, particle: &'s Particle, is_in_repeat: bool) -> bool {
        let repeats = is_in_repeat || particle.max > 1;
        for count in 0..particle.max {
            let Some(taker) = self.taker(particle) else {
                self.passed.push(particle);
                return count >= particle.min || particle.may_be_empty();
            };
            let is_complete = match &particle.term {
                Term::Group(Compositor::Sequence, members) => {
                    members.iter().all(|member| self.particle(member, repeats))
                }
                Term::Group(Compositor::Choice, members) => {
                    let chosen = members.iter().find(|member| self.taker(member).is_some());
                    chosen.is_some_and(|member| self.particle(member, repeats))
                }
                Term::Group(Compositor::All, members) => self.all(members, repeats),
                Term::Element(_) | Term::Any(_) => {
                    self.takers.push((taker, repeats));
                    self.passed.clear();
                    true
                }
            };
            if !is_complete {
                return false;
            }
        }
        true
    }

    fn all(&mut self, members: &'s [Particle], repeats: bool) -> bool {
        let mut left: Vec<_> = members.iter().collect();
        while let Some(position) = left.iter().position(|member| self.taker(member).is_some()) {
            if !self.particle(left.remove(position), repeats) {
                return false;
            }
        }
        self.passed.extend(&left);
        left.iter().all(|member| member.may_be_empty())
    }
}

impl Particle {
    fn may_be_empty(&self) -> bool {
        match &self.term {
            _ if self.min == 0 => true,
            Term::Group(Compositor::Choice, members) => members.is_empty() || members.iter().any(Self::may_be_empty),
            Term::Group(_, members) => members.iter().all(Self::may_be_empty),
            Term::Element(_) | Term::Any(_) => false,
        }
    }

    /// Searches what could take the particle's first element.
    fn find_first<'s>(&'s self, schema: &'s Schema, fits: &mut dyn FnMut(Taker<'s>) -> bool) -> Option<Taker<'s>> {
        match &self.term {
            _ if self.max == 0 => None,
            Term::Element(id) => schema.candidates(*id).map(Taker::Element).find(|taker| fits(*taker)),
            Term::Any(wildcard) => Some(Taker::Wildcard(wildcard)).filter(|taker| fits(*taker)),
            Term::Group(compositor, members) => {
                for member in members.iter() {
                    let found = member.find_first(schema, fits);
                    if found.is_some() || (*compositor == Compositor::Sequence && !member.may_be_empty()) {
                        return found;
                    }
                }
                None
            }
        }
    }
}

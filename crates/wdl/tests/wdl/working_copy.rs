//! A draft among other people's publications.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use serde_json::json;
use wdl::Json;
use wdl::edit::{self, Choices, Merged, Outline, Published, WorkingCopy};

use crate::scribe::{actions, chain, file, get, restructure, set};
use crate::timing::precedes;

fn version(number: usize, json: &Json) -> Published {
    Published { version: number.to_string(), json: json.clone() }
}

fn with_body(json: &Json, action: &str, body: &str) -> Json {
    set(json, action, "/inputs/body", body.into())
}

fn bodies(copy: &WorkingCopy) -> [String; 2] {
    ["A", "B"].map(|action| get(&copy.state().json, action, "/inputs/body").as_str().unwrap_or_default().to_owned())
}

/// A copy of version 1, and a version 2 in which a colleague has changed B.
fn opened() -> (WorkingCopy, Json, Published) {
    let first = chain(&["A", "B"]);
    let second = version(2, &with_body(&first, "B", "theirs"));
    (WorkingCopy::open(Some(version(1, &first)), None).unwrap(), first, second)
}

#[test]
fn a_typo_in_the_code_holds_the_base_back() {
    let (mut copy, first, second) = opened();
    let typed = with_body(&first, "A", "mine").to_string();
    copy.type_code(&format!("{typed}}}"));
    copy.observe(Some(second));
    assert!(copy.is_behind());
    copy.type_code(&typed);
    assert!(copy.publication().is_none());
    copy.accept_latest("2", &first, &Choices::new());
    assert_eq!(bodies(&copy), ["mine", "theirs"]);
}

#[test]
fn mending_a_typo_keeps_the_work_done_since_or_asks() {
    let (mut copy, first, _) = opened();
    copy.type_code("{");
    copy.edit(with_body(&first, "B", "canvas"), None);
    copy.type_code(&with_body(&first, "B", "code").to_string());
    assert_eq!(bodies(&copy), ["", "canvas"]);
    let clash = copy.merge_code(&Choices::new()).unwrap().clashes.remove(0);
    let mut chosen = copy.clone();
    chosen.accept_code(&[(clash.subject, edit::Side::Mine)].into());
    assert_eq!(bodies(&chosen), ["", "code"]);

    copy.type_code(&with_body(&first, "A", "code").to_string());
    assert_eq!((bodies(&copy), &copy.state().unparsed), (["code", "canvas"].map(String::from), &None));
}

#[test]
fn undoing_a_merge_a_discard_or_an_overruling_brings_the_old_base_back() {
    let steps: [fn(&mut WorkingCopy, &Json); 3] = [
        |copy, base| copy.accept_latest("2", base, &Choices::new()),
        |copy, _| copy.discard(),
        |copy, _| copy.overrule("2"),
    ];
    for step in steps {
        let (mut copy, first, second) = opened();
        copy.edit(with_body(&first, "A", "mine"), None);
        copy.observe(Some(second));
        step(&mut copy, &first);
        assert!(!copy.is_behind());
        copy.undo();
        assert!(copy.is_behind() && copy.publication().is_none());
        assert_eq!(bodies(&copy), ["mine", ""]);
    }
}

#[test]
fn a_choice_holds_only_for_the_version_that_was_shown() {
    let (mut copy, first, second) = opened();
    copy.edit(with_body(&first, "A", "mine"), None);
    copy.observe(Some(version(3, &second.json)));
    copy.overrule("2");
    copy.accept_latest("2", &first, &Choices::new());
    assert!(copy.is_behind());
}

#[test]
fn undo_after_publishing_makes_an_ordinary_draft_and_a_deletion_is_told_from_a_new_draft() {
    let (mut copy, first, _) = opened();
    copy.edit(with_body(&first, "A", "mine"), None);
    let sent = copy.publication().unwrap();
    copy.published(&sent, version(2, &sent.json));
    assert!(!copy.is_draft());
    copy.undo();
    assert_eq!(copy.publication().map(|it| (it.json, it.replaces)), Some((first, Some("2".into()))));
    copy.observe(None);
    assert!(copy.is_deleted() && copy.publication().unwrap().replaces.is_none());
}

#[test]
fn a_correction_outlasts_a_publication_that_lands_without_a_reply() {
    let (mut copy, first, _) = opened();
    copy.edit(with_body(&first, "A", "slip"), None);
    let sent = copy.publication().unwrap();
    copy.sent(sent.clone());
    copy.undo();
    assert!(copy.has_work());
    let (own, later) = (version(2, &sent.json), version(3, &with_body(&sent.json, "B", "theirs")));

    let mut reopened = WorkingCopy::open(Some(later), Some(copy.state().clone())).unwrap();
    reopened.restore_unanswered(copy.unanswered());
    reopened.settle_unanswered([own.clone()]);
    reopened.accept_latest("3", &reopened.base_json().unwrap().clone(), &Choices::new());
    assert_eq!(bodies(&reopened), ["", "theirs"]);

    let mut refused = copy.clone();
    refused.refused(&sent);
    assert!(!refused.has_work());

    copy.observe(Some(own));
    assert_eq!(copy.publication().map(|it| (it.json, it.replaces)), Some((first, Some("2".into()))));
    assert!(copy.unanswered().is_empty());
}

#[test]
fn a_deleted_workflow_is_work_only_once_it_is_changed() {
    let (mut copy, first, _) = opened();
    copy.observe(None);
    assert!(!copy.has_work() && copy.publication().is_some());
    copy.edit(with_body(&first, "A", "mine"), None);
    assert!(copy.has_work());
    copy.discard();
    assert!(!copy.has_work());
}

/// Something that is true of a workflow: which aspect, of which marked actions.
type Fact = (String, Vec<String>);

fn mark(outline: &Outline, index: usize) -> String {
    outline.nodes[index].text("/description").unwrap().to_owned()
}

fn facts(json: &Json) -> BTreeMap<Fact, String> {
    let (outline, mut facts) = (Outline::of(json), BTreeMap::new());
    for index in actions(&outline) {
        let (node, own) = (&outline.nodes[index], mark(&outline, index));
        let mut state = |aspect: &str, value: String| facts.insert((aspect.to_owned(), vec![own.clone()]), value);
        assert_eq!(state("name", node.name.clone()), None, "{} is there twice in {json}", node.name);
        let place = |parent| format!("{} {:?}", mark(&outline, parent), outline.branches[node.branch].caption);
        state("place", node.parent.map(place).unwrap_or_default());
        for field in ["/inputs/body", "/inputs/cookie", "/inputs/variables/0/value", "/inputs/variables/1/value"] {
            node.get(field).into_iter().for_each(|value| _ = state(field, value.to_string()));
        }
        assert!(!outline.upstream(index).contains(&index), "{} is in a cycle in {json}", node.name);
        assert_eq!(node.run_after.len(), node.get("/runAfter").map_or(0, |links| links.members().count()), "{json}");
        for other in actions(&outline) {
            let marks = vec![own.clone(), mark(&outline, other)];
            facts.insert(("waits".into(), marks.clone()), precedes(&outline, other, index).to_string());
            let link = node.run_after.iter().find(|link| link.0 == other);
            facts.extend(link.map(|link| (("statuses".into(), marks), format!("{:?}", link.1))));
        }
    }
    facts
}

/// The facts that differ. Those of an action that came or went are summed up in its name.
fn changed(old: &Json, new: &Json) -> BTreeSet<Fact> {
    let (old, new) = (facts(old), facts(new));
    let differs = |fact: &&Fact| match (old.get(*fact), new.get(*fact)) {
        (Some(old), Some(new)) => old != new,
        _ => fact.0 == "name",
    };
    old.keys().chain(new.keys()).filter(differs).cloned().collect()
}

/// What one person has had a say in, each with the versions that they knew of then.
#[derive(Default)]
struct Say {
    made: BTreeMap<Fact, BTreeSet<usize>>,
    shown: BTreeMap<String, BTreeSet<usize>>,
}

impl Say {
    /// Whether the person may change a fact that someone last changed in version `since`. They may if they changed it, or
    /// were shown its actions, knowing its present value, even if that has been another in between.
    fn covers(&self, fact: &Fact, since: usize, versions: &[Json]) -> bool {
        let value = |version: usize| facts(&versions[version]).remove(fact);
        let knew = |&version: &usize| version >= since || value(version) == value(versions.len() - 1);
        self.made.get(fact).into_iter().chain(fact.1.iter().filter_map(|mark| self.shown.get(mark))).flatten().any(knew)
    }

    fn show(&mut self, names: Vec<String>, files: &[&Json], version: usize) {
        for outline in files.iter().map(|json| Outline::of(json)) {
            for index in names.iter().filter_map(|name| outline.index(name)) {
                self.shown.entry(mark(&outline, index)).or_default().insert(version);
            }
        }
    }
}

fn random_edit(random: &mut Rng, json: &Json) -> Option<Json> {
    let outline = Outline::of(json);
    let node = &outline.nodes[random.choice(actions(&outline))?];
    let value = json!(random.u32(..));
    match random.u8(..10) {
        0 => edit::rename(json, &node.name, &format!("Named{}", random.u8(..40))).ok().map(|edited| edited.json),
        1..=4 if node.type_name == "Http" => {
            Some(set(json, &node.name, ["/inputs/body", "/inputs/cookie"][random.usize(..2)], value))
        }
        1..=4 if node.type_name == "InitializeVariable" => {
            Some(set(json, &node.name, &format!("/inputs/variables/{}/value", random.usize(..2)), value))
        }
        _ => restructure(random, json, 10).outcome.ok().map(|edited| edited.json),
    }
}

/// Chooses at random until no clash is open. Gives the choices, and the actions that were named on the way.
///
/// An action that was renamed, rewritten and moved can't be recognised. It may then be there twice only because the
/// person chose to keep it, and a person who sees that gives the merge up.
fn settle(random: &mut Rng, merge: impl Fn(&Choices) -> Merged) -> Option<(Choices, Merged, Vec<String>)> {
    let (mut choices, mut merged) = (Choices::new(), merge(&Choices::new()));
    while let Some(open) = merged.clashes.iter().find(|clash| clash.chosen.is_none()) {
        assert!(!open.subject.contains("whole workflow"), "the merge gave up");
        choices.insert(open.subject.clone(), random.choice(&open.options).unwrap().0);
        merged = merge(&choices);
    }
    let clashing = merged.clashes.iter().flat_map(|clash| clash.actions.clone());
    let named: Vec<String> = clashing.chain(merged.notes.iter().flat_map(|note| note.actions.clone())).collect();
    let (outline, mut names) = (Outline::of(&merged.json), BTreeMap::new());
    for index in actions(&outline) {
        let name = &outline.nodes[index].name;
        if let Some(other) = names.insert(mark(&outline, index), name) {
            assert!(named.contains(name) || named.contains(other), "{name} and {other} are one action: {merged:#?}");
            return None;
        }
    }
    Some((choices, merged, named))
}

/// The server's versions, numbered from 0, and the version in which each fact last changed.
struct Server {
    versions: Vec<Json>,
    changed_in: BTreeMap<Fact, usize>,
}

struct Person {
    copy: WorkingCopy,
    say: Say,
}

impl Person {
    fn number(version: Option<&String>) -> usize {
        version.unwrap().parse().unwrap()
    }

    fn note_edit(&mut self, old: &Json, new: &Json) {
        let base = Self::number(self.copy.state().base.as_ref());
        for fact in changed(old, new) {
            self.say.made.entry(fact).or_default().insert(base);
        }
    }

    /// Gives a word for what was done, if anything was.
    fn act(&mut self, random: &mut Rng, server: &mut Server) -> Option<&'static str> {
        let state = self.copy.state().clone();
        let latest = self.copy.latest().unwrap().clone();
        let (base, known) = (Self::number(state.base.as_ref()), Self::number(Some(&latest.version)));
        match random.u8(..40) {
            0..=12 => {
                let edited = random_edit(random, &state.json)?;
                self.note_edit(&state.json, &edited);
                self.copy.edit(edited, None);
                Some("edit")
            }
            step @ 13..=16 => {
                if step == 16 {
                    self.copy.redo()
                } else {
                    self.copy.undo()
                };
                Some("undo")
            }
            17 => {
                self.copy.discard();
                Some("discard")
            }
            18 | 19 if state.unparsed.is_none() => {
                let typed = random_edit(random, &state.json)?;
                self.note_edit(&state.json, &typed);
                self.copy.type_code(&format!("{typed}}}"));
                Some("typo")
            }
            18..=21 => {
                let typed = Json::parse(state.unparsed?.text.strip_suffix('}')?).ok()?;
                self.copy.type_code(&typed.to_string());
                if self.copy.state().unparsed.is_some() {
                    let (choices, merged, named) = settle(random, |choices| self.copy.merge_code(choices).unwrap())?;
                    self.say.show(named, &[&typed, &state.json, &merged.json], base);
                    self.copy.accept_code(&choices);
                }
                Some("mend")
            }
            22..=26 => {
                self.copy.observe(Some(version(server.versions.len() - 1, server.versions.last()?)));
                Some("news")
            }
            27 if self.copy.is_behind() => {
                let listed = edit::differences(&server.versions[base], &latest.json).into_iter();
                let names = listed.flat_map(|difference| [difference.old, difference.new]).flatten().collect();
                self.say.show(names, &[&server.versions[base], &latest.json], known);
                // The list names the action that was relinked, and not all that wait for it or are inside it.
                for fact in changed(&server.versions[base], &latest.json).into_iter().filter(|fact| fact.0 == "waits") {
                    self.say.made.entry(fact).or_default().insert(known);
                }
                self.copy.overrule(&latest.version);
                Some("overrule")
            }
            _ if self.copy.is_behind() => {
                let base = &server.versions[base];
                let (choices, merged, named) =
                    settle(random, |choices| self.copy.merge_latest(base, choices).unwrap())?;
                self.say.show(named, &[&state.json, &latest.json, &merged.json], known);
                self.copy.accept_latest(&latest.version, base, &choices);
                let (kept, theirs) = (changed(&state.json, &merged.json), changed(base, &latest.json));
                for fact in changed(base, &state.json).intersection(&kept).filter(|fact| !theirs.contains(*fact)) {
                    let is_shown =
                        fact.1.iter().any(|mark| self.say.shown.get(mark).is_some_and(|at| at.contains(&known)));
                    assert!(
                        is_shown,
                        "own {fact:?} was lost unseen: {base} {} {} {merged:#?}",
                        state.json, latest.json
                    );
                }
                Some(if merged.clashes.is_empty() { "merge" } else { "clash" })
            }
            _ => self.publish(server),
        }
    }

    fn publish(&mut self, server: &mut Server) -> Option<&'static str> {
        let (sent, number) = (self.copy.publication()?, server.versions.len());
        if Self::number(sent.replaces.as_ref()) != number - 1 {
            return Some("refusal");
        }
        let replaced = server.versions.last()?;
        for fact in changed(replaced, &sent.json) {
            if let Some(since) = server.changed_in.insert(fact.clone(), number) {
                assert!(
                    self.say.covers(&fact, since, &server.versions),
                    "{fact:?} of version {since} was lost unseen: {replaced} {}",
                    sent.json
                );
            }
            // The person may undo their own publication.
            self.say.made.entry(fact).or_default().insert(number);
        }
        server.versions.push(sent.json.clone());
        self.copy.published(&sent, version(number, &sent.json));
        Some("publication")
    }
}

/// `MERGE_SEEDS=2000` tries more.
#[test]
fn between_two_editors_no_published_change_is_lost_unless_its_loss_was_shown() {
    let mut done = BTreeMap::new();
    for seed in 0..std::env::var("MERGE_SEEDS").map_or(500, |count| count.parse().unwrap()) {
        println!("seed {seed}");
        let mut random = Rng::with_seed(seed);
        let variables =
            json!([{ "name": "a", "type": "integer", "value": 1 }, { "name": "b", "type": "integer", "value": 2 }]);
        let mut first = file(
            json!({ "Init": { "type": "InitializeVariable", "description": "init", "inputs": { "variables": variables } } }),
        );
        for _ in 0..8 {
            first = restructure(&mut random, &first, 10).outcome.map_or(first, |edited| edited.json);
        }
        let mut people = [(); 2]
            .map(|()| Person { copy: WorkingCopy::open(Some(version(0, &first)), None).unwrap(), say: Say::default() });
        let mut server = Server { versions: vec![first], changed_in: BTreeMap::new() };
        for _ in 0..100 {
            let word = people[random.usize(..2)].act(&mut random, &mut server);
            *done.entry(word.unwrap_or("nothing")).or_insert(0) += 1;
        }
    }
    for word in ["edit", "undo", "discard", "typo", "mend", "overrule", "merge", "clash", "refusal", "publication"] {
        assert!(done.get(word) > Some(&20), "{done:?}");
    }
}

//! Random edits, checked against a model of references that shares no code with the validator.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use serde_json::json;
use wdl::edit::{self, Edited, History, InsertionPoint, Node, Outline, Refusal};
use wdl::syntax::{self, quote};
use wdl::{Environment, Json, Severity, Status};

use crate::scribe::{actions, random_place};

const START: &str = "{\r\n\t\"definition\": { // As people save it.\r\n\t\t\"triggers\": {\"Start\": {\"type\": \"request\"}},\r\n\
    \t\t\"actions\": {\r\n\t\t\t\"First\": {\"type\": \"compose\", \"inputs\": 1.50, \"description\": \"first\"},\r\n\t\t}\r\n\t}\r\n}";
const NAMES: [&str; 5] = ["Step", "It's", "a/b~c", "Größe", "Get_(all)"];

/// Its description is a mark that no edit changes. A Compose reads the action that it follows.
fn random_action(random: &mut Rng, place: &InsertionPoint) -> Json {
    let reference = place.after.as_deref().map(|name| format!("@actions({})", quote(name)));
    let mut action = match random.u8(..6) {
        0 => json!({ "type": "Scope", "actions": {} }),
        1 => json!({ "type": "If", "expression": "@true", "actions": {} }),
        2 => json!({ "type": "Foreach", "foreach": "@triggerBody()", "actions": {} }),
        _ => json!({ "type": "Compose", "inputs": reference }),
    };
    action["description"] = random.u64(..).to_string().into();
    action.into()
}

fn random_edit(random: &mut Rng, file: &Json) -> (&'static str, Result<Edited, Refusal>) {
    let outline = Outline::of(file);
    let place = random_place(random, &outline);
    let [one, other] =
        [(); 2].map(|()| random.choice(actions(&outline)).map_or_else(String::new, |i| outline.nodes[i].name.clone()));
    let neighbour = place.after.clone().unwrap_or_default();
    let sibling = outline.node(&one).and_then(|node| random.choice(&outline.branches[node.branch].actions));
    let sibling = sibling.map_or_else(String::new, |&index| outline.nodes[index].name.clone());
    let name = NAMES[random.usize(..NAMES.len())];
    let statuses = Status::RUN_AFTER.into_iter().filter(|_| random.bool()).collect();
    match random.u8(..14) {
        0 | 1 => ("move", edit::move_to(file, &one, &place)),
        2 | 3 => ("rename", edit::rename(file, &one, &format!("{name}{}", random.u8(..9)))),
        4 => ("delete", edit::delete(file, &[one])),
        5 => ("wrap", edit::wrap(file, &[neighbour, place.before.unwrap_or(one)])),
        6 => ("connect", edit::connect(file, &sibling, &one)),
        7 => ("statuses", edit::set_statuses(file, &neighbour, &place.before.unwrap_or(one), statuses)),
        8 if outline.nodes.len() < 25 => {
            ("paste", edit::copy(file, &[one, other]).and_then(|copy| edit::paste(file, &place, &copy)))
        }
        _ => ("insert", edit::insert(file, &place, name, &random_action(random, &place))),
    }
}

/// The name that a Compose reads.
fn reference(node: &Node) -> Option<String> {
    let expression = syntax::parse(node.text("/inputs")?.strip_prefix('@')?).unwrap();
    let mut name = None;
    expression.walk(&mut |part| name = part.as_str().map(str::to_owned));
    name
}

/// Whether the target, or a container of it, comes before the reader or a container of the reader.
fn can_see(outline: &Outline, reader: usize, target: usize) -> bool {
    let outwards = |index| std::iter::successors(Some(index), |&index: &usize| outline.nodes[index].parent);
    outwards(reader).any(|around| outwards(target).any(|holder| outline.upstream(around).contains(&holder)))
}

fn broken_readers(outline: &Outline) -> BTreeSet<String> {
    let is_broken = |&reader: &usize| {
        reference(&outline.nodes[reader])
            .is_some_and(|name| !outline.index(&name).is_some_and(|target| can_see(outline, reader, target)))
    };
    actions(outline).into_iter().filter(is_broken).map(|reader| outline.nodes[reader].name.clone()).collect()
}

/// For each reader's position in the file, the mark of what it reads.
fn targets(outline: &Outline) -> BTreeMap<usize, String> {
    let target = |reader: usize| {
        Some((reader, outline.node(&reference(&outline.nodes[reader])?)?.text("/description")?.to_owned()))
    };
    actions(outline).into_iter().filter_map(target).collect()
}

fn assert_sound_graph(outline: &Outline) {
    for index in actions(outline) {
        let node = &outline.nodes[index];
        assert_eq!(outline.index(&node.name), Some(index), "{} is not unique", node.name);
        assert!(!outline.upstream(index).contains(&index), "{} is in a cycle", node.name);
        let links = node.get("/runAfter").map_or(0, |links| links.members().count());
        assert_eq!(node.run_after.len(), links, "{} waits for an action that is not its sibling", node.name);
    }
}

#[test]
fn random_edits_keep_the_graph_sound_report_what_they_break_and_can_be_undone() {
    let mut made = BTreeMap::new();
    let mut breakages = 0;
    for seed in 0..40 {
        println!("seed {seed}");
        let mut random = Rng::with_seed(seed);
        let mut history = History::new(Json::parse(START).unwrap());
        for _ in 0..40 {
            let before = Outline::of(history.present());
            let (kind, Ok(Edited { json, .. })) = random_edit(&mut random, history.present()) else { continue };
            *made.entry(kind).or_insert(0) += 1;
            let (source, after) = (json.to_string(), Outline::of(&json));
            assert_eq!(Json::parse(&source).unwrap().to_value(), json.to_value());
            assert_sound_graph(&after);

            let problems = wdl::compile(&source, &Environment::default()).problems.into_iter();
            let reported: BTreeSet<_> =
                problems.filter(|p| p.severity == Severity::Error).filter_map(|p| p.action).collect();
            let broken = broken_readers(&after);
            assert!(broken.is_subset(&reported), "after {kind}: {broken:?} against {reported:?} in {source}");
            breakages += broken.len();
            if matches!(kind, "move" | "rename") {
                assert_eq!(after.nodes.len(), before.nodes.len());
            }
            if kind == "delete" && !edit::may_be_missed(&before, &json) {
                assert!(broken.is_subset(&broken_readers(&before)), "{source}");
            }
            if kind == "rename" {
                let now = targets(&after);
                assert!(targets(&before).iter().all(|(reader, mark)| now.get(reader) == Some(mark)), "{source}");
            }
            history.record(json, None);
        }
        let last = history.present().to_string();
        while history.can_undo() {
            history.undo();
        }
        assert_eq!(history.present().to_string(), START);
        while history.can_redo() {
            history.redo();
        }
        assert_eq!(history.present().to_string(), last);
    }
    assert!(made.len() == 8 && made.values().all(|&count| count > 10) && breakages > 100, "{made:?}, {breakages}");
}

//! What an edit does to the actions that it doesn't touch.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use serde_json::json;
use wdl::edit::{self, InsertionPoint, Outline, Refusal};
use wdl::{Json, Status, StatusSet};

use crate::scribe::{Restructuring, actions, behind, chain, delete, file, get, handle, links, restructure};

fn said(before: &Json, after: &Json, moved: Option<&str>) -> Vec<String> {
    let shifts = edit::shifts(&Outline::of(before), &Outline::of(after), moved);
    edit::describe(&shifts).into_iter().map(|note| note.text).collect()
}

#[test]
fn a_handler_moves_with_its_action() {
    let before = handle(&chain(&["A", "B", "C"]), "A", "H");
    let after = edit::move_to(&before, "A", &behind(&before, "C")).unwrap().json;
    assert_eq!(links(&after), "A<C B C<B H<A!");
    assert_eq!(said(&before, &after, Some("A")), ["'H' would now wait for 'B' and 'C'."]);
}

#[test]
fn the_handler_of_a_deleted_first_action_stays_a_handler_and_the_designer_says_of_what() {
    let before = handle(&chain(&["A", "B"]), "A", "H");
    let after = delete(&before, "A");
    assert_eq!(links(&after), "B H<B!");
    assert_eq!(said(&before, &after, None), ["'H' would now wait for 'B'.", "'H' would also run when 'B' fails."]);
}

#[test]
fn a_handler_is_never_left_to_run_every_time() {
    let alone = handle(&chain(&["A"]), "A", "H");
    let stranded = Err(Refusal::StrandsHandler { handler: "H".into(), action: "A".into() });
    assert_eq!(edit::delete(&alone, &["A".into()]), stranded);
    assert_eq!(edit::move_to(&alone, "A", &behind(&alone, "H")), stranded);
    assert_eq!(links(&edit::delete(&alone, &["A".into(), "H".into()]).unwrap().json), "");

    let joined = edit::connect(&handle(&chain(&["A", "B"]), "B", "H"), "A", "H").unwrap().json;
    assert_eq!(links(&delete(&joined, "B")), "A H<A!");
}

#[test]
fn a_link_outlasts_a_moment_with_no_status() {
    let bare = edit::set_statuses(&chain(&["A", "B"]), "A", "B", StatusSet::default()).unwrap().json;
    assert_eq!(get(&bare, "B", "/runAfter"), json!({ "A": [] }));
    let ticked = edit::set_statuses(&bare, "A", "B", [Status::Failed].into_iter().collect()).unwrap().json;
    assert_eq!(get(&ticked, "B", "/runAfter"), json!({ "A": ["Failed"] }));
}

#[test]
fn a_scope_widens_a_handler_and_a_branch_beside_one_fails_its_scope() {
    let before = handle(&chain(&["A", "B"]), "B", "H");
    let wrapped = edit::wrap(&before, &["A".into(), "B".into()]).unwrap().json;
    assert_eq!(said(&before, &wrapped, None), ["'H' would also run when 'A' fails."]);

    let before = handle(&edit::wrap(&chain(&["A", "Next"]), &["A".into()]).unwrap().json, "A", "H");
    let place = InsertionPoint { before: None, ..behind(&before, "A") };
    let after = edit::insert(&before, &place, "B", &json!({ "type": "Compose" }).into()).unwrap().json;
    assert_eq!(said(&before, &after, None), ["'Next' would no longer run when 'A' fails."]);
}

#[test]
fn the_largest_workflow_is_compared_exactly() {
    let step = |index: usize| json!({ "type": "Http", "runAfter": { format!("S{}", index - 1): ["Succeeded"] } });
    let mut steps: serde_json::Map<_, _> = (1..500).map(|index| (format!("S{index}"), step(index))).collect();
    steps.insert("S0".into(), json!({ "type": "Http" }));
    let before = handle(&file(json!({ "Try": { "type": "Scope", "actions": steps } })), "Try", "Catch");
    assert_eq!(said(&before, &delete(&before, "S250"), None), [""; 0]);
}

/// Runs a branch by Azure's rules, with the given actions going wrong, and says whether it failed.
fn simulate(outline: &Outline, branch: usize, wrong: &BTreeMap<&str, Status>, ran: &mut BTreeSet<String>) -> bool {
    let mut members = outline.branches[branch].actions.clone();
    members.sort_by_key(|&index| outline.upstream(index).len());
    let mut ended: BTreeMap<usize, Status> = BTreeMap::new();
    for &index in &members {
        let node = &outline.nodes[index];
        let mut status = Status::Skipped;
        if node.run_after.iter().all(|(source, statuses)| statuses.contains(ended[source])) {
            ran.insert(node.name.clone());
            status = wrong.get(node.name.as_str()).copied().unwrap_or_else(|| {
                let failures = node.branches.iter().filter(|&&inner| simulate(outline, inner, wrong, ran)).count();
                if failures > 0 { Status::Failed } else { Status::Succeeded }
            });
        }
        ended.insert(index, status);
    }
    let mut last: Vec<usize> =
        members.into_iter().filter(|&index| outline.successors(index).next().is_none()).collect();
    while let Some(index) = last.pop() {
        match ended[&index] {
            Status::Skipped => last.extend(outline.nodes[index].run_after.iter().map(|link| link.0)),
            Status::Succeeded => {}
            _ => return true,
        }
    }
    false
}

/// Whether `one` has ended before `other` starts.
pub fn precedes(outline: &Outline, one: usize, other: usize) -> bool {
    let outwards = |index| std::iter::successors(Some(index), |&index: &usize| outline.nodes[index].parent);
    outwards(other).any(|around| outwards(one).any(|holder| outline.upstream(around).contains(&holder)))
}

/// Those of `untouched` that wait for other ones than before, or run differently for some set of failures among them.
fn really_shifted(outlines: [&Outline; 2], untouched: &[&str]) -> BTreeSet<String> {
    let waits =
        |name: &str, other: &str| outlines.map(|it| precedes(it, it.index(other).unwrap(), it.index(name).unwrap()));
    let is_reordered = |name: &&&str| untouched.iter().any(|other| waits(name, other)[0] != waits(name, other)[1]);
    let mut shifted: BTreeSet<String> = untouched.iter().filter(is_reordered).map(|name| (*name).to_owned()).collect();
    let mut scenarios = vec![BTreeMap::new()];
    for &name in untouched {
        let ways: &[Status] = match outlines[0].node(name).unwrap().type_name.as_str() {
            "Scope" => &[],
            "If" => &[Status::Failed],
            _ => &[Status::Failed, Status::TimedOut],
        };
        for index in 0..scenarios.len() {
            for &way in ways {
                scenarios.push(scenarios[index].clone().into_iter().chain([(name, way)]).collect());
            }
        }
    }
    for wrong in &scenarios {
        let [before, after] = outlines.map(|outline| {
            let mut ran = BTreeSet::new();
            simulate(outline, Outline::ROOT, wrong, &mut ran);
            ran
        });
        shifted.extend(before.symmetric_difference(&after).filter(|name| untouched.contains(&name.as_str())).cloned());
    }
    shifted
}

#[test]
fn no_edit_changes_when_an_untouched_action_runs_unless_the_designer_says_so() {
    let (mut silent, mut announced) = (BTreeMap::new(), BTreeMap::new());
    for seed in 0..60 {
        let (mut random, mut json) = (Rng::with_seed(seed), file(json!({})));
        for _ in 0..40 {
            let Restructuring { kind, action, outcome: Ok(edited) } = restructure(&mut random, &json, 6) else {
                continue;
            };
            let (before, after) = (Outline::of(&json), Outline::of(&edited.json));
            let moved = (kind == "move").then_some(action.as_str());
            let is_moved =
                |name: &str| moved == Some(name) || before.ancestors(name).iter().any(|it| moved == Some(&it.name));
            let names = actions(&before).into_iter().map(|index| before.nodes[index].name.as_str());
            let untouched: Vec<&str> = names.filter(|name| after.index(name).is_some() && !is_moved(name)).collect();

            let shifted = really_shifted([&before, &after], &untouched);
            let said = edit::describe(&edit::shifts(&before, &after, moved)).into_iter().flat_map(|note| note.actions);
            assert_eq!(
                said.collect::<BTreeSet<_>>(),
                shifted,
                "seed {seed}: {kind} {action} in {json} gives {}",
                edited.json
            );
            if matches!(kind, "move" | "delete") {
                let is_handler = |outline: &Outline, name: &&str| outline.node(name).unwrap().handles_failure();
                let starts_at_once = |name: &&str| after.node(name).unwrap().run_after.is_empty();
                assert!(!untouched.iter().any(|name| is_handler(&before, name) && starts_at_once(name)), "seed {seed}");
            }
            *(if shifted.is_empty() { &mut silent } else { &mut announced }).entry(kind).or_insert(0) += 1;
            json = edited.json;
        }
    }
    for kind in ["move", "delete", "wrap", "connect", "statuses"] {
        assert!(silent.get(kind) > Some(&20) && announced.get(kind) > Some(&0), "{silent:?} {announced:?}");
    }
}

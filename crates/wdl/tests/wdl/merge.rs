//! Merging and comparing workflows.

use serde_json::{Value, json};
use wdl::Json;
use wdl::edit::{self, Change, Choices, Merged, Outline, Side};

use crate::scribe::{behind, call, chain, delete, file, get, handle, insert, links, set};

fn rename(json: &Json, old: &str, new: &str) -> Json {
    edit::rename(json, old, new).unwrap().json
}

fn wrap(json: &Json, name: &str) -> Json {
    edit::wrap(json, &[name.to_owned()]).unwrap().json
}

/// The merge asks nothing and says nothing, and is the same whichever side makes it.
#[track_caller]
fn plain(base: &Json, mine: &Json, theirs: &Json) -> Json {
    let [one, other] =
        [(mine, theirs), (theirs, mine)].map(|it| edit::merge_workflows(base, it.0, it.1, &Choices::new()));
    assert!(one.is_plain() && other.is_plain(), "{one:#?} {other:#?}");
    assert_eq!(links(&one.json), links(&other.json));
    one.json
}

/// The merge has one clash, with these words in it. Gives the result of each option.
#[track_caller]
fn outcomes(base: &Json, mine: &Json, theirs: &Json, words: &str) -> Vec<Merged> {
    let open = edit::merge_workflows(base, mine, theirs, &Choices::new());
    let [clash] = &open.clashes[..] else { panic!("expected one clash: {open:#?}") };
    assert!(clash.subject.contains(words) && !open.is_settled(), "{clash:?}");
    let choose = |side: Side| edit::merge_workflows(base, mine, theirs, &[(clash.subject.clone(), side)].into());
    clash.options.iter().map(|option| choose(option.0)).inspect(|merged| assert!(merged.is_settled())).collect()
}

fn all_links(outcomes: &[Merged]) -> Vec<String> {
    outcomes.iter().map(|merged| links(&merged.json)).collect()
}

#[test]
fn an_edit_and_a_new_reference_follow_a_rename() {
    let base = chain(&["A", "B"]);
    let theirs = set(&set(&base, "A", "/inputs/body", json!(1)), "B", "/inputs/body", json!("@body('A')"));
    let merged = plain(&base, &rename(&base, "A", "Charge"), &theirs);
    assert_eq!(links(&merged), "B<Charge Charge");
    assert_eq!(
        [get(&merged, "Charge", "/inputs/body"), get(&merged, "B", "/inputs/body")],
        [json!(1), json!("@body('Charge')")]
    );
}

#[test]
fn a_freed_name_and_a_duplicate_do_not_take_over_an_identity() {
    let base = chain(&["A", "B"]);
    let theirs = set(&base, "A", "/inputs/body", json!(1));
    let renamed = rename(&base, "A", "Old");
    let reused = edit::insert(&renamed, &behind(&renamed, "Old"), "A", &call("new").into()).unwrap().json;
    let merged = plain(&base, &reused, &theirs);
    assert_eq!([get(&merged, "Old", "/inputs/body"), get(&merged, "A", "/inputs/body")], [json!(1), Value::Null]);

    let doubled = set(&edit::duplicate(&base, &["A".into()]).unwrap().json, "A", "/inputs/uri", json!("other"));
    let merged = plain(&base, &doubled, &theirs);
    assert_eq!([get(&merged, "A", "/inputs/body"), get(&merged, "A_2", "/inputs/body")], [json!(1), Value::Null]);
}

#[test]
fn an_action_that_was_renamed_and_rewritten_is_never_there_twice() {
    let base = chain(&["A", "B"]);
    let mine = set(&rename(&base, "A", "Charge"), "Charge", "/inputs/uri", json!("other"));
    let results = outcomes(&base, &mine, &set(&base, "A", "/inputs/body", json!(1)), "replaced");
    assert_eq!(all_links(&results), ["B<Charge Charge"; 2]);
}

#[test]
fn an_edit_and_an_insert_follow_a_move_into_a_scope() {
    let base = chain(&["A", "B", "C"]);
    let theirs = insert(&set(&base, "B", "/inputs/body", json!(1)), "B", "X");
    let merged = plain(&base, &wrap(&base, "B"), &theirs);
    assert_eq!(links(&merged), "A B C<X Scope<A X<Scope");
    assert_eq!(get(&merged, "Scope", "/actions/B/inputs/body"), 1);
}

#[test]
fn a_new_scope_takes_over_the_links_that_the_other_side_gave_its_actions() {
    let base = chain(&["A", "B", "C", "D"]);
    let handled = handle(&base, "B", "H");
    for action in ["A", "B", "D"] {
        let (wrapped, handled) = (wrap(&base, action), handle(&base, action, "H"));
        for (mine, theirs) in [(&wrapped, &handled), (&handled, &wrapped)] {
            let merged = edit::merge_workflows(&base, mine, theirs, &Choices::new());
            assert_eq!((links(&merged.json), merged.clashes), (links(&wrap(&handled, action)), Vec::new()));
        }
    }
    let forked = set(&handled, "H", "/runAfter/B", json!(["Succeeded"]));
    assert_eq!(links(&plain(&base, &wrap(&base, "B"), &forked)), "A B C<Scope D<C H<Scope Scope<A");

    let both = edit::wrap(&base, &["B".into(), "C".into()]).unwrap().json;
    let merged = edit::merge_workflows(&base, &both, &handled, &Choices::new());
    assert_eq!(links(&merged.json), "A B C<B D<Scope H<Scope! Scope<A");
    assert!(merged.notes.iter().any(|note| note.text == "'H' would now wait for 'C'."), "{:?}", merged.notes);
    let between = edit::merge_workflows(&base, &both, &insert(&handle(&base, "C", "H"), "B", "X"), &Choices::new());
    assert_eq!(links(&between.json), "A B C<B D<X H<Scope! Scope<A X<Scope");
}

#[test]
fn an_action_that_may_be_a_removed_one_under_a_new_name_is_pointed_out() {
    let base = set(&chain(&["A", "B", "C"]), "A", "/inputs/body", json!(1));
    let rewritten = set(&set(&base, "A", "/inputs/body", json!(2)), "A", "/inputs/cookie", json!("c"));
    let mine = rename(&set(&rewritten, "A", "/inputs/queries", json!({ "q": 1 })), "A", "Charge");
    let mine = edit::move_to(&mine, "Charge", &behind(&mine, "C")).unwrap().json;
    let merged = edit::merge_workflows(&base, &mine, &delete(&base, "A"), &Choices::new());
    assert_eq!(merged.notes[0].text, "'Charge' is kept, though it resembles 'A', which the other side removed.");
}

#[test]
fn two_inserts_on_one_edge_run_in_the_chosen_order() {
    let base = chain(&["A", "B"]);
    for (after, expected) in [
        ("A", ["A B<Y X<A Y<X", "A B<X X<Y Y<A"]),
        ("B", ["A B<A X<B Y<X", "A B<A X<Y Y<B"]),
        ("", ["A<Y B<A X Y<X", "A<X B<A X<Y Y"]),
    ] {
        assert_eq!(
            all_links(&outcomes(&base, &insert(&base, after, "X"), &insert(&base, after, "Y"), "first")),
            expected
        );
    }
    assert_eq!(links(&plain(&base, &insert(&base, "A", "X"), &insert(&base, "B", "Y"))), "A B<X X<A Y<B");
    assert_eq!(links(&plain(&base, &insert(&base, "B", "X"), &handle(&base, "B", "H"))), "A B<A H<B! X<B");
}

#[test]
fn what_both_added_is_there_once_unless_both_are_wanted() {
    let base = chain(&["A"]);
    let mine = insert(&base, "A", "X");
    assert_eq!(links(&plain(&base, &mine, &set(&mine, "A", "/inputs/body", json!(1)))), "A X<A");
    let theirs = set(&insert(&base, "", "X"), "X", "/inputs/uri", json!("other"));
    assert_eq!(all_links(&outcomes(&base, &mine, &theirs, "named 'X'")), ["A X<A", "A<X X", "A<X X X_2<A"]);
}

#[test]
fn a_deletion_closes_the_gap_around_an_insert_and_clashes_with_an_edit() {
    let base = chain(&["A", "B", "C"]);
    assert_eq!(links(&plain(&base, &delete(&base, "B"), &insert(&base, "B", "X"))), "A C<X X<A");
    let edited = set(&base, "B", "/inputs/body", json!(1));
    assert_eq!(all_links(&outcomes(&base, &delete(&base, "B"), &edited, "removed")), ["A C<A", "A B<A C<B"]);

    let base = wrap(&base, "B");
    let results = outcomes(&base, &insert(&base, "B", "X"), &delete(&base, "Scope"), "'Scope'");
    assert_eq!(all_links(&results), ["A B C<Scope Scope<A X<B", "A C<A"]);
}

#[test]
fn orders_that_exclude_each_other_clash() {
    let base = chain(&["A", "B", "C"]);
    let mine = edit::move_to(&base, "B", &behind(&base, "C")).unwrap().json;
    let results = outcomes(&base, &mine, &insert(&base, "B", "X"), "order");
    assert_eq!(all_links(&results), ["A B<C C<A X<B", "A B<A C<X X<B"]);
    assert!(results[0].notes.iter().any(|note| note.text == "'X' would now wait for 'C'."), "{:?}", results[0].notes);
}

#[test]
fn variables_merge_by_name_and_their_uses_follow_a_rename() {
    let variable = |name: &str, value: u8| json!({ "name": name, "type": "integer", "value": value });
    let with = |variables: Value| {
        file(json!({ "Init": { "type": "InitializeVariable", "inputs": { "variables": variables } } }))
    };
    let base = with(json!([variable("a", 1), variable("b", 2), variable("c", 3)]));
    let mine = with(json!([variable("b", 20), variable("count", 3), variable("d", 4)]));
    let theirs =
        insert(&with(json!([variable("a", 1), variable("b", 2), variable("c", 30), variable("e", 5)])), "Init", "Use");
    let merged = plain(&base, &mine, &set(&theirs, "Use", "/inputs/body", json!("@variables('c')")));
    let expected = json!([variable("b", 20), variable("count", 30), variable("d", 4), variable("e", 5)]);
    assert_eq!(get(&merged, "Init", "/inputs/variables"), expected);
    assert_eq!(get(&merged, "Use", "/inputs/body"), "@variables('count')");

    let other = set(&base, "Init", "/inputs/variables/1/value", json!(21));
    assert_eq!(outcomes(&base, &mine, &other, "'Init': inputs.variables[b].value").len(), 2);
}

#[test]
fn new_cases_are_both_kept_and_a_removed_one_clashes_with_work_in_it() {
    let cases = json!({ "Case": { "case": 1, "actions": { "In": call("in") } } });
    let base = file(json!({ "Route": { "type": "Switch", "expression": "@1", "cases": cases } }));
    let with_case = |value: u8, name: &str| {
        set(&base, "Route", "/cases/Case_2", json!({ "case": value, "actions": { name: call(name) } }))
    };
    let merged = plain(&base, &with_case(2, "X"), &with_case(3, "Y"));
    assert_eq!(get(&merged, "Route", "/cases/Case_3"), json!({ "case": 2, "actions": { "X": call("X") } }));
    assert_eq!(get(&merged, "Route", "/cases/Case_2"), json!({ "case": 3, "actions": { "Y": call("Y") } }));

    let (removed, theirs) = (set(&base, "Route", "/cases", json!({})), insert(&base, "In", "X"));
    let results = outcomes(&base, &removed, &theirs, "cases/Case");
    assert_eq!([results[0].json.to_value(), results[1].json.to_value()], [removed.to_value(), theirs.to_value()]);
}

#[test]
fn a_merge_keeps_bytes_and_comments_or_names_the_comment_that_it_drops() {
    let text = |comments: [&str; 2], a: &str, b: &str| {
        let [first, second] = comments;
        let source = format!(
            "{{\"definition\": {{\"actions\": {{\r\n\t{first}\"A\": {{\"type\": \"compose\", \"inputs\": {a}}},\r\n\
             \t{second}\"B\": {{\"TYPE\": \"Compose\", \"inputs\": {b}, \"runAfter\": {{\"a\": [\"SUCCEEDED\"]}}}}\r\n}}}}}}"
        );
        Json::parse(&source).unwrap()
    };
    let (base, theirs) = (text(["", ""], "1", "2"), text(["", "/* why */ "], "1", "2E3"));
    assert_eq!(plain(&base, &text(["", ""], "1.50", "2"), &theirs), text(["", "/* why */ "], "1.50", "2E3"));
    let merged = edit::merge_workflows(&base, &text(["/* own */ ", ""], "1", "2"), &theirs, &Choices::new());
    assert_eq!(merged.notes[0].text, "This comment is left out: why");
}

#[test]
fn a_draft_with_one_name_twice_is_one_clash() {
    let base = wrap(&chain(&["A", "B"]), "B");
    let (mine, theirs) = (set(&base, "Scope", "/actions/A", call("again")), insert(&base, "A", "X"));
    let results = outcomes(&base, &mine, &theirs, "whole workflow");
    assert_eq!([&results[0].json, &results[1].json], [&mine, &theirs]);
}

#[test]
fn a_difference_is_put_down_to_the_action_that_has_it() {
    let old = set(&wrap(&chain(&["A", "B", "C", "D"]), "B"), "C", "/inputs/body", json!("@result('Scope')"));
    let new = set(&insert(&delete(&rename(&old, "Scope", "Try"), "D"), "", "X"), "B", "/inputs/body", json!(1));
    let found = edit::differences(&old, &new).into_iter().map(|it| (it.new.or(it.old).unwrap(), it.change));
    let expected = [
        ("A", Change::Moved),
        ("Try", Change::Renamed),
        ("B", Change::Changed),
        ("X", Change::Added),
        ("D", Change::Removed),
    ];
    assert_eq!(found.collect::<Vec<_>>(), expected.map(|(name, change)| (name.to_owned(), change)));

    let renames = edit::renames(&Outline::of(&new), &Outline::of(&old));
    let value = edit::with_action_names(&json!({ "a": ["Try @{result('try')}"] }).into(), &renames);
    assert_eq!(value.to_value(), json!({ "a": ["Try @{result('Scope')}"] }));
}

use std::collections::HashSet;

use app::canvas::Outline;
use app::canvas::geometry::Rect;
use app::canvas::layout::Layout;
use serde_json::{Map, Value, json};
use wdl::Json;

struct Drawn {
    outline: Outline,
    layout: Layout,
}

fn draw(actions: Value, folded: &[&str]) -> Drawn {
    let file = json!({ "definition": { "triggers": { "Start": { "type": "Request" } }, "actions": actions } });
    let outline = Outline::of(&Json::from(file));
    let layout = Layout::of(&outline, &folded.iter().map(|name| name.to_string()).collect::<HashSet<_>>());
    Drawn { outline, layout }
}

impl Drawn {
    fn card(&self, name: &str) -> Rect {
        self.layout.cards.iter().find(|(node, _)| self.outline.nodes[*node].name == name).unwrap().1
    }

    fn assert_every_card_is_drawn_apart(&self) {
        assert_eq!(self.layout.cards.len(), self.outline.nodes.len());
        let page = Rect { width: self.layout.width, height: self.layout.height, ..Rect::default() };
        for (position, &(node, card)) in self.layout.cards.iter().enumerate() {
            assert!(encloses(page, card));
            assert!(self.layout.cards[..position].iter().all(|(_, other)| !overlap(card, *other)));
            assert!(self.layout.edges.iter().all(|edge| !card.contains(edge.handle)));
            let around: Vec<_> = self.outline.ancestors(&self.outline.nodes[node].name);
            for &(owner, frame) in self.layout.frames.iter().filter(|(owner, _)| *owner != node) {
                let is_inside = around.iter().any(|container| container.name == self.outline.nodes[owner].name);
                assert!(if is_inside { encloses(frame, card) } else { !overlap(frame, card) });
            }
        }
    }
}

fn overlap(a: Rect, b: Rect) -> bool {
    a.origin.x < b.right() && b.origin.x < a.right() && a.origin.y < b.bottom() && b.origin.y < a.bottom()
}

fn encloses(outer: Rect, inner: Rect) -> bool {
    outer.contains(inner.origin) && inner.right() <= outer.right() && inner.bottom() <= outer.bottom()
}

fn after(names: &[&str]) -> Value {
    let links: Map<_, _> = names.iter().map(|name| (name.to_string(), json!(["Succeeded"]))).collect();
    json!({ "type": "Compose", "runAfter": links })
}

fn random_actions(random: &mut fastrand::Rng, prefix: &str, depth: u32) -> Value {
    let names: Vec<String> = (0..random.usize(0..9 - 2 * depth as usize)).map(|i| format!("{prefix}{i}")).collect();
    let mut actions = Vec::new();
    for (position, name) in names.iter().enumerate() {
        let sources: Vec<&str> = names[..position].iter().map(String::as_str).filter(|_| random.u8(..3) == 0).collect();
        let mut action = after(&sources);
        if depth < 3 && random.u8(..4) == 0 {
            action["type"] = json!(["If", "Foreach", "Scope"][random.usize(..3)]);
            action["actions"] = random_actions(random, &format!("{name}a"), depth + 1);
            action["else"] = json!({ "actions": random_actions(random, &format!("{name}b"), depth + 1) });
        }
        actions.push((name.clone(), action));
    }
    random.shuffle(&mut actions);
    Value::Object(actions.into_iter().collect())
}

#[test]
fn a_fork_spreads_out_and_its_join_returns_to_the_spine() {
    let drawn =
        draw(json!({ "Join": after(&["L", "R"]), "L": after(&["A"]), "R": after(&["A"]), "A": after(&[]) }), &[]);
    let [a, left, right, join] = ["A", "L", "R", "Join"].map(|name| drawn.card(name));
    assert_eq!(left.origin.y, right.origin.y);
    assert_eq!(a.centre().x - left.centre().x, right.centre().x - a.centre().x);
    assert_eq!(join.origin.x, a.origin.x);
}

#[test]
fn an_error_handler_goes_right_of_the_usual_path() {
    let handler = json!({ "type": "Compose", "runAfter": { "a": ["FAILED"] } });
    let drawn = draw(json!({ "A": after(&[]), "Handler": handler, "Next": after(&["A"]) }), &[]);
    assert!(drawn.card("Handler").origin.x > drawn.card("Next").right());
}

#[test]
fn an_edge_that_skips_a_card_goes_round_it() {
    let drawn = draw(json!({ "A": after(&[]), "B": after(&["A"]), "C": after(&["A", "B"]) }), &[]);
    let ends = (drawn.outline.index("A"), drawn.outline.index("C"));
    let edge = drawn.layout.edges.iter().find(|edge| (edge.from, edge.to) == ends).unwrap();
    assert!(edge.handle.x > drawn.card("B").right());
}

#[test]
fn a_folded_container_hides_what_it_holds() {
    let actions = json!({ "Loop": { "type": "foreach", "actions": { "Inner": after(&[]) } } });
    assert_eq!(draw(actions.clone(), &[]).layout.cards.len(), 3);
    let folded = draw(actions, &["Loop"]).layout;
    assert_eq!((folded.cards.len(), folded.frames.len()), (2, 0));
}

#[test]
fn a_broken_definition_is_still_drawn() {
    let actions = json!({
        "Ring_1": after(&["Ring_2"]), "Ring_2": after(&["Ring_1"]), "Own": after(&["Own"]), "Lost": after(&["Nothing"]),
        "Number": 7, "Switch": { "type": "Switch", "cases": [] }, "New": { "type": "Future", "actions": { "In": {} } },
    });
    let drawn = draw(actions, &[]);
    assert_eq!(drawn.outline.nodes.len(), 9);
    drawn.assert_every_card_is_drawn_apart();
}

#[test]
fn a_long_chain_with_a_handler_on_every_step_is_drawn() {
    let mut actions = Map::new();
    for step in 1..250 {
        let previous = format!("Step_{}", step - 1);
        actions.insert(format!("Step_{step}"), after(&[&previous]));
        actions.insert(format!("Handler_{step}"), after(&[&previous]));
    }
    draw(actions.into(), &[]).assert_every_card_is_drawn_apart();
}

#[test]
fn random_graphs_flow_downwards_with_every_link_drawn_and_nothing_overlapping() {
    for seed in 0..200 {
        let drawn = draw(random_actions(&mut fastrand::Rng::with_seed(seed), "A", 0), &[]);
        drawn.assert_every_card_is_drawn_apart();
        for (index, node) in drawn.outline.nodes.iter().enumerate() {
            for &(source, _) in &node.run_after {
                let edge = drawn.layout.edges.iter().find(|edge| (edge.from, edge.to) == (Some(source), Some(index)));
                assert!(edge.unwrap().points.is_sorted_by_key(|point| point.y), "seed {seed}");
            }
        }
    }
}

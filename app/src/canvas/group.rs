//! The cards, in groups of neighbours.
//!
//! A card is placed within its group and follows only its group's signal. So an edit that moves hundreds of cards
//! restyles the groups and not the cards, and wakes only the cards of a group that has changed. The browser doesn't
//! lay out or paint a group that is out of view.

use std::collections::BTreeSet;
use std::ops::Range;

use leptos::prelude::*;

use super::card::{self, Face, Slots};
use super::geometry::Rect;
use super::scene::{Identity, Scene};
use super::stage::Stage;
use crate::widgets::subtree;

/// A group is split once it has twice as many cards.
const GROUP_SIZE: usize = 16;
/// A group clips what it holds, and a card's pager and outline reach past the card.
const GROUP_MARGIN: i32 = 160;

#[derive(PartialEq)]
struct Group {
    leader: Identity,
    /// Indexes in the scene's cards.
    members: Range<usize>,
    area: Rect,
}

impl Group {
    fn of(scene: &Scene, members: Range<usize>) -> Self {
        let cards = &scene.cards[members.clone()];
        let area = cards.iter().map(|card| card.rect).fold(cards[0].rect, Rect::union).grown(GROUP_MARGIN);
        Self { leader: cards[0].identity.clone(), members, area }
    }
}

/// A card that led a group `before` goes on leading one, since a card that changes groups is built again.
fn regroup(scene: &Scene, before: &[Group]) -> Vec<Group> {
    let leaders = before.iter().filter_map(|group| scene.position_of(&group.leader));
    let (mut groups, mut start) = (Vec::new(), 0);
    for cut in leaders.chain([scene.cards.len()]).collect::<BTreeSet<_>>() {
        while start < cut {
            let full_groups_after = ((cut - start) / GROUP_SIZE).saturating_sub(1);
            let end = cut - full_groups_after * GROUP_SIZE;
            groups.push(Group::of(scene, start..end));
            start = end;
        }
    }
    groups
}

pub fn cards(stage: Stage, slots: Slots) -> AnyView {
    let groups =
        Memo::new(move |before: Option<&Vec<Group>>| regroup(&stage.scene.read(), before.map_or(&[], Vec::as_slice)));
    list(
        Box::new(move || groups.read().iter().map(|group| group.leader.clone()).collect()),
        Callback::new(move |leader| group(stage, slots, groups, leader)),
    )
}

fn group(stage: Stage, slots: Slots, groups: Memo<Vec<Group>>, leader: Identity) -> AnyView {
    let leading = leader.clone();
    let style = move || {
        let area = groups.read().iter().find(|group| group.leader == leading)?.area;
        Some(format!(
            "translate:{}px {}px;width:{}px;height:{}px",
            area.origin.x, area.origin.y, area.width, area.height
        ))
    };
    let read_faces = move || {
        let (groups, scene) = (groups.read(), stage.scene.get());
        let Some(group) = groups.iter().find(|group| group.leader == leader) else { return Vec::new() };
        let face = |card| Face::of(stage, slots, card, group.area.origin);
        scene.cards[group.members.clone()].iter().map(|card| (card.identity.clone(), face(card))).collect()
    };
    // Not a memo, which would wake all that follows it on every edit, only to find that nothing has changed.
    let faces = RwSignal::new(untrack(&read_faces));
    Effect::new(move || {
        let latest = read_faces();
        if *faces.read_untracked() != latest {
            faces.set(latest);
        }
    });
    let card = move |identity: Identity| {
        let own = identity.clone();
        let face = move || Some(faces.read().iter().find(|(identity, _)| *identity == own)?.1.clone());
        card::card(stage, slots, identity, Memo::new(move |_| face().unwrap_or_default()))
    };
    let members = move || faces.read().iter().map(|(identity, _)| identity.clone()).collect();
    view! { <div class="card-group" style=style>{list(Box::new(members), Callback::new(card))}</div> }.into_any()
}

/// Not generic, so that the download has one copy of `For` for both levels.
fn list(each: Box<dyn Fn() -> Vec<Identity> + Send>, build: Callback<Identity, AnyView>) -> AnyView {
    view! { <For each key=Clone::clone children=move |identity| subtree(|| build.run(identity)) /> }.into_any()
}

//! What is under a workflow's row: where a search found it, and what calls it and what it uses.

use api::inventory::{Dependency, DependencyKind, Entry, Match};
use api::path;
use leptos::prelude::*;

use super::filters::{USES, key_of};
use crate::canvas::label;
use crate::format;
use crate::url::with_query;

pub fn matches(workflow: &str, matches: Vec<Match>) -> AnyView {
    let line = |Match { action, text }| {
        let link = action.map(|action| {
            view! { <a class="clip" href=with_query(&path::workflow(workflow), &[("action", &action)])>{label(&action)}</a> }
        });
        let whole = text.clone();
        view! { <li class="row">{link}<code class="clip dim" title=whole>{text}</code></li> }
    };
    view! { <ul class="matches" aria-label=format!("Found in {workflow}")>{matches.into_iter().map(line).collect_view()}</ul> }
        .into_any()
}

/// A part of an [`Entry`] that its runs don't change.
#[derive(Clone, PartialEq)]
pub struct Relations {
    called_by: Vec<String>,
    uses: Vec<Dependency>,
    unknown_addresses: u64,
}

impl Relations {
    pub fn of(entry: &Entry) -> Self {
        Self {
            called_by: entry.called_by.clone(),
            uses: entry.uses.clone(),
            unknown_addresses: entry.unknown_addresses,
        }
    }

    pub fn view(self) -> AnyView {
        let callers = self.called_by.into_iter().map(|name| link(&Dependency { kind: DependencyKind::Workflow, name }));
        let mut facts = vec![("Called by", callers.collect::<Vec<_>>())];
        if facts[0].1.is_empty() {
            facts[0].1.push(note("No workflow".into()));
        }
        for kind in DependencyKind::ALL {
            let mut links: Vec<_> = self.uses.iter().filter(|used| used.kind == kind).map(link).collect();
            if kind == DependencyKind::Host && self.unknown_addresses > 0 {
                let calls = format::count(self.unknown_addresses, "call");
                links.push(note(format!("The host of {calls} is known only to a run, or is hidden")));
            }
            facts.extend((!links.is_empty()).then(|| (heading(kind), links)));
        }
        let fact = |(heading, links): (&'static str, Vec<AnyView>)| view! { <dt>{heading}</dt><dd>{links}</dd> };
        view! { <dl class="facts relations">{facts.into_iter().map(fact).collect_view()}</dl> }.into_any()
    }
}

fn heading(kind: DependencyKind) -> &'static str {
    match kind {
        DependencyKind::Workflow => "Calls",
        DependencyKind::Host => "Hosts",
        DependencyKind::Queue => "Queues and topics",
        DependencyKind::Connection => "Connections",
        DependencyKind::Map => "Maps",
        DependencyKind::Schema => "Schemas",
        DependencyKind::Gate => "Gates",
    }
}

fn note(text: String) -> AnyView {
    view! { <span class="dim">{text}</span> }.into_any()
}

/// A workflow leads to its page, and anything else to the list of all that use it.
fn link(used: &Dependency) -> AnyView {
    let (href, hint) = match used.kind {
        DependencyKind::Workflow => (path::workflow(&used.name), None),
        _ => (with_query(path::WORKFLOWS, &[(USES, &key_of(used))]), Some("Show all workflows that use it")),
    };
    view! { <a href=href title=hint>{used.name.clone()}</a> }.into_any()
}

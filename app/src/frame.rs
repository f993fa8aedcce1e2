//! What surrounds every page once the visitor has signed in.

use icondata_lu as icons;
use leptos::html;
use leptos::prelude::*;
use leptos_router::components::Outlet;
use leptos_router::hooks::use_location;

use crate::bulk::{OperationDialog, RunningOperations};
use crate::client::{Live, Query, note_leaving};
use crate::format;
use crate::widgets::{Icon, ToastList};
use api::monitor::Attention;

/// The id of the links that a phone shows in a menu, and a wider screen in line with the others.
const MENU: &str = "more-pages";

/// How many runs need attention.
#[derive(Clone, Copy)]
struct AttentionQuery(Query<Attention>);

/// The number of runs that need attention, or nothing when none do.
#[component]
pub fn AttentionCount(class: &'static str) -> impl IntoView {
    let AttentionQuery(attention) = expect_context();
    move || {
        let count = attention.get().map(|attention| attention.count).filter(|count| *count > 0)?;
        Some(view! { <span class=class title="Runs that need attention">{format::number(count)}</span> })
    }
}

#[component]
pub fn Frame() -> impl IntoView {
    let live = Live::provide();
    provide_context(AttentionQuery(Query::deferred(|| api::path::ATTENTION.into()).live_while(|| true)));
    Effect::new(crate::drafts::resume);
    let offline = move || {
        live.is_lost().then(|| {
            view! {
                <Icon icon=icons::LuWifiOff />
                "The connection to the server is lost, so this page may be out of date. Reconnecting…"
            }
        })
    };
    view! {
        <div class="frame">
            <a class="skip-link" href="#content">"Skip to the content"</a>
            <Navigation />
            <main id="content" tabindex="-1">
                <div class="offline" role="status">{offline}</div>
                <Outlet />
            </main>
            <OperationDialog />
            <ToastList />
        </div>
    }
}

#[component]
fn Navigation() -> impl IntoView {
    let path = use_location().pathname;
    let section = Memo::new(move |_| section_of(&path.read()));
    let current = move |href: &'static str| move || (section.get() == href).then_some("page");
    let is_in_menu = move || !matches!(section.get(), "/" | "/workflows" | "/runs");
    let menu = NodeRef::<html::Div>::new();
    let close_menu = move |_| _ = menu.get_untracked().map(|menu| menu.hide_popover());
    view! {
        <nav class="navigation" aria-label="Main">
            <span class="brand"><Icon icon=icons::LuWaves /><span>"Millrace"</span></span>
            <a href="/" aria-current=current("/")>"Overview"</a>
            <a href="/workflows" aria-current=current("/workflows")>"Workflows"</a>
            <a href="/runs" aria-current=current("/runs")>"Runs"<AttentionCount class="count" /></a>
            <button type="button" class="more" popovertarget=MENU aria-current=move || is_in_menu().then_some("true")>
                <Icon icon=icons::LuMenu />"More"
            </button>
            <div id=MENU class="more-pages" popover="auto" node_ref=menu on:click=close_menu>
                <a href="/connections" aria-current=current("/connections")>"Connections"</a>
                <a href="/artifacts" aria-current=current("/artifacts")>"Maps and schemas"</a>
                <a class="for-developer" href="/settings" aria-current=current("/settings")>"Settings"</a>
                <a href="/queues" aria-current=current("/queues")>"Queues"</a>
                <a href="/gates" aria-current=current("/gates")>"Gates"</a>
                <a href="/workers" aria-current=current("/workers")>"Workers"</a>
                <a class="for-admin" href="/users" aria-current=current("/users")>"Users"</a>
                <a class="for-admin" href="/audit" aria-current=current("/audit")>"Audit log"</a>
                <a class="account" href="/account" aria-current=current("/account")><Icon icon=icons::LuUser />"Account"</a>
                <form method="post" action=api::path::SIGN_OUT on:submit=|_| note_leaving()>
                    <button><Icon icon=icons::LuLogOut />"Sign out"</button>
                </form>
            </div>
            <RunningOperations />
        </nav>
    }
}

fn section_of(path: &str) -> &'static str {
    let segments: Vec<_> = path.split('/').skip(1).collect();
    match segments[..] {
        ["runs", ..] | ["workflows", _, "runs", ..] => "/runs",
        ["workflows", ..] => "/workflows",
        ["connections", ..] => "/connections",
        ["artifacts", ..] => "/artifacts",
        ["settings", ..] => "/settings",
        ["queues", ..] => "/queues",
        ["gates", ..] => "/gates",
        ["workers", ..] => "/workers",
        ["users", ..] => "/users",
        ["audit", ..] => "/audit",
        ["account", ..] => "/account",
        _ => "/",
    }
}

//! The document and its pages.

use api::Role;
use leptos::prelude::*;
use leptos_meta::{MetaTags, Title, provide_meta_context};
use leptos_router::components::{ParentRoute, Route, Router, Routes};
use leptos_router::{SsrMode, path};

use crate::access::{AccountPage, AuditPage, UsersPage};
use crate::artifact_editor::ArtifactEditorPage;
use crate::designer::DesignerPage;
use crate::frame::Frame;
use crate::gates::GatesPage;
use crate::overview::OverviewPage;
use crate::queues::QueuesPage;
use crate::resources::{ArtifactsPage, ConnectionsPage};
use crate::run::RunPage;
use crate::runs::RunsPage;
use crate::settings::SettingsPage;
use crate::sign_in::SignInPage;
use crate::widgets::{Clock, Empty, Toasts, subtree};
use crate::workers::WorkersPage;
use crate::workflows::WorkflowsPage;

/// The HTML document around [`App`].
pub fn shell(options: LeptosOptions, role: Option<Role>) -> impl IntoView {
    let stylesheet = format!("/{}/{}.css", options.site_pkg_dir, options.output_name);
    view! {
        <!DOCTYPE html>
        <html lang="en" data-role=role.map(Role::as_str)>
            <head>
                <meta charset="utf-8" />
                <meta name="viewport" content="width=device-width, initial-scale=1" />
                <link rel="icon" type="image/svg+xml" href="/favicon.svg" />
                <link rel="stylesheet" href=stylesheet />
                <HydrationScripts options />
                <MetaTags />
            </head>
            <body>
                <App />
            </body>
        </html>
    }
}

#[component]
pub fn App() -> impl IntoView {
    provide_meta_context();
    Clock::provide();
    Toasts::provide();
    Effect::new(mark_interactive);

    view! {
        <Title formatter=|page: String| format!("{page} · Millrace") />
        <Router>
            <Routes fallback=NotFoundPage>
                <Route path=path!("/sign-in") view=SignInPage />
                <ParentRoute path=path!("") view=Frame ssr=SsrMode::Async>
                    <Route path=path!("") view=page(OverviewPage) />
                    <Route path=path!("/workflows") view=page(WorkflowsPage) />
                    <Route path=path!("/workflows/:workflow") view=page(DesignerPage) />
                    <Route path=path!("/runs") view=page(RunsPage) />
                    <Route path=path!("/workflows/:workflow/runs/:run") view=page(RunPage) />
                    <Route path=path!("/connections") view=page(ConnectionsPage) />
                    <Route path=path!("/artifacts") view=page(ArtifactsPage) />
                    <Route path=path!("/settings") view=page(SettingsPage) />
                    <Route path=path!("/artifacts/:kind") view=page(ArtifactEditorPage) />
                    <Route path=path!("/queues") view=page(QueuesPage) />
                    <Route path=path!("/gates") view=page(GatesPage) />
                    <Route path=path!("/workers") view=page(WorkersPage) />
                    <Route path=path!("/account") view=page(AccountPage) />
                    <Route path=path!("/users") view=page(UsersPage) />
                    <Route path=path!("/audit") view=page(AuditPage) />
                </ParentRoute>
            </Routes>
        </Router>
    }
}

fn page<V: IntoView + 'static>(view: fn() -> V) -> impl Fn() -> AnyView + Clone + Send {
    move || subtree(|| view().into_any())
}

/// Tells styles and browser tests that the page's controls now respond.
fn mark_interactive() {
    if let Some(body) = document().body() {
        _ = body.set_attribute("data-interactive", "");
    }
}

#[component]
fn NotFoundPage() -> impl IntoView {
    view! {
        <Title text="Page not found" />
        <main class="standalone">
            <Empty icon=icondata_lu::LuCompass title="There is no page at this address">
                <a href="/">"Go to the overview"</a>
            </Empty>
        </main>
    }
}

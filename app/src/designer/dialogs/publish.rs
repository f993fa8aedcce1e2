//! Reviewing a draft against the latest version, and publishing it.

use api::path;
use api::version::Version;
use api::workflow::Workflow;
use leptos::prelude::*;
use leptos::task::spawn_local;
use wdl::{Json, Problem, Severity, edit};
use web_sys::SubmitEvent;

use super::problems;
use crate::client::{self, Query, Request, Submission};
use crate::designer::session::{Published, Session};
use crate::designer::{compare, remount};
use crate::widgets::{Dialog, Time};

impl Session {
    /// A request that is refused if there is a later version than the one on this page.
    pub fn publication(self, source: String, comment: &str) -> Request {
        let request = Request::put(path::publish(&self.name(), comment)).json_text(source);
        match untrack(|| self.version()) {
            Some(version) => request.header("if-match", format!("\"{version}\"")),
            None => request.header("if-none-match", "*"),
        }
    }
}

pub fn dialog(session: Session, on_close: Callback<()>) -> AnyView {
    let submission = Submission::begin();
    let comment = RwSignal::new(String::new());
    let overruled = RwSignal::new(Vec::new());
    let errors = Memo::new(move |_| {
        let problems = session.check(&session.json.get());
        problems.iter().filter(|problem| problem.severity == Severity::Error).cloned().collect::<Vec<Problem>>()
    });
    let is_blocked =
        move || submission.is_pending() || session.is_behind() || !session.is_draft() || !errors.read().is_empty();
    let publish = move |event: SubmitEvent| {
        event.prevent_default();
        let request = session.publication(session.json.get_untracked().to_string(), comment.read_untracked().trim());
        submission.send(request, move |reply| {
            on_close.run(());
            if let Some(latest) = serde_json::from_str::<Workflow>(&reply.body).ok().as_ref().and_then(Published::of) {
                session.toasts.show(format!("Published version {}", latest.version));
                session.record(latest.json.clone(), None);
                session.remote.published.set(Some(latest));
            }
        });
    };
    let blocking = move || {
        let errors = Some(errors.get()).filter(|errors| !errors.is_empty())?;
        Some(
            view! { <p class="notice failed">"Fix these errors first. The draft is kept."</p> {problems::list(session, errors)} },
        )
    };
    let unparsed = session.unparsed.read().is_some().then(|| {
        view! { <p class="notice waiting">"The code view holds text that isn't JSON yet. That text is not part of this."</p> }
    });
    let difference = move || {
        let (old, new) = (session.remote.published.get().map(|latest| latest.json), session.json.get());
        let summary = old.as_ref().map(|old| compare::summary(old, &new));
        view! { {summary} {compare::text(old.map(|old| old.to_string()).unwrap_or_default(), new.to_string())} }
    };
    let newer = move || session.version().filter(|_| session.is_behind());
    // A refusal for being behind is explained by the conflict that then appears.
    let refusal = move || submission.error().filter(|error| error.status() != Some(412));
    view! {
        <Dialog title="Review and publish" wide=true on_close>
            <form class="stack" on:submit=publish>
                {remount(newer, move |version| conflict(session, version, overruled))}
                {move || overruled_notice(overruled.get())}
                {blocking}
                {unparsed}
                {difference}
                <label class="field">
                    <span>"Comment"</span>
                    <input autofocus placeholder="What changed, and why" on:input=move |event| comment.set(event_target_value(&event)) />
                </label>
                {move || refusal().map(|error| view! { <p class="notice failed" role="alert">{error.to_string()}</p> })}
                <footer>
                    <button type="button" class="button" on:click=move |_| on_close.run(())>"Cancel"</button>
                    <button class="button primary" disabled=is_blocked>"Publish"</button>
                </footer>
            </form>
        </Dialog>
    }
    .into_any()
}

fn conflict(session: Session, version: String, overruled: RwSignal<Vec<String>>) -> AnyView {
    let address = path::version(&session.name(), &version);
    let theirs = Query::<Version>::deferred(move || address.clone());
    let credit = move || {
        let theirs = theirs.get()?.properties.clone();
        let comment = theirs.comment.map(|comment| format!(": “{comment}”"));
        Some(view! { "By " {theirs.author} ", " <Time at=theirs.created_time relative=true /> {comment} ". " })
    };
    let take_merged = move |base: Json| {
        let Some(latest) = session.remote.published.try_get_untracked().flatten() else { return };
        let merged = edit::merge(&base, &session.json.get_untracked(), &latest.json);
        overruled.try_set(merged.overruled);
        session.record(merged.json, None);
        session.base.set(Some(latest.version));
    };
    let merge = move |_| {
        let Some(base) = session.base.get_untracked() else { return take_merged(serde_json::json!({}).into()) };
        let address = path::version(&session.name(), &base);
        spawn_local(async move {
            match client::get::<Version>(&address).await {
                Ok(base) => Json::parse(&base.properties.source).into_iter().for_each(take_merged),
                Err(error) => session.toasts.error(error),
            }
        });
    };
    view! {
        <div class="notice waiting" role="alert">
            <strong>{format!("Version {version} was published while you were working")}</strong>
            <p>{credit} "It stays in the list of versions whatever you choose."</p>
            <div class="row">
                <button type="button" class="button" on:click=merge>"Merge it into my draft"</button>
                <button type="button" class="button" on:click=move |_| session.base.set(Some(version.clone()))>
                    "Keep only my draft"
                </button>
            </div>
        </div>
    }
    .into_any()
}

fn overruled_notice(places: Vec<String>) -> Option<AnyView> {
    let places = Some(places).filter(|places| !places.is_empty())?;
    let places = places.into_iter().map(|place| view! { <div class="mono">{place}</div> }).collect_view();
    Some(view! { <div class="notice waiting"><strong>"You both changed these, and yours were kept"</strong>{places}</div> }.into_any())
}

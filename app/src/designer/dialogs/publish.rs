//! Reviewing a draft against the latest version, and publishing it.

use api::path;
use api::version::Version;
use leptos::prelude::*;
use leptos::task::spawn_local;
use wdl::{Json, Problem, Severity, edit};

use super::problems;
use crate::client::{self, Query, Request, Submission};
use crate::designer::session::{Published, Session};
use crate::designer::{compare, remount};
use crate::widgets::{FormDialog, Time};

impl Session {
    /// A request that is refused if there is a later version than the one on this page.
    fn publication(self, source: String, comment: &str) -> Request {
        let request = Request::put(path::publish(&self.name(), comment)).json_text(source);
        request.expecting(untrack(|| self.version()).as_deref())
    }
}

pub fn dialog(session: Session, on_close: Callback<()>) -> AnyView {
    let submission = Submission::begin();
    let (comment, overruled) = (RwSignal::new(String::new()), RwSignal::new(Vec::new()));
    let errors = Memo::new(move |_| {
        let mut errors = session.check(&session.json.get()).to_vec();
        errors.retain(|problem| problem.severity == Severity::Error);
        errors
    });
    let is_publishable = move || session.is_draft() && !session.is_behind() && errors.read().is_empty();
    let ready = Signal::derive(move || is_publishable() && !submission.is_pending());
    let on_submit = move |()| {
        let request = session.publication(session.json.get_untracked().to_string(), comment.get_untracked().trim());
        submission.send(request, move |reply| {
            on_close.run(());
            serde_json::from_str(&reply.body)
                .iter()
                .filter_map(Published::of)
                .for_each(|latest| adopt(session, latest));
        });
    };
    let newer = move || session.version().filter(|_| session.is_behind());
    // A refusal for being behind is explained by the conflict that then appears.
    let refusal = move || submission.error().filter(|error| error.status() != Some(412)).map(|error| error.to_string());
    view! {
        <FormDialog title="Review and publish" wide=true label="Publish" ready refusal=Signal::derive(refusal)
            on_submit on_close>
            {remount(newer, move |version| conflict(session, version, overruled))}
            {move || overruled_notice(overruled.get())}
            {move || review(session, errors.get())}
            <label class="field">
                <span>"Comment"</span>
                <input autofocus placeholder="What changed, and why"
                    on:input=move |event| comment.set(event_target_value(&event)) />
            </label>
        </FormDialog>
    }
    .into_any()
}

fn adopt(session: Session, latest: Published) {
    session.toasts.show(format!("Published version {}", latest.version));
    session.record(latest.json.clone(), None);
    session.remote.published.set(Some(latest));
}

fn review(session: Session, errors: Vec<Problem>) -> AnyView {
    let (old, new) = (session.remote.published.get().map(|latest| latest.json), session.json.get());
    let is_valid = errors.is_empty();
    view! {
        <p class="notice failed" hidden=is_valid>"Fix these errors first. The draft is kept."</p>
        {(!is_valid).then(|| problems::list(session, errors))}
        <p class="notice waiting" hidden=session.unparsed.read().is_none()>
            "The code view holds text that isn't JSON yet. That text is not part of this."
        </p>
        {old.as_ref().map(|old| compare::summary(old, &new))}
        {compare::text(old.as_ref().map(Json::to_string).unwrap_or_default(), new.to_string())}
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
    let title = "You both changed these, and yours were kept";
    Some(view! { <div class="notice waiting"><strong>{title}</strong>{places}</div> }.into_any())
}

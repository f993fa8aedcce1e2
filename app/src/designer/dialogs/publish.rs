//! Reviewing a draft against the latest version, and publishing it.

use api::path;
use api::version::Version;
use leptos::prelude::*;
use serde_json::json;
use wdl::edit::{Choices, Outline, Publication};
use wdl::{Json, Problem, Severity};

use crate::client::{Error, Query, Reply, Request, Submission};
use crate::designer::going_live::GoingLive;
use crate::designer::merge_form::MergeForm;
use crate::designer::session::{Session, published};
use crate::designer::{compare, problems};
use crate::widgets::{Failure, FormDialog, Loading, Time, remount};

pub fn dialog(session: Session, on_close: Callback<()>) -> AnyView {
    let submission = Submission::begin();
    let (comment, going_live) = (RwSignal::new(String::new()), GoingLive::new(session, session.json));
    let errors = Memo::new(move |_| {
        let mut errors = session.check(&session.json.get()).to_vec();
        errors.retain(|problem| problem.severity == Severity::Error);
        errors
    });
    let is_publishable = move || session.copy.read().publication().is_some() && errors.read().is_empty();
    let ready = Signal::derive(move || is_publishable() && going_live.is_accepted() && !submission.is_pending());
    let on_submit = move |()| {
        let Some(sent) = session.copy.read_untracked().publication().filter(|_| ready.get_untracked()) else { return };
        let request = Request::put(path::publish(&session.name(), comment.get_untracked().trim()));
        let request = request.json_text(sent.json.to_string()).expecting(sent.replaces.as_deref());
        session.copy.write().sent(sent.clone());
        let watcher = move |answer: &Result<Reply, Error>| note_answer(session, &sent, answer, !comment.is_disposed());
        submission.send_watched(request, watcher, move |_| on_close.run(()));
    };
    let stage = move || {
        Some(if session.is_behind() { format!("{:?}", (session.base.get(), session.version())) } else { String::new() })
    };
    let content = move |_| match session.version().filter(|_| session.is_behind()) {
        Some(version) => conflict(session, version),
        None => view! { {going_live.view(mocks_off(session))} {move || review(session, errors.get())} }.into_any(),
    };
    // A refusal for being behind is explained by the conflict that then appears.
    let refusal =
        move || submission.refusal().get().filter(|_| submission.error().is_some_and(|it| it.status() != Some(412)));
    view! {
        <FormDialog title="Review and publish" wide=true label="Publish" ready refusal=Signal::derive(refusal)
            submission on_submit on_close>
            {remount(stage, content)}
            <label class="field">
                <span>"Comment"</span>
                <input autofocus placeholder="What changed, and why"
                    on:input=move |event| comment.set(event_target_value(&event)) />
            </label>
        </FormDialog>
    }
    .into_any()
}

/// Tells the draft and the person what became of a publication. The dialog, and the page, may have gone by then.
fn note_answer(session: Session, sent: &Publication, answer: &Result<Reply, Error>, is_dialog_open: bool) {
    match answer {
        Ok(reply) => {
            let Some(version) = serde_json::from_str(&reply.body).ok().as_ref().and_then(published) else { return };
            session.toasts.show(format!("Published version {}", version.version));
            session.copy.try_update(|copy| copy.published(sent, version));
        }
        Err(error @ Error::Refused { status: 400..500, code, .. }) => {
            session.copy.try_update(|copy| copy.refused(sent));
            if !is_dialog_open && code != api::error::KEY_REUSED {
                session.toasts.error(format!("The publication that you stopped waiting for was refused. {error}"));
            }
        }
        // With no reply, or a gateway's, it may have been carried out.
        Err(_) => {}
    }
}

fn mocks_off(session: Session) -> AnyView {
    let turn_off = move |_| {
        session.edit(|json| {
            let mut changed = json.clone();
            for node in Outline::of(json).nodes.iter().filter(|node| node.is_mocked()) {
                changed.set(&node.locate("/runtimeConfiguration/staticResult/staticResultOptions"), "Disabled")?;
            }
            Ok(changed.into())
        });
    };
    view! { <button type="button" class="button" on:click=turn_off>"Turn the mocks off"</button> }.into_any()
}

fn review(session: Session, errors: Vec<Problem>) -> AnyView {
    let (new, is_valid) = (session.json.get(), errors.is_empty());
    let difference = match session.latest.get() {
        Some(old) => {
            view! { {compare::summary(&old.json, &new)} {compare::text(old.json.to_string(), new.to_string())} }
                .into_any()
        }
        None => {
            let text = match session.is_deleted() {
                true => "This workflow has been deleted. Publishing makes it again, with:",
                false => "This is the first version, with:",
            };
            view! { <p>{text}</p> {compare::summary(&json!({}).into(), &new)} }.into_any()
        }
    };
    view! {
        <p class="notice failed" hidden=is_valid>"Fix these errors first. The draft is kept."</p>
        {(!is_valid).then(|| problems::list(session, errors))}
        <p class="notice waiting" hidden=session.unparsed.read().is_none()>
            "The code view holds unfinished text. That text is not part of this."
        </p>
        {difference}
    }
    .into_any()
}

fn conflict(session: Session, version: String) -> AnyView {
    let address = path::version(&session.name(), &version);
    let theirs = Query::<Version>::deferred(move || address.clone());
    let credit = move || {
        let theirs = theirs.get()?.properties.clone();
        let comment = theirs.comment.map(|comment| format!(": “{comment}”"));
        Some(view! { "By " {theirs.author} ", " <Time at=theirs.created_time relative=true /> {comment} ". " })
    };
    view! {
        <div class="notice waiting" role="alert">
            <strong>{format!("Version {version} was published while you were working")}</strong>
            <p>{credit} "It stays in the list of versions whatever you choose."</p>
        </div>
        {with_base(session, move |base| choice(session, version.clone(), base))}
    }
    .into_any()
}

/// Shows `content` once the draft's base is at hand. A base that there never was, or is no longer, counts as empty.
fn with_base(session: Session, content: impl Fn(Json) -> AnyView + Send + Sync + 'static) -> AnyView {
    let (empty, seen) = (|| Json::from(json!({})), session.copy.read().base_json().cloned());
    let Some(base) = session.base.get().filter(|_| seen.is_none()) else { return content(seen.unwrap_or_else(empty)) };
    let address = api::draft::base_path(&session.name(), &base);
    let stored = Query::<Version>::deferred(move || address.clone());
    let stage = move || Some(format!("{:?}", (stored.get().is_some(), stored.error().map(|error| error.status()))));
    remount(stage, move |_| match (stored.get(), stored.error()) {
        (Some(base), _) => content(Json::parse(&base.properties.source).unwrap_or_else(|_| empty())),
        (None, Some(error)) if error.status() == Some(404) => content(empty()),
        (None, Some(error)) => view! { <Failure error on_retry=move |()| stored.refetch() /> }.into_any(),
        (None, None) => view! { <Loading /> }.into_any(),
    })
}

fn choice(session: Session, version: String, base: Json) -> AnyView {
    let theirs = session.latest.get().map(|latest| {
        let text = compare::text(base.to_string(), latest.json.to_string());
        view! { {compare::summary(&base, &latest.json)} <details><summary>"As text"</summary>{text}</details> }
    });
    let (version, base) = (StoredValue::new(version), StoredValue::new(base));
    let merge_form = MergeForm {
        sides: ["Mine", "Theirs"],
        label: "Merge it into my draft",
        merge: Callback::new(move |choices: Choices| session.copy.read().merge_latest(&base.read_value(), &choices)),
        on_accept: Callback::new(move |choices: Choices| {
            session.copy.write().accept_latest(&version.get_value(), &base.get_value(), &choices);
        }),
    };
    let overrule = move |_| session.copy.write().overrule(&version.get_value());
    let alternative = view! { <button type="button" class="button" on:click=overrule>"Keep only my draft, without their changes"</button> };
    view! {
        <section class="stack" aria-label="Their changes"><h3>"Their changes"</h3>{theirs}</section>
        {merge_form.view(alternative.into_any())}
    }
    .into_any()
}

//! Resubmitting one run, with a preview of what that would do.

mod choices;
mod correct;
mod effects;
mod preview;

use api::resubmit::{Preview, Resubmit, StartFrom};
use api::run::{RUN_ID_HEADER, RunLink};
use api::version::Version;
use api::{List, path};
use leptos::prelude::*;

pub use self::choices::{Choices, NoteField, Start, StartField, VersionField};
use self::correct::{CorrectData, Corrections};
pub use self::effects::effects_notice;
pub use self::preview::corrections_view;
use self::preview::{HandledBefore, PreviewView, VersionDifference};
use crate::client::{Query, Request, Submission};
use crate::format;
use crate::url::use_params;
use crate::widgets::{Dialog, DialogButtons};

#[component]
pub fn ResubmitDialog(
    link: RunLink,
    /// The version that the run began with.
    original: String,
    /// The starts that make sense for this run.
    starts: Vec<Start>,
    /// Without it, the dialog takes the start that the server finds safe.
    initial: Option<Start>,
    /// The initial start is an action in a loop.
    is_in_loop: bool,
    #[prop(into)] on_close: Callback<()>,
) -> impl IntoView {
    let params = use_params();
    let link = StoredValue::new(link);
    let post =
        move |body: &Resubmit| link.with_value(|it| Request::post(path::resubmit(&it.workflow, &it.run)).json(body));
    let (choices, corrections) = (Choices::new(initial.unwrap_or(Start::Safe)), Corrections::new());
    let request = move || corrections.apply_to(choices.request());
    let preview = Query::<Preview>::of(move || post(&Resubmit { dry_run: true, ..request() }).may_be_refused());
    let starts = RwSignal::new(starts);
    Effect::new(move || {
        let (found, is_refused) = (preview.get(), preview.error().is_some());
        let resumes = found.as_ref().map(|preview| preview.suggested_from == StartFrom::Failure);
        // A run that succeeded may have a failure that it handled.
        if resumes == Some(true) && !starts.read_untracked().contains(&Start::Failure) {
            starts.write().insert(0, Start::Failure);
        }
        if choices.start.get_untracked() == Start::Safe && (found.is_some() || is_refused) {
            let resumes = resumes.unwrap_or_else(|| starts.read_untracked().contains(&Start::Failure));
            choices.start.set(if resumes { Start::Failure } else { Start::Trigger });
        }
    });
    let on_result = Callback::new(move |()| {
        if choices.start.get_untracked() == Start::Trigger && starts.read_untracked().contains(&Start::Failure) {
            choices.start.set(Start::Failure);
        }
    });

    let versions = Query::<List<Version>>::deferred(move || path::versions(&link.read_value().workflow));
    let original = StoredValue::new(original);
    let version_options = Signal::derive(move || {
        version_options(versions.get().as_ref().map_or(&[][..], |list| &list.value), &original.read_value())
    });
    let target = Memo::new(move |_| preview.get().filter(|_| preview.error().is_none()).map(|it| it.version.clone()));
    let difference = move || {
        let (workflow, old) = (link.get_value().workflow, original.get_value());
        target.get().filter(|new| *new != old).map(|new| view! { <VersionDifference workflow old new /> })
    };

    let (note, submission) = (RwSignal::default(), Submission::begin().previewed_by(preview));
    let on_confirm = move |()| {
        let Some(revision) = preview.current().map(|preview| preview.revision.clone()) else { return };
        submission.send(post(&Resubmit { note: note.get(), revision: Some(revision), ..request() }), move |reply| {
            let new_run = reply.header(RUN_ID_HEADER).map(|run| path::run(&link.read_value().workflow, &run));
            on_close.run(());
            new_run.inspect(|href| params.go(href));
        });
    };
    let ready = Signal::derive(move || {
        choices.start.get() != Start::Safe && corrections.are_ready() && preview.current().is_some()
    });
    let label = Signal::derive(move || {
        let is_again = preview.get().is_some_and(|preview| !preview.resubmits.is_empty());
        if is_again { "Resubmit again" } else { "Resubmit" }.to_owned()
    });
    view! {
        <Dialog title=format!("Resubmit run {}", format::short_id(&link.read_value().run)) wide=true on_close>
            <div class="stack">
                <HandledBefore preview workflow=link.get_value().workflow />
                <div class="columns">
                    <div class="stack">
                        <StartField choices starts />
                        <label class="row" hidden=move || !is_in_loop || !matches!(choices.start.get(), Start::Action(_))>
                            <input type="checkbox" bind:checked=choices.failed_items_only />
                            "Only in the items that didn't succeed"
                        </label>
                        <VersionField choices versions=version_options />
                        <NoteField note />
                        <CorrectData link=link.get_value() corrections on_result />
                    </div>
                    <PreviewView preview />
                </div>
                {difference}
            </div>
            <DialogButtons submission label ready on_confirm=move |()| untrack(|| on_confirm(())) on_close />
        </Dialog>
    }
}

/// `versions` are newest first.
fn version_options(versions: &[Version], original: &str) -> Vec<(String, String)> {
    let latest = versions.first().map_or("Latest".to_owned(), |latest| format!("Latest (v{})", latest.name));
    let others = versions.iter().skip(1).filter(|version| version.name != original).map(|version| {
        let comment = version.properties.comment.as_ref().map(|comment| format!(": {comment}"));
        (version.name.clone(), format!("v{}{}", version.name, comment.unwrap_or_default()))
    });
    [("latest".into(), latest), ("original".into(), format!("Original (v{original})"))]
        .into_iter()
        .chain(others)
        .collect()
}

//! Resubmitting one run, with a preview of what that would do.

mod choices;
mod preview;

use api::resubmit::{Preview, Resubmit, StartFrom};
use api::run::{RUN_ID_HEADER, RunLink};
use api::version::Version;
use api::{List, path};
use leptos::prelude::*;

pub use self::choices::{Choices, NoteField, Start, StartField, VersionField};
use self::preview::{PreviewView, VersionDifference};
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
    /// Without it, the dialog starts from the trigger, or from the failure when that avoids repeating an effect.
    initial: Option<Start>,
    /// A warning that the run has been resubmitted already.
    is_handled: bool,
    #[prop(into)] on_close: Callback<()>,
) -> impl IntoView {
    let params = use_params();
    let link = StoredValue::new(link);
    let post =
        move |body: &Resubmit| link.with_value(|it| Request::post(path::resubmit(&it.workflow, &it.run)).json(body));
    let awaits_suggestion = RwSignal::new(initial.is_none() && starts.contains(&Start::Failure));
    let choices = Choices::new(initial.unwrap_or(Start::Trigger));
    let preview = Query::<Preview>::of(move || post(&Resubmit { dry_run: true, ..choices.request() }).may_be_refused());
    Effect::new(move || {
        if let Some(preview) = preview.get().filter(|_| awaits_suggestion.get_untracked()) {
            if preview.suggested_from == StartFrom::Failure && choices.start.get_untracked() == Start::Trigger {
                choices.start.set(Start::Failure);
            }
            awaits_suggestion.set(false);
        }
    });

    let versions = Query::<List<Version>>::deferred(move || path::versions(&link.read_value().workflow));
    let original = StoredValue::new(original);
    let version_options = Signal::derive(move || {
        version_options(versions.get().as_ref().map_or(&[][..], |list| &list.value), &original.read_value())
    });
    let target = Memo::new(move |_| preview.current().map(|preview| preview.version.clone()));
    let difference = move || {
        let (workflow, old) = (link.get_value().workflow, original.get_value());
        target.get().filter(|new| *new != old).map(|new| view! { <VersionDifference workflow old new /> })
    };

    let (note, submission) = (RwSignal::default(), Submission::begin());
    let on_confirm = move |()| {
        let request = post(&Resubmit { note: note.get_untracked(), ..untrack(|| choices.request()) });
        submission.send(request, move |reply| {
            let new_run = reply.header(RUN_ID_HEADER).map(|run| path::run(&link.read_value().workflow, &run));
            on_close.run(());
            new_run.inspect(|href| params.go(href));
        });
    };
    let ready = Signal::derive(move || !awaits_suggestion.get() && preview.current().is_some());
    let warning = "This run has been resubmitted already. Doing so again may repeat what that run did.";
    view! {
        <Dialog title=format!("Resubmit run {}", format::short_id(&link.read_value().run)) wide=true on_close>
            <div class="stack">
                {is_handled.then(|| view! { <p class="notice waiting">{warning}</p> })}
                <div class="columns">
                    <div class="stack">
                        <StartField choices starts />
                        <VersionField choices versions=version_options />
                        <NoteField note />
                    </div>
                    <PreviewView preview />
                </div>
                {difference}
            </div>
            <DialogButtons submission label="Resubmit" ready on_confirm on_close />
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

//! The code view, of the whole workflow or of one action.

use leptos::prelude::*;
use wdl::Json;
use wdl::edit::{Choices, Merged, Unparsed, merge_workflows};

use super::binding::Binding;
use super::expression::highlight;
use super::merge_form::MergeForm;
use super::problems::problem_note;
use super::session::Session;
use crate::widgets::{CopyButton, DownloadButton, remount};

/// As in the style sheet. Only the lines in view are highlighted, so a long file costs no more than a short one.
const LINE_HEIGHT: usize = 19;
const LINES_DRAWN: usize = 130;

pub fn tab(session: Session) -> AnyView {
    let source = Memo::new(move |_| session.json.read().to_string());
    let on_input = Callback::new(move |text: String| session.copy.write().type_code(&text));
    let held = HeldText {
        text: session.unparsed.into(),
        merge: Callback::new(move |choices: Choices| session.copy.read().merge_code(&choices)),
        on_accept: Callback::new(move |choices: Choices| session.copy.write().accept_code(&choices)),
        on_drop: Callback::new(move |()| session.copy.write().drop_code()),
    };
    let notes = move || {
        let problems = session.problems.get();
        let note = |problem: &wdl::Problem| {
            let line = problem.position.map(|position| format!("Line {}", position.line));
            view! { <li><span class="dim">{line}</span>{problem_note(problem.clone())}</li> }
        };
        problems.iter().map(note).collect_view()
    };
    let is_sound = move || session.problems.read().is_empty();
    let is_laid_out = move || session.is_read_only || source.read().trim().contains('\n');
    let lay_out = move |_| session.record(session.json.get_untracked().pretty(), None);
    view! {
        <div class="code-tab">
            <div class="row">
                <span class="mono">"workflow.json"</span>
                <CopyButton what="the workflow" text=source />
                <DownloadButton file_name="workflow.json" content=move |()| source.get_untracked().into_bytes() />
                <button class="button small" hidden=is_laid_out on:click=lay_out>"Lay it out in lines"</button>
            </div>
            {editor(session, "Code of the workflow", source, held, on_input)}
            <ul class="code-problems" tabindex="0" aria-label="Problems" hidden=is_sound>{notes}</ul>
        </div>
    }
    .into_any()
}

pub fn of_action(action: Binding) -> AnyView {
    let typed = StoredValue::new(None::<Json>);
    // The draft indents what is typed to fit the file. Showing that back would move the caret.
    let source = Memo::new(move |_| {
        let Some(value) = action.value.get() else { return String::new() };
        typed
            .get_value()
            .filter(|typed| typed.to_value() == value.to_value())
            .unwrap_or_else(|| value.pretty())
            .to_string()
    });
    let session = action.session;
    // Text that isn't in the draft yet, and the draft and the action's place in it when the text last was.
    let aside = RwSignal::new(None::<(Unparsed, String)>);
    let merge = move |choices: &Choices| {
        let (Unparsed { text, from }, place) = aside.get()?;
        let mut changed = from.clone();
        changed.set(&place, Json::parse(&text).ok()?).ok()?;
        Some(merge_workflows(&from, &changed, &session.json.get(), choices))
    };
    let accept = move |merged: Option<Merged>| {
        if let Some(merged) = merged {
            session.record(merged.json, Some(&action.pointer.get_untracked()));
            aside.set(None);
        }
    };
    let on_input = Callback::new(move |text: String| {
        typed.set_value(Json::parse(&text).ok());
        let now = || (session.json.get_untracked(), action.pointer.get_untracked());
        let (from, place) = aside.get_untracked().map_or_else(now, |(unparsed, place)| (unparsed.from, place));
        aside.set(Some((Unparsed { text, from }, place)));
        accept(untrack(|| merge(&Choices::new())).filter(Merged::is_plain));
    });
    let held = HeldText {
        text: Signal::derive(move || aside.read().as_ref().map(|(unparsed, _)| unparsed.text.clone())),
        merge: Callback::new(move |choices: Choices| merge(&choices)),
        on_accept: Callback::new(move |choices: Choices| accept(untrack(|| merge(&choices)))),
        on_drop: Callback::new(move |()| aside.set(None)),
    };
    editor(session, "Code of the action", source, held, on_input)
}

/// Typed text that is not part of the draft: it isn't JSON, or it clashes with what the draft gained meanwhile.
#[derive(Clone, Copy)]
struct HeldText {
    text: Signal<Option<String>>,
    merge: Callback<Choices, Option<Merged>>,
    on_accept: Callback<Choices>,
    on_drop: Callback<()>,
}

/// Shows `source`, or the held text while there is one.
fn editor(
    session: Session,
    label: &'static str,
    source: Memo<String>,
    held: HeldText,
    on_typed: Callback<String>,
) -> AnyView {
    let text = RwSignal::new(String::new());
    Effect::new(move || text.set(held.text.get().unwrap_or_else(|| source.read().replace("\r\n", "\n"))));
    let on_input = move |event| {
        let typed = event_target_value(&event);
        text.set(typed.clone());
        on_typed.run(typed);
    };
    let scroll = RwSignal::new((0, 0));
    let on_scroll = move |event: web_sys::Event| {
        let area: web_sys::Element = event_target(&event);
        scroll.set((area.scroll_left().max(0) as usize, area.scroll_top().max(0) as usize));
    };
    let (numbers, highlighted) = underlay(text, scroll);
    view! {
        <div class="code-editor">
            {numbers}
            <div>
                {highlighted}
                <textarea aria-label=label wrap="off" spellcheck="false" readonly=session.is_read_only prop:value=text
                    on:input=on_input on:scroll=on_scroll></textarea>
            </div>
        </div>
        {held.notice()}
    }
    .into_any()
}

/// The numbers and the highlighted text of the lines in view, moved as the text area has scrolled.
fn underlay(text: RwSignal<String>, scroll: RwSignal<(usize, usize)>) -> (AnyView, AnyView) {
    let first = Memo::new(move |_| scroll.get().1 / LINE_HEIGHT);
    let lines =
        Memo::new(move |_| text.read().split('\n').skip(first.get()).take(LINES_DRAWN).collect::<Vec<_>>().join("\n"));
    let numbers = move || {
        (1..=lines.get().split('\n').count()).map(|line| (first.get() + line).to_string() + "\n").collect::<String>()
    };
    let offset = move |left: usize| format!("translate:-{left}px -{}px", scroll.get().1 % LINE_HEIGHT);
    let html = move || highlight::json(&lines.get());
    let numbers = view! { <pre class="line-numbers" aria-hidden="true" style=move || offset(0)>{numbers}</pre> };
    let style = move || offset(scroll.get().0);
    (
        numbers.into_any(),
        view! { <pre class="highlighted" aria-hidden="true" style=style inner_html=html></pre> }.into_any(),
    )
}

impl HeldText {
    fn notice(self) -> AnyView {
        let parsed = Memo::new(move |_| self.text.read().as_ref().map(|text| Json::parse(text).map(drop)));
        let fault = move || {
            let problem = parsed.get()?.err()?;
            let line = problem.position.map(|position| format!("Line {}, column {}: ", position.line, position.column));
            Some(view! {
                <p class="notice failed" role="alert">
                    {line} {problem.message} " The canvas keeps the last valid text. "
                    <button class="link" on:click=move |_| self.on_drop.run(())>"Go back to that"</button>
                </p>
            })
        };
        view! { {fault} {remount(move || parsed.get()?.ok().map(|()| String::new()), move |_| self.clashes())} }
            .into_any()
    }

    fn clashes(self) -> AnyView {
        let Self { merge, on_accept, on_drop, .. } = self;
        let merge_form = MergeForm { sides: ["This text", "The draft"], label: "Combine them", merge, on_accept };
        let give_up = view! { <button class="button" on:click=move |_| on_drop.run(())>"Drop this text"</button> };
        view! {
            <div class="stack code-clashes">
                <p class="notice waiting" role="alert">"The draft has changed while this text was unfinished."</p>
                {merge_form.view(give_up.into_any())}
            </div>
        }
        .into_any()
    }
}

//! The code view, of the whole workflow or of one action.

use leptos::prelude::*;
use wdl::Json;

use super::dialogs::problem_note;
use super::expression::highlight;
use super::form::Binding;
use super::session::Session;
use crate::widgets::{CopyButton, DownloadButton};

/// As in the style sheet. Only the lines in view are highlighted, so a long file costs no more than a short one.
const LINE_HEIGHT: usize = 19;
const LINES_DRAWN: usize = 130;

pub fn tab(session: Session) -> AnyView {
    let source = Memo::new(move |_| session.json.read().to_string());
    let on_parsed = move |json: Json| {
        let uses_crlf = source.read_untracked().contains("\r\n");
        // A text area turns every line ending into a bare line feed.
        let restored = uses_crlf.then(|| Json::parse(&json.to_string().replace('\n', "\r\n")).ok()).flatten();
        session.record(restored.unwrap_or(json), Some("code"));
    };
    let notes = move || {
        let problems = session.problems.get();
        let note = |problem: &wdl::Problem| {
            let line = problem.position.map(|position| format!("Line {}", position.line));
            view! { <li><span class="dim">{line}</span>{problem_note(problem.clone())}</li> }
        };
        problems.iter().map(note).collect_view()
    };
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
            {editor(session, "Code of the workflow", source, session.unparsed, Callback::new(on_parsed))}
            <ul class="code-problems" tabindex="0" aria-label="Problems" hidden=move || session.problems.read().is_empty()>{notes}</ul>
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
    let on_parsed = Callback::new(move |json: Json| {
        typed.set_value(Some(json.clone()));
        action.type_in(Some(json));
    });
    editor(action.session, "Code of the action", source, RwSignal::new(None), on_parsed)
}

/// Shows `source`, or `unparsed` while what is typed isn't JSON.
fn editor(
    session: Session,
    label: &'static str,
    source: Memo<String>,
    unparsed: RwSignal<Option<String>>,
    on_parsed: Callback<Json>,
) -> AnyView {
    let text = RwSignal::new(String::new());
    Effect::new(move || text.set(unparsed.get().unwrap_or_else(|| source.read().replace("\r\n", "\n"))));
    let on_input = move |event| {
        let typed = event_target_value(&event);
        let parsed = Json::parse(&typed).ok();
        if parsed.is_none() || unparsed.read_untracked().is_some() {
            unparsed.set(parsed.is_none().then(|| typed.clone()));
        }
        text.set(typed);
        parsed.into_iter().for_each(|json| on_parsed.run(json));
    };
    let scroll = RwSignal::new((0, 0));
    let on_scroll = move |event: web_sys::Event| {
        let area: web_sys::Element = event_target(&event);
        scroll.set((area.scroll_left().max(0) as usize, area.scroll_top().max(0) as usize));
    };
    let first = Memo::new(move |_| scroll.get().1 / LINE_HEIGHT);
    let lines =
        Memo::new(move |_| text.read().split('\n').skip(first.get()).take(LINES_DRAWN).collect::<Vec<_>>().join("\n"));
    let numbers = move || {
        (1..=lines.read().split('\n').count()).map(|line| (first.get() + line).to_string() + "\n").collect::<String>()
    };
    let offset = move |across: bool| {
        let (left, top) = scroll.get();
        format!("translate:-{}px -{}px", if across { left } else { 0 }, top % LINE_HEIGHT)
    };
    let fault = move || {
        let problem = Json::parse(unparsed.read().as_ref()?).err()?;
        let line = problem.position.map(|position| format!("Line {}, column {}: ", position.line, position.column));
        Some(view! {
            <p class="notice failed" role="alert">
                {line} {problem.message} " The canvas shows the last text that was. "
                <button class="link" on:click=move |_| unparsed.set(None)>"Go back to that"</button>
            </p>
        })
    };
    view! {
        <div class="code-editor">
            <pre class="line-numbers" aria-hidden="true" style=move || offset(false)>{numbers}</pre>
            <div>
                <pre class="highlighted" aria-hidden="true" style=move || offset(true) inner_html=move || highlight::json(&lines.read())></pre>
                <textarea aria-label=label wrap="off" spellcheck="false" readonly=session.is_read_only prop:value=text on:input=on_input on:scroll=on_scroll></textarea>
            </div>
        </div>
        {fault}
    }
    .into_any()
}

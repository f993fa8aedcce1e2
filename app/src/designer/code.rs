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
            {editor(session, "Code of the workflow", source, session.unparsed, Callback::new(on_parsed))}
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
        {move || fault(unparsed)}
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

fn fault(unparsed: RwSignal<Option<String>>) -> Option<AnyView> {
    let problem = Json::parse(unparsed.read().as_ref()?).err()?;
    let line = problem.position.map(|position| format!("Line {}, column {}: ", position.line, position.column));
    let notice = view! {
        <p class="notice failed" role="alert">
            {line} {problem.message} " The canvas keeps the last valid text. "
            <button class="link" on:click=move |_| unparsed.set(None)>"Go back to that"</button>
        </p>
    };
    Some(notice.into_any())
}

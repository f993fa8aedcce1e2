//! A text area with line numbers, in which one line can be marked as being at fault.

use leptos::html;
use leptos::prelude::*;

/// As in the style sheet.
const LINE_HEIGHT: usize = 19;
const LINES_NUMBERED: usize = 130;
/// How many lines stay in view above the marked one.
const LINES_ABOVE: usize = 3;

#[derive(Clone, Copy)]
pub struct CodeArea {
    pub label: &'static str,
    pub text: RwSignal<String>,
    pub is_read_only: bool,
    /// Counted from 1. It is scrolled into view.
    pub marked: Signal<Option<usize>>,
}

impl CodeArea {
    pub fn view(self) -> AnyView {
        let Self { label, text, is_read_only, marked } = self;
        let (area, top) = (NodeRef::<html::Textarea>::new(), RwSignal::new(0));
        let count = Memo::new(move |_| text.read().split('\n').count());
        let marked = Memo::new(move |_| marked.get().map(|line| line.clamp(1, count.get())));
        Effect::new(move || {
            let Some((line, area)) = marked.get().zip(area.get()) else { return };
            let in_view = area.scroll_top()..area.scroll_top() + area.client_height();
            if !in_view.contains(&((line * LINE_HEIGHT) as i32)) {
                // An area that has just been made doesn't have its text yet.
                let top = line.saturating_sub(LINES_ABOVE + 1) * LINE_HEIGHT;
                request_animation_frame(move || area.set_scroll_top(top as i32));
            }
        });
        let numbers = move || {
            let lines = (top.get() / LINE_HEIGHT + 1..=count.get()).take(LINES_NUMBERED);
            lines.map(|line| line.to_string() + "\n").collect::<String>()
        };
        let mark = move || {
            let line = marked.get()?;
            let offset = ((line - 1) * LINE_HEIGHT) as isize - top.get() as isize;
            Some(view! { <div class="marked-line" data-line=line style=format!("translate:0 {offset}px")></div> })
        };
        let on_scroll = move |event| top.set(event_target::<web_sys::Element>(&event).scroll_top().max(0) as usize);
        view! {
            <div class="code-editor plain">
                <pre class="line-numbers" aria-hidden="true"
                    style=move || format!("translate:0 -{}px", top.get() % LINE_HEIGHT)>{numbers}</pre>
                <div>
                    {mark}
                    <textarea node_ref=area aria-label=label wrap="off" spellcheck="false" readonly=is_read_only prop:value=text
                        on:input=move |event| text.set(event_target_value(&event)) on:scroll=on_scroll></textarea>
                </div>
            </div>
        }
        .into_any()
    }
}

use leptos::prelude::*;
use similar::{Algorithm, ChangeTag, DiffOp, capture_diff_slices, group_diff_ops};

const CONTEXT_LINES: usize = 3;

/// The lines that differ between two texts, with a few around them.
#[component]
pub fn TextDiff(#[prop(into)] old: String, #[prop(into)] new: String) -> impl IntoView {
    let (old, new): (Vec<_>, Vec<_>) = (old.lines().collect(), new.lines().collect());
    let hunks = group_diff_ops(capture_diff_slices(Algorithm::Myers, &old, &new), CONTEXT_LINES);
    if hunks.is_empty() {
        return view! { <p class="dim">"There is no difference."</p> }.into_any();
    }
    let hunk = |operations: &Vec<DiffOp>| {
        let changes = operations.iter().flat_map(|operation| operation.iter_changes(&old, &new));
        let lines = changes.map(|change| line(change.tag(), change.new_index().or(change.old_index()), change.value()));
        view! { <div class="hunk">{lines.collect_view()}</div> }
    };
    let hunks = hunks.iter().map(hunk).collect_view();
    view! { <div class="diff" role="group" aria-label="Differences" tabindex="0">{hunks}</div> }.into_any()
}

fn line(tag: ChangeTag, index: Option<usize>, text: &str) -> AnyView {
    let (class, sign) = match tag {
        ChangeTag::Equal => ("line", " "),
        ChangeTag::Delete => ("line removed", "-"),
        ChangeTag::Insert => ("line added", "+"),
    };
    let (number, text) = (index.map(|index| index + 1), format!("{sign} {text}"));
    view! { <div class=class><span class="number">{number}</span><span>{text}</span></div> }.into_any()
}

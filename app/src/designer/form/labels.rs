//! The label, help and problems around a control.

use leptos::prelude::*;

use crate::designer::binding::Binding;
use crate::designer::problems::problem_note;

/// A control under its label, with the problems of its place.
pub fn labelled(binding: Binding, label: &'static str, help: &'static str, control: AnyView) -> AnyView {
    let problems = Memo::new(move |_| binding.problems());
    let has_error = move || problems.read().iter().any(|problem| problem.severity == wdl::Severity::Error);
    view! {
        <div class="field" class:invalid=has_error>
            <span>{label}</span>
            {control}
            {move || problems.get().into_iter().map(problem_note).collect_view()}
            {(!help.is_empty()).then(|| view! { <small>{help.replace('`', "")}</small> })}
        </div>
    }
    .into_any()
}

/// A part of a compound control.
pub fn part(label: &'static str, control: AnyView) -> AnyView {
    view! { <div class="part"><span>{label}</span>{control}</div> }.into_any()
}

//! The outside effects that a resubmit would repeat, for one run or for many.

use api::resubmit::{Effect, Effects};
use leptos::prelude::*;

use crate::canvas::label;
use crate::format;

pub fn effects_notice(effects: &Effects) -> AnyView {
    let on_failure = (!effects.repeated_on_failure.is_empty()).then(|| {
        let title = "If it fails again, its error handlers repeat these";
        view! { <div class="notice"><strong>{title}</strong>{list("Repeated on failure", &effects.repeated_on_failure)}</div> }
    });
    let certain = match &effects.repeated_effects[..] {
        [] => view! { <p class="notice succeeded">"No outside effect is repeated."</p> }.into_any(),
        effects => {
            let title = "These outside effects may happen again";
            view! { <div class="notice waiting"><strong>{title}</strong>{list("Repeated effects", effects)}</div> }
                .into_any()
        }
    };
    (certain, on_failure).into_any()
}

fn list(title: &'static str, effects: &[Effect]) -> AnyView {
    let item = |effect: &Effect| {
        let path: Vec<_> = effect.called_by.iter().chain([&effect.name]).map(|name| label(name)).collect();
        let workflow = effect.workflow.as_ref().map(|workflow| format!("in {workflow}"));
        let runs = effect.runs.map(|runs| format!("for {}", format::count(runs, "run")));
        let doubt = effect.doubt.map(|doubt| doubt.explanation().to_owned());
        let remarks: Vec<_> = [workflow, runs, doubt].into_iter().flatten().collect();
        let remarks = (!remarks.is_empty()).then(|| view! { " "<span class="dim">{remarks.join(", ")}</span> });
        view! { <li>{times(path.join(" › "), effect.count)}{remarks}</li> }
    };
    view! { <ul class="names" aria-label=title>{effects.iter().map(item).collect_view()}</ul> }.into_any()
}

pub fn times(text: String, count: u64) -> String {
    if count > 1 { format!("{text} × {}", format::number(count)) } else { text }
}

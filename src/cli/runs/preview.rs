//! What a resubmit would do, as lines of text.

use api::correction::Correction;
use api::resubmit::{Effect, Effects, Preview, PreviewAction};

use crate::cli::output::table;

/// Names and messages are users' text, which `table` makes safe for a terminal.
pub fn text(lines: impl IntoIterator<Item = String>) -> String {
    table(lines.into_iter().map(|line| [line]))
}

pub fn describe(preview: &Preview) -> String {
    let from = preview.from.map(|from| format!(" from the {from:?}").to_lowercase()).unwrap_or_default();
    let mut lines = vec![format!("It would run{from} on version {}.", preview.version)];
    lines.extend(
        preview
            .resubmits
            .iter()
            .map(|later| format!("Resubmitted already by {}, as {}: {}.", later.by, later.run, later.status)),
    );
    lines.extend(
        preview
            .dismissal
            .iter()
            .map(|it| format!("Dismissed by {}. {}", it.by, it.note.as_deref().unwrap_or_default())),
    );
    lines.extend(preview.corrections.iter().flat_map(correction));
    lines.extend(preview.kept_items.iter().map(|kept| format!("{}: {kept}.", kept.name)));
    let groups = [
        ("Runs again", &preview.rerun),
        ("Reused", &preview.reused),
        ("Reused, though it read the old body", &preview.read_old_body),
        ("Passes old data to what runs again; start from it to change that", &preview.passes_old_data),
        ("Child runs that go on", &preview.resumed_children),
        ("Child runs that start again", &preview.restarted_children),
    ];
    for (title, actions) in groups.into_iter().filter(|(_, actions)| !actions.is_empty()) {
        let names: Vec<_> = actions.iter().map(|PreviewAction { name, count }| times(name, (*count).into())).collect();
        lines.push(format!("{title}: {}", names.join(", ")));
    }
    text(lines.into_iter().chain(effects(&preview.effects)))
}

pub fn effects(effects: &Effects) -> Vec<String> {
    let mut lines =
        Vec::from_iter(effects.repeated_effects.is_empty().then(|| "No outside effect is repeated.".to_owned()));
    lines.extend(effects.repeated_effects.iter().map(|it| format!("Repeats {}", effect(it))));
    lines.extend(effects.repeated_on_failure.iter().map(|it| format!("If it fails again, repeats {}", effect(it))));
    lines
}

fn effect(effect: &Effect) -> String {
    let path = [&effect.called_by[..], std::slice::from_ref(&effect.name)].concat().join(" > ");
    let workflow = effect.workflow.as_ref().map(|workflow| format!(" in {workflow}")).unwrap_or_default();
    let doubt = effect.doubt.map(|doubt| format!(", which {}", doubt.explanation())).unwrap_or_default();
    format!("{}{workflow}{doubt}", times(&path, effect.count))
}

pub fn correction(correction: &Correction) -> Vec<String> {
    let what = match &correction.action {
        Some(action) => format!("Result of {}", times(action, correction.repetitions)),
        None => "Body".to_owned(),
    };
    let value = |value: &Option<String>| value.clone().unwrap_or_else(|| "nothing".to_owned());
    let differences = correction.differences.iter().map(|it| {
        let at = if it.pointer.is_empty() { String::new() } else { format!(" at {}", it.pointer) };
        format!("{what}{at}: {} -> {}", value(&it.before), value(&it.after))
    });
    let hidden = correction.hidden.then(|| format!("{what}: corrected, and hidden"));
    differences
        .chain(hidden)
        .chain((correction.omitted > 0).then(|| format!("{what}: {} more differences", correction.omitted)))
        .collect()
}

fn times(name: &str, count: u64) -> String {
    if count > 1 { format!("{name} ×{count}") } else { name.to_owned() }
}

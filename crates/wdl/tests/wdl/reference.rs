//! Makes the reference pages from the catalogue. `UPDATE_REFERENCE=1` rewrites them; otherwise stale ones fail.

use std::path::Path;
use std::{env, fs};

use wdl::catalogue::{ACTIONS, Category, Control, Entry, FUNCTIONS, Field, Function, TRIGGERS};

const NOTICE: &str =
    "<!-- Generated from the catalogue in crates/wdl. Run its tests with UPDATE_REFERENCE=1 to rewrite. -->";

#[test]
fn the_function_reference_is_up_to_date() {
    let mut blocks = vec![
        "# Functions".to_owned(),
        "Names ignore letter case. `?` marks an optional argument, and `...` any number more.".to_owned(),
    ];
    for group in FUNCTIONS.chunk_by(|left, right| left.category == right.category) {
        blocks.push(format!("## {}", group[0].category.label()));
        blocks.push(table(["Function", "Result"], group.iter().map(function_row)));
    }
    check_page("functions.md", &blocks);
}

#[test]
fn the_action_reference_is_up_to_date() {
    let mut blocks = vec![
        "# Triggers and actions".to_owned(),
        "Types ignore letter case. Most fields take an expression in place of a value; see [Functions](functions.md). \
         Outputs are read with `triggerOutputs()` and `outputs('name')`."
            .to_owned(),
        "## Triggers".to_owned(),
    ];
    blocks.extend(TRIGGERS.iter().filter(|entry| entry.runnable).flat_map(section));
    for category in Category::ALL {
        let entries: Vec<_> = ACTIONS.iter().filter(|entry| entry.runnable && entry.category == category).collect();
        blocks.extend(entries.first().map(|_| format!("## Actions: {}", category.label())));
        blocks.extend(entries.into_iter().flat_map(section));
    }
    blocks.push("## Known, but not run".to_owned());
    blocks.push(
        "A workflow with one of these is valid: it is saved, drawn and edited, but doesn't run. \
         `ServiceProvider` here stands for every operation that is not listed above."
            .to_owned(),
    );
    let not_run = |entries: &[Entry], category| {
        let names = entries.iter().filter(|entry| !entry.runnable && entry.category == category).map(type_of);
        names.collect::<Vec<_>>().join(", ")
    };
    let rows =
        Category::ALL.map(|group| [group.label().to_owned(), not_run(&TRIGGERS, group), not_run(&ACTIONS, group)]);
    blocks.push(table(["Group", "Triggers", "Actions"], rows.into_iter().filter(|row| row[1..] != ["", ""])));
    check_page("actions.md", &blocks);
}

fn check_page(name: &str, blocks: &[String]) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../docs/reference").join(name);
    let page = format!("{NOTICE}\n\n{}\n", blocks.join("\n\n"));
    if env::var_os("UPDATE_REFERENCE").is_some() {
        fs::write(&path, &page).unwrap();
    }
    let is_current = fs::read_to_string(&path).unwrap().lines().eq(page.lines());
    assert!(is_current, "docs/reference/{name} is stale. Run this test with UPDATE_REFERENCE=1 to rewrite it.");
}

fn function_row(function: &Function) -> [String; 2] {
    let aliases = function.aliases.iter().map(|alias| format!(" Also called `{alias}`.")).collect::<String>();
    let support = if function.runnable { "" } else { " Millrace doesn't run it." };
    [format!("`{}`", function.signature), format!("{}{aliases}{support}", function.help)]
}

fn section(entry: &Entry) -> Vec<String> {
    let stateless = if entry.stateless { "" } else { " Not for stateless workflows." };
    let older = if entry.superseded { " The designer offers its successor." } else { "" };
    let mut blocks =
        vec![format!("### {}", entry.title), format!("{}. {}{stateless}{older}", type_of(entry), entry.help)];
    if !entry.fields.is_empty() {
        blocks.push(table(["Field", "Holds", "Notes"], entry.fields.iter().map(field_row)));
    }
    if !entry.outputs.is_empty() {
        let name = |path: &str| if path.is_empty() { "the whole".to_owned() } else { dotted(path) };
        blocks.push(table(["Output", "Holds"], entry.outputs.iter().map(|out| [name(out.path), out.help.to_owned()])));
    }
    if !entry.options.is_empty() {
        blocks.push(format!("`operationOptions`: {}.", code_list(entry.options)));
    }
    blocks
}

fn field_row(field: &Field) -> [String; 3] {
    let holds = match field.control {
        Control::Choice(choices) => &code_list(choices),
        Control::Text | Control::Multiline => "text",
        Control::Code => "JavaScript, in which `@` means nothing",
        Control::Integer => "an integer",
        Control::Boolean => "a boolean",
        Control::Any => "any value",
        Control::Schema => "a JSON schema",
        Control::Map => "an object",
        Control::Duration => "an ISO 8601 duration",
        Control::Timestamp => "a timestamp",
        Control::TimeZone => "a Windows time zone name",
        Control::Condition => "an expression, or `{function: [arguments]}`",
        Control::Variable => "a variable's name",
        Control::Variables => "`[{name, type, value}]`",
        Control::Workflow => "a workflow's name",
        Control::Columns => "`[{header, value}]`",
        Control::Cases => "`{name: {case, actions}}`",
        Control::Authentication => "`{type, ...}`",
        Control::RetryPolicy => "`{type, count, interval, minimumInterval, maximumInterval}`",
        Control::Schedule => "`{hours, minutes, weekDays, monthDays}`",
    };
    let notes = format!("{} {}", if field.required { "Required." } else { "" }, field.help);
    [dotted(field.path), holds.to_owned(), notes.trim().to_owned()]
}

fn type_of(entry: &Entry) -> String {
    let kind = entry.kind.map(|kind| format!(" of kind `{kind}`")).unwrap_or_default();
    let operation = entry.provider.zip(entry.operation).map(|(it, id)| format!(" `{}`, operation `{id}`", it.id));
    let operation = operation.unwrap_or_default();
    format!("`{}`{kind}{operation}", entry.type_name)
}

fn dotted(pointer: &str) -> String {
    format!("`{}`", pointer[1..].replace('/', "."))
}

fn code_list(words: &[&str]) -> String {
    format!("`{}`", words.join("`, `"))
}

fn table<const N: usize>(head: [&str; N], rows: impl Iterator<Item = [String; N]>) -> String {
    let lines = [head.join(" | "), ["---"; N].join(" | ")].into_iter().chain(rows.map(|row| row.join(" | ")));
    lines.map(|line| format!("| {line} |")).collect::<Vec<_>>().join("\n")
}

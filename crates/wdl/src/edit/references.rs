//! Finding and rewriting the names that expressions refer to.

use std::ops::Range;

use super::{Edited, Outline, Refusal, links, same_name, spelt};
use crate::catalogue::{self, Role, Subject};
use crate::syntax::{self, TokenKind};
use crate::{Json, pointer};

/// What a name is the name of.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Named {
    Action,
    Variable,
    Parameter,
}

impl Named {
    /// What the first argument of a function names.
    fn by_function(function: &str) -> Option<Self> {
        match catalogue::function(function)?.subject? {
            Subject::Action | Subject::Container | Subject::LoopItem | Subject::LoopIndex => Some(Self::Action),
            Subject::Variable => Some(Self::Variable),
            Subject::Parameter => Some(Self::Parameter),
            Subject::Trigger | Subject::Item => None,
        }
    }
}

/// Renames a trigger or an action, and every reference to it. See [`mentions`] for what may be left.
pub fn rename(file: &Json, old: &str, new: &str) -> Result<Edited, Refusal> {
    let outline = Outline::of(file);
    let index = outline.index(old).ok_or_else(|| Refusal::Unknown(old.to_owned()))?;
    check_name(new, outline.index(new).is_some_and(|other| other != index))?;
    let mut json = file.clone();
    for node in &outline.nodes {
        if let Some(link) = links::find(&node.json, "", old) {
            json.rename_key(&(node.pointer.clone() + &link), new)?;
        }
        let dependencies = node.locate("/inputs/explicitDependencies/actions");
        for (position, name) in file.get(&dependencies).into_iter().flat_map(Json::items).enumerate() {
            if name.as_str().is_some_and(|name| same_name(name, old)) {
                json.set(&format!("{dependencies}/{position}"), new)?;
            }
        }
    }
    if !outline.nodes[index].is_trigger {
        rewrite(&mut json, &outline, Named::Action, old, new)?;
    }
    json.rename_key(&outline.nodes[index].pointer, new)?;
    Ok(Edited::of(json, new))
}

/// Gives each node of a file's outline the name at its index. Names may be swapped.
pub(super) fn rename_all(file: &Json, outline: &Outline, names: &[String]) -> Result<Json, Refusal> {
    let changed = outline.nodes.iter().zip(names).enumerate().filter(|(_, (node, name))| node.name != **name);
    let steps: Vec<_> =
        changed.map(|(index, (node, name))| (node, [node.name.clone(), format!("\0{index}"), name.clone()])).collect();
    let mut json = file.clone();
    for step in 0..2 {
        for (node, names) in &steps {
            let (old, new) = (&names[step], &names[step + 1]);
            match pointer::split_last(&node.pointer).filter(|_| node.is_trigger) {
                // An action may have the same name, and `rename` would take that.
                Some((triggers, _)) => json.rename_key(&pointer::child(triggers, old), new)?,
                None => json = rename(&json, old, new)?.json,
            }
        }
    }
    Ok(json)
}

/// A value whose expressions call actions by other names. Each pair is a name and its replacement.
pub fn with_action_names(value: &Json, names: &[(String, String)]) -> Json {
    let mut json = value.clone();
    each_template(value, "", &mut |place, template, is_key| {
        let text = replace_names(template, |subject, literal| {
            let pair =
                names.iter().find(|(old, _)| subject == Named::Action && same_name(literal, &syntax::quote(old)));
            pair.map(|(_, new)| syntax::quote(new))
        });
        _ = if is_key { json.rename_key(place, &text) } else { json.set(place, text.as_str()) };
    });
    json
}

/// A template less the names of the actions, variables and parameters that it refers to.
pub(super) fn without_names(template: &str) -> String {
    replace_names(template, |_, _| Some(String::new()))
}

/// Renames a variable where it is initialised, changed and read.
pub fn rename_variable(file: &Json, old: &str, new: &str) -> Result<Edited, Refusal> {
    let outline = Outline::of(file);
    let declared = declarations(&outline);
    check_name(new, !same_name(old, new) && declared.iter().any(|(_, name)| same_name(name, new)))?;
    let changers = outline
        .nodes
        .iter()
        .filter(|node| node.entry.is_some_and(|entry| matches!(entry.role, Role::ChangeVariable(_))));
    let changed = changers.filter_map(|node| Some((node.locate("/inputs/name"), node.text("/inputs/name")?)));
    let mut json = file.clone();
    for (place, _) in declared.into_iter().chain(changed).filter(|(_, name)| same_name(name, old)) {
        json.set(&place, new)?;
    }
    rewrite(&mut json, &outline, Named::Variable, old, new)?;
    Ok(json.into())
}

pub fn rename_parameter(file: &Json, old: &str, new: &str) -> Result<Edited, Refusal> {
    let outline = Outline::of(file);
    let declared = spelt(file, &outline.definition, "/parameters");
    check_name(new, !same_name(old, new) && file.get(&declared).is_some_and(|all| all.member(new).is_some()))?;
    let mut json = file.clone();
    json.rename_key(&pointer::child(&declared, old), new)?;
    if let Some(values) = outline.parameter_values(file)
        && let Some((key, _)) = file.get(&values).and_then(|values| values.member(old))
    {
        json.rename_key(&pointer::child(&values, key), new)?;
    }
    rewrite(&mut json, &outline, Named::Parameter, old, new)?;
    Ok(json.into())
}

/// The nodes that may depend on an action's name in a way that no rename can follow: in a script, or as plain text in
/// an expression.
pub fn mentions(file: &Json, name: &str) -> Vec<String> {
    let outline = Outline::of(file);
    let (name, quoted) = (name.to_lowercase(), syntax::quote(name));
    let is_quoted = |template: &str| {
        syntax::expression_spans(template).into_iter().map(|span| &template[span]).any(|expression| {
            syntax::tokenize(expression).into_iter().any(|token| same_name(&expression[token.span], &quoted))
        })
    };
    let mentioning = outline.nodes.iter().enumerate().filter(|(index, node)| {
        let mut found = node.text("/inputs/code").is_some_and(|code| code.to_lowercase().contains(&name));
        each_template(&outline.own_json(*index), "", &mut |_, template, _| found |= is_quoted(template));
        found
    });
    mentioning.map(|(_, node)| node.name.clone()).collect()
}

/// False if nothing in `after` can refer to what has gone from `before`. It costs far less than validating.
pub fn may_be_missed(before: &Outline, after: &Json) -> bool {
    let (left, text) = (Outline::of(after), after.to_value().to_string().to_lowercase());
    before.nodes.iter().filter(|node| left.index(&node.name).is_none()).any(|node| {
        let literal = Json::from(syntax::quote(&node.name).as_str()).to_string().to_lowercase();
        node.is_trigger || node.is(Role::InitializeVariables) || text.contains(&literal[1..literal.len() - 1])
    })
}

/// The pointer to the name of each variable that is initialised, and that name.
pub(super) fn declarations(outline: &Outline) -> Vec<(String, &str)> {
    let mut found = Vec::new();
    for node in outline.nodes.iter().filter(|node| node.is(Role::InitializeVariables)) {
        for index in 0..node.get("/inputs/variables").map_or(0, |variables| variables.items().count()) {
            let path = format!("/inputs/variables/{index}/name");
            found.extend(node.text(&path).map(|name| (node.locate(&path), name)));
        }
    }
    found
}

/// Whether anything in `json` refers to `name`.
pub(super) fn refers_to(json: &Json, subject: Named, name: &str) -> bool {
    let (mut found, quoted) = (false, syntax::quote(name));
    each_template(json, "", &mut |_, template, _| {
        let is_it = |(named, span): (Named, Range<usize>)| named == subject && same_name(&template[span], &quoted);
        found |= spans(template).into_iter().any(is_it);
    });
    found
}

fn check_name(name: &str, is_taken: bool) -> Result<(), Refusal> {
    match name.trim() {
        "" => Err(Refusal::EmptyName),
        _ if is_taken => Err(Refusal::NameTaken(name.to_owned())),
        _ => Ok(()),
    }
}

fn rewrite(file: &mut Json, outline: &Outline, subject: Named, old: &str, new: &str) -> Result<(), Refusal> {
    let (mut changes, quoted) = (Vec::new(), syntax::quote(old));
    let mut collect = |place: &str, template: &str, is_key: bool| {
        let text = replace_names(template, |named, literal| {
            (named == subject && same_name(literal, &quoted)).then(|| syntax::quote(new))
        });
        changes.extend((text != template).then(|| (place.to_owned(), text, is_key)));
    };
    for (index, node) in outline.nodes.iter().enumerate() {
        let mut own = outline.own_json(index);
        if node.is(Role::Script) {
            own.remove(&spelt(&own, "", "/inputs/code"));
        }
        let is_note = |key: &str| ["description", "metadata"].iter().any(|note| note.eq_ignore_ascii_case(key));
        for (key, value) in own.members().filter(|(key, _)| !is_note(key)) {
            each_template(value, &pointer::child(&node.pointer, key), &mut collect);
        }
    }
    let outputs = spelt(file, &outline.definition, "/outputs");
    file.get(&outputs).into_iter().for_each(|json| each_template(json, &outputs, &mut collect));
    for (place, text, is_key) in changes {
        if is_key { file.rename_key(&place, &text)? } else { file.set(&place, text.as_str())? }
    }
    Ok(())
}

/// Visits each string and key that may hold an expression. A key comes after all that is under it.
fn each_template(json: &Json, place: &str, visit: &mut dyn FnMut(&str, &str, bool)) {
    if let Some(text) = json.as_str().filter(|text| text.contains('@')) {
        visit(place, text, false);
    }
    for (index, item) in json.items().enumerate() {
        each_template(item, &format!("{place}/{index}"), visit);
    }
    for (key, value) in json.members() {
        let place = pointer::child(place, key);
        each_template(value, &place, visit);
        if key.contains('@') {
            visit(&place, key, true);
        }
    }
}

/// `replacement` gets each string literal that is a name, with its quotes.
fn replace_names(template: &str, replacement: impl Fn(Named, &str) -> Option<String>) -> String {
    let mut text = template.to_owned();
    for (subject, span) in spans(template).into_iter().rev() {
        if let Some(new) = replacement(subject, &template[span.clone()]) {
            text.replace_range(span, &new);
        }
    }
    text
}

/// The string literals in a template that are names. Tokens are enough for that, so unfinished expressions count.
fn spans(template: &str) -> Vec<(Named, Range<usize>)> {
    let mut found = Vec::new();
    for span in syntax::expression_spans(template) {
        let expression = &template[span.clone()];
        for call in syntax::tokenize(expression).windows(3) {
            let [function, _, argument] = [0, 1, 2].map(|position| &expression[call[position].span.clone()]);
            let is_call = call[0].kind == TokenKind::Name && call[1].kind == TokenKind::Punctuation('(');
            if is_call
                && argument.starts_with('\'')
                && let Some(subject) = Named::by_function(function)
            {
                found.push((subject, span.start + call[2].span.start..span.start + call[2].span.end));
            }
        }
    }
    found
}

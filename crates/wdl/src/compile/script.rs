//! What a script reads of its run, as far as its text tells.

use crate::located::Located;

#[derive(Default)]
pub(crate) struct Mentions<'a> {
    pub actions: Vec<&'a str>,
    pub trigger: bool,
    /// The context is used in a way that hides what is read.
    pub dynamic: bool,
}

/// Takes the `inputs` of a JavaScriptCode action.
pub(crate) fn mentions<'a>(inputs: &Located<'a>) -> Mentions<'a> {
    let declared = inputs.get("explicitDependencies");
    let mut mentions = Mentions {
        actions: declared.get("actions").items().filter_map(|name| name.text()).collect(),
        trigger: declared.get("includeTrigger").value == true || declared.get("includeTrigger").is("true"),
        dynamic: false,
    };
    for rest in inputs.get("code").text().unwrap_or_default().split("workflowContext").skip(1) {
        match property(rest) {
            Some(("actions", rest)) => match property(rest) {
                Some((name, _)) => mentions.actions.push(name),
                None => mentions.dynamic = true,
            },
            Some(("trigger", _)) => mentions.trigger = true,
            Some(_) => {}
            None => (mentions.trigger, mentions.dynamic) = (true, true),
        }
    }
    mentions
}

/// The name in a leading `.name`, `?.name`, `['name']` or `["name"]`, and the code after it.
fn property(code: &str) -> Option<(&str, &str)> {
    let code = code.trim_start();
    let after_dot = code.strip_prefix("?.").or(code.strip_prefix('.')).map(str::trim_start);
    if let Some(key) = after_dot.unwrap_or(code).strip_prefix('[').map(str::trim_start) {
        let quote = key.chars().next().filter(|quote| matches!(quote, '\'' | '"'))?;
        let (name, rest) = key[1..].split_once(quote).filter(|(name, _)| !name.contains('\\'))?;
        return Some((name, rest.trim_start().strip_prefix(']')?));
    }
    let code = after_dot?;
    let length = code.find(|c: char| !c.is_alphanumeric() && c != '_' && c != '$').unwrap_or(code.len());
    (length > 0).then(|| code.split_at(length))
}

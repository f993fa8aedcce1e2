//! The OpenAPI document as a page. It is plain HTML, and no part of the UI's WebAssembly.

use std::collections::BTreeMap;

use api::path;
use leptos::prelude::*;
use serde_json::Value;

use super::assets::{BUNDLE_DIR, BUNDLE_NAME};

pub fn render(document: &Value) -> String {
    let mut by_tag = BTreeMap::<String, Vec<AnyView>>::new();
    for (path, methods) in members(&document["paths"]) {
        for (method, details) in members(methods) {
            by_tag.entry(text(&details["tags"][0])).or_default().push(operation(method, path, details));
        }
    }
    let links = by_tag.keys().map(|tag| view! { <a href=format!("#{tag}")>{tag.clone()}</a> }).collect_view();
    let section = |(tag, operations): (String, Vec<AnyView>)| {
        view! { <h2 id=tag.clone()>{tag.clone()}</h2><div class="panel">{operations}</div> }
    };
    let mut schemas: Vec<_> = members(&document["components"]["schemas"]).collect();
    schemas.sort_by_key(|(name, _)| *name);
    let body = view! {
        <main class="reference stack">
            <header class="row">
                <h1>{text(&document["info"]["title"])}</h1>
                <div class="actions">
                    <a class="button" href=format!("{}{}", path::BASE, path::OPENAPI)>"openapi.json"</a>
                    <a class="button" href="/">"Overview"</a>
                </div>
            </header>
            <p>
                "Paths are under "<code>{path::BASE}</code>". Send a token as "<code>"Authorization: Bearer"</code>
                ". Each route shows the least role that may call it."
            </p>
            <nav class="row wrap" aria-label="Sections">{links}<a href="#types">"types"</a></nav>
            {by_tag.into_iter().map(section).collect_view()}
            <h2 id="types">"types"</h2>
            {schemas.into_iter().map(named_schema).collect_view()}
        </main>
    };
    format!(
        "<!DOCTYPE html><html lang=\"en\"><head><meta charset=\"utf-8\"><title>API · Millrace</title>\
         <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\
         <link rel=\"icon\" href=\"/favicon.svg\"><link rel=\"stylesheet\" href=\"/{BUNDLE_DIR}/{BUNDLE_NAME}.css\">\
         </head><body>{}</body></html>",
        body.into_any().to_html()
    )
}

fn operation(method: &str, path: &str, details: &Value) -> AnyView {
    let in_query = items(&details["parameters"]).filter(|parameter| parameter["in"] == "query");
    let query = in_query.map(|it| fact(format!("?{}", text(&it["name"])), text(&it["description"]).into_any()));
    let request = details.get("requestBody").map(|body| fact("Body".into(), content(body)));
    let replies = members(&details["responses"]).map(|(status, reply)| {
        fact(if status == "default" { text(&reply["description"]) } else { status.clone() }, content(reply))
    });
    let facts: Vec<_> = query.chain(request).chain(replies).collect();
    let audited = (details["x-audited"] == true).then(|| view! { <span class="pill">"audited"</span> });
    view! {
        <details>
            <summary>
                <code class="method">{method.to_uppercase()}</code>
                <span><strong>{text(&details["summary"])}</strong><code class="dim">{path.to_owned()}</code></span>
                <span class="row">{audited}<span class="pill running">{text(&details["x-role"])}</span></span>
            </summary>
            <dl class="facts">{facts}</dl>
        </details>
    }
    .into_any()
}

fn content(message: &Value) -> AnyView {
    match members(&message["content"]).next() {
        Some((media_type, body)) => body.get("schema").map_or_else(|| media_type.clone().into_any(), shape),
        None => "No body".into_any(),
    }
}

fn named_schema((name, schema): (&String, &Value)) -> AnyView {
    view! { <section class="panel schema" id=name.clone()><h3>{name.clone()}</h3>{described(schema)}</section> }
        .into_any()
}

fn described(schema: &Value) -> AnyView {
    let description = schema.get("description").map(|words| view! { <p class="dim">{prose(&text(words))}</p> });
    view! { {shape(schema)}{description} }.into_any()
}

/// Of Markdown, a description has code spans, some of them as links into the source.
fn prose(markdown: &str) -> Vec<AnyView> {
    let piece = |(place, piece): (usize, &str)| match place % 2 {
        0 => piece.trim_start_matches(']').trim_end_matches('[').to_owned().into_any(),
        _ => view! { <code>{piece.to_owned()}</code> }.into_any(),
    };
    markdown.split('`').enumerate().map(piece).collect()
}

fn shape(schema: &Value) -> AnyView {
    if let Some(name) = schema["$ref"].as_str().and_then(|target| target.rsplit('/').next()) {
        return view! { <a href=format!("#{name}")>{name.to_owned()}</a> }.into_any();
    }
    if let Some(properties) = schema.get("properties") {
        let property = |(name, inner): (&String, &Value)| {
            let is_required = items(&schema["required"]).any(|required| required == name);
            fact(format!("{name}{}", if is_required { "" } else { "?" }), described(inner))
        };
        let facts: Vec<_> = members(properties).map(property).collect();
        return view! { <dl class="facts">{facts}</dl> }.into_any();
    }
    for (key, words) in [("items", "array of "), ("additionalProperties", "map of ")] {
        if let Some(inner) = schema.get(key) {
            return view! { {words}{shape(inner)} }.into_any();
        }
    }
    let variants = items(&schema["anyOf"]).chain(items(&schema["oneOf"])).filter(|variant| variant["type"] != "null");
    let values = items(&schema["enum"]).chain(schema.get("const"));
    let values = values.map(|value| view! { <code>{value.to_string()}</code> }.into_any());
    let choices = variants.map(described).chain(values).map(|choice| view! { <div>{choice}</div> }).collect_view();
    if !choices.is_empty() {
        return choices.into_any();
    }
    let kind = [&schema["format"], &schema["type"], &schema["type"][0]].into_iter().find_map(Value::as_str);
    kind.unwrap_or("any JSON").to_owned().into_any()
}

fn fact(term: String, meaning: AnyView) -> AnyView {
    view! { <dt><code>{term}</code></dt><dd>{meaning}</dd> }.into_any()
}

fn members(object: &Value) -> impl Iterator<Item = (&String, &Value)> {
    object.as_object().into_iter().flatten()
}

fn items(array: &Value) -> impl Iterator<Item = &Value> {
    array.as_array().into_iter().flatten()
}

fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}

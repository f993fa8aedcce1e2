//! Holds the connectors and the catalogue's descriptions of them to each other.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use engine::connector::{Outcome, Purpose};
use engine::{Configuration, Settings};
use serde_json::{Value as Json, json};
use wdl::catalogue::{ACTIONS, Entry, Holds, PROVIDERS, Provider, Role, TRIGGERS};

use crate::support::Case;

/// A sound connection that leads to a host which no call may reach.
fn connection(provider: &Provider) -> Json {
    let (mut entry, field) = (provider.new_connection(), &provider.connection[0]);
    let value = match field.holds {
        _ if !field.initial.is_empty() => field.initial.to_owned(),
        Holds::Url => "http://barred.invalid/".to_owned(),
        Holds::ConnectionString([(scheme, _), ..]) => format!("{scheme}://user:hush-hush@barred.invalid/"),
        _ => "barred.invalid".to_owned(),
    };
    entry.set(field.path, value.as_str()).unwrap();
    entry.to_value()
}

/// The error of a call with the entry's own starter, in which each empty text is filled in.
async fn error_of(entry: &'static Entry, provider: &'static Provider) -> Option<String> {
    let starter: Json = serde_json::from_str(&entry.starter.replace(r#""""#, r#""1""#)).unwrap();
    let mut inputs = starter["inputs"].clone();
    for value in inputs["parameters"].as_object_mut().into_iter().flat_map(|parameters| parameters.values_mut()) {
        if value.as_str().is_some_and(|text| text.starts_with('@')) {
            *value = json!("1");
        }
    }
    let inputs = inputs.get("subscribe").cloned().unwrap_or(inputs);
    let connections = provider.section.map_or(Json::Null, |it| json!({it.key: {"1": connection(provider)}}));
    let settings = Settings::new(Configuration { connections, ..Configuration::default() }, &Default::default());
    let case = Case::new(entry.type_name, inputs).with(|call| {
        Arc::make_mut(&mut call.settings).entry = Some(entry);
        call.connections = settings.connections;
        call.origin.run.as_mut().unwrap().name = store::RunId(1).to_string();
        call.purpose = if entry.role == Role::Polling { Purpose::Poll } else { Purpose::Action };
    });
    let handler = case.connectors.of(provider).unwrap_or_else(|_| panic!("{} isn't registered", provider.id));
    if entry.role == Role::Listening {
        return handler.listen(case.call).await.err().map(|failure| failure.error_code.into_owned());
    }
    match handler.call(case.call).await {
        Outcome::Done(reply) | Outcome::Retryable { reply, .. } => reply.error.map(|error| error.code.to_string()),
        _ => None,
    }
}

#[tokio::test]
async fn every_entry_has_a_handler_that_reads_its_fields_and_keeps_to_the_allowed_hosts() {
    for entry in TRIGGERS.iter().chain(ACTIONS.iter()).filter(|entry| entry.runnable) {
        let is_call =
            [Role::Operation, Role::Script, Role::Polling, Role::Listening, Role::Webhook].contains(&entry.role);
        assert_eq!(entry.provider.is_some(), is_call, "{}", entry.title);
        let Some(provider) = entry.provider else { continue };
        let error = error_of(entry, provider).await.unwrap_or_default();
        assert!(
            !["NotSupported", "InvalidParameter", "ConnectionNotFound"].contains(&&*error),
            "{}: {error}",
            entry.title
        );
        if provider.connection.first().is_some_and(|field| field.holds.is_address() && field.initial.is_empty()) {
            assert_eq!(error, "HostNotAllowed", "{}", entry.title);
        }
    }
}

#[test]
fn every_described_secret_is_withheld_and_nothing_else() {
    for provider in PROVIDERS {
        let mut entry = provider.new_connection();
        provider.all_fields().for_each(|field| entry.set(field.path, "plain").unwrap());
        let mut entry = entry.to_value();
        engine::credentials::withhold(&mut entry);
        for field in provider.all_fields() {
            assert_eq!(entry.pointer(field.path).unwrap().is_null(), field.holds.is_secret(), "{}", field.path);
        }
    }
}

#[test]
fn a_saved_password_is_kept_only_while_it_goes_to_the_same_place_as_safely() {
    let entry = |password: Json, key: &str, value: Json| {
        let mut values = json!({"serverAddress": "mail.example", "username": "ann", "password": password});
        values[key] = value;
        json!({"serviceProvider": {"id": "/serviceProviders/Smtp"}, "parameterValues": values})
    };
    let saved = entry(json!("hush-hush"), "username", json!("ann"));
    let keeps = |key, value| engine::credentials::keep_secrets("mail", &entry(Json::Null, key, value), &saved).is_ok();
    assert!(keeps("username", json!("bob")));
    for (key, value) in [("port", json!(25)), ("enableSSL", json!(false)), ("trustedCertificates", json!("PEM"))] {
        assert!(!keeps(key, value), "{key}");
    }
}

fn sources(folder: &Path) -> Vec<PathBuf> {
    let paths = folder.read_dir().unwrap().map(|entry| entry.unwrap().path());
    paths.flat_map(|path| if path.is_dir() { sources(&path) } else { vec![path] }).collect()
}

#[test]
fn neither_the_engine_nor_the_ui_names_a_connector_or_its_fields() {
    let is_compound = |name: &&str| name.chars().skip(1).any(char::is_uppercase);
    let entries = || TRIGGERS.iter().chain(ACTIONS.iter()).filter(|entry| entry.provider.is_some());
    let parameters = entries().flat_map(|entry| entry.fields).filter(|field| field.path.contains("/parameters/"));
    let fields = parameters.filter_map(|field| field.path.rsplit('/').next());
    let fields = fields.chain(PROVIDERS.iter().flat_map(|provider| provider.connection).map(|field| field.key()));
    // These have other meanings too: in the queues of Millrace, as the kind of a Request, and in expressions.
    let own = ["contentData", "contentType", "messageId", "lockToken", "Http", "Function"];
    let names = fields.filter(is_compound).chain(entries().map(Entry::name)).chain(PROVIDERS.iter().map(|it| it.id));
    let names: Vec<_> = names.filter(|name| !own.contains(name)).map(str::to_lowercase).collect();
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    for path in ["crates/engine/src", "app/src"].iter().flat_map(|folder| sources(&root.join(folder))) {
        let text = std::fs::read_to_string(&path).unwrap().to_lowercase();
        let is_named = |name: &&String| text.contains(&format!("\"{name}\"")) || text.contains(&format!("/{name}\""));
        assert_eq!(names.iter().find(is_named), None, "{}", path.display());
    }
}

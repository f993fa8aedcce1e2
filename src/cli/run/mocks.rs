//! The `--mocks` file: replies that stand in for whatever would leave the process.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::{Context, Result, anyhow, bail, ensure};
use engine::StandIn;
use engine::connector::{Fault, Reply};
use expr::{Failure, Object, Value};
use serde::Deserialize;
use serde_json::Value as Json;
use wdl::Status;
use wdl::plan::{Action, Step, same_name};

use super::subject::Subject;
use crate::cli::input;

pub struct Mocks {
    /// What the file gives under the trigger's name.
    trigger_outputs: Object,
    /// By workflow and action. An action that isn't here really runs.
    replies: HashMap<(String, String), Replies>,
}

/// The last one repeats.
struct Replies {
    replies: Vec<Reply>,
    calls: AtomicUsize,
}

/// A reply as it is written: like an HTTP answer, or like one of a definition's `staticResults`.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields, expecting = "an object such as {\"body\": ...}")]
struct Written {
    status_code: Option<u16>,
    headers: Option<Value>,
    body: Option<Value>,
    status: Option<String>,
    code: Option<String>,
    outputs: Option<Value>,
    error: Option<WrittenError>,
}

#[derive(Deserialize)]
struct WrittenError {
    code: String,
    #[serde(default)]
    message: String,
}

impl Mocks {
    pub fn read(file: &Path, subject: &Subject) -> Result<Self> {
        let read = || Self::from_json(wdl::Json::parse(&input::read_text(file)?)?.to_value(), subject);
        read().with_context(|| format!("cannot use the mocks {}", file.display()))
    }

    fn from_json(json: Json, subject: &Subject) -> Result<Self> {
        let Json::Object(entries) = json else {
            bail!("they must be an object, with a reply under each action's name")
        };
        let mut mocks = Self { trigger_outputs: Object::default(), replies: HashMap::new() };
        for (workflow, action) in subject.actions().filter(|(_, action)| leaves(action, subject)) {
            let failure = Failure::new("NotMocked", format!("The mocks have no reply for '{}'.", action.name));
            mocks.set(workflow, action, vec![failure.into()]);
        }
        for (name, entry) in entries {
            mocks.add(&name, &entry, subject).with_context(|| format!("at '{name}'"))?;
        }
        Ok(mocks)
    }

    /// `name` is that of the trigger, of an action, or `workflow/action`.
    fn add(&mut self, name: &str, entry: &Json, subject: &Subject) -> Result<()> {
        let is_named = |(workflow, action): &(&str, &Action)| {
            same_name(name, &action.name) || same_name(name, &format!("{workflow}/{}", action.name))
        };
        let named: Vec<_> = subject.actions().filter(is_named).collect();
        if named.is_empty() && subject.plans[0].1.trigger_id(name) == Some(0) {
            self.trigger_outputs =
                Value::from(entry).as_object().cloned().context("a trigger's outputs must be an object")?;
            return Ok(());
        }
        let names = subject.actions().map(|(_, action)| action.name.as_str());
        ensure!(!named.is_empty(), "there is no such action.{}", wdl::suggestion(name, names));
        let calls: Vec<_> =
            named.into_iter().filter(|(_, it)| matches!(it.step, Step::Operation | Step::Workflow { .. })).collect();
        ensure!(!calls.is_empty(), "only an action that calls something can be mocked");

        let written = entry.as_array().map_or(std::slice::from_ref(entry), Vec::as_slice);
        let replies: Vec<Reply> =
            written.iter().map(|it| Written::deserialize(it)?.into_reply()).collect::<Result<_>>()?;
        ensure!(!replies.is_empty(), "the list of replies is empty");
        calls.into_iter().for_each(|(workflow, action)| self.set(workflow, action, replies.clone()));
        Ok(())
    }

    fn set(&mut self, workflow: &str, action: &Action, replies: Vec<Reply>) {
        self.replies
            .insert((workflow.to_owned(), action.name.clone()), Replies { replies, calls: AtomicUsize::new(0) });
    }

    /// The body that `--body` gave wins.
    pub fn fill_trigger_outputs(&self, outputs: &mut Object) {
        let has_body = outputs.get("body").is_some();
        for (name, value) in self.trigger_outputs.iter().filter(|(name, _)| !(has_body && same_name(name, "body"))) {
            outputs.set(name, value.clone());
        }
    }

    pub fn into_stand_in(self) -> StandIn {
        Arc::new(move |workflow, action, _inputs| {
            let Replies { replies, calls } = self.replies.get(&(workflow.to_owned(), action.to_owned()))?;
            replies.get(calls.fetch_add(1, Ordering::Relaxed)).or(replies.last()).cloned()
        })
    }
}

/// Scripts do no I/O, and a child that is at hand runs under the same mocks.
fn leaves(action: &Action, subject: &Subject) -> bool {
    matches!(action.step, Step::Operation)
        && action.settings.entry.is_none_or(|entry| entry.role != wdl::catalogue::Role::Script)
        || subject.absent_child(action).is_some()
}

impl Written {
    fn into_reply(self) -> Result<Reply> {
        let is_http = self.status_code.is_some() || self.headers.is_some() || self.body.is_some();
        let mut reply = match self.outputs {
            Some(_) if is_http => bail!("'outputs' can't stand beside 'statusCode', 'headers' or 'body'"),
            Some(outputs) => Reply::succeeded(outputs),
            None if !is_http && self.error.is_some() => Reply { outputs: None, ..Reply::succeeded(Value::Null) },
            None => {
                let headers = self.headers.unwrap_or_else(|| Object::default().into());
                Reply::http(self.status_code.unwrap_or(200), headers, self.body)
            }
        };
        if let Some(WrittenError { code, message }) = self.error {
            (reply.status, reply.code) = (Status::Failed, code.as_str().into());
            reply.error = Some(Fault { code: code.into(), message: message.into() });
        }
        if let Some(status) = self.status {
            let known = Status::parse(&status).filter(|status| *status == Status::Succeeded || status.is_failure());
            reply.status = known.ok_or_else(|| anyhow!("'status' must be Succeeded, Failed or TimedOut"))?;
        }
        Ok(Reply { code: self.code.map_or(reply.code, Into::into), ..reply })
    }
}

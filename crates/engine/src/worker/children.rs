//! What a Workflow action does, in each pairing of stateful and stateless.

use std::sync::Arc;

use expr::secrecy::Secrets;
use expr::{Failure, Violation};
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use store::{CallingAction, RunWrite};
use wdl::Status;
use wdl::plan::{Kind, TriggerSource};

use super::launch::StartedBy;
use super::starts::{Starter, Starts, are_large};
use super::{Busy, Fired, Firing, Started, Worker};
use crate::enqueuer::{NewRun, Refusable};
use crate::record::{Answer, Payload, Place, ReplyTo, Start};
use crate::resubmit::Continuation;
use crate::sequencer::{ChildCall, Event};
use crate::state::State;
use crate::{Answers, Error, Result, Workflow, heavy};

pub enum ChildStart {
    /// Runs to create in the parent's commit, and what the parent learns at once.
    Stored {
        writes: Vec<RunWrite>,
        news: Vec<Event>,
    },
    Stateless(Box<StatelessChild>),
}

pub struct StatelessChild {
    pub place: Place,
    workflow: Arc<Workflow>,
    start: Start,
    called_by: Option<CallingAction>,
}

impl StatelessChild {
    /// Boxed, because a child's future holds those of its own children.
    pub fn run(self, worker: Busy) -> BoxFuture<'static, Event> {
        async move {
            let answer = match worker
                .launch(
                    &self.workflow,
                    Start { reply_to: ReplyTo::Connected, ..self.start },
                    None,
                    StartedBy::Parent(self.called_by),
                )
                .await
            {
                Ok(Fired::Started(Started { answer: Some(answer), .. })) => answer.await.map_err(|_| Error::Draining),
                Ok(_) => Ok(Answer::bare(202)),
                Err(error) => Err(error),
            };
            Event::ChildAnswered(self.place, answer.unwrap_or_else(|error| refusal(&error)))
        }
        .boxed()
    }
}

fn refusal(error: &Error) -> Answer {
    let status = match error {
        Error::TooManyRuns => 429,
        Error::Store(_) | Error::Draining | Error::Conflict { code: "RunStillOpen", .. } => 503,
        _ => 400,
    };
    Answer::error(status, error.code(), &error.to_string())
}

impl Worker {
    /// `is_recorded` says whether the parent has a row for its child to point at. `stands_in_for` is the recorded call
    /// above a stateless parent, so that a cancellation or a resume finds the runs under it.
    pub(super) async fn start_child(
        &self,
        parent: &State,
        is_recorded: bool,
        stands_in_for: Option<&CallingAction>,
        place: Place,
        call: ChildCall,
    ) -> ChildStart {
        let own = || CallingAction { run: parent.run, action: parent.program().actions[place.action].name.to_string() };
        let caller = stands_in_for.cloned().or_else(|| is_recorded.then(own));
        let news = match self.try_start_child(parent, caller, &place, &call).await {
            Ok(started) => return started,
            Err(
                error @ (Error::Store(_) | Error::BadRequest { .. } | Error::Conflict { code: "RunStillOpen", .. }),
            ) => Event::ChildAnswered(place, refusal(&error)),
            Err(error) => {
                let code = if matches!(error, Error::NoWorkflow(_)) { "NestedWorkflowNotFound" } else { error.code() };
                let message = format!("The child workflow '{}' can't be called. {error}", call.workflow);
                Event::Concluded(place, Failure::new(code, message).into())
            }
        };
        ChildStart::Stored { writes: Vec::new(), news: vec![news] }
    }

    async fn try_start_child(
        &self,
        parent: &State,
        caller: Option<CallingAction>,
        place: &Place,
        call: &ChildCall,
    ) -> Result<ChildStart> {
        let workflow = self.workflows.named(&call.workflow)?;
        if !workflow.enabled {
            return Err(Error::Disabled);
        }
        self.enqueuer.check_runnable(&workflow.version)?;
        let action = &parent.program().actions[place.action].name;
        let new_run =
            |start: Start| NewRun { caller: caller.clone(), ..self.enqueuer.new_run(workflow.version.clone(), start) };
        let accepted = || Event::ChildAnswered(place.clone(), Answer::bare(202));
        let started = |run| Event::ChildStarted { place: place.clone(), run, workflow: workflow.name.clone() };

        let (resubmission, mut inherited) =
            match self.planner.continue_child(parent, caller.clone(), call, &workflow.version).await? {
                Continuation::Afresh => (None, Vec::new()),
                Continuation::Restarted(resubmission, inherited) => (Some(resubmission), inherited),
                Continuation::Answered(run, answer) => {
                    let news = vec![started(run), Event::ChildAnswered(place.clone(), answer)];
                    return Ok(ChildStart::Stored { writes: Vec::new(), news });
                }
                Continuation::Resumed { run, writes, waits } => {
                    let news = [started(run)].into_iter().chain((!waits).then(accepted)).collect();
                    return Ok(ChildStart::Stored { writes, news });
                }
            };
        let kept = crate::kept::Kept::for_child(parent.start.kept.as_ref(), |key| parent.notes.get(key).is_some());
        let nested =
            |start| Start { depth: parent.start.depth + 1, is_test: parent.start.is_test, kept: kept.clone(), ..start };
        let trigger = called_trigger(&workflow, call)?;
        let violations = self.schema_violations(&workflow.version, trigger, call.inputs.value.get("body")).await?;
        let firing = || firing(parent, action, trigger, call, &violations);
        let firing = heavy::run_if(heavy::is_large(&call.inputs.value), &workflow.name, firing).await?;
        let starter = Starter { worker: self, version: &workflow.version };
        let start = match starter.starts(firing).await {
            Ok(Starts::One(start)) => nested(start),
            Ok(Starts::Split(starts, _)) => {
                let is_large = are_large(&starts);
                let queue = || {
                    starts.into_iter().map(|start| self.enqueuer.queue(new_run(nested(start)), Refusable::No)).collect()
                };
                let writes: Vec<_> = heavy::run_if(is_large, &workflow.name, queue).await;
                let news = writes.iter().map(|write| started(write.run)).chain([accepted()]).collect();
                return Ok(ChildStart::Stored { writes, news });
            }
            Err(no_run) if no_run.status == Status::Skipped => {
                return Ok(ChildStart::Stored { writes: Vec::new(), news: vec![accepted()] });
            }
            Err(no_run) => return Err(Error::bad_request(no_run.code, no_run.reason)),
        };
        if workflow.version.plan().kind == Kind::Stateless {
            return Ok(ChildStart::Stateless(Box::new(StatelessChild {
                place: place.clone(),
                workflow,
                start,
                called_by: caller,
            })));
        }

        let waits = call.waits && workflow.version.answers() != Answers::Never;
        let start = Start { reply_to: if waits { ReplyTo::Parent(parent.run) } else { ReplyTo::Nobody }, ..start };
        let mut run = NewRun { resubmission, ..new_run(start) };
        run.records.append(&mut inherited);
        // A parent that doesn't wait records its 202 in this commit, so it could never hear of a refusal.
        let (news, refusable) = if waits {
            (vec![started(run.id)], Refusable::Yes)
        } else {
            (vec![started(run.id), accepted()], Refusable::No)
        };
        Ok(ChildStart::Stored { writes: vec![self.enqueuer.queue_any_size(run, refusable).await], news })
    }
}

fn called_trigger(child: &Workflow, call: &ChildCall) -> Result<usize> {
    let (plan, inputs) = (child.version.plan(), &call.inputs.value);
    let named = inputs.get("host").and_then(|host| plan.trigger_id(host.get("triggerName")?.as_str()?));
    let request = || plan.triggers.iter().position(|trigger| matches!(trigger.source, TriggerSource::Request { .. }));
    named.or_else(request).ok_or_else(|| Error::conflict("NoRequestTrigger", "It has no Request trigger."))
}

fn firing(parent: &State, action: &str, trigger: usize, call: &ChildCall, violations: &[Violation]) -> Result<Firing> {
    if let Some(first) = violations.first() {
        let secrets = Secrets::of(&call.inputs.member("body"));
        let detail =
            if secrets.conceal_messages() { String::new() } else { secrets.scrub(&format!(" {first}")).into() };
        return Err(Error::bad_request(
            "TriggerInputSchemaMismatch",
            format!("The body doesn't match the schema.{detail}"),
        ));
    }

    let (id, text) = (parent.client_tracking_id(), |text: &str| Payload::clear(text.into()));
    let mut headers = Payload::object([
        ("x-ms-workflow-name", text(&parent.version.workflow_name)),
        ("x-ms-workflow-run-id", text(&parent.run.to_string())),
        ("x-ms-workflow-operation-name", text(action)),
        ("x-ms-client-tracking-id", id.clone()),
    ]);
    let given = call.inputs.member("headers").unwrap_or_default();
    for (name, Payload { value, secrecy }) in given.members() {
        let secrecy = if value.as_str().is_some() { secrecy } else { secrecy.flattened() };
        headers.set(name, Payload { value: (*value.to_text()).into(), secrecy });
    }
    let body = call.inputs.member("body").filter(|body| !body.value.is_null()).map(|body| ("body", body));
    let outputs = Payload::object([("headers", headers)].into_iter().chain(body)).hidden_if(call.inputs.is_hidden());
    Ok(Firing {
        trigger,
        outputs: outputs.value,
        secrecy: outputs.secrecy,
        tracking_id: Some(id.value.to_text().into_owned()),
        tracking_secrecy: id.secrecy,
        ..Firing::default()
    })
}

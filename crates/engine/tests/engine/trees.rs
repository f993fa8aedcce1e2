//! Random trees of workflows. Each call's `uri` is `ACTION/PATH`, with a path that is unique to the order and loop items.

use fastrand::Rng;
use serde_json::{Map, Value as Json, json};

use crate::fixture::{after, call_child, chain, compose, http, respond, with, workflow};

pub struct Tree {
    /// Children first. The last is the top.
    pub workflows: Vec<(String, Json)>,
    rng: Rng,
    names: u32,
}

#[derive(Clone, Copy)]
enum Answers {
    AtTheEnd,
    AtOnce,
    Never,
}

impl Tree {
    pub fn new(seed: u64) -> Self {
        let mut tree = Self { workflows: Vec::new(), rng: Rng::with_seed(seed), names: 0 };
        tree.workflow(3, Answers::Never);
        tree
    }

    pub fn top(&self) -> &(String, Json) {
        self.workflows.last().unwrap()
    }

    /// The workflows, with a short time-out on one action, or on the Workflow action that leads to it.
    pub fn with_time_out(&self, action: &str, on_caller: bool) -> Vec<(String, Json)> {
        let holder = self.workflows.iter().find(|(_, it)| it.to_string().contains(&format!("\"{action}\":"))).unwrap();
        let name = if on_caller { format!("Call_{}", holder.0) } else { action.to_owned() };
        let mut workflows = self.workflows.clone();
        workflows.iter_mut().for_each(|(_, definition)| set_time_out(definition, &name));
        workflows
    }

    fn name(&mut self, kind: &str) -> String {
        self.names += 1;
        format!("{kind}{}", self.names)
    }

    fn workflow(&mut self, depth: u32, answers: Answers) -> String {
        let (name, work) =
            (self.name("flow"), json!({"type": "Scope", "actions": self.block(depth, "@{triggerBody()['path']}")}));
        let mut actions = self.block(depth.min(1), "@{triggerBody()['path']}");
        let last = actions.as_object().unwrap().keys().find(|name| name.starts_with("Done")).unwrap().clone();
        actions["Work"] = after(work, &last, &["Succeeded"]);
        match answers {
            Answers::AtTheEnd => actions["Reply"] = after(respond("ok"), "Work", &["Succeeded"]),
            Answers::AtOnce => actions["Reply"] = respond("ok"),
            Answers::Never => {}
        }
        self.workflows.push((name.clone(), workflow(actions)));
        name
    }

    /// A chain, with handlers and parallel branches beside it that leave its failures failures.
    fn block(&mut self, depth: u32, path: &str) -> Json {
        let call = |name: &str| http(&format!("{name}/{path}"));
        let (mut steps, mut beside) = (Map::new(), Map::new());
        for _ in 0..self.rng.usize(1..=2) {
            let (name, action) = match self.rng.u8(..if depth == 0 { 4 } else { 9 }) {
                0 => {
                    let (find, create) = (self.name("Find"), self.name("Create"));
                    steps.insert(find.clone(), call(&find));
                    (create.clone(), after(call(&create), &find, &["Failed"]))
                }
                1..=3 => {
                    let name = self.name("Post");
                    (name.clone(), with(call(&name), "metadata/millrace/checkpoint", json!(self.rng.bool())))
                }
                4 | 5 => {
                    let name = self.name("Each");
                    let body = self.block(depth - 1, &format!("{path}.@{{items('{name}')}}"));
                    (
                        name,
                        json!({"type": "Foreach", "foreach": [1, 2], "actions": body, "runtimeConfiguration": {"concurrency": {"repetitions": self.rng.u8(1..3)}}}),
                    )
                }
                _ => {
                    let answers =
                        [Answers::AtTheEnd, Answers::AtTheEnd, Answers::AtOnce, Answers::Never][self.rng.usize(..4)];
                    let child = self.workflow(depth - 1, answers);
                    (
                        format!("Call_{child}"),
                        with(call_child(&child), "inputs/body", json!({"path": path, "at": "@utcNow()"})),
                    )
                }
            };
            let side: Option<(_, &[&str])> = match self.rng.u8(..8) {
                0 => Some(("Alert", &["Failed", "TimedOut"])),
                1 => Some(("Finally", &["Succeeded", "Failed", "TimedOut"])),
                2 => Some(("Parallel", &["Succeeded"])),
                _ => None,
            };
            if let Some((kind, statuses)) = side {
                let side = self.name(kind);
                beside.insert(side.clone(), after(call(&side), &name, statuses));
            }
            steps.insert(name, action);
        }
        steps.insert(self.name("Done"), compose("@utcNow()"));
        let mut actions = chain(steps.into());
        actions.as_object_mut().unwrap().append(&mut beside);
        actions
    }
}

fn set_time_out(node: &mut Json, action: &str) {
    for (key, member) in node.as_object_mut().into_iter().flatten() {
        if key == action && member.is_object() {
            member["limit"] = json!({"timeout": "PT0.2S"});
        }
        set_time_out(member, action);
    }
}

//! A plan made ready to run: expressions compiled, and everything that the sequencer looks up turned into an index.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;

use expr::{Compiled, DataAction, Schema, Text};
use foldhash::HashMap;
use wdl::Template;
use wdl::plan::{self, ActionId, BlockId, LoopKind, Plan, Step, TriggerSource};

#[derive(Debug)]
pub struct Program {
    pub plan: Plan,
    pub actions: Vec<Action>,
    pub triggers: Vec<Trigger>,
    pub outputs: Vec<Compiled>,
    /// For each block, the actions that no sibling runs after.
    pub leaves: Vec<Vec<ActionId>>,
    /// How many actions are in no loop.
    pub root_slots: usize,
    pub answers: Answers,
    /// Whether an ending reads the trigger, which must then stay in memory.
    pub pins_trigger: bool,
    by_name: HashMap<Text, ActionId>,
}

/// A template that an action doesn't have is compiled as null.
#[derive(Debug)]
pub struct Action {
    pub name: Text,
    pub settings: Arc<plan::Settings>,
    pub successors: Vec<ActionId>,
    /// The loops around it, outermost first.
    pub loops: Vec<ActionId>,
    /// Its position among the actions of its innermost loop, or of the top level.
    pub slot: usize,
    /// For a loop: how many slots each iteration has.
    pub inner_slots: usize,
    /// For a Foreach: whether something after it reads its iterations, which must then stay in memory.
    pub read_afterwards: bool,
    /// Whether an ending reads its record, which must then stay in memory.
    pub is_pinned: bool,
    /// The room that its last large call took on this worker.
    pub last_room: AtomicUsize,
    /// For a call: less its `authentication`. For a webhook: just its `subscribe`.
    pub inputs: Compiled,
    /// Apart from the inputs, so that a secure password hides only itself.
    pub authentication: Compiled,
    pub unsubscribe: Compiled,
    /// A condition, what a Switch looks at, or the items of a Foreach.
    pub subject: Compiled,
    pub cases: Vec<Compiled>,
    pub count: Compiled,
    pub timeout: Compiled,
    pub tracked: Option<Compiled>,
    pub data: Option<DataAction>,
    /// Doing it twice may do something twice outside Millrace. A Workflow action's effects are its child's.
    pub has_effect: bool,
    /// It applies a map or a schema, so its outputs are computed from its inputs.
    pub is_transform: bool,
}

#[derive(Debug)]
pub struct Trigger {
    pub conditions: Vec<Compiled>,
    pub split_on: Option<Compiled>,
    pub client_tracking_id: Option<Compiled>,
    /// A webhook's request, whose secrets its callbacks may bring back.
    pub subscribe: Option<Compiled>,
    /// Only when the trigger enforces it.
    pub schema: Option<Schema>,
}

/// How a workflow answers the caller of its Request trigger.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Answers {
    Never,
    Synchronously,
    Asynchronously,
}

impl Action {
    pub fn is_webhook(&self) -> bool {
        self.settings.is_webhook()
    }

    pub fn is_script(&self) -> bool {
        self.settings.entry.is_some_and(|entry| entry.role == wdl::catalogue::Role::Script)
    }
}

impl Program {
    pub fn new(plan: Plan) -> Self {
        let mut actions: Vec<Action> = (0..plan.actions.len()).map(|action| compile_action(&plan, action)).collect();
        let mut root_slots = 0;
        for (id, action) in plan.actions.iter().enumerate() {
            action.run_after.iter().for_each(|(earlier, _)| actions[*earlier].successors.push(id));
            let slots = match actions[id].loops.last().copied() {
                Some(innermost) => &mut actions[innermost].inner_slots,
                None => &mut root_slots,
            };
            actions[id].slot = std::mem::replace(slots, *slots + 1);
        }
        mark_loops_read_afterwards(&plan, &mut actions);
        mark_pinned(&plan, &mut actions);

        let leaves = |block: &plan::Block| -> Vec<ActionId> {
            block.actions.iter().copied().filter(|action| actions[*action].successors.is_empty()).collect()
        };
        Self {
            triggers: plan.triggers.iter().map(|trigger| compile_trigger(&plan, trigger)).collect(),
            outputs: plan.outputs.iter().map(|(_, value)| Compiled::new(value, Some(&plan))).collect(),
            leaves: plan.blocks.iter().map(leaves).collect(),
            by_name: actions.iter().enumerate().map(|(id, action)| (action.name.clone(), id)).collect(),
            answers: answers(&plan),
            pins_trigger: plan.ending_reads.trigger,
            root_slots,
            actions,
            plan,
        }
    }

    pub fn action_id(&self, name: &str) -> Option<ActionId> {
        self.by_name.get(name).copied().or_else(|| self.plan.action_id(name))
    }

    pub fn calls_children(&self) -> bool {
        self.plan.actions.iter().any(|action| matches!(action.step, Step::Workflow { .. }))
    }

    /// Whether an action has an effect or calls a child run, which may have one.
    pub fn calls_out(&self, action: ActionId) -> bool {
        self.actions[action].has_effect || matches!(self.step(action), Step::Workflow { .. })
    }

    pub fn step(&self, action: ActionId) -> &Step {
        &self.plan.actions[action].step
    }

    /// What a block is called within its container, in words that mean the same in every version.
    pub fn branch_name(&self, block: BlockId) -> String {
        match self.plan.blocks[block].owner.map(|owner| self.step(owner)) {
            Some(Step::If { otherwise, .. }) if *otherwise == block => "else".to_owned(),
            Some(Step::Switch { cases, .. }) => match cases.iter().find(|case| case.body == block) {
                Some(case) => format!("cases/{}", case.name),
                None => "default".to_owned(),
            },
            _ => "actions".to_owned(),
        }
    }

    pub fn branch(&self, container: ActionId, name: &str) -> Option<BlockId> {
        self.step(container).blocks().into_iter().find(|block| self.branch_name(*block) == name)
    }
}

fn compile_action(plan: &Plan, id: ActionId) -> Action {
    let action = &plan.actions[id];
    let compile = |template: Option<&Template>| Compiled::new(template.unwrap_or(&Template::NULL), Some(plan));
    let (subject, count, timeout) = match &action.step {
        Step::If { condition: subject, .. }
        | Step::Switch { on: subject, .. }
        | Step::Loop { kind: LoopKind::Foreach { items: subject, .. }, .. } => (Some(subject), None, None),
        Step::Loop { kind: LoopKind::Until { condition, count }, .. } => {
            (Some(condition), count.as_ref(), action.timeout.as_ref())
        }
        _ => (None, None, action.timeout.as_ref()),
    };
    let is_webhook = action.settings.is_webhook();
    let inputs = match &action.step {
        Step::Operation if is_webhook => action.inputs.field("subscribe").unwrap_or(&Template::NULL),
        Step::Data(_) => &Template::NULL,
        _ => &action.inputs,
    };
    let authentication = inputs.field("authentication").filter(|_| matches!(action.step, Step::Operation));
    let mut loops: Vec<_> = plan.containers(id).filter(|container| plan.actions[*container].step.is_loop()).collect();
    loops.reverse();
    Action {
        name: action.name.as_str().into(),
        settings: Arc::new(action.settings.clone()),
        successors: Vec::new(),
        loops,
        slot: 0,
        inner_slots: 0,
        read_afterwards: false,
        is_transform: action.settings.entry.is_some_and(|entry| entry.category == wdl::catalogue::Category::Transforms),
        has_effect: matches!(action.step, Step::Operation)
            && action.static_result.is_none()
            && action.settings.entry.is_some_and(|entry| entry.effect && !entry.repeatable),
        is_pinned: false,
        last_room: AtomicUsize::new(0),
        inputs: compile(Some(authentication.map(|_| inputs.without("authentication")).as_ref().unwrap_or(inputs))),
        authentication: compile(authentication),
        unsubscribe: compile(action.inputs.field("unsubscribe").filter(|_| is_webhook)),
        subject: compile(subject),
        cases: match &action.step {
            Step::Switch { cases, .. } => cases.iter().map(|case| compile(Some(&case.value))).collect(),
            _ => Vec::new(),
        },
        count: compile(count),
        timeout: compile(timeout),
        tracked: action.tracked_properties.as_ref().map(|tracked| compile(Some(tracked))),
        data: if let Step::Data(operation) = action.step {
            Some(DataAction::new(operation, action, plan))
        } else {
            None
        },
    }
}

fn mark_loops_read_afterwards(plan: &Plan, actions: &mut [Action]) {
    if !plan.outputs.is_empty() || plan.actions.iter().any(|action| action.reads.dynamic) {
        actions.iter_mut().for_each(|action| action.read_afterwards = true);
        return;
    }
    for (reader, action) in plan.actions.iter().enumerate() {
        let around = |read: &ActionId| actions[*read].loops.clone();
        let reads = action.reads.actions.iter().chain(&action.reads.results);
        let loops: Vec<ActionId> = reads.flat_map(around).chain(action.reads.results.iter().copied()).collect();
        for read in loops {
            actions[read].read_afterwards |= !actions[reader].loops.contains(&read);
        }
    }
}

fn mark_pinned(plan: &Plan, actions: &mut [Action]) {
    let reads = &plan.ending_reads;
    for (id, action) in actions.iter_mut().enumerate() {
        let is_in_result =
            plan.blocks[plan.actions[id].block].owner.is_some_and(|owner| reads.results.contains(&owner));
        action.is_pinned = reads.dynamic || is_in_result || reads.actions.contains(&id) || reads.loops.contains(&id);
    }
}

fn compile_trigger(plan: &Plan, trigger: &plan::Trigger) -> Trigger {
    let compile = |template: &Template| Compiled::new(template, Some(plan));
    let schema = match &trigger.source {
        TriggerSource::Request { schema, .. } if trigger.settings.has_option("EnableSchemaValidation") => {
            schema.as_ref()
        }
        _ => None,
    };
    Trigger {
        conditions: trigger.conditions.iter().map(compile).collect(),
        split_on: trigger.split_on.as_ref().map(compile),
        client_tracking_id: trigger.client_tracking_id.as_ref().map(compile),
        subscribe: trigger
            .inputs
            .field("subscribe")
            .filter(|_| matches!(trigger.source, TriggerSource::Webhook))
            .map(compile),
        // A schema that can't be read lets nothing through, rather than everything.
        schema: schema.and_then(|schema| Schema::new(schema).or_else(|_| Schema::new(&false.into())).ok()),
    }
}

fn answers(plan: &Plan) -> Answers {
    let mut responses = plan.actions.iter().filter(|action| matches!(action.step, Step::Response)).peekable();
    if responses.peek().is_none() {
        Answers::Never
    } else if plan.kind == plan::Kind::Stateful && responses.any(|action| action.settings.has_option("Asynchronous")) {
        Answers::Asynchronously
    } else {
        Answers::Synchronously
    }
}

//! Random workflows whose outcome doesn't depend on the order in which parallel work ends.

use fastrand::Rng;
use serde_json::{Map, Value as Json, json};

use crate::fixture::{chain, change, compose, respond, variable, wait, with, workflow};

pub struct Generator {
    rng: Rng,
    names: u32,
    /// Whether actions may fail by themselves.
    failures: bool,
    /// Loops are longer, and their iterations fail in different ways.
    varied_loops: bool,
}

impl Generator {
    pub fn workflow(seed: u64, failures: bool) -> Json {
        let mut generator = Self { rng: Rng::with_seed(seed), names: 0, failures, varied_loops: false };
        let any_end = json!({"Work": ["Succeeded", "Failed"]});
        let mut actions = json!({
            "Count": variable("count", "integer"),
            "Seen": variable("seen", "array"),
            "Work": {"type": "Scope", "actions": generator.block(3, &[])},
            "Sum": with(compose(json!(["@variables('count')", "@sort(variables('seen'))"])), "runAfter", any_end),
            "Reply": respond("@outputs('Sum')"),
            "Last": generator.call("Last", "'end'"),
        });
        if generator.rng.u8(..4) == 0 {
            actions["Stop"] = json!({"type": "Terminate", "inputs": {"runStatus": "Succeeded"}});
        }
        workflow(chain(actions))
    }

    /// Loops within loops, in a run that mostly fails: by a failure in them, or by a Terminate that comes after them.
    pub fn looping(seed: u64) -> Json {
        let mut generator = Self { rng: Rng::with_seed(seed), names: 0, failures: true, varied_loops: true };
        let mut actions = chain(json!({
            "Count": variable("count", "integer"),
            "Seen": variable("seen", "array"),
            "Work": generator.action_of_kind(11 + (seed % 2) as u8, "Work", "'Work'", 3, &[]),
            "Sum": compose(json!(["@variables('seen')", "@result('Work')"])),
        }));
        if generator.rng.bool() {
            let any_end = json!({"Sum": ["Succeeded", "Skipped"]});
            actions["Stop"] = json!({"type": "Terminate", "inputs": {"runStatus": "Failed"}, "runAfter": any_end});
        }
        workflow(actions)
    }

    /// `position` has an expression for the item or index of each loop around the block.
    fn block(&mut self, depth: u32, position: &[String]) -> Json {
        let mut actions = Map::new();
        for _ in 0..self.rng.usize(1..=4) {
            self.names += 1;
            let name = format!("A{}", self.names);
            let mut run_after = Map::new();
            for earlier in actions.keys().filter(|_| self.rng.bool()).collect::<Vec<_>>() {
                let statuses: [&[&str]; 6] = [
                    &["Succeeded"],
                    &["Succeeded"],
                    &["Succeeded"],
                    &["Failed"],
                    &["Succeeded", "Failed"],
                    &["Succeeded", "Skipped"],
                ];
                run_after.insert(earlier.clone(), json!(self.rng.choice(statuses)));
            }
            let readable = |earlier: &&String| matches!(actions[*earlier]["type"].as_str(), Some("Compose" | "Http"));
            let read = run_after.keys().filter(readable).map(|earlier| format!("string(outputs('{earlier}'))")).take(1);
            let text =
                [format!("'{name}'")].into_iter().chain(position.iter().cloned()).chain(read).collect::<Vec<_>>();
            let action = self.action(&name, &format!("concat({})", text.join(", '/', ")), depth, position);
            actions.insert(name, with(action, "runAfter", run_after.into()));
        }
        actions.into()
    }

    fn action(&mut self, name: &str, text: &str, depth: u32, position: &[String]) -> Json {
        let kind = match self.varied_loops.then(|| self.rng.u8(..6)) {
            Some(0 | 1) => 0,
            Some(2) if depth > 0 => self.rng.u8(11..13),
            _ => self.rng.u8(..if depth == 0 { 8 } else { 13 }),
        };
        self.action_of_kind(kind, name, text, depth, position)
    }

    fn action_of_kind(&mut self, kind: u8, name: &str, text: &str, depth: u32, position: &[String]) -> Json {
        let inside = |index: String| [position, &[index]].concat();
        let (most_items, most_passes) = if self.varied_loops { (9, 5) } else { (4, 3) };
        match kind {
            0 if self.varied_loops => {
                let sum =
                    position.iter().fold(self.rng.u8(..9).to_string(), |sum, index| format!("add({sum}, {index})"));
                compose(format!("@div(1, mod({sum}, {}))", self.rng.u8(2..8)))
            }
            0 if self.failures => compose("@div(1, 0)"),
            0 | 1 => compose(format!("@{text}")),
            2..=4 => self.call(name, text),
            5 => wait(self.rng.u32(1..100), "Minute"),
            6 => change("IncrementVariable", "count", format!("@length({text})")),
            7 => change("AppendToArrayVariable", "seen", format!("@{text}")),
            8 => json!({"type": "Scope", "actions": self.block(depth - 1, position)}),
            9 => json!({
                "type": "If",
                "expression": format!("@equals(mod(length({text}), 2), 0)"),
                "actions": self.block(depth - 1, position),
                "else": {"actions": self.block(depth - 1, position)},
            }),
            10 => json!({
                "type": "Switch",
                "expression": format!("@mod(length({text}), 3)"),
                "cases": {"One": {"case": 1, "actions": self.block(depth - 1, position)}},
                "default": {"actions": self.block(depth - 1, position)},
            }),
            11 => json!({
                "type": "Foreach",
                "foreach": (8..8 + self.rng.u8(..most_items)).collect::<Vec<_>>(),
                "actions": self.block(depth - 1, &inside(format!("items('{name}')"))),
                "runtimeConfiguration": {"concurrency": {"repetitions": self.rng.u8(1..4)}},
            }),
            _ => json!({
                "type": "Until",
                "expression": format!("@equals(iterationIndexes('{name}'), {})", self.rng.u8(..most_passes)),
                "limit": {"count": 5, "timeout": "P30D"},
                "actions": self.block(depth - 1, &inside(format!("iterationIndexes('{name}')"))),
            }),
        }
    }

    /// The header differs each time that it is evaluated, so evaluating a recorded call again would show.
    fn call(&mut self, name: &str, text: &str) -> Json {
        let behaviours = ["ok", "ok", "flaky", "slow", "broken"];
        let uri = behaviours[self.rng.usize(..behaviours.len() - usize::from(!self.failures))];
        json!({"type": "Http", "inputs": {
            "method": "POST",
            "uri": format!("http://127.0.0.1/{name}/{uri}"),
            "headers": {"x-once": "@guid()"},
            "body": format!("@{text}"),
            "retryPolicy": {"type": "exponential", "count": 3, "interval": "PT10S"},
        }})
    }
}

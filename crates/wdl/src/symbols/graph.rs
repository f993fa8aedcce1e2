//! The `runAfter` graph of each block.

use std::collections::HashMap;

use petgraph::algo::kosaraju_scc;
use petgraph::graph::DiGraph;

use super::{Symbol, Symbols};
use crate::located::Located;
use crate::outline::{Branch, Node, Outline};
use crate::plan::ActionId;
use crate::{Problem, Status, StatusSet};

impl Symbols<'_> {
    /// Puts each action after those it runs after, and otherwise keeps the order of the file. Reports cycles.
    pub(super) fn in_running_order<'a>(&mut self, outline: &'a Outline, branch: &Branch) -> Vec<&'a Node> {
        let mut graph = DiGraph::<usize, ()>::new();
        // Unrelated vertices come out of `kosaraju_scc` last first.
        let vertices: HashMap<_, _> =
            branch.actions.iter().rev().map(|&index| (index, graph.add_node(index))).collect();
        for later in graph.node_indices() {
            for (earlier, _) in &outline.nodes[graph[later]].run_after {
                graph.add_edge(later, vertices[earlier], ());
            }
        }
        let mut ordered = Vec::with_capacity(branch.actions.len());
        for mut group in kosaraju_scc(&graph) {
            group.sort_by_key(|vertex| graph[*vertex]);
            let first = ordered.len();
            ordered.extend(group.iter().map(|vertex| &outline.nodes[graph[*vertex]]));
            if group.len() > 1 {
                let names: Vec<_> = ordered[first..].iter().map(|node| format!("'{}'", node.name)).collect();
                let message = format!("These actions wait for each other in a circle: {}.", names.join(", "));
                self.problems.push(Problem::error("RunAfterCycle", &ordered[first].locate("/runAfter"), message));
            }
        }
        ordered
    }

    pub(super) fn link_actions(&mut self) {
        let mut problems = Vec::new();
        for block in 0..self.blocks.len() {
            let ids = self.blocks[block].actions.clone();
            let siblings: HashMap<_, _> = ids.iter().map(|id| (self.actions[*id].name.to_lowercase(), *id)).collect();
            for id in ids {
                self.actions[id].run_after = self.edges(id, &siblings, &mut problems);
            }
        }
        self.problems.append(&mut problems);
    }

    fn edges(
        &self,
        id: ActionId,
        siblings: &HashMap<String, ActionId>,
        problems: &mut Vec<Problem>,
    ) -> Vec<(ActionId, StatusSet)> {
        let run_after = self.actions[id].place.get("runAfter");
        problems.extend(run_after.expect_object());
        let mut edges: Vec<(ActionId, StatusSet)> = Vec::new();
        for (name, edge) in run_after.members() {
            let statuses = statuses(name, &edge, problems);
            let is_named = |trigger: &&Symbol| trigger.name.eq_ignore_ascii_case(name);
            let fault = match (siblings.get(&name.to_lowercase()), self.triggers.iter().find(is_named)) {
                (Some(earlier), _) if *earlier == id => "An action can't run after itself.".to_owned(),
                (Some(earlier), _) if edges.iter().any(|edge| edge.0 == *earlier) => {
                    format!("'{name}' is named twice.")
                }
                (Some(earlier), _) => {
                    edges.push((*earlier, statuses));
                    continue;
                }
                (None, Some(trigger)) if trigger.place.get("kind").is("Agent") => continue,
                (None, Some(_)) => format!("'{name}' is the trigger. To run first, leave 'runAfter' empty."),
                (None, None) if self.action_id(name).is_some() => {
                    format!("'{name}' is in another scope or branch. An action can only run after those beside it.")
                }
                (None, None) => self.no_such_action(name),
            };
            problems.push(edge.error("InvalidRunAfter", fault));
        }
        edges
    }
}

fn statuses(name: &str, edge: &Located, problems: &mut Vec<Problem>) -> StatusSet {
    const ALLOWED: &str = "Succeeded, Failed, Skipped or TimedOut";
    if edge.items().next().is_none() {
        problems.push(edge.error("InvalidRunAfter", format!("'{name}' needs a list of statuses: {ALLOWED}.")));
    }
    let read = |item: Located| {
        let status = item.text().and_then(Status::parse).filter(|status| Status::RUN_AFTER.contains(status));
        if status.is_none() {
            problems
                .push(item.error("InvalidRunAfter", format!("An action runs after {ALLOWED}, not {}.", item.value)));
        }
        status
    };
    edge.items().filter_map(read).collect()
}

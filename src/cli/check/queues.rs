//! Messages that a project sends and doesn't receive.

use connectors::Receivers;
use wdl::edit::Outline;
use wdl::{Json, Problem};

/// A warning at each action that sends to a built-in queue or topic from which no workflow of the project receives.
pub fn unreceived(name: &str, source: &str, receivers: &Receivers) -> Vec<Problem> {
    let Ok(file) = Json::parse(source) else { return Vec::new() };
    let outline = Outline::of(&file);
    let warn = |(action, message): (&str, String)| {
        let node = outline.nodes.iter().find(|node| !node.is_trigger && node.name == action);
        let pointer = node.map(|node| node.locate("/inputs/parameters/entityName")).unwrap_or_default();
        Problem::warning("NoReceiver", &pointer, message)
    };
    let mut problems: Vec<_> = receivers.unreceived_sends(name).into_iter().map(warn).collect();
    file.locate(&mut problems);
    problems
}

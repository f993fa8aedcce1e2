//! Trigger conditions that read a poll's status code.
//!
//! `trigger().code` is a name such as `Created`, and Azure's documentation compares it with names and with numbers.

use crate::lenient::is_among;
use crate::syntax::{Expr, ExprKind};
use crate::{Part, Template};

const COMPARISONS: [&str; 6] = ["equals", "less", "lessOrEquals", "greater", "greaterOrEquals", "contains"];

pub(super) fn is_read(condition: &Template) -> bool {
    let reads = |expr: &Expr| {
        let mut found = false;
        expr.walk(&mut |expr| {
            found |= path(expr).is_some_and(|path| matches!(&*path, "trigger/code" | "trigger/outputs/statuscode"));
        });
        found
    };
    match condition {
        Template::Literal(_) => false,
        Template::Expression(source) => reads(&source.expr),
        Template::Interpolation(parts) => {
            parts.iter().any(|part| matches!(part, Part::Expression(source) if reads(&source.expr)))
        }
        Template::Array(items) | Template::Call { arguments: items, .. } => items.iter().any(is_read),
        Template::Object(members) => members.iter().any(|(_, value)| is_read(value)),
    }
}

/// Makes `trigger().code` the status as a number wherever it is compared with one, or converted to one.
pub(super) fn compare_as_number(condition: &mut Template) {
    match condition {
        Template::Expression(source) => rewrite(&mut source.expr, false),
        Template::Interpolation(parts) => {
            for part in parts {
                if let Part::Expression(source) = part {
                    rewrite(&mut source.expr, false);
                }
            }
        }
        Template::Call { name, arguments } => {
            let is_numeric = is_among(name, &COMPARISONS) && arguments.iter().any(is_numeric_operand);
            for argument in arguments {
                match argument {
                    Template::Expression(source) => rewrite(&mut source.expr, is_numeric),
                    other => compare_as_number(other),
                }
            }
        }
        _ => {}
    }
}

fn rewrite(expr: &mut Expr, wants_number: bool) {
    if wants_number && path(expr).is_some_and(|path| path == "trigger/code") {
        let at = |kind| Box::new(Expr { kind, span: expr.span.clone() });
        let target = at(ExprKind::Call { name: "triggerOutputs".into(), arguments: Vec::new() });
        expr.kind = ExprKind::Access { target, key: at(ExprKind::String("statusCode".into())), optional: true };
    } else if let ExprKind::Call { name, arguments } = &mut expr.kind {
        let is_numeric = is_among(name, &["int"]) || is_among(name, &COMPARISONS) && arguments.iter().any(is_numeric);
        arguments.iter_mut().for_each(|argument| rewrite(argument, is_numeric));
    }
}

/// A number, or a list with one.
fn is_numeric(expr: &Expr) -> bool {
    match &expr.kind {
        ExprKind::Integer(_) | ExprKind::Float(_) => true,
        ExprKind::Array(items) => items.iter().any(is_numeric),
        ExprKind::Call { name, arguments } => {
            is_among(name, &["int", "range"]) || is_among(name, &["createArray"]) && arguments.iter().any(is_numeric)
        }
        _ => false,
    }
}

fn is_numeric_operand(operand: &Template) -> bool {
    match operand {
        Template::Literal(value) => value.is_number(),
        Template::Array(items) => items.iter().any(is_numeric_operand),
        Template::Expression(source) => is_numeric(&source.expr),
        _ => false,
    }
}

/// What a chain of literal keys reads of the trigger, in lower case, such as `trigger/outputs/body`.
fn path(expr: &Expr) -> Option<String> {
    match &expr.kind {
        ExprKind::Call { name, .. } if is_among(name, &["trigger", "triggers"]) => Some("trigger".into()),
        ExprKind::Call { name, .. } if is_among(name, &["triggerOutputs"]) => Some("trigger/outputs".into()),
        ExprKind::Access { target, key, .. } => Some(path(target)? + "/" + &key.as_str()?.to_ascii_lowercase()),
        _ => None,
    }
}

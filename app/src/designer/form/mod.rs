//! Controls that edit one place of the draft each. Which one a field gets is up to the catalogue.
//!
//! A control writes only when the user changes it. One that meets a value of another shape than it expects, such as an
//! expression in place of an object, shows that value as text.

mod compound;
mod condition;
mod controls;
mod known;
mod labels;
mod rows;
mod tags;

use leptos::prelude::*;
use wdl::catalogue::{Control, Field};

pub(super) use self::controls::{any, checkbox, flag, listing, name_input, pick, text};
pub(super) use self::known::absence;
pub(super) use self::labels::labelled;
pub(super) use self::rows::Rows;
pub(super) use self::tags::tags;
use super::binding::Binding;
use super::expression::{FieldStyle, editor};
use super::notation::Notation;

/// A field of the catalogue, under `owner`.
pub(super) fn field(owner: Binding, field: &Field) -> AnyView {
    let (binding, label) = (owner.at(field.path), field.label);
    let written = |notation, placeholder, is_multiline| {
        editor(binding, FieldStyle { label, notation, placeholder, is_multiline, is_required: field.required })
    };
    let control = match field.control {
        Control::Text => known::control(owner, binding, field).unwrap_or_else(|| written(Notation::Text, "", false)),
        Control::Multiline => written(Notation::Text, "", true),
        Control::Code => written(Notation::Script, "", true),
        Control::Integer => written(Notation::Any, "", false),
        Control::Any => written(Notation::Any, "", true),
        Control::Duration => written(Notation::Text, "Such as PT30S, PT5M or P1D", false),
        Control::Timestamp => written(Notation::Text, "Such as 2030-01-31T08:00:00Z", false),
        Control::TimeZone => written(Notation::Text, "Such as W. Europe Standard Time", false),
        Control::Boolean => return checkbox(binding, label),
        Control::Choice(choices) => controls::choice(binding, label, choices, field.required),
        Control::Variable => controls::variable(binding, label),
        Control::Workflow => pick(binding, label, binding.session.remote.workflow_names.into(), true),
        Control::Schema => compound::schema(binding, label),
        Control::Map => rows::map(binding, label),
        Control::Condition => condition::condition(binding, label),
        Control::Variables => rows::variables(binding),
        Control::Columns => rows::columns(binding),
        Control::Cases => rows::cases(binding),
        Control::Authentication => compound::authentication(binding, label),
        Control::RetryPolicy => compound::retry_policy(binding, label),
        Control::Schedule => compound::schedule(binding, owner.at("/recurrence/frequency")),
    };
    labelled(binding, label, field.help, control)
}

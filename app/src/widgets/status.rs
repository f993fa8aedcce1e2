use icondata_lu as icons;
use leptos::prelude::*;
use wdl::Status;

use super::Icon;

#[component]
pub fn StatusPill(
    status: Status,
    /// Shown in place of the status, which the icon, the tooltip and screen readers still give.
    #[prop(optional, into)]
    text: Option<String>,
) -> impl IntoView {
    let label = status_label(status);
    let label_class = text.is_some().then_some("visually-hidden");
    view! {
        <span class=format!("pill {}", status_tone(status)) title=label>
            <Icon icon=status_icon(status) />
            <span class=label_class>{label}</span>
            {text}
        </span>
    }
}

pub fn status_label(status: Status) -> &'static str {
    match status {
        Status::TimedOut => "Timed out",
        other => other.as_str(),
    }
}

/// The CSS class that gives a status its colour.
pub fn status_tone(status: Status) -> &'static str {
    match status {
        Status::Succeeded => "succeeded",
        Status::Failed | Status::TimedOut => "failed",
        Status::Running => "running",
        Status::Waiting => "waiting",
        Status::Skipped | Status::Cancelled => "neutral",
    }
}

fn status_icon(status: Status) -> icondata_core::Icon {
    match status {
        Status::Succeeded => icons::LuCheck,
        Status::Failed => icons::LuX,
        Status::TimedOut => icons::LuTimerOff,
        Status::Running => icons::LuPlay,
        Status::Waiting => icons::LuClock,
        Status::Skipped => icons::LuMinus,
        Status::Cancelled => icons::LuBan,
    }
}

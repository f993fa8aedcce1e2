use std::sync::Arc;

use api::access::{NewUser, User, UserPatch};
use api::{List, Role, path};
use leptos::prelude::*;

use super::parts::{password_fields, pill, revoke_field, role_field, table, time_or_never};
use crate::client::{Query, Request, Submission, field_of};
use crate::widgets::{Dialogs, Empty, PageHeader, TextField, Time, confirmation, opener};

const HEADINGS: &[&str] = &["Name", "Role", "Added", "Last sign-in", ""];

#[component]
pub fn UsersPage() -> impl IntoView {
    let dialogs = Dialogs::default();
    let content = Query::<List<User>>::live(|| path::USERS.to_owned()).view(move |users| {
        let rows = move || table("Users", HEADINGS, users.get().value.iter().map(|user| row(dialogs, user)).collect());
        view! {
            <div class="panel">
                {rows}
                <Show when=move || users.read().value.is_empty()>
                    <Empty icon=icondata_lu::LuUser title="No users yet">
                        "Add one for each person, so that they have only the role they need and the audit log names them."
                    </Empty>
                </Show>
            </div>
        }
        .into_any()
    });
    let add = dialogs.text_button("button primary for-admin", "Add a user", None, Arc::new(add_user));
    view! {
        <PageHeader title="Users"><div class="actions">{add}</div></PageHeader>
        <div class="page-body">{content}</div>
        {dialogs.view()}
    }
}

fn row(dialogs: Dialogs, user: &User) -> Vec<AnyView> {
    let button = |class, text, dialog: fn(User, Callback<()>) -> AnyView| {
        dialogs.text_button(class, text, Some(&user.name), opener(user.clone(), dialog))
    };
    let buttons = vec![
        button("button small", "Change role", change_role),
        button("button small", "Set password", set_password),
        button("button small danger", "Remove", remove),
    ];
    vec![
        user.name.clone().into_any(),
        pill("", user.properties.role.as_str()),
        time_or_never(Some(user.properties.created_time)),
        time_or_never(user.properties.last_sign_in_time),
        buttons.into_any(),
    ]
}

fn add_user(on_close: Callback<()>) -> AnyView {
    let (name, password, role) = (RwSignal::new(String::new()), RwSignal::default(), RwSignal::new(Role::Viewer));
    let request = move || {
        let user = NewUser { name: name.read().trim().to_owned(), role: role.get(), password: password.get() };
        Request::post(path::USERS).json(&user)
    };
    let fields = vec![
        view! { <TextField label="Name" value=name help="Letters, digits and . - _ @ +" /> }.into_any(),
        role_field(role, Role::Admin),
        password_fields(name.into(), None, password),
    ];
    let submission = Submission::begin().announcing("User added");
    confirmation(submission, "Add a user", "Add", request, fields.into_any(), on_close)
}

fn patch(user: ReadSignal<User>, patch: &UserPatch) -> Request {
    Request::patch(&user.read().id).json(patch).expecting(Some(&user.read().properties.etag))
}

/// Tells a user from a later namesake, and shows a colleague's change of role.
fn standing(user: ReadSignal<User>) -> AnyView {
    let text = move || {
        let User { name, properties, .. } = user.get();
        view! { {format!("{name} has the {} role, and was added ", properties.role.as_str())}<Time at=properties.created_time />"." }
    };
    view! { <p class="dim">{text}</p> }.into_any()
}

fn change_role(user: User, on_close: Callback<()>) -> AnyView {
    let (submission, shown) = Submission::about(user.clone());
    let role = field_of(shown, |user| user.properties.role);
    let request = move || patch(shown, &UserPatch { role: Some(role.get()), ..UserPatch::default() });
    let (title, fields) =
        (format!("Change the role of {}", user.name), (standing(shown), role_field(role, Role::Admin)));
    confirmation(submission.announcing("Role changed"), title, "Change", request, fields.into_any(), on_close)
}

fn set_password(user: User, on_close: Callback<()>) -> AnyView {
    let (submission, shown) = Submission::about(user.clone());
    let (password, revokes) = (RwSignal::default(), RwSignal::new(false));
    let request =
        move || patch(shown, &UserPatch { role: None, password: Some(password.get()), revoke_tokens: revokes.get() });
    let title = format!("Set the password of {}", user.name);
    let fields = view! {
        {standing(shown)}
        <p>"Their sessions end."</p>
        {password_fields(Signal::stored(user.name), None, password)}
        {revoke_field("Revoke their API tokens too", revokes)}
    };
    confirmation(submission.announcing("Password set"), title, "Set", request, fields.into_any(), on_close)
}

fn remove(user: User, on_close: Callback<()>) -> AnyView {
    let ((submission, shown), title) = (Submission::about(user.clone()), format!("Remove {}?", user.name));
    let request = move || Request::delete(&user.id).expecting(Some(&shown.read().properties.etag));
    let effect = view! {
        {standing(shown)}
        <p>"Their sessions and API tokens stop working at once. The audit log keeps what they did."</p>
    };
    confirmation(submission.announcing("User removed"), title, "Remove", request, effect.into_any(), on_close)
}

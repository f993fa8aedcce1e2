use std::sync::Arc;

use api::access::{NewUser, User, UserPatch};
use api::{List, Role, path};
use leptos::prelude::*;

use super::parts::{password_fields, pill, request_dialog, role_field, table, time_or_never};
use crate::client::{Query, Request};
use crate::widgets::{Dialogs, Empty, Opener, PageHeader, TextField};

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
        let subject = user.clone();
        let dialog: Opener = Arc::new(move |on_close| dialog(subject.clone(), on_close));
        dialogs.text_button(class, text, Some(&user.name), dialog)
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
    request_dialog("Add a user".into(), "Add", "User added", on_close, Box::new(request), fields.into_any())
}

fn change_role(User { id, name, properties, .. }: User, on_close: Callback<()>) -> AnyView {
    let role = RwSignal::new(properties.role);
    let request = move || Request::patch(&id).json(&UserPatch { role: Some(role.get()), password: None });
    let title = format!("Change the role of {name}");
    request_dialog(title, "Change", "Role changed", on_close, Box::new(request), role_field(role, Role::Admin))
}

fn set_password(User { id, name, .. }: User, on_close: Callback<()>) -> AnyView {
    let password = RwSignal::default();
    let request = move || Request::patch(&id).json(&UserPatch { role: None, password: Some(password.get()) });
    let title = format!("Set the password of {name}");
    let fields = view! {
        <p>"Their sessions end. Their API tokens go on working."</p>
        {password_fields(Signal::stored(name), None, password)}
    };
    request_dialog(title, "Set", "Password set", on_close, Box::new(request), fields.into_any())
}

fn remove(User { id, name, .. }: User, on_close: Callback<()>) -> AnyView {
    let effect = "Their sessions and API tokens stop working at once. The audit log keeps what they did.".into_any();
    let request = Box::new(move || Request::delete(&id));
    request_dialog(format!("Remove {name}?"), "Remove", "User removed", on_close, request, effect)
}

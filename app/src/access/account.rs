use api::access::{Me, PasswordChange};
use api::path;
use leptos::prelude::*;

use super::parts::{password_fields, pill, powers, revoke_field};
use super::tokens;
use crate::client::{Query, Request, Submission};
use crate::widgets::{Dialogs, PageHeader, confirmation, opener};

#[component]
pub fn AccountPage() -> impl IntoView {
    let dialogs = Dialogs::default();
    let me = Query::<Me>::new(|| path::ME.to_owned()).view(move |me| {
        let Me { name, role, is_user } = Me::clone(&me.get_untracked());
        let dialog = opener(name.clone(), change_password);
        let password = is_user.then(|| dialogs.text_button("button", "Change password", None, dialog));
        view! {
            <section class="panel" aria-label="You">
                <header>
                    <h2 class="clip">{name}</h2>
                    {pill("", role.as_str())}
                    <span class="dim">{powers(role)}</span>
                    <div class="actions">{password}</div>
                </header>
            </section>
            {tokens::panel(dialogs, role)}
        }
        .into_any()
    });
    view! {
        <PageHeader title="Account">
            <div class="actions"><a class="button" href=path::API_REFERENCE rel="external">"API reference"</a></div>
        </PageHeader>
        <div class="page-body">{me}</div>
        {dialogs.view()}
    }
}

fn change_password(user: String, on_close: Callback<()>) -> AnyView {
    let (current, new, revokes) = (RwSignal::default(), RwSignal::default(), RwSignal::new(false));
    let request = move || {
        Request::put(path::OWN_PASSWORD).json(&PasswordChange {
            current: current.get(),
            new: new.get(),
            revoke_tokens: revokes.get(),
        })
    };
    let fields = vec![
        password_fields(Signal::stored(user), Some(current), new),
        revoke_field("Revoke my API tokens too", revokes),
    ];
    let submission = Submission::begin().announcing("Password changed");
    confirmation(submission, "Change your password", "Change", request, fields.into_any(), on_close)
}

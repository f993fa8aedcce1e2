use leptos::prelude::*;
use leptos_meta::Title;

use crate::url::use_params;
use crate::widgets::Icon;

/// A plain form, so that signing in doesn't wait for the WebAssembly.
#[component]
pub fn SignInPage() -> impl IntoView {
    let params = use_params();
    let refusal = move || {
        params.get("failed").map(|_| {
            view! { <p class="notice failed" role="alert">"That token is wrong, or that link has been used already."</p> }
        })
    };
    view! {
        <Title text="Sign in" />
        <main class="standalone">
            <form class="panel sign-in" method="post" action=api::path::SIGN_IN>
                <h1><Icon icon=icondata_lu::LuWaves />"Sign in to Millrace"</h1>
                {refusal}
                <input type="hidden" name="next" value=move || params.get("next").unwrap_or_else(|| "/".into()) />
                // Password managers file the token under this name.
                <input type="text" autocomplete="username" value="admin" hidden />
                <label class="field">
                    <span>"Admin token"</span>
                    <input type="password" name="token" autocomplete="current-password" required autofocus />
                </label>
                <button class="button primary">"Sign in"</button>
                <p class="dim">
                    "Use the value of " <code>"MILLRACE_ADMIN_TOKEN"</code> ", or open the link that "
                    <code>"millrace serve"</code> " printed when it started."
                </p>
            </form>
        </main>
    }
}

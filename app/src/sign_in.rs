use leptos::prelude::*;
use leptos_meta::Title;

use crate::url::use_params;
use crate::widgets::Icon;

/// A plain form, so that signing in doesn't wait for the WebAssembly.
#[component]
pub fn SignInPage() -> impl IntoView {
    let params = use_params();
    let refusal = move || {
        let reason = match params.get("failed")?.as_str() {
            "soon" => "Too many wrong passwords have been tried for that name. Wait two minutes, then try again.",
            "host" => "The server takes no passwords at this address. Start it with the address as its --public-url.",
            _ => "That name, password or token is wrong, or that link has been used already.",
        };
        Some(view! { <p class="notice failed" role="alert">{reason}</p> })
    };
    view! {
        <Title text="Sign in" />
        <main class="standalone">
            <form class="panel sign-in" method="post" action=api::path::SIGN_IN>
                <h1><Icon icon=icondata_lu::LuWaves />"Sign in to Millrace"</h1>
                {refusal}
                <input type="hidden" name="next" value=move || params.get("next").unwrap_or_else(|| "/".into()) />
                <label class="field">
                    <span>"User name"</span>
                    <input name="user" autocomplete="username" autocapitalize="none" spellcheck="false" autofocus />
                </label>
                <label class="field">
                    <span>"Password or admin token"</span>
                    <input type="password" name="password" autocomplete="current-password" required />
                </label>
                <button class="button primary">"Sign in"</button>
                <p class="dim">
                    "The admin token needs no name. Without it or a password, run " <code>"millrace sign-in"</code>
                    " on the server for a link."
                </p>
            </form>
        </main>
    }
}

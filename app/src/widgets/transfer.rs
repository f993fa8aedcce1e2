//! Data to and from the user's machine: the clipboard, downloads and chosen files.

use leptos::prelude::*;
use leptos::task::spawn_local;
use wasm_bindgen::{JsCast, JsValue};
use wasm_bindgen_futures::JsFuture;
use web_sys::{Blob, File, HtmlAnchorElement, Url};

use super::{Icon, Toasts};

#[component]
pub fn CopyButton(
    /// What is copied, as in "Copy the run id".
    #[prop(into)]
    what: String,
    #[prop(into)] text: Signal<String>,
) -> impl IntoView {
    let toasts = Toasts::expect();
    let copy = move |_| {
        let text = text.get_untracked();
        spawn_local(async move {
            let clipboard = window().navigator().clipboard();
            if !clipboard.is_undefined() && JsFuture::from(clipboard.write_text(&text)).await.is_ok() {
                toasts.show("Copied");
            } else {
                toasts.error("The browser didn't allow copying. It does so only on HTTPS and on localhost.");
            }
        });
    };
    let label = format!("Copy {what}");
    view! {
        <button type="button" class="button quiet small" title=label.clone() aria-label=label on:click=copy>
            <Icon icon=icondata_lu::LuCopy />
        </button>
    }
}

#[component]
pub fn DownloadButton(
    #[prop(into)] file_name: String,
    /// Goes before the saved file's name, to tell it from others. The button's label leaves it out.
    #[prop(optional)]
    prefix: String,
    #[prop(into)] content: Callback<(), Vec<u8>>,
) -> impl IntoView {
    let toasts = Toasts::expect();
    let label = format!("Download {file_name}");
    let save = move |_| {
        if download(&format!("{prefix}{file_name}"), &content.run(())).is_err() {
            toasts.error("The browser refused the download.");
        }
    };
    view! {
        <button type="button" class="button quiet small" title=label.clone() aria-label=label on:click=save>
            <Icon icon=icondata_lu::LuDownload />
        </button>
    }
}

/// Saves `content` as a file.
pub fn download(file_name: &str, content: &[u8]) -> Result<(), JsValue> {
    let parts = js_sys::Array::of1(&js_sys::Uint8Array::from(content));
    let address = Url::create_object_url_with_blob(&Blob::new_with_u8_array_sequence(&parts)?)?;
    let link: HtmlAnchorElement = document().create_element("a")?.unchecked_into();
    link.set_href(&address);
    link.set_download(file_name);
    link.click();
    Url::revoke_object_url(&address)
}

pub async fn read_file(file: &File) -> Result<Vec<u8>, String> {
    let buffer = JsFuture::from(file.array_buffer()).await.map_err(|_| "The file can't be read.")?;
    Ok(js_sys::Uint8Array::new(&buffer).to_vec())
}

//! JSON pointers (RFC 6901), which are plain strings here. The root is `""`.

use std::borrow::Cow;

/// The pointer to a member of what `parent` points to.
pub fn child(parent: &str, key: &str) -> String {
    let mut pointer = String::with_capacity(parent.len() + 1 + key.len());
    pointer += parent;
    push(&mut pointer, key);
    pointer
}

pub(crate) fn push(pointer: &mut String, key: &str) {
    pointer.push('/');
    if key.bytes().any(|byte| byte == b'~' || byte == b'/') {
        *pointer += &key.replace('~', "~0").replace('/', "~1");
    } else {
        *pointer += key;
    }
}

/// The keys and indexes along a pointer.
pub fn keys(pointer: &str) -> impl Iterator<Item = Cow<'_, str>> {
    pointer.split('/').skip(1).map(unescape)
}

/// The pointer to the parent and the last key. The root has neither.
pub fn split_last(pointer: &str) -> Option<(&str, Cow<'_, str>)> {
    pointer.rsplit_once('/').map(|(parent, key)| (parent, unescape(key)))
}

/// Whether `pointer` is `ancestor` or leads into it.
pub fn is_within(pointer: &str, ancestor: &str) -> bool {
    pointer.strip_prefix(ancestor).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

fn unescape(key: &str) -> Cow<'_, str> {
    if key.contains('~') { key.replace("~1", "/").replace("~0", "~").into() } else { key.into() }
}

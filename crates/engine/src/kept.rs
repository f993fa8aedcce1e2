//! What a trigger stores with a run for each of its items. Expressions don't see it. It comes back in the calls of that
//! run and of its resubmits.

use expr::{Object, Text, Value};

const CONFIRM: &str = "confirm";
const SHARED: &str = "shared";
const UNTIL: &str = "until";
const MESSAGE: &str = "queuedMessage";
const TOKEN: &str = "lockToken";
const IS_DEAD: &str = "isDead";

/// What is kept for one item. It is stored as one object, whose other members are the connector's own.
#[derive(Debug, Clone, Default)]
pub struct Kept {
    /// An object that only the connector reads, or null.
    pub own: Value,
    /// With this, the run succeeds or has an effect only if [`crate::connector::Handler::confirm`] agrees.
    pub confirm: Option<Value>,
    /// What the calls of child runs get too. It is stored in clear. See [`Self::shared_until`].
    pub shared: Option<Value>,
    pub message: Option<LockedMessage>,
}

/// A message of Millrace's own queues that a trigger has locked for its run.
#[derive(Debug, Clone)]
pub struct LockedMessage {
    pub id: i64,
    pub token: Text,
    pub is_dead_letter: bool,
}

impl Kept {
    /// Shares `members` with the child runs that start before the run has a note under the key `note`.
    pub fn shared_until<const N: usize>(note: &str, members: [(&str, Value); N]) -> Self {
        Self { shared: Some(Value::object(members.into_iter().chain([(UNTIL, note.into())]))), ..Self::default() }
    }

    /// Reads the array that a run has.
    pub fn all(stored: Option<&Value>) -> impl ExactSizeIterator<Item = Self> {
        stored.and_then(Value::as_array).unwrap_or_default().iter().map(|item| {
            let message = || {
                let (id, token) = (item.get(MESSAGE)?.as_integer()?, item.get(TOKEN)?.as_str()?.into());
                Some(LockedMessage { id, token, is_dead_letter: item.get(IS_DEAD)?.as_bool()? })
            };
            let [confirm, shared] = [CONFIRM, SHARED].map(|name| item.get(name).cloned());
            Self { own: item.clone(), confirm, shared, message: message() }
        })
    }

    /// What a child run keeps of its parent's.
    pub(crate) fn for_child(stored: Option<&Value>, is_noted: impl Fn(&str) -> bool) -> Option<Value> {
        let has_ended = |shared: &Value| shared.get(UNTIL).and_then(Value::as_str).is_some_and(&is_noted);
        let parts = Self::all(stored).filter_map(|kept| kept.shared).filter(|shared| !has_ended(shared));
        let items: Vec<Value> = parts.map(|shared| Self { shared: Some(shared), ..Self::default() }.into()).collect();
        (!items.is_empty()).then(|| items.into())
    }
}

impl From<Kept> for Value {
    fn from(Kept { own, confirm, shared, message }: Kept) -> Self {
        let mut members: Object = own.as_object().cloned().unwrap_or_default();
        let message = message.into_iter().flat_map(|LockedMessage { id, token, is_dead_letter }| {
            [(MESSAGE, id.into()), (TOKEN, token.into()), (IS_DEAD, is_dead_letter.into())]
        });
        let parts = confirm.map(|it| (CONFIRM, it)).into_iter().chain(shared.map(|it| (SHARED, it)));
        parts.chain(message).for_each(|(name, value)| members.set(name, value));
        members.into()
    }
}

use std::time::Duration;

use leptos::prelude::*;

/// Runs only the last of the tasks that come in quick succession, and none once its view has gone.
#[derive(Clone, Copy)]
pub struct Debounce {
    delay: Duration,
    turn: StoredValue<u64>,
}

impl Debounce {
    pub fn new(delay: Duration) -> Self {
        Self { delay, turn: StoredValue::new(0) }
    }

    pub fn run(self, task: impl FnOnce() + 'static) {
        let turn = self.turn.get_value() + 1;
        self.turn.set_value(turn);
        set_timeout(move || _ = (self.turn.try_get_value() == Some(turn)).then(task), self.delay);
    }
}

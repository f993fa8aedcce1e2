use crate::Json;

/// A definition with its past and its undone future. Versions share their unchanged parts, so all are kept.
#[derive(Debug, Clone)]
pub struct History {
    past: Vec<Json>,
    present: Json,
    future: Vec<Json>,
    /// What the latest change was typed into.
    field: Option<String>,
}

impl History {
    pub fn new(present: Json) -> Self {
        Self { past: Vec::new(), present, future: Vec::new(), field: None }
    }

    pub fn present(&self) -> &Json {
        &self.present
    }

    /// Changes that follow each other in one `field` are undone together.
    pub fn record(&mut self, next: Json, field: Option<&str>) {
        if next == self.present {
            return;
        }
        let previous = std::mem::replace(&mut self.present, next);
        if field.is_none() || field != self.field.as_deref() {
            self.past.push(previous);
        }
        self.field = field.map(str::to_owned);
        self.future.clear();
    }

    pub fn can_undo(&self) -> bool {
        !self.past.is_empty()
    }

    pub fn can_redo(&self) -> bool {
        !self.future.is_empty()
    }

    pub fn undo(&mut self) {
        self.field = None;
        self.future.extend(self.past.pop().map(|json| std::mem::replace(&mut self.present, json)));
    }

    pub fn redo(&mut self) {
        self.field = None;
        self.past.extend(self.future.pop().map(|json| std::mem::replace(&mut self.present, json)));
    }
}

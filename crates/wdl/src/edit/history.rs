/// A state with its past and its undone future. Definitions share their unchanged parts, so all are kept.
#[derive(Debug, Clone)]
pub struct History<T> {
    past: Vec<T>,
    present: T,
    future: Vec<T>,
    /// What the latest change was typed into.
    field: Option<String>,
}

impl<T: PartialEq> History<T> {
    pub fn new(present: T) -> Self {
        Self { past: Vec::new(), present, future: Vec::new(), field: None }
    }

    pub fn present(&self) -> &T {
        &self.present
    }

    /// Changes that follow each other in one `field` are undone together.
    pub fn record(&mut self, next: T, field: Option<&str>) {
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

    /// Replaces the present without making a step to undo.
    pub(super) fn amend(&mut self, present: T) {
        self.present = present;
        self.field = None;
    }

    pub(super) fn states_mut(&mut self) -> impl Iterator<Item = &mut T> {
        self.past.iter_mut().chain([&mut self.present]).chain(&mut self.future)
    }

    pub fn can_undo(&self) -> bool {
        !self.past.is_empty()
    }

    pub fn can_redo(&self) -> bool {
        !self.future.is_empty()
    }

    pub fn undo(&mut self) {
        self.field = None;
        self.future.extend(self.past.pop().map(|state| std::mem::replace(&mut self.present, state)));
    }

    pub fn redo(&mut self) {
        self.field = None;
        self.past.extend(self.future.pop().map(|state| std::mem::replace(&mut self.present, state)));
    }
}

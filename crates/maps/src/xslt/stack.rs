//! XSLT 1.0 has no loop but recursion, so maps go thousands of templates deep.

use crate::{Error, Result, fail};

/// Address space: only what a map uses of it takes memory.
const SIZE: usize = 256 << 20;
/// For the deepest expression that is evaluated between two checks.
const RESERVE: usize = 8 << 20;

/// Where the stack began.
#[derive(Clone, Copy)]
pub struct Stack(usize);

pub fn deep<T: Send>(work: impl FnOnce(Stack) -> Result<T> + Send) -> Result<T> {
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().name("xslt".to_owned()).stack_size(SIZE);
        let running = thread.spawn_scoped(scope, || work(Stack(here())));
        let running = running.map_err(|error| Error::new(format!("no thread could be started for it: {error}")))?;
        running.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

impl Stack {
    pub fn check(self) -> Result {
        if self.0.abs_diff(here()) > SIZE - RESERVE {
            fail!("templates are nested too deeply; a recursion may have no end");
        }
        Ok(())
    }
}

fn here() -> usize {
    let marker = 0u8;
    std::ptr::from_ref(std::hint::black_box(&marker)).addr()
}

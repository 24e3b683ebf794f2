//! How long work tells its caller of its course.

use crate::Error;

pub trait Progress: Sync {
    /// This many more steps are to come.
    fn expect(&self, steps: usize);
    fn step(&self);
    /// A conversation, a part of one or a store is left out, because it cannot be read.
    fn skip(&self, error: &Error);
    /// Whether the result is no longer wanted. It is then incomplete.
    fn is_cancelled(&self) -> bool {
        false
    }
}

//! Decides whose task runs next.

use std::collections::{HashMap, VecDeque};
use std::time::Duration;

/// A turn is long compared with the cost of waking a thread, and short enough to share threads
/// fairly.
pub(super) const TIME_PER_TURN: Duration = Duration::from_millis(1);

/// Callers take turns, a task each. Every other turn goes to a caller that had nothing queued, so a
/// small caller does not wait behind each busy caller, nor can small callers starve the busy ones.
pub(super) struct Turns<T> {
    tasks: HashMap<u64, VecDeque<T>>,
    newcomers: VecDeque<u64>,
    backlog: VecDeque<u64>,
    backlogs_turn: bool,
    len: usize,
}

impl<T> Default for Turns<T> {
    fn default() -> Self {
        Self {
            tasks: HashMap::new(),
            newcomers: VecDeque::new(),
            backlog: VecDeque::new(),
            backlogs_turn: false,
            len: 0,
        }
    }
}

impl<T> Turns<T> {
    pub fn len(&self) -> usize {
        self.len
    }

    pub fn push(&mut self, caller: u64, task: T, first: bool) {
        let tasks = self.tasks.entry(caller).or_default();
        if tasks.is_empty() {
            self.newcomers.push_back(caller);
        }
        if first {
            tasks.push_front(task)
        } else {
            tasks.push_back(task)
        }
        self.len += 1;
    }

    /// The task whose turn it is, and its caller.
    pub fn pop(&mut self) -> Option<(u64, T)> {
        self.backlogs_turn =
            self.newcomers.is_empty() || !(self.backlogs_turn || self.backlog.is_empty());
        let caller =
            if self.backlogs_turn { self.backlog.pop_front() } else { self.newcomers.pop_front() }?;
        self.take(caller)
    }

    /// A caller's next task, out of turn.
    pub fn pop_from(&mut self, caller: u64) -> Option<(u64, T)> {
        self.newcomers.retain(|&other| other != caller);
        self.backlog.retain(|&other| other != caller);
        self.take(caller)
    }

    fn take(&mut self, caller: u64) -> Option<(u64, T)> {
        let tasks = self.tasks.get_mut(&caller)?;
        let task = tasks.pop_front()?;
        if tasks.is_empty() {
            self.tasks.remove(&caller);
        } else {
            self.backlog.push_back(caller);
        }
        self.len -= 1;
        Some((caller, task))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_newcomer_waits_for_one_task_however_many_callers_are_busy() {
        let mut turns = Turns::default();
        for caller in (0..100).cycle().take(1000) {
            turns.push(caller, caller, false);
        }
        let served: Vec<_> = std::iter::from_fn(|| Some(turns.pop()?.1)).take(300).collect();
        assert!((0..100).all(|caller| served.contains(&caller)));
        turns.push(500, 500, false);
        assert!([turns.pop(), turns.pop()].contains(&Some((500, 500))));
    }

    #[test]
    fn newcomers_do_not_starve_a_busy_caller() {
        let mut turns = Turns::default();
        (0..10).for_each(|_| turns.push(0, 0, false));
        (1..=100).for_each(|caller| turns.push(caller, caller, false));
        let served = std::iter::from_fn(|| Some(turns.pop()?.1)).take(21);
        assert_eq!(served.filter(|&caller| caller == 0).count(), 10);
    }
}

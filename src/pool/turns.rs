//! Whose job runs next.

use std::collections::{HashMap, VecDeque};

/// Callers take turns, a job each. Every other turn goes to a caller that had nothing queued, so a
/// small caller does not wait behind each busy caller, nor can small callers starve the busy ones.
pub(super) struct Turns<J> {
    jobs: HashMap<u64, VecDeque<J>>,
    newcomers: VecDeque<u64>,
    backlog: VecDeque<u64>,
    backlogs_turn: bool,
    len: usize,
}

impl<J> Default for Turns<J> {
    fn default() -> Self {
        Self {
            jobs: HashMap::new(),
            newcomers: VecDeque::new(),
            backlog: VecDeque::new(),
            backlogs_turn: false,
            len: 0,
        }
    }
}

impl<J> Turns<J> {
    pub fn len(&self) -> usize {
        self.len
    }

    pub fn push(&mut self, caller: u64, job: J, first: bool) {
        let jobs = self.jobs.entry(caller).or_default();
        if jobs.is_empty() {
            self.newcomers.push_back(caller);
        }
        if first {
            jobs.push_front(job)
        } else {
            jobs.push_back(job)
        }
        self.len += 1;
    }

    /// The job whose turn it is, and its caller.
    pub fn pop(&mut self) -> Option<(u64, J)> {
        self.backlogs_turn =
            self.newcomers.is_empty() || !(self.backlogs_turn || self.backlog.is_empty());
        let caller =
            if self.backlogs_turn { self.backlog.pop_front() } else { self.newcomers.pop_front() }?;
        self.take(caller)
    }

    /// A caller's next job, out of turn.
    pub fn pop_from(&mut self, caller: u64) -> Option<(u64, J)> {
        self.newcomers.retain(|&other| other != caller);
        self.backlog.retain(|&other| other != caller);
        self.take(caller)
    }

    fn take(&mut self, caller: u64) -> Option<(u64, J)> {
        let jobs = self.jobs.get_mut(&caller)?;
        let job = jobs.pop_front()?;
        if jobs.is_empty() {
            self.jobs.remove(&caller);
        } else {
            self.backlog.push_back(caller);
        }
        self.len -= 1;
        Some((caller, job))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_newcomer_waits_for_one_job_however_many_callers_are_busy() {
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

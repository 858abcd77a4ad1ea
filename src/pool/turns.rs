//! Whose job runs next.

use std::collections::{HashMap, VecDeque};

/// Lanes take turns, a job each. Every other turn goes to a lane that had nothing queued, so a
/// small caller does not wait behind each busy lane, nor can small callers starve the busy ones.
pub(super) struct Turns<J> {
    jobs: HashMap<u64, VecDeque<J>>,
    newcomers: VecDeque<u64>,
    backlog: VecDeque<u64>,
    backlogs_turn: bool,
}

impl<J> Default for Turns<J> {
    fn default() -> Self {
        Self {
            jobs: HashMap::new(),
            newcomers: VecDeque::new(),
            backlog: VecDeque::new(),
            backlogs_turn: false,
        }
    }
}

impl<J> Turns<J> {
    pub fn push(&mut self, lane: u64, job: J, first: bool) {
        let jobs = self.jobs.entry(lane).or_default();
        if jobs.is_empty() {
            self.newcomers.push_back(lane);
        }
        if first { jobs.push_front(job) } else { jobs.push_back(job) }
    }

    pub fn pop(&mut self) -> Option<J> {
        self.backlogs_turn =
            self.newcomers.is_empty() || !(self.backlogs_turn || self.backlog.is_empty());
        let lane =
            if self.backlogs_turn { self.backlog.pop_front() } else { self.newcomers.pop_front() }?;
        let jobs = self.jobs.get_mut(&lane)?;
        if jobs.len() > 1 {
            self.backlog.push_back(lane);
        }
        jobs.pop_front()
    }

    pub fn remove(&mut self, lane: u64) -> VecDeque<J> {
        let jobs = self.jobs.remove(&lane).unwrap_or_default();
        if !jobs.is_empty() {
            self.newcomers.retain(|&other| other != lane);
            self.backlog.retain(|&other| other != lane);
        }
        jobs
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_newcomer_waits_for_one_job_however_many_lanes_are_busy() {
        let mut turns = Turns::default();
        for lane in (0..100).cycle().take(1000) {
            turns.push(lane, lane, false);
        }
        let served: Vec<_> = std::iter::from_fn(|| turns.pop()).take(300).collect();
        assert!((0..100).all(|lane| served.contains(&lane)));
        turns.push(500, 500, false);
        assert!([turns.pop(), turns.pop()].contains(&Some(500)));
    }

    #[test]
    fn newcomers_do_not_starve_a_busy_lane() {
        let mut turns = Turns::default();
        (0..10).for_each(|_| turns.push(0, 0, false));
        (1..=100).for_each(|lane| turns.push(lane, lane, false));
        let served = std::iter::from_fn(|| turns.pop()).take(21);
        assert_eq!(served.filter(|&lane| lane == 0).count(), 10);
    }
}

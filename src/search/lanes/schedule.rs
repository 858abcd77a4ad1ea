//! Keeps a group's lanes busy. It gives each idle lane the next board, collects the answers, and
//! sends boards that prove too hard on to `single`.
//!
//! Refilling makes a batch cost the mean of its boards' detours, not the worst of each group. A
//! lane is done when a pose covers its goal, or when two levels reach nothing new. A board that is
//! not done after a few levels is *surveyed*: a goal in a small pocket is unreachable, and a board
//! of corridors leaves its lane. Any board leaves once it has cost about as much as `single` would.

use super::group::{Group, MOST_LANES, each_lane};
use super::limits::{self, History, Leftover};
use super::marks::Marks;
use super::row::Vector;
use crate::cpu::dispatch;
use crate::puzzle::PuzzleRef;
use crate::search::answers::Answers;
use crate::search::choice::{
    Plan, Strategy, Tuning, is_goal_shut_in, is_start_or_goal_shut_in, sample,
};
use crate::search::context::{Stop, Stopped, check};
use crate::search::query::Query;
use crate::search::thresholds::{LEVELS_BEFORE_SURVEY, LEVELS_WASTED_BEFORE_REFILL, MOST_OFFERED};
use fearless_simd::{Level, Simd};
use std::any::Any;
use std::panic::AssertUnwindSafe;

/// What one width of lane keeps between batches.
#[derive(Default)]
pub(super) struct Memory {
    /// A `Group`. Its type depends on the instruction set, hence `Any`.
    group: Option<AssertUnwindSafe<Box<dyn Any + Send + Sync>>>,
    marks: Marks,
    occupants: Occupants,
}

/// Queries for one width of lane, and where their answers go.
pub(super) struct List<'a, 'b> {
    pub queries: &'a [Query<'b>],
    /// Those that have not had a lane yet, the tallest first.
    pub waiting: &'a [usize],
    /// Whether the puzzles differ in size, start or goal.
    pub is_mixed: bool,
    pub with_path: bool,
    pub cpu: Level,
    pub tuning: Tuning,
    pub stop: Stop<'a>,
    pub history: &'a mut History,
    pub answers: &'a mut Answers,
    pub leftovers: &'a mut Vec<Leftover>,
}

/// Which query is in each lane. The sets have a bit for each lane.
struct Occupants {
    queries: [usize; MOST_LANES],
    /// The group's level when each query entered its lane.
    began: [usize; MOST_LANES],
    /// No lane needs a review before this level.
    next_review: usize,
    searching: u64,
    surveyed: u64,
}

impl Default for Occupants {
    fn default() -> Self {
        Self {
            queries: [0; MOST_LANES],
            began: [0; MOST_LANES],
            next_review: 0,
            searching: 0,
            surveyed: 0,
        }
    }
}

#[inline(always)]
pub(super) fn run<S: Simd, V: Vector<S>, const WORDS: usize>(
    simd: S,
    list: &mut List,
    Memory { group, marks, occupants }: &mut Memory,
) -> Result<(), Stopped> {
    let group =
        group.get_or_insert_with(|| AssertUnwindSafe(Box::new(Group::<S, V, WORDS>::new())));
    let group: &mut Group<S, V, WORDS> = group.downcast_mut().expect("a solver keeps its vectors");
    let all_lanes = u64::MAX >> (64 - V::LEN);
    occupants.searching = 0;
    // `unused` counts a level for each lane that was idle during it.
    let (mut level, mut unused) = (0, 0);
    loop {
        let is_fresh = occupants.searching == 0;
        if is_fresh || (unused >= LEVELS_WASTED_BEFORE_REFILL * V::LEN && !list.waiting.is_empty())
        {
            if list.waiting.is_empty() {
                return Ok(());
            }
            check(list.stop)?;
            (level, unused) = (if is_fresh { 0 } else { level }, 0);
            let lanes = list.fill_lanes(occupants, all_lanes & !occupants.searching, level);
            if lanes == 0 {
                unused = usize::MAX / 2;
                continue;
            }
            let puzzles =
                each_lane(lanes).map(|lane| (lane, &list.queries[occupants.queries[lane]].puzzle));
            debug_assert_eq!(lanes & occupants.searching, 0, "only idle lanes are filled");
            let rows = list.tallest(occupants, lanes);
            occupants.searching |= group.load(simd, rows, level, lanes, puzzles, list.is_mixed);
            if list.with_path {
                group.clear_marks(simd, level, lanes, marks);
            }
        }

        let (at_goal, growing) = group.advance(simd, level);
        if list.with_path {
            group.mark(simd, level, occupants.searching, marks);
        }
        let solved = occupants.searching & at_goal;
        if solved != 0 {
            let by_second_cell = group.covers_goal_with_second_cell(simd, level);
            let move_counts = &mut list.answers.move_counts[..];
            for lane in each_lane(solved) {
                let detour = (level - occupants.began[lane]) as u32;
                let saved = (by_second_cell >> lane & 1) as u32;
                move_counts[occupants.queries[lane]] =
                    (group.distance(lane) + detour - saved) as i32;
            }
            if list.with_path {
                list.take_paths(occupants, solved, marks);
            }
        }
        let done = occupants.searching & (at_goal | !growing);
        list.history.note_solved(done.count_ones());
        list.history.note_outcomes(solved.count_ones(), (done & !solved).count_ones());
        occupants.searching &= !done;

        level += 1;
        unused += V::LEN - occupants.searching.count_ones() as usize;
        if level >= occupants.next_review && occupants.searching != 0 {
            list.review(occupants, V::LEN, level);
        }
    }
}

impl List<'_, '_> {
    /// Gives the `idle` lanes to waiting queries, and returns those that it gave.
    #[inline(always)]
    fn fill_lanes(&mut self, occupants: &mut Occupants, idle: u64, level: usize) -> u64 {
        let surveys_first =
            self.history.most_boards_leave() && !self.with_path && self.tuning.may_switch;
        // The first is the tallest.
        let is_large =
            self.waiting.first().is_some_and(|&first| !limits::is_small(self.puzzle(first)));
        let looks_first = surveys_first
            || is_large
                && self.tuning.may_switch
                && (self.with_path || self.history.expects_unreachable());
        let offered = self.waiting.len().min(MOST_OFFERED);
        let (mut given, mut waiting) = (0, &self.waiting[..offered]);
        for lane in each_lane(idle) {
            let mut next = waiting.split_off_first();
            while next
                .is_some_and(|&index| looks_first && self.skips_its_lane(index, surveys_first))
            {
                next = waiting.split_off_first();
            }
            let Some(&index) = next else { break };
            (occupants.queries[lane], occupants.began[lane]) = (index, level);
            given |= 1 << lane;
        }
        self.waiting = &self.waiting[offered - waiting.len()..];
        occupants.surveyed =
            if surveys_first { occupants.surveyed | given } else { occupants.surveyed & !given };
        let first_review = level + LEVELS_BEFORE_SURVEY;
        occupants.next_review =
            if level == 0 { first_review } else { first_review.min(occupants.next_review) };
        given
    }

    /// The rows that the group needs, now that `new` lanes have joined it.
    #[inline(always)]
    fn tallest(&self, occupants: &Occupants, new: u64) -> usize {
        // Waiting queries are sorted by height, so the first new lane has the tallest of the new
        // boards.
        let lanes = new & new.wrapping_neg() | if self.is_mixed { occupants.searching } else { 0 };
        let height = |lane: usize| self.puzzle(occupants.queries[lane]).board().height();
        each_lane(lanes).map(height).max().unwrap_or(0) as usize
    }

    fn puzzle(&self, index: usize) -> &PuzzleRef<'_> {
        &self.queries[index].puzzle
    }

    /// Ends the search in lanes that cannot reach their goal, or would take too long to.
    #[inline(never)]
    fn review(&mut self, occupants: &mut Occupants, lanes: usize, level: usize) {
        occupants.next_review = usize::MAX;
        let boards = (occupants.searching.count_ones() as usize + self.waiting.len()).min(lanes);
        for lane in each_lane(if self.tuning.may_switch { occupants.searching } else { 0 }) {
            let (index, began) = (occupants.queries[lane], occupants.began[lane]);
            let puzzle = &self.queries[index].puzzle;
            let leaves_at = began
                + match self.with_path {
                    true => limits::most_levels_for_path(puzzle),
                    false => self.history.most_levels(puzzle, boards),
                };
            let survey_at = leaves_at.min(began + limits::levels_before_survey(puzzle));
            let is_due = level >= survey_at && occupants.surveyed >> lane & 1 == 0;
            occupants.surveyed |= u64::from(is_due) << lane;
            if is_due && self.survey_ends_lane(index) {
                occupants.searching &= !(1 << lane);
            } else if level >= leaves_at {
                self.leave(Leftover { index, plan: None });
                occupants.searching &= !(1 << lane);
            } else {
                let due = if level < survey_at { survey_at } else { leaves_at };
                occupants.next_review = occupants.next_review.min(due);
            }
        }
    }

    /// Surveys a board. Returns true if that ends its time in a lane: either its goal is shut in,
    /// or it is mostly corridors and has been sent on.
    #[inline(never)]
    fn survey_ends_lane(&mut self, index: usize) -> bool {
        let puzzle = self.puzzle(index);
        // This is dispatched so that it can use the processor's popcount instruction.
        if dispatch!(self.cpu, _simd => sample::is_among_corridors(puzzle)) {
            // On a large board, the walk is faster than runs.
            let plan = limits::is_small(puzzle).then_some(Plan::of(Strategy::Runs));
            self.leave(Leftover { index, plan });
            return true;
        }
        let is_shut_in = is_goal_shut_in(puzzle);
        self.history.note_outcomes(0, is_shut_in.into());
        is_shut_in
    }

    /// Whether a board is answered, or sent on, without being tried in a lane.
    #[inline(never)]
    fn skips_its_lane(&mut self, index: usize, most_boards_leave: bool) -> bool {
        let puzzle = &self.queries[index].puzzle;
        if limits::is_small(puzzle) {
            return most_boards_leave && self.survey_ends_lane(index);
        }
        if self.history.expects_unreachable() && is_start_or_goal_shut_in(puzzle) {
            self.history.note_outcomes(0, 1);
            return true;
        }
        // A path must not depend on how other boards fared, so a puzzle that wants one is judged by
        // its own board.
        let plan = self.with_path.then(|| Plan::first_for(self.cpu, puzzle));
        let leaves = plan.map_or(most_boards_leave, |plan| plan.strategy == Strategy::Walk);
        if leaves {
            self.leave(Leftover { index, plan });
        }
        leaves
    }

    fn leave(&mut self, leftover: Leftover) {
        self.history.note_left();
        self.leftovers.push(leftover);
    }

    #[inline(never)]
    fn take_paths(&mut self, occupants: &Occupants, solved: u64, marks: &Marks) {
        for lane in each_lane(solved) {
            let index = occupants.queries[lane];
            let move_count = self.answers.move_counts[index] as u32;
            let path = marks.path((lane, occupants.began[lane]), self.puzzle(index), move_count);
            self.answers.paths.push((index, path));
        }
    }
}

//! The public solver: the batch call, and two short forms of it for one puzzle.

use super::answers::{Answers, Solutions};
use super::choice::Tuning;
use super::context::{Search, Stop, Stopped, Work};
use super::field::Field;
use super::graph::{CacheKey, GraphCache, GraphHandle};
use super::lanes::{Lanes, Leftover};
use super::query::{Query, Solution};
use super::shared_board::{BoardId, BoardIndex, OnBoard};
use super::{shared_goal, single};
use crate::puzzle::{Move, Puzzle};
use fearless_simd::Level;
use std::ops::Range;
use std::sync::Arc;

/// Solves puzzles on the calling thread, reusing its memory. Keep one for each thread.
///
/// ```
/// use blockmove::{Board, Puzzle, Solver};
///
/// let board = Board::from_rows(["00011", "00010", "01011", "11001", "00000"])?;
/// let puzzle = Puzzle::new(board, None, None)?;
/// assert_eq!(Solver::new().move_count(&puzzle), Some(7));
/// # Ok::<(), blockmove::Invalid>(())
/// ```
pub struct Solver {
    pub(super) lanes: Box<Lanes>,
    pub(super) single: Box<single::Scratch>,
    pub(super) field: Box<Field>,
    /// The solver's own cache, unless a pool has replaced it with the one that all its threads
    /// share.
    pub(crate) graphs: Arc<GraphCache>,
    pub(super) cpu: Level,
    pub(super) tuning: Tuning,
}

impl Default for Solver {
    fn default() -> Self {
        Self::new()
    }
}

impl std::fmt::Debug for Solver {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Solver").finish_non_exhaustive()
    }
}

impl Solver {
    /// A solver that uses the best instructions this processor has.
    pub fn new() -> Self {
        Self {
            lanes: Box::default(),
            single: Box::default(),
            field: Box::default(),
            graphs: Arc::default(),
            cpu: crate::cpu::best(),
            tuning: Tuning::DEFAULT,
        }
    }

    /// Solves many puzzles, of any mix of sizes, and gives their solutions in order. Boards of up
    /// to 128×128 are searched side by side, so a batch of some hundreds is fastest. Consecutive
    /// queries that have one board and one goal, and want no path, share a search where that is less work.
    ///
    /// `stop` is called at least about once a millisecond, and ends the call by returning true.
    ///
    /// ```
    /// use blockmove::{Attempt, Board, Move, Puzzle, Query, Solver};
    ///
    /// let open = Puzzle::new(Board::from_rows(["000", "000"])?, None, None)?;
    /// let shut = Puzzle::new(Board::from_rows(["0010"])?, None, None)?;
    /// let attempt = Attempt::from_iter([Move::Down, Move::Right]);
    /// let mut queries = [Query::from(&open), Query::from(&shut)];
    /// (queries[0].with_path, queries[0].attempt) = (true, Some(&attempt));
    ///
    /// let solutions: Vec<_> = Solver::new().solve_batch(&queries, || false)?.collect();
    /// assert_eq!(solutions[0].path.as_ref().map(Vec::len), Some(2));
    /// assert!(solutions[0].verdict.as_ref().is_some_and(|verdict| verdict.shortest));
    /// assert_eq!(solutions[1].move_count, None);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    /// When `stop` ends the call. The solver can be used again.
    pub fn solve_batch(
        &mut self,
        queries: &[Query],
        stop: impl Fn() -> bool,
    ) -> Result<Solutions, Stopped> {
        self.identify_and_solve(queries, &stop).map(Solutions::new)
    }

    /// The least number of moves, or `None` when the goal cannot be reached.
    pub fn move_count<S: AsRef<[u8]>>(&mut self, puzzle: &Puzzle<S>) -> Option<u32> {
        self.solve_one(Query::new(puzzle.view(), false))?.move_count
    }

    /// A shortest path, or `None` when the goal cannot be reached. Within a release, a puzzle
    /// gives the same path on every machine, alone or in any batch.
    pub fn shortest_path<S: AsRef<[u8]>>(&mut self, puzzle: &Puzzle<S>) -> Option<Vec<Move>> {
        self.solve_one(Query::new(puzzle.view(), true))?.path
    }

    fn solve_one(&mut self, query: Query) -> Option<Solution> {
        let on_board = OnBoard { queries: 0..1, key: &CacheKey::default() };
        Solutions::new(self.solve_all(&[query], &[on_board], &|| false).ok()?).next()
    }

    /// Not generic, so that the kernels are compiled in this crate, once.
    fn identify_and_solve(&mut self, queries: &[Query], stop: Stop) -> Result<Answers, Stopped> {
        let (mut index, mut ranges) =
            (BoardIndex::default(), Vec::<(Range<usize>, BoardId)>::new());
        for (row, query) in queries.iter().enumerate() {
            let board = *query.puzzle.board();
            if index.should_look_up(board.bitmap().len()) {
                let id = index.identify(board, || board);
                match ranges.last_mut() {
                    Some((range, last)) if (range.end, *last) == (row, id) => range.end += 1,
                    _ => ranges.push((row..row + 1, id)),
                }
            }
        }
        let on_board = |(queries, id)| OnBoard { queries, key: index.get(id).key() };
        self.solve_all(queries, &ranges.into_iter().map(on_board).collect::<Vec<_>>(), stop)
    }

    /// Solves a batch. `shared` lists, in order, the ranges of queries whose boards have a
    /// `BoardId`.
    pub(crate) fn solve_all(
        &mut self,
        queries: &[Query],
        shared: &[OnBoard],
        stop: Stop,
    ) -> Result<Answers, Stopped> {
        let mut answers = Answers::unreachable(queries.len());
        let mut unsolved = 0;
        for on_board in shared {
            for group in shared_goal::groups(queries, on_board.queries.clone()) {
                self.solve_each(&queries[..group.start], unsolved, shared, stop, &mut answers)?;
                unsolved = group.end;
                shared_goal::solve_group(
                    (&mut self.single, self.cpu, self.tuning),
                    &queries[group.clone()],
                    GraphHandle::new(&self.graphs, on_board.key),
                    stop,
                    &mut answers.move_counts[group],
                )?;
            }
        }
        self.solve_each(queries, unsolved, shared, stop, &mut answers)?;
        if queries.iter().any(|query| query.attempt.is_some()) {
            self.grade(queries, shared, stop, &mut answers)?;
        }
        answers.paths.sort_unstable_by_key(|&(row, _)| row);
        debug_assert!(answers.paths.iter().all(|(row, path)| {
            let puzzle = &queries[*row].puzzle;
            let end = path.iter().fold(puzzle.start(), |pose, &step| pose.after(step));
            path.len() as i32 == answers.move_counts[*row] && end.covers(puzzle.goal())
        }));
        debug_assert!(
            queries.iter().zip(&answers.move_counts).all(|(Query { puzzle, .. }, &moves)| {
                let (start, goal) = (puzzle.start(), puzzle.goal());
                let apart = start.row.abs_diff(goal.row) + start.col.abs_diff(goal.col);
                moves < 0 || moves as u32 + 1 >= apart
            }),
            "no charge is negative"
        );
        Ok(answers)
    }

    /// Replays each attempt. The moves left after the unfinished ones are then found as a second
    /// batch.
    fn grade(
        &mut self,
        queries: &[Query],
        shared: &[OnBoard],
        stop: Stop,
        answers: &mut Answers,
    ) -> Result<(), Stopped> {
        let (mut unfinished, mut rest, mut rest_shared) = (Vec::new(), Vec::new(), Vec::new());
        for (row, Query { puzzle, attempt, .. }) in queries.iter().enumerate() {
            let Some(attempt) = attempt else { continue };
            let least = u32::try_from(answers.move_counts[row]).ok();
            let verdict = puzzle.grade(attempt, least, stop).ok_or(Stopped)?;
            let end = verdict.end;
            // Moves can be undone, so no attempt changes whether the goal can be reached.
            if !(end.covers(puzzle.goal()) || least.is_none() || end == puzzle.start()) {
                unfinished.push(answers.verdicts.len());
                let queries = rest.len()..rest.len() + 1;
                rest_shared
                    .extend(board_of(shared, row).map(|on| OnBoard { queries, key: on.key }));
                rest.push(Query::new(puzzle.starting_at(end), false));
            }
            answers.verdicts.push((row, verdict));
        }
        let moves_left = self.solve_all(&rest, &rest_shared, stop)?.move_counts;
        for (index, left) in unfinished.into_iter().zip(moves_left) {
            answers.verdicts[index].1.moves_left = left.try_into().ok();
        }
        Ok(())
    }

    /// Solves the queries from `first` on: in lanes if they suit, and otherwise one at a time.
    fn solve_each(
        &mut self,
        queries: &[Query],
        first: usize,
        shared: &[OnBoard],
        stop: Stop,
        answers: &mut Answers,
    ) -> Result<(), Stopped> {
        let leftovers = self.lanes.solve(self.cpu, self.tuning, queries, first, stop, answers)?;
        // The handle on the current board's graph, and the range of queries that are on that board.
        let mut handle = None::<(&Range<usize>, GraphHandle)>;
        for Leftover { index, plan } in leftovers {
            if !handle.as_ref().is_some_and(|(served, _)| served.contains(&index)) {
                let on_board = board_of(shared, index);
                handle = on_board.map(|on| (&on.queries, GraphHandle::new(&self.graphs, on.key)));
            }
            let (query, tuning) =
                (&queries[index], Tuning { plan: self.tuning.plan.or(plan), ..self.tuning });
            let work = Work::default();
            let search = Search::begin(query.puzzle, tuning, stop, &work)?;
            let mut path = query.with_path.then(Vec::new);
            let handle = handle.as_mut().map(|(_, handle)| handle);
            if let Some(move_count) = self.single.solve(self.cpu, &search, handle, path.as_mut())? {
                answers.move_counts[index] = move_count as i32;
                answers.paths.extend(path.map(|path| (index, path)));
            }
        }
        Ok(())
    }

    /// Gives back the memory that large boards left behind, if it is more than `bytes`.
    pub(crate) fn keep_at_most(&mut self, bytes: usize) {
        self.single.keep_at_most(bytes);
    }
}

/// The range of `shared` that a query is in.
fn board_of<'a>(shared: &'a [OnBoard], query: usize) -> Option<&'a OnBoard<'a>> {
    let first_not_past = shared.partition_point(|on_board| on_board.queries.end <= query);
    shared.get(first_not_past).filter(|on_board| on_board.queries.contains(&query))
}

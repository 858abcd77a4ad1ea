//! Pictures of a board and a path.

mod svg;
mod text;
mod words;

pub use svg::svg;
pub use text::{Style, text};
pub use words::in_words;
pub(crate) use words::{joined, printable};

use crate::puzzle::{Move, PuzzleRef};
use crate::search::{Query, Solution, Solver};

/// What a picture shows.
pub struct Scene<'a> {
    puzzle: PuzzleRef<'a>,
    /// A shortest path, or the moves of the attempt that can be made.
    moves: Vec<Move>,
    /// The solution, with its path moved to `moves`.
    pub solution: Solution,
    /// Whether each move gets a frame of its own.
    in_steps: bool,
}

impl<'a> Scene<'a> {
    /// Shows the query's attempt if it has one, and otherwise a shortest path.
    pub fn new(solver: &mut Solver, query: Query<'a>, in_steps: bool) -> Self {
        let query = Query { with_path: query.attempt.is_none(), ..query };
        let found = solver.solve_batch(&[query], || false).ok().and_then(|mut found| found.next());
        let mut solution = found.expect("nothing stops it");
        let failure = solution.verdict.as_ref().and_then(|verdict| verdict.failure.as_ref());
        let made = failure.map_or(usize::MAX, |failure| failure.index as usize);
        let moves = match query.attempt {
            Some(attempt) => attempt.moves.iter().take(made).flatten().copied().collect(),
            None => solution.path.take().unwrap_or_default(),
        };
        Self { puzzle: query.puzzle, moves, solution, in_steps }
    }

    fn is_attempt(&self) -> bool {
        self.solution.verdict.is_some()
    }

    fn is_goal_a_wall(&self) -> bool {
        !self.puzzle.board().is_free(self.puzzle.goal())
    }

    /// What the frame after this many moves is called.
    fn step_title(&self, made: usize) -> String {
        made.checked_sub(1).map_or("start".into(), |last| format!("{made}. {}", self.moves[last]))
    }
}

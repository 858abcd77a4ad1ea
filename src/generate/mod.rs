//! Seeded boards, the same on every machine and for any number of workers.

mod export;
mod families;

pub(crate) use export::{Export, Layout};
pub use families::Family;

use crate::puzzle::{Board, Puzzle};
use crate::search::Solver;

/// Tries for one board stop once they have drawn about this many cells.
const CELLS_TRIED: u64 = 1 << 29;
/// A board's later tries take their numbers from above any board's own.
pub(crate) const MOST_BOARDS: u64 = 1 << 40;

/// Which boards to make.
#[derive(Clone, Copy)]
pub(crate) struct Recipe {
    pub family: Family,
    pub height: u32,
    pub width: u32,
    pub seed: u64,
    /// Keeps only boards that can be solved, and in no fewer moves.
    pub min_moves: Option<u32>,
}

/// No board that was tried met the recipe.
#[derive(Debug, thiserror::Error)]
#[error("gave up on board {index} after {tries} tries: {}", match .longest {
    Some(moves) => format!("none took more than {moves} moves; lower --min-moves, or use a larger size or another kind"),
    None => "none could be solved; lower --density".into(),
})]
pub(crate) struct GaveUp {
    index: u64,
    tries: u64,
    longest: Option<u32>,
}

impl Recipe {
    /// Board number `index`, which depends on no other.
    pub fn board(
        &self,
        index: u64,
        solver: &mut Solver,
        stop: &dyn Fn() -> bool,
    ) -> Result<Board, GaveUp> {
        let draw = |attempt: u64| {
            self.family.board(self.height, self.width, self.seed, attempt * MOST_BOARDS + index)
        };
        let Some(min_moves) = self.min_moves else { return Ok(draw(0)) };
        let tries =
            (CELLS_TRIED / (u64::from(self.height) * u64::from(self.width))).clamp(32, 200_000);
        let mut longest = None;
        for board in (0..tries).take_while(|_| !stop()).map(draw) {
            let moves = Puzzle::new(board.view(), None, None)
                .ok()
                .and_then(|puzzle| solver.move_count(&puzzle));
            if moves >= Some(min_moves) {
                return Ok(board);
            }
            longest = longest.max(moves);
        }
        Err(GaveUp { index, tries, longest })
    }
}

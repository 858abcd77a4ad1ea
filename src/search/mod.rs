//! The search. It needs no runtime and does no I/O; docs/search.md explains how it works.
//!
//! `dispatch!` compiles a kernel once for each instruction set, and picks one at run time. That
//! reaches only as far as inlining does, hence `#[inline(always)]` throughout.

mod detour;
mod layers;
mod lens;
mod meet;
mod retrace;
mod side;
mod small;
mod sweep;
#[cfg(test)]
mod tests;
mod view;
mod wave;
mod word;

use crate::puzzle::{Attempt, Move, Outcome, Puzzle, PuzzleRef, Verdict};
use detour::Halt;
use fearless_simd::{Level, dispatch};

/// Scratch memory past this size is given back once boards no longer need it.
pub(crate) const KEPT_BYTES: usize = 4 << 20;

/// About the most memory that searching a large board takes: every tile, from both ends.
pub(crate) fn scratch_bytes(cells: usize, with_path: bool) -> usize {
    if with_path { cells / 2 * 7 } else { cells * 2 }
}

/// The stop signal cut a search short.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Cancelled;

/// The ways to search. Each is exact on its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Strategy {
    OneLens,
    Sweep,
    /// The sweep on tiles four rows high, which waste less on a thin board.
    ThinSweep,
    #[cfg(test)]
    Wave,
}

/// The choices that the solver otherwise makes for itself, so that tests can force each.
#[derive(Clone, Copy, Debug)]
struct Tuning {
    strategy: Option<Strategy>,
    transpose: Option<bool>,
    /// Whether a sweep that does not pay gives way to the wave.
    may_give_way: bool,
    /// How many cells past the other end a side's first window reaches.
    margin: usize,
}

impl Tuning {
    const DEFAULT: Self = Self { strategy: None, transpose: None, may_give_way: true, margin: 32 };
}

/// One search's inputs.
struct Search<'a> {
    puzzle: PuzzleRef<'a>,
    tuning: Tuning,
    stop: &'a dyn Fn() -> bool,
}

impl Search<'_> {
    fn poll(&self) -> Result<(), Cancelled> {
        if (self.stop)() { Err(Cancelled) } else { Ok(()) }
    }
}

#[derive(Default)]
struct Scratch {
    sides: [side::Store<32>; 2],
    thin_sides: [side::Store<4>; 2],
    wave: wave::Store,
    layers: layers::Layers,
}

impl Scratch {
    fn bytes(&self) -> usize {
        let sides = self.sides.iter().map(side::Store::bytes);
        let thin_sides = self.thin_sides.iter().map(side::Store::bytes);
        sides.chain(thin_sides).sum::<usize>() + self.wave.bytes()
    }
}

/// Solves puzzles one after another, reusing its memory. Keep one for each thread.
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
    scratch: Box<Scratch>,
    /// The cells of the largest board that `scratch` has served.
    largest: usize,
    cpu: Level,
    tuning: Tuning,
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
        Self { scratch: Box::default(), largest: 0, cpu: Level::new(), tuning: Tuning::DEFAULT }
    }

    /// The least number of moves, or `None` when the goal cannot be reached.
    pub fn move_count<S: AsRef<[u8]>>(&mut self, puzzle: &Puzzle<S>) -> Option<u32> {
        self.search(puzzle.view(), None, &|| false).ok()?
    }

    /// A shortest path, or `None` when the goal cannot be reached. Within a release, a puzzle
    /// gives the same path on every machine.
    pub fn shortest_path<S: AsRef<[u8]>>(&mut self, puzzle: &Puzzle<S>) -> Option<Vec<Move>> {
        let mut path = Vec::new();
        self.search(puzzle.view(), Some(&mut path), &|| false).ok()??;
        Some(path)
    }

    /// Solves a puzzle and grades an attempt at it. `stop` is asked about once a millisecond, or more.
    #[inline]
    pub(crate) fn answer(
        &mut self,
        puzzle: PuzzleRef,
        with_path: bool,
        attempt: Option<&Attempt>,
        stop: &dyn Fn() -> bool,
    ) -> Result<(Outcome, Option<Verdict>), Cancelled> {
        let mut path = with_path.then(Vec::new);
        let least = self.search(puzzle, path.as_mut(), stop)?;
        let grade = |attempt| puzzle.grade(attempt, least, stop).ok_or(Cancelled);
        let verdict = attempt.map(grade).transpose()?;
        let outcome =
            least.map_or(Outcome::Unreachable, |move_count| Outcome::Solved { move_count, path });
        Ok((outcome, verdict))
    }

    /// Whether [`Solver::trim`] has anything to give back.
    pub(crate) fn is_oversized(&self) -> bool {
        self.scratch.bytes() > KEPT_BYTES
    }

    /// Gives back the memory that a huge board left behind.
    pub(crate) fn trim(&mut self) {
        if self.is_oversized() {
            *self.scratch = Scratch::default();
        }
        self.largest = 0;
    }

    fn search(
        &mut self,
        puzzle: PuzzleRef,
        mut path: Option<&mut Vec<Move>>,
        stop: &dyn Fn() -> bool,
    ) -> Result<Option<u32>, Cancelled> {
        let board = puzzle.board();
        let cells = board.cell_count();
        if cells < self.largest / 16 {
            self.trim();
        }
        self.largest = self.largest.max(cells);
        if !board.is_free(puzzle.goal()) {
            return Ok(None);
        }
        // A word a row would waste most of its bits, and its memory, on a tall thin board.
        let tall = board.width() < 32 && board.height() > 128;
        if !self.tuning.transpose.unwrap_or(tall) {
            return self.search_as_it_lies(puzzle, path, stop);
        }
        let least =
            self.search_as_it_lies(puzzle.transposed().view(), path.as_deref_mut(), stop)?;
        for step in path.into_iter().flatten() {
            *step = step.transposed();
        }
        Ok(least)
    }

    fn search_as_it_lies(
        &mut self,
        puzzle: PuzzleRef,
        mut path: Option<&mut Vec<Move>>,
        stop: &dyn Fn() -> bool,
    ) -> Result<Option<u32>, Cancelled> {
        let search = &Search { puzzle, tuning: self.tuning, stop };
        let (cpu, scratch) = (self.cpu, &mut *self.scratch);
        let strategy = self.tuning.strategy.unwrap_or(match puzzle.board().height() {
            _ if small::fits(&puzzle) => Strategy::OneLens,
            ..24 => Strategy::ThinSweep,
            _ => Strategy::Sweep,
        });
        let swept = match strategy {
            Strategy::OneLens => {
                return Ok(
                    dispatch!(cpu, simd => small::solve(simd, &puzzle, &mut scratch.layers, path)),
                );
            }
            Strategy::Sweep => sweep(cpu, search, &mut scratch.sides, path.as_deref_mut()),
            Strategy::ThinSweep => sweep(cpu, search, &mut scratch.thin_sides, path.as_deref_mut()),
            #[cfg(test)]
            Strategy::Wave => Err(Halt::Sparse),
        };
        match swept {
            Ok(least) => Ok(least),
            Err(Halt::Cancelled) => Err(Cancelled),
            Err(Halt::Sparse) => {
                dispatch!(cpu, simd => wave::solve(simd, search, &mut scratch.wave, path))
            }
        }
    }
}

fn sweep<const ROWS: usize>(
    cpu: Level,
    search: &Search,
    stores: &mut [side::Store<ROWS>; 2],
    path: Option<&mut Vec<Move>>,
) -> Result<Option<u32>, Halt> {
    dispatch!(cpu, simd => detour::solve(simd, search, stores, path))
}

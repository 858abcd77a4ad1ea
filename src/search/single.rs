//! The search on one board: which strategy runs, and the memory that they keep.

use super::context::{Search, Stopped, Strategy};
use super::cpu::dispatch;
use super::detour::{self, Halt};
use super::{layers, side, small, wave};
use crate::puzzle::Move;
use fearless_simd::Level;

/// Scratch memory past this size is given back once boards no longer need it.
pub(crate) const KEPT_BYTES: usize = 4 << 20;

/// The most scratch memory that any one strategy takes for a board, whatever its walls. A solver
/// stays within this or [`KEPT_BYTES`], whichever is more.
#[inline]
pub(crate) fn scratch_bytes(height: usize, width: usize, with_path: bool) -> usize {
    let (height, width) = if is_tall(height, width) { (width, height) } else { (height, width) };
    let rows = height.next_multiple_of(if is_thin(height) { 4 } else { 32 });
    // The most is every tile, from both ends: eight bit planes each, and six more for a path.
    // The rest is for the tiles' index, and for whatever a board of any size needs.
    let eighths = if with_path { 2 * 14 + 1 } else { 2 * 8 + 1 };
    rows * width.next_multiple_of(64) / 8 * eighths + (64 << 10)
}

/// A word a row would waste most of its bits on such a board, so it is transposed.
fn is_tall(height: usize, width: usize) -> bool {
    width < 32 && height > 128
}

fn is_thin(height: usize) -> bool {
    height < 24
}

#[derive(Default)]
pub(super) struct Scratch {
    sides: [side::Store<32>; 2],
    thin_sides: [side::Store<4>; 2],
    wave: wave::Store,
    layers: layers::Layers,
    /// The cells of the largest board that this memory has served.
    largest: usize,
}

impl Scratch {
    pub fn bytes(&self) -> usize {
        let sides = self.sides.iter().map(side::Store::bytes);
        let thin_sides = self.thin_sides.iter().map(side::Store::bytes);
        sides.chain(thin_sides).sum::<usize>() + self.wave.bytes()
    }

    pub fn is_oversized(&self) -> bool {
        self.bytes() > KEPT_BYTES
    }

    pub fn trim(&mut self) {
        if self.is_oversized() {
            *self = Self::default();
        }
        self.largest = 0;
    }

    /// Drops what the other strategies keep, unless it fits beside the `needed` bytes.
    fn make_room(&mut self, next: Strategy, needed: usize) {
        if self.bytes() + needed <= KEPT_BYTES {
            return;
        }
        if next != Strategy::Sweep {
            self.sides = Default::default();
        }
        if next != Strategy::ThinSweep {
            self.thin_sides = Default::default();
        }
        if next != Strategy::Wave {
            self.wave = Default::default();
        }
    }

    /// The least number of moves, with a shortest path in `path` when there is one to fill.
    pub fn solve(
        &mut self,
        cpu: Level,
        search: &Search,
        mut path: Option<&mut Vec<Move>>,
    ) -> Result<Option<u32>, Stopped> {
        let board = search.puzzle.board();
        let cells = board.cell_count();
        if cells < self.largest / 16 {
            self.trim();
        }
        self.largest = self.largest.max(cells);
        if !board.is_free(search.puzzle.goal()) {
            return Ok(None);
        }
        let tall = is_tall(board.height() as usize, board.width() as usize);
        if !search.tuning.transpose.unwrap_or(tall) {
            return self.solve_as_it_lies(cpu, search, path);
        }
        let transposed = search.puzzle.transposed();
        let search = Search { puzzle: transposed.view(), ..*search };
        let least = self.solve_as_it_lies(cpu, &search, path.as_deref_mut())?;
        for step in path.into_iter().flatten() {
            *step = step.transposed();
        }
        Ok(least)
    }

    fn solve_as_it_lies(
        &mut self,
        cpu: Level,
        search: &Search,
        mut path: Option<&mut Vec<Move>>,
    ) -> Result<Option<u32>, Stopped> {
        let puzzle = &search.puzzle;
        let strategy = search.tuning.strategy.unwrap_or(match puzzle.board().height() {
            _ if small::fits(puzzle) => Strategy::OneLens,
            height if is_thin(height as usize) => Strategy::ThinSweep,
            _ => Strategy::Sweep,
        });
        let (height, width) = (puzzle.board().height() as usize, puzzle.board().width() as usize);
        let needed = scratch_bytes(height, width, path.is_some());
        self.make_room(strategy, needed);
        let swept = match strategy {
            Strategy::OneLens => {
                let layers = &mut self.layers;
                return Ok(dispatch!(cpu, simd => small::solve(simd, puzzle, layers, path)));
            }
            Strategy::Sweep => sweep(cpu, search, &mut self.sides, path.as_deref_mut()),
            Strategy::ThinSweep => sweep(cpu, search, &mut self.thin_sides, path.as_deref_mut()),
            Strategy::Wave => Err(Halt::Sparse),
        };
        match swept {
            Ok(least) => Ok(least),
            Err(Halt::Stopped) => Err(Stopped),
            Err(Halt::Sparse) => {
                self.make_room(Strategy::Wave, needed);
                dispatch!(cpu, simd => wave::solve(simd, search, &mut self.wave, path))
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

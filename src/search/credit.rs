//! When the sweep gives way to another strategy. It counts work, never time, so a puzzle takes
//! the same course on every machine.

use super::context::{Search, Strategy};
use super::survey::{self, Terrain};
use super::sweep::Found;

// Measured costs, in units of about 2 ns.
const ROW_COSTS: isize = 2;
const TILE_COSTS: isize = 24;
const LEVEL_COSTS: isize = 24;
/// A cell earns what the wave would have spent on it.
const CELL_EARNS: isize = 1;
/// Sweeping usually visits far fewer cells than the wave, so a cell earns this much instead. In
/// the open, where the wave is at its best, that ends once the search has cost much or strayed far.
const CELL_EARNS_AT_FIRST: isize = 4;
/// What any sweep may spend before its board is looked at.
const FIRST_CREDIT: isize = 512;

/// How far sweeping is ahead of what the wave would have spent.
pub(super) struct Credit {
    left: isize,
    spent: isize,
    cells_found: isize,
    board_cells: isize,
    is_hopeful: bool,
    /// Surveyed when it first matters.
    terrain: Option<Terrain>,
}

impl Credit {
    pub fn new(search: &Search) -> Self {
        let board_cells = search.puzzle.board().cell_count() as isize;
        Self {
            left: FIRST_CREDIT + board_cells / 32,
            spent: 0,
            cells_found: 0,
            board_cells,
            is_hopeful: true,
            terrain: None,
        }
    }

    #[inline(always)]
    pub fn count_tile(&mut self, found: Found) {
        let cost = found.rows_visited as isize * ROW_COSTS + TILE_COSTS;
        let rate = if self.is_hopeful { CELL_EARNS_AT_FIRST } else { CELL_EARNS };
        self.left += rate * found.cells as isize - cost;
        self.spent += cost;
        self.cells_found += found.cells as isize;
    }

    /// Pays for a level, and returns the strategy to give way to, if it is time.
    #[inline(always)]
    pub fn end_level(
        &mut self,
        search: &Search,
        detour: usize,
        scanned: usize,
    ) -> Option<Strategy> {
        let (board, cost) = (search.puzzle.board(), LEVEL_COSTS + scanned as isize);
        self.spent += cost;
        let has_strayed = self.spent > 4096 + self.board_cells
            || detour >= 64 + (board.height() + board.width()) as usize / 8;
        self.is_hopeful = !(has_strayed && self.terrain(search) == Terrain::Open);
        // The cap keeps what an open area earned from being spent on a maze behind it.
        let most = FIRST_CREDIT + self.board_cells / if self.is_hopeful { 4 } else { 8 };
        self.left = self.left.min(most) - cost;

        // Corridors are crossed so much faster by runs that no credit should be spent on them.
        let may_be_corridors =
            self.spent > FIRST_CREDIT.max(2 * self.cells_found) + self.board_cells / 256;
        if !(self.left < 0 || may_be_corridors) || !search.tuning.may_give_way {
            return None;
        }
        match self.terrain(search) {
            Terrain::Corridors => Some(Strategy::Runs),
            _ if self.left >= 0 => None,
            Terrain::Passages => Some(Strategy::Wave),
            Terrain::Open => Some(Strategy::BroadWave),
        }
    }

    #[inline(always)]
    fn terrain(&mut self, search: &Search) -> Terrain {
        *self.terrain.get_or_insert_with(|| survey::terrain(&search.puzzle))
    }
}

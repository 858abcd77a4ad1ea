//! When the sweep gives way to another strategy.

use super::context::{Halt, Search, Stopped, Strategy};
use super::survey::{self, Terrain};
use super::sweep::Flooded;
use super::thresholds::{
    CELL_SAVES, CELLS_PER_UNIT_AT_FIRST, CELLS_PER_UNIT_AT_MOST, CELLS_PER_UNIT_IN_CORRIDORS,
    FIRST_ALLOWANCE, LONG_DETOUR, LONG_DETOUR_SIDES_FRACTION, PASS_COSTS, ROW_COSTS,
};

/// What a sweep has cost, beside what the wave would have.
pub(super) struct SweepCost {
    /// How much more it may spend before the wave would have been cheaper.
    allowance: isize,
    spent: usize,
    cells_found: usize,
    /// Whether it has gone far out of its way in the open, where the wave is at its best.
    has_strayed: bool,
    /// Surveyed when it first matters.
    terrain: Option<Terrain>,
}

impl SweepCost {
    pub fn new(search: &Search) -> Self {
        let allowance =
            FIRST_ALLOWANCE + search.puzzle.board().cell_count() / CELLS_PER_UNIT_AT_FIRST;
        Self {
            allowance: allowance as isize,
            spent: 0,
            cells_found: 0,
            has_strayed: false,
            terrain: None,
        }
    }

    #[inline(always)]
    fn spend(&mut self, search: &Search, work: usize) -> Result<(), Stopped> {
        (self.allowance, self.spent) = (self.allowance - work as isize, self.spent + work);
        search.spend(work)
    }

    #[inline(always)]
    pub fn count_tile(&mut self, search: &Search, found: Flooded) -> Result<(), Stopped> {
        self.allowance += if self.has_strayed { 0 } else { (CELL_SAVES * found.cells) as isize };
        self.cells_found += found.cells;
        self.spend(search, found.rows_visited * ROW_COSTS + PASS_COSTS)
    }

    /// Pays for a level, and gives way if it is time.
    #[inline(always)]
    pub fn end_level(
        &mut self,
        search: &Search,
        detour: usize,
        scanned: usize,
    ) -> Result<(), Halt> {
        let board = search.puzzle.board();
        let is_long = detour
            >= LONG_DETOUR + (board.height() + board.width()) as usize / LONG_DETOUR_SIDES_FRACTION;
        self.has_strayed = is_long && self.terrain(search) == Terrain::Open;
        let most = FIRST_ALLOWANCE + board.cell_count() / CELLS_PER_UNIT_AT_MOST;
        self.allowance = self.allowance.min(most as isize);
        self.spend(search, PASS_COSTS + scanned)?;
        if search.should_give_way() {
            return Err(Halt::GiveWay(Strategy::Runs));
        }

        // Corridors are crossed so much faster by runs that none of the allowance should go on them.
        let may_be_corridors = self.spent
            > FIRST_ALLOWANCE.max(2 * self.cells_found)
                + board.cell_count() / CELLS_PER_UNIT_IN_CORRIDORS;
        if !(self.allowance < 0 || may_be_corridors) || !search.tuning.may_give_way {
            return Ok(());
        }
        Err(Halt::GiveWay(match self.terrain(search) {
            Terrain::Corridors => Strategy::Runs,
            _ if self.allowance >= 0 => return Ok(()),
            Terrain::Passages => Strategy::Wave,
            Terrain::Open => Strategy::BroadWave,
        }))
    }

    #[inline(always)]
    fn terrain(&mut self, search: &Search) -> Terrain {
        *self.terrain.get_or_insert_with(|| survey::terrain(&search.puzzle))
    }
}

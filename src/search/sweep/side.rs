//! One of the sweep's two searches. It has a grid of tiles, each set up when the search first
//! touches it.

use super::tile::{Column, Flooded, MOST_ROWS, Nodes, Poses, Tile};
use super::view::View;
use crate::puzzle::{Cell, Pose};
use crate::search::growth::grow_within;
use crate::search::thresholds::SLOTS_CLEARED_PER_UNIT;
use crate::search::word::{ACROSS, BITS, Word, add, fours, has};
use fearless_simd::Simd;

/// A place in the grid of tiles.
#[derive(Clone, Copy, Default)]
struct Slot {
    /// The tile's index in `Store::tiles`, or 0 before it is set up.
    tile: u32,
    /// Rows that may hold nodes due at the next even level, and at the next odd one.
    due_rows: [u32; 2],
}

/// A tile's settled poses, by level modulo 3. Poses a move apart differ by at most one move in
/// distance, so that is enough to walk back.
pub(super) type Marks<const ROWS: usize> = [Poses<[Word; ROWS]>; 3];

/// A side's memory, kept between searches.
pub struct Store<const ROWS: usize> {
    slots: Vec<Slot>,
    /// Bit sets of the slots due at the next even level, and at the next odd one.
    due_slots: Vec<[u64; 2]>,
    /// Tile 0 is all walls, and stands in for any tile that is not set up. This search's tiles
    /// follow in the order of their setting up. Any after those are left over from earlier
    /// searches.
    tiles: Vec<Tile<ROWS>>,
    /// Parallel to `tiles` when a path is wanted.
    marks: Vec<Marks<ROWS>>,
    /// What the latest sweep settled. The row below the tile stays empty.
    settled: Nodes<Column>,
    /// Room to read a tile into.
    cells: [Column; 2],
}

impl<const ROWS: usize> Default for Store<ROWS> {
    fn default() -> Self {
        let none = [0; MOST_ROWS + 4];
        Self {
            slots: Vec::new(),
            due_slots: Vec::new(),
            tiles: vec![Tile::WALLS],
            marks: vec![[Poses::NONE; 3]],
            settled: Nodes { horizontal: none, vertical: none, squares: none },
            cells: [none; 2],
        }
    }
}

impl<const ROWS: usize> Store<ROWS> {
    pub fn bytes(&self) -> usize {
        self.slots.capacity() * size_of::<Slot>()
            + self.tiles.capacity() * size_of::<Tile<ROWS>>()
            + self.marks.capacity() * size_of::<Marks<ROWS>>()
    }
}

/// What one sweep of one tile did.
#[derive(Clone, Copy)]
pub(super) struct Swept {
    pub band: usize,
    pub strip: usize,
    /// The rows and the columns in which something was settled.
    pub rows: u32,
    pub columns: Word,
    pub found: Flooded,
}

pub(super) struct Side<'a, S, const ROWS: usize> {
    pub view: View<'a>,
    /// Every level below this one is settled.
    pub level: usize,
    /// Whether something was dropped at the window's edge.
    pub clipped: bool,
    pub strips: usize,
    /// The tiles that the window takes in, down and across.
    window: (usize, usize),
    /// Slots are numbered `band << strip_bits | strip`.
    strip_bits: u32,
    tiles_used: usize,
    with_path: bool,
    simd: S,
    store: &'a mut Store<ROWS>,
}

impl<'a, S: Simd, const ROWS: usize> Side<'a, S, ROWS> {
    #[inline(always)]
    pub fn new(view: View<'a>, store: &'a mut Store<ROWS>, with_path: bool, simd: S) -> Self {
        let (bands, strips) = (view.height.div_ceil(ROWS), view.width / BITS);
        let strip_bits = strips.next_power_of_two().trailing_zeros();
        let slots = bands << strip_bits;
        store.slots.clear();
        store.slots.resize(slots, Slot::default());
        store.due_slots.clear();
        store.due_slots.resize(slots.div_ceil(64), [0; 2]);
        store.marks.truncate(1);
        Self {
            view,
            level: 0,
            clipped: false,
            strips,
            window: (bands, strips),
            strip_bits,
            tiles_used: 1,
            with_path,
            simd,
            store,
        }
    }

    /// Confines the side to `margin` cells past `target`, rounded up to whole tiles. Returns
    /// how many cells past it the nearest left-out tile lies.
    #[inline(always)]
    pub fn confine(&mut self, target: Cell, margin: usize) -> usize {
        let along = |target: u32, tile: usize, length: usize| {
            let tiles = (target as usize + margin) / tile + 1;
            match tiles * tile < length {
                true => (tiles, tiles * tile - target as usize),
                false => (length.div_ceil(tile), usize::MAX),
            }
        };
        let (bands, below) = along(target.row, ROWS, self.view.height);
        let (strips, beside) = along(target.col, BITS, self.view.width);
        self.window = (bands, strips);
        below.min(beside)
    }

    /// Makes `pose` due at `level`, which is 0 or 1.
    #[inline(always)]
    pub fn seed(&mut self, pose: Pose, level: usize) {
        let (row, col) = (pose.row as usize, pose.col as usize);
        let (band, strip, row) = (row / ROWS, col / BITS, row % ROWS);
        if let Some(tile) = self.touch(band, strip) {
            self.store.tiles[tile].due[level].oriented_mut(pose.vertical)[row] |= 1 << (col % BITS);
            self.make_due(band, strip, 1 << row, level);
        }
    }

    /// The first slot numbered `from` or higher that is due at this level. Edges of charge 0
    /// lead only to higher numbers, so one pass in order completes a level.
    #[inline(always)]
    pub fn next_due(&self, from: usize) -> Option<usize> {
        let mut word = from / 64;
        let mut tiles = self.store.due_slots.get(word)?[self.level & 1] & !0 << (from % 64);
        while tiles == 0 {
            word += 1;
            tiles = self.store.due_slots.get(word)?[self.level & 1];
        }
        Some(word * 64 + tiles.trailing_zeros() as usize)
    }

    /// Whether nothing is due at any level.
    #[inline(always)]
    pub fn is_exhausted(&self) -> bool {
        self.store.due_slots.iter().all(|&tiles| tiles == [0; 2])
    }

    /// The work of clearing its slots.
    #[inline(always)]
    pub fn set_up_cost(&self) -> usize {
        self.store.slots.len() / SLOTS_CLEARED_PER_UNIT
    }

    /// The bytes of marks that this side has written to record a path.
    #[inline(always)]
    pub fn path_bytes(&self) -> usize {
        (self.store.marks.len() - 1) * size_of::<Marks<ROWS>>()
    }

    /// The work of finding a level's due tiles.
    #[inline(always)]
    pub fn scan_cost(&self) -> usize {
        self.store.due_slots.len()
    }

    /// Settles this level in one tile, and passes on what crosses its edges.
    #[inline(always)]
    pub fn sweep(&mut self, slot: usize) -> Swept {
        let (simd, now) = (self.simd, self.level & 1);
        let (band, strip) = (slot >> self.strip_bits, slot & ((1 << self.strip_bits) - 1));
        let Store { slots, due_slots, tiles, marks, settled, .. } = &mut *self.store;
        due_slots[slot / 64][now] &= !(1 << (slot % 64));
        let due_rows = std::mem::take(&mut slots[slot].due_rows[now]);
        let index = slots[slot].tile as usize;

        let found = tiles[index].flood(due_rows, now, settled);
        debug_assert!(
            (0..ROWS).all(|row| {
                let open = &tiles[index].open;
                settled.horizontal[row] & !open.horizontal[row]
                    | settled.vertical[row] & !open.vertical[row]
                    == 0
            }),
            "a pose is settled once, and only if it fits"
        );
        let (rows, columns) = tiles[index].settle(simd, settled, now);
        if self.with_path {
            let marks = &mut marks[index][self.level % 3];
            for row in fours::<ROWS>() {
                let settled = settled.four(simd, row);
                add(&mut marks.horizontal, row, settled.horizontal);
                add(&mut marks.vertical, row, settled.vertical);
            }
        }
        let flows_down = settled.squares[ROWS - 1] | settled.vertical[ROWS - 1] != 0;

        self.make_due_later(band, strip, rows | rows >> 1);
        if rows & 1 != 0
            && band > 0
            && let Some(above) = self.touch(band - 1, strip)
        {
            self.store.tiles[above].enter_from_below(&self.store.settled, now);
            self.make_due_later(band - 1, strip, 1 << (ROWS - 1));
        }
        if columns & 1 != 0
            && strip > 0
            && let Some(left) = self.touch(band, strip - 1)
        {
            let rows = self.store.tiles[left].enter_from_right(simd, &self.store.settled, now);
            self.make_due_later(band, strip - 1, rows);
        }
        if columns >> ACROSS != 0
            && strip + 1 < self.strips
            && let Some(right) = self.touch(band, strip + 1)
        {
            let rows = self.store.tiles[right].enter_from_left(simd, &self.store.settled, now);
            self.make_due(band, strip + 1, rows, now);
        }
        if flows_down && let Some(below) = self.touch(band + 1, strip) {
            self.store.tiles[below].enter_from_above(&self.store.settled, now);
            self.make_due(band + 1, strip, 1, now);
        }
        Swept { band, strip, rows, columns, found }
    }

    #[inline(always)]
    fn make_due(&mut self, band: usize, strip: usize, rows: u32, parity: usize) {
        let slot = band << self.strip_bits | strip;
        self.store.slots[slot].due_rows[parity] |= rows;
        self.store.due_slots[slot / 64][parity] |= u64::from(rows != 0) << (slot % 64);
    }

    /// Marks rows as due at the next two levels. This level's pass must already be past the tile.
    #[inline(always)]
    fn make_due_later(&mut self, band: usize, strip: usize, rows: u32) {
        self.make_due(band, strip, rows, 0);
        self.make_due(band, strip, rows, 1);
    }

    /// A tile's index, setting the tile up if need be. `None` outside the window.
    #[inline(always)]
    fn touch(&mut self, band: usize, strip: usize) -> Option<usize> {
        if band >= self.window.0 || strip >= self.window.1 {
            self.clipped = true;
            return None;
        }
        let slot = band << self.strip_bits | strip;
        if self.store.slots[slot].tile == 0 {
            self.store.slots[slot].tile = self.tiles_used as u32;
            self.set_up(band, strip);
        }
        Some(self.store.slots[slot].tile as usize)
    }

    /// Kept out of line, since it is called from six places.
    #[inline(never)]
    fn set_up(&mut self, band: usize, strip: usize) {
        let Store { tiles, marks, cells: [free, fits], .. } = &mut *self.store;
        let most = 1 + self.view.height.div_ceil(ROWS) * self.strips;
        if tiles.len() == self.tiles_used {
            grow_within(tiles, tiles.len() + 1, most);
            tiles.push(Tile::WALLS);
        }
        if self.with_path {
            grow_within(marks, marks.len() + 1, most);
            marks.push([Poses::NONE; 3]);
        }
        let (tile, view) = (&mut tiles[self.tiles_used], &self.view);
        let simd = self.simd;
        simd.vectorize(
            #[inline(always)]
            || {
                view.read::<S, ROWS>(simd, band, strip, free, fits);
                tile.reset(simd, free, fits);
            },
        );
        self.tiles_used += 1;
    }

    #[inline(always)]
    fn slot(&self, band: usize, strip: usize) -> Slot {
        match band < self.window.0 && strip < self.window.1 {
            true => self.store.slots[band << self.strip_bits | strip],
            false => Slot::default(),
        }
    }

    /// A tile, or one of walls if it is not set up.
    #[inline(always)]
    pub fn tile(&self, band: usize, strip: usize) -> &Tile<ROWS> {
        &self.store.tiles[self.slot(band, strip).tile as usize]
    }

    #[inline(always)]
    pub fn marks(&self, band: usize, strip: usize) -> &Marks<ROWS> {
        &self.store.marks[self.slot(band, strip).tile as usize]
    }

    /// Whether a pose has been settled. The pose must fit between the walls.
    #[inline(always)]
    pub fn has_settled(&self, pose: Pose) -> bool {
        let (row, col) = (pose.row as usize, pose.col as usize);
        let index = self.slot(row / ROWS, col / BITS).tile as usize;
        let open = &self.store.tiles[index].open;
        let rows = if pose.vertical { &open.vertical } else { &open.horizontal };
        index != 0 && !has(rows[row % ROWS], col)
    }

    /// The rows of a tile that may hold due nodes.
    #[inline(always)]
    pub fn due_rows(&self, band: usize, strip: usize) -> u32 {
        let [even, odd] = self.slot(band, strip).due_rows;
        even | odd
    }

    /// What the latest sweep settled in a row of its tile.
    #[inline(always)]
    pub fn settled(&self, row: usize) -> Nodes<Word> {
        let Nodes { horizontal, vertical, squares } = &self.store.settled;
        Nodes { horizontal: horizontal[row], vertical: vertical[row], squares: squares[row] }
    }
}

/// The positions of the set bits, lowest first.
#[inline(always)]
pub(super) fn each_bit(mut bits: u32) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = (bits != 0).then(|| bits.trailing_zeros() as usize);
        bits &= bits.wrapping_sub(1);
        lowest
    })
}

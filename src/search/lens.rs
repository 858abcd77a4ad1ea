//! A 16×16 patch of the board in vector registers, placed anywhere, and the bit planes that
//! it is cut from.

use crate::puzzle::{Board, Cell};
use fearless_simd::prelude::*;
use fearless_simd::u16x16;

const SIDE: usize = 16;

/// The side of a lens's centre. One cell more is needed for the robot's second cell.
#[inline(always)]
pub(super) const fn centre_side(reach: usize) -> u32 {
    (SIDE - 2 * reach - 1) as u32
}

/// One bit a cell, a row a lane.
pub(super) type Patch<S> = u16x16<S>;

/// A set of poses in a lens: the horizontal ones, then the vertical.
pub(super) type PosePatch<S> = [Patch<S>; 2];

/// Where a lens lies in every plane.
#[derive(Clone, Copy)]
pub(super) struct Spot {
    index: usize,
    shift: u32,
}

/// Bit planes over one board. Each is stored in strips 16 columns wide, so that a lens is two
/// loads wherever it lies, with enough blank margin that no lens runs off it.
#[derive(Default)]
pub(super) struct Planes {
    bits: Vec<u16>,
    strip_len: usize,
    plane_len: usize,
}

impl Planes {
    /// The plane of free cells. The others start empty, and are the caller's to number.
    pub const FREE: usize = 0;

    #[inline(always)]
    pub fn reset(&mut self, board: Board<&[u8]>, planes: usize, reach: usize) {
        let strips = (board.width() as usize).div_ceil(SIDE);
        // One gap serves as the margin below a strip and above the next.
        self.strip_len = board.height() as usize + SIDE - reach - 1;
        self.plane_len = (strips + 2) * self.strip_len + reach;
        self.bits.clear();
        self.bits.reserve_exact(planes * self.plane_len + self.strip_len);
        self.bits.resize(planes * self.plane_len + self.strip_len, 0);

        for strip in 0..strips {
            let inside = u16::MAX >> ((strip + 1) * SIDE).saturating_sub(board.width() as usize);
            let (low, high) = (2 * strip, (2 * strip + 1).min(board.row_bytes() - 1));
            let free = &mut self.bits[(strip + 1) * self.strip_len + reach..];
            for (cells, walls) in
                free.iter_mut().zip(board.bitmap().chunks_exact(board.row_bytes()))
            {
                *cells = !u16::from_le_bytes([walls[low], walls[high]]) & inside;
            }
        }
    }

    pub fn bytes(&self) -> usize {
        self.bits.capacity() * size_of::<u16>()
    }

    /// What this board needs, whatever came before it.
    pub fn used_bytes(&self) -> usize {
        size_of_val(&self.bits[..])
    }

    /// The lens whose centre has its corner on `centre`, a cell of the board.
    #[inline(always)]
    pub fn spot(&self, centre: Cell, reach: usize) -> Spot {
        let left = centre.col as usize + SIDE - reach;
        Spot {
            index: left / SIDE * self.strip_len + centre.row as usize,
            shift: (left % SIDE) as u32,
        }
    }

    #[inline(always)]
    pub fn load<S: Simd>(&self, simd: S, plane: usize, spot: Spot) -> Patch<S> {
        let index = plane * self.plane_len + spot.index;
        let left = Patch::from_slice(simd, &self.bits[index..][..SIDE]);
        let right = Patch::from_slice(simd, &self.bits[index + self.strip_len..][..SIDE]);
        left >> spot.shift | right << 1 << (15 - spot.shift)
    }

    #[inline(always)]
    pub fn has(&self, plane: usize, cell: Cell, reach: usize) -> bool {
        let strip = cell.col as usize / SIDE + 1;
        let index = plane * self.plane_len + strip * self.strip_len + reach + cell.row as usize;
        self.bits[index] >> (cell.col as usize % SIDE) & 1 == 1
    }

    /// Loads `plane` and the one after it.
    #[inline(always)]
    pub fn load_poses<S: Simd>(&self, simd: S, plane: usize, spot: Spot) -> PosePatch<S> {
        [self.load(simd, plane, spot), self.load(simd, plane + 1, spot)]
    }

    /// Adds `poses` to `plane` and the one after it.
    #[inline(always)]
    pub fn add_poses<S: Simd>(&mut self, simd: S, plane: usize, spot: Spot, poses: PosePatch<S>) {
        for (plane, patch) in (plane..).zip(poses) {
            let index = plane * self.plane_len + spot.index;
            let halves =
                [(0, patch << spot.shift), (self.strip_len, patch >> 1 >> (15 - spot.shift))];
            for (offset, half) in halves {
                let bits = &mut self.bits[index + offset..][..SIDE];
                (Patch::from_slice(simd, bits) | half).store_slice(bits);
            }
        }
    }
}

/// What fits between the walls in one lens.
#[derive(Clone, Copy)]
pub(super) struct Lens<S: Simd> {
    poses: PosePatch<S>,
    pub squares: Patch<S>,
}

impl<S: Simd> Lens<S> {
    #[inline(always)]
    pub fn at(simd: S, planes: &Planes, spot: Spot) -> Self {
        Self::new(planes.load(simd, Planes::FREE, spot))
    }

    #[inline(always)]
    pub fn new(free: Patch<S>) -> Self {
        let vertical = free & up(free);
        Self { poses: [free & free >> 1, vertical], squares: vertical & vertical >> 1 }
    }

    /// Those of `poses` that fit between the walls.
    #[inline(always)]
    pub fn fitting(&self, poses: PosePatch<S>) -> PosePatch<S> {
        [poses[0] & self.poses[0], poses[1] & self.poses[1]]
    }

    /// The given poses, and all that are one move from them.
    #[inline(always)]
    pub fn grow(&self, [horizontal, vertical]: PosePatch<S>) -> PosePatch<S> {
        let beside = (horizontal | vertical | vertical >> 1) & self.squares;
        let touched = beside | up(horizontal) & self.squares;
        let slid_across = (horizontal << 1 | horizontal >> 1) & self.poses[0];
        let slid_along = (up(vertical) | down(vertical)) & self.poses[1];
        // A square touched from below has its bottom pose already. Leaving it out of `down`
        // keeps two slow moves across lanes from waiting on each other.
        [
            horizontal | slid_across | touched | down(beside),
            vertical | slid_along | touched | touched << 1,
        ]
    }
}

#[inline(always)]
fn up<S: Simd>(patch: Patch<S>) -> Patch<S> {
    patch.shift_elements_left::<1>(0)
}

#[inline(always)]
fn down<S: Simd>(patch: Patch<S>) -> Patch<S> {
    patch.shift_elements_right::<1>(0)
}

/// A patch of one cell, given in the lens's own rows and columns.
#[inline(always)]
pub(super) fn one_cell<S: Simd>(simd: S, cell: Cell) -> Patch<S> {
    const ROWS: [u16; SIDE] = [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15];
    let row = Patch::load_array(simd, ROWS).simd_eq(cell.row as u16);
    row.select(Patch::splat(simd, 1 << cell.col), Patch::splat(simd, 0))
}

/// The four poses that would cover `cell`.
#[inline(always)]
pub(super) fn covering<S: Simd>(simd: S, cell: Cell) -> PosePatch<S> {
    let cell = one_cell(simd, cell);
    [cell | cell >> 1, cell | up(cell)]
}

#[inline(always)]
pub(super) fn is_empty<S: Simd>(poses: PosePatch<S>) -> bool {
    (poses[0] | poses[1]).simd_eq(0).all_true()
}

/// The rows that hold any bit, as a bit set.
#[inline(always)]
pub(super) fn occupied_rows<S: Simd>(patch: Patch<S>) -> u32 {
    !patch.simd_eq(0).to_bitmask() as u32 & 0xFFFF
}

//! Boards that fit one lens. The whole search stays in registers, and there is nothing to set up.

use super::layers::Layers;
use super::lens::{Lens, Patch, SIDE, covering, is_empty, one_cell};
use crate::puzzle::{Cell, Move, PuzzleRef};
use fearless_simd::prelude::*;

pub(super) fn fits(puzzle: &PuzzleRef) -> bool {
    puzzle.board().height().max(puzzle.board().width()) as usize <= SIDE
}

/// The least number of moves, with a shortest path in `path` when there is one to fill.
#[inline(always)]
pub(super) fn solve<S: Simd>(
    simd: S,
    puzzle: &PuzzleRef,
    layers: &mut Layers,
    path: Option<&mut Vec<Move>>,
) -> Option<u32> {
    let (board, start) = (puzzle.board(), puzzle.start());
    let mut walls = [u16::MAX; SIDE];
    if board.row_bytes() == 2 {
        for (row, &bytes) in walls.iter_mut().zip(board.bitmap().as_chunks().0) {
            *row = u16::from_le_bytes(bytes);
        }
    } else {
        for (row, &byte) in walls.iter_mut().zip(board.bitmap()) {
            *row = byte.into();
        }
    }
    let inside = u16::MAX >> (SIDE as u32 - board.width());
    let lens = Lens::new(!Patch::load_array(simd, walls) & inside);

    // Growing from the goal lets the walk back give the moves in their order.
    let mut within = lens.fitting(covering(simd, puzzle.goal()));
    let first = one_cell(simd, Cell::new(start.row, start.col));
    let lie = Patch::splat(simd, if start.vertical { u16::MAX } else { 0 });
    let wanted = [first & !lie, first & lie];
    let mut moves = 0;
    while is_empty([within[0] & wanted[0], within[1] & wanted[1]]) {
        let grown = lens.grow(within);
        if is_empty([grown[0] ^ within[0], grown[1] ^ within[1]]) {
            return None;
        }
        if path.is_some() {
            layers.set(moves, within);
        }
        (within, moves) = (grown, moves + 1);
    }
    if let Some(path) = path {
        *path = vec![Move::Up; moves];
        layers.walk(start, lens.squares, path);
    }
    Some(moves as u32)
}

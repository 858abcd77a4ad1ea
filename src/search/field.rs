//! The kernel of a distance field: a search back from the goal, in order of distance, over poses
//! and free squares. It has no branch on what it finds, since that could not be predicted.

use super::context::{Stop, Stopped, check};
use super::cpu::dispatch;
use crate::puzzle::{Board, Cell, INVALID};
use fearless_simd::Level;

/// Poses visited between two looks at the stop signal.
const POSES_PER_POLL: usize = 1 << 16;

/// The search's memory, kept between searches.
#[derive(Default)]
pub(super) struct Field {
    /// Three planes of a byte a cell, each after a blank margin: the horizontal poses, the vertical
    /// ones and the squares. A byte is 1 where that fits and has not been reached.
    open: Vec<u8>,
    /// The horizontal and the vertical poses at this distance, those at the next, and the squares
    /// between them.
    queues: [Vec<u32>; 5],
}

/// One plane, and a queue of what is reached in it.
struct Visits<'a> {
    open: &'a mut [u8],
    queue: &'a mut [u32],
    queued: usize,
}

impl Visits<'_> {
    #[inline(always)]
    fn visit(&mut self, cell: usize) {
        self.queue[self.queued] = cell as u32;
        self.queued += usize::from(std::mem::take(&mut self.open[cell]));
    }
}

impl Field {
    pub fn fill(
        &mut self,
        cpu: Level,
        board: Board<&[u8]>,
        goal: Cell,
        moves: &mut [i32],
        stop: Stop,
    ) -> Result<(), Stopped> {
        let (width, cells) = (board.width() as usize, board.cell_count());
        // Rows need no gap, since nothing that spans two columns fits in the last.
        let (margin, plane) = (width + 1, cells + 2 * width + 16);
        self.open.clear();
        self.open.resize(3 * plane, 0);
        let (horizontal, rest) = self.open.split_at_mut(plane);
        let (vertical, squares) = rest.split_at_mut(plane);
        let (horizontal_moves, vertical_moves) = moves.split_at_mut(cells);
        dispatch!(cpu, _simd => {
            prepare(board, [&mut horizontal[margin..], &mut vertical[margin..], &mut squares[margin..]]);
            for (moves, open) in [(&mut *horizontal_moves, &horizontal[margin..]), (&mut *vertical_moves, &vertical[margin..])] {
                moves.iter_mut().zip(open).for_each(|(moves, &fits)| *moves = INVALID + i32::from(fits));
            }
        });

        let [lying, standing, next_lying, next_standing, touched] = &mut self.queues;
        let (mut now, mut next) = ([lying, standing], [next_lying, next_standing]);
        let goal = margin + goal.row as usize * width + goal.col as usize;
        let mut counts = [0, 0];
        for (lie, open, step) in [(0, &mut *horizontal, 1), (1, &mut *vertical, width)] {
            now[lie].resize(now[lie].len().max(3), 0);
            let mut covering = Visits { open, queue: now[lie], queued: 0 };
            [goal, goal - step].into_iter().for_each(|cell| covering.visit(cell));
            counts[lie] = covering.queued;
        }

        let (mut distance, mut unpolled) = (0, 0);
        while counts != [0, 0] {
            // A pose leads to at most four of each lie, and a visit writes one past those it queues.
            let room = 6 * (counts[0] + counts[1]) + 1;
            let [next_lying, next_standing] = &mut next;
            for queue in [&mut **next_lying, next_standing, touched] {
                if queue.len() < room {
                    queue.resize(2 * room, 0);
                }
            }
            let mut lying = Visits { open: horizontal, queue: next_lying, queued: 0 };
            let mut turns = Visits { open: squares, queue: touched, queued: 0 };
            for cell in now[0][..counts[0]].iter().map(|&cell| cell as usize) {
                horizontal_moves[cell - margin] = distance;
                [cell - 1, cell + 1].into_iter().for_each(|cell| lying.visit(cell));
                [cell - width, cell].into_iter().for_each(|cell| turns.visit(cell));
            }
            let mut standing = Visits { open: vertical, queue: next_standing, queued: 0 };
            for cell in now[1][..counts[1]].iter().map(|&cell| cell as usize) {
                vertical_moves[cell - margin] = distance;
                [cell - width, cell + width].into_iter().for_each(|cell| standing.visit(cell));
                [cell - 1, cell].into_iter().for_each(|cell| turns.visit(cell));
            }
            for cell in turns.queue[..turns.queued].iter().map(|&cell| cell as usize) {
                [cell, cell + width].into_iter().for_each(|cell| lying.visit(cell));
                [cell, cell + 1].into_iter().for_each(|cell| standing.visit(cell));
            }
            (counts, distance) = ([lying.queued, standing.queued], distance + 1);
            (now, next) = (next, now);
            unpolled += room;
            if unpolled >= 6 * POSES_PER_POLL {
                unpolled = 0;
                check(stop)?;
            }
        }
        Ok(())
    }
}

/// Marks where each pose and each square fits. The planes must be blank.
#[inline(always)]
fn prepare(board: Board<&[u8]>, [horizontal, vertical, squares]: [&mut [u8]; 3]) {
    const EACH_BYTE: u64 = u64::MAX / 255;
    let (width, cells) = (board.width() as usize, board.cell_count());
    // The free cells go where the squares will be. Each row spills into the next, which overwrites that.
    let free = &mut *squares;
    for (row, walls) in board.bitmap().chunks(board.row_bytes()).enumerate() {
        for (eight, &walls) in free[row * width..].as_chunks_mut().0.iter_mut().zip(walls) {
            let own_bits = (u64::from(!walls) * EACH_BYTE) & 0x8040_2010_0804_0201;
            *eight = ((own_bits + 0x7F * EACH_BYTE) >> 7 & EACH_BYTE).to_le_bytes();
        }
    }
    free[cells..cells + 8].fill(0);
    let both = |out: &mut [u8], plane: &[u8], step: usize| {
        let pairs = plane[..cells].iter().zip(&plane[step..]);
        out.iter_mut().zip(pairs).for_each(|(out, (first, second))| *out = first & second);
    };
    both(horizontal, free, 1);
    both(vertical, free, width);
    horizontal[width - 1..cells].iter_mut().step_by(width).for_each(|last| *last = 0);
    both(squares, horizontal, width);
}

//! The baseline: a tuned breadth-first search, one pose at a time, on a byte a cell.

use blockmove::{Board, Cell, Puzzle};

const WALL: u8 = 1;
/// Shifted left by one for a vertical pose.
const SEEN: u8 = 2;

/// A board as the baseline takes it. Unpacking the bitmap is not part of its time.
pub struct Unpacked(Vec<u8>);

impl From<&Board> for Unpacked {
    fn from(board: &Board) -> Self {
        let cells = (0..board.height())
            .flat_map(|row| (0..board.width()).map(move |col| Cell::new(row, col)));
        Self(cells.map(|cell| u8::from(!board.is_free(cell))).collect())
    }
}

/// Fixed sizes let the compiler prove every index in range, and drop the checks that C would not
/// make either. Pages that are never touched cost nothing.
const PLACES: usize = 1 << 25;

pub struct Baseline {
    grid: Box<[u8; 2 * PLACES]>,
    queue: Box<[u32; 2 * PLACES]>,
}

impl Default for Baseline {
    fn default() -> Self {
        Self {
            grid: vec![0; 2 * PLACES].try_into().unwrap(),
            queue: vec![0; 2 * PLACES].try_into().unwrap(),
        }
    }
}

impl Baseline {
    pub fn move_count(&mut self, Unpacked(cells): &Unpacked, puzzle: &Puzzle) -> Option<u32> {
        search(&mut self.grid, &mut self.queue, cells, puzzle)
    }
}

#[inline(never)]
fn search(
    grid: &mut [u8; 2 * PLACES],
    queue: &mut [u32; 2 * PLACES],
    cells: &[u8],
    puzzle: &Puzzle,
) -> Option<u32> {
    let width = puzzle.board().width() as usize;
    let stride = (width + 2) % (1 << 20);
    grid[..stride * (puzzle.board().height() as usize + 2)].fill(WALL);
    for (row, cells) in cells.chunks_exact(width).enumerate() {
        grid[(row + 1) * stride + 1..][..width].copy_from_slice(cells);
    }

    // A pose is handled by the cell above and left of it, so that no offset is negative.
    let place = |row: u32, col: u32| (row as usize * stride + col as usize) % PLACES;
    let goal = place(puzzle.goal().row, puzzle.goal().col);
    let (mut head, mut tail, mut moves) = (0, 0, 0);
    macro_rules! free {
        ($($at:expr),*) => { $(grid[$at] & WALL == 0)&&* };
    }
    macro_rules! visit {
        ($($at:expr => $vertical:expr),*) => {{$(
            if grid[$at] & (SEEN << $vertical) == 0 {
                grid[$at] |= SEEN << $vertical;
                queue[tail % queue.len()] = (2 * $at + $vertical) as u32;
                tail += 1;
            }
        )*}};
    }
    let start = puzzle.start();
    visit!(place(start.row, start.col) + stride + 1 => usize::from(start.vertical));
    while head < tail {
        let level_end = tail;
        while head < level_end {
            let pose = (queue[head % queue.len()] as usize).wrapping_sub(2 * stride + 2);
            let corner = pose / 2 % PLACES;
            head += 1;
            if corner == goal {
                return Some(moves);
            }
            let (above, left, below_left) = (corner + 1, corner + stride, corner + 2 * stride);
            let (at, below) = (left + 1, below_left + 1);
            if pose % 2 == 1 {
                if corner + stride == goal {
                    return Some(moves);
                }
                if free!(below + stride) {
                    visit!(below => 1)
                }
                if free!(above) {
                    visit!(above => 1)
                }
                if free!(at + 1, below + 1) {
                    visit!(at + 1 => 1, at => 0, below => 0)
                }
                if free!(left, below_left) {
                    visit!(left => 1, left => 0, below_left => 0)
                }
            } else {
                if corner + 1 == goal {
                    return Some(moves);
                }
                if free!(at + 2) {
                    visit!(at + 1 => 0)
                }
                if free!(left) {
                    visit!(left => 0)
                }
                if free!(below, below + 1) {
                    visit!(below => 0, at => 1, at + 1 => 1)
                }
                if free!(above, above + 1) {
                    visit!(above => 0, above => 1, above + 1 => 1)
                }
            }
        }
        moves += 1;
    }
    None
}

//! The baseline BFS: an optimised breadth-first search that only counts moves. It handles one pose
//! at a time, and keeps a byte for each cell.

use blockmove::{Board, Cell, Puzzle};

const WALL: u8 = 1;
/// Marks a horizontal pose as seen. The next bit marks a vertical one.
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
        search::<false>(&mut self.grid, &mut self.queue, cells, puzzle, &mut [])
    }

    /// The same search from the goal, filling `field` as `Distances::as_slice` is laid out.
    pub fn distances(&mut self, Unpacked(cells): &Unpacked, puzzle: &Puzzle) -> Vec<i32> {
        let (width, mut field) = (puzzle.board().width() as usize, vec![-2; 2 * cells.len()]);
        let (lying, standing) = field.split_at_mut(cells.len());
        for (field, row) in lying.chunks_mut(width).zip(cells.chunks(width)) {
            field
                .iter_mut()
                .zip(row.windows(2))
                .for_each(|(moves, pair)| *moves = -1 - i32::from(pair[0] | pair[1]));
        }
        let pairs = cells.iter().zip(&cells[width..]);
        standing
            .iter_mut()
            .zip(pairs)
            .for_each(|(moves, (top, bottom))| *moves = -1 - i32::from(top | bottom));
        search::<true>(&mut self.grid, &mut self.queue, cells, puzzle, &mut field);
        field
    }
}

#[inline(never)]
fn search<const FILLS: bool>(
    grid: &mut [u8; 2 * PLACES],
    queue: &mut [u32; 2 * PLACES],
    cells: &[u8],
    puzzle: &Puzzle,
    field: &mut [i32],
) -> Option<u32> {
    let width = puzzle.board().width() as usize;
    let stride = (width + 2) % (1 << 20);
    grid[..stride * (puzzle.board().height() as usize + 2)].fill(WALL);
    // Finds a pose's row with a multiplication, since dividing would slow the baseline.
    let per_stride = (1u64 << 42).div_ceil(stride as u64);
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
    if FILLS {
        let at = goal + stride + 1;
        for (first, second, vertical) in
            [(at, at + 1, 0), (at - 1, at, 0), (at, at + stride, 1), (at - stride, at, 1)]
        {
            if free!(first, second) {
                visit!(first => vertical)
            }
        }
    } else {
        visit!(place(start.row, start.col) + stride + 1 => usize::from(start.vertical));
    }
    while head < tail {
        let level_end = tail;
        while head < level_end {
            let pose = (queue[head % queue.len()] as usize).wrapping_sub(2 * stride + 2);
            let corner = pose / 2 % PLACES;
            head += 1;
            if FILLS {
                let row = ((corner as u64 * per_stride) >> 42) as usize;
                field[pose % 2 * cells.len() + corner - 2 * row] = moves as i32;
            } else if corner == goal {
                return Some(moves);
            }
            let (above, left, below_left) = (corner + 1, corner + stride, corner + 2 * stride);
            let (at, below) = (left + 1, below_left + 1);
            if pose % 2 == 1 {
                if !FILLS && corner + stride == goal {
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
                if !FILLS && corner + 1 == goal {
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

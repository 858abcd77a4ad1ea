//! Finds where the two ends of the search meet: a node that one side has just settled, and that
//! is due at the other.
//!
//! The other side sees the board turned half round, so a node must be carried into its view
//! before the two can be compared. Here "facing" means "in the other side's view". A node is
//! named by its top left cell, and after the turn a different cell of it is top left:
//!
//! ```text
//!   our view            facing view
//!   A B . .             . . . .        The cell A has moved to the last row and column.
//!   C D . .             . . D C        But the horizontal pose AB is now named by B, a column
//!   . . . .             . . B A        left; the vertical AC by C, a row up; the square by D.
//! ```

use super::side::{Side, Swept, each_bit};
use super::tile::Nodes;
use crate::puzzle::Pose;
use crate::search::word::{ACROSS, BITS, Word};
use fearless_simd::Simd;

/// A pose on a path, with its level from each end.
#[derive(Clone, Copy)]
pub(super) struct Meeting {
    /// In the view of the side that swept.
    pub pose: Pose,
    pub own_level: usize,
    pub other_level: usize,
}

impl Meeting {
    pub fn detour(&self) -> usize {
        self.own_level + self.other_level
    }
}

/// The meeting with the least detour among the nodes that `own` has just `swept`.
#[inline(always)]
pub(super) fn find<S: Simd, const ROWS: usize>(
    own: &Side<S, ROWS>,
    other: &Side<S, ROWS>,
    swept: Swept,
) -> Option<Meeting> {
    let facing_strip = own.strips - 1 - swept.strip;
    let facing_top = own.view.height - 1 - swept.band * ROWS;
    let now = other.level & 1;
    let mut one_level_later = None;

    // The move a column left takes our last column's nodes out of the facing strip and into
    // the one before it. The second turn of this loop looks at those alone.
    for spilled in 0..=facing_strip.min(1) {
        let strip = facing_strip - spilled;
        if spilled == 1 && swept.columns >> ACROSS == 0 {
            break;
        }
        for index in each_bit(swept.rows & facing_due_rows(other, facing_top, strip)) {
            // Horizontal poses face the `same` row; vertical ones and squares, the one `above`.
            let facing = |row: usize| (other.tile(row / ROWS, strip), row % ROWS);
            let (same, row) = facing(facing_top - index);
            let (above, row_above) = facing((facing_top - index).wrapping_sub(1));
            let settled = mirror(own.settled(index), spilled == 1);
            let horizontal = settled.horizontal & same.open.horizontal[row];
            let vertical = settled.vertical & above.open.vertical[row_above];
            let squares =
                settled.squares & above.open.squares[row_above] & above.due_squares[row_above];
            let poses = |parity: usize| {
                (
                    horizontal & same.due[parity].horizontal[row],
                    vertical & above.due[parity].vertical[row_above],
                )
            };
            let (due_now, due_next) = (poses(now), poses(now ^ 1));
            if squares | due_now.0 | due_now.1 | due_next.0 | due_next.1 == 0 {
                continue;
            }

            // Carries the lowest bit of a facing word back. A `wide` node spans two columns.
            let own_pose = |facing: Word, vertical: bool, wide: bool| {
                let facing_col = strip * BITS + facing.trailing_zeros() as usize;
                let col = own.view.width - 1 - usize::from(wide) - facing_col;
                Pose::new((swept.band * ROWS + index) as u32, col as u32, vertical)
            };
            let at_pose = |(horizontal, vertical): (Word, Word), other_level| {
                let pose = match (horizontal != 0, vertical != 0) {
                    (true, _) => own_pose(horizontal, false, true),
                    (_, true) => own_pose(vertical, true, false),
                    _ => return None,
                };
                Some(Meeting { pose, own_level: own.level, other_level })
            };
            if squares != 0 {
                return Some(at_square(own, other, own_pose(squares, false, true)));
            }
            if let Some(meeting) = at_pose(due_now, other.level) {
                return Some(meeting);
            }
            one_level_later = one_level_later.or(at_pose(due_next, other.level + 1));
        }
    }
    one_level_later
}

/// A path is retraced from a pose, so a meeting at a square is moved to one of the square's
/// poses. The other side made the square due by settling its top or its left pose (in our view)
/// on its previous level. We reach that pose from the square at a charge of 1, so the sum of the
/// two levels is unchanged.
#[inline(always)]
fn at_square<S: Simd, const ROWS: usize>(
    own: &Side<S, ROWS>,
    other: &Side<S, ROWS>,
    top: Pose,
) -> Meeting {
    let facing = other.view.pose(own.view.pose(top));
    Meeting {
        pose: Pose { vertical: !other.has_settled(facing), ..top },
        own_level: own.level + 1,
        other_level: other.level - 1,
    }
}

/// One row of our nodes as the other side names them: those that stay in the facing strip, or
/// those that `spilled` into the last column of the strip before it.
#[inline(always)]
fn mirror(nodes: Nodes<Word>, spilled: bool) -> Nodes<Word> {
    match spilled {
        false => Nodes {
            horizontal: nodes.horizontal.reverse_bits() >> 1,
            vertical: nodes.vertical.reverse_bits(),
            squares: nodes.squares.reverse_bits() >> 1,
        },
        true => Nodes {
            horizontal: nodes.horizontal & 1 << ACROSS,
            vertical: 0,
            squares: nodes.squares & 1 << ACROSS,
        },
    }
}

/// Bit `i` says that `other` may have nodes due in row `top - i` or the one above it.
#[inline(always)]
fn facing_due_rows<S: Simd, const ROWS: usize>(
    other: &Side<S, ROWS>,
    top: usize,
    strip: usize,
) -> u32 {
    let band = top / ROWS;
    let lower = u64::from(other.due_rows(band, strip));
    let upper = u64::from(other.due_rows(band.wrapping_sub(1), strip));
    // Row `top` goes to bit 63, with the rows above it in the bits below.
    let rows = (lower << ROWS | upper) << (63 - ROWS - top % ROWS);
    if rows == 0 {
        return 0;
    }
    (((rows | rows << 1) >> 32) as u32).reverse_bits()
}

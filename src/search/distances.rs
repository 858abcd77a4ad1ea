//! The least moves to one goal from every pose.

use super::context::{Stop, Stopped};
use super::solver::Solver;
use crate::puzzle::{Board, Cell, INVALID, Invalid, Move, Pose};

/// The least moves to one goal from every pose on a board.
///
/// ```
/// use blockmove::{Board, Move, Pose, Solver};
///
/// let board = Board::from_rows(["000", "000", "100"])?;
/// let distances = Solver::new().distances(&board, None)?;
/// assert_eq!(distances.get(Pose::new(0, 0, false)), Some(3));
/// assert_eq!(distances.get(Pose::new(2, 0, false)), None);
/// assert!(distances.best_moves(Pose::new(0, 2, true)).eq([Move::Down]));
/// # Ok::<(), blockmove::Invalid>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Distances {
    size: Size,
    moves: Vec<i32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Size {
    height: u32,
    width: u32,
}

impl Size {
    #[inline]
    fn look_up(self, moves: &[i32], pose: Pose) -> i32 {
        let row = usize::from(pose.vertical) * self.height as usize + pose.row as usize;
        let is_on_board = pose.row < self.height && pose.col < self.width;
        if is_on_board { moves[row * self.width as usize + pose.col as usize] } else { INVALID }
    }

    /// The moves that begin a shortest path from `pose`, a bit each in the order of [`Move::ALL`].
    #[inline]
    fn best_moves(self, moves: &[i32], pose: Pose) -> u8 {
        let distance @ 1.. = self.look_up(moves, pose) else { return 0 };
        let is_best = |step: Move| {
            let next = pose.after(step);
            // A turn's square is free if the robot could lie along both its top and its bottom.
            let (top, left) = (pose.row.min(next.row), pose.col.min(next.col));
            let fits = |row| self.look_up(moves, Pose::new(row, left, false)) != INVALID;
            self.look_up(moves, next) == distance - 1
                && (!step.is_turn() || fits(top) && fits(top + 1))
        };
        Move::ALL.iter().rev().fold(0, |bits, &step| bits << 1 | u8::from(is_best(step)))
    }
}

impl Distances {
    /// `None` when the pose does not fit, or cannot reach the goal.
    pub fn get(&self, pose: Pose) -> Option<u32> {
        self.size.look_up(&self.moves, pose).try_into().ok()
    }

    /// The moves from a pose that begin a shortest path.
    pub fn best_moves(&self, pose: Pose) -> impl Iterator<Item = Move> + use<> {
        let bits = self.size.best_moves(&self.moves, pose);
        Move::ALL.into_iter().filter(move |&step| bits >> (step as u8 - 1) & 1 == 1)
    }

    /// The horizontal poses row by row, and then the vertical ones: the least moves, -1 where the
    /// goal cannot be reached, and -2 where the pose does not fit.
    pub fn as_slice(&self) -> &[i32] {
        &self.moves
    }
}

impl Solver {
    /// The least moves to `goal` from every pose, in one search. Without a goal, it is the
    /// bottom-right cell.
    ///
    /// # Errors
    /// When the goal is off the board.
    pub fn distances<S: AsRef<[u8]>>(
        &mut self,
        board: &Board<S>,
        goal: Option<Cell>,
    ) -> Result<Distances, Invalid> {
        let (goal, mut moves) = (board.goal_or_corner(goal)?, vec![0; 2 * board.cell_count()]);
        self.fill_distances(board.view(), goal, &mut moves, &|| false).expect("nothing stops it");
        Ok(Distances { size: Size { height: board.height(), width: board.width() }, moves })
    }

    /// Fills `moves` as [`Distances::as_slice`] is laid out. The goal must be on the board.
    pub(crate) fn fill_distances(
        &mut self,
        board: Board<&[u8]>,
        goal: Cell,
        moves: &mut [i32],
        stop: Stop,
    ) -> Result<(), Stopped> {
        self.field.fill((self.cpu, self.tuning), board, goal, moves, stop)
    }
}

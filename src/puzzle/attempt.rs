//! Grades a proposed list of moves.

use super::{Cell, Move, Pose, Puzzle, quoted};

/// A proposed solution. It may hold moves that could not be read, which fail when reached.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Attempt {
    pub(crate) moves: Vec<Option<Move>>,
    /// The text of the first unknown move. Replay stops there, so later ones are not needed.
    pub(crate) unknown: Option<Box<str>>,
}

impl<M: Into<Option<Move>>> FromIterator<M> for Attempt {
    fn from_iter<I: IntoIterator<Item = M>>(moves: I) -> Self {
        Self { moves: moves.into_iter().map(Into::into).collect(), unknown: None }
    }
}

impl Attempt {
    /// Adds a move by its name, as [`Move::from_name`] reads it, or by its number. Any other word
    /// is an unknown move, which the verdict quotes.
    pub fn push_word(&mut self, word: impl AsRef<[u8]>) {
        let word = word.as_ref();
        let exact = Move::ALL.into_iter().find(|step| step.name().as_bytes() == word);
        let known = exact.or_else(|| {
            let word = std::str::from_utf8(word).ok()?;
            Move::from_name(word).or_else(|| Move::from_number(word.parse().ok()?))
        });
        self.push(known, || quoted(word));
    }

    pub(crate) fn push_number(&mut self, number: i32) {
        self.push(number.try_into().ok().and_then(Move::from_number), || {
            format!("number {number}")
        });
    }

    fn push(&mut self, step: Option<Move>, written: impl FnOnce() -> String) {
        if step.is_none() && self.unknown.is_none() && !self.moves.contains(&None) {
            self.unknown = Some(written().into());
        }
        self.moves.push(step);
    }
}

/// How an attempt fared.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Verdict {
    /// The first move that cannot be made; `None` when the attempt is legal.
    pub failure: Option<Failure>,
    /// Legal, and the robot covers the goal after the last move.
    pub reaches_goal: bool,
    /// Reaches the goal in the least number of moves.
    pub shortest: bool,
    /// Where the robot lies after the last move that could be made.
    pub end: Pose,
    /// The least moves from there to the goal, or `None` when it cannot be reached.
    pub moves_left: Option<u32>,
}

/// The first move of an attempt that cannot be made.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Failure {
    /// The move's position in the attempt, from 0.
    pub index: u32,
    /// Why it fails.
    pub fault: Fault,
    /// The same in words, with the place.
    pub message: String,
}

/// Why a move cannot be made.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Fault {
    /// It is none of the eight moves.
    UnknownMove,
    /// The robot would leave the board.
    OffBoard,
    /// The robot would land on a wall, or turn through one.
    Wall,
}

impl Fault {
    /// The name used in JSON and CSV output.
    pub fn name(self) -> &'static str {
        match self {
            Self::UnknownMove => "unknown_move",
            Self::OffBoard => "off_board",
            Self::Wall => "wall",
        }
    }
}

impl<S: AsRef<[u8]>> Puzzle<S> {
    /// Grades an attempt, given the puzzle's least moves. Returns `None` if `stop` interrupts it.
    /// Unless the attempt ends on the goal, `moves_left` is still counted from the start, and the
    /// caller must search again to correct it.
    pub(crate) fn grade(
        &self,
        attempt: &Attempt,
        least: Option<u32>,
        stop: &dyn Fn() -> bool,
    ) -> Option<Verdict> {
        let (end, failure) = self.replay(attempt, stop)?;
        let is_at_goal = end.covers(self.goal);
        let reaches_goal = failure.is_none() && is_at_goal;
        let shortest = reaches_goal && least == Some(attempt.moves.len() as u32);
        let moves_left = if is_at_goal { Some(0) } else { least };
        Some(Verdict { failure, reaches_goal, shortest, end, moves_left })
    }

    /// Makes an attempt's moves, up to the first that fails. Returns the pose reached, and that
    /// failure; or `None` when `stop` cuts it short.
    pub(crate) fn replay(
        &self,
        attempt: &Attempt,
        stop: &dyn Fn() -> bool,
    ) -> Option<(Pose, Option<Failure>)> {
        let mut pose = self.start;
        for (index, &step) in (0u32..).zip(&attempt.moves) {
            if index % 4096 == 0 && stop() {
                return None;
            }
            let unknown = || {
                let written = attempt
                    .unknown
                    .as_ref()
                    .map(|written| format!("({written}) "))
                    .unwrap_or_default();
                (
                    Fault::UnknownMove,
                    format!(
                        "{written}is unknown; the moves are {}",
                        Move::ALL.map(Move::name).join(", ")
                    ),
                )
            };
            match step.ok_or_else(unknown).and_then(|step| self.make_move(pose, step)) {
                Ok(next) => pose = next,
                Err((fault, cause)) => {
                    return Some((
                        pose,
                        Some(Failure { index, fault, message: format!("move {index} {cause}") }),
                    ));
                }
            }
        }
        Some((pose, None))
    }

    /// The same puzzle from another pose, which must fit.
    pub(crate) fn starting_at(&self, start: Pose) -> Puzzle<&[u8]> {
        Puzzle { start, ..self.view() }
    }

    fn make_move(&self, pose: Pose, step: Move) -> Result<Pose, (Fault, String)> {
        let next = pose.after(step);
        if !next.cells().iter().all(|&cell| self.board.contains(cell)) {
            return Err((Fault::OffBoard, format!("({step}, from {pose}) leaves the board")));
        }
        let mut needed = [next.cells(); 2];
        if step.is_turn() {
            let corner = Cell::new(pose.row.min(next.row), pose.col.min(next.col));
            needed = [0, 1].map(|row| [corner.offset(row, 0), corner.offset(row, 1)]);
        }
        match needed.as_flattened().iter().find(|&&cell| !self.board.is_free(cell)) {
            Some(wall) => {
                let cause = format!("({step}, from {pose}) hits the wall at {wall}");
                Err((Fault::Wall, cause))
            }
            None => Ok(next),
        }
    }
}

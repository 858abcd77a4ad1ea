//! Converts between the generated types and the domain.

use super::fields::Undecodable;
use super::proto;
use crate::puzzle::{
    Answer, Attempt, Cell, Failure, Fault, Invalid, Move, Outcome, Pose, Reason, Task, Verdict,
};

impl From<Task> for proto::Puzzle {
    fn from(Task { id, puzzle, with_path, attempt }: Task) -> Self {
        let (start, goal, board) = (puzzle.start(), puzzle.goal(), puzzle.into_board());
        let (height, width) = (board.height(), board.width());
        let number = |step: Option<Move>| step.map_or(0, |step| step as i32);
        Self {
            id,
            rows: Vec::new(),
            bitmap: Some(proto::Bitmap { height, width, walls: board.into_bitmap().into() }),
            start: (start != Pose::default()).then_some(proto::Pose {
                row: start.row,
                col: start.col,
                vertical: start.vertical,
            }),
            goal: (goal != Cell::new(height - 1, width - 1))
                .then_some(proto::Cell { row: goal.row, col: goal.col }),
            with_path,
            attempt: attempt.map(|attempt| proto::Attempt {
                moves: attempt.0.into_iter().map(number).collect(),
            }),
        }
    }
}

impl From<proto::Attempt> for Attempt {
    fn from(attempt: proto::Attempt) -> Self {
        attempt.moves.into_iter().map(move_numbered).collect()
    }
}

fn move_numbered(number: i32) -> Option<Move> {
    Move::from_number(number.try_into().ok()?)
}

impl From<Reason> for proto::Reason {
    fn from(reason: Reason) -> Self {
        match reason {
            Reason::Malformed => Self::Malformed,
            Reason::TooLarge => Self::TooLarge,
            Reason::OffBoard => Self::OffBoard,
            Reason::StartBlocked => Self::StartBlocked,
        }
    }
}

impl From<&Verdict> for proto::Verdict {
    fn from(verdict: &Verdict) -> Self {
        let failure = verdict.failure.as_ref();
        let fault = failure.map_or(proto::Fault::Unspecified, |failure| match failure.fault {
            Fault::UnknownMove => proto::Fault::UnknownMove,
            Fault::OffBoard => proto::Fault::OffBoard,
            Fault::Wall => proto::Fault::Wall,
        });
        Self {
            legal: failure.is_none(),
            reaches_goal: verdict.reaches_goal,
            shortest: verdict.shortest,
            failed_move: failure.map(|failure| failure.index),
            fault: fault.into(),
            error: failure.map(|failure| failure.message.clone()).unwrap_or_default(),
        }
    }
}

impl From<proto::Verdict> for Verdict {
    fn from(verdict: proto::Verdict) -> Self {
        let fault = match verdict.fault() {
            proto::Fault::OffBoard => Fault::OffBoard,
            proto::Fault::Wall => Fault::Wall,
            proto::Fault::UnknownMove | proto::Fault::Unspecified => Fault::UnknownMove,
        };
        Self {
            reaches_goal: verdict.reaches_goal,
            shortest: verdict.shortest,
            failure: verdict.failed_move.map(|index| Failure {
                index,
                fault,
                message: verdict.error,
            }),
        }
    }
}

impl proto::Answer {
    /// `with_path` tells an empty path from none.
    pub(crate) fn into_domain(self, with_path: bool) -> Result<Answer, Undecodable> {
        let outcome = match (self.outcome(), self.move_count) {
            (proto::Outcome::Solved, Some(move_count)) => {
                let moves: Option<Vec<_>> = self.path.iter().copied().map(move_numbered).collect();
                let moves = moves.ok_or(Undecodable("a path holds an unknown move"))?;
                Outcome::Solved { move_count, path: with_path.then_some(moves) }
            }
            (proto::Outcome::Unreachable, _) => Outcome::Unreachable,
            (proto::Outcome::Invalid, _) => {
                let reason = match self.reason() {
                    proto::Reason::TooLarge => Reason::TooLarge,
                    proto::Reason::OffBoard => Reason::OffBoard,
                    proto::Reason::StartBlocked => Reason::StartBlocked,
                    proto::Reason::Malformed | proto::Reason::Unspecified => Reason::Malformed,
                };
                Outcome::Invalid(Invalid::new(reason, self.error))
            }
            _ => return Err(Undecodable("an answer has no known outcome")),
        };
        Ok(Answer { id: self.id, outcome, verdict: self.verdict.map(Into::into) })
    }
}

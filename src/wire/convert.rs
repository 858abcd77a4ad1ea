//! Converts between the generated types and the domain.

use super::fields::Undecodable;
use super::proto;
use crate::puzzle::{
    Attempt, Cell, Failure, Fault, INVALID, Invalid, Move, Pose, Reason, Stack, Task, UNREACHABLE,
    Verdict,
};
use crate::search::{Query, Solution};

impl From<Task> for proto::Puzzle {
    fn from(task: Task) -> Self {
        Self::new(&task.id, (&task).into())
    }
}

impl proto::Puzzle {
    pub(crate) fn new(id: &str, Query { puzzle, with_path, attempt }: Query) -> Self {
        let (start, goal, board) = (puzzle.start(), puzzle.goal(), puzzle.board());
        let (height, width) = (board.height(), board.width());
        let number = |step: Option<Move>| step.map_or(0, |step| step as i32);
        Self {
            id: id.into(),
            rows: Vec::new(),
            bitmap: Some(proto::Bitmap { height, width, walls: board.bitmap().to_vec().into() }),
            start: (start != Pose::default()).then(|| start.into()),
            goal: (goal != Cell::new(height - 1, width - 1))
                .then_some(proto::Cell { row: goal.row, col: goal.col }),
            with_path,
            attempt: attempt.map(|attempt| proto::Attempt {
                moves: attempt.moves.iter().copied().map(number).collect(),
            }),
        }
    }
}

impl From<Pose> for proto::Pose {
    fn from(Pose { row, col, vertical }: Pose) -> Self {
        Self { row, col, vertical }
    }
}

impl From<proto::Attempt> for Attempt {
    fn from(attempt: proto::Attempt) -> Self {
        let mut read = Self::default();
        attempt.moves.into_iter().for_each(|number| read.push_number(number));
        read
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
            end: Some(verdict.end.into()),
            moves_left: verdict.moves_left,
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
            end: verdict
                .end
                .map(|end| Pose::new(end.row, end.col, end.vertical))
                .unwrap_or_default(),
            moves_left: verdict.moves_left,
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
    pub(crate) fn into_result(
        self,
        with_path: bool,
    ) -> Result<Result<Solution, Invalid>, Undecodable> {
        let (move_count, path) = match (self.outcome(), self.move_count) {
            (proto::Outcome::Solved, Some(move_count)) => {
                let moves: Option<Vec<_>> = self.path.iter().copied().map(move_numbered).collect();
                let moves = moves.ok_or(Undecodable("a path holds an unknown move"))?;
                (Some(move_count), with_path.then_some(moves))
            }
            (proto::Outcome::Unreachable, _) => (None, None),
            (proto::Outcome::Invalid, _) => {
                let reason = match self.reason() {
                    proto::Reason::TooLarge => Reason::TooLarge,
                    proto::Reason::OffBoard => Reason::OffBoard,
                    proto::Reason::StartBlocked => Reason::StartBlocked,
                    proto::Reason::Malformed | proto::Reason::Unspecified => Reason::Malformed,
                };
                return Ok(Err(Invalid::new(reason, self.error)));
            }
            _ => return Err(Undecodable("an answer has no known outcome")),
        };
        Ok(Ok(Solution { move_count, path, verdict: self.verdict.map(Into::into) }))
    }
}

impl From<Stack> for proto::SolveStacksRequest {
    fn from(Stack { count, height, width, walls, starts, goals, with_path }: Stack) -> Self {
        let [walls, starts, goals] = [walls, starts, goals].map(Into::into);
        Self { count, height, width, walls, starts, goals, with_path }
    }
}

impl proto::SolveStacksResponse {
    pub(crate) fn into_results(
        self,
        with_path: bool,
    ) -> Result<Vec<Result<Solution, Invalid>>, Undecodable> {
        let counts = self.move_counts.as_chunks().0.iter().map(|&count| i32::from_le_bytes(count));
        // Most responses hold nothing but move counts, which a plainer loop reads several times sooner.
        if !with_path && counts.clone().min() >= Some(UNREACHABLE) {
            let move_counts = counts.map(|count| count.try_into().ok());
            return Ok(move_counts
                .map(|move_count| Ok(Solution { move_count, path: None, verdict: None }))
                .collect());
        }
        let (mut moves, mut invalid) = (&self.paths[..], self.invalid.into_iter());
        let mut results = Vec::with_capacity(self.move_counts.len() / 4);
        for (index, count) in (self.first_index..).zip(counts) {
            results.push(match count {
                UNREACHABLE => Ok(Solution { move_count: None, path: None, verdict: None }),
                INVALID => {
                    let answer = invalid.next().filter(|answer| answer.index == index);
                    answer
                        .ok_or(Undecodable("an invalid puzzle has no reason"))?
                        .into_result(false)?
                }
                count @ 0.. => {
                    let mut path = || -> Option<Vec<_>> {
                        let numbers = moves.split_off(..count as usize)?.iter();
                        numbers.map(|&number| Move::from_number(number.into())).collect()
                    };
                    let path = with_path.then(|| {
                        path().ok_or(Undecodable("a path is cut short, or holds an unknown move"))
                    });
                    Ok(Solution {
                        move_count: Some(count as u32),
                        path: path.transpose()?,
                        verdict: None,
                    })
                }
                _ => return Err(Undecodable("an answer has no known outcome")),
            });
        }
        Ok(results)
    }
}

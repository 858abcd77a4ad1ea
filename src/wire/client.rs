//! The client's side of the contract: queries to the generated types, and those to answers.

use super::{Undecodable, proto};
use crate::puzzle::{
    Cell, Failure, Fault, INVALID, Invalid, Move, Pose, Reason, Stack, Task, Verdict,
};
use crate::search::{Answers, Query, Solution};

impl From<Task> for proto::Puzzle {
    fn from(task: Task) -> Self {
        Self { id: task.id.clone(), ..Query::from(&task).into() }
    }
}

impl From<Query<'_>> for proto::Puzzle {
    fn from(Query { puzzle, with_path, attempt }: Query) -> Self {
        let (start, goal, board) = (puzzle.start(), puzzle.goal(), puzzle.board());
        let (height, width) = (board.height(), board.width());
        let number = |step: Option<Move>| step.map_or(0, |step| step as i32);
        Self {
            id: String::new(),
            rows: Vec::new(),
            bitmap: Some(proto::Bitmap { height, width, walls: board.bitmap().to_vec().into() }),
            start: (start != Pose::default()).then(|| start.into()),
            goal: (goal != Cell::corner(height, width))
                .then_some(proto::Cell { row: goal.row, col: goal.col }),
            with_path,
            attempt: attempt.map(|attempt| proto::Attempt {
                moves: attempt.moves.iter().copied().map(number).collect(),
            }),
        }
    }
}

impl From<Stack> for proto::SolveStacksRequest {
    fn from(Stack { count, height, width, walls, starts, goals, with_path }: Stack) -> Self {
        let [walls, starts, goals] = [walls, starts, goals].map(Into::into);
        Self { count, height, width, walls, starts, goals, with_path }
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
    /// `with_path` says whether a path was asked for, since protobuf cannot tell an empty path from
    /// none.
    pub(crate) fn into_result(
        self,
        with_path: bool,
    ) -> Result<Result<Solution, Invalid>, Undecodable> {
        let (move_count, path) = match (self.outcome(), self.move_count) {
            (proto::Outcome::Solved, Some(move_count)) => {
                let moves: Option<Vec<_>> =
                    self.path.iter().map(|&number| Move::from_number(number as u64)).collect();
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

impl proto::SolveStacksResponse {
    /// `with_path` says for each row whether it asked for a path, and may be empty if none did.
    pub(crate) fn into_answers(
        self,
        with_path: impl Iterator<Item = bool>,
    ) -> Result<Answers, Undecodable> {
        let counts = self.move_counts.as_chunks().0.iter().map(|&count| i32::from_le_bytes(count));
        let mut answers = Answers { move_counts: counts.collect(), ..Answers::default() };
        if answers.move_counts.iter().min() < Some(&INVALID) && !answers.move_counts.is_empty() {
            return Err(Undecodable("an answer has no known outcome"));
        }
        let mut moves = &self.paths[..];
        for ((row, &count), with_path) in answers.move_counts.iter().enumerate().zip(with_path) {
            if let (Ok(length), true) = (usize::try_from(count), with_path) {
                let numbers =
                    moves.split_off(..length).ok_or(Undecodable("a path is cut short"))?;
                let path: Option<_> =
                    numbers.iter().map(|&number| Move::from_number(number.into())).collect();
                answers.paths.push((row, path.ok_or(Undecodable("a path holds an unknown move"))?));
            }
        }
        let mut reasons = self.invalid.into_iter();
        for (row, _) in
            answers.move_counts.iter().enumerate().filter(|&(_, &count)| count == INVALID)
        {
            let answer =
                reasons.next().filter(|answer| answer.index == self.first_index + row as u64);
            let invalid = answer.and_then(|answer| answer.into_result(false).ok()?.err());
            answers
                .invalid
                .push((row, invalid.ok_or(Undecodable("an invalid puzzle has no reason"))?));
        }
        Ok(answers)
    }
}

//! Notices boards in which 1 seems to mean free.

use super::record::{Finding, Record, Sink};
use crate::puzzle::{Cell, Reason};
use std::io;

const SAMPLE_BOARDS: u32 = 32;

/// The first boards that were read.
#[derive(Default)]
pub(super) struct FirstBoards {
    boards: u32,
    blocked: u32,
    /// The blocked boards that have walls under both cells of the start, and under the goal.
    fit_inverted: u32,
    is_judged: bool,
}

impl FirstBoards {
    #[inline]
    pub fn add(&mut self, record: &Record, sink: &mut Sink) -> io::Result<()> {
        if self.is_judged {
            return Ok(());
        }
        self.boards += 1;
        if let (Ok(board), Err((_, invalid))) = (&record.board, record.query())
            && invalid.reason == Reason::StartBlocked
        {
            let [first, second] = record.start.unwrap_or_default().cells();
            let goal = record.goal.unwrap_or(Cell::corner(board.height(), board.width()));
            self.blocked += 1;
            self.fit_inverted +=
                u32::from(![first, second, goal].iter().any(|&cell| board.is_free(cell)));
        }
        if self.boards == SAMPLE_BOARDS { self.judge(sink) } else { Ok(()) }
    }

    pub fn judge(&mut self, sink: &mut Sink) -> io::Result<()> {
        let Self { boards, blocked, fit_inverted, is_judged } = *self;
        let looks_inverted = !is_judged && 5 * blocked >= 4 * boards && 3 * fit_inverted > boards;
        self.is_judged |= looks_inverted || boards == SAMPLE_BOARDS;
        if looks_inverted { sink(Finding::OtherConvention) } else { Ok(()) }
    }
}

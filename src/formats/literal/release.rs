//! Decides when held records are passed on: once no later text can change them, or once they take
//! too much memory.

use super::held::too_late;
use super::parser::Parser;
use crate::formats::record::{Finding, Record};
use crate::puzzle::Invalid;
use std::io;

/// How much memory the records of a text, or of one value, may take while they are held.
const MOST_BYTES: usize = 16 << 20;

impl Parser<'_, '_, '_> {
    pub(super) fn pass_on(&mut self, record: Record<'static>) -> io::Result<()> {
        self.last_was_invalid = record.board.is_err();
        if self.held[1..].iter().all(|held| held.defaults.is_some()) {
            self.record_start = self.lexer.input.consumed;
        }
        self.hold(self.held.len() - 1, record)
    }

    fn hold(&mut self, level: usize, record: Record<'static>) -> io::Result<()> {
        let held = &mut self.held[level];
        held.has_overflowed = held.bytes > MOST_BYTES;
        if held.has_overflowed && level == 0 {
            self.release()?;
        } else if held.has_overflowed {
            let Some(defaults) = held.defaults.clone() else {
                self.refused = Some(Invalid::too_large("a record holds too many boards"));
                return Ok(());
            };
            for mut earlier in std::mem::take(&mut held.records) {
                earlier.inherit(&defaults);
                self.hold(level - 1, earlier)?;
            }
        }
        self.held[level].bytes += record.memory();
        self.held[level].records.push(record);
        Ok(())
    }

    /// Whether any record or error is waiting for `settle`.
    pub(super) fn is_holding(&self) -> bool {
        !self.held[0].records.is_empty() || self.program.refusal.is_some()
    }

    /// Passes on the records that are held for the whole text. They are made invalid if the text
    /// was refused.
    fn release(&mut self) -> io::Result<()> {
        for mut record in self.held[0].records.drain(..) {
            self.lexer.numbers.sides.apply(&mut record);
            match (&self.program.refusal, &record.board) {
                (Some((_, refusal)), Ok(_)) => record.board = Err(refusal.clone()),
                _ => self.program.has_answered |= record.board.is_ok(),
            }
            (self.sink)(Finding::Record(&mut record))?;
        }
        Ok(())
    }

    /// Call this when no later text can change the records so far. If the text was refused, but had
    /// no records or has already passed some on, the refusal becomes an invalid record of its own.
    pub(super) fn settle(&mut self) -> io::Result<()> {
        self.program.check_numbers(&mut self.lexer, None);
        let is_empty = self.held[0].records.is_empty();
        self.release()?;
        let is_late = std::mem::take(&mut self.program.has_answered);
        self.held[0].bytes = 0;
        let mut record = match self.program.refusal.take() {
            Some((line, refusal)) if is_late => too_late(line, &refusal.message),
            Some((line, refusal)) if is_empty => Record::malformed(line, refusal.message),
            _ => return Ok(()),
        };
        (self.sink)(Finding::Record(&mut record))
    }
}

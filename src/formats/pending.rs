//! Keeps records back while later text may still change them: a goal may follow its board, and so
//! may `.T`.
//!
//! Memory is bounded, and a pipe's records must not wait for its next ones. So a change may come
//! too late, and is then an invalid record of its own.

use super::ends::{End, Mention, Outside, Statement};
use super::flat::{Side, Sides};
use super::record::{Finding, Record, Sink};
use super::unused;
use crate::puzzle::Invalid;
use std::cell::RefCell;
use std::io;

/// How much is kept back, besides the latest record.
const MOST_BYTES: usize = 4 << 20;

/// Where a reader of text puts what it finds. The input shares it, to release all before a wait.
pub(super) struct Pending<'a, 'b>(RefCell<State<'a, 'b>>);

struct State<'a, 'b> {
    sink: &'a mut Sink<'b>,
    /// An error of the sink's that the reader has yet to hear of.
    error: Option<io::Error>,
    held: Vec<Held>,
    bytes: usize,
    has_overflowed: bool,
    /// How many records have come, and how many of those were released.
    count: u64,
    released: u64,
    outside: Outside,
    sides: Sides,
    /// Which ends a flag replaces in every record.
    is_replaced: [bool; 2],
    /// For each end, the number and the size of the latest board that was released without one.
    latest_with_usual: [Option<(u64, (u32, u32))>; 2],
}

enum Held {
    Record(Record<'static>),
    Warning(u64, String),
}

impl<'a, 'b> Pending<'a, 'b> {
    pub fn new(sink: &'a mut Sink<'b>, is_replaced: [bool; 2]) -> Self {
        let (error, held, outside, sides, latest_with_usual) = Default::default();
        let (bytes, has_overflowed, count, released) = Default::default();
        Self(RefCell::new(State {
            sink,
            error,
            held,
            bytes,
            has_overflowed,
            count,
            released,
            outside,
            sides,
            is_replaced,
            latest_with_usual,
        }))
    }

    /// How many records have come.
    pub fn count(&self) -> u64 {
        self.0.borrow().count
    }

    /// Takes a record that only a statement could change. Those are rare, so past the beginning of
    /// an input it is passed on at once, with no copy.
    #[inline]
    pub fn push(&self, record: &mut Record) -> io::Result<()> {
        let state = &mut *self.0.borrow_mut();
        if !state.has_overflowed {
            return state.hold(Held::Record(record.take()));
        }
        if !state.held.is_empty() || state.error.is_some() {
            state.release()?;
        }
        state.count += 1;
        state.pass_on(record)
    }

    /// Takes a record that is a part of something larger, whose rest may change it.
    pub fn hold(&self, record: Record<'static>) -> io::Result<()> {
        self.0.borrow_mut().hold(Held::Record(record))
    }

    pub fn warn(&self, line: u64, warning: String) -> io::Result<()> {
        self.0.borrow_mut().hold(Held::Warning(line, warning))
    }

    /// Changes the records from number `first` on. Returns whether they were all still here.
    pub fn amend(&self, first: u64, change: impl FnMut(&mut Record<'static>)) -> bool {
        let state = &mut *self.0.borrow_mut();
        let latest_first = state.held.iter_mut().rev().filter_map(|held| match held {
            Held::Record(record) => Some(record),
            Held::Warning(..) => None,
        });
        latest_first.take(state.count.saturating_sub(first) as usize).for_each(change);
        state.released <= first
    }

    /// Whether a board from number `first` on has been released to be solved with its usual end.
    pub fn has_released_with_usual(&self, end: End, first: u64) -> bool {
        self.0.borrow().latest_with_usual[end as usize].is_some_and(|(index, _)| index >= first)
    }

    /// Takes what stands outside any record. Returns whether any of it gives an end or a size.
    pub fn state(&self, line: u64, statements: &[Statement], is_in_code: bool) -> io::Result<bool> {
        let (state, mut matters) = (&mut *self.0.borrow_mut(), false);
        for statement in statements {
            if let Some(mention) = Mention::of_statement(statement) {
                state.mention(line, mention, is_in_code)?;
                matters = true;
            } else if let Some(side) = Side::named(&statement.name) {
                matters |= state.sides.add_written(side, &statement.value);
            }
        }
        Ok(matters)
    }

    /// Passes on all that is held.
    pub fn release(&self) -> io::Result<()> {
        self.0.borrow_mut().release()
    }

    /// Likewise, for the input. Returns whether to read on; if not, the next call has the error.
    pub fn release_before_waiting(&self) -> bool {
        let state = &mut *self.0.borrow_mut();
        state.error = state.release().err();
        state.error.is_none()
    }
}

impl State<'_, '_> {
    fn hold(&mut self, held: Held) -> io::Result<()> {
        if self.bytes > MOST_BYTES || self.error.is_some() {
            self.has_overflowed = true;
            self.release()?;
        }
        self.bytes += size_of::<Held>();
        match &held {
            Held::Record(record) => {
                (self.count, self.bytes) = (self.count + 1, self.bytes + record.heap_bytes())
            }
            Held::Warning(_, warning) => self.bytes += warning.len(),
        }
        self.held.push(held);
        Ok(())
    }

    fn release(&mut self) -> io::Result<()> {
        self.error.take().map_or(Ok(()), Err)?;
        let mut held = std::mem::take(&mut self.held);
        for one in held.drain(..) {
            match one {
                Held::Record(mut record) => self.pass_on(&mut record),
                Held::Warning(line, warning) => (self.sink)(Finding::Warning(line, warning)),
            }?;
        }
        (self.held, self.bytes) = (held, 0);
        Ok(())
    }

    #[inline]
    fn pass_on(&mut self, record: &mut Record) -> io::Result<()> {
        let index = self.released;
        self.released += 1;
        self.sides.apply(record);
        for end in End::BOTH {
            if let Some(size) =
                record.size().filter(|_| !record.gives(end) && !self.is_replaced[end as usize])
            {
                match (!self.outside.is_empty())
                    .then(|| self.outside.refusal(end, size, index, self.count))
                    .flatten()
                {
                    Some(refusal) => record.set_end(end, Err(refusal.clone())),
                    None => self.latest_with_usual[end as usize] = Some((index, size)),
                }
            }
        }
        (self.sink)(Finding::Record(record))
    }

    fn mention(&mut self, line: u64, mention: Mention, is_in_code: bool) -> io::Result<()> {
        if mention.is_start_from_one() {
            return self.hold(Held::Warning(line, unused::POSE.into()));
        }
        self.outside.add(line, mention, is_in_code);
        for end in End::BOTH {
            if let Some((_, size)) = self.latest_with_usual[end as usize]
                && let Some(refusal) = self.outside.latest_refusal(end, size)
            {
                let record = too_late(line, refusal);
                self.latest_with_usual[end as usize] = None;
                self.hold(Held::Record(record))?;
            }
        }
        Ok(())
    }
}

/// The one record that `read` finds in some text, if it finds anything.
pub(super) fn only_record(
    read: impl FnOnce(&Pending) -> io::Result<()>,
) -> Option<Record<'static>> {
    let mut only = None;
    let mut keep = |finding: Finding| {
        only = Some(match (finding, &only) {
            (Finding::Record(record), None) => record.take(),
            _ => Record::malformed(0, "the text holds several boards, or a line that is no row"),
        });
        Ok(())
    };
    let found = Pending::new(&mut keep, [false; 2]);
    // Only the sink could make these fail.
    _ = read(&found).and_then(|()| found.release());
    drop(found);
    only
}

/// Stands for what should have changed boards that were already released.
pub(super) fn too_late(line: u64, fault: &Invalid) -> Record<'static> {
    Record::malformed(
        line,
        format!("earlier boards were answered before this was seen, so wrongly: {fault}"),
    )
}

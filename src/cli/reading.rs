//! `solve`'s reading thread. It gathers records into batches, and notes where each record came
//! from.

use super::TOO_MANY_THREADS;
use super::inputs::{self, Found, InputArgs};
use super::output::Origin;
use super::resume::{Checksum, PuzzleDigest, WholeInput};
use crate::batch::BATCH_BYTES;
use crate::engine::Gatherer;
use crate::formats::{KeptField, Place, Reader, Record};
use crate::puzzle::{Cell, Pose};
use anyhow::{Context, Result};
use indicatif::ProgressBar;
use std::io;
use std::path::Path;
use std::sync::Arc;

/// A message from the reading thread, which takes its place in order between two records.
pub(super) enum Remark {
    /// An input could not be read to its end.
    Unreadable(String),
    Warning(String),
    /// The input has ended, and the previous row was its last record.
    Ended(WholeInput),
}

/// Where a batch's rows came from. It goes with the batch to the writing thread.
#[derive(Default)]
pub(super) struct Sources {
    details: Vec<Details>,
    rows: Vec<RowSource>,
    /// The kept fields of all rows, and the memory that they take.
    kept: Vec<KeptField>,
    kept_bytes: usize,
    /// A remark that follows the batch's last row.
    pub remark: Option<Remark>,
}

/// Where one row came from. It is kept small, since with tiny boards passing it to another thread
/// can cost more than the search.
struct RowSource {
    /// The number of its line, or of its element in an array.
    number: u64,
    digest: u64,
    details: u32,
    /// Where its kept fields end.
    kept_end: u32,
}

/// What consecutive rows usually have in common.
struct Details {
    file: Arc<str>,
    is_line: bool,
    size: Option<(u32, u32)>,
    ends: Option<(Pose, Cell)>,
    note: Option<String>,
}

impl Sources {
    pub fn len(&self) -> usize {
        self.rows.len()
    }

    #[inline]
    pub fn kept(&self, row: usize) -> &[KeptField] {
        let start = row.checked_sub(1).map_or(0, |before| self.rows[before].kept_end);
        &self.kept[start as usize..self.rows[row].kept_end as usize]
    }

    /// The `PuzzleDigest` of all records up to this row.
    pub fn digest(&self, row: usize) -> u64 {
        self.rows[row].digest
    }

    #[inline]
    pub fn origin(&self, row: usize) -> Origin<'_> {
        let RowSource { number, details, .. } = self.rows[row];
        let Details { file, is_line, size, ends, note } = &self.details[details as usize];
        let place = if *is_line { Place::Line(number) } else { Place::Element(number) };
        Origin { file, place, size: *size, ends: ends.as_ref(), note: note.as_deref() }
    }
}

fn flush_if(is_due: bool, gatherer: &mut Gatherer<Sources>) -> io::Result<()> {
    if is_due {
        gatherer.flush();
    }
    if gatherer.is_wanted() { Ok(()) } else { Err(io::ErrorKind::BrokenPipe.into()) }
}

#[inline]
fn add_record(
    gatherer: &mut Gatherer<Sources>,
    file: &Arc<str>,
    record: &mut Record,
    digest: u64,
) -> io::Result<()> {
    let mut keeps_enough = false;
    let is_full = gatherer.add(|batch, Sources { details, rows, kept, kept_bytes, .. }| {
        match record.query() {
            Ok(query) => batch.push_on(record.shared_board(), record.id.as_bytes(), Ok(query)),
            Err((id, invalid)) => batch.push(id.as_bytes(), Err(invalid)),
        }
        if !record.kept.is_empty() {
            *kept_bytes += record.kept_bytes();
            kept.append(&mut record.kept);
            keeps_enough = *kept_bytes >= BATCH_BYTES;
        }
        let (Place::Line(number) | Place::Element(number)) = record.place;
        let (is_line, size, ends) =
            (matches!(record.place, Place::Line(_)), record.size(), record.shown_ends());
        let is_same = |last: &Details| {
            Arc::ptr_eq(&last.file, file)
                && (last.size, last.ends, &last.note) == (size, ends, &record.note)
        };
        if !details.last().is_some_and(|last| is_same(last) && last.is_line == is_line) {
            details.push(Details {
                file: Arc::clone(file),
                is_line,
                size,
                ends,
                note: record.note.take(),
            });
        }
        let (details, kept_end) = (details.len() as u32 - 1, kept.len() as u32);
        rows.push(RowSource { number, digest, details, kept_end });
    });
    flush_if(is_full || keeps_enough, gatherer)
}

fn add_remark(gatherer: &mut Gatherer<Sources>, remark: Remark) -> io::Result<()> {
    gatherer.add(|_, sources| sources.remark = Some(remark));
    flush_if(true, gatherer)
}

pub(super) struct Reading {
    pub args: InputArgs,
    pub reader: Reader,
    pub with_path: bool,
    /// Set if the output can be resumed. It also knows which records an earlier run has answered.
    pub digest: Option<PuzzleDigest>,
    pub gatherer: Gatherer<Sources>,
    pub progress: ProgressBar,
}

impl Reading {
    /// Reads every input. An input that cannot be read does not affect the others.
    pub fn read_all(mut self) -> Result<()> {
        let mut unseen_names = Vec::from_iter(0..self.reader.keep.len());
        for path in self.args.paths() {
            let context =
                self.digest.as_ref().and_then(|digest| digest.context(&path, &self.reader));
            let answered = self.digest.as_mut().zip(context);
            match answered.and_then(|(digest, context)| digest.pass_over(&path, context)) {
                Some(checksum) => {
                    self.progress.inc(checksum.bytes);
                    // This input had an answer, so `--skip` is used up. The earlier run has printed
                    // its warnings.
                    (self.reader.skip, self.reader.has_records) = (0, true);
                    unseen_names.clear();
                }
                None => self.read(&path, context, &mut unseen_names)?,
            }
        }
        let Self { args, reader, digest, mut gatherer, .. } = self;
        args.ensure_any_record(&reader)?;
        digest.map_or(Ok(()), PuzzleDigest::finish)?;
        for name in unseen_names.into_iter().map(|name| &reader.keep[name]) {
            add_remark(&mut gatherer, Remark::Warning(format!("no record has {name:?} to keep")))?;
        }
        if let more @ 1.. = reader.skip {
            let warning = format!("--skip is {more} past the end of the input");
            add_remark(&mut gatherer, Remark::Warning(warning))?;
        }
        Ok(())
    }

    /// `unseen_names` are the kept names that no record has had yet.
    fn read(
        &mut self,
        path: &Path,
        context: Option<u64>,
        unseen_names: &mut Vec<usize>,
    ) -> Result<()> {
        let Self { args, reader, with_path, digest, gatherer, progress } = self;
        // This comes before opening, since opening a named pipe can wait too.
        gatherer.set_may_pause(path == "-" || !path.is_file()).context(TOO_MANY_THREADS)?;
        let mut whole =
            context.map(|context| WholeInput { context, checksum: Checksum::default() });
        let inspect = |bytes: &[u8]| {
            progress.inc(bytes.len() as u64);
            whole.iter_mut().for_each(|whole| whole.checksum.add(bytes));
        };
        let (mut has_new_rows, mut cannot_resume) = (false, None);
        let read = args.read(reader, path, inspect, |found| match found {
            Found::Record(file, record) => {
                record.with_path |= *with_path;
                unseen_names.retain(|&name| record.kept.iter().all(|field| field.name != name));
                match digest.as_mut().map_or(Ok(Some(0)), |digest| digest.add(record)) {
                    Ok(Some(digest)) => {
                        has_new_rows = true;
                        add_record(gatherer, file, record, digest)
                    }
                    Ok(None) => Ok(()),
                    Err(error) => {
                        cannot_resume = Some(error);
                        Err(io::ErrorKind::Other.into())
                    }
                }
            }
            Found::Warning(warning) => add_remark(gatherer, Remark::Warning(warning)),
        });
        cannot_resume.map_or(Ok(()), Err)?;
        let remark = match read {
            Err(error) => {
                Some(Remark::Unreadable(format!("{}: {error}", inputs::display_name(path))))
            }
            // A scenario is never recorded as a whole input, since its records also depend on its
            // maps.
            Ok(()) => whole.filter(|_| has_new_rows && !reader.has_scenarios).map(Remark::Ended),
        };
        Ok(remark.map_or(Ok(()), |remark| add_remark(gatherer, remark))?)
    }
}

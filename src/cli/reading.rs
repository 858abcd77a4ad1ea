//! `solve`'s reading thread: gathers records into batches, each with what its answers will say of
//! where they came from.

use super::TOO_MANY_THREADS;
use super::inputs::{self, Found, InputArgs};
use super::output::Origin;
use super::resume::PuzzleDigest;
use crate::batch::BATCH_BYTES;
use crate::engine::Gatherer;
use crate::formats::{KeptField, Place, Reader, Record};
use crate::puzzle::{Cell, Pose};
use anyhow::Context;
use indicatif::ProgressBar;
use std::io;
use std::sync::Arc;

/// What the reader says between two records.
pub(super) enum Remark {
    /// An input could not be read to its end.
    Unreadable(String),
    Warning(String),
}

/// What goes with a batch to the writing thread.
#[derive(Default)]
pub(super) struct Sources {
    files: Vec<Arc<str>>,
    rows: Vec<RowSource>,
    /// The kept fields of all rows, and the memory that they take.
    kept: Vec<KeptField>,
    kept_bytes: usize,
    /// It follows the last row.
    pub remark: Option<Remark>,
}

struct RowSource {
    file: u32,
    /// Where its kept fields end.
    kept_end: u32,
    place: Place,
    size: Option<(u32, u32)>,
    ends: Option<(Pose, Cell)>,
    note: Option<Box<str>>,
    digest: u64,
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
        let RowSource { file, place, size, ends, note, .. } = &self.rows[row];
        Origin {
            file: &self.files[*file as usize],
            place: *place,
            size: *size,
            ends: ends.as_ref(),
            note: note.as_deref(),
        }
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
    let is_full = gatherer.add(|batch, Sources { files, rows, kept, kept_bytes, .. }| {
        match record.query() {
            Ok(query) => batch.push_on(record.shared_board(), record.id.as_bytes(), Ok(query)),
            Err((id, invalid)) => batch.push(id.as_bytes(), Err(invalid)),
        }
        if !files.last().is_some_and(|last| Arc::ptr_eq(last, file)) {
            files.push(Arc::clone(file));
        }
        if !record.kept.is_empty() {
            *kept_bytes += record.kept_bytes();
            kept.append(&mut record.kept);
            keeps_enough = *kept_bytes >= BATCH_BYTES;
        }
        let (size, ends, note) =
            (record.size(), record.shown_ends(), record.note.take().map(Into::into));
        rows.push(RowSource {
            file: files.len() as u32 - 1,
            kept_end: kept.len() as u32,
            place: record.place,
            size,
            ends,
            note,
            digest,
        });
    });
    flush_if(is_full || keeps_enough, gatherer)
}

fn add_remark(gatherer: &mut Gatherer<Sources>, remark: Remark) -> io::Result<()> {
    gatherer.add(|_, sources| sources.remark = Some(remark));
    flush_if(true, gatherer)
}

/// Reads every input. One that cannot be read costs the others nothing. An output that can be
/// resumed needs the `digest`, which also tells the records that an earlier run has answered.
pub(super) fn read_all(
    args: &InputArgs,
    mut reader: Reader,
    with_path: bool,
    mut digest: Option<PuzzleDigest>,
    mut gatherer: Gatherer<Sources>,
    progress: &ProgressBar,
) -> anyhow::Result<()> {
    let mut unseen_names = Vec::from_iter(0..reader.keep.len());
    for path in args.paths() {
        // Opening a named pipe waits too.
        gatherer.set_may_pause(*path == *"-" || !path.is_file()).context(TOO_MANY_THREADS)?;
        let mut cannot_resume = None;
        let read = args.read(&mut reader, &path, progress, |found| match found {
            Found::Record(file, record) => {
                record.with_path |= with_path;
                unseen_names.retain(|&name| record.kept.iter().all(|field| field.name != name));
                match digest.as_mut().map_or(Ok(Some(0)), |digest| digest.add(record)) {
                    Ok(Some(digest)) => add_record(&mut gatherer, file, record, digest),
                    Ok(None) => Ok(()),
                    Err(error) => {
                        cannot_resume = Some(error);
                        Err(io::ErrorKind::Other.into())
                    }
                }
            }
            Found::Warning(warning) => add_remark(&mut gatherer, Remark::Warning(warning)),
        });
        cannot_resume.map_or(Ok(()), Err)?;
        if let Err(error) = read {
            add_remark(
                &mut gatherer,
                Remark::Unreadable(format!("{}: {error}", inputs::display_name(&path))),
            )?;
        }
    }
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

//! `solve`'s writing thread. It takes the job's answers in order, and writes each with the place
//! that its record came from.

use super::output::{AnswerWriter, Entry};
use super::progress::Progress;
use super::reading::{Remark, Sources};
use super::resume::{AnswerOutput, Journal};
use super::{Ending, tell};
use crate::batch::Batch;
use crate::engine::{Answered, Job, JobError, wait};
use crate::search::Answers;
use anyhow::{Context, Result};
use tokio_stream::StreamExt;

pub(super) struct Writing {
    writer: AnswerWriter,
    out: AnswerOutput,
    progress: Progress,
    ending: Ending,
    /// The sources of the current batch, and how many of its rows have been written.
    sources: Sources,
    written: usize,
}

impl Writing {
    pub fn new(writer: AnswerWriter, out: AnswerOutput, progress: Progress) -> Self {
        Self {
            writer,
            out,
            progress,
            ending: Ending::Done,
            sources: Sources::default(),
            written: 0,
        }
    }

    pub fn answered(&self) -> u64 {
        self.progress.answers.total()
    }

    /// Returns the error that stopped the job, if one did.
    pub fn write_all(&mut self, job: &mut Job<Sources>) -> Result<Option<JobError>> {
        loop {
            self.out.checkpoint_if_due();
            // The wait has a timeout, so that answers written before a pause get their checkpoint.
            let Some(next) = wait(job.next(), Some(Journal::INTERVAL)) else { continue };
            let Some(Answered { rows, answers, tag, error }) = next else { return Ok(None) };
            if let Some(sources) = tag {
                (self.sources, self.written) = (sources, 0);
            }
            if !rows.is_empty() {
                self.write(&rows, answers)?;
            }
            if error.is_some() {
                self.out.checkpoint(None);
                return Ok(error);
            }
            let is_last = self.written == self.sources.len();
            match self.sources.remark.take_if(|_| is_last) {
                Some(Remark::Warning(warning)) => self.progress.warn(warning),
                Some(Remark::Unreadable(cause)) => {
                    self.progress.bar.suspend(|| tell(format_args!("error: {cause}")));
                    self.ending = Ending::Unfinished;
                }
                Some(Remark::Ended(input)) => self.out.checkpoint(Some(input)),
                None => {}
            }
        }
    }

    fn write(&mut self, rows: &Batch, answers: Answers) -> Result<()> {
        const CANNOT_WRITE: &str = "cannot write the answers";
        let Self { writer, out, progress, sources, written, .. } = self;
        let has_worker_refusals = answers.invalid.iter().any(|&(row, _)| rows.get(row).is_ok());
        for (row, answer) in answers.into_iter().enumerate() {
            let (origin, found) = (sources.origin(*written + row), answer.as_ref());
            progress.count(&origin, found);
            let query = writer.with_poses.then(|| rows.get(row).ok()).flatten();
            let start = query.map(|query| query.puzzle.start()).unwrap_or_default();
            let (id, kept) = (str::from_utf8(rows.id(row))?, sources.kept(*written + row));
            let entry = Entry { origin, id, found, start, kept };
            if out.has_unchecked_tail() {
                out.compare(&writer.opening(&entry))?;
            }
            let send = &mut |bytes: &[u8]| progress.while_writing(|| out.write(bytes));
            writer.write(&entry, send).context(CANNOT_WRITE)?;
        }
        let send = &mut |bytes: &[u8]| progress.while_writing(|| out.write(bytes));
        writer.flush(send).context(CANNOT_WRITE)?;
        *written += rows.len();
        out.reach(progress.answers, sources.digest(*written - 1), has_worker_refusals);
        Ok(())
    }

    /// Call this after the last answer.
    pub fn finish(mut self) -> Result<Ending> {
        self.out.finish()?;
        self.progress.finish();
        let has_invalid = self.progress.answers.invalid > 0;
        Ok(self.ending.max(if has_invalid { Ending::SomeInvalid } else { Ending::Done }))
    }
}

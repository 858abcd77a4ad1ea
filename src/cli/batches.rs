//! `solve`'s reading thread: gathers records into batches, and starts on each.

use super::inputs::{self, Checked, InputArgs};
use crate::client::{self, BatchResult, Client};
use crate::formats::Origin;
use crate::pool::{Caller, Failed, Pool};
use crate::puzzle::{Answer, Outcome, Task};
use crate::search::Query;
use anyhow::Result;
use indicatif::ProgressBar;
use std::cell::RefCell;
use std::io::{self, Read};
use std::path::Path;
use std::sync::mpsc::SyncSender;
use tokio::runtime::Handle;

/// Smaller than a batch for a worker, since here nothing splits it among the cores.
const LOCAL_BATCH_BYTES: usize = 128 << 10;
/// What an invalid record counts for in a batch.
const INVALID_WEIGHT: usize = 256;

/// Where puzzles are solved.
pub(super) enum Backend {
    Local { caller: Caller, pool: Pool },
    Remote { client: Client, runtime: Handle },
}

/// Waits for a batch's answers.
pub(super) type Pending = Box<dyn FnOnce() -> Result<BatchResult> + Send>;

impl Backend {
    /// How many batches to keep under way.
    pub fn depth(&self) -> usize {
        match self {
            Self::Local { pool, .. } => pool.depth(),
            Self::Remote { client, .. } => client.streams(),
        }
    }

    fn batch_bytes(&self) -> usize {
        match self {
            Self::Local { .. } => LOCAL_BATCH_BYTES,
            Self::Remote { .. } => client::BATCH_BYTES,
        }
    }

    fn start(&self, tasks: Vec<Task>) -> Pending {
        match self {
            Self::Local { caller, .. } => {
                let ticket = caller.submit(move |solver, stop| {
                    let queries: Vec<_> = tasks.iter().map(Query::from).collect();
                    let solutions = solver.solve_batch(&queries, stop).ok()?;
                    let answers =
                        solutions.zip(tasks).map(|(found, task)| found.into_answer(task.id));
                    Some(answers.collect())
                });
                Box::new(|| Ok((ticket.blocking_recv().ok().flatten().ok_or(Failed)?, Ok(()))))
            }
            Self::Remote { client, runtime } => {
                let _inside = runtime.enter();
                let (batch, runtime) = (client.start(tasks), runtime.clone());
                Box::new(move || Ok(runtime.block_on(batch)?))
            }
        }
    }
}

/// What the reading thread tells the writing one, in order.
pub(super) enum Event {
    /// Each record's origin, with its answer if it was refused here; and the others' answers.
    Batch(Vec<(Origin, Option<Answer>)>, Pending),
    /// An input could not be read to its end.
    Unreadable(String),
}

struct Batcher<'a> {
    backend: &'a Backend,
    events: SyncSender<Event>,
    origins: Vec<(Origin, Option<Answer>)>,
    tasks: Vec<Task>,
    weight: usize,
    /// Whether the writer has gone.
    stopped: bool,
}

impl Batcher<'_> {
    fn push(&mut self, origin: Origin, checked: Checked) -> io::Result<()> {
        let refused = match checked {
            Ok(task) => {
                self.weight += task.weight();
                self.tasks.push(task);
                None
            }
            Err((id, invalid)) => {
                self.weight += INVALID_WEIGHT;
                Some(Answer { id, outcome: Outcome::Invalid(invalid), verdict: None })
            }
        };
        self.origins.push((origin, refused));
        if self.weight >= self.backend.batch_bytes() { self.flush() } else { Ok(()) }
    }

    fn flush(&mut self) -> io::Result<()> {
        if !self.origins.is_empty() {
            self.weight = 0;
            let pending = self.backend.start(std::mem::take(&mut self.tasks));
            self.stopped |=
                self.events.send(Event::Batch(std::mem::take(&mut self.origins), pending)).is_err();
        }
        if self.stopped { Err(io::ErrorKind::BrokenPipe.into()) } else { Ok(()) }
    }
}

/// Sends what has been gathered before any read that may wait, so that no answer waits for more
/// input.
struct FlushingReader<'a, 'b> {
    source: inputs::Source,
    batcher: &'a RefCell<Batcher<'b>>,
    progress: &'a ProgressBar,
}

impl Read for FlushingReader<'_, '_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.source.regular_file.is_none() {
            self.batcher.borrow_mut().flush()?;
        }
        let count = self.source.reader.read(buffer)?;
        self.progress.inc(count as u64);
        Ok(count)
    }
}

/// Reads every input. One that cannot be read costs the others nothing.
pub(super) fn read_all(
    args: &InputArgs,
    with_path: bool,
    backend: &Backend,
    events: SyncSender<Event>,
    progress: &ProgressBar,
) {
    let batcher = RefCell::new(Batcher {
        backend,
        events,
        origins: Vec::new(),
        tasks: Vec::new(),
        weight: 0,
        stopped: false,
    });
    let read = |path: &Path| {
        // Opening a named pipe waits too.
        if !path.is_file() {
            batcher.borrow_mut().flush()?;
        }
        let source = inputs::open(path)?;
        let (name, regular_file) = (source.name.clone(), source.regular_file.clone());
        let reader = FlushingReader { source, batcher: &batcher, progress };
        args.read(&name, reader, regular_file.as_deref(), |origin, checked| {
            let checked =
                checked.map(|task| Task { with_path: task.with_path || with_path, ..task });
            batcher.borrow_mut().push(origin, checked)
        })
    };
    for path in args.paths() {
        if let Err(error) = read(&path) {
            let mut batcher = batcher.borrow_mut();
            let event = Event::Unreadable(format!("{}: {error}", inputs::display_name(&path)));
            if batcher.flush().is_err() || batcher.events.send(event).is_err() {
                return;
            }
        }
    }
    let _ = batcher.into_inner().flush();
}

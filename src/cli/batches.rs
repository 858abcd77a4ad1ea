//! `solve`'s reading thread: gathers records into batches, and starts on each.

use super::inputs::{self, InputArgs};
use crate::client::{self, Client, ClientError, Tasks, Window};
use crate::formats::{Found, Origin, Place, Reader, Record};
use crate::pool::{Caller, Failed, Pool};
use crate::puzzle::{Cell, Invalid, Pose};
use crate::search::Solution;
use crate::task_list::TaskList;
use anyhow::Result;
use indicatif::ProgressBar;
use std::cell::RefCell;
use std::io::{self, Read};
use std::path::Path;
use std::sync::Arc;
use std::sync::mpsc::SyncSender;
use tokio::runtime::Handle;

/// Smaller than a batch for a worker, since here nothing splits it among the cores.
const LOCAL_BATCH_BYTES: usize = 384 << 10;
/// What a refusal or a note counts for in a batch.
const REMARK_WEIGHT: usize = 256;

/// Where puzzles are solved.
pub(super) enum Backend {
    Local { caller: Caller, pool: Pool },
    Remote { client: Client, window: RefCell<Window>, runtime: Handle },
}

/// What became of a batch's tasks, in order. It ends early only beside an error.
type Results = Box<dyn Iterator<Item = Result<Solution, Invalid>>>;
/// Waits for those.
type Pending = Box<dyn FnOnce() -> Result<(Results, Result<(), ClientError>)> + Send>;

impl Backend {
    /// How many batches may wait for the writer. For workers, the window sets the real bound.
    pub fn depth(&self) -> usize {
        match self {
            Self::Local { pool, .. } => pool.depth(),
            Self::Remote { .. } => client::MOST_STREAMS,
        }
    }

    fn batch_bytes(&self) -> usize {
        match self {
            Self::Local { .. } => LOCAL_BATCH_BYTES,
            Self::Remote { .. } => client::BATCH_BYTES,
        }
    }

    fn start(&self, tasks: Arc<TaskList>) -> Pending {
        match self {
            Self::Local { caller, .. } => {
                let ticket =
                    caller.submit(move |solver, stop| solver.solve_batch(&tasks.queries(), stop));
                Box::new(|| {
                    let solutions = ticket.blocking_recv().map_err(|_| Failed)??;
                    Ok((Box::new(solutions.map(Ok)), Ok(())))
                })
            }
            Self::Remote { client, window, runtime } => {
                let place = runtime.block_on(window.borrow_mut().enter());
                let _inside = runtime.enter();
                let (batch, runtime) = (client.start(Tasks::List(tasks)), runtime.clone());
                Box::new(move || {
                    let (results, ended) = runtime.block_on(batch)?;
                    drop(place);
                    Ok((Box::new(results.into_iter()), ended))
                })
            }
        }
    }
}

/// What the reading thread tells the writing one, in order.
pub(super) enum Event {
    Batch(Batch),
    /// An input could not be read to its end.
    Unreadable(String),
    Warning(String),
}

pub(super) struct Batch {
    rows: Rows,
    tasks: Arc<TaskList>,
    pending: Pending,
}

/// A row for each record of a batch, whether it became a task or was refused here.
#[derive(Default)]
struct Rows {
    files: Vec<Arc<str>>,
    rows: Vec<Row>,
}

struct Row {
    file: usize,
    place: Place,
    size: Option<(u32, u32)>,
    remarks: Option<Box<Remarks>>,
}

/// What few rows have.
struct Remarks {
    note: Option<String>,
    ends: Option<(Pose, Cell)>,
    /// The record's id, and why it is no task.
    refusal: Option<(String, Invalid)>,
}

impl Batch {
    /// Waits for the answers, and visits each with its origin and its id. The inner error says
    /// why the rest have none.
    pub fn each_answer(
        self,
        mut visit: impl FnMut(&Origin, &str, Result<&Solution, &Invalid>),
    ) -> Result<Result<(), ClientError>> {
        let (mut results, ended) = (self.pending)()?;
        let mut task = 0;
        for &Row { file, place, size, ref remarks } in &self.rows.rows {
            let note = remarks.as_ref().and_then(|remarks| remarks.note.as_deref());
            let ends = remarks.as_ref().and_then(|remarks| remarks.ends.as_ref());
            let origin = Origin { file: &self.rows.files[file], place, size, ends, note };
            if let Some((id, invalid)) =
                remarks.as_ref().and_then(|remarks| remarks.refusal.as_ref())
            {
                visit(&origin, id, Err(invalid));
            } else {
                let Some(result) = results.next() else { break };
                visit(&origin, self.tasks.id(task), result.as_ref());
                task += 1;
            }
        }
        Ok(ended)
    }
}

struct Batcher<'a> {
    backend: &'a Backend,
    events: SyncSender<Event>,
    rows: Rows,
    tasks: TaskList,
    remarks_weight: usize,
    /// Whether the writer has gone.
    stopped: bool,
}

impl Batcher<'_> {
    fn push(&mut self, file: &Arc<str>, record: &Record) -> io::Result<()> {
        let checked = record.query().map(|query| self.tasks.push(&record.id, query));
        let refusal = checked.err().map(|(id, invalid)| (id.to_owned(), invalid));
        let (has_words, ends) = (refusal.is_some() || record.note.is_some(), record.shown_ends());
        self.remarks_weight += if has_words { REMARK_WEIGHT } else { 0 };
        let remarks = (has_words || ends.is_some())
            .then(|| Box::new(Remarks { note: record.note.clone(), ends, refusal }));
        let Rows { files, rows } = &mut self.rows;
        if !files.last().is_some_and(|last| Arc::ptr_eq(last, file)) {
            files.push(Arc::clone(file));
        }
        rows.push(Row { file: files.len() - 1, place: record.place, size: record.size(), remarks });
        let is_full = self.tasks.weight() + self.remarks_weight >= self.backend.batch_bytes();
        if is_full { self.flush() } else { Ok(()) }
    }

    /// Sends an event after the records before it.
    fn send(&mut self, event: Event) -> io::Result<()> {
        self.flush()?;
        self.events.send(event).map_err(|_| io::ErrorKind::BrokenPipe.into())
    }

    fn flush(&mut self) -> io::Result<()> {
        if !self.rows.rows.is_empty() {
            let next_rows =
                Rows { files: Vec::new(), rows: Vec::with_capacity(self.rows.rows.len()) };
            let next_tasks = self.tasks.successor();
            let rows = std::mem::replace(&mut self.rows, next_rows);
            let tasks = Arc::new(std::mem::replace(&mut self.tasks, next_tasks));
            self.remarks_weight = 0;
            let pending = self.backend.start(Arc::clone(&tasks));
            self.stopped |= self.events.send(Event::Batch(Batch { rows, tasks, pending })).is_err();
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
    mut reader: Reader,
    with_path: bool,
    backend: &Backend,
    events: SyncSender<Event>,
    progress: &ProgressBar,
) {
    let batcher = RefCell::new(Batcher {
        backend,
        events,
        rows: Rows::default(),
        tasks: TaskList::default(),
        remarks_weight: 0,
        stopped: false,
    });
    let mut read = |path: &Path| {
        // Opening a named pipe waits too.
        if !path.is_file() {
            batcher.borrow_mut().flush()?;
        }
        let source = inputs::open(path)?;
        let (name, regular_file) = (source.name.clone(), source.regular_file.clone());
        let source = FlushingReader { source, batcher: &batcher, progress };
        reader.read(source, inputs::files(regular_file.as_deref()), &mut |found| {
            let mut batcher = batcher.borrow_mut();
            match found {
                Found::Record(record) => {
                    record.with_path |= with_path;
                    batcher.push(&name, record)
                }
                Found::Warning(line, doubt) => {
                    batcher.send(Event::Warning(format!("{name}:{line}: {doubt}")))
                }
                Found::OtherConvention => {
                    batcher.send(Event::Warning(inputs::OTHER_CONVENTION.into()))
                }
            }
        })
    };
    for path in args.paths() {
        if let Err(error) = read(&path) {
            let event = Event::Unreadable(format!("{}: {error}", inputs::display_name(&path)));
            if batcher.borrow_mut().send(event).is_err() {
                return;
            }
        }
    }
    let mut batcher = batcher.into_inner();
    let _ = match reader.skip {
        0 => batcher.flush(),
        more => batcher.send(Event::Warning(format!("--skip is {more} past the end of the input"))),
    };
}

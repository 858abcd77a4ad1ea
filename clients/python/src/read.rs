//! Reads a file on a thread of its own, a little ahead, since the readers push and Python pulls.

use crate::cells::to_array;
use crate::objects::owned;
use crate::process::{Threaded, next_of};
use blockmove::binding::{BoardLimits, Files, Finding, Place, Reader, Record};
use blockmove::{Attempt, Board, Cell, Invalid, Pose};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyList;
use std::fs::File;
use std::io;
use std::path::PathBuf;
use tokio::sync::mpsc;
use tokio_stream::wrappers::ReceiverStream;

/// Records are handed over in groups of about this size.
const GROUP_BYTES: usize = 256 << 10;

enum Item {
    Puzzle {
        board: Result<Board, Invalid>,
        id: String,
        start: Option<Pose>,
        goal: Option<Cell>,
        with_path: bool,
        attempt: Option<Attempt>,
        place: String,
    },
    Warning(String),
}

#[pyclass(frozen, module = "blockmove._engine")]
pub struct Records(Threaded<ReceiverStream<io::Result<Vec<Item>>>>);

fn place(name: &str, place: Place) -> String {
    match place {
        Place::Line(line) => format!("{name}:{line}"),
        Place::Element(index) => format!("{name}[{index}]"),
    }
}

#[pymethods]
impl Records {
    #[new]
    fn new(py: Python, path: PathBuf, invert: bool) -> PyResult<Self> {
        let file = py.detach(|| File::open(&path)).map_err(|error| {
            io::Error::new(error.kind(), format!("{}: {error}", path.display()))
        })?;
        let (sender, receiver) = mpsc::channel(1);
        blockmove::binding::start_thread("blockmove-read", move || {
            let (name, is_regular) = (path.to_string_lossy(), path.is_file());
            // Whoever solves the boards applies the limits.
            let (mut reader, mut group, mut bytes) =
                (Reader::new(BoardLimits::HIGHEST), Vec::new(), 0);
            reader.invert = invert;
            let files = if is_regular { Files::Around(&path) } else { Files::WorkingDirectory };
            let ended = reader.read(file, files, &mut |found| {
                bytes += 128;
                match found {
                    Finding::Record(Record { place: at, board, id, start, goal, with_path, attempt, note, .. }) => {
                        group.extend(note.take().map(|note| Item::Warning(format!("{}: {note}", place(&name, *at)))));
                        let board = board.clone().and_then(|board| owned(&board));
                        bytes += board.as_ref().map_or(0, |board| 8 * board.bitmap().len());
                        let (id, place) = (id.to_string(), if board.is_ok() { String::new() } else { place(&name, *at) });
                        group.push(Item::Puzzle { board, id, start: *start, goal: *goal, with_path: *with_path, attempt: attempt.take(), place });
                    }
                    Finding::Warning(line, warning) => group.push(Item::Warning(format!("{name}:{line}: {warning}"))),
                    Finding::OtherConvention => group.push(Item::Warning(format!(
                        "{name}: the boards have walls at their start and their goal; if 1 means free, give invert=True"
                    ))),
                }
                // A pipe's next record may be long in coming.
                if bytes >= GROUP_BYTES || !is_regular {
                    bytes = 0;
                    sender.blocking_send(Ok(std::mem::take(&mut group))).map_err(|_| io::ErrorKind::BrokenPipe)?;
                }
                Ok(())
            });
            let _ = sender.blocking_send(Ok(group));
            if let Err(error) = ended {
                let _ = sender
                    .blocking_send(Err(io::Error::new(error.kind(), format!("{name}: {error}"))));
            }
        })?;
        Ok(Self(Threaded::new(receiver.into())))
    }

    fn __iter__(this: PyRef<Self>) -> PyRef<Self> {
        this
    }

    /// The next group: a string for each warning, and a tuple of fields for each puzzle.
    fn __next__<'py>(&self, py: Python<'py>) -> PyResult<Option<Bound<'py, PyList>>> {
        let mut groups = self.0.lock(py)?;
        let group = match groups.as_mut().map(|groups| next_of(py, groups)).transpose()?.flatten() {
            Some(Err(error)) if error.kind() == io::ErrorKind::InvalidData => {
                return Err(PyValueError::new_err(error.to_string()));
            }
            Some(group) => group?,
            None => return Ok(None),
        };
        let list = PyList::empty(py);
        for item in group {
            match item {
                Item::Warning(warning) => list.append(warning),
                Item::Puzzle { board, id, start, goal, with_path, attempt, place } => {
                    let board = match board {
                        Ok(board) => to_array(py, &board)?.into_any(),
                        Err(invalid) => (invalid.reason.name(), format!("{place}: {invalid}"))
                            .into_pyobject(py)?
                            .into_any(),
                    };
                    let start = start.map(|start| (start.row, start.col, start.vertical));
                    let attempt =
                        attempt.map(|attempt| blockmove::binding::attempt_words(&attempt));
                    list.append((
                        board,
                        id,
                        start,
                        goal.map(|goal| (goal.row, goal.col)),
                        with_path,
                        attempt,
                    ))
                }
            }?;
        }
        Ok(Some(list))
    }
}

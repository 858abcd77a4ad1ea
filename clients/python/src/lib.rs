//! `blockmove._engine`: the engine, for the Python package. `_engine.pyi` lists its calls.
//!
//! The Python side turns its arguments into [`part::Part`]s or [`puzzles::Puzzles`]. A
//! [`job::PyJob`] makes batches of those, and gives back their answers.

mod answers;
mod boards;
mod cells;
mod columns;
mod connection;
mod event_loop;
mod fields;
mod generate;
mod job;
mod objects;
mod part;
mod poses;
mod process;
mod puzzles;
mod read;
mod rows;
mod slabs;
mod values;

use pyo3::prelude::*;

#[pymodule]
mod _engine {
    #[pymodule_export]
    use super::{
        answers::PyAnswers,
        boards::{Boards, Rules},
        columns::{
            board_column_among, end_named, ends_of_rows, field_positions, may_give_end,
            names_a_side, why_flattened,
        },
        connection::Connection,
        event_loop::{DueCallbacks, Inbox, Notifier, PyWaker, callback_queue},
        fields::fill_fields,
        generate::Generator,
        job::PyJob,
        objects::is_board_text,
        part::{Part, rows_per_part},
        poses::poses,
        puzzles::Puzzles,
        read::Records,
        values::{is_missing, why_malformed},
    };
    use blockmove::binding;
    use pyo3::prelude::*;

    #[pymodule_init]
    fn init(module: &Bound<'_, PyModule>) -> PyResult<()> {
        module.add("__version__", env!("CARGO_PKG_VERSION"))?;
        module.add("DESCRIPTORS", binding::DESCRIPTORS)?;
        module.add(
            "MOVES",
            pyo3::types::PyTuple::new(module.py(), binding::MOVES.map(|step| step.name()))?,
        )
    }
}

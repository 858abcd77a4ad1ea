//! `blockmove._engine`. Each call does one job on the calling thread, without the GIL; the Python
//! side cuts the work into jobs and runs them on threads. `_engine.pyi` lists the calls.

mod answers;
mod arrays;
mod backend;
mod batch;
mod boards;
mod generate;
mod read;
mod values;

use pyo3::prelude::*;

#[pymodule]
mod _engine {
    #[pymodule_export]
    use super::{
        answers::Answers,
        arrays::{fill_fields, move_counts, read_places, stack_batch_length},
        backend::{Connection, Stop, cores},
        batch::Batch,
        boards::board_array,
        generate::{Generated, Generator},
        read::Records,
    };
    use blockmove::binding;
    use pyo3::prelude::*;

    #[pymodule_export]
    const BATCH_BYTES: usize = binding::BATCH_BYTES;

    #[pymodule_export]
    const MOST_STREAMS: usize = binding::MOST_STREAMS;

    #[pymodule_init]
    fn init(module: &Bound<'_, PyModule>) -> PyResult<()> {
        module.add("DESCRIPTORS", binding::DESCRIPTORS)?;
        module.add(
            "MOVES",
            pyo3::types::PyTuple::new(module.py(), binding::MOVES.map(|step| step.name()))?,
        )
    }
}

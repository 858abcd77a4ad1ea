//! Where a job is solved: on this thread, or on workers.

use blockmove::binding::{self, Answered};
use blockmove::{Client, ClientError, Compression, Solver, Stopped};
use pyo3::exceptions::{PyRuntimeError, PyValueError};
use pyo3::prelude::*;
use std::cell::RefCell;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;
use tokio::runtime::Runtime;
use tokio_util::sync::CancellationToken;

const UNAVAILABLE: i32 = 14;

/// Ends the jobs of one call.
#[pyclass(frozen, module = "blockmove._engine")]
#[derive(Default)]
pub struct Stop {
    /// A search looks at this, since the token takes a lock.
    is_set: AtomicBool,
    token: CancellationToken,
}

#[pymethods]
impl Stop {
    #[new]
    fn new() -> Self {
        Self::default()
    }

    fn set(&self) {
        self.is_set.store(true, Relaxed);
        self.token.cancel();
    }

    pub fn is_set(&self) -> bool {
        self.is_set.load(Relaxed)
    }
}

/// Those that this process may use, a container's quota included.
#[pyfunction]
pub fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn stopped() -> PyErr {
    PyRuntimeError::new_err("the call was stopped")
}

/// Runs a search with this thread's solver, without the GIL.
pub fn search<T: Send>(
    py: Python,
    stop: &Stop,
    work: impl FnOnce(&mut Solver, &dyn Fn() -> bool) -> Result<T, Stopped> + Send,
) -> PyResult<T> {
    thread_local!(static SOLVER: RefCell<Solver> = RefCell::default());
    py.detach(|| SOLVER.with_borrow_mut(|solver| work(solver, &|| stop.is_set())))
        .map_err(|_| stopped())
}

/// Why the workers could not finish: the cause, and the number of gRPC's status.
pub type Failure = (String, i32);

pub fn failure(error: ClientError) -> Failure {
    let code = if let ClientError::Refused { code, .. } = error { code } else { UNAVAILABLE };
    (error.to_string(), code)
}

/// The Rust client, and the thread that does its I/O.
#[pyclass(frozen, module = "blockmove._engine")]
pub struct Connection {
    /// `None` once it is closed.
    open: Mutex<Option<Arc<(Client, Runtime)>>>,
    closed: CancellationToken,
    process: u32,
}

#[pymethods]
impl Connection {
    #[new]
    #[pyo3(signature = (urls, *, token, tls_ca, tls_identity, tls_name, gzip, streams, retry_for))]
    #[expect(clippy::too_many_arguments, reason = "they are keywords in Python")]
    fn new(
        urls: Vec<String>,
        token: Option<String>,
        tls_ca: Option<Vec<u8>>,
        tls_identity: Option<(Vec<u8>, Vec<u8>)>,
        tls_name: Option<String>,
        gzip: bool,
        streams: Option<usize>,
        retry_for: f64,
    ) -> PyResult<Self> {
        let retry_for = Duration::try_from_secs_f64(retry_for.max(0.0)).unwrap_or(Duration::MAX);
        let mut builder = Client::builder(urls).retry_for(retry_for).allow_pinned_certificates();
        builder = token.into_iter().fold(builder, |builder, token| builder.token(token));
        builder = tls_ca.into_iter().fold(builder, |builder, pem| builder.tls_ca(pem));
        builder = tls_identity
            .into_iter()
            .fold(builder, |builder, (cert, key)| builder.tls_identity(cert, key));
        builder = tls_name.into_iter().fold(builder, |builder, name| builder.tls_name(name));
        builder = streams.into_iter().fold(builder, |builder, streams| builder.streams(streams));
        if gzip {
            builder = builder.compression(Compression::Gzip);
        }
        let runtime = tokio::runtime::Builder::new_multi_thread()
            .worker_threads(1)
            .thread_name("blockmove-io")
            .enable_all()
            .build()?;
        let built = runtime.block_on(async { builder.build() });
        let client = built.map_err(|error| PyValueError::new_err(error.to_string()))?;
        Ok(Self {
            open: Mutex::new(Some(Arc::new((client, runtime)))),
            closed: CancellationToken::new(),
            process: std::process::id(),
        })
    }

    /// False after a fork, which leaves the I/O thread behind.
    fn is_ours(&self) -> bool {
        self.process == std::process::id()
    }

    fn streams(&self) -> usize {
        lock(&self.open).as_deref().map_or(1, |(client, _)| binding::streams_wanted(client))
    }

    /// Ends the calls that are under way, and the connections.
    fn close(&self) {
        self.closed.cancel();
        let open = lock(&self.open).take();
        if !self.is_ours() {
            // Its sockets and its thread are the parent's.
            std::mem::forget(open);
        }
    }
}

impl Connection {
    /// Waits for one batch, without the GIL.
    pub fn send(
        &self,
        py: Python,
        stop: &Stop,
        send: impl AsyncFnOnce(&Client) -> Answered + Send,
    ) -> PyResult<Answered> {
        let closed = || PyValueError::new_err("the client is closed");
        let open = lock(&self.open).clone().ok_or_else(closed)?;
        let (client, runtime) = &*open;
        py.detach(|| {
            runtime.block_on(async {
                tokio::select! {
                    answered = send(client) => Ok(answered),
                    () = stop.token.cancelled() => Err(stopped()),
                    () = self.closed.cancelled() => Err(closed()),
                }
            })
        })
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        self.close();
    }
}

//! The Rust client, and the thread that does its I/O.

use crate::process::Threaded;
use blockmove::{Client, ClientError, Compression};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use std::sync::Arc;
use std::time::Duration;
use tokio::runtime::{Handle, Runtime};

#[pyclass(frozen, module = "blockmove._engine")]
pub struct Connection {
    client: Threaded<Client>,
    /// Shared with the connections that `with_metadata` makes.
    runtime: Arc<Threaded<Runtime>>,
}

pub fn closed() -> PyErr {
    PyValueError::new_err("the client is closed")
}

fn bad_settings(error: ClientError) -> PyErr {
    PyValueError::new_err(error.to_string())
}

fn seconds(seconds: f64) -> Duration {
    Duration::try_from_secs_f64(seconds.max(0.0)).unwrap_or(Duration::MAX)
}

#[pymethods]
impl Connection {
    #[new]
    #[pyo3(signature = (urls, *, token, tls_ca, tls_identity, tls_name, gzip, streams, retry_for, timeout))]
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
        timeout: Option<f64>,
    ) -> PyResult<Self> {
        let mut builder = Client::builder(urls).retry_for(seconds(retry_for));
        builder =
            timeout.into_iter().fold(builder, |builder, limit| builder.timeout(seconds(limit)));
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
        let runtime = blockmove::binding::io_runtime(1, "blockmove-io")?;
        let client = runtime.block_on(async { builder.build() }).map_err(bad_settings)?;
        Ok(Self { client: Threaded::new(client), runtime: Arc::new(Threaded::new(runtime)) })
    }

    /// A client on the same connections, whose calls also send this metadata.
    fn with_metadata(&self, py: Python, pairs: Vec<(String, Vec<u8>)>) -> PyResult<Self> {
        let client = self.client(py)?.0.with_metadata(pairs).map_err(bad_settings)?;
        Ok(Self { client: Threaded::new(client), runtime: Arc::clone(&self.runtime) })
    }

    /// False after a fork, since the child has no I/O thread.
    fn is_ours(&self) -> bool {
        self.runtime.is_ours()
    }

    /// Ends the calls that are under way, and the connections.
    fn close(&self, py: Python) {
        self.client.close(py);
        self.runtime.close(py);
    }
}

impl Connection {
    /// The client and its runtime. It fails once the connection is closed.
    pub fn client(&self, py: Python) -> PyResult<(Client, Handle)> {
        let client = self.client.lock(py)?.clone();
        let runtime = self.runtime.lock(py)?.as_ref().map(|runtime| runtime.handle().clone());
        client.zip(runtime).ok_or_else(closed)
    }
}

//! A client's settings, checked before any connection is made.

use super::error::ClientError;
use super::resend::{Fleet, Worker};
use super::solve::Client;
use crate::wire::proto::solver_service_client::SolverServiceClient;
use std::sync::Arc;
use std::time::Duration;
use tonic::codec::CompressionEncoding;
use tonic::metadata::AsciiMetadataValue;
use tonic::transport::{Certificate, ClientTlsConfig, Endpoint, Identity};

const STREAMS_PER_URL: usize = 4;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
/// A worker that hangs, or vanishes without a reset, is found out within twice this.
const KEEPALIVE: Duration = Duration::from_secs(5);

/// How to compress requests. A worker answers in kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Compression {
    /// Known to every gRPC proxy.
    Gzip,
    /// Faster than gzip.
    Zstd,
}

/// Builds a [`Client`].
#[must_use]
pub struct ClientBuilder {
    urls: Vec<String>,
    token: Option<String>,
    ca: Option<Certificate>,
    identity: Option<Identity>,
    tls_name: Option<String>,
    compression: Option<Compression>,
    streams: Option<usize>,
    retry_for: Duration,
}

impl std::fmt::Debug for ClientBuilder {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("ClientBuilder").field("urls", &self.urls).finish_non_exhaustive()
    }
}

impl Client {
    /// Starts from the URLs of workers or load balancers: `http://HOST:PORT`,
    /// `https://HOST:PORT`, `unix:PATH`, or plain `HOST:PORT`.
    pub fn builder(urls: impl IntoIterator<Item: Into<String>>) -> ClientBuilder {
        ClientBuilder::new(urls.into_iter().map(Into::into).collect())
    }
}

impl ClientBuilder {
    fn new(urls: Vec<String>) -> Self {
        Self {
            urls,
            token: None,
            ca: None,
            identity: None,
            tls_name: None,
            compression: None,
            streams: None,
            retry_for: Duration::from_secs(10),
        }
    }

    /// Sends a bearer token with every call.
    pub fn token(self, token: impl Into<String>) -> Self {
        Self { token: Some(token.into()), ..self }
    }

    /// Trusts these PEM certificates instead of the system's.
    pub fn tls_ca(self, pem: impl AsRef<[u8]>) -> Self {
        Self { ca: Some(Certificate::from_pem(pem)), ..self }
    }

    /// Presents this PEM certificate and key, for mutual TLS.
    pub fn tls_identity(self, certificate: impl AsRef<[u8]>, key: impl AsRef<[u8]>) -> Self {
        Self { identity: Some(Identity::from_pem(certificate, key)), ..self }
    }

    /// Expects this name in the workers' certificates instead of the URL's host.
    pub fn tls_name(self, name: impl Into<String>) -> Self {
        Self { tls_name: Some(name.into()), ..self }
    }

    /// Compresses requests and responses.
    pub fn compression(self, compression: Compression) -> Self {
        Self { compression: Some(compression), ..self }
    }

    /// How many streams to keep under way, in all. The default is four for each URL.
    pub fn streams(self, streams: usize) -> Self {
        Self { streams: Some(streams.clamp(1, 4096)), ..self }
    }

    /// How long a batch may keep failing before the client gives up. The default is 10 seconds.
    pub fn retry_for(self, retry_for: Duration) -> Self {
        Self { retry_for, ..self }
    }

    /// Checks the settings. Connections are made when they are first needed.
    ///
    /// # Errors
    /// When there is no URL, or a URL, the token or a certificate cannot be used.
    ///
    /// # Panics
    /// Outside a tokio runtime.
    pub fn build(self) -> Result<Client, ClientError> {
        if self.urls.is_empty() {
            return Err(ClientError::Settings("no server was given".into()));
        }
        let worker = |url: &String| {
            self.worker(url).map_err(|error| {
                ClientError::Settings(format!("cannot use the server {url:?}: {error:#}"))
            })
        };
        let workers = self.urls.iter().map(worker).collect::<Result<_, _>>()?;
        let authorization = self.token.as_ref().map(|token| {
            let mut value = AsciiMetadataValue::try_from(format!("Bearer {token}"))
                .map_err(|_| ClientError::Settings("the token must be visible ASCII".into()))?;
            value.set_sensitive(true);
            Ok(value)
        });
        Ok(Client {
            fleet: Arc::new(Fleet::new(workers, authorization.transpose()?, self.retry_for)),
            streams: self.streams.unwrap_or(STREAMS_PER_URL * self.urls.len()),
        })
    }

    fn worker(&self, url: &str) -> anyhow::Result<Worker> {
        let wants_tls = self.ca.is_some() || self.identity.is_some() || self.tls_name.is_some();
        let full = match url {
            _ if url.contains("://") || url.starts_with("unix:") => url.to_owned(),
            _ if wants_tls => format!("https://{url}"),
            _ => format!("http://{url}"),
        };
        // The large connection window is for h2's budget of small frames, as in the server.
        let mut endpoint = Endpoint::from_shared(full.clone())?
            .initial_connection_window_size((1 << 31) - 1)
            .initial_stream_window_size(1 << 20)
            .connect_timeout(CONNECT_TIMEOUT)
            .http2_keep_alive_interval(KEEPALIVE)
            .keep_alive_timeout(KEEPALIVE);
        match full.split(':').next() {
            Some("https") => endpoint = endpoint.tls_config(self.tls())?,
            Some("http" | "unix") => {
                anyhow::ensure!(!wants_tls, "TLS options need an https:// URL")
            }
            _ => anyhow::bail!("a URL starts with http://, https:// or unix:"),
        }

        // One answer can be as long as the largest board that a worker may be set to take.
        let mut stub = SolverServiceClient::new(endpoint.connect_lazy())
            .max_decoding_message_size(i32::MAX as usize);
        if let Some(compression) = self.compression {
            let encoding = match compression {
                Compression::Gzip => CompressionEncoding::Gzip,
                Compression::Zstd => CompressionEncoding::Zstd,
            };
            stub = stub.send_compressed(encoding).accept_compressed(encoding);
        }
        Ok(Worker::new(url.to_owned(), stub))
    }

    fn tls(&self) -> ClientTlsConfig {
        let mut tls = ClientTlsConfig::new().timeout(CONNECT_TIMEOUT);
        tls = match &self.ca {
            Some(ca) => tls.ca_certificate(ca.clone()),
            None => tls.with_native_roots(),
        };
        if let Some(identity) = &self.identity {
            tls = tls.identity(identity.clone());
        }
        if let Some(name) = &self.tls_name {
            tls = tls.domain_name(name);
        }
        tls
    }
}

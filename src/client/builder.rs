//! A client's settings, checked before any connection is made.

use super::call::CallSettings;
use super::error::ClientError;
use super::fleet::{Fleet, Place, Resolver, Target};
use super::link::Address;
use super::pinned::PinnedVerifier;
use super::resend::Dispatcher;
use super::solve::{Client, MOST_STREAMS};
use super::worker::PING_AFTER;
use anyhow::Context;
use std::net::ToSocketAddrs;
use std::sync::Arc;
use std::time::Duration;
use tonic::codec::CompressionEncoding;
use tonic::metadata::AsciiMetadataValue;
use tonic::transport::{Certificate, ClientTlsConfig, Endpoint, Identity};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
/// Stands for never: `worker.rs` decides when a worker is dead, by more than a late ping.
const PING_TIMEOUT: Duration = Duration::from_secs(24 * 3600);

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
    may_be_pinned: bool,
    identity: Option<Identity>,
    tls_name: Option<String>,
    compression: Option<Compression>,
    streams: Option<usize>,
    retry_for: Duration,
    resolver: Resolver,
}

impl std::fmt::Debug for ClientBuilder {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("ClientBuilder").field("urls", &self.urls).finish_non_exhaustive()
    }
}

impl Client {
    /// Starts from the URLs of workers or load balancers: `http://HOST:PORT`,
    /// `https://HOST:PORT`, `unix:PATH`, or plain `HOST:PORT`. Every address of a host is used.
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
            may_be_pinned: false,
            identity: None,
            tls_name: None,
            compression: None,
            streams: None,
            retry_for: Duration::from_secs(10),
            resolver: Arc::new(|name| Ok(name.to_socket_addrs()?.collect())),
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

    /// A worker may also present one of the `tls_ca` certificates as its own.
    #[cfg(feature = "_binding")]
    #[doc(hidden)]
    pub fn allow_pinned_certificates(self) -> Self {
        Self { may_be_pinned: true, ..self }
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

    /// How many batches to keep under way, a stream each. The default is four for each worker.
    pub fn streams(self, streams: usize) -> Self {
        Self { streams: Some(streams.clamp(1, MOST_STREAMS)), ..self }
    }

    /// How long a batch may keep failing before the client gives up. The default is 10 seconds.
    pub fn retry_for(self, retry_for: Duration) -> Self {
        Self { retry_for, ..self }
    }

    /// Looks names up with this instead of the system, for tests.
    #[cfg(feature = "internals")]
    #[doc(hidden)]
    pub fn resolver(self, resolver: Resolver) -> Self {
        Self { resolver, ..self }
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
        let target = |url: &String| {
            self.target(url).map_err(|error| {
                ClientError::Settings(format!("cannot use the server {url:?}: {error:#}"))
            })
        };
        let targets = self.urls.iter().map(target).collect::<Result<_, _>>()?;
        let authorization = self.token.as_ref().map(|token| {
            let mut value = AsciiMetadataValue::try_from(format!("Bearer {token}"))
                .map_err(|_| ClientError::Settings("the token must be visible ASCII".into()))?;
            value.set_sensitive(true);
            Ok(value)
        });
        let compression = self.compression.map(|compression| match compression {
            Compression::Gzip => CompressionEncoding::Gzip,
            Compression::Zstd => CompressionEncoding::Zstd,
        });
        let dispatcher = Dispatcher {
            settings: CallSettings { authorization: authorization.transpose()?, compression },
            fleet: Arc::new(Fleet::new(targets, self.resolver)),
            retry_for: self.retry_for,
            answered: None.into(),
        };
        Ok(Client { dispatcher: Arc::new(dispatcher), streams: self.streams })
    }

    fn target(&self, url: &str) -> anyhow::Result<Target> {
        let wants_tls = self.ca.is_some() || self.identity.is_some() || self.tls_name.is_some();
        // gRPC's own way to write a name.
        let url = url.strip_prefix("dns:///").unwrap_or(url);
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
            .http2_keep_alive_interval(PING_AFTER)
            .keep_alive_timeout(PING_TIMEOUT);
        match full.split(':').next() {
            Some("https") => endpoint = self.with_tls(endpoint)?,
            Some("http" | "unix") => {
                anyhow::ensure!(!wants_tls, "TLS options need an https:// URL")
            }
            _ => anyhow::bail!("a URL starts with http://, https:// or unix:"),
        }

        let target = |endpoint, place| Ok(Target { url: url.to_owned(), endpoint, place });
        #[cfg(unix)]
        if let Some(path) = full.strip_prefix("unix://").or(full.strip_prefix("unix:")) {
            return target(endpoint, Place::Known(Address::Unix(path.into())));
        }
        let uri: http::Uri = full.parse()?;
        let usual_port = if full.starts_with("https") { 443 } else { 80 };
        let name = format!(
            "{}:{}",
            uri.host().context("it has no host")?,
            uri.port_u16().unwrap_or(usual_port)
        );
        target(endpoint, name.parse().map(Address::Tcp).map_or(Place::Named(name), Place::Known))
    }

    fn with_tls(&self, endpoint: Endpoint) -> anyhow::Result<Endpoint> {
        let mut tls = ClientTlsConfig::new().timeout(CONNECT_TIMEOUT);
        if let Some(identity) = &self.identity {
            tls = tls.identity(identity.clone());
        }
        if let Some(name) = &self.tls_name {
            tls = tls.domain_name(name);
        }
        Ok(match &self.ca {
            Some(ca) if self.may_be_pinned => {
                endpoint.tls_config_with_verifier(tls, Arc::new(PinnedVerifier::new(ca.as_ref())?))
            }
            Some(ca) => endpoint.tls_config(tls.ca_certificate(ca.clone())),
            None => endpoint.tls_config(tls.with_native_roots()),
        }?)
    }
}

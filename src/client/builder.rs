//! A client's settings, checked before any connection is made.

use super::call::CallSettings;
use super::delivery::Dispatcher;
use super::error::ClientError;
use super::fleet::{Fleet, Location, MOST_STREAMS, Resolver, Target};
use super::link::Address;
use super::solve::Client;
use super::token::{Token, TokenSource};
use super::trust::Verifier;
use anyhow::Context;
use std::net::ToSocketAddrs;
use std::sync::Arc;
use std::time::Duration;
use tonic::codec::CompressionEncoding;
use tonic::metadata::MetadataMap;
use tonic::transport::{Certificate, ClientTlsConfig, Endpoint, Identity};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);

/// How to compress requests. A worker compresses its responses in the same way.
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
    token_source: Option<TokenSource>,
    ca: Option<Certificate>,
    identity: Option<Identity>,
    tls_name: Option<String>,
    compression: Option<Compression>,
    streams: Option<usize>,
    retry_for: Duration,
    timeout: Option<Duration>,
    resolver: Resolver,
}

impl std::fmt::Debug for ClientBuilder {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("ClientBuilder").field("urls", &self.urls).finish_non_exhaustive()
    }
}

impl Client {
    /// Starts from the URLs of workers or load balancers: `http://HOST:PORT`,
    /// `https://HOST:PORT`, `unix:PATH`, `dns:///HOST:PORT` or plain `HOST:PORT`. Every address of a host is used.
    /// A URL with a path or a user name is refused.
    pub fn builder(urls: impl IntoIterator<Item: Into<String>>) -> ClientBuilder {
        ClientBuilder::new(urls.into_iter().map(Into::into).collect())
    }
}

impl ClientBuilder {
    fn new(urls: Vec<String>) -> Self {
        Self {
            urls,
            token: None,
            token_source: None,
            ca: None,
            identity: None,
            tls_name: None,
            compression: None,
            streams: None,
            retry_for: Duration::from_secs(10),
            timeout: None,
            resolver: Arc::new(|name| Ok(name.to_socket_addrs()?.collect())),
        }
    }

    /// Sends a bearer token with every call.
    pub fn token(self, token: impl Into<String>) -> Self {
        Self { token: Some(token.into()), ..self }
    }

    /// When a worker refuses the token, asks `source` for it again, and retries if it has changed.
    pub(crate) fn token_source(self, source: TokenSource) -> Self {
        Self { token_source: Some(source), ..self }
    }

    /// Trusts these PEM certificates instead of the system's. A worker's own must be signed by one of
    /// them, or be one of them.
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

    /// How many streams a job keeps under way. The default is four for each worker, and more for one
    /// that is far away or has many cores.
    pub fn streams(self, streams: usize) -> Self {
        Self { streams: Some(streams.clamp(1, MOST_STREAMS)), ..self }
    }

    /// How long a batch may keep failing before the client gives up. The default is 10 seconds.
    pub fn retry_for(self, retry_for: Duration) -> Self {
        Self { retry_for, ..self }
    }

    /// How long a whole job may take: one call of [`Client::solve`] or [`Client::solve_stacks`]. The
    /// answers so far come first, and then [`ClientError::TimedOut`]. The default is no limit.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout: Some(timeout), ..self }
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
            // Checked here, so that no message quotes a password.
            if url.contains('@') && !url.starts_with("unix:") {
                let host = url.rsplit('@').next().unwrap_or_default();
                return Err(ClientError::Settings(format!(
                    "cannot use the server {host:?}: a user name or a password before it would not \
                     be sent. Give a token, or the metadata `authorization`"
                )));
            }
            self.target(url).map_err(|error| {
                ClientError::Settings(format!("cannot use the server {url:?}: {error:#}"))
            })
        };
        let targets = self.urls.iter().map(target).collect::<Result<_, _>>()?;
        let token = self.token.map(|token| Token::new(&token, self.token_source).map(Arc::new));
        let compression = self.compression.map(|compression| match compression {
            Compression::Gzip => CompressionEncoding::Gzip,
            Compression::Zstd => CompressionEncoding::Zstd,
        });
        let dispatcher = Dispatcher {
            fleet: Arc::new(Fleet::new(targets, self.resolver)),
            streams: self.streams,
            retry_for: self.retry_for,
            timeout: self.timeout,
            answered: None.into(),
        };
        let (token, added) = (token.transpose()?, MetadataMap::new());
        let settings = Arc::new(CallSettings { token, added, compression });
        Ok(Client { dispatcher: Arc::new(dispatcher), settings })
    }

    fn target(&self, url: &str) -> anyhow::Result<Target> {
        let wants_tls = self.ca.is_some() || self.identity.is_some() || self.tls_name.is_some();
        // gRPC's own syntax for a DNS name.
        let name = url
            .strip_prefix("dns:///")
            .or(url.strip_prefix("dns:").filter(|name| name.contains(':') && !name.contains('/')));
        let url = name.unwrap_or(url);
        let full = match url {
            _ if url.contains("://") || url.starts_with("unix:") => url.to_owned(),
            _ if wants_tls => format!("https://{url}"),
            _ => format!("http://{url}"),
        };
        // The connection's window is as large as can be, since h2 drops a connection whose unread
        // short frames cost half of it.
        let mut endpoint = Endpoint::from_shared(full.clone())?
            .initial_connection_window_size((1 << 31) - 1)
            .initial_stream_window_size(1 << 20)
            .connect_timeout(CONNECT_TIMEOUT);
        match full.split(':').next() {
            Some("https") => endpoint = self.with_tls(endpoint)?,
            Some("http" | "unix") => {
                anyhow::ensure!(!wants_tls, "TLS options need an https:// URL")
            }
            _ => anyhow::bail!("a URL starts with http://, https:// or unix:"),
        }

        let target = |endpoint, location| Ok(Target { url: url.to_owned(), endpoint, location });
        #[cfg(unix)]
        if let Some(path) = full.strip_prefix("unix://").or(full.strip_prefix("unix:")) {
            return target(endpoint, Location::Known(Address::Unix(path.into())));
        }
        let after_scheme = full.split_once("://").unwrap_or_default().1;
        let after_port = after_scheme.trim_start_matches(|c| !matches!(c, '/' | '?' | '#'));
        anyhow::ensure!(
            matches!(after_port, "" | "/"),
            "it has the path {after_port:?}, but a gRPC call's path is its method's name. Give only \
             the host and the port; a proxy can route by host, by method or by metadata"
        );
        let uri: http::Uri = full.parse()?;
        let usual_port = if full.starts_with("https") { 443 } else { 80 };
        let host = uri.host().context("it has no host")?;
        // `Uri` treats an invalid port as a missing one, so the port is parsed here.
        let port = match uri
            .authority()
            .and_then(|authority| authority.as_str().rsplit_once(&format!("{host}:")))
        {
            None => usual_port,
            Some((_, port)) => {
                port.parse().ok().filter(|&port: &u16| port > 0).with_context(|| {
                    format!("its port is {port:?}, but must be a number from 1 to 65535")
                })?
            }
        };
        let name = format!("{host}:{port}");
        target(
            endpoint,
            name.parse().map(Address::Tcp).map_or(Location::Named(name), Location::Known),
        )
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
            Some(ca) => {
                endpoint.tls_config_with_verifier(tls, Arc::new(Verifier::new(ca.as_ref())?))
            }
            None => endpoint.tls_config(tls.with_native_roots()),
        }?)
    }
}

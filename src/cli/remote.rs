//! `solve`'s flags for using workers, and the client they describe.

use super::access::read_tokens;
use super::limits::parse_time;
use super::pem;
use crate::client::{Client, Compression};
use anyhow::{Context, Result};
use std::path::PathBuf;
use std::time::Duration;

#[derive(clap::Args)]
#[command(next_help_heading = "Workers")]
pub(super) struct RemoteArgs {
    /// Solve on this worker or load balancer: http://HOST:PORT, https://HOST:PORT or unix:PATH.
    /// Repeat it to use several
    #[arg(long = "server", env = "BLOCKMOVE_SERVER", value_name = "URL", value_delimiter = ',')]
    pub servers: Vec<String>,
    /// Streams to keep under way [default: four for each worker, and more for a distant or large one]
    #[arg(long, value_name = "N", requires = "servers", value_parser = clap::value_parser!(u16).range(1..=4096))]
    streams: Option<u16>,
    /// Give up when no worker has answered for this long
    #[arg(long, default_value = "10s", value_name = "TIME", value_parser = parse_time)]
    retry_for: Duration,
    /// Give up when the whole job has taken this long, keeping the answers so far [default: never]
    #[arg(long, value_name = "TIME", requires = "servers", value_parser = parse_time)]
    timeout: Option<Duration>,
    /// Compress requests and responses
    #[arg(long, value_name = "METHOD", requires = "servers")]
    compression: Option<Method>,
    /// Trust this PEM authority instead of the system's
    #[arg(long, value_name = "FILE", requires = "servers")]
    tls_ca: Option<PathBuf>,
    /// Present this PEM client certificate
    #[arg(long, value_name = "FILE", requires_all = ["tls_key", "servers"])]
    tls_cert: Option<PathBuf>,
    /// The client certificate's PEM private key
    #[arg(long, value_name = "FILE", requires = "tls_cert")]
    tls_key: Option<PathBuf>,
    /// Expect this name in the worker's certificate instead of the URL's host
    #[arg(long, value_name = "NAME", requires = "servers")]
    tls_name: Option<String>,
    /// Send the first bearer token in this file, which is read again if a worker refuses it; or put the token itself in BLOCKMOVE_TOKEN
    #[arg(long, env = "BLOCKMOVE_TOKEN_FILE", value_name = "FILE")]
    token_file: Option<PathBuf>,
    /// Send this metadata with every call, such as 'x-request-id: job-7'. Repeat it for more
    #[arg(long = "header", short = 'H', value_name = "NAME: VALUE", requires = "servers")]
    headers: Vec<String>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Method {
    Gzip,
    Zstd,
}

impl RemoteArgs {
    /// The files that the client reads.
    pub fn paths(&self) -> impl Iterator<Item = PathBuf> {
        [&self.tls_ca, &self.tls_cert, &self.tls_key, &self.token_file]
            .into_iter()
            .flatten()
            .cloned()
    }

    pub fn client(&self) -> Result<Client> {
        let mut builder = Client::builder(&self.servers).retry_for(self.retry_for);
        if let Some(streams) = self.streams {
            builder = builder.streams(streams.into());
        }
        if let Some(timeout) = self.timeout {
            builder = builder.timeout(timeout);
        }
        if let Some(method) = self.compression {
            builder = builder.compression(match method {
                Method::Gzip => Compression::Gzip,
                Method::Zstd => Compression::Zstd,
            });
        }
        if let Some(path) = &self.tls_ca {
            builder = builder.tls_ca(pem::certificates(path)?);
        }
        if let (Some(certificate), Some(key)) = (&self.tls_cert, &self.tls_key) {
            builder = builder.tls_identity(pem::certificates(certificate)?, pem::private_key(key)?);
        }
        if let Some(name) = &self.tls_name {
            builder = builder.tls_name(name);
        }
        if let Some(tokens) = read_tokens(self.token_file.as_deref())? {
            builder = builder.token(tokens.reveal_first());
        }
        // Only a regular file can be read a second time.
        if let Some(path) = self.token_file.clone().filter(|path| path.is_file()) {
            let read_again = move || Some(read_tokens(Some(&path)).ok()??.reveal_first().into());
            builder = builder.token_source(Box::new(read_again));
        }
        // Not parsed by clap, whose error would print a value that may be a secret.
        let pairs = self.headers.iter().map(|header| header.split_once([':', '=']));
        let pairs = pairs.collect::<Option<Vec<_>>>().context("give --header as 'NAME: VALUE'")?;
        let pairs = pairs.into_iter().map(|(name, value)| (name.trim(), value.trim()));
        Ok(builder.build()?.with_metadata(pairs)?)
    }
}

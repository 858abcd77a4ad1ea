//! `serve`'s flags for TLS and tokens, and the reading of their files.

use super::pem;
use crate::server::{Access, Tls, Tokens};
use anyhow::{Context, Result};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::server::{NoServerSessionStorage, WebPkiClientVerifier};
use rustls::{RootCertStore, ServerConfig};
use std::path::{Path, PathBuf};
use std::sync::Arc;

#[derive(Clone, clap::Args)]
#[command(next_help_heading = "Access (SIGHUP reads these files again)")]
pub(super) struct AccessArgs {
    /// Serve TLS with this PEM certificate chain
    #[arg(long, env = "BLOCKMOVE_TLS_CERT", requires = "tls_key", value_name = "FILE")]
    tls_cert: Option<PathBuf>,
    /// The certificate's PEM private key
    #[arg(long, env = "BLOCKMOVE_TLS_KEY", requires = "tls_cert", value_name = "FILE")]
    tls_key: Option<PathBuf>,
    /// Require client certificates signed by this PEM authority
    #[arg(long, env = "BLOCKMOVE_TLS_CLIENT_CA", requires = "tls_cert", value_name = "FILE")]
    tls_client_ca: Option<PathBuf>,
    /// Require one of the bearer tokens in this file, one a line; or put the token itself in
    /// BLOCKMOVE_TOKEN
    #[arg(long, env = "BLOCKMOVE_TOKEN_FILE", value_name = "FILE")]
    token_file: Option<PathBuf>,
}

impl AccessArgs {
    /// Reads and checks every file.
    pub fn read(&self) -> Result<Access> {
        let identity = self.tls_cert.as_deref().zip(self.tls_key.as_deref());
        let tls = identity.map(|(chain, key)| read_tls(chain, key, self.tls_client_ca.as_deref()));
        Ok(Access {
            tls: tls.transpose()?,
            tokens: read_tokens(self.token_file.as_deref())?,
            last_reload_failed: false,
        })
    }
}

fn read_tls(chain_file: &Path, key_file: &Path, client_ca: Option<&Path>) -> Result<Tls> {
    let certificates = |path: &Path| -> Result<Vec<_>> {
        Ok(CertificateDer::pem_slice_iter(&pem::certificates(path)?).flatten().collect())
    };
    let chain = certificates(chain_file)?;
    let key = PrivateKeyDer::from_pem_slice(&pem::private_key(key_file)?)?;
    #[allow(deprecated, reason = "it is the provider that tonic uses")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let clients = match client_ca {
        None => WebPkiClientVerifier::no_client_auth(),
        Some(path) => {
            let mut roots = RootCertStore::empty();
            roots.add_parsable_certificates(certificates(path)?);
            WebPkiClientVerifier::builder_with_provider(roots.into(), provider.clone()).build()?
        }
    };
    let (chain_name, key_name) = (chain_file.display(), key_file.display());
    let mut config = ServerConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()?
        .with_client_cert_verifier(Arc::clone(&clients))
        .with_single_cert(chain.clone(), key)
        .with_context(|| {
            format!("cannot use the certificate {chain_name} with the key {key_name}")
        })?;
    if clients.client_auth_mandatory() {
        // A resumed session would skip the check of its client's certificates, which may have expired.
        config.session_storage = Arc::new(NoServerSessionStorage {});
        config.send_tls13_tickets = 0;
    }
    config.alpn_protocols = vec![b"h2".into()];
    let dates = pem::check_dates(&chain)
        .with_context(|| format!("cannot use the certificate file {chain_name}"))?;
    Ok(Tls { acceptor: Arc::new(config).into(), clients, dates })
}

/// There is no flag for a token itself, since other users can read a process's arguments.
pub(super) fn read_tokens(file: Option<&Path>) -> Result<Option<Tokens>> {
    match (file, std::env::var_os("BLOCKMOVE_TOKEN")) {
        (Some(path), _) => {
            let read = || Tokens::parse(&std::fs::read_to_string(path)?);
            read()
                .map(Some)
                .with_context(|| format!("cannot use the token file {}", path.display()))
        }
        (None, Some(text)) => {
            Tokens::parse(&text.to_string_lossy()).map(Some).context("cannot use BLOCKMOVE_TOKEN")
        }
        (None, None) => Ok(None),
    }
}

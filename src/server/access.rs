//! Who may use the worker: TLS, client certificates and the bearer token.

use crate::pem;
use anyhow::{Context, Result};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::server::WebPkiClientVerifier;
use rustls::{RootCertStore, ServerConfig};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use subtle::ConstantTimeEq;
use tokio_rustls::TlsAcceptor;
use tonic::{Request, Status};

pub(crate) struct Tls {
    pub certificate: PathBuf,
    pub key: PathBuf,
    pub client_ca: Option<PathBuf>,
}

impl Tls {
    pub(super) fn is_mutual(&self) -> bool {
        self.client_ca.is_some()
    }

    pub(super) fn acceptor(&self) -> Result<TlsAcceptor> {
        let certificates = |path: &Path| -> Result<Vec<_>> {
            Ok(CertificateDer::pem_slice_iter(&pem::certificates(path)?).flatten().collect())
        };
        let chain = certificates(&self.certificate)?;
        let key = PrivateKeyDer::from_pem_slice(&pem::private_key(&self.key)?)?;
        #[allow(deprecated, reason = "it is the provider that tonic uses")]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let clients = match &self.client_ca {
            None => WebPkiClientVerifier::no_client_auth(),
            Some(path) => {
                let mut roots = RootCertStore::empty();
                roots.add_parsable_certificates(certificates(path)?);
                WebPkiClientVerifier::builder_with_provider(roots.into(), provider.clone())
                    .build()?
            }
        };
        let mut config = ServerConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()?
            .with_client_cert_verifier(clients)
            .with_single_cert(chain, key)
            .with_context(|| {
                let (certificate, key) = (self.certificate.display(), self.key.display());
                format!("cannot use the certificate {certificate} with the key {key}")
            })?;
        config.alpn_protocols = vec![b"h2".into()];
        Ok(Arc::new(config).into())
    }
}

/// A secret. It has no `Debug` or `Display`, so that it cannot reach a log.
#[derive(Clone)]
pub(crate) struct Token(Arc<str>);

impl Token {
    #[cfg(feature = "cli")]
    pub fn new(text: &str) -> Result<Self> {
        let text = text.trim_start_matches('\u{feff}').trim();
        anyhow::ensure!(!text.is_empty(), "the token is empty");
        anyhow::ensure!(
            text.bytes().all(|byte| byte.is_ascii_graphic()),
            "the token must be one word of visible ASCII"
        );
        Ok(Self(text.into()))
    }

    pub fn reveal(&self) -> &str {
        &self.0
    }
}

/// Lets a call in if it carries the token, or if there is none.
#[derive(Clone)]
pub(super) struct Guard(Option<Token>);

impl Guard {
    pub fn new(token: Option<Token>) -> Self {
        Self(token)
    }

    pub fn check(&self, authorization: Option<&[u8]>) -> Result<(), Status> {
        let Some(token) = &self.0 else { return Ok(()) };
        match authorization.and_then(|value| value.split_at_checked(7)) {
            Some((scheme, offered)) if scheme.eq_ignore_ascii_case(b"bearer ") => {
                let matches: bool = offered.ct_eq(token.reveal().as_bytes()).into();
                matches
                    .then_some(())
                    .ok_or_else(|| Status::unauthenticated("the bearer token is wrong"))
            }
            _ => Err(Status::unauthenticated(
                "this worker needs the metadata `authorization: Bearer <token>`",
            )),
        }
    }
}

impl tonic::service::Interceptor for Guard {
    fn call(&mut self, request: Request<()>) -> Result<Request<()>, Status> {
        self.check(request.metadata().get("authorization").map(|value| value.as_bytes()))?;
        Ok(request)
    }
}

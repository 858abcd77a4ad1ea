//! Who may use the worker: TLS, client certificates and the bearer token.

use crate::pem;
use anyhow::Result;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;
use subtle::ConstantTimeEq;
use tonic::transport::{Certificate, Identity, ServerTlsConfig};
use tonic::{Request, Status};

const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(10);

pub(crate) struct Tls {
    pub certificate: PathBuf,
    pub key: PathBuf,
    pub client_ca: Option<PathBuf>,
}

impl Tls {
    pub(super) fn is_mutual(&self) -> bool {
        self.client_ca.is_some()
    }

    pub(super) fn server_config(&self) -> Result<ServerTlsConfig> {
        let identity =
            Identity::from_pem(pem::certificates(&self.certificate)?, pem::private_key(&self.key)?);
        let config = ServerTlsConfig::new().identity(identity).timeout(HANDSHAKE_TIMEOUT);
        Ok(match &self.client_ca {
            Some(path) => config.client_ca_root(Certificate::from_pem(pem::certificates(path)?)),
            None => config,
        })
    }

    pub(super) fn describe(&self) -> String {
        let (certificate, key) = (self.certificate.display(), self.key.display());
        format!("cannot use the certificate {certificate} with the key {key}")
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

//! Who may use the worker: its TLS settings and bearer tokens, which can be replaced while it runs.

use rustls::pki_types::{CertificateDer, UnixTime};
use rustls::server::danger::ClientCertVerifier;
use std::sync::Arc;
use subtle::{Choice, ConstantTimeEq};
use tokio::sync::watch;
use tokio_rustls::TlsAcceptor;
use tonic::{Request, Status};

pub(crate) struct Access {
    pub tls: Option<Tls>,
    pub tokens: Option<Tokens>,
    /// Whether these are older settings, kept because the files could not be read again.
    pub last_reload_failed: bool,
}

impl Access {
    /// Settings with neither TLS nor a token, which never change.
    pub(super) fn open() -> watch::Receiver<Self> {
        watch::channel(Self { tls: None, tokens: None, last_reload_failed: false }).1
    }

    pub(super) fn admits_anyone(&self) -> bool {
        self.tokens.is_none() && !self.tls.as_ref().is_some_and(Tls::is_mutual)
    }

    /// Lets a call in if it carries one of the tokens, or if there are none.
    pub(super) fn check(&self, authorization: Option<&[u8]>) -> Result<(), Status> {
        let Some(tokens) = &self.tokens else { return Ok(()) };
        match authorization.and_then(|value| value.split_at_checked(7)) {
            Some((scheme, offered)) if scheme.eq_ignore_ascii_case(b"bearer ") => tokens
                .contains(offered)
                .then_some(())
                .ok_or_else(|| Status::unauthenticated("the bearer token is wrong")),
            _ => Err(Status::unauthenticated(
                "this worker needs the metadata `authorization: Bearer <token>`",
            )),
        }
    }
}

/// Checks the token for one of tonic's own services.
#[derive(Clone)]
pub(super) struct Guard(pub watch::Receiver<Access>);

impl tonic::service::Interceptor for Guard {
    fn call(&mut self, request: Request<()>) -> Result<Request<()>, Status> {
        let authorization = request.metadata().get("authorization");
        self.0.borrow().check(authorization.map(|value| value.as_bytes()))?;
        Ok(request)
    }
}

#[derive(Clone)]
pub(crate) struct Tls {
    pub acceptor: TlsAcceptor,
    pub clients: Arc<dyn ClientCertVerifier>,
    /// The dates of the certificate in the worker's chain that expires first.
    pub dates: CertificateDates,
}

/// The first and the last moment at which a certificate is valid, in seconds since 1970.
#[derive(Clone, Copy, Default)]
pub(crate) struct CertificateDates {
    pub first: u64,
    pub last: u64,
}

impl Tls {
    pub(super) fn is_mutual(&self) -> bool {
        self.clients.client_auth_mandatory()
    }

    /// Whether a client that presented `chain` would be let in now.
    pub(super) fn trusts(&self, chain: &[CertificateDer]) -> bool {
        match chain.split_first() {
            Some((own, issuers)) => {
                self.clients.verify_client_cert(own, issuers, UnixTime::now()).is_ok()
            }
            None => !self.is_mutual(),
        }
    }
}

/// One or more secrets. It has no `Debug` or `Display`, so that none can reach a log.
pub(crate) struct Tokens(Vec<String>);

impl Tokens {
    /// One token a line. Blank lines are passed over.
    pub fn parse(text: &str) -> anyhow::Result<Self> {
        // Files that were joined may each have begun with a byte order mark.
        let lines = text.lines().map(|line| line.trim_start_matches('\u{feff}').trim());
        let lines: Vec<_> = (1..).zip(lines).filter(|(_, line)| !line.is_empty()).collect();
        anyhow::ensure!(!lines.is_empty(), "the token is empty");
        for (number, line) in &lines {
            // Otherwise a comment, or a token that was commented out, would let callers in.
            anyhow::ensure!(
                !line.starts_with('#'),
                "line {number} begins with #, which is no token, and comments are not allowed"
            );
            anyhow::ensure!(
                line.bytes().all(|byte| byte.is_ascii_graphic()),
                "line {number}: a token must be one word of visible ASCII"
            );
        }
        Ok(Self(lines.into_iter().map(|(_, line)| line.into()).collect()))
    }

    /// The first token, which is the one that a client sends.
    pub fn reveal_first(&self) -> &str {
        &self.0[0]
    }

    /// Compares with every token, so that the time taken does not show which one matched.
    fn contains(&self, offered: &[u8]) -> bool {
        let matches = self.0.iter().map(|token| offered.ct_eq(token.as_bytes()));
        matches.fold(Choice::from(0), |any, matches| any | matches).into()
    }
}

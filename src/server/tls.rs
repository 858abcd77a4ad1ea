//! The worker's side of TLS: its checked settings, and a connection's handshake.

use super::connection::Connection;
use super::metrics::Metrics;
use rustls::pki_types::{CertificateDer, UnixTime};
use rustls::server::danger::ClientCertVerifier;
use std::io;
use std::sync::Arc;
use std::time::Duration;
use tokio::time::timeout;
use tokio_rustls::TlsAcceptor;
use tokio_rustls::server::TlsStream;

const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Clone)]
pub(crate) struct Tls {
    pub acceptor: TlsAcceptor,
    pub clients: Arc<dyn ClientCertVerifier>,
    /// When the first certificate of the worker's chain expires.
    pub expiry: UnixTime,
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

    /// `None` if the handshake fails, which is counted and logged.
    pub(super) async fn accept(
        self,
        connection: Connection,
        metrics: &Metrics,
    ) -> Option<TlsStream<Connection>> {
        let peer = Arc::clone(&connection.peer);
        let error = match timeout(HANDSHAKE_TIMEOUT, self.acceptor.accept(connection)).await {
            Ok(Ok(stream)) => return Some(stream),
            Ok(Err(error)) => error,
            Err(elapsed) => elapsed.into(),
        };
        // A balancer's check of the port sends nothing, and is no handshake.
        if peer.has_begun() || error.kind() == io::ErrorKind::InvalidData {
            metrics.tls_handshake_failures.inc();
            tracing::info!(peer = %peer.address, error = error.to_string(), "TLS handshake failed");
        }
        None
    }
}

//! Why a call failed: what to do about it, and what to tell the user.

use super::link::Received;
use rustls::{AlertDescription, CertificateError};
use std::error::Error;
use tokio::time::Instant;
use tonic::{Code, Status};

/// What a failure says about trying again.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    /// The link failed, or the worker is gone.
    Lost,
    /// The worker is there, but is busy or draining, or ended the stream.
    Unavailable,
    /// A fault in the worker, which may well come again.
    Internal,
    /// The request would be refused again.
    Refused,
}

pub(super) struct CallFailure {
    pub kind: Kind,
    pub cause: String,
    /// The worker's status, or `Unavailable` when there was none.
    pub code: Code,
    /// When things began to go wrong.
    pub since: Instant,
}

impl CallFailure {
    pub fn lost(cause: String) -> Self {
        Self { kind: Kind::Lost, cause, code: Code::Unavailable, since: Instant::now() }
    }

    pub fn new(status: &Status, received: Received) -> Self {
        let text = format!("{:?}: {}", status.code(), status.message());
        // A status with a source comes from the connection, not from a worker.
        let causes = || std::iter::successors(status.source(), |&error| error.source());
        let Some(root) = causes().last().map(ToString::to_string) else {
            return Self::from_worker(status, text);
        };
        if let Some(error) = causes().find_map(as_tls_error) {
            return Self { kind: Kind::Refused, ..Self::lost(explain_tls(error)) };
        }
        let text = if text.contains(&root) { text } else { format!("{text}: {root}") };
        Self::lost(match (received.is_connected, received.first_byte) {
            (true, None) => format!(
                "it took the connection, but closed it without a word of gRPC. Check that this is the \
                 worker's --listen port and not its metrics port, that the URL has https:// just when \
                 the worker has TLS, and that any proxy has a worker behind it ({root})"
            ),
            (true, Some(b'H')) => {
                "it speaks HTTP/1, not gRPC. Give the worker's --listen port, not its metrics port"
                    .into()
            }
            (true, Some(TLS_ALERT)) => "it speaks TLS. Use an https:// URL".into(),
            _ => text,
        })
    }

    fn from_worker(status: &Status, mut cause: String) -> Self {
        let kind = match status.code() {
            Code::Unavailable => Kind::Unavailable,
            // Proxies turn a lost worker into any of these.
            Code::Cancelled | Code::Unknown | Code::Aborted => Kind::Lost,
            Code::Internal => Kind::Internal,
            _ => Kind::Refused,
        };
        if status.metadata().contains_key(crate::wire::BUSY) {
            cause += ". It is busy: raise that limit or --retry-for, or lower --streams";
        }
        Self { kind, cause, code: status.code(), since: Instant::now() }
    }
}

/// The first byte of a TLS alert, which is how a TLS server answers plain text.
const TLS_ALERT: u8 = 21;

fn as_tls_error<'a>(error: &'a (dyn Error + 'static)) -> Option<&'a rustls::Error> {
    let wrapped = || error.downcast_ref::<std::io::Error>()?.get_ref()?.downcast_ref();
    error.downcast_ref().or_else(wrapped)
}

fn explain_tls(error: &rustls::Error) -> String {
    let advice = match error {
        rustls::Error::InvalidMessage(_) => {
            return "it does not speak TLS. Use an http:// URL, or start the worker with --tls-cert and --tls-key".into();
        }
        _ if is_ca_certificate_error(error) => {
            return "its certificate is an authority's, as a plain `openssl req -x509` makes, and can be \
                    trusted only as itself. Give that very file with --tls-ca, or make it again with \
                    -addext basicConstraints=critical,CA:FALSE \
                    -addext subjectAltName=DNS:<the worker's name>"
                .into();
        }
        rustls::Error::InvalidCertificate(
            CertificateError::UnknownIssuer | CertificateError::BadSignature,
        ) => "Give the authority that signed it with --tls-ca",
        rustls::Error::InvalidCertificate(
            CertificateError::NotValidForName | CertificateError::NotValidForNameContext { .. },
        ) => "Give one of its subjectAltName names with --tls-name",
        rustls::Error::AlertReceived(
            AlertDescription::CertificateRequired
            | AlertDescription::UnknownCA
            | AlertDescription::DecryptError,
        ) => {
            "It wants a client certificate from its --tls-client-ca: give --tls-cert and --tls-key"
        }
        _ => return error.to_string(),
    };
    format!("{error}. {advice}")
}

/// Whether a server's certificate was refused because it is a CA certificate. rustls has no error
/// variant for that.
pub(super) fn is_ca_certificate_error(error: &rustls::Error) -> bool {
    format!("{error:?}").contains("CaUsedAsEndEntity")
}

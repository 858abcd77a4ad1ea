//! Reads certificates and keys, so that a bad one is refused before it is used, by name.

use anyhow::{Context, Result, bail, ensure};
use rustls::CertificateError::{BadEncoding, Expired, ExpiredContext, NotValidYetContext};
use rustls::client::verify_server_cert_signed_by_trust_anchor;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, UnixTime};
use rustls::{CertificateError, RootCertStore};
use std::path::Path;
use std::time::{Duration, SystemTime};

/// The text of a file that holds one or more sound certificates.
pub(super) fn certificates(path: &Path) -> Result<Vec<u8>> {
    let read = || {
        let text = std::fs::read(path)?;
        let mut parsed = RootCertStore::empty();
        for certificate in CertificateDer::pem_slice_iter(&text) {
            parsed.add(certificate?)?;
        }
        ensure!(!parsed.is_empty(), "it holds no PEM certificate");
        Ok(text)
    };
    read().with_context(|| format!("cannot use the certificate file {}", path.display()))
}

/// The text of a file that holds a private key.
pub(super) fn private_key(path: &Path) -> Result<Vec<u8>> {
    let read = || {
        let text = std::fs::read(path)?;
        // The parser's own error may quote the file, which is a secret.
        ensure!(
            PrivateKeyDer::from_pem_slice(&text).is_ok(),
            "it holds no unencrypted PEM private key"
        );
        Ok(text)
    };
    read().with_context(|| format!("cannot use the key file {}", path.display()))
}

/// When the first of a chain's certificates expires. Fails if any is not valid now.
pub(super) fn check_dates(chain: &[CertificateDer]) -> Result<UnixTime> {
    let mut expiry = UnixTime::since_unix_epoch(Duration::MAX);
    for (number, certificate) in (1..).zip(chain) {
        let which = match chain.len() {
            1 => "the certificate".into(),
            count => format!("certificate {number} of {count}"),
        };
        match fault_at(UnixTime::now(), certificate) {
            Some(ExpiredContext { not_after, .. }) => {
                bail!("{which} expired at {}", date(not_after))
            }
            Some(NotValidYetContext { not_before, .. }) => {
                bail!("{which} is not valid until {}", date(not_before))
            }
            Some(Expired | BadEncoding) => bail!("{which} has dates that make no sense"),
            _ => {}
        }
        if let Some(ExpiredContext { not_after, .. }) = fault_at(expiry, certificate) {
            expiry = not_after;
        }
    }
    Ok(expiry)
}

/// rustls shows a certificate's dates only in its errors. It checks them first, so it needs no issuer.
fn fault_at(time: UnixTime, certificate: &CertificateDer) -> Option<CertificateError> {
    let (parsed, no_roots) = (certificate.try_into().ok()?, RootCertStore::empty());
    match verify_server_cert_signed_by_trust_anchor(&parsed, &no_roots, &[], time, &[]) {
        Err(rustls::Error::InvalidCertificate(fault)) => Some(fault),
        _ => None,
    }
}

fn date(time: UnixTime) -> humantime::Rfc3339Timestamp {
    humantime::format_rfc3339_seconds(SystemTime::UNIX_EPOCH + Duration::from_secs(time.as_secs()))
}

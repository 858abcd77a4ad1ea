//! Reads certificates and keys, so that a bad one is refused before it is used, by name.

use crate::server::CertificateDates;
use anyhow::{Context, Result, ensure};
use rustls::RootCertStore;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, UnixTime};
use std::path::Path;
use std::time::{Duration, SystemTime};
use x509_parser::certificate::Validity;

/// Reads a file, and checks that it holds one or more valid certificates.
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

/// The dates of the certificate in a chain that expires first. Fails if any is not valid now.
pub(super) fn check_dates(chain: &[CertificateDer]) -> Result<CertificateDates> {
    let (now, mut dates) = (UnixTime::now().as_secs(), Vec::new());
    for (number, certificate) in (1..).zip(chain) {
        let which = match chain.len() {
            1 => "the certificate".into(),
            count => format!("certificate {number} of {count}"),
        };
        let (_, parsed) = x509_parser::parse_x509_certificate(certificate)
            .with_context(|| format!("{which} cannot be read"))?;
        let Validity { not_before, not_after } = parsed.validity();
        let [first, last] = [not_before, not_after].map(|time| time.timestamp().max(0) as u64);
        ensure!(first < last, "{which} has dates that make no sense");
        ensure!(now <= last, "{which} expired at {}", date(last));
        ensure!(now >= first, "{which} is not valid until {}", date(first));
        dates.push(CertificateDates { first, last });
    }
    dates.into_iter().min_by_key(|dates| dates.last).context("it holds no certificate")
}

fn date(seconds: u64) -> humantime::Rfc3339Timestamp {
    humantime::format_rfc3339_seconds(SystemTime::UNIX_EPOCH + Duration::from_secs(seconds))
}

//! Reads certificates and keys, so that a bad one fails at the start, by name.

use anyhow::{Context, Result, ensure};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use std::path::Path;

/// The text of a file that holds one or more sound certificates.
pub(crate) fn certificates(path: &Path) -> Result<Vec<u8>> {
    let read = || {
        let text = std::fs::read(path)?;
        let mut parsed = rustls::RootCertStore::empty();
        for certificate in CertificateDer::pem_slice_iter(&text) {
            parsed.add(certificate?)?;
        }
        ensure!(!parsed.is_empty(), "it holds no PEM certificate");
        Ok(text)
    };
    read().with_context(|| format!("cannot use the certificate file {}", path.display()))
}

/// The text of a file that holds a private key.
pub(crate) fn private_key(path: &Path) -> Result<Vec<u8>> {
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

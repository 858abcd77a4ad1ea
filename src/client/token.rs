//! A client's bearer token, which may be replaced while it runs.

use super::error::ClientError;
use super::link::lock;
use std::sync::Mutex;
use tonic::metadata::AsciiMetadataValue;

/// Gives the token that should be used now, if it can.
pub(super) type TokenSource = Box<dyn Fn() -> Option<String> + Send + Sync>;

pub(super) struct Token {
    header: Mutex<AsciiMetadataValue>,
    source: Option<TokenSource>,
}

impl Token {
    pub fn new(token: &str, source: Option<TokenSource>) -> Result<Self, ClientError> {
        let header = header(token)
            .ok_or_else(|| ClientError::Settings("the token must be visible ASCII".into()))?;
        Ok(Self { header: header.into(), source })
    }

    /// The value of `authorization`.
    pub fn header(&self) -> AsciiMetadataValue {
        lock(&self.header).clone()
    }

    /// Asks the source for the token again. Returns whether it now differs from the `refused` one.
    pub fn renew(&self, refused: &AsciiMetadataValue) -> bool {
        let mut current = lock(&self.header);
        if let Some(latest) = self.source.as_ref().and_then(|source| header(&source()?)) {
            *current = latest;
        }
        *current != *refused
    }
}

fn header(token: &str) -> Option<AsciiMetadataValue> {
    let mut value = AsciiMetadataValue::try_from(format!("Bearer {token}")).ok()?;
    value.set_sensitive(true);
    Some(value)
}

//! The metadata that a caller adds to each call, checked by gRPC's rules.

use super::call::CallSettings;
use super::error::ClientError;
use super::solve::Client;
use anyhow::{Result, ensure};
use std::sync::Arc;
use tonic::metadata::{
    AsciiMetadataKey, AsciiMetadataValue, BinaryMetadataKey, BinaryMetadataValue, MetadataMap,
};

/// The transport sets or forbids these, so a caller's would be dropped or would break the call.
const RESERVED: [&str; 10] = [
    "connection",
    "content-length",
    "content-type",
    "host",
    "keep-alive",
    "proxy-connection",
    "te",
    "transfer-encoding",
    "upgrade",
    "user-agent",
];

/// A worker takes 16 KiB of headers. HTTP/2 counts 32 bytes for each, beside its name and its value.
const MOST_BYTES: usize = 15 << 10;
const BYTES_PER_HEADER: usize = 32;

impl Client {
    /// A client on the same connections, whose calls also carry this metadata. It replaces any that
    /// has the same name, and `authorization` replaces the token. A name may come several times,
    /// and one that ends in `-bin` takes any bytes.
    ///
    /// ```
    /// # #[tokio::main] async fn main() -> Result<(), blockmove::ClientError> {
    /// let shared = blockmove::Client::builder(["http://127.0.0.1:50051"]).build()?;
    /// let for_one_job = shared.with_metadata([("x-request-id", "job-7")])?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// When gRPC does not allow a name or a value, or they take over 15 KiB in all.
    pub fn with_metadata(
        &self,
        pairs: impl IntoIterator<Item = (impl AsRef<str>, impl AsRef<[u8]>)>,
    ) -> Result<Self, ClientError> {
        let mut added = MetadataMap::new();
        // More pairs than this would pass the size limit anyway, and far more would overflow the
        // map.
        for (name, value) in pairs.into_iter().take(MOST_BYTES / BYTES_PER_HEADER) {
            let name = name.as_ref();
            append(&mut added, name, value.as_ref()).map_err(|error| {
                // Quote only up to the first illegal character, since what follows it may be a
                // secret value.
                let name = name.split_inclusive(|c| !is_in_names(c)).next().unwrap_or_default();
                ClientError::Settings(format!("cannot send the metadata {name:?}: {error}"))
            })?;
        }
        let token = self.settings.token.clone().filter(|_| !added.contains_key("authorization"));
        let mut joined = self.settings.added.clone().into_headers();
        joined.extend(added.into_headers());
        let settings =
            CallSettings { token, added: MetadataMap::from_headers(joined), ..*self.settings };
        let all = settings.metadata().into_headers();
        let sizes =
            all.iter().map(|(name, value)| BYTES_PER_HEADER + name.as_str().len() + value.len());
        if sizes.sum::<usize>() > MOST_BYTES {
            return Err(ClientError::Settings("the metadata takes over 15 KiB".into()));
        }
        Ok(Self { settings: Arc::new(settings), ..self.clone() })
    }
}

fn is_in_names(c: char) -> bool {
    c.is_ascii_alphanumeric() || matches!(c, '-' | '_' | '.')
}

/// No error quotes the value, which may be a secret.
fn append(metadata: &mut MetadataMap, name: &str, value: &[u8]) -> Result<()> {
    let name = name.to_ascii_lowercase();
    ensure!(
        !name.is_empty() && name.chars().all(is_in_names),
        "a name is letters, digits, - _ and ."
    );
    ensure!(!name.starts_with("grpc-") && !RESERVED.contains(&&*name), "gRPC reserves that name");
    if name.ends_with("-bin") {
        let mut value = BinaryMetadataValue::from_bytes(value);
        value.set_sensitive(true);
        metadata.append_bin(name.parse::<BinaryMetadataKey>()?, value);
        return Ok(());
    }
    let text = value.trim_ascii();
    ensure!(
        text.iter().all(|byte| matches!(byte, b' '..=b'~')),
        "its value must be printable ASCII, unless the name ends in -bin"
    );
    let mut value = AsciiMetadataValue::try_from(text)?;
    value.set_sensitive(true);
    metadata.append(name.parse::<AsciiMetadataKey>()?, value);
    Ok(())
}

//! Why a client could not be built, or could not finish.

/// Why a client could not be built, or could not finish.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ClientError {
    /// A URL, a token or a certificate cannot be used.
    #[error("{0}")]
    Settings(String),
    /// A worker refused the work in a way that resending would not cure.
    #[error("{server} refused the work: {cause}")]
    #[non_exhaustive]
    Refused {
        /// The worker's URL.
        server: String,
        /// The status and its message.
        cause: String,
        /// The number of gRPC's status, such as 16 for UNAUTHENTICATED.
        code: i32,
    },
    /// No worker answered anything for the whole retry time.
    #[error("no worker would take the work; the last try, at {server}, ended with: {cause}")]
    #[non_exhaustive]
    GaveUp {
        /// The URL last tried.
        server: String,
        /// How that try failed.
        cause: String,
    },
    /// The job took longer than [`crate::ClientBuilder::timeout`] allows.
    #[error("the job was not done within its timeout of {timeout:?}")]
    #[non_exhaustive]
    TimedOut {
        /// The time that was allowed.
        timeout: std::time::Duration,
    },
}

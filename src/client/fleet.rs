//! The workers behind a client's URLs: finding their addresses, and choosing among them.

use super::choice::WorkerRecord;
use super::link::{Address, lock};
use super::worker::Worker;
use std::io;
use std::net::SocketAddr;
use std::sync::{Arc, Mutex};
use std::time::Duration;
use tokio::time::Instant;
use tonic::transport::Endpoint;

/// Names are looked up again this often, and after a failure at most this often.
const LOOK_UP_EVERY: Duration = Duration::from_secs(5);
const LOOK_UP_AFTER_FAILURE: Duration = Duration::from_millis(250);
pub(super) const MOST_STREAMS: usize = 4096;

/// Gives the addresses of `HOST:PORT`. It may block.
pub(super) type Resolver = Arc<dyn Fn(&str) -> io::Result<Vec<SocketAddr>> + Send + Sync>;

/// One of the client's URLs.
pub(super) struct Target {
    pub url: String,
    pub endpoint: Endpoint,
    pub location: Location,
}

pub(super) enum Location {
    Known(Address),
    /// `HOST:PORT`, to be looked up.
    Named(String),
}

pub(super) struct Fleet {
    pub targets: Vec<Target>,
    resolver: Resolver,
    /// The workers of each target, in the same order.
    workers: Mutex<Vec<Vec<Arc<Worker>>>>,
    /// Locked during a lookup. It holds the time of the last lookup, and any error from it.
    look_up: Arc<tokio::sync::Mutex<(Option<Instant>, Option<String>)>>,
}

impl Fleet {
    pub fn new(targets: Vec<Target>, resolver: Resolver) -> Self {
        let known = |target: &Target| match &target.location {
            Location::Known(address) => vec![target.worker_at(address.clone())],
            Location::Named(_) => Vec::new(),
        };
        let workers = Mutex::new(targets.iter().map(known).collect());
        Self { targets, resolver, workers, look_up: Arc::default() }
    }

    /// Starts a new lookup of the names, if one is due. It waits for the result only while no
    /// worker is known, and then fails if none was found.
    pub async fn refresh(self: &Arc<Self>, after_failure: bool) -> Result<(), String> {
        let is_empty = || lock(&self.workers).iter().all(Vec::is_empty);
        let pause = if after_failure { LOOK_UP_AFTER_FAILURE } else { LOOK_UP_EVERY };
        if let Ok(mut last) = Arc::clone(&self.look_up).try_lock_owned()
            && last.0.is_none_or(|when| when.elapsed() >= pause)
        {
            let (fleet, runtime) = (Arc::clone(self), tokio::runtime::Handle::current());
            // Not tokio's blocking pool, whose shutdown would wait for a slow name server.
            let started = std::thread::Builder::new().spawn(move || {
                let _inside = runtime.enter();
                let not_found = fleet.look_up_names();
                *last = (Some(Instant::now()), not_found);
            });
            if let Some(error) = started.err().filter(|_| is_empty()) {
                return Err(format!("cannot start a thread to look up its name: {error}"));
            }
        }
        if !is_empty() {
            return Ok(());
        }
        let not_found = self.look_up.lock().await.1.clone();
        if is_empty() { Err(not_found.unwrap_or_default()) } else { Ok(()) }
    }

    /// A name that cannot be looked up keeps the addresses that it had. Returns the last such error.
    fn look_up_names(&self) -> Option<String> {
        let mut not_found = None;
        for (index, target) in self.targets.iter().enumerate() {
            let Location::Named(name) = &target.location else { continue };
            let mut addresses = match (self.resolver)(name) {
                Ok(addresses) if !addresses.is_empty() => addresses,
                failed => {
                    let cause = failed
                        .map_or_else(|error| error.to_string(), |_| "it has no address".into());
                    not_found = Some(format!("cannot look up {name}: {cause}"));
                    continue;
                }
            };
            addresses.sort();
            addresses.dedup();
            let known = &mut lock(&self.workers)[index];
            let worker = |address| {
                let same = known.iter().find(|worker| worker.address == Address::Tcp(address));
                same.cloned().unwrap_or_else(|| target.worker_at(Address::Tcp(address)))
            };
            *known = addresses.into_iter().map(worker).collect();
        }
        not_found
    }

    /// Every worker that is known, and how each has fared.
    pub fn workers(&self) -> (Vec<Arc<Worker>>, Vec<WorkerRecord>) {
        let workers = lock(&self.workers).concat();
        let records = workers.iter().map(|worker| worker.record()).collect();
        (workers, records)
    }

    /// How many streams keep every responding worker busy. Each URL counts for at least one worker.
    pub fn streams_wanted(&self) -> usize {
        let (workers, records) = self.workers();
        let answering = workers
            .iter()
            .zip(records)
            .filter(|(_, record)| record.round_trip.is_some() && record.failed.is_none());
        let wanted: usize =
            answering.map(|(worker, record)| record.streams_wanted(worker.connections())).sum();
        wanted.max(self.targets.len() * WorkerRecord::default().streams_wanted(1)).min(MOST_STREAMS)
    }
}

impl Target {
    fn worker_at(&self, address: Address) -> Arc<Worker> {
        Arc::new(Worker::new(self.url.clone(), address, self.endpoint.clone()))
    }
}

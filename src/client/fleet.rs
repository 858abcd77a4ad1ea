//! The workers behind a client's URLs: finding their addresses, and choosing among them.

use super::link::{Address, lock};
use super::worker::{Booking, Record, Worker};
use std::io;
use std::net::SocketAddr;
use std::sync::{Arc, Mutex};
use std::time::Duration;
use tokio::time::Instant;
use tonic::transport::Endpoint;

/// Names are looked up again this often, and after a failure at most this often.
const LOOK_UP_EVERY: Duration = Duration::from_secs(5);
const LOOK_UP_AFTER_FAILURE: Duration = Duration::from_millis(250);
/// A worker that is being passed over gets a copy of a batch this often, to see how it does now.
const PROBE_EVERY: Duration = Duration::from_millis(500);
/// Batches differ too, so a worker counts as slower only when it takes this many times as long.
const SLOWER_FROM: f64 = 2.0;

/// Gives the addresses of `HOST:PORT`. It may block.
pub(super) type Resolver = Arc<dyn Fn(&str) -> io::Result<Vec<SocketAddr>> + Send + Sync>;

/// One of the client's URLs.
pub(super) struct Target {
    pub url: String,
    pub endpoint: Endpoint,
    pub place: Place,
}

pub(super) enum Place {
    Known(Address),
    /// `HOST:PORT`, to be looked up.
    Named(String),
}

pub(super) struct Fleet {
    pub targets: Vec<Target>,
    resolver: Resolver,
    /// For each target.
    workers: Mutex<Vec<Vec<Arc<Worker>>>>,
    /// Held during a look-up. It has the time of the last, and why a name was not found.
    look_up: Arc<tokio::sync::Mutex<(Option<Instant>, Option<String>)>>,
}

/// A worker as a choice for a call.
pub(super) struct Candidate {
    pub worker: Arc<Worker>,
    pub record: Record,
    /// Its pace, as a multiple of the best; 1 when that is about the same, or is not known.
    slowness: f64,
}

impl Fleet {
    pub fn new(targets: Vec<Target>, resolver: Resolver) -> Self {
        let known = |target: &Target| match &target.place {
            Place::Known(address) => vec![target.worker_at(address.clone())],
            Place::Named(_) => Vec::new(),
        };
        let workers = Mutex::new(targets.iter().map(known).collect());
        Self { targets, resolver, workers, look_up: Arc::default() }
    }

    /// Looks the names up again if it is time. It waits for that only while no worker is known,
    /// and then fails if none was found.
    pub async fn refresh(self: &Arc<Self>, after_failure: bool) -> Result<(), String> {
        let is_empty = || lock(&self.workers).iter().all(Vec::is_empty);
        let pause = if after_failure { LOOK_UP_AFTER_FAILURE } else { LOOK_UP_EVERY };
        if let Ok(mut last) = Arc::clone(&self.look_up).try_lock_owned()
            && last.0.is_none_or(|when| when.elapsed() >= pause)
        {
            let (fleet, runtime) = (Arc::clone(self), tokio::runtime::Handle::current());
            // Not tokio's blocking pool, whose shutdown would wait for a slow name server.
            std::thread::spawn(move || {
                let _inside = runtime.enter();
                let not_found = fleet.look_up_names();
                *last = (Some(Instant::now()), not_found);
            });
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
            let Place::Named(name) = &target.place else { continue };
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

    pub fn candidates(&self) -> Vec<Candidate> {
        let workers = lock(&self.workers).concat();
        let records: Vec<_> = workers.iter().map(|worker| worker.record()).collect();
        let paces = records
            .iter()
            .filter(|record| record.failed.is_none())
            .filter_map(|record| record.pace);
        let best = paces.fold(f64::INFINITY, f64::min);
        let candidate = |(worker, record): (_, Record)| {
            let slowness =
                record.pace.map(|pace| pace / best).filter(|&times| times >= SLOWER_FROM);
            Candidate { worker, record, slowness: slowness.unwrap_or(1.0) }
        };
        workers.into_iter().zip(records).map(candidate).collect()
    }

    /// How many workers to keep streams under way for: those that answer, and one for each URL at least.
    pub fn size(&self) -> usize {
        let answers = |candidate: &&Candidate| {
            candidate.record.pace.is_some() && candidate.record.failed.is_none()
        };
        self.candidates().iter().filter(answers).count().max(self.targets.len())
    }

    /// A worker that has failed or is slow, and so has had no call for a while.
    pub fn due_for_probe(&self) -> Option<Booking> {
        let is_due = |Candidate { record, slowness, .. }: &Candidate| {
            (record.failed.is_some() || *slowness > 1.0)
                && record.calls == 0
                && record.used.is_none_or(|used| used.elapsed() >= PROBE_EVERY)
        };
        self.candidates().into_iter().find(is_due).map(|candidate| candidate.worker.book())
    }
}

impl Target {
    fn worker_at(&self, address: Address) -> Arc<Worker> {
        Arc::new(Worker::new(self.url.clone(), address, self.endpoint.clone()))
    }
}

/// The worker that should finish a call soonest, and of equals the one unused for longest. If all
/// have failed, the one that failed first.
pub(super) fn best(candidates: impl IntoIterator<Item = Candidate>) -> Option<Candidate> {
    candidates.into_iter().min_by(|a, b| {
        let wait = |candidate: &Candidate| (candidate.record.calls + 1) as f64 * candidate.slowness;
        let by_health = a.record.failed.cmp(&b.record.failed);
        by_health.then(wait(a).total_cmp(&wait(b))).then(a.record.used.cmp(&b.record.used))
    })
}

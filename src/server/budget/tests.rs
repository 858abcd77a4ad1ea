//! Any mix of connections, sizes, stalls and cancels, on tokio's paused clock.

use super::*;
use proptest::collection::vec;
use proptest::prelude::*;
use std::time::Duration;
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep, timeout};

const MIB: usize = 1 << 20;
/// A stream that stalls keeps its memory this long.
const STALL: Duration = Duration::from_secs(30);
/// A stream that trickles keeps it for longer than any test.
const FOR_EVER: Duration = Duration::from_secs(1 << 20);

fn budget_of(size: Size) -> Arc<Budget> {
    Arc::new(Budget::new(size, Histogram::new([])))
}

fn for_requests(bytes: usize) -> Size {
    Size { bytes, largest_grant: 32 * MIB, is_held_by_clients: true }
}

fn stream_on(connection: &Arc<Allowance>) -> Share {
    Share::new(connection, 20 * MIB, &Arc::default())
}

async fn at_once(grant: impl Future<Output = Grant>) -> Option<Grant> {
    tokio::select! {
        biased;
        grant = tokio::task::unconstrained(grant) => Some(grant),
        () = async {} => None,
    }
}

/// One stream's part in a test.
#[derive(Clone, Debug)]
struct Script {
    connection: usize,
    begins: Duration,
    /// It asks for each as soon as it has the one before.
    takes: Vec<Take>,
}

#[derive(Clone, Debug)]
struct Take {
    bytes: usize,
    holds: Duration,
    shrinks: bool,
    cancels_after: Option<Duration>,
}

fn up_to(longest: Duration) -> impl Strategy<Value = Duration> {
    prop_oneof![Just(longest), (0..=longest.as_secs().min(60)).prop_map(Duration::from_secs)]
}

fn sizes() -> impl Strategy<Value = Size> {
    prop_oneof![1..64usize << 10, MIB..16 * MIB, 16 * MIB..200 * MIB].prop_map(for_requests)
}

fn request_bytes(least: usize) -> impl Strategy<Value = usize> {
    let any = prop_oneof![1..4096usize, 1..=2 * MIB, 1..=32 * MIB, Just(32 * MIB)];
    any.prop_map(move |bytes| bytes.max(least))
}

fn scripts(connections: usize, least: usize, hold: Duration) -> impl Strategy<Value = Vec<Script>> {
    let cancels = proptest::option::weighted(0.2, up_to(STALL));
    let take = (request_bytes(least), up_to(hold), any::<bool>(), cancels).prop_map(
        |(bytes, holds, shrinks, cancels_after)| Take { bytes, holds, shrinks, cancels_after },
    );
    let script = (0..connections, up_to(STALL), vec(take, 1..4))
        .prop_map(|(connection, begins, takes)| Script { connection, begins, takes });
    vec(script, 0..60)
}

/// A budget under the load of some scripts, which checks every grant.
#[derive(Clone)]
struct Load {
    size: Size,
    budget: Arc<Budget>,
    connections: [Arc<Allowance>; 4],
    really_held: Arc<AtomicUsize>,
}

impl Load {
    /// Runs `check` beside the scripts, which begin up to a stall timeout after it.
    fn run(size: Size, scripts: Vec<Script>, check: impl AsyncFnOnce(&Self)) {
        let budget = budget_of(size);
        let connections = [(); 4].map(|()| budget.allowance());
        let load = Self { size, budget, connections, really_held: Arc::default() };
        let mut runtime = tokio::runtime::Builder::new_current_thread();
        runtime.enable_time().start_paused(true).build().unwrap().block_on(async {
            let streams = JoinSet::from_iter(scripts.into_iter().map(|it| load.clone().play(it)));
            check(&load).await;
            let ended = timeout(1000 * FOR_EVER, streams.join_all()).await;
            ended.expect("a waiter was forgotten");
        });
        assert_eq!((load.budget.bytes_in_use(), load.budget.waiting()), (0, 0));
        for connection in &load.connections {
            assert_eq!(connection.units.available_permits(), load.budget.connection_units);
        }
    }

    async fn play(self, script: Script) {
        let (share, mut holders) =
            (stream_on(&self.connections[script.connection]), JoinSet::new());
        sleep(script.begins).await;
        for Take { mut bytes, holds, shrinks, cancels_after } in script.takes {
            // On a task of its own, since polling this one would wake a waiter that was forgotten.
            let watch = holders.is_empty().then(|| tokio::spawn(self.clone().never_fits(bytes)));
            let taken = timeout(cancels_after.unwrap_or(Duration::MAX), share.take(bytes)).await;
            if let Some(watch) = watch {
                watch.abort();
                assert!(!watch.await.is_err_and(|error| error.is_panic()));
            }
            let Ok(mut grant) = taken else { break };
            let held = bytes + self.really_held.fetch_add(bytes, Relaxed);
            assert!(held <= self.size.most_bytes(), "{held} bytes were granted");
            if shrinks {
                self.really_held.fetch_sub(bytes / 4, Relaxed);
                bytes -= bytes / 4;
                grant.shrink_to(bytes);
            }
            let really_held = Arc::clone(&self.really_held);
            holders.spawn(async move {
                sleep(holds).await;
                really_held.fetch_sub(bytes, Relaxed);
                drop(grant);
            });
        }
        holders.join_all().await;
    }

    /// Fails if a waiter would fit in the reserve. Scripts act only on whole seconds, so by the half
    /// second everyone who could be served has been.
    async fn never_fits(self, bytes: usize) {
        sleep(Duration::from_millis(500)).await;
        for _ in 0..200 {
            assert!(
                bytes > self.budget.small_request_reserve.most() * UNIT,
                "a waiter was not woken"
            );
            sleep(Duration::from_secs(1)).await;
        }
    }

    /// The longest that a new stream waits for each of these, asked for some seconds apart.
    async fn longest_wait(&self, connection: usize, sizes: &[usize]) -> Duration {
        let mut longest = Duration::ZERO;
        for &bytes in sizes {
            sleep(Duration::from_secs(7)).await;
            let asked = Instant::now();
            stream_on(&self.connections[connection]).take(bytes).await;
            longest = longest.max(asked.elapsed());
        }
        longest
    }
}

proptest! {
    #![proptest_config(crate::seeded_cases(100))]

    #[test]
    fn whatever_one_connection_does_another_never_waits(
        size in sizes(),
        scripts in scripts(1, 1, FOR_EVER),
        asked in vec(request_bytes(1), 10),
    ) {
        Load::run(size, scripts, async |load| {
            assert_eq!(load.longest_wait(1, &asked).await, Duration::ZERO);
        });
    }

    #[test]
    fn a_connection_waits_one_stall_at_most_for_each_of_the_others(
        size in sizes(),
        (others, scripts) in (2..4usize).prop_flat_map(|n| (Just(n), scripts(n, 1, STALL))),
        asked in vec(request_bytes(1), 10),
    ) {
        Load::run(size, scripts, async |load| {
            let wait = load.longest_wait(3, &asked).await;
            assert!(wait <= STALL * others as u32, "{wait:?}");
        });
    }

    /// The larger ones have at least half as much again, even once they have shrunk.
    #[test]
    fn a_request_of_the_recommended_size_passes_larger_ones_on_any_connection(
        bytes in 9 * MIB..200 * MIB,
        (small, scripts) in (1..=RECOMMENDED_BYTES / UNIT)
            .prop_flat_map(|units| (Just(units * UNIT), scripts(4, 2 * units * UNIT, FOR_EVER))),
    ) {
        Load::run(for_requests(bytes), scripts, async |load| {
            assert_eq!(load.longest_wait(0, &[small; 10]).await, Duration::ZERO);
        });
    }
}

#[tokio::test]
async fn what_is_at_hand_is_granted_at_once_however_many_never_let_go() {
    for bytes in [MIB, 7 * MIB, 84 * MIB, 4096 * MIB] {
        let (budget, mut hoard) = (budget_of(for_requests(bytes)), Vec::new());
        for _ in 0..crate::server::config::Limits::DEFAULT.streams {
            let share = stream_on(&budget.allowance());
            let grant = at_once(share.take(share.available_bytes().max(1))).await;
            hoard.push(grant.expect("a caller had to wait"));
        }
        assert!(budget.bytes_in_use() > bytes / 6 * 5);
    }
}

#[tokio::test]
async fn a_grant_larger_than_its_share_goes_alone_until_it_shrinks() {
    let budget = budget_of(for_requests(6 * MIB));
    let share = Share::new(&budget.allowance(), MIB, &Arc::default());
    let mut huge = at_once(share.take(32 * MIB)).await.unwrap();
    assert!(at_once(share.take(1)).await.is_none());
    huge.shrink_to(1024);
    assert_eq!(budget.bytes_in_use(), 1024);
    assert!(at_once(share.take(1)).await.is_some());
}

#[tokio::test]
async fn by_default_one_stream_searches_two_of_the_largest_boards_at_once_with_paths() {
    let shares = crate::server::shared::Shared::with_threads(2).shares_of_a_stream();
    let search = || at_once(shares.search.take(crate::search::scratch_bytes(4096, 4096, true)));
    let grants = [search().await, search().await, search().await];
    assert_eq!(grants.each_ref().map(Option::is_some), [true, true, false]);
    let answer = || at_once(shares.answers.reserve_for_answers(4096 * 4096 + 100));
    assert!([answer().await, answer().await].iter().all(Option::is_some));
}

//! A cache of graphs that all search threads share. Its key is a board's cells, and its size is
//! bounded in bytes.

use super::build::Graph;
use super::payoff::Costs;
use crate::puzzle::Board;
use crate::search::context::{Stop, Stopped, check};
use crate::search::thresholds::GRAPH_CACHE_BYTES;
use std::hash::BuildHasher;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, OnceLock, PoisonError, Weak};
use std::time::Duration;

/// At this many entries, those that have no graph are dropped.
const MOST_BOARDS: usize = 1024;
/// How often a thread that waits for a graph looks at its stop signal.
const POLL_WHILE_WAITING: Duration = Duration::from_millis(2);

/// Kept with a shared board, so that repeated lookups need not hash or compare its cells again.
#[derive(Debug, Default)]
pub(crate) struct CacheKey {
    hash: OnceLock<u64>,
    /// The graph whose board was last compared with this one, and found equal.
    matched: Mutex<Weak<BuiltGraph>>,
}

impl CacheKey {
    /// The hash of `board`, which must be the board that this key belongs to.
    pub fn hash(&self, board: Board<&[u8]>) -> u64 {
        let content = (board.width(), board.bitmap());
        *self.hash.get_or_init(|| foldhash::fast::FixedState::default().hash_one(content))
    }

    /// Hashes can collide, so a graph is used only after this has compared the cells.
    fn matches(&self, board: Board<&[u8]>, built: &Arc<BuiltGraph>) -> bool {
        let mut matched = lock(&self.matched);
        if matched.as_ptr() != Arc::as_ptr(built) && built.board.has_same_cells(&board) {
            *matched = Arc::downgrade(built);
        }
        matched.as_ptr() == Arc::as_ptr(built)
    }
}

/// A graph, and the board that it was built for.
pub(super) struct BuiltGraph {
    pub graph: Graph,
    board: Board,
    hash: u64,
}

#[derive(Clone, Default)]
pub(super) enum BuildState {
    #[default]
    Unbuilt,
    Building,
    Built(Arc<BuiltGraph>),
    /// The graph would not fit even in an empty cache, or another board with the same hash has one.
    Unavailable,
}

/// What the cache knows about one board.
#[derive(Clone, Default)]
pub(super) struct BoardRecord {
    pub costs: Costs,
    /// Its spans of vertical poses, once they have been counted.
    pub spans: Option<usize>,
    pub build_state: BuildState,
    /// Whether the previous lookup was for this board too.
    pub was_latest: bool,
}

#[derive(Default)]
struct Entry {
    record: BoardRecord,
    /// The size of its graph, or the memory that is reserved for building one.
    bytes: usize,
    /// Readings of `Entries::clock`: when its costs began to be counted, and when it was last
    /// looked up.
    since: u64,
    last_used: u64,
}

#[derive(Default)]
struct Entries {
    by_hash: foldhash::HashMap<u64, Entry>,
    bytes: usize,
    /// Counts the lookups, to tell which graph was used least recently.
    clock: u64,
    latest_hash: u64,
    latest_graph: Weak<BuiltGraph>,
}

/// The graphs that a set of search threads share. Each is built once, and never changes.
pub struct GraphCache {
    most_bytes: usize,
    entries: Mutex<Entries>,
    build_ended: Condvar,
}

/// No panic can leave what these locks guard half written.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Default for GraphCache {
    fn default() -> Self {
        Self::new(GRAPH_CACHE_BYTES)
    }
}

impl GraphCache {
    /// A cache whose graphs, including those being built, never take more than `most_bytes`.
    pub(crate) fn new(most_bytes: usize) -> Self {
        Self { most_bytes, entries: Mutex::default(), build_ended: Condvar::new() }
    }

    pub(super) fn most_bytes(&self) -> usize {
        self.most_bytes
    }

    /// The board's hash. Most lookups are for the board of the latest graph, and comparing with
    /// that board is cheaper than hashing.
    fn hash_of(&self, key: &CacheKey, board: Board<&[u8]>) -> u64 {
        let latest = key.hash.get().is_none().then(|| lock(&self.entries).latest_graph.upgrade());
        match latest.flatten().filter(|latest| key.matches(board, latest)) {
            Some(latest) => *key.hash.get_or_init(|| latest.hash),
            None => key.hash(board),
        }
    }

    /// Looks a board up. If another thread is building its graph, this waits for the build, since
    /// searching without the graph meanwhile would cost each thread as much as building it.
    pub(super) fn look_up(
        &self,
        key: &CacheKey,
        board: Board<&[u8]>,
        stop: Stop,
    ) -> Result<BoardRecord, Stopped> {
        let hash = self.hash_of(key, board);
        let mut entries = lock(&self.entries);
        let mut record = entries.use_entry(hash);
        while let BuildState::Building = record.build_state {
            drop(self.build_ended.wait_timeout(entries, POLL_WHILE_WAITING));
            check(stop)?;
            entries = lock(&self.entries);
            record = entries.use_entry(hash);
        }
        drop(entries);
        if matches!(&record.build_state, BuildState::Built(built) if !key.matches(board, built)) {
            record.build_state = BuildState::Unavailable;
        }
        Ok(record)
    }

    /// Adds one thread's counts to a board's entry.
    pub(super) fn report(&self, hash: u64, costs: Costs, spans: Option<usize>) {
        let mut entries = lock(&self.entries);
        let record = &mut entries.entry(hash).record;
        record.costs.add(costs);
        record.spans = record.spans.or(spans);
    }

    /// Builds a board's graph in at most `bytes`, which include a copy of the board. It does
    /// nothing if another thread has already begun. If no room can be made, the board's costs start
    /// again from zero.
    pub(super) fn build(
        &self,
        hash: u64,
        board: Board<&[u8]>,
        bytes: usize,
        build: impl FnOnce(usize) -> Result<Option<Graph>, Stopped>,
    ) -> Result<(), Stopped> {
        // Each graph counts as at least this size, which also bounds the number of graphs.
        let counted = |bytes: usize| bytes.max(2 * self.most_bytes / MOST_BOARDS);
        {
            let mut entries = lock(&self.entries);
            let (now, entry) = (entries.clock, entries.entry(hash));
            let BuildState::Unbuilt = entry.record.build_state else { return Ok(()) };
            let since = std::mem::replace(&mut entry.since, now);
            if !entries.evict_down_to(self.most_bytes - counted(bytes), since) {
                entries.entry(hash).record.costs = Costs::default();
                return Ok(());
            }
            entries.set_build_state(hash, BuildState::Building, counted(bytes));
        }
        let mut ending =
            BuildEnding { cache: self, hash, build_state: BuildState::Unbuilt, bytes: 0 };
        ending.build_state = match build(bytes - board.bitmap().len())? {
            Some(graph) => {
                ending.bytes = counted(graph.bytes() + board.bitmap().len());
                BuildState::Built(Arc::new(BuiltGraph { graph, board: board.copied(), hash }))
            }
            None => BuildState::Unavailable,
        };
        Ok(())
    }

    /// How many graphs it holds, and their bytes.
    #[cfg(test)]
    pub(crate) fn contents(&self) -> (usize, usize) {
        let entries = lock(&self.entries);
        (entries.by_hash.values().filter(|entry| entry.bytes > 0).count(), entries.bytes)
    }
}

/// Records a build's outcome and wakes those who wait for it, even if it was stopped or panicked.
struct BuildEnding<'a> {
    cache: &'a GraphCache,
    hash: u64,
    build_state: BuildState,
    bytes: usize,
}

impl Drop for BuildEnding<'_> {
    fn drop(&mut self) {
        lock(&self.cache.entries).set_build_state(
            self.hash,
            std::mem::take(&mut self.build_state),
            self.bytes,
        );
        self.cache.build_ended.notify_all();
    }
}

impl Entries {
    fn entry(&mut self, hash: u64) -> &mut Entry {
        if self.by_hash.len() == MOST_BOARDS && !self.by_hash.contains_key(&hash) {
            self.by_hash.retain(|_, entry| entry.bytes > 0);
        }
        self.by_hash.entry(hash).or_insert_with(|| Entry { since: self.clock, ..Entry::default() })
    }

    fn use_entry(&mut self, hash: u64) -> BoardRecord {
        let was_latest = std::mem::replace(&mut self.latest_hash, hash) == hash;
        self.clock += 1;
        let Some(entry) = self.by_hash.get_mut(&hash) else { return BoardRecord::default() };
        entry.last_used = self.clock;
        if let BuildState::Built(built) = &entry.record.build_state {
            self.latest_graph = Arc::downgrade(built);
        }
        BoardRecord { was_latest, ..entry.record.clone() }
    }

    fn set_build_state(&mut self, hash: u64, build_state: BuildState, bytes: usize) {
        let entry = self.entry(hash);
        entry.record.build_state = build_state;
        let before = std::mem::replace(&mut entry.bytes, bytes);
        self.bytes = self.bytes - before + bytes;
    }

    /// Evicts the least recently used graphs, if that frees enough. A graph stays if it was used
    /// `since` the new board's costs began to be counted. Otherwise boards that take turns would
    /// evict each other for ever.
    fn evict_down_to(&mut self, most_bytes: usize, since: u64) -> bool {
        let is_idle = |entry: &Entry| {
            // Evicting one that a thread is searching would free nothing.
            let is_free = matches!(&entry.record.build_state, BuildState::Built(built) if Arc::strong_count(built) == 1);
            is_free && entry.last_used < since
        };
        if self.bytes <= most_bytes {
            return true;
        }
        let idle = self.by_hash.iter().filter(|(_, entry)| is_idle(entry));
        let mut idle: Vec<_> =
            idle.map(|(&hash, entry)| (entry.last_used, hash, entry.bytes)).collect();
        if self.bytes - idle.iter().map(|&(.., bytes)| bytes).sum::<usize>() > most_bytes {
            return false;
        }
        idle.sort_unstable();
        for (_, hash, bytes) in idle {
            if self.bytes > most_bytes {
                self.by_hash.remove(&hash);
                self.bytes -= bytes;
            }
        }
        true
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_board_whose_hash_collides_does_not_get_the_others_graph() {
        let [built, other] =
            [["00", "00"], ["00", "01"]].map(|rows| Board::from_rows(rows).unwrap());
        let cache = GraphCache::default();
        cache.build(7, built.view(), 100, |_| Ok(Some(Graph::default()))).unwrap();
        let has_graph = |board: &Board| {
            let key = CacheKey { hash: 7.into(), ..CacheKey::default() };
            matches!(
                cache.look_up(&key, board.view(), &|| false).unwrap().build_state,
                BuildState::Built(_)
            )
        };
        assert_eq!([&built, &other].map(has_graph), [true, false]);
    }
}

//! Every tuned number of the search: what each step costs, and the limits that choose among the
//! strategies. None of them changes a move count. Where a comment gives the effect of a number,
//! that was measured by changing it; the other numbers are estimates. Sizes that are fixed by a
//! data structure or a proof are beside their code.
//!
//! Work is counted, never timed, in units of about 2 ns.

/// The work of visiting a pose in the runs strategy, or of writing a move of a path.
pub(super) const POSE_WORK: usize = 2;
/// The work between two checks of the stop signal.
pub(super) const WORK_PER_POLL: usize = 1 << 15;
/// The walk and the graph add up about this much work before they report it.
pub(super) const WORK_AT_ONCE: usize = 1 << 10;
/// Work that every search is allowed on top of its share for each cell, so that one on a small
/// board can begin.
pub(super) const LEAST_ALLOWED_WORK: usize = 4096;

// Memory.

/// Scratch memory past this size is given back once boards no longer need it.
pub(crate) const KEPT_BYTES: usize = 4 << 20;
/// Memory is trimmed when a board has fewer cells than the largest before it, divided by this.
pub(super) const SHRINK_DIVISOR: usize = 16;
/// The bytes of a `GraphCache` outside a worker: a few of the largest maps, or dozens of ordinary ones.
pub(super) const GRAPH_CACHE_BYTES: usize = 64 << 20;

// Lanes. A level costs in proportion to the bytes of a lane.

/// A board is *small* if its lane has at most this many bytes. Lanes solve even a maze of that size
/// faster than `single` does. With half this value, spirals of side 25 take four times as long.
pub(super) const SMALL_LANE_BYTES: usize = 160;
/// Most ordinary boards are done within this many levels. The others are then surveyed.
pub(super) const LEVELS_BEFORE_SURVEY: usize = 4;
/// A survey costs about as much as one level on this many bytes, so a small board gets more levels
/// first. Without that, mazes of side 16 take twice as long.
pub(super) const SURVEY_COSTS_LANE_BYTES: usize = 2048;
/// The levels that a large board gets for each board that shares its vector.
pub(super) const LEVELS_PER_BOARD: usize = 32;
/// Enough for 100×100 boards with 30% walls. With half this value they take 1.5 times as long.
pub(super) const MOST_LEVELS_FOR_A_LARGE_BOARD: usize = 132;
/// New boards skip the lanes once this many more boards have left a lane than were solved in one.
/// Without that, mazes of side 100 take 1.8 times as long.
pub(super) const LEAVING_THRESHOLD: u32 = 6;
/// The lanes are tried again after this many have skipped them, in case the boards have changed.
pub(super) const RETRY_EVERY: u32 = 512;
/// Large boards are checked for pockets before they take a lane, once this many more were
/// unreachable than solvable. Always checking halves the speed on solvable boards. Never checking
/// costs 40% on random boards, of which most are unreachable.
pub(super) const UNREACHABLE_THRESHOLD: u32 = 8;
/// The levels that a small board gets for each of its columns, times the boards that share its
/// vector. That costs about twice what `single` would take for a maze.
pub(super) const LEVELS_PER_COLUMN: usize = 2;
/// The most levels for a puzzle that wants a path: on a small board, and on a large one.
pub(super) const MOST_LEVELS_FOR_A_PATH: [usize; 2] = [256, 2 * LEVELS_BEFORE_SURVEY];
/// Refilling lanes costs more than a level, so it waits until the idle lanes have wasted this many
/// levels.
pub(super) const LEVELS_WASTED_BEFORE_REFILL: usize = 2;
/// The most queries that one refill considers. The stop signal and the history are checked between
/// refills.
pub(super) const MOST_OFFERED: usize = 128;

// The survey. A free cell has about one free 2×2 square in the open, and half of one in a maze.

/// On a board of at most this many cells, only the start's surroundings are sampled. They cover
/// much of it, and sampling the goal's too would slow corridors by 5%.
pub(super) const CELLS_FOR_ONE_LOOK: usize = 1024;
/// A board with fewer squares than this for 100 free cells counts as corridors, for which runs is
/// fastest. At 33, boards with 30% walls would be mistaken for corridors.
pub(super) const SQUARES_IN_PASSAGES: u32 = 20;
/// The height of a sampled patch.
pub(super) const ROWS_SURVEYED: u32 = 12;

// Clutter, which is the walk's work on 1,024 free cells.

/// With less clutter than this, the walk goes first. Most game maps have none, and a board with 1%
/// walls at random has twice this.
pub(super) const LEAST_CLUTTER: u32 = 800;
/// A sample has two patches, and one more for each this many rows and columns between the start and
/// the goal.
pub(super) const CELLS_APART_PER_PLACE: u32 = 96;
pub(super) const MOST_PLACES: u32 = 8;
/// Sampling stops once it has seen this many tops of obstacles, so a cluttered board needs only one
/// patch.
pub(super) const TOPS_IN_A_FULL_SAMPLE: u32 = 24;
/// A sample counts as having at least this many free cells, so that a few stray walls are not
/// clutter.
pub(super) const LEAST_CELLS_SAMPLED: u32 = 128;
/// A board with fewer squares than this for 100 free cells counts as pillars, which have no
/// clutter.
pub(super) const SQUARES_AMONG_PILLARS: u32 = 15;
/// At most one hollow is counted for this many free cells. A maze has half as many hollows as that.
pub(super) const CELLS_PER_HOLLOW: u32 = 24;
/// The walk's work for each obstacle, and a cap on the clutter from obstacles. When there are many
/// they tend to be in rows, which the walk crosses cheaply.
pub(super) const OBSTACLE_WORK: u32 = 160;
pub(super) const MOST_OBSTACLE_CLUTTER: u32 = 2048;
/// More than one single-column span for this many free cells is a sign of scattered walls. Each
/// further one adds `SINGLE_WORK`. Without that, boards with 30% walls switch to the walk, and
/// take up to four times as long.
pub(super) const CELLS_PER_SINGLE: u32 = 16;
pub(super) const SINGLE_WORK: u32 = 128;
/// The walk may transpose a board that has this many times as many vertical wall edges as
/// horizontal ones.
pub(super) const EDGES_TO_TRANSPOSE: u32 = 3;
/// The measured work of transposing 64×64 cells.
pub(super) const BLOCK_TRANSPOSING_WORK: usize = 96;

// The sweep.

/// A board narrower than the first number and taller than the second is transposed, since its words
/// would be mostly empty.
pub(super) const TALL_BOARD: [usize; 2] = [32, 128];
/// A board with fewer rows gets tiles four rows high.
pub(super) const ROWS_OF_A_THIN_BOARD: usize = 24;
/// How many cells past its target a side's first window reaches. With no window, a nearby goal on a
/// large board takes 80 times as long.
pub(super) const FIRST_MARGIN: usize = 32;
/// A window that was too small grows this many times.
pub(super) const MARGIN_GROWTH: usize = 4;
/// Clearing this many of the tiles' slots is a unit of work.
pub(super) const SLOTS_CLEARED_PER_UNIT: usize = 8;
/// The measured work of one row, and the fixed work of one tile or one level.
pub(super) const ROW_WORK: usize = 2;
pub(super) const PASS_WORK: usize = 24;
/// What any sweep may spend before it has found a cell.
pub(super) const FIRST_ALLOWANCE: usize = 256;
/// It may also spend the walk's work on the whole board, divided by this.
pub(super) const FIRST_ALLOWANCE_DIVISOR: usize = 64;
/// The allowance is capped at the walk's work divided by this, so that what an open area saved is
/// not spent on a maze behind it.
pub(super) const MOST_ALLOWANCE_DIVISOR: usize = 32;

// The walk.

/// The least and the most rows that a chain may be followed for. Between those, the limit is one
/// row for each move of the route's estimate.
pub(super) const CHAIN_ROWS: [u32; 2] = [8, 1024];
/// Most chains in a maze are shorter than this. Only longer ones look for a straight passage.
pub(super) const ROWS_BEFORE_LOOKING_STRAIGHT: i32 = 8;
/// A row is recorded as a span of its own if its free cells reach this many columns beyond the
/// way's span.
pub(super) const COLUMNS_TO_RECORD_A_ROW: i32 = 64;
/// How many rows of a span are checked for a dead end before it is queued.
pub(super) const DEAD_END_ROWS: i32 = 8;
/// When a row has this many spans, as between shelves, the whole board is sampled. Without that, a
/// warehouse takes three times as long whenever the first sample misses its shelves.
pub(super) const SPANS_ON_A_CLUTTERED_ROW: u32 = 16;
/// How many rows' runs of free cells are cached.
pub(super) const REMEMBERED_ROWS: usize = 16;
/// The arrivals that there is room for at first.
pub(super) const FIRST_ARRIVALS: usize = 2048;
/// The ninths of the walk's memory that hold a path's corners. The rest holds arrivals, and is
/// within the limit for a search with no path. Both parts are enough for a whole maze, or a board
/// of staircases.
pub(super) const NINTHS_FOR_CORNERS: usize = 4;
/// The measured work of recording an arrival, and of taking one from the queue.
pub(super) const ARRIVAL_WORK: usize = 6;
pub(super) const TAKING_WORK: usize = 6;
/// The work of one block of a chain, and of each kind of row in it.
pub(super) const ROW_BLOCK_WORK: usize = 8;
pub(super) const NARROW_ROW_WORK: usize = 2;
pub(super) const WIDE_ROW_WORK: usize = 3;
pub(super) const STRAIGHT_ROWS_PER_UNIT: usize = 2;
pub(super) const COLUMNS_SCANNED_PER_UNIT: usize = 64;
/// The work of `cross_window`, the fixed work of `cross`, and the work for each span that `cross`
/// reads.
pub(super) const WINDOW_CROSSING_WORK: usize = 8;
pub(super) const CROSSING_WORK: usize = 24;
pub(super) const SPAN_READING_WORK: usize = 6;
/// The work of writing the moves between two corners, and how many corners are counted together.
pub(super) const CORNER_WORK: usize = 3;
pub(super) const CORNERS_AT_ONCE: usize = 1 << 10;

// Runs.

/// A longer frontier is expanded in parts, since room is made for all that a part could queue.
pub(super) const POSES_AT_ONCE: usize = 512;
/// Looking along this many poses of a corridor is a unit of work.
pub(super) const CORRIDOR_POSES_PER_UNIT: usize = 8;
/// With a longer frontier, corridors are taken a pose at a time. The heap would shuffle its poses, and so
/// make a lattice of short corridors twice as slow.
pub(super) const LONGEST_FRONTIER_FOR_CORRIDORS: usize = 32;
/// The work of moving on to the next distance.
pub(super) const LEVEL_WORK: usize = 8;
/// Preparing this many cells is a unit of work.
pub(super) const CELLS_PREPARED_PER_UNIT: usize = 16;

// Boards whose walls repeat.

/// The periods that are tried. Every shorter period has a multiple in this range. Shorter ones are
/// not tried themselves, since nearby rows are alike in any wide maze.
pub(super) const PERIODS: std::ops::Range<usize> = 17..33;
pub(super) const PLACES_SAMPLED_FOR_A_PERIOD: u32 = 64;
/// The percentage of patches that must recur. The wall rows between aisles spoil many, even on a
/// true pattern.
pub(super) const ALIKE_ON_A_REPEATING_BOARD: usize = 35;
/// A strategy may fall behind runs by `LEAST_LEAD`, which is many times the work of looking for a
/// period, plus a unit for each `CELLS_PER_UNIT_OF_LEAD` cells of the board.
pub(super) const LEAST_LEAD: usize = 1 << 15;
pub(super) const CELLS_PER_UNIT_OF_LEAD: usize = 16;
/// The work that the sweep may spend on 16 cells that it reaches, and the walk on 16 vertical poses
/// that it passes. With no limit, 5% of tiled boards take over three times as long as the baseline
/// BFS.
pub(super) const SWEEP_PACE: usize = 16;
pub(super) const WALK_PACE: usize = 32;
/// With a path, the sweep is also charged this for each KiB of marks, since touching new memory is
/// slow. That speeds up the worst tiled boards, but on a long board of pillars a few queries switch
/// just before they would finish. With no path the tiles are smaller, and a charge would save
/// little.
pub(super) const PATH_KIB_WORK: usize = 400;

// Distance fields.

/// On a smaller or a narrower board, setting up the quadrants costs more than they save.
pub(super) const LEAST_CELLS_FOR_QUADRANTS: usize = 1000;
pub(super) const LEAST_WIDTH_FOR_QUADRANTS: u32 = 16;
/// How many rows are looked at to tell whether the walls are scattered.
pub(super) const ROWS_SAMPLED: u32 = 32;
/// Walls count as scattered while `wall_line_share` is at most this.
pub(super) const LINES_AMONG_SCATTERED_WALLS: f32 = 1.0 / 12.0;
/// Scanning this many sets of due words costs as much as visiting one word.
pub(super) const SETS_SCANNED_PER_VISIT: usize = 8;
/// The poses that the queue visits between two checks of the stop signal.
pub(super) const POSES_PER_POLL: usize = 1 << 14;

// Finding the boards that queries share.

/// A bitmap with fewer bytes is never looked up, since a lane solves it in about the time of the
/// lookup.
pub(crate) const LEAST_SHARED_BYTES: usize = 65;
/// A bitmap with fewer bytes is not hashed, only compared with the previous one. Hashing and
/// grouping 25×25 boards that take turns makes them up to twice as slow.
pub(super) const LEAST_HASHED_BYTES: usize = 513;
/// A bitmap with more bytes is always looked up, and is validated on its own. Smaller ones are
/// validated in bulk.
pub(crate) const LARGEST_SMALL_BOARD_BYTES: usize = 4096;
/// After this many new boards in a row, only a sample of the small ones is looked up.
pub(super) const NEW_BOARDS_BEFORE_SAMPLING: usize = 8;
pub(super) const SAMPLE_ONE_BOARD_IN: usize = 64;

// Many queries on one board.

/// Pairs of a board's cell count and the fewest queries with one goal for which a shared search is
/// then considered. A lane takes about 1% of the time of a search of the whole board. Below 256
/// cells it is faster than even looking a start up.
pub(super) const LEAST_SHARING_BY_CELLS: [(usize, usize); 2] = [(256, 128), (128 * 128 + 1, 4)];
/// The work of setting up a search that ends at once.
pub(super) const QUERY_WORK: usize = 64;
/// Queries with one goal are solved singly until they have cost a shared search's work divided by
/// this. Little is then lost if sharing wins, and one hard query cannot decide for many easy ones.
pub(super) const TRIAL_DIVISOR: usize = 8;
/// The measured work of building a board's graph, for each span.
pub(super) const SPAN_WORK: usize = 50;
/// A graph is built once the other strategies have spent its cost divided by this.
pub(super) const BUILD_AFTER_DIVISOR: usize = 2;
/// When the previous query was on another board, a query's work is divided by this before it counts
/// toward a build. Without that, a few dozen large boards that take turns get graphs that they
/// never repay.
pub(super) const LONE_QUERY_DIVISOR: usize = 8;
/// A build that costs more than this many queries is delayed further. With four times this value,
/// warehouses get a graph at once, although the sweep is several times as fast there.
pub(super) const QUERIES_TO_REPAY_SPANS: usize = 64;
/// There is no such delay if strategies other than the walk did at most the work divided by this.
pub(super) const UNWALKED_DIVISOR: usize = 4;
/// A walk of less work than this is not counted as the walk's, since a query on the graph would
/// cost as much.
pub(super) const LEAST_WALK_FOR_A_GRAPH: usize = 512;
/// A graph may spend what the other strategies would have spent on its queries, and on this many
/// more.
pub(super) const QUERIES_OF_GRACE: usize = 8;
/// It may also spend their total work divided by this. That bounds what a slow graph can waste.
pub(super) const RETRY_GRAPH_DIVISOR: usize = 32;
/// Each this many bytes of a graph add 1 to its slowdown from cache misses, up to a limit. A unit
/// of work takes 2 ns on a graph of 1.6 MB, and 4 ns on one of 6 MB.
pub(super) const GRAPH_BYTES_PER_SLOWDOWN: usize = 5 << 20;
pub(super) const MOST_GRAPH_SLOWDOWN: f64 = 3.0;
/// A graph gets credit for what it saved on at most this many queries.
pub(super) const GRAPH_QUERIES_REMEMBERED: usize = 1024;
/// A board gets a cache entry only once one thread's consecutive queries have cost more than a unit
/// for each this many bytes of its bitmap.
pub(super) const BYTES_PER_UNIT_OF_EASY_QUERIES: usize = 4;
/// Off the graph, a thread takes the cache's lock once for this much work.
pub(super) const WORK_PER_REPORT: usize = 1 << 12;
/// Contraction stops after this much work for each span. A span with thousands of links, such as
/// the spine of a comb, is slow to update.
pub(super) const MOST_WORK_PER_SPAN: usize = 256;
/// A span with more links is never contracted. With half this value, caves with many islands take
/// 40% longer.
pub(super) const MOST_LINKS_TO_CONTRACT: usize = 6;
/// Spans may have one more link after a round that contracts no more than their number divided by
/// this.
pub(super) const SLOW_ROUND_DIVISOR: usize = 8;
/// The fewest edges for each span of vertical poses that a graph usually has, and the most that it gets.
pub(super) const EDGES_PER_SPAN: [usize; 2] = [2, 8];
/// The work of following one link, not counting a unit for each earlier arrival that it is compared
/// with.
pub(super) const LINK_WORK: usize = 4;
/// Skipping this many spans on the row of the start or the goal is a unit of work.
pub(super) const SPANS_SKIPPED_PER_UNIT: usize = 4;
/// The work of taking an arrival from the queue, for each level of its heap.
pub(super) const QUEUE_LEVEL_WORK: usize = 2;

//! Every tuned number of the search: what work costs, and the limits that choose among the strategies.
//! None changes a move count. Where a comment says what a number earns, that was measured by changing
//! it; the others are estimates. Sizes that a data structure or a proof fixes are beside their code.
//!
//! Work is counted, never timed, in units of about 2 ns.

/// The work of visiting a pose in the plain search, or of writing a move of a path.
pub(super) const POSE_COSTS: usize = 2;
/// The work between two looks at the stop signal.
pub(super) const WORK_PER_POLL: usize = 1 << 15;
/// The walk and a query on the graph count their work in sums of about this much.
pub(super) const WORK_AT_ONCE: usize = 1 << 10;
/// What any search may spend beside its cells, so that one on a small board can begin.
pub(super) const LEAST_ALLOWED_WORK: usize = 4096;

// Memory.

/// Scratch memory past this size is given back once boards no longer need it.
pub(crate) const KEPT_BYTES: usize = 4 << 20;
/// That is when a board has less than this fraction of the cells of the largest before it.
pub(super) const SHRINK_FRACTION: usize = 16;
/// The bytes of a `GraphCache` outside a worker: a few of the largest maps, or dozens of ordinary ones.
pub(super) const GRAPH_CACHE_BYTES: usize = 64 << 20;

// Lanes. A level costs in proportion to the bytes of a lane.

/// A lane of at most this many bytes solves even a maze faster than the one-board search. At half
/// of it, spirals of side 25 take four times as long.
pub(super) const SMALL_LANE_BYTES: usize = 160;
/// Most ordinary boards are done within this many levels. The others are then surveyed.
pub(super) const LEVELS_BEFORE_SURVEY: usize = 4;
/// A survey costs about as much as levels over this many bytes, so a small board gets more of them
/// first. Without that, mazes of side 16 take twice as long.
pub(super) const SURVEY_COSTS_LANE_BYTES: usize = 2048;
/// What a large board gets for each board that shares the cost of its levels.
pub(super) const LEVELS_PER_BOARD: usize = 32;
/// Enough for 100×100 with 30% walls, which is half as slow again with half of it.
pub(super) const MOST_LEVELS_FOR_A_LARGE_BOARD: usize = 132;
/// Boards skip their lanes once this many more have left one than were solved in one. Without
/// that, mazes of side 100 take 1.8 times as long.
pub(super) const LEAVING_THRESHOLD: u32 = 6;
/// The lanes are tried again after this many have skipped them, in case the boards have changed.
pub(super) const RETRY_EVERY: u32 = 512;
/// A large board's ends are looked at before it takes a lane, once this many more were unreachable
/// than not. Always looking halves the speed on solvable boards, and never looking costs raw ones 40%.
pub(super) const UNREACHABLE_THRESHOLD: u32 = 8;
/// A small board may take this many levels for each column and each board that shares their cost, which
/// is about twice what the one-board search would take for a maze.
pub(super) const LEVELS_PER_COLUMN: usize = 2;
/// The levels of a small board that wants a path, and of a large one.
pub(super) const MOST_LEVELS_FOR_A_PATH: [usize; 2] = [256, 2 * LEVELS_BEFORE_SURVEY];
/// Refilling lanes costs over a level, so it waits until idle lanes have wasted this many.
pub(super) const LEVELS_WASTED_BEFORE_REFILL: usize = 2;
/// So many queries may skip their lane before the stop signal and the history are looked at again.
pub(super) const MOST_OFFERED: usize = 128;

// The survey. A free cell has about one free 2×2 square in the open, and half of one in a maze.

/// On a board this small, one look covers much of it, and a second costs corridors a twentieth more.
pub(super) const CELLS_FOR_ONE_LOOK: usize = 1024;
/// With fewer squares than this to a hundred free cells, runs are the fastest search of a small board.
/// At 33, boards with 30% walls would be taken for corridors.
pub(super) const SQUARES_IN_PASSAGES: u32 = 20;
/// How many rows around an end are looked at.
pub(super) const ROWS_SURVEYED: u32 = 12;

// Clutter, which is the walk's work on 1,024 free cells.

/// With less, the walk goes first. Game maps mostly have none, and a wall in a hundred cells is twice this.
pub(super) const LEAST_CLUTTER: u32 = 800;
/// It is sampled at two places, and at one more for so many rows and columns between the ends.
pub(super) const CELLS_APART_PER_PLACE: u32 = 96;
pub(super) const MOST_PLACES: u32 = 8;
/// The sample ends at this many tops of walls, so it costs a cluttered board only one place.
pub(super) const TOPS_IN_A_FULL_SAMPLE: u32 = 24;
/// Fewer free cells count as this many, so that a few stray walls among them are not clutter.
pub(super) const LEAST_CELLS_SAMPLED: u32 = 128;
/// With fewer squares than this to a hundred free cells, there is no clutter.
pub(super) const SQUARES_AMONG_PILLARS: u32 = 15;
/// Hollows count up to one for this many free cells. A maze has half as many.
pub(super) const CELLS_PER_HOLLOW: u32 = 24;
/// The work of an obstacle, and the most that obstacles give. Many are in rows, which the walk crosses cheaply.
pub(super) const OBSTACLE_COSTS: u32 = 160;
pub(super) const MOST_OBSTACLE_CLUTTER: u32 = 2048;
/// Spans of one column past one for this many free cells mark scattered walls, and each adds this much.
/// Without them, boards with 30% walls give way to the walk, and take up to four times as long.
pub(super) const CELLS_PER_SINGLE: u32 = 16;
pub(super) const SINGLE_COSTS: u32 = 128;
/// The walk may get a board transposed if it has this many times as many upright edges as level ones.
pub(super) const EDGES_TO_TRANSPOSE: u32 = 3;
/// The measured work of transposing 64×64 cells.
pub(super) const BLOCK_TRANSPOSING_COSTS: usize = 96;

// The sweep.

/// A board that is narrower and taller than this is transposed, since a word a row would be mostly empty.
pub(super) const TALL_BOARD: [usize; 2] = [32, 128];
/// A board with fewer rows gets tiles four rows high.
pub(super) const ROWS_OF_A_THIN_BOARD: usize = 24;
/// How many cells past the other end a side's first window reaches. With no window, near ends on a
/// large board take 80 times as long.
pub(super) const FIRST_MARGIN: usize = 32;
/// A window that was too small grows this many times.
pub(super) const MARGIN_GROWTH: usize = 4;
/// Clearing this many of the tiles' slots is a unit of work.
pub(super) const SLOTS_CLEARED_PER_UNIT: usize = 8;
/// The measured work of a row, and of a tile or a level beside their rows.
pub(super) const ROW_COSTS: usize = 2;
pub(super) const PASS_COSTS: usize = 24;
/// What any sweep may spend before it has found a cell.
pub(super) const FIRST_ALLOWANCE: usize = 256;
/// It may also spend this fraction of the walk's work on the whole board.
pub(super) const FIRST_ALLOWANCE_FRACTION: usize = 64;
/// The allowance never passes this fraction of that, so that what an open area saved is not spent on a maze behind it.
pub(super) const MOST_ALLOWANCE_FRACTION: usize = 32;

// The walk.

/// The least and the most rows of a chain. Between those, it has a row for each move of its way's estimate.
pub(super) const CHAIN_ROWS: [u32; 2] = [8, 1024];
/// Most chains in a maze are shorter than this. Only longer ones look for a straight passage.
pub(super) const ROWS_BEFORE_LOOKING_STRAIGHT: i32 = 8;
/// A way is recorded on a row whose free cells pass its span by more columns than this.
pub(super) const COLUMNS_TO_RECORD_A_ROW: i32 = 64;
/// A span on a long row is looked into for this many rows, in case it is a dead end.
pub(super) const DEAD_END_ROWS: i32 = 8;
/// At a row with this many spans, as between shelves, the whole board is sampled. Without
/// that, the samples that miss them make a warehouse three times as slow.
pub(super) const SPANS_ON_A_CLUTTERED_ROW: u32 = 16;
/// The rows whose latest crossing is remembered.
pub(super) const REMEMBERED_ROWS: usize = 16;
/// The arrivals that there is room for at first.
pub(super) const FIRST_ARRIVALS: usize = 2048;
/// The corners get so many ninths of the memory for a path. The rest is for the arrivals, and is within
/// what a search with no path may take. Each has enough for all of a maze, and of a board of staircases.
pub(super) const NINTHS_FOR_CORNERS: usize = 4;
/// The measured work of recording an arrival, and of taking one from the queue.
pub(super) const ARRIVAL_COSTS: usize = 6;
pub(super) const TAKING_COSTS: usize = 6;
/// That of a chain's stage, and of each of its rows.
pub(super) const STAGE_COSTS: usize = 8;
pub(super) const NARROW_ROW_COSTS: usize = 2;
pub(super) const WIDE_ROW_COSTS: usize = 3;
pub(super) const STRAIGHT_ROWS_PER_UNIT: usize = 2;
pub(super) const COLUMNS_SCANNED_PER_UNIT: usize = 64;
/// That of crossing a row within a word, and of crossing any row beside its columns and its spans.
pub(super) const WINDOW_CROSSING_COSTS: usize = 8;
pub(super) const CROSSING_COSTS: usize = 24;
pub(super) const SPAN_READING_COSTS: usize = 6;
/// That of writing the moves between two corners. It is counted for this many at once.
pub(super) const CORNER_COSTS: usize = 3;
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
pub(super) const LEVEL_COSTS: usize = 8;
/// Preparing this many cells is a unit of work.
pub(super) const CELLS_PREPARED_PER_UNIT: usize = 16;

// Boards whose walls repeat.

/// The distances at which walls are compared. Each shorter period has a multiple among them, and rows that
/// are nearer are alike in any wide maze.
pub(super) const PERIODS: std::ops::Range<usize> = 17..33;
pub(super) const PLACES_SAMPLED_FOR_A_PERIOD: u32 = 64;
/// So many places in a hundred must be alike. The wall rows between lanes spoil many, even on a true pattern.
pub(super) const ALIKE_ON_A_REPEATING_BOARD: usize = 35;
/// A strategy may fall behind runs by this much, which is many times the work of looking for a period; and
/// by a unit more for so many cells of the board.
pub(super) const LEAST_LEAD: usize = 1 << 15;
pub(super) const CELLS_PER_UNIT_OF_LEAD: usize = 16;
/// What the sweep may spend on 16 cells that it reaches, and the walk on 16 vertical poses that it passes. With
/// no limit, a twentieth of tiled boards take over three times as long as a breadth-first search.
pub(super) const SWEEP_PACE: usize = 16;
pub(super) const WALK_PACE: usize = 32;
/// With a path, the sweep is also charged this for each KiB of marks, since they and their tiles may be new pages.
/// That shortens the worst tiled boards, but on a long board of pillars a few queries give way just before they
/// would finish. With no path the tiles are smaller and the charge saves little, so there is none.
pub(super) const PATH_KIB_COSTS: usize = 400;

// Distance fields.

/// On a smaller or a narrower board, setting up the quadrants costs more than they save.
pub(super) const LEAST_CELLS_FOR_QUADRANTS: usize = 1000;
pub(super) const LEAST_WIDTH_FOR_QUADRANTS: u32 = 16;
/// How many rows are looked at to tell whether the walls are scattered.
pub(super) const ROWS_SAMPLED: u32 = 32;
/// The most straight lines of four walls, for each wall, with which they count as scattered.
pub(super) const LINES_AMONG_SCATTERED_WALLS: f32 = 1.0 / 12.0;
/// Scanning this many sets of due words costs as much as visiting one word.
pub(super) const SETS_SCANNED_PER_VISIT: usize = 8;
/// The poses that the queue visits between two looks at the stop signal.
pub(super) const POSES_PER_POLL: usize = 1 << 14;

// Finding the boards that queries share.

/// A smaller board is solved in a lane in about the time that looking it up would take.
pub(crate) const LEAST_SHARED_BYTES: usize = 65;
/// A smaller board is compared only with the one before it. Grouping 25×25 boards that take turns makes
/// them up to twice as slow.
pub(super) const LEAST_HASHED_BYTES: usize = 513;
/// A larger board is always looked up, and is checked on its own. Smaller ones are checked in bulk.
pub(crate) const LARGEST_SMALL_BOARD_BYTES: usize = 4096;
/// After this many new boards in a row, only a sample of the small ones is looked up.
pub(super) const NEW_BOARDS_BEFORE_SAMPLING: usize = 8;
pub(super) const SAMPLE_ONE_BOARD_IN: usize = 64;

// Many queries on one board.

/// The fewest queries with one goal for which a shared search is considered, from so many cells on. A lane
/// takes about a hundredth of the time of a search of its whole board, and on a smaller board less than
/// looking a start up.
pub(super) const LEAST_SHARING_BY_CELLS: [(usize, usize); 2] = [(256, 128), (128 * 128 + 1, 4)];
/// The work of setting up a search that ends at once.
pub(super) const QUERY_COSTS: usize = 64;
/// Queries with one goal are tried alone until they have cost this fraction of a shared search.
/// That is all that is lost when sharing wins, and one hard query cannot speak for many easy ones.
pub(super) const TRIAL_FRACTION: usize = 8;
/// The measured work of building a board's graph, for each span.
pub(super) const SPAN_COSTS: usize = 50;
/// The graph is built once the other searches have spent this fraction of what it costs.
pub(super) const BUILD_AFTER_FRACTION: usize = 2;
/// A query that follows one on another board counts for this fraction of its work. Without that, a few
/// dozen large boards that come round again get graphs that they never repay.
pub(super) const LONE_QUERY_FRACTION: usize = 8;
/// The build also waits longer if it costs more than this many queries. At four times as many, it is built at once
/// for warehouses, where the sweep is several times as fast.
pub(super) const QUERIES_TO_REPAY_SPANS: usize = 64;
/// It does not wait if the walk has done all but this fraction of the work.
pub(super) const UNWALKED_FRACTION: usize = 4;
/// A walk of less work does not count for that, since a query on the graph would cost as much.
pub(super) const LEAST_WALK_FOR_A_GRAPH: usize = 512;
/// A graph may spend what the other searches would have on its queries, and on this many more.
pub(super) const QUERIES_OF_GRACE: usize = 8;
/// It may also spend this fraction of what they have spent, which is all that a slow graph costs.
pub(super) const RETRY_GRAPH_FRACTION: usize = 32;
/// Its work counts once more for each this many bytes of it, up to a limit, since a large graph misses the
/// processor's caches. A unit takes 2 ns on a graph of 1.6 MB, and 4 on one of 6.
pub(super) const GRAPH_BYTES_PER_SLOWDOWN: usize = 5 << 20;
pub(super) const MOST_GRAPH_SLOWDOWN: f64 = 3.0;
/// It gets credit for what it saved on at most this many queries.
pub(super) const GRAPH_QUERIES_REMEMBERED: usize = 1024;
/// A board gets no entry in the cache until one thread's queries in a row cost over a unit for this many bytes.
pub(super) const BYTES_PER_UNIT_OF_EASY_QUERIES: usize = 4;
/// Off the graph, a thread takes the cache's lock once for this much work.
pub(super) const WORK_PER_REPORT: usize = 1 << 12;
/// Contracting ends after this much work for each span. One with thousands of links, as a comb's spine
/// is, is slow to change.
pub(super) const MOST_WORK_PER_SPAN: usize = 256;
/// A span with more links stays in the graph. With half of it, caves with many islands take 40% longer.
pub(super) const MOST_LINKS_TO_CONTRACT: usize = 6;
/// One more link is allowed after a round that contracts less than this fraction of the spans.
pub(super) const SLOW_ROUND_FRACTION: usize = 8;
/// The fewest edges for each span of vertical poses that a graph usually has, and the most that it gets.
pub(super) const EDGES_PER_SPAN: [usize; 2] = [2, 8];
/// The work of following one link, beside a unit for each earlier arrival that it is compared with.
pub(super) const LINK_COSTS: usize = 4;
/// Passing over this many spans on an end's row is a unit of work.
pub(super) const SPANS_SKIPPED_PER_UNIT: usize = 4;
/// The work of taking an arrival from the queue, for each level of its heap.
pub(super) const QUEUE_LEVEL_COSTS: usize = 2;

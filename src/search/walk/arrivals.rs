//! The ways that have reached each span, in a hash table.

use super::cells::Extent;

/// The end of a linked list of arrivals. Arrival 0 is a placeholder.
pub(super) const END: u32 = 0;
/// An arrival and its slots.
pub(super) const ARRIVAL_BYTES: usize = size_of::<Arrival>() + 4 * SLOTS_PER_ARRIVAL;
const SLOTS_PER_ARRIVAL: usize = 2;
/// A slot has an arrival's number in this many bits, which is enough for the largest board.
const NUMBER_BITS: u32 = 28;
const NUMBER: u32 = (1 << NUMBER_BITS) - 1;

/// A route from the start to a position in a span. Sliding extends it to the rest of the span.
/// Positions and lengths are in half cells.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Way {
    pub span: Extent,
    pub x: i32,
    /// Odd in a span of vertical poses, and even in one of horizontal poses.
    pub y: i32,
    pub length: u32,
    /// The number of its last corner, when a path is wanted.
    pub corner: u32,
}

/// Which of the two rows of its span a way has yet to cross.
#[derive(Clone, Copy, Default)]
pub(super) struct Crossings {
    /// The direction of the first: 1 for down, and -1 for up.
    pub down: i8,
    pub count: u8,
}

impl Crossings {
    #[inline(always)]
    pub fn new(down: i32, crosses_back: bool) -> Self {
        Self { down: down as i8, count: 1 + u8::from(crosses_back) }
    }
}

#[derive(Clone, Copy, Default)]
pub(super) struct Arrival {
    pub way: Way,
    /// Their count becomes 0 once a later way is at least as short to every position in the span.
    pub crossings: Crossings,
    /// The previous arrival in the same slot.
    earlier: u32,
}

#[derive(Default)]
pub(super) struct Arrivals {
    all: Vec<Arrival>,
    /// The hash table, whose length is a power of two. A slot's low bits are the number of its
    /// latest arrival. Its high bits are a Bloom filter of its spans.
    latest: Vec<u32>,
}

impl Arrivals {
    pub fn bytes(&self) -> usize {
        size_of::<Arrival>() * self.all.capacity() + 4 * self.latest.capacity()
    }

    /// The number that the next arrival will get.
    #[inline(always)]
    pub fn count(&self) -> u32 {
        self.all.len() as u32
    }

    #[inline(always)]
    pub fn room(&self) -> usize {
        self.all.capacity()
    }

    #[inline(always)]
    pub fn get(&self, number: u32) -> &Arrival {
        &self.all[number as usize]
    }

    #[inline(always)]
    pub fn reset(&mut self) {
        for number in 1..self.all.len() {
            let (slot, _) = self.slot_and_mark(&self.all[number].way);
            self.latest[slot] = END;
        }
        self.all.truncate(1);
    }

    pub fn make_room(&mut self, arrivals: usize) {
        debug_assert!(arrivals <= NUMBER as usize);
        self.all.reserve_exact(arrivals - self.all.len());
        self.all.resize(self.all.len().max(1), Arrival::default());
        self.latest = vec![END; 1 << (SLOTS_PER_ARRIVAL * arrivals).ilog2()];
        for number in 1..self.all.len() {
            let (slot, mark) = self.slot_and_mark(&self.all[number].way);
            self.all[number].earlier = self.latest[slot] & NUMBER;
            self.latest[slot] = self.latest[slot] & !NUMBER | mark | number as u32;
        }
    }

    /// A way's slot, and its bit in that slot's filter. On a large board most of the time goes to
    /// cache misses, so nearby spans get nearby slots: one for eight columns, and eight rows side
    /// by side.
    #[inline(always)]
    fn slot_and_mark(&self, way: &Way) -> (usize, u32) {
        let (x, y) = (way.span.first as u32, way.y as u32);
        let band = (y / 16).wrapping_mul(0x9E37_79B1);
        let slot = band.wrapping_add(x / 16).wrapping_mul(8) | (y / 2 % 8);
        let mark = ((band >> 30) + x / 4) % (32 - NUMBER_BITS);
        (slot as usize & (self.latest.len() - 1), 1 << (NUMBER_BITS + mark))
    }

    /// Keeps a way, unless an earlier one is at least as short to every position in its span. Each
    /// comparison is a unit of `work`. Other spans in the slot are not counted, since they depend
    /// on the table's size.
    #[inline(always)]
    pub fn add(&mut self, way: Way, crossings: Crossings, work: &mut usize) -> bool {
        let (slot, mark) = self.slot_and_mark(&way);
        let (marks, earlier) = (self.latest[slot] & !NUMBER, self.latest[slot] & NUMBER);
        let mut number = if marks & mark == 0 { END } else { earlier };
        while number != END {
            let other = &mut self.all[number as usize];
            if (other.way.y, other.way.span.first) == (way.y, way.span.first) {
                *work += 1;
                let apart = other.way.x.abs_diff(way.x);
                if other.way.length + apart <= way.length {
                    return false;
                }
                other.crossings.count *= u8::from(way.length + apart > other.way.length);
            }
            number = other.earlier;
        }
        self.latest[slot] = marks | mark | self.count();
        self.all.push(Arrival { way, crossings, earlier });
        true
    }
}

//! The ways that have reached each span, in a hash table.

use super::cells::Extent;

/// Ends a list of arrivals. The arrival of this number is not used.
pub(super) const END: u32 = 0;
/// An arrival and its slots.
pub(super) const ARRIVAL_BYTES: usize = size_of::<Arrival>() + 4 * SLOTS_PER_ARRIVAL;
const SLOTS_PER_ARRIVAL: usize = 2;

/// A way from the start to a position in a span, and so to any other in it. All is in half cells.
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
    /// None, once a later way is as short to everywhere in the span.
    pub crossings: Crossings,
    /// The one before it in the same slot.
    earlier: u32,
}

#[derive(Default)]
pub(super) struct Arrivals {
    all: Vec<Arrival>,
    /// The latest arrival in each slot. Their number is a power of two.
    latest: Vec<u32>,
}

impl Arrivals {
    pub fn bytes(&self) -> usize {
        size_of::<Arrival>() * self.all.capacity() + 4 * self.latest.capacity()
    }

    /// The number that the next will get.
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
            let slot = self.slot(&self.all[number].way);
            self.latest[slot] = END;
        }
        self.all.truncate(1);
    }

    pub fn make_room(&mut self, arrivals: usize) {
        self.all.reserve_exact(arrivals - self.all.len());
        self.all.resize(self.all.len().max(1), Arrival::default());
        self.latest = vec![END; 1 << (SLOTS_PER_ARRIVAL * arrivals).ilog2()];
        for number in 1..self.all.len() {
            let slot = self.slot(&self.all[number].way);
            self.all[number].earlier = std::mem::replace(&mut self.latest[slot], number as u32);
        }
    }

    /// Spans that are near each other in a row get slots that are, which suits the processor's cache.
    #[inline(always)]
    fn slot(&self, way: &Way) -> usize {
        let row = (way.y as u32).wrapping_mul(0x9E37_79B1);
        row.wrapping_add(way.span.first as u32 / 4) as usize & (self.latest.len() - 1)
    }

    /// Keeps a way, unless an earlier one is as short to everywhere in its span. Each comparison is a
    /// unit of `work`. Other spans in the slot are not counted, since they depend on the table's size.
    #[inline(always)]
    pub fn add(&mut self, way: Way, crossings: Crossings, work: &mut usize) -> bool {
        let slot = self.slot(&way);
        let earlier = self.latest[slot];
        let mut number = earlier;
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
        self.latest[slot] = self.count();
        self.all.push(Arrival { way, crossings, earlier });
        true
    }
}

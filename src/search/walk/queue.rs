//! A priority queue of arrivals' numbers, for keys that never go below the latest one taken. It is
//! a radix heap whose lowest digit has six bits, so most arrivals go in and out with no branch.

use super::arrivals::END;

pub(super) const ENTRY_BYTES: usize = size_of::<Entry>();
/// Each key in the current block of this many keys has its own list.
const BLOCK: u32 = 64;

#[derive(Clone, Copy, Default)]
struct Entry {
    key: u32,
    /// The previous entry in its list.
    earlier: u32,
}

pub(super) struct Queue {
    /// Indexed by the arrival's number.
    entries: Vec<Entry>,
    /// The heads of the lists. The first array has a list for each key in the current block. The
    /// second has the later keys, by the highest bit in which they differ from `least`.
    latest: [[u32; BLOCK as usize]; 2],
    /// Which of those lists have entries.
    occupied: [u64; 2],
    /// A key of the current block. No entry's is less.
    least: u32,
}

impl Default for Queue {
    fn default() -> Self {
        Self { entries: Vec::new(), latest: [[END; BLOCK as usize]; 2], occupied: [0; 2], least: 0 }
    }
}

impl Queue {
    pub fn bytes(&self) -> usize {
        ENTRY_BYTES * self.entries.capacity()
    }

    #[inline(always)]
    pub fn reset(&mut self, least: u32) {
        (self.occupied, self.least) = ([0; 2], least);
    }

    pub fn make_room(&mut self, arrivals: usize) {
        self.entries.reserve_exact(arrivals - self.entries.len());
        self.entries.resize(arrivals, Entry::default());
    }

    #[inline(always)]
    pub fn push(&mut self, number: u32, key: u32) {
        debug_assert!(key >= self.least, "the estimate along a way never falls");
        let is_later = key ^ self.least >= BLOCK;
        let list = if is_later { (key ^ self.least).ilog2() } else { key % BLOCK };
        let occupied = &mut self.occupied[usize::from(is_later)];
        let latest = &mut self.latest[usize::from(is_later)][list as usize];
        let earlier = std::hint::select_unpredictable(*occupied >> list & 1 == 1, *latest, END);
        self.entries[number as usize] = Entry { key, earlier };
        (*latest, *occupied) = (number, *occupied | 1 << list);
    }

    /// Takes the latest of the arrivals with the least key, if that key is under `limit`.
    #[inline(always)]
    pub fn pop(&mut self, limit: u32) -> Option<u32> {
        if self.occupied[0] == 0 {
            self.begin_next_block()?;
        }
        let list = self.occupied[0].trailing_zeros() % BLOCK;
        let number = self.latest[0][list as usize];
        let Entry { key, earlier } = self.entries[number as usize];
        self.latest[0][list as usize] = earlier;
        self.occupied[0] ^= u64::from(earlier == END) << list;
        (key < limit).then_some(number)
    }

    /// Spreads the first list of later keys over the lists before it.
    #[inline(never)]
    fn begin_next_block(&mut self) -> Option<()> {
        let mut number = *self.latest[1].get(self.occupied[1].trailing_zeros() as usize)?;
        self.occupied[1] &= self.occupied[1] - 1;
        // The list is reversed first, so that equal keys keep their order.
        let mut reversed = END;
        self.least = u32::MAX;
        while number != END {
            let entry = &mut self.entries[number as usize];
            self.least = self.least.min(entry.key);
            (reversed, number) = (number, std::mem::replace(&mut entry.earlier, reversed));
        }
        while reversed != END {
            let Entry { key, earlier } = self.entries[reversed as usize];
            self.push(reversed, key);
            reversed = earlier;
        }
        Some(())
    }
}

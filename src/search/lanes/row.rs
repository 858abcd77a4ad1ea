//! One row of many boards at once: a board to a lane, a bit to a column, lowest bit first.
//!
//! ```text
//!             lane 0     lane 1     lane 2
//!   row r   │ board 0  │ board 1  │ board 2  │ …     one vector
//! ```
//!
//! Shifts and carries stay inside a lane. Boards wider than 64 take two words a lane.

use fearless_simd::prelude::*;
use std::ops::{BitAnd, BitOr, BitXor};

/// The integer that a lane holds.
pub(super) trait Word: fearless_simd::SimdIntElement {
    fn truncate(bits: u128) -> Self;
}

macro_rules! words {
    ($($word:ty),*) => {$(
        impl Word for $word {
            #[inline(always)]
            fn truncate(bits: u128) -> Self {
                bits as Self
            }
        }
    )*};
}
words!(u8, u16, u32, u64);

/// A vector of words, of any length.
pub(super) trait Vector<S: Simd>: SimdInt<S, Element: Word> {
    const WORD_BITS: u32 = 8 * size_of::<Self::Element>() as u32;

    /// The lanes that hold any bit, as a bit set.
    #[inline(always)]
    fn occupied(self) -> u64 {
        let empty = self.simd_eq(Self::Element::default()).to_bitmask();
        empty ^ u64::MAX >> (64 - Self::LEN)
    }
}

impl<S: Simd, V: SimdInt<S, Element: Word>> Vector<S> for V {}

#[derive(Clone, Copy)]
pub(super) struct Row<S, V, const WORDS: usize> {
    pub words: [V; WORDS],
    simd: std::marker::PhantomData<S>,
}

macro_rules! bitwise {
    ($($trait:ident::$method:ident),*) => {$(
        impl<S: Simd, V: Vector<S>, const WORDS: usize> $trait for Row<S, V, WORDS> {
            type Output = Self;

            #[inline(always)]
            fn $method(mut self, other: Self) -> Self {
                for word in 0..WORDS {
                    self.words[word] = self.words[word].$method(other.words[word]);
                }
                self
            }
        }
    )*};
}
bitwise!(BitAnd::bitand, BitOr::bitor, BitXor::bitxor);

impl<S: Simd, V: Vector<S>, const WORDS: usize> Row<S, V, WORDS> {
    /// The columns of a lane.
    pub const BITS: u32 = V::WORD_BITS * WORDS as u32;

    #[inline(always)]
    pub fn empty(simd: S) -> Self {
        Self::repeat(V::splat(simd, V::Element::default()))
    }

    /// The same bits in every lane.
    #[inline(always)]
    pub fn splat(simd: S, bits: u128) -> Self {
        let mut row = Self::empty(simd);
        for word in 0..WORDS {
            row.words[word] = V::splat(simd, Word::truncate(bits >> (64 * word)));
        }
        row
    }

    /// Every column of the `lanes` in a bit set.
    #[inline(always)]
    pub fn of_lanes(simd: S, lanes: u64) -> Self {
        let none = V::splat(simd, V::Element::default());
        Self::repeat(V::Mask::from_bitmask(simd, lanes).select(!none, none))
    }

    #[inline(always)]
    fn repeat(word: V) -> Self {
        Self { words: [word; WORDS], simd: std::marker::PhantomData }
    }

    #[inline(always)]
    pub fn set_lane(&mut self, lane: usize, bits: u128) {
        for word in 0..WORDS {
            self.words[word][lane % V::LEN] = Word::truncate(bits >> (64 * word));
        }
    }

    /// Sets one column of a lane that is empty.
    #[inline(always)]
    pub fn set_cell(&mut self, lane: usize, col: u32) {
        let bit = 1u64 << (col % V::WORD_BITS);
        self.words[col as usize / 64 % WORDS][lane % V::LEN] = Word::truncate(bit.into());
    }

    #[inline(always)]
    pub fn without(mut self, other: Self) -> Self {
        for word in 0..WORDS {
            self.words[word] &= !other.words[word];
        }
        self
    }

    /// Every bit moved a column to the left, towards column 0.
    #[inline(always)]
    pub fn left(mut self) -> Self {
        for word in 0..WORDS {
            self.words[word] >>= 1;
            if word + 1 < WORDS {
                self.words[word] |= self.words[word + 1] << (V::WORD_BITS - 1);
            }
        }
        self
    }

    #[inline(always)]
    pub fn right(self) -> Self {
        let mut moved = self;
        for word in 0..WORDS {
            moved.words[word] = self.words[word] + self.words[word];
            if word > 0 {
                moved.words[word] |= self.words[word - 1] >> (V::WORD_BITS - 1);
            }
        }
        moved
    }

    /// What each bit reaches, rightwards along the run of `open` bits in which it must lie. One
    /// addition finds that, since the carry clears exactly those bits of `open`. A bit that
    /// another one reaches is itself left out.
    ///
    /// ```text
    ///   column    0 1 2 3 4 5 6 7
    ///   open      1 1 1 1 0 0 1 1
    ///   self      0 1 0 0 0 0 0 0
    ///   sum       1 0 0 0 1 0 1 1
    ///   result    0 1 1 1 0 0 0 0
    /// ```
    #[inline(always)]
    pub fn spread(self, open: Self) -> Self {
        let mut reached = self;
        for word in 0..WORDS {
            let (mut seeds, open) = (self.words[word], open.words[word]);
            debug_assert_eq!((seeds & !open).occupied(), 0);
            if word > 0 {
                seeds |=
                    (self.words[word - 1] | reached.words[word - 1]) >> (V::WORD_BITS - 1) & open;
            }
            reached.words[word] = open & !(open + seeds);
        }
        reached
    }

    #[inline(always)]
    pub fn mirrored(self) -> Self {
        let mut mirrored = self;
        for word in 0..WORDS {
            mirrored.words[word] = self.words[WORDS - 1 - word].reverse_bits();
        }
        mirrored
    }

    /// Joins a row's words into one vector, in which a lane is zero only if the row's lane is
    /// empty.
    #[inline(always)]
    pub fn merged(self) -> V {
        self.words[0] | self.words[WORDS - 1]
    }
}

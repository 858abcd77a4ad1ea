//! A range of columns, as the walk and the graph both use it.

use std::ops::Add;

/// A run of free cells in a row. Positions are in half cells: a column's centre is twice its
/// number. A graph keeps them in 16 bits, to stay small.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Extent<X = i16> {
    pub first: X,
    pub last: X,
}

impl<X: Copy + Ord + From<i8> + Add<Output = X>> Extent<X> {
    #[inline(always)]
    pub fn holds(self, x: X) -> bool {
        (self.first..=self.last).contains(&x)
    }

    #[inline(always)]
    pub fn nearest(self, x: X) -> X {
        x.max(self.first).min(self.last)
    }

    #[inline(always)]
    pub fn overlap(self, other: Self) -> Option<Self> {
        let (first, last) = (self.first.max(other.first), self.last.min(other.last));
        (first <= last).then_some(Self { first, last })
    }

    /// For vertical poses: where they can turn, from the centre of the first 2×2 square to the last.
    #[inline(always)]
    pub fn squares(self) -> Option<Self> {
        (self.first < self.last)
            .then(|| Self { first: self.first + X::from(1), last: self.last + X::from(-1) })
    }
}

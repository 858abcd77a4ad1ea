//! A link: the shortest route from one span to another. Lengths and positions are in half cells. A
//! move shifts the robot's centre by two half cells in all.

/// The robot slides along its span to the nearest position in `first..=last`, and after `length`
/// more it is in the other span, `shift` further along the row.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Link {
    length: u32,
    first: i16,
    last: i16,
    shift: i16,
}

impl Link {
    /// Straight up or down, anywhere from `first` to `last`.
    pub fn straight(first: i16, last: i16, length: u32) -> Self {
        debug_assert!(first <= last);
        Self { length, first, last, shift: 0 }
    }

    /// Where the robot arrives from position `x`, and how far it has gone. It never goes further
    /// along a row than it must, since going later costs the same.
    #[inline]
    pub fn follow(self, x: i16) -> (i16, u32) {
        let entry = x.max(self.first).min(self.last);
        (entry + self.shift, u32::from(entry.abs_diff(x)) + self.length)
    }

    #[inline]
    pub fn reversed(self) -> Self {
        let Self { length, first, last, shift } = self;
        Self { length, first: first + shift, last: last + shift, shift: -shift }
    }

    /// This link and then `next`, as one.
    #[inline]
    pub fn then(self, next: Self) -> Self {
        let back = self.reversed();
        let (first, last) = (back.follow(next.first).0, back.follow(next.last).0);
        let (arrival, length) = next.follow(first + self.shift);
        let joined = Self { length: self.length + length, first, last, shift: arrival - first };
        debug_assert!(joined.shift == 0 || first == last, "only a way past a corner shifts");
        joined
    }

    /// Whether this link is at least as short as `other` between any two positions. Its length is
    /// convex in the position at which `other` is taken, so checking the first and the last is
    /// enough.
    #[inline]
    pub fn replaces(self, other: Self) -> bool {
        [other.first, other.last].into_iter().all(|x| {
            let (arrival, length) = self.follow(x);
            length + u32::from(arrival.abs_diff(x + other.shift)) <= other.length
        })
    }
}

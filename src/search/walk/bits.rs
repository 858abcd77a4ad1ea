//! Operations on spans that are held as runs of bits in a word. The lowest bit is the leftmost
//! column.

#[inline(always)]
pub(super) fn from_to(first: i32, last: i32) -> u64 {
    (2u64 << last).wrapping_sub(1 << first)
}

#[inline(always)]
pub(super) fn lowest(bits: u64) -> u64 {
    bits & bits.wrapping_neg()
}

/// The bits just to the left and to the right of those that are set.
#[inline(always)]
pub(super) fn beside(bits: u64) -> u64 {
    (bits << 1 | bits >> 1) & !bits
}

#[inline(always)]
pub(super) fn without_first_span(bits: u64) -> u64 {
    bits.wrapping_add(lowest(bits)) & bits
}

/// The span of `bits` that `part` lies in.
#[inline(always)]
pub(super) fn around(bits: u64, part: u64) -> u64 {
    let gaps_before = !bits & part.wrapping_sub(1);
    let first = 1u64.wrapping_shl(64 - gaps_before.leading_zeros());
    !bits.wrapping_add(first) & bits
}

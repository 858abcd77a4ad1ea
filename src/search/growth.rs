//! Growing scratch memory without passing what was reserved for it.

/// Makes room for `wanted` items. The vector grows fourfold, but not past `most`: unused capacity
/// costs no time, while each copy touches new pages.
#[inline]
pub(super) fn grow_within<T>(items: &mut Vec<T>, wanted: usize, most: usize) {
    if wanted > items.capacity() {
        items.reserve_exact((4 * items.capacity()).min(most).max(wanted) - items.len());
    }
}

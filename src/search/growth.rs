//! Growing scratch memory without passing what was reserved for it.

/// Makes room for `wanted` items. It doubles as a `Vec` does, but not past `most`.
#[inline]
pub(super) fn grow_within<T>(items: &mut Vec<T>, wanted: usize, most: usize) {
    if wanted > items.capacity() {
        items.reserve_exact((2 * items.capacity()).min(most).max(wanted) - items.len());
    }
}

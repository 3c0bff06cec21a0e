//! The pairs of classes, each of which has a classifier of its own.

/// The place in [`pairs`] of two different classes.
pub(super) fn pair(one: usize, other: usize, classes: usize) -> usize {
    let (first, second) = (one.min(other), one.max(other));
    first * (2 * classes - first - 1) / 2 + second - first - 1
}

/// The pairs of classes, in the order in which everything about them is kept.
pub(super) fn pairs(classes: usize) -> impl Iterator<Item = [usize; 2]> {
    (0..classes).flat_map(move |first| (first + 1..classes).map(move |second| [first, second]))
}

//! How many bonds an atom makes, which gives the hydrogens that a text leaves out. The rules are RDKit's.

/// The valences of a neutral atom, in ascending order. Metals outside the p-block have none that could be relied on.
fn of_element(element: u8) -> &'static [u8] {
    match element {
        2 | 10 | 18 | 36 | 86 => &[0],
        1 | 3 | 9 | 11 | 17 | 35 => &[1],
        4 | 8 | 12 => &[2],
        5 | 7 | 13 | 31 | 49 => &[3],
        6 | 14 | 32 => &[4],
        15 | 33 | 51 | 83 => &[3, 5],
        16 | 34 | 52 | 84 => &[2, 4, 6],
        50 | 82 => &[2, 4],
        53 | 85 => &[1, 3, 5],
        54 => &[0, 2, 4, 6],
        _ => &[],
    }
}

/// An ion binds as the element with as many electrons does: N+ as carbon, and O- as fluorine.
pub(super) fn valences(element: u8, charge: i8) -> &'static [u8] {
    let is_p_block = matches!(element, 5..=10 | 13..=18 | 31..=36 | 49..=54 | 82..=86);
    element.checked_sub_signed(charge).filter(|_| is_p_block).map_or(&[], of_element)
}

/// What an atom whose bond orders add up to `used` lacks of its next valence.
pub(super) fn room(element: u8, charge: i8, used: u32) -> u32 {
    valences(element, charge).iter().find_map(|&valence| u32::from(valence).checked_sub(used)).unwrap_or(0)
}

/// Whether `used` is more than any valence of such an atom.
pub(super) fn is_excessive(element: u8, charge: i8, used: u32) -> bool {
    valences(element, charge).last().is_some_and(|&most| used > u32::from(most))
}

//! A molecule as chemists draw it: regular rings, chains in zigzag, and each atom under its symbol.

use std::collections::VecDeque;
use std::f64::consts::PI;

use super::layout::{self, Point};
use crate::graph::Graph;
use crate::molecule::Atom;

/// Larger rings are not drawn as regular polygons.
const LARGEST_RING: usize = 8;

/// The steps from `start` to each atom, and the atom before it on the way. `cut` is a neighbour not to step to at first.
fn walk(neighbours: &[Vec<usize>], start: usize, cut: Option<usize>) -> Vec<Option<(usize, usize)>> {
    let mut found = vec![None; neighbours.len()];
    found[start] = Some((0, start));
    let mut queue = VecDeque::from([(start, 0)]);
    while let Some((atom, steps)) = queue.pop_front() {
        for &next in neighbours[atom].iter().filter(|&&next| atom != start || Some(next) != cut) {
            if found[next].is_none() {
                found[next] = Some((steps + 1, atom));
                queue.push_back((next, steps + 1));
            }
        }
    }
    found
}

/// The atoms of the smallest ring with this bond, in order.
fn ring(neighbours: &[Vec<usize>], [start, end]: [usize; 2]) -> Option<Vec<usize>> {
    let found = walk(neighbours, start, Some(end));
    found[end].filter(|&(steps, _)| steps < LARGEST_RING)?;
    Some(
        std::iter::successors(Some(end), |&atom| found[atom].filter(|_| atom != start).map(|(_, before)| before))
            .collect(),
    )
}

/// Points that are 1 apart along each bond.
pub fn place(graph: &Graph) -> Vec<Point> {
    let bonds = || graph.edges().iter().map(|bond| bond.map(|atom| atom as usize));
    let mut neighbours = vec![Vec::new(); graph.num_nodes()];
    for [a, b] in bonds() {
        neighbours[a].push(b);
        neighbours[b].push(a);
    }
    let zigzag = |steps: usize| ((3 * steps * steps + steps % 2) as f64).sqrt() / 2.0;
    let from =
        |atom| walk(&neighbours, atom, None).into_iter().map(|found| found.map_or(f64::INFINITY, |it| zigzag(it.0)));
    let mut distances: Vec<Vec<f64>> = (0..neighbours.len()).map(|atom| from(atom).collect()).collect();
    for ring in bonds().filter_map(|bond| ring(&neighbours, bond)) {
        let angle = PI / ring.len() as f64;
        for (first, &a) in ring.iter().enumerate() {
            for (second, &b) in ring.iter().enumerate() {
                let chord = (angle * first.abs_diff(second) as f64).sin() / angle.sin();
                distances[a][b] = distances[a][b].min(chord);
            }
        }
    }
    // Near atoms count for much more than far ones, which keeps the angles true.
    layout::fit(&distances, 4)
}

/// The atom's symbol with its hydrogens and charge, such as NH₃⁺. They tell the bonds' orders, which are not kept.
pub fn formula(atom: Atom) -> String {
    let digits = |number: u8, forms: &str| -> String {
        let form = |digit: char| forms.chars().nth(digit.to_digit(10)? as usize);
        if number > 1 { number.to_string().chars().filter_map(form).collect() } else { String::new() }
    };
    let hydrogens = if atom.hydrogens > 0 {
        format!("H{}", digits(atom.hydrogens, "₀₁₂₃₄₅₆₇₈₉"))
    } else {
        String::new()
    };
    let sign = ["⁻", "", "⁺"][(1 + atom.charge.signum()) as usize];
    format!("{}{hydrogens}{}{sign}", atom.symbol(), digits(atom.charge.unsigned_abs(), "⁰¹²³⁴⁵⁶⁷⁸⁹"))
}

/// The usual colour of its element, dark enough to read on any highlight.
pub fn colour(atom: Atom) -> &'static str {
    match atom.symbol() {
        "C" => "#222",
        "N" => "#1426c8",
        "O" => "#c00000",
        "S" | "P" => "#8a5a00",
        "F" | "Cl" | "Br" | "I" => "#006b1e",
        _ => "#6b1fa0",
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::molecule::{atoms, from_smiles};

    #[test]
    fn bonds_are_alike_and_atoms_apart() {
        for smiles in ["c1ccc2ccccc2c1CCCNCC(C)CC#N", "CN1C=NC2=C1C(=O)N(C(=O)N2C)C", "CC(=O)Oc1ccccc1C(=O)[O-].[Na+]"]
        {
            let graph = from_smiles(smiles).unwrap();
            let points = place(&graph);
            let apart = |a: usize, b: usize| (points[a][0] - points[b][0]).hypot(points[a][1] - points[b][1]);
            assert!(graph.edges().iter().all(|&[a, b]| (apart(a as usize, b as usize) - 1.0).abs() < 0.15), "{smiles}");
            assert!((0..points.len()).all(|a| (0..a).all(|b| apart(a, b) > 0.8)), "{smiles}");
        }
    }

    #[test]
    fn a_formula_has_hydrogens_and_charge() {
        let atoms = atoms(&from_smiles("C[NH3+].[O-2].Cl").unwrap()).unwrap();
        assert_eq!(Vec::from_iter(atoms.into_iter().map(formula)), ["CH₃", "NH₃⁺", "O²⁻", "ClH"]);
    }
}

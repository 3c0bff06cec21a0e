//! Sweeps of moves on several threads.

use super::survey::{Move, Moves, Surveyor};
use super::turns::{PerThread, sweep};
use crate::prefetch::prefetch;
use crate::tree::hierarchy::{Hierarchy, ROOT};
use crate::tree::units::Units;

/// Sweeps end when fewer than one unit in this many has moved.
const SETTLED: usize = 1 << 10;

/// Moves of fewer than one unit in this many are not worth following up.
const FEW: usize = 128;

/// Makes up to `sweeps` sweeps, with the noise that `seed` decides. Returns whether more than a few units moved.
pub(in crate::tree) fn settle(units: &mut Units, sweeps: u32, heat: f64, seed: u64, tree: &mut Hierarchy) -> bool {
    let surveyors = PerThread::<Surveyor>::new();
    let mut active = vec![true; units.volumes.len()];
    let mut moved = 0;
    for _ in 0..sweeps {
        let before = moved;
        sweep(&mut active, |chosen, active| {
            for found in surveyors.map(chosen, |surveyor, chosen| surveyor.survey(chosen, units, heat, seed, tree)) {
                moved += carry_out(&found, units, active, tree);
            }
        });
        if moved - before <= units.volumes.len() / SETTLED {
            break;
        }
    }
    moved > units.volumes.len() / FEW
}

/// Makes the moves that are still sound, and counts them. The other units stay `active`.
fn carry_out(found: &Moves, units: &mut Units, active: &mut [bool], tree: &mut Hierarchy) -> usize {
    let mut moved = 0;
    for (at, Move { unit, target, target_volume, weights }) in found.moves.iter().enumerate() {
        if let Some(coming) = found.moves.get(at + 4) {
            prefetch(units.graph.of(coming.unit), 0);
            prefetch(&tree.modules, coming.target);
            prefetch(&tree.modules, units.parents[coming.unit as usize]);
        }
        // If a neighbour has moved, the weights are wrong. If the target has changed much, so may the choice be.
        let index = *unit as usize;
        active[index] |= tree.modules[*target as usize].volume.abs_diff(*target_volume) > target_volume / 4;
        if !active[index] {
            units.parents[index] = shift(units, index, *target, &found.weights[weights.clone()], tree);
            units.graph.of(*unit).iter().for_each(|link| active[link.node as usize] = true);
            moved += 1;
        }
    }
    moved
}

/// Takes a unit out of its modules and into those of `target`. Returns its new parent.
fn shift(units: &Units, index: usize, target: u32, weights: &[u32], tree: &mut Hierarchy) -> u32 {
    let unit = units.unit(index);
    let mut weights = weights.iter();
    for (mut name, change) in [(unit.home, u32::strict_sub as fn(u32, u32) -> u32), (target, u32::strict_add)] {
        let mut below = 0;
        for &weight in weights.by_ref() {
            let module = &mut tree.modules[name as usize];
            module.own = change(module.own, weight - below);
            if name == ROOT {
                break;
            }
            module.volume = change(module.volume, unit.volume);
            (name, below) = (module.parent, weight);
        }
    }
    tree.modules[unit.home as usize].own -= unit.inner;
    let parent = tree.descend(target, tree.modules[unit.home as usize].level, unit.volume);
    tree.modules[parent as usize].own += unit.inner;
    parent
}

//! The marks and the measures of a molecule. Stored models know the measures by their order.

use std::fmt::Arguments;

use strum::VariantArray;

use super::molecule::{Molecule, Pair, Role};
use super::subject::Subject;
use super::view::Site;
use crate::kernel::labels::hash;
use crate::molecule::Atom;

impl Molecule {
    pub fn role_keys(&self) -> Vec<u64> {
        self.roles.iter().map(|&role| hash([role as u64])).collect()
    }

    /// `keys` has a hash for each atom. Their sum stands for the two in either order.
    pub fn mark_pairs(&self, keys: &[u64], mut mark: impl FnMut(u64, u32, Site)) {
        for &Pair { ends, bonds } in &self.pairs {
            let [a, b] = ends.map(|end| keys[end as usize]);
            mark(a.wrapping_add(b).wrapping_add(bonds.into()), 1, Site::Edge(ends));
        }
    }

    pub fn mark_atoms(&self, subject: &Subject, mut mark: impl FnMut(u64, u32, Site)) {
        for (index, atom) in self.atoms.iter().enumerate() {
            let ring = 2 * u64::from(self.rings[index]) + u64::from(self.unsaturation[index] > 0);
            let kinds = [0, subject.keys[index], atom.element.into(), self.roles[index] as u64, ring];
            for (sort, kind) in (0..).zip(kinds) {
                mark(hash([sort, kind]), 1, Site::Module { level: 0, index });
            }
        }
    }

    pub fn mark_groups(&self, subject: &Subject, mut mark: impl FnMut(u64, u32, Site)) {
        let keys = &subject.keys;
        let rough = |(atom, &unsaturation): (&Atom, &u8)| {
            hash([atom.element, unsaturation, atom.in_ring.into()].map(u64::from))
        };
        let rough: Vec<u64> = self.atoms.iter().zip(&self.unsaturation).map(rough).collect();
        let mut around = vec![0_u64; keys.len()];
        for &ends in subject.graph.edges() {
            let [a, b] = ends.map(|end| end as usize);
            mark(hash([0, keys[a].wrapping_add(keys[b])]), 1, Site::Edge(ends));
            around[a] = around[a].wrapping_add(rough[b]);
            around[b] = around[b].wrapping_add(rough[a]);
        }
        for (node, (&key, around)) in keys.iter().zip(around).enumerate() {
            mark(key, 1, Site::Module { level: 0, index: node });
            mark(hash([1, key, around]), 1, Site::Around { node, steps: 1 });
        }
    }

    /// Hands `each` the name and value of every total, and of its ratio to the number of atoms.
    pub fn measure(&self, each: &mut dyn FnMut(Arguments, f32)) {
        let sum = |value: fn(&Atom) -> i32| self.atoms.iter().map(|atom| i64::from(value(atom))).sum::<i64>();
        let with_role = |role| self.roles.iter().filter(|&&own| own == role).count() as i64;
        let atoms = self.atoms.len() as i64;
        let carbons = sum(|atom| (atom.element == 6).into());
        let polar = sum(|atom| matches!(atom.element, 7 | 8).into());
        let totals = [
            ("atomic numbers", sum(|atom| atom.element.into())),
            ("hydrogens", sum(|atom| atom.hydrogens.into())),
            ("carbons", carbons),
            ("nitrogens", sum(|atom| (atom.element == 7).into())),
            ("oxygens", sum(|atom| (atom.element == 8).into())),
            ("nitrogens and oxygens", polar),
            ("hydrogens on those", sum(|atom| if matches!(atom.element, 7 | 8) { atom.hydrogens.into() } else { 0 })),
            ("charges", sum(|atom| i32::from(atom.charge).abs())),
            ("net charge", sum(|atom| atom.charge.into())),
            ("ring atoms", sum(|atom| atom.in_ring.into())),
            ("chain links", sum(|atom| (atom.degree == 2 && !atom.in_ring).into())),
            ("end atoms", sum(|atom| (atom.degree == 1).into())),
            ("branch atoms", sum(|atom| (atom.degree >= 3).into())),
            ("rings", sum(|atom| atom.degree.into()) / 2 - atoms + 1),
            ("diameter", self.pairs.iter().map(|pair| pair.bonds).max().unwrap_or(0).into()),
            ("greasy less polar atoms", carbons + with_role(Role::Halogen) - 2 * polar),
        ];
        let roles = Role::VARIANTS.iter().map(|&role| (role.into(), with_role(role)));
        each(format_args!("atoms"), atoms as f32);
        for (name, total) in totals.into_iter().chain(roles) {
            each(format_args!("{name}"), total as f32);
            each(format_args!("{name}, for each atom"), total as f32 / atoms.max(1) as f32);
        }
    }
}

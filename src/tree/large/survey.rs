//! Finds a unit's best place as [`Mover`](crate::tree::moves::Mover) does, but changes nothing, so that many can at once.

use std::ops::Range;

use crate::prefetch::{MOST_LINKS, prefetch};
use crate::tree::hierarchy::{Hierarchy, Module, ROOT};
use crate::tree::logs::Logs;
use crate::tree::moves::{MIN_GAIN, Unit};
use crate::tree::random::Random;
use crate::tree::units::Units;

/// The places of the root and of the unit's home among the offers. No module has the place 0.
const AT_ROOT: usize = 1;
const AT_HOME: usize = 2;

/// A module is not priced if the unit has over this many times the weight to its home.
const SLIGHT: u32 = 4;

/// A module that the unit has a link into or is in, as it would be without the unit.
#[derive(Clone, Copy, Default)]
struct Offer {
    name: u32,
    /// The weight between the unit and the module.
    weight: u32,
    /// Its `parent` is a place among the offers.
    module: Module,
    cost: f64,
    log: f64,
}

pub(super) struct Move {
    pub unit: u32,
    /// It goes into this module, or under it in new modules of its own.
    pub target: u32,
    /// The target's volume when it was chosen.
    pub target_volume: u32,
    /// Its part of [`Moves::weights`].
    pub weights: Range<usize>,
}

#[derive(Default)]
pub(super) struct Moves {
    pub moves: Vec<Move>,
    /// For each move, the unit's weight to each module from its home up to the root, and then from its target up.
    pub weights: Vec<u32>,
}

#[derive(Default)]
pub(super) struct Surveyor {
    logs: Logs,
    /// Each module's place among the offers; 0 between units.
    places: Vec<u32>,
    offers: Vec<Offer>,
    count: usize,
}

impl Surveyor {
    /// The moves that the `chosen` units would make. With `heat`, worse places have a chance, which `seed` decides.
    pub fn survey(&mut self, chosen: &[u32], units: &Units, heat: f64, seed: u64, tree: &Hierarchy) -> Moves {
        if self.places.len() < tree.modules.len() {
            self.places = vec![0; 2 * tree.modules.len()];
        }
        let mut found = Moves::default();
        for (at, &index) in chosen.iter().enumerate() {
            units.graph.look_ahead(&chosen[at..], units.parents);
            for link in chosen.get(at + 1).map_or(&[][..], |&next| units.graph.of(next)).iter().take(MOST_LINKS) {
                prefetch(&self.places, units.parents[link.node as usize]);
                prefetch(&tree.modules, units.parents[link.node as usize]);
            }
            let unit = units.unit(index as usize);
            let lowest = self.gather(&unit, units.parents, tree);
            let best = self.choose(&unit, lowest, heat, Random::seeded(seed << 32 | u64::from(index)));
            if best != AT_HOME {
                let start = found.weights.len();
                found.weights.extend(self.path(AT_HOME).chain(self.path(best)).map(|offer| offer.weight));
                let target = self.offers[best].name;
                let target_volume = tree.modules[target as usize].volume;
                found.moves.push(Move { unit: index, target, target_volume, weights: start..found.weights.len() });
            }
            self.offers[AT_ROOT..self.count].iter().for_each(|offer| self.places[offer.name as usize] = 0);
        }
        found
    }

    fn path(&self, from: usize) -> impl Iterator<Item = &Offer> {
        let above = |&place: &usize| (place != AT_ROOT).then(|| self.offers[place].module.parent as usize);
        std::iter::successors(Some(from), above).map(|place| &self.offers[place])
    }

    /// Lists the offers from the lowest level up, and returns where those of that level end.
    #[inline]
    fn gather(&mut self, unit: &Unit, parents: &[u32], tree: &Hierarchy) -> usize {
        let most = ((unit.links.len() + 1) * tree.height() as usize).min(tree.modules.len()) + AT_HOME + 1;
        if self.offers.len() < most {
            self.offers.resize(most, Offer::default());
        }
        let (offers, places) = (&mut self.offers[..], &mut self.places[..]);
        let mut count = AT_ROOT;
        let mut add = |offers: &mut [Offer], count: &mut usize, name: u32, weight: u32| {
            // Written always and kept only if new: a branch here would be mispredicted half the time.
            (offers[*count].name, offers[*count].weight) = (name, 0);
            let known = places[name as usize] as usize;
            let place = std::hint::select_unpredictable(known == 0, *count, known);
            *count += usize::from(known == 0);
            places[name as usize] = place as u32;
            offers[place].weight += weight;
            place as u32
        };
        add(offers, &mut count, ROOT, 0);
        add(offers, &mut count, unit.home, 0);
        for link in unit.links {
            add(offers, &mut count, parents[link.node as usize], link.weight);
        }
        let lowest = count;
        offers[AT_ROOT].module = tree.modules[ROOT as usize];
        let mut next = AT_HOME;
        while next < count {
            let Offer { name, weight, .. } = offers[next];
            let module = tree.modules[name as usize];
            let parent = add(offers, &mut count, module.parent, weight);
            offers[next].module = Module { parent, ..module };
            next += 1;
        }
        self.count = count;

        offers[AT_HOME].module.own -= unit.inner;
        let (mut place, mut below) = (AT_HOME, 0);
        while place != AT_ROOT {
            let Offer { module, weight, .. } = &mut offers[place];
            module.own -= *weight - below;
            module.volume -= unit.volume;
            (place, below) = (module.parent as usize, *weight);
        }
        lowest
    }

    /// The place of the best offer.
    #[inline]
    fn choose(&mut self, unit: &Unit, lowest: usize, heat: f64, mut random: Random) -> usize {
        let (logs, offers) = (self.logs, &mut self.offers[..self.count]);
        let inner = f64::from(unit.inner);
        let alone = logs.of(unit.volume);
        let heat = heat * f64::from(offers[AT_ROOT].weight) / unit.links.len().max(1) as f64;
        (offers[AT_ROOT].cost, offers[AT_ROOT].log) = (0.0, logs.of(offers[AT_ROOT].module.volume));
        let (mut best, mut least) = (AT_ROOT, inner * alone);
        let slight = offers[AT_HOME].weight / SLIGHT;
        for place in (AT_HOME..offers.len()).rev() {
            let Offer { module, weight, .. } = offers[place];
            if weight < slight {
                continue;
            }
            let above = offers[module.parent as usize];
            let log = logs.of(module.volume + unit.volume);
            let cost = above.cost
                + f64::from(module.own) * (log - logs.of(module.volume))
                + f64::from(weight) * (log - above.log);
            (offers[place].cost, offers[place].log) = (cost, log);
            let mut cost = cost + inner * if place < lowest { log } else { alone };
            if heat > 0.0 {
                cost -= heat * random.exponential(logs);
            }
            if cost < least && weight > 0 {
                (best, least) = (place, cost);
            }
        }
        let staying = offers[AT_HOME].cost + inner * offers[AT_HOME].log;
        // A unit that is alone would otherwise move to new modules just like its own.
        let mut same = AT_HOME;
        while same != AT_ROOT && offers[same].module.volume == 0 {
            same = offers[same].module.parent as usize;
        }
        if best != same && least < staying - MIN_GAIN * f64::from(unit.volume) { best } else { AT_HOME }
    }
}

//! Moves one unit to where it costs least.
//!
//! A move changes only the modules on two paths to the root, so each place next to a neighbour is priced exactly in
//! O(height), from the modules' volumes and own weights.

use super::hierarchy::{Hierarchy, ROOT};
use super::logs::Logs;
use super::random::Random;
use crate::graph::Link;

/// A gain below this many bits for each unit of volume is rounding, and moving for it might never end.
pub(super) const MIN_GAIN: f64 = 1e-9;

/// A subtree, or a piece made of sibling subtrees.
pub(super) struct Unit<'a> {
    /// The edges that leave it.
    pub links: &'a [Link],
    pub volume: u32,
    /// For a piece, the weight between its subtrees, which its parent owns.
    pub inner: u32,
    /// Its parent.
    pub home: u32,
}

/// What the unit being moved would meet in one module.
#[derive(Clone, Copy, Default)]
struct Offer {
    /// The cost of being in this module but in none of its children, over that of being alone under the root.
    cost: f64,
    /// log₂ of the module's volume with the unit in it.
    log: f64,
    /// The weight between the unit and the module; zero between moves.
    weight: u32,
}

#[derive(Default)]
pub(super) struct Mover {
    logs: Logs,
    pub random: Random,
    offers: Vec<Offer>,
    /// The modules with a neighbour in them, lowest first.
    touched: Vec<u32>,
}

impl Mover {
    /// Moves `unit` to its best place, and returns its parent there. `parent_of` gives the parent of a link's far end.
    /// With `heat`, in bits for an average link, worse places have a chance.
    #[inline]
    pub fn place(&mut self, unit: Unit, parent_of: impl Fn(u32) -> u32, heat: f64, tree: &mut Hierarchy) -> u32 {
        if self.offers.len() < tree.modules.len() {
            self.offers.resize(2 * tree.modules.len(), Offer::default());
            self.touched.resize(2 * tree.modules.len() + 1, 0);
        }
        let (offers, touched, modules) = (&mut self.offers[..], &mut self.touched[..], &mut tree.modules[..]);
        let Unit { links, volume, inner, home } = unit;
        let (logs, root) = (self.logs, ROOT as usize);

        // Sum the links by module, then up the tree. The root starts at 1, to stay off the list.
        offers[root] = Offer { cost: 0.0, log: logs.of(modules[root].volume), weight: 1 };
        let mut count = 0;
        for link in links {
            let module = parent_of(link.node);
            touched[count] = module;
            count += usize::from(offers[module as usize].weight == 0);
            offers[module as usize].weight += link.weight;
        }
        let lowest = count;
        let mut next = 0;
        while next < count {
            let child = touched[next] as usize;
            let module = modules[child].parent;
            touched[count] = module;
            count += usize::from(offers[module as usize].weight == 0);
            offers[module as usize].weight += offers[child].weight;
            next += 1;
        }
        offers[root].weight -= 1;
        let cut = offers[root].weight;

        // Take the unit out. The modules that it has no link to get no offer, so what they cost it is summed here.
        let (mut module, mut below) = (home as usize, 0);
        let (mut staying, mut linked) = (f64::from(inner) * logs.of(modules[module].volume), root);
        modules[module].own -= inner;
        while module != root {
            let (here, weight) = (&mut modules[module], offers[module].weight);
            here.own -= weight - below;
            here.volume -= volume;
            if weight == 0 {
                staying += f64::from(here.own) * (logs.of(here.volume + volume) - logs.of(here.volume));
            } else if below == 0 {
                linked = module;
            }
            (module, below) = (here.parent as usize, weight);
        }
        modules[root].own -= cut - below;

        let alone = logs.of(volume);
        let heat = if heat > 0.0 { heat * f64::from(cut) / links.len().max(1) as f64 } else { 0.0 };
        let (mut best, mut least) = (ROOT, f64::from(inner) * alone);
        for (index, &module) in touched[..count].iter().enumerate().rev() {
            let here = &modules[module as usize];
            let above = offers[here.parent as usize];
            let offer = &mut offers[module as usize];
            offer.log = logs.of(here.volume + volume);
            offer.cost = above.cost
                + f64::from(here.own) * (offer.log - logs.of(here.volume))
                + f64::from(offer.weight) * (offer.log - above.log);
            let mut cost = offer.cost + f64::from(inner) * if index < lowest { offer.log } else { alone };
            if heat > 0.0 {
                cost -= heat * self.random.exponential(logs);
            }
            if cost < least {
                (best, least) = (module, cost);
            }
        }
        let unchanged = best == home || (best as usize == linked && staying == 0.0);
        let moves = !unchanged && least < staying + offers[linked].cost - MIN_GAIN * f64::from(volume);
        let target = if moves { best } else { home };

        let (mut module, mut below) = (target as usize, 0);
        while module != root {
            let (here, weight) = (&mut modules[module], offers[module].weight);
            here.own += weight - below;
            here.volume += volume;
            (module, below) = (here.parent as usize, weight);
        }
        modules[root].own += cut - below;
        for &module in &touched[..count] {
            offers[module as usize].weight = 0;
        }
        let parent = tree.descend(target, tree.modules[home as usize].level, volume);
        tree.modules[parent as usize].own += inner;
        parent
    }
}

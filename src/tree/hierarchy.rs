//! An encoding tree in the form that the search changes.

use super::clusters::NONE;

pub(super) const ROOT: u32 = 0;

/// A tree node above the leaves.
#[derive(Clone, Copy, Default, serde::Serialize, serde::Deserialize)]
pub(super) struct Module {
    pub parent: u32,
    pub volume: u32,
    /// The weight of the edges whose lowest common ancestor this is.
    pub own: u32,
    /// The number of levels below it.
    pub level: u32,
}

/// A tree whose leaves are all at one depth. Modules that moves have emptied stay behind, with no volume.
#[derive(Default, serde::Serialize, serde::Deserialize)]
pub(super) struct Hierarchy {
    pub leaf_parents: Vec<u32>,
    pub modules: Vec<Module>,
}

impl Hierarchy {
    /// Starts again from a root alone.
    pub fn reset(&mut self, height: u32, volume: u32) {
        self.leaf_parents.clear();
        self.modules.clear();
        self.modules.push(Module { parent: ROOT, volume, own: 0, level: height });
    }

    /// Becomes the one tree of height 1.
    pub fn reset_flat(&mut self, leaf_volumes: &[u32]) {
        self.reset(1, leaf_volumes.iter().sum());
        self.leaf_parents.resize(leaf_volumes.len(), ROOT);
    }

    pub fn height(&self) -> u32 {
        self.modules[ROOT as usize].level
    }

    /// Hangs a chain of new modules from `module` down to `level`, and returns its lower end.
    #[inline]
    pub fn descend(&mut self, mut module: u32, level: u32, volume: u32) -> u32 {
        for level in (level..self.modules[module as usize].level).rev() {
            self.modules.push(Module { parent: module, volume, own: 0, level });
            module = self.modules.len() as u32 - 1;
        }
        module
    }

    /// Each level's parents, with modules numbered in order of first appearance. Leaf `rank[i]` becomes node `i`.
    pub fn parents(&self, rank: &[u32], numbers: &mut Vec<u32>, level: &mut Vec<u32>) -> Vec<Vec<u32>> {
        numbers.clear();
        numbers.resize(self.modules.len(), NONE);
        level.clear();
        level.extend(rank.iter().map(|&leaf| self.leaf_parents[leaf as usize]));
        let number_level = |_| {
            let mut parents = vec![0; level.len()];
            let mut count = 0;
            for (index, parent) in parents.iter_mut().enumerate() {
                let module = level[index] as usize;
                *parent = numbers[module].min(count);
                numbers[module] = *parent;
                // Each new module's parent overwrites an entry that has been read.
                level[count as usize] = self.modules[module].parent;
                count += u32::from(*parent == count);
            }
            level.truncate(count as usize);
            parents
        };
        (0..self.height()).map(number_level).collect()
    }
}

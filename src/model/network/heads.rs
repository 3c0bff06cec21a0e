//! A network's targets, as its last layer has them.

use std::ops::Deref;

use serde::{Deserialize, Serialize};

use crate::model::Task;
use crate::onnx::Head;

/// A head for each target, in the task's order.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(from = "Stored", into = "Stored")]
pub struct Heads(Vec<Head>);

/// A single column of classes is stored as version 1 had it.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Stored {
    Classes(usize),
    Targets(Vec<Head>),
}

impl Heads {
    /// The length of a row of scores.
    pub fn outputs(&self) -> usize {
        self.iter().map(|head| head.width()).sum()
    }

    /// The number of classes, if there is a single column of them.
    pub fn classes(&self) -> Option<usize> {
        if let [Head::Classes(count)] = self[..] { Some(count) } else { None }
    }

    /// Each head, and its first place in a row of scores.
    pub fn placed(&self) -> impl Iterator<Item = (usize, Head)> {
        self.iter().scan(0, |next, &head| Some((std::mem::replace(next, *next + head.width()), head)))
    }

    pub(super) fn suit(&self, task: &Task) -> bool {
        let wanted = task.targets().iter().map(|target| target.classes().map(<[_]>::len));
        self.iter().map(|head| head.classes()).eq(wanted)
    }
}

impl Deref for Heads {
    type Target = [Head];

    fn deref(&self) -> &[Head] {
        &self.0
    }
}

impl From<Vec<Head>> for Heads {
    fn from(heads: Vec<Head>) -> Self {
        Self(heads)
    }
}

impl From<Stored> for Heads {
    fn from(stored: Stored) -> Self {
        match stored {
            Stored::Classes(count) => Self(vec![Head::Classes(count)]),
            Stored::Targets(heads) => Self(heads),
        }
    }
}

impl From<Heads> for Stored {
    fn from(heads: Heads) -> Self {
        heads.classes().map_or(Self::Targets(heads.0), Self::Classes)
    }
}

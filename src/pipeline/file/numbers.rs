//! Numbers that a key may hold, checked as they are read.

use std::time::Duration;

use serde::de::Error;
use serde::{Deserialize, Deserializer};

use crate::options::Range;

/// A whole number from 1 to `MOST`.
#[derive(Clone, Copy)]
pub struct UpTo<const MOST: u64>(pub u64);

impl<'de, const MOST: u64> Deserialize<'de> for UpTo<MOST> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let number = u64::deserialize(deserializer).ok().filter(|number| (1..=MOST).contains(number));
        number.map(Self).ok_or_else(|| Error::custom(Range::Whole(1, MOST).expected()))
    }
}

/// A finite number above 0.
#[derive(Clone, Copy)]
pub struct Positive(pub f64);

impl Positive {
    pub fn seconds(self) -> Duration {
        Duration::from_secs_f64(self.0.min(1e9))
    }
}

impl<'de> Deserialize<'de> for Positive {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let number = f64::deserialize(deserializer).ok().filter(|number| number.is_finite() && *number > 0.0);
        number.map(Self).ok_or_else(|| Error::custom("expected a positive number"))
    }
}

//! Records what the dealer takes, and brings a restarted run back to where the last commit left it.
//!
//! Replayed items keep their old positions, which lie before the run's start. So the log knows to drop what they give.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use super::dealer::{Dealer, Item};
use super::encoding::{decode, encode_into, frame, split_key};
use crate::flow::SHARD_SPAN;
use crate::sink::{Error, StateFile, StateFolder, frames};

pub(super) struct History {
    folder: Arc<StateFolder>,
    start: u64,
    unreplayed: Range<u64>,
    events: Option<frames::Writer>,
    buffer: Vec<u8>,
}

impl History {
    /// Loads the latest snapshot before `start` into `dealer`.
    pub fn open(folder: Arc<StateFolder>, start: u64, dealer: &mut Dealer) -> Result<Self, Error> {
        let unreplayed = folder.to_replay(start / SHARD_SPAN);
        if let Some(time) = (unreplayed.start * SHARD_SPAN).checked_sub(1) {
            let mut snapshot = folder.open(StateFile::Snapshot, unreplayed.start)?;
            while let Some(frame) = snapshot.next_frame()? {
                let restored = split_key(frame).and_then(|(key, state)| match key {
                    Some(key) => {
                        dealer.restore(time, key, state.to_vec());
                        Some(())
                    }
                    None => decode(state).map(|open| dealer.open = open),
                });
                restored.ok_or_else(|| snapshot.damaged())?;
            }
        }
        Ok(Self { folder, start, unreplayed, events: None, buffer: Vec::new() })
    }

    pub fn is_replaying(&self) -> bool {
        !self.unreplayed.is_empty()
    }

    /// Adds the next shard's items to `ready`.
    pub fn replay(&mut self, ready: &mut VecDeque<(u64, Item)>) -> Result<(), Error> {
        let Some(shard) = self.unreplayed.next() else { return Ok(()) };
        let mut events = self.folder.open(StateFile::Events, shard)?;
        while let Some(frame) = events.next_frame()? {
            ready.push_back(decode(frame).ok_or_else(|| events.damaged())?);
        }
        Ok(())
    }

    /// Gives `item` to the dealer, having recorded it.
    pub fn pass(&mut self, position: u64, item: Item, dealer: &mut Dealer) -> Result<(), Error> {
        let ends_shard = matches!(item, Item::ShardEnd);
        let within = position - u64::from(ends_shard);
        if within < self.start {
            dealer.take(position, item);
            return Ok(());
        }
        let create = || self.folder.create(StateFile::Events, within / SHARD_SPAN);
        let mut events = self.events.take().map_or_else(create, Ok)?;
        self.buffer.clear();
        encode_into(&mut self.buffer, &(position, &item));
        events.write(&self.buffer)?;
        dealer.take(position, item);
        if !ends_shard {
            self.events = Some(events);
            return Ok(());
        }
        events.finish()?;
        if self.folder.is_snapshot_due(position / SHARD_SPAN) {
            dealer.snapshot(within, frame(None, &dealer.open));
        }
        Ok(())
    }
}

/// The position from which the events before `start` were taken by a release after the first.
pub(super) fn end_of_version_1(folder: &StateFolder, start: u64) -> u64 {
    let is_old = |&shard: &u64| folder.open(StateFile::Events, shard).is_ok_and(|events| events.version == 1);
    folder.to_replay(start / SHARD_SPAN).rfind(is_old).map_or(0, |shard| (shard + 1) * SHARD_SPAN)
}

/// Writes the frames that were stored at `time`, the last of a shard.
pub(super) fn write_snapshot(folder: &StateFolder, time: u64, frames: &[Vec<u8>]) -> Result<(), Error> {
    let mut file = folder.create(StateFile::Snapshot, time / SHARD_SPAN + 1)?;
    frames.iter().try_for_each(|frame| file.write(frame))?;
    file.finish()
}

//! Records what the dealer takes, and brings a restarted run back to where the last commit left it.
//!
//! Replayed items keep their old positions, which lie before the run's start. So the log knows to drop what they give.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use serde::Serialize;

use super::dealer::{Dealer, Item};
use crate::flow::SHARD_SPAN;
use crate::sink::{Error, FrameWriter, StateFile, StateFolder};

/// A snapshot's frame starts with the key of its graph, or with nothing for the dealer.
pub(super) fn frame(key: Option<u64>, state: &impl Serialize) -> Vec<u8> {
    bincode::serialize(&(key, state)).expect("plain fields can be written to memory")
}

pub(super) struct History {
    folder: Arc<StateFolder>,
    start: u64,
    unreplayed: Range<u64>,
    events: Option<FrameWriter>,
    buffer: Vec<u8>,
}

impl History {
    /// Loads the latest snapshot before `start` into `dealer`.
    pub fn open(folder: Arc<StateFolder>, start: u64, dealer: &mut Dealer) -> Result<Self, Error> {
        let unreplayed = folder.to_replay(start / SHARD_SPAN);
        if let Some(time) = (unreplayed.start * SHARD_SPAN).checked_sub(1) {
            folder.read(StateFile::Snapshot, unreplayed.start, |mut frame| {
                match bincode::deserialize_from(&mut frame).ok()? {
                    Some(key) => dealer.restore(time, key, frame.to_vec()),
                    None => dealer.open = bincode::deserialize(frame).ok()?,
                }
                Some(())
            })?;
        }
        Ok(Self { folder, start, unreplayed, events: None, buffer: Vec::new() })
    }

    pub fn is_replaying(&self) -> bool {
        !self.unreplayed.is_empty()
    }

    /// Adds the next shard's items to `ready`.
    pub fn replay(&mut self, ready: &mut VecDeque<(u64, Item)>) -> Result<(), Error> {
        let Some(shard) = self.unreplayed.next() else { return Ok(()) };
        self.folder
            .read(StateFile::Events, shard, |frame| bincode::deserialize(frame).ok().map(|it| ready.push_back(it)))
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
        bincode::serialize_into(&mut self.buffer, &(position, &item)).expect("plain fields can be written to memory");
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

/// Writes the frames that were stored at `time`, the last of a shard.
pub(super) fn write_snapshot(folder: &StateFolder, time: u64, frames: &[Vec<u8>]) -> Result<(), Error> {
    let mut file = folder.create(StateFile::Snapshot, time / SHARD_SPAN + 1)?;
    frames.iter().try_for_each(|frame| file.write(frame))?;
    file.finish()
}

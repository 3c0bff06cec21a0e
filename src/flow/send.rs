//! The operator that sends rows as messages. It passes each batch on, with the rows that were refused as rejections.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use timely::ExchangeData;

use super::deliver::{Sink, in_order};
use super::{Batch, Error, Flow, Run};
use crate::sink::{Messages, Refusal};
use crate::source::{self, Place, Rejection};

/// A batch's rows on their way out.
#[derive(Serialize, Deserialize)]
pub(crate) struct Outgoing<T> {
    pub lines: Vec<u8>,
    /// Where each graph came from, as a rejection without a cause.
    pub origins: Vec<Rejection>,
    /// What is passed on.
    pub data: T,
}

struct Sender {
    receivers: Vec<Arc<dyn Messages>>,
    may_reject: bool,
}

fn rejection(Refusal { receiver, id, cause, line }: Refusal, origins: &[Rejection]) -> Rejection {
    match origins.iter().find(|origin| origin.id == id) {
        Some(origin) => Rejection { cause, ..origin.clone() },
        None => {
            Rejection { place: Place { file: receiver, ..Place::default() }, index: 0, id, cause, text: Some(line) }
        }
    }
}

impl<T: 'static> Sink<Outgoing<T>> for Sender {
    type Passed = Batch<T>;

    fn write(&mut self, _: u64, mut batch: Batch<Outgoing<T>>) -> Result<Option<Batch<T>>, Error> {
        for receiver in &self.receivers {
            for refusal in receiver.send(&batch.data.lines)? {
                let rejection = rejection(refusal, &batch.data.origins);
                if !self.may_reject {
                    return Err(source::Error::from(Box::new(rejection)).into());
                }
                batch.rejected.push(rejection);
            }
        }
        Ok(Some(batch.map(|outgoing| outgoing.data)))
    }

    fn close(&mut self) -> Result<(), Error> {
        Ok(self.receivers.iter().try_for_each(|receiver| receiver.flush())?)
    }
}

/// Sends each batch's lines to all `receivers`, in order, from the first worker.
pub(crate) fn send<'scope, T: ExchangeData>(
    batches: Flow<'scope, Outgoing<T>>,
    run: &Run,
    receivers: Vec<Arc<dyn Messages>>,
) -> Flow<'scope, T> {
    in_order(batches, "Send", run, |_| 0, Sender { receivers, may_reject: run.options().reject })
}

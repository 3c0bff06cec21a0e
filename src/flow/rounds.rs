//! Values that the processes of a cluster give each other, round after round, through one timely dataflow.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use crossbeam_channel::{Receiver, Sender, bounded};
use timely::ExchangeData;
use timely::dataflow::operators::vec::Broadcast;
use timely::dataflow::operators::{Inspect, Probe};
use timely::dataflow::{InputHandleVec, ProbeHandle};
use timely::worker::Worker;

use super::cluster::Cluster;
use super::error::Error;

const OUT_OF_STEP: Error = Error::Unsupported("the processes have not done the same work: check that they are alike");

/// It takes the place of a flow, on a cluster with one worker in each process.
#[derive(Clone)]
pub struct Rounds<T> {
    cluster: Cluster,
    /// `None` ends the dataflow.
    own: Sender<Option<T>>,
    all: Receiver<Vec<T>>,
    ended: Receiver<Result<(), Error>>,
}

impl<T: ExchangeData + Clone + Sync> Rounds<T> {
    pub fn start(cluster: &Cluster) -> Self {
        let (own, values) = bounded(1);
        let (answers, all) = bounded(1);
        let (end, ended) = bounded(1);
        let running = cluster.clone();
        std::thread::spawn(move || {
            let cluster = running.clone();
            let result = running.execute(move |worker| exchange(worker, &cluster, &values, &answers));
            end.send(result)
        });
        Self { cluster: cluster.clone(), own, all, ended }
    }

    pub fn cluster(&self) -> &Cluster {
        &self.cluster
    }

    /// Every process's `value`, in the order of the processes.
    pub fn share(&self, value: T) -> Result<Vec<T>, Error> {
        match self.own.send(Some(value)).ok().and_then(|()| self.all.recv().ok()) {
            Some(all) if all.len() == self.cluster.hosts().processes() => Ok(all),
            _ => self.finish().and(Err(OUT_OF_STEP)),
        }
    }

    /// Waits until the other processes have finished too.
    pub fn finish(&self) -> Result<(), Error> {
        // Sending fails only if the dataflow has ended already, and then its result says why.
        let _ = self.own.send(None);
        self.ended.recv().unwrap_or(Err(OUT_OF_STEP))
    }
}

fn exchange<T: ExchangeData + Clone>(
    worker: &mut Worker,
    cluster: &Cluster,
    values: &Receiver<Option<T>>,
    answers: &Sender<Vec<T>>,
) {
    // By round and process. A quicker process may be a round ahead.
    let arrived = Rc::new(RefCell::new(BTreeMap::new()));
    let mut input = InputHandleVec::<u64, ((u64, u64), T)>::new();
    let probe = ProbeHandle::new();
    worker.dataflow::<u64, _, _>(|scope| {
        let arrived = arrived.clone();
        let keep = move |(key, value): &((u64, u64), T)| drop(arrived.borrow_mut().insert(*key, value.clone()));
        input.to_stream(scope).broadcast().inspect(keep).probe_with(&probe);
    });
    let pause = Some(cluster.hosts().timeout / 100);
    for (round, value) in (1..).zip(values.iter().map_while(|value| value)) {
        input.send(((round, worker.index() as u64), value));
        input.advance_to(round);
        while probe.less_than(&round) && !cluster.has_failed() {
            worker.step_or_park(pause);
        }
        let later = arrived.borrow_mut().split_off(&(round + 1, 0));
        if answers.send(arrived.replace(later).into_values().collect()).is_err() {
            break;
        }
    }
    drop(input);
    while worker.has_dataflows() && !cluster.has_failed() {
        worker.step_or_park(pause);
    }
    worker.installed_dataflows().into_iter().for_each(|dataflow| worker.drop_dataflow(dataflow));
}

//! TU data sets (Morris et al. 2020): one file for each property, with nodes and graphs numbered from 1 across the set.
//!
//! Nearly every set lists its graphs one after another, and [`sorted`] streams those. The others are read whole.

mod cut_short;
mod files;
mod sorted;
mod tables;
mod whole;

use std::path::Path;

use self::files::{EDGES, INDICATOR, OPTIONAL, Set};
use self::sorted::Sorted;
use self::whole::Whole;
use super::chunk::Source;
use super::error::Error;
use super::files::{Member, fingerprint, plain_name};
use super::meter::Meter;

pub(super) fn is_tu(members: &[Member]) -> bool {
    let endings = [INDICATOR, OPTIONAL[0][0], OPTIONAL[1][0]];
    members
        .iter()
        .map(|member| plain_name(&member.inner))
        .any(|name| endings.iter().any(|ending| name.ends_with(ending)))
}

/// Whether `path` is the edge file of a TU data set, which would pass for the edge list of one graph.
pub(super) fn is_part(path: &Path) -> bool {
    let siblings = path.parent().and_then(|folder| Path::new(".").join(folder).read_dir().ok());
    plain_name(path).strip_suffix(EDGES).zip(siblings).is_some_and(|(set, siblings)| {
        siblings.flatten().any(|sibling| plain_name(&sibling.path()) == format!("{set}{INDICATOR}"))
    })
}

/// With `sorted`, the source streams, and ends in [`Error::Unsorted`] if that was a mistake.
pub(super) fn open(name: &str, members: &[Member], sorted: bool) -> Result<Source, Error> {
    let set = Set::find(name, members)?;
    let fingerprint = fingerprint(set.members());
    let meter = Meter::default();
    let source = if sorted {
        let mut source = Source::new(Sorted::new(&set, &meter)?, meter, Some(fingerprint));
        source.assumes_order = true;
        source
    } else {
        Source::new(Whole::read(set.open(&Meter::default())?, meter.clone())?, meter, Some(!fingerprint))
    };
    let unused = members.iter().filter(|member| set.members().all(|used| used.inner != member.inner));
    Ok(source.ignoring(unused.filter(|member| !plain_name(&member.inner).contains("readme"))))
}

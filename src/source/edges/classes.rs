//! The file that gives a folder's graphs their classes.

use std::collections::BTreeMap;
use std::path::Path;

use super::columns::{TITLE_ROWS, find};
use super::graph::text;
use super::split::Splitter;
use crate::source::files::{Member, Meter, graph_id};
use crate::source::lines::Lines;
use crate::source::{Error, numbers};

const IDS: [&str; 7] = ["id", "graph", "name", "graphname", "file", "filename", "path"];
const CLASSES: [&str; 6] = ["class", "label", "y", "target", "graphlabel", "category"];

/// Each id's class, from two columns or from those that a header names.
pub(in crate::source) fn read_classes(member: &Member) -> Result<BTreeMap<String, Option<String>>, Error> {
    let block = Lines::open(member, &Meter::default())?.take_rest()?;
    let mut splitter = Splitter::fitting(block.rows().map(|(_, row)| row));
    let header = super::columns::rows(&block).take(TITLE_ROWS + 1).find_map(|(line, row)| {
        let names: Vec<_> = splitter.split(row).into_iter().map(<[u8]>::to_vec).collect();
        let class = find(&names, &CLASSES).filter(|_| names.len() > 1)?;
        Some((line, [find(&names, &IDS).unwrap_or(usize::from(class == 0)), class]))
    });
    let (header_line, columns) = header.unwrap_or((0, [0, 1]));
    let mut classes = BTreeMap::new();
    for (line, row) in super::columns::rows(&block).filter(|&(line, _)| line > header_line) {
        let fields = splitter.split(row);
        let [id, class] = columns.map(|column| fields.get(column).copied().unwrap_or_default());
        let mut add = || {
            if id.is_empty() || (header.is_none() && fields.len() > 2) {
                return Err(
                    "a row is a graph's file name and its class; more columns need the header `id` and `class`".into(),
                );
            }
            let class = numbers::class(text(class)?.as_bytes())?;
            match classes.insert(graph_id(Path::new(text(id)?)), class.clone()) {
                Some(before) if before != class => Err("the graph has another class on an earlier line".to_owned()),
                _ => Ok(()),
            }
        };
        if !fields.is_empty() {
            add().map_err(|cause| block.invalid(line, cause))?;
        }
    }
    Ok(classes)
}

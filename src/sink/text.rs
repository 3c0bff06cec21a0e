//! Writes generated graphs in the text formats that can be read back: edges, numeric node labels and attributes, class.

use std::fmt::Display;
use std::io::{self, Write};
use std::path::Path;

use serde::Serialize;

use super::{Error, WholeFile};
use crate::graph::{Labels, Record, Rows};

fn numeric_labels(record: &Record) -> Option<&Rows<i64>> {
    match record.graph.node_labels()? {
        Labels::Numbers(rows) => Some(rows),
        Labels::Text(_) => None,
    }
}

/// One line of JSON Lines.
pub(crate) fn write_json(output: &mut impl Write, record: &Record) -> io::Result<()> {
    #[derive(Serialize)]
    struct Line<'a> {
        id: &'a str,
        #[serde(skip_serializing_if = "Option::is_none")]
        class: Option<&'a str>,
        num_nodes: usize,
        edges: &'a [[u32; 2]],
        #[serde(skip_serializing_if = "Option::is_none")]
        node_labels: Option<&'a [i64]>,
        #[serde(skip_serializing_if = "Option::is_none")]
        node_attributes: Option<Vec<&'a [f64]>>,
    }
    let line = Line {
        id: &record.id,
        class: record.class.as_deref(),
        num_nodes: record.graph.num_nodes(),
        edges: record.graph.edges(),
        node_labels: numeric_labels(record).map(Rows::values),
        node_attributes: record.graph.node_attributes().map(|rows| rows.iter().collect()),
    };
    serde_json::to_writer(&mut *output, &line)?;
    output.write_all(b"\n")
}

/// An edge list under a comment.
pub(crate) fn write_edges(output: &mut impl Write, record: &Record, separator: char, comment: &str) -> io::Result<()> {
    writeln!(output, "# {comment}")?;
    record.graph.edges().iter().try_for_each(|[a, b]| writeln!(output, "{a}{separator}{b}"))
}

/// The files of a TU data set. Those that the first graph has nothing for are not made.
pub(crate) struct TuWriter {
    edges: WholeFile,
    indicator: WholeFile,
    classes: Option<WholeFile>,
    labels: Option<WholeFile>,
    attributes: Option<WholeFile>,
    readme: WholeFile,
    nodes: u64,
}

impl TuWriter {
    pub fn create(folder: &Path, overwrite: bool, first: &Record, description: &str) -> Result<Self, Error> {
        let name = std::path::absolute(folder).map_err(Error::io(folder))?;
        let name = name.file_name().unwrap_or_default().to_string_lossy();
        let create = |file: &str| WholeFile::create(&folder.join(format!("{name}_{file}.txt")), overwrite);
        // A file left by an earlier set would be read as part of this one.
        let optional = |file: &str, wanted: bool| match (create(file)?, wanted) {
            (file, true) => Ok(Some(file)),
            (file, false) => file.remove().map(|()| None),
        };
        let mut readme = create("readme")?;
        readme.write(|output| writeln!(output, "{description}"))?;
        Ok(Self {
            edges: create("A")?,
            indicator: create("graph_indicator")?,
            classes: optional("graph_labels", first.class.is_some())?,
            labels: optional("node_labels", numeric_labels(first).is_some())?,
            attributes: optional("node_attributes", first.graph.node_attributes().is_some())?,
            readme,
            nodes: 0,
        })
    }

    /// TU classes are numbers, so `class` stands for the record's.
    pub fn write(&mut self, record: &Record, class: usize) -> Result<(), Error> {
        let (graph, first) = (&record.graph, self.nodes + 1);
        self.edges.write(|output| {
            let mut edges = graph.edges().iter().map(|edge| edge.map(|node| first + u64::from(node)));
            edges.try_for_each(|[a, b]| writeln!(output, "{a}, {b}\n{b}, {a}"))
        })?;
        self.indicator
            .write(|output| output.write_all(format!("{}\n", record.index + 1).repeat(graph.num_nodes()).as_bytes()))?;
        self.classes.as_mut().map(|file| file.write(|output| writeln!(output, "{class}"))).transpose()?;
        write_rows(self.labels.as_mut(), numeric_labels(record))?;
        write_rows(self.attributes.as_mut(), graph.node_attributes())?;
        self.nodes += graph.num_nodes() as u64;
        Ok(())
    }

    pub fn finish(self) -> Result<(), Error> {
        let files =
            [self.classes, self.labels, self.attributes, Some(self.readme), Some(self.indicator), Some(self.edges)];
        files.into_iter().flatten().try_for_each(WholeFile::finish)
    }
}

fn write_rows<T: Display>(file: Option<&mut WholeFile>, rows: Option<&Rows<T>>) -> Result<(), Error> {
    let Some((file, rows)) = file.zip(rows) else { return Ok(()) };
    file.write(|output| {
        for row in rows.iter() {
            for (column, value) in row.iter().enumerate() {
                write!(output, "{}{value}", if column == 0 { "" } else { ", " })?;
            }
            output.write_all(b"\n")?;
        }
        Ok(())
    })
}

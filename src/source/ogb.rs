//! The raw folders of the Open Graph Benchmark (Hu et al. 2020): CSV files without headers, in graph order.

use super::chunk::Cutter;
use super::fields::Fields;
use super::files::{self, Member, plain_name};
use super::lines::{Block, Lines, lines};
use super::meter::Meter;
use super::numbers::{self, read_column, read_pairs, read_reals, read_wholes};
use super::{Chunk, Decoded, Error, Place, Source};
use crate::graph::{
    EdgeList, Graph, GraphError, GraphParts, Labels, MAX_EDGES, MAX_NODES, Record, Rows, check_stated_nodes,
};

const NODE_COUNTS: &str = "num-node-list.csv";
const EDGE_COUNTS: &str = "num-edge-list.csv";
const EACH_GRAPH: &str = "graph of num-node-list.csv";
const EACH_NODE: &str = "node that num-node-list.csv counts";
const EACH_EDGE: &str = "edge that num-edge-list.csv counts";

pub(super) fn is_ogb(members: &[Member]) -> bool {
    members.iter().any(|member| plain_name(&member.inner) == NODE_COUNTS)
}

/// A file whose numbers are categories, or else measurements. Its first rows decide, so that all graphs agree.
struct Typed<T> {
    text: T,
    categories: bool,
}

impl Typed<Lines> {
    fn new(mut text: Lines, is_category: fn(&[u8]) -> bool) -> Result<Self, Error> {
        let categories = lines(text.peek(256 << 10)?).all(|row| is_category(row.trim_ascii()));
        Ok(Self { text, categories })
    }

    fn take(file: &mut Option<Self>, rows: usize, each: &str) -> Result<Option<Typed<Block>>, Error> {
        let Some(Self { text, categories }) = file else { return Ok(None) };
        Ok(Some(Typed { text: text.take_one_each(rows, each)?, categories: *categories }))
    }
}

type Features = (Option<Labels>, Option<Rows<f64>>);

fn read_features(block: Option<&Typed<Block>>) -> Result<Features, Error> {
    Ok(match block {
        None => (None, None),
        Some(Typed { text, categories: true }) => (Some(Labels::Numbers(read_wholes(text)?)), None),
        Some(Typed { text, categories: false }) => (None, Some(read_reals(text)?)),
    })
}

struct Ogb {
    node_counts: Lines,
    edge_counts: Lines,
    edges: Lines,
    node_features: Option<Typed<Lines>>,
    edge_features: Option<Typed<Lines>>,
    graph_labels: Option<Typed<Lines>>,
    next: u64,
}

pub(super) fn open(name: &str, members: &[Member]) -> Result<Source, Error> {
    let missing = |file: &str| Place::file(name).invalid(format!("an OGB raw folder needs {file} or {file}.gz"));
    let mut counts = members.iter().filter(|member| plain_name(&member.inner) == NODE_COUNTS);
    let folder = counts.next().ok_or_else(|| missing(NODE_COUNTS))?.inner.parent();
    if counts.any(|other| other.inner.parent() != folder) {
        return Err(Place::file(name).invalid("it holds several OGB data sets: name one's folder"));
    }
    let mut unused: Vec<_> = members.iter().filter(|member| member.inner.parent() == folder).collect();
    let fingerprint = files::fingerprint(unused.iter().copied());
    let meter = Meter::default();
    let mut open = |file: &str| {
        let found = unused.iter().position(|member| plain_name(&member.inner) == file);
        found.map(|at| Lines::open(unused.remove(at), &meter)).transpose()
    };
    let integers = |row: &[u8]| !row.iter().any(|byte| byte.is_ascii_alphabetic() || *byte == b'.');
    let one_class = |row: &[u8]| {
        let mut fields = Fields::default();
        let mut fields = fields.of(row);
        let is_class = |field| numbers::real(field).ok().is_none_or(|value| value.is_nan() || value.fract() == 0.0);
        fields.next().is_none_or(is_class) && fields.all(<[u8]>::is_empty)
    };
    let ogb = Ogb {
        node_counts: open(NODE_COUNTS)?.ok_or_else(|| missing(NODE_COUNTS))?,
        edge_counts: open(EDGE_COUNTS)?.ok_or_else(|| missing(EDGE_COUNTS))?,
        edges: open("edge.csv")?.ok_or_else(|| missing("edge.csv"))?,
        node_features: open("node-feat.csv")?.map(|text| Typed::new(text, integers)).transpose()?,
        edge_features: open("edge-feat.csv")?.map(|text| Typed::new(text, integers)).transpose()?,
        graph_labels: open("graph-label.csv")?.map(|text| Typed::new(text, one_class)).transpose()?,
        next: 0,
    };
    Ok(Source::new(ogb, meter, Some(fingerprint)).ignoring(unused))
}

impl Ogb {
    /// The numbers of nodes and edges of the next graph.
    fn next_size(&mut self) -> Result<[usize; 2], Error> {
        let count = |file: &mut Lines, limit, too_many: fn(usize) -> GraphError| {
            let (block, mut counts) = (file.take_one_each(1, EACH_GRAPH)?, Vec::new());
            read_column(&block, &mut counts)?;
            let count = counts[0] as usize;
            if count > limit { Err(block.invalid_row(0, too_many(count))) } else { Ok(count) }
        };
        let line = self.node_counts.next_line();
        let nodes = count(&mut self.node_counts, MAX_NODES, GraphError::TooManyNodes)?;
        let edges = count(&mut self.edge_counts, MAX_EDGES, GraphError::TooManyEdges)?;
        if self.node_features.is_none() {
            check_stated_nodes(nodes, edges)
                .map_err(|error| Place::line(self.node_counts.file(), line).invalid(error))?;
        }
        Ok([nodes, edges])
    }

    fn expect_end(&mut self) -> Result<(), Error> {
        self.edge_counts.expect_end(EACH_GRAPH)?;
        self.edges.expect_end(EACH_EDGE)?;
        let files = [&mut self.node_features, &mut self.edge_features, &mut self.graph_labels];
        for (file, each) in files.into_iter().zip([EACH_NODE, EACH_EDGE, EACH_GRAPH]) {
            file.as_mut().map(|file| file.text.expect_end(each)).transpose()?;
        }
        Ok(())
    }
}

impl Cutter for Ogb {
    fn cut(&mut self, bytes: usize) -> Result<Option<Chunk>, Error> {
        let (mut sizes, mut nodes, mut edges) = (Vec::new(), 0, 0);
        while 8 * (sizes.len() + nodes + edges) < bytes && self.node_counts.has_rows()? {
            let size = self.next_size()?;
            nodes += size[0];
            edges += size[1];
            sizes.push(size);
        }
        if sizes.is_empty() {
            return self.expect_end().map(|()| None);
        }
        let blocks = Blocks {
            first: self.next,
            edges: self.edges.take_one_each(edges, EACH_EDGE)?,
            node_features: Typed::take(&mut self.node_features, nodes, EACH_NODE)?,
            edge_features: Typed::take(&mut self.edge_features, edges, EACH_EDGE)?,
            graph_labels: Typed::take(&mut self.graph_labels, sizes.len(), EACH_GRAPH)?,
        };
        self.next += sizes.len() as u64;
        let features = [&blocks.node_features, &blocks.edge_features].into_iter().flatten();
        let bytes = 8 * (sizes.len() + nodes + edges) + features.map(|block| block.text.text.len()).sum::<usize>();
        Ok(Some(Chunk::new(bytes, move || blocks.decode(&sizes))))
    }
}

struct Blocks {
    first: u64,
    edges: Block,
    node_features: Option<Typed<Block>>,
    edge_features: Option<Typed<Block>>,
    graph_labels: Option<Typed<Block>>,
}

impl Blocks {
    fn decode(&self, sizes: &[[usize; 2]]) -> Result<Decoded, Error> {
        let mut decoded = Decoded::new(&self.edges.file);
        let (node_labels, node_attributes) = read_features(self.node_features.as_ref())?;
        let (labels, attributes) = read_features(self.edge_features.as_ref())?;
        let mut edges = EdgeList { labels, attributes, ..EdgeList::default() };
        read_pairs(&self.edges, &mut edges.pairs)?;
        let (mut classes, mut targets) = (vec![None; sizes.len()], None);
        match &self.graph_labels {
            Some(Typed { text, categories: true }) => {
                for (class, (line, row)) in classes.iter_mut().zip(text.rows()) {
                    *class = numbers::single(row, &mut Fields::default())
                        .and_then(numbers::class)
                        .map_err(|cause| text.invalid(line, cause))?;
                }
            }
            Some(Typed { text, categories: false }) => targets = Some(read_reals(text)?),
            None => {}
        }
        let mut next = [0; 2];
        for (at, (size, class)) in sizes.iter().zip(classes).enumerate() {
            let [nodes, listed] = [0, 1].map(|of| (next[of]..next[of] + size[of] as u32).collect::<Vec<_>>());
            let parts = GraphParts {
                num_nodes: nodes.len(),
                edges: edges.select(&listed),
                node_labels: node_labels.as_ref().map(|labels| labels.select(&nodes)),
                node_attributes: node_attributes.as_ref().map(|rows| rows.select(&nodes)),
            };
            let index = self.first + at as u64;
            let (id, targets) = ((index + 1).to_string(), targets.as_ref().map(|rows| rows.row(at).to_vec()));
            match Graph::try_new(parts) {
                Ok(graph) => {
                    decoded.push(Record { id, index, class, graph, targets, ..Record::default() }, listed.len())
                }
                Err(error) => {
                    let row = next[1] as usize + error.edge().unwrap_or(0);
                    decoded.reject(index, Some(id), self.edges.invalid_row(row, error))?;
                }
            }
            next = [0, 1].map(|of| next[of] + size[of] as u32);
        }
        Ok(decoded)
    }
}

//! A graph as named fields, which JSON Lines and Arrow rows both give, and what each name means.

use crate::graph::{
    EdgeList, Graph, GraphError, GraphParts, Labels, Listed, MAX_NODES, Property, Record, Repeats, Rows, check_id,
    check_stated_nodes, is_missing,
};

/// How many nodes a graph may have, beyond four an edge, without saying so.
const MAX_IMPLIED: usize = 10_000;

/// A list with one entry for each node or edge, typed by how the source spelled it.
#[derive(Clone, Debug)]
pub enum Values {
    /// A row of whole numbers for each.
    Whole(Rows<i64>),
    /// A row of any numbers.
    Real(Rows<f64>),
    /// A text.
    Text(Vec<String>),
}

impl Values {
    fn len(&self) -> usize {
        match self {
            Self::Whole(rows) => rows.len(),
            Self::Real(rows) => rows.len(),
            Self::Text(texts) => texts.len(),
        }
    }

    fn labels(self, name: &str) -> Result<Labels, String> {
        match self {
            Self::Whole(rows) => Ok(Labels::Numbers(rows)),
            Self::Text(texts) => Ok(Labels::Text(texts)),
            Self::Real(rows) => match rows.values().iter().find(|value| value.fract() != 0.0) {
                Some(value) => Err(format!("`{name}` holds {value}, but labels are whole numbers or text")),
                None => Ok(Labels::Numbers(rows.map(|value| value as i64))),
            },
        }
    }

    fn reals(self, name: &str) -> Result<Rows<f64>, String> {
        match self {
            Self::Whole(rows) => Ok(rows.map(|value| value as f64)),
            Self::Real(rows) => Ok(rows),
            Self::Text(_) => Err(format!("`{name}` holds text, not numbers")),
        }
    }

    fn texts(self, name: &str) -> Result<Vec<String>, String> {
        match self.labels(name)? {
            Labels::Text(texts) => Ok(texts),
            Labels::Numbers(rows) => Ok(rows.values().iter().map(i64::to_string).collect()),
        }
    }

    /// PyTorch Geometric has one name for labels and attributes. Integers and text are labels. Other numbers are
    /// attributes, and one-hot rows are labels as well.
    fn features(self) -> (Option<Labels>, Option<Rows<f64>>) {
        match self {
            Self::Whole(rows) => (Some(Labels::Numbers(rows)), None),
            Self::Text(texts) => (Some(Labels::Text(texts)), None),
            Self::Real(rows) => {
                let hot = |row: &[f64]| {
                    let one_hot = row.len() > 1 && row.iter().filter(|&&value| value != 0.0).count() == 1;
                    row.iter().position(|&value| one_hot && value == 1.0).map(|column| column as i64)
                };
                let labels = rows.iter().map(hot).collect::<Option<_>>().map(Rows::from_column);
                (labels.map(Labels::Numbers), Some(rows))
            }
        }
    }
}

/// A value for the whole graph.
#[derive(Clone, Debug)]
pub(crate) enum Scalar {
    /// Text, a whole number or a truth value, as the source spelled it.
    Name(String),
    Real(f64),
    List(Values),
}

impl Scalar {
    /// `1.0` is the class `1`: tables with missing classes store whole numbers so.
    fn name(self, field: &str) -> Result<String, String> {
        match self {
            Self::Name(name) => Ok(name),
            Self::Real(value) => Ok(value.to_string()),
            Self::List(values) => match <[String; 1]>::try_from(values.texts(field)?) {
                Ok([name]) => Ok(name),
                Err(_) => Err(format!("`{field}` is a list, not one value")),
            },
        }
    }

    fn reals(self, field: &str) -> Result<Vec<f64>, String> {
        match self {
            Self::Name(name) => Ok(vec![name.parse().map_err(|_| format!("`{field}` holds text, not numbers"))?]),
            Self::Real(value) => Ok(vec![value]),
            Self::List(values) => Ok(values.reals(field)?.values().to_vec()),
        }
    }

    fn is_name(&self) -> bool {
        match self {
            Self::Name(_) => true,
            Self::Real(_) | Self::List(Values::Real(_)) => false,
            Self::List(Values::Whole(rows)) => rows.values().len() == 1,
            Self::List(Values::Text(_)) => true,
        }
    }
}

/// The fields that describe edges.
#[derive(Debug, Default)]
pub(crate) struct EdgeFields {
    pub pairs: Option<Vec<[u32; 2]>>,
    pub weights: Option<Vec<f64>>,
    labels: Option<Labels>,
    attributes: Option<Rows<f64>>,
}

/// One graph's fields, gathered in any order.
#[derive(Debug, Default)]
pub(crate) struct Fields {
    pub id: Option<String>,
    pub edges: EdgeFields,
    /// A lower limit than that of any graph.
    pub max_nodes: Option<usize>,
    pub repeats: Repeats,
    /// Whether the graph is from a converted table, whose values have been checked and are taken as they are.
    pub is_stored: bool,
    extra: EdgeFields,
    pub num_nodes: Option<usize>,
    /// The length of the list `nodes`.
    pub listed_nodes: Option<usize>,
    node_labels: Option<Labels>,
    node_attributes: Option<Rows<f64>>,
    pub node_names: Option<Vec<String>>,
    class: Option<String>,
    /// The class, unless another field gives one.
    label: Option<String>,
    targets: Option<Vec<f64>>,
    /// The other fields, by their names as they were written.
    pub properties: Vec<(String, Property)>,
}

/// Checks that `value` can number a node.
pub(crate) fn node_number(value: i64) -> Result<u32, String> {
    match value {
        ..0 => Err(format!("node {value} is out of range: nodes are numbered from 0")),
        _ if value >= MAX_NODES as i64 => {
            Err(format!("node {value} is out of range: one graph has at most {MAX_NODES} nodes"))
        }
        _ => Ok(value as u32),
    }
}

fn real_node(value: f64) -> Result<u32, String> {
    if value.fract() == 0.0 { node_number(value as i64) } else { Err(format!("node {value} is not a whole number")) }
}

/// The number of nodes that `pairs` imply. Far more than they link means that the numbers are names.
fn implied_nodes(pairs: &[[u32; 2]]) -> Result<usize, String> {
    match pairs.as_flattened().iter().max().map_or(0, |&last| last as usize + 1) {
        nodes if nodes > MAX_IMPLIED + 4 * pairs.len() => Err(format!(
            "node {} implies that most nodes have no edge: give `num_nodes` if so, or list `nodes` if the numbers are names",
            nodes - 1
        )),
        nodes => Ok(nodes),
    }
}

impl Fields {
    /// The names that [`set_scalar`](Self::set_scalar) takes.
    pub const SCALARS: &[&str] = &["id", "num_nodes", "class", "label", "y", "targets"];

    /// The names that [`set_list`](Self::set_list) takes.
    pub const LISTS: &[&str] = &[
        "edges",
        "edge_index",
        "node_labels",
        "node_attributes",
        "node_feat",
        "x",
        "node_names",
        "node_label_texts",
        "edge_weights",
        "edge_weight",
        "weights",
        "edge_labels",
        "edge_label_texts",
        "edge_attributes",
        "edge_attr",
        "edge_feat",
        "extra_edge_index",
        "extra_edge_weights",
        "extra_edge_labels",
        "extra_edge_label_texts",
        "extra_edge_attributes",
    ];

    /// Names in the tables that `convert` writes, which describe no more than the other fields do.
    pub const DERIVED: &[&str] = &["index", "num_edges", "entropy", "parents"];

    /// The name under which those tables hold all properties.
    pub const PROPERTIES: &str = "properties";

    /// Whether `name`, in lower case, is one that programs add to any graph, and so is no property worth keeping.
    pub fn is_incidental(name: &str) -> bool {
        Self::DERIVED.contains(&name) || ["directed", "multigraph", "key", "__index_level_0__"].contains(&name)
    }

    pub fn is_field(name: &str) -> bool {
        Self::SCALARS.contains(&name) || Self::LISTS.contains(&name)
    }

    pub fn set_scalar(&mut self, name: &str, value: Scalar) -> Result<(), String> {
        let class = |value: Scalar| -> Result<_, String> {
            Ok(Some(value.name(name)?.trim().to_owned()).filter(|class| self.is_stored || !is_missing(class)))
        };
        match name {
            "id" => {
                let id = value.name(name)?;
                if !self.is_stored {
                    check_id(&id)?;
                }
                self.id = Some(id);
            }
            "num_nodes" => {
                let text = value.name(name)?;
                self.num_nodes = Some(text.parse().map_err(|_| format!("`num_nodes` is {text}, which is no count"))?);
            }
            "class" => self.class = class(value)?,
            "label" => self.label = class(value)?,
            "y" if value.is_name() => {
                let y = class(value)?;
                self.class = self.class.take().or(y);
            }
            _ => self.targets = Some(value.reals(name)?),
        }
        Ok(())
    }

    pub fn set_list(&mut self, name: &str, values: Values) -> Result<(), String> {
        let (edges, field) = match name.strip_prefix("extra_") {
            Some(field) => (&mut self.extra, field),
            None => (&mut self.edges, name),
        };
        match field {
            "edges" => match values {
                Values::Whole(rows) => edges.set_rows(&rows, node_number, |weight| weight as f64)?,
                other => edges.set_rows(&other.reals(name)?, real_node, |weight| weight)?,
            },
            "edge_index" => edges.set_index(values)?,
            "edge_weights" | "edge_weight" | "weights" => edges.weights = Some(values.reals(name)?.values().to_vec()),
            "edge_labels" | "edge_label_texts" => edges.labels = Some(values.labels(name)?),
            "edge_attributes" => edges.attributes = Some(values.reals(name)?),
            "edge_attr" | "edge_feat" if values.len() > 0 => {
                let (labels, attributes) = values.features();
                edges.labels = edges.labels.take().or(labels);
                edges.attributes = edges.attributes.take().or(attributes);
            }
            "node_labels" | "node_label_texts" => self.node_labels = Some(values.labels(name)?),
            "node_attributes" => self.node_attributes = Some(values.reals(name)?),
            "node_feat" | "x" => {
                let (labels, attributes) = values.features();
                self.node_labels = self.node_labels.take().or(labels);
                self.node_attributes = self.node_attributes.take().or(attributes);
            }
            "node_names" => self.node_names = Some(values.texts(name)?),
            _ => {}
        }
        Ok(())
    }

    pub fn describes_nodes(&self) -> bool {
        self.node_labels.is_some() || self.node_attributes.is_some()
    }

    /// The graph at `index` of its source, and what was listed of its edges.
    pub fn into_record(self, index: u64) -> Result<(Record, Listed), String> {
        let EdgeFields { pairs, weights, labels, attributes } = self.edges;
        let pairs =
            pairs.ok_or("there is no `edges` or `edge_index`, and no `smiles`: each line or row is one whole graph")?;
        let mut edges = EdgeList { pairs, weights, labels, attributes };
        if let EdgeFields { pairs: Some(pairs), weights, labels, attributes } = self.extra {
            edges.append(EdgeList { pairs, weights, labels, attributes });
        }
        let listed_nodes = (self.node_labels.as_ref().map(Labels::len))
            .or(self.node_attributes.as_ref().map(Rows::len))
            .or(self.node_names.as_ref().map(Vec::len))
            .or(self.listed_nodes);
        let num_nodes = self.num_nodes.or(listed_nodes).map_or_else(|| implied_nodes(&edges.pairs), Ok)?;
        if let Some(found) = self.node_names.as_ref().map(Vec::len).filter(|&found| found != num_nodes) {
            return Err(GraphError::Count { what: "node names", found, of: "nodes", expected: num_nodes }.to_string());
        }
        if let Some(limit) = self.max_nodes.filter(|&limit| num_nodes > limit) {
            return Err(format!("it has {num_nodes} nodes, and a graph of its length may have {limit} here"));
        }
        if listed_nodes != Some(num_nodes) && !self.is_stored {
            check_stated_nodes(num_nodes, edges.pairs.len()).map_err(|error| error.to_string())?;
        }
        let listed = Listed::of(&edges);
        let parts =
            GraphParts { num_nodes, edges, node_labels: self.node_labels, node_attributes: self.node_attributes };
        let graph = Graph::try_with(parts, self.repeats).map_err(|error| match error.edge() {
            Some(edge) => format!("edge {} of {}: {error}", edge + 1, listed.edges),
            None => error.to_string(),
        })?;
        let id = self.id.unwrap_or_else(|| (index + 1).to_string());
        let class = self.class.or(self.label);
        let properties = self.properties.into_iter().collect();
        Ok((Record { id, index, class, graph, node_names: self.node_names, targets: self.targets, properties }, listed))
    }
}

impl EdgeFields {
    /// Adds the edge `[u, v]` or `[u, v, weight]`.
    #[inline]
    pub fn push(&mut self, pair: [u32; 2], weight: Option<f64>) {
        let pairs = self.pairs.get_or_insert_default();
        pairs.push(pair);
        if let Some(weight) = weight {
            let weights = self.weights.get_or_insert_default();
            // Beside edges with weights, one without counts as 1, as in a graph without any.
            weights.resize(pairs.len() - 1, 1.0);
            weights.push(weight);
        } else if let Some(weights) = &mut self.weights {
            weights.push(1.0);
        }
    }

    /// Takes the edges of `listed`, and their weights if they have any.
    pub fn set(&mut self, listed: Self) {
        self.pairs = Some(listed.pairs.unwrap_or_default());
        self.weights = listed.weights.or(self.weights.take());
    }

    fn set_rows<T: Copy>(
        &mut self,
        rows: &Rows<T>,
        node: impl Fn(T) -> Result<u32, String>,
        real: impl Fn(T) -> f64,
    ) -> Result<(), String> {
        let mut listed = Self { pairs: Some(Vec::with_capacity(rows.len())), ..Self::default() };
        for row in rows.iter() {
            match *row {
                [a, b] => listed.push([node(a)?, node(b)?], None),
                [a, b, weight] => listed.push([node(a)?, node(b)?], Some(real(weight))),
                _ => return Err(format!("an edge is [u, v] or [u, v, weight], not {} numbers", row.len())),
            }
        }
        self.set(listed);
        Ok(())
    }

    fn set_index(&mut self, values: Values) -> Result<(), String> {
        let shape = "`edge_index` is two lists of node numbers, of the same length";
        let Ok(Labels::Numbers(rows)) = values.labels("") else { return Err(shape.into()) };
        let (from, to): (&[i64], &[i64]) = match rows.len() {
            0 => (&[], &[]),
            2 if rows.row(0).len() == rows.row(1).len() => (rows.row(0), rows.row(1)),
            _ => return Err(shape.into()),
        };
        if let Some(&node) = rows.values().iter().find(|&&node| !(0..MAX_NODES as i64).contains(&node)) {
            node_number(node)?;
        }
        self.pairs = Some(from.iter().zip(to).map(|(&a, &b)| [a as u32, b as u32]).collect());
        Ok(())
    }
}

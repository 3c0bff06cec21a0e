//! GraphML, as NetworkX, igraph, Gephi and yEd write it.

use std::borrow::Cow;

use quick_xml::escape::unescape;
use quick_xml::events::{BytesStart, Event};
use quick_xml::{Reader, XmlVersion};
use rustc_hash::FxHashMap;

use super::context::{Context, Setting};
use super::decoded::Decoded;
use super::error::Error;
use super::lines::Block;
use super::options::Role;
use super::{numbers, values};
use crate::choice::Choice;
use crate::graph::{EdgeList, Graph, GraphParts, Labels, Listed, Record, Repeats, Rows};

pub(super) fn is_graphml(text: &[u8]) -> bool {
    text.trim_ascii_start().starts_with(b"<") && memchr::memmem::find(text, b"<graphml").is_some()
}

/// A declaration of the data that nodes, edges or graphs may have.
struct Key {
    id: String,
    /// `node`, `edge`, `graph` or `all`.
    domain: String,
    name: String,
    default: Option<String>,
    /// The role that the user has given it.
    given: Option<Role>,
}

impl Key {
    fn role(&self, element: &str) -> Option<Role> {
        let known = match (element, self.name.to_lowercase().as_str()) {
            ("node" | "edge", "label") => Some(Role::Label),
            ("edge", "weight") => Some(Role::Weight),
            ("graph", "class" | "label" | "y") => Some(Role::Class),
            _ => None,
        };
        self.given.or(known).filter(|_| self.domain == element || self.domain == "all")
    }
}

/// A node, an edge or a graph.
#[derive(Default)]
struct Element {
    /// The id, or an edge's ends.
    names: [String; 2],
    /// Each value, with the position of its key.
    data: Vec<(usize, String)>,
    /// Where it starts in the text.
    at: usize,
}

#[derive(Default)]
struct Elements {
    graph: Element,
    nodes: Vec<Element>,
    edges: Vec<Element>,
}

/// A cause, and where in the text it lies.
struct Fault {
    at: usize,
    cause: String,
}

#[derive(Default)]
struct Document {
    keys: Vec<Key>,
    graphs: Vec<Elements>,
    /// The elements that are open, from the outermost.
    open: Vec<&'static str>,
}

fn attribute(tag: &BytesStart, name: &str) -> Result<Option<String>, String> {
    let Some(found) = tag.try_get_attribute(name).map_err(|error| error.to_string())? else { return Ok(None) };
    Ok(Some(found.normalized_value(XmlVersion::Implicit1_0).map_err(|error| error.to_string())?.into_owned()))
}

fn needed(tag: &BytesStart, name: &str) -> Result<String, String> {
    attribute(tag, name)?.ok_or_else(|| format!("<{}> needs `{name}`", tag.local_name().into_inner()))
}

/// The text within the element that `tag` opens.
fn content(reader: &mut Reader<&[u8]>, tag: &BytesStart) -> Result<String, String> {
    let written = reader.read_text(tag.name()).map_err(|error| error.to_string())?.into_inner();
    let text = match written.trim().strip_prefix("<![CDATA[").and_then(|text| text.strip_suffix("]]>")) {
        Some(text) => Cow::Borrowed(text),
        // yEd keeps its drawing in elements of its own.
        None if written.contains('<') => Cow::Borrowed(""),
        None => unescape(written.trim()).map_err(|error| error.to_string())?,
    };
    Ok(text.into_owned())
}

impl Document {
    fn parse(text: &str) -> Result<Self, Fault> {
        let mut reader = Reader::from_str(text);
        reader.config_mut().expand_empty_elements = true;
        let mut document = Self::default();
        loop {
            let at = reader.buffer_position() as usize;
            let read = match reader.read_event() {
                Ok(Event::Start(tag)) => document.start(&tag, &mut reader, at),
                Ok(Event::End(_)) => Ok(_ = document.open.pop()),
                Ok(Event::Eof) if document.open.is_empty() => return Ok(document),
                Ok(Event::Eof) => Err("the file is truncated".to_owned()),
                Ok(_) => Ok(()),
                Err(error) => Err(format!("the XML is truncated or invalid: {error}")),
            };
            read.map_err(|cause| Fault { at, cause })?;
        }
    }

    fn start(&mut self, tag: &BytesStart, reader: &mut Reader<&[u8]>, at: usize) -> Result<(), String> {
        let parent = self.open.last().copied().unwrap_or_default();
        let element = |names| Element { names, data: Vec::new(), at };
        let opened = match (parent, tag.local_name().into_inner(), self.graphs.last_mut()) {
            ("", "graphml", _) => "graphml",
            ("", other, _) => return Err(format!("this XML is <{other}>, not GraphML")),
            ("graphml", "key", _) => {
                let id = needed(tag, "id")?;
                let name = attribute(tag, "attr.name")?.unwrap_or_else(|| id.clone());
                let domain = attribute(tag, "for")?.unwrap_or_else(|| "all".to_owned());
                self.keys.push(Key { id, domain, name, default: None, given: None });
                "key"
            }
            ("key", "default", _) => {
                self.keys.last_mut().expect("a key is open").default = Some(content(reader, tag)?);
                return Ok(());
            }
            ("graphml", "graph", _) => {
                let graph = element([attribute(tag, "id")?.unwrap_or_default(), String::new()]);
                self.graphs.push(Elements { graph, ..Elements::default() });
                "graph"
            }
            ("graph", "node", Some(graph)) => {
                graph.nodes.push(element([needed(tag, "id")?, String::new()]));
                "node"
            }
            ("graph", "edge", Some(graph)) => {
                graph.edges.push(element([needed(tag, "source")?, needed(tag, "target")?]));
                "edge"
            }
            ("graph" | "node" | "edge", "data", Some(graph)) => {
                let id = needed(tag, "key")?;
                let is_its = |key: &Key| key.id == id && (key.domain == parent || key.domain == "all");
                let key = self.keys.iter().position(is_its).ok_or_else(|| format!("no <key> declares {id:?}"))?;
                let owner = match parent {
                    "node" => graph.nodes.last_mut(),
                    "edge" => graph.edges.last_mut(),
                    _ => Some(&mut graph.graph),
                };
                owner.expect("it is open").data.push((key, content(reader, tag)?));
                return Ok(());
            }
            (_, "graph" | "hyperedge", _) => return Err("graphs within nodes, and hyperedges, are not read".to_owned()),
            _ => return reader.read_to_end(tag.name()).map(drop).map_err(|error| error.to_string()),
        };
        self.open.push(opened);
        Ok(())
    }

    /// The keys that give elements of one kind `role`. One that the user has named displaces those known by name.
    fn keys_of(&self, element: &str, role: Role) -> Vec<usize> {
        let keys = (0..self.keys.len()).filter(|&key| self.keys[key].role(element) == Some(role));
        let is_given = |key: &usize| self.keys[*key].given.is_some();
        let any_given = keys.clone().any(|key| is_given(&key));
        keys.filter(|key| is_given(key) == any_given).collect()
    }

    fn value<'a>(&'a self, element: &'a Element, key: usize) -> Option<&'a str> {
        element
            .data
            .iter()
            .find(|(own, _)| *own == key)
            .map(|(_, value)| &**value)
            .or(self.keys[key].default.as_deref())
    }

    /// The first value of `keys`. NetworkX declares one name twice if its values have two types.
    fn first_value<'a>(&'a self, element: &'a Element, keys: &[usize]) -> Option<&'a str> {
        keys.iter().find_map(|&key| self.value(element, key))
    }

    fn labels(&self, elements: &[Element], kind: &str) -> Option<Labels> {
        let keys = self.keys_of(kind, Role::Label);
        let label = |element| keys.iter().filter_map(|&key| self.value(element, key)).collect::<Vec<_>>().join(",");
        values::as_labels(elements.iter().map(label).collect())
    }

    fn attributes(&self, elements: &[Element], kind: &str) -> Result<Option<Rows<f64>>, Fault> {
        let keys = self.keys_of(kind, Role::Attribute);
        let row = |element| keys.iter().map(move |&key| number(element, self.value(element, key).unwrap_or_default()));
        let rows = elements.iter().map(|element| row(element).collect::<Result<Vec<_>, _>>());
        (!keys.is_empty()).then(|| rows.collect()).transpose()
    }

    fn graph(&self, elements: &Elements, known: &Record, repeats: Repeats) -> Result<(Record, Listed), Fault> {
        let Elements { graph, nodes, edges } = elements;
        let mut numbers = FxHashMap::default();
        for (number, node) in (0u32..).zip(nodes) {
            if numbers.insert(values::composed(&node.names[0]), number).is_some() {
                return Err(Fault { at: node.at, cause: format!("the node {:?} is listed twice", node.names[0]) });
            }
        }
        let end = |edge: &Element, side: usize| {
            let unknown = || Fault { at: edge.at, cause: format!("no <node> has the id {:?}", edge.names[side]) };
            numbers.get(&*values::composed(&edge.names[side])).copied().ok_or_else(unknown)
        };
        let weights = self.keys_of("edge", Role::Weight);
        let weight = |edge| self.first_value(edge, &weights).map_or(Ok(1.0), |value| number(edge, value));
        let has_weights = edges.iter().any(|edge| self.first_value(edge, &weights).is_some());
        let parts = GraphParts {
            num_nodes: nodes.len(),
            edges: EdgeList {
                pairs: edges.iter().map(|edge| Ok([end(edge, 0)?, end(edge, 1)?])).collect::<Result<_, _>>()?,
                weights: has_weights.then(|| edges.iter().map(weight).collect()).transpose()?,
                labels: self.labels(edges, "edge"),
                attributes: self.attributes(edges, "edge")?,
            },
            node_labels: self.labels(nodes, "node"),
            node_attributes: self.attributes(nodes, "node")?,
        };
        let class = self.first_value(graph, &self.keys_of("graph", Role::Class)).unwrap_or_default();
        let class = numbers::class(class.as_bytes()).map_err(|cause| Fault { at: graph.at, cause })?;
        let listed = Listed::of(&parts.edges);
        let record = Record {
            graph: Graph::try_with(parts, repeats).map_err(|error| Fault {
                at: error.edge().map_or(graph.at, |edge| edges[edge].at),
                cause: error.to_string(),
            })?,
            class: class.or_else(|| known.class.clone()),
            node_names: Some(nodes.iter().map(|node| node.names[0].clone()).collect()),
            ..known.clone()
        };
        Ok((record, listed))
    }

    /// What each key was taken for.
    fn describe(&self) -> String {
        let role = |key: usize| {
            let roles =
                ["node", "edge", "graph"].map(|element| self.keys[key].role(element).map(|role| (element, role)));
            roles.into_iter().flatten().find(|&(element, role)| self.keys_of(element, role).contains(&key))
        };
        let each =
            |key| format!("{}={:?}", role(key).map_or(Role::Ignore, |(_, role)| role).name(), self.keys[key].name);
        (0..self.keys.len()).map(each).collect::<Vec<_>>().join(", ")
    }
}

fn number(element: &Element, value: &str) -> Result<f64, Fault> {
    numbers::real(value.as_bytes()).map_err(|cause| Fault { at: element.at, cause })
}

/// Adds the graphs in `block`. A file of one gives it the id that is `known`. With `is_one`, more are an error.
pub(super) fn read(
    block: &Block,
    known: Record,
    is_one: bool,
    context: &Context,
    decoded: &mut Decoded,
) -> Result<(), Error> {
    context.refuse(&block.file, &[Setting::Nodes, Setting::Bipartite])?;
    let error = |Fault { at, cause }| {
        let lines = memchr::memchr_iter(b'\n', &block.text[..at.min(block.text.len())]).count();
        block.invalid(block.first_line + lines as u64, cause)
    };
    let not_text = |error: std::str::Utf8Error| Fault { at: error.valid_up_to(), cause: "it is not UTF-8 text".into() };
    let mut document = str::from_utf8(&block.text).map_err(not_text).and_then(Document::parse).map_err(error)?;
    for option in context.own_columns() {
        let is_named = |key: &Key| key.name.eq_ignore_ascii_case(&option.name);
        if !document.keys.iter().any(is_named) {
            let names: Vec<_> = document.keys.iter().map(|key| &key.name).collect();
            return Err(block.invalid(1, format!("--column {option} names no <key>: the keys are {names:?}")));
        }
        document.keys.iter_mut().filter(|key| is_named(key)).for_each(|key| key.given = Some(option.role));
    }
    if document.graphs.is_empty() {
        return Err(block.invalid(1, "it holds no graphs"));
    } else if is_one && document.graphs.len() != 1 {
        return Err(block.invalid(1, "a folder's GraphML file holds one graph: name the file itself"));
    }
    if !document.keys.is_empty() {
        decoded.summary.describe_columns(&document.describe());
    }
    for (index, elements) in (known.index..).zip(&document.graphs) {
        let id = match &elements.graph.names[0] {
            _ if document.graphs.len() == 1 => known.id.clone(),
            id if id.is_empty() => (index + 1).to_string(),
            id => id.clone(),
        };
        let known = Record { id, index, ..known.clone() };
        let graph = document.graph(elements, &known, context.options.repeats.unwrap_or_default());
        decoded.add(known, graph.map_err(error))?;
    }
    Ok(())
}

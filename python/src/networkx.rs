//! Walks a NetworkX graph's dictionaries, which in Python would take longer than all the learning.

use entrotree::bindings::Values;
use entrotree::graph::Rows;
use pyo3::exceptions::PyValueError;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::lists;

/// For each of a graph's lists, the key that nodes or edges have its entries under.
pub type Keys<'py> = Vec<(String, Bound<'py, PyAny>)>;

/// A view of a graph has mappings of its own.
fn as_dict<'py>(mapping: Bound<'py, PyAny>) -> PyResult<Bound<'py, PyDict>> {
    mapping.cast_into::<PyDict>().or_else(|error| {
        let mapping = error.into_inner();
        Ok(mapping.py().get_type::<PyDict>().call1((mapping,))?.cast_into()?)
    })
}

/// The number of nodes, and the graph's lists by their names.
pub fn lists(graph: &Bound<PyAny>, keys: &Keys) -> PyResult<(usize, Vec<(String, Values)>)> {
    let py = graph.py();
    let positions = PyDict::new(py);
    let mut nodes = Vec::new();
    for item in graph.call_method1(intern!(py, "nodes"), (true,))?.try_iter()? {
        let (node, data): (Bound<PyAny>, Bound<PyAny>) = item?.extract()?;
        positions.set_item(node, nodes.len())?;
        nodes.push(as_dict(data)?);
    }
    let position = |node: &Bound<PyAny>| positions.as_any().get_item(node)?.extract::<i64>();

    let is_directed = graph.call_method0(intern!(py, "is_directed"))?.is_truthy()?;
    let is_multigraph = graph.call_method0(intern!(py, "is_multigraph"))?.is_truthy()?;
    let mut pairs = Rows::default();
    let mut edges = Vec::new();
    for item in graph.call_method0(intern!(py, "adjacency"))?.try_iter()? {
        let (node, neighbours): (Bound<PyAny>, Bound<PyAny>) = item?.extract()?;
        let source = position(&node)?;
        for (neighbour, data) in as_dict(neighbours)? {
            let target = position(&neighbour)?;
            if target < source && !is_directed {
                continue;
            }
            let mut add = |data| {
                pairs.push([source, target]);
                as_dict(data).map(|data| edges.push(data))
            };
            if is_multigraph { as_dict(data)?.values().into_iter().try_for_each(add) } else { add(data) }?;
        }
    }

    let mut lists = vec![("edges".to_owned(), Values::Whole(pairs))];
    for (name, key) in keys {
        let owners = if name.starts_with("node") { &nodes } else { &edges };
        lists.extend(column(name, key, owners)?.map(|values| (name.clone(), values)));
    }
    Ok((nodes.len(), lists))
}

/// What the nodes or edges have under `key`, if any has something.
fn column(name: &str, key: &Bound<PyAny>, owners: &[Bound<PyDict>]) -> PyResult<Option<Values>> {
    let found = owners.iter().map(|data| data.get_item(key)).collect::<PyResult<Vec<_>>>()?;
    if found.iter().all(Option::is_none) {
        return Ok(None);
    }
    // As in NetworkX, an edge without a weight weighs 1.
    let default = (name == "edge_weights").then(|| 1.0_f64.into_pyobject(key.py()).map(Bound::into_any)).transpose()?;
    let items: Option<Vec<_>> = found.into_iter().map(|item| item.or_else(|| default.clone())).collect();
    let owners = if name.starts_with("node") { "nodes" } else { "edges" };
    let items = items.ok_or_else(|| PyValueError::new_err(format!("only some of its {owners} have {key:?}")))?;
    lists::of_items(name, &items).map(Some)
}

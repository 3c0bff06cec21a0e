//! Rewrites a graph for our own sessions on the CPU, into operators that are faster but that files cannot hold.

mod kernels;
mod product;
mod program;
mod rows;

use std::collections::{HashMap, HashSet};

use prost::{DecodeError, Message};

use kernels::OWN_DOMAIN;
pub(super) use kernels::operators;

use super::proto::{Attribute, Graph, Model, Node, OperatorSet};

/// How far a graph is rewritten. Each includes those before it.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(super) enum Rewrite {
    /// A product takes one pass with the gathering before it and the adding up after it.
    Products,
    /// So does each run of element-wise operators. That hides them from the runtime's own optimiser.
    Rows,
}

pub(super) fn apply(file: &[u8], rewrite: Rewrite) -> Result<Vec<u8>, DecodeError> {
    let mut model = Model::decode(file)?;
    let graph = &mut model.graph;
    let makers = Makers::new(graph);
    for node in &mut graph.node {
        if let Some(faster) = makers.kernel(node) {
            *node = faster;
        }
    }
    prune(graph);
    if rewrite >= Rewrite::Rows {
        rows::fuse(graph);
    }
    model.opset_import.push(OperatorSet { domain: OWN_DOMAIN.into(), version: 1 });
    Ok(model.encode_to_vec())
}

/// The node that makes each value.
struct Makers(HashMap<String, Node>);

impl Makers {
    /// Leaves out each Reshape that changes the first axis. So one that is found makes rows of matrices, or the reverse.
    fn new(graph: &Graph) -> Self {
        let first_axes: HashMap<_, _> =
            graph.value_info.iter().map(|value| (&value.name, value.r#type.tensor_type.shape.dim.first())).collect();
        let first_axis = |values: &[String]| first_axes.get(values.first()?);
        let is_plain = |node: &&Node| node.op_type != "Reshape" || first_axis(&node.input) == first_axis(&node.output);
        Self(
            graph
                .node
                .iter()
                .filter(is_plain)
                .filter_map(|node| Some((node.output.first()?.clone(), node.clone())))
                .collect(),
        )
    }

    /// The operands of the last of a chain of operators that leads back from `value`, each by its first operand.
    fn operands(&self, value: &str, chain: &[&str]) -> Option<&[String]> {
        let operands = &self.0.get(value).filter(|maker| maker.op_type == chain[0])?.input;
        if chain.len() == 1 { Some(operands) } else { self.operands(operands.first()?, &chain[1..]) }
    }

    /// One of our kernels for a node and those that only serve it.
    fn kernel(&self, node: &Node) -> Option<Node> {
        let own = |name: &str, inputs: &[&str], transposed: bool| Node {
            input: inputs.iter().map(|&input| input.into()).collect(),
            output: node.output.clone(),
            op_type: name.into(),
            attribute: transposed.then(|| Attribute::integer(kernels::TRANSPOSED, 1)).into_iter().collect(),
            domain: OWN_DOMAIN.into(),
        };
        // The rest are the kernel's segments and the base that it adds to.
        let product = |factors: &[String], rest: &[&str]| {
            let ([left, right], true) = (factors, product::is_supported()) else { return None };
            let stored = self.operands(left, &["Transpose"]).and_then(<[_]>::first);
            let picked = match self.operands(right, &["Reshape", "Gather"]) {
                Some([rows, picks]) => self.operands(rows, &["Reshape"]).and_then(<[_]>::first).zip(Some(&**picks)),
                _ => None,
            };
            let (right, picks) = picked.unwrap_or((right, ""));
            Some(own(kernels::STACKS, &[&[stored.unwrap_or(left), right, picks], rest].concat(), stored.is_some()))
        };
        if node.op_type == "MatMul" {
            return product(&node.input, &[]);
        }
        let ("ScatterElements", [base, places, terms]) = (&*node.op_type, &node.input[..]) else { return None };
        // It has an index for each element, where our kernels take one for each row.
        let rows = self.operands(places, &["Expand"])?.first()?;
        let sparse = || {
            let [gathered, values] = self.operands(terms, &["Mul"])? else { return None };
            let [matrix, columns] = self.operands(gathered, &["Gather"])? else { return None };
            Some(own(kernels::SPARSE, &[base, matrix, rows, columns, values], false))
        };
        let stacks = self.operands(terms, &["Reshape", "MatMul"]).and_then(|factors| product(factors, &[rows, base]));
        stacks.or_else(sparse).or_else(|| Some(own(kernels::SPARSE, &[base, terms, rows], false)))
    }
}

/// Drops the nodes that no output needs any longer.
fn prune(graph: &mut Graph) {
    let mut used: HashSet<String> = graph.output.iter().map(|output| output.name.clone()).collect();
    let is_used = |node: &Node| {
        let is_used = node.output.iter().any(|output| used.contains(output));
        used.extend(node.input.iter().filter(|_| is_used).cloned());
        is_used
    };
    graph.node.reverse();
    graph.node.retain(is_used);
    graph.node.reverse();
}

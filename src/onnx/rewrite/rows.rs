//! Finds the runs of operators in which each row depends on the same row alone, and makes each run one node.
//!
//! ONNX Runtime takes a whole matrix through one operator after another, and so waits for memory. A fused run takes a
//! few rows through all of its operators. Batch normalisation, Adam and most gradients are such runs.

use std::collections::{BTreeMap, HashMap, HashSet};

use petgraph::unionfind::UnionFind;

use super::kernels::{self, OWN_DOMAIN};
use super::program::{Operation, Step};
use crate::onnx::proto::{Attribute, Dimension, Graph, Node};

pub(super) fn fuse(graph: &mut Graph) {
    let shapes = shapes(graph);
    let nodes = std::mem::take(&mut graph.node);
    let terms: Vec<Option<Term>> = nodes.iter().map(|node| Term::new(node, &shapes)).collect();
    let mut users: HashMap<&str, Vec<usize>> = HashMap::new();
    for (place, node) in nodes.iter().enumerate() {
        node.input.iter().for_each(|input| users.entry(input).or_default().push(place));
    }
    let users_of =
        |place: usize| nodes[place].output.iter().filter_map(|output| users.get(&**output)).flatten().copied();
    let joinable = |pair: [usize; 2]| {
        let [first, second] = pair.map(|place| terms[place].as_ref().map(|term| &shapes[term.result].rows));
        first.is_some() && first == second
    };

    // A node's stage is the most steps between runs on any way to an output. Runs stay within a stage, so none can wait
    // for itself. Counting from the outputs computes each value as late as can be, and so stores the fewest.
    let mut stages = vec![0; nodes.len()];
    for place in (0..nodes.len()).rev() {
        let stage = users_of(place).map(|user| stages[user] + usize::from(!joinable([place, user]))).max();
        stages[place] = stage.unwrap_or(0);
    }
    let mut runs = UnionFind::new(nodes.len());
    for place in 0..nodes.len() {
        for user in users_of(place).filter(|&user| joinable([place, user])) {
            // A sum is the exception, as it is smaller than its operand.
            if nodes[user].op_type == "ReduceSum" {
                stages[user] = stages[place];
            }
            if stages[user] == stages[place] {
                runs.union(place, user);
            }
        }
    }
    let mut members: BTreeMap<usize, Vec<usize>> = BTreeMap::new();
    (0..nodes.len()).for_each(|place| members.entry(runs.find(place)).or_default().push(place));
    for run in members.values() {
        let is_kept = |&&place: &&usize| {
            users_of(place).any(|user| !run.contains(&user))
                || graph.output.iter().any(|output| output.name == nodes[place].output[0])
        };
        let steps = run.iter().filter_map(|&place| terms[place].clone()).collect();
        let outputs: Vec<String> = run.iter().filter(is_kept).map(|&place| nodes[place].output[0].clone()).collect();
        graph.node.push(if let [only] = run[..] {
            nodes[only].clone()
        } else {
            compile(&shorten(steps, &outputs, &shapes), &outputs)
        });
    }
}

/// A value's last axis, and the others but for those of length 1.
struct Shape {
    rows: Vec<Dimension>,
    columns: Option<Dimension>,
}

fn shapes(graph: &Graph) -> HashMap<String, Shape> {
    let described = graph.input.iter().chain(&graph.output).chain(&graph.value_info);
    let described = described.map(|value| (&value.name, value.r#type.tensor_type.shape.dim.clone()));
    let fixed = |&length: &i64| Dimension { dim_value: Some(length), dim_param: None };
    let stored = graph.initializer.iter().map(|value| (&value.name, value.dims.iter().map(fixed).collect()));
    let shape = |(name, mut rows): (&String, Vec<Dimension>)| {
        let columns = rows.pop();
        rows.retain(|axis| axis.dim_value != Some(1));
        (name.clone(), Shape { rows, columns })
    };
    described.chain(stored).map(shape).collect()
}

/// A step whose values have names.
#[derive(Clone)]
struct Term<'a> {
    operation: Operation,
    operands: Vec<&'a String>,
    result: &'a String,
}

impl<'a> Term<'a> {
    /// The node as a step, if it is one and each operand has the result's rows or just one.
    fn new(node: &'a Node, shapes: &HashMap<String, Shape>) -> Option<Self> {
        let (operation, operands) = match &*node.op_type {
            "Add" => (Operation::Add, 2),
            "Sub" => (Operation::Sub, 2),
            "Mul" => (Operation::Mul, 2),
            "Div" => (Operation::Div, 2),
            "Relu" => (Operation::Relu, 1),
            "HardSigmoid" => (Operation::Step, 1),
            "Sqrt" => (Operation::Sqrt, 1),
            "Floor" => (Operation::Floor, 1),
            "ReduceSum" => (Operation::RowSum, 1),
            _ => return None,
        };
        let (operands, result): (Vec<_>, _) = (node.input[..operands].iter().collect(), &node.output[0]);
        let fits = |operand: &&String| shapes[*operand].rows.is_empty() || shapes[*operand].rows == shapes[result].rows;
        operands.iter().all(fits).then_some(Self { operation, operands, result })
    }
}

/// Makes one step of two, where there is an operation for both and nothing else needs the first.
fn shorten<'a>(mut run: Vec<Term<'a>>, outputs: &[String], shapes: &HashMap<String, Shape>) -> Vec<Term<'a>> {
    for result in run.iter().map(|term| term.result).collect::<Vec<_>>() {
        let place = run.iter().position(|term| term.result == result).expect("only earlier steps have gone");
        let first = &run[place];
        let uses = (0..run.len()).flat_map(|user| run[user].operands.iter().map(move |operand| (user, operand)));
        let uses: Vec<usize> = uses.filter(|(_, operand)| **operand == first.result).map(|(user, _)| user).collect();
        let ([user], false) = (&uses[..], outputs.contains(first.result)) else { continue };
        let is_even = |term: &Term| shapes[term.operands[0]].columns == shapes[term.operands[1]].columns;
        let operation = match (first.operation, run[*user].operation) {
            (Operation::Mul, Operation::Add) => Operation::MulAdd,
            (Operation::Mul, Operation::RowSum) if is_even(first) => Operation::RowDot,
            (Operation::MulAdd, Operation::Relu) => Operation::MulAddRelu,
            (Operation::Step, Operation::Mul) => Operation::Mask,
            _ => continue,
        };
        let others = run[*user].operands.iter().filter(|operand| **operand != first.result);
        run[*user] = Term { operation, operands: first.operands.iter().chain(others).copied().collect(), ..run[*user] };
        run.remove(place);
    }
    run
}

/// One node for a run that gives `outputs`. Its slots are its inputs, its outputs and then scratch space.
fn compile(run: &[Term], outputs: &[String]) -> Node {
    let mut known: HashSet<&String> = run.iter().map(|term| term.result).collect();
    let inputs: Vec<String> =
        run.iter().flat_map(|term| &term.operands).copied().filter(|value| known.insert(value)).cloned().collect();
    let mut slots: HashMap<&String, usize> = inputs.iter().chain(outputs).zip(0..).collect();
    let (scratch, mut steps) = (slots.len(), Vec::new());
    for (place, term) in run.iter().enumerate() {
        let needed = run[place..].iter().flat_map(|term| &term.operands);
        let taken: HashSet<usize> = needed.filter_map(|value| slots.get(value).copied()).collect();
        let free =
            (scratch..=scratch + taken.len()).find(|slot| !taken.contains(slot)).expect("one of so many is free");
        let result = *slots.entry(term.result).or_insert(free);
        let operands = [0, 1, 2].map(|at| slots[term.operands.get(at).unwrap_or(&term.operands[0])]);
        steps.push(Step { operation: term.operation, operands, result });
    }
    let attribute =
        vec![Attribute::text(kernels::STEPS, &serde_json::to_string(&steps).expect("steps are plain data"))];
    Node { input: inputs, output: outputs.into(), op_type: kernels::ROWS.into(), attribute, domain: OWN_DOMAIN.into() }
}

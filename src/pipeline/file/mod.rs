//! Pipeline files: TOML, read into sections, checked as a graph, and put in order as stages.

mod document;
mod graph;
mod learn;
mod mistake;
mod numbers;
mod parts;
mod section;
mod stage;

pub use learn::{Goal, Learn, Reporting};
pub use mistake::Mistake;
pub use stage::{FlowStage, LearnStage, Stage};

use crate::options::{Entry, Value};
use graph::{Graph, Node};
use parts::Part;
use section::Section;

/// The version of the file format.
const VERSION: &str = "1";

type Reader = fn(&mut Section) -> Result<Part, Mistake>;

const KINDS: [(&str, Reader); 5] = [
    ("sources", parts::source),
    ("transforms", parts::transform),
    ("sinks", parts::sink),
    ("train", |section| Ok(Part::Learn(Learn::train(section)?.into()))),
    ("evaluate", |section| Ok(Part::Learn(Learn::evaluate(section)?.into()))),
];

/// The key of every section but a source's.
#[derive(serde::Deserialize)]
struct Fed {
    input: String,
}

/// Checks a pipeline file's text, and gives its stages in the order in which they run. Nothing is opened.
pub fn read(text: &str) -> Result<Vec<Stage>, Mistake> {
    let mut nodes = Vec::new();
    for Entry { key, line, value } in document::parse(text)? {
        match (KINDS.iter().find(|(kind, _)| *kind == key), value) {
            (None, value) if key == "version" && value.spelled().is_some_and(|version| version == VERSION) => {}
            (None, _) if key == "version" => {
                return Err(Mistake::new(line, format!("this entrotree reads version {VERSION}")));
            }
            (None, _) => {
                let kinds = KINDS.map(|(kind, _)| kind).join(", ");
                return Err(Mistake::new(line, format!("there is no key `{key}`; a file has version, {kinds}")));
            }
            (Some((kind, reader)), Value::Table(entries)) => {
                for entry in entries {
                    let mut section = Section::new(kind, entry)?;
                    let input = (*kind != "sources").then(|| section.read::<Fed>()).transpose()?.map(|fed| fed.input);
                    let part = reader(&mut section)?;
                    section.finish()?;
                    nodes.push(Node { section, input, part });
                }
            }
            (Some(_), _) => {
                return Err(Mistake::new(line, format!("each of `{key}` needs a name: write [{key}.NAME]")));
            }
        }
    }
    if nodes.is_empty() {
        return Err(Mistake::new(1, "the file has no [sources.NAME]"));
    }
    nodes.sort_by_key(|node| node.section.line);
    stage::stages(&Graph::new(nodes)?)
}

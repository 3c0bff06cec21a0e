//! What `auto` and the baselines read of some graphs, and by which views.

use crate::graph::Graph;
use crate::kernel::Leaves;
use crate::kernel::views::{Reading, View};
use crate::model::EnsembleKind;
use crate::molecule::atoms;
use crate::train::context::Event;
use crate::train::data::LoadedGraphs;
use crate::train::error::TrainError;
use crate::train::study::Study;

/// Whether the models are to take `graphs` for molecules.
pub(super) fn are_molecules(study: Study, graphs: &LoadedGraphs) -> bool {
    let mut with_nodes = graphs.graphs().filter(|graph| graph.num_nodes() > 0).peekable();
    study.spec.leaves != Some(Leaves::Degree)
        && with_nodes.peek().is_some()
        && with_nodes.all(|graph| atoms(graph).is_some())
}

pub(super) fn reading(study: Study, graphs: &LoadedGraphs, kind: EnsembleKind) -> Result<Reading, TrainError> {
    let leaves = graphs.leaves(study.spec.leaves.unwrap_or_default())?;
    let plain = Reading { leaves, molecules: are_molecules(study, graphs), ..Reading::default() };
    if study.spec.no_attributes || kind == EnsembleKind::Wl {
        return Ok(plain);
    }
    let attributes = graphs.attribute_width().unwrap_or_else(|| {
        let warning = "the nodes differ in their number of attributes, so attributes are left out";
        study.context.tell(Event::Warning(warning));
        0
    });
    let first_row = with_edges(graphs).next().and_then(Graph::edge_attributes).map(|rows| rows.row(0));
    Ok(Reading { attributes, edge_attributes: first_row.map_or(0, <[f64]>::len), ..plain })
}

pub(super) fn views(graphs: &LoadedGraphs, kind: EnsembleKind, reading: Reading) -> Vec<View> {
    use View::*;
    let mut views = match kind {
        EnsembleKind::Auto if reading.molecules => vec![Tree, Wl, Roles, Pairs, RolePairs, Atoms, Groups, Descriptors],
        EnsembleKind::Auto => vec![Tree, Wl, Patterns, Structure, Contents],
        EnsembleKind::Wl => vec![Wl],
        EnsembleKind::Blind => vec![Contents],
    };
    if reading.attributes > 0 {
        views.push(Attributes);
    }
    if kind == EnsembleKind::Auto {
        let is_everywhere = |view: View| {
            with_edges(graphs).next().is_some() && with_edges(graphs).all(|graph| view.finds_edge_data(graph, reading))
        };
        views.extend(is_everywhere(EdgeLabels).then_some(EdgeLabels));
        views.extend((reading.attributes > 0).then_some(Geometry));
        views.extend((reading.edge_attributes > 0 && is_everywhere(EdgeAttributes)).then_some(EdgeAttributes));
    }
    views
}

fn with_edges(graphs: &LoadedGraphs) -> impl Iterator<Item = &Graph> {
    graphs.graphs().filter(|graph| !graph.edges().is_empty())
}

//! `entrotree features`.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};

use super::arguments::{FlowArgs, InputArgs, OutputArgs, TreeArgs};
use super::{Outcome, Usage, note, signals, summary};
use crate::choice::Choice;
use crate::cli::choice::choice;
use crate::flow::{Counted, Gathered};
use crate::kernel::{self, Gamma, Kernel, KernelKind, Leaves};
use crate::pipeline::Step;
use crate::sink::{WholeFile, check_apart, write_gram, write_svmlight};
use crate::store::comparable;

/// The first line of the file that lists an svmlight file's columns.
const LABELS_HEADER: &str = "# entrotree labels, version 1";

/// Count the WL-ET labels of each graph's tree, and write them as Parquet
#[derive(clap::Args)]
#[command(after_help = "Example: entrotree features data/SHAPES -o counts --gram gram.npy --kernel minmax")]
pub struct Features {
    #[command(flatten)]
    output: OutputArgs,
    /// What a leaf's label is made of
    #[arg(long, value_parser = choice::<Leaves>(), default_value = Leaves::default().name())]
    leaves: Leaves,
    /// Also write the Gram matrix, in input order, for numpy.load
    #[arg(long, value_name = "FILE.npy", conflicts_with = "hosts", help_heading = "Matrices")]
    gram: Option<PathBuf>,
    /// The Gram matrix's kernel
    #[arg(long, value_parser = choice::<KernelKind>(), default_value = "linear", requires = "gram", help_heading = "Matrices")]
    kernel: KernelKind,
    /// The RBF kernel's gamma: auto, scale or a number [default: scale]
    #[arg(long, requires = "gram", help_heading = "Matrices")]
    gamma: Option<Gamma>,
    /// Also write the counts as svmlight text, and each column's label to FILE.labels
    #[arg(long, value_name = "FILE", conflicts_with = "hosts", help_heading = "Matrices")]
    svmlight: Option<PathBuf>,
    /// Keep the svmlight columns of an earlier run, and number new labels after them
    #[arg(long, value_name = "FILE.labels", requires = "svmlight", conflicts_with = "gram", help_heading = "Matrices")]
    columns: Option<PathBuf>,
    #[command(flatten)]
    flow: FlowArgs,
    #[command(flatten)]
    input: InputArgs,
    #[command(flatten)]
    trees: TreeArgs,
}

impl Features {
    pub fn run(self) -> anyhow::Result<Outcome> {
        if self.gamma.is_some() && self.kernel != KernelKind::Rbf {
            return Err(Usage("--gamma belongs to --kernel rbf".into()).into());
        }
        let labels = self.svmlight.as_ref().map(|path| path.with_added_extension("labels"));
        if let Some(gram) = self.gram.as_deref().map(comparable)
            && self.svmlight.iter().chain(&labels).any(|other| comparable(other) == gram)
        {
            return Err(Usage("--gram and --svmlight name the same file".into()).into());
        }
        let input = self.input.input();
        for output in [&self.gram, &self.svmlight].into_iter().flatten() {
            check_apart(output, input.paths().chain(self.columns.as_deref()))?;
        }
        // These may replace the labels that they extend.
        labels.iter().try_for_each(|labels| check_apart(labels, input.paths()))?;
        // Whatever is in the way is found before the work.
        let [gram, svmlight, labels] = [&self.gram, &self.svmlight, &labels]
            .map(|path| path.as_ref().map(|path| WholeFile::create(path, self.output.overwrite)).transpose());
        let (mut gram, mut svmlight) = (gram?, svmlight?.zip(labels?));
        let mut features = kernel::Features::default();
        if let Some(path) = &self.columns {
            // A row that is not written gives these labels the first columns.
            features.push_labels(read_labels(path)?.into_iter().map(|label| (label, 1)));
        }

        let keep = Gathered::default();
        let (trees, leaves) = (self.trees.settings(&input), self.leaves);
        let step = Step::Counts { trees, leaves, keep: (gram.is_some() || svmlight.is_some()).then(|| keep.clone()) };
        let plan = self.output.plan(input, step, &self.flow)?;
        let mut notes = Vec::new();
        // The matrices are written before the table is finished, so that the same command makes up for a failure.
        let mut write = || {
            signals::release();
            let (first, mut graphs) = (features.num_rows(), Vec::new());
            for Counted { id, class, counts } in keep.take().flatten() {
                features.push(&counts);
                graphs.push((id, class));
            }
            if let Some((file, labels)) = &mut svmlight {
                let targets = targets(graphs.iter().map(|(_, class)| class.as_deref()), &mut notes);
                let rows = targets.iter().zip(&graphs).map(|(target, (id, _))| (target.as_str(), id.as_str()));
                file.write(|output| write_svmlight(output, &features, first, rows).and_then(|()| output.flush()))?;
                labels.write(|output| {
                    writeln!(output, "{LABELS_HEADER}")?;
                    features.labels().iter().try_for_each(|label| writeln!(output, "{label}"))
                })?;
            }
            if let Some(file) = &mut gram {
                let kernel = Kernel::new(self.kernel, self.gamma.unwrap_or_default(), &features, 0..graphs.len());
                if let Kernel::Rbf { gamma } = kernel {
                    notes.push(("gamma", format!("{gamma:e}")));
                }
                file.write(|output| {
                    write_gram(output, &features, kernel, plan.running.workers).and_then(|()| output.flush())
                })?;
            }
            Ok(())
        };
        let outcome = summary::run_then(&plan, &mut write, ("Counted the labels of", Some(trees)), self.output.json)?;
        svmlight.into_iter().flat_map(|(file, labels)| [labels, file]).chain(gram).try_for_each(WholeFile::finish)?;
        notes.iter().for_each(|(heading, text)| note(format_args!("  {heading:<10}{text}")));
        Ok(outcome)
    }
}

fn read_labels(path: &Path) -> anyhow::Result<Vec<u64>> {
    let text = crate::store::Reader::open(path)
        .and_then(std::io::read_to_string)
        .with_context(|| format!("cannot read {}", path.display()))?;
    let mut lines = text.trim_start_matches('\u{feff}').trim_end().lines().map(str::trim);
    ensure!(lines.next() == Some(LABELS_HEADER), "{} is not a .labels file that --svmlight wrote", path.display());
    let label = |(line, number): (&str, u64)| {
        line.parse().with_context(|| format!("{}, line {number}: it is not a label", path.display()))
    };
    lines.zip(2..).map(label).collect()
}

/// svmlight's targets are numbers. Other classes are numbered in alphabetical order, and a missing one is `nan`.
fn targets<'a>(classes: impl Iterator<Item = Option<&'a str>> + Clone, notes: &mut Vec<(&str, String)>) -> Vec<String> {
    let names = Vec::from_iter(classes.clone().flatten().collect::<BTreeSet<_>>());
    let are_numbers = names.iter().all(|name| name.parse::<f64>().is_ok_and(f64::is_finite));
    if !are_numbers {
        let shown: Vec<_> = names.iter().enumerate().take(20).map(|(at, name)| format!("{at} = {name:?}")).collect();
        notes.push(("targets", shown.join(", ")));
    }
    let target = |class: Option<&str>| match class {
        None => "nan".to_owned(),
        Some(class) if are_numbers => class.to_owned(),
        Some(class) => names.partition_point(|name| *name < class).to_string(),
    };
    classes.map(target).collect()
}

//! Opens an input: a pipe, a file, or a folder or archive, with the tables that stand beside it.

use std::collections::VecDeque;
use std::fs::File;
use std::io;
use std::path::Path;
use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::batches::Batches;
use super::chunk::Source;
use super::context::{Context, Setting};
use super::error::{Error, Place};
use super::files::{self, Member, Opened, STANDARD_INPUT};
use super::folder::{self, GraphFile};
use super::formats::{self, Kind};
use super::graph_table::{GraphTable, Keys};
use super::meter::Meter;
use super::options::{Format, ReadOptions, Role};
use super::shards::Shards;
use super::sides::{self, Sorted};
use super::tables::words::{self, has_any};
use super::tables::{Subject, Table};
use super::{download, graph_rows, hive, molecules, ogb, parquet, tu};
use crate::store::{self, Facts};
use crate::table::MANIFEST;

/// An input that is being opened.
struct Opening {
    /// As messages name it.
    name: String,
    context: Context,
    /// The parts of the graph table, which is read once it is known how it names the graphs.
    graphs: Vec<Member>,
    /// Whether a TU data set is taken to list its graphs one after another.
    is_sorted: bool,
}

/// With `is_sorted`, a TU data set is taken to list its graphs one after another.
pub(super) fn open(path: &Path, options: ReadOptions, is_sorted: bool) -> Result<Source, Error> {
    if let Some(name) = path.to_str().and_then(|path| path.strip_prefix("tu:")) {
        return open(&download::fetch(name)?, options, is_sorted);
    }
    let name = if path == "-" { STANDARD_INPUT.to_owned() } else { path.display().to_string() };
    let opening = Opening::new(name, options, is_sorted)?;
    if path == "-" {
        return opening.open_pipe(Opened::pipe(STANDARD_INPUT, io::stdin())?);
    }
    let facts = Facts::of(path).map_err(Error::io(&opening.name))?;
    if facts.is_folder() || files::extension(path) == "zip" {
        opening.open_folder(path)
    } else if facts.is_file() {
        opening.open_parts(vec![Member::of_file(path)?])
    } else {
        let pipe = Opened::pipe(&opening.name, File::open(path).map_err(Error::io(&opening.name))?)?;
        opening.open_pipe(pipe)
    }
}

/// A table that is in no file.
pub(super) fn open_batches(batches: Batches, options: ReadOptions) -> Result<Source, Error> {
    let name = batches.file.to_string();
    Opening::new(name.clone(), options, true)?.with_sides(|context| {
        let meter = Meter::default();
        let cutter = formats::cut_batches(batches, None, VecDeque::new(), name, &meter, context)?;
        Ok(Source::new(cutter, meter, None))
    })
}

/// The parts of a table that an option names.
fn side_table(path: Option<&Path>) -> Result<Vec<Member>, Error> {
    let Some(path) = path else { return Ok(Vec::new()) };
    if !store::is_folder(path) {
        return Ok(vec![Member::of_file(path)?]);
    }
    let parts: Vec<_> =
        Member::list(path)?.into_iter().filter(|part| part.is_data() && sides::is_table(part)).collect();
    if parts.is_empty() {
        Err(Place::file(&path.display().to_string()).invalid("it holds no table"))
    } else {
        Ok(parts)
    }
}

impl Opening {
    fn new(name: String, options: ReadOptions, is_sorted: bool) -> Result<Self, Error> {
        let graphs = side_table(options.graphs.as_deref())?;
        let nodes = side_table(options.nodes.as_deref())?;
        Ok(Self { name, context: Context { options: options.into(), nodes, ..Context::default() }, graphs, is_sorted })
    }

    fn invalid(&self, cause: impl ToString) -> Error {
        Place::file(&self.name).invalid(cause)
    }

    /// Has `open` read the graphs, and adds what the side tables say.
    fn with_sides(mut self, open: impl FnOnce(&Context) -> Result<Source, Error>) -> Result<Source, Error> {
        if !self.graphs.is_empty() {
            self.context.graphs = Some(GraphTable::read(&self.graphs, Keys::Ids, &self.context.options)?.into());
        }
        let mut source = open(&self.context)?;
        let sides: Vec<_> = self.context.nodes.iter().chain(&self.graphs).collect();
        if !sides.is_empty() {
            source.fingerprint = source.fingerprint.map(|own| own ^ files::fingerprint(sides));
        }
        Ok(match self.context.graphs {
            Some(table) => source.amending(Arc::new(move |decoded| table.describe(decoded))),
            None => source,
        })
    }

    fn named_kind(&self) -> Result<Option<&'static Kind>, Error> {
        let is_folder = || self.invalid("this format is a folder or a .zip, not one file");
        self.context.options.format.map(|format| Kind::named(format).ok_or_else(is_folder)).transpose()
    }

    /// Text from a pipe is JSON Lines unless `--format` says otherwise: its first line may be a bad one.
    fn open_pipe(self, mut pipe: Opened) -> Result<Source, Error> {
        let kind = self.named_kind()?.or(Kind::by_bytes(pipe.start()?)).or(Kind::named(Format::Jsonl));
        self.with_sides(|context| kind.expect("JSON is in the table").open(pipe, VecDeque::new(), context))
    }

    /// One file, or the parts of one table.
    fn open_parts(self, parts: Vec<Member>) -> Result<Source, Error> {
        let mut parts = VecDeque::from(parts);
        let first = parts.pop_front().expect("a table has a part");
        let kind = match self.named_kind()? {
            // A Pajek file would pass for an edge list.
            Some(named) if named.format() == Some(Format::Edges) => match Kind::by_content(&first)? {
                Some(found) if !matches!(found.format(), Some(Format::Jsonl | Format::Dgcnn)) => found,
                _ => named,
            },
            Some(named) => named,
            None if tu::is_part(&first.file) => {
                return Err(self.invalid("it is one file of a TU data set: name the folder"));
            }
            None => Kind::of(&first)?,
        };
        kind.check_is_read(&first.name())?;
        self.with_sides(|context| kind.open(first.open(&Meter::default())?, parts, context))
    }

    /// A folder or a zip archive.
    fn open_folder(mut self, path: &Path) -> Result<Source, Error> {
        if let Some(shards) = Shards::find(path)? {
            let settings = shards.settings();
            let shards = store::side_by_side(path, &shards.into_paths(), |shard| Member::of_file(shard));
            let shards = shards.into_iter().collect::<Result<_, _>>()?;
            return self.with_sides(|context| parquet::open(shards, Some(settings), context));
        }
        let mut members = without_own_output(Member::list(path)?);
        self.leave_out_sides(&mut members);
        if let Some(table) = members.iter().find_map(table_format) {
            return Err(self.invalid(format!(
                "{table} is not read, since its folder keeps the files of earlier versions too: save it as plain Parquet"
            )));
        }
        let format = self.context.options.format;
        let (name, is_sorted) = (self.name.clone(), self.is_sorted);
        let found = [(tu::is_tu(&members), Format::Tu), (ogb::is_ogb(&members), Format::Ogb)];
        if let Some(format @ (Format::Tu | Format::Ogb)) =
            format.or(found.iter().find_map(|&(is, format)| is.then_some(format)))
        {
            return self.with_sides(|context| {
                context.refuse(&name, Setting::ALL)?;
                if format == Format::Tu { tu::open(&name, &members, is_sorted) } else { ogb::open(&name, &members) }
            });
        }
        members.retain(Member::is_data);
        if members.len() == 1 && !store::is_folder(path) {
            return self.open_parts(members);
        }
        let mut sorted = Sorted::new(members, &self.context.options);
        let (format, chosen, ignored) = self.choose(std::mem::take(&mut sorted.rest))?;
        self.graphs.append(&mut sorted.graphs);
        let source = if self.is_one_table(format, &chosen, &sorted)? {
            self.context.nodes.extend(sorted.nodes_of(&chosen[0]));
            self.context.id = Some(files::stem(&store::absolute(path).unwrap_or_default().with_extension("")));
            self.open_parts(chosen)?
        } else if self.context.nodes.is_empty() {
            let graphs = chosen.into_iter().map(|edges| GraphFile { nodes: sorted.nodes_of(&edges), edges });
            folder::open(&name, graphs.collect(), &self.graphs, self.context)?
        } else {
            return Err(self.invalid("--nodes goes with one table of edges, and it holds several"));
        };
        Ok(source.ignoring(&ignored).ignoring(&sorted.spare))
    }

    /// The tables that options name may lie in the input's folder.
    fn leave_out_sides(&self, members: &mut Vec<Member>) {
        let sides = || self.context.nodes.iter().chain(&self.graphs);
        let names: FxHashSet<_> = sides().map(|side| side.file.file_name()).collect();
        let paths: FxHashSet<_> = sides().filter_map(|side| store::resolve(&side.file).ok()).collect();
        members.retain(|member| {
            !names.contains(&member.file.file_name())
                || !store::resolve(&member.file).is_ok_and(|path| paths.contains(&path))
        });
    }

    /// The format that a folder's graphs are in, its files, and the others.
    fn choose(&self, files: Vec<Member>) -> Result<(Format, Vec<Member>, Vec<Member>), Error> {
        let format_of = |file: &Member| match Kind::by_extension(&file.inner) {
            Some(kind) => kind.format(),
            // Spark names parts of text without an extension, and KONECT its edge lists `out.NAME`.
            None if hive::is_part(file) || files::plain_name(&file.inner).starts_with("out.") => {
                self.context.options.format.or_else(|| Kind::of(file).ok()?.format())
            }
            None => None,
        };
        // Spark keeps what it has not finished in `_temporary`.
        let is_private = |file: &Member| file.inner.iter().any(|part| part.as_encoded_bytes().starts_with(b"_"));
        let format_of = |file| {
            format_of(file).filter(|&format| !(is_private(file) && (format == Format::Parquet || hive::is_part(file))))
        };
        let formats: Vec<_> = files.iter().map(format_of).collect();
        let has_lines = files.iter().any(is_json_lines);
        let precedence = [
            Format::Parquet,
            Format::Edges,
            Format::Jsonl,
            Format::Graphml,
            Format::Mtx,
            Format::Arrow,
            Format::Sdf,
            Format::Smi,
        ];
        let named = self.context.options.format;
        let found = precedence
            .into_iter()
            .find(|&format| formats.contains(&Some(format)) && named.is_none_or(|named| named == format));
        let format = match found {
            Some(Format::Edges) if has_lines && named.is_none() => {
                return Err(self.invalid("it holds both JSON Lines and edge lists: name one file, or pass --format"));
            }
            Some(format) => format,
            None if named == Some(Format::Dgcnn) => return Err(self.invalid("this format is one file, not a folder")),
            None => {
                for file in &files {
                    Kind::by_extension(&file.inner).map(|kind| kind.check_is_read(&file.name())).transpose()?;
                }
                return Err(self.invalid(
                    "it holds no graphs: a folder or zip needs TU or OGB files, Parquet, Arrow, JSON, GraphML, Matrix \
                     Market, SDF, SMILES, or edge lists named *.edges, *.txt, *.csv, *.tsv or *.cites",
                ));
            }
        };
        let (mut chosen, mut ignored) = (Vec::new(), Vec::new());
        for (file, own) in files.into_iter().zip(formats) {
            let is_chosen = own == Some(format) && (format != Format::Jsonl || !has_lines || is_json_lines(&file));
            if is_chosen { &mut chosen } else { &mut ignored }.push(file);
        }
        Ok((format, chosen, ignored))
    }

    /// Whether `files` are read one after another. If not, each is a graph.
    fn is_one_table(&self, format: Format, files: &[Member], sorted: &Sorted) -> Result<bool, Error> {
        let first = &files[0];
        let are_parts = files.iter().all(hive::is_part);
        let is_alone = files.len() == 1;
        if format == Format::Jsonl {
            return Ok(are_parts || is_json_lines(first) || is_alone && super::jsonl::holds_many(first)?);
        }
        if matches!(format, Format::Graphml | Format::Mtx) {
            return Ok(false);
        }
        let has_nodes = !self.context.nodes.is_empty() || !sorted.nodes_of(first).is_empty();
        if are_parts || is_alone && has_nodes || matches!(format, Format::Sdf | Format::Smi) {
            return Ok(true);
        }
        let options = &self.context.options;
        // What is wrong with the file shows when it is read.
        let Ok(Some(table)) =
            first.open(&Meter::default()).and_then(|file| Table::open(file, VecDeque::new(), Subject::Edges, options))
        else {
            return Ok(format != Format::Edges);
        };
        if molecules::find_column(&table.head, options) != Ok(None) {
            return Ok(true);
        }
        let words = table.head.words();
        let names_graphs =
            has_any(&words, words::GRAPHS) || options.column.iter().any(|option| option.role == Role::Graph);
        Ok(match format {
            // A text file that names its one graph is known by its own name, as those beside it are.
            Format::Edges => {
                let names_several = || {
                    words
                        .iter()
                        .position(|word| words::GRAPHS.contains(&&**word))
                        .is_none_or(|column| table.head.sample.column(column).collect::<FxHashSet<_>>().len() > 1)
                };
                graph_rows::has_graph_rows(&table.head)
                    || names_graphs && (table.head.keys > 0 || is_alone && !self.graphs.is_empty() || names_several())
            }
            _ => names_graphs || has_any(&words, words::EDGE_LISTS),
        })
    }
}

fn is_json_lines(file: &Member) -> bool {
    ["jsonl", "ndjson"].contains(&&*files::extension(&file.inner))
}

/// The kind of versioned table that `file` is the log of.
fn table_format(file: &Member) -> Option<&'static str> {
    let is_iceberg = file.inner.as_os_str().as_encoded_bytes().ends_with(b".metadata.json")
        && file.inner.parent().is_some_and(|folder| folder.ends_with("metadata"));
    let is_delta = file.inner.iter().any(|part| part == "_delta_log");
    is_delta.then_some("a Delta table").or(is_iceberg.then_some("an Iceberg table"))
}

/// Leaves out the tables that this program has written into a folder of graphs, unless they are all that it holds.
fn without_own_output(mut members: Vec<Member>) -> Vec<Member> {
    let manifests = members.iter().filter(|member| member.inner.ends_with(MANIFEST));
    let tables: Vec<_> = manifests.filter_map(|manifest| Some(manifest.inner.parent()?.to_owned())).collect();
    let is_own = |member: &Member| tables.iter().any(|table| member.inner.starts_with(table));
    if members.iter().any(|member| member.is_data() && !is_own(member)) {
        members.retain(|member| !is_own(member));
    }
    members
}

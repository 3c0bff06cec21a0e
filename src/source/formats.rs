//! The table of file formats: how each is known, and its reader or the way to convert it.
//!
//! A new format is a file with its reader, a name in [`Format`], and a row here.

use std::collections::VecDeque;
use std::path::Path;

use super::batches::{self, Batches};
use super::chunk::{Chunk, Cutter, Source};
use super::context::{Context, Setting};
use super::decoded::Decoded;
use super::error::{Error, Place};
use super::files::{self, Member, Opened, TEXT_TABLES};
use super::graph_rows::{self, GraphRows};
use super::lines::{Block, Lines};
use super::meter::Meter;
use super::molecules::{self, MoleculeRows, sdf, smi};
use super::options::{Format, Role};
use super::tables::{Content, Konect, Subject, Table};
use super::{arrow, dgcnn, edges, graphml, jsonl, matrix_market, parquet};
use crate::graph::Record;

/// The text that a format's sign must be within.
const SIGN_BYTES: usize = 1 << 10;

/// What a file's content starts with.
enum Sign {
    None,
    Bytes(fn(&[u8]) -> bool),
    /// As UTF-8, without a byte order mark.
    Text(fn(&[u8]) -> bool),
}

/// Adds the graphs of a whole text. The flag says that it is a folder's file, and so must hold one.
type ReadWhole = fn(&Block, Record, bool, &Context, &mut Decoded) -> Result<(), Error>;

enum Reader {
    /// Opens a file and the parts that follow it.
    Parts(Format, fn(Opened, VecDeque<Member>, &Context) -> Result<Source, Error>),
    Whole(Format, ReadWhole),
    /// The format's name, and the way to convert it.
    Refused(&'static str, &'static str),
}

pub(super) struct Kind {
    extensions: &'static [&'static str],
    sign: Sign,
    reader: Reader,
}

const fn refused(name: &'static str, extensions: &'static [&'static str], sign: Sign, way: &'static str) -> Kind {
    Kind { extensions, sign, reader: Reader::Refused(name, way) }
}

/// Signs are tried in this order. A text table may hold anything, so its extensions count only if no sign fits.
static KINDS: &[Kind] = &[
    Kind {
        extensions: &["parquet", "pq"],
        sign: Sign::Bytes(batches::is_parquet),
        reader: Reader::Parts(Format::Parquet, open_typed),
    },
    Kind {
        extensions: &["arrow", "arrows", "feather", "ipc"],
        sign: Sign::Bytes(batches::is_arrow),
        reader: Reader::Parts(Format::Arrow, open_typed),
    },
    Kind {
        extensions: &["jsonl", "ndjson", "json"],
        sign: Sign::Text(|text| text.trim_ascii().starts_with(b"{")),
        reader: Reader::Parts(Format::Jsonl, jsonl::open),
    },
    Kind {
        extensions: &["graphml"],
        sign: Sign::Text(graphml::is_graphml),
        reader: Reader::Whole(Format::Graphml, graphml::read),
    },
    Kind {
        extensions: &["mtx"],
        sign: Sign::Text(matrix_market::is_matrix_market),
        reader: Reader::Whole(Format::Mtx, matrix_market::read),
    },
    Kind { extensions: &["smi", "smiles", "ism"], sign: Sign::None, reader: Reader::Parts(Format::Smi, smi::open) },
    Kind {
        extensions: &["sdf", "sd", "mol"],
        sign: Sign::Text(sdf::is_sdf),
        reader: Reader::Parts(Format::Sdf, sdf::open),
    },
    refused(
        "GEXF",
        &["gexf"],
        Sign::Text(|text| starts(text, &["<"]) && has(text, "<gexf")),
        "save it as GraphML, with networkx.read_gexf and write_graphml",
    ),
    refused("GML", &["gml"], Sign::Text(is_gml), "save it as GraphML, with networkx.read_gml and write_graphml"),
    refused(
        "Pajek",
        &["net", "paj"],
        Sign::Text(|text| starts(text, &["*vertices", "*network"])),
        "save it as GraphML, with networkx.read_pajek and write_graphml",
    ),
    refused(
        "METIS",
        &["metis", "graph"],
        Sign::None,
        "save it as an edge list, with networkit.readGraph and writeGraph",
    ),
    refused(
        "DOT",
        &["dot", "gv"],
        Sign::Text(|text| starts(text, &["graph", "digraph", "strict"]) && ends_line(text, b'{')),
        "save it as GraphML, with networkx.nx_pydot.read_dot and write_graphml",
    ),
    refused(
        "DIMACS",
        &["col", "clq", "gr"],
        Sign::Text(is_dimacs),
        "keep the two nodes of each edge's line, as an edge list",
    ),
    refused("A spreadsheet", &["xlsx", "xls", "ods"], Sign::None, "save it as CSV"),
    refused(
        "A file of Python or MATLAB",
        &["pt", "pkl", "pickle", "gpickle", "npy", "npz", "mat"],
        Sign::None,
        "save the graphs as JSON Lines or edge lists",
    ),
    refused(
        "This kind of archive",
        &["zst", "xz", "bz2", "7z", "rar", "tar", "tgz"],
        Sign::None,
        "unpack it first, or pack it as gzip or zip",
    ),
    Kind { extensions: &[], sign: Sign::Text(dgcnn::is_dgcnn), reader: Reader::Parts(Format::Dgcnn, open_dgcnn) },
    Kind {
        extensions: &TEXT_TABLES,
        sign: Sign::Text(|text| Konect::of(text).is_some()),
        reader: Reader::Parts(Format::Edges, open_table),
    },
];

/// The lines that are neither blank nor comments.
fn rows(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    super::lines::lines(text).map(<[u8]>::trim_ascii).filter(|row| !matches!(row, [] | [b'#' | b'%', ..]))
}

fn starts(text: &[u8], words: &[&str]) -> bool {
    let first = rows(text).next().unwrap_or_default();
    words.iter().any(|word| first.get(..word.len()).is_some_and(|start| start.eq_ignore_ascii_case(word.as_bytes())))
}

fn has(text: &[u8], word: &str) -> bool {
    memchr::memmem::find(text, word.as_bytes()).is_some()
}

/// Whether the first row ends in `last`.
fn ends_line(text: &[u8], last: u8) -> bool {
    rows(text).next().is_some_and(|row| row.ends_with(&[last]))
}

fn is_gml(text: &[u8]) -> bool {
    let opens =
        || rows(text).take(4).any(|row| row == b"[" || row.starts_with(b"graph [") || row.starts_with(b"graph["));
    starts(text, &["graph", "creator", "version"]) && opens()
}

fn is_dimacs(text: &[u8]) -> bool {
    let problem = rows(text).find(|row| !(*row == b"c" || row.starts_with(b"c ")));
    problem.is_some_and(|row| row.starts_with(b"p ") && row.split(|&byte| byte == b' ').count() == 4)
        && starts(text, &["c", "p edge", "p col", "p sp", "p tw"])
}

impl Kind {
    /// `None` for a format that is not read.
    pub fn format(&self) -> Option<Format> {
        match self.reader {
            Reader::Parts(format, _) | Reader::Whole(format, _) => Some(format),
            Reader::Refused(..) => None,
        }
    }

    /// `None` for the formats that are folders.
    pub fn named(format: Format) -> Option<&'static Self> {
        KINDS.iter().find(|kind| kind.format() == Some(format))
    }

    pub fn by_extension(path: &Path) -> Option<&'static Self> {
        let extension = files::extension(path);
        KINDS.iter().find(|kind| kind.extensions.contains(&extension.as_str()))
    }

    pub fn by_bytes(start: &[u8]) -> Option<&'static Self> {
        KINDS.iter().find(|kind| matches!(kind.sign, Sign::Bytes(fits) if fits(start)))
    }

    fn by_text(text: &[u8]) -> Option<&'static Self> {
        KINDS.iter().find(|kind| matches!(kind.sign, Sign::Text(fits) if fits(text)))
    }

    pub fn by_content(file: &Member) -> Result<Option<&'static Self>, Error> {
        let mut opened = file.open(&Meter::default())?;
        match Self::by_bytes(opened.start()?) {
            Some(kind) => Ok(Some(kind)),
            None => Ok(Self::by_text(Lines::new(opened).peek(SIGN_BYTES)?)),
        }
    }

    /// The format of `file`, by its extension or else by its content.
    pub fn of(file: &Member) -> Result<&'static Self, Error> {
        let by_extension = Self::by_extension(&file.inner);
        if let Some(kind) = by_extension.filter(|kind| kind.format() != Some(Format::Edges)) {
            return Ok(kind);
        }
        let may_be_dgcnn = by_extension.is_none() || files::extension(&file.inner) == "txt";
        let by_content = Self::by_content(file)?.filter(|kind| may_be_dgcnn || kind.format() != Some(Format::Dgcnn));
        let unknown = || Place::file(&file.name()).invalid("its name does not tell its format: pass --format");
        by_content.or(by_extension).ok_or_else(unknown)
    }

    /// Fails with the way to convert a format that is not read.
    pub fn check_is_read(&self, file: &str) -> Result<(), Error> {
        match self.reader {
            Reader::Refused(name, way) => Err(Place::file(file).invalid(format!("{name} is not read: {way}"))),
            _ => Ok(()),
        }
    }

    /// Opens `first`, and the parts of the same table that follow it.
    pub fn open(&self, first: Opened, rest: VecDeque<Member>, context: &Context) -> Result<Source, Error> {
        self.check_is_read(&first.name)?;
        let (read, fingerprint) = match self.reader {
            Reader::Parts(_, open) => return open(first, rest, context),
            Reader::Whole(_, read) => (read, first.fingerprint()),
            Reader::Refused(..) => unreachable!("it has been refused"),
        };
        let (meter, id) = (first.meter.clone(), first.stem());
        Ok(Source::new(
            Whole { lines: Some(Lines::new(first)), id, read, context: context.clone() },
            meter,
            fingerprint,
        ))
    }
}

/// Adds the one graph in a folder's `file`, with the id, index and class that are `known`.
pub(super) fn read_graph(file: &Member, known: Record, context: &Context, decoded: &mut Decoded) -> Result<(), Error> {
    let mut opened = file.open(&Meter::default())?;
    if batches::is_typed(opened.start()?) {
        let table = Table::of_file(Content::Typed(Batches::open(opened)?), file, &context.options)?;
        return edges::read_graph(table.expect("a typed table has columns"), known, context, decoded);
    }
    let mut lines = Lines::new(opened);
    let text = lines.peek(SIGN_BYTES)?;
    let by_extension = Kind::by_extension(&file.inner).filter(|kind| kind.format() != Some(Format::Edges));
    // Nearly all edge lists start with a digit, and no sign but DGCNN's does, which holds many graphs.
    let may_have_sign = !text.trim_ascii_start().first().is_some_and(u8::is_ascii_digit);
    let kind = by_extension.or_else(|| may_have_sign.then(|| Kind::by_text(text))?);
    kind.map(|kind| kind.check_is_read(lines.file())).transpose()?;
    match kind.map(|kind| &kind.reader) {
        Some(Reader::Whole(_, read)) => read(&lines.take_rest()?, known, true, context, decoded),
        Some(Reader::Parts(Format::Jsonl, _)) => jsonl::read_graph(&lines.take_rest()?, known, context, decoded),
        _ => match Table::of_file(Content::Text(lines), file, &context.options)? {
            Some(table) => edges::read_graph(table, known, context, decoded),
            None => {
                decoded.push(Record { node_names: Some(Vec::new()), ..known }, 0);
                Ok(())
            }
        },
    }
}

/// A text that is parsed at once.
struct Whole {
    lines: Option<Lines>,
    id: String,
    read: ReadWhole,
    context: Context,
}

impl Cutter for Whole {
    fn cut(&mut self, _: usize) -> Result<Option<Chunk>, Error> {
        let Some(mut lines) = self.lines.take() else { return Ok(None) };
        let block = lines.take_rest()?;
        let known = Record { id: self.id.clone(), ..Record::default() };
        let (read, context) = (self.read, self.context.clone());
        Ok(Some(Chunk::new(block.text.len(), move || {
            let mut decoded = Decoded::new(&block.file);
            read(&block, known, false, &context, &mut decoded).map(|()| decoded)
        })))
    }
}

fn open_dgcnn(file: Opened, _: VecDeque<Member>, context: &Context) -> Result<Source, Error> {
    context.refuse(&file.name, Setting::ALL)?;
    let (meter, fingerprint) = (file.meter.clone(), file.fingerprint());
    Ok(Source::new(dgcnn::Dgcnn::new(Lines::new(file))?, meter, fingerprint))
}

/// Reads each row of `table` as a molecule, a graph or an edge. `id` is that of a graph that no column names.
fn cut_table(table: Table, id: String, context: &Context) -> Result<Box<dyn Cutter>, Error> {
    Ok(match molecules::find_column(&table.head, &context.options).map_err(|cause| table.invalid(cause))? {
        Some(smiles) => Box::new(MoleculeRows::new(table, smiles, context)?),
        None if graph_rows::has_graph_rows(&table.head) => Box::new(GraphRows::new(table, context)?),
        None => edges::open(table, id, context)?,
    })
}

/// A table as text, whose rows are edges, graphs or molecules.
fn open_table(first: Opened, rest: VecDeque<Member>, context: &Context) -> Result<Source, Error> {
    let fingerprint = files::fingerprint_of_parts(&first, &rest);
    let meter = first.meter.clone();
    let id = context.id.clone().unwrap_or_else(|| first.stem());
    let cutter: Box<dyn Cutter> = match Table::open(first, rest, Subject::Edges, &context.options)? {
        Some(table) => cut_table(table, id, context)?,
        // A file with nothing in it is a failed export, not an empty graph.
        None => Box::new(Empty),
    };
    Ok(Source::new(cutter, meter, fingerprint))
}

/// A table in Parquet or Arrow, whose rows are edges, graphs or molecules.
fn open_typed(mut first: Opened, rest: VecDeque<Member>, context: &Context) -> Result<Source, Error> {
    let fingerprint = files::fingerprint_of_parts(&first, &rest);
    let (meter, member) = (first.meter.clone(), first.member.clone());
    if first.start()?.is_empty() && member.is_none() {
        return Ok(Source::new(Empty, meter, None));
    }
    let is_parquet = batches::is_parquet(first.start()?);
    let id = context.id.clone().unwrap_or_else(|| first.stem());
    let batches = Batches::open(first)?;
    match member {
        Some(first)
            if is_parquet && first.is_plain() && rest.iter().all(Member::is_plain) && has_graphs(&batches, context) =>
        {
            context.check_columns(&batches.file, batches.names(), Some(&first))?;
            parquet::open([first].into_iter().chain(rest).collect(), None, context)
        }
        _ => Ok(Source::new(cut_batches(batches, member, rest, id, &meter, context)?, meter, fingerprint)),
    }
}

/// Whether each row has a graph's edges.
fn has_graphs(batches: &Batches, context: &Context) -> bool {
    arrow::has_graph_rows(&batches.schema) && !context.own_columns().any(|option| option.role == Role::Smiles)
}

/// Reads the `batches` of `file` in order, and then the `rest` of the table.
pub(super) fn cut_batches(
    batches: Batches,
    file: Option<Member>,
    rest: VecDeque<Member>,
    id: String,
    meter: &Meter,
    context: &Context,
) -> Result<Box<dyn Cutter>, Error> {
    if has_graphs(&batches, context) {
        context.check_columns(&batches.file, batches.names(), file.as_ref())?;
        return Ok(Box::new(arrow::Streams::new(batches, file.as_ref(), rest, meter, context)?));
    }
    let table = Table::new(Content::Typed(batches), file, rest, Subject::Edges, meter, &context.options)?;
    cut_table(table.expect("a typed table has columns"), id, context)
}

struct Empty;

impl Cutter for Empty {
    fn cut(&mut self, _: usize) -> Result<Option<Chunk>, Error> {
        Ok(None)
    }
}

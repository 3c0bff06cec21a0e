//! What each column of an edge table holds. Where the ends or the graphs are in doubt, the table is refused.

use rustc_hash::FxHashSet;

use crate::source::error::{Error, Place, quote};
use crate::source::numbers;
use crate::source::options::{ReadOptions, Role, ThirdColumn};
use crate::source::tables::words::{self, word};
use crate::source::tables::{Head, Roles, Row};

const OWN_ROLES: [Role; 9] = [
    Role::Source,
    Role::Target,
    Role::Weight,
    Role::Time,
    Role::Graph,
    Role::Class,
    Role::Label,
    Role::Attribute,
    Role::Ignore,
];

const NO_LISTS: &str = "Adjacency lists, such as METIS files, are not read: save them with networkx.write_edgelist";

const NO_MATRIX: &str = "this is an adjacency matrix, which is not read: save it as Matrix Market with scipy.io.mmwrite, \
                         or as an edge list with networkx.to_pandas_edgelist";

pub(super) struct Columns {
    pub ends: [usize; 2],
    pub weight: Option<usize>,
    /// Whether the weight is within NetworkX's `{'weight': 2.0}`.
    pub has_dictionary: bool,
    pub graph: Option<usize>,
    pub class: Option<usize>,
    /// It is among the labels or the attributes as well, which is how a whole graph keeps it.
    pub time: Option<usize>,
    pub labels: Vec<usize>,
    pub attributes: Vec<usize>,
    /// What the two kinds of node are called, if the table is bipartite.
    pub kinds: Option<[String; 2]>,
    /// For the summary, unless there are just two ends.
    pub description: Option<String>,
    /// The most cells that a row may have.
    width: usize,
    has_header: bool,
}

impl Columns {
    /// `options` holds only the columns that no other table has had a use for.
    pub fn find(head: &Head, options: &ReadOptions) -> Result<Self, Error> {
        let at_top = |cause: String| match head.sample.get(0).filter(|_| !head.has_header) {
            Some(first) => head.sample.invalid(first, cause),
            None => Place::file(&head.sample.origin.file).invalid(cause),
        };
        let roles = find_roles(head, options).map_err(at_top)?;
        let ends = [Role::Source, Role::Target].map(|end| roles.column(end).expect("the ends have been found"));
        let weight = roles.column(Role::Weight);
        let time = roles.column(Role::Time);
        let mut labels = roles.columns(Role::Label);
        let mut attributes = roles.columns(Role::Attribute);
        if let Some(time) = time {
            let kept = if head.sample.is_numeric(time) { &mut attributes } else { &mut labels };
            kept.push(time);
            kept.sort_unstable();
        }
        let is_bipartite = options.bipartite || head.konect.is_some_and(|konect| konect.is_bipartite);
        // Without a header, the first row may be too short to have both ends.
        let names = ends.map(|column| head.names.get(column).map_or("", String::as_str));
        let kind = |side: usize| match names[side] {
            name if name.is_empty() || names[0] == names[1] => words::ENDS[0][side].to_owned(),
            name => name.to_owned(),
        };
        let ignores_rest = !head.has_header && options.third_column == Some(ThirdColumn::Ignore);
        Ok(Self {
            ends,
            weight,
            has_dictionary: weight.is_some_and(|column| holds_dictionaries(head, column)),
            graph: roles.column(Role::Graph),
            class: roles.column(Role::Class),
            time,
            labels,
            attributes,
            kinds: is_bipartite.then(|| [0, 1].map(kind)),
            description: (head.has_header || roles.width() > 2).then(|| roles.describe()),
            width: if ignores_rest { usize::MAX } else { roles.width() },
            has_header: head.has_header,
        })
    }

    #[inline]
    pub fn check_width(&self, row: Row) -> Result<(), String> {
        if (2..=self.width).contains(&row.len()) { Ok(()) } else { Err(self.wrong_width(row)) }
    }

    #[cold]
    fn wrong_width(&self, row: Row) -> String {
        match row.len() {
            1 => format!("an edge needs two nodes, but the row has only {}", quote(row.cell(0))),
            _ if self.width == 2 && !self.has_header => format!("{}. {NO_LISTS}", ambiguous(row.cell(2))),
            cells => format!("the row has {cells} columns, not {}", self.width),
        }
    }

    /// Whether the table is two columns without a header.
    pub fn is_bare(&self) -> bool {
        self.description.is_none()
    }
}

fn holds_dictionaries(head: &Head, column: usize) -> bool {
    head.sample.get(0).is_some_and(|first| first.cell(column).starts_with(b"{"))
}

fn find_roles<'a>(head: &'a Head, options: &ReadOptions) -> Result<Roles<'a>, String> {
    let (mut roles, unused) = Roles::new(head, &options.column, &OWN_ROLES)?;
    if let Some(option) = unused.first() {
        return Err(match head.find(&option.name) {
            Some(_) => {
                format!("--column {option} has no use in a table of edges: pass graph= to name each row's graph")
            }
            None => head.lacks(option),
        });
    }
    if head.names.len() > head.keys + 2 || head.keys > 0 {
        roles.give(Role::Graph, words::GRAPHS);
    }
    if roles.column(Role::Graph).is_some() {
        roles.give(Role::Class, words::CLASSES_OF_EDGES);
    }
    find_ends(&mut roles, options)?;
    let third =
        roles.free().find(|&column| column >= head.keys && (!head.has_header || !head.names[column].is_empty()));
    match (options.third_column, third) {
        (Some(meaning), Some(column)) => roles.set(column, meaning.into()),
        // The first rows may lack it.
        (Some(meaning), None) if !head.has_header && roles.width() == 2 => roles.set(2, meaning.into()),
        (None, Some(column)) if !head.has_header => give_unnamed_third(&mut roles, column)?,
        _ => {}
    }
    roles.give(Role::Weight, words::WEIGHTS);
    roles.give(Role::Time, words::TIMES);
    for column in roles.free().collect::<Vec<_>>() {
        let role = role_by_values(&roles, column, options)?;
        roles.set(column, role);
    }
    Ok(roles)
}

fn find_ends(roles: &mut Roles, options: &ReadOptions) -> Result<(), String> {
    let head = roles.head;
    let missing: Vec<_> = [Role::Source, Role::Target].into_iter().filter(|&end| roles.column(end).is_none()).collect();
    let own: Vec<_> = roles.free().filter(|&column| column >= head.keys).collect();
    let found = match missing[..] {
        [] => return Ok(()),
        _ if !head.has_header => own.into_iter().chain(roles.width()..).take(missing.len()).collect(),
        [end] => {
            let side = usize::from(end == Role::Target);
            let named = own.iter().copied().find(|&column| words::end(&roles.words[column]) == Some(side));
            Vec::from_iter(named.or(if let [only] = unexplained(roles)[..] { Some(only) } else { None }))
        }
        _ => named_ends(roles, options)?.map(Vec::from).unwrap_or_default(),
    };
    // A column called `mol` has been taken to name the graphs.
    let unsettled_graphs = roles.column(Role::Graph).filter(|_| found.len() < missing.len());
    // Two molecules may be the ends of an edge, but a molecule and its name or its class are not.
    if missing.len() == 2
        && let Some(column) = roles.free().chain(unsettled_graphs).find(|&column| head.holds_smiles(column))
        && !(found.len() == 2 && found.iter().all(|&end| head.holds_smiles(end)))
        && !words::name_ends(&roles.words)
    {
        return Err(format!(
            "the column {0} seems to hold SMILES: pass --column smiles={0} if each row is a molecule, or else --column \
             source=NAME --column target=NAME. The columns are {1}",
            head.name(column),
            head.listed()
        ));
    }
    if found.len() < missing.len() {
        return Err(format!(
            "it is unclear which columns are the ends of an edge. The columns are {}: pass --column source=NAME \
             --column target=NAME. A table of nodes or of graphs goes beside the edges, with --nodes or --graphs",
            head.listed()
        ));
    }
    found.into_iter().zip(missing).for_each(|(column, end)| roles.set(column, end));
    Ok(())
}

/// The free columns whose names say nothing of what they hold.
fn unexplained(roles: &Roles) -> Vec<usize> {
    let known =
        [words::WEIGHTS, words::TIMES, words::LABELS, words::GRAPHS, words::NODE_COUNTS, &["id", "index", "class"]];
    let is_known = |column: usize| known.iter().any(|known| known.contains(&roles.words[column].as_str()));
    roles.free().filter(|&column| column >= roles.head.keys && !is_known(column)).collect()
}

/// The ends that a header leaves in no doubt.
fn named_ends(roles: &Roles, options: &ReadOptions) -> Result<Option<[usize; 2]>, String> {
    let head = roles.head;
    let named = |pair: &[&str; 2]| Some([roles.named(&pair[..1])?, roles.named(&pair[1..])?]);
    let pairs: Vec<_> = words::ENDS.iter().filter_map(named).collect();
    let of_side =
        |side| roles.free().filter(|&column| words::end(&roles.words[column]) == Some(side)).collect::<Vec<_>>();
    match (&pairs[..], &of_side(0)[..], &of_side(1)[..]) {
        (&[pair], ..) => return Ok(Some(pair)),
        ([], &[source], &[target]) => return Ok(Some([source, target])),
        ([_, _, ..], ..) => return Ok(None),
        _ => {}
    }
    if is_matrix(head) {
        return Err(NO_MATRIX.to_owned());
    }
    let mut left = unexplained(roles);
    if let [first, second, ..] = roles.free().collect::<Vec<_>>()[..]
        && words::WEAK_ENDS.contains(&[first, second].map(|column| roles.words[column].as_str()))
    {
        left = vec![first, second];
    }
    let [source, target, ..] = left[..] else { return Ok(None) };
    let pair = [source, target].map(|column| roles.words[column].as_str());
    // With `id` before them, two unknown columns may as well describe nodes.
    let are_all = left.len() == 2 && roles.named(&["id"]).is_none();
    if !(are_all || words::WEAK_ENDS.contains(&pair) || are_siblings(pair)) {
        return Ok(None);
    }
    let are_two_kinds = words::KINDS.iter().zip(pair).all(|(kinds, word)| kinds.contains(&word));
    if are_two_kinds && !options.bipartite && head.sample.is_numeric(source) && head.sample.is_numeric(target) {
        let [source, target] = [source, target].map(|column| head.name(column));
        return Err(format!(
            "{source} 1 and {target} 1 may be two nodes or one: pass --bipartite if they are two, or else --column \
             source={source} --column target={target}"
        ));
    }
    Ok(Some([source, target]))
}

/// Whether two names differ only as `user_a` and `user_b`, or `from_user` and `to_user`, do.
fn are_siblings([first, second]: [&str; 2]) -> bool {
    words::SIDES.iter().any(|[a, b]| {
        let stems =
            [first.strip_suffix(a).zip(second.strip_suffix(b)), first.strip_prefix(a).zip(second.strip_prefix(b))];
        let is_same = |(first, second): (&str, &str)| word(first) == word(second);
        stems.into_iter().flatten().any(|stems| is_same(stems) && !["x", "y", "z"].contains(&stems.0))
    })
}

/// Whether there is a column of numbers for each row: named as that row is, or else symmetric.
fn is_matrix(head: &Head) -> bool {
    let sample = &head.sample;
    let width = head.names.len();
    if width <= 2 {
        return false;
    }
    let names_rows = || sample.column(0).zip(&head.names[1..]).all(|(row, column)| row == column.as_bytes());
    let cell = |row: usize, column: usize| sample.get(row).map(|row| row.cell(column));
    let is_symmetric = || (0..sample.len()).all(|row| (0..row).all(|column| cell(row, column) == cell(column, row)));
    // Two edges under pandas' row numbers look like a matrix of two nodes.
    let is_named = head.may_have_rows(width - 1) && names_rows() && (width > 3 || !sample.is_numeric(0));
    (1..width).all(|column| sample.is_numeric(column)) && (is_named || head.may_have_rows(width) && is_symmetric())
}

/// The third column of a table without a header has a meaning only if the file says so.
fn give_unnamed_third(roles: &mut Roles, third: usize) -> Result<(), String> {
    let head = roles.head;
    let Some(first) = head.sample.get(0) else { return Ok(()) };
    if holds_dictionaries(head, third) {
        roles.set(third, Role::Weight);
    } else if head.konect.is_some_and(|konect| konect.has_weights) {
        roles.set(third, Role::Weight);
        if third + 1 < roles.width() {
            roles.set(third + 1, Role::Time);
        }
    } else if head.sample.len() > 1 && head.sample.rows().skip(1).all(|row| row.len() != first.len()) {
        return Err(format!(
            "this row has more columns than the others: if it is a title, put # before it. {NO_LISTS}"
        ));
    } else if is_matrix(head) {
        return Err(format!("{NO_MATRIX}. If it is an edge list after all, pass --third-column"));
    } else if head.sample.rows().any(|row| row.len() != first.len()) {
        return Err(format!("{}. {NO_LISTS}", ambiguous(first.cell(third))));
    } else if roles.width() - roles.free().count() <= head.keys + 2 {
        return Err(ambiguous(first.cell(third)));
    }
    Ok(())
}

/// Numbers are attributes and text is a label, unless the column could tell the table's graphs apart.
fn role_by_values(roles: &Roles, column: usize, options: &ReadOptions) -> Result<Role, String> {
    let head = roles.head;
    let (name, word) = (&head.names[column], roles.words[column].as_str());
    let is_unnamed = head.has_header && name.is_empty();
    if is_unnamed || (!head.has_header && column >= head.keys && options.third_column == Some(ThirdColumn::Ignore)) {
        return Ok(Role::Ignore);
    }
    let repeats = || head.sample.column(column).collect::<FxHashSet<_>>().len() < head.sample.len();
    let is_first = [Role::Source, Role::Target].iter().all(|&end| roles.column(end) > Some(column));
    let is_id = word == "id" || name.ends_with("Id") || ["_id", " id", "ID"].iter().any(|end| name.ends_with(end));
    let is_of_end = words::ENDS.as_flattened().iter().any(|end| end.len() > 1 && word.starts_with(end));
    let is_fraction = |cell| numbers::whole(cell).is_err() && head.sample.real(cell).is_ok_and(|value| !value.is_nan());
    let may_name_graphs = (is_first || is_id)
        && !name.is_empty()
        && !is_of_end
        && !words::LABELS.contains(&word)
        && roles.column(Role::Graph).is_none()
        && !head.sample.column(column).any(is_fraction);
    if may_name_graphs && (column < head.keys || repeats()) {
        let name = head.name(column);
        return Err(format!(
            "the column {name} may say which graph each row belongs to. The columns are {}: pass --column graph={name} \
             if it does, or else --column ignore={name}, label={name} or attribute={name}",
            head.listed()
        ));
    }
    Ok(match word {
        // It numbers the rows.
        "id" => Role::Ignore,
        _ if head.sample.is_numeric(column) => Role::Attribute,
        _ => Role::Label,
    })
}

fn ambiguous(third: &[u8]) -> String {
    format!(
        "the third column, {}, is ambiguous: it may be a weight, a time or a label. Add a header such as \
         `source target weight`, or pass --third-column weight|time|attribute|label|ignore. If this row is a header, \
         name its ends with --column source=NAME --column target=NAME",
        quote(third)
    )
}

/// The weight in NetworkX's `{'weight': 2.0, ...}`, which under NumPy 2 is `np.float64(2.0)`.
pub(super) fn weight_in(dictionary: &[u8]) -> Option<&[u8]> {
    let keys: [&[u8]; 2] = [b"'weight':", b"\"weight\":"];
    let value = keys.iter().find_map(|key| Some(&dictionary[memchr::memmem::find(dictionary, key)? + key.len()..]))?;
    let value = value[..memchr::memchr3(b',', b'}', b')', value).unwrap_or(value.len())].trim_ascii();
    Some(memchr::memchr(b'(', value).map_or(value, |open| &value[open + 1..]))
}

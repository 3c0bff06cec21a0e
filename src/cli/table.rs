//! Flags made from a table of options, and their text read back into its struct.

use std::marker::PhantomData;

use clap::builder::{PossibleValue, PossibleValuesParser};
use clap::error::ErrorKind;
use clap::{Arg, ArgAction, ArgMatches, Args, Command, FromArgMatches};

use crate::options::{self, Entry, OptionInfo, Options, Shape, Value, respell};
use crate::train::{self, Columns, Evaluation, ModelSpec};

/// Options that messages name and that are in no table.
const OTHER_OPTIONS: [&str; 6] = ["overwrite", "resume", "metrics", "workers", "update", "dimensions"];

/// Which of a table's options a command takes.
pub trait Selection {
    fn takes(option: &str) -> bool;
}

pub struct All;

impl Selection for All {
    fn takes(_: &str) -> bool {
        true
    }
}

/// The options of `T` that `S` selects, to be flattened into a command's arguments.
pub struct Flags<T, S = All> {
    pub options: T,
    selection: PhantomData<S>,
}

fn long(option: &str) -> String {
    option.replace('_', "-")
}

/// A message of the library's, with the options in it spelled as flags.
pub fn with_flags(message: &str) -> String {
    let known = || {
        ModelSpec::ALL.iter().chain(Evaluation::ALL).chain(Columns::ALL).map(|option| option.name).chain(OTHER_OPTIONS)
    };
    respell(message, |name| known().any(|known| known == name).then(|| format!("--{}", long(name))))
}

/// clap takes names only as static text. There are a few dozen, made once.
fn lasting(text: String) -> &'static str {
    text.leak()
}

fn flag(option: &OptionInfo) -> Arg {
    let default = if option.default.is_empty() { String::new() } else { format!(" [default: {}]", option.default) };
    let arg = Arg::new(option.name).long(lasting(long(option.name))).help(format!("{}{default}", option.help));
    let arg = arg.help_heading(option.group);
    let value_name = if option.value.is_empty() { lasting(option.name.to_uppercase()) } else { option.value };
    let mut arg = match option.shape {
        Shape::Flag => return arg.action(ArgAction::SetTrue),
        Shape::One => arg.value_name(value_name),
        Shape::List => arg.value_name(value_name).action(ArgAction::Append).value_delimiter(','),
    };
    let mut choices = (option.choices)();
    match option.name {
        "model" => choices = train::kinds(),
        "c" => arg = arg.short('C').alias("C"),
        // A class may be named -1.
        "class_weight" => arg = arg.allow_hyphen_values(true),
        // A column's name may have commas.
        "predict" => arg = arg.value_delimiter(None),
        _ => {}
    }
    if choices.is_empty() {
        return arg;
    }
    arg.value_parser(PossibleValuesParser::new(choices.iter().map(|&(name, help)| PossibleValue::new(name).help(help))))
}

fn value(option: &OptionInfo, matches: &ArgMatches) -> Option<Value> {
    match option.shape {
        Shape::Flag => Some(Value::Text(matches.get_flag(option.name).to_string())),
        Shape::One => matches.get_one(option.name).cloned().map(Value::Text),
        Shape::List => Some(Value::List(matches.get_many(option.name)?.cloned().map(Value::Text).collect())),
    }
}

impl<T: Options, S: Selection> Args for Flags<T, S> {
    fn augment_args(command: Command) -> Command {
        command.args(T::ALL.iter().filter(|option| S::takes(option.name)).map(flag))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl<T: Options, S: Selection> FromArgMatches for Flags<T, S> {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let entry =
            |option: &OptionInfo| Some(Entry { key: option.name.into(), line: 0, value: value(option, matches)? });
        let entries: Vec<Entry> = T::ALL.iter().filter(|option| S::takes(option.name)).filter_map(entry).collect();
        let read = options::read::<T>(&entries, &mut Vec::new());
        match read.and_then(|options| options.check_ranges().map(|()| options)) {
            Ok(options) => Ok(Self { options, selection: PhantomData }),
            Err(error) => Err(clap::Error::raw(ErrorKind::ValueValidation, with_flags(&error.to_string()))),
        }
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        *self = Self::from_arg_matches(matches)?;
        Ok(())
    }
}

//! The function library. Names, aliases and argument counts come from `wdl`'s catalogue; this module has the bodies.

mod arguments;
mod collections;
mod conversion;
mod dates;
mod encoding;
mod logic;
mod math;
mod objects;
mod run;
mod search;
mod strings;
mod uri;

pub(crate) use arguments::Arguments;
pub(crate) use collections::CONTAINS_HEADER;
pub(crate) use run::Reference;
use wdl::catalogue;

use crate::compile::Node;
use crate::effort;
use crate::error::{Result, fail, quoted};
use crate::evaluate::Scope;
use crate::value::check_result_size;

/// The effort of a call, besides that of reading its arguments.
const CALL_BYTES: usize = 16;

const GROUPS: [&[Function]; 11] = [
    run::FUNCTIONS,
    logic::FUNCTIONS,
    strings::FUNCTIONS,
    search::FUNCTIONS,
    collections::FUNCTIONS,
    conversion::FUNCTIONS,
    encoding::FUNCTIONS,
    math::FUNCTIONS,
    objects::FUNCTIONS,
    dates::FUNCTIONS,
    uri::FUNCTIONS,
];

#[derive(Debug)]
pub(crate) struct Function {
    /// As the catalogue spells it.
    pub name: &'static str,
    pub body: Body,
}

#[derive(Debug, Clone, Copy)]
pub(crate) enum Body {
    Plain(fn(&Arguments) -> Result),
    /// Its result may be larger or deeper than its arguments.
    Building(fn(&Arguments) -> Result),
    /// It looks at no element of an array or an object but those that it gives, so the others needn't be loaded.
    Shallow(fn(&Arguments) -> Result),
    /// Evaluates only the arguments that it needs.
    Lazy(fn(&[Node], &Scope) -> Result),
    /// Reads the part of the run that its one argument names.
    Reference(Reference),
}

const fn plain(name: &'static str, body: fn(&Arguments) -> Result) -> Function {
    Function { name, body: Body::Plain(body) }
}

const fn shallow(name: &'static str, body: fn(&Arguments) -> Result) -> Function {
    Function { name, body: Body::Shallow(body) }
}

const fn building(name: &'static str, body: fn(&Arguments) -> Result) -> Function {
    Function { name, body: Body::Building(body) }
}

/// The functions that can be evaluated, aliases aside.
pub fn function_names() -> impl Iterator<Item = &'static str> {
    all().map(|function| function.name)
}

fn all() -> impl Iterator<Item = &'static Function> {
    GROUPS.into_iter().flatten()
}

pub(crate) fn find(name: &str, arguments: usize) -> Result<&'static Function> {
    let Some(entry) = catalogue::function(name) else { fail!("there is no function {}", quoted(name)) };
    if !entry.takes(arguments) {
        let noun = if arguments == 1 { "argument" } else { "arguments" };
        fail!("{} can't be called with {arguments} {noun}", entry.signature);
    }
    match all().find(|function| function.name == entry.name) {
        Some(function) => Ok(function),
        None => fail!("Millrace doesn't have the function {}", quoted(name)),
    }
}

impl Function {
    pub fn apply(&self, arguments: &Arguments) -> Result {
        self.result(arguments).map_err(|error| error.in_function(self.name))
    }

    fn result(&self, arguments: &Arguments) -> Result {
        effort::spend(CALL_BYTES)?;
        let result = match self.body {
            Body::Shallow(body) if arguments.value(0).as_str().is_none() => body(arguments)?,
            Body::Plain(body) | Body::Building(body) | Body::Shallow(body) => {
                effort::spend_on(arguments.values)?;
                body(arguments)?
            }
            Body::Reference(reference) => reference.read_named(arguments.scope.context, arguments.string(0)?)?,
            Body::Lazy(_) => unreachable!("a lazy function evaluates its own arguments"),
        };
        // Encoders grow their input by a factor, which nesting would compound.
        check_result_size(result.as_str().map_or(0, str::len))?;
        Ok(result)
    }
}

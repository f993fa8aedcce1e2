//! From a stylesheet's declarations to the model.

mod expressions;
mod instructions;
mod modules;
mod settings;
pub mod vocabulary;

use foldhash::HashMap;
use xpath::{Expr, Pattern};

use self::modules::{Declaration, Element, Modules};
use super::Library;
use super::model::{AttributeSet, Global, Key, KeyDefinition, Rule, Stylesheet, Template};
use crate::{Error, Result, fail};

#[derive(Default)]
struct Compiler {
    sheet: Stylesheet,
    /// The numbers of the global variables, the named templates and the modes.
    globals: HashMap<Key, usize>,
    named: HashMap<Key, usize>,
    modes: HashMap<Key, usize>,
    /// The variables in scope, by their slots.
    locals: Vec<Key>,
    /// How many uses of variables and of XSLT's functions have been compiled.
    references: usize,
    /// The namespaces that .NET scripts implement.
    scripts: Vec<String>,
    /// The prefix and the URI that the result has for a namespace of the stylesheet.
    aliases: HashMap<String, (String, String)>,
    attribute_sets: Vec<Key>,
}

pub fn stylesheet(name: &str, library: &dyn Library) -> Result<Stylesheet> {
    let Modules { files, declarations, .. } = Modules::read(name, library)?;
    let mut compiler = Compiler::default();
    compiler.mode(Key::new());
    let globals = winners(&declarations, &["variable", "param"], &mut compiler.globals)?;
    let named = winners(&declarations, &["template"], &mut compiler.named)?;
    compiler.sheet.named = vec![0; named.len()];
    for Declaration { element, precedences, .. } in declarations.iter().filter(|it| !it.is_whole_stylesheet) {
        element.locate(compiler.setting(element, precedences.end))?;
    }
    for declaration in &declarations {
        declaration.element.locate(compiler.declaration(declaration))?;
    }
    for element in globals {
        compiler.locals.clear();
        let (binding, is_parameter) = (compiler.binding(element)?, element.xsl_name() == Some("param"));
        compiler.sheet.globals.push(Global { binding, is_parameter, place: element.place() });
    }
    let mut sheet = Stylesheet { files, ..compiler.sheet };
    for rules in &mut sheet.modes {
        // Of two rules that are as good as each other, the later wins.
        rules.sort_by(|one, other| one.precedence.cmp(&other.precedence).then(one.priority.total_cmp(&other.priority)));
        rules.reverse();
    }
    sheet.spaces.sort_by_key(|space| (space.precedence, space.local.is_some(), space.namespace.is_some()));
    sheet.spaces.reverse();
    Ok(sheet)
}

/// Numbers the names that some kinds of declaration have, and gives the one with the highest precedence for each.
fn winners<'a>(all: &'a [Declaration], kinds: &[&str], numbers: &mut HashMap<Key, usize>) -> Result<Vec<&'a Element>> {
    let mut winners: Vec<&Declaration> = Vec::new();
    for declaration in all {
        let element = &declaration.element;
        let is_rule = element.xsl_name() == Some("template") && element.get("name").is_none();
        if is_rule || !element.xsl_name().is_some_and(|kind| kinds.contains(&kind)) {
            continue;
        }
        let name = element.locate(element.key("name"))?;
        let number = *numbers.entry(name.clone()).or_insert(winners.len());
        match winners.get_mut(number) {
            None => winners.push(declaration),
            Some(earlier) if earlier.precedences.end < declaration.precedences.end => *earlier = declaration,
            Some(_) => return element.locate(Err(Error::new(format!("'{name}' is declared twice")))),
        }
    }
    Ok(winners.into_iter().map(|winner| &winner.element).collect())
}

impl Compiler {
    fn mode(&mut self, name: Key) -> usize {
        let modes = &mut self.sheet.modes;
        *self.modes.entry(name).or_insert_with(|| {
            modes.push(Vec::new());
            modes.len() - 1
        })
    }

    fn mode_of(&mut self, element: &Element) -> Result<usize> {
        Ok(if element.get("mode").is_some() { self.mode(element.key("mode")?) } else { 0 })
    }

    fn declaration(&mut self, declaration: &Declaration) -> Result {
        let element = &declaration.element;
        self.locals.clear();
        match element.xsl_name() {
            None if declaration.is_whole_stylesheet => {
                let body = vec![(element.place(), self.literal(element)?)];
                self.add_rules(Pattern::alternatives(Expr::Root)?, 0, None, declaration);
                self.sheet.templates.push(Template { parameters: Vec::new(), body, imported: 0..0 });
            }
            Some("template") => self.template(declaration)?,
            Some("key") => {
                element.required("match")?;
                let patterns = self.patterns(element, "match")?.unwrap_or_default();
                let definition = KeyDefinition { patterns, value: self.expression(element, "use")? };
                self.sheet.keys.entry(element.key("name")?).or_default().push(definition);
            }
            Some("attribute-set") => {
                let set = AttributeSet { uses: self.used_sets(element)?, body: self.body(element, &[])? };
                self.sheet.attribute_sets.entry(element.key("name")?).or_default().push(set);
            }
            _ => {}
        }
        Ok(())
    }

    fn template(&mut self, declaration: &Declaration) -> Result {
        let element = &declaration.element;
        if element.get("name").is_some() {
            // Declarations come in order of precedence, so the last one stays.
            self.sheet.named[self.named[&element.key("name")?]] = self.sheet.templates.len();
        } else if element.get("match").is_none() {
            fail!("{} needs a 'match' or a 'name'", element.name());
        }
        let priority = element.get("priority").map(|text| xpath::Object::Text(text).number());
        if priority.is_some_and(f64::is_nan) {
            fail!("'priority' must be a number");
        }
        let (patterns, mode) = (self.patterns(element, "match")?.unwrap_or_default(), self.mode_of(element)?);
        self.add_rules(patterns, mode, priority, declaration);
        let mut parameters = Vec::new();
        for parameter in element.elements().filter(|child| child.xsl_name() == Some("param")) {
            let binding = self.binding(&parameter)?;
            self.locals.push(binding.name.clone());
            parameters.push(binding);
        }
        let body = self.body(element, &["param"])?;
        self.sheet.templates.push(Template { parameters, body, imported: declaration.precedences.clone() });
        Ok(())
    }

    /// For the template that is added next.
    fn add_rules(&mut self, patterns: Vec<Pattern>, mode: usize, priority: Option<f64>, declaration: &Declaration) {
        let (template, precedence) = (self.sheet.templates.len(), declaration.precedences.end);
        self.sheet.modes[mode].extend(patterns.into_iter().map(|pattern| {
            let priority = priority.unwrap_or_else(|| pattern.default_priority());
            Rule { pattern, precedence, priority, template }
        }));
    }
}

//! Expressions, patterns and attribute value templates.

use xpath::{Expr, Names, Pattern};

use super::modules::Element;
use super::{Compiler, vocabulary};
use crate::xslt::model::{CallSite, Pieces, Prefixes, key};
use crate::{Error, Result, fail};

struct Scope<'a> {
    compiler: &'a mut Compiler,
    element: &'a Element,
    prefixes: Prefixes,
}

impl Names for Scope<'_> {
    type Error = Error;
    const MAX_NESTING: usize = 100;

    fn namespace(&self, prefix: &str) -> Result<String> {
        self.prefixes.uri(prefix).map(str::to_owned)
    }

    fn variable(&mut self, namespace: &str, local: &str) -> Result<usize> {
        let (name, compiler) = (key(namespace, local), &mut *self.compiler);
        compiler.references += 1;
        let slot = compiler.locals.iter().rposition(|known| *known == name).map(|slot| 2 * slot + 1);
        let number = slot.or_else(|| compiler.globals.get(&name).map(|global| 2 * global));
        number.ok_or_else(|| Error::new(format!("there is no variable or parameter ${local} here")))
    }

    fn function(&mut self, namespace: &str, name: &str, arguments: usize) -> Result<usize> {
        let module = &self.element.module;
        let function = match vocabulary::function(namespace, name.rsplit(':').next().unwrap_or(name)) {
            Some((function, least, most)) if (least..=most).contains(&arguments) => Ok(function),
            Some(_) => fail!("{name}() doesn't take {arguments} arguments"),
            None => {
                let is_script = self.compiler.scripts.iter().any(|implemented| implemented == namespace);
                let error = vocabulary::unknown_function(namespace, name, arguments, is_script);
                if is_script || !module.tests_availability && !module.is_forwards_compatible {
                    return Err(error);
                }
                Err(error)
            }
        };
        self.compiler.references += 1;
        let calls = &mut self.compiler.sheet.calls;
        calls.push(CallSite { function, prefixes: self.prefixes.clone(), file: module.number });
        Ok(calls.len() - 1)
    }
}

impl Compiler {
    pub fn parse(&mut self, element: &Element, text: &str) -> Result<Expr> {
        xpath::parse(text, &mut Scope { compiler: self, element, prefixes: element.prefixes() })
    }

    pub fn expression(&mut self, element: &Element, attribute: &str) -> Result<Expr> {
        self.parse(element, &element.required(attribute)?)
    }

    pub fn optional_expression(&mut self, element: &Element, attribute: &str) -> Result<Option<Expr>> {
        element.get(attribute).map(|text| self.parse(element, &text)).transpose()
    }

    pub fn patterns(&mut self, element: &Element, attribute: &str) -> Result<Option<Vec<Pattern>>> {
        Ok(self.optional_expression(element, attribute)?.map(Pattern::alternatives).transpose()?)
    }

    /// An attribute that is absent is empty.
    pub fn attribute_pieces(&mut self, element: &Element, attribute: &str) -> Result<Pieces> {
        self.pieces(element, &element.get(attribute).unwrap_or_default())
    }

    pub fn pieces(&mut self, element: &Element, template: &str) -> Result<Pieces> {
        let (mut pieces, mut rest) = (Vec::new(), template);
        while let Some(brace) = rest.find(['{', '}']) {
            let is_doubled = rest.as_bytes().get(brace + 1) == rest.as_bytes().get(brace);
            let literal = &rest[..brace + usize::from(is_doubled)];
            pieces.extend((!literal.is_empty()).then(|| Expr::Literal(literal.into())));
            if is_doubled {
                rest = &rest[brace + 2..];
                continue;
            }
            let Some(length) = rest[brace..].strip_prefix('{').and_then(expression_length) else {
                fail!("a brace in '{template:.60}' has no partner; write it twice to mean the brace itself");
            };
            pieces.push(self.parse(element, &rest[brace + 1..][..length])?);
            rest = &rest[brace + length + 2..];
        }
        pieces.extend((!rest.is_empty()).then(|| Expr::Literal(rest.into())));
        Ok(pieces)
    }
}

/// Up to the first `}` that is not in quotes.
fn expression_length(text: &str) -> Option<usize> {
    let mut quote = None;
    text.bytes().position(|byte| {
        match quote {
            None if matches!(byte, b'"' | b'\'') => quote = Some(byte),
            Some(open) if open == byte => quote = None,
            _ => {}
        }
        byte == b'}' && quote.is_none()
    })
}

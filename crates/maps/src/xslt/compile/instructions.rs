//! The content of templates.

use std::sync::Arc;

use xpath::{Axis, Expr, Kind, QName};

use super::modules::Element;
use super::{Compiler, vocabulary};
use crate::xslt::XSLT;
use crate::xslt::model::{Binding, Body, ComputedName, Instruction, Key, Level, Literal, Numbering, Sort, Source};
use crate::{Error, Result, fail};

impl Compiler {
    /// `skipped` are the XSLT elements that the parent has dealt with.
    pub fn body(&mut self, parent: &Element, skipped: &[&str]) -> Result<Body> {
        let keeps_space = parent.inherited("space").is_some_and(|space| space.as_str() == "preserve");
        let (outer, mut body, mut text) = (self.locals.len(), Body::new(), String::new());
        // A stylesheet's comments are not there, so the text on both sides of one is a single node.
        for child in parent.children().map(Some).chain([None]) {
            if let Some(other) = child.as_ref().filter(|child| child.kind() != Kind::Element) {
                text.extend((other.kind() == Kind::Text).then(|| other.as_str()));
                continue;
            }
            let element = child.map(|child| parent.beside(child));
            let is_skipped = element.as_ref().and_then(Element::xsl_name).is_some_and(|it| skipped.contains(&it));
            if !text.trim_ascii().is_empty() || keeps_space && !text.is_empty() && !is_skipped {
                let value = Expr::Literal(text.as_str().into());
                body.push((parent.place(), Instruction::Text { value, is_unescaped: false }));
            }
            text.clear();
            if let Some(element) = element.filter(|_| !is_skipped) {
                body.extend(element.locate(self.instruction(&element))?.map(|it| (element.place(), it)));
            }
        }
        self.locals.truncate(outer);
        Ok(body)
    }

    fn instruction(&mut self, element: &Element) -> Result<Option<Instruction>> {
        vocabulary::check_attributes(element)?;
        let Some(name) = element.xsl_name() else {
            if !element.listed_namespaces("extension-element-prefixes")?.contains(&element.name().namespace) {
                return self.literal(element).map(Some);
            }
            let error = Error::unsupported(format!("it uses the extension element {}", element.name()));
            return self.fallback(element, error).map(Some);
        };
        let is_unescaped = element.flag("disable-output-escaping")?.unwrap_or(false);
        Ok(Some(match name {
            "apply-imports" => Instruction::ApplyImports,
            "apply-templates" => {
                only(element, &["sort", "with-param"])?;
                let (select, mode) = (self.optional_expression(element, "select")?, self.mode_of(element)?);
                let (sorts, arguments) = (self.sorts(element)?, self.arguments(element)?);
                Instruction::ApplyTemplates { select, mode, sorts, arguments }
            }
            "attribute" => {
                Instruction::Attribute { name: self.computed_name(element)?, body: self.body(element, &[])? }
            }
            "call-template" => {
                only(element, &["with-param"])?;
                let wanted = element.key("name")?;
                let Some(&name) = self.named.get(&wanted) else { fail!("there is no template named '{wanted}'") };
                Instruction::CallTemplate { name, arguments: self.arguments(element)? }
            }
            "choose" => {
                only(element, &["when", "otherwise"])?;
                Instruction::Choose(element.elements().map(|it| it.locate(self.branch(&it))).collect::<Result<_>>()?)
            }
            "comment" => Instruction::Comment(self.body(element, &[])?),
            "copy" => Instruction::Copy { sets: self.used_sets(element)?, body: self.body(element, &[])? },
            "copy-of" => Instruction::CopyOf(self.expression(element, "select")?),
            "element" => {
                let (name, sets) = (self.computed_name(element)?, self.used_sets(element)?);
                Instruction::Element { name, sets, body: self.body(element, &[])? }
            }
            "for-each" => {
                let (select, sorts) = (self.expression(element, "select")?, self.sorts(element)?);
                Instruction::ForEach { select, sorts, body: self.body(element, &["sort"])? }
            }
            "if" => Instruction::Choose(vec![self.branch(element)?]),
            "message" if element.flag("terminate")? == Some(true) => Instruction::Terminate(self.body(element, &[])?),
            "message" | "fallback" => return Ok(None),
            "number" => Instruction::Number(Box::new(self.numbering(element)?)),
            "processing-instruction" => {
                let name = self.pieces(element, &element.required("name")?)?;
                Instruction::Directive { name, body: self.body(element, &[])? }
            }
            "text" => {
                only(element, &[])?;
                Instruction::Text { value: Expr::Literal(element.text()), is_unescaped }
            }
            "value-of" => Instruction::Text { value: self.expression(element, "select")?, is_unescaped },
            "variable" => {
                let Binding { name, value } = self.binding(element)?;
                self.locals.push(name);
                Instruction::Variable(value)
            }
            _ => self.fallback(element, vocabulary::misplaced(element))?,
        }))
    }

    /// What stands in for an instruction that Millrace lacks.
    fn fallback(&mut self, element: &Element, error: Error) -> Result<Instruction> {
        let mut fallbacks = element.elements().filter(|child| child.xsl_name() == Some("fallback")).peekable();
        if fallbacks.peek().is_none() {
            let may_avoid = element.module.is_forwards_compatible || element.module.tests_availability;
            return if may_avoid { Ok(Instruction::Fail(error)) } else { Err(error) };
        }
        let block = |it: Element| Ok((it.place(), Instruction::Choose(vec![(None, self.body(&it, &[])?)])));
        Ok(Instruction::Choose(vec![(None, fallbacks.map(block).collect::<Result<_>>()?)]))
    }

    pub fn literal(&mut self, element: &Element) -> Result<Instruction> {
        let mut excluded = element.listed_namespaces("exclude-result-prefixes")?;
        excluded.extend(element.listed_namespaces("extension-element-prefixes")?);
        let prefixes = element.prefixes();
        let kept = prefixes.0.iter().filter(|(prefix, uri)| prefix != "xml" && uri != XSLT && !excluded.contains(uri));
        let namespaces = kept.map(|own| self.aliases.get(&own.1).unwrap_or(own).clone()).collect();
        let mut attributes = Vec::new();
        for attribute in element.along(Axis::Attribute).filter(|attribute| attribute.name().namespace != XSLT) {
            let name = attribute.shared_name();
            let name = if name.namespace.is_empty() { name } else { self.aliased(name) };
            attributes.push((name, self.pieces(element, attribute.as_str())?));
        }
        let (name, sets) = (self.aliased(element.shared_name()), self.used_sets(element)?);
        let literal = Literal { name, namespaces, sets, attributes, body: self.body(element, &[])? };
        Ok(Instruction::Literal(Box::new(literal)))
    }

    fn aliased(&self, name: Arc<QName>) -> Arc<QName> {
        self.aliases.get(&name.namespace).map(|(prefix, uri)| QName::new(prefix, &name.local, uri)).unwrap_or(name)
    }

    pub fn used_sets(&self, element: &Element) -> Result<Vec<Key>> {
        let known = |name: &str| match element.prefixes().key(name)? {
            key if self.attribute_sets.contains(&key) => Ok(key),
            _ => fail!("there is no attribute set named '{name}'"),
        };
        element.control("use-attribute-sets").split_ascii_whitespace().map(known).collect()
    }

    pub fn binding(&mut self, element: &Element) -> Result<Binding> {
        let mut compile = || {
            vocabulary::check_attributes(element)?;
            let is_empty = element.elements().next().is_none();
            let value = match (self.optional_expression(element, "select")?, self.body(element, &[])?) {
                (None, body) if body.is_empty() && is_empty => Source::Select(Expr::Literal(Default::default())),
                (None, body) => Source::Content(body),
                (Some(select), _) if is_empty && element.as_str().trim_ascii().is_empty() => Source::Select(select),
                (Some(_), _) => fail!("{} can't have both 'select' and content", element.name()),
            };
            Ok(Binding { name: element.key("name")?, value })
        };
        element.locate(compile())
    }

    fn arguments(&mut self, element: &Element) -> Result<Vec<Binding>> {
        element.elements().filter(|it| it.xsl_name() == Some("with-param")).map(|it| self.binding(&it)).collect()
    }

    fn branch(&mut self, element: &Element) -> Result<(Option<Expr>, Body)> {
        let test = (element.xsl_name() != Some("otherwise")).then(|| self.expression(element, "test")).transpose()?;
        Ok((test, self.body(element, &[])?))
    }

    fn computed_name(&mut self, element: &Element) -> Result<ComputedName> {
        let namespace = element.get("namespace").map(|text| self.pieces(element, &text)).transpose()?;
        let name = self.pieces(element, &element.required("name")?)?;
        Ok(ComputedName { name, namespace, prefixes: element.prefixes() })
    }

    fn sorts(&mut self, element: &Element) -> Result<Vec<Sort>> {
        let mut sort = |sort: &Element| {
            vocabulary::check_attributes(sort)?;
            Ok(Sort {
                select: self.optional_expression(sort, "select")?.unwrap_or(Expr::Context),
                data_type: self.attribute_pieces(sort, "data-type")?,
                order: self.attribute_pieces(sort, "order")?,
                case_order: self.attribute_pieces(sort, "case-order")?,
                language: self.attribute_pieces(sort, "lang")?,
            })
        };
        element.elements().filter(|it| it.xsl_name() == Some("sort")).map(|it| it.locate(sort(&it))).collect()
    }

    fn numbering(&mut self, element: &Element) -> Result<Numbering> {
        let references = self.references;
        Ok(Numbering {
            level: match element.get("level").as_deref() {
                None | Some("single") => Level::Single,
                Some("multiple") => Level::Multiple,
                Some("any") => Level::Any,
                Some(other) => fail!("'level' must be 'single', 'multiple' or 'any', not '{other:.40}'"),
            },
            count: self.patterns(element, "count")?,
            from: self.patterns(element, "from")?,
            reads_variables: self.references > references,
            value: self.optional_expression(element, "value")?,
            format: self.attribute_pieces(element, "format")?,
            letter_value: self.attribute_pieces(element, "letter-value")?,
            grouping_separator: self.attribute_pieces(element, "grouping-separator")?,
            grouping_size: self.attribute_pieces(element, "grouping-size")?,
        })
    }
}

/// Checks that it holds no elements but these of XSLT's.
fn only(parent: &Element, allowed: &[&str]) -> Result {
    let stranger = parent.elements().find(|child| !child.xsl_name().is_some_and(|name| allowed.contains(&name)));
    stranger
        .map_or(Ok(()), |it| it.locate(Err(Error::new(format!("{} is not allowed in {}", it.name(), parent.name())))))
}

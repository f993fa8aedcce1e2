//! The declarations that hold no expression, and that templates may depend on.

use encoding_rs::Encoding;

use super::modules::Element;
use super::{Compiler, vocabulary};
use crate::xslt::Method;
use crate::xslt::decimal::Symbols;
use crate::xslt::model::{Space, key, split_name};
use crate::xslt::output::Charset;
use crate::{Error, Result, fail};

impl Compiler {
    pub fn setting(&mut self, element: &Element, precedence: usize) -> Result {
        vocabulary::check_attributes(element)?;
        match element.xsl_name() {
            Some("output") => self.output(element)?,
            Some("decimal-format") => self.decimal_format(element)?,
            Some(kind @ ("strip-space" | "preserve-space")) => {
                let prefixes = element.prefixes();
                for test in element.required("elements")?.split_ascii_whitespace() {
                    let (namespace, local) = match test.strip_suffix(":*") {
                        _ if test == "*" => (None, None),
                        Some(prefix) => (Some(prefixes.uri(prefix)?), None),
                        None => prefixes.expand(test).map(|(namespace, local)| (Some(namespace), Some(local)))?,
                    };
                    let (namespace, local) = (namespace.map(str::to_owned), local.map(str::to_owned));
                    self.sheet.spaces.push(Space { namespace, local, precedence, strips: kind == "strip-space" });
                }
            }
            Some("namespace-alias") => {
                let binding = |attribute| -> Result<_> {
                    let prefix = element.required(attribute)?.trim().replace("#default", "");
                    element.prefixes().uri(&prefix).map(|uri| (prefix.clone(), uri.to_owned()))
                };
                self.aliases.insert(binding("stylesheet-prefix")?.1, binding("result-prefix")?);
            }
            Some("attribute-set") => self.attribute_sets.push(element.key("name")?),
            Some("template" | "key" | "variable" | "param") => {}
            Some(_) if !element.module.is_forwards_compatible => return Err(vocabulary::misplaced(element)),
            // BizTalk's mapper leaves scripts that nothing calls, so only a call is refused.
            None if element.name().is(vocabulary::MSXSL, "script") => {
                self.scripts.push(element.prefixes().uri(element.required("implements-prefix")?.trim())?.to_owned());
            }
            _ => {}
        }
        Ok(())
    }

    /// A later declaration replaces what an earlier one said.
    fn output(&mut self, element: &Element) -> Result {
        let output = &mut self.sheet.output;
        match element.get("method").as_deref().map(str::trim) {
            Some("xml") => output.method = Some(Method::Xml),
            Some("html") => output.method = Some(Method::Html),
            Some("text") => output.method = Some(Method::Text),
            Some(other) if !other.contains(':') => {
                fail!("the output method must be 'xml', 'html' or 'text', not '{other:.40}'")
            }
            _ => {}
        }
        if let Some(label) = element.get("encoding") {
            let known = Encoding::for_label_no_replacement(label.as_bytes());
            let unknown = || Error::new(format!("the output encoding '{:.40}' is not known", label.as_str()));
            output.charset = Charset::new(&label, known.ok_or_else(unknown)?);
        }
        output.indents = element.flag("indent")?.or(output.indents);
        output.standalone = element.flag("standalone")?.or(output.standalone);
        output.omits_declaration = element.flag("omit-xml-declaration")?.unwrap_or(output.omits_declaration);
        for (attribute, text) in [
            ("doctype-public", &mut output.doctype_public),
            ("doctype-system", &mut output.doctype_system),
            ("media-type", &mut output.media_type),
        ] {
            *text = element.get(attribute).map(|given| given.to_string()).or(text.take());
        }
        for name in element.get("cdata-section-elements").unwrap_or_default().split_ascii_whitespace() {
            let (prefix, local) = split_name(name)?;
            output.cdata_elements.push(key(element.prefixes().uri(prefix)?, local));
        }
        Ok(())
    }

    fn decimal_format(&mut self, element: &Element) -> Result {
        let mut symbols = Symbols::default();
        for (attribute, symbol) in [
            ("decimal-separator", &mut symbols.point),
            ("grouping-separator", &mut symbols.group),
            ("minus-sign", &mut symbols.minus),
            ("percent", &mut symbols.percent),
            ("per-mille", &mut symbols.per_mille),
            ("zero-digit", &mut symbols.zero),
            ("digit", &mut symbols.digit),
            ("pattern-separator", &mut symbols.separator),
        ] {
            if let Some(text) = element.get(attribute) {
                *symbol = text.parse().map_err(|_| Error::new(format!("'{attribute}' must be one character")))?;
            }
        }
        for (attribute, word) in [("infinity", &mut symbols.infinity), ("NaN", &mut symbols.not_a_number)] {
            if let Some(text) = element.get(attribute) {
                *word = text.to_string();
            }
        }
        let name = element.get("name").map(|_| element.key("name")).transpose()?;
        self.sheet.decimal_formats.insert(name.unwrap_or_default(), symbols);
        Ok(())
    }
}

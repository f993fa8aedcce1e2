use std::sync::atomic::AtomicBool;

use maps::xslt::{Library, Output, Request, Stylesheet};
use maps::{Error, Limits};

static NEVER: AtomicBool = AtomicBool::new(false);

pub fn limits() -> Limits<'static> {
    Limits { max_output: 1 << 20, abandoned: &NEVER }
}

/// The first is the one that is run.
pub struct Files(pub Vec<(&'static str, String)>);

impl Library for Files {
    fn read(&self, name: &str) -> Result<String, String> {
        self.0.iter().find(|(known, _)| *known == name).map(|(_, text)| text.clone()).ok_or(format!("no '{name}'"))
    }
}

impl Files {
    pub fn of(declarations: &str) -> Self {
        Self(vec![("maps/main.xslt", stylesheet(declarations))])
    }

    pub fn and(mut self, name: &'static str, text: impl Into<String>) -> Self {
        self.0.push((name, text.into()));
        self
    }

    pub fn run(&self, content: &str) -> Result<Output, Error> {
        let format_date = |instant, format: &str, locale: &str| Ok(format!("{instant} {format} {locale}"));
        let content = &content.into();
        let request =
            Request { content, parameters: &[], library: self, format_date, prefers_text: false, limits: limits() };
        Stylesheet::compile(self.0[0].0, self)?.transform(&request)
    }

    /// Without the usual declaration.
    #[track_caller]
    pub fn text(&self, content: &str) -> String {
        let text = String::from_utf8(self.run(content).unwrap().bytes).unwrap();
        text.trim_start_matches(r#"<?xml version="1.0" encoding="utf-8"?>"#).to_owned()
    }
}

/// XSLT's prefix is `x`.
pub fn stylesheet(declarations: &str) -> String {
    format!(
        "<x:stylesheet version='1.0' xmlns:x='http://www.w3.org/1999/XSL/Transform' xmlns:p='urn:p' \
         xmlns:ms='urn:schemas-microsoft-com:xslt' xmlns:exsl='http://exslt.org/common' \
         exclude-result-prefixes='p ms exsl'>{declarations}</x:stylesheet>"
    )
}

pub fn at_root(body: &str) -> String {
    format!("<x:template match='/'>{body}</x:template>")
}

pub fn value_of(expression: &str) -> String {
    format!("<x:value-of select=\"{expression}\"/>")
}

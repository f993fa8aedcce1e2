use reqwest::RequestBuilder;
use reqwest::header::HeaderMap;
use serde_json::Value;

#[derive(Debug)]
pub struct Reply {
    pub status: u16,
    pub headers: HeaderMap,
    pub text: String,
}

pub trait Sendable {
    async fn reply(self) -> Reply;
}

impl Sendable for RequestBuilder {
    async fn reply(self) -> Reply {
        let response = self.send().await.expect("the server answers");
        let (status, headers) = (response.status().as_u16(), response.headers().clone());
        Reply { status, headers, text: response.text().await.expect("the whole body arrives") }
    }
}

impl Reply {
    #[track_caller]
    pub fn expect(self, status: u16) -> Self {
        assert_eq!(self.status, status, "{}", self.text);
        self
    }

    /// Gives the error's message.
    #[track_caller]
    pub fn expect_error(self, status: u16, code: &str) -> String {
        let error = &self.expect(status).json()["error"];
        assert_eq!(error["code"], code, "{error}");
        error["message"].as_str().expect("an error has a message").to_owned()
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.text).unwrap_or_else(|_| panic!("not JSON: {self:?}"))
    }

    #[track_caller]
    pub fn header(&self, name: &str) -> &str {
        let value = self.headers.get(name).unwrap_or_else(|| panic!("no {name} in {self:?}"));
        str::from_utf8(value.as_bytes()).expect("the header is text")
    }

    /// The name of the run that the request started.
    #[track_caller]
    pub fn run(&self) -> String {
        self.header(api::run::RUN_ID_HEADER).to_owned()
    }
}

//! The inputs of a `ServiceProvider` trigger or action.

use expr::{Failure, Value};
use wdl::connection::PROVIDER_SECTION;

use super::Call;

#[derive(Debug, Clone, Copy)]
pub struct ProviderCall<'a> {
    /// Such as `FileSystem`. Compare it and the operation without regard to case.
    pub provider: &'a str,
    pub operation: &'a str,
    pub connection_name: &'a str,
    pub parameters: Parameters<'a>,
}

/// An object whose keys match in any letter case, and whose flags and numbers may be written as text.
#[derive(Debug, Clone, Copy)]
pub struct Parameters<'a>(pub &'a Value);

impl<'a> ProviderCall<'a> {
    pub fn of(inputs: &'a Value) -> Self {
        let text = |name| inputs.get("serviceProviderConfiguration")?.get(name)?.as_str();
        let provider = text("serviceProviderId").and_then(|id| id.trim_end_matches('/').rsplit('/').next());
        Self {
            provider: provider.unwrap_or_default(),
            operation: text("operationId").unwrap_or_default(),
            connection_name: text("connectionName").unwrap_or_default(),
            parameters: Parameters(inputs.get("parameters").unwrap_or(&Value::Null)),
        }
    }

    /// The `parameterValues` of the connection that the call names.
    pub fn connection(&self, call: &'a Call) -> Result<Parameters<'a>, Failure> {
        call.connections.get(PROVIDER_SECTION, self.connection_name).map(Parameters::of_connection)
    }
}

impl<'a> Parameters<'a> {
    pub fn of_connection(connection: &'a Value) -> Self {
        Self(connection.get("parameterValues").unwrap_or(&Value::Null))
    }

    pub fn get(self, name: &str) -> Option<&'a Value> {
        self.0.get(name).filter(|value| !value.is_null())
    }

    pub fn required(self, name: &str) -> Result<&'a Value, Failure> {
        self.get(name).ok_or_else(|| invalid(name, "is required"))
    }

    /// Empty text counts as absent.
    pub fn text(self, name: &str) -> Option<String> {
        self.get(name).map(|value| value.to_text().into_owned()).filter(|text| !text.is_empty())
    }

    pub fn required_text(self, name: &str) -> Result<String, Failure> {
        self.text(name).ok_or_else(|| invalid(name, "is required"))
    }

    pub fn flag(self, name: &str) -> Result<Option<bool>, Failure> {
        self.parsed(name, "must be true or false")
    }

    pub fn count(self, name: &str) -> Result<Option<u64>, Failure> {
        self.parsed(name, "must be a whole number of 0 or more")
    }

    fn parsed<T: std::str::FromStr>(self, name: &str, rule: &str) -> Result<Option<T>, Failure> {
        let parse = |text: String| text.trim().to_ascii_lowercase().parse().map_err(|_| invalid(name, rule));
        self.text(name).map(parse).transpose()
    }
}

fn invalid(name: &str, rule: &str) -> Failure {
    Failure::bad_request("InvalidParameter", format!("The parameter '{name}' {rule}."))
}

//! Actions that need nothing from outside, and so end in the step that starts them.

use expr::secrecy::Secrets;
use expr::{Failure, Object, Value, content};
use wdl::Status;

use super::Sequencer;
use super::credentials::mask;
use super::ending::{Ending, Refusal};
use crate::connector::Reply;
use crate::record::{Fault, Payload, Place, ReplyTo};

/// The code of an action that didn't run, because an operator gave its result.
pub const RESULT_GIVEN: &str = "ResultGiven";

impl Sequencer {
    pub(super) fn compose(&self, place: &Place) -> Result<Ending, Refusal> {
        let action = &self.state.program().actions[place.action];
        let is_secured = action.settings.secure_inputs || action.settings.secure_outputs;
        let value = Some(self.scope(place).refer(&action.inputs)?.hidden_if(is_secured));
        Ok(Ending { inputs: value.clone(), outputs: value, ..Ending::new(Status::Succeeded, "OK") })
    }

    pub(super) fn data_operation(&self, place: &Place) -> Ending {
        let action = &self.state.program().actions[place.action];
        let result = action.data.as_ref().expect("every data operation is compiled").run(&self.scope(place));
        let is_secured = action.settings.secure_inputs || action.settings.secure_outputs;
        let secrecy = result.inputs_secrecy.hidden_if(is_secured);
        let ending = match result.outputs {
            Ok(outputs) => Ending::of_reply(
                Reply::succeeded(outputs),
                &result.secrets,
                result.outputs_secrecy.hidden_if(is_secured),
            ),
            Err(failure) => {
                Ending::of_refusal(Refusal(failure.into(), result.secrets), &action.name, secrecy.flattened())
            }
        };
        Ending { inputs: result.inputs.map(|value| Payload { value, secrecy }), ..ending }
    }

    pub(super) fn respond(&self, place: &Place) -> Result<Ending, Refusal> {
        if let Some(first) = &self.state.response {
            let first = &self.state.program().actions[first.place.action].name;
            let message = format!("The caller already has its answer from '{first}'.");
            return Err(Refusal::plain(Failure::new("ActionResponseAlreadyDefined", message)));
        }
        let inputs = self.inputs(place)?;
        let invalid = |message: String| Refusal::new(Failure::bad_request("InvalidResponse", message), &inputs);
        let given = |name: &str| inputs.value.get(name).filter(|value| !value.is_null());
        let status =
            given("statusCode").map_or(Some(200), Value::to_whole_number).and_then(|code| code.try_into().ok());
        let status: u16 = status
            .filter(|status| matches!(status, 200..300 | 400..600))
            .ok_or_else(|| invalid("Its 'statusCode' must be in the 200s, 400s or 500s.".to_owned()))?;
        let mut outputs = Object::with_capacity(3);
        outputs.insert("statusCode", Value::Integer(status.into()));
        if let Some(headers) = given("headers") {
            check_headers(headers).map_err(invalid)?;
            outputs.insert("headers", headers.clone());
        }
        if let Some(body) = given("body") {
            if !matches!(self.state.start.reply_to, ReplyTo::Parent(_)) {
                check_charset(body, given("headers"))
                    .map_err(|error| invalid(format!("Its body can't be sent: {error}.")))?;
            }
            outputs.insert("body", body.clone());
        }

        let secrecy = self.outputs_secrecy(place, inputs.secrecy.clone());
        let code = if self.caller_waits { content::status_name(status) } else { "NoCallerWaiting".to_owned() };
        Ok(Ending {
            inputs: Some(Payload { secrecy: secrecy.clone(), ..inputs }),
            outputs: Some(Payload { value: outputs.into(), secrecy }),
            ..Ending::new(Status::Succeeded, code)
        })
    }

    pub(super) fn terminate(&self, place: &Place) -> Result<Ending, Refusal> {
        let inputs = self.inputs(place)?;
        if run_status(&inputs.value).is_none() {
            let message = "Its 'runStatus' must be Succeeded, Failed or Cancelled.";
            return Err(Refusal::plain(Failure::bad_request("InvalidTemplate", message)));
        }
        Ok(Ending { inputs: Some(inputs), ..Ending::quiet() })
    }

    pub(super) fn given_result(&self, place: &Place, result: &Payload) -> Ending {
        let outputs =
            Payload { value: result.value.clone(), secrecy: self.outputs_secrecy(place, result.secrecy.clone()) };
        Ending { outputs: Some(outputs), ..Ending::new(Status::Succeeded, RESULT_GIVEN) }
    }

    pub(super) fn static_result(&self, place: &Place, result: &serde_json::Value) -> Result<Ending, Refusal> {
        let inputs = self.inputs(place)?;
        let result = Value::from(result);
        let status = result.get("status").and_then(Value::as_str).and_then(Status::parse).filter(|s| s.is_final());
        let mut outputs = result.get("outputs").cloned();
        let named = outputs.as_ref().and_then(|outputs| outputs.get("statusCode")?.as_str().map(str::to_owned));
        if let (Some(Value::Object(outputs)), Some(number)) =
            (&mut outputs, named.as_deref().and_then(content::status_code))
        {
            std::sync::Arc::make_mut(outputs).set("statusCode", Value::Integer(number.into()));
        }
        let code = result.get("code").and_then(Value::as_str).or(named.as_deref()).unwrap_or("OK");
        let error = result.get("error").map(fault_from);
        let reply =
            Reply { status: status.unwrap_or(Status::Succeeded), code: code.into(), outputs, error, in_doubt: false };
        let secrecy = self.outputs_secrecy(place, Default::default());
        Ok(Ending { inputs: Some(mask(&inputs).0), ..Ending::of_reply(reply, &Secrets::default(), secrecy) })
    }
}

pub fn run_status(inputs: &Value) -> Option<Status> {
    let status = Status::parse(inputs.get("runStatus")?.as_str()?)?;
    matches!(status, Status::Succeeded | Status::Failed | Status::Cancelled).then_some(status)
}

/// Reads `{code, message}`, either of which may be missing or not a string.
pub fn fault_from(error: &Value) -> Fault {
    let text = |name: &str| error.get(name).map(|value| value.to_text().into()).unwrap_or_default();
    Fault { code: text("code"), message: text("message") }
}

/// A header that can't be sent fails the action, rather than going missing.
fn check_headers(headers: &Value) -> Result<(), String> {
    let headers = headers.as_object().ok_or("Its 'headers' must be an object.")?;
    for (name, value) in headers.iter() {
        let is_token = |letter: u8| letter.is_ascii_alphanumeric() || b"!#$%&'*+-.^_`|~".contains(&letter);
        if name.is_empty() || !name.bytes().all(is_token) {
            return Err(format!("'{name}' can't be the name of a header."));
        }
        if value.to_text().bytes().any(|letter| letter.is_ascii_control() && letter != b'\t') {
            return Err(format!("The value of the header '{name}' has a line break or another control character."));
        }
    }
    Ok(())
}

/// A Response that names a charset must not pass as a success when its body can't be encoded in that.
fn check_charset(body: &Value, headers: Option<&Value>) -> Result<(), content::ContentError> {
    let content_type = headers.and_then(|headers| headers.get("Content-Type")?.as_str());
    let charset = content_type.and_then(|content_type| content::parameter(content_type, "charset"));
    if charset.is_some_and(|charset| !charset.eq_ignore_ascii_case("utf-8")) && expr::effort::spend(body.size()).is_ok()
    {
        content::encode(body, content_type)?;
    }
    Ok(())
}

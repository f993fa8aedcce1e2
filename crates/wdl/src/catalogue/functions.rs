use FunctionCategory::{Collections, Conversion, Dates, Logic, Math, Objects, Text, Uris, Workflow, Xml};
use Subject::{Action, Container, Item, LoopIndex, LoopItem, Parameter, Trigger, Variable};

/// A function of the expression language.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Function {
    pub name: &'static str,
    pub aliases: &'static [&'static str],
    /// `?` marks an optional argument, and `...` any number more.
    pub signature: &'static str,
    pub min_arguments: usize,
    pub max_arguments: Option<usize>,
    pub category: FunctionCategory,
    pub help: &'static str,
    /// The part of the workflow that it reads.
    pub subject: Option<Subject>,
    /// Arguments after the first may go unevaluated.
    pub is_lazy: bool,
    /// Each call may give another result.
    pub is_random: bool,
    pub runnable: bool,
}

/// All but `Trigger` and `Item` are named by the first argument.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Subject {
    Trigger,
    Item,
    Action,
    Container,
    LoopItem,
    LoopIndex,
    Variable,
    Parameter,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum FunctionCategory {
    Workflow,
    Text,
    Collections,
    Logic,
    Math,
    Conversion,
    Uris,
    Objects,
    Xml,
    Dates,
}

/// The function with this name or alias, in any letter case.
pub fn function(name: &str) -> Option<&'static Function> {
    let is_name = |own: &&str| own.eq_ignore_ascii_case(name);
    FUNCTIONS.iter().find(|function| is_name(&function.name) || function.aliases.iter().any(is_name))
}

impl FunctionCategory {
    pub fn label(self) -> &'static str {
        match self {
            Workflow => "Workflow",
            Text => "Text",
            Collections => "Collections",
            Logic => "Logic",
            Math => "Math",
            Conversion => "Conversion",
            Uris => "URIs",
            Objects => "Objects",
            Xml => "XML",
            Dates => "Dates and times",
        }
    }

    /// The name and the arity are read off the signature, so they can't disagree with it.
    const fn has(self, signature: &'static str, help: &'static str) -> Function {
        let (mut index, mut name_length, mut arguments, mut optional, mut repeats) = (0, 0, 0, 0, false);
        while index < signature.len() {
            match signature.as_bytes()[index] {
                b'(' => name_length = index,
                b')' if index == name_length + 1 => {}
                b',' | b')' => arguments += 1,
                b'?' => optional += 1,
                b'.' => repeats = true,
                _ => {}
            }
            index += 1;
        }
        Function {
            name: signature.split_at(name_length).0,
            aliases: &[],
            signature,
            min_arguments: arguments - optional - repeats as usize,
            max_arguments: if repeats { None } else { Some(arguments) },
            category: self,
            help,
            subject: None,
            is_lazy: false,
            is_random: false,
            runnable: true,
        }
    }
}

impl Function {
    pub fn takes(&self, arguments: usize) -> bool {
        arguments >= self.min_arguments && self.max_arguments.is_none_or(|most| arguments <= most)
    }

    const fn alias(self, aliases: &'static [&'static str]) -> Self {
        Self { aliases, ..self }
    }

    const fn reads(self, subject: Subject) -> Self {
        Self { subject: Some(subject), ..self }
    }

    const fn lazy(self) -> Self {
        Self { is_lazy: true, ..self }
    }

    const fn random(self) -> Self {
        Self { is_random: true, ..self }
    }

    const fn not_runnable(self) -> Self {
        Self { runnable: false, ..self }
    }
}

/// Grouped by category.
pub static FUNCTIONS: &[Function] = &[
    Workflow
        .has("trigger()", "The trigger's record: name, outputs, times and status.")
        .reads(Trigger)
        .alias(&["triggers"]),
    Workflow.has("triggerOutputs()", "The trigger's outputs.").reads(Trigger),
    Workflow.has("triggerBody()", "The body of the trigger's outputs, or null.").reads(Trigger),
    Workflow.has("triggerFormDataValue(key)", "The one form field of the trigger with this key.").reads(Trigger),
    Workflow.has("triggerFormDataMultiValues(key)", "Every form field of the trigger with this key.").reads(Trigger),
    Workflow
        .has("triggerMultipartBody(index)", "The body of one part of the trigger's, counted from 0.")
        .reads(Trigger),
    Workflow.has("actions(action)", "An action's record: inputs, outputs, status and error.").reads(Action),
    Workflow.has("outputs(action)", "An action's outputs.").reads(Action).alias(&["actionOutputs"]),
    Workflow.has("body(action)", "The body of an action's outputs.").reads(Action).alias(&["actionBody"]),
    Workflow.has("formDataValue(action, key)", "The one form field of an action with this key.").reads(Action),
    Workflow.has("formDataMultiValues(action, key)", "Every form field of an action with this key.").reads(Action),
    Workflow.has("multipartBody(action, index)", "The body of one part of an action's, counted from 0.").reads(Action),
    Workflow.has("action()", "The current action's record, in tracked properties and `unsubscribe`."),
    Workflow.has("result(scope)", "The records of the actions directly inside a container.").reads(Container),
    Workflow.has("item()", "The current item of the innermost For each, Select, Query or Table.").reads(Item),
    Workflow.has("items(loop)", "The current item of the named For each.").reads(LoopItem),
    Workflow.has("iterationIndexes(loop)", "The current pass of the named loop, from 0.").reads(LoopIndex),
    Workflow.has("variables(name)", "A variable's value.").reads(Variable),
    Workflow.has("parameters(name)", "A parameter's value.").reads(Parameter),
    Workflow.has("appsetting(name)", "An app setting, as text."),
    Workflow.has("workflow()", "The workflow's name and id, and the run's under `run`."),
    Workflow.has("listCallbackUrl()", "The signed address that calls back the current webhook."),
    Workflow.has("agentParameters(name)", "What an agent passed to the current tool.").not_runnable(),
    Text.has("concat(value, ...)", "The text of each value, joined. Null adds nothing."),
    Text.has("substring(text, start, length?)", "Part of a text. Fails if it runs past the end."),
    Text.has("slice(text, start, end?)", "The text up to `end`. Negative positions count from the end."),
    Text.has("replace(text, old, new)", "Replaces every `old`, matching letter case."),
    Text.has("split(text, separator)", "The parts between separators, empty ones included."),
    Text.has("indexOf(text, search)", "The first position of `search` in any case, or -1."),
    Text.has("lastIndexOf(text, search)", "The last position of `search` in any case, or -1."),
    Text.has("nthIndexOf(text, search, n)", "The position of the n-th match. A negative `n` counts from the end."),
    Text.has("startsWith(text, search)", "Whether the text begins so, in any case."),
    Text.has("endsWith(text, search)", "Whether the text ends so, in any case."),
    Text.has("toLower(text)", "The text in lower case."),
    Text.has("toUpper(text)", "The text in upper case."),
    Text.has("trim(text)", "The text without white space at either end."),
    Text.has("trimByteOrderMark(value)", "Text or content without its byte order mark."),
    Text.has("guid(format?)", "A random id, in format D, N, B, P or X.").random(),
    Text.has("isInt(text)", "Whether the text reads as an integer."),
    Text.has("isFloat(text, locale?)", "Whether the text reads as a number."),
    Text.has("formatNumber(number, format, locale?)", "A number in a .NET numeric format."),
    Text.has("utf8Length(text)", "The size of a text in UTF-8."),
    Text.has("utf16Length(text)", "The size of a text in UTF-16."),
    Collections.has("length(collection)", "The number of items, or of UTF-16 units in a text."),
    Collections.has("empty(collection)", "Whether a text, array or object is empty or null."),
    Collections.has("contains(collection, value)", "Whether it has this substring, item or key, matching case."),
    Collections.has("first(collection)", "The first item or character; null for an empty array."),
    Collections.has("last(collection)", "The last item or character; null for an empty array."),
    Collections.has("take(collection, count)", "The first items or characters."),
    Collections.has("skip(collection, count)", "All but the first items or characters."),
    Collections.has("chunk(collection, size)", "Pieces of this size; the last may be shorter."),
    Collections.has("join(array, separator)", "The text of each item, with separators between."),
    Collections.has("union(collection, collection, ...)", "The distinct items of arrays, or the members of objects."),
    Collections.has("intersection(collection, collection, ...)", "The items or members that all of them have."),
    Collections.has("sort(array, key?)", "The items in ascending order, by a property if one is named."),
    Collections.has("reverse(array)", "The items, last first."),
    Collections.has("array(value)", "An array of this one value."),
    Collections.has("createArray(value, ...)", "An array of these values."),
    Collections.has("range(start, count)", "Up to 100,000 consecutive integers."),
    Logic.has("equals(left, right)", "Whether two values are the same throughout, matching case."),
    Logic.has("strongEquals(value, value, ...)", "Whether all are equal. Fails if their types differ."),
    Logic.has("greater(left, right)", "Whether the first number or text is the greater."),
    Logic.has("greaterOrEquals(left, right)", "Whether the first number or text is at least the second."),
    Logic.has("less(left, right)", "Whether the first number or text is the lesser."),
    Logic.has("lessOrEquals(left, right)", "Whether the first number or text is at most the second."),
    Logic.has("and(condition, ...)", "Whether all hold. Stops at the first that doesn't.").lazy(),
    Logic.has("or(condition, ...)", "Whether any holds. Stops at the first that does.").lazy(),
    Logic.has("not(condition)", "The opposite."),
    Logic.has("if(condition, then, otherwise)", "One of two values. The other is not evaluated.").lazy(),
    Logic.has("coalesce(value, ...)", "The first value that is not null.").lazy(),
    Math.has("add(left, right)", "The sum."),
    Math.has("sub(left, right)", "The difference."),
    Math.has("mul(left, right)", "The product."),
    Math.has("div(dividend, divisor)", "The quotient. Of two integers, it is cut toward zero."),
    Math.has("mod(dividend, divisor)", "The remainder, with the sign of the dividend."),
    Math.has("pow(base, exponent)", "The power, as a float."),
    Math.has("min(number, ...)", "The least of some numbers, or of one array of them."),
    Math.has("max(number, ...)", "The greatest of some numbers, or of one array of them."),
    Math.has("rand(low, high)", "A random integer from `low`, below `high`.").random(),
    Conversion.has("string(value)", "Any value as text."),
    Conversion.has("int(value)", "A whole number from a number or text. It never rounds."),
    Conversion.has("float(value, locale?)", "A floating-point number."),
    Conversion.has("decimal(value)", "An exact decimal number of up to 28 digits."),
    Conversion.has("bool(value)", "A boolean from a number, or from 'true' or 'false'."),
    Conversion.has("json(value)", "The value that JSON text, content or XML stands for.").alias(&["parse"]),
    Conversion.has("base64(value)", "Text or content in base64.").alias(&["encodeBase64"]),
    Conversion.has("base64ToString(base64)", "The UTF-8 text that base64 holds.").alias(&["decodeBase64"]),
    Conversion.has("base64ToJson(base64)", "The JSON value that base64 holds."),
    Conversion.has("base64ToBinary(base64)", "The content that base64 holds."),
    Conversion.has("binary(value)", "A value as binary content."),
    Conversion.has("dataUri(value)", "A value as a data URI."),
    Conversion.has("dataUriToString(uri)", "The text in a data URI."),
    Conversion.has("dataUriToBinary(uri)", "The content in a data URI."),
    Conversion.has("decodeDataUri(uri)", "The text or content in a data URI, by its media type."),
    Uris.has("uriComponent(value, ...)", "The text of the values, joined and percent-encoded.")
        .alias(&["encodeUriComponent"]),
    Uris.has("uriComponentToString(text)", "The text, percent-decoded. A plus becomes a space.")
        .alias(&["decodeUriComponent"]),
    Uris.has("uriComponentToBinary(text)", "The percent-decoded bytes, as content."),
    Uris.has("uriScheme(uri)", "The scheme of an absolute URI."),
    Uris.has("uriHost(uri)", "Its host."),
    Uris.has("uriPort(uri)", "Its port, or the scheme's usual one."),
    Uris.has("uriPath(uri)", "Its path."),
    Uris.has("uriQuery(uri)", "Its query, with the question mark."),
    Uris.has("uriPathAndQuery(uri)", "Its path and query."),
    Objects.has("addProperty(object, key, value)", "A copy with a new member. Fails if the key is taken."),
    Objects.has("setProperty(object, key, value)", "A copy with a member added or replaced."),
    Objects.has("removeProperty(object, key)", "A copy without this member."),
    Objects.has("mergeObjects(first, second)", "Both merged at every depth. The second wins."),
    Xml.has("xml(value)", "XML content from text, or from an object with one root key."),
    Xml.has("xpath(xml, path)", "The result of an XPath 1.0 expression. Nodes come as an array."),
    Xml.has("encodeXmlName(text)", "The text as a legal XML name."),
    Xml.has("decodeXmlName(name)", "The text that an encoded XML name stands for."),
    Xml.has("encodeXmlValue(text)", "The text with XML's special characters escaped."),
    Xml.has("decodeXmlValue(text)", "The text with XML's escapes resolved."),
    Dates.has("utcNow(format?)", "The time now."),
    Dates.has("addSeconds(timestamp, count, format?)", "The time some seconds later."),
    Dates.has("addMinutes(timestamp, count, format?)", "The time some minutes later."),
    Dates.has("addHours(timestamp, count, format?)", "The time some hours later."),
    Dates.has("addDays(timestamp, count, format?)", "The time some days later."),
    Dates.has("addToTime(timestamp, count, unit, format?)", "The time some units, Second to Year, later."),
    Dates.has("subtractFromTime(timestamp, count, unit, format?)", "The time some units earlier."),
    Dates.has("getFutureTime(count, unit, format?)", "The time some units from now."),
    Dates.has("getPastTime(count, unit, format?)", "The time some units ago."),
    Dates.has("startOfHour(timestamp, format?)", "When its hour began."),
    Dates.has("startOfDay(timestamp, format?)", "When its day began."),
    Dates.has("startOfMonth(timestamp, format?)", "When its month began."),
    Dates.has("dayOfWeek(timestamp)", "The day of the week; Sunday is 0."),
    Dates.has("dayOfMonth(timestamp)", "The day of the month."),
    Dates.has("dayOfYear(timestamp)", "The day of the year."),
    Dates.has("ticks(timestamp)", "Units of 100 ns since the year 1 began."),
    Dates.has("dateDifference(start, end)", "The time between two, as `d.hh:mm:ss`."),
    Dates.has("formatTimeSpan(span, format, locale?)", "A length of time in a .NET format."),
    Dates.has("formatDateTime(timestamp, format?, locale?)", "A time in a .NET date format."),
    Dates.has("parseDateTime(text, locale?, format?)", "The ISO 8601 form of a time written another way."),
    Dates.has("convertFromUtc(timestamp, zone, format?)", "A UTC time on the clock of a Windows zone."),
    Dates.has("convertToUtc(timestamp, zone, format?)", "A time on a zone's clock, in UTC."),
    Dates.has("convertTimeZone(timestamp, from, to, format?)", "A time on one zone's clock, on another's."),
];

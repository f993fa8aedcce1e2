mod liquid;
mod support;
mod xslt_errors;
mod xslt_language;
mod xslt_output;

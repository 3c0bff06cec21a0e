//! What a failed request means, in words that hold no secret.
//!
//! A server's answer can quote the request's key and session token, and an address can hold a password. So a message has
//! only the status, the error's code, or the system's own cause.

use std::io::{self, ErrorKind};

use object_store::Error;

/// The library does not give the status as a value.
fn status(text: &str) -> Option<u16> {
    text.split_once("status code: ")?.1.get(..3)?.parse().ok()
}

fn code(text: &str) -> Option<&str> {
    let code = text.split_once("<Code>")?.1.split_once("</Code>")?.0;
    code.bytes().all(|byte| byte.is_ascii_alphanumeric()).then_some(code)
}

const REDIRECTED: &str = "redirect without LOCATION";

/// Whether the same request may succeed later.
pub(super) fn may_pass(error: &Error) -> bool {
    let text = error.to_string();
    match status(&text) {
        // 409 means that conditional writes have met, and none has won.
        Some(408 | 409 | 429 | 500 | 502..) => true,
        Some(_) => code(&text) == Some("RequestTimeout"),
        None => matches!(error, Error::Generic { .. }) && !text.contains(REDIRECTED),
    }
}

/// A missing object is `NotFound`, a condition that does not hold `AlreadyExists`, and all else `Other`.
pub(super) fn to_io(error: Error) -> io::Error {
    let text = error.to_string();
    let code = code(&text);
    let words = match (&error, status(&text)) {
        _ if code == Some("NoSuchBucket") => "there is no such bucket".to_owned(),
        (Error::NotFound { .. }, _) => return io::Error::new(ErrorKind::NotFound, "there is no such object"),
        (Error::Precondition { .. } | Error::AlreadyExists { .. }, _) if !may_pass(&error) => {
            return io::Error::new(ErrorKind::AlreadyExists, "another run has written it meanwhile");
        }
        (_, Some(401 | 403)) => format!(
            "the server refuses access ({}): check AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and what they may do",
            code.unwrap_or("403")
        ),
        _ if text.contains(REDIRECTED) || code == Some("AuthorizationHeaderMalformed") => {
            "the bucket is in another region: set AWS_REGION".to_owned()
        }
        (_, Some(status)) => format!("the server answers {status} {}", code.unwrap_or_default()),
        (Error::InvalidPath { .. }, _) => "it holds an object whose name is no path".to_owned(),
        _ => {
            let first: &dyn std::error::Error = &error;
            let cause = std::iter::successors(Some(first), |error| error.source()).last().unwrap_or(first).to_string();
            let cause = if cause.contains("://") { "no answer" } else { &cause };
            format!("the request failed ({cause}): check the AWS_ variables and the network")
        }
    };
    io::Error::other(words)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn answer(status: &str, code: &str) -> Error {
        let body = format!("<Error><Code>{code}</Code><CanonicalRequest>token:hush</CanonicalRequest></Error>");
        let text = format!("GET https://name:hush@host/ - Server returned non-2xx status code: {status}: {body}");
        Error::Generic { store: "S3", source: text.into() }
    }

    #[test]
    fn throttling_is_waited_out_and_a_refusal_is_told_without_its_body() {
        assert!(may_pass(&answer("503 Service Unavailable", "SlowDown")));
        assert!(may_pass(&answer("400 Bad Request", "RequestTimeout")));
        let refusal = answer("403 Forbidden", "SignatureDoesNotMatch");
        assert!(!may_pass(&refusal));
        let words = to_io(refusal).to_string();
        assert!(words.contains("SignatureDoesNotMatch") && !words.contains("hush"), "{words}");
    }
}

//! What a call's headers ask for, and the headers that answer it.

use super::compression::{self, Encoding};
use http::{HeaderMap, HeaderValue, Method, Request, Response, StatusCode, header};
use std::time::Duration;
use tonic::Status;
use tonic::body::Body;

const CONTENT_TYPE: &str = "application/grpc";

/// The answer to a request that is not gRPC with protobuf. It has an HTTP error, since a client
/// that does not speak gRPC would take gRPC's 200 for success.
pub fn refuse_other_protocols<B>(request: &Request<B>) -> Option<Response<Body>> {
    let is_grpc = |value: &HeaderValue| {
        let media_type = value.as_bytes().split(|&byte| byte == b';').next().unwrap_or_default();
        let known = [CONTENT_TYPE, "application/grpc+proto"];
        known.iter().any(|known| media_type.trim_ascii().eq_ignore_ascii_case(known.as_bytes()))
    };
    let (code, cause) = if request.method() != Method::POST {
        (StatusCode::METHOD_NOT_ALLOWED, "this is a gRPC port, and a gRPC call is a POST")
    } else if !request.headers().get(header::CONTENT_TYPE).is_some_and(is_grpc) {
        (StatusCode::UNSUPPORTED_MEDIA_TYPE, "the content-type must be application/grpc")
    } else {
        return None;
    };
    let mut response = Status::internal(cause).into_http();
    *response.status_mut() = code;
    response.headers_mut().insert(header::ALLOW, HeaderValue::from_static("POST"));
    Some(response)
}

/// The response to a call that is refused before it begins.
pub fn status_response(status: Status) -> Response<Body> {
    let mut response = status.into_http();
    response.headers_mut().insert(compression::ACCEPT_ENCODING, compression::SUPPORTED);
    response
}

#[derive(Clone, Copy)]
pub struct CallOptions {
    /// The deadline of the whole call. tonic applies it only until the response's headers are sent.
    pub timeout: Option<Duration>,
    pub request_encoding: Option<Encoding>,
    pub response_encoding: Option<Encoding>,
}

impl CallOptions {
    pub fn parse(headers: &HeaderMap) -> Result<Self, Status> {
        let request_encoding = Encoding::of_request(headers)?;
        let response_encoding = request_encoding.filter(|encoding| encoding.is_accepted(headers));
        Ok(Self { timeout: timeout(headers), request_encoding, response_encoding })
    }

    /// The answer to a call that was accepted.
    pub fn response(&self, body: Body) -> Response<Body> {
        let mut response = Response::new(body);
        let headers = response.headers_mut();
        headers.insert(header::CONTENT_TYPE, HeaderValue::from_static(CONTENT_TYPE));
        headers.insert(compression::ACCEPT_ENCODING, compression::SUPPORTED);
        if let Some(encoding) = self.response_encoding {
            headers.insert(compression::ENCODING, HeaderValue::from_static(encoding.name()));
        }
        response
    }
}

fn timeout(headers: &HeaderMap) -> Option<Duration> {
    let text = headers.get("grpc-timeout")?.to_str().ok()?;
    let (count, unit) = text.split_at_checked(text.len().checked_sub(1)?)?;
    let unit = match unit {
        "H" => Duration::from_secs(3600),
        "M" => Duration::from_secs(60),
        "S" => Duration::from_secs(1),
        "m" => Duration::from_millis(1),
        "u" => Duration::from_micros(1),
        "n" => Duration::from_nanos(1),
        _ => return None,
    };
    unit.checked_mul(count.parse().ok()?)
}

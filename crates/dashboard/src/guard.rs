//! What every request to a page must pass, and the headers of every answer.

use axum::{
    extract::Request,
    http::{HeaderMap, HeaderName, HeaderValue, StatusCode, header},
    middleware::Next,
    response::{IntoResponse, Response},
};

const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
    form-action 'self'; base-uri 'none'; frame-ancestors 'none'";
const HEADERS: [(HeaderName, &str); 4] = [
    (header::CONTENT_SECURITY_POLICY, POLICY),
    (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    // With `no-referrer`, browsers would hide the origin of the dashboard's own forms.
    (header::REFERRER_POLICY, "same-origin"),
    (header::CACHE_CONTROL, "no-store"),
];

pub(crate) async fn guard(request: Request, next: Next) -> Response {
    let mut response = if request.method().is_safe() || is_same_origin(&request) {
        next.run(request).await
    } else {
        (StatusCode::FORBIDDEN, "Changes are accepted only from the dashboard's own pages.\n").into_response()
    };
    response.headers_mut().extend(HEADERS.map(|(name, value)| (name, HeaderValue::from_static(value))));
    response
}

/// Browsers send `Sec-Fetch-Site` over HTTPS and to loopback, and `Origin` with every POST. A request with neither
/// is from a program, which has nobody else's login to misuse.
fn is_same_origin(request: &Request) -> bool {
    let headers = request.headers();
    if let Some(site) = headers.get("sec-fetch-site") {
        return site == "same-origin";
    }
    if !headers.contains_key(header::ORIGIN) {
        return true;
    }
    let origin = text(headers, header::ORIGIN).and_then(|origin| origin.split_once("://"));
    origin.zip(host(request)).is_some_and(|((_, origin), host)| origin.eq_ignore_ascii_case(host))
}

/// With its port, if it has one.
pub(crate) fn host(request: &Request) -> Option<&str> {
    text(request.headers(), header::HOST).or_else(|| Some(request.uri().authority()?.as_str()))
}

pub(crate) fn text(headers: &HeaderMap, name: HeaderName) -> Option<&str> {
    headers.get(name)?.to_str().ok()
}

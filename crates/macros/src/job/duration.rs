use std::time::Duration;

use evenkeel_duration::ParseError;

/// Reads a duration of at least 1 ms.
pub(super) fn parse(text: &str) -> Result<Duration, String> {
    match evenkeel_duration::parse(text) {
        Ok(duration) if duration < Duration::from_millis(1) => Err(format!("{text:?} is less than the least, 1 ms")),
        read => read.map_err(|fault| format!("{text:?} {fault}")),
    }
}

/// Reads a timeout. `None` is no timeout.
pub(super) fn timeout(text: &str) -> Result<Option<Duration>, String> {
    match evenkeel_duration::parse(text) {
        _ if text.trim().eq_ignore_ascii_case("none") => Ok(None),
        Ok(Duration::ZERO) => Err("a timeout of zero would stop every attempt: for no timeout, write \"none\"".into()),
        Err(fault @ ParseError::Malformed) => Err(format!("{text:?} {fault}, or write \"none\"")),
        _ => parse(text).map(Some),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_timeout_is_a_duration_of_at_least_a_millisecond_or_none() {
        assert_eq!(timeout(" 1H 30Min"), Ok(Some(Duration::from_secs(5400))));
        assert_eq!(timeout("None"), Ok(None));
        for text in ["", "0", "0s", "999us", "10", "10M", "1y"] {
            assert!(timeout(text).is_err(), "{text}");
        }
    }
}

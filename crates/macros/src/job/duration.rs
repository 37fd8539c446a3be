use std::time::Duration;

const EXAMPLES: &str = r#"write it like "90s", "10m" or "1h 30m""#;

/// Reads a duration of at least 1 ms.
pub(super) fn parse(text: &str) -> Result<Duration, String> {
    match read(text) {
        Some(duration) if duration < Duration::from_millis(1) => Err(format!("{text:?} is less than the least, 1 ms")),
        Some(duration) => Ok(duration),
        None => Err(format!("{text:?} is not a duration: {EXAMPLES}")),
    }
}

/// Reads a timeout. `None` is no timeout.
pub(super) fn timeout(text: &str) -> Result<Option<Duration>, String> {
    match read(text) {
        Some(Duration::ZERO) => {
            Err("a timeout of zero would stop every attempt: for no timeout, write \"none\"".into())
        }
        Some(_) => parse(text).map(Some),
        None if text.trim().eq_ignore_ascii_case("none") => Ok(None),
        None => Err(format!("{text:?} is not a duration: {EXAMPLES}, or write \"none\"")),
    }
}

/// Reads a duration as people type it.
fn read(text: &str) -> Option<Duration> {
    // In lower case, or humantime would read "10M" as ten months.
    let spelling = text.trim().to_lowercase().replace("milliseconds", "ms").replace("millisecond", "ms");
    humantime::parse_duration(&spelling).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_what_people_type() {
        for (text, milliseconds) in [
            ("500ms", 500),
            ("500 Milliseconds", 500),
            ("90s", 90_000),
            (" 10m ", 600_000),
            ("10M", 600_000),
            ("1h30m", 5_400_000),
            ("1H 30Min", 5_400_000),
            ("1.5h", 5_400_000),
            ("2 hours", 7_200_000),
        ] {
            assert_eq!(timeout(text), Ok(Some(Duration::from_millis(milliseconds))), "{text}");
        }
        assert_eq!(timeout("None"), Ok(None));
    }

    #[test]
    fn refuses_the_rest() {
        for text in ["", "0", "0s", "10", "-5s", "soon", "5 parsecs", "99999999999999999999s"] {
            assert!(timeout(text).is_err(), "{text}");
        }
    }
}

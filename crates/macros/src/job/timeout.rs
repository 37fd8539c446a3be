use std::time::Duration;

/// Reads a timeout as people type it. `None` is no timeout.
pub(super) fn parse(text: &str) -> Result<Option<Duration>, String> {
    // In lower case, or humantime would read "10M" as ten months.
    let spelling = text.trim().to_lowercase();
    if spelling == "none" {
        return Ok(None);
    }
    let spelling = spelling.replace("milliseconds", "ms").replace("millisecond", "ms");
    match humantime::parse_duration(&spelling) {
        Ok(Duration::ZERO) => Err("a timeout of zero would stop every attempt: for no timeout, write \"none\"".into()),
        Ok(timeout) => Ok(Some(timeout)),
        Err(_) => {
            Err(format!("{text:?} is not a duration: write it like \"90s\", \"10m\" or \"1h 30m\", or write \"none\""))
        }
    }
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
            assert_eq!(parse(text), Ok(Some(Duration::from_millis(milliseconds))), "{text}");
        }
        assert_eq!(parse("None"), Ok(None));
    }

    #[test]
    fn refuses_the_rest() {
        for text in ["", "0", "0s", "10", "-5s", "soon", "5 parsecs", "99999999999999999999s"] {
            assert!(parse(text).is_err(), "{text}");
        }
    }
}

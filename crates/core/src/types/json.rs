//! JSON that PostgreSQL can store, and that a handler can read back.

use std::io;

use serde::{Deserialize, Serialize};

use crate::{Error, ErrorKind};

const MOST_BYTES: usize = 1024 * 1024;
const MOST_LEVELS: usize = 64;
/// Together these keep a number within `jsonb`'s range. Filters read payloads as `jsonb`, so one beyond it would fail them all.
const MOST_DIGITS: usize = 1000;
const MOST_DIGITS_OF_EXPONENT: usize = 4;

/// The error completes a sentence that begins with what was encoded.
pub(crate) fn encode<T: Serialize + ?Sized>(value: &T) -> Result<String, String> {
    encode_within(MOST_BYTES, value)
}

pub(crate) fn encode_within<T: Serialize + ?Sized>(most_bytes: usize, value: &T) -> Result<String, String> {
    let mut checked = Checked { most_bytes, ..Checked::default() };
    match serde_json::to_writer(&mut checked, value) {
        Ok(()) => String::from_utf8(checked.text).map_err(|fault| fault.to_string()),
        Err(fault) if fault.is_io() => Err(io::Error::from(fault).to_string()),
        Err(fault) => Err(format!("cannot be written as JSON: {fault}")),
    }
}

/// The error names `what`, and the field that does not fit.
pub(crate) fn decode<'a, T: Deserialize<'a>>(what: &str, text: &'a str) -> Result<T, Error> {
    serde_json::from_str(text).or_else(|_| {
        // Tracking the path costs allocations, so only a failure pays for it.
        serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_str(text)).map_err(|fault| {
            let message = format!("the {what} does not fit `{}`: {fault}", std::any::type_name::<T>());
            Error::new(ErrorKind::Decode, message)
        })
    })
}

/// Checks JSON as it is written, so that a huge or endlessly nested value is refused early.
#[derive(Default)]
struct Checked {
    most_bytes: usize,
    text: Vec<u8>,
    levels: usize,
    in_string: bool,
    after_backslash: bool,
    /// Where the latest escape sequence began.
    escape_at: usize,
    /// The digits in a row so far, outside strings.
    digits: usize,
    in_exponent: bool,
}

impl Checked {
    fn check(&mut self, at: usize) -> Result<(), String> {
        match self.text[at] {
            _ if self.after_backslash => self.after_backslash = false,
            b'\\' => (self.after_backslash, self.escape_at) = (true, at),
            b'"' => self.in_string = !self.in_string,
            b'0' if &self.text[self.escape_at..=at] == br"\u0000" => {
                return Err("has a NUL character, which PostgreSQL cannot store: remove or encode it".to_owned());
            }
            _ if self.in_string => {}
            b'[' | b'{' => {
                self.levels += 1;
                if self.levels > MOST_LEVELS {
                    return Err(format!("is nested deeper than the limit of {MOST_LEVELS} levels"));
                }
            }
            b']' | b'}' => self.levels = self.levels.saturating_sub(1),
            b'0'..=b'9' => {
                self.digits += 1;
                if self.digits > if self.in_exponent { MOST_DIGITS_OF_EXPONENT } else { MOST_DIGITS } {
                    return Err(format!(
                        "has a number of more than {MOST_DIGITS} digits, or {MOST_DIGITS_OF_EXPONENT} in its exponent: write it as a string"
                    ));
                }
            }
            b'+' | b'-' => {}
            other => (self.digits, self.in_exponent) = (0, matches!(other, b'e' | b'E')),
        }
        Ok(())
    }
}

impl io::Write for Checked {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let start = self.text.len();
        if start + bytes.len() > self.most_bytes {
            let most = self.most_bytes;
            let rounded = if most == MOST_BYTES { "1 MiB".to_owned() } else { format!("{} KiB", most / 1024) };
            return Err(io::Error::other(format!(
                "is larger than the limit of {most} bytes ({rounded}): store large data elsewhere and pass its key"
            )));
        }
        self.text.extend_from_slice(bytes);
        (start..self.text.len()).try_for_each(|at| self.check(at)).map_err(io::Error::other)?;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};
    use serde_json::{Value, json};

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn only_nul_and_depth_refuse_a_small_value(
            text in r#"(\\|u0000|\x00|"|\[|\{|\]|0|é){0,12}"#,
            levels in 60..70usize,
        ) {
            let value = (0..levels).fold(json!(text), |inner, _| json!({ &text: inner }));
            match encode(&value) {
                Ok(encoded) => {
                    prop_assert!(levels <= 64 && !text.contains('\0'));
                    prop_assert_eq!(decode::<Value>("payload", &encoded).unwrap(), value);
                }
                Err(fault) if text.contains('\0') => prop_assert!(fault.contains("NUL")),
                Err(fault) => prop_assert!(levels > 64 && fault.contains("64 levels")),
            }
        }
    }
}

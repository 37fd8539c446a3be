use std::{error::Error, fmt};

/// Why a text is not a duration. Its message follows the text, and says what to write instead.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ParseError {
    /// It is not numbers with units at all.
    Malformed,
    /// It has a capital `M`, or an `m` in front of a larger unit.
    MinutesOrMonths,
    /// It has months or years.
    NoFixedLength,
    /// It has a number like `1,000`, which is one in some countries and a thousand in others.
    CommaInNumber,
    /// A unit is repeated, or follows a smaller one.
    OutOfOrder,
    /// No `Duration` holds it.
    TooLong,
}

impl fmt::Display for ParseError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Malformed => {
                "is not a duration: give a number from 0 with a unit, as in `90s`, `5 min`, `1.5h` or `2d 12h`"
            }
            Self::MinutesOrMonths => "could mean minutes or months: write `min`, or days, as in `30d`",
            Self::NoFixedLength => "has months or years, whose lengths vary: write days, as in `30d` or `365d`",
            Self::CommaInNumber => "has a comma in a number: write `1.5h` or `1500s`",
            Self::OutOfOrder => "has its units out of order: give each once and the largest first, as in `2d 12h`",
            Self::TooLong => "is too long a time",
        })
    }
}

impl Error for ParseError {}

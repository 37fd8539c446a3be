//! Numbers and tables, for reading.

use indicatif::HumanFloatCount;

/// At least three significant digits, with commas between the thousands. Whole numbers stay whole.
pub(crate) fn number(value: f64) -> String {
    let text = match value.abs() {
        size if size >= 100.0 || size.fract() == 0.0 => format!("{:.0}", HumanFloatCount(size)),
        size @ 10.0.. => format!("{size:.1}"),
        size @ 1.0.. => format!("{size:.2}"),
        size => format!("{size:.3}"),
    };
    if value < 0.0 { format!("-{text}") } else { text }
}

pub(crate) fn table(header: Vec<String>, rows: impl IntoIterator<Item = Vec<String>>) -> String {
    let rule = vec!["---".to_owned(); header.len()];
    let line = |cells: Vec<String>| {
        let cells: Vec<_> = cells.iter().map(|cell| cell.replace('|', "\\|").replace('\n', " ")).collect();
        format!("| {} |\n", cells.join(" | "))
    };
    [header, rule].into_iter().chain(rows).map(line).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_keep_three_digits_and_group_their_thousands() {
        let shown = [0.0, 0.2468, 3.456, 21.04, 32.0, 999.6, -123.4, 15_800.4, 1_234_567.0].map(number);
        assert_eq!(shown, ["0", "0.247", "3.46", "21.0", "32", "1,000", "-123", "15,800", "1,234,567"]);
    }
}

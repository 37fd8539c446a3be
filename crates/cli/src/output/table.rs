//! Layouts for people. Whatever is put into them is made harmless.

use std::fmt::{self, Write};

use evenkeel_core::{
    Setting,
    display::label,
    limit_kinds::{Amount, Term},
};
use unicode_width::UnicodeWidthStr;

use super::text::{harmless, setting};

const LONGEST_CELL: usize = 64;
const LONGEST_DETAIL: usize = 2000;

/// Rows under headings. A heading that begins with `>` has its column aligned to the right.
pub(crate) struct Table<const COLUMNS: usize> {
    is_right: [bool; COLUMNS],
    rows: Vec<[String; COLUMNS]>,
}

impl<const COLUMNS: usize> Table<COLUMNS> {
    pub(crate) fn new(headings: [&str; COLUMNS], rows: impl IntoIterator<Item = [String; COLUMNS]>) -> Self {
        let mut all = vec![headings.map(|heading| heading.trim_start_matches('>').to_owned())];
        all.extend(rows.into_iter().map(|row| row.map(|cell| harmless(&cell, LONGEST_CELL))));
        Self { is_right: headings.map(|heading| heading.starts_with('>')), rows: all }
    }
}

impl<const COLUMNS: usize> fmt::Display for Table<COLUMNS> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let widths: [usize; COLUMNS] =
            std::array::from_fn(|column| self.rows.iter().map(|row| row[column].width()).max().unwrap_or(0));
        for row in &self.rows {
            let mut line = String::new();
            for (column, cell) in row.iter().enumerate() {
                let padding = " ".repeat(widths[column] - cell.width());
                if self.is_right[column] {
                    write!(line, "{padding}{cell}  ")
                } else {
                    write!(line, "{cell}{padding}  ")
                }?;
            }
            writeln!(f, "{}", line.trim_end())?;
        }
        Ok(())
    }
}

/// One thing, with a label on each line.
#[derive(Default)]
pub(crate) struct Details(Vec<(String, String)>);

impl Details {
    pub(crate) fn add(&mut self, label: &str, value: impl ToString) -> &mut Self {
        self.0.push((label.to_owned(), harmless(&value.to_string(), LONGEST_DETAIL)));
        self
    }

    pub(crate) fn add_some(&mut self, label: &str, value: Option<impl ToString>) -> &mut Self {
        self.add_all(label, value)
    }

    pub(crate) fn add_limits(&mut self, limits: impl IntoIterator<Item = (Term, Setting<Amount>)>) -> &mut Self {
        limits.into_iter().fold(self, |details, (term, limit)| details.add(&label(&term.name()), setting(limit)))
    }

    /// Each value has a line, and the first has the label.
    pub(crate) fn add_all(&mut self, label: &str, values: impl IntoIterator<Item = impl ToString>) -> &mut Self {
        for (index, value) in values.into_iter().enumerate() {
            self.add(if index == 0 { label } else { "" }, value);
        }
        self
    }
}

impl fmt::Display for Details {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let width = self.0.iter().map(|(label, _)| label.len()).max().unwrap_or(0);
        self.0.iter().try_for_each(|(label, value)| writeln!(f, "{label:width$}  {value}"))
    }
}

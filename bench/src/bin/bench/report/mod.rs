//! The figures of a run, and the files that show them.

mod bars;
pub(crate) mod lines;
mod markdown;
mod results;
mod svg;
pub(crate) mod text;

use std::{fs, path::Path};

use anyhow::Result;
pub(crate) use results::{Entry, Report, Results};

impl Report {
    pub(crate) fn write(&self, out: &Path) -> Result<()> {
        let mut markdown = self.markdown();
        if let Some(chart) = bars::draw(self) {
            fs::write(out.join("results.svg"), chart)?;
            markdown += "\n![Chart](results.svg)\n";
        }
        Ok(fs::write(out.join("results.md"), markdown)?)
    }
}

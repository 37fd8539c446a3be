//! What the manual refers to exists. Its Rust is compiled by the doctests of `evenkeel`.

use std::{
    fs,
    path::{Path, PathBuf},
};

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

fn files_under(directory: &Path, extension: &str) -> Vec<PathBuf> {
    let entries = fs::read_dir(directory).unwrap().map(|entry| entry.unwrap().path());
    // A linked directory holds the macros' rustdoc, which is not part of the manual.
    let entries = entries.filter(|path| !path.is_symlink());
    let files = entries.flat_map(|path| if path.is_dir() { files_under(&path, extension) } else { vec![path] });
    files.filter(|path| path.extension().is_some_and(|found| found == extension)).collect()
}

/// A page without its blocks of code.
fn prose(page: &Path) -> String {
    fs::read_to_string(page).unwrap().split("```").step_by(2).collect()
}

fn links(page: &Path) -> Vec<String> {
    prose(page).split("](").skip(1).map(|rest| rest.split_once(')').unwrap().0.to_owned()).collect()
}

/// The anchors that GitHub gives a page's headings.
fn anchors(page: &Path) -> Vec<String> {
    let anchor = |heading: &str| {
        let title = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
        title.replace(|c: char| !c.is_alphanumeric() && !"-_".contains(c), "")
    };
    prose(page).lines().filter(|line| line.starts_with('#')).map(anchor).collect()
}

#[test]
fn every_relative_link_leads_to_a_file_and_a_heading() {
    let mut pages = files_under(&root().join("docs"), "md");
    pages.extend(["README.md", "CHANGELOG.md", "CONTRIBUTING.md", "examples/README.md"].map(|page| root().join(page)));
    let mut broken = Vec::new();
    for page in &pages {
        for link in links(page).iter().filter(|link| !link.contains("://")) {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { page.clone() } else { page.parent().unwrap().join(file) };
            if !(target.exists() && (anchor.is_empty() || anchors(&target).iter().any(|found| found == anchor))) {
                broken.push(format!("{}: {link}", page.display()));
            }
        }
    }
    assert!(broken.is_empty(), "{broken:#?}");
}

#[test]
fn the_readme_links_to_every_page() {
    let linked: Vec<_> = links(&root().join("README.md")).iter().map(|link| root().join(link)).collect();
    let mut pages = files_under(&root().join("docs"), "md");
    pages.retain(|page| !linked.contains(page));
    assert!(pages.is_empty(), "{pages:#?}");
}

#[test]
fn every_test_that_stands_for_a_promise_exists() {
    let files = files_under(&root().join("tests"), "rs");
    let sources: String = files.iter().map(|file| fs::read_to_string(file).unwrap()).collect();
    let page = prose(&root().join("docs/verification.md"));
    let mut names: Vec<_> =
        page.split('`').skip(1).step_by(2).filter(|code| code.contains('_') && !code.contains('=')).collect();
    assert!(!names.is_empty());
    names.retain(|name| !sources.contains(&format!("fn {name}(")));
    assert!(names.is_empty(), "{names:#?}");
}

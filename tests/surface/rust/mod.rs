//! The Rust surface. It is read from the sources, because rustdoc's JSON needs a nightly compiler.

mod items;
mod source;
mod threads;

use std::collections::BTreeSet;

use evenkeel_tests::surface::compare;

use items::Listing;
use source::Crate;

const CRATES: [(&str, &str); 6] = [
    ("evenkeel", "."),
    ("evenkeel_core", "crates/core"),
    ("evenkeel_dashboard", "crates/dashboard"),
    ("evenkeel_macros", "crates/macros"),
    ("evenkeel_testing", "crates/testing"),
    ("evenkeel_worker", "crates/worker"),
];

#[test]
fn the_rust_surface_is_as_recorded_and_the_facade_has_all_of_it() {
    let mut crates = CRATES.map(|(name, directory)| Crate::read(name, directory));
    crates[1].absorb(Crate::read("evenkeel_connect", "crates/connect"));
    let [facade, core, _, _, _, worker] = &crates;

    let inner = core.exports.iter().chain(&worker.exports);
    let missing: Vec<_> = inner
        .filter(|(name, module)| !module.ends_with("::testing") && !facade.exports.contains_key(*name))
        .map(|(name, _)| name)
        .collect();
    assert!(missing.is_empty(), "`evenkeel` does not export {missing:?}");

    let lines: BTreeSet<_> = crates.iter().flat_map(Listing::of).collect();
    compare("rust.txt", &lines.into_iter().map(|(path, line)| format!("{path}: {line}\n")).collect::<String>());
}

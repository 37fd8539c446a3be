//! Gathers the functions and views of `sql` into the one script that `migrate.rs` runs.

use std::{
    env, fs, io,
    path::{Path, PathBuf},
};

/// Directories of `sql` that hold no functions, or that must come first or last.
const APART: [&str; 5] = ["migrations", "overloads", "queries", "setup", "views"];

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=sql");
    let sql = Path::new("sql");
    let mut directories = vec![sql.join("setup")];
    directories.extend(entries(sql)?.into_iter().filter(|path| !APART.iter().any(|name| path.ends_with(name))));
    directories.extend(["overloads", "views"].map(|name| sql.join(name)));

    let mut script = String::new();
    for directory in directories {
        for file in entries(&directory)?.iter().filter(|file| file.extension().is_some_and(|ending| ending == "sql")) {
            script += &fs::read_to_string(file)?;
            script.push('\n');
        }
    }
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
    fs::write(out.join("definitions.sql"), script)
}

fn entries(directory: &Path) -> io::Result<Vec<PathBuf>> {
    let mut paths = fs::read_dir(directory)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    paths.sort();
    Ok(paths)
}

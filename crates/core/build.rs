//! Gathers the functions and views of `sql` into the one script that a migration runs, and decides whose plans are pinned.
//!
//! The rule: a call from outside is pinned at the first PL/pgSQL function that queries a table, unless that function has
//! planner or lock settings of its own. What it calls inherits the settings, and so does not pay for them again.
//! `sql/setup/pin_plans.sql` says what pinning is.

use std::{
    collections::{BTreeMap, BTreeSet},
    env, fs, io,
    path::{Path, PathBuf},
};

/// These keep their caller's settings, and so does what they call.
const NEVER_PINNED: &[&[&str]] = &[
    // They run once for each enqueue, report or poll, and so would pay for the settings every time.
    &["_store_large_payloads", "_set_deadlines", "_fan_out", "_list_neighbours", "snooze"],
    // They wait for a lock for as long as their caller allows, which pinning would replace with 10 s.
    &["_queue_id", "_begin_lease", "_declare_dead", "_try_rescue_worker", "_begin_children", "_complete_step"],
    &["hold", "_release_holds", "_await_claims", "assign_tiers", "_change_limits_at_commit", "_make_limit_changes"],
    &["_snooze_group", "_record_refused_report"],
    // They are rare, and their queries are not written for one index.
    &["move_kinds", "_forward_moved_kinds", "remove_queue", "_advance_ids", "_renumber_job", "mend_privileges"],
    // They inherit the settings from a claim or a count, which must not pay twice for the sake of a rare direct call.
    &["_admit", "_is_defined", "_wake_groups", "_groups_at_limit"],
];

/// These are pinned wherever they are called.
const ALWAYS_PINNED: &[&[&str]] = &[
    // Plain SQL that reads whole queues, and so must not be inlined into a view's query.
    &["_queues_in_use", "_streams_in_use", "_resource_names", "_tier_names", "_tier_info"],
    // They may wait 10 s for a lock, even where their caller allows less, as a worker's report does.
    &["_leave_sequences", "_release_keys", "_forget_deadlines", "_delete_unused_errors"],
    &["_wake_jobs", "_wake_jobs_or_add_errands", "_add_errands", "_delete_trees", "_forget_workflows"],
    // The rule cannot reach the first past its callers, nor see the tables of the second behind a function with settings.
    &["_lock_claim", "_fire_schedules"],
];

/// These are pinned, but their callers choose how long to wait for a lock.
const WITHOUT_LOCK_TIMEOUT: &[&str] = &["_finish_attempts", "_lock_running", "_deduplicate"];

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=sql");
    println!("cargo::rerun-if-changed=src");
    let apart = ["sql/migrations", "sql/queries", "sql/views", "sql/schema.sql", "sql/setup/overloads.sql"];
    let functions = read_files("sql", "sql", &apart)?;
    let views = read_files("sql/views", "sql", &[])?;
    let callers = read_files("src", "rs", &[])? + &read_files("sql/queries", "sql", &[])? + &views;
    let tables = read_files("sql/migrations", "sql", &[])? + &views;

    // Unchecked, a body may name a function that comes later. A view may not, so the views come last.
    let mut script = format!("set local check_function_bodies = off;\n{functions}");
    for name in choose_pinned(&parse_routines(&functions, &tables), &callers) {
        script += &format!("call evenkeel._pin_plans('evenkeel.{name}');\n");
    }
    for name in WITHOUT_LOCK_TIMEOUT {
        script += &format!("alter function evenkeel.{name} reset lock_timeout;\n");
    }
    script += &(fs::read_to_string("sql/setup/overloads.sql")? + &views);
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
    fs::write(out.join("definitions.sql"), script)
}

/// The text of all files under a directory that have this extension, in the order of their paths.
fn read_files(directory: impl AsRef<Path>, extension: &str, except: &[&str]) -> io::Result<String> {
    let paths = fs::read_dir(directory)?.map(|entry| Ok(entry?.path())).collect::<io::Result<BTreeSet<_>>>()?;
    let mut text = String::new();
    for path in paths.iter().filter(|path| !except.iter().any(|excepted| *path == Path::new(excepted))) {
        if path.is_dir() {
            text += &read_files(path, extension, except)?;
        } else if path.extension().is_some_and(|ending| ending == extension) {
            text += &(fs::read_to_string(path)? + "\n");
        }
    }
    Ok(text)
}

struct Routine<'a> {
    /// Settings would keep plain SQL from being inlined, and a procedure from committing.
    can_be_pinned: bool,
    is_plain_sql: bool,
    names_table: bool,
    calls: BTreeSet<&'a str>,
}

type Routines<'a> = BTreeMap<&'a str, Routine<'a>>;

fn parse_routines<'a>(functions: &'a str, tables: &str) -> Routines<'a> {
    let tables: BTreeSet<_> = names_in(tables)
        .filter(|(before, ..)| before.ends_with("create table ") || before.ends_with("replace view "))
        .map(|(_, name, _)| name)
        .collect();
    let mut routines = Routines::new();
    for (before, name, after) in names_in(functions) {
        let is_function = before.ends_with("create or replace function ");
        if !is_function && !before.ends_with("create or replace procedure ") {
            continue;
        }
        let mut parts = after.split("$$");
        let (Some(head), Some(body)) = (parts.next(), parts.next()) else { panic!("{name} needs a body within $$") };
        let is_plain_sql = head.contains("language sql");
        let has_own_settings =
            ["set lock_timeout", "set plan_cache_mode", "set enable_", "set jit"].iter().any(|set| head.contains(set));
        let routine = Routine {
            can_be_pinned: is_function && !is_plain_sql && !has_own_settings,
            is_plain_sql,
            names_table: names_in(body).any(|(_, name, after)| tables.contains(name) && !after.starts_with('(')),
            calls: calls_in(body).filter(|called| *called != name).collect(),
        };
        routines.insert(name, routine);
    }
    routines
}

/// Follows every call from outside down to where the rule pins it. `callers` is the text of the Rust, its queries and the views.
fn choose_pinned<'a>(routines: &Routines<'a>, callers: &str) -> BTreeSet<&'a str> {
    let (never, always) = (NEVER_PINNED.concat(), ALWAYS_PINNED.concat());
    for name in never.iter().chain(&always) {
        assert!(routines.contains_key(name), "build.rs lists {name}, which is no function: rename or remove it there");
    }
    let called_outside: BTreeSet<_> = calls_in(callers).collect();
    let called_inside: BTreeSet<_> = routines.values().flat_map(|routine| &routine.calls).collect();
    let is_entry =
        |name: &&str| !name.starts_with('_') || called_outside.contains(name) || !called_inside.contains(name);

    let mut reached: Vec<_> = routines.keys().copied().filter(is_entry).collect();
    let mut seen: BTreeSet<_> = never.iter().chain(&always).copied().collect();
    let mut pinned = BTreeSet::from_iter(always);
    while let Some(name) = reached.pop() {
        let Some(routine) = routines.get(name).filter(|_| seen.insert(name)) else { continue };
        if routine.can_be_pinned && queries_table(routine, routines) {
            pinned.insert(name);
        } else {
            reached.extend(&routine.calls);
        }
    }
    pinned
}

/// Plain SQL may be inlined, so its tables count as its caller's.
fn queries_table(routine: &Routine, routines: &Routines) -> bool {
    let mut called = routine.calls.iter().filter_map(|name| routines.get(name));
    routine.names_table || called.any(|called| called.is_plain_sql && queries_table(called, routines))
}

fn calls_in(text: &str) -> impl Iterator<Item = &str> {
    names_in(text).filter(|(.., after)| after.starts_with('(')).map(|(_, name, _)| name)
}

/// Each name in our schema that is not in a comment, between the start of its line and the rest of the text.
fn names_in(text: &str) -> impl Iterator<Item = (&str, &str, &str)> {
    text.match_indices("evenkeel.").filter_map(|(place, prefix)| {
        let before = text[..place].rsplit('\n').next()?.trim_start();
        let rest = &text[place + prefix.len()..];
        let (name, after) = rest.split_at(rest.find(|letter: char| !letter.is_ascii_alphanumeric() && letter != '_')?);
        (!before.starts_with("--") && !before.starts_with("//")).then_some((before, name, after))
    })
}

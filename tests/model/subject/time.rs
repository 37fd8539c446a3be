//! Puts time in the seed. All that the SQL measures is made so long that the time which a test takes changes no answer,
//! and only operations move it.

/// A tick is an hour. Claimers of other kinds are not waited for, rivals that are there have been so for a year, and a
/// grant lasts an hour longer.
pub(super) const SLOW_DOWN: &str = "
    create or replace function evenkeel._backoff(failures int) returns float8 language sql as 'select 86400::float8';
    create or replace function evenkeel._tick() returns float8 language sql immutable as 'select 3600::float8';
    create or replace function evenkeel._yields_room(claimer evenkeel._claimer, queue text) returns boolean
    language sql as 'select false';

    create function evenkeel.age_rivals() returns trigger language plpgsql as
    $$ begin new.rivals_since := new.rivals_since - interval '1 year'; return new; end $$;
    create trigger age_rivals before update on evenkeel._round
    for each row when (old.rivals_since is null) execute function evenkeel.age_rivals();

    create function evenkeel.prolong_grant() returns trigger language plpgsql as
    $$ begin new.granted_until := new.granted_until + interval '1 hour'; return new; end $$;
    create trigger prolong_grant before update on evenkeel._waiter
    for each row when (new.grants > old.grants) execute function evenkeel.prolong_grant()";

const MOVE_LINES: &str = "
    update evenkeel._waiter set since = since - $time, granted_until = granted_until - $time;
    update evenkeel._recheck set due_at = due_at - $time";
const MOVE_THE_REST: &str = "
    update evenkeel._bucket set spent_at = spent_at - $time, refilled_at = refilled_at - $time, check_at = check_at - $time;
    update evenkeel._snooze set until = until - $time;
    update evenkeel._running set started_at = started_at - $time;
    update evenkeel._account set wake_at = wake_at - $time, charged_until = charged_until - $time";

/// Moves back every stored time that a claim goes by.
pub(super) fn pass(days: u32) -> String {
    format!("{MOVE_LINES};{MOVE_THE_REST}").replace("$time", &format!("interval '{} hours'", 24 * days))
}

/// Lets the grants run out, and nothing else.
pub(super) fn outlast_grants() -> String {
    MOVE_LINES.replace("$time", "interval '61 minutes'")
}

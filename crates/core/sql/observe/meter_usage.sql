-- Adds up each group's attempts and their time by the day.
--
-- _finish_attempts records each attempt in _usage_entry, in the transaction that records its result. It only inserts, so nobody waits for
-- a busy group's row. The purge folds the entries into _usage, and the view `usage` adds up both.

-- Folds entries of about `most` attempts, and returns how many that was. With a key, it takes only entries that name that group.
create or replace function evenkeel._fold_usage(most int, group_key text default null) returns bigint
language plpgsql set enable_seqscan = on set enable_sort = on set jit = off as $$
#variable_conflict use_variable
declare
    folded bigint;
begin
    with taken as (
        delete from evenkeel._usage_entry e where e.ctid = any(array(
            select first.ctid from (
                select e.ctid, sum(cardinality(e.seconds)) over (rows unbounded preceding) - cardinality(e.seconds) as earlier
                from evenkeel._usage_entry e where group_key is null or group_key = any(e.group_keys) limit most
            ) first where first.earlier < most))
        returning e.*
    ), sums as materialized (
        select count(*) as attempts, sum(e.seconds) as slot_seconds, e.day, e.group_key, e.queue, e.kind
        from (select evenkeel._utc_day(t.ended_at) as day, t.queue, t.kind, unnest(t.group_keys) as group_key, unnest(t.seconds) as seconds from taken t) e
        group by e.day, e.group_key, e.queue, e.kind
    ), added as (
        insert into evenkeel._usage as u select * from sums
        on conflict on constraint _usage_pkey do update
        set attempts = u.attempts + excluded.attempts, slot_seconds = u.slot_seconds + excluded.slot_seconds
    )
    select coalesce(sum(s.attempts), 0) into folded from sums s;
    return folded;
end $$;

-- Folds a batch, and deletes one of the days that are no longer kept. Returns whether more may be left.
create or replace function evenkeel._purge_usage(batch int) returns boolean
language plpgsql as $$
declare
    purged int;
begin
    -- Two folds could deadlock, and one could bring back what an erasure has deleted.
    if not pg_try_advisory_xact_lock('evenkeel._usage'::regclass::oid::int, 0) then
        return false;
    end if;
    delete from evenkeel._usage u where u.ctid = any(array(
        select aged.ctid from evenkeel._usage aged where aged.day < evenkeel._first_usage_day() order by aged.day limit batch));
    get diagnostics purged = row_count;
    return evenkeel._fold_usage(batch * 10) >= batch * 10 or purged = batch;
end $$;

-- Deletes a batch of a group's usage, and returns a number that is 0 only if none was left.
create or replace function evenkeel._erase_usage(group_key text, batch int) returns int
language plpgsql as $$
#variable_conflict use_variable
declare
    erased int;
begin
    perform pg_advisory_xact_lock('evenkeel._usage'::regclass::oid::int, 0);
    perform evenkeel._fold_usage(batch * 10, group_key);
    delete from evenkeel._usage u where u.ctid = any(array(
        select own.ctid
        from (select min(kept.day) as first, max(kept.day) as last from evenkeel._usage kept) kept, generate_series(0, kept.last - kept.first) d(later),
            lateral (select u.ctid from evenkeel._usage u where u.day = kept.first + d.later and u.group_key = group_key offset 0) own
        limit batch));
    get diagnostics erased = row_count;
    return erased;
end $$;

create or replace function evenkeel._utc_day(at timestamptz) returns date
language sql immutable as $$
    select ($1 at time zone 'UTC')::date
$$;

create or replace function evenkeel._first_usage_day() returns date
language sql stable as $$
    select evenkeel._utc_day(now()) - 400
$$;

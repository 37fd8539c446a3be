-- Takes a worker's reports of ended attempts, and passes them to finish_attempts.sql.

-- Records reports as _finish_attempts does, but so that none holds up or fails another. A report whose job is locked, as by a cancel in
-- an open transaction, is `postponed` for its sender to repeat. `faults` says what was done about each that cannot be stored.
create or replace function evenkeel._record_reports(
    ids bigint[], claims bigint[], endings text[], details text[], delays float8[], seconds float8[] default null, sharers int[] default null,
    skips_locked boolean default false,
    out recorded int, out postponed bigint[], out faults text[]
)
language plpgsql set lock_timeout = '20ms' as $$
declare
    half int := cardinality(ids) / 2;
    first record;
    second record;
begin
    if skips_locked then
        postponed := evenkeel._lock_running(ids);
        recorded := evenkeel._finish_attempts(ids, array(
            select case when r.id <> all(postponed) then r.claim end from unnest(ids, claims) r(id, claim)), endings, details, delays, seconds, sharers);
    else
        recorded := evenkeel._finish_attempts(ids, claims, endings, details, delays, seconds, sharers);
    end if;
-- Other errors, such as a full disk or a missing privilege, are no job's own.
exception when lock_not_available or deadlock_detected
    or data_exception or integrity_constraint_violation or program_limit_exceeded or plpgsql_error
then
    if not skips_locked then
        select * into recorded, postponed, faults from evenkeel._record_reports(ids, claims, endings, details, delays, seconds, sharers, true);
    elsif half > 0 then
        first := evenkeel._record_reports(
            ids[:half], claims[:half], endings[:half], details[:half], delays[:half], seconds[:half], sharers[:half], true);
        second := evenkeel._record_reports(
            ids[half + 1:], claims[half + 1:], endings[half + 1:], details[half + 1:], delays[half + 1:], seconds[half + 1:], sharers[half + 1:], true);
        recorded := first.recorded + second.recorded;
        postponed := first.postponed || second.postponed;
        faults := first.faults || second.faults;
    else
        if sqlstate not in ('55P03', '40P01') then
            faults := array[evenkeel._record_refused_report(ids[1], claims[1], endings[1], details[1], delays[1], seconds, sharers, sqlerrm)];
        end if;
        recorded := (faults[1] is not null)::int;
        postponed := case when recorded = 0 then ids end;
    end if;
end $$;

-- Locks those of these running jobs that nobody else has locked, and returns the ids of the rest.
create or replace function evenkeel._lock_running(ids bigint[]) returns bigint[]
language plpgsql as $$
begin
    return array(
        select r.id from evenkeel._running r where r.id = any(ids)
        except select unnest(array(select r.id from evenkeel._running r where r.id = any(ids) for update skip locked)));
end $$;

-- Frees the place of a job whose report has failed with this error. Returns what it did, or null if nothing worked.
create or replace function evenkeel._record_refused_report(
    job_id bigint, claim bigint, ending text, detail text, delay float8, seconds float8[], sharers int[], error text
) returns text
language plpgsql as $$
declare
    fault text := format('the result of its attempt cannot be stored: %s', error);
    remedy text;
    new_id bigint;
begin
    foreach remedy in array array['renumbered', 'failed', 'snoozed'] loop
        begin
            if remedy = 'failed' then
                perform evenkeel._finish_attempts(array[job_id], array[claim], '{failed}', array[fault], null, seconds, sharers);
                return format('job %s has failed, because %s', job_id, fault);
            elsif remedy = 'snoozed' then
                perform evenkeel._finish_attempts(array[job_id], array[claim], '{snoozed}', null, '{3600}', seconds, sharers);
                return format('job %s runs again in an hour, because %s', job_id, fault);
            elsif exists (select from evenkeel._job j where j.id = job_id and j.stage <> 'running') then
                perform evenkeel._advance_ids();
                new_id := evenkeel._renumber_job(job_id, 'running');
                perform evenkeel._finish_attempts(array[new_id], array[claim], array[ending], array[detail], array[delay], seconds, sharers);
                return format('job %s is now job %s, because another job has its id', job_id, new_id);
            end if;
        exception when lock_not_available then
            return null;
        when others then
            null;
        end;
    end loop;
    return null;
end $$;

-- Snoozes the groups and keys that these reports ask to, under the locks of their queues and resources. A claim under way would
-- otherwise miss the snooze, and yet see the job that is ready again and the place that it freed.
-- If a lock stays taken beyond a claim's own short wait, the snooze is recorded without it.
-- Recording a report may wait for its job's row, which must not happen under these locks. So a worker commits first.
create or replace function evenkeel._record_snoozes(ids bigint[], claims bigint[], endings text[], details text[], delays float8[])
returns void
language plpgsql as $$
declare
    snoozes evenkeel._snooze[] := array(
        select (snoozed.id, snoozed.key, clock_timestamp() + make_interval(secs => e.delay))::evenkeel._snooze
        from unnest(ids, claims, endings, details, delays) e(id, claim, ending, resource, delay), evenkeel._running r, lateral (
            select r.queue_id, r.group_key where e.ending = 'snoozed_group' and r.group_key <> ''
            union all
            select h.resource_id, h.key from evenkeel._holdings_of(r.id, e.resource) h where e.ending = 'snoozed_resource'
        ) snoozed(id, key)
        where e.ending in ('snoozed_group', 'snoozed_resource') and r.id = any(array[e.id]) and r.claim = e.claim);
begin
    -- A claim takes its locks in this order.
    perform evenkeel._lock_queue(locked.id) from unnest(array(
        select q.id from evenkeel._queue q where q.id = any(array(select s.queue_id from unnest(snoozes) s)) order by q.is_resource, q.id)) locked(id);
    insert into evenkeel._snooze select * from unnest(snoozes);
end $$;

-- The keys of one resource that a running job holds.
create or replace function evenkeel._holdings_of(job_id bigint, resource text) returns setof evenkeel._holding
language sql stable as $$
    select * from evenkeel._holding h
    where h.job_id = any(array[$1]) and h.resource_id + 0 = (select q.id from evenkeel._queue q where q.name = evenkeel._resource_row_name($2))
$$;

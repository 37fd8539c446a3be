-- Records reports as _finish does, but so that none holds up or fails another. A report whose job is locked, as by a cancel in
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
        recorded := evenkeel._finish(ids, array(
            select case when r.id <> all(postponed) then r.claim end from unnest(ids, claims) r(id, claim)), endings, details, delays, seconds, sharers);
    else
        recorded := evenkeel._finish(ids, claims, endings, details, delays, seconds, sharers);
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
            faults := array[evenkeel._record_otherwise(ids[1], claims[1], endings[1], details[1], delays[1], seconds, sharers, sqlerrm)];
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
call evenkeel._pin_plans('evenkeel._lock_running');
alter function evenkeel._lock_running reset lock_timeout;

-- Frees the place of a job whose report has failed with this error. Returns what it did, or null if nothing worked.
create or replace function evenkeel._record_otherwise(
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
                perform evenkeel._finish(array[job_id], array[claim], '{failed}', array[fault], null, seconds, sharers);
                return format('job %s has failed, because %s', job_id, fault);
            elsif remedy = 'snoozed' then
                perform evenkeel._finish(array[job_id], array[claim], '{snoozed}', null, '{3600}', seconds, sharers);
                return format('job %s runs again in an hour, because %s', job_id, fault);
            elsif exists (select from evenkeel._job j where j.id = job_id and j.stage <> 'running') then
                perform evenkeel._advance_ids();
                new_id := evenkeel._renumber_job(job_id, 'running');
                perform evenkeel._finish(array[new_id], array[claim], array[ending], array[detail], array[delay], seconds, sharers);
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

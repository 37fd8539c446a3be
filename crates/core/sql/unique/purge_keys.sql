-- Checks a batch of unique keys, and returns how many. It deletes those whose period is over or whose job is no longer
-- unfinished, and comes back to the others in a day. Does nothing while another connection holds the purge lock.
create or replace function evenkeel._purge_keys(batch int) returns int
language plpgsql as $$
declare
    now timestamptz := clock_timestamp();
    spent bytea[];
    needed bytea[];
begin
    if not pg_try_advisory_xact_lock(evenkeel.lock_class(), -1) then
        return 0;
    end if;
    select array_agg(due.key) filter (where job.state is null), array_agg(due.key) filter (where job.state is not null)
    into spent, needed
    from (
        select * from evenkeel._unique u where u.check_at <= now order by u.check_at limit batch for update skip locked
    ) due
    left join lateral evenkeel._locate(due.job_id) job on due.held_until <> 'time';

    delete from evenkeel._unique u where u.key = any(spent);
    update evenkeel._unique u set check_at = now + interval '1 day' where u.key = any(needed);
    return coalesce(cardinality(spent || needed), 0);
end $$;
call evenkeel._pin_plans('evenkeel._purge_keys');

-- Ends the waiting jobs whose deadline has passed.

-- Ends a batch of the waiting jobs whose deadline has passed, in any queue, so that those which no claim reaches end
-- too. Returns the seconds until there may be more. Groups take turns.
create or replace function evenkeel._expire_overdue() returns float8
language plpgsql as $$
declare
    now timestamptz := clock_timestamp();
    next_at timestamptz := (select d.check_at from evenkeel._deadline d order by d.check_at limit 1);
    overdue bigint[];
begin
    if next_at <= now then
        overdue := evenkeel._first_batch(array(
            select (select d.job_id from evenkeel._deadline d where d.ctid = due.place)
            from unnest(evenkeel._due_in_turn(
                'select ctid as place, group_key, check_at as due_at, 1 as size from evenkeel._deadline', null, now, 1000)) due(place)));
        if overdue = '{}' then
            -- Others hold them all, perhaps for as long as a caller's transaction lasts.
            return 0.25;
        end if;

        perform evenkeel._expire_jobs(array(
            select j.id from evenkeel._scheduled j where j.id = any(overdue) for update skip locked
        ) || array(
            select j.id from evenkeel._ready j
            where j.ctid = any(array(select r.place from unnest(overdue) named(id), evenkeel._ready_row(named.id) r))
            for update skip locked
        ));

        -- A job that is running or locked may be waiting again later. It goes to the back, out of the others' way.
        delete from evenkeel._deadline d
        where d.job_id = any(overdue) and (select j.state from evenkeel._locate_job(d.job_id) j) is null;
        update evenkeel._deadline d set check_at = now + interval '5 seconds' where d.job_id = any(overdue);
        next_at := (select d.check_at from evenkeel._deadline d order by d.check_at limit 1);
    end if;
    return date_part('epoch', next_at - clock_timestamp());
end $$;

-- Ends waiting jobs whose deadline has passed, and returns their ids. The caller has locked them.
create or replace function evenkeel._expire_jobs(job_ids bigint[]) returns bigint[]
language sql as $$
    select evenkeel._end_waiting(job_ids, 'dead', 'the job''s deadline passed while it was waiting to start')
$$;

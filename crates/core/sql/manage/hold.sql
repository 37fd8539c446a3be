-- Locks those of these jobs that nobody else has locked, so that they stay in their tables, and returns their ids.
-- It never waits, and so cannot deadlock with a completion or a rescue, which lock in orders of their own.
create or replace function evenkeel._hold(job_ids bigint[]) returns bigint[]
language plpgsql as $$
begin
    return array(select j.id from evenkeel._scheduled j where j.id = any(job_ids) order by j.id for update skip locked)
        || array(
            select j.id from evenkeel._ready j
            where j.ctid = any(array(select r.place from unnest(job_ids) named(id), evenkeel._ready_row(named.id) r))
            for update skip locked)
        || array(select j.id from evenkeel._running j where j.id = any(job_ids) order by j.id for no key update skip locked)
        || array(select j.id from evenkeel._finished j where j.id = any(job_ids) order by j.id for update skip locked);
end $$;

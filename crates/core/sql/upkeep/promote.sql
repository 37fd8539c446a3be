-- Makes a batch of each queue's due jobs ready, and returns how many. Callers share the work by skipping
-- each other's rows.
create or replace function evenkeel._promote(queues text[]) returns int
language plpgsql as $$
declare
    now timestamptz := clock_timestamp();
    promoted int;
begin
    with due as (
        delete from evenkeel._scheduled j
        where j.ctid = any(array(
            select first.ctid from unnest(queues) q(name), lateral (
                select s.ctid from evenkeel._scheduled s
                where s.queue = q.name and s.run_at <= now
                order by s.run_at limit 1000 for update skip locked
            ) first))
        returning j.*
    ), ready as (
        insert into evenkeel._ready select evenkeel._ready_lane(j.queue, j.kind, j.group_key, j.options ? 'sequence_key', j.options), j.* from due j
    ), noted as (
        -- The next claim brings forward those that are first in their sequences.
        insert into evenkeel._note (queue, news, sequence)
        select distinct j.queue, 'joined_sequence'::evenkeel._news, evenkeel._sequence_of(j.queue, j.group_key, j.options)
        from due j where j.options ? 'sequence_key'
    ), announced as materialized (
        select count(*) as jobs, evenkeel._announce(j.queue, null) from due j group by j.queue
    )
    select coalesce(sum(a.jobs), 0) into promoted from announced a;
    return promoted;
end $$;
call evenkeel._pin_plans('evenkeel._promote');

-- How many of the jobs that a claim wants the queue's pause, cap and rate let through. The room is scarce if it is
-- short or half gone, so that groups may be waiting for it.
create or replace function evenkeel._gate(queue_id int, want int, out room int, out is_scarce boolean, out rate_room int)
language plpgsql as $$
#variable_conflict use_variable
declare
    q evenkeel._queue := (select stored from evenkeel._queue stored where stored.id = queue_id);
    running int;
    all_capped boolean;
begin
    select b.room into rate_room from evenkeel._queue_bucket(q, clock_timestamp()) b;
    if q.all_capped then
        select count(*) into running
        from (select from evenkeel._running r where r.queue_id = queue_id and r.capped order by r.expires_at) capped;
    elsif q.concurrency is not null then
        -- This reads the running jobs of every queue, and lasts until those that began before the cap have ended.
        select count(*), bool_and(r.capped) is not false into running, all_capped
        from evenkeel._running r where r.queue_id = queue_id;
        if all_capped then
            update evenkeel._queue stored set all_capped = true where stored.id = queue_id;
        end if;
    end if;
    room := case when q.paused then 0 else greatest(least(want, q.concurrency - running, rate_room), 0) end;
    is_scarce := (q.concurrency - running <= greatest(want, running) or rate_room <= greatest(want, (q.rate).burst / 2)) is true;
end $$;

-- Charges the queue's rate for the jobs that a claim has started, of the `rate_room` that _gate found. Returns when
-- to claim again, if the rate may be holding jobs back.
create or replace function evenkeel._pass_gate(queue_id int, jobs int, rate_room int) returns timestamptz
language plpgsql as $$
#variable_conflict use_variable
declare
    q evenkeel._queue := (select stored from evenkeel._queue stored where stored.id = queue_id);
    now timestamptz := clock_timestamp();
    bucket record;
    due_at timestamptz;
begin
    select * into bucket from evenkeel._queue_bucket(q, now);
    if not found or q.paused then
        return null;
    end if;
    due_at := case when jobs is null then bucket.throttled_until
        else (evenkeel._charge(queue_id, '{""}', array[q.rate], array[bucket.spent], array[jobs], now)).held_untils[1] end;
    -- The rate cut this claim short, and has refilled since.
    return coalesce(due_at, case when coalesce(jobs, 0) = rate_room then now end);
end $$;

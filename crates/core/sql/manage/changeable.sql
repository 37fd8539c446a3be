-- These jobs, in their order, less those that the action would not change although their state allows it.
-- A cancel changes neither a job that has been told to stop, nor a finished one unless it holds up its sequence.
create or replace function evenkeel._changeable(action text, job_ids bigint[]) returns bigint[]
language plpgsql stable as $$
begin
    if action <> 'cancel' then
        return job_ids;
    end if;
    return array(
        select named.id from unnest(job_ids) named(id)
        where named.id not in (
            select r.id from evenkeel._running r where r.id = any(job_ids) and r.cancelling
            union all
            select j.id from evenkeel._finished j
            where j.id = any(job_ids) and (j.options -> 'sequence_key' is null
                or (select * from evenkeel._holds_sequence(j.queue, j.group_key, j.options, j.id)) is null)));
end $$;
call evenkeel._pin_plans('evenkeel._changeable');

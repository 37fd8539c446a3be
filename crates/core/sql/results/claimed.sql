-- What a claimer needs to know of its jobs, as JSON that claimed.rs reads, or null if none is left. Callers read this after they have
-- let go of the queue's lock. It is one value, because each column of a reply adds to the cost of every call. The JSON functions would
-- look up each value's type anew for each job.
create or replace function evenkeel._claimed(claim bigint, ids bigint[]) returns text
language plpgsql set plan_cache_mode = force_generic_plan set enable_seqscan = off set enable_bitmapscan = off as $$
#variable_conflict use_variable
begin
    return (
        select '[[' || string_agg(concat_ws(',',
            r.id, to_json(r.kind), to_json(r.group_key), r.priority, r.attempt, r.attempts_allowed, coalesce(r.options::text, 'null'),
            date_part('epoch', r.started_at - r.run_at), evenkeel._epoch_micros(r.created_at),
            coalesce(evenkeel._payload_of(r.id, r.created_at, r.payload), 'null'), nullif(r.batch, r.id)), '], [') || ']]'
        from evenkeel._running r where r.id = any(ids) and r.claim = claim);
end $$;

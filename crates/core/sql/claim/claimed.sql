-- What a claimer needs to know of its jobs. Callers read this after they have let go of the queue's lock.
create or replace function evenkeel._claimed(
    claim bigint, claimed_ids bigint[],
    out ids bigint[], out kinds text[], out group_keys text[], out priorities smallint[], out attempts int[],
    out attempts_allowed int[], out options text[], out waits float8[], out payloads text[]
)
language plpgsql as $$
#variable_conflict use_variable
begin
    select array_agg(r.id), array_agg(r.kind), array_agg(r.group_key), array_agg(r.priority), array_agg(r.attempt),
        array_agg(r.attempts_allowed), array_agg(r.options::text), array_agg(date_part('epoch', r.started_at - r.run_at)),
        array_agg(r.payload::text)
    into ids, kinds, group_keys, priorities, attempts, attempts_allowed, options, waits, payloads
    from evenkeel._running r
    where r.id = any(claimed_ids) and r.claim = claim;
end $$;
call evenkeel._pin_plans('evenkeel._claimed');

-- After a failover that loses commits, a worker and the database can differ on what it runs. The worker names the claims that
-- it holds, and those of its calls up to `last_call` whose fate it does not know. Other jobs of those calls are given back,
-- because their results were lost. `lost` has the id and claim of each job that the worker must stop.
create or replace function evenkeel._reconcile(
    worker_id bigint, held_ids bigint[], held_claims bigint[], last_call bigint, open_calls bigint[],
    out forgotten int, out given_back int, out lost json
)
language plpgsql set jit = off as $$
#variable_conflict use_variable
declare
    ids bigint[];
    claims bigint[];
begin
    select array_agg(r.id), array_agg(r.claim) into ids, claims from evenkeel._running r
    where r.worker_id = worker_id and r.call_number <= last_call and r.call_number <> all(open_calls);

    select coalesce(json_agg(json_build_array(j.id, j.claim)), '[]') into lost
    from (select * from unnest(held_ids, held_claims) except select * from unnest(ids, claims)) j(id, claim);

    select count(*), (evenkeel._record_reports(
        array_agg(j.id), array_agg(j.claim), array_agg('forgotten'::text),
        array_agg('the database lost the result of its attempt, as a failover can'::text), null)).recorded
    into forgotten, given_back
    from (select * from unnest(ids, claims) except select * from unnest(held_ids, held_claims)) j(id, claim);
end $$;

-- Claims up to `jobs` jobs, and returns a row with the status 'job' for each. If it got none, it returns one row
-- whose status is 'empty' or 'busy', so that contention never looks like an empty queue.
create or replace function evenkeel.fetch(
    queue text, jobs int default 1, lease interval default '15 minutes', kinds text[] default null
) returns table (
    status text, id bigint, claim bigint, kind text, group_key text, attempt int, max_attempts int, payload json,
    idempotency_key text
)
language plpgsql as $$
#variable_conflict use_variable
declare
    answer record;
begin
    perform evenkeel._refuse('fetch', coalesce(
        evenkeel._name_fault('queue', queue),
        evenkeel._lease_fault(lease),
        (select min(evenkeel._name_fault('kind', k.name)) from unnest(kinds) k(name)),
        case
            when jobs is null or jobs not between 1 and 1000 then
                format('a fetch takes 1 to 1000 jobs, not %s', coalesce(jobs::text, 'null'))
            when cardinality(kinds) = 0 then 'the array of kinds is empty: pass null for jobs of all kinds'
        end));

    -- Fetches that name the same kinds share a round, in whatever order they name them.
    kinds := (select array_agg(distinct k.name collate "C" order by k.name collate "C") from unnest(kinds) k(name));
    answer := evenkeel._fetch(queue collate "default", kinds, null, 20, jobs, evenkeel._capped_seconds(lease));
    if answer.ids is null then
        status := answer.status;
        return next;
        return;
    end if;

    return query
    select 'job', r.id, r.claim, r.kind collate "default", nullif(r.group_key, '') collate "default",
        r.attempt, r.attempts_allowed, evenkeel._payload_of(r.id, r.created_at, r.payload), evenkeel._idempotency_key(r.id, r.created_at)
    from evenkeel._running r where r.id = any(answer.ids) order by r.priority desc, r.id;
end $$;
call evenkeel._pin_plans('evenkeel.fetch');

-- Takes claims from these groups' buckets, of which `spent` was spent at `seen_at`. Returns the groups that must now wait.
-- The charge is dated after the jobs' start, so no window of starts holds more than the rate allows.
create or replace function evenkeel._charge(
    queue_id int, group_keys text[], rates evenkeel._rate[], spent float8[], claims int[], seen_at timestamptz,
    out held_keys text[], out held_untils timestamptz[]
)
language plpgsql as $$
#variable_conflict use_variable
declare
    now timestamptz := clock_timestamp();
begin
    with charged as materialized (
        select g.key, g.rate, evenkeel._spent(g.rate, g.spent, seen_at, now) + g.claims as spent
        from (select unnest(group_keys) as key, unnest(rates) as rate, unnest(spent) as spent, unnest(claims) as claims) g
        where g.claims > 0 and (g.rate).claims is not null
    ), stored as (
        insert into evenkeel._bucket as b
        select queue_id, g.key, g.spent, now, refilled.at, refilled.at
        from charged g, lateral (
            select now + least(g.spent * (g.rate).seconds / (g.rate).claims, 3e9) * interval '1 second' as at offset 0
        ) refilled
        on conflict on constraint _bucket_pkey do update set
            spent = excluded.spent, spent_at = now, refilled_at = excluded.refilled_at, check_at = least(b.check_at, excluded.check_at)
    )
    select array_agg(g.key), array_agg(g.until) into held_keys, held_untils
    from (select g.key, evenkeel._next_claim_at(g.rate, g.spent, now) as until from charged g) g
    where g.until is not null;
end $$;

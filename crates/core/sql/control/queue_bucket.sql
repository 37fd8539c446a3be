-- The state of a whole queue's rate, if it has one.
create or replace function evenkeel._queue_bucket(q evenkeel._queue, now timestamptz)
returns table (spent float8, room int, throttled_until timestamptz)
language sql stable as $$
    select bucket.spent, floor((q.rate).burst - bucket.spent + 1e-9)::int, bucket.until
    from (
        select evenkeel._spent(q.rate, b.spent, b.spent_at, now) as spent,
            nullif(greatest(evenkeel._next_claim_at(q.rate, b.spent, b.spent_at), now), now) as until
        from (select) one left join evenkeel._bucket b on b.queue_id = q.id and b.group_key = ''
        where (q.rate).claims is not null
    ) bucket
$$;

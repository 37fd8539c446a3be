-- Keeps turns fair between claimers that serve different kinds of one queue.
--
-- Each set of kinds that claimers serve has a round with a cursor of its own, so that no worker moves it past a group that only another
-- can serve. Sets that overlap vie for the same slots. They are one pool, with one virtual time and one account for each group.

-- The round of these kinds. Accounts that are in the wrong pool after this are in a closed one.
create or replace function evenkeel._join_pool(q evenkeel._queue, kinds_hash bigint, kinds text[]) returns evenkeel._round
language plpgsql as $$
#variable_conflict use_variable
declare
    round evenkeel._round := (select r from evenkeel._round r where r.book = q.book and r.kinds_hash = kinds_hash);
    pools int[] := array(
        select evenkeel._pool_of(q, k.kind) from unnest(kinds) k(kind) union select round.pool where round.pool is not null order by 1 desc);
    pool int := case when pools[1] > 0 then pools[1] else -q.spare_pool end;
begin
    if pools = array[round.pool] and round.pool is not null then
        return round;
    end if;
    update evenkeel._queue stored set spare_pool = q.spare_pool - 1, closed_pools = nullif(q.closed_pools || array(
        select closed from unnest(pools) closed where closed <> pool union select q.spare_pool), '{}')
    where stored.id = q.id;
    update evenkeel._pooled_kind p set pool = pool where p.queue_id = q.id and p.pool = any(pools[2:]);
    insert into evenkeel._pooled_kind select q.id, unnest(kinds), pool on conflict do nothing;
    insert into evenkeel._round (book, kinds_hash, kinds, pool) values (q.book, kinds_hash, cardinality(kinds), pool) on conflict do nothing;
    update evenkeel._round r set pool = pool,
        is_partial = r.kinds < (select count(*) from evenkeel._pooled_kind p where p.queue_id = q.id and p.pool = pool)
    where r.book = q.book and r.pool = any(pools || pool);
    update evenkeel._round r set has_siblings = true
    where r.book = q.book and exists (select from evenkeel._round other where other.book = q.book and other.kinds_hash <> kinds_hash);
    return (select r from evenkeel._round r where r.book = q.book and r.kinds_hash = kinds_hash);
end $$;

create or replace function evenkeel._pool_of(q evenkeel._queue, kind text) returns int
language plpgsql stable as $$
begin
    return coalesce((select p.pool from evenkeel._pooled_kind p where p.queue_id = q.id and p.kind = $2), q.spare_pool);
end $$;

-- Has a batch of the groups in closed pools arrive anew, and returns whether there may be more.
create or replace function evenkeel._empty_closed_pools(q evenkeel._queue) returns boolean
language plpgsql as $$
declare
    accounts int;
    arrivals evenkeel._arrival[];
begin
    with closed as (
        delete from evenkeel._account a where a.ctid = any(array(
            (select old.ctid from unnest(q.closed_pools) p(pool), lateral (
                select old.ctid from evenkeel._account old where old.book = q.book and old.pool = p.pool and old.vtime is null order by old.group_key limit 4000
            ) old)
            union all
            (select old.ctid from evenkeel._account old
            where old.book = q.book and old.vtime is not null and old.has_jobs and old.pool = any(q.closed_pools) order by old.wake_at)
            limit 4000))
        returning a.*
    ), flows as (
        delete from evenkeel._flow f where f.ctid = any(array(select f.place from closed a, evenkeel._flows_of(q.book, a.pool, a.group_key) f))
        returning (f.lane, f.kind, f.group_key, f.priority, f.floor, false)::evenkeel._arrival
    )
    select count(*), array(table flows) || array_agg((a.lane, a.kind, a.group_key, a.priority, a.floor, a.is_lone)::evenkeel._arrival)
        filter (where a.has_jobs and a.lane is not null)
    into accounts, arrivals from closed a;
    perform evenkeel._open_accounts(q, arrivals, null, null);
    update evenkeel._queue stored set closed_pools = null where stored.id = q.id and accounts < 4000;
    return accounts = 4000;
end $$;

-- Claimers of different kinds share a queue's cap or rate by the time that each has used of it. This says whether to leave the
-- room to one that has used less. If that does not come for it within 250 ms, it is no longer waited for.
create or replace function evenkeel._yields_room(claimer evenkeel._claimer, queue text) returns boolean
language plpgsql as $$
begin
    update evenkeel._round other set wants_until = least(other.wants_until, clock_timestamp() + interval '250 ms')
    where other.book = claimer.book and other.wants_until > clock_timestamp() and other.seconds_used < (
        select own.seconds_used from evenkeel._round own where own.book = claimer.book and own.kinds_hash = claimer.kinds_hash);
    perform evenkeel._announce(queue) where found;
    return found;
end $$;

-- A claimer that has taken all the room, and has more to start, wants the next. One that did not before gets no credit for that.
create or replace function evenkeel._ask_for_room(claimer evenkeel._claimer, ids bigint[], room int) returns void
language sql as $$
    update evenkeel._round own set
        wants_until = case when coalesce(cardinality(ids), 0) >= room and evenkeel._has_turns(claimer.book, claimer.pool, claimer.kinds)
            then timestamptz 'infinity' end,
        seconds_used = (select coalesce(sum(greatest(r.expected, evenkeel._tick())), 0) from evenkeel._running r where r.id = any(ids) and r.era is not null)
            + greatest(own.seconds_used, case when (own.wants_until > clock_timestamp()) is not true then (
            select coalesce(min(r.seconds_used) filter (where r.wants_until > clock_timestamp()), max(r.seconds_used))
            from evenkeel._round r where r.book = claimer.book) end)
    where own.book = claimer.book and own.kinds_hash = claimer.kinds_hash
$$;

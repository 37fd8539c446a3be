-- What happens outside a queue's lock only inserts a row, on which the next claim acts. Callers here hold the lock.

-- Acts on a batch of the queue's notes. It is stuck if one must wait for a locked job, and has more if another batch can be read at once.
create or replace function evenkeel._read_notes(queue text, out is_stuck boolean, out has_more boolean)
language plpgsql as $$
#variable_conflict use_variable
declare
    sequences bytea[];
    group_keys text[];
    has_new_limits boolean;
begin
    with first as (
        select n.ctid, sum(coalesce(cardinality(n.group_keys), 1)) over earlier as work_before
        from (select n.ctid, n.group_keys from evenkeel._note n where n.queue = queue order by n.news limit 1000) n
        window earlier as (rows between unbounded preceding and 1 preceding)
    ), read as (
        delete from evenkeel._note n
        where n.ctid = any(array(select first.ctid from first where coalesce(first.work_before, 0) < 1000))
        returning n.news, n.sequence, n.group_keys
    )
    select array(select distinct n.sequence from read n where n.sequence is not null), array(select unnest(n.group_keys) from read n),
        (select sum(coalesce(cardinality(n.group_keys), 1)) >= 1000 from read n), exists (select from read n where n.news = 'changed_declaration')
    into sequences, group_keys, has_more, has_new_limits;

    if has_new_limits then
        perform evenkeel._copy_declared_limits(queue);
    end if;
    is_stuck := case when sequences = '{}' then false else evenkeel._advance_sequences(queue, sequences) end;
    if group_keys <> '{}' then
        perform evenkeel._wake_groups(queue, group_keys);
    end if;
    has_more := has_more is true and not is_stuck;
end $$;

-- Corrects accounts by a batch of receipts, wakes their groups if those slept for want of room, and returns whether there may be more.
-- A job that took longer than expected is charged only for the time in which its group had rivals.
create or replace function evenkeel._read_receipts(queue_id int, is_gated boolean) returns boolean
language plpgsql as $$
#variable_conflict use_variable
declare
    now timestamptz := clock_timestamp();
    keys text[];
begin
    with read as (
        delete from evenkeel._receipt r
        where r.ctid = any(array(select first.ctid from evenkeel._receipt first where first.queue_id = queue_id limit 1000)) returning r.*
    ), used as (
        update evenkeel._round r set seconds_used = r.seconds_used + (select sum(j.seconds - j.expected) from read j where j.kinds_hash = r.kinds_hash)
        where is_gated and r.queue_id = queue_id and r.has_siblings and r.kinds_hash = any(array(select j.kinds_hash from read j))
    ), corrected as (
        insert into evenkeel._account as a (queue_id, group_key, pool, vtime, mean, wake_at)
        select queue_id, j.group_key, r.pool, coalesce(a.vtime, max(r.vtime)) + sum(case
                when j.seconds <= j.expected then greatest(j.seconds, evenkeel._tick()) - j.expected
                when r.rivals_since is null then 0
                else greatest(least(j.seconds - j.expected, date_part('epoch', j.ended_at - greatest(r.rivals_since, a.charged_until))), 0)
            end) / evenkeel._tick() / coalesce(a.weight, 1),
            coalesce((a.mean + avg(j.seconds)) / 2, avg(j.seconds)), now
        from read j cross join lateral (select * from evenkeel._round r where r.queue_id = queue_id and r.kinds_hash = j.kinds_hash limit 1) r
        left join lateral evenkeel._account_of(queue_id, j.group_key, r.pool) a on true
        group by j.group_key, r.pool, a.vtime, a.weight, a.mean having a.vtime is not null or avg(j.seconds) > 2 * evenkeel._tick()
        on conflict on constraint _account_pkey do update set vtime = excluded.vtime, mean = excluded.mean
    )
    select array_agg(j.group_key) into keys from read j;

    update evenkeel._account a set wake_at = null
    where a.ctid = any(array(select full_up.place from evenkeel._accounts_of(queue_id, keys) full_up where full_up.wake_at = 'infinity'));
    return coalesce(cardinality(keys), 0) = 1000;
end $$;

-- Has these groups or keys, or with null all of them, looked at again, because what held them may have changed.
create or replace function evenkeel._wake_groups(queue text, group_keys text[]) returns void
language plpgsql as $$
declare
    q evenkeel._queue := (select stored from evenkeel._queue stored where stored.name = queue);
begin
    if q.is_resource then
        perform evenkeel._wake_lines(q.id, group_keys);
    elsif group_keys is null then
        update evenkeel._account a set wake_at = null where a.queue_id = q.id and a.streams <> '{}' and a.wake_at is not null;
    else
        update evenkeel._account a set wake_at = null
        where a.ctid = any(array(select s.place from evenkeel._accounts_of(q.id, group_keys) s where s.streams <> '{}' and s.wake_at is not null));
    end if;
end $$;
